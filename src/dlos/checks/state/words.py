"""The word lists of `words.toml`, and whether words in a sentence are stated as a fact."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from dlos.text.lexicon import packaged
from dlos.types import Span

TABLE: dict[str, Any] = packaged("dlos.checks.state", "words.toml")

_QUOTED = re.compile(r'"[^"]*"|“[^“”]*”|「[^「」]*」')


def split(entries: str) -> list[str]:
    """The entries of a word list."""
    return [entry.replace("_", " ") for entry in entries.split()]


def listed(*keys: str) -> list[str]:
    """The entries of the lists with these keys, such as `deeds.marks`."""
    return [entry for key in keys for entry in split(TABLE[key.partition(".")[0]][key.partition(".")[2]])]


def either(options: Iterable[str]) -> str:
    """As `lexicon.any_of`, but with one test of word edges for all options, which is faster for long lists."""
    ordered = sorted(set(options), key=lambda option: (-len(option), option))
    words = [re.escape(option) for option in ordered if re.match(r"(?!n't)[a-z\d]", option)]
    endings = [re.escape(option) for option in ordered if option.startswith(("'", "n't"))]
    rest = [escaped for option in ordered if (escaped := re.escape(option)) not in words + endings]
    groups = [(r"(?<![a-z\d])(?:{})(?![a-z])", words), ("(?:{})(?![a-z])", endings), ("{}", rest)]
    return "(?:" + ("|".join(form.format("|".join(group)) for form, group in groups if group) or "(?!)") + ")"


@cache
def pattern(*keys: str) -> re.Pattern[str]:
    """A pattern for any entry of the lists with these keys. It is for folded text."""
    return re.compile(either(listed(*keys)))


@cache
def _pause() -> re.Pattern[str]:
    return re.compile(rf"[，；;：！!。—]|[,:](?!\d)|(?<!ahead ){pattern('grammar.pauses').pattern}")


@cache
def _harmless() -> re.Pattern[str]:
    month = pattern("grammar.months").pattern
    return re.compile(rf"{pattern('grammar.harmless').pattern}|(?:(?<=\d )|(?<=\dth )){month}|{month}(?= \d)")


def plain(text: str) -> str:
    """Folded text with spaces for the words that only look like a hedge or a denial."""
    return _harmless().sub(lambda match: " " * len(match[0]), text)


def phrase_around(sentence: str, start: int, end: int) -> Span:
    """The stretch between two pauses that holds these words."""
    after = _pause().search(sentence, end)
    first = max((pause.end() for pause in _pause().finditer(sentence, 0, start)), default=0)
    return Span(first, after.start() if after else len(sentence))


def is_stated(sentence: str, start: int, end: int) -> bool:
    """Whether these words of a folded sentence are not denied, hedged, supposed, asked or quoted."""
    phrase = phrase_around(sentence, start, end)
    before = plain(sentence[:start])
    return not (
        pattern("grammar.conditions").search(before)
        or pattern("grammar.hedges", "grammar.denials").search(before, phrase.start)
        or pattern("grammar.trailers").match(sentence, end)
        or sentence[end : phrase.end].rstrip("\"'”) ").endswith(("?", "？", "吗"))
        or any(quote.start() < start < quote.end() for quote in _QUOTED.finditer(sentence))
    )
