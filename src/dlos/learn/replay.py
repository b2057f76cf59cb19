"""`Policy.rule` on arrays: the HRI and decision of many checks under many policies at once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlos.audit import Grounds
from dlos.policy import BANDS, CUTOFF, SEVERITIES
from dlos.settings import Settings
from dlos.types import CODES, DECISIONS, VALUE_KINDS

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

PASS, REWRITE, BLOCK, USUAL = range(4)
"""Decisions and severities as numbers. `USUAL` is a severity that nobody has set."""
KEYS = [f"{code}.{kind}" for code in CODES for kind in VALUE_KINDS]

_PLACES = {tuple(key.split(".")): at for at, key in enumerate(KEYS)}
_USUAL = np.array([DECISIONS.index(SEVERITIES[code]) for code in CODES for _ in VALUE_KINDS])
_REFUTED = np.array([key.startswith("refuted.") for key in KEYS])
_LOW, _HIGH = np.array([BANDS[decision] for decision in DECISIONS], np.float64).T


class Knobs(NamedTuple):
    """A policy as numbers. `severity` and `cutoff` follow `KEYS`; with one more axis in front, they are many."""

    severity: Ints
    cutoff: Floats
    weights: tuple[float, float, float]
    rewrite_from: float
    block_from: float
    on_error: int

    @classmethod
    def of(cls, settings: Settings) -> "Knobs":
        severity = [USUAL if name is None else DECISIONS.index(name) for name in by_key(settings.severity)]
        cutoff = [CUTOFF if share is None else share for share in by_key(settings.cutoff)]
        weights = settings.weights
        return cls(
            np.array(severity),
            np.array(cutoff, np.float64),
            (weights.fcs, weights.rcs, weights.sas),
            settings.rewrite_from,
            settings.block_from,
            DECISIONS.index(settings.on_error),
        )

    def turned(self, name: str, value: Any) -> "Knobs":
        return self._replace(**{name: value})


def by_key(table: Mapping[str, Any]) -> list[Any]:
    """What a table of severities or cut-offs says for each of `KEYS`, or None."""
    return [table.get(key, table.get(key.partition(".")[0])) for key in KEYS]


@dataclass(frozen=True, slots=True)
class Stored:
    """The stored scores of some checks. The last four arrays have an entry for each possible fault, in row order."""

    scores: Floats
    failed: Bools
    row: Ints
    key: Ints
    confidence: Floats
    usual: Ints

    @classmethod
    def of(cls, checks: Iterable[Grounds]) -> "Stored":
        heads: list[tuple[Any, ...]] = []
        faults: list[tuple[int, int, float]] = []
        for row, grounds in enumerate(checks):
            scores = grounds.scores
            heads.append((scores.fcs, scores.rcs, scores.sas, grounds.failed, grounds.supported))
            faults += [(row, _PLACES[c.code, c.kind], round(c.confidence, 4)) for _, c in grounds.candidates]
        head = np.nan_to_num(np.array(heads, np.float64).reshape(-1, 5), nan=1)
        fault = np.array(faults, np.float64).reshape(-1, 3)
        rows, keys = fault[:, :2].T.astype(np.intp)
        usual = np.where(_REFUTED[keys] & (head[rows, 4] == 0), BLOCK, _USUAL[keys])
        return cls(head[:, :3], head[:, 3] > 0, rows, keys, fault[:, 2], usual)

    def __len__(self) -> int:
        return len(self.failed)

    def only(self, chosen: Bools) -> "Stored":
        kept = chosen[self.row]
        rows = (np.cumsum(chosen) - 1)[self.row[kept]]
        return Stored(
            self.scores[chosen], self.failed[chosen], rows, self.key[kept], self.confidence[kept], self.usual[kept]
        )

    def severities(self, knobs: Knobs) -> Ints:
        """Each possible fault's severity, were it a finding."""
        severity = knobs.severity[..., self.key]
        return np.where(severity == USUAL, self.usual, severity)

    def risk(self, knobs: Knobs) -> Floats:
        """The HRI before it is rounded, and before an error lifts it to a threshold."""
        (fcs, rcs, sas), scores = knobs.weights, self.scores.T
        formula = np.clip(1 - (fcs * scores[0] + rcs * scores[1] + sas * scores[2]), 0, 1)
        severity, cutoff = self.severities(knobs), knobs.cutoff[..., self.key]
        found = self.confidence >= cutoff
        confidence = self.confidence / np.where(found, 1, cutoff)
        # The HRI grows with the band and the confidence, so the worst fault is the one with the highest.
        each = _placed(severity * found, formula[self.row], confidence)
        each *= (severity != PASS) & (found | (confidence > 0))
        risk: Floats = np.zeros((*each.shape[:-1], len(self)))
        if len(self.row):
            starts = np.flatnonzero(np.diff(self.row, prepend=-1))
            risk[..., self.row[starts]] = np.maximum.reduceat(each, starts, axis=-1)
        return np.maximum(risk, _placed(knobs.on_error, formula, 1.0), out=risk, where=self.least(knobs) != PASS)

    def hri(self, knobs: Knobs) -> Floats:
        """One policy's `risk`, rounded as a verdict's is. numpy would break some ties the other way."""
        return np.array([round(risk, 4) for risk in self.risk(knobs).tolist()], np.float64)

    def least(self, knobs: Knobs) -> Ints:
        """The mildest decision that each check's errors allow."""
        return self.failed * np.intp(knobs.on_error)

    def decide(self, knobs: Knobs) -> Ints:
        """Exactly the decisions of one policy."""
        return decisions(self.hri(knobs), knobs.rewrite_from, knobs.block_from, self.least(knobs))


def decisions(hri: Floats, rewrite_from: float | Floats, block_from: float | Floats, least: Ints) -> Ints:
    """The thresholds, applied to HRIs."""
    return np.maximum(np.add(hri >= rewrite_from, hri >= block_from, dtype=np.intp), least)


def _placed(band: int | Ints, formula: Floats, confidence: float | Floats) -> Floats:
    hri: Floats = _LOW[band] + (_HIGH - _LOW)[band] * ((formula + 3 * confidence) / 4)
    return hri
