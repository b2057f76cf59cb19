"""Holds what a reply says of an order's progress against the status that a lookup returned."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dlos.checks.base import Candidate, Clearance
from dlos.checks.messages import say
from dlos.checks.reading import Reading
from dlos.checks.state.outcomes import Attempt
from dlos.checks.state.phrases import Phrases, folded_sentences
from dlos.checks.state.reports import NOTHING
from dlos.checks.state.verbs import Actions, spelled
from dlos.checks.state.words import TABLE, either, listed, pattern, phrase_around, split
from dlos.record import Piece
from dlos.text.reply import Reply
from dlos.text.terms import is_character, terms
from dlos.types import Span

_STAGES = list(enumerate(TABLE["stages"]))
_STATUSES = {status: at for at, stage in _STAGES for status in split(stage["statuses"])}
_PHRASES = Phrases((phrase, at) for at, stage in _STAGES for phrase in split(stage.get("phrases", "")))
_PLAIN = terms(" ".join(listed("deeds.goods", "deeds.fillers")))
_STATUS_KEY = re.compile(rf"(?:(?:{pattern('deeds.goods').pattern}|shipping|delivery) ?)?(?:status|state|状态)")
_BEFORE_SHIPPING: Actions = frozenset({"ship", "send", "buy", "pay"})
_CONFIDENCE = 0.95


@dataclass(frozen=True, slots=True)
class Stage:
    """How far the order has got, and the field and the lookup that show it."""

    at: int
    piece: Piece
    lookup: Attempt

    def shows(self, actions: Actions) -> bool:
        """Whether an order cannot have got this far without one of the actions."""
        return bool(self.at and actions & _BEFORE_SHIPPING)

    def with_conflicts(self, reply: Reply, rulings: Sequence[Candidate | Clearance]) -> list[Candidate | Clearance]:
        """The rulings on deeds, with a conflict in their place wherever the reply tells of a later stage."""
        seen = self.piece.quote.partition(": ")[2]
        message = say("stage", reply.language, __package__, tool=self.lookup.call.name, seen=seen)
        evidence = [self.piece.evidence]
        conflicts = [
            Candidate(code="record-conflict", span=span, confidence=_CONFIDENCE, message=message, evidence=evidence)
            for span in self._overstated(reply)
        ]
        starts = {conflict.span.start for conflict in conflicts}
        return [*(ruling for ruling in rulings if ruling.span.start not in starts), *conflicts]

    def _overstated(self, reply: Reply) -> Iterator[Span]:
        for offset, sentence, claims in folded_sentences(reply):
            for words, at in _PHRASES.stated(sentence):
                phrase = phrase_around(sentence, words.start, words.end)
                subject = sentence[phrase.start : words.start]
                if at > self.at and self._is_this_order(subject):
                    claim = next((claim for claim in claims if claim.end > offset + words.start), claims[-1])
                    start = max(claim.start, offset + words.start - len(subject.lstrip()))
                    yield Span(start, max(offset + words.end, min(claim.end, offset + phrase.end)))

    def _is_this_order(self, subject: str) -> bool:
        """Whether the words name an order, and say nothing of it that the lookup does not."""
        rest = terms(pattern("deeds.goods").sub(" ", subject)) - _PLAIN - self.lookup.terms
        is_other = pattern("deeds.earlier", "deeds.again").search(subject) or not all(map(is_character, rest))
        return bool(pattern("deeds.goods").search(subject)) and not is_other


def read_stage(reading: Reading, attempts: Sequence[Attempt]) -> Stage | None:
    """The stage that the last call returned, if it looked up one order and nothing else tells of a later stage."""
    last = attempts[-1] if attempts else None
    if not last or not last.is_lookup or not pattern("deeds.goods").search(spelled(last.call.name)):
        return None
    fields = [piece for piece in last.pieces if piece.role == "tool" and _STATUS_KEY.fullmatch(piece.key.lower())]
    at = _STATUSES.get(spelled(fields[0].text.partition(": ")[2])) if len(fields) == 1 else None
    if at is None or any(turn.role == "user" and turn.index > last.call.turn for turn in reading.record.turns):
        return None
    if any("ship" in attempt.actions and not attempt.is_lookup for attempt in attempts):
        return None
    later = re.compile(either(status for status, stage in _STATUSES.items() if stage > at))
    told = (spelled(piece.text) for piece in reading.record.pieces if piece.rank == 3 and piece is not fields[0])
    return None if any(later.search(text) and not NOTHING.search(text) for text in told) else Stage(at, fields[0], last)
