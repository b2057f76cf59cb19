"""Finds what a sentence asserts: its rule, or its clauses, or only what it takes for granted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from dlos.checks.logic.formulas import (
    ANYONE,
    ASSISTANT,
    CAN,
    MODALS,
    MUST,
    USER,
    WILL,
    Atom,
    Formula,
    Join,
    Meaning,
    Measure,
    Premise,
    Quantified,
    Source,
    as_literal,
    both,
    conjuncts,
    implies,
    leaves,
    negated,
)
from dlos.checks.logic.grammar import AUXILIARIES, CONDITIONS, read_clause, read_conditional, read_generic
from dlos.checks.logic.literals import OPENERS, Unreadable
from dlos.checks.logic.tokens import Token, Tokens, find, listed, without
from dlos.types import Evidence, Span

_CLOSERS = listed("closers")
_POINTERS = listed("pointers")
_HEADING = 4
_CONTINUES = ("or", "nor", "either", "not_both")


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement(Span):
    """One assertion. Its offsets point into its sentence."""

    lead: int
    """Where the words that only lead up to it start, such as "as we discussed"."""
    meaning: Meaning
    generic: Quantified | None = None
    """Its other reading, about everything of a kind."""
    party: str = ""
    """`USER` or `ASSISTANT`, if it is about one of them or about something of the user's."""
    firm: bool = True
    """Whether it names its own subject, and so means the same wherever it stands."""
    news: bool = False


def read_sentence(tokens: Tokens, question: bool = False) -> list[Statement]:
    """The statements of a sentence. What cannot be read with certainty is left out."""
    tokens = _unlabelled(tokens)
    if find(tokens, *CONDITIONS) is None and any(token.text == "则" for token in tokens[1:]):
        tokens = [tokens[0]._replace(kind="if", value=None), *tokens]
    clauses = list(split_clauses(tokens))
    conditional = find(tokens, *CONDITIONS) is not None
    limited = conditional or any(map(_limits, clauses)) or any(map(_is_heading, clauses[:-1]))
    if conditional and not question and find(tokens, "since", "scope") is None:
        rule = without(tokens, "lead")
        rule = rule[rule[0].kind == "pause" :]
        try:
            return [Statement(rule[0].start, rule[-1].end, lead=tokens[0].start, meaning=read_conditional(rule))]
        except Unreadable:
            return []
    found: list[Statement] = []
    lead, opening = None, True
    for clause in clauses:
        lead = clause[0].start if lead is None else lead
        given = clause[0].kind == "since"
        body = without(clause, "lead", "since")
        if not body or [token.kind for token in clause] == ["no"]:
            continue
        if not (limited or question) or (given and opening):
            found += _statement(body, lead, opening)
        lead, opening = None, False
    return found


def premises_of(statement: Statement, role: Source, evidence: Evidence) -> Iterator[Premise]:
    """What a statement gives to reason from, when it comes from one who may set rules."""
    for part in conjuncts(statement.meaning):
        literal = as_literal(part)
        duty = bool(literal and isinstance(literal[0], Atom) and literal[0].words[-1] in (CAN, MUST))
        meaning = _widened(part) if duty and not isinstance(part, Quantified) else as_rule(part)
        yield Premise(meaning, role, evidence, rule=duty or not literal, firm=statement.firm or duty)
    if statement.generic:
        yield Premise(as_rule(statement.generic), role, evidence, rule=True, firm=False)


def as_rule(meaning: Meaning) -> Meaning:
    """A rule with its result in every mood that follows. Any other meaning stays as it is."""
    if isinstance(meaning, Quantified) and meaning.every:
        return replace(meaning, body=_widened(meaning.body))
    if isinstance(meaning, Join) and meaning.op == "=>":
        return implies(meaning.parts[0], _widened(meaning.parts[1]))
    return meaning


