"""Reads a clause as (subject, property, object) in every way that `grammar.toml` allows. The graph then picks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from dlos.sources.graph.names import Token, key, property_key, tokens
from dlos.sources.graph.values import phrases
from dlos.sources.graph.vocabulary import INVERSES
from dlos.text import lexicon
from dlos.text.script import fold
from dlos.text.terms import NEGATION
from dlos.text.value import Value
from dlos.types import Span

_GRAMMAR = lexicon.packaged("dlos.sources.graph", "grammar.toml")
_WORDS = {name: re.compile(lexicon.any_of(words)) for name, words in _GRAMMAR["words"].items()}
_LONGEST = {"S": 16, "O": 16, "P": 8}
_LONGEST_PART = 60


class Mention(NamedTuple):
    """Words of the reply that stand for a thing or a value. With no text, they stand for the sentence's topic."""

    span: Span
    text: str
    value: Value | None = None


@dataclass(frozen=True, slots=True)
class Triple:
    """One reading of a statement."""

    subject: Mention
    property: str
    object: Mention
    shape: str
    negated: bool
    past: bool
    inside: bool
    """The object is a place that the subject is in."""
    sole: bool
    """It says that there is no other object."""

    def with_last(self, mention: Mention) -> "Triple":
        """The same statement of another thing: "... and Wozniak"."""
        if self.subject.span.start > self.object.span.start:
            return replace(self, subject=mention)
        return replace(self, object=mention)


class Part:
    """A clause, or a stretch of one between joiners."""

    def __init__(self, prose: str, span: Span, values: Sequence[Value]) -> None:
        written = prose[span.start : span.end]
        self.text, self._prose = written.strip(), prose
        start = span.end - len(written.lstrip())
        self.span = span = Span(start, start + len(self.text))
        self.values = [value for value in values if span.covers(value)]
        self._tokens = tokens(self.text, span.start)
        self._words = tuple(token.text for token in self._tokens)
        self._readable = 0 < len(self._tokens) <= _LONGEST_PART
        self._phrases = [phrase for value in self.values for phrase in phrases(prose, value)]

    def has(self, words: str) -> bool:
        """Whether it holds a word of that list in `grammar.toml`."""
        return bool(_WORDS[words].search(fold(self.text)))

    @property
    def is_aside(self) -> bool:
        return bool(_WORDS["asides"].fullmatch(fold(self.text)))

    @property
    def leans_back(self) -> bool:
        """Whether it opens with a pronoun."""
        return any(self._ends("<pronoun>", at) for at in self._ends("<lead>", 0))

    def split(self) -> list["Part"]:
        """The stretches between its joiners."""
        start, cuts = self.span.start, [self.span.start]
        for match in _WORDS["joiners"].finditer(fold(self.text)):
            joiner = Span(start + match.start(), start + match.end())
            if not any(value.overlaps(joiner) for value in self.values):
                cuts += [joiner.start, joiner.end]
        spans = map(Span, cuts[::2], [*cuts[1::2], self.span.end])
        return [Part(self._prose, span, self.values) for span in spans if key(self._prose[span.start : span.end])]

    def alone(self) -> list[Mention]:
        """The readings of it as nothing but a name."""
        return [slots["S"] for slots, at in self._fits("S") if at == len(self._words) and slots["S"].text]

    def introduced(self) -> list[Mention]:
        """The readings of its subject, if it says what something is."""
        return [slots["S"] for shape in _GRAMMAR["introductions"] for slots, _ in self._fits(shape)]

    def triples(self) -> Iterator[Triple]:
        """The readings of it as a statement."""
        for kind in ("equations", "statements", "events"):
            for shape in _GRAMMAR[kind]:
                for slots, at in self._fits(shape):
                    if at == len(self._words):
                        yield from self._triples(kind, slots)

    def _triples(self, kind: str, slots: dict[str, Mention]) -> Iterator[Triple]:
        glue = self.text
        for slot in slots.values():
            start, end = slot.span.start - self.span.start, slot.span.end - self.span.start
            glue = glue[:start] + " " * (end - start) + glue[end:]
        glue, said = fold(glue), slots.get("O") or slots["V"]
        if said.value and said.value.bound == "exact" and _WORDS["about"].search(glue):
            said = said._replace(value=replace(said.value, bound="about"))
        name = slots["P"].text if "P" in slots else "type"
        negated, past = bool(NEGATION.search(glue)), bool(_WORDS["past"].search(glue))
        inside = bool(_WORDS["inside"].search(f"{glue} {fold(name)}"))
        triple = Triple(slots["S"], name, said, kind, negated, past, inside, bool(_WORDS["sole"].search(glue)))
        yield triple
        if kind == "events" and not said.value and (inverse := INVERSES.get(property_key(name))):
            yield replace(triple, subject=said, property=inverse, object=slots["S"])

    def _fits(self, shape: str) -> Iterator[tuple[dict[str, Mention], int]]:
        """Each way to fit the shape to the first tokens, and how many it takes."""
        ways: list[tuple[dict[str, Mention], int]] = [({}, at) for at in self._ends("<lead>", 0) if self._readable]
        symbols = shape.split()
        for place, symbol in enumerate(symbols):
            if symbol in "SPOV":
                last = place == len(symbols) - 1
                ways = [
                    (slots | {symbol: mention}, end)
                    for slots, at in ways
                    for mention, end in self._mentions(symbol, at, place == 0, last)
                ]
            else:
                ways = [(slots, end) for slots, at in ways for end in self._ends(symbol, at)]
        return iter(ways)

    def _ends(self, symbol: str, at: int) -> list[int]:
        """Where the words that the symbol stands for may end."""
        wordings, longest = _wordings(symbol)
        stop = min(at + longest, len(self._words))
        return [end for end in range(at, stop + 1) if self._words[at:end] in wordings]

    def _mentions(self, slot: str, at: int, first: bool, last: bool) -> Iterator[tuple[Mention, int]]:
        rest = self._tokens[at:]
        if not rest:
            return
        if first and slot != "P":
            nothing = Mention(Span(rest[0].start, rest[0].start), "")
            yield from ((nothing, end) for end in self._ends("<pronoun>?", at))
        if slot in "OV":
            for span, value in self._phrases:
                if span.start <= rest[0].start and (at == 0 or self._tokens[at - 1].end <= span.start):
                    taken = sum(token.start < span.end for token in rest)
                    yield Mention(span, self._prose[span.start : span.end], value), at + taken
        for size in range(len(rest) if last else 1, min(len(rest), _LONGEST.get(slot, 0)) + 1):
            if slot == "P" or self._words[at : at + size] not in _wordings("<pronoun>")[0]:
                yield self._name(rest[0], rest[size - 1]), at + size

    def _name(self, first: Token, last: Token) -> Mention:
        return Mention(Span(first.start, last.end), self._prose[first.start : last.end])


@cache
def _wordings(symbol: str) -> tuple[frozenset[tuple[str, ...]], int]:
    """All runs of tokens that a symbol stands for, and the length of the longest."""
    name = symbol.removesuffix("?")
    found: set[tuple[str, ...]] = set() if name == symbol else {()}
    if not name.startswith("<"):
        found.add(tuple(key(name).split()))
    for phrase in _GRAMMAR["phrases"][name[1:-1]] if name.startswith("<") else ():
        runs: set[tuple[str, ...]] = {()}
        for inner in phrase.split():
            runs = {run + more for run in runs for more in _wordings(inner)[0]}
        found |= runs
    return frozenset(found), max(map(len, found))
