"""Chooses the pieces of the record that the model reads beside a stretch of the reply."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from dlos.evidence.index import Index, Query, Scores
from dlos.record import Piece
from dlos.text import lexicon

_NAME = re.compile(lexicon.any_of(lexicon.words("name_keys")) + "$")
_OUTCOME = frozenset(lexicon.words("outcome_keys"))
_COVERED = 0.3
_NEIGHBOUR = 0.15
_ASKED = 0.3
_PINNED_SHARE = 0.4
_MISSES = 6
_COPIES = 64
_WHOLE = 1.25


class Selector:
    """Selects from one record. `cost` gives a piece's length in tokens."""

    def __init__(self, index: Index, cost: Callable[[Piece], int]) -> None:
        self.index = index
        self.cost = cost
        self.pieces = index.pieces
        self.characters = sum(len(piece.text) for piece in self.pieces)

    def select(
        self, queries: Iterable[Query], wanted: Iterable[Piece], budget: int, hints: Iterable[Scores] = ()
    ) -> list[Piece]:
        """Pieces in time order that cost at most `budget`, or all of them if that costs little more.

        The end of the conversation and `wanted` come first. Then the queries take turns, each
        picking the piece that best covers what its earlier picks left open. `hints` adds to each
        query's scores. Queries and hints are read only if there is a choice to make.
        """
        if self.characters <= 8 * budget and sum(map(self.cost, self.pieces)) <= budget * _WHOLE:
            return self.pieces
        chosen = _Chosen(self, int(budget * _PINNED_SHARE))
        for piece in self._latest():
            chosen.add(piece)
        chosen.budget = int(budget * 0.7)
        for piece in wanted:
            chosen.add(piece)
        chosen.budget = budget
        self._take_turns(chosen, [dict(query) for query in queries] or [{}], hints)
        return sorted(chosen.pieces, key=lambda piece: piece.position)

    def _take_turns(self, chosen: "_Chosen", queries: list[dict[str, float]], hints: Iterable[Scores]) -> None:
        scores = [self._spread(self.index.scores(query)) + self._background for query in queries]
        for own, hint in zip(scores, hints, strict=False):
            own += hint
        order = sorted([at for at, query in enumerate(queries) if query] or [0], key=lambda at: -scores[at].max())
        open_pieces = np.ones(len(self.pieces), bool)
        open_pieces[[piece.position for piece in chosen.pieces]] = False
        misses = copies = 0
        while misses < _MISSES:
            for at in order:
                if not open_pieces.any():
                    return
                best = int(np.where(open_pieces, scores[at], -1).argmax())
                open_pieces[best] = False
                if chosen.repeats(self.pieces[best]):  # copies cost nothing, so the budget would never end the turns
                    copies += 1
                    if copies > _COPIES:
                        open_pieces[self._copies[self.pieces[best].text]] = False
                if not chosen.add(self.pieces[best]):
                    misses += 1
                elif not self.pieces[best].key and self.pieces[best].rank > 1:
                    query = queries[at]
                    covered = {term: query[term] * (1 - _COVERED) for term in query.keys() & self.index.terms[best]}
                    scores[at] -= self.index.scores(covered)
                    query.update({term: query[term] * _COVERED for term in covered})

    @staticmethod
    def _spread(scores: Scores) -> Scores:
        """A sentence often leans on the one before or after it."""
        spread = scores.copy()
        spread[1:] += _NEIGHBOUR * scores[:-1]
        spread[:-1] += _NEIGHBOUR * scores[1:]
        return spread

    @cached_property
    def _background(self) -> Scores:
        """What counts for any claim: being recent, a fact or a call, or on the subject that the user raised."""
        asked = [piece for piece in self.pieces if piece.role == "user"][-3:]
        last = max(piece.turn for piece in self.pieces)
        prior = np.zeros(len(self.pieces), np.float32)
        for piece in self.pieces:
            if piece.role in ("user", "assistant", "call", "tool"):
                weight = 5 if piece.role == "user" or (piece.role == "call" and not piece.key) else 2
                weight += piece.role == "tool" and bool(_NAME.search(piece.key.lower()))
                prior[piece.position] = weight / (1 + 0.25 * (last - piece.turn))
            elif piece.role == "fact":
                prior[piece.position] = 3
        topic = {term: _ASKED for piece in asked for term in self.index.terms[piece.position]}
        return prior + np.minimum(self.index.scores(topic), 4)

    @cached_property
    def _copies(self) -> dict[str, list[int]]:
        """The positions of the passages with each text."""
        copies: dict[str, list[int]] = {}
        for piece in filter(_is_passage, self.pieces):
            copies.setdefault(piece.text, []).append(piece.position)
        return copies

    def _latest(self) -> list[Piece]:
        """The state, the user's last words, the last call and the assistant's last words."""
        last = self.index.latest
        return [
            *last.get("state", []),
            *last.get("user", [])[:-5:-1],
            *last.get("call", [])[:1],
            *last.get("assistant", [])[:-3:-1],
            *last.get("call", [])[1:6],
        ]

    def companions(self, piece: Piece) -> list[Piece]:
        """What a piece cannot be read without: its object's name, its call's name and the call's outcome."""
        found = []
        if piece.key:
            fields = self.index.groups[piece.group][:30]
            names = [other for other in fields if _NAME.search(other.key.lower())]
            found += names[:2] or fields[:1]
        elif piece.text.startswith("|"):  # a table's row needs its head
            start = piece.position
            while start and piece.position - start < 200 and self.pieces[start - 1].text.startswith("|"):
                start -= 1
            found.append(self.pieces[start])
        if piece.role in ("call", "tool"):
            first = piece.block - (piece.role == "tool")
            call, result = (self.index.blocks.get(block, []) for block in (first, first + 1))
            if call and result and (call[0].role, result[0].role) == ("call", "tool"):
                top = [other for other in result[:8] if other.group == result[0].group]
                outcome = [other for other in top if other.key.lower() in _OUTCOME]
                found += [call[0], *(outcome[:3] or result[:1])]
        return found


def _is_passage(piece: Piece) -> bool:
    return piece.role == "document" and not piece.key


class _Chosen:
    def __init__(self, selector: Selector, budget: int) -> None:
        self.selector = selector
        self.budget = budget
        self.spent = 0
        self.pieces: dict[Piece, None] = {}
        self.passages: set[str] = set()

    def repeats(self, piece: Piece) -> bool:
        """Whether the piece is a passage whose words are already taken."""
        return _is_passage(piece) and piece.text in self.passages

    def add(self, piece: Piece) -> bool:
        """Take the piece with its companions, unless they are over the budget."""
        if piece in self.pieces or self.repeats(piece):
            return True
        new = dict.fromkeys(other for other in (piece, *self.selector.companions(piece)) if other not in self.pieces)
        cost = sum(map(self.selector.cost, new))
        # However small the budget, the best piece is read.
        if self.spent + cost > self.budget and self.pieces:
            return False
        self.spent += cost
        self.pieces |= new
        self.passages.add(piece.text)
        return True
