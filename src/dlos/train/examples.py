"""Turns labelled cases into what the tagger is trained on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dlos.evidence.dossier import read_case
from dlos.labelled import Labelled
from dlos.models.inputs import WindowBuilder
from dlos.models.likeness import WordVectors
from dlos.models.marks import Marks
from dlos.models.tokens import Vocabulary
from dlos.types import CODES, Code

_FACT_CODES: list[Code] = ["refuted", "unsupported"]


class Input(NamedTuple):
    """The part of a window that the network takes."""

    ids: list[int]
    marks: Marks
    reply_start: int


@dataclass(slots=True)
class Example:
    """One case. Classes are "sound" and then the finding codes."""

    inputs: list[Input]
    faulty: bool
    codes: NDArray[np.bool_]
    """The classes that the case's fault may have."""
    targets: NDArray[np.bool_] | None
    """The classes that are right for each token of the reply; None if the fault's place is unknown."""
    teacher: Any = None
    """A larger model's scores for the tokens, when distilling."""

    @property
    def tokens(self) -> int:
        return sum(len(window.ids) for window in self.inputs)


def make_example(row: Labelled, vocabulary: Vocabulary, words: WordVectors) -> Example | None:
    """The example for a labelled case, or None if its reply has no text."""
    dossier = read_case(row.case)
    windows = list(WindowBuilder(dossier, vocabulary, words).windows())
    offsets = np.array([offset for window in windows for offset in window.offsets])
    if not len(offsets):
        return None
    context = row.case.context
    only_documents = context.documents and len(context.history) <= 1 and not context.facts
    codes = _classes(row.codes or (_FACT_CODES if only_documents else list(CODES)))
    faulty = row.expected != "PASS"
    targets = None
    if row.spans or not faulty:
        targets = np.tile(_classes([]), (len(offsets), 1))
        for at, (start, end) in enumerate(row.spans if faulty else []):
            own = _classes([row.codes[at]]) if len(row.codes) == len(row.spans) else codes
            targets[(offsets[:, 0] < end) & (offsets[:, 1] > start)] = own
    return Example([Input(w.ids, w.marks, w.reply_start) for w in windows], faulty, codes, targets)


def _classes(codes: list[Code]) -> NDArray[np.bool_]:
    return np.array([not codes, *(code in codes for code in CODES)])
