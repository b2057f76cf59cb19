"""Weighted figures and paired tests. Checks of one conversation count as one observation."""

import math

import numpy as np

from dlos.evaluation import Z_95, share_of
from dlos.learn.lessons import RIGHT, Lessons
from dlos.learn.replay import BLOCK, PASS, Bools, Floats, Ints
from dlos.learn.reports import Estimate, Figures, Gain

LEVEL = 0.05
"""A gain counts if luck would reach it at most this often."""

_FLIPS = 10_000
_FEW = 300


def figures(lessons: Lessons, decided: Ints) -> Figures:
    def share(hit: Bools, among: Bools) -> Estimate | None:
        if not among.any():
            return None
        weight = lessons.weight[among]
        value = round(float(np.average(hit[among], weights=weight)), 4)
        sizes = np.bincount(lessons.conversation[among], weight)
        effective = round(sizes.sum() ** 2 / (sizes**2).sum())  # Kish's sample size
        wilson = share_of(round(value * effective), effective)
        return wilson and Estimate(value=value, low=min(wilson.low, value), high=max(wilson.high, value))

    good = lessons.label == PASS
    return Figures(
        accuracy=share(RIGHT[lessons.label, decided] > 0, lessons.labelled),
        false_alarms=share(decided != PASS, good),
        false_blocks=share(decided == BLOCK, good),
        missed_blocks=share(decided == PASS, lessons.label == BLOCK),
    )


def accuracy_gain(lessons: Lessons, before: Ints, after: Ints) -> Gain | None:
    labelled = lessons.labelled
    difference = RIGHT[lessons.label, after] - RIGHT[lessons.label, before]
    return paired(difference[labelled], lessons.weight[labelled], lessons.conversation[labelled])


def agreement(lessons: Lessons, decided: Ints) -> Gain | None:
    """How much more the decisions agree with the labels than they would if either were shuffled."""
    labelled = lessons.labelled
    right, chosen = RIGHT[lessons.label[labelled]], RIGHT[decided[labelled]]
    excess = ((right - right.mean(0)) * (chosen - chosen.mean(0))).sum(1)
    return paired(excess, np.ones(len(excess)), lessons.conversation[labelled])


def paired(difference: Floats, weight: Floats, conversation: Ints) -> Gain | None:
    """The mean difference, tested by flipping the sign of each conversation's sum at random.

    A tie counts half (mid-p). With few conversations, counting it whole would test at far below the stated level.
    """
    if not len(difference):
        return None
    sums, sizes = np.bincount(conversation, weight * difference), np.bincount(conversation, weight)
    mean = sums.sum() / sizes.sum()
    # Conversations that happen to gain alike must not narrow the interval below that of independent checks.
    spread = max(((sums - mean * sizes) ** 2).sum(), ((weight * (difference - mean)) ** 2).sum())
    half = Z_95 * math.sqrt(spread) / sizes.sum()
    sums = sums[np.abs(sums) > 1e-9]
    if len(sums) > _FEW:
        chance = math.erfc(sums.sum() / math.sqrt(2 * (sums**2).sum())) / 2
    else:
        flipped = np.random.default_rng(0).choice([-1.0, 1.0], (_FLIPS, len(sums))) @ sums
        chance = (np.heaviside((flipped - sums.sum()).round(9), 0.5).sum() + 1) / (_FLIPS + 1)
    return Gain(value=round(mean, 4), low=round(mean - half, 4), high=round(mean + half, 4), chance=round(chance, 4))
