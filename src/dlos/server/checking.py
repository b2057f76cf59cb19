"""Routes that check and repair replies."""

import asyncio
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json

from dlos.audit import Entry, conversation_of
from dlos.case import Case, parse_case, whole_characters
from dlos.errors import InputError
from dlos.rows import Row, parse_json
from dlos.server.errors import ApiError, explain
from dlos.server.schemas import BATCH_BODY, CASE_BODY, BatchResult, CheckResult, RepairResult
from dlos.server.service import Served, Service
from dlos.store import StoreError

router = APIRouter(prefix="/v1", tags=["Check"])

Earlier = Annotated[
    str | None, Query(description="An earlier check of this case. The attempts join it, and no new reply is logged.")
]


@router.post("/check", response_model=CheckResult, openapi_extra=CASE_BODY)
async def check(request: Request, service: Served) -> Response:
    """Check one reply against its context. The answer is sent once the check is in the audit log."""
    body = await request.body()
    return await service.run(lambda: _json(_check(service, parse_json(body), "api")))


@router.post("/check/batch", response_model=BatchResult, openapi_extra=BATCH_BODY)
async def check_batch(request: Request, service: Served) -> Response:
    """Check many cases. A bad one yields an error in its place, and does not stop the others."""
    body = await request.body()
    cases = await service.run(lambda: _cases(parse_json(body), service.settings.max_batch))
    waiting = (Row(line, data) for line, data in enumerate(cases, 1))
    results: list[dict[str, Any]] = [{}] * len(cases)

    # A row at a time for each core, so that other callers' checks get their turns in between.
    async def lane() -> None:
        try:
            for row in waiting:
                if not await request.is_disconnected():
                    results[row.line - 1] = await service.run(partial(_check_row, service, row), admitted=True)
        finally:
            waiting.close()

    await asyncio.gather(*(lane() for _ in range(service.cores)))
    return _json({"results": results})


@router.post("/repair", response_model=RepairResult, openapi_extra=CASE_BODY)
async def repair(request: Request, service: Served, check_id: Earlier = None) -> Response:
    """Check one reply, and give the text to release: the reply, a repair that passed, or the fallback message."""
    body = await request.body()
    return await service.run(lambda: _json(_repair(service, parse_json(body), check_id)))


def _repair(service: Service, data: Any, check_id: str | None) -> dict[str, Any]:
    case = parse_case(data, service.settings.limits)
    earlier = None if check_id is None else _check_of(case, service.audit.get(check_id))
    repaired = service.guard.repair_trace(service.guard.trace(case))
    if earlier:
        now = repaired.verdict
        # A verdict that is served must be in the log, so one that has changed since is kept as an attempt.
        known = (earlier.decision, earlier.hri) == (now.decision, now.hri)
        later = service.audit.record_many(repaired.traces[known:], interface="repair", parent_id=earlier.check_id)
        ids = [earlier.check_id, *later[not known :]]
    else:
        ids = service.record(repaired.traces, interface="repair")
    result: dict[str, Any] = {"check_id": ids[0], **repaired.to_dict()}
    for attempt, own in zip(result["attempts"], ids[1:], strict=True):
        attempt["check_id"] = own
    return result


def _check_of(case: Case, entry: Entry) -> Entry:
    """The entry, unless what it keeps shows that it is not the check of this reply."""
    other = entry.conversation_id != conversation_of(case) or (entry.case and entry.case["output"] != case.output)
    if other or entry.parent_id:
        raise InputError(f"check_id: {entry.check_id} is not the check of this case")
    return entry


def _check(service: Service, data: Any, interface: str) -> dict[str, Any]:
    trace = service.guard.trace(parse_case(data, service.settings.limits))
    return {"check_id": service.record([trace], interface=interface)[0], **trace.verdict.to_dict()}


def _cases(data: Any, most: int) -> list[Any]:
    cases = data.get("cases") if isinstance(data, dict) else data
    if not isinstance(cases, list):
        raise InputError('a batch is {"cases": [...]}, or a list of cases')
    if len(cases) > most:
        raise ApiError(413, "too_large", f"the batch has {len(cases):,} cases; the limit is {most:,}")
    return cases


def _check_row(service: Service, row: Row) -> dict[str, Any]:
    try:
        return _check(service, row.data, "batch")
    except StoreError:
        raise
    except Exception as error:  # one odd row must not cost the rest of the batch
        name = whole_characters(row.id) if isinstance(row.id, str) else row.id
        return {"line": row.line, "id": name, "error": explain(error).problem.message}


def _json(data: Any) -> Response:
    return Response(to_json(data, inf_nan_mode="null"), media_type="application/json")
