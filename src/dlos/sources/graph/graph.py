"""What the judge needs of a graph."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import NamedTuple

from dlos.sources.graph.vocabulary import Relation
from dlos.text.value import Value

Things = Mapping[str, bool]
"""The IRIs that a name may mean, each with whether it is a likely meaning."""


class Property(NamedTuple):
    iri: str
    names: tuple[str, ...]
    relation: Relation
    single: bool
    """Whether it is known to have one value for each thing."""
    unit: str = ""


class Statement(NamedTuple):
    """One value of a property: a thing, a typed value, text, or, with none of them, a value that is not known."""

    subject: str
    names: tuple[str, ...] = ()
    """The thing's labels, or the value as written."""
    thing: str = ""
    value: Value | None = None
    current: bool = True


class TooMany(Exception):
    """A query has more rows than are read, so nothing follows from what is missing."""


class Graph(ABC):
    """A graph. Remote ones raise `Unavailable`."""

    @abstractmethod
    def things(self, names: Collection[str]) -> Mapping[str, Things]:
        """What the names may mean, by their `key`."""

    @abstractmethod
    def properties(self, names: Collection[str], subjects: Collection[str]) -> Mapping[str, Collection[Property]]:
        """The subjects' properties that the names may mean, by their `property_key`."""

    @abstractmethod
    def statements(self, subjects: Collection[str], about: Property) -> list[Statement]:
        """All values that the subjects have for the property."""

    @abstractmethod
    def one_each(self, about: Property) -> bool:
        """Whether the data shows that things have just one value for a property of numbers or dates."""

    @abstractmethod
    def rivals(self, actual: str, claimed: Collection[str], typed: bool) -> bool:
        """Whether a claimed thing is of the actual one's kind, and none is the same, a part of it or around it.

        Two things without a type count as alike, unless `typed`.
        """

    @abstractmethod
    def cite(self, subject: str) -> str:
        """Where a statement about the subject can be found."""
