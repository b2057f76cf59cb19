"""What still stands of the record's statements, once later turns have had their say."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dlos.checks.logic.formulas import (
    ASSISTANT,
    MODALS,
    USER,
    Atom,
    Formula,
    Leaf,
    Measure,
    Premise,
    Words,
    as_literal,
    conjuncts,
    negated,
)
from dlos.checks.logic.limits import Limit, read_limit
from dlos.checks.logic.literals import OPENERS
from dlos.checks.logic.statements import Statement, premises_of, read_sentence
from dlos.checks.logic.theory import Theory
from dlos.checks.logic.tokens import AUTHOR, TABLE, Tokens, find, listed, options, pattern, tokenize, words_of
from dlos.checks.reading import Reading
from dlos.record import Piece
from dlos.text.script import fold
from dlos.text.terms import is_character, terms
from dlos.text.value import Value
from dlos.types import Evidence

_SPEAKERS = {"user": USER, "system": AUTHOR}
_CHANGES = pattern("changes")
_DUES = listed("dues")
_PRONOUNS = frozenset(options(TABLE["kinds"]["pronoun"]))
_BRIEF = 6
_LONGEST_TURNED = 8


class _Read(NamedTuple):
    statements: list[Statement]
    limit: Limit | None
    topics: frozenset[str]
    change: bool
    """Whether it says that something has changed, but not what: "done", 好了."""
    news: bool


@lru_cache(maxsize=1 << 14)
def _read(text: str, role: str, values: tuple[Value, ...]) -> _Read:
    tokens = tokenize(text, _SPEAKERS.get(role, ASSISTANT), values)
    question = is_question(text)
    change = role == "user" and len(_content(tokens)) <= _BRIEF and bool(_CHANGES.search(fold(text)))
    return _Read(
        read_sentence(tokens, question),
        read_limit(tokens, Evidence("", text)) if role in ("system", "fact") else None,
        frozenset(_topics(_content(tokens), singly=True)),
        change and find(tokens, "not") is None and not question,
        find(tokens, "news", "done") is not None or not question,
    )


def is_question(sentence: str) -> bool:
    return sentence.rstrip("\"'”) ").endswith(("?", "？"))


def _content(tokens: Tokens) -> Words:
    return tuple(token.word for token in tokens if token.kind == "word")


def _topics(words: Iterable[str], singly: bool = False) -> set[str]:
    """What the words are about. A lone Chinese character counts only where nothing else does."""
    content = [word for word in words if word[0] != "<" and word not in OPENERS]
    found = {word for word in content if not is_character(word)}
    found |= {a + b for a, b in pairwise(content) if is_character(a) and is_character(b)}
    return found | set(content) if singly or not found else found


@dataclass(slots=True)
class _Later:
    """What has come up after some point of the conversation."""

    said: set[str] = field(default_factory=set)
    news: set[str] = field(default_factory=set)
    answered: set[str] = field(default_factory=set)
    change: bool = False


class Memory:
    """The record's premises. `trusted` can prove a claim; `said` holds earlier replies, which only contradict."""

    def __init__(self, reading: Reading) -> None:
        self.trusted, self.said = Theory(), Theory()
        self.limits: dict[str, list[Limit]] = {}
        self.rule_pieces: set[int] = set()
        self.impersonal: set[Premise] = set()
        """Events that the user told of without "I" or "my", as in 照片发过了."""
        self._index = reading.index
        self._own: dict[tuple[str, str], list[Atom]] = {}
        record = reading.record
        self._last_result = max((call.result_turn or -1 for call in record.calls), default=-1)
        self._tooled: set[str] | None = None
        asked = frozenset().union(*(claim.terms for claim in reading.reply.claims))
        pieces = [
            piece
            for piece in record.pieces
            if not piece.key
            and (piece.role in ("fact", "system", "user") or (piece.role == "assistant" and piece.terms & asked))
        ]
        read = [(piece, _read(piece.text, piece.role, piece.values)) for piece in pieces]
        spoken = list(_filled_in(entry for entry in read if entry[0].role in ("user", "assistant")))
        later = _Later()
        for piece, found in reversed(spoken):
            self._hear(piece, found, later)
        for piece, found in read:
            if piece.role in ("fact", "system"):
                self._learn(piece, found, later)

    def meant(self, leaf: Leaf) -> Formula:
        """The user's own proposition that a claim names in short or in the passive, or else the claim's."""
        if not isinstance(leaf, Atom) or self.trusted.knows(leaf.words) or leaf.aspect in ("plain", "ongoing"):
            return leaf
        words = _impersonal(leaf.words)
        turnable = len(words) <= _LONGEST_TURNED and (leaf.words[0] != USER or leaf.aspect in ("having", "done"))
        for cut in range(len(words) if turnable else min(len(words), 1)):
            turned = words[cut:] + words[:cut]
            known = self._own.get((turned[0], turned[-1]), [])
            if len(known) == 1 and _shortens(turned, _impersonal(known[0].words)):
                alike = leaf.words[0] == known[0].words[0] == USER
                return leaf if alike and cut else replace(known[0], aspect=(leaf if alike else known[0]).aspect)
        return leaf

    def _hear(self, piece: Piece, found: _Read, later: _Later) -> None:
        for statement in reversed(found.statements):
            for part in conjuncts(statement.meaning):
                if literal := as_literal(part):
                    premise = Premise(part, piece.role, piece.evidence, firm=statement.firm and bool(statement.party))
                    keep = self._keep_users if piece.role == "user" else self._keep_assistants
                    keep(premise, literal[0], piece, statement, later)
        if piece.role == "assistant":
            later.answered |= found.topics
        elif found.news:
            later.said |= found.topics
            later.change |= found.change
            later.news |= found.topics if any(statement.news for statement in found.statements) else set()

    def _keep_users(self, premise: Premise, leaf: Leaf, piece: Piece, statement: Statement, later: _Later) -> None:
        topics = _topics(leaf.words)
        event = isinstance(leaf, Atom) and leaf.aspect != "plain"
        passing = event or premise.meaning is not leaf  # what has not happened yet may have by now
        if topics & later.said or (passing and (later.change or self._last_result > piece.turn)):
            return
        if self._last_result >= 0 and topics & self._tool_topics():
            return
        own = [term for term in terms(piece.text[statement.start : statement.end]) if not is_character(term)]
        covered = bool(own) and all(self._index.best_rank(term) > piece.rank for term in own)
        theirs = not (covered or leaf.words[-1] in MODALS or _DUES.intersection(leaf.words))
        premise = replace(premise, firm=premise.firm and theirs and statement.party == USER)
        self.trusted.add(premise)
        if theirs and event and not statement.party and len(_impersonal(leaf.words)) == len(leaf.words) > 1:
            self.impersonal.add(premise)
        if premise.firm or premise in self.impersonal:
            self._note(leaf)

    def _note(self, leaf: Leaf) -> None:
        if isinstance(leaf, Atom) and leaf.aspect != "plain" and (words := _impersonal(leaf.words)):
            self._own.setdefault((words[0], words[-1]), []).append(leaf)

    def _keep_assistants(self, premise: Premise, leaf: Leaf, piece: Piece, statement: Statement, later: _Later) -> None:
        topics = _topics(leaf.words)
        overtaken = later.change or self._last_result > piece.turn or topics & later.said or topics <= later.answered
        if premise.firm and not (overtaken or isinstance(leaf, Measure) or leaf.words[-1] in MODALS):
            self.said.add(premise)

    def _learn(self, piece: Piece, found: _Read, later: _Later) -> None:
        if found.limit:
            self.limits.setdefault(found.limit.action[-1], []).append(replace(found.limit, evidence=piece.evidence))
            self.rule_pieces.add(piece.position)
        # "The manager has approved it, so you need not wait" reports something, whatever else it says.
        reports = any(map(_is_event, found.statements))
        for statement in found.statements:
            for premise in premises_of(statement, piece.role, piece.evidence):
                literal = None if premise.rule else as_literal(premise.meaning)
                if literal and (topics := _topics(literal[0].words)):
                    acted = self._last_result >= 0 and topics & self._tool_topics()
                    if acted or topics & later.news:
                        break
                    if statement.party == USER:
                        self._note(literal[0])
                elif premise.firm and not reports:
                    self.rule_pieces.add(piece.position)
                self.trusted.add(premise)

    def _tool_topics(self) -> set[str]:
        if self._tooled is None:
            tooled = [piece for piece in self._index.pieces if piece.role in ("tool", "call")]
            found = set().union(*(piece.terms for piece in tooled))
            self._tooled = found.union(*(words_of(term) for term in found if term.isalpha() and len(term) > 1))
        return self._tooled


