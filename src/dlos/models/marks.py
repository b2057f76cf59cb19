"""Marks: what exact methods know about each token, given to the model as learned vectors.

A token has one mark in each column. Changing what a mark means needs a newly trained adapter.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from dlos.evidence.align import Alignment
from dlos.evidence.dossier import Dossier
from dlos.record import Piece, Role
from dlos.text.compare import Match
from dlos.text.derive import derivations
from dlos.text.terms import is_character, sentence_terms, terms
from dlos.text.value import Value
from dlos.types import Span

Marks = NDArray[np.int64]

SPEAKER, WORD, PHRASE, SUPPORT, RIVAL = range(5)
COLUMNS = 5
PER_COLUMN = 12
SPEAKERS = {name: at + 1 for at, name in enumerate((*get_args(Role), "reply"))}

# WORD, in the reply: where the best source of the word is. In the record: whether the reply has it.
_NOWHERE, _CHARACTER_ONLY, _ASSISTANT, _USER, _UNSELECTED, _SELECTED, _NOT_IN_REPLY, _IN_REPLY = range(1, 9)
# SUPPORT, in the reply: who gives the value. In the record: whether it is the one that agrees.
_NO_SOURCE, _DERIVED, _SAID_BEFORE, _USER_SAID, _FITS, _EQUAL, _OTHER_VALUE, _AGREES = range(1, 9)
# RIVAL, in the reply: how well another value fits its words. In the record: being that value.
_WEAK, _STRONG, _IS_RIVAL = range(1, 4)

_STRONG_FIT = 0.3
_OPERANDS = 12


class Marker:
    """Marks the tokens of one window: some sentences of the reply, and the pieces selected for them."""

    def __init__(self, dossier: Dossier, text: str, alignments: Sequence[Alignment], pieces: Sequence[Piece]) -> None:
        self.index = dossier.index
        self.alignments = alignments
        self.pieces = pieces
        self.reply_terms = terms(text)
        self.selected_terms = {term for piece in pieces if piece.rank > 1 for term in piece.terms}
        self.agreeing = {(a.support.piece, a.support.value) for a in alignments if a.support}
        self.rivals = {(a.rival.piece, a.rival.value) for a in alignments if a.rival and a.rivalled}

    def piece(self, piece: Piece, offsets: Sequence[tuple[int, int]]) -> Marks:
        """Marks for the tokens of a piece of the record."""
        chars = _by_character(piece.text, self._record_word)
        for value in piece.values:
            chars[value.start : value.end, SUPPORT] = _AGREES if (piece, value) in self.agreeing else _OTHER_VALUE
            chars[value.start : value.end, RIVAL] = _IS_RIVAL * ((piece, value) in self.rivals)
        return _by_token(chars, offsets, piece.role)

    def sentence(self, text: str, span: Span, offsets: Sequence[tuple[int, int]]) -> Marks:
        """Marks for the tokens of a sentence of the reply."""
        chars = _by_character(text, self._reply_word)
        for alignment in self.alignments:
            if span.covers(value := alignment.value):
                where = slice(value.start - span.start, value.end - span.start)
                chars[where, SUPPORT] = self._support(alignment)
                if alignment.rival and alignment.rivalled:
                    chars[where, RIVAL] = _STRONG if alignment.rival.fit >= _STRONG_FIT else _WEAK
        return _by_token(chars, offsets, "reply")

    def _record_word(self, term: str) -> int:
        return _IN_REPLY if term in self.reply_terms and not is_character(term) else _NOT_IN_REPLY

    def _reply_word(self, term: str) -> int:
        rank = self.index.best_rank(term)
        if rank < 0:
            return _NOWHERE
        if is_character(term):
            return _CHARACTER_ONLY
        return _SELECTED if term in self.selected_terms else (_ASSISTANT, _USER, _UNSELECTED)[min(rank, 2)]

    def _support(self, alignment: Alignment) -> int:
        support = alignment.support
        if support and support.piece.rank > 1:
            return _EQUAL if support.match == Match.EQUAL else _FITS
        if support and support.piece.rank:
            return _USER_SAID
        if any(derivations(alignment.value, self._operands(alignment))):
            return _DERIVED
        return _SAID_BEFORE if support else _NO_SOURCE

    def _operands(self, alignment: Alignment) -> list[Value]:
        """The reply's nearest values, then those of the pieces that share most words with the claim."""
        value = alignment.value
        own = sorted((a.value for a in self.alignments if a.value != value), key=lambda v: abs(v.start - value.start))
        sources = [piece for piece in reversed(self.pieces) if piece.rank and piece.values]
        sources.sort(key=lambda piece: -len(piece.terms & alignment.claim.terms) - 2 * (piece.role == "user"))
        return own[: _OPERANDS // 2] + [value for piece in sources for value in piece.values][:_OPERANDS]


def plain(count: int, speaker: str = "") -> Marks:
    """Marks for tokens that DLOS adds, such as separators."""
    marks = np.zeros((count, COLUMNS), np.int64)
    marks[:, SPEAKER] = SPEAKERS.get(speaker, 0)
    return marks


def finished(marks: Marks, ids: Sequence[int], reply_start: int) -> Marks:
    """Mark the runs of three tokens that reply and record share, and number the marks across columns."""
    runs = list(zip(ids, ids[1:], ids[2:], strict=False))
    shared = set(runs[: max(0, reply_start - 2)]) & set(runs[reply_start:])
    for at, run in enumerate(runs):
        if run in shared:
            marks[at : at + 3, PHRASE] = 1 + (at >= reply_start)
    return marks + np.arange(COLUMNS) * PER_COLUMN


def _by_character(text: str, word_mark: Callable[[str], int]) -> Marks:
    """Marks in which each character has the highest word mark among its terms."""
    words = [0] * len(text)
    for mark, start, end in sorted((word_mark(term), start, end) for term, start, end in sentence_terms(text)):
        words[start:end] = [mark] * (end - start)
    chars = np.zeros((len(text), COLUMNS), np.int64)
    chars[:, WORD] = words
    return chars


def _by_token(chars: Marks, offsets: Iterable[tuple[int, int]], speaker: str) -> Marks:
    """Each token takes the highest mark among the characters from its start to the next token's."""
    starts = [min(start, len(chars) - 1) for start, _ in offsets]
    if not starts:
        return plain(0)
    marks: Marks = np.maximum.reduceat(chars, starts)
    marks[:, SPEAKER] = SPEAKERS[speaker]
    return marks
