"""What a verdict is made of. Offsets count code points in the original reply."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

Decision = Literal["PASS", "REWRITE", "BLOCK"]
Code = Literal[
    "refuted",
    "unsupported",
    "miscalculation",
    "self-contradiction",
    "record-conflict",
    "rule-violation",
    "phantom-action",
    "state-conflict",
]
ValueKind = Literal["money", "date", "number", "text"]
ClaimStatus = Literal["supported", "refuted", "unsupported", "no-source-needed"]
ScoreName = Literal["fcs", "rcs", "sas"]
Language = Literal["en", "zh"]

DECISIONS: tuple[Decision, ...] = get_args(Decision)
CODES: tuple[Code, ...] = get_args(Code)
VALUE_KINDS: tuple[ValueKind, ...] = get_args(ValueKind)


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of text, from `start` up to but not including `end`."""

    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def covers(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


@dataclass(frozen=True, slots=True)
class Evidence:
    """A quotation or proof, and where it comes from, such as `documents[0]` or `history[2].refund`."""

    source: str
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One fault in the reply."""

    check: str
    code: Code
    severity: Decision
    confidence: float
    start: int
    end: int
    text: str
    message: str
    evidence: list[Evidence]


@dataclass(frozen=True, slots=True, kw_only=True)
class ClaimResult:
    """What the fact check made of one claim. `score` is the chance that it is sound."""

    start: int
    end: int
    text: str
    status: ClaimStatus
    score: float
    evidence: list[Evidence]


@dataclass(frozen=True, slots=True)
class Failure:
    """A check or source that failed, or content that could not be read."""

    source: str
    message: str


@dataclass(frozen=True, slots=True)
class Scores:
    """Fact, logic and state scores from 0 to 1, or None where there was nothing to check."""

    fcs: float | None = None
    rcs: float | None = None
    sas: float | None = None


@dataclass(frozen=True, slots=True)
class Versions:
    """The policy and the model that made a verdict."""

    policy: str
    model: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """The answer for one reply."""

    id: str | int | None
    decision: Decision
    hri: float
    scores: Scores
    findings: list[Finding]
    claims: list[ClaimResult]
    state: dict[str, Any]
    errors: list[Failure]
    versions: Versions
    ms: float

    def to_dict(self) -> dict[str, Any]:
        """The verdict as plain data, ready for `json.dumps`."""
        return asdict(self)
