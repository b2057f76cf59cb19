"""A verdict with what led to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from dlos.case import Case
from dlos.checks.base import Candidate, Report
from dlos.checks.reading import Reading
from dlos.types import Verdict

Reports = dict[str, Report]
Amend = Callable[[Reading, Reports], Reports]
"""Corrects the checks' reports for what they could not know."""


@dataclass(frozen=True, slots=True)
class Trace:
    """One check of one case, as repair and the audit log need it."""

    reading: Reading
    reports: Mapping[str, Report]
    """By each check's name, with clearances applied."""
    verdict: Verdict

    @property
    def case(self) -> Case:
        return self.reading.case

    @property
    def candidates(self) -> list[tuple[str, Candidate]]:
        """Every possible fault with its check's name, those below the cut-off too."""
        return [(name, candidate) for name, report in self.reports.items() for candidate in report.candidates]
