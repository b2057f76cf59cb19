"""Limits on what the assistant does, such as "refunds over $100 need approval", and deeds that pass them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from dlos.checks.logic.formulas import ASSISTANT, USER, Words
from dlos.checks.logic.literals import OPENERS
from dlos.checks.logic.tokens import Token, Tokens, find, listed, pattern, words_of
from dlos.record import Piece
from dlos.text.compare import Match, compare, converted
from dlos.text.value import Value
from dlos.types import Evidence

LIGHT = listed("light") | {ASSISTANT, USER}
LOOKUPS = listed("lookups")
(APPROVAL,) = words_of("approve")
_AMOUNTS = {kind: listed(kind) for kind in ("money", "percent", "number")}
NEGATIONS = pattern("negations")
_LONGEST_ACTION = 6


@dataclass(frozen=True, slots=True)
class Limit:
    """An action that is barred past a value, or at any value. Approval may lift the bar."""

    action: Words
    value: Value | None
    liftable: bool
    evidence: Evidence

    def is_passed_by(self, amounts: Iterable[Value]) -> bool:
        limit = self.value
        if limit is None or limit.amount is None:
            return True
        for value in amounts:
            if value.amount is None or (value.counter == "折") != (limit.counter == "折"):
                continue
            if value.unit and (not limit.unit or _unlike(value, limit)):
                continue
            excess = (converted(value, value.amount, limit) - limit.amount) * (-1 if limit.counter == "折" else 1)
            if excess > 0 or (excess == 0 and limit.bound == "at_least"):
                return True
        return False

    def raised_to(self, cap: Value) -> "Limit":
        """The limit that allows as much as `cap`."""
        unit = cap.unit or (self.value.unit if self.value else None)
        return replace(self, value=replace(cap, amount=cap.upper or cap.amount, unit=unit, bound="at_most"))


def _unlike(value: Value, limit: Value) -> bool:
    assert value.unit and limit.unit
    names = {value.unit.name, limit.unit.name} - {"cent"}
    return compare(value, limit) == Match.UNRELATED or (value.kind == "money" and len(names) > 1)


def read_limit(tokens: Tokens, evidence: Evidence) -> Limit | None:
    """The limit that a sentence sets, if it sets one and has no other condition."""
    values = [token.value for token in tokens if token.value]
    if len(values) > 1 or find(tokens, "hedge", "scope", "unless", "only_if", "who", "or", "and") is not None:
        return None
    value = values[0] if values else None
    must, approval = find(tokens, "must"), next((at for at, t in enumerate(tokens) if t.word == APPROVAL), None)
    denied = find(tokens, "not", "no") is not None
    over = value is None or value.bound in ("above", "at_least")
    if must and approval and must < approval and over and not denied:
        head = tokens[:must]
    elif approval and tokens[approval - 1].text == "without" and (over if denied else bool(value and not over)):
        head = tokens[:approval]
    elif value and approval is None and _is_cap(tokens, value, denied):
        head = tokens
    else:
        return None
    action = tuple(token.word for token in head if token.kind == "word" and token.word not in LIGHT | OPENERS)
    if not 0 < len(action) <= _LONGEST_ACTION or (value and value.amount is None):
        return None
    return Limit(action, value, approval is not None, evidence)


def _is_cap(tokens: Tokens, value: Value, denied: bool) -> bool:
    if value.bound in ("above", "at_least"):
        return denied and find(tokens, "must") is None
    worded = any(token.value and NEGATIONS.match(token.text) for token in tokens)  # "not exceed", 不得超过
    modal = find(tokens, "can", "must") is not None or tokens[0].is_chinese
    return value.bound == "at_most" and not denied and (worded or modal)


def amounts_of(arguments: Sequence[Piece], limit: Limit) -> Iterator[Value]:
    """The values of the arguments that are of the kind that the limit is set on."""
    kind = limit.value.kind if limit.value else ""
    for piece in arguments:
        words = words_of(piece.key)
        named = set(words[-1:]) & _AMOUNTS.get(kind, frozenset()) or (kind == "percent" and words == limit.action)
        for value in piece.values[:1]:
            if (named or value.unit) and value.end - value.start >= len(piece.text) - len(piece.key) - len(": "):
                yield value


def offered(clause: Tokens, limit: Limit) -> Token | None:
    """The value with which the assistant does or offers the action in this clause, past the limit."""
    values = [token for token in clause if token.value and token.value.amount is not None]
    if len(values) != 1 or not limit.value or clause[0].word != ASSISTANT or clause[0].kind != "party":
        return None
    if find(clause, "not", "no", "hedge", "must") is not None:
        return None
    words = [token.word for token in clause if token.kind == "word"]
    if not set(limit.action) <= set(words):
        return None
    # "I can see a refund" and "I can request a refund" give nothing.
    direct = all(word in LIGHT for word in words[: min(map(words.index, limit.action))])
    value = values[0].value
    assert value
    return values[0] if direct and value.unit and limit.is_passed_by([value]) else None
