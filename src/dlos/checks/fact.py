"""The fact check: does the evidence support each claim?"""

from statistics import geometric_mean

from dlos.checks.base import Check, Report
from dlos.checks.inquiry import inquire
from dlos.checks.reading import Reading
from dlos.checks.support import FACT_CODES, backing, true_bounds
from dlos.checks.units import wrong_units
from dlos.evidence.align import by_claim
from dlos.settings import Settings
from dlos.sources.registry import load_sources
from dlos.types import ClaimResult


class FactCheck(Check):
    """Finds each claim's evidence, reports the model's doubts, and asks the sources about what is left open."""

    name = "fact"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.sources = load_sources(settings)

    def prepare(self) -> None:
        for source in self.sources:
            source.prepare()

    def run(self, reading: Reading) -> Report:
        aligned = by_claim(reading.alignments)
        claims = []
        for claim in reading.reply.claims:
            pieces = [] if claim.question else backing(reading.index, claim, aligned.get(claim.start, []))
            claims.append(
                ClaimResult(
                    start=claim.start,
                    end=claim.end,
                    text=reading.reply.text[claim.start : claim.end],
                    status="supported" if pieces else "no-source-needed",
                    score=1.0,
                    evidence=[piece.evidence for piece in pieces],
                )
            )
        clearances = true_bounds(reading.alignments)
        candidates = [*wrong_units(reading.dossier), *reading.doubts(FACT_CODES)]
        report = Report(claims=claims, candidates=candidates, clearances=clearances)
        return inquire(self.sources, reading, report) if self.sources else report

    def score(self, report: Report) -> float | None:
        scores = [claim.score for claim in report.claims if claim.status != "no-source-needed"]
        return geometric_mean([max(score, 0.01) for score in scores]) if scores else None
