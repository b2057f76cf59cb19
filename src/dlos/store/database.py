"""Opens the database, brings its schema up to date, and lends connections."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, SQLAlchemyError

from dlos.errors import DlosError, InputError, unknown_format
from dlos.settings import Settings
from dlos.store.location import default_file, locate
from dlos.store.tables import REVISION, REVISION_TABLE

_WAIT_SECONDS = 20
_PRAGMAS = ("synchronous = FULL", "secure_delete = ON", "foreign_keys = ON", f"journal_size_limit = {64 << 20}")
_LIBPQ = {"connect_timeout": "5", "tcp_user_timeout": f"{_WAIT_SECONDS}000", "client_encoding": "utf8"}
_ADVISORY_LOCK = int.from_bytes(b"dlos")

_opening = threading.Lock()  # Alembic keeps the running migration in a global


class StoreError(DlosError):
    """The database is down, full, locked or too new. The message holds no password and none of the users' text."""


class NotFoundError(InputError):
    """No check or policy version has that id."""


class Database:
    """The database that `database_url` names, or else the default file. Safe to share between threads.

    Opening it creates or upgrades the tables, which several processes may attempt at once. Raises `ConfigError` for a
    bad URL; every other failure, then or later, is a `StoreError`.
    """

    def __init__(self, settings: Settings) -> None:
        url = locate(settings)
        self.file = Path(url.database or "") if url.drivername == "sqlite" else None
        port = f":{url.port}" if url.port else ""
        self.name = str(self.file or f"postgresql://{url.host or ''}{port}/{url.database or ''}")
        """Where it is, fit to be shown."""
        self.padding = b""
        """A page of zeros, to store ahead of text that must be erasable. SQLite leaves stray copies of a row's start
        as it rebalances its tree, even with `secure_delete`. What lies past one page is never moved, only zeroed."""
        self._writer = threading.Lock()
        with _opening, self._reporting():
            self._engine = _sqlite(url) if self.file else _postgres(url)
            try:
                with self._private(self.file) if self.file else nullcontext():
                    self._migrate()
            except BaseException:
                self.close()
                raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection for queries."""
        with self._reporting(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, alone: bool = False) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends. Those that ask to be `alone` take turns."""
        with self._reporting(), self._turn() if self.file else nullcontext(), self._engine.begin() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif alone:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
            yield connection

    def ping(self) -> None:
        """Raise `StoreError` unless the database answers."""
        with self.read() as connection:
            connection.execute(text(f"SELECT 1 FROM {REVISION_TABLE}")).all()

    def erase_deleted(self) -> None:
        """Remove from SQLite's files what is left of deleted rows."""
        if not self.file:
            return
        deadline = time.monotonic() + _WAIT_SECONDS
        with self._turn(), self.read() as connection:
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
                if time.monotonic() > deadline:
                    raise StoreError(
                        f"the checks are deleted, but their text stays in {self.name} "
                        "until another program stops reading it"
                    )
                time.sleep(0.05)

    def erase_deleted_if_idle(self) -> None:
        """`erase_deleted`, unless that means waiting for a reader, which would hold up every writer."""
        if not self.file:
            return
        with self._turn(), self.read() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")

    def close(self) -> None:
        """Close the idle connections."""
        self._engine.dispose()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """SQLite has one writer. Threads that wait here wake as soon as it is free; in SQLite they would poll."""
        if not self._writer.acquire(timeout=_WAIT_SECONDS):
            raise StoreError(f"cannot use the database {self.name}: database is locked")
        try:
            yield
        finally:
            self._writer.release()

    @contextmanager
    def _private(self, file: Path) -> Iterator[None]:
        """Make the SQLite file its owner's alone, and keep other processes from setting it up at the same time."""
        if file.is_dir():
            raise StoreError(f"cannot use the database {file}: it is a folder; name a file in it")
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        if file == default_file():  # any other folder that exists is the user's, and may be shared
            file.parent.chmod(0o700)
        with FileLock(f"{file}.lock", mode=0o600):
            if not file.exists():
                file.touch(0o600)
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA page_size = 1024")  # for a new file; it keeps the padding small
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                self.padding = bytes(connection.exec_driver_sql("PRAGMA page_size").scalar_one())
            for suffix in ("", "-wal", "-shm"):
                with suppress(FileNotFoundError):
                    Path(f"{file}{suffix}").chmod(0o600)
            yield

    def _migrate(self) -> None:
        with self.read() as connection:
            if self._up_to_date(connection):
                return
        from dlos.store.migrations import upgrade

        with self.write(alone=True) as connection:
            if not self._up_to_date(connection):
                upgrade(connection)

    def _up_to_date(self, connection: Connection) -> bool:
        if not inspect(connection).has_table(REVISION_TABLE):
            return False
        found = connection.scalar(text(f"SELECT version_num FROM {REVISION_TABLE}")) or "0"
        if not found.isdecimal() or int(found) > REVISION:
            raise StoreError(unknown_format(f"the database {self.name}", found, REVISION))
        return int(found) == REVISION

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            raise StoreError(f"cannot use the database {self.name}: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    """The driver's own words, without the statement, its parameters, or any value that the server quotes."""
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    if isinstance(error, IntegrityError):
        return "a row with that id is stored already"
    if isinstance(error, DBAPIError) and not isinstance(error, DataError):
        return str(error.orig).partition("\n")[0]
    return type(getattr(error, "orig", error)).__name__


def _sqlite(url: URL) -> Engine:
    # Without the driver's own transactions, reads hold no lock and `write` says how it begins.
    arguments = {"timeout": _WAIT_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, max_overflow=-1, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(url: URL) -> Engine:
    engine = create_engine(
        url.set(query={**_LIBPQ, **url.query}),
        connect_args={"prepare_threshold": None},  # prepared statements break behind a pooler
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        pool_timeout=_WAIT_SECONDS,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute(
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        )
        connection.execute(f"SET lock_timeout = '{_WAIT_SECONDS}s'")
        connection.commit()

    return engine
