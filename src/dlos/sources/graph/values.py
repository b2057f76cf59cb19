"""Reads a graph's numbers and dates, and judges a claimed value against one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal, InvalidOperation

from dlos.sources.graph.names import key
from dlos.sources.graph.vocabulary import unit_named
from dlos.text import lexicon
from dlos.text.amounts import with_unit
from dlos.text.compare import Match, compare, converted, rounds_to
from dlos.text.script import fold
from dlos.text.value import Day, Value
from dlos.text.values import read_values
from dlos.types import Span

_BEFORE = re.compile(rf"{lexicon.any_of(lexicon.meanings('bounds_before'))} *$")
_AFTER = re.compile(rf" *{lexicon.any_of(lexicon.meanings('bounds_after'))}|\+")
_COUNTERS = {"", *lexicon.packaged("dlos.sources.graph", "grammar.toml")["words"]["counters"]}
_DATE = re.compile(r"\+?(\d{4})(?:-(\d\d)(?:-(\d\d))?)?(?:[TZ+-].*)?")
_NEAR = 24
_LONGEST_LITERAL = 80


def phrases(text: str, value: Value) -> Iterator[tuple[Span, Value]]:
    """The words that state a value, with its bound. A noun after a bare number may belong to it or not."""
    lead = max(0, value.start - _NEAR)
    before = _BEFORE.search(fold(text[lead : value.start])) if value.bound != "exact" else None
    start, end = lead + before.start() if before else value.start, value.end
    rest = fold(text[end : end + _NEAR])
    after = _AFTER.match(rest) if value.bound != "exact" else None
    if after or value.kind != "number" or not value.counter:
        yield Span(start, end + (after.end() if after else 0)), value
    elif text.endswith(value.counter, 0, end):
        yield Span(start, end), value
        yield Span(start, end - len(value.counter)), replace(value, counter="")
    else:
        yield Span(start, end + rest.find(value.counter) + len(value.counter)), value
        yield Span(start, end), replace(value, counter="")


def quantity(number: str, unit: str) -> Value | None:
    """A number in a unit. A unit that DLOS does not know is kept as a word, which a claim must repeat."""
    try:
        amount = Decimal(number)
    except InvalidOperation:
        return None
    if not amount.is_finite() or abs(amount.adjusted()) > 100:
        return None
    step = Decimal(1).scaleb(min(0, int(amount.as_tuple().exponent)))
    return with_unit(Value(0, 0, kind="number", amount=amount, step=step, counter=fold(unit)), unit_named(unit))


def date(written: str, parts: int = 3) -> Value | None:
    """An XSD date of the common era, down to its year (1 part), month (2) or day (3)."""
    match = _DATE.fullmatch(written)
    if not match or not int(match[1]):
        return None
    return Value(0, 0, kind="date", day=Day(*(int(part or 0) or None for part in match.groups()[:parts])))


def written_value(text: str) -> Value | None:
    """The value that a string states, such as "1.2 kg", if it says nothing else."""
    if len(text) <= _LONGEST_LITERAL:
        for value in read_values(text)[:1]:
            return next(
                (found for span, found in phrases(text, value) if key(text[span.start : span.end]) == key(text)), None
            )
    return None


def agrees(claim: Value, source: Value, drifts: bool) -> bool | None:
    """Whether the source's value bears the claim out or rules it out. None where it does neither."""
    if claim.day or source.day:
        return _dates(as_date(claim), as_date(source))
    if claim.amount is not None and source.amount is not None and not (claim.key and source.key):
        return _amounts(claim, source, drifts) if _alike(claim, source) else None
    return {Match.EQUAL: True, Match.DIFFERENT: False}.get(compare(claim, source))


def as_date(value: Value) -> Value | None:
    """The value as a date. A bare number of four digits is a year."""
    if value.day or value.bound != "exact" or value.upper or value.unit or value.counter:
        return value if value.day else None
    return date(str(value.amount))


def _dates(claim: Value | None, source: Value | None) -> bool | None:
    if not (claim and claim.day and source and source.day) or claim.day.offset is not None:
        return None
    match = compare(claim, source)
    if match == Match.DIFFERENT:
        return False
    known = all(mine is None or theirs is not None for mine, theirs in zip(claim.day[:3], source.day, strict=False))
    return True if known and match >= Match.FITS else None


def _alike(claim: Value, source: Value) -> bool:
    """Whether two amounts measure the same, so that one can be converted to the other."""
    if not claim.unit or not source.unit:
        counters = {claim.counter, source.counter}
        return claim.unit == source.unit and (len(counters) == 1 or counters <= _COUNTERS)
    names = {claim.unit.name, source.unit.name}
    fixed = claim.kind != "money" and not names & {"workday", "night"}
    return claim.counter == source.counter and (
        len(names) == 1 or (fixed and claim.unit.dimension == source.unit.dimension)
    )


def _amounts(claim: Value, source: Value, drifts: bool) -> bool | None:
    assert claim.amount is not None and source.amount is not None
    if source.upper is not None or source.bound not in ("exact", "about"):
        return True if claim.bound == source.bound and compare(claim, source) == Match.EQUAL else None
    amount = converted(source, source.amount, claim)
    if rounds_to(amount, claim):
        # "Up to 20 hours" promises more than 10 hours give.
        return True if claim.bound != "at_most" or amount == claim.amount else None
    # The graph's figure may be the rounded one. A price is exact.
    slack = replace(source, bound="about") if drifts else source
    ends = [converted(claim, end, source) for end in (claim.amount, claim.upper) if end is not None]
    exact = source.kind == "money" and source.step <= 1 and source.bound == "exact"
    return None if not exact and any(rounds_to(end, slack) for end in ends) else False
