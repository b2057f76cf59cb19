"""The part of a check that `dlos learn` fits on. It holds none of the users' text."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from dlos.checks.base import Candidate
from dlos.types import ClaimResult, Decision, Scores, Span

if TYPE_CHECKING:
    from dlos.trace import Trace

CANDIDATE_FIELDS = ("check", "code", "kind", "confidence", "start", "end")

_SUPPORTED = (ClaimResult(start=0, end=0, text="", status="supported", score=1, evidence=[]),)


@dataclass(slots=True)
class Grounds:
    """What a policy decides on: `policy.rule("", g.candidates, g.scores, g.claims, g.failed)` decides again."""

    candidates: list[tuple[str, Candidate]]
    """Each with its check's name, and with its code, kind, confidence and span, but no message or evidence."""
    scores: Scores
    supported: bool
    """Whether any claim was supported."""
    failed: bool
    """Whether the verdict lists errors."""
    observed: dict[str, dict[str, Any]]
    """Each report's `observed`, where it has one, by the check's name."""

    @property
    def claims(self) -> Sequence[ClaimResult]:
        """Stands in for the claims, of which a policy asks only whether one is supported."""
        return _SUPPORTED if self.supported else ()

    @classmethod
    def of(cls, trace: "Trace") -> "Grounds":
        """The grounds of a fresh check, as the log would give them back."""
        return cls.load(cls.dump(trace))

    @staticmethod
    def dump(trace: "Trace") -> dict[str, Any]:
        verdict = trace.verdict
        return {
            "candidates": [
                [check, c.code, c.kind, float(c.confidence), int(c.span.start), int(c.span.end)]
                for check, c in trace.candidates
            ],
            "scores": [verdict.scores.fcs, verdict.scores.rcs, verdict.scores.sas],
            "supported": any(claim.status == "supported" for claim in verdict.claims),
            "failed": bool(verdict.errors),
            "observed": {check: report.observed for check, report in trace.reports.items() if report.observed},
        }

    @classmethod
    def load(cls, data: dict[str, Any]) -> "Grounds":
        candidates = [
            (check, Candidate(code=code, kind=kind, confidence=confidence, span=Span(start, end), message=""))
            for check, code, kind, confidence, start, end in data["candidates"]
        ]
        return cls(candidates, Scores(*data["scores"]), data["supported"], data["failed"], data["observed"])


@dataclass(slots=True)
class Sample:
    """The logged check of a reply, for learning."""

    check_id: str
    created_at: datetime
    conversation_id: str
    decision: Decision
    hri: float
    policy: str
    model: str
    offer_chance: float
    """The chance that it had of entering the review queue: 1 if it was flagged, else the setting `review_sample`."""
    margin: float
    """How far its strongest candidate lay from the cut-off; 1 with none. The queue shows the smallest first."""
    expected: Decision | None
    """The reviewer's label."""
    offered: bool
    """Whether it entered the queue. A reviewer may label any check."""
    grounds: Grounds
