"""Turns what the checks found into findings, an HRI and a decision."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from dlos.checks.base import Candidate
from dlos.policy.learned import Learned
from dlos.settings import Settings
from dlos.types import DECISIONS, ClaimResult, Code, Decision, Finding, Scores

Setting = TypeVar("Setting")

SEVERITIES: dict[Code, Decision] = {
    "refuted": "REWRITE",
    "unsupported": "REWRITE",
    "miscalculation": "REWRITE",
    "self-contradiction": "REWRITE",
    "record-conflict": "BLOCK",
    "rule-violation": "BLOCK",
    "phantom-action": "BLOCK",
    "state-conflict": "BLOCK",
}
CUTOFF = 0.5
BANDS: dict[str, tuple[float, float]] = {"PASS": (0, 0.1999), "REWRITE": (0.2, 0.4999), "BLOCK": (0.5, 1)}

_FIELDS = {"weights", "rewrite_from", "block_from", "severity", "cutoff", "on_error"}


@dataclass(frozen=True, slots=True)
class Ruling:
    """What the policy makes of one reply."""

    decision: Decision
    hri: float
    findings: list[Finding]


class Policy:
    """The severities, cut-offs, weights and thresholds: the user's settings over a learned policy over the defaults.

    `number` is the learned policy's version in the database.
    """

    def __init__(self, settings: Settings, learned: Learned | None = None, number: int | None = None) -> None:
        self.given, self.learned, self.number = settings, learned or Learned(), number
        self.settings = learned.under(settings) if learned else settings
        """The settings in effect."""
        self.version = _digest(self.settings)
        """Its name in a verdict: the number, a digest of the settings, or both if the user's change a learned one."""
        if number is not None:
            untouched = self.version == _digest(self.learned.under(Settings.model_construct()))
            self.version = str(number) if untouched else f"{number}+{self.version}"

    def rule(
        self,
        output: str,
        candidates: Sequence[tuple[str, Candidate]],
        scores: Scores,
        claims: Sequence[ClaimResult] = (),
        failed: bool = False,
    ) -> Ruling:
        """Decide on a reply. Each candidate comes with its check's name; `failed` says that there are errors."""
        nothing_supported = not any(claim.status == "supported" for claim in claims)
        weighed = [(self._finding(output, name, c, nothing_supported), self.cutoff(c)) for name, c in candidates]
        findings = [finding for finding, cutoff in weighed if finding.confidence >= cutoff]
        # The worst finding or error fixes the band; short of one, the nearest miss places the reply in PASS.
        levels = [(finding.severity, finding.confidence) for finding in findings if finding.severity != "PASS"]
        misses = [(f.confidence / cutoff, f) for f, cutoff in weighed if f.confidence < cutoff and f.severity != "PASS"]
        nearness, nearest = max(misses, key=lambda miss: miss[0], default=(0.0, None))
        if failed and self.settings.on_error != "PASS":
            levels.append((self.settings.on_error, 1.0))
        band, confidence = max(
            levels, key=lambda level: (DECISIONS.index(level[0]), level[1]), default=("PASS", nearness)
        )
        low, high = BANDS[band]
        place = (self.formula(scores) + 3 * confidence) / 4 if confidence or levels else 0
        hri = round(low + (high - low) * place, 4)
        decision = self.decision(hri)
        if failed:
            decision = max(decision, self.settings.on_error, key=DECISIONS.index)
            hri = max(
                hri, {"PASS": 0, "REWRITE": self.settings.rewrite_from, "BLOCK": self.settings.block_from}[decision]
            )
        if decision != "PASS" and not levels and nearest:  # a lowered threshold made the miss count
            findings.append(nearest)
        return Ruling(decision, hri, sorted(findings, key=lambda finding: (finding.start, finding.end)))

    def formula(self, scores: Scores) -> float:
        """The bare index: one minus the weighted scores, where a null score counts as 1."""
        weights = self.settings.weights
        fcs, rcs, sas = (1 if score is None else score for score in (scores.fcs, scores.rcs, scores.sas))
        sound = weights.fcs * fcs + weights.rcs * rcs + weights.sas * sas
        return float(min(1, max(0, 1 - sound)))

    def decision(self, hri: float) -> Decision:
        """The thresholds, applied to an HRI."""
        if hri >= self.settings.block_from:
            return "BLOCK"
        return "REWRITE" if hri >= self.settings.rewrite_from else "PASS"

    def cutoff(self, candidate: Candidate) -> float:
        """The confidence from which the candidate is a finding."""
        cutoff = _lookup(self.settings.cutoff, candidate)
        return CUTOFF if cutoff is None else cutoff

    def _finding(self, output: str, check: str, candidate: Candidate, nothing_supported: bool) -> Finding:
        default = "BLOCK" if candidate.code == "refuted" and nothing_supported else SEVERITIES[candidate.code]
        span = candidate.span
        return Finding(
            check=check,
            code=candidate.code,
            severity=_lookup(self.settings.severity, candidate) or default,
            confidence=round(candidate.confidence, 4),
            start=span.start,
            end=span.end,
            text=output[span.start : span.end],
            message=candidate.message,
            evidence=list(candidate.evidence),
        )


def _digest(settings: Settings) -> str:
    described = settings.model_dump(include=_FIELDS | {"state_tables"} if settings.state_tables else _FIELDS)
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:12]


def _lookup(table: Mapping[str, Setting], candidate: Candidate) -> Setting | None:
    return table.get(f"{candidate.code}.{candidate.kind}", table.get(candidate.code))
