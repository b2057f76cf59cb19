"""Routes that read the audit log and take reviewers' feedback."""

from typing import Annotated

from fastapi import APIRouter, Query

from dlos.audit import Entry, Feedback, Overview, Page
from dlos.server.schemas import Correction, OverviewQuery, PageQuery
from dlos.server.service import Served

router = APIRouter(prefix="/v1", tags=["Review"])


@router.get("/checks")
def list_checks(query: Annotated[PageQuery, Query()], service: Served) -> Page:
    """Logged checks, newest first."""
    return service.audit.list(query, limit=query.limit, cursor=query.cursor)


@router.get("/checks/{check_id}")
def get_check(check_id: str, service: Served) -> Entry:
    """A logged check with its case, verdict, feedback and repair attempts."""
    return service.audit.get(check_id)


@router.post("/checks/{check_id}/feedback")
def give_feedback(check_id: str, correction: Correction, service: Served) -> Feedback:
    """Confirm or correct a verdict. Later feedback replaces earlier."""
    return service.audit.feedback(check_id, correction.expected, correction.note)


@router.get("/review")
def review_queue(query: Annotated[PageQuery, Query()], service: Served) -> Page:
    """The checks that wait for feedback: all flagged ones and a sample of passes, the most informative first."""
    return service.audit.queue(query, limit=query.limit, cursor=query.cursor)


@router.get("/overview")
def overview(query: Annotated[OverviewQuery, Query()], service: Served) -> Overview:
    """Decisions, finding codes, agreement with reviewers and latency, in total and over time."""
    return service.audit.overview(query, bucket_seconds=query.bucket_seconds)
