"""Decides whether a statement of the reply is proven, refuted or open, and whose word settles it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dlos.checks.logic.fields import results_of
from dlos.checks.logic.formulas import (
    ASSISTANT,
    BE,
    MODALS,
    USER,
    Atom,
    Join,
    Meaning,
    Measure,
    Premise,
    Quantified,
    as_literal,
    conjuncts,
    leaves,
    mapped,
    opposite,
)
from dlos.checks.logic.memory import Memory
from dlos.checks.logic.rulebook import Rulebook
from dlos.checks.logic.statements import Statement
from dlos.checks.logic.theory import Prover, Theory
from dlos.checks.logic.tokens import pattern
from dlos.checks.reading import Reading
from dlos.text.script import fold
from dlos.types import Code, Evidence, Span

_CORRECTION = pattern("corrections")
_REMEMBERED = 24
"""How many of the reply's own statements a later one is held against."""
_ACTIVE = {"done", "having"}
_SUPPORTED: tuple[Code, ...] = ("refuted", "unsupported", "record-conflict")


class Ruling(NamedTuple):
    """A proof that a statement is at fault, or that the doubts in `clears` are groundless."""

    evidence: list[Evidence]
    fault: Code | None = None
    clears: tuple[Code, ...] = ()


class _Own(NamedTuple):
    premise: Premise
    sentence: int
    lasting: bool
    """Whether it is sure to be about the same thing after other sentences have come between."""


class Judge:
    """Judges the statements of one reply, in their order."""

    def __init__(self, reading: Reading, library: Rulebook, book: Rulebook) -> None:
        self.reply = reading.reply
        self.memory = Memory(reading)
        self.prover = Prover()
        self.trusted = [self.memory.trusted, book.theory, library.theory]
        if self.memory.trusted.has_rules or book.theory.has_rules or book.bans:
            self.trusted.append(results_of(reading.record))
        self._looked_up = any(call.result_turn is not None for call in reading.record.calls)
        self._own: list[_Own] = []
        self._corrects = False
        self._read_to = 0
        self._numbers = {sentence: at for at, sentence in enumerate(self.reply.sentences)}
        self._cores: dict[Meaning, list[Premise] | None] = {}

    def rule(self, statement: Statement, span: Span, sentence: Span) -> Ruling | None:
        """The ruling on the next statement, which stands at `span`, or None if it is open."""
        self._advance(sentence)
        said = statement.meaning
        parts = conjuncts(said if isinstance(said, Quantified) else mapped(said, self.memory.meant))
        ruling = self._by_the_record(statement, parts)
        if ruling is None and statement.generic:
            ruling = self._by_the_record(statement, [statement.generic])
        if ruling is None:
            ruling = self._by_own_words(statement, conjuncts(said))
        if statement.firm and not (ruling and ruling.fault):
            evidence = Evidence("output", self.reply.text[span.start : span.end])
            for part in conjuncts(said):
                premise = Premise(part, "reply", evidence, rule=isinstance(part, Quantified))
                order = any(isinstance(leaf, Measure) and isinstance(leaf.other, tuple) for leaf, _ in leaves(part))
                lasting = bool(statement.party) or isinstance(part, Quantified) or order
                self._own.append(_Own(premise, self._numbers[sentence], lasting))
        return ruling

    def _advance(self, sentence: Span) -> None:
        """Forget what a correction takes back, and what may be about another item of a list."""
        if sentence.end <= self._read_to:
            return
        passed = self.reply.prose[self._read_to : sentence.end]
        corrects = bool(_CORRECTION.search(fold(passed)))
        self._corrects |= corrects
        number = self._numbers[sentence]
        kept = [] if corrects or "\n" in passed else self._own[-_REMEMBERED:]
        self._own = [own for own in kept if own.lasting or number - own.sentence <= 1]
        self._read_to = sentence.end

    def _core(self, meaning: Meaning) -> list[Premise] | None:
        if meaning not in self._cores:
            self._cores[meaning] = self.prover.refute(meaning, self.trusted)
        return self._cores[meaning]

    def _by_the_record(self, statement: Statement, parts: Sequence[Meaning]) -> Ruling | None:
        proofs = []
        for part in parts:
            if isinstance(part, Join) and part.op == "=>" and self._core(part.parts[0]):
                return None  # that its condition is not met says nothing of a rule
            against, behind = self._core(part), self._core(opposite(part))
            if against and behind:  # the context contradicts itself, which is not the reply's fault
                return Ruling([], clears=("record-conflict", "rule-violation")) if _excuses(parts, behind) else None
            if against and statement.party == USER:  # so what the user said was about their own things
                against = [replace(p, firm=True) if p in self.memory.impersonal else p for p in against]
            if against and _settles(against, part) and not (statement.news and _roles(against) == {"user"}):
                return Ruling([premise.evidence for premise in against], _fault(against, statement))
            proofs.append(behind if behind and _settles(behind, part) else [])
        if not all(proofs):
            return None
        core = [premise for proof in proofs for premise in proof]
        clears = self._clears(core, parts)
        return Ruling(list(dict.fromkeys(premise.evidence for premise in core)), clears=clears) if clears else None

    def _clears(self, core: list[Premise], parts: Sequence[Meaning]) -> tuple[Code, ...]:
        roles, derived = _roles(core), any(premise.rule and premise.role != "library" for premise in core)
        atoms = [leaf for part in parts for leaf, positive in leaves(part) if positive and isinstance(leaf, Atom)]
        if derived and any(atom.aspect in ("done", "undergone") for atom in atoms) and len(core) > 1:
            return ()  # that a rule calls for a deed does not show that it was done
        if "user" in roles and self._looked_up:
            return ()
        codes = list(_SUPPORTED)
        if roles == {"user"}:
            codes += ["state-conflict", "phantom-action"]
        elif derived and len(core) > 1:
            codes += ["rule-violation"]
        if len(self.reply.claims) == 1:
            codes += ["self-contradiction"]
        return tuple(codes)

    def _by_own_words(self, statement: Statement, parts: Sequence[Meaning]) -> Ruling | None:
        if not statement.firm or statement.news:
            return None
        own = Theory(own.premise for own in self._own)
        theories = [own, *([] if self._corrects else [self.memory.said])]
        if not any(theory.index for theory in theories):
            return None
        for part in parts:
            core = self.prover.refute(part, [*theories, *self.trusted])
            if core and _roles(core) & {"reply", "assistant"} and _settles(core, part):
                fault: Code = "self-contradiction" if "reply" in _roles(core) else "record-conflict"
                return Ruling([premise.evidence for premise in core], fault)
        return None


