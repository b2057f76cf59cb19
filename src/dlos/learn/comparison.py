"""Replays two policies, or two pairs of thresholds, on the same checks."""

from collections import Counter

import numpy as np

from dlos.errors import InputError
from dlos.learn.figures import accuracy_gain, figures
from dlos.learn.lessons import LABELS, UNLABELLED, Lessons
from dlos.learn.replay import Ints, Knobs, decisions
from dlos.learn.reports import Bin, Change, Comparison, Outcome, Preview, Shift
from dlos.learn.versions import differences
from dlos.settings import Settings
from dlos.types import CODES, DECISIONS, VALUE_KINDS

LISTED = 20
"""How many changed verdicts a report names by default."""

_EDGES = np.arange(101) / 100


def compare(
    lessons: Lessons, before: Settings, after: Settings, listed: int, held_out: Ints | None = None
) -> Comparison:
    """The figures for `after` are those of the `held_out` decisions, if there are any."""
    stored, labelled = lessons.stored, lessons.labelled
    one, other = Knobs.of(before), Knobs.of(after)
    old, new = stored.decide(one), stored.decide(other)
    judged = new if held_out is None else held_out
    found = stored.confidence >= np.minimum(one.cutoff, other.cutoff)[stored.key]

    def change(row: int) -> Change:
        own = slice(*np.searchsorted(stored.row, [row, row + 1]))
        return Change(
            check_id=lessons.ids[row],
            before=DECISIONS[old[row]],
            after=DECISIONS[new[row]],
            expected=LABELS[lessons.label[row]] if labelled[row] else None,
            codes=[CODES[at] for at in np.unique(stored.key[own][found[own]] // len(VALUE_KINDS))],
        )

    changed = np.flatnonzero(old != new)[::-1]
    return Comparison(
        differences=differences(before, after),
        checks=len(stored),
        labelled=int(labelled.sum()),
        conversations=len(np.unique(lessons.conversation[labelled])),
        coverage=round(np.average(labelled, weights=lessons.weight), 4) if labelled.any() else 0,
        models=lessons.models,
        before=figures(lessons, old),
        after=figures(lessons, judged),
        gain=accuracy_gain(lessons, old, judged),
        shifts=_shifts(old, new),
        changes=[change(row) for row in changed[np.argsort(~labelled[changed], kind="stable")][:listed]],
    )


def preview(lessons: Lessons, settings: Settings, rewrite_from: float | None, block_from: float | None) -> Preview:
    """A threshold that is None stays, unless it must make way for the other."""
    rewrite_from = rewrite_from or min(settings.rewrite_from, block_from or 1)
    block_from = block_from or max(settings.block_from, rewrite_from)
    if rewrite_from > block_from:
        raise InputError(f"rewrite_from ({rewrite_from}) is above block_from ({block_from})")
    knobs = Knobs.of(settings)
    hri, least = lessons.stored.hri(knobs), lessons.stored.least(knobs)

    def outcome(low: float, high: float) -> tuple[Ints, Outcome]:
        decided = decisions(hri, low, high, least)
        counts = dict(zip(DECISIONS, np.bincount(decided, minlength=len(DECISIONS)).tolist(), strict=True))
        return decided, Outcome(rewrite_from=low, block_from=high, decisions=counts, figures=figures(lessons, decided))

    old, current = outcome(settings.rewrite_from, settings.block_from)
    new, previewed = outcome(rewrite_from, block_from)
    return Preview(
        checks=len(hri),
        labelled=int(lessons.labelled.sum()),
        current=current,
        previewed=previewed,
        shifts=_shifts(old, new),
        bins=_bins(lessons, np.searchsorted(_EDGES, hri, side="right") - 1, least),
    )


def _bins(lessons: Lessons, edge: Ints, least: Ints) -> list[Bin]:
    counts, weights = np.zeros((2, len(_EDGES), len(DECISIONS), len(LABELS) + 1))
    np.add.at(counts, (edge, least, lessons.label), 1)
    np.add.at(weights, (edge, least, lessons.label), lessons.weight)
    return [
        Bin(
            hri=_EDGES[at],
            least=DECISIONS[floor],
            checks=counts[at, floor].sum(),
            labels=dict(zip(LABELS, counts[at, floor, :UNLABELLED].tolist(), strict=True)),
            weights=dict(zip(LABELS, weights[at, floor, :UNLABELLED].round(4).tolist(), strict=True)),
        )
        for at, floor in np.argwhere(counts.sum(-1))
    ]


def _shifts(old: Ints, new: Ints) -> list[Shift]:
    pairs = Counter(zip(old[old != new].tolist(), new[old != new].tolist(), strict=True))
    return [Shift(before=DECISIONS[a], after=DECISIONS[b], count=count) for (a, b), count in pairs.most_common()]
