"""Compares a value in a reply with a value in a source."""

from decimal import Decimal
from enum import IntEnum

from dlos.text.value import Day, Value

_ABOUT = Decimal("0.1")
_MONTH_OF_DAYS = Decimal("0.02")


class Match(IntEnum):
    """How a claimed value stands to a source's value. A higher one is a better match."""

    UNRELATED = 0
    """They measure different kinds of thing."""
    DIFFERENT = 1
    FITS = 2
    """The claim is a rounding, a bound or a part of the source's value."""
    EQUAL = 3


def compare(claim: Value, source: Value, today: Day | None = None) -> Match:
    """How the claimed value stands to the source's. `today` resolves words such as "tomorrow"."""
    if claim.day and source.day:
        return max(
            _days(mine.seen_from(today), theirs.seen_from(today))
            for mine in _orders(claim)
            for theirs in _orders(source)
        )
    if claim.minutes and source.minutes:
        return Match.EQUAL if set(claim.minutes) & set(source.minutes) else Match.DIFFERENT
    if claim.key and source.key and "date" not in (claim.kind, source.kind):
        return _keys(claim, source)
    if claim.amount is not None and source.amount is not None:
        return _amounts(claim, source)
    return Match.FITS if _is_part(claim, source) or _is_part(source, claim) else Match.UNRELATED


def converted(value: Value, amount: Decimal, into: Value) -> Decimal:
    """An amount in `value`'s unit, in the unit of `into`. Without two like units it stays as it is."""
    if not value.unit or not into.unit or value.unit == into.unit:
        return amount
    if value.unit.dimension == "temperature":
        return amount * 9 / 5 + 32 if value.unit.name == "celsius" else (amount - 32) * 5 / 9
    return amount * value.unit.size / into.unit.size


def rounds_to(amount: Decimal, claim: Value) -> bool:
    """Whether the claim is the amount, honestly rounded or bounded."""
    low = claim.amount
    if low is None:
        return False
    if claim.upper is not None:
        return low <= amount <= claim.upper
    gap = abs(amount - low)
    match claim.bound:
        case "about":
            return gap <= max(abs(amount) * _ABOUT, claim.step / 2)
        case "above" | "at_least":
            return amount > low or (amount == low and claim.bound == "at_least")
        case "below" | "at_most":
            return amount < low or (amount == low and claim.bound == "at_most")
    return gap <= claim.step / 2 and gap <= abs(amount) * _ABOUT


def _orders(value: Value) -> list[Day]:
    assert value.day
    day = value.day
    return [day, Day(day.year, day.day, day.month)] if value.key else [day]


def _days(claim: Day, source: Day) -> Match:
    pairs = [(a, b) for a, b in zip(claim, source, strict=True) if a is not None and b is not None]
    if not pairs:
        return Match.UNRELATED
    if any(a != b for a, b in pairs):
        return Match.DIFFERENT
    if claim.day is not None and source.day is None:  # "in March" does not settle "on 3 March"
        return Match.UNRELATED
    return Match.EQUAL if claim.year is None or source.year is not None else Match.FITS


def _keys(claim: Value, source: Value) -> Match:
    if claim.key == source.key:
        return Match.EQUAL
    short, long = sorted((claim.key, source.key), key=len)
    if "url" in (claim.kind, source.kind):
        if source.key.startswith(claim.key + "/"):
            return Match.FITS
    elif len(short) >= 4 and long.endswith(short) and (short.isdigit() or not long[-len(short) - 1].isdigit()):
        return Match.FITS  # without its country code or prefix
    return Match.DIFFERENT if claim.kind == source.kind else Match.UNRELATED


def _is_part(number: Value, whole: Value) -> bool:
    """Whether a bare number is the hour of a time, the year or day of a date, or the end of an id."""
    if number.kind != "number" or number.amount is None or number.upper or number.amount % 1:
        return False
    whole_number = int(number.amount)
    if whole.minutes:
        return any(minutes % 720 == whole_number * 60 % 720 for minutes in whole.minutes) and whole_number <= 24
    if whole.day:
        return whole_number == whole.day.year or (whole_number == whole.day.day and number.counter in ("", "号"))
    return whole_number >= 100 and whole.key.endswith(str(whole_number))


def _amounts(claim: Value, source: Value) -> Match:
    assert claim.amount is not None and source.amount is not None
    if claim.unit and source.unit and claim.unit.dimension != source.unit.dimension:
        return Match.UNRELATED
    names = {value.unit.name for value in (claim, source) if value.unit}
    if claim.kind == source.kind == "money" and len(names - {"cent"}) > 1 and names != {"CNY", "JPY"}:
        return Match.DIFFERENT
    ends = [converted(source, end, claim) for end in (source.amount, source.upper) if end is not None]
    match = _ends(claim, source, ends)
    if match == Match.DIFFERENT:
        return _other_reading(claim, source, ends[0], names)
    # "5 days" for "5 working days" is close but not the same, and "3 items" is no source for "$3".
    loose = ("workday" in names and len(names) > 1) or (claim.unit and source.counter and not source.unit)
    return Match.FITS if loose else match


def _ends(claim: Value, source: Value, ends: list[Decimal]) -> Match:
    claimed = [end for end in (claim.amount, claim.upper) if end is not None]
    if claimed == ends:
        directions = {"above": 1, "at_least": 1, "below": -1, "at_most": -1}
        opposed = directions.get(claim.bound, 0) * directions.get(source.bound, 0) < 0
        return Match.FITS if opposed else Match.EQUAL
    if len(claimed) != len(ends):
        return Match.FITS if set(claimed) & set(ends) else Match.DIFFERENT
    if claim.upper is not None or (source.bound not in ("exact", "about") and claim.bound != "about"):
        return Match.DIFFERENT  # a limit that a source sets is not to be loosened or tightened
    # A bound says something about a value near it, not about every larger number in the record.
    near = abs(ends[0]) <= 2 * abs(claimed[0]) and abs(claimed[0]) <= 2 * abs(ends[0])
    return Match.FITS if near and rounds_to(ends[0], claim) else Match.DIFFERENT


def _other_reading(claim: Value, source: Value, amount: Decimal, units: set[str]) -> Match:
    """八折 is 20% off and a rate of 0.8, a month is 30 days, and a debit may be written with a minus."""
    assert claim.amount is not None
    readings = [-amount] if amount < 0 and claim.kind != "quantity" else []
    if claim.kind == "percent" and source.kind == "number" and amount <= 1:
        readings.append(amount * 100)
    if (claim.counter == "折") != (source.counter == "折"):
        readings += [100 - reading for reading in (amount, *readings)]
    if claim.amount in readings and claim.upper is None:
        return Match.FITS
    if "month" in units and len(units) > 1 and abs(amount - claim.amount) <= amount * _MONTH_OF_DAYS:
        return Match.FITS
    typed_apart = bool(claim.unit) != bool(source.unit) and (claim.counter or source.counter)
    return Match.UNRELATED if typed_apart else Match.DIFFERENT
