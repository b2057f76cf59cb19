"""Reads amounts: counts, money, percentages and quantities, with their ranges and bounds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import cast

from dlos.text import lexicon
from dlos.text.lexicon import any_of
from dlos.text.numerals import CHINESE_DIGIT, NUMBER, read_number, read_small
from dlos.text.script import HAN
from dlos.text.value import SHARED_SIGNS, UNITS, Bound, Kind, Unit, Value

UNIT_NAMES = lexicon.meanings("units")
_SIGNS = lexicon.meanings("currency_signs")
_BEFORE = lexicon.meanings("bounds_before")
_AFTER = lexicon.meanings("bounds_after")
_SHORT_SCALES = {"m": 10**6, "b": 10**9}
_PERCENT_OF_A_PART = {"百分之": Decimal(1), "千分之": Decimal("0.1"), "万分之": Decimal("0.01")}

_UNIT = any_of(UNIT_NAMES)
_STARTS = "".join({re.escape(word[0]) for word in [*_SIGNS, *lexicon.words("numerals")]})
_AFTER_YUAN = re.compile(
    rf"(?![{HAN}])|{any_of(lexicon.words('after_yuan'))}|[{HAN}]{{0,2}}{any_of(lexicon.words('money_nouns'))}"
)
_AMOUNT = re.compile(
    rf"(?=[-\d.{CHINESE_DIGIT}十百半ah{_STARTS}]|[千万]分之)"
    rf"(?P<minus>(?<![\w)%\0])(?<![\d)%] )-)?(?P<sign>{any_of(_SIGNS)} ?|[百千万]分之)?"
    rf"(?:(?P<number>{NUMBER})(?:st|nd|rd|th)?|(?P<word>半|\bhalf an?(?= )|\ban?(?= )))"
    rf"(?P<more>[多余]|个半)? ?(?:(?P<tenths>折|成(?![本功员为人交立年熟品都绩])[{CHINESE_DIGIT}]?)"
    rf"|-? ?(?![$€]\d)(?P<unit>{_UNIT}))?"
    rf"(?P<half>半(?!导))?"
    rf"(?:(?<=[块元])(?P<dimes>[1-9{CHINESE_DIGIT}])(?:[角毛]|(?<=块.)(?![a-z\d]|\.\d)(?={_AFTER_YUAN.pattern})))?"
)
_COUNTER = re.compile(rf" ?({any_of(lexicon.words('counters'))}|度)|[ -]([a-z]{{3,}})")
_BOUND_BEFORE = re.compile(rf"({any_of(_BEFORE)}) *$")
_BOUND_AFTER = re.compile(rf" *({any_of(_AFTER)})|(\+)(?! ?[\d$(])")
_JOINER = re.compile(rf" *{any_of(lexicon.words('range_joiners'))} *")
_VAGUE = re.compile("[一二两三四五六七八][二两三四五六七八九]")
_EQUATION_AHEAD = re.compile(r"[^=\n,，。;]{0,30}=")
_FROM = re.compile(r"(?:from |[从由])$")


def read_amounts(text: str) -> Iterator[Value]:
    """The amounts in folded text, in order."""
    held: Value | None = None
    for match in _AMOUNT.finditer(text):
        value = _amount(match)
        if value is None:
            continue
        if held and (joined := _range(text, held, value)):
            value = joined
        elif held and _is_meant(text, held):
            yield _bounded(text, held)
        held = value
    if held and _is_meant(text, held):
        yield _bounded(text, held)


def with_unit(value: Value, unit: Unit | None) -> Value:
    """The value in the given unit, and of the kind that goes with it."""
    if unit is None:
        return value
    kind = unit.dimension if unit.dimension in ("money", "percent", "duration") else "quantity"
    return replace(value, kind=cast(Kind, kind), unit=unit, counter="")


def _amount(match: re.Match[str]) -> Value | None:
    text, sign, name = match.string, (match["sign"] or "").strip(), match["unit"]
    signed, named = "percent" if sign in _PERCENT_OF_A_PART else _SIGNS.get(sign, ""), UNIT_NAMES.get(name, "")
    unit = UNITS.get(named if (signed, named) in SHARED_SIGNS else signed or named)  # $100 HKD
    number = _number(match, unit)
    if number is None:
        return None
    amount, step = (figure * _PERCENT_OF_A_PART.get(sign, 1) for figure in number)
    end = match.start() + len(match[0].rstrip())
    if sign and name in _SHORT_SCALES:
        amount, step = amount * _SHORT_SCALES[name], step * _SHORT_SCALES[name]
    elif sign and name and UNITS[named] != unit and (named, signed) not in SHARED_SIGNS:
        end = match.end("number")
    if match["more"] == "个半" or (match["half"] and unit):
        amount, step = amount + Decimal("0.5"), Decimal("0.5")
    elif match["dimes"]:  # 九块九
        amount, step = amount + Decimal(read_small(match["dimes"])) / 10, Decimal("0.1")
    value = Value(start=match.start(), end=end, kind="number", amount=amount, step=step)
    if match["more"] in ("多", "余") or re.search("[多余]", match["number"] or ""):
        value = replace(value, bound="above")
    if _VAGUE.fullmatch(match["number"] or "") and not match["tenths"]:  # 两三天
        value = replace(value, amount=amount // 10, upper=amount % 10)
    if match["tenths"]:
        return _tenths(value, amount, match["tenths"])
    if name == "块" and not sign and not amount % 1 and not _AFTER_YUAN.match(text, end):  # 206块骨头
        return replace(value, counter=name)
    if unit is None and (counter := _COUNTER.match(text, end)):
        return replace(value, counter=counter[1] or counter[2], end=counter.end() if counter[1] else end)
    return with_unit(value, unit)


def _number(match: re.Match[str], unit: Unit | None) -> tuple[Decimal, Decimal] | None:
    if word := match["word"]:
        # "a week" is an amount, but in "$5 a week" it only says how often.
        per = word in ("a", "an") and re.search(r"\d\S* (?:\w+ )?$|(?:once|twice|times) $", _before(match))
        if per or unit is None or (word != "半" and unit.dimension != "duration"):
            return None
        return (Decimal(1), Decimal(1)) if word in ("a", "an") else (Decimal("0.5"), Decimal("0.5"))
    number = read_number(match["number"])
    return number and (-number[0] if match["minus"] else number[0], number[1])


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 24) : match.start()]


def _tenths(value: Value, amount: Decimal, word: str) -> Value:
    """八折, 85折, 三成 and 一成二 as percentages."""
    percent = amount if amount > 10 else amount * 10
    if extra := read_number(word[1:]) if word[1:] else None:
        percent += extra[0]
    step = Decimal(10 if word == "成" else 1)
    value = with_unit(replace(value, amount=percent, step=step), UNITS["percent"])
    return replace(value, counter="折") if word == "折" else value


def _range(text: str, low: Value, high: Value) -> Value | None:
    between = text[low.end : high.start]
    lead = text[max(0, low.start - 8) : low.start]
    joined = _JOINER.fullmatch(between) or (between == " and " and lead.endswith("between "))
    if not joined or low.upper or low.amount is None or high.amount is None:
        return None
    if _FROM.search(lead) or _EQUATION_AHEAD.match(text, high.end):  # a change, or a subtraction
        return None
    if low.unit and high.unit and low.unit != high.unit:
        return None
    # In "3 to 5 million" the scale belongs to both ends.
    shared = high.step >= 1000 and low.step <= 1 and low.amount * high.step < high.amount
    amount = low.amount * high.step if shared else low.amount
    if amount >= high.amount:
        return None
    return with_unit(replace(high, start=low.start, amount=amount, upper=high.amount), low.unit)


def _is_meant(text: str, value: Value) -> bool:
    """Whether a numeral states a number. "One" and 一 are mostly articles, and 三 starts many names."""
    written = text[value.start : value.end]
    if value.unit or value.upper or re.search(r"\d", written):
        return True
    if value.amount == 1:
        return False
    ordinal = text[value.start - 1 : value.start] == "第"
    return written.isascii() or bool(value.counter) or ordinal or bool(re.search(".[十百千万亿]", written))


def _bounded(text: str, value: Value) -> Value:
    if before := _BOUND_BEFORE.search(text, max(0, value.start - 16), value.start):
        value = replace(value, bound=cast(Bound, _BEFORE[before[1]]))
    if after := _BOUND_AFTER.match(text, value.end):
        value = replace(value, bound=cast(Bound, _AFTER[after[1]] if after[1] else "at_least"))
    return value
