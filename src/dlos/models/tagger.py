"""The trained verifier: one pass tags each token of the reply with a finding code."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dlos.evidence.dossier import Dossier
from dlos.models.engine import Engine, softmax
from dlos.models.inputs import WindowBuilder
from dlos.models.verifier import Judgement, Verifier
from dlos.models.weights import Floats
from dlos.text.reply import Claim
from dlos.types import CODES, Span

TOP_TOKENS = 3
"""A claim is as faulty as its worst few tokens."""

_SPAN_SHARE = 0.5
_WORD_CHARACTER = re.compile(r"[A-Za-z0-9'’]")


class Tagger(Verifier):
    """The base model with an adapter merged in."""

    def __init__(self, engine: Engine, calibration: Mapping[str, float]) -> None:
        super().__init__(engine)
        self.calibration = calibration

    def judge(self, dossier: Dossier) -> list[Judgement]:
        windows = WindowBuilder(dossier, self.vocabulary).windows()
        offsets, logits = [], []
        for window, scores in self._run_all(windows, lambda w: self.engine.run(w.ids, w.marks, w.reply_start)):
            offsets += window.offsets
            logits.append(scores[:-1])
        return judgements(dossier, offsets, np.concatenate(logits)) if offsets else []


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
    """From the first to the last token that is nearly as doubtful as the worst, in whole words and values."""
    chances = np.exp(-np.logaddexp(0, -odds))
    doubted = np.flatnonzero(chances >= _SPAN_SHARE * chances.max())
    start, end = max(claim.start, int(starts[doubted[0]])), min(claim.end, int(ends[doubted[-1]]))
    while start < end and prose[start] == " ":
        start += 1
    while start > claim.start and _WORD_CHARACTER.match(prose, start - 1):
        start -= 1
    while end < claim.end and _WORD_CHARACTER.match(prose, end):
        end += 1
    for value in claim.values:
        if value.overlaps(Span(start, end)):
            start, end = min(start, value.start), max(end, value.end)
    return Span(start, end) if start < end else Span(claim.start, claim.end)
