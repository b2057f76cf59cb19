"""Premises, indexed so that a proof looks only at those that can bear on its goal."""

import copy
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from dlos.checks.logic.formulas import (
    ANYONE,
    BE,
    Atom,
    Formula,
    Join,
    Meaning,
    Measure,
    Premise,
    Quantified,
    Words,
    about,
    as_literal,
    both,
    leaves,
)
from dlos.checks.logic.solver import Solver

Key = tuple[Words, bool | None]
"""A leaf's words and its sign. A measure has no sign, since it can clash with any other on its quantity."""

_LONGEST_SUBJECT = 12
WITNESS = ("<witness>",)
"""Stands for any one thing of a kind."""


def keys(meaning: Meaning) -> list[Key]:
    """The keys of the meaning's leaves."""
    found: list[Key] = []
    for leaf, positive in leaves(meaning):
        found.append((leaf.words, None if isinstance(leaf, Measure) else positive))
        if isinstance(leaf, Measure) and isinstance(leaf.other, tuple):
            found.append((leaf.other, None))
    return list(dict.fromkeys(found))


class Theory:
    """A set of premises. One that is no longer added to can be shared between threads."""

    def __init__(self, premises: Iterable[Premise] = ()) -> None:
        self.index: dict[Key, list[tuple[Premise, Formula]]] = {}
        self.subjects: dict[Words, dict[Words, None]] = {}
        """For each predicate, the subjects that it is said or denied of."""
        self.has_rules = False
        self._witnesses = 0
        self._hidden: Collection[Words] = ()
        for premise in premises:
            self.add(premise)

    def add(self, premise: Premise) -> None:
        meaning = premise.meaning
        formula = meaning.matrix if isinstance(meaning, Quantified) else meaning
        if isinstance(meaning, Quantified) and not meaning.every:
            self._witnesses += 1
            formula = about(formula, (f"<{premise.role} {self._witnesses}>",))
        self.has_rules |= premise.rule
        for key in keys(formula):
            self.index.setdefault(key, []).append((premise, formula))
            words = key[0]
            for cut in range(1, min(len(words), _LONGEST_SUBJECT) if words[0] != ANYONE else 0):
                self.subjects.setdefault(words[cut:], {})[words[:cut]] = None

    def without(self, hidden: Collection[Words]) -> "Theory":
        """A view in which nothing is known of these atoms and quantities."""
        view = copy.copy(self)
        view._hidden = hidden
        return view

    def knows(self, words: Words) -> bool:
        """Whether a premise is about exactly this."""
        return any((words, sign) in self.index for sign in (True, False, None))

    def having(self, key: Key, subject: Words) -> Iterator[tuple[Premise, Formula, Words]]:
        """The premises that have the leaf. One about everyone comes with its subject: the one given, if any."""
        words, sign = key
        if words in self._hidden:
            return
        for premise, formula in self.index.get(key, ()):
            yield premise, formula, ()
        for cut in [len(subject)] if subject else range(1, min(len(words) + 1, _LONGEST_SUBJECT) * self.has_rules):
            for premise, formula in self.index.get(((ANYONE, *words[cut:]), sign), ()):
                yield premise, formula, words[:cut]


