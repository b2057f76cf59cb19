"""Keeps a request's conversation until LiteLLM asks about the reply, which it does without it."""

import asyncio
import hashlib
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import TTLCache

from dlos.store import Database, Requests, StoreError

KEPT_SECONDS = 900
SWEEP_SECONDS = 60

_CACHE_CHARS = 64_000_000

_log = logging.getLogger("dlos")


class Memory:
    """Texts by their call's id: in this process and, if `shared`, in the database. `keep` and `recall` block."""

    def __init__(self, database: Database, *, shared: bool) -> None:
        self._stored, self._shared = Requests(database), shared
        self._cache: TTLCache[str, str] = TTLCache(_CACHE_CHARS, KEPT_SECONDS, getsizeof=lambda text: len(text) + 200)
        self._lock = threading.Lock()

    def keep(self, call_id: str, text: str) -> None:
        key = _key(call_id)
        with self._lock:
            self._cache.pop(key, None)
            if len(text) < _CACHE_CHARS / 2:
                self._cache[key] = text
        if self._shared:
            with _tolerated("shared with other replicas"):
                self._stored.keep(key, text, KEPT_SECONDS)

    def recall(self, call_id: str) -> str | None:
        key = _key(call_id)
        with self._lock:
            text: str | None = self._cache.get(key)
        if text is None and self._shared:
            with _tolerated("shared with other replicas"):
                text = self._stored.recall(key)
        return text

    async def sweep_forever(self) -> None:
        while True:
            await asyncio.to_thread(self._sweep)
            await asyncio.sleep(SWEEP_SECONDS)

    def _sweep(self) -> None:
        """Forget what has expired, also if another replica or an earlier run stored it."""
        with self._lock:
            self._cache.expire()
        with _tolerated("deleted"):
            if self._stored.delete_expired():
                self._stored.database.erase_deleted_if_idle()


def _key(call_id: str) -> str:
    return hashlib.sha256(call_id.encode(errors="surrogatepass")).hexdigest()


@contextmanager
def _tolerated(aim: str) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        _log.error("LiteLLM's conversations cannot be %s: %s", aim, error)
