"""Proves that a reply gives a source's figure in the wrong unit. The model sees the same digits and passes it."""

from collections.abc import Iterator

from dlos.checks.base import Candidate
from dlos.checks.doubts import conflict_with
from dlos.checks.messages import say
from dlos.evidence.align import Alignment, Counterpart
from dlos.evidence.dossier import Dossier
from dlos.record import Piece
from dlos.text import lexicon
from dlos.text.amounts import UNIT_NAMES
from dlos.text.script import fold
from dlos.text.terms import NEGATION
from dlos.text.value import SHARED_SIGNS, UNITS, Unit

_CONFIDENCE = 0.9
_SAME_THING = 0.5
_FIELDS_SEARCHED = 60
_CURRENCY_KEYS = tuple(lexicon.words("currency_keys"))


def wrong_units(dossier: Dossier) -> Iterator[Candidate]:
    """A proof for each amount that a source has only in another currency or unit."""
    for alignment in dossier.alignments:
        claim, value = alignment.claim, alignment.value
        if value.unit and (pieces := _other_unit(dossier, alignment, value.unit)):
            if claim.question or NEGATION.search(fold(claim.text)):
                continue
            yield Candidate(
                code=conflict_with(pieces[0]),
                span=value,
                confidence=_CONFIDENCE,
                message=say("wrong-unit", dossier.reply.language),
                evidence=[piece.evidence for piece in pieces],
                kind=value.category,
            )


def _other_unit(dossier: Dossier, alignment: Alignment, unit: Unit) -> list[Piece]:
    """The pieces that give the figure and its unit, if that is not the reply's."""
    source = alignment.support if alignment.is_sourced else alignment.rival
    if source is None or not _has_figure(source, alignment):
        return []
    pieces, theirs = [source.piece], source.value.unit
    if source.piece.key and not theirs and unit.dimension == "money" and (field := _currency(dossier, source.piece)):
        pieces.append(field)
        theirs = UNITS.get(UNIT_NAMES.get(fold(field.text[len(field.key) + 1 :]).strip(), ""))
    elif alignment.is_sourced:
        return []
    return pieces if theirs and _differ(unit, theirs) else []


def _has_figure(source: Counterpart, alignment: Alignment) -> bool:
    """Whether a believed source has the same digits. Other than prices, they often recur by chance."""
    mine, theirs = alignment.value, source.value
    same = (mine.amount, mine.upper) == (theirs.amount, theirs.upper)
    return same and source.piece.rank > 1 and (mine.kind == "money" or source.fit >= _SAME_THING)


def _currency(dossier: Dossier, amount: Piece) -> Piece | None:
    """The one field beside an amount that names a currency."""
    fields = dossier.index.groups[amount.group][:_FIELDS_SEARCHED]
    named = [field for field in fields if any(key in field.key.lower() for key in _CURRENCY_KEYS)]
    return named[0] if len(named) == 1 else None


def _differ(one: Unit, other: Unit) -> bool:
    alike = one == other or SHARED_SIGNS & {(one.name, other.name), (other.name, one.name)}
    return one.dimension == other.dimension and not alike
