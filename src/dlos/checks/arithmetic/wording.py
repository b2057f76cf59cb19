"""Writes one value the way that a reply wrote another: with its currency, separators, numerals and script."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cache, lru_cache

import cn2an
from opencc import OpenCC

from dlos.text import dates, lexicon
from dlos.text.amounts import UNIT_NAMES
from dlos.text.lexicon import packaged
from dlos.text.numerals import DIGITS, NUMBER, SCALES, read_number
from dlos.text.script import HAN, fold, simplify
from dlos.text.value import Day, Value

_WORDS = packaged("dlos.checks.arithmetic", "words.toml")["wording"]
_ENGLISH, _CHINESE = lexicon.load("en"), lexicon.load("zh")
_NUMBER = re.compile(rf"(?P<number>{NUMBER})(?P<ordinal>st|nd|rd|th)?")
_DIGITS = re.compile(DIGITS)
_HAN = re.compile(f"[{HAN}]")
_WIDE_DIGITS = str.maketrans("0123456789", "０１２３４５６７８９")
_NOON = 720


def restate(written: str, claimed: Value, right: Value) -> str | None:
    """`written`, which says `claimed`, changed to say `right`; None if its form cannot. Amounts share their unit."""
    if claimed.day and right.day:
        return None if claimed.key or right.key else _date(written, claimed.day, right.day)
    if claimed.minutes and right.minutes:
        return _time(written, claimed, right)
    if claimed.amount is None or right.amount is None or claimed.key or bool(claimed.upper) != bool(right.upper):
        return None
    if claimed.kind == "percent" and re.search("[折成]", written):
        return None if right.upper else _tenths(written, right.amount)
    return _amount(written, claimed, right)


def in_script(text: str, written: str, reply: str) -> str:
    """Simplified text that replaces `written`, in the reply's script and with digits as wide as those replaced."""
    if is_traditional(reply):
        text = _converter("s2tw").convert(text)
    text = text.translate({ord(simplify(char)): char for char in written if not char.isdigit()})
    return text.translate(_WIDE_DIGITS) if re.search("[０-９]", written) else text


@lru_cache(maxsize=8)
def is_traditional(text: str) -> bool:
    """Whether the text has more characters of the traditional script than of the simplified one."""
    chars = set(_HAN.findall(text))
    traditional = sum(simplify(char) != char for char in chars)
    return traditional > 0 and traditional > sum(_converter("s2tw").convert(char) != char for char in chars)


@cache
def _converter(direction: str) -> OpenCC:
    return OpenCC(direction)


def _replaced(text: str, changes: Mapping[tuple[int, int], str]) -> str:
    for (start, end), new in sorted(changes.items(), reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _cased(word: str, model: str) -> str:
    return word.upper() if model.isupper() else word.capitalize() if model[:1].isupper() else word


def _ordinal(number: int) -> str:
    return "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")


def _amount(written: str, claimed: Value, right: Value) -> str | None:
    written = written.removeprefix("-")
    matches = list(_NUMBER.finditer(fold(written).replace("百分之", "\0\0\0")))
    ends = [
        (old, new) for old, new in ((claimed.amount, right.amount), (claimed.upper, right.upper)) if new is not None
    ]
    changes = {}
    for match, (old, new) in zip(matches, ends, strict=False):
        literal = read_number(match["number"])
        if len(matches) != len(ends) or not literal or old is None:
            return None
        factor = abs(old) / literal[0] if literal[0] else Decimal(1)  # as in $5m, or the 3 of "3 to 5 million"
        if factor.normalize().as_tuple().digits != (1,):
            return None
        cents = claimed.kind == "money" and not _HAN.search(written)
        number = _number(abs(new) / factor, written[slice(*match.span("number"))], cents)
        changes[match.span()] = number + (_ordinal(int(new)) if match["ordinal"] else "")
    if not changes:
        return None
    text = "-" * (ends[0][1] < 0) + _replaced(written, changes)
    if (claimed.amount == 1) == (right.amount == 1) or claimed.upper:
        return text
    return None if claimed.counter.isascii() and claimed.counter else _agreeing(text, right.amount == 1)


def _agreeing(text: str, singular: bool) -> str:
    """The text with its unit in the singular or the plural."""
    unit = text.rpartition(" ")[2].lower()
    if singular:
        return text[:-1] if unit.endswith("s") and unit[:-1] in UNIT_NAMES else text
    return f"{text}s" if f"{unit}s" in UNIT_NAMES else text


def _number(amount: Decimal, model: str, cents: bool) -> str:
    digits = _DIGITS.match(model)
    if digits is None:
        return _spelt(amount, model)
    scaled = bool(model[digits.end() :])
    for word in [model[digits.end() :], *_WORDS["scales_zh" if _HAN.search(model) else "scales_en"]] * scaled:
        short = amount / (1000 if word in ("k", "K") else SCALES.get(word.strip().lower(), amount + 1))
        if 1 <= short < (10_000 if _HAN.search(word) else 1000) and short == round(short, 2):
            return f"{short.normalize():f}{word}"
    places = max(0, -int(amount.normalize().as_tuple().exponent))
    places = max(places, 0 if scaled else len(digits[0].partition(".")[2]), 2 * bool(places and cents))
    unknown = model.isascii() and (scaled or len(digits[0].partition(".")[0]) < 4) and cents + scaled
    return f"{amount:{',' * bool(',' in model or unknown)}.{places}f}"


