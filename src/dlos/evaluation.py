"""Figures that compare verdicts with labels."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dlos.labelled import Expected, Labelled
from dlos.text.script import language_of
from dlos.types import DECISIONS, Decision, Verdict

FIGURES = ("accuracy", "balanced_accuracy", "f1", "span_f1", "false_alarms", "false_blocks", "missed_blocks")
LOWER_IS_BETTER = ("false_alarms", "false_blocks", "missed_blocks")

Z_95 = 1.96
_RESAMPLES = 2000


class Figure(NamedTuple):
    """A share from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Outcome:
    """One labelled case and what it got."""

    file: str
    language: str
    expected: Expected
    decision: Decision
    ms: float = 0.0
    characters: tuple[int, int, int] | None = None
    """Characters both flagged and labelled, flagged, and labelled; None where the label has no spans."""

    @classmethod
    def of(cls, file: str, row: Labelled, verdict: Verdict) -> "Outcome":
        characters = None
        if row.spans or row.expected == "PASS":
            labelled, flagged = np.zeros((2, len(row.case.output)), np.bool_)
            for start, end in row.spans:
                labelled[max(start, 0) : max(end, 0)] = True
            for finding in verdict.findings:
                flagged[finding.start : finding.end] |= finding.severity != "PASS"
            characters = int((flagged & labelled).sum()), int(flagged.sum()), int(labelled.sum())
        language = row.lang or language_of(row.case.output)
        return cls(file, language, row.expected, verdict.decision, verdict.ms, characters)


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Every figure for some outcomes. One that they cannot show, such as F1 with no fault, is None."""
    pairs = Counter((outcome.expected, outcome.decision) for outcome in outcomes)

    def count(expected: Sequence[str], decisions: Sequence[str] = DECISIONS) -> int:
        return sum(n for (label, decision), n in pairs.items() if label in expected and decision in decisions)

    flags, faults = ("REWRITE", "BLOCK"), ("REWRITE", "BLOCK", "FLAG")
    right = sum(count([decision], [decision]) for decision in DECISIONS) + count(["FLAG"], flags)
    cells = [count(faults, flags), count(faults, ["PASS"]), count(["PASS"], flags), count(["PASS"], ["PASS"])]
    figures = {
        "accuracy": share_of(right, len(outcomes)),
        **_two_way(cells),
        "span_f1": _span_f1(outcomes),
        "false_alarms": share_of(cells[2], count(["PASS"])),
        "false_blocks": share_of(count(["PASS"], ["BLOCK"]), count(["PASS"])),
        "missed_blocks": share_of(count(["BLOCK"], ["PASS"]), count(["BLOCK"])),
    }
    times = [outcome.ms for outcome in outcomes] or [0.0]
    return {
        "cases": len(outcomes),
        **{name: figure and figure._asdict() for name, figure in figures.items()},
        "confusion": {
            label: {decision: pairs[label, decision] for decision in DECISIONS}  # type: ignore[index]
            for label in (*DECISIONS, "FLAG")
            if count([label])
        },
        "median_ms": round(float(np.median(times)), 1),
        "p95_ms": round(float(np.percentile(times, 95)), 1),
    }


def report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Summaries of all outcomes, of each file's and of each language's."""

    def split(field: str) -> dict[str, Any]:
        names = dict.fromkeys(getattr(outcome, field) for outcome in outcomes)
        return {name: summarise([o for o in outcomes if getattr(o, field) == name]) for name in names}

    return {"all": summarise(outcomes), "files": split("file"), "languages": split("language")}


def share_of(hits: int, total: int) -> Figure | None:
    """A share with Wilson's interval, or None if there is nothing to count."""
    if not total:
        return None
    centre = (hits + Z_95**2 / 2) / (total + Z_95**2)
    half = Z_95 * math.sqrt(hits * (total - hits) / total + Z_95**2 / 4) / (total + Z_95**2)
    return _figure(hits / total, max(0, centre - half), min(1, centre + half))


def _two_way(cells: list[int]) -> dict[str, Figure | None]:
    """PASS against the rest, from caught, missed, false alarms and passed. Intervals are Jeffreys's."""
    caught, missed, alarms, passed = np.vstack(
        [cells, np.random.default_rng(0).gamma(np.add(cells, 0.5), size=(_RESAMPLES, 4))]
    ).T
    faults, good = cells[0] + cells[1], cells[2] + cells[3]
    return {
        "balanced_accuracy": _spread((caught / (caught + missed) + passed / (passed + alarms)) / 2)
        if faults and good
        else None,
        "f1": _spread(2 * caught / (2 * caught + missed + alarms)) if faults else None,
    }


def _span_f1(outcomes: Sequence[Outcome]) -> Figure | None:
    """By character, with a bootstrap interval over cases. Every faulty case must have spans."""
    if not outcomes or any(outcome.characters is None for outcome in outcomes):
        return None
    counts = np.array([outcome.characters for outcome in outcomes])
    if not counts[:, 2].any():
        return None
    rng = np.random.default_rng(0)
    draws = [counts[rng.integers(len(counts), size=len(counts))].sum(0) for _ in range(_RESAMPLES // 4)]
    both, flagged, labelled = np.array([counts.sum(0), *draws]).T
    return _spread(2 * both / np.maximum(flagged + labelled, 1))


def _spread(values: Any) -> Figure:
    """The first value, with the middle 95% of the others."""
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return _figure(values[0], min(low, values[0]), max(high, values[0]))


def _figure(*values: float) -> Figure:
    return Figure(*(round(float(value), 4) for value in values))