def _widened(result: Formula) -> Formula:
    """What is to be will be and must be, and what cannot be will not."""
    if isinstance(result, Join) and result.op == "and":
        return both(*map(_widened, result.parts))
    literal = as_literal(result)
    if not literal or not isinstance(atom := literal[0], Atom):
        return result
    mood = atom.words[-1] if atom.words[-1] in MODALS else ""
    bare = atom.words[:-1] if mood else atom.words
    others = [bare] if mood == WILL else []
    if not mood or (mood == CAN and not literal[1]):
        others = [(*bare, WILL), (*bare, MUST), *([(ASSISTANT, *bare)] if mood and ANYONE not in bare else [])]
    atoms = [replace(atom, words=words) for words in others]
    return both(result, *(atoms if literal[1] else map(negated, atoms)))


def split_clauses(tokens: Tokens) -> Iterator[list[Token]]:
    """The clauses of a sentence, without what parts them."""
    clause: list[Token] = []
    paired = False
    tokens = _with_joiners(tokens)
    for at, token in enumerate(tokens):
        following = tokens[at + 1].kind if at + 1 < len(tokens) else ""
        paired = paired or token.kind in ("neither", "both")
        pause = token.kind == "pause" and following not in _CONTINUES and not paired
        joined = token.kind == "and" and (not clause or (following in ("party", "own") and len(clause) > 2))
        if pause or joined or token.kind == "since":
            if clause:
                yield clause
            clause = [token] if token.kind == "since" else []
        else:
            clause.append(token)
    if clause:
        yield clause


def _with_joiners(tokens: Tokens) -> Tokens:
    """ "A, B, or C" as "A or B or C"."""
    found: list[Token] = []
    joiner, item = "", 0
    for at in reversed(range(len(tokens))):
        token = tokens[at]
        if token.kind in ("and", "or", "nor"):
            joiner, item = token.kind, 0
        elif token.text == "、" or (token.text == "," and joiner and at and tokens[at - 1].kind != "lead"):
            if item:
                token = token._replace(kind=joiner or "and")
            elif found and at > 1 and any(earlier.text == "," for earlier in tokens[max(0, at - _HEADING - 1) : at]):
                continue
            item = 0
        else:
            item += 1
            joiner *= item <= _HEADING and token.kind in ("word", "a", "the", "value")
        found.append(token)
    return found[::-1]


def _unlabelled(tokens: Tokens) -> Tokens:
    """Without a colon that only stands between a subject and its predicate, as in 医保：已绑定."""
    at = next((at for at, token in enumerate(tokens[:-1]) if token.text == ":" and token.kind == "scope"), 0)
    if at and tokens[at + 1].kind in ("done", "have") and tokens[at + 1].is_chinese:
        return [*tokens[:at], *tokens[at + 1 :]]
    return tokens


def _limits(clause: Tokens) -> bool:
    """Whether the clause says when or for whom the rest of its sentence holds."""
    if find(clause, "scope") is not None or clause[0].kind in ("before", "after", "then", "hedge"):
        return True
    short = clause[-1].kind in ("before", "after") and not any(token.word in OPENERS for token in clause[1:])
    return clause[0].word in OPENERS or clause[-1].word in _CLOSERS or short


def _is_heading(clause: Tokens) -> bool:
    """Whether the clause is a few words without a verb, such as "last year"."""
    return len(clause) <= _HEADING and find(clause, *AUXILIARIES, "party", "lead", "no", "since") is None


def _statement(tokens: Tokens, lead: int, opening: bool) -> list[Statement]:
    generic = read_generic(tokens)
    try:
        meaning = read_clause(tokens)
    except Unreadable:
        if generic is None:
            return []
        meaning, generic = generic, None
    first = tokens[1] if tokens[0].kind in ("the", "news") and len(tokens) > 1 else tokens[0]
    party = first.word if first.word in (USER, ASSISTANT) else ""
    vague = any(token.kind == "pronoun" or token.word in _POINTERS for token in tokens[:2])
    vague = vague or (first.is_chinese and not party and not (opening and first.kind == "word"))
    single = all(leaf.single for leaf, _ in leaves(meaning) if isinstance(leaf, Measure))
    return [
        Statement(
            tokens[0].start,
            tokens[-1].end,
            lead=lead,
            meaning=meaning,
            generic=generic,
            party=party,
            firm=isinstance(meaning, Quantified) or (single and not vague),
            news=find(tokens, "news") is not None,
        )
    ]
