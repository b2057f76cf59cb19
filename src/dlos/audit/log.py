"""The audit log."""

from __future__ import annotations

import builtins
import time
from collections.abc import Iterable, Iterator
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, cast

from sqlalchemy import Delete, Row, Select, func, select

from dlos.audit import rows, tally
from dlos.audit.ids import key, new_check_id
from dlos.audit.queries import NEWEST, OLDEST, OLDEST_WITH_ATTEMPTS, QUEUE, Order, conditions
from dlos.audit.records import Entry, Feedback, Filter, Overview, Page
from dlos.audit.samples import Sample
from dlos.case import whole_characters
from dlos.errors import InputError, unknown
from dlos.policy import Policy
from dlos.settings import Settings
from dlos.store import Database, NotFoundError, Requests
from dlos.store.tables import checks, contents
from dlos.types import DECISIONS, Decision

if TYPE_CHECKING:
    from dlos.guard import Guard
    from dlos.trace import Trace

MAX_PAGE = 1000
MAX_NOTE_CHARS = 10_000
EVERYTHING = Filter()

_PORTION_CHECKS = 200
_PORTION_CHARS = 4_000_000
_PRUNED = 20
_PRUNE_SECONDS = 0.1

_SUMMARIES = select(*(c for c in checks.c if c.name != "grounds"), contents.c.preview, contents.c.note).join_from(
    checks, contents
)
_ENTRIES = _SUMMARIES.add_columns(checks.c.grounds, contents.c.verdict, contents.c.input)
_SIZE = func.length(contents.c.verdict) + func.coalesce(func.length(contents.c.input), 0)
_SIZES = select(checks.c.check_id, checks.c.created_at, _SIZE.label("size")).join_from(checks, contents)
_SAMPLES = select(*(checks.c["tally" if field.name == "offered" else field.name] for field in fields(Sample)))


