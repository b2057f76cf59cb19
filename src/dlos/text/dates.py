"""Reads dates and times of day. Works on folded text."""

import re
from collections.abc import Callable

from dlos.text import lexicon
from dlos.text.lexicon import any_of
from dlos.text.numerals import CHINESE_DIGIT, SMALL, read_number, read_small
from dlos.text.value import Day, Value

_MONTHS = lexicon.positions("months")
_WEEKDAYS = lexicon.positions("weekdays")
_RELATIVE = lexicon.numbers("relative_days")
_MORNING, _AFTERNOON = lexicon.words("morning"), lexicon.words("afternoon")
_HOURS = lexicon.words("numerals")[1:13]

_MONTH = rf"(?P<month>{any_of(_MONTHS)})"
_DAY = r"(?<![\d.:$])(?P<day>\d{1,2})(?:st|nd|rd|th)?(?![\d:%]|[.,]\d{3}\b|\.\d)"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_ZH_YEAR = rf"(?<![\d.])(?P<year>[12]\d{{3}}|[一二][{CHINESE_DIGIT}]{{3}}) ?年"
_HALF = any_of(_MORNING + _AFTERNOON)
_HALF_AFTER = any_of(word for word in _MORNING + _AFTERNOON if word.isascii() and re.search("m\\b| ", word))
_HOUR = rf"(?<![\d.:$])(?P<hour>\d{{1,2}}|{any_of(_HOURS)})"

Reader = tuple[re.Pattern[str], Callable[[re.Match[str]], Value | None]]


def _date(match: re.Match[str]) -> Value | None:
    parts = match.groupdict()
    year = read_number(parts["year"]) if parts.get("year") else None
    month = day = None
    if name := parts.get("month"):
        month = _MONTHS[name] + 1 if name in _MONTHS else read_small(name)
    if parts.get("day"):
        day = read_small(parts["day"])
    if parts.get("either") is not None and month and day and month > 12:
        month, day = day, month
    if not (month is None or 1 <= month <= 12) or not (day is None or 1 <= day <= 31):
        return None
    found = Day(int(year[0]) if year else None, month, day)
    date = found.date()
    # 03/04/2025 is March or April, depending on the country, so `key` records that it is open.
    open_order = parts.get("either") is not None and day is not None and day <= 12
    return Value(
        start=match.start(),
        end=match.end(),
        kind="date",
        day=Day.of(date) if date else found,
        key="either" if open_order else "",
    )


def _named_day(match: re.Match[str]) -> Value:
    day = Day(weekday=_WEEKDAYS.get(match[1]), offset=_RELATIVE.get(match[1]))
    return Value(start=match.start(), end=match.end(), kind="date", day=day)


def _time(match: re.Match[str]) -> Value | None:
    parts = match.groupdict()
    written = parts["hour"]
    hour = _HOURS.index(written) + 1 if written in _HOURS else read_small(written)
    words = {"半": 30, "一刻": 15, "三刻": 45, "half past": 30, "quarter past": 15, "quarter to": -15}
    minute = words.get(parts.get("minute") or "") or read_small(parts.get("minute") or "0")
    half = parts.get("before") or parts.get("after")
    if not 0 <= hour <= 24 or minute == -1 or minute > 59:
        return None
    if written in ("一", "两") and not half and not parts.get("minute"):  # 快一点, 两点建议
        return None
    if half and hour <= 12:
        late = half in _AFTERNOON and not (half == "中午" and hour in (10, 11))
        hours = [0 if hour == 12 and "晚" in half else hour % 12 + 12 * late]
    else:
        hours = [hour] if hour > 12 or written.startswith("0") else [hour, hour + 12]
    minutes = tuple((hour * 60 + minute) % 1440 for hour in hours)
    return Value(start=match.start(), end=match.end(), kind="time", minutes=minutes)


def _noon(match: re.Match[str]) -> Value:
    return Value(start=match.start(), end=match.end(), kind="time", minutes=(720 * (match[0] == "noon"),))


def _readers(read: Callable[[re.Match[str]], Value | None], *patterns: str) -> list[Reader]:
    return [(re.compile(pattern), read) for pattern in patterns]


DATES = _readers(
    _date,
    rf"(?<![a-z\d-]){_YEAR}([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?!\d|-\d\d?(?![\d:]))(?:t(?=\d))?",
    rf"(?<![\d/])(?P<either>)(?P<month>\d\d?)/(?P<day>\d\d?)/{_YEAR}",
    rf"(?<![a-z\d.])(?P<either>)(?P<month>\d\d?)\.(?P<day>\d\d?)\.{_YEAR}(?!\.\d)",
    rf"(?:{_ZH_YEAR} ?)?(?<![\d.])(?P<month>{SMALL}) ?月份?(?: ?(?P<day>{SMALL}) ?[日号])?",
    rf"{_ZH_YEAR}(?!代)",
    rf"(?:(?<=[本下上每当次]月)|(?<=个月)|(?<=日[至到]))(?P<day>{SMALL})[日号]",
    rf"{_DAY} (?:of )?{_MONTH}(?! \d\d?\b)(?:,? {_YEAR})?",
    rf"\b{_MONTH}\.? (?:the )?{_DAY}(?: ?,? {_YEAR})?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}",
    rf"\b(?P<month>{any_of(name for name in _MONTHS if len(name) > 4 and name != 'march')})",
    r"(?<=the )(?P<day>\d{1,2})(?:st|nd|rd|th)(?= of this| of next| *[,.?!]| *$| at\b| and\b| to\b| for\b)",
)
NAMED_DAYS = _readers(_named_day, rf"({any_of([*_WEEKDAYS, *_RELATIVE], whole=False)})s?(?![a-z次])")
TIMES = [
    *_readers(
        _time,
        rf"(?P<minute>half past|quarter past|quarter to) {_HOUR}(?: ?(?P<after>{_HALF_AFTER}))?",
        rf"(?:(?P<before>{_HALF}) ?)?(?<![\d.:])(?P<hour>\d\d?):(?P<minute>\d\d?)(?::\d\d(?:\.\d+)?z?)?(?!\d)"
        rf"(?: ?(?P<after>{_HALF_AFTER}))?",
        rf"{_HOUR}(?:\.(?P<minute>\d\d))?(?: o['\"]clock)? ?(?P<after>{_HALF_AFTER})",
        rf"(?:(?P<before>{_HALF}) )?{_HOUR} o['\"]clock",
        rf"(?:(?P<before>{_HALF}) ?)?(?<![\d.第{CHINESE_DIGIT}十百])(?P<hour>{SMALL}) ?(?:点钟?|(?<=\d)时)"
        rf"(?:(?P<minute>半|[一三]刻|\d\d|{SMALL}(?=分)|[二三四五]?十[五]?)分?)?(?![\d{CHINESE_DIGIT}])",
    ),
    *_readers(_noon, r"\b(?:noon|midnight)\b"),
]
