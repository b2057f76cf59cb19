"""The figures of a reply with the words beside them, and the ones that each may be calculated from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from dlos import Evidence, Reading
from dlos.checks.arithmetic.words import AND_A_HALF, FACTORS, IMPLIED, PERCENTS, cues, period
from dlos.evidence.index import value_terms
from dlos.text.amounts import with_unit
from dlos.text.script import fold
from dlos.text.value import UNITS, Value

if TYPE_CHECKING:
    from dlos.evidence.align import Alignment
    from dlos.record import Piece

Tier = Literal[0, 1, 2, 3]
"""How near an operand is: in the sentence, in the reply, in a related source, or in a loosely related one."""

SAME_THING = 0.5
"""From this fit on, a value in the record is about the same thing as one in the reply."""

_PAUSE = re.compile(r"[，；;。、\n]|,(?!\d)|\. ")
_COMPOUND = re.compile(r" ?(?:and |零|又)?")
_HALF = Decimal("0.5")
_BEFORE, _AFTER = 48, 24
_EARLIER, _LATER = 10, 5
_SEARCHED, _CLOSE = 10, 3
_FAR_BETTER = 3
_RECENT = 60
_GROUP = 16
_SOURCED = 24


@dataclass(frozen=True, slots=True, kw_only=True)
class Figure:
    """A value, with the cues in its own phrase."""

    value: Value
    text: str
    before: frozenset[str] = frozenset()
    after: frozenset[str] = frozenset()
    period: str = ""
    """What a rate is for, such as "month"."""
    implied: bool = False
    """Whether a word such as "half" stands for it."""
    tier: Tier = 0
    piece: "Piece | None" = None
    """Where the record has it. A figure of the reply has none."""
    grounded: bool = True
    sources: tuple[Evidence, ...] = ()

    @property
    def cues(self) -> frozenset[str]:
        return self.before | self.after

    @property
    def is_rate(self) -> bool:
        """Whether it is an amount for each item or period."""
        return bool(self.period) or "each" in self.cues

    @property
    def is_one_period(self) -> bool:
        """Whether the reply says "a year" or the like, which needs no source as the span of a rate."""
        return not self.piece and self.value.kind == "duration" and self.value.amount == 1


def figures_in(text: str, values: Sequence[Value]) -> Iterator[Figure]:
    """The values of a text as figures. "2 hours 30 minutes" is one."""
    joined: list[Value] = []
    for value in values:
        if half := value.unit and value.amount and AND_A_HALF.match(text, value.end):
            value = replace(value, end=half.end(), amount=value.amount + _HALF, step=_HALF)
        if joined and (both := _compound(text, joined[-1], value)):
            joined[-1] = both
        elif value.kind not in ("id", "url", "phone"):
            joined.append(value)
    for at, value in enumerate(joined):
        # Counts and rates do not end a phrase: "your total for three is $9".
        alike = [other for other in joined[max(0, at - 3) : at] if other.kind == value.kind]
        start = max(alike[-1].end if alike else 0, value.start - _BEFORE)
        end = min(joined[at + 1].start if at + 1 < len(joined) else len(text), value.end + _AFTER)
        before = _PAUSE.split(fold(text[start : value.start]))[-1]
        after = _PAUSE.split(fold(text[value.end : end]).partition(":")[0])[0]
        yield Figure(
            value=value,
            text=text[value.start : value.end],
            before=cues(before),
            after=cues(after),
            period=period(before, fold(text[value.end : value.end + _AFTER])),
        )


def _compound(text: str, first: Value, second: Value) -> Value | None:
    large, small = first.unit, second.unit
    if large == UNITS["hour"] and second.kind == "number" and second.start == first.end + 1:  # "2 hours 10"
        small = UNITS["minute"] if text[first.end] == " " and (second.amount or 0) < 60 else None
    if not (large and small and first.amount and second.amount) or first.upper or second.upper:
        return None
    if large.dimension != small.dimension or small.size >= large.size:
        return None
    if not _COMPOUND.fullmatch(text, first.end, second.start):
        return None
    amount = first.amount * large.size / small.size + second.amount
    return with_unit(replace(second, start=first.start, amount=amount, bound=first.bound), small)


def implied_in(text: str, offset: int = 0) -> Iterator[Figure]:
    """The numbers that words such as "half" and "double" stand for."""
    for match in IMPLIED.finditer(fold(text)):
        start, end = match.start() + offset, match.end() + offset
        if share := PERCENTS.get(match[0]):
            value = Value(start=start, end=end, kind="percent", amount=Decimal(share), unit=UNITS["percent"])
            yield Figure(value=value, text=f"{share}%", implied=True)
        else:
            factor = FACTORS[match[0]]
            yield Figure(
                value=Value(start=start, end=end, kind="number", amount=Decimal(factor), counter="×"),
                text=factor,
                implied=True,
            )


@lru_cache(maxsize=1 << 11)
def _read(text: str, values: tuple[Value, ...]) -> tuple[Figure, ...]:
    return (*figures_in(text, values), *implied_in(text))


class Figures:
    """The figures of one reply, in order."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        aligned = {alignment.value.start: alignment for alignment in reading.alignments}
        self.all = list(figures_in(reading.reply.prose, [alignment.value for alignment in reading.alignments]))
        self.alignments: list[Alignment] = [aligned[figure.value.start] for figure in self.all]
        for at, alignment in enumerate(self.alignments):
            support, rival = alignment.support, alignment.rival
            disputed = support and rival and rival.fit >= max(SAME_THING, _FAR_BETTER * support.fit)
            if support and alignment.is_sourced and not disputed:
                self.settle(at, (support.piece.evidence,))
            elif alignment.is_specific:
                self.all[at] = replace(self.all[at], grounded=False)
        self._sourced: dict[int, list[Figure]] = {}

    def settle(self, at: int, sources: Sequence[Evidence] = ()) -> None:
        """Note that a figure is true, so that what follows from it is too."""
        self.all[at] = replace(self.all[at], grounded=True, sources=tuple(sources))

    def is_recorded(self, amount: Decimal) -> bool:
        """Whether the record has the amount anywhere."""
        value = Value(start=0, end=0, kind="number", amount=amount)
        return not self.reading.index.postings.keys().isdisjoint(value_terms([value], None))

    def sentence(self, at: int) -> str:
        """The figure's sentence, folded."""
        span = self.alignments[at].claim.sentence
        return fold(self.reading.reply.prose[span.start : span.end])

    def operands(self, at: int) -> list[Figure]:
        """What the figure may be calculated from: the reply's figures in their order, then the record's."""
        sentence = self.alignments[at].claim.sentence
        near = [
            replace(self.all[other], tier=0 if sentence.covers(self.all[other].value) else 1)
            for other in range(max(0, at - _EARLIER), min(len(self.all), at + 1 + _LATER))
            if other != at
        ]
        if sentence.start not in self._sourced:
            self._sourced[sentence.start] = [*implied_in(self.sentence(at), sentence.start), *self._from_record(at)]
        own = self.all[at].value
        return near + [
            figure for figure in self._sourced[sentence.start] if figure.piece or not figure.value.overlaps(own)
        ]

    def _from_record(self, at: int) -> list[Figure]:
        index = self.reading.index
        found = index.search(index.query(self.alignments[at].claim, self.reading.reply.prose), _SEARCHED)
        found = [piece for piece in found if piece.values]
        recent = [piece for piece in reversed(index.pieces[-_RECENT:]) if piece.values]
        quoted = [a.support.piece for a in self.alignments[max(0, at - _EARLIER) : at] if a.support and a.is_sourced]
        close = [*found[:_CLOSE], *(piece for piece in recent if piece.role in ("user", "tool"))]
        siblings = [
            other
            for piece in (*found[:_CLOSE], *quoted)
            if piece.key and len(index.groups[piece.group]) <= _GROUP
            for other in index.groups[piece.group]
        ]
        tiers: dict[Piece, Tier] = dict.fromkeys([*found[:_CLOSE], *siblings, *close], 2)
        for piece in (*quoted, *found, *recent):
            tiers.setdefault(piece, 3)
        figures: list[Figure] = []
        for piece, tier in tiers.items():
            if len(figures) >= _SOURCED:
                break
            figures += [
                replace(figure, tier=tier, piece=piece, grounded=piece.rank > 0, sources=(piece.evidence,))
                for figure in _read(piece.text, piece.values)[:_SOURCED]
            ]
        return figures
