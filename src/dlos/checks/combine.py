"""Reconciles the checks' reports: proofs and clearances outrank the model's doubts."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Generic, TypeVar

from dlos.checks.base import RECORD_CODES, Candidate, Clearance, Report
from dlos.types import ClaimResult, ClaimStatus, Code, Span

Spanned = TypeVar("Spanned", Candidate, Clearance)

_LIKELY = 0.5


def combine(reports: Mapping[str, Report]) -> dict[str, Report]:
    """The reports without the doubts that are dispelled or proven, and with each claim's final status."""
    clearances = _Near(clearance for report in reports.values() for clearance in report.clearances)
    found = [candidate for report in reports.values() for candidate in report.candidates]
    proofs = _Near(candidate for candidate in found if not candidate.hinges_on and candidate.confidence >= _LIKELY)
    standing = {
        name: [c for c in report.candidates if not c.hinges_on or _stands(c, clearances, proofs)]
        for name, report in reports.items()
    }
    candidates = _Near(candidate for listed in standing.values() for candidate in listed)
    return {
        name: replace(
            report,
            candidates=standing[name],
            claims=[_settled(claim, candidates, clearances) for claim in report.claims],
        )
        for name, report in reports.items()
    }


class _Near(Generic[Spanned]):
    """Looks up the items that overlap a span, without going through all of them."""

    def __init__(self, items: Iterable[Spanned]) -> None:
        self.items: list[Spanned] = sorted(items, key=lambda item: item.span.start)
        self.starts = [item.span.start for item in self.items]
        self.longest = max((item.span.end - item.span.start for item in self.items), default=0)

    def __call__(self, span: Span) -> list[Spanned]:
        near = self.items[bisect_right(self.starts, span.start - self.longest) : bisect_left(self.starts, span.end)]
        return [item for item in near if item.span.overlaps(span)]


def _stands(doubt: Candidate, clearances: _Near[Clearance], proofs: _Near[Candidate]) -> bool:
    if any(_replaces(proof.code, doubt.code) for span in (doubt.span, *doubt.hinges_on) for proof in proofs(span)):
        return False
    return not all(
        any(doubt.code in clearance.codes and clearance.span.covers(span) for clearance in clearances(span))
        # A wrong result differs from the record's figures because it is wrong: that is one fault.
        or any((proof.code, doubt.code) == ("miscalculation", "record-conflict") for proof in proofs(span))
        for span in doubt.hinges_on
    )


def _replaces(proven: Code, doubted: Code) -> bool:
    """A proof names the same fault better, but a mild one does not say that the words are otherwise harmless."""
    if proven == "unsupported":
        return doubted == proven
    return proven in RECORD_CODES or doubted not in RECORD_CODES


def _settled(claim: ClaimResult, candidates: _Near[Candidate], clearances: _Near[Clearance]) -> ClaimResult:
    span = Span(claim.start, claim.end)
    worst = max(candidates(span), key=lambda candidate: candidate.confidence, default=None)
    claim = replace(claim, score=round(1 - worst.confidence, 4) if worst else 1.0)
    if worst and worst.confidence >= _LIKELY:
        status: ClaimStatus = "unsupported" if worst.code == "unsupported" else "refuted"
        return replace(claim, status=status, evidence=list(worst.evidence))
    if proof := [evidence for clearance in clearances(span) for evidence in clearance.evidence]:
        return replace(claim, status="supported", evidence=list(dict.fromkeys(proof)))
    return claim
