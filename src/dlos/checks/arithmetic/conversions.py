"""Judges a figure that restates its neighbour in another unit, as in "5 km (3.1 miles)"."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from dlos.checks.arithmetic.amounts import outcome
from dlos.checks.arithmetic.figures import Figure
from dlos.checks.arithmetic.outcome import Outcome
from dlos.checks.arithmetic.words import SAME
from dlos.text.compare import converted, rounds_to
from dlos.text.script import fold
from dlos.text.value import Value

# Working days and nights are not calendar time, and a ton, a gallon or an ounce has several sizes.
_NOT_FIXED = frozenset({"workday", "night", "tonne", "gallon", "ounce"})
_LEEWAY = {"duration": Decimal("0.1"), "data": Decimal("0.1")}  # four weeks to a month, 1024 MB to a GB
_ROUNDED = Decimal("0.03")
_LONGEST_LINK, _PAIRED = 40, 6


def judge_conversion(figures: Sequence[Figure], prose: str) -> Outcome | None:
    """Whether the second of two or three figures in a row is the first, converted."""
    source, target, *following = figures
    value, other = target.value, source.value
    if other.amount is None or not _are_convertible(other, value) or value.start - other.end > _LONGEST_LINK:
        return None
    link = fold(prose[other.end : value.start])
    if not SAME.fullmatch(link) or not (link := link.strip(" ,，")):
        return None
    result = converted(other, other.amount, value)
    if rounds_to(result, value):
        return outcome(target, source.text, [source])
    # In "55 to 52°F (13°C to 11°C)" the neighbours do not belong together.
    paired = any(f.value.unit == value.unit and f.value.start - value.end <= _PAIRED for f in following)
    if paired or target.is_rate or not _is_slip(other, value, result, link):
        return None
    return outcome(target, source.text, [source], replace(value, amount=result))


def _are_convertible(one: Value, other: Value) -> bool:
    if not (one.unit and other.unit) or one.unit == other.unit or one.unit.dimension != other.unit.dimension:
        return False
    return one.kind != "money" and not (one.upper or other.upper) and other.bound in ("exact", "about")


def _is_slip(source: Value, value: Value, result: Decimal, link: str) -> bool:
    """Whether the value is meant as the result, and is further from it than rounding explains."""
    assert source.unit and value.unit and source.amount is not None and value.amount is not None
    if {source.unit.name, value.unit.name} & _NOT_FIXED or link == "or" or not result:
        return False
    if value.kind == "duration" and link in ("(", "（"):  # 2 hours (90 minutes of it on foot)
        return False
    rise = result - converted(source, Decimal(0), value)  # a rise of 9°F is one of 5°C
    rounding = abs(converted(source, source.amount + source.step / 2, value) - result) * (source.step < 1)
    leeway = max(abs(result) * _LEEWAY.get(value.unit.dimension, _ROUNDED), value.step, rounding)
    if min(abs(result - value.amount), abs(rise - value.amount)) < leeway:
        return False
    ratio = abs(value.amount / result)
    return "=" in link or 1 <= 2 * ratio <= 4 or ratio.normalize().as_tuple().digits == (1,)
