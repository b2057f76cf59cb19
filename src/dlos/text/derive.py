"""Finds the one-step calculations over given values that yield a claimed value."""

from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import combinations, permutations
from typing import NamedTuple

from dlos.text.compare import converted, rounds_to
from dlos.text.value import Value


class Derivation(NamedTuple):
    """`formula` is a template such as "{} + {}" for the operands."""

    formula: str
    operands: tuple[Value, ...]
    result: Decimal


_Step = tuple[str, Callable[[Decimal, Decimal], Decimal]]
_LIKE: list[_Step] = [("{} + {}", lambda a, b: a + b), ("{} − {}", lambda a, b: a - b)]
_SCALED: list[_Step] = [("{} × {}", lambda a, b: a * b), ("{} ÷ {}", lambda a, b: a / b)]
_BY_PERCENT: list[_Step] = [
    ("{} × {}", lambda a, p: a * p / 100),
    ("{} × (1 − {})", lambda a, p: a * (100 - p) / 100),
    ("{} × (1 + {})", lambda a, p: a * (100 + p) / 100),
]
_TO_PERCENT: list[_Step] = [
    ("{} ÷ {}", lambda a, b: a / b * 100),
    ("|{0} − {1}| ÷ {1}", lambda a, b: abs(a - b) / b * 100),
]
_DAY_SECONDS = 86400
_COMMON_YEAR = 2001


def derivations(claim: Value, operands: Sequence[Value]) -> Iterator[Derivation]:
    """Each way to get the claimed value from two of the operands, or by adding three.

    This is arithmetic alone: whether the operands have to do with the claim is the caller's question.
    """
    yield from _calendar(claim, operands)
    if claim.amount is None or claim.upper is not None or claim.kind == "phone":
        return
    amounts = {(value.amount, value.unit): value for value in operands if value.amount and value.upper is None}
    usable = [(value, amount) for value in amounts.values() if (amount := _in_unit(value, claim))]
    for (first, a), (second, b) in permutations(usable, 2):
        for formula, step in _steps(claim, first, second):
            if _gives(result := step(a, b), claim):
                yield Derivation(formula, (first, second), result)
    for triple in combinations([pair for pair in usable if _like(pair[0], claim)], 3):
        if (result := triple[0][1] + triple[1][1] + triple[2][1]) == claim.amount:
            yield Derivation("{} + {} + {}", tuple(value for value, _ in triple), result)


def _like(one: Value, other: Value) -> bool:
    if one.unit and other.unit:
        return one.unit.dimension == other.unit.dimension
    return "percent" not in (one.kind, other.kind)


def _in_unit(value: Value, claim: Value) -> Decimal:
    assert value.amount is not None
    return converted(value, value.amount, claim) if _like(value, claim) else value.amount


def _steps(claim: Value, first: Value, second: Value) -> list[_Step]:
    steps = _LIKE if _like(first, claim) and _like(second, claim) and _like(first, second) else []
    if claim.kind == "percent":
        return steps + (_TO_PERCENT if _like(first, second) and first.kind != "percent" else [])
    if second.kind == "percent":
        return _BY_PERCENT if _like(first, claim) else []
    return steps + (_SCALED if first.kind != "percent" and second.amount != 1 else [])


def _gives(result: Decimal, claim: Value) -> bool:
    """Exactly, or rounded. A bound or a one-digit figure would fit too many results by chance."""
    assert claim.amount is not None
    if result == claim.amount:
        return True
    close = abs(result - claim.amount) <= claim.amount / (20 if claim.bound != "exact" else 50)
    return close and (claim.bound != "exact" or claim.kind == "percent" or claim.step < 1) and rounds_to(result, claim)


def _calendar(claim: Value, operands: Sequence[Value]) -> Iterator[Derivation]:
    """A date or time plus a duration, and the duration between two."""
    year = next((v.day.year for v in (claim, *operands) if v.day and v.day.year), _COMMON_YEAR)
    points = [(value, at) for value in operands for at in _seconds(value, year)]
    durations = [value for value in (claim, *operands) if value.kind == "duration"]
    lengths = {value: value.amount * value.unit.size for value in durations if value.amount and value.unit}
    if claim in lengths:
        for (first, a), (second, b) in permutations(points, 2):
            if first.kind == second.kind and a - b == lengths[claim]:
                yield Derivation("{} − {}", (first, second), claim.amount or Decimal(0))
    for target in _seconds(claim, year):
        for first, at in points:
            for second, length in lengths.items():
                if first.kind == claim.kind and abs(target - at) == length:
                    yield Derivation("{} + {}" if target > at else "{} − {}", (first, second), Decimal(target))


def _seconds(value: Value, year: int) -> list[int]:
    """Where a time falls in its day, or a date in the calendar. A date without a year is in `year`."""
    if value.day and (date := value.day._replace(year=value.day.year or year).date()):
        return [date.toordinal() * _DAY_SECONDS]
    return [minutes * 60 for minutes in value.minutes]
