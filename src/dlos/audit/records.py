"""What the audit log is asked, and what it answers. They are pydantic models, so a route can take or return them."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from dlos.store.tables import EPOCH
from dlos.types import Code, Decision

_LAST = datetime(9000, 1, 1, tzinfo=UTC)


def _bounded(moment: datetime) -> datetime:
    return min(max(moment if moment.tzinfo else moment.replace(tzinfo=UTC), EPOCH), _LAST).astimezone(UTC)


Time = Annotated[datetime, AfterValidator(_bounded)]
AnyCaseDecision = Annotated[Decision, BeforeValidator(lambda name: str(name).strip().upper())]
AnyCaseCode = Annotated[Code, BeforeValidator(lambda name: str(name).strip().lower().replace("_", "-"))]


class Filter(BaseModel, frozen=True):
    """Which checks. A check must meet every condition that is given."""

    decision: AnyCaseDecision | None = None
    code: AnyCaseCode | None = Field(default=None, description="It has a finding with this code.")
    reviewed: bool | None = Field(default=None, description="Whether it has feedback.")
    conversation_id: str | None = Field(default=None, coerce_numbers_to_str=True)
    since: Time | None = Field(default=None, description="From this time on. A time without a zone is in UTC.")
    until: Time | None = Field(default=None, description="Before this time.")
    policy: str | None = Field(default=None, description="The policy version, as in the verdict's `versions.policy`.")
    interface: str | None = Field(default=None, description="What served it.")


class Feedback(BaseModel):
    """A reviewer's latest answer."""

    expected: Decision
    note: str | None
    at: datetime


class Summary(BaseModel):
    """A check as a list shows it."""

    check_id: str
    created_at: datetime
    interface: str
    parent_id: str | None = Field(description="For a repair attempt, the check of the original reply.")
    conversation_id: str
    decision: Decision
    hri: float
    codes: list[Code]
    failed: bool = Field(description="Whether the verdict lists errors.")
    ms: float
    policy: str
    model: str
    preview: str | None = Field(
        description="The start of the reply, or else of its tool calls; null without stored text."
    )
    offered: bool = Field(description="Whether it was put in the review queue.")
    offer_chance: float
    feedback: Feedback | None


class Entry(Summary):
    """All that is stored of a check."""

    case: dict[str, Any] | None = Field(description="The input, ready to be checked again; null without text.")
    verdict: dict[str, Any] = Field(
        description="As it was served. Without text, its strings and lists of evidence are empty."
    )
    candidates: list[dict[str, Any]] = Field(description="Every possible fault, those below the cut-off too.")
    observed: dict[str, dict[str, Any]] = Field(description="What each check kept for learning, by its name.")
    attempts: list["Entry"] = Field(default=[], description="Its repair attempts, oldest first.")


class Page(BaseModel):
    """Some checks. Pass `next` as the cursor, with the same filter, for those that follow."""

    items: list[Summary]
    next: str | None


class Latency(BaseModel):
    """Percentiles of the verdicts' `ms`."""

    p50: float
    p95: float
    p99: float


class Bucket(BaseModel):
    """Figures for the checks made from `start` on."""

    start: datetime
    checks: int
    decisions: dict[Decision, int]
    codes: dict[Code, int] = Field(description="How many checks have a finding with each code.")
    failed: int = Field(description="How many verdicts list errors.")
    waiting: int = Field(description="How many wait in the review queue.")
    reviewed: int
    agreed: int = Field(description="How many of the reviewed got the decision that the reviewer expected.")
    confusion: dict[Decision, dict[Decision, int]] = Field(description="Counts by expected, then actual, decision.")
    latency: Latency | None


class Overview(BaseModel):
    """Figures over time. The buckets are oldest first, with the empty ones."""

    bucket_seconds: int
    total: Bucket
    buckets: list[Bucket]
