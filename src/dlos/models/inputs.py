"""Builds the tagger's input, for training and for inference alike.

A window is `[CLS] selected record [SEP] some sentences of the reply [SEP]`. Together the windows
cover every sentence of the reply.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from dlos.evidence.dossier import Dossier
from dlos.evidence.select import Selector
from dlos.models import marks
from dlos.models.likeness import Likeness, WordVectors
from dlos.models.marks import Marker, Marks
from dlos.models.tokens import Vocabulary
from dlos.record import Piece
from dlos.text.terms import terms
from dlos.types import Span

REPLY_TOKENS = 176
"""The most that a window takes of the reply, unless one sentence is longer."""
RECORD_TOKENS = (240, 400)
"""What a window takes of the record: from the first figure for a short reply up to the second."""

_EARLIER_TOKENS = 48
_EARLIER_OVERLAP = 0.5
_EARLIER_SENTENCES = 20


@dataclass(frozen=True, slots=True)
class Window:
    """One input of the model. The reply's tokens are `ids[reply_start:-1]`."""

    ids: list[int]
    marks: Marks
    reply_start: int
    offsets: list[tuple[int, int]]
    """Where each of the reply's tokens is in the reply."""
    pieces: Sequence[Piece]


class WindowBuilder:
    """Builds the windows for one case."""

    def __init__(self, dossier: Dossier, vocabulary: Vocabulary, words: WordVectors) -> None:
        self.dossier = dossier
        self.vocabulary = vocabulary
        self.encode = vocabulary.encode
        self._likeness = cache(lambda: Likeness(dossier.record.pieces, dossier.reply.language, vocabulary, words))
        self.selector = Selector(dossier.index, lambda piece: len(vocabulary.encode(piece.text).ids) + 1)
        self.reply = reply = dossier.reply
        self._claim_starts = [claim.start for claim in reply.claims]
        self._value_starts = [alignment.value.start for alignment in dossier.alignments]
        self._terms = {sentence: terms(self._text(sentence)) for sentence in reply.sentences}
        self._said_in: dict[str, list[Span]] = {}
        for sentence, said in self._terms.items():
            for term in said:
                self._said_in.setdefault(term, []).append(sentence)

    def windows(self, sentences: Sequence[Span] | None = None) -> Iterator[Window]:
        """Windows of about equal length over the given sentences, or over the whole reply."""
        sentences = self.reply.sentences if sentences is None else sentences
        lengths = [len(self.encode(self._text(sentence)).ids) for sentence in sentences]
        left = sum(lengths)
        start = taken = 0
        for at, length in enumerate(lengths):
            target = left / max(1, math.ceil(left / REPLY_TOKENS))
            if taken and left > REPLY_TOKENS and taken + length / 2 > target:
                yield self.window(sentences[start:at])
                start, left, taken = at, left - taken, 0
            taken += length
        if sentences:
            yield self.window(sentences[start:])

    def window(self, sentences: Sequence[Span]) -> Window:
        """The window for some sentences of the reply."""
        claims = [claim for span in sentences for claim in self.reply.claims[_within(self._claim_starts, span)]]
        alignments = [a for span in sentences for a in self.dossier.alignments[_within(self._value_starts, span)]]
        texts = [self._text(sentence) for sentence in sentences]
        tokens = [self.encode(text) for text in texts]
        budget = min(RECORD_TOKENS[1], RECORD_TOKENS[0] + sum(len(t.ids) for t in tokens) * 3 // 2)
        wanted = [a.support.piece for a in alignments if a.support]
        wanted += [a.rival.piece for a in alignments if a.rival and a.rivalled]
        queries = (self.dossier.index.query(claim, self.reply.prose) for claim in claims)
        pieces = self.selector.select(queries, wanted, budget, (self._likeness().scores(c.text) for c in claims))
        marker = Marker(self.dossier, " ".join(texts), alignments, pieces)

        parts = [([self.vocabulary.cls], marks.plain(1)), *self._record(pieces, marker)]
        parts += self._earlier(sentences)
        parts.append(([self.vocabulary.sep], marks.plain(1)))
        reply_start = sum(len(ids) for ids, _ in parts)
        offsets = []
        for span, text, encoded in zip(sentences, texts, tokens, strict=True):
            parts.append((encoded.ids, marker.sentence(text, span, encoded.offsets)))
            offsets += [(span.start + start, span.start + end) for start, end in encoded.offsets]
        parts.append(([self.vocabulary.sep], marks.plain(1)))
        ids = [token for part, _ in parts for token in part]
        all_marks = marks.finished(np.concatenate([part for _, part in parts]), ids, reply_start)
        return Window(ids, all_marks, reply_start, offsets, pieces)

    def _text(self, span: Span) -> str:
        return self.reply.prose[span.start : span.end]

    def _added(self, text: str, speaker: str) -> tuple[list[int], Marks]:
        ids = self.encode(text).ids
        ids = ids[-1:] if len(text) == 1 else ids  # a separator, without the space before it
        return ids, marks.plain(len(ids), speaker)

    def _record(self, pieces: Sequence[Piece], marker: Marker) -> Iterator[tuple[list[int], Marks]]:
        last = None
        for piece in pieces:
            if last is None or piece.block != last.block:
                yield self._added(f"{piece.role}:", piece.role)
            elif piece.key or last.key:
                yield self._added("," if piece.group == last.group else "|", piece.role)
            tokens = self.encode(piece.text)
            yield tokens.ids, marker.piece(piece, tokens.offsets)
            last = piece

    def _earlier(self, sentences: Sequence[Span]) -> list[tuple[list[int], Marks]]:
        """The sentence before the window that says most nearly the same, so that a clash is in view."""
        best, best_share = None, _EARLIER_OVERLAP
        for sentence in sentences:
            own = self._terms[sentence]
            shared: dict[Span, int] = {}
            for term in own:
                said = self._said_in[term]
                before = bisect_left(said, sentences[0].start, key=lambda span: span.start)
                for other in said[max(0, before - _EARLIER_SENTENCES) : before]:
                    shared[other] = shared.get(other, 0) + 1
            for other, count in sorted(shared.items(), key=lambda item: item[0].start):
                fits = len(self.encode(self._text(other)).ids) <= _EARLIER_TOKENS
                if count >= 2 and count / len(own) > best_share and fits:
                    best, best_share = other, count / len(own)
        return [self._added(f"reply: {self._text(best)}", "assistant")] if best else []


def _within(starts: list[int], span: Span) -> slice:
    return slice(bisect_left(starts, span.start), bisect_left(starts, span.end))
