"""What a statement says, in a form to reason over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from dlos.record import Role
from dlos.text.value import Value
from dlos.types import Evidence

Words = tuple[str, ...]
Source = Role | Literal["library", "file", "reply"]
Aspect = Literal["plain", "having", "done", "passive", "undergone", "ongoing"]
"""As in "pays", "has a car", "has paid", "is paid", "has been paid" and "is paying"."""

ANYONE, USER, ASSISTANT, BE = "<x>", "<user>", "<assistant>", "<be>"
CAN, MUST, WILL = MODALS = "<can>", "<must>", "<will>"


@dataclass(frozen=True, slots=True)
class Atom:
    """A proposition: its subject's words, then its predicate's, then any modal."""

    words: Words
    aspect: Aspect = field(default="plain", compare=False)


@dataclass(frozen=True, slots=True)
class Measure:
    """A quantity, compared with a value or with another quantity."""

    words: Words
    op: str
    other: Value | Words
    single: bool = field(default=True, compare=False)
    """Whether the quantity has one value only. "You paid $5" leaves room for "you paid $9"."""


@dataclass(frozen=True, slots=True)
class Join:
    """Formulas under a connective."""

    op: Literal["not", "and", "or", "=>"]
    parts: tuple["Formula", ...]


Leaf = Atom | Measure
Formula = Atom | Measure | Join
TRUE, FALSE = Join("and", ()), Join("not", (Join("and", ()),))


@dataclass(frozen=True, slots=True)
class Quantified:
    """All or some of a kind are so. Both formulas have `ANYONE` for their subject."""

    every: bool
    kind: Formula
    body: Formula

    @property
    def matrix(self) -> Formula:
        return implies(self.kind, self.body) if self.every else both(self.kind, self.body)


Meaning = Formula | Quantified


@dataclass(frozen=True, slots=True, eq=False)
class Premise:
    """Something that is taken as true, and who said it."""

    meaning: Meaning
    role: Source
    evidence: Evidence
    rule: bool = False
    firm: bool = True
    """Whether it can settle a claim alone. If not, it only meets the conditions of rules."""


def negated(formula: Formula) -> Formula:
    return formula.parts[0] if isinstance(formula, Join) and formula.op == "not" else Join("not", (formula,))


def both(*parts: Formula) -> Formula:
    return parts[0] if len(parts) == 1 else Join("and", parts)


def either(*parts: Formula) -> Formula:
    return parts[0] if len(parts) == 1 else Join("or", parts)


def implies(condition: Formula, result: Formula) -> Formula:
    return Join("=>", (condition, result))


def opposite(meaning: Meaning) -> Meaning:
    """The negation of any meaning."""
    if isinstance(meaning, Quantified):
        return Quantified(not meaning.every, meaning.kind, negated(meaning.body))
    return negated(meaning)


def leaves(meaning: Meaning, positive: bool = True) -> Iterator[tuple[Leaf, bool]]:
    """Each atom and measure, and whether it stands under an even number of negations."""
    if isinstance(meaning, Quantified):
        yield from leaves(meaning.matrix, positive)
    elif isinstance(meaning, Join):
        for at, part in enumerate(meaning.parts):
            yield from leaves(part, positive != (meaning.op in ("not", "=>") and at == 0))
    else:
        yield meaning, positive


def as_literal(meaning: Meaning) -> tuple[Leaf, bool] | None:
    """The leaf and its sign, if the meaning is no more than that."""
    inner = meaning.parts[0] if isinstance(meaning, Join) and meaning.op == "not" else meaning
    return (inner, inner is meaning) if isinstance(inner, Atom | Measure) else None


def conjuncts(meaning: Meaning) -> list[Meaning]:
    """The things that the meaning asserts side by side."""
    if isinstance(meaning, Join) and meaning.op == "and":
        return [inner for part in meaning.parts for inner in conjuncts(part)]
    return [meaning]


def mapped(formula: Formula, change: Callable[[Leaf], Formula]) -> Formula:
    """The formula with each leaf changed."""
    if isinstance(formula, Join):
        return Join(formula.op, tuple(mapped(part, change) for part in formula.parts))
    return change(formula)


def about(formula: Formula, subject: Words) -> Formula:
    """The formula with the subject in the place of `ANYONE`."""
    if isinstance(formula, Join):
        return Join(formula.op, tuple([about(part, subject) for part in formula.parts]))
    if formula.words[0] != ANYONE:
        return formula
    words = subject + formula.words[1:]
    return Atom(words, formula.aspect) if isinstance(formula, Atom) else replace(formula, words=words)
