"""Asks the upstream on a client's behalf, and keeps each party's key from the other."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote_from_bytes

import httpx

from dlos.errors import DlosError
from dlos.proxy.mask import Mask
from dlos.proxy.parties import Caller, Headers
from dlos.settings import Settings
from dlos.transport import TooLargeError, exchange, parts

MAX_REPLY = 256_000_000
"""In bytes. Audio and `logprobs` make a reply far larger than its text."""

_CONNECT_SECONDS = 10
_ONE_HOP = (
    *(b"connection", b"keep-alive", b"proxy-", b"te:", b"trailer", b"transfer-encoding", b"upgrade"),
    *(b"content-length", b"content-encoding", b"x-dlos-"),
)
_NOT_ASKED = (*_ONE_HOP, b"host:", b"accept-encoding", b"cookie", b"expect:")
_NOT_ANSWERED = (*_ONE_HOP, b"date:", b"server:", b"set-cookie", b"alt-svc", b"access-control-", b"strict-transport-")
_CREDENTIALS = (b"authorization", b"api-key", b"x-api-key")


class UpstreamError(DlosError):
    """The upstream gave no whole, readable answer."""

    def __init__(self, code: str, message: str, status: int = 502, *, retry: bool = False) -> None:
        super().__init__(message)
        self.code, self.status = code, status
        self.retry = retry
        """Whether asking again may help, and will not be paid for twice."""


class Call:
    """One request to the upstream. A task reads the answer as it comes, also while its reader is busy."""

    def __init__(self, http: httpx.AsyncClient, request: httpx.Request, timeout: float, mask: Mask) -> None:
        self._mask = mask
        self._response: httpx.Response | None = None
        self._waiting = bytearray()
        self._error: UpstreamError | None = None
        self._news = asyncio.Event()
        self._task = asyncio.create_task(self._read(http, request, timeout))
        self._task.add_done_callback(lambda _: self._news.set())

    async def head(self) -> httpx.Response:
        """The answer's status and headers."""
        while self._response is None:
            await self._wait()
        return self._response

    async def take(self) -> bytes:
        """All of the body that has come since the last time, or no bytes at its end."""
        while not self._waiting:
            if self._task.done() and not self._task.cancelled() and not self._error:
                return b""
            await self._wait()
        taken, self._waiting = bytes(self._waiting), bytearray()
        return taken

    async def body(self) -> bytes:
        return b"".join([part async for part in self])

    def __aiter__(self) -> "Call":
        return self

    async def __anext__(self) -> bytes:
        if taken := await self.take():
            return taken
        raise StopAsyncIteration

    def cancel(self, _: object = None) -> None:
        """Hang up, which makes the upstream stop generating."""
        self._task.cancel()

    async def _wait(self) -> None:
        if self._task.done():
            raise self._error or UpstreamError("client_gone", "the client hung up", 499)
        self._news.clear()
        await self._news.wait()

    async def _read(self, http: httpx.AsyncClient, request: httpx.Request, timeout: float) -> None:
        try:
            async with exchange(http, request) as response:
                if response.is_redirect:  # a client that followed it would get around the checks
                    raise UpstreamError("upstream_redirect", "the upstream redirects: set `upstream` to the final URL")
                self._response = response
                self._news.set()
                async for part in self._mask.body(parts(response, MAX_REPLY), failed=not response.is_success):
                    self._waiting += part
                    self._news.set()
        except UpstreamError as error:
            self._error = error
        except TooLargeError as error:
            self._error = UpstreamError("upstream_too_large", f"the upstream's answer is {error}")
        except Exception as error:  # its own message may quote a header or the URL
            self._error = _explained(error, timeout, answered=self._response is not None)


def _explained(error: Exception, timeout: float, answered: bool) -> UpstreamError:
    if isinstance(error, httpx.ReadTimeout | httpx.WriteTimeout):
        return UpstreamError("upstream_timeout", f"the upstream was silent for {timeout:g} s", 504, retry=not answered)
    if answered:
        return UpstreamError("upstream_cut", f"the upstream's answer broke off ({type(error).__name__})")
    return UpstreamError("upstream_unreachable", f"cannot reach the upstream ({type(error).__name__})", retry=True)


class Upstream:
    """The service that `upstream` names. Use it from one event loop."""

    def __init__(self, url: str, settings: Settings) -> None:
        self._url = httpx.URL(url)
        self._timeout = settings.upstream_timeout
        self._key = settings.upstream_key.get_secret_value().encode() if settings.upstream_key else b""
        self._own_key = settings.api_key.get_secret_value().encode() if settings.api_key else b""
        self._mask = Mask(self._key, self._url)
        self._http = httpx.AsyncClient(limits=httpx.Limits(max_connections=None, max_keepalive_connections=64))

    @contextmanager
    def ask(self, path: str, caller: Caller) -> Iterator[Call]:
        """Pass a client's request on. The call is cancelled when the client goes, or the block ends."""
        base, _, own_query = self._url.raw_path.partition(b"?")
        query = b"&".join(filter(None, (own_query, quote_from_bytes(caller.query, "%&=+").encode())))
        target = base.rstrip(b"/").removesuffix(b"/chat/completions") + f"/{path}".encode() + (query and b"?" + query)
        timeout = httpx.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_SECONDS))
        # Not the client's `build_request`, which would add the cookies that other callers were given.
        request = httpx.Request(
            caller.method,
            self._url.copy_with(raw_path=target),
            headers=self._asked_headers(caller.headers),
            content=caller.body,
            extensions={"timeout": timeout.as_dict()},
        )
        call = Call(self._http, request, self._timeout, self._mask)
        caller.gone.add_done_callback(call.cancel)
        try:
            yield call
        finally:
            call.cancel()

    def answered_headers(self, response: httpx.Response) -> Headers:
        """The upstream's headers that go on to the client."""
        kept = _without([(name.lower(), value) for name, value in response.headers.raw], _NOT_ANSWERED, self._key)
        return [(name, self._mask.header(value)) for name, value in kept]

    async def aclose(self) -> None:
        await self._http.aclose()

    def _asked_headers(self, headers: Headers) -> Headers:
        if not self._key:
            return _without(headers, _NOT_ASKED, self._own_key)
        return [
            *_without(headers, _NOT_ASKED + _CREDENTIALS, self._own_key),
            (b"authorization", b"Bearer " + self._key),
        ]


def _without(headers: Headers, starts: tuple[bytes, ...], key: bytes) -> Headers:
    """The headers, except those whose line starts in one of these ways, and those that hold the key."""
    return [
        (name, value)
        for name, value in headers
        if not (name + b":").startswith(starts) and not (key and b" %b " % key in b" %b " % value.replace(b",", b" "))
    ]
