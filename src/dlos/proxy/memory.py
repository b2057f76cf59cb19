"""Keeps a request's conversation until LiteLLM asks about the reply, which it does without it."""

import hashlib
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import TTLCache
from sqlalchemy import Column, Double, MetaData, Table, Text, select

from dlos.store import Database, StoreError

KEPT_SECONDS = 900

_CACHE_CHARS = 64_000_000
# Its rows live for minutes, so a new format gets a new table instead of a migration.
_CALLS = Table(
    "dlos_litellm_calls_1",
    MetaData(),
    Column("call", Text, primary_key=True),
    Column("expires", Double, nullable=False, index=True),
    Column("request", Text, nullable=False),
)

_log = logging.getLogger("dlos")


class Memory:
    """Texts by their call's id: in this process and, given a database, for all replicas. Its methods block."""

    def __init__(self, database: Database | None) -> None:
        self._database, self._created = database, False
        self._cache: TTLCache[str, str] = TTLCache(_CACHE_CHARS, KEPT_SECONDS, getsizeof=lambda text: len(text) + 200)
        self._lock = threading.Lock()

    def keep(self, call_id: str, text: str) -> None:
        key, now = _key(call_id), time.time()
        with self._lock:
            self._cache.pop(key, None)
            if len(text) < _CACHE_CHARS / 2:
                self._cache[key] = text
        if database := self._shared():
            with _tolerated(), database.write() as connection:
                connection.execute(_CALLS.delete().where((_CALLS.c.expires < now) | (_CALLS.c.call == key)))
                connection.execute(_CALLS.insert().values(call=key, expires=now + KEPT_SECONDS, request=text))

    def recall(self, call_id: str) -> str | None:
        key = _key(call_id)
        with self._lock:
            text: str | None = self._cache.get(key)
        if text is None and (database := self._shared()):
            with _tolerated(), database.read() as connection:
                text = connection.scalar(
                    select(_CALLS.c.request).where(_CALLS.c.call == key, _CALLS.c.expires >= time.time())
                )
        return text

    def _shared(self) -> Database | None:
        """The database, once it has the table."""
        if self._database and not self._created:
            with _tolerated():
                with self._database.write(alone=True) as connection:
                    _CALLS.create(connection, checkfirst=True)
                self._created = True
        return self._database if self._created else None


def _key(call_id: str) -> str:
    return hashlib.sha256(call_id.encode(errors="surrogatepass")).hexdigest()


@contextmanager
def _tolerated() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        _log.error("LiteLLM's conversations cannot be shared with other replicas: %s", error)
