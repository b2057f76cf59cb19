"""What every request passes through: access, limits on its body, errors, headers and metrics."""

import asyncio
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dlos.server.access import authorize
from dlos.server.errors import RETRY_SOON, ApiError, explain
from dlos.server.service import Service

BODY_SECONDS = 30
"""How long a caller may fall silent in the middle of a body."""
BODIES_HELD = 32
"""All the bodies in memory may be as large as this many of the largest."""

_POLICY = (
    "default-src 'none'; script-src 'self'{0}; style-src 'self'{0}; img-src 'self' data:; font-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY.format(""),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
_SWAGGER_HEADERS = _HEADERS | {"content-security-policy": _POLICY.format(" 'unsafe-inline'")}


class Gate:
    """ASGI middleware. A route is closed unless `access` lists it as public."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.service = app, service
        self.limit = service.settings.max_case_bytes
        self.held = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status, body = time.perf_counter(), 0, _Body(self, receive)

        async def respond(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in (_SWAGGER_HEADERS if scope["path"] == "/docs" else _HEADERS).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._admit(scope, body)
            await self.app(scope, body.receive, respond)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = explain(error).response()
            if not status:
                await response(scope, receive, respond)
        finally:
            self.held -= body.size
            route = getattr(scope.get("route"), "path", "other")
            self.service.metrics.answered(route, status or 499, time.perf_counter() - started)

    def _admit(self, scope: Scope, body: "_Body") -> None:
        headers = MutableHeaders(scope=scope)
        authorize(self.service.settings, scope["path"], headers)
        if int(headers.get("content-length", 0)) > 2 * self.limit:
            raise body.too_large()
        if headers.get("content-encoding", "identity").lower() != "identity":
            raise ApiError(415, "unsupported_media_type", "send the body uncompressed")
        if scope["method"] == "POST":  # every body is JSON, also the one that `curl -d` calls a form
            headers["content-type"] = "application/json"


class _Body:
    """Measures a request's body as it arrives."""

    def __init__(self, gate: Gate, receive: Receive) -> None:
        self.gate, self._receive = gate, receive
        self.size = self._escapes = 0
        self._complete = False

    async def receive(self) -> Message:
        if self._complete:
            return await self._receive()
        try:
            async with asyncio.timeout(BODY_SECONDS):
                message = await self._receive()
        except TimeoutError:
            raise ApiError(408, "request_timeout", f"no more of the body came for {BODY_SECONDS} seconds") from None
        chunk, self._complete = message.get("body", b""), not message.get("more_body")
        self.size += len(chunk)
        self.gate.held += len(chunk)
        # Many JSON writers spend six bytes on a Chinese character of three, which must not halve its limit.
        self._escapes += chunk.count(b"\\u")
        if max(self.size - 3 * self._escapes, self.size / 2) > self.gate.limit:
            raise self.too_large()
        if chunk and self.gate.held > BODIES_HELD * self.gate.limit:
            raise ApiError(429, "overloaded", "too many large requests are in progress: try again shortly", RETRY_SOON)
        return message

    def too_large(self) -> ApiError:
        return ApiError(413, "too_large", f"the body is larger than the limit of {self.gate.limit:,} bytes")
