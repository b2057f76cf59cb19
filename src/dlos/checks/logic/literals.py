"""Reads a clause that has no connective as one proposition, comparison or order in time."""

from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from dlos.checks.logic.formulas import (
    ANYONE,
    ASSISTANT,
    BE,
    CAN,
    MUST,
    USER,
    WILL,
    Aspect,
    Atom,
    Formula,
    Measure,
    Words,
    both,
    negated,
)
from dlos.checks.logic.tokens import TABLE, Token, Tokens, find, listed, made, options, without, words_of
from dlos.text.value import Value


class Unreadable(Exception):
    """The words do not say anything that is certain enough to reason over."""


OPENERS = listed("openers")
SWITCHES = words_of("switchon switchoff")
_MODALS = {"can": CAN, "must": MUST, "will": WILL}
_CONTENT = ("word", "party", "value", "pronoun", "person", "than", "before", "after", "happen", "cause", "who", "not")
_SILENT = ("be", "was", "have", "do", "done", "news", "degree", "of", "a", "the", "own", "each", "then", *_MODALS)
_ARTICLES = ("a", "the", "own")
_OPS = {"exact": "=", "above": ">", "below": "<", "at_least": ">=", "at_most": "<="}
_SCALES = {
    words_of(option): (scale, op)
    for scale, ends in TABLE["scales"].items()
    for end, op in zip(ends, "><", strict=True)
    for option in options(end)
}
(_AGE,), (_COST,), _TIME = words_of("age"), words_of("cost"), "<time>"
_AGEING = listed("ageing")
_LINKS = listed("links")
_YEARS_OLD = options(TABLE["lists"]["years_old"])
_OLD = [words_of(option) for option in _YEARS_OLD]
_SUMS, _BETWEEN = listed("sums"), listed("between")


def read_literal(tokens: Tokens) -> Formula:
    """What the tokens say, or `Unreadable`."""
    tokens = [made("not") if token.kind == "no" and at else token for at, token in enumerate(tokens)]
    if any(token.kind not in _CONTENT + _SILENT for token in tokens):
        raise Unreadable
    denials = [at for at, token in enumerate(tokens) if token.kind == "not" and not _in_modifier(tokens, at)]
    if len(denials) > 1:
        raise Unreadable
    rest = [token for at, token in enumerate(tokens) if at not in denials]
    if denials and denials[0] < 2 and tokens[0].kind in ("do", "not") and not tokens[denials[0]].is_chinese:
        rest.append(made("can"))  # "never do this" forbids it
    if not _words(rest):
        raise Unreadable
    formula = _order(rest) or _measure(rest) or _atom(rest)
    if denials:
        return negated(formula)
    if (at := find(rest, "cause")) and (effect := _words(rest[at + 1 :])):  # a cause comes before its effect
        return both(formula, Measure((*_words(rest[:at]), _TIME), "<", (*effect, _TIME)))
    return formula


def _in_modifier(tokens: Tokens, at: int) -> bool:
    """Whether the negation belongs to a noun, as in 不含税的价格 or "items that are not sold"."""
    if find(tokens[:at], "who") is not None:
        return True
    ahead = find(tokens[:-1], "of", start=at)
    return ahead is not None and find(tokens[:at], "party", "can", "must") is None and tokens[at + 1].kind != "be"


def _words(tokens: Tokens) -> Words:
    return tuple("<not>" if token.kind == "not" else token.word for token in tokens if token.kind in _CONTENT)


def _modals(tokens: Tokens) -> Words:
    return tuple(modal for kind, modal in _MODALS.items() if find(tokens, kind) is not None)


def _atom(tokens: Tokens) -> Atom:
    words: list[str] = []
    done = find(tokens, "done") is not None or any(a.is_past and b.kind not in _ARTICLES for b, a in pairwise(tokens))
    aspect: Aspect = "done" if done or tokens[0].is_past else "plain" if find(tokens, "have") is None else "having"
    tokens = without(tokens, "news", "degree", "done")
    if len(tokens) > 2 and tokens[-1].kind == "person" and not tokens[-1].is_chinese and tokens[-2].kind == "word":
        tokens = tokens[:-1] if find(tokens, "be") else tokens  # to be a kind person is to be kind
    for token, following in zip(tokens, [*tokens[1:], made("")], strict=False):
        if token.kind not in ("be", "was"):
            words += _words([token])
        elif following.is_past or following.word in SWITCHES:
            aspect = "undergone" if token.kind == "was" or token.text == "been" else "passive"
        elif token.kind == "was":
            words.append("<was>")
        elif following.text.endswith("ing") and following.kind == "word":
            aspect = "ongoing"
        elif not (token.is_chinese and tokens[-1].kind == "of"):  # 是红的 is 红
            words.append(BE)
    words.sort(key=lambda word: word in SWITCHES)  # 开启空调 is 空调已开启
    modals = _modals(tokens)
    if words[:1] == [ASSISTANT] and (modals or words[-1] in SWITCHES):  # "I can do it" is what "do not do it" forbids
        del words[0]
    if not words:
        raise Unreadable
    return Atom((*words, *modals), "plain" if modals else aspect)


