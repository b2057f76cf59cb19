"""Finds a state model's example phrases in text."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Generic, TypeVar

from dlos.checks.state.words import is_stated, pattern, plain
from dlos.text.reply import Claim, Reply
from dlos.text.script import fold
from dlos.types import Span

Meaning = TypeVar("Meaning")

_GAP = re.compile(r" *(?:\.\.\.|…+) *")
_SKIPPED = r"([^,，;；。!！?？]{0,24}?)"


class Phrases(Generic[Meaning]):
    """Phrases, each with a meaning. `...` in a phrase stands for a few words."""

    def __init__(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        self.entries = []
        for phrase, meaning in entries:
            parts = [part for part in _GAP.split(" ".join(fold(phrase).split())) if part]
            first, *rest = map(_whole, parts)
            form = first + "".join(f"(?>{_SKIPPED}{part})" for part in rest)  # atomic, or many gaps would backtrack
            self.entries.append((max(parts, key=len), re.compile(form), meaning))

    def stated(self, sentence: str) -> list[tuple[Span, Meaning]]:
        """The phrases that a folded sentence states as fact, in order. Of two that overlap, the fuller counts."""
        matches = [
            (match, meaning)
            for anchor, phrase, meaning in self.entries
            if anchor in sentence
            for match in phrase.finditer(sentence)
            if not any(pattern("grammar.hedges", "grammar.denials").search(plain(gap)) for gap in match.groups())
        ]
        matches.sort(key=lambda found: sum(map(len, found[0].groups())) - len(found[0][0]))
        kept: list[tuple[Span, Meaning]] = []
        for match, meaning in matches:
            span = Span(*match.span())
            if not any(span.overlaps(other) for other, _ in kept):
                kept.append((span, meaning))
        stated = [(span, meaning) for span, meaning in kept if is_stated(sentence, span.start, span.end)]
        return sorted(stated, key=lambda found: found[0].start)


def is_phrase(phrase: str) -> bool:
    """Whether anything is left of a phrase without its gaps."""
    return bool(_GAP.sub("", fold(phrase)).strip())


def folded_sentences(reply: Reply) -> Iterator[tuple[int, str, list[Claim]]]:
    """Each sentence of the reply: its offset, its folded text and its claims."""
    for span, claims in groupby(reply.claims, key=lambda claim: claim.sentence):
        yield span.start, fold(reply.prose[span.start : span.end]), list(claims)


def _whole(part: str) -> str:
    before = "(?<![a-z])" if re.match("[a-z](?!'t)", part) else ""
    return before + re.escape(part) + ("(?![a-z])" if re.match("[a-z]", part[-1]) else "")
