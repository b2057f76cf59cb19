"""The state check: could the conversation be in the state that the reply asserts?"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from dlos.checks.base import Candidate, Check, Clearance, Report
from dlos.checks.reading import Reading
from dlos.checks.state.actions import Judge
from dlos.checks.state.assertions import FLOOR, Scales
from dlos.checks.state.deeds import find_deeds
from dlos.checks.state.model import load_model
from dlos.checks.state.outcomes import read_attempts
from dlos.checks.state.stages import read_stage
from dlos.checks.state.tracking import track
from dlos.settings import Settings
from dlos.settings.policy import Tables

_TELLING = ("unsupported", "record-conflict", "state-conflict", "phantom-action")


@dataclass(frozen=True, slots=True, kw_only=True)
class StateReport(Report):
    """A report with the terms of the score."""

    chances: Sequence[float] = ()
    """For each state or action that the reply asserts, the chance that it holds."""


class StateCheck(Check):
    """Tracks the conversation's state, and holds the reply's assertions and claimed actions against it."""

    name = "state"
    dimension = "sas"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.model = load_model(settings.state_model).with_tables(settings.state_tables)

    def with_learned(self, tables: Mapping[str, Tables]) -> "StateCheck":
        """A copy that uses a learned policy's tables wherever the user gave none."""
        check = copy.copy(self)
        check.model = self.model.with_learned(tables, self.settings.state_tables)
        return check

    def run(self, reading: Reading) -> Report:
        attempts = read_attempts(reading.record, self.model.tools)
        state = track(self.model, reading.record, attempts)
        scales = Scales(reading, self.model, state)
        weighed = list(scales.weigh())
        deeds = find_deeds(reading.reply, self.model.deeds)
        stage = read_stage(reading, attempts)
        on_deeds = list(Judge(reading, attempts, deeds, stage).rulings()) if deeds else []
        if stage:
            on_deeds = stage.with_conflicts(reading.reply, on_deeds)
        rulings = [*on_deeds, *(one.ruling for one in weighed if one.ruling)]
        # One fault gets one finding: the failed call says most, and the lack of any source least.
        proofs = sorted((r for r in rulings if isinstance(r, Candidate)), key=lambda proof: _TELLING.index(proof.code))
        by_start = {proof.span.start: proof for proof in proofs}
        chances = [one.chance for one in weighed]
        asserted = {one.span.start for one in weighed}
        chances += [
            1 - ruling.confidence if isinstance(ruling, Candidate) else 1.0
            for ruling in on_deeds
            if ruling.span.start not in asserted or ruling is by_start.get(ruling.span.start)
        ]
        doubts = reading.doubts(["phantom-action", "state-conflict"])
        observed = {"before": state.before, "events": state.events, "asserted": scales.asserted}
        return StateReport(
            checked=len(chances),
            candidates=[*(by_start[start] for start in sorted(by_start)), *doubts],
            clearances=[ruling for ruling in rulings if isinstance(ruling, Clearance)],
            state=state.report(self.model),
            observed=observed if state.events or scales.asserted else {},
            chances=chances,
        )

    def score(self, report: Report) -> float | None:
        """The geometric mean of the chances of what the reply asserts, the model's standing doubts included."""
        chances = [1 - candidate.confidence for candidate in report.candidates if candidate.hinges_on]
        chances += report.chances if isinstance(report, StateReport) else []
        return geometric_mean([max(chance, FLOOR) for chance in chances]) if chances else None