def _measure(tokens: Tokens) -> Formula | None:
    if any(token.value and token.value.amount is not None for token in tokens):
        tokens = [token for token in tokens if not (token.value and token.value.day and token.value.day.offset == 0)]
    places = [at for at, token in enumerate(tokens) if token.value and not token.value.key]
    if not places or not places[-1]:
        return None
    at = places[-1]
    value, before, after = tokens[at].value, list(tokens[:at]), tokens[at + 1 :]
    assert value
    if value.amount is None:
        return None if after else _moment(before, value)
    before = [token for token in before if token.word not in _BETWEEN] or before
    single = before[-1].kind in ("be", "have") or before[-1].word in (_COST, *_LINKS)
    named = not single and value.kind == "number" and value.bound == "exact" and not before[-1].is_chinese
    if value.bound not in _OPS or find(after, *_SILENT) is not None or (named and not value.counter):
        return None
    words = _words([*(before[:-1] if before[-1].word in _LINKS else before), *after])
    words += ("<was>",) * (find(tokens, "was") is not None) + _modals(tokens)
    if not words:
        return None
    ends = [(_OPS[value.bound], value.amount)] if value.upper is None else [(">=", value.amount), ("<=", value.upper)]
    bare = value.kind == "number" and words in ((ANYONE,), (USER,))
    if bare or value.counter in _YEARS_OLD or _words(after) in _OLD or _AGE in words:
        subject = tuple(word for word in _words(before) if word not in _AGEING) or (USER,)
        return both(*(Measure((*subject, _AGE), op, number(end)) for op, end in ends))
    scale = replace(number(0, value.counter * (value.counter == "折")), unit=value.unit)
    single = single and not _modals(tokens)
    return both(*(Measure(quantity(words), op, replace(scale, amount=end), single) for op, end in ends))


def quantity(words: Words) -> Words:
    """A quantity's name. "The order total is $5" says what "the order is $5" does."""
    return words[:-1] if len(words) > 1 and words[-1] in _SUMS and words[-2] != USER else words


def number(amount: Decimal | int, counter: str = "") -> Value:
    """A value that stands nowhere in a text."""
    return Value(start=0, end=0, kind="number", amount=Decimal(amount), counter=counter)


def _moment(before: list[Token], value: Value) -> Measure | None:
    """An event's date or time of day. Those with different parts given are on different scales."""
    op = {"before": "<", "after": ">"}.get(before[-1].kind, "=")
    subject = before[:-1] if op != "=" or before[-1].word in OPENERS else before
    if len(subject) < 2 or subject[-1].kind not in ("be", "was", "happen"):
        return None
    if (day := value.day) and day.month and day.day:
        moment = number((day.year or 0) * 10_000 + day.month * 100 + day.day, "date" if day.year else "day")
    elif len(value.minutes) == 1:
        moment = number(value.minutes[0], "minute")
    else:
        return None
    return Measure((*_words(subject[:-1]), _TIME), op, moment, subject[-1].kind != "was")


def _order(tokens: Tokens) -> Measure | None:
    at = find(tokens, "before", "after", "than")
    if not at or tokens[-1].value or _modals(tokens):
        return None
    pivot, left, right = tokens[at], list(tokens[:at]), without(tokens[at + 1 :], "happen", "done")
    verb = find(left, "be", "was", "happen")
    if pivot.kind != "than":
        scale, op = _TIME, "<" if pivot.kind == "before" else ">"
        if not right:  # 甲在乙之前
            link = next((place for place, token in enumerate(left) if token.word in OPENERS), 0)
            left, right = left[:link], left[link + 1 :]
        elif not pivot.is_chinese and (verb is None or _words(without(left[verb:], "happen"))):
            return None
        left = without(left, "happen")
    else:
        if pivot.is_chinese:  # 甲比乙高
            size = 2 if _words(right[-2:]) in _SCALES else 1
            quality, right = _words(right[-size:]), right[:-size]
        else:
            quality, left = _words(left[verb or 0 :]), left[: verb or 0]
        name, op = _SCALES.get(quality, (" ".join(quality), ">"))
        scale = _AGE if name == "age" else _COST if name == "cost" else f"<{name}>"
    return Measure((*_words(left), scale), op, (*_words(right), scale)) if _words(left) and _words(right) else None
