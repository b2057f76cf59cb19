"""Works out an expression exactly, within bounds on its length, nesting and size."""

from collections.abc import Sequence
from fractions import Fraction
from math import isqrt
from typing import NamedTuple

from dlos.checks.arithmetic.tokens import Token

MAX_TOKENS = 400
MAX_NESTING = 24
MAX_BITS = 512
_ROOT_SCALE = 10**20


class Style(NamedTuple):
    """One way to read what people write loosely."""

    units: bool = False
    """Convert to base units: 1 hour + 30 minutes."""
    bare_percent: bool = False
    """Ignore the percent sign: 1/4 × 100 = 25%."""
    markup: bool = False
    """A percentage is of what precedes it: $80 + 10%."""
    fractions: bool = False
    """What is written without a space binds first: 6 / 1/2, and 6 ÷ 2(1 + 2)."""


class Unreadable(ValueError):
    """The tokens are no expression, or are out of bounds."""


def evaluate(tokens: Sequence[Token], style: Style = Style()) -> Fraction:  # noqa: B008
    """The value of the tokens, or `Unreadable`."""
    if len(tokens) > MAX_TOKENS:
        raise Unreadable
    parser = _Parser(tokens, style)
    try:
        result = parser.sum(0)
    except ZeroDivisionError:
        raise Unreadable from None
    if parser.at < len(tokens):
        raise Unreadable
    return result


def scale(token: Token, style: Style) -> Fraction:
    """What the number's unit multiplies it by."""
    if token.unit is None:
        return Fraction(1)
    if token.unit.dimension == "percent":
        return Fraction(1, 1 if style.bare_percent else 100)
    return Fraction(token.unit.size) if style.units else Fraction(1)


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _bounded(number: Fraction) -> Fraction:
    if _bits(number) > MAX_BITS:
        raise Unreadable
    return number


class _Parser:
    def __init__(self, tokens: Sequence[Token], style: Style) -> None:
        self.tokens, self.style, self.at = tokens, style, 0

    def ahead(self, *kinds: str) -> bool:
        return tuple(token.kind for token in self.tokens[self.at : self.at + len(kinds)]) == kinds

    def take(self, *kinds: str) -> str:
        if self.at < len(self.tokens) and self.tokens[self.at].kind in kinds:
            self.at += 1
            return self.tokens[self.at - 1].kind
        return ""

    def sum(self, depth: int) -> Fraction:
        result = self.product(depth)
        while operator := self.take("+", "-"):
            term = self.product(depth)
            unit = self.tokens[self.at - 1].unit
            if self.style.markup and unit and unit.dimension == "percent":
                term *= result
            result = _bounded(result + term if operator == "+" else result - term)
        return result

    def product(self, depth: int) -> Fraction:
        result = self.power(depth)
        while operator := self.take("*", "/") or self.unwritten_times():
            factor = self.power(depth)
            if self.style.fractions and self.unwritten_times():
                factor *= self.power(depth)
            result = _bounded(result / factor if operator == "/" else result * factor)
        return result

    def unwritten_times(self) -> str:
        """2(3 + 4). With a space between, the bracket is an aside."""
        return "*" if self.ahead("(") and self.tokens[self.at - 1].end == self.tokens[self.at].start else ""

    def power(self, depth: int) -> Fraction:
        if depth > MAX_NESTING:
            raise Unreadable
        if self.take("-"):
            return -self.power(depth + 1)
        base = self.atom(depth)
        if not self.take("^"):
            return base
        exponent = self.power(depth + 1)
        if exponent.denominator != 1 or abs(exponent) * _bits(base) > 2 * MAX_BITS:
            raise Unreadable
        return _bounded(base**exponent.numerator)

    def atom(self, depth: int) -> Fraction:
        kind = self.take("(", "frac", "root", "number")
        if not kind or depth > MAX_NESTING:
            raise Unreadable
        if kind == "number":
            return self.number()
        if kind == "frac":
            return _bounded(self.atom(depth + 1) / self.atom(depth + 1))
        inner = self.atom(depth + 1) if kind == "root" else self.sum(depth + 1)
        if kind == "root" and inner >= 0:
            return Fraction(
                isqrt(inner.numerator * inner.denominator * _ROOT_SCALE**2), inner.denominator * _ROOT_SCALE
            )
        if kind == "root" or not self.take(")"):
            raise Unreadable
        return inner

    def number(self) -> Fraction:
        token = self.tokens[self.at - 1]
        amount = token.amount * scale(token, self.style)
        rest = self.tokens[self.at : self.at + 3]
        if self.ahead("number", "/", "number") and not token.unit and rest[0].amount < rest[2].amount:  # 1 1/2
            self.at += 3
            return (amount + rest[0].amount / rest[2].amount) * scale(rest[2], self.style)
        if self.style.fractions and self.ahead("/", "number") and token.end + 1 == rest[1].start:
            self.at += 2
            return amount / rest[1].amount * scale(rest[1], self.style)
        smaller = rest[0].unit if self.ahead("number") else None
        if smaller and token.unit and smaller.dimension == token.unit.dimension and smaller.size < token.unit.size:
            self.at += 1  # 2 hours 30 minutes
            return amount + rest[0].amount * Fraction(smaller.size) / Fraction(token.unit.size) * scale(
                token, self.style
            )
        return amount
