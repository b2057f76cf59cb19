"""The route that LiteLLM's generic guardrail calls. `dlos.proxy` does the work."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from fastapi import APIRouter, FastAPI, Request, Response

from dlos.proxy import Guardrail
from dlos.proxy.litellm import Hook
from dlos.proxy.wire import encode

_BODY = {"required": True, "content": {"application/json": {"schema": Hook.model_json_schema()}}}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with aclosing(Guardrail(app.state.service)) as app.state.guardrail:
        yield


router = APIRouter(tags=["Proxy"], lifespan=_lifespan)


@router.post("/beta/litellm_basic_guardrail_api", openapi_extra={"requestBody": _BODY})
async def litellm_guardrail(request: Request) -> Response:
    """LiteLLM's generic guardrail API. Answers `NONE`, `GUARDRAIL_INTERVENED` with repaired `texts`, or `BLOCKED`."""
    guardrail: Guardrail = request.app.state.guardrail
    return Response(encode(await guardrail.answer(await request.body())), media_type="application/json")
