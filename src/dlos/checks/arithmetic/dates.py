"""Judges dates, times of day, and the durations between them."""

import calendar
import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dlos.checks.arithmetic.amounts import CALCULATED, outcome
from dlos.checks.arithmetic.figures import Figure
from dlos.checks.arithmetic.outcome import Outcome
from dlos.text.compare import rounds_to
from dlos.text.value import Day, Value

_DAY, _MINUTES_A_DAY, _NOON = 86400, 1440, 720
_DAY_OF_MONTH = "日"  # 24日 is a date, unless it is counted from something
_BESIDE = re.compile(r"[ ,，(（是]{0,3}| (?:is|was|falls on) an? ")
_NEAREST = 6
_LEAP_YEAR, _COMMON_YEAR = 2024, 2025
_LONGEST_COUNT = 1000
_FEW, _CHANCES = 3, 12
_CONFIDENCE = 0.9


class Step(NamedTuple):
    """A calculation, and by how many days or minutes the figure misses its result."""

    calculation: str
    operands: tuple[Figure, Figure]
    result: Value
    miss: Decimal


def judge_point(
    target: Figure, operands: Sequence[Figure], today: Day | None, sentence: frozenset[str], provable: bool
) -> Outcome | None:
    """Whether a date or time is another one, moved by a duration."""
    points = _points(target.value.kind, operands, today)
    lengths = _nearest([o for o in operands if _is_length(o, target.value.kind)])
    move = _dates if target.value.kind == "date" else _times
    steps = [step for point in points for length in lengths for step in move(target.value, point, length, today)]
    if right := [step for step in steps if not step.miss]:
        best = min(right, key=_remoteness)
        stated = min(operand.tier for operand in best.operands) < 2
        chances = len(points) * len(lengths)
        announced = chances <= _FEW or (chances <= _CHANCES and sentence & (CALCULATED | {"earlier", "later"}))
        return outcome(target, best.calculation, best.operands) if stated or announced else None
    limit = 5 if target.value.kind == "date" else 60
    # Counting the first day, or from the day after, is a matter of custom.
    if (
        not provable
        or "zone" in sentence
        or _grain(target.value) < 2
        or any(step.miss <= 1 for step in steps)
        or not sentence & {"result", "later", "earlier"}
    ):
        return None
    near = [step for step in steps if step.miss <= limit and _is_plain(step)]
    if len({step.result for step in near}) != 1:
        return None
    return outcome(target, near[0].calculation, near[0].operands, near[0].result, _CONFIDENCE)


def judge_interval(
    target: Figure, operands: Sequence[Figure], today: Day | None, sentence: frozenset[str], provable: bool
) -> Outcome | None:
    """Whether a duration is the time between two dates or times."""
    value = target.value
    assert value.unit and value.amount is not None
    kind = "time" if value.unit.size < _DAY else "date"
    points = _points(kind, operands, today)
    spans = [(a, b, length) for a, b in combinations(points, 2) for length in _between(a.value, b.value, value, today)]
    for a, b, length in sorted(spans, key=lambda span: span[0].tier + span[1].tier):
        if length == value.amount or (value.bound == "about" and rounds_to(length, value)):
            announced = sentence & (CALCULATED | {"earlier", "later"}) and len(points) <= _FEW
            chance = max(a.tier, b.tier) > 1 and not (announced or target.cues & CALCULATED)
            return None if chance else outcome(target, f"{a.text} → {b.text}", (a, b))
    stated = [(a, b, length) for a, b, length in spans if not a.tier and not b.tier and b.value.end <= value.start]
    if (
        not provable
        or value.bound != "exact"
        or len({(a, b) for a, b, _ in stated}) != 1
        or not target.cues & {"total", "difference", "result"}
    ):
        return None
    a, b, length = min(stated, key=lambda span: abs(span[2] - (value.amount or 0)))
    custom = value.unit.size >= _DAY
    miss = abs(length - value.amount)
    if miss <= (1 if custom else value.step / 5) or miss > max(length, value.amount) / 2:
        return None
    return outcome(target, f"{a.text} → {b.text}", (a, b), replace(value, amount=length), _CONFIDENCE)


def judge_weekday(target: Figure, neighbours: Sequence[Figure], prose: str) -> Outcome | None:
    """A proof that a weekday is not that of the full date beside it."""
    value = target.value
    dated = [
        (figure, date)
        for figure in neighbours
        if figure.value.day
        and not figure.value.key
        and (date := figure.value.day.date())
        and _BESIDE.fullmatch(prose, min(value.end, figure.value.end), max(value.start, figure.value.start))
    ]
    if value.day is None or value.day.weekday is None or not dated:
        return None
    if any(date.weekday() == value.day.weekday for _, date in dated):
        return None
    figure, date = dated[0]
    return outcome(target, figure.text, [figure], replace(value, day=Day(weekday=date.weekday())), _CONFIDENCE)


def _nearest(figures: Sequence[Figure]) -> list[Figure]:
    found: dict[object, Figure] = {}
    for figure in sorted(figures, key=lambda figure: figure.tier):
        value = figure.value
        found.setdefault((value.day and value.day[:3], value.minutes, value.amount, value.unit), figure)
    return list(found.values())[:_NEAREST]


def _points(kind: str, operands: Sequence[Figure], today: Day | None) -> list[Figure]:
    points = [o for o in operands if o.value.kind == kind and (o.value.minutes or _date(o.value, today, _LEAP_YEAR))]
    if kind == "date" and today and (date := today.date()):
        points.append(Figure(value=Value(start=0, end=0, kind="date", day=today), text=date.isoformat(), tier=2))
    return _nearest(points)


