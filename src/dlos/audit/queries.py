"""Filters and keyset paging, as SQL."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Column, ColumnElement, Row, Select, literal, select, tuple_

from dlos.audit import tally
from dlos.audit.ids import key
from dlos.audit.records import Filter, Time
from dlos.errors import InputError
from dlos.store.tables import checks

Place = tuple[Any, str]
"""Where a row stands in an order: its value in the order's column, and its id."""


def conditions(where: Filter, *, attempts: bool = False) -> list[ColumnElement[bool]]:
    """What a check must meet. Repair attempts are no replies, so they are left out unless they are asked for."""
    found = [
        checks.c[name] == key(value)
        for name in ("conversation_id", "policy", "interface")
        if (value := getattr(where, name)) is not None
    ]
    if not attempts:
        found.append(_masked(tally.ATTEMPT) == 0)
    if where.decision:
        found.append(_masked(tally.DECISION) == tally.DECISION.put(tally.number(where.decision)))
    if where.code:
        found.append(_masked(tally.CODE[where.code]) != 0)
    if where.reviewed is not None:
        found.append(_masked(tally.EXPECTED) != 0 if where.reviewed else _masked(tally.EXPECTED) == 0)
    if where.since:
        found.append(checks.c.created_at >= where.since)
    if where.until:
        found.append(checks.c.created_at < where.until)
    return found


def _masked(bits: tally.Bits) -> ColumnElement[int]:
    return checks.c.tally.bitwise_and(bits.mask)


@dataclass(frozen=True, slots=True)
class Order:
    """An order of the checks that have a value in `column`. An index serves each."""

    column: Column[Any]
    places: TypeAdapter[Place]
    descending: bool = False
    attempts: bool = False

    def page(self, query: Select[Any], where: Filter, after: Place | None, limit: int) -> Select[Any]:
        """The query, for the first `limit` checks that follow a place."""
        keys = (self.column, checks.c.check_id)
        ordering = [column.desc() for column in keys] if self.descending else keys
        # The ids are chosen apart, so that only the index is searched.
        ids = select(checks.c.check_id).order_by(*ordering).limit(limit).correlate(None)
        if self.column.nullable:
            ids = ids.where(self.column.is_not(None))
        if after:
            place = tuple_(literal(after[0], self.column.type), literal(key(after[1])))
            ids = ids.where(tuple_(*keys) < place if self.descending else tuple_(*keys) > place)
        # SQLite seeks to the first bound that it meets, which must be the place and not the filter's time.
        ids = ids.where(*conditions(where, attempts=self.attempts))
        return query.where(checks.c.check_id.in_(ids)).order_by(*ordering)

    def place(self, rows: Sequence[Row[Any]]) -> Place:
        """The place of the last row."""
        return getattr(rows[-1], self.column.name), rows[-1].check_id

    def cursor(self, place: Place) -> str:
        return urlsafe_b64encode(json.dumps(place, default=datetime.isoformat).encode()).decode().rstrip("=")

    def read_cursor(self, cursor: str) -> Place:
        try:
            return self.places.validate_json(urlsafe_b64decode(f"{cursor}=="), strict=True)
        except ValueError:
            raise InputError("the cursor is not the `next` of a page of this list") from None


OLDEST = Order(checks.c.created_at, TypeAdapter(tuple[Time, str]))
NEWEST = Order(checks.c.created_at, OLDEST.places, descending=True)
OLDEST_WITH_ATTEMPTS = Order(checks.c.created_at, OLDEST.places, attempts=True)
QUEUE = Order(checks.c.queued, TypeAdapter(tuple[float, str]))
