"""Chooses the earlier sentences of a stream that a new piece is checked with."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

from dlos.checks.base import Candidate, Report
from dlos.checks.reading import Reading
from dlos.evidence.dossier import Dossier
from dlos.models.verifier import Judgement, Verifier
from dlos.proxy.checker import Checker
from dlos.text import split
from dlos.text.markup import prose
from dlos.text.terms import terms
from dlos.trace import Reports
from dlos.types import ClaimResult, Span


@dataclass(frozen=True, slots=True)
class Reach:
    """How far back a check reads. UTF-8 bytes count Chinese and English about as the model's tokens do."""

    exact: int
    model: int
    """Less, as the model has judged each of those sentences, and would need the evidence for each again."""


NARROW = Reach(exact=300, model=40)
WIDE = Reach(exact=2000, model=300)

_RECALLED = 2
_PER_TERM = 20
_ELSEWHERE = Report(claims=[ClaimResult(start=0, end=0, text="", status="supported", score=1.0, evidence=[])])
"""`refuted` blocks only if nothing in the reply is supported, which a part of it cannot tell."""


@dataclass(frozen=True, slots=True)
class Lead:
    """The text to put before a piece."""

    text: str
    skipped: Sequence[Span]
    """Its sentences that only the exact checks read."""

    def checker(self, checker: Checker, length: int | None = None) -> Checker:
        """One that judges only the piece. Earlier sentences have passed, and may now lack what they rest on.

        What follows the piece's `length` is unfinished, and gets its own turn.
        """
        start = len(self.text)
        amend = partial(_only_piece, start, None if length is None else start + length)
        return checker.amended(amend, _Skipping(checker.guard.verifier, self.skipped))


class Window:
    """The sentences that have been released. A piece gets the latest, and those that speak of the same things."""

    def __init__(self) -> None:
        self._sentences: list[str] = []  # each with the space or line break before it
        self._with_term: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_PER_TERM))

    def add(self, released: str) -> None:
        plain, end = prose(released), 0
        for span in split.sentences(plain):
            gap = plain[end : span.start]
            for term in terms(plain[span.start : span.end]):
                self._with_term[term].append(len(self._sentences))
            self._sentences.append(("\n" if "\n" in gap else gap[:1]) + released[span.start : span.end])
            end = span.end

    def before(self, piece: str, reach: Reach) -> Lead:
        """What a piece is checked with. Its length does not depend on the stream's."""
        shared = Counter(at for term in terms(prose(piece)) for at in self._with_term.get(term, ()))
        alike = sorted((at for at, count in shared.items() if count > 1), key=lambda at: (shared[at], at))
        judged = self._within(reach.model, alike)
        chosen = sorted(judged | self._within(reach.exact, alike))
        texts = [self._sentences[at] if at != chosen[0] else self._sentences[at].lstrip() for at in chosen]
        places = zip(chosen, texts, accumulate(map(len, texts)), strict=True)
        return Lead("".join(texts), [Span(end - len(text), end) for at, text, end in places if at not in judged])

    def _within(self, budget: int, alike: Sequence[int]) -> set[int]:
        """The latest sentences that use up the budget, and the last few of `alike` that are not among them."""
        first = len(self._sentences)
        while first and budget > 0:
            first -= 1
            budget -= len(self._sentences[first].encode())
        return {*[at for at in alike if at < first][-_RECALLED:], *range(first, len(self._sentences))}


class _Skipping(Verifier):
    """Another verifier, which is not shown the sentences that lie within some stretches."""

    def __init__(self, verifier: Verifier, skipped: Sequence[Span]) -> None:
        self.engine, self.vocabulary, self.calibration = verifier.engine, verifier.vocabulary, verifier.calibration
        self._verifier, self._skipped = verifier, skipped

    def judge(self, dossier: Dossier) -> list[Judgement]:
        reply = dossier.reply
        shown = dict.fromkeys(s for s in reply.sentences if not any(span.covers(s) for span in self._skipped))
        reply = replace(reply, sentences=tuple(shown), claims=tuple(c for c in reply.claims if c.sentence in shown))
        return self._verifier.judge(replace(dossier, reply=reply))


def _only_piece(start: int, end: int | None, reading: Reading, reports: Reports) -> Reports:
    new = reading.case.output[start:end]

    def concerns_new(candidate: Candidate) -> bool:
        if end is not None and candidate.span.start >= end:
            return False
        clashes = candidate.code == "self-contradiction" and any(other.text in new for other in candidate.evidence)
        return clashes or candidate.span.end > start or not candidate.span.end

    own = {name: replace(r, candidates=list(filter(concerns_new, r.candidates))) for name, r in reports.items()}
    return own | {"window": _ELSEWHERE}
