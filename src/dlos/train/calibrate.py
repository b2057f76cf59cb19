"""Fits the weights of `checks/calibration.py` on cases that the adapter was not trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch.nn import functional

from dlos.checks.calibration import signals
from dlos.checks.combine import combine
from dlos.errors import InputError
from dlos.evidence.align import by_claim
from dlos.guard import Guard
from dlos.labelled import Labelled
from dlos.models.adapter import UNFITTED

_PULL = 2.0
"""How strongly the weights are held to their unfitted values, in cases' worth of evidence."""


class Observed(NamedTuple):
    """The signals of each claim that is left to the model, and whether the case has a fault."""

    claims: list[dict[str, float]]
    faulty: bool


def observe(guard: Guard, row: Labelled) -> Observed:
    """Check a case. Claims that exact checks settle do not depend on the calibration, and are left out."""
    reading = guard.read(row.case)
    reports = guard.examine(reading)
    raised = [candidate for report in reports.values() for candidate in report.candidates]
    standing = [candidate for report in combine(reports).values() for candidate in report.candidates]
    faulty = row.expected != "PASS"
    if any(not candidate.hinges_on and candidate.confidence >= 0.5 for candidate in standing):
        return Observed([], faulty)
    cleared = {candidate.span for candidate in raised} - {candidate.span for candidate in standing}
    aligned = by_claim(reading.alignments)
    open_claims = [judgement for judgement in reading.judgements() if judgement.span not in cleared]
    return Observed([signals(reading.dossier, j, aligned.get(j.claim.start, [])) for j in open_claims], faulty)


def fit_calibration(cases: Sequence[Observed]) -> dict[str, float]:
    """Weights under which the chance of a case's worst claim is the chance that the case has a fault."""
    cases = [case for case in cases if case.claims]
    if len({case.faulty for case in cases}) < 2:
        raise InputError("fitting confidences needs validation cases both with and without a fault")
    names = list(cases[0].claims[0])
    known = torch.tensor([[float(claim[name]) for name in names] for case in cases for claim in case.claims])
    owner = torch.tensor([at for at, case in enumerate(cases) for _ in case.claims])
    faulty = torch.tensor([float(case.faulty) for case in cases])
    prior = torch.tensor([UNFITTED.get(name, 0.0) for name in names])
    weights = prior.clone().requires_grad_()
    optimizer = torch.optim.Adam([weights], lr=0.02)
    for _ in range(600):
        worst = torch.zeros(len(cases)).scatter_reduce(0, owner, known @ weights, "amax", include_self=False)
        loss = functional.binary_cross_entropy_with_logits(worst, faulty, reduction="sum")
        (weights.grad,) = torch.autograd.grad(loss + _PULL * (weights - prior).square().sum(), weights)
        optimizer.step()
    return {name: round(weight, 3) for name, weight in zip(names, weights.tolist(), strict=True)}
