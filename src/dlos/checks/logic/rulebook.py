"""Reads a rule file, and refuses one that is broken or contradicts itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, NoReturn

from dlos.checks.logic.bans import Ban, read_bans, tool_key
from dlos.checks.logic.formulas import (
    ANYONE,
    FALSE,
    TRUE,
    Formula,
    Join,
    Meaning,
    Measure,
    Premise,
    Quantified,
    about,
    both,
    conjuncts,
    either,
    negated,
)
from dlos.checks.logic.grammar import CONDITIONS, conditional, read_clause
from dlos.checks.logic.limits import Limit, read_limit
from dlos.checks.logic.literals import Unreadable, number, read_literal
from dlos.checks.logic.statements import as_rule, premises_of, read_sentence, split_clauses
from dlos.checks.logic.theory import WITNESS, Prover, Theory
from dlos.checks.logic.tokens import AUTHOR, Tokens, find, made, tokenize, without
from dlos.errors import ConfigError, unknown
from dlos.settings import read_table
from dlos.text.split import sentences
from dlos.types import Evidence

VERSION = 1
_KEYS = ("version", "rules", "exclusive", "rule")
_RULE_KEYS = ("name", "if", "unless", "then", "forbid")
_NAMED = 6
_LONGEST_TEXT = 1200


@dataclass(slots=True)
class Rulebook:
    """The rules of one file."""

    theory: Theory = field(default_factory=Theory)
    limits: dict[str, list[Limit]] = field(default_factory=dict)
    """By the last word of their action."""
    bans: dict[str, list[Ban]] = field(default_factory=dict)
    """By `tool_key`."""


@cache
def library() -> Rulebook:
    """The built-in rules."""
    return _Reader(Path(__file__).with_name("library.toml"), "library").read()


def load_rules(path: Path) -> Rulebook:
    """The rules in a TOML or JSON file, or a `ConfigError` that names the rule and the cause."""
    reader = _Reader(path, "file")
    book = reader.read()
    triggers = [_trigger(premise.meaning) for premise in reader.premises]
    if (at := reader.prover.impossible(triggers, [book.theory])) is not None:
        # Rules that contradict one another outright rule out every case, so they are looked for first.
        outright = reader.prover.contradiction(triggers, [book.theory])
        core = outright or reader.prover.clash(triggers[at], [book.theory]) or []
        premise = max(outright, key=reader.premises.index) if outright else reader.premises[at]
        others = list(dict.fromkeys(p.evidence for p in core if p.evidence != premise.evidence))
        named = ", ".join(f"{e.source.partition(': ')[2]} ({e.text!r})" for e in others[:_NAMED])
        named += f" and {len(others) - _NAMED} more" * (len(others) > _NAMED)
        cause = f"contradicts {named}" if others else "contradicts itself"
        raise ConfigError(f"{path}: {premise.evidence.source.partition(': ')[2]} ({premise.evidence.text!r}) {cause}")
    return book


def _trigger(meaning: Meaning) -> Formula:
    """What is so when the rule applies."""
    if isinstance(meaning, Quantified):
        return about(both(meaning.kind, meaning.body), WITNESS)
    return both(*meaning.parts) if isinstance(meaning, Join) and meaning.op == "=>" else meaning


class _Reader:
    def __init__(self, path: Path, role: Literal["library", "file"]) -> None:
        self.path, self.role = path, role
        self.book = Rulebook()
        self.premises: list[Premise] = []
        """Those to test for contradictions."""
        self.entry = ""
        self.prover = Prover()

    def read(self) -> Rulebook:
        table = read_table(self.path)
        # The version comes first, since a newer file may have keys that this one lacks.
        version = next((value for key, value in table.items() if key.strip().lower() == "version"), "none")
        if version is True or version not in (VERSION, str(VERSION)):
            raise self.error(f"expected `version = {VERSION}` at the top, found {version}")
        table = self.keyed(table, _KEYS)
        for sentence in self.entries(table, "rules"):
            for text in self.texts(sentence, "a rule"):
                for span in sentences(text) or self.unreadable(text):
                    self.add_sentence(text[span.start : span.end])
        for values in self.entries(table, "exclusive"):
            self.add_exclusive(self.texts(values, "each entry"))
        for rule in self.entries(table, "rule"):
            self.add_rule(self.keyed(rule, _RULE_KEYS))
        return self.book

    def error(self, cause: str) -> ConfigError:
        return ConfigError(": ".join(filter(None, (str(self.path), self.entry, cause))))

    def unreadable(self, text: str) -> NoReturn:
        raise self.error(
            f"cannot read {text!r}: write one definite statement, such as 'the order total is over $50', "
            "with no 'usually' or 'maybe', at most one 'not', and not both 'and' and 'or'"
        )

    def keyed(self, table: Any, known: Sequence[str]) -> dict[str, Any]:
        if not isinstance(table, dict):
            raise self.error(f"expected a table with the keys {', '.join(known)}")
        lowered = {key.strip().lower(): value for key, value in table.items()}
        if len(lowered) < len(table):
            raise self.error("a key is given twice")
        for key in lowered:
            if key not in known:
                raise self.error(unknown("key", key, known) + " (it belongs above the first [[rule]])" * (key in _KEYS))
        return lowered

    def entries(self, table: dict[str, Any], key: str) -> Iterator[Any]:
        self.entry = key
        if not isinstance(entries := table.get(key, []), list):
            raise self.error("expected a list" + "; write [[rule]] with two brackets" * (key == "rule"))
        for at, entry in enumerate(entries):
            self.entry = f"{key}[{at}]"
            yield entry

    def texts(self, given: Any, what: str) -> list[str]:
        texts = given if isinstance(given, list) else [given]
        if not all(isinstance(text, str) and text.strip() for text in texts):
            raise self.error(f"{what} must be text that is not empty, or a list of such texts")
        return [text.strip() for text in texts]

    def tokens(self, text: str) -> Tokens:
        if len(text) > _LONGEST_TEXT:
            raise self.error(f"a text has {len(text)} characters, and {_LONGEST_TEXT} fit: split it into a list")
        return tokenize(text, AUTHOR) or self.unreadable(text)

    def evidence(self, text: str) -> Evidence:
        return Evidence("rule library" if self.role == "library" else f"{self.path.name}: {self.entry}", text)

    def add(self, premise: Premise) -> None:
        self.book.theory.add(premise)
        self.premises.append(premise)

    def add_sentence(self, text: str) -> None:
        tokens, evidence = tokenize(text, AUTHOR), self.evidence(text)
        bans = read_bans(evidence) if self.role == "file" else []
        for found in bans:
            for tool in found.tools:
                self.book.bans.setdefault(tool, []).append(found.ban)
        if any(found.certain for found in bans):
            return
        statements = read_sentence(tokens, question=text.endswith(("?", "？")))
        clauses = 1 if find(tokens, *CONDITIONS) is not None else len(list(split_clauses(without(tokens, "lead"))))
        if limit := read_limit(tokens, evidence):
            self.book.limits.setdefault(limit.action[-1], []).append(limit)
        elif not statements or len(statements) < clauses:
            self.unreadable(text)
        for statement in statements:
            for premise in premises_of(statement, self.role, evidence):
                self.add(premise)

    def add_exclusive(self, values: list[str]) -> None:
        if len(values) < 2:
            raise self.error("expected a list of two or more values")
        forms = [self.predicates(value) for value in values]
        if len(set(map(tuple, forms))) < len(forms):
            raise self.error(f"two of the values mean the same: {', '.join(values)}")
        evidence = self.evidence(" ≠ ".join(values))
        # Each value gives one quantity another number, which takes a rule for each value and not for each pair.
        choice = (ANYONE, f"<{self.role} {self.entry}>")
        for at, ways in enumerate(forms):
            rule = Quantified(True, either(*ways), Measure(choice, "=", number(at)))
            self.add(Premise(rule, self.role, evidence, rule=True))

    def predicates(self, value: str) -> list[Formula]:
        """The ways to say that something has the value. Chinese needs no 是 before an adjective."""
        tokens = self.tokens(value)
        links = ([made("be")], []) if tokens[0].is_chinese else ([made("be")],)
        try:
            return list(dict.fromkeys(read_literal([made("party", ANYONE), *link, *tokens]) for link in links))
        except Unreadable:
            self.unreadable(value)

    def add_rule(self, rule: dict[str, Any]) -> None:
        given = {key: self.texts(value, f"`{key}`") for key, value in rule.items()}
        self.entry += "".join(f" {name!r}" for name in given.get("name", []))
        if bool(given.get("then")) == bool(given.get("forbid")):
            raise self.error("a rule needs either `then` (what follows) or `forbid` (a tool's name)")
        joiners = {"if": " AND ", "then": " AND ", "forbid": ", ", "unless": " OR "}
        text = " ".join(f"{key.upper()} {by.join(given[key])}" for key, by in joiners.items() if given.get(key))
        conditions, exceptions, results = ([*map(self.clause, given.get(key, []))] for key in ("if", "unless", "then"))
        for tool in given.get("forbid", []):
            if conditions and self.prover.clash(both(*conditions), []) is not None:
                raise self.error("its conditions contradict one another")
            ban = Ban(both(*conditions), either(*exceptions) if exceptions else FALSE, self.evidence(text))
            self.book.bans.setdefault(tool_key(tool), []).append(ban)
        if results:
            condition = both(*conditions, *map(negated, exceptions))
            meanings = conjuncts(both(*results)) if condition == TRUE else [conditional(condition, both(*results))]
            for meaning in meanings:
                self.add(Premise(as_rule(meaning), self.role, self.evidence(text), rule=True))

    def clause(self, text: str) -> Formula:
        if text.endswith(tuple("<>=≤≥≠")):
            self.unreadable(text)
        try:
            meaning = read_clause(self.tokens(text))
        except Unreadable:
            self.unreadable(text)
        if isinstance(meaning, Quantified):
            raise self.error(f"{text!r} is about all or some things: put the whole rule in `rules` as one sentence")
        return meaning
