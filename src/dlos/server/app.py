"""Assembles the app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from dlos.guard import Guard
from dlos.server import chat, checking, litellm, policies, review, status
from dlos.server.errors import ErrorBody, explain
from dlos.server.gate import Gate
from dlos.server.schemas import case_schemas
from dlos.server.service import Service
from dlos.settings import Settings

CONSOLE = Path(__file__).parent / "console"

_SECURITY = {
    "Bearer": {"type": "http", "scheme": "bearer"},
    "x-api-key": {"type": "apiKey", "in": "header", "name": "x-api-key"},
}


def create_app(settings: Settings, guard: Guard | None = None) -> FastAPI:
    """The API, the console and the proxy. It opens the database now, and loads the model once it is served."""
    service = Service(settings, guard)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        service.close()

    app = FastAPIOffline(
        title="DLOS",
        summary="Checks an LLM reply's facts, logic and conversation state, in Chinese and English.",
        version=status.VERSION,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
        responses={
            "4XX": {"model": ErrorBody, "description": "The request is refused. On 429, wait for `Retry-After`."},
            "5XX": {"model": ErrorBody, "description": "The server cannot answer. On 503, wait for `Retry-After`."},
        },
    )
    app.state.service = service
    app.add_middleware(Gate, service=service)
    for module in (checking, review, policies, chat, litellm, status):
        app.include_router(module.router)
    app.add_api_route("/", _console, methods=["GET", "HEAD"], include_in_schema=False)
    app.mount("/console", StaticFiles(directory=CONSOLE))
    app.openapi = cache(partial(_describe, app))  # type: ignore[method-assign]
    return app


async def _console() -> Response:
    return FileResponse(CONSOLE / "index.html")


async def _refuse(_: Request, error: Exception) -> Response:
    return explain(error).response()


def _describe(app: FastAPI) -> dict[str, Any]:
    """The OpenAPI document, with what FastAPI cannot see: cases, and the key that the gate asks for."""
    document = FastAPI.openapi(app)
    document["components"]["schemas"] |= case_schemas()
    if app.state.service.settings.api_key:
        document["components"]["securitySchemes"] = _SECURITY
        document["security"] = [{name: []} for name in _SECURITY]
    return document
