"""Calculations, and the parts that an operand can play in one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from math import log2
from typing import Literal, NamedTuple

from dlos.checks.arithmetic.figures import Figure
from dlos.text.compare import converted
from dlos.text.value import Value

Role = Literal["like", "factor", "percent", "other"]
"""An amount of the figure's own kind, a count to multiply by, a percentage, or a term of a ratio."""

TIER_COST = (0.0, 0.5, 1.0, 2.5)
PER_ROLE = 8
_LATER_COST = 1.0
_LARGEST_COUNT = 100


class Term(NamedTuple):
    """A calculation. `formula` has a "{}" for each operand, and `operation` names its last step."""

    amount: Decimal
    cost: float
    operands: tuple[Figure, ...]
    used: int
    """A bit for each operand, so that none is used twice."""
    formula: str = "{}"
    operation: str = ""
    steps: int = 0

    def __str__(self) -> str:
        return self.formula.format(*(operand.text for operand in self.operands))

    @property
    def first(self) -> Figure:
        return self.operands[0]

    @property
    def bracketed(self) -> str:
        return f"({self.formula})" if self.operation in ("+", "−") else self.formula

    def then(self, operation: str, other: "Term", amount: Decimal, cost: float, shape: str = "") -> "Term":
        """This calculation taken one step further, at an extra cost."""
        left = self.formula if operation in ("+", "−") else self.bracketed
        return Term(
            amount,
            self.cost + other.cost + cost,
            self.operands + other.operands,
            self.used | other.used,
            (shape or f"{{}} {operation} {{}}").format(left, other.bracketed),
            operation,
            self.steps + other.steps + 1,
        )


def is_ratio(figure: Figure) -> bool:
    """Whether the figure is a percentage or a multiple."""
    return figure.value.kind == "percent" or figure.value.counter in ("倍", "times", "fold")


def is_like(one: Figure, other: Figure) -> bool:
    """Whether two figures measure the same kind of thing. A bare number may have left its unit unsaid."""
    a, b = one.value, other.value
    if one.implied or other.implied or "percent" in (a.kind, b.kind):
        return a.kind == b.kind == "percent"
    if a.unit and b.unit:
        names = {a.unit.name, b.unit.name} - {"cent"}
        return a.unit.dimension == b.unit.dimension and (a.kind != "money" or len(names) < 2)
    if not (a.unit or b.unit):
        moneys = {"money" in figure.before for figure in (one, other) if _is_field(figure)}
        counted = a.counter or b.counter
        return _counter(a) == _counter(b) or not ((_counter(a) and _counter(b)) or (counted and True in moneys))
    bare, measured = (other, a) if a.unit else (one, b)
    if _is_field(bare):
        return ("count" if measured.kind == "money" else "money") not in bare.before
    return not _counter(bare.value) and (measured.kind != "money" or not (bare.value.counter or bare.text.isalpha()))


def _counter(value: Value) -> str:
    """A Chinese measure word that tells things apart. The word after an English number may be any word."""
    return "" if value.counter.isascii() or value.counter == "个" else value.counter


def _is_field(figure: Figure) -> bool:
    return bool(figure.piece and figure.piece.key and not figure.value.unit and not figure.value.counter)


class Atoms:
    """The operands of one figure, by the parts that they can play."""

    def __init__(self, target: Figure, operands: Sequence[Figure]) -> None:
        self.target = target
        self.every: dict[Role, list[Term]] = defaultdict(list)
        for at, operand in enumerate(operands):
            if operand.value.kind == "money" and not operand.piece and (signed := operand.value.amount or 0) < 0:
                debit = replace(operand.value, amount=Decimal(-signed))  # "-€36" in a list of charges
                operand = replace(operand, value=debit, text=operand.text[1:], before=operand.before | {"deducted"})
            value = operand.value
            if value.amount and value.amount > 0 and value.upper is None:
                for role, amount in self._roles(operand, value.amount):
                    self.every[role].append(Term(amount, 0, (operand,), 1 << at))

    def nearest(self, role: Role) -> list[Term]:
        """Each amount once, from where it is nearest. It costs more the more operands are as near."""
        found: dict[Decimal, Term] = {}
        for term in sorted(self.every[role], key=self._distance):
            # A later figure that is not known to be true may itself be calculated from this one.
            if len(found) < PER_ROLE and (term.first.grounded or not self.is_later(term)):
                found.setdefault(term.amount, term)
        tiers = Counter(term.first.tier for term in found.values())
        atoms = []
        for term in found.values():
            tier = term.first.tier
            rivals = sum(number for other, number in tiers.items() if other <= tier)
            cost = TIER_COST[tier] + log2(rivals) * 0.75 + _LATER_COST * (tier == 1 and self.is_later(term))
            atoms.append(term._replace(cost=cost))
        return atoms

    def is_later(self, term: Term) -> bool:
        """Whether the reply gives the operand after the figure."""
        return not term.first.piece and term.first.value.start > self.target.value.start

    def _distance(self, term: Term) -> tuple[int, bool, int]:
        operand = term.first
        gap = 0 if operand.piece else abs(operand.value.start - self.target.value.start)
        return operand.tier, self.is_later(term), gap

    def _roles(self, operand: Figure, amount: Decimal) -> Iterator[tuple[Role, Decimal]]:
        value, target, field = operand.value, self.target, _is_field(operand)
        if field and "code" in operand.before:
            return
        if value.kind == "percent" or (field and "percent" in operand.before):
            share = amount * 100 if field and amount < 1 else amount
            if target.value.kind == "percent":
                yield "like", share
            elif not is_ratio(target) and target.value.kind != "duration":
                yield "percent", share
            return
        like = not is_ratio(target) and is_like(operand, target)
        if like and (same := converted(value, amount, target.value)) != target.value.amount:
            yield "like", same
        if not like and not operand.implied and (is_ratio(target) or value.unit):
            yield "other", amount * (value.unit.size if value.unit else 1)
        counts = not field or (
            "money" not in operand.before and (amount <= _LARGEST_COUNT or "count" in operand.before)
        )
        if counts and value.kind != "money" and not (like and value.unit) and not is_ratio(target):
            yield "factor", amount