def _excuses(parts: Sequence[Meaning], behind: Sequence[Premise]) -> bool:
    """Whether the claim follows from the facts and rules, whatever else follows from them."""
    return len(parts) == 1 and "user" not in _roles(behind) and _settles(behind, parts[0])


def _roles(core: Sequence[Premise]) -> set[str]:
    return {premise.role for premise in core if premise.role != "library"}


def _settles(core: Sequence[Premise], claim: Meaning) -> bool:
    """Whether the premises are sure to be about what the claim is about."""
    given = [premise for premise in core if premise.role != "library"]
    if not given:
        return False
    if len(given) > 1 and any(premise.rule for premise in given):
        return True
    if not all(premise.firm or (premise.rule and isinstance(claim, Quantified)) for premise in given):
        return False
    mine, theirs = as_literal(claim), as_literal(given[0].meaning)
    if mine and theirs and isinstance(mine[0], Atom) and isinstance(theirs[0], Atom):
        return _same_time(mine[0], theirs[0])
    return True


def _same_time(one: Atom, other: Atom) -> bool:
    """ "I don't live there" leaves room for "you lived there", and "I haven't been paid" for "you have paid"."""
    aspects = {one.aspect, other.aspect}
    if len(aspects) == 1 or (BE in one.words + other.words and "undergone" not in aspects) or one.words != other.words:
        return True
    return not aspects & {"plain", "ongoing"} and (one.words[0] not in (USER, ASSISTANT) or len(aspects & _ACTIVE) != 1)


def _fault(core: Sequence[Premise], statement: Statement) -> Code:
    setters = {premise.role for premise in core if premise.rule} - {"library"}
    literal = as_literal(statement.meaning)
    deed = statement.party == ASSISTANT and bool(literal and literal[1])
    binding = len(core) > 1 or bool(literal and literal[0].words[-1] in MODALS)
    if "file" in _roles(core) or (setters and deed) or ("system" in setters and binding):
        return "rule-violation"
    return "refuted" if _roles(core) == {"system"} else "record-conflict"
