"""The client that every remote source asks through.

Requests run on one event loop in a thread of its own, because only a task can be stopped at any point: while a name is
resolved, or while headers or a body drip in. That loop is also the only one to touch the limits and the cache.
"""

import asyncio
import json
import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from typing import TypeVar
from urllib.parse import quote, quote_plus, urlencode
from weakref import WeakValueDictionary

import httpx
from cachetools import TTLCache
from pydantic import SecretStr

from dlos.settings import Settings
from dlos.sources.remote import Service, Unavailable
from dlos.transport import TooLargeError, fetch, status_of

Result = TypeVar("Result")

_CACHE_BYTES = 32_000_000
_LONGEST_GET = 4000
_TRIES = 3
_PAUSE = 30.0


@dataclass
class _Gate:
    """Lets requests through to one service at the pace that it allows."""

    slots: asyncio.Semaphore
    started: deque[float]
    closed_until: float = 0.0

    async def enter(self, deadline: float) -> None:
        while (opens := self._opens()) > (now := time.monotonic()):
            if opens >= deadline:
                raise Unavailable(f"rate limit: no request may be sent for another {opens - now:.0f} s")
            await asyncio.sleep(opens - now)
        if now >= deadline:
            raise TimeoutError
        self.started.append(now)

    def _opens(self) -> float:
        return max(self.closed_until, self.started[0] + 60 if len(self.started) == self.started.maxlen else 0)


@dataclass
class _Network:
    """What the clients of one process share."""

    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.new_event_loop)
    http: httpx.AsyncClient = field(default_factory=lambda: httpx.AsyncClient(timeout=None, follow_redirects=False))
    gates: dict[tuple[Service, SecretStr], _Gate] = field(default_factory=dict)
    locks: WeakValueDictionary[tuple["Client", str], asyncio.Lock] = field(default_factory=WeakValueDictionary)


_starting = threading.Lock()


@cache
def _network(process: int) -> _Network:
    """Threads do not survive a fork, so each process has its own."""
    network = _Network()
    threading.Thread(target=network.loop.run_forever, name="dlos-http", daemon=True).start()
    return network


class Client:
    """Asks one service. Whatever goes wrong is an `Unavailable` whose message holds no key."""

    def __init__(
        self,
        service: Service,
        url: SecretStr,
        settings: Settings,
        key: SecretStr | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._service = service._replace(per_minute=settings.remote_rate or service.per_minute)
        self._url, self._timeout = url, settings.remote_timeout
        contact = f" ({settings.contact})" if settings.contact else ""
        self._headers = {
            "User-Agent": f"DLOS/{version('dlos')}{contact} httpx/{httpx.__version__}",
            "Accept": "application/json",
            "Accept-Encoding": "gzip",
            **(headers or {}),
        }
        address = self.address(language="en")
        secrets = {
            address.password or address.username,
            *address.params.values(),
            key.get_secret_value() if key else "",
        } - {""}
        spellings = {spelt for secret in secrets for spelt in (secret, quote(secret), quote_plus(secret))}
        self._secret = re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)")
        self._cache: TTLCache[str, bytes] = TTLCache(
            _CACHE_BYTES, settings.remote_cache_seconds, getsizeof=lambda body: len(body) + _LONGEST_GET
        )

    def address(self, path: str = "", language: str = "") -> httpx.URL:
        """The service's URL with the path added, in the given language's edition."""
        url = httpx.URL(self._url.get_secret_value().replace("{language}", language))
        return url.copy_with(path=url.path.rstrip("/").removesuffix(path) + path) if path else url

    def get(
        self, url: httpx.URL, params: Mapping[str, str], read: Callable[[bytes], Result], deadline: float
    ) -> Result:
        """What `read` makes of the reply, by the `time.monotonic` deadline. A reply that it refuses is not cached."""
        with _starting:
            network = _network(os.getpid())
        try:
            work = self._get(network, url, params, read, deadline)
            return asyncio.run_coroutine_threadsafe(work, network.loop).result()
        except TimeoutError:
            message = f"no answer within {self._timeout:g} s"
        except httpx.HTTPError as error:
            message = f"the request failed: {type(error).__name__} {error}"
        except TooLargeError as error:
            message = f"the reply is {error}"
        except Unavailable as error:
            message = str(error)
        raise Unavailable(" ".join(self.hide(message).split())[:300])

    def hide(self, text: str) -> str:
        """The text without the service's key and password."""
        return self._secret.sub("***", text)

    async def _get(
        self,
        network: _Network,
        url: httpx.URL,
        params: Mapping[str, str],
        read: Callable[[bytes], Result],
        deadline: float,
    ) -> Result:
        question = sha256(f"{url} {urlencode(params)}".encode()).hexdigest()
        # The same question from several threads waits for the first one's answer.
        lock = network.locks.setdefault((self, question), asyncio.Lock())
        async with asyncio.timeout_at(deadline), lock:
            if (body := self._cache.get(question)) is not None:
                return read(body)
            self._cache[question], result = await self._fetch(network, self._request(url, params), read, deadline)
            return result

    def _request(self, url: httpx.URL, params: Mapping[str, str]) -> httpx.Request:
        if len(urlencode(params)) > _LONGEST_GET:
            return httpx.Request("POST", url, data=params, headers=self._headers)
        return httpx.Request("GET", url.copy_merge_params(params), headers=self._headers)

    async def _fetch(
        self, network: _Network, request: httpx.Request, read: Callable[[bytes], Result], deadline: float
    ) -> tuple[bytes, Result]:
        service = self._service
        fresh = _Gate(asyncio.Semaphore(service.at_once), deque(maxlen=service.per_minute))
        gate = network.gates.setdefault((service, self._url), fresh)
        tries = 0
        async with gate.slots:
            while True:
                await gate.enter(deadline)
                response, body = await fetch(network.http, request)
                try:
                    return body, self._read(response, body, read)
                except Unavailable as error:
                    wait, tries = _retry_after(response), tries + 1
                    if wait is None and not error.busy:
                        raise
                    gate.closed_until = max(gate.closed_until, time.monotonic() + (_PAUSE if wait is None else wait))
                    if wait is None or gate.closed_until >= deadline or tries == _TRIES:
                        raise

    def _read(self, response: httpx.Response, body: bytes, read: Callable[[bytes], Result]) -> Result:
        if (status := response.status_code) != httpx.codes.OK:
            hint = "redirects are not followed: set the final URL" if response.is_redirect else _complaint(body)
            hint = self._service.forbidden if status == httpx.codes.FORBIDDEN and not hint else hint
            message = f"{status_of(response)}: {hint}".removesuffix(": ")
            raise Unavailable(message, busy=status == httpx.codes.TOO_MANY_REQUESTS)
        try:
            return read(body)
        except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError):
            raise Unavailable("the reply is cut off, or is not the JSON that this service should send") from None


def _complaint(body: bytes) -> str:
    """The text of a JSON error body. Other bodies are pages, and are not quoted."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(body)["error"])
    return ""


def _retry_after(response: httpx.Response) -> float | None:
    """The seconds that the service asks us to wait. It may give them, or a date."""
    written = response.headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        return float(int(written)) if written.isdigit() else parsedate_to_datetime(written).timestamp() - time.time()
    return None
