"""Slots: variables with open values, such as a date or an address."""

import re
from collections.abc import Iterator

from dlos.checks.state.phrases import Phrases
from dlos.checks.state.words import is_stated, listed, pattern, phrase_around
from dlos.text.compare import Match, compare
from dlos.text.lexicon import any_of
from dlos.text.script import fold
from dlos.text.terms import terms
from dlos.text.value import Day, Value
from dlos.text.values import read_values
from dlos.types import Span

_LINKS = re.compile(rf"(?: *{any_of(listed('grammar.links'))})* *")
_END = re.compile(r"[,，;；。!！?？]|\.(?: |$)|$| (?:and|but|please|instead|not|by|on|for) ")
_NUMBER = re.compile(r"\d+")


def values_of(kind: str, text: str) -> list[Value]:
    """The values in the text that a slot of this kind can hold. An amount or an id may be a bare number."""
    kinds = (kind, "number") if kind in ("money", "id") else (kind,)
    return [value for value in read_values(text) if value.kind in kinds]


def mentions(kind: str, cues: Phrases[str], sentence: str) -> Iterator[Span]:
    """The values that a folded sentence gives a slot: those in the same phrase as one of its cues."""
    for cue, _ in cues.stated(sentence):
        if kind == "text":
            start = link.end() if (link := _LINKS.match(sentence, cue.end)) else cue.end
            end = stop.start() if (stop := _END.search(sentence, start)) else start
            if terms(sentence[start:end]) and not pattern("grammar.not_values").search(sentence, start, end):
                yield Span(start, end)
            continue
        phrase = phrase_around(sentence, cue.start, cue.end)
        for value in values_of(kind, sentence):
            if phrase.covers(value) and is_stated(sentence, value.start, value.end):
                yield Span(value.start, value.end)


def agrees(kind: str, said: str, known: str, today: Day | None) -> bool | None:
    """Whether two wordings give the same value; None where that cannot be told."""
    if kind != "text":
        matches = [compare(one, other, today) for one in values_of(kind, said) for other in values_of(kind, known)]
        best = max(matches, default=Match.UNRELATED)
        return None if best == Match.UNRELATED else best >= Match.FITS
    mine, theirs = terms(said), terms(known)
    if mine <= theirs or theirs <= mine:
        return True
    numbers, others = (set(_NUMBER.findall(fold(text))) for text in (said, known))
    if numbers and others:  # "9 Pike St" may be "9 Pike Street", but not "19 Pike Street"
        return None if numbers <= others or others <= numbers else False
    return False if said[:1].isupper() and known[:1].isupper() and not mine & theirs else None
