"""What there is to learn from: checks with their stored scores, labels and weights."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from dlos.audit import Grounds, Sample, conversation_of
from dlos.labelled import Expected
from dlos.learn.replay import Bools, Floats, Ints, Stored
from dlos.trace import Trace

LABELS: tuple[Expected, ...] = get_args(Expected)
RIGHT = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1], [0, 0, 0]], np.float64)
"""Whether each decision is right, by label. The last row is for `UNLABELLED`."""
UNLABELLED = -1
FOLDS = 10

_STRETCH = 3
"""A label stands for at most this many times as many checks as the chance of an offer alone implies."""


class Lesson(NamedTuple):
    """One check. The defaults are those of a labelled case from a file."""

    id: str
    conversation: str
    expected: Expected | None
    grounds: Grounds
    model: str
    offer_chance: float = 1.0
    offered: bool = True
    margin: float = 0.0

    @classmethod
    def logged(cls, s: Sample) -> "Lesson":
        return cls(s.check_id, s.conversation_id, s.expected, s.grounds, s.model, s.offer_chance, s.offered, s.margin)

    @classmethod
    def checked(cls, id: str, trace: Trace, expected: Expected) -> "Lesson":
        return cls(id, conversation_of(trace.case), expected, Grounds.of(trace), trace.verdict.versions.model)


class Turn(NamedTuple):
    """What the state check observed, and whether a reviewer passed the reply."""

    conversation: int
    observed: dict[str, Any]
    confirmed: bool


@dataclass(frozen=True, slots=True)
class Lessons:
    """Many checks as arrays, in their order."""

    ids: list[str]
    stored: Stored
    conversation: Ints
    label: Ints
    weight: Floats
    """How much traffic each check stands for; 1 on average over the labelled. The unlabelled share the rest."""
    models: list[str]
    turns: list[Turn]

    @classmethod
    def of(cls, lessons: Iterable[Lesson]) -> "Lessons":
        ids: list[str] = []
        turns: list[Turn] = []
        columns: list[tuple[int, int, int, bool, float]] = []
        conversations: dict[str, int] = defaultdict(lambda: len(conversations))
        strata: dict[tuple[float, int], int] = defaultdict(lambda: len(strata))
        models = set()

        def grounds() -> Iterator[Grounds]:
            for one in lessons:
                conversation = conversations[one.conversation]
                label = LABELS.index(one.expected) if one.expected else UNLABELLED
                stratum = strata[one.offer_chance, int(one.margin * 10)]
                ids.append(one.id)
                models.add(one.model)
                columns.append((conversation, label, stratum, one.offered, one.offer_chance))
                if observed := one.grounds.observed.get("state"):
                    turns.append(Turn(conversation, observed, one.expected == "PASS"))
                yield one.grounds

        stored = Stored.of(grounds())
        table = np.array(columns, np.float64).reshape(-1, 5).T
        conversation, label, stratum, offered = table[:4].astype(np.intp)
        weight = _weights(stratum, label != UNLABELLED, offered > 0, table[4])
        return cls(ids, stored, conversation, label, weight, sorted(models), turns)

    @property
    def labelled(self) -> Bools:
        return np.not_equal(self.label, UNLABELLED)


def folds(conversation: Ints, labelled: Bools | None = None) -> Ints:
    """A fold for each entry, the same for a whole conversation. The labelled conversations are dealt out evenly."""
    rng = np.random.default_rng(0)
    fold: Ints = rng.integers(FOLDS, size=conversation.max(initial=0) + 1)
    dealt = rng.permutation(np.unique(conversation if labelled is None else conversation[labelled]))
    fold[dealt] = np.arange(len(dealt)) % FOLDS
    return fold[conversation]


def _weights(stratum: Ints, labelled: Bools, offered: Bools, offer_chance: Floats) -> Floats:
    """The inverse of each check's chance of being reviewed.

    That is its chance of being offered, times that of the reviewers getting as far down the queue. So it is counted
    within strata of one offer chance and one place in the queue. A label on a check that was not offered was chosen
    by a person for unknown reasons, and stands only for itself.
    """
    answered, volunteered = labelled & offered, labelled & ~offered

    def count(chosen: Bools) -> Floats:
        return np.bincount(stratum, chosen)[stratum].astype(np.float64)

    response = answered.sum() / max(offered.sum(), 1)
    size, answers, volunteers = count(np.ones_like(labelled)), count(answered), count(volunteered)
    # Traffic is scaled down by the reviewers' response, which puts both kinds of label on one scale.
    rest = np.maximum(response * size - volunteers, np.minimum(answers, response * (size - volunteers)))
    each = np.minimum(rest / np.maximum(answers, 1), _STRETCH / np.maximum(offer_chance, 1e-6))
    left = np.maximum(rest - each * answers, 0) / np.maximum(size - answers - volunteers, 1)
    weight = np.select([answered, volunteered], [each, 1.0], left)
    return weight / weight[labelled].mean() if labelled.any() else weight
