"""The fact check: does the evidence support each claim?"""

from statistics import geometric_mean

from dlos.checks.base import Check, Report
from dlos.checks.reading import Reading
from dlos.evidence.align import Alignment, by_claim
from dlos.record import Piece
from dlos.text.reply import Claim
from dlos.types import ClaimResult

_COVERED = 0.15
_SEARCHED = 6


class FactCheck(Check):
    """Finds each claim's evidence, and reports the model's doubts about claims and their values."""

    name = "fact"

    def run(self, reading: Reading) -> Report:
        aligned = by_claim(reading.alignments)
        claims = []
        for claim in reading.reply.claims:
            sources = [] if claim.question else _sources(reading, claim, aligned.get(claim.start, []))
            claims.append(
                ClaimResult(
                    start=claim.start,
                    end=claim.end,
                    text=reading.reply.text[claim.start : claim.end],
                    status="supported" if sources else "no-source-needed",
                    score=1.0,
                    evidence=[piece.evidence for piece in sources],
                )
            )
        return Report(claims=claims, candidates=reading.doubts(("refuted", "unsupported", "miscalculation")))

    def score(self, report: Report) -> float | None:
        scores = [claim.score for claim in report.claims if claim.status != "no-source-needed"]
        return geometric_mean([max(score, 0.01) for score in scores]) if scores else None


def _sources(reading: Reading, claim: Claim, alignments: list[Alignment]) -> list[Piece]:
    """The pieces that a claim rests on, should no check find fault with it."""
    if pieces := [a.support.piece for a in alignments if a.support and a.is_sourced and a.is_specific]:
        return list(dict.fromkeys(pieces))
    index = reading.index
    weight = sum(map(index.weight, sorted(claim.terms)))
    for piece in index.search(dict.fromkeys(claim.terms, 1.0), _SEARCHED):
        if piece.rank and sum(map(index.weight, sorted(claim.terms & piece.terms))) >= _COVERED * weight:
            return [piece]
    return []
