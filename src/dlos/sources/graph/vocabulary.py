"""What is known of common properties and units, from `vocabulary.toml`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dlos.sources.graph.names import property_key
from dlos.text import lexicon
from dlos.text.amounts import UNIT_NAMES
from dlos.text.script import fold
from dlos.text.value import UNITS, Unit

_TABLE = lexicon.packaged("dlos.sources.graph", "vocabulary.toml")
_UNITS = (
    UNIT_NAMES
    | lexicon.meanings("currency_signs")
    | {code: unit for unit, codes in _TABLE["units"].items() for code in codes.split()}
)
_BRACKETED = re.compile(r"(.+?) *[(（\[]([^()（）]+)[)）\]]")
_SUFFIXED = re.compile(rf"(.+?)(?: in)? ({lexicon.any_of(_UNITS)})")


@dataclass(frozen=True, eq=False)
class Relation:
    """A common property. `vocabulary.toml` explains the fields."""

    names: Sequence[str] = ()
    said: Sequence[str] = ()
    inverse: Sequence[str] = ()
    wikidata: str = ""
    single: bool = False
    timeless: bool = False
    drifts: bool = False

    @property
    def shown(self) -> tuple[str, ...]:
        """Its first name in each language."""
        return tuple({name.isascii(): name for name in reversed(self.names)}.values())

    @property
    def keys(self) -> set[str]:
        """The keys of all words that a claim may use for it."""
        return {property_key(name) for name in (*self.names, *self.said)}


RELATIONS = {name: Relation(**fields) for name, fields in _TABLE["relations"].items()}
UNKNOWN = Relation()
INVERSES = {property_key(word): property_key(known.names[0]) for known in RELATIONS.values() for word in known.inverse}
_BY_NAME = {property_key(name): known for known in RELATIONS.values() for name in known.names}


def relation_named(names: Iterable[str]) -> Relation:
    """The common property that bears one of the names, or `UNKNOWN`."""
    return next((_BY_NAME[name] for name in map(property_key, names) if name in _BY_NAME), UNKNOWN)


def unit_named(name: str) -> Unit | None:
    """The unit with this name, sign or code."""
    return UNITS.get(_UNITS.get(fold(name).strip(), ""))


def split_unit(name: str) -> tuple[str, str]:
    """A property's name and the unit that ends it, if any: "weight (kg)", "weight in kg" or "weight kg"."""
    if (bracketed := _BRACKETED.fullmatch(name)) and unit_named(bracketed[2]):
        return bracketed[1], bracketed[2]
    suffixed = _SUFFIXED.fullmatch(fold(name))
    # A "model year" is not counted in years, as "warranty years" are.
    if suffixed and suffixed[2] not in ("year", "month", "week", "day"):
        return suffixed[1], suffixed[2]
    return name, ""