def _spelt(amount: Decimal, model: str) -> str:
    """A number in Chinese numerals, or up to twenty in English words."""
    plain = f"{amount.normalize():f}"
    if not model.isascii():
        return re.sub("^二(?=[千万亿]|$)", "两", cn2an.an2cn(plain)) if amount < 10**16 else plain
    if amount % 1 or amount > 20:
        return f"{amount.normalize():,f}"
    return _cased(_ENGLISH["numerals"].split()[int(amount)], model)


def _tenths(written: str, percent: Decimal) -> str | None:
    """八折 and 三成."""
    if not 0 < percent < 100:
        return None
    tenths = f"{(percent / 10).normalize():f}"
    numerals = not re.search(r"\d", written)
    if "成" in written and percent % 10:
        return f"{percent.normalize():f}%"
    if "成" in written:
        return f"{_spelt(percent / 10, written) if numerals else tenths}成"
    return f"{cn2an.an2cn(tenths.replace('.', ''), 'direct') if numerals and percent >= 10 else tenths}折"


def _part(number: int, model: str, padded: bool = False) -> str:
    """A year, month, day, hour or minute, in the numerals of the one that it replaces."""
    if model.isdigit():
        return f"{number:0{2 if padded or model.startswith('0') else 1}}"
    return str(cn2an.an2cn(str(number), "direct" if number > 99 else "low"))


def _date(written: str, claimed: Day, right: Day) -> str | None:
    if claimed.offset is not None:
        return None
    if not any(claimed[:3]):
        if right.weekday is None:
            return None
        names = (_ENGLISH if written.isascii() else _CHINESE)["weekdays"][right.weekday].split()
        name = next((name for name in names if name[0] == written[0]), names[0])
        return _cased(name, written) + "s" * written.endswith("s")
    match = next(filter(None, (pattern.fullmatch(fold(written)) for pattern, _ in dates.DATES)), None)
    if match is None:
        return None
    given = {name: text for name in ("year", "month", "day") if (text := match.groupdict().get(name))}
    numbers = right._asdict()
    if "either" in match.groupdict() and int(given["month"]) > 12:
        numbers |= {"month": right.day, "day": right.month}
    if any(numbers[name] is None for name in given) or (right.year and claimed.year and "year" not in given):
        return None
    padded = bool(re.fullmatch(r"\d{4}-\d\d-\d\dT?", written))
    changes = {}
    for name, text in given.items():
        (start, end), number = match.span(name), numbers[name]
        if text.isascii() and text.isalpha():
            month = _ENGLISH["months"][number - 1].split()[0]
            short = text != _ENGLISH["months"][(claimed.month or 1) - 1].split()[0]
            changes[start, end] = _cased(month[:3] if short else month, written[start:end])
        elif re.match("st|nd|rd|th", match.string[end:]):
            changes[start, end + 2] = f"{number}{_ordinal(number)}"
        else:
            changes[start, end] = _part(number, text, padded)
    return _replaced(written, changes)


def _time(written: str, claimed: Value, right: Value) -> str | None:
    match = next(filter(None, (pattern.fullmatch(fold(written)) for pattern, _ in dates.TIMES)), None)
    if match is None or (len(claimed.minutes) == 1 and len(right.minutes) > 1):
        return None
    parts = match.groupdict()
    hour, minute = divmod(right.minutes[0], 60)
    half = parts.get("before") or parts.get("after")
    if half or len(right.minutes) > 1:
        hour = (hour - 1) % 12 + 1
    if _HAN.search(written):
        lead = next(word for until, word in _WORDS["parts_of_day"] if right.minutes[0] < until * 60) if half else ""
        if ":" in written:
            return f"{lead}{_part(hour, parts['hour'])}:{minute:02}"
        rest = "" if not minute else "半" if minute == 30 else f"{_part(minute, parts['hour'], padded=True)}分"
        return f"{lead}{re.sub('^二$', '两', _part(hour, parts['hour']))}点{rest}"
    padded = not half and len(claimed.minutes) == 1 and (parts.get("hour") or "").isdigit()
    clock = f"{hour:0{2 if padded else 1}}" + (f":{minute:02}" if minute or ":" in written or not half else "")
    if not half:
        return clock
    suffix = written[match.start("after") :] if parts.get("after") else ""
    if not re.fullmatch(r"[ap]\.?m\.?", suffix.lower()):
        return f"{clock} {'am' if right.minutes[0] < _NOON else 'pm'}"
    space = " " * (written[match.start("after") - 1] == " ")
    return f"{clock}{space}{_cased('a' if right.minutes[0] < _NOON else 'p', suffix[0])}{suffix[1:]}"
