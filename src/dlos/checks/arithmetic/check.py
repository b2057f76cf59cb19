"""The arithmetic check: are the reply's calculations right?"""

from dlos import Candidate, Check, Clearance, Code, Evidence, Reading, Report, say
from dlos.checks.arithmetic.judge import Judge
from dlos.checks.arithmetic.wording import in_script

_CALCULATED: tuple[Code, ...] = ("miscalculation",)
_TRUE: tuple[Code, ...] = ("miscalculation", "unsupported", "refuted", "record-conflict")


class ArithmeticCheck(Check):
    """Recomputes equations, totals, differences, percentages, conversions and dates."""

    name = "arithmetic"
    dimension = "fcs"

    def run(self, reading: Reading) -> Report:
        candidates, clearances = [], []
        for outcome in Judge(reading).outcomes():
            evidence = [Evidence("calculation", outcome.calculation), *outcome.sources]
            if outcome.correction:
                written = reading.reply.text[outcome.span.start : outcome.span.end]
                right = in_script(outcome.correction, written, reading.reply.text)
                message = say("miscalculation", reading.reply.language, __package__, right=right, written=written)
                candidates.append(
                    Candidate(
                        code="miscalculation",
                        span=outcome.span,
                        confidence=outcome.confidence,
                        message=message,
                        evidence=evidence,
                        kind=outcome.kind,
                        correction=(outcome.span, right) if outcome.fits else None,
                    )
                )
            else:
                codes = _TRUE if outcome.grounded else _CALCULATED
                clearances += [
                    Clearance(span=span, evidence=evidence, codes=codes) for span in (outcome.span, *outcome.periods)
                ]
        return Report(checked=len(candidates) + len(clearances), candidates=candidates, clearances=clearances)
