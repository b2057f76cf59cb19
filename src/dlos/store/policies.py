"""Policy versions, and the history of which one is active. What a policy holds is `dlos.policy`'s business."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, func, select

from dlos.errors import InputError, unknown_format
from dlos.store.database import Database, NotFoundError, StoreError
from dlos.store.tables import activations, policies

FORMAT = 1

_LATEST = select(activations).order_by(activations.c.number.desc()).limit(1)


@dataclass(frozen=True, slots=True)
class PolicyVersion:
    """A stored policy. Versions count from 1, and never change."""

    version: int
    created_at: datetime
    note: str
    policy: dict[str, Any]
    report: dict[str, Any] | None


@dataclass(frozen=True, slots=True)
class Activation:
    """A change of the active policy. `version` is None for the defaults."""

    at: datetime
    action: Literal["activate", "rollback"]
    version: int | None


class Policies:
    """The policy versions in a database. An unknown version is a `NotFoundError`, and None stands for the defaults."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def add(
        self,
        policy: Mapping[str, Any],
        *,
        note: str = "",
        report: Mapping[str, Any] | None = None,
        activate: bool = False,
    ) -> PolicyVersion:
        """Store JSON data as the next version, with the report that argued for it."""
        document = {"format": FORMAT, "policy": dict(policy), "report": None if report is None else dict(report)}
        with self.database.write(alone=True) as connection:
            version = (connection.scalar(select(func.max(policies.c.version))) or 0) + 1
            connection.execute(
                policies.insert().values(version=version, created_at=datetime.now(UTC), note=note, document=document)
            )
            if activate:
                _activate(connection, version)
        return self.get(version)

    def get(self, version: int) -> PolicyVersion:
        with self.database.read() as connection:
            return _get(connection, version)

    def active(self) -> int | None:
        """The active version. One short query, cheap enough to poll."""
        with self.database.read() as connection:
            latest = connection.execute(_LATEST).first()
        return latest.version if latest else None

    def activate(self, version: int | None) -> None:
        """Make a version the active one. Nothing changes if it is already."""
        with self.database.write(alone=True) as connection:
            if version is not None:
                _get(connection, version)
            _activate(connection, version)

    def rollback(self) -> int | None:
        """Undo the latest activation that still stands, and return the version that is now active.

        Each call goes one further back. With none left it raises `InputError`.
        """
        with self.database.write(alone=True) as connection:
            latest = connection.execute(_LATEST).first()
            if latest is None or latest.below is None:
                raise InputError("there is no activation to roll back: the default policy is active")
            earlier = connection.execute(select(activations).where(activations.c.number == latest.below)).first()
            version, below = (earlier.version, earlier.below) if earlier else (None, None)
            _append(connection, latest.number + 1, "rollback", version, below)
        return version

    def history(self) -> list[Activation]:
        """Every activation and rollback, newest first."""
        with self.database.read() as connection:
            return [Activation(row.at, row.action, row.version) for row in connection.execute(_LATEST.limit(None))]

    def list(self) -> list[PolicyVersion]:
        """Every version, newest first."""
        with self.database.read() as connection:
            return [_version(row) for row in connection.execute(select(policies).order_by(policies.c.version.desc()))]


def _get(connection: Connection, version: int) -> PolicyVersion:
    query = select(policies).where(policies.c.version == version)
    if not (0 < version < 2**31 and (row := connection.execute(query).first())):
        raise NotFoundError(f"there is no policy version {version}")
    return _version(row)


def _version(row: Row[Any]) -> PolicyVersion:
    if (found := row.document["format"]) > FORMAT:
        raise StoreError(unknown_format(f"policy version {row.version}", found, FORMAT))
    return PolicyVersion(row.version, row.created_at, row.note, row.document["policy"], row.document["report"])


def _activate(connection: Connection, version: int | None) -> None:
    latest = connection.execute(_LATEST).first()
    number, active = (latest.number, latest.version) if latest else (0, None)
    if version != active:
        _append(connection, number + 1, "activate", version, number)


def _append(connection: Connection, number: int, action: str, version: int | None, below: int | None) -> None:
    connection.execute(
        activations.insert().values(number=number, at=datetime.now(UTC), action=action, version=version, below=below)
    )
