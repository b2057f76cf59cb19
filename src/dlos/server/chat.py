"""The routes of the Chat Completions proxy. `dlos.proxy` does the work."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.types import Message, Receive, Scope, Send

from dlos.proxy import Caller, Proxy, Upstream, UpstreamError
from dlos.proxy.parties import Headers
from dlos.server.errors import ApiError
from dlos.server.service import Service

_JSON = {"application/json": {"schema": {"type": "object"}}}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    if url := service.settings.upstream:
        async with aclosing(Proxy(service, Upstream(url.get_secret_value(), service.settings))) as app.state.proxy:
            yield
    else:
        yield


router = APIRouter(prefix="/v1", tags=["Proxy"], lifespan=_lifespan)


@router.post("/chat/completions", openapi_extra={"requestBody": {"required": True, "content": _JSON}})
async def chat_completions(request: Request) -> Response:
    """OpenAI's Chat Completions: the upstream's reply once it has passed, its repair, or the fallback message."""
    return _Relay(_proxy(request).chat, await request.body())


@router.get("/models")
async def models(request: Request) -> Response:
    """The upstream's models."""
    return _Relay(_proxy(request).models, await request.body())


@router.get("/models/{name:path}")
async def model(request: Request, name: str) -> Response:
    """One of the upstream's models."""
    return _Relay(partial(_proxy(request).models, name=name), await request.body())


def _proxy(request: Request) -> Proxy:
    proxy: Proxy | None = getattr(request.app.state, "proxy", None)
    if not proxy:
        raise ApiError(404, "no_upstream", "the proxy is off: start the server with --upstream URL")
    return proxy


class _Relay(Response):
    """A response that the proxy writes as it goes."""

    def __init__(self, answer: Callable[[Caller], Awaitable[None]], request_body: bytes) -> None:
        super().__init__()
        self._answer, self._request_body = answer, request_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = _Caller(scope, self._request_body, receive, send)
        try:
            await self._answer(caller)
        except UpstreamError as error:
            headers = None if error.retry else {"x-should-retry": "false"}
            raise ApiError(error.status, error.code, str(error), headers) from None
        finally:
            caller.gone.cancel()


class _Caller:
    def __init__(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        self.method: str = scope["method"]
        self.query: bytes = scope["query_string"]
        self.headers: Headers = list(scope["headers"])
        self.body = body
        self.gone: asyncio.Future[None] = asyncio.ensure_future(self._listen(receive))
        self._send = send

    async def begin(self, status: int, headers: Headers) -> None:
        await self._write({"type": "http.response.start", "status": status, "headers": headers})

    async def send(self, data: bytes, *, last: bool = False) -> None:
        await self._write({"type": "http.response.body", "body": data, "more_body": not last})

    async def _write(self, message: Message) -> None:
        with suppress(OSError):
            await self._send(message)

    @staticmethod
    async def _listen(receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
