"""One reading of a case, shared by all checks."""

import threading
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace

from dlos.case import Case, Context, Document, Message
from dlos.checks.base import Candidate
from dlos.checks.doubts import find_doubts
from dlos.evidence.dossier import Dossier, read_against
from dlos.evidence.index import Index
from dlos.models.verifier import Judgement, Verifier
from dlos.record import Call
from dlos.record.build import build_record, read_call
from dlos.text.reply import Claim
from dlos.types import Code

_ASKED_CHARACTERS = 2000


class Reading:
    """The reply split into claims, the record, and on request the model's doubts."""

    def __init__(self, case: Case, dossier: Dossier, verifier: Verifier) -> None:
        self.case = case
        self.reply = dossier.reply
        self.record = dossier.record
        self.index = dossier.index
        self.alignments = dossier.alignments
        """For each value in the reply, the record's values for the same thing."""
        turn = len(case.context.history)
        self.proposed: list[Call] = [
            read_call(call.function, f"tool_calls[{at}]", turn) for at, call in enumerate(case.tool_calls)
        ]
        """The tool calls that the reply proposes."""
        self.dossier = dossier
        self._verifier = verifier
        self._judged: tuple[list[Judgement], list[Candidate]] | None = None
        self._lock = threading.Lock()

    def doubts(self, codes: Collection[Code]) -> list[Candidate]:
        """The model's doubts of the given kinds, at most one for each claim.

        The model runs once, for the check that asks first. So do exact work before asking.
        """
        return [doubt for doubt in self._judge()[1] if doubt.code in codes]

    def judgements(self) -> list[Judgement]:
        """The model's raw judgement of each claim."""
        return self._judge()[0]

    def doubt_about(self, claim: Claim) -> Candidate | None:
        """The model's doubt about one claim, of whatever kind."""
        doubts = self._judge()[1]
        at = bisect_left(doubts, claim.start, key=lambda doubt: doubt.span.start)
        return doubts[at] if at < len(doubts) and doubts[at].span.start < claim.end else None

    def against(self, documents: Sequence[str], claims: Collection[Claim]) -> "Reading":
        """A reading of only these claims' sentences, whose context is the documents and the user's last turn."""
        turns = [turn for turn in self.record.turns if turn.role == "user"][-1:]
        asked = [Message(role="user", content=turn.text[-_ASKED_CHARACTERS:]) for turn in turns]
        context = Context(history=asked, documents=[Document(text=text) for text in documents])
        case = Case(output=self.case.output, context=context)
        sentences = {claim.sentence for claim in claims}
        reply = replace(
            self.reply,
            sentences=tuple(sentence for sentence in self.reply.sentences if sentence in sentences),
            claims=tuple(claim for claim in self.reply.claims if claim.sentence in sentences),
        )
        return Reading(case, read_against(reply, Index(build_record(context))), self._verifier)

    def _judge(self) -> tuple[list[Judgement], list[Candidate]]:
        with self._lock:
            if self._judged is None:
                judgements = self._verifier.judge(self.dossier)
                self._judged = judgements, find_doubts(self.dossier, judgements, self._verifier.calibration)
            return self._judged