def _filled_in(entries: Iterable[tuple[Piece, _Read]]) -> Iterator[tuple[Piece, _Read]]:
    """The pieces, with "I've just paid" completed from the user's last statement with that verb."""
    last: dict[Words, Atom] = {}
    for piece, found in entries:
        statements = list(found.statements)
        for at, statement in enumerate(statements if piece.role == "user" else ()):
            literal = as_literal(statement.meaning)
            if not literal or not isinstance(atom := literal[0], Atom) or atom.aspect not in ("done", "having"):
                continue
            words = _impersonal(atom.words)
            if full := last.get(words):
                meaning = full if literal[1] else negated(full)
                statements[at] = replace(statement, meaning=meaning, party=USER, firm=True)
            elif statement.party == USER and words:
                last[words[: 1 + is_character(words[0])]] = atom
        yield piece, found._replace(statements=statements)


def _is_event(statement: Statement) -> bool:
    literal = as_literal(statement.meaning)
    return bool(literal and isinstance(literal[0], Atom) and literal[0].aspect in ("done", "undergone"))


def _impersonal(words: Words) -> Words:
    return tuple(word for word in words if word != USER and word not in _PRONOUNS)


def _shortens(short: Words, full: Words) -> bool:
    """Whether `short` is `full`, but for the words that qualify its last noun."""
    gap = len(full) - len(short)
    return short == full or any(
        gap > 0 and short == full[:at] + full[at + gap :] and not OPENERS.intersection(full[at : at + gap])
        for at in range(1, len(short))
    )
