"""Routes that list, compare, learn and activate policy versions."""

import threading
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query
from pydantic import BaseModel, Field

from dlos.audit import Filter
from dlos.audit.records import Time
from dlos.learn import Learner
from dlos.learn.reports import Comparison, Detail, Listing, Preview, Proposal
from dlos.server.errors import RETRY_LATER, ApiError
from dlos.server.service import Served
from dlos.settings.policy import Share, Threshold

router = APIRouter(prefix="/v1/policies", tags=["Policies"])

_NAMES = "A version's number, `active` or `default`."
_learning = threading.Lock()


async def _learner(service: Served) -> Learner:
    return Learner(service.audit)


Learning = Annotated[Learner, Depends(_learner)]
Name = Annotated[str, Path(description=_NAMES)]


class LearnOptions(BaseModel, frozen=True, extra="forbid"):
    """The options of `dlos learn`."""

    apply: bool = Field(default=False, description="Store and activate the proposal if it passes the gate.")
    save: bool = Field(default=False, description="Store it if it passes, to be activated later.")
    budget: Share | None = Field(default=None, description="The most false blocks allowed, as a share of good replies.")
    tables_only: bool = Field(default=False, description="Learn only the state tables, which need no feedback.")
    since: Time | None = Field(default=None, description="Use only the checks from this time on.")
    note: str = Field(default="", max_length=1000)


@router.get("")
def list_policies(learner: Learning) -> Listing:
    """Every version, and the history of activations."""
    return learner.versions.list()


@router.get("/preview")
def preview_thresholds(
    learner: Learning,
    rewrite_from: Annotated[Threshold | None, Query()] = None,
    block_from: Annotated[Threshold | None, Query()] = None,
    limit: Annotated[int, Query(ge=1, le=100_000, description="How many of the newest checks to replay.")] = 5000,
) -> Preview:
    """What other thresholds would do to logged traffic. A threshold that is left out stays as it is."""
    return learner.preview(rewrite_from, block_from, limit)


@router.get("/compare")
def compare_policies(
    learner: Learning,
    after: Annotated[str, Query(description=_NAMES)],
    before: Annotated[str, Query(description=_NAMES)] = "active",
) -> Comparison:
    """How two versions differ, and what each makes of the logged checks."""
    return learner.compare(before, after)


@router.post("/learn")
def learn_policy(learner: Learning, service: Served, options: LearnOptions = LearnOptions()) -> Proposal:  # noqa: B008
    """Run `dlos learn` on the audit log. A proposal that the gate refuses comes with status 200 and its `reasons`."""
    if not _learning.acquire(blocking=False):
        raise ApiError(429, "overloaded", "a policy is being learned already: try again shortly", RETRY_LATER)
    try:
        proposal = learner.propose(Filter(since=options.since), budget=options.budget, tables_only=options.tables_only)
        if proposal.accepted and (options.apply or options.save):
            proposal = learner.versions.keep(proposal, note=options.note, activate=options.apply)
    finally:
        _learning.release()
    service.guard.refresh_policy()
    return proposal


@router.post("/rollback")
def roll_back_policy(learner: Learning, service: Served) -> Detail:
    """Undo the latest activation. Returns the version that is now active."""
    detail = learner.versions.rollback()
    service.guard.refresh_policy()
    return detail


@router.get("/{version}")
def get_policy(version: Name, learner: Learning) -> Detail:
    """A version, with the report that argued for it."""
    return learner.versions.show(version)


@router.post("/{version}/activate")
def activate_policy(version: Name, learner: Learning, service: Served) -> Detail:
    """Make a version the active one. Other replicas follow within two seconds."""
    detail = learner.versions.activate(version)
    service.guard.refresh_policy()
    return detail
