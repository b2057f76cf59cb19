"""Numbers in digits, in English words and in Chinese numerals. Works on folded text."""

import re
from decimal import Decimal

import cn2an
from text_to_num import text2num

from dlos.text import lexicon

SCALES = lexicon.numbers("scales")

DIGITS = r"(?:\d{1,3}(?:,\d{3}(?!\d)){1,5}|\d{1,18})(?:\.\d{1,12})?|(?<![\w.])\.\d{1,12}"
CHINESE_DIGIT = "零〇一二两三四五六七八九"
_CHINESE = (
    rf"[{CHINESE_DIGIT}十][{CHINESE_DIGIT}十百千万亿]{{0,24}}(?:点[{CHINESE_DIGIT}]{{1,6}}(?![十刻])[万亿]{{0,2}})?"
)
_WORD = lexicon.any_of(lexicon.words("numerals"))
_SCALE = lexicon.any_of(SCALES)
_ENGLISH_SCALE = lexicon.any_of(scale for scale in SCALES if scale.isascii())
_ENGLISH = (
    rf"(?:{_WORD}|(?:half )?a(?= {_ENGLISH_SCALE}))"
    rf"(?:[ -]{_ENGLISH_SCALE}(?: and {_WORD})?|(?:(?<=ty)|(?<=nd)|(?<=ed)|(?<=on))[ -]{_WORD}){{0,12}}"
)
NUMBER = rf"(?:(?:{DIGITS})(?:万\d(?:千|(?![\d.]))| ?[多余]?{_SCALE}(?![米克瓦])|k(?![a-z]))?|{_CHINESE}|{_ENGLISH})"
"""A pattern for one number."""

SMALL = rf"(?:\d{{1,2}}|[{CHINESE_DIGIT}十]{{1,3}})"
"""A pattern for the number of a month, day, hour or minute."""

_WRITTEN = re.compile(rf"({DIGITS}) ?[多余]?({_SCALE}|k)?")


def read_number(text: str) -> tuple[Decimal, Decimal] | None:
    """The amount that matches `NUMBER`, and the size of its last digit; None if it is no number."""
    if written := _WRITTEN.fullmatch(text):
        amount = Decimal(written[1].replace(",", ""))
        scale = 1000 if written[2] == "k" else SCALES.get(written[2], 1)
        return amount * scale, Decimal(1).scaleb(int(amount.as_tuple().exponent)) * scale
    try:
        amount = _english(text) if text.isascii() else Decimal(str(cn2an.cn2an(text, "smart")))
    except (ValueError, KeyError, IndexError, ArithmeticError):
        return None
    last_digit = Decimal(1).scaleb(int(amount.normalize().as_tuple().exponent))
    return amount, last_digit if amount >= 100 else min(last_digit, Decimal(1))


def read_small(text: str) -> int:
    """The integer that matches `SMALL`, or -1 if it is no number."""
    number = read_number(text)
    return int(number[0]) if number else -1


def _english(text: str) -> Decimal:
    if text.startswith("half "):
        return _english(text.removeprefix("half ")) / 2
    text = re.sub("^a ", "one ", text)
    if text.endswith("dozen"):
        return _english(text[: -len(" dozen")]) * SCALES["dozen"]
    return Decimal(text2num(text, "en"))
