"""The tables. A change here needs a revision in `migrations/versions`, and `REVISION` raised to it.

So does a change to what the JSON columns or the tally hold. Alembic's batch mode rebuilds a SQLite table by dropping
it, which for `dlos_checks` would cascade to every row of `dlos_contents`: alter that table in place.
"""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)
from sqlalchemy.types import TypeDecorator

from dlos.case import whole_characters

REVISION = 1
REVISION_TABLE = "dlos_schema"

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DECODER = json.JSONDecoder(parse_constant=str)  # NaN comes back as text, since JSON has no such number


class Json(TypeDecorator[Any]):
    """Any data, as JSON text. All users' text is stored so, as PostgreSQL's text and jsonb cannot hold a raw NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if value is None:
            return None
        return whole_characters(json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else _DECODER.decode(value)


class Moment(TypeDecorator[datetime]):
    """A time, as microseconds since 1970."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - EPOCH) // _MICROSECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else EPOCH + value * _MICROSECOND


metadata = MetaData()

checks = Table(
    "dlos_checks",
    metadata,
    Column("check_id", Text, primary_key=True),
    Column("created_at", Moment, nullable=False),
    Column("parent_id", Text),
    Column("interface", Text, nullable=False),
    Column("conversation_id", Text, nullable=False),
    Column("decision", Text, nullable=False),
    Column("hri", Double, nullable=False),
    Column("policy", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("tally", BigInteger, nullable=False),  # see `dlos.audit.tally`
    Column("offer_chance", Double, nullable=False),
    Column("margin", Double, nullable=False),
    Column("queued", Double),  # the margin, for as long as the check waits for review
    Column("expected", Text),
    Column("reviewed_at", Moment),
    Column("grounds", Json, nullable=False),  # what the policy decided on; no text
    # These three hold every column that a filter or the overview reads, so neither visits the table.
    Index("dlos_checks_by_time", "created_at", "check_id", "tally", "policy", "interface", "queued"),
    Index("dlos_checks_by_conversation", "conversation_id", "created_at", "check_id", "tally", "policy", "interface"),
    Index(
        "dlos_checks_queue",
        *("queued", "check_id", "created_at", "tally", "policy", "interface"),
        sqlite_where=text("queued IS NOT NULL"),
        postgresql_where=text("queued IS NOT NULL"),
    ),
    Index(
        "dlos_checks_by_parent",
        "parent_id",
        sqlite_where=text("parent_id IS NOT NULL"),
        postgresql_where=text("parent_id IS NOT NULL"),
    ),
)

contents = Table(
    "dlos_contents",
    metadata,
    Column("check_id", Text, ForeignKey(checks.c.check_id, ondelete="CASCADE"), primary_key=True),
    Column("padding", LargeBinary, nullable=False),  # see `Database.padding`; users' text must come after it
    Column("preview", Json),
    Column("note", Json),
    Column("verdict", Json, nullable=False),
    Column("input", Json),
)

policies = Table(
    "dlos_policies",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("created_at", Moment, nullable=False),
    Column("note", Json, nullable=False),
    Column("document", Json, nullable=False),
)

activations = Table(
    "dlos_activations",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("at", Moment, nullable=False),
    Column("action", Text, nullable=False),
    Column("version", Integer, ForeignKey(policies.c.version)),
    Column("below", Integer),  # the activation that a rollback returns to; 0 for the start, null for nowhere
)

requests = Table(
    "dlos_requests",
    metadata,
    Column("call", Text, primary_key=True),
    Column("expires_at", Moment, nullable=False),
    Column("padding", LargeBinary, nullable=False),
    Column("request", Text, nullable=False),  # JSON text
    Index("dlos_requests_by_expiry", "expires_at"),
)
