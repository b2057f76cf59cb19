"""Checks the equations that a reply writes out. One is false only if no fair reading makes it true."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from dlos import Span
from dlos.checks.arithmetic.expression import Style, Unreadable, evaluate, scale
from dlos.checks.arithmetic.outcome import Outcome, corrected, shown
from dlos.checks.arithmetic.tokens import EQUALS, OPERATORS, Run, Token, runs
from dlos.checks.arithmetic.words import CONTINUES, DOUBTED, PREFIXED, SYMBOLS
from dlos.text.lexicon import any_of
from dlos.text.numerals import SCALES
from dlos.text.reply import Reply
from dlos.text.script import fold, simplify
from dlos.text.terms import terms
from dlos.text.value import UNITS, Kind, Value

_LINE = re.compile(r"[^\n]+(?:\n[ &]*+(?:[=≈]|\\approx)[^\n]*)*+")
_HINT = re.compile(
    any_of(word for word, kind in SYMBOLS.items() if kind in ("=", "≈", "+", "*", "/", "-", "^") and word not in "-/")
    + r"|\d ?x ?\W?\d|% of | - \W?\d"
)
# Markdown reads these stars as emphasis.
_LOST_TIMES = re.compile(r"(?<=[^\s*])\*(?=[.$¥£€(]?\d)|(?<=\d)\*(?= \W?\d)|(?<=\d )\*(?=\W?\d)|(?<=\d)\*\*(?=\d)")
_STYLES = [Style(*choices) for choices in product((False, True), repeat=len(Style._fields))]
_CALCULATES = (*OPERATORS, "frac", "root")
_ABOUT = Fraction(1, 10)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d\d0")  # 1.500 may be 1,500
_REPEATING = re.compile(r"\.\d*(?:33|66|67)$|\.\d{3}")
# A result may be given in another unit than unlabelled operands: 30 × 4 = 2 hours.
_UNSAID = {
    "money": (100,),
    "duration": (7, 12, 24, 60),
    "length": (12, 100, 1000),
    "mass": (16, 1000),
    "volume": (1000,),
}
_SCALE = re.compile(any_of(SCALES))
_PREFIXES = [Fraction(1, base**power) for base in (1000, 1024) for power in (1, 2, 3)]
_CONFIDENCE = 0.99

Side = Sequence[Token]


class _Reading(NamedTuple):
    result: Fraction
    claimed: Fraction
    step: Fraction
    style: Style


class Equation(NamedTuple):
    """Two sides of an equals sign, and what was made of the result."""

    span: Span
    outcome: Outcome


def check_equations(reply: Reply) -> Iterator[Equation]:
    """Each equation that is surely true or surely false."""
    if not any(_HINT.search(fold(text)) for text in {reply.prose, reply.text}):
        return
    text = _readable(reply)
    starts = [sentence.start for sentence in reply.sentences]
    for line in _LINE.finditer(text):
        for run in runs(text, *line.span()) if _HINT.search(line[0]) else ():
            for equation in _chain(run, reply.text):
                sentence = reply.sentences[max(0, bisect_right(starts, equation.outcome.span.start) - 1)]
                said = text[sentence.start : sentence.end]
                if not equation.outcome.correction or not (DOUBTED.search(said) or said.endswith(("?", "？"))):
                    yield equation


def _readable(reply: Reply) -> str:
    """The folded prose, with its times signs back and without its dates, whose parts are no operands."""
    text = fold(reply.prose)
    chars = list(text)
    for star in _LOST_TIMES.finditer(fold(reply.text)):
        if text[max(0, star.start() - 2) : star.start()].strip():  # not inside skipped code
            chars[star.start() : star.end()] = star[0]
    for value in (value for claim in reply.claims for value in claim.values):
        if value.day and value.day.month and value.day.day:
            chars[value.start : value.end] = "\0" * (value.end - value.start)
    return "".join(chars)


def _chain(run: Run, text: str) -> Iterator[Equation]:
    sides: list[list[Token]] = [[]]
    signs: list[str] = []
    for token in run.tokens:
        if token.kind in EQUALS:
            sides.append([])
            signs.append(token.kind)
        elif token.kind != "about":
            sides[-1].append(token)
        elif signs and not sides[-1] and signs[-1] == "=":
            signs[-1] = "≈"
        elif signs:
            signs[-1] = "≈" if signs[-1] != "is" else "is about"
    for at, sign in enumerate(signs):
        left, right = _balanced(sides[at]), _balanced(sides[at + 1])
        # After a word, a minus may be a subtraction from something unknown.
        whole = bool(at) or (run.whole and not (left and left[0].kind == "-" and text[: left[0].start][-3:].strip()))
        if left and right and (outcome := _judge(left, right, sign, whole, at + 1 < len(signs), text)):
            yield Equation(Span(left[0].start, right[-1].end), outcome)


def _balanced(side: Side) -> Side:
    """The side without brackets that belong to the prose: from the last unclosed one, or up to the first."""
    opened: list[int] = []
    for at, token in enumerate(side):
        if token.kind == "(":
            opened.append(at)
        elif token.kind == ")":
            if not opened:
                return side[:at]
            opened.pop()
    if not opened:
        return side
    return (
        side[opened[-1] + 1 :]
        if opened[0] == 0 or (side[-1].kind != "(" and _calculates(side[opened[-1] :]))
        else side[: opened[0]]
    )


def _calculates(side: Side) -> bool:
    return any(token.kind in _CALCULATES for token in side[1:]) or bool(side and side[0].kind in ("frac", "root"))


def _numbers(side: Side) -> list[Token]:
    return [token for token in side if token.kind == "number"]


def _judge(left: Side, right: Side, sign: str, whole: bool, chained: bool, text: str) -> Outcome | None:
    if not _calculates(left):
        if not _calculates(right) or chained or sign.startswith("is"):
            return None
        # The result comes first: 417 = 329 + 88. But "step 2 = 3 + 4" only names something.
        whole = whole and any(token.unit and token.unit.dimension == "money" for token in left)
        left, right = right, left
    about = sign in ("≈", "is about")
    readings = list(_readings(left, right))
    if not readings:
        return None
    span = Span(right[0].start, right[-1].end)
    calculation = " ".join(text[left[0].start : left[-1].end].split())
    if any(_agrees(mine, theirs, step, about) for mine, theirs, step, _ in readings):
        return Outcome(span=span, calculation=f"{calculation} {'≈' if about else '='} {text[span.start : span.end]}")
    # A running calculation goes on from its result: 3 + 4 = 7 × 2 = 14.
    if _calculates(right) and right[0].kind == "number":
        first = _judge(left, right[:1], sign, False, False, text)
        if first:
            return first
    if not whole or _excused(left, right, readings) or (sign.startswith("is") and not _is_plain(left, right)):
        return None
    correction, fits = _correction(left, right, readings, text[span.start : span.end])
    return Outcome(
        span=span, calculation=f"{calculation} = {correction}", correction=correction, fits=fits, confidence=_CONFIDENCE
    )


def _correction(left: Side, right: Side, readings: Sequence[_Reading], written: str) -> tuple[str, bool]:
    """The right result, in the reading that comes nearest to the written one, and whether it fits in its place."""
    units = {token.unit for token in (*left, *right) if token.unit}
    mixed = len(units) > 1 and len({unit.dimension for unit in units}) == 1
    bare = _numbers(right)[-1].unit == UNITS["percent"]
    natural = [r for r in readings if r.style.units == mixed and (bare or not r.style.bare_percent)] or readings
    result, _, _, style = min(natural, key=lambda r: abs(r.result - r.claimed) / max(abs(r.result), abs(r.claimed)))
    last = _numbers(right)[-1]
    if _calculates(right):
        return shown(_decimal(result)), False
    kind: Kind = "money" if last.unit and last.unit.dimension == "money" else "number"
    claimed = Value(start=0, end=0, kind=kind, amount=_decimal(last.amount), step=_decimal(last.step))
    return corrected(simplify(written), claimed, replace(claimed, amount=_decimal(result / scale(last, style))))


def _decimal(number: Fraction) -> Decimal:
    return Decimal(number.numerator) if number.denominator == 1 else Decimal(number.numerator) / number.denominator


def _readings(left: Side, right: Side) -> Iterator[_Reading]:
    """Both sides' values and the result's last digit, in each style that could make a difference."""
    dimensions = {token.unit.dimension for token in (*left, *right) if token.unit}
    percent = "percent" in dimensions
    matters = Style(bool(dimensions), percent, percent, any(token.kind == "/" for token in (*left, *right)))
    numbers = _numbers(right)
    for style in _STYLES:
        if all(relevant or not chosen for chosen, relevant in zip(style, matters, strict=True)):
            try:
                mine, theirs = evaluate(left, style), evaluate(right, style)
            except Unreadable:
                continue
            step = Fraction(0) if _calculates(right) else numbers[-1].step * scale(numbers[-1], style)
            yield _Reading(mine, theirs, step, style)


def _agrees(result: Fraction, claimed: Fraction, step: Fraction, about: bool) -> bool:
    gap = abs(result - claimed)
    return gap <= max(step / 2, abs(result) * _ABOUT) if about else gap <= min(step / 2, abs(result) * _ABOUT)


def _excused(left: Side, right: Side, readings: Sequence[_Reading]) -> bool:
    """Whether the equation, though not true as it stands, may be shorthand for a true one."""
    operands, last = _numbers(left), _numbers(right)[-1]
    if CONTINUES.match(last.label) or any(_THOUSANDS.fullmatch(token.text) for token in operands):
        return True
    if _is_notation(left, last, readings[0]):
        return True
    if _is_rescaled(operands, last, readings):
        return True
    labels = {terms(token.label) for token in operands}
    added = not any(token.kind in ("*", "/") for token in left)
    if (
        added
        and len(labels) == 1
        and all(labels)
        and not terms(last.label) & terms(operands[0].label)
        and (last.label or last.unit)
    ):
        return True  # 2 boxes + 1 box = 36 pens
    units = {token.unit for token in (*operands, last) if token.unit}
    if len({unit.name for unit in units if unit.dimension == "money"} - {"cent"}) > 1:
        return True
    rounded = any(_REPEATING.search(token.text) for token in (*operands, *_numbers(right)))
    factors = [Fraction(factor) for unit in units for factor in _UNSAID.get(unit.dimension, ())]
    for result, claimed, step, _ in readings:
        gap = abs(result - claimed)
        if gap < step and (step < 1 or not added):
            return True  # cut short, or rounded up to whole buses
        if (rounded or _calculates(right)) and gap <= abs(result) / 90 and (rounded or result.denominator > 1):
            return True
        if any(claimed in (result * factor, result / factor) for factor in factors):
            return True
    return False


def _is_rescaled(operands: Sequence[Token], last: Token, readings: Sequence[_Reading]) -> bool:
    """Whether only one side names the scale that both are on: 1.2 + 0.8 = 2万, and 8 × 1024 = 8 KB."""
    left, right = ({SCALES[word] for t in side for word in _SCALE.findall(t.text)} for side in (operands, [last]))
    factors = [Fraction(1, factor) for factor in left if not right] + [Fraction(factor) for factor in right if not left]
    is_prefixed = last.unit.dimension == "data" if last.unit else PREFIXED.match(last.label)
    if is_prefixed and all((token.unit, token.label) != (last.unit, last.label) for token in operands):
        factors += _PREFIXES
    return any(
        _agrees(result * factor, claimed, step, False) for result, claimed, step, _ in readings for factor in factors
    )


def _is_notation(left: Side, last: Token, reading: _Reading) -> bool:
    """Whether the left side only looks like a calculation: 9-5 = 40 hours, 1/2 cup = 120 ml."""
    if len(left) != 3 or left[1].text not in ("-", "–", "/") or left[0].end + 1 != left[2].start:
        return False
    renamed = (last.unit, last.label) not in ((None, ""), (left[2].unit, left[2].label))
    result, claimed = abs(reading.result), abs(reading.claimed)
    hours = last.unit == UNITS["hour"] and left[0].amount <= 24
    return renamed and (hours or left[0].amount <= left[2].amount) and not result < 2 * claimed < 4 * result


def _is_plain(left: Side, right: Side) -> bool:
    """Whether "is" surely means equals, as it does not in "a 2 x 4 is $5" or "24/7 is 2 shifts"."""
    operators = {token.text for token in left if token.kind in OPERATORS}
    result = _numbers(right)[-1]
    return (
        bool(operators - {"-", "/", "–", "x"})
        and not any(token.label for token in left)
        and not _calculates(right)
        and (any(token.unit == result.unit for token in _numbers(left)) and (bool(result.unit) or not result.label))
    )
