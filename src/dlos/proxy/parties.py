"""What the proxy needs of the server that it runs in, and of the client that it answers."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from dlos.audit import AuditLog
from dlos.guard import Guard
from dlos.settings import Settings
from dlos.trace import Trace

Result = TypeVar("Result")
Headers = list[tuple[bytes, bytes]]
"""With names in lower case."""


class Host(Protocol):
    """The server: see `dlos.server.service.Service`."""

    settings: Settings
    guard: Guard
    audit: AuditLog

    def admit(self) -> None: ...

    async def run(self, work: Callable[[], Result], *, admitted: bool = False) -> Result: ...

    def record(self, traces: Sequence[Trace], *, interface: str, check_id: str | None = None) -> list[str]: ...


class Caller(Protocol):
    """A client's request, and the way back to it. What is sent to a client that has gone is dropped."""

    method: str
    query: bytes
    headers: Headers
    body: bytes
    gone: asyncio.Future[None]
    """Done once the client has hung up, or has the whole answer."""

    async def begin(self, status: int, headers: Headers) -> None: ...

    async def send(self, data: bytes, *, last: bool = False) -> None: ...
