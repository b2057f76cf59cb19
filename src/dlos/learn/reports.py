"""What learning and comparing answer. They are pydantic models, so a route can return them."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from dlos.labelled import Expected
from dlos.settings.policy import PolicySettings
from dlos.types import Code, Decision


class Estimate(BaseModel):
    """A share, with its 95% interval."""

    value: float
    low: float
    high: float


class Figures(BaseModel):
    """A policy against the labels, as `dlos eval` defines each figure. Null where the labels cannot show it."""

    accuracy: Estimate | None
    false_alarms: Estimate | None
    false_blocks: Estimate | None
    missed_blocks: Estimate | None


class Gain(Estimate):
    """A paired difference in favour of the new policy."""

    chance: float = Field(
        description="The one-sided mid-p value: how often luck alone would gain more, plus half the ties."
    )


class Difference(BaseModel):
    """A setting in which two policies differ. Null is the default."""

    setting: str = Field(examples=["severity.refuted.money"])
    before: Any
    after: Any


class Shift(BaseModel):
    """How many checks go from one decision to another."""

    before: Decision
    after: Decision
    count: int


class Change(BaseModel):
    """A verdict that changes."""

    check_id: str = Field(description="For a file of cases, the case's `id`, or its file and line.")
    before: Decision
    after: Decision
    expected: Expected | None
    codes: list[Code] = Field(description="Of its findings under either policy.")


class Comparison(BaseModel):
    """Two policies, replayed on stored scores. A difference in state tables has no effect on a replay."""

    differences: list[Difference]
    checks: int = Field(description="How many checks were replayed.")
    labelled: int
    conversations: int = Field(description="Among the labelled checks.")
    coverage: float = Field(description="The share of the checks that the labelled ones can stand for.")
    models: list[str] = Field(description="The models that made the stored scores.")
    before: Figures
    after: Figures
    gain: Gain | None = Field(description="In accuracy.")
    shifts: list[Shift]
    changes: list[Change] = Field(description="Some of the verdicts that change: the labelled first, then the newest.")


class TablesReport(BaseModel):
    """The state tables' own gate."""

    accepted: bool
    reason: str = Field(description="Why not, if they are not accepted.")
    transitions: int = Field(description="How many changes of state, or stays, were counted.")
    gain: Gain | None = Field(description="In held-out log-likelihood for each transition, in nats.")
    differences: list[Difference]


class Proposal(Comparison):
    """A proposed policy and the gate's answer. `after` and `gain` come from labels that each fit did not see."""

    accepted: bool = Field(description="Whether it passes the gate.")
    reasons: list[str] = Field(description="Why it does not.")
    budget: float | None = Field(description="The most false blocks allowed, as a share of good replies.")
    tables: TablesReport
    base: int | None = Field(description="The version that was active; null for the defaults.")
    policy: dict[str, Any] = Field(description="The proposed policy's document.")
    version: int | None = Field(default=None, description="Its version, if it was stored.")
    applied: bool = Field(default=False, description="Whether it was activated.")


class Version(BaseModel):
    """A policy version as a list shows it."""

    version: int | None = Field(description="Null for the defaults.")
    name: str = Field(description="What `versions.policy` is in its verdicts, under this process's settings.")
    active: bool
    created_at: datetime | None
    note: str
    gain: Gain | None = Field(description="The held-out gain in accuracy that it was accepted for.")


class Detail(Version):
    """All of a policy version."""

    policy: dict[str, Any] = Field(description="Its document: what was learned.")
    effective: PolicySettings = Field(description="With the defaults, and the user's settings on top.")
    overridden: list[Difference] = Field(description="Where the user's settings (`after`) beat it (`before`).")
    report: Proposal | None


class Event(BaseModel):
    """An activation or a rollback."""

    at: datetime
    action: str
    version: int | None


class Listing(BaseModel):
    """The versions and what was active when, both newest first. The last version is the defaults."""

    active: int | None
    versions: list[Version]
    history: list[Event]


class Bin(BaseModel):
    """Checks with an HRI from `hri` up to `hri` + 0.01. For thresholds in hundredths, they share one decision:
    the worse of `least` and the thresholds applied to `hri`."""

    hri: float
    least: Decision = Field(description="Above PASS where the verdicts list errors.")
    checks: int
    labels: dict[Expected, int] = Field(description="How many of them reviewers gave each label.")
    weights: dict[Expected, float] = Field(description="The same, weighted to stand for all traffic.")


class Outcome(BaseModel):
    """What a pair of thresholds decides."""

    rewrite_from: float
    block_from: float
    decisions: dict[Decision, int]
    figures: Figures


class Preview(BaseModel):
    """The newest logged checks under the active policy, and under other thresholds."""

    checks: int
    labelled: int
    current: Outcome
    previewed: Outcome
    shifts: list[Shift]
    bins: list[Bin] = Field(description="Enough to work out any other thresholds without asking again.")
