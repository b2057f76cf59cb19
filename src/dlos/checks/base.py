"""What a check is, and what it reports."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from dlos.settings import Settings
from dlos.types import CODES, ClaimResult, Code, Evidence, Failure, ScoreName, Span, ValueKind

if TYPE_CHECKING:
    from dlos.checks.reading import Reading

RECORD_CODES: frozenset[Code] = frozenset({"record-conflict", "rule-violation", "phantom-action", "state-conflict"})
"""The faults against the conversation and its rules. They are graver than the others."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """A possible fault. The policy makes it a finding if its confidence reaches the cut-off."""

    code: Code
    span: Span
    """The faulty words. For a fault in a proposed tool call, an empty span."""
    confidence: float
    """The chance, from 0 to 1, that the fault is real."""
    message: str
    """In the reply's language."""
    evidence: Sequence[Evidence] = ()
    kind: ValueKind = "text"
    hinges_on: Sequence[Span] = ()
    """Set for the model's doubts: clearances that cover all of these dispel it. A proof has none."""
    correction: tuple[Span, str] | None = None
    """Words of the reply and what should stand there, where the check knows."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Clearance:
    """Proof that some words are right. It dispels the model's doubts, never another check's proof."""

    span: Span
    evidence: Sequence[Evidence] = ()
    codes: Collection[Code] = CODES
    """The kinds of doubt that the proof answers."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    """What one check found in one reply."""

    checked: int = 0
    """How many things it checked. With none, its score is null."""
    candidates: Sequence[Candidate] = ()
    clearances: Sequence[Clearance] = ()
    claims: Sequence[ClaimResult] = ()
    state: dict[str, Any] = field(default_factory=dict)
    errors: Sequence[Failure] = ()
    observed: dict[str, Any] = field(default_factory=dict)
    """JSON data that the audit log keeps for `dlos learn`. It holds none of the users' text."""


class Check(ABC):
    """A check. One instance serves all replies and threads, so `run` must keep no state."""

    name: ClassVar[str]
    dimension: ClassVar[ScoreName] = "fcs"
    """The score that it feeds. Of several checks on one score, the lowest counts."""

    def __init__(self, settings: Settings) -> None:
        """Load what the check needs. Raise `ConfigError` if a setting or file is wrong."""
        self.settings = settings

    def prepare(self) -> None:  # noqa: B027
        """Download or load now what the first `run` would."""

    @abstractmethod
    def run(self, reading: "Reading") -> Report:
        """Check one reply. An exception is listed under the verdict's `errors`."""

    def score(self, report: Report) -> float | None:
        """From 0 to 1, once clearances are applied: the geometric mean over the things checked."""
        count = max(report.checked, len(report.candidates))
        if not count:
            return None
        return math.exp(sum(math.log(max(1 - c.confidence, 0.01)) for c in report.candidates) / count)
