"""What every outgoing HTTP request shares: it stays out of the logs, and its answer has a limit."""

import logging
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from contextvars import ContextVar

import httpx

from dlos.errors import DlosError

MAX_BODY = 4_000_000

# These log whole URLs and headers, which hold keys and users' text. The application's own requests are still logged.
_asking = ContextVar("asking", default=False)
for _name in ("httpx", "httpcore.http11", "httpcore.proxy"):
    logging.getLogger(_name).addFilter(lambda record: not _asking.get())


class TooLargeError(DlosError):
    """An answer's body is past its limit."""


@asynccontextmanager
async def exchange(http: httpx.AsyncClient, request: httpx.Request) -> AsyncIterator[httpx.Response]:
    """The answer, with its body still to be read."""
    outside = _asking.set(True)
    try:
        async with aclosing(await http.send(request, stream=True)) as response:
            yield response
    finally:
        _asking.reset(outside)


async def parts(response: httpx.Response, limit: int) -> AsyncIterator[bytes]:
    """The body as it comes, until it is past `limit` bytes."""
    size = 0
    async for part in response.aiter_bytes():
        if (size := size + len(part)) > limit:
            raise TooLargeError(f"over the limit of {limit / 10**6:.3g} MB")
        yield part


async def fetch(http: httpx.AsyncClient, request: httpx.Request) -> tuple[httpx.Response, bytes]:
    """The answer with its whole body, of at most `MAX_BODY` bytes."""
    async with exchange(http, request) as response:
        return response, b"".join([part async for part in parts(response, MAX_BODY)])


def status_of(response: httpx.Response) -> str:
    """Such as "HTTP 404 Not Found". The server's own phrase is not used, as it could hold anything."""
    return f"HTTP {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
