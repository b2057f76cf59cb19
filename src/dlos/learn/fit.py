"""Fits a policy to labels by making few, simple changes to the current one.

Each step takes the change with the best gain in weighted accuracy, less a price for the luck that could explain it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from dlos.learn.lessons import RIGHT, Lessons
from dlos.learn.replay import BLOCK, KEYS, PASS, REWRITE, USUAL, Bools, Floats, Ints, Knobs, Stored, by_key, decisions
from dlos.policy import CUTOFF, SEVERITIES, Policy
from dlos.policy.learned import Learned
from dlos.settings.policy import is_given
from dlos.types import CODES, DECISIONS, VALUE_KINDS

MOST_LABELS = 5000
"""A fit reads at most this many labelled checks, spread evenly over all of them."""

_MOST_UNLABELLED = 1000
_MOST_STEPS = 16
_LEAST_GAIN = 0.001
_UNREVIEWED = 0.25
"""How much the guess that an unreviewed verdict is right counts, beside a label."""
_OVER_BUDGET = 10
"""A false block beyond the budget costs as much as this many other mistakes."""

# A price is in standard errors of the gain. The more values a kind of change can try, the more luck it can have.
# Letting a kind of fault pass takes more evidence than choosing how to stop it.
_THRESHOLD_PRICE, _WEIGHTS_PRICE = 2.2, 2.6
_PRICES: dict[str, dict[float, float]] = {
    "severity": {USUAL: 1.5, PASS: 1.8, REWRITE: 1.5, BLOCK: 1.5},
    "cutoff": dict.fromkeys([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95], 2.0),
}
_FAVOURED_PRICE = 0.4
"""For a common preference as the first change, which the gate will test. A later change could ride on the first."""
_THRESHOLDS = np.array([*range(4, 50, 2), *range(50, 100, 5)]) / 100
_WEIGHTS = [(0.4, 0.3, 0.3), (0.8, 0.1, 0.1), (0.1, 0.8, 0.1), (0.1, 0.1, 0.8)]
_SCORES = ("fcs", "rcs", "sas")


def _keys(codes: Sequence[str], kinds: Sequence[str]) -> Bools:
    return np.outer([code in codes for code in CODES], [kind in kinds for kind in VALUE_KINDS]).ravel()


# Teams think in classes such as "any wrong figure", so one change may cover a class. The narrowest come first.
_WRONG, _FIGURES = [code for code in CODES if code != "unsupported"], ["money", "number", "date"]
_CODE_CLASSES: list[Sequence[str]] = [*([code] for code in CODES), _WRONG, CODES]
_KIND_CLASSES: list[Sequence[str]] = [*([kind] for kind in VALUE_KINDS), _FIGURES, VALUE_KINDS]
_CLASSES = sorted((_keys(codes, kinds) for codes, kinds in product(_CODE_CLASSES, _KIND_CLASSES)), key=np.count_nonzero)
_COMMON = np.array([*(_keys([code], VALUE_KINDS) for code in CODES), _keys(_WRONG, _FIGURES)])
"""The classes whose severity teams most often change."""


class _Moves(NamedTuple):
    """Some policies to try, and their decisions on the rows that they can affect."""

    rows: Ints
    decided: Ints
    price: float | Floats
    knobs: Callable[[int], Knobs]


@dataclass(frozen=True, slots=True)
class Fitter:
    """Fits `current` to the lessons, with false blocks up to `limit`. `decided` is what `current` decides."""

    lessons: Lessons
    current: Policy
    decided: Ints
    limit: float

    def fit(self, among: Bools) -> Learned:
        """The policy for these checks. Traffic that no label stands for is taken to be decided rightly now."""
        lessons, labelled = self.lessons, self.lessons.labelled
        weight = _thinned(lessons.weight * (among & labelled), MOST_LABELS)
        weight += _UNREVIEWED * _thinned(lessons.weight * (among & ~labelled), _MOST_UNLABELLED)
        start = Knobs.of(self.current.settings)
        return _written(self.current, start, _Search(self, weight).run(start))


def _thinned(weight: Floats, most: int) -> Floats:
    """Keep evenly spaced entries, which take on the weight of the rest."""
    rows = np.flatnonzero(weight)
    if len(rows) <= most:
        return weight
    kept = rows[np.linspace(0, len(rows) - 1, most).astype(np.intp)]
    thinned = np.zeros_like(weight)
    thinned[kept] = weight[kept] * len(rows) / most
    return thinned


class _Search:
    def __init__(self, fitter: Fitter, weight: Floats) -> None:
        lessons, used, given = fitter.lessons, weight > 0, fitter.current.given
        stored = lessons.stored.only(used)
        self.stored, self.given = stored, given
        self.labelled, self.conversation = lessons.labelled[used], lessons.conversation[used]
        self.worth = (RIGHT[np.where(lessons.labelled, lessons.label, fitter.decided)] * weight[:, None])[used]
        self.good = (weight * (lessons.label == PASS))[used]
        self.allowed = fitter.limit * self.good.sum()
        self.least_gain = _LEAST_GAIN * weight.sum()
        self.all = np.arange(len(stored))
        self.open = {name: ~np.array([is_given(getattr(given, name), key) for key in KEYS]) for name in _PRICES}
        touched = ((keys, np.isin(self.all, stored.row[keys[stored.key]])) for keys in _CLASSES)
        self.classes = [(keys, self.all[rows], stored.only(rows)) for keys, rows in touched if rows.any()]

    def run(self, start: Knobs) -> Knobs:
        knobs = start
        for step in range(_MOST_STEPS):
            now, best, found = _decide(self.stored, knobs), self.least_gain, None
            for moves in (*self._class_moves(knobs, first=step == 0), *self._threshold_moves(knobs)):
                gains, errors = self._gains(now, moves.rows, moves.decided)
                merits = gains - moves.price * errors
                if merits[at := int(merits.argmax())] > best + 1e-9:
                    best, found = merits[at], moves.knobs(at)
            if found is None:
                break
            knobs = found
        return self._pruned(start, knobs)

    def _gains(self, now: Ints, rows: Ints, decided: Ints) -> tuple[Floats, Floats]:
        """For each policy, its gain over the decisions `now`, and the standard error by labelled conversations."""
        change = self.worth[rows, decided] - self.worth[rows, now[rows]]
        over = self.good @ (now == BLOCK) - self.allowed
        added = (decided == BLOCK) @ self.good[rows] - (now[rows] == BLOCK) @ self.good[rows]
        fine = _OVER_BUDGET * (np.maximum(over + added, 0) - max(over, 0))
        order = np.argsort(self.conversation[rows])
        starts = np.flatnonzero(np.diff(self.conversation[rows[order]], prepend=-1))
        sums = np.add.reduceat((change * self.labelled[rows])[..., order], starts, axis=-1)
        return change.sum(-1) - fine, np.sqrt((sums**2).sum(-1))

    def _class_moves(self, knobs: Knobs, first: bool) -> Iterator[_Moves]:
        for (keys, rows, stored), name in product(self.classes, _PRICES):
            if (moved := keys & self.open[name]).any():
                table = getattr(knobs, name)
                usual = table[moved].mean()
                values = sorted(_PRICES[name], key=lambda value: abs(value - usual))  # of equal gains, the first wins
                tables = np.where(moved, np.array(values)[:, None], table)
                favoured = first and name == "severity" and (keys == _COMMON).all(1).any()
                prices = _FAVOURED_PRICE if favoured else np.array([_PRICES[name][value] for value in values])
                yield _Moves(rows, _decide(stored, knobs.turned(name, tables)), prices, _pick(knobs, name, tables))

    def _threshold_moves(self, knobs: Knobs) -> Iterator[_Moves]:
        """The weights move a reply only within its band, so they are tried together with a threshold."""
        own, least = self.given.model_fields_set, self.stored.least(knobs)
        for weights in [knobs.weights, *(_WEIGHTS if "weights" not in own else [])]:
            weighted = knobs._replace(weights=weights)
            risk = self.stored.risk(weighted)
            price = _THRESHOLD_PRICE if weights == knobs.weights else _WEIGHTS_PRICE
            for name, fitting in (
                ("rewrite_from", _THRESHOLDS[knobs.block_from >= _THRESHOLDS]),
                ("block_from", _THRESHOLDS[knobs.rewrite_from <= _THRESHOLDS]),
            ):
                value = getattr(knobs, name)
                values = [value, *(sorted(fitting.tolist(), key=lambda t: abs(t - value)) if name not in own else [])]
                tried = weighted.turned(name, np.array(values)[:, None])
                decided = decisions(risk, tried.rewrite_from, tried.block_from, least)
                yield _Moves(self.all, decided, price, _pick(weighted, name, values))

    def _pruned(self, start: Knobs, knobs: Knobs) -> Knobs:
        """Undo the changes to each code, and to its money, unless labels need them. A blocked class stays whole."""
        blocked = (start.severity == USUAL) & (knobs.severity == BLOCK)
        for code, kinds, name in product(CODES, (VALUE_KINDS, ["money"]), _PRICES):
            doubted = _keys([code], kinds) & ~(blocked & (name == "severity"))
            table = np.where(doubted, getattr(start, name), getattr(knobs, name))
            if (table != getattr(knobs, name)).any():
                undone = knobs.turned(name, table)
                if self._gains(_decide(self.stored, knobs), self.all, _decide(self.stored, undone))[0] > -1e-9:
                    knobs = undone
        return knobs


def _pick(knobs: Knobs, name: str, values: Any) -> Callable[[int], Knobs]:
    return lambda at: knobs.turned(name, values[at])


def _decide(stored: Stored, knobs: Knobs) -> Ints:
    """Without rounding the HRI, which a search can do without."""
    return decisions(stored.risk(knobs), knobs.rewrite_from, knobs.block_from, stored.least(knobs))


def _written(current: Policy, start: Knobs, fitted: Knobs) -> Learned:
    """The current learned policy, with what the fit changed. The user's own settings never get into it."""
    document = current.learned.model_dump(exclude_unset=True)
    if fitted.weights != start.weights:
        document["weights"] = dict(zip(_SCORES, fitted.weights, strict=True))
    for name in ("rewrite_from", "block_from"):
        if getattr(fitted, name) != getattr(start, name):
            document[name] = getattr(fitted, name)
    severity, cutoff = by_key(current.learned.severity), by_key(current.learned.cutoff)
    for at in np.flatnonzero(fitted.severity != start.severity):
        code, chosen = CODES[at // len(VALUE_KINDS)], (*DECISIONS, None)[fitted.severity[at]]
        severity[at] = None if chosen == SEVERITIES[code] and code != "refuted" else chosen
    for at in np.flatnonzero(fitted.cutoff != start.cutoff):
        cutoff[at] = None if fitted.cutoff[at] == CUTOFF else float(fitted.cutoff[at])
    document |= {"severity": _compact(severity), "cutoff": _compact(cutoff)}
    return Learned.model_validate({name: value for name, value in document.items() if value != {}})


def _compact(values: Sequence[Any]) -> Mapping[str, Any]:
    """A table with these values for `KEYS`. A code stands for all its kinds where they agree."""
    table: dict[str, Any] = {}
    for code in CODES:
        own = {key: value for key, value in zip(KEYS, values, strict=True) if key.partition(".")[0] == code}
        distinct = set(own.values())
        table |= {code: distinct.pop()} if len(distinct) == 1 else own
    return {key: value for key, value in table.items() if value is not None}
