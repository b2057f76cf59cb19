"""What exact methods can say of a claim's support in a record."""

import re
from collections.abc import Sequence

from dlos.checks.base import Clearance
from dlos.evidence.align import Alignment, by_claim
from dlos.evidence.index import Index
from dlos.record import Piece
from dlos.text import lexicon
from dlos.text.compare import converted, rounds_to
from dlos.text.reply import Claim
from dlos.text.script import fold
from dlos.text.terms import NEGATION, terms
from dlos.types import Code

FACT_CODES: tuple[Code, ...] = ("refuted", "unsupported", "miscalculation")

_COVERED = 0.15
_SEARCHED = 6
_BOUND_WORD = re.compile(lexicon.any_of([*lexicon.meanings("bounds_before"), *lexicon.meanings("bounds_after")]))


def true_bounds(alignments: Sequence[Alignment]) -> list[Clearance]:
    """A clearance for each claim whose one value is a bound that the record bears out."""
    return [clearance for own in by_claim(alignments).values() if len(own) == 1 and (clearance := _true_bound(own[0]))]


def _true_bound(alignment: Alignment) -> Clearance | None:
    """Clear "more than 20 million" where the source says the same of 21.85 million. The model cannot compare."""
    claim, value, support, rival = alignment.claim, alignment.value, alignment.support, alignment.rival
    if value.bound in ("exact", "at_most") or not support or support.piece.rank < 2:  # "up to" sets a limit
        return None
    source = support.value
    if (
        source.bound not in ("exact", "about")
        or source.amount is None
        or source.upper
        or (rival and rival.fit >= support.fit)
    ):
        return None
    around = f"{claim.text[: value.start - claim.start]} {claim.text[value.end - claim.start :]}"
    rest = _BOUND_WORD.sub(" ", fold(around))
    # Chinese drops words from the middle of a name, so characters are compared and not their pairs.
    said = {term for term in terms(rest) if term.isascii() or len(term) == 1}
    same_words = said and said <= support.piece.terms and not NEGATION.search(f"{rest} {fold(support.piece.text)}")
    if same_words and rounds_to(converted(source, source.amount, value), value):
        return Clearance(span=claim, evidence=[support.piece.evidence], codes=FACT_CODES)
    return None


def backing(index: Index, claim: Claim, alignments: Sequence[Alignment], covered: float = _COVERED) -> list[Piece]:
    """The pieces that a claim rests on, should no check find fault with it."""
    if pieces := [a.support.piece for a in alignments if a.support and a.is_sourced and a.is_specific]:
        return list(dict.fromkeys(pieces))
    weight = sum(map(index.weight, sorted(claim.terms)))
    for piece in index.search(dict.fromkeys(claim.terms, 1.0), _SEARCHED):
        if piece.rank and sum(map(index.weight, sorted(claim.terms & piece.terms))) >= covered * weight:
            return [piece]
    return []
