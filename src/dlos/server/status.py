"""Routes that say how the server is."""

from importlib.metadata import version

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from dlos.server.errors import RETRY_LATER, ApiError
from dlos.server.schemas import Health, Info
from dlos.server.service import Served
from dlos.store import StoreError
from dlos.types import Versions

VERSION = version("dlos")

router = APIRouter(tags=["Status"])


@router.get("/healthz", openapi_extra={"security": []})
@router.head("/healthz", include_in_schema=False)
def health(service: Served) -> Health:
    """200 when the model is loaded and the database answers, else 503. It needs no key."""
    service.require_ready()
    try:
        service.audit.database.ping()
    except StoreError:  # its message says where the database is, which is not for callers without a key
        raise ApiError(503, "store_unavailable", "the database does not answer", RETRY_LATER) from None
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: Served) -> Response:
    """This replica's metrics, for Prometheus."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/info")
def info(service: Served) -> Info:
    """The versions, thresholds and weights in force."""
    service.require_ready()
    policy = service.guard.policy
    return Info(
        version=VERSION,
        versions=Versions(policy.version, service.guard.prepare()),
        rewrite_from=policy.settings.rewrite_from,
        block_from=policy.settings.block_from,
        weights=policy.settings.weights,
        audit_text=service.settings.audit_text,
    )
