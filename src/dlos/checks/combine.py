"""Reconciles the checks' reports: proofs and clearances outrank the model's doubts."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Generic, TypeVar

from dlos.checks.base import Candidate, Clearance, Report
from dlos.types import ClaimResult, Span

Item = TypeVar("Item")

_LIKELY = 0.5


def combine(reports: Mapping[str, Report]) -> dict[str, Report]:
    """The reports without the doubts that are dispelled or proven, and with each claim's final status."""
    clearances = _Near(_all(reports, lambda report: report.clearances))
    proofs = _Near(c for c in _all(reports, lambda report: report.candidates) if not c.hinges_on)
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


def _all(reports: Mapping[str, Report], part: Callable[[Report], Iterable[Item]]) -> list[Item]:
    return [item for report in reports.values() for item in part(report)]


Spanned = TypeVar("Spanned", Candidate, Clearance)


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
    # A proof names the same fault better. But that no source covers the words does not say that they are harmless.
    proven = {p.code for span in (doubt.span, *doubt.hinges_on) for p in proofs(span) if p.confidence >= _LIKELY}
    if proven - {"unsupported"} or doubt.code in proven:
        return False
    return not all(
        any(doubt.code in clearance.codes and clearance.span.covers(span) for clearance in clearances(span))
        for span in doubt.hinges_on
    )


def _settled(claim: ClaimResult, candidates: _Near[Candidate], clearances: _Near[Clearance]) -> ClaimResult:
    span = Span(claim.start, claim.end)
    worst = max(candidates(span), key=lambda candidate: candidate.confidence, default=None)
    claim = replace(claim, score=round(1 - worst.confidence, 4) if worst else 1.0)
    if worst and worst.confidence >= _LIKELY:
        status = "unsupported" if worst.code == "unsupported" else "refuted"
        return replace(claim, status=status, evidence=list(worst.evidence))  # type: ignore[arg-type]
    if proof := [evidence for clearance in clearances(span) for evidence in clearance.evidence]:
        return replace(claim, status="supported", evidence=list(dict.fromkeys(proof)))
    return claim