def _is_length(figure: Figure, kind: str) -> bool:
    if (
        figure.text.endswith(_DAY_OF_MONTH)
        and figure.value.unit
        and figure.value.unit.name == "day"
        and not figure.cues & {"later", "earlier"}
    ):
        return False
    value = figure.value
    if value.kind != "duration" or not value.unit or not value.amount or value.amount > _LONGEST_COUNT:
        return False
    return (
        value.unit.size < _DAY
        if kind == "time"
        else value.amount * value.unit.size % _DAY == 0 or value.unit.name == "month"
    )


def _remoteness(step: Step) -> int:
    return sum(operand.tier for operand in step.operands)


def _is_plain(step: Step) -> bool:
    """Whether the reply itself names the duration, and says which way it counts."""
    point, length = step.operands
    if (
        length.value.upper
        or length.value.bound != "exact"
        or length.value.unit is None
        or length.value.unit.name == "workday"
    ):
        return False  # holidays are not known
    backwards = " − " in step.calculation
    return not length.tier and point.tier <= 2 and backwards == ("earlier" in length.cues)


def _date(value: Value, today: Day | None, year: int) -> datetime.date | None:
    if value.day is None or value.key:  # 03/04/2025 is open
        return None
    day = value.day.seen_from(today)
    if day.year and not day.day:  # a year or a month counts from its start
        return Day(day.year, day.month or 1, 1).date()
    return day._replace(year=day.year or year).date()


def _grain(value: Value) -> int:
    """How finely a date is given or a duration counts: 0 for years, 1 for months, 2 for days or less."""
    if value.day:
        return 2 if value.day.day or value.day.offset is not None else 1 if value.day.month else 0
    return {"year": 0, "month": 1}.get(value.unit.name if value.unit else "", 2)


def _years(today: Day | None, *values: Value) -> list[int]:
    """The year to read dates in. Where none is given, February may have either length."""
    known = [day.year for day in (*(value.day for value in values), today) if day and day.year]
    return known[:1] or [_COMMON_YEAR, _LEAP_YEAR]


def _dates(target: Value, point: Figure, length: Figure, today: Day | None) -> Iterator[Step]:
    assert target.day and length.value.unit
    grain = _grain(target)
    if _grain(point.value) < max(grain, _grain(length.value)) or _grain(length.value) > grain:
        return
    for year in _years(today, point.value, target):
        start = _date(point.value, today, year)
        for amount in filter(None, (length.value.amount, length.value.upper)):
            for sign, symbol in ((1, "+"), (-1, "−")):
                end = start and _moved(start, sign * amount, length.value.unit.name, length.value.unit.size)
                if end and (
                    claimed := Day(
                        *(given or got for given, got in zip(target.day[:3], Day.of(end), strict=False))
                    ).date()
                ):
                    result = replace(target, day=Day(end.year if target.day.year else None, end.month, end.day))
                    yield Step(
                        f"{point.text} {symbol} {length.text}",
                        (point, length),
                        result,
                        Decimal(abs((end - claimed).days)),
                    )


def _moved(start: datetime.date, amount: Decimal, unit: str, size: Decimal) -> datetime.date | None:
    try:
        if unit in ("month", "year"):
            months = amount * (12 if unit == "year" else 1)
            year, month = divmod(start.year * 12 + start.month - 1 + int(months), 12)
            last = calendar.monthrange(year, month + 1)[1]
            return None if months % 1 else datetime.date(year, month + 1, min(start.day, last))
        if unit == "workday":
            end = np.busday_offset(start, int(amount), roll="backward" if amount > 0 else "forward")
            return datetime.date.fromisoformat(str(end))
        return start + datetime.timedelta(int(amount * size / _DAY))
    except (ValueError, OverflowError):
        return None


def _times(target: Value, point: Figure, length: Figure, today: Day | None) -> Iterator[Step]:
    assert length.value.unit and length.value.amount
    minutes = length.value.amount * length.value.unit.size / 60
    for start in point.value.minutes:
        for sign, symbol in ((1, "+"), (-1, "−")):
            end = int(start + sign * minutes) % _MINUTES_A_DAY
            miss = min(min((end - at) % _MINUTES_A_DAY, (at - end) % _MINUTES_A_DAY) for at in target.minutes)
            result = replace(target, minutes=(end,) if len(target.minutes) == 1 else (end % _NOON, end % _NOON + _NOON))
            yield Step(f"{point.text} {symbol} {length.text}", (point, length), result, Decimal(miss))


def _between(first: Value, second: Value, target: Value, today: Day | None) -> Iterator[Decimal]:
    """The time between two points, in the target's unit."""
    assert target.unit
    for start in first.minutes:
        for end in second.minutes:
            for minutes in (abs(end - start), (end - start) % _MINUTES_A_DAY):
                yield minutes * 60 / target.unit.size
    grain = min(_grain(first), _grain(second))
    for year in _years(today, first, second) if first.day and grain >= _grain(target) else ():
        a, b = _date(first, today, year), _date(second, today, year)
        if a and b:
            if grain < 2:
                a, b = (date.replace(month=date.month if grain else 1, day=1) for date in (a, b))
            if b < a and second.day and not second.day.year:  # over New Year
                wrapped = _date(second, today, a.year + 1)
                if wrapped and (wrapped - a) < (a - b):
                    b = wrapped
            a, b = sorted((a, b))
            if target.unit.name == "workday":
                yield Decimal(int(np.busday_count(a, b)))
            elif target.unit.name in ("month", "year") and a.day == b.day:
                yield Decimal((b.year - a.year) * 12 + b.month - a.month) / (12 if target.unit.name == "year" else 1)
            else:
                yield (b - a).days * _DAY / target.unit.size
