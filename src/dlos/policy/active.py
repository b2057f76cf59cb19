"""Follows the active policy version, without making checks wait for the database."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from dlos.errors import DlosError

Value = TypeVar("Value")

POLL_SECONDS = 1.0
"""From this age on, a use starts a refresh in the background. From twice this age on, it waits for the answer."""

_PATIENCE_SECONDS = 1.0

_log = logging.getLogger("dlos")


class Following(Generic[Value]):
    """A value that `fetch` renews from the last one. While `fetch` fails or hangs, the last one stays.

    No thread runs while the value is not in use.
    """

    def __init__(self, value: Value, fetch: Callable[[Value], Value]) -> None:
        self._fetch = fetch
        self._asked = self._known = time.monotonic()
        self._value = fetch(value)
        self._failing = False
        self._thread = threading.Thread()
        self._lock = threading.Lock()

    def get(self) -> Value:
        now = time.monotonic()
        if now - self._known > POLL_SECONDS:
            with self._lock:
                if now - self._asked > POLL_SECONDS and not self._thread.is_alive():
                    self._asked = now
                    self._thread = threading.Thread(target=self.refresh, name="dlos-policy", daemon=True)
                    self._thread.start()
                thread, deadline = self._thread, self._asked + _PATIENCE_SECONDS
            if now - self._known > 2 * POLL_SECONDS and not self._failing and thread.is_alive():
                thread.join(max(0, deadline - now))
        return self._value

    def refresh(self) -> None:
        """Fetch now, on this thread."""
        started = time.monotonic()
        try:
            value = self._fetch(self._value)
        except DlosError as error:
            if not self._failing:
                _log.warning("The last policy stays in use: %s", error)
            self._failing = True
            return
        with self._lock:
            if started >= self._known:  # a slower fetch that began earlier must not undo this one
                self._value, self._known, self._failing = value, started, False
