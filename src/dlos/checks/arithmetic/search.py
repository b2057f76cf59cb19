"""Lists the calculations over some operands, the most natural first.

A calculation's cost is roughly the bits that it takes to single it out: few for operands that stand
near the figure and for operations that its words announce. With enough operands and steps any number
can be reached, so a match means something only if it costs less than the figure's own digits.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import count, permutations

from dlos.checks.arithmetic.figures import Figure
from dlos.checks.arithmetic.terms import PER_ROLE, TIER_COST, Atoms, Term, is_like, is_ratio
from dlos.text.value import UNITS, Value

_CUED, _LIKELY, _USUAL, _UNUSUAL, _ODD = 0.0, 0.5, 1.0, 2.5, 4.0
_NEXT_STEP = 1.5
_PHRASE = 24
_MAX_STEPS = 3
_MAX_TERMS = 500
_HUNDRED = Decimal(100)
_SUBTRACTS = frozenset({"difference", "remainder"})


class Search:
    """The calculations that could give one figure. `announced` says that its sentence speaks of a result."""

    def __init__(self, target: Figure, operands: Sequence[Figure], announced: bool) -> None:
        self.target, self.atoms = target, Atoms(target, operands)
        self.like, self.factors, self.percents = (
            self.atoms.nearest("like"),
            self.atoms.nearest("factor"),
            self.atoms.nearest("percent"),
        )
        adds, subtracts = "total" in target.cues, bool(target.cues & _SUBTRACTS)
        self.uncued = _USUAL if announced else _UNUSUAL
        self.plus = _CUED if adds else _ODD if subtracts else self.uncued
        self.minus = _CUED if subtracts else _UNUSUAL if adds else self.uncued

    def terms(self, budget: float) -> Iterator[Term]:
        """The calculations within the budget, the cheapest first."""
        products = [term for atom in self.like for term in self._scaled(atom, budget) if term.operation in ("×", "%")]
        products = [term._replace(cost=term.cost + _NEXT_STEP) for term in products]
        addends = sorted(self.like + products, key=lambda term: term.cost)[: 3 * PER_ROLE]
        order = count()
        first = (
            *self.like,
            *self._stated_sums(),
            *self._columns(),
            *self._ratios(),
            *self._complements(),
            *self._proportions(),
        )
        heap = [(term.cost, next(order), term) for term in first]
        heapq.heapify(heap)
        seen: set[tuple[Decimal, int]] = set()
        while heap and heap[0][0] <= budget and len(seen) < _MAX_TERMS:
            term = heapq.heappop(heap)[2]
            if (term.amount, term.used) in seen or term.amount <= 0:
                continue
            seen.add((term.amount, term.used))
            if term.steps:
                yield term
                term = term._replace(cost=term.cost + _NEXT_STEP)
            if term.steps < _MAX_STEPS and term.operation != "ratio":
                for longer in (*self._added(term, addends, budget), *self._scaled(term, budget)):
                    if longer.cost <= budget:
                        heapq.heappush(heap, (longer.cost, next(order), longer))

    def _added(self, term: Term, addends: Sequence[Term], budget: float) -> Iterator[Term]:
        is_deducted, is_rate = "deducted" in term.first.cues, term.first.is_rate
        for other in addends:
            room = budget - term.cost - other.cost
            if room < 0:
                return
            if term.used & other.used:
                continue
            deducted = "deducted" in other.first.cues
            plus = self.plus + _USUAL * (deducted or is_deducted)
            minus = min(self.minus, _LIKELY) if deducted else self.minus
            if term.steps == other.steps == 0 and is_rate and other.first.is_rate and not deducted:
                plus = min(plus, _CUED if self.target.is_rate else -_USUAL)  # two charges for each item
            elif {term.operation, other.operation} == {"×", ""} and is_rate and other.first.is_rate:
                plus += _UNUSUAL  # one of them left uncounted
            if plus <= room:
                yield term.then("+", other, term.amount + other.amount, plus)
            if minus <= room and term.amount > other.amount:
                yield term.then("−", other, term.amount - other.amount, minus)
            elif minus <= room and term.steps:
                yield other.then("−", term, other.amount - term.amount, minus)

    def _scaled(self, term: Term, budget: float) -> Iterator[Term]:
        for factor in (*self.factors, *self._periods(term)):
            if not term.used & factor.used and term.cost + factor.cost <= budget:
                yield from self._multiplied(term, factor)
        for percent in self.percents:
            if not term.used & percent.used and term.cost + percent.cost <= budget:
                part = term.amount * percent.amount / _HUNDRED
                # Far from the reply and from each other, the two may well be about different things.
                apart = term.first.piece and percent.first.piece not in (None, term.first.piece)
                extra = (self.uncued - _USUAL) * bool(apart) + _UNUSUAL * (
                    self.target.value.kind == "number" and bool(apart)
                )
                yield term.then("%", percent, part, _LIKELY + extra, "{} × {}")
                yield term.then("±%", percent, term.amount - part, _USUAL + extra, "{} × (1 − {})")
                yield term.then("±%", percent, term.amount + part, _USUAL + extra, "{} × (1 + {})")

    def _multiplied(self, term: Term, factor: Term) -> Iterator[Term]:
        """A rate times a count, and an amount shared out. A length of time counts in the rate's periods."""
        period = next((operand.period for operand in term.operands if operand.period), "")
        rate = any(operand.is_rate for operand in term.operands)
        timed = factor.first.value.kind == "duration"
        times = _count(factor, period if timed else "")
        if times != 1 and (not period or not timed or times % Decimal("0.25") == 0):
            cued = bool(period) if timed else rate or factor.first.implied
            yield term.then("×", factor, term.amount * times, _CUED if cued else self.uncued + _USUAL * timed)
        parts = _count(factor, self.target.period if timed else "")
        if parts > 1:
            yield term.then("÷", factor, term.amount / parts, _USUAL if self.target.is_rate else _ODD)

    def _periods(self, term: Term) -> Iterator[Term]:
        """The twelve that turns a monthly amount into a yearly one."""
        if self.target.period == "year" and any(operand.period == "month" for operand in term.operands):
            months = Figure(value=Value(start=0, end=0, kind="number"), text="12", implied=True)
            yield Term(Decimal(12), _LIKELY, (months,), 1 << 99)

    def _stated_sums(self) -> Iterator[Term]:
        """The sums of whole lists in the reply: the figures up to this one, or those after it."""
        unit = self.target.value.unit
        stated = [t for t in self.atoms.every["like"] if not t.first.piece and bool(t.first.value.unit) == bool(unit)]
        earlier = [term for term in stated if not self.atoms.is_later(term)]
        for at in range(len(earlier) - 1):
            run = earlier[at:]
            whole_list = not at or run[0].first.tier != earlier[at - 1].first.tier
            cost = _USUAL + TIER_COST[run[0].first.tier] + (0 if whole_list else _USUAL)
            deducts = any("deducted" in term.first.cues for term in run[1:])
            yield _total(run, cost + self.plus + _USUAL * deducts)
            if deducts:
                yield _total(run, cost + min(self.plus, self.minus, _LIKELY), signed=True)
            if "remainder" in self.target.cues and len(run) > 2:
                whole, *parts = sorted(run, key=lambda term: -term.amount)
                rest = _total(parts, cost)
                yield whole.then("−", rest, whole.amount - rest.amount, 0)._replace(steps=1)
        later = stated[len(earlier) :]
        for last in range(2, len(later) + 1):
            yield _total(later[:last], _UNUSUAL + self.plus)

    def _columns(self) -> Iterator[Term]:
        """The sums of a result's fields: those with one key, and those of one object."""
        columns: dict[tuple[int, str | int], list[Term]] = defaultdict(list)
        for term in self.atoms.every["like"]:
            if (piece := term.first.piece) and piece.key:
                columns[piece.block, piece.key].append(term)
                columns[piece.block, piece.group].append(term)
        return (_total(column, _UNUSUAL + self.plus) for column in columns.values() if len(column) > 1)

    def _ratios(self) -> Iterator[Term]:
        """What two figures of another kind give: a share, a change, a multiple, or how many fit."""
        target = self.target
        percent, changed = target.value.kind == "percent", "difference" in target.cues
        scale = _HUNDRED if percent else Decimal(1)
        for a, b in permutations(self.atoms.nearest("other"), 2) if target.value.kind != "money" else ():
            if not is_like(a.first, b.first):
                continue
            if not is_ratio(target):
                if b.first.is_rate and a.amount % b.amount == 0:
                    yield a.then("ratio", b, a.amount / b.amount, _USUAL, "{} ÷ {}")
                continue
            odd = percent and (changed or a.amount > b.amount)
            yield a.then("ratio", b, a.amount / b.amount * scale, _UNUSUAL if odd else _LIKELY, "{} ÷ {}")
            # A change counts from the old value: the smaller for a rise, the larger for a fall.
            if ("fall" if a.amount > b.amount else "rise") not in target.cues or {"rise", "fall"} <= target.cues:
                change = a.then("ratio", b, abs(a.amount - b.amount) / b.amount * scale, _CUED if changed else _UNUSUAL)
                yield change._replace(formula="({0} − {1}) ÷ {1}" if a.amount > b.amount else "({1} − {0}) ÷ {1}")

    def _proportions(self) -> Iterator[Term]:
        """A count at a rate that one sentence gives: 2,400 points, where 100 points are worth $1."""
        for lot, held in permutations(self.factors, 2):
            if (
                held.amount > lot.amount > 1
                and not (lot.first.piece and lot.first.piece.key)
                and is_like(lot.first, held.first)
            ):
                for worth in (term for term in self.like if term.first.value.unit):
                    if (
                        worth.first.piece is lot.first.piece
                        and abs(worth.first.value.start - lot.first.value.start) < _PHRASE
                    ):
                        lots = held.then("÷", lot, held.amount / lot.amount, -lot.cost)
                        yield lots.then("×", worth, lots.amount * worth.amount, self.uncued)

    def _complements(self) -> Iterator[Term]:
        """What is left of 100%."""
        if self.target.value.kind == "percent":
            hundred = Term(_HUNDRED, 0, (Figure(value=self.target.value, text="100%"),), 0)
            shares = [t for t in self.atoms.every["like"] if not t.first.tier and not self.atoms.is_later(t)]
            cost = _CUED if "remainder" in self.target.cues else _ODD
            for rest in (*self.like, *([_total(shares, _CUED)] if shares[1:] else [])):
                yield hundred.then("−", rest, _HUNDRED - rest.amount, cost)


def _count(factor: Term, period: str) -> Decimal:
    """The factor, in the given periods if it is a length of time. A month counts 30 days."""
    unit = factor.first.value.unit
    if not (period and unit):
        return factor.amount
    if {unit.name, period} == {"month", "day"}:
        return factor.amount * 30 if period == "day" else factor.amount / 30
    return factor.amount * unit.size / UNITS[period].size


def _total(run: Sequence[Term], cost: float, *, signed: bool = False) -> Term:
    total = run[0]
    for term in run[1:]:
        if signed and "deducted" in term.first.cues:
            total = total.then("−", term, total.amount - term.amount, 0)
        else:
            total = total.then("+", term, total.amount + term.amount, 0)
    return total._replace(cost=cost, steps=1)
