"""The trained verifier: one pass tags each token of the reply with a finding code."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dlos.evidence.dossier import Dossier
from dlos.models.engine import Engine, softmax
from dlos.models.inputs import Window, WindowBuilder
from dlos.models.verifier import Judgement, Verifier
from dlos.models.weights import Floats
from dlos.text.reply import Claim
from dlos.types import CODES, Span

TOP_TOKENS = 3
"""A claim is as faulty as its worst few tokens."""

_UNSURE = (-0.5, 1.5)
_SECOND_LOOKS = 2
_SPAN_SHARE = 0.5


class Tagger(Verifier):
    """The base model with an adapter merged in."""

    def __init__(self, engine: Engine, calibration: Mapping[str, float]) -> None:
        super().__init__(engine)
        self.calibration = calibration

    def judge(self, dossier: Dossier) -> list[Judgement]:
        builder = WindowBuilder(dossier, self.vocabulary, self.engine.words)
        offsets, parts, read_all = [], [], True
        for window, scores in self._run_all(builder.windows(), self._tag):
            offsets += window.offsets
            parts.append(scores)
            read_all &= len(window.pieces) == len(dossier.record.pieces)
        if not offsets:
            return []
        logits = np.concatenate(parts)
        found = judgements(dossier, offsets, logits)
        if read_all or len(dossier.reply.sentences) == 1 or not (unsure := _unsure(found)):
            return found
        # Alone, a sentence does not share the budget for evidence with its neighbours.
        for window, scores in self._run_all((builder.window([sentence]) for sentence in unsure), self._tag):
            start = offsets.index(window.offsets[0])
            logits[start : start + len(scores)] = (logits[start : start + len(scores)] + scores) / 2
        return judgements(dossier, offsets, logits)

    def _tag(self, window: Window) -> Floats:
        return self.engine.run(window.ids, window.marks, window.reply_start)[:-1]


def _unsure(found: Sequence[Judgement]) -> list[Span]:
    """The sentences that deserve a second look: the most doubted, unless one is plainly faulty."""
    ranked = sorted(found, key=lambda judgement: -judgement.odds)
    if ranked[0].odds > _UNSURE[1]:
        return []
    return list(dict.fromkeys(j.claim.sentence for j in ranked if j.odds > _UNSURE[0]))[:_SECOND_LOOKS]


def judgements(dossier: Dossier, offsets: Sequence[tuple[int, int]], logits: Floats) -> list[Judgement]:
    """Gather the scores of the reply's tokens into one judgement for each claim."""
    starts, ends = np.array(offsets).T
    odds = np.logaddexp.reduce(logits[:, 1:], axis=1) - logits[:, 0]
    codes = softmax(logits[:, 1:])
    found = []
    for claim in dossier.reply.claims:
        first = min(int(np.searchsorted(ends, claim.start, "right")), len(ends) - 1)
        own = slice(first, max(first + 1, int(np.searchsorted(starts, claim.end))))
        worst = first + np.argsort(-odds[own], kind="stable")[:TOP_TOKENS]
        kinds = dict(zip(CODES, codes[worst].mean(0).tolist(), strict=True))
        span = _faulty_words(dossier.reply.prose, claim, odds[own], starts[own], ends[own])
        found.append(Judgement(claim, float(odds[worst].mean()), kinds, span))
    return found


def _faulty_words(prose: str, claim: Claim, odds: Floats, starts: Any, ends: Any) -> Span:
    """From the first to the last token that is nearly as doubtful as the worst, in whole values."""
    chances = np.exp(-np.logaddexp(0, -odds))
    doubted = np.flatnonzero(chances >= _SPAN_SHARE * chances.max())
    start, end = max(claim.start, int(starts[doubted[0]])), min(claim.end, int(ends[doubted[-1]]))
    while start < end and prose[start] == " ":
        start += 1
    for value in claim.values:
        if value.overlaps(Span(start, end)):
            start, end = min(start, value.start), max(end, value.end)
    return Span(start, end) if start < end else Span(claim.start, claim.end)
