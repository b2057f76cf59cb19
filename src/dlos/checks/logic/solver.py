"""Asks Z3 whether formulas can hold together. The unsatisfiable core is the proof."""

from collections.abc import Sequence
from typing import Any

from dlos.checks.logic.formulas import Atom, Formula, Join, Measure, Words, leaves
from dlos.text.compare import converted
from dlos.text.value import Value

# Z3's own count of steps. Unlike a deadline, it gives the same answer under any load.
_STEPS = 50_000_000


class Solver:
    """Z3, loaded on first use. Each instance has a context of its own, so no earlier case sways a proof."""

    def __init__(self) -> None:
        self._context: Any = None

    def core(self, goal: Formula | None, premises: Sequence[Formula], truths: Sequence[Formula] = ()) -> list[int]:
        """The places of premises that rule out the goal but not one another; without a goal, one another."""
        solver, switches = self._loaded([*premises, *([goal] if goal else [])], truths)
        if _holds(solver, switches):
            return []
        places = {switch.get_id(): at for at, switch in enumerate(switches[: len(premises)])}
        core = sorted(places[used.get_id()] for used in solver.unsat_core() if used.get_id() in places)
        return core if goal is None or _holds(solver, [switches[at] for at in core]) else []

    def impossible(self, cases: Sequence[Formula], truths: Sequence[Formula]) -> int | None:
        """The place of the last case that the truths rule out. Cases that can all hold at once take one query."""
        solver, switches = self._loaded(cases, truths)
        waiting = [(0, len(cases))] if cases else []
        while waiting:
            start, end = waiting.pop()
            if _holds(solver, switches[start:end]):
                continue
            if end - start == 1:
                return start
            waiting += [(start, (start + end) // 2), ((start + end) // 2, end)]
        return None

    def _loaded(self, optional: Sequence[Formula], truths: Sequence[Formula]) -> tuple[Any, list[Any]]:
        """A solver that knows the truths, and a switch that turns on each optional formula."""
        import z3

        self._context = self._context or z3.Context()
        script = _Script([*truths, *optional])
        lines = [f"(assert {script.term(truth)})" for truth in truths]
        for at, formula in enumerate(optional):
            lines.append(f"(declare-const p{at} Bool)(assert (=> p{at} {script.term(formula)}))")
        solver = z3.SimpleSolver(ctx=self._context)
        solver.set("rlimit", _STEPS)
        solver.from_string("".join([*script.declarations, *lines]))
        return solver, [z3.Bool(f"p{at}", self._context) for at in range(len(optional))]


def _holds(solver: Any, switches: Sequence[Any]) -> bool:
    result = str(solver.check(*switches))
    if result == "unknown":
        raise RuntimeError("the rules are too hard to decide")
    return result == "sat"


class _Script:
    """Writes formulas as SMT-LIB. Names are numbered, so no text from a case reaches the parser."""

    def __init__(self, formulas: Sequence[Formula]) -> None:
        self.declarations: list[str] = []
        self._names: dict[tuple[Words, str, str], str] = {}
        self._scales: dict[Words, Value] = {}
        for formula in formulas:
            for leaf, _ in leaves(formula):
                if isinstance(leaf, Measure) and isinstance(leaf.other, Value) and _scale(leaf.other):
                    self._scales.setdefault(leaf.words, leaf.other)

    def term(self, formula: Formula) -> str:
        if isinstance(formula, Join):
            return f"({formula.op} {' '.join(map(self.term, formula.parts))})" if formula.parts else "true"
        if isinstance(formula, Atom):
            return self._name(formula.words, "Bool")
        other = formula.other
        if not isinstance(other, Value):
            return f"({formula.op} {self._quantity(formula.words, other)} {self._quantity(other, formula.words)})"
        assert other.amount is not None
        usual = self._scales.get(formula.words, other)
        apart = _scale(other) not in ("", _scale(usual))  # dollars say nothing of euros, or of days
        amount = other.amount if apart else converted(other, other.amount, usual)
        written = f"(- {-amount:f})" if amount < 0 else f"{abs(amount):f}"
        return f"({formula.op} {self._name(formula.words, 'Real', _scale(other) * apart)} {written})"

    def _quantity(self, words: Words, beside: Words) -> str:
        """A quantity's name. Its known value does not count against one that is on another scale."""
        mine, theirs = self._scales.get(words), self._scales.get(beside)
        unlike = mine and theirs and (mine.unit, mine.counter) != (theirs.unit, theirs.counter)
        return self._name(words, "Real", "order" if unlike else "")

    def _name(self, words: Words, sort: str, scale: str = "") -> str:
        key = (words, sort, scale)
        if key not in self._names:
            self._names[key] = f"v{len(self._names)}"
            self.declarations.append(f"(declare-const {self._names[key]} {sort})")
        return self._names[key]


def _scale(value: Value) -> str:
    unit = value.unit
    if unit is None or value.counter:
        return value.counter
    return unit.name if unit.dimension == "money" or unit.name == "workday" else unit.dimension
