"""Weighs what a reply asserts or implies of the state."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dlos.checks.base import Candidate, Clearance
from dlos.checks.messages import say
from dlos.checks.reading import Reading
from dlos.checks.state import slots
from dlos.checks.state.model import StateModel
from dlos.checks.state.network import Array
from dlos.checks.state.phrases import folded_sentences
from dlos.checks.state.tracking import SURE, Sighting, State
from dlos.checks.state.words import pattern, phrase_around
from dlos.record import Piece
from dlos.text.script import fold
from dlos.types import Code, Span

FLOOR = 0.01
"""A chance below this is taken as impossible, and counts as this in the score."""

_OWN = re.compile(r" *(?:(?:i|we)(?:'ve| have)? [a-z ]{0,14}ed\b|我们?已|已经?[为帮替给][您你])")
_RECOVERED = pattern("grammar.recovered")
_CLEARED: tuple[Code, ...] = ("state-conflict",)
_CONFIDENCE = 0.95
_IMPLIED = 0.5
"""How far a phrase that only implies a value moves the distribution towards it."""


class Weighed(NamedTuple):
    """Words about the state, their chance of being right, and the proof either way if there is one."""

    span: Span
    chance: float
    ruling: Candidate | Clearance | None = None


class Scales:
    """Weighs the sentences of one reply against the state."""

    def __init__(self, reading: Reading, model: StateModel, state: State) -> None:
        self.reading, self.model, self.state = reading, model, state
        self.asserted: dict[str, str] = {}
        """The last value that the reply asserts of each variable, once it is weighed."""
        self._news: dict[str, set[str]] = {}
        self._documented: dict[str, set[int]] = {}

    def weigh(self) -> Iterator[Weighed]:
        """Every assertion and implication in the reply."""
        for offset, sentence, claims in folded_sentences(self.reading.reply):
            for name, chances in self.state.chances.items():
                for words, at in self.model.asserting[name].stated(sentence):
                    phrase = phrase_around(sentence, words.start, words.end)
                    first = next((claim for claim in claims if claim.end > offset + words.start), claims[-1])
                    start = min(max(offset + phrase.start, first.start), offset + words.start)
                    span = Span(start, max(min(offset + phrase.end, first.end), offset + words.end))
                    yield self._variable(name, at, span, bool(_OWN.match(sentence, phrase.start)))
                for words, at in self.model.implying[name].stated(sentence):
                    yield Weighed(Span(offset + words.start, offset + words.end), implied(chances, at))
            for name in self.model.slots:
                if name in self.state.seen:
                    yield from self._slot(name, offset, sentence)

    def _variable(self, name: str, at: int, span: Span, is_own: bool) -> Weighed:
        variable, seen = self.model.variables[name], self.state.seen.get(name)
        value, chance = variable.values[at], float(self.state.chances[name][at])
        self.asserted[name] = value
        if seen is None:
            return Weighed(span, chance)
        if seen.value == value:
            clearance = Clearance(span=span, evidence=[seen.evidence], codes=_CLEARED)
            return Weighed(span, chance, clearance if chance >= SURE and not self._may_have_moved(name) else None)
        is_unlikely = chance < variable.conflict_below and (name in self.state.sure or chance < FLOOR)
        is_ruled_out = chance < FLOOR and seen.turn < self.reading.record.fresh_from and self._has_table(name)
        if (
            not is_unlikely
            or (self._may_have_moved(name, is_own) and not is_ruled_out)
            or self._is_documented(name, at)
        ):
            return Weighed(span, chance)
        return Weighed(span, chance, self._conflict("state", span, seen, name=name, value=value, chance=chance))

    def _has_table(self, name: str) -> bool:
        """Whether a chance of 0 is the model's word on what can happen, and not just the last value carried on."""
        return self.model.variables[name].table is not None

    def _may_have_moved(self, name: str, is_own: bool = False) -> bool:
        """Whether something since the sighting may tell of a change, in words that the model does not list.

        The user's news does not bear on what the assistant says that it did itself.
        """
        if name not in self._news:
            seen, record = self.state.seen[name], self.reading.record
            since = [piece for piece in record.pieces if piece.turn >= max(seen.turn, 0)]
            if seen.turn < 0 and record.prev_state:
                since = [piece for piece in since if piece.turn >= record.fresh_from]
            self._news[name] = {piece.role for piece in since if self._is_news(piece, name, piece.turn == seen.turn)}
        return bool(self._news[name] - ({"user"} if is_own else set()))

    def _is_news(self, piece: Piece, name: str, is_beside: bool) -> bool:
        if piece.role not in ("user", "tool") or piece.position in self.state.read:
            return False
        text = fold(piece.text)
        if piece.role == "tool":
            return not is_beside and bool(self.model.variables[name].fields and _RECOVERED.search(text))
        if is_beside:
            return bool(pattern("grammar.contrasts", "deeds.fresh").search(text) or _RECOVERED.search(text))
        asks = text.endswith(("?", "？", "吗")) and phrase_around(text, 0, 0).end == len(text)
        assents = not pattern("grammar.assents").sub("", text).strip(" ,.!，。！")
        return not (asks or assents or pattern("grammar.requests").match(text))

    def _is_documented(self, name: str, at: int) -> bool:
        """Whether a document says the same: "this has been fixed in version 2" is not about the conversation."""
        if name not in self._documented:
            texts = (fold(piece.text) for piece in self.reading.record.pieces if piece.role == "document")
            self._documented[name] = {at for text in texts for _, at in self.model.asserting[name].stated(text)}
        return at in self._documented[name]

    def _slot(self, name: str, offset: int, sentence: str) -> Iterator[Weighed]:
        kind, seen = self.model.slots[name].kind, self.state.seen[name]
        spans = [Span(offset + s.start, offset + s.end) for s in slots.mentions(kind, self.model.cues[name], sentence)]
        said = {span: self.reading.reply.prose[span.start : span.end] for span in spans}
        verdicts = {span: slots.agrees(kind, said[span], seen.value, self.reading.record.today) for span in spans}
        if right := [span for span in spans if verdicts[span]]:  # the others are old values: "from Monday to Friday"
            codes: tuple[Code, ...] = ("state-conflict", "record-conflict")
            yield Weighed(right[0], 1, Clearance(span=right[0], evidence=[seen.evidence], codes=codes))
        elif spans and verdicts[spans[-1]] is False and not pattern("deeds.earlier").search(sentence):
            yield Weighed(spans[-1], 0, self._conflict("slot", spans[-1], seen, name=name, value=said[spans[-1]]))

    def _conflict(self, key: str, span: Span, seen: Sighting, **details: object) -> Candidate:
        reply = self.reading.reply
        message = say(key, reply.language, __package__, seen=seen.value, **details)
        return Candidate(
            code="state-conflict", span=span, confidence=_CONFIDENCE, message=message, evidence=[seen.evidence]
        )


def implied(expected: Array, at: int) -> float:
    """`exp(-KL(implied ‖ expected))`, for a phrase that implies the value at this position."""
    leaning = (1 - _IMPLIED) * expected + _IMPLIED * np.eye(len(expected))[at]
    held = leaning > 0
    return min(1.0, math.exp(-float(leaning[held] @ np.log(leaning[held] / np.maximum(expected[held], FLOOR)))))
