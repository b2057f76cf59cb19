"""An index of the record's pieces by their terms and values."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from dlos.record import Piece, Record, Role
from dlos.text.reply import Claim
from dlos.text.terms import is_character, sentence_terms
from dlos.text.value import Day, Value

Scores = NDArray[np.float32]
Query = Mapping[str, float]

_CHARACTER = 0.35
_SENTENCE = 0.4
_GROUP = {True: 0.6, False: 0.15}  # a field belongs to its object more than a sentence to its paragraph


def value_terms(values: Iterable[Value], today: Day | None) -> set[str]:
    """Terms that are the same however the values are written: 两千五 and 2,500, or 7:30 pm and 19:30."""
    found = set()
    for value in values:
        size = value.unit.size if value.unit else 1
        for amount in (value.amount, value.upper):
            if amount is not None:
                found |= {f"#{float(amount):.12g}", f"#{float(amount * size):.12g}"}
        if value.day and (day := value.day.seen_from(today)).day:
            found.add(f"#day{day.day}")
        elif value.day and day.weekday is not None:
            found.add(f"#weekday{day.weekday}")
        found.update(f"#time{minutes}" for minutes in value.minutes)
        if value.key:
            found.add(f"#{value.key[-7:]}")
    return found


class Index:
    """Scores every piece of a record against a query. Rare terms weigh most."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.pieces = record.pieces
        self.terms = [piece.terms | value_terms(piece.values, record.today) for piece in self.pieces]
        self.size = sum(map(len, self.terms))
        self.postings: dict[str, list[int]] = defaultdict(list)
        self.groups: dict[int, list[Piece]] = defaultdict(list)
        self.blocks: dict[int, list[Piece]] = defaultdict(list)
        self.latest: dict[Role, list[Piece]] = {}
        """The pieces of each speaker's last document, fact, message or call."""
        for piece, found in zip(self.pieces, self.terms, strict=True):
            self.groups[piece.group].append(piece)
            self.blocks[piece.block].append(piece)
            self.latest[piece.role] = self.blocks[piece.block]
            for term in found:
                self.postings[term].append(piece.position)
        self.postings = dict(self.postings)
        self._group_of = np.array([piece.group for piece in self.pieces], np.intp)
        self._group_count = max(self.groups, default=0) + 1
        self._group_share = np.array([_GROUP[bool(piece.key)] for piece in self.pieces], np.float32)
        self._arrays: dict[str, tuple[NDArray[np.intp], NDArray[np.intp]]] = {}
        self._ranks: dict[str, int] = {}

    def weight(self, term: str) -> float:
        """How much the term says: its inverse document frequency."""
        rarity = math.log1p((len(self.pieces) + 4) / (len(self.postings.get(term, ())) + 0.5))
        return rarity * (_CHARACTER if is_character(term) else 1)

    def best_rank(self, term: str) -> int:
        """The rank of the most believed piece that has the term, or -1 if none has it."""
        if term not in self._ranks:
            self._ranks[term] = max((self.pieces[at].rank for at in self.postings.get(term, ())), default=-1)
        return self._ranks[term]

    def query(self, claim: Claim, prose: str) -> dict[str, float]:
        """A claim's terms and values, and at less weight the rest of its sentence."""
        query = {term: _SENTENCE for term, _, _ in sentence_terms(prose[claim.sentence.start : claim.sentence.end])}
        return query | dict.fromkeys(claim.terms | value_terms(claim.values, self.record.today), 1.0)

    def scores(self, query: Query) -> Scores:
        """Each piece's score: the terms that it has, plus a share of those that its group has."""
        own = np.zeros(len(self.pieces), np.float32)
        shared = np.zeros(self._group_count, np.float32)
        for term in sorted(query.keys() & self.postings.keys()):  # a fixed order, so that sums repeat exactly
            if term not in self._arrays:
                at = np.array(self.postings[term], np.intp)
                self._arrays[term] = at, self._group_of[at]
            at, groups = self._arrays[term]
            weight = query[term] * self.weight(term)
            own[at] += weight
            shared[groups] += weight
        return own + self._group_share * shared[self._group_of]

    def search(self, query: Query, limit: int) -> list[Piece]:
        """The pieces that match the query best, the best first. Of equals, the later comes first."""
        scores = self.scores(query)
        floor = np.partition(scores, -limit)[-limit] if limit < len(scores) else 0
        found = np.flatnonzero(scores >= floor if floor else scores > 0)[::-1]
        return [self.pieces[at] for at in found[np.argsort(-scores[found], kind="stable")[:limit]]]
