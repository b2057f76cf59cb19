"""Pairs each value in a claim with the record's values for the same thing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from dlos.evidence.index import Index, value_terms
from dlos.record import Piece
from dlos.text.compare import Match, compare
from dlos.text.reply import Claim, Reply
from dlos.text.terms import sentence_terms
from dlos.text.value import Value

_PHRASE_END = re.compile(r"[,;] |[，；、|]|,(?!\d)| and | but | while |而")
_SAME_SENTENCE = 0.5
_SAME_OBJECT = 0.8
_SAME_PARAGRAPH = 0.2
_CANDIDATES = 24
_GROUP_REACH = 30
_PIECES_BEFORE = 5
_CLEAR_LEAD = 1.25


class Counterpart(NamedTuple):
    """A value in the record. `fit` is the share, 0 to 1, of the claim's words that stand near it."""

    piece: Piece
    value: Value
    match: Match
    fit: float


@dataclass(frozen=True, slots=True)
class Alignment:
    """What the record says of one value in a claim."""

    claim: Claim
    value: Value
    support: Counterpart | None
    """The agreeing value that is most believed and fits best."""
    rival: Counterpart | None
    """The differing value that fits best, in a source that counts as evidence."""

    @property
    def is_specific(self) -> bool:
        """Whether the value needs a source. "Today" and "Monday" are too often small talk."""
        day = self.value.day
        return not day or any((day.year, day.month, day.day))

    @property
    def is_sourced(self) -> bool:
        """Whether anyone but the assistant gave this value."""
        return bool(self.support and self.support.piece.rank)

    @property
    def rivalled(self) -> bool:
        """Whether the record gives the thing in the claim another value, whatever else has this one."""
        if self.rival is None or not self.rival.fit:
            return False
        support = self.support
        if support is None or not support.piece.rank:
            return True
        return self.rival.fit > support.fit * _CLEAR_LEAD + 0.01


def align(reply: Reply, index: Index) -> list[Alignment]:
    """An alignment for every value in the reply."""
    found = []
    for claim in reply.claims:
        if claim.values:
            near = index.search(index.query(claim, reply.prose), _CANDIDATES)
            found += [_align(reply, claim, value, near, index) for value in claim.values]
    return found


def by_claim(alignments: Sequence[Alignment]) -> dict[int, list[Alignment]]:
    """Alignments by the start of their claim."""
    found: dict[int, list[Alignment]] = {}
    for alignment in alignments:
        found.setdefault(alignment.claim.start, []).append(alignment)
    return found


def _align(reply: Reply, claim: Claim, value: Value, near: Sequence[Piece], index: Index) -> Alignment:
    today, sentence = index.record.today, claim.sentence
    words = _surroundings(
        reply.prose[sentence.start : sentence.end], value.start - sentence.start, value.end - sentence.start
    )
    about = {term: closeness * index.weight(term) for term, closeness in words.items()}
    same = index.search(dict.fromkeys(value_terms([value], today), 1.0), _CANDIDATES)
    recent = index.pieces[-_CANDIDATES:]  # a reply in another language shares no words with its source
    counterparts: list[Counterpart] = []
    for piece in dict.fromkeys([*near, *same, *recent]):
        if related := [(other, match) for other in piece.values if (match := compare(value, other, today))]:
            fit = _fitter(about, piece, index)
            counterparts += [Counterpart(piece, other, match, fit(other)) for other, match in related]
    agreeing = [other for other in counterparts if other.match >= Match.FITS]
    differing = [other for other in counterparts if other.match == Match.DIFFERENT and other.piece.rank]
    return Alignment(
        claim,
        value,
        max(agreeing, key=lambda c: (min(c.piece.rank, 2), c.fit, c.match, c.piece.position), default=None),
        max(differing, key=lambda c: (c.fit, c.value.kind == value.kind, c.piece.position), default=None),
    )


@lru_cache(maxsize=1 << 11)
def _surroundings(text: str, start: int, end: int) -> dict[str, float]:
    """The words around a value: 1 for those in its own phrase, less for the rest of its sentence."""
    cuts = [match.end() for match in _PHRASE_END.finditer(text)]
    opens = max((cut for cut in cuts if cut <= start), default=0)
    closes = min((cut for cut in cuts if cut >= end), default=len(text))
    others = [(term, at) for term, at, _ in sentence_terms(text) if not start <= at < end]
    return {term: _SAME_SENTENCE for term, _ in others} | {term: 1 for term, at in others if opens <= at < closes}


def _fitter(about: dict[str, float], piece: Piece, index: Index) -> Callable[[Value], float]:
    """Gives, for a value in the piece, the share of the weighted words in `about` that stand near it."""
    group = index.groups[piece.group]
    if len(group) > _GROUP_REACH:
        before = index.pieces[max(0, piece.position - _PIECES_BEFORE) : piece.position]
        group = [other for other in before if other.group == piece.group]
    words = frozenset(about)
    elsewhere = set().union(*(words & other.terms for other in group if other is not piece))
    shared, own, total = _SAME_OBJECT if piece.key else _SAME_PARAGRAPH, piece.terms, sum(about.values())
    found = [(term, w, shared * (term in elsewhere)) for term, w in about.items() if term in own or term in elsewhere]

    def fit(value: Value) -> float:
        if not found:
            return 0.0
        closeness = _surroundings(piece.text, value.start, value.end).get
        return sum([weight * closeness(term, otherwise) for term, weight, otherwise in found]) / total

    return fit
