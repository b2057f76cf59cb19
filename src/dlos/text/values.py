"""Finds every typed value in a text."""

import re
from dataclasses import replace
from decimal import Decimal

from dlos.text import dates, lexicon
from dlos.text.amounts import UNIT_NAMES, read_amounts
from dlos.text.numerals import CHINESE_DIGIT
from dlos.text.script import fold
from dlos.text.value import Value

_NOT_NUMERALS = re.compile(
    lexicon.any_of(lexicon.words("not_numerals")) + rf"|(?<![{CHINESE_DIGIT}点\d])十分(?![钟之])"
)
_SIGNS = lexicon.meanings("currency_signs")
_QUANTITY = re.compile(
    rf"(?:{lexicon.any_of(_SIGNS)}|x)?[\d.]+(?:(?:-|to|x)[\d.]+)*+"
    rf"(?:st|nd|rd|th|s|k|x|bn|{lexicon.any_of(UNIT_NAMES)}|(?:-[a-z]+)+)?"
)
_DECIMAL_COMMA = r"\d{1,3}(?:\.\d{3}){0,4},\d\d(?!\d)"
_EUROS = re.compile(rf"€ ?{_DECIMAL_COMMA}|(?<![\d.,]){_DECIMAL_COMMA} ?(?:€|eur)")
_SWAPPED_MARKS = str.maketrans(".,", ",.")
_DIGIT = re.compile(r"\d")
_NUMERAL = re.compile(rf"[\d{CHINESE_DIGIT}十半]|\b{lexicon.any_of(lexicon.words('numerals'))}|\ba\b|\ban\b")
_MONTH = re.compile(lexicon.any_of(["noon", "midnight", *lexicon.positions("months")]))


def _url(match: re.Match[str]) -> Value:
    written = match[0].rstrip(".,;:!?'")
    key = re.sub(r"^(?:https?://)?(?:www\.)?", "", written).rstrip("/")
    return Value(start=match.start(), end=match.start() + len(written), kind="url", key=key)


def _phone(match: re.Match[str]) -> Value | None:
    digits = re.sub(r"\D", "", match[0])
    if not 7 <= len(digits) <= 15:
        return None
    amount = Decimal(digits) if digits == match[0] else None  # a bare run of digits may be a number too
    return Value(start=match.start(), end=match.end(), kind="phone", key=digits, amount=amount)


def _id(match: re.Match[str]) -> Value | None:
    written = match[0]
    if not _DIGIT.search(written) or (_QUANTITY.fullmatch(written) and not re.fullmatch(r"0\d+|\d{16,}", written)):
        return None
    return Value(start=match.start(), end=match.end(), kind="id", key=re.sub("[-_#]", "", written))


_URLS: list[dates.Reader] = [
    (
        re.compile(
            r"(?:https?://|www\.)[!#-'*-;=?-Z_a-z~]+"
            r"|(?<![\w.+-])[\w.+-]{1,64}+@[a-z\d-]+(?:\.[a-z\d-]+)+"
            r"|(?<![\w.@-])(?:[a-z\d-]{1,63}+\.){1,5}(?:com|org|net|io|cn|gov|edu|example)\b(?:/[\w./?=&%-]*)?",
            re.ASCII,
        ),
        _url,
    )
]
_CODES: list[dates.Reader] = [
    (
        re.compile(
            r"(?<![\w.$¥-])(?:\+\d{1,3}[ -]?\(?\d{1,4}\)?(?:[ -]?\d{2,4}){1,4}"
            r"|(?:1-)?\(?\d{3,4}\)?[ -]\d{3,4}[ -]\d{3,4}"
            r"|\(?0\d{2,3}[)-] ?\d{7,8}|555-\d{4}|1[3-9]\d{9}|0\d{9,11}|[48]00\d{7})(?![\w-]|\.\d)",
            re.ASCII,
        ),
        _phone,
    ),
    (re.compile(r"(?<![\w])(?<!\d[.,])#?[a-z\d]++(?:(?:[-_]|(?<=\d)\.(?=\d))[a-z\d]++)*+", re.ASCII), _id),
]


def read_values(text: str) -> list[Value]:
    """The values in the text, in order. They do not overlap."""
    text = _NOT_NUMERALS.sub(_not_numeral, fold(text))
    if "€" in text or "eur" in text:
        text = _EUROS.sub(lambda match: match[0].translate(_SWAPPED_MARKS), text)  # €1.299,50
    found: list[Value] = []
    readers = _URLS * ("." in text) + dates.NAMED_DAYS
    numerals = _NUMERAL.search(text)
    if numerals or _MONTH.search(text):
        readers += dates.DATES + dates.TIMES + _CODES
    for pattern, read in readers:
        if values := [value for match in pattern.finditer(text) if (value := read(match))]:
            text = _without(text, values)
            found += values
    if numerals:
        found += read_amounts(text)
    return sorted(found, key=lambda value: value.start)


def moved(value: Value, by: int) -> Value:
    """The value with its offsets moved."""
    return replace(value, start=value.start + by, end=value.end + by)


def _not_numeral(match: re.Match[str]) -> str:
    """Blank an idiom, unless it is part of a longer number or date, as 五一 is in 八五一 or 下一 in 下一天."""
    around = match.string[max(0, match.start() - 1) : match.end() + 1]
    inside = re.match(rf"[{CHINESE_DIGIT}十百千周期][{CHINESE_DIGIT}十百千万]", around) and match.start() > 0
    return match[0] if inside or re.search("一[十百千万亿]$", around) else "\0" * len(match[0])


def _without(text: str, values: list[Value]) -> str:
    parts, kept_to = [], 0
    for value in values:
        parts += [text[kept_to : value.start], "\0" * (value.end - value.start)]
        kept_to = value.end
    return "".join(parts) + text[kept_to:]
