"""Pairs each value in a claim with the record's values for the same thing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from dlos.evidence.index import Index, value_terms
from dlos.record import Piece
from dlos.text.compare import Match, compare
from dlos.text.reply import Claim, Reply
from dlos.text.terms import located_terms
from dlos.text.value import Value
from dlos.text.values import moved

_PHRASE_END = re.compile(r"[,;] |[，；、|]|,(?!\d)| and | but | while |而")
_SAME_SENTENCE = 0.5
_SAME_OBJECT = 0.8
_SAME_PARAGRAPH = 0.2
_CANDIDATES = 24
_GROUP_REACH = 30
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
    today = index.record.today
    sentence = reply.prose[claim.sentence.start : claim.sentence.end]
    about = _surroundings(sentence, moved(value, -claim.sentence.start))
    about = {term: closeness * index.weight(term) for term, closeness in about.items()}
    same = index.search(dict.fromkeys(value_terms([value], today), 1.0), _CANDIDATES)
    recent = index.pieces[-_CANDIDATES:]  # a reply in another language shares no words with its source
    counterparts = [
        Counterpart(piece, other, match, _fit(about, piece, other, index))
        for piece in dict.fromkeys([*near, *same, *recent])
        for other in piece.values
        if (match := compare(value, other, today))
    ]
    agreeing = [other for other in counterparts if other.match >= Match.FITS]
    differing = [other for other in counterparts if other.match == Match.DIFFERENT and other.piece.rank]
    return Alignment(
        claim,
        value,
        max(agreeing, key=lambda c: (min(c.piece.rank, 2), c.fit, c.match, c.piece.position), default=None),
        max(differing, key=lambda c: (c.fit, c.value.kind == value.kind, c.piece.position), default=None),
    )


@lru_cache(maxsize=1 << 10)
def _surroundings(text: str, value: Value) -> dict[str, float]:
    """The words around a value: 1 for those in its own phrase, less for the rest of its sentence."""
    cuts = [match.end() for match in _PHRASE_END.finditer(text)]
    start = max((cut for cut in cuts if cut <= value.start), default=0)
    end = min((cut for cut in cuts if cut >= value.end), default=len(text))
    found: dict[str, float] = {}
    for term, at, _ in located_terms(text):
        if not value.start <= at < value.end:
            found[term] = max(found.get(term, 0), 1 if start <= at < end else _SAME_SENTENCE)
    return found


def _fit(about: dict[str, float], piece: Piece, value: Value, index: Index) -> float:
    theirs = _surroundings(piece.text, value)
    group = index.groups[piece.group]
    if len(group) > _GROUP_REACH:
        group = [
            other for other in index.pieces[max(0, piece.position - 5) : piece.position] if other.group == piece.group
        ]
    shared = _SAME_OBJECT if piece.key else _SAME_PARAGRAPH
    elsewhere = {term for other in group if other is not piece for term in other.terms & about.keys()}
    score = sum(weight * theirs.get(term, shared * (term in elsewhere)) for term, weight in about.items())
    return score / sum(about.values()) if about else 0.0
