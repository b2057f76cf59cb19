"""A typed value found in text."""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from dlos.text import lexicon
from dlos.types import Span, ValueKind

Kind = Literal["number", "money", "percent", "duration", "quantity", "date", "time", "id", "phone", "url"]
Bound = Literal["exact", "about", "above", "below", "at_least", "at_most"]


class Unit(NamedTuple):
    """A unit, and its size in the base unit of its dimension."""

    name: str
    dimension: str
    size: Decimal


UNITS = {
    name: Unit(name, dimension, Decimal(size))
    for dimension, sizes in lexicon.load("units").items()
    for name, size in sizes.items()
}

SHARED_SIGNS = {("USD", "HKD"), ("USD", "TWD"), ("CNY", "HKD"), ("CNY", "TWD"), ("CNY", "JPY")}
"""A bare $, ¥ or 元 is read as the first of a pair, but is also written for the second."""


class Day(NamedTuple):
    """The parts of a date that the text gives. `offset` counts days from today; Monday is weekday 0."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    offset: int | None = None

    @classmethod
    def of(cls, date: datetime.date) -> "Day":
        return cls(date.year, date.month, date.day, date.weekday())

    def date(self) -> datetime.date | None:
        """The calendar date, if all of it is known and it exists."""
        try:
            return datetime.date(self.year or 0, self.month or 0, self.day or 0)
        except ValueError:
            return None

    def seen_from(self, today: "Day | None") -> "Day":
        """The same day with the parts filled in that follow from today's date."""
        if today and self.offset is not None:
            if (date := today.date()) and 1 < date.year < datetime.MAXYEAR:
                return Day.of(date + datetime.timedelta(self.offset))._replace(offset=self.offset)
            if today.weekday is not None:
                return self._replace(weekday=(today.weekday + self.offset) % 7)
        return self


@dataclass(frozen=True, slots=True, kw_only=True)
class Value(Span):
    """A number, amount, date, time or identifier. Which fields are set depends on `kind`."""

    kind: Kind
    amount: Decimal | None = None
    """The number as written, in `unit`; the lower end of a range. 八折 is 80 percent."""
    upper: Decimal | None = None
    """The upper end of a range."""
    step: Decimal = Decimal(1)
    """The last digit written: 0.01 for 3.50, and 1000 for 1.2万."""
    bound: Bound = "exact"
    unit: Unit | None = None
    counter: str = ""
    """The measure word or noun after a bare number, or 折 for a discount."""
    day: Day | None = None
    minutes: tuple[int, ...] = ()
    """A time of day in minutes from midnight; two readings where the text leaves a.m. or p.m. open."""
    key: str = ""
    """An id, phone number or URL in a form to compare."""

    @property
    def category(self) -> ValueKind:
        """The kind of value that a policy sets severities for."""
        if self.kind in ("date", "time"):
            return "date"
        return "money" if self.kind == "money" else "text" if self.kind == "url" else "number"
