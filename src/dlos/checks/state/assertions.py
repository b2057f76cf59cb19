"""Weighs what a reply asserts or implies of the state."""

import math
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
from dlos.text.script import fold
from dlos.text.terms import is_character, terms
from dlos.types import Span

FLOOR = 0.01
"""A chance below this is taken as impossible, and counts as this in the score."""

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
        self._open: dict[str, bool] = {}

    def weigh(self) -> Iterator[Weighed]:
        """Every assertion and implication in the reply."""
        for offset, sentence, claims in folded_sentences(self.reading.reply):
            for name, chances in self.state.chances.items():
                for words, at in self.model.asserting[name].stated(sentence):
                    phrase = phrase_around(sentence, words.start, words.end)
                    first = next((claim for claim in claims if claim.end > offset + words.start), claims[-1])
                    start = min(max(offset + phrase.start, first.start), offset + words.start)
                    span = Span(start, max(min(offset + phrase.end, first.end), offset + words.end))
                    yield self._variable(name, at, span, sentence[words.start : words.end])
                for words, at in self.model.implying[name].stated(sentence):
                    yield Weighed(Span(offset + words.start, offset + words.end), implied(chances, at))
            for name in self.model.slots:
                if name in self.state.seen:
                    yield from self._slot(name, offset, sentence)

    def _variable(self, name: str, at: int, span: Span, words: str) -> Weighed:
        variable, seen = self.model.variables[name], self.state.seen.get(name)
        value, chance = variable.values[at], float(self.state.chances[name][at])
        if seen is None:
            return Weighed(span, chance)
        if seen.value == value:
            clearance = Clearance(span=span, evidence=[seen.evidence], codes=("state-conflict",))
            return Weighed(span, chance, clearance if chance >= SURE and not self._may_have_moved(name) else None)
        is_unlikely = chance < variable.conflict_below and (name in self.state.sure or chance < FLOOR)
        is_ruled_out = chance < FLOOR and seen.turn < self.reading.record.fresh_from
        if not is_unlikely or (self._may_have_moved(name) and not is_ruled_out) or self._is_documented(words):
            return Weighed(span, chance)
        return Weighed(span, chance, self._conflict("state", span, seen, name=name, value=value, chance=chance))

    def _may_have_moved(self, name: str) -> bool:
        """Whether the last turn has news since the sighting, in words or fields that the model does not list."""
        if name not in self._open:
            record = self.reading.record
            since = max(self.state.seen[name].turn + 1, record.fresh_from)
            said = [turn.text for turn in record.turns if turn.role == "user" and turn.index >= since]
            variable = self.model.variables[name]
            looked = variable.fields and any(
                piece.role == "tool" and piece.turn >= since and pattern("grammar.recovered").search(fold(piece.text))
                for piece in record.pieces
            )
            self._open[name] = bool(looked) or any(pattern("grammar.news").search(fold(text)) for text in said)
        return self._open[name]

    def _is_documented(self, words: str) -> bool:
        """Whether a document has the words: "this has been fixed in version 2" is not about the conversation."""
        index = self.reading.index
        wanted = [term for term in terms(words) if not is_character(term)]
        holders = [{at for at in index.postings.get(t, ()) if index.pieces[at].role == "document"} for t in wanted]
        return any(
            self.model.asserting[name].stated(text) or pattern("grammar.recovered").search(text)
            for at in sorted(set().union(*holders))
            for text in [fold(index.pieces[at].text)]
            for name in self.state.chances
        )

    def _slot(self, name: str, offset: int, sentence: str) -> Iterator[Weighed]:
        kind, seen = self.model.slots[name].kind, self.state.seen[name]
        spans = [Span(offset + s.start, offset + s.end) for s in slots.mentions(kind, self.model.cues[name], sentence)]
        said = {span: self.reading.reply.prose[span.start : span.end] for span in spans}
        verdicts = {span: slots.agrees(kind, said[span], seen.value, self.reading.record.today) for span in spans}
        if right := [span for span in spans if verdicts[span]]:  # the others are old values: "from Monday to Friday"
            codes = ("state-conflict", "record-conflict")
            yield Weighed(right[0], 1, Clearance(span=right[0], evidence=[seen.evidence], codes=codes))  # type: ignore[arg-type]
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
