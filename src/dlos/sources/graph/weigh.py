"""Judges one triple against a graph's statements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dlos.sources.graph.grammar import Triple
from dlos.sources.graph.graph import Graph, Property, Statement, Things
from dlos.sources.graph.names import key
from dlos.sources.graph.values import agrees, as_date
from dlos.sources.graph.vocabulary import UNKNOWN


class Ruling(NamedTuple):
    """Whether a triple holds, and the statements that show it."""

    holds: bool | None
    statements: Sequence[Statement] = ()


@dataclass(frozen=True)
class Linked:
    """A triple whose words were found in the graph."""

    triple: Triple
    subjects: Things
    about: Property
    objects: Things

    def weigh(self, graph: Graph) -> Ruling:
        """Of namesakes, one that fits exactly is the one meant. Otherwise all likely ones must give the same answer."""
        by_subject: dict[str, list[Statement]] = {subject: [] for subject in self.subjects}
        for statement in graph.statements(self.subjects, self.about):
            by_subject[statement.subject].append(statement)
        rulings = {subject: self._of_one(graph, own, self.subjects[subject]) for subject, own in by_subject.items()}
        likely = [ruling for subject, ruling in rulings.items() if self.subjects[subject]]
        value = self.triple.object.value
        loose = value and (value.bound not in ("exact", "about") or value.upper)
        if not loose and any(ruling.holds for ruling in rulings.values()):
            likely = [ruling for ruling in likely if ruling.holds or self.triple.negated]
        found = {ruling.holds for ruling in likely}
        if found not in ({True}, {False}):
            return Ruling(None)
        return Ruling(found == {not self.triple.negated}, [one for ruling in likely for one in ruling.statements])

    def _of_one(self, graph: Graph, statements: list[Statement], likely: bool) -> Ruling:
        """Whether one subject has the value, whatever the claim's negation."""
        if self.triple.sole and (len(statements) > 1 or not (self.about.single or self.triple.object.value)):
            return Ruling(None)
        if self.triple.past and not self._is_timeless(statements):
            happened = self.triple.shape == "events" and self.about.relation is UNKNOWN
            fitting = [one for one in statements if (one.thing if happened else not one.current) and self._fits(one)]
            return Ruling(True, fitting) if fitting else Ruling(None)
        current = [one for one in statements if one.current]
        if fitting := [one for one in current if self._fits(one)]:
            return Ruling(True, fitting)
        if likely and current and self._excludes(graph, current, statements):
            return Ruling(False, current)
        return Ruling(None)

    def _is_timeless(self, statements: list[Statement]) -> bool:
        return self.about.relation.timeless or any(one.value and one.value.day for one in statements)

    def _fits(self, statement: Statement) -> bool | None:
        said = self.triple.object
        if said.value and statement.value:
            return agrees(said.value, statement.value, self.about.relation.drifts)
        named = key(said.text) in map(key, statement.names) and said.text and not said.value
        return True if statement.thing in self.objects or (named and not statement.value) else None

    def _excludes(self, graph: Graph, current: list[Statement], statements: list[Statement]) -> bool:
        value = self.triple.object.value
        if not value:
            claimed = [thing for thing, likely in self.objects.items() if likely]
            actual = current[0].thing if len(current) == 1 else ""
            return bool(self.about.single and actual and claimed) and graph.rivals(actual, claimed, self.triple.inside)
        if any(self._fits(one) is not False for one in current):
            return False
        if self.triple.shape == "events" and as_date(value) and not self._is_timeless(current):  # "population in 2020"
            return False
        if value.bound in ("exact", "about") and any(map(self._fits, statements)):  # an old figure is not a false one
            return False
        distinct = {(one.value.amount, one.value.day, one.value.key) for one in current if one.value}
        return (len(distinct) == 1 or self.about.relation.drifts) and (self.about.single or graph.one_each(self.about))