class AuditLog:
    """The checks in the database of `database_url`, or else in the default file.

    To record, give it the `Guard` that makes the traces, whose cut-offs order the review queue; to read, settings are
    enough. Make one and share it between threads. Every method blocks, and raises `StoreError` if the database fails,
    `NotFoundError` (an `InputError`) for an unknown id, and `InputError` for another bad argument.
    """

    def __init__(self, source: Guard | Settings) -> None:
        self._source = source
        self.settings = source if isinstance(source, Settings) else source.settings
        self.database = Database(self.settings)
        """For `Policies(log.database)`, `ping` and `close`."""

    def record(
        self, trace: Trace, *, interface: str = "library", check_id: str | None = None, parent_id: str | None = None
    ) -> str:
        """Store a check, and return its `check_id` once it is on disk.

        `interface` names what served it, such as `api` or `proxy`. Pass a `check_id` from `new_check_id()` if it is
        needed before the verdict. Each attempt to repair a reply names the check of the original as `parent_id`,
        which may be recorded later. An attempt is shown with that check, and is not listed, counted or learned from.
        """
        return self.record_many([trace], interface=interface, check_id=check_id, parent_id=parent_id)[0]

    def record_many(
        self,
        traces: Iterable[Trace],
        *,
        interface: str = "library",
        check_id: str | None = None,
        parent_id: str | None = None,
    ) -> builtins.list[str]:
        """Store all the traces or none, in one transaction. Returns their ids in order; `check_id` is the first's.

        For a reply and its repair attempts: `record_many([original, *attempts], check_id=new, parent_id=new)`.
        """
        policy = Policy(self._source) if isinstance(self._source, Settings) else self._source.policy
        now, parent_id = datetime.now(UTC), parent_id and key(parent_id)
        heads, bodies = [], []
        for at, trace in enumerate(traces):
            own = key(check_id) if check_id and not at else new_check_id()
            parent = None if parent_id == own else parent_id or None
            heads.append(
                {
                    "check_id": own,
                    "created_at": now + timedelta(microseconds=at),
                    "parent_id": parent,
                    "interface": key(interface),
                    **rows.check_row(trace, policy, self.settings.review_sample, attempt=bool(parent)),
                }
            )
            body = rows.contents_row(trace, self.settings.audit_text)
            bodies.append({"check_id": own, "padding": self.database.padding, **body})
        if heads:
            with self.database.write() as connection:
                connection.execute(checks.insert(), heads)
                connection.execute(contents.insert(), bodies)
        return [head["check_id"] for head in heads]

    def get(self, check_id: str) -> Entry:
        """A check with its input, its verdict and its repair attempts."""
        with self.database.read() as connection:
            if not (row := connection.execute(_ENTRIES.where(checks.c.check_id == key(check_id))).first()):
                raise _missing(check_id)
            attempts = connection.execute(_ENTRIES.where(checks.c.parent_id == row.check_id)).all()
        found = rows.entry(row)
        found.attempts = sorted(map(rows.entry, attempts), key=lambda attempt: attempt.created_at)
        return found

    def list(self, where: Filter = EVERYTHING, *, limit: int = 50, cursor: str | None = None) -> Page:
        """A page of checks, newest first. Checks made or deleted meanwhile do not shift later pages."""
        return self._page(NEWEST, where, limit, cursor)

    def queue(self, where: Filter = EVERYTHING, *, limit: int = 50, cursor: str | None = None) -> Page:
        """A page of the checks that wait for review (all flagged, and some passes), nearest a cut-off first."""
        return self._page(QUEUE, where, limit, cursor)

    def feedback(self, check_id: str, expected: str, note: str | None = None) -> Feedback:
        """Store the decision that a reviewer expected, in place of any earlier one, and take the check off the queue.

        The note is kept only for a check that is stored with its text.
        """
        label = cast(Decision, expected.strip().upper())
        if label not in DECISIONS:
            raise InputError(unknown("decision", expected[:40], DECISIONS))
        if note and len(note) > MAX_NOTE_CHARS:
            raise InputError(f"the note has {len(note):,} characters; the limit is {MAX_NOTE_CHARS:,}")
        with self.database.write() as connection:
            if not (row := connection.execute(_SUMMARIES.where(checks.c.check_id == key(check_id))).first()):
                raise _missing(check_id)
            if row.parent_id:
                raise InputError(f"{row.check_id} is a repair attempt: give feedback on its check, {row.parent_id}")
            note = whole_characters(note) if note and row.preview is not None else None
            given = Feedback(expected=label, note=note, at=datetime.now(UTC))
            relabelled = checks.c.tally.bitwise_and(~tally.EXPECTED.mask) + tally.EXPECTED.put(tally.number(label))
            connection.execute(
                checks.update()
                .where(checks.c.check_id == key(check_id))
                .values(expected=label, reviewed_at=given.at, queued=None, tally=relabelled)
            )
            connection.execute(contents.update().where(contents.c.check_id == key(check_id)).values(note=note))
        return given

    def overview(self, where: Filter = EVERYTHING, *, bucket_seconds: int | None = None) -> Overview:
        """Exact figures, in total and by time: from `since` or the oldest check, to `until` or now.

        By default the buckets are the narrowest of a minute, an hour, a day and so on that make about 60 at most.
        """
        from dlos.audit.overview import overview

        with self.database.read() as connection:
            return overview(connection, where, bucket_seconds)

    def samples(self, where: Filter = EVERYTHING, *, newest_first: bool = False) -> Iterator[Sample]:
        """Stream what `dlos learn` needs of each check, oldest first. `Filter(reviewed=True)` gives the labelled."""
        return map(rows.sample, self._stream(_SAMPLES, NEWEST if newest_first else OLDEST, where, 5000))

    def entries(self, where: Filter = EVERYTHING) -> Iterator[Entry]:
        """Stream whole checks, oldest first. Repair attempts come as entries of their own."""
        for ids in _portions(self._stream(_SIZES, OLDEST_WITH_ATTEMPTS, where, _PORTION_CHECKS)):
            with self.database.read() as connection:
                found = {row.check_id: row for row in connection.execute(_ENTRIES.where(checks.c.check_id.in_(ids)))}
            yield from (rows.entry(found.pop(check_id)) for check_id in ids if check_id in found)

    def delete(self, *check_ids: str) -> int:
        """Delete checks with their repair attempts, or nothing if an id is unknown. Returns how many were named."""
        with self.database.write() as connection:
            for check_id in check_ids:
                if not connection.scalar(select(checks.c.check_id).where(checks.c.check_id == key(check_id))):
                    raise _missing(check_id)
            for check_id in check_ids:
                connection.execute(_deletion([key(check_id)]))
        self.database.erase_deleted()
        return len(set(check_ids))

    def prune(self, before: datetime) -> int:
        """Delete the checks made before a time, a few at a time so that a server can go on. Returns how many went.

        Their repair attempts go too, uncounted, and so do the proxy's expired requests.
        """
        old = select(checks.c.check_id, checks.c.parent_id).where(*conditions(Filter(until=before), attempts=True))
        old = old.order_by(checks.c.created_at).limit(_PRUNED)
        count, more = 0, True
        while more:
            started = time.monotonic()
            with self.database.write() as connection:  # held for a time, since large checks take long to erase
                while more and time.monotonic() - started < _PRUNE_SECONDS:
                    found = connection.execute(old).all()
                    connection.execute(_deletion([row.check_id for row in found]))
                    count, more = count + sum(not row.parent_id for row in found), len(found) == _PRUNED
            time.sleep(time.monotonic() - started)  # SQLite's other writers poll for the lock, so leave them gaps
        Requests(self.database).delete_expired()
        self.database.erase_deleted()
        return count

    def _page(self, order: Order, where: Filter, limit: int, cursor: str | None) -> Page:
        if not 1 <= limit <= MAX_PAGE:
            raise InputError(f"a page holds from 1 to {MAX_PAGE:,} checks")
        query = order.page(_SUMMARIES, where, order.read_cursor(cursor) if cursor else None, limit + 1)
        with self.database.read() as connection:
            found = connection.execute(query).all()
        following = order.cursor(order.place(found[:limit])) if len(found) > limit else None
        return Page(items=[rows.summary(row) for row in found[:limit]], next=following)

    def _stream(self, query: Select[Any], order: Order, where: Filter, size: int) -> Iterator[Row[Any]]:
        """Read by pages, so that a slow consumer holds no connection or snapshot."""
        after = None
        while True:
            with self.database.read() as connection:
                found = connection.execute(order.page(query, where, after, size)).all()
            yield from found
            if len(found) < size:
                return
            after = order.place(found)


def _portions(sizes: Iterable[Row[Any]]) -> Iterator[list[str]]:
    """The ids, in groups that take little memory together. One check may hold megabytes."""
    ids: list[str] = []
    chars = 0
    for row in sizes:
        ids.append(row.check_id)
        chars += row.size
        if len(ids) == _PORTION_CHECKS or chars > _PORTION_CHARS:
            yield ids
            ids, chars = [], 0
    yield ids


def _deletion(ids: list[str]) -> Delete:
    return checks.delete().where(checks.c.check_id.in_(ids) | checks.c.parent_id.in_(ids))


def _missing(check_id: str) -> NotFoundError:
    return NotFoundError(f"there is no check {check_id[:64]!r}")