class Prover:
    """Finds the premises that rule a meaning out. It serves one thread."""

    def __init__(self) -> None:
        self.solver = Solver()

    def refute(self, meaning: Meaning, theories: Sequence[Theory]) -> list[Premise] | None:
        """Premises that agree with one another but not with the meaning, or None."""
        if not isinstance(meaning, Quantified):
            return self._refute(meaning, theories)
        # Who speaks of all cats takes it that there is one.
        if core := self._refute(about(both(meaning.kind, meaning.body), WITNESS), theories):
            return core
        for subject in _subjects(meaning, theories) if meaning.every else ():
            if core := self._refute(about(meaning.matrix, subject), theories):
                return core
        return None

    def impossible(self, cases: Sequence[Formula], theories: Sequence[Theory]) -> int | None:
        """The place of a case that the theories rule out, or None."""
        found, truths = _bearing(both(*cases), theories)
        return self.solver.impossible(cases, [*truths, *(formula for _, formula in found)]) if cases else None

    def contradiction(self, cases: Sequence[Formula], theories: Sequence[Theory]) -> list[Premise]:
        """Premises that bear on the cases and cannot hold together, if there are any."""
        found, truths = _bearing(both(*cases), theories)
        return [found[at][0] for at in self.solver.core(None, [formula for _, formula in found], truths)]

    def clash(self, formula: Formula, theories: Sequence[Theory]) -> list[Premise] | None:
        """Premises that cannot hold with the formula, even if they cannot hold at all; or None."""
        found, truths = _bearing(formula, theories)
        core = self.solver.core(None, [*(formula for _, formula in found), formula], truths)
        return list(dict.fromkeys(found[at][0] for at in core if at < len(found))) if core else None

    def _refute(self, goal: Formula, theories: Sequence[Theory]) -> list[Premise] | None:
        found, truths = _bearing(goal, theories)
        if all(premise.role == "library" for premise, _ in found):
            return None
        plain = [as_literal(formula) for formula in (goal, *(formula for _, formula in found))]
        if all(literal and isinstance(literal[0], Atom) for literal in plain):
            return [max(reversed(found), key=lambda entry: entry[0].firm)[0]]  # a plain denial needs no solver
        core = self.solver.core(goal, [formula for _, formula in found], truths)
        return list(dict.fromkeys(found[at][0] for at in core)) if core else None


def _bearing(goal: Formula, theories: Sequence[Theory]) -> tuple[list[tuple[Premise, Formula]], list[Formula]]:
    """The premises that a chain of opposed leaves links to the goal, and the truisms among those leaves."""
    own = dict.fromkeys(keys(goal))

    def is_opposed(words: Words, sign: bool) -> bool:
        wanted = (words, not sign)
        if wanted in own or (not sign and _is_truism(words)):
            return True
        return any(next(theory.having(wanted, ()), None) for theory in theories)

    if _is_free(goal, True, is_opposed):
        return [], []
    # A leaf that a rule gave keeps its subject. Else a rule could take its own result for a new one, without end.
    waiting: deque[tuple[Key, Words]] = deque((key, ()) for key in own)
    seen = set(waiting)
    found: dict[tuple[Premise, Words], Formula] = {}
    truths: list[Formula] = []
    while waiting:
        (words, sign), known = waiting.popleft()
        if sign is False and _is_truism(words):
            truths.append(Atom(words))
        wanted = (words, None if sign is None else not sign)
        for theory in theories:
            for premise, general, subject in theory.having(wanted, known):
                formula = about(general, subject) if subject else general
                if _is_free(formula, True, is_opposed):
                    continue
                found[premise, subject] = formula
                for key in keys(formula):
                    entry = (key, subject * (key[0][: len(subject)] == subject))
                    if key != wanted and entry not in seen:
                        seen.add(entry)
                        waiting.append(entry)
    return [(premise, formula) for (premise, _), formula in found.items()], truths


def _is_free(formula: Formula, sign: bool, is_opposed: Callable[[Words, bool], bool]) -> bool:
    """Whether atoms that nothing opposes can give the formula this truth value. If so, no proof needs it."""
    if not isinstance(formula, Join):
        return isinstance(formula, Atom) and not is_opposed(formula.words, sign)
    flips = formula.op in ("not", "=>")
    parts = (_is_free(part, sign != (flips and not at), is_opposed) for at, part in enumerate(formula.parts))
    return all(parts) if (formula.op == "and") == sign else any(parts)


def _is_truism(words: Words) -> bool:
    """Whether the words say that the order, or order 17, is an order."""
    if BE not in words:
        return False
    subject, kind = words[: words.index(BE)], words[words.index(BE) + 1 :]
    return bool(subject) and kind in (subject, subject[:-1] if subject[-1][-1].isdigit() else subject)


def _subjects(meaning: Quantified, theories: Sequence[Theory]) -> list[Words]:
    """Who could be an exception: those of whom something is said that rules link to the meaning."""
    found, _ = _bearing(about(meaning.matrix, WITNESS), theories)
    linked = [words[1:] for formula in (meaning, *(f for _, f in found)) for words, _ in keys(formula)]
    known = (theory.subjects.get(predicate, ()) for predicate in dict.fromkeys(linked) for theory in theories)
    return list(dict.fromkeys(subject for subjects in known for subject in subjects))
