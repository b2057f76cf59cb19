"""Finds passages in the other language that are like a claim, by the encoder's own word vectors."""

from collections.abc import Callable, Sequence

import numpy as np

from dlos.models.tokens import Vocabulary
from dlos.models.weights import Floats
from dlos.record import Piece
from dlos.text.script import language_of
from dlos.types import Language

WordVectors = Callable[[list[int]], Floats]

_BEST = 8.0
"""The score of the most alike passage: about that of two rare shared words."""
_KEPT_SCORES = 1 << 23


def _is_foreign(text: str, language: Language) -> bool:
    return language_of(text) != language and sum(map(str.isalpha, text)) > len(text) / 2


class Likeness:
    """Scores the sentences of documents and system prompts that are not in `language`."""

    def __init__(self, pieces: Sequence[Piece], language: Language, vocabulary: Vocabulary, words: WordVectors) -> None:
        self.vocabulary, self.words, self.size = vocabulary, words, len(pieces)
        self._leads: dict[int, Floats] = {}
        prose = (piece for piece in pieces if piece.role in ("document", "system") and not piece.key)
        tokens = {p.position: vocabulary.encode(p.text).ids for p in prose if _is_foreign(p.text, language)}
        self.positions = [position for position, ids in tokens.items() if ids]
        if self.positions:
            distinct, self.occurrences = np.unique([t for ids in tokens.values() for t in ids], return_inverse=True)
            self.starts = np.cumsum([0] + [len(tokens[position]) for position in self.positions[:-1]])
            vectors = words(distinct.tolist())
            self.centre = vectors.mean(0)
            self.vectors = self._unit(vectors)

    def scores(self, text: str) -> Floats:
        """For each piece, how much nearer than usual its words come to those of the text."""
        scores = np.zeros(self.size, np.float32)
        ids = sorted(set(self.vocabulary.encode(text).ids)) if self.positions else []
        if ids:
            lead = np.sum([self._lead(token) for token in ids], axis=0)
            scores[self.positions] = _BEST * (lead + 1e-6) / (lead.max() + 1e-6)
        return scores

    def _lead(self, token: int) -> Floats:
        """For each passage, how much nearer than usual its nearest word comes to the token."""
        if token in self._leads:
            return self._leads[token]
        cosines = np.einsum("w,vw->v", self._unit(self.words([token]))[0], self.vectors)  # BLAS would start threads
        nearest = np.maximum.reduceat(cosines[self.occurrences], self.starts)
        lead: Floats = np.square(np.maximum(nearest - nearest.mean(), 0))
        if len(self._leads) * len(lead) < _KEPT_SCORES:
            self._leads[token] = lead
        return lead

    def _unit(self, vectors: Floats) -> Floats:
        centred = vectors - self.centre
        unit: Floats = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + np.float32(1e-9))
        return unit
