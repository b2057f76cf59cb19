"""Cuts a sentence into tokens of the same few kinds, whichever language it is in."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from dlos.checks.logic.formulas import ASSISTANT, USER, Words
from dlos.text import lexicon
from dlos.text.lexicon import packaged
from dlos.text.script import HAN, fold
from dlos.text.terms import terms
from dlos.text.value import Value
from dlos.text.values import read_values

TABLE = packaged("dlos.checks.logic", "words.toml")


class Token(NamedTuple):
    """A word, or a Chinese character. `kind` is a key of `kinds` in `words.toml`, or "word" or "value"."""

    kind: str
    word: str
    text: str
    start: int
    end: int
    value: Value | None = None
    capital: bool = False

    @property
    def is_chinese(self) -> bool:
        return self.text >= "\u3400"

    @property
    def is_past(self) -> bool:
        regular = len(self.text) > 3 and self.text.endswith("ed") and not self.text.endswith("eed")
        return self.kind == "word" and (regular or self.text in _PAST)

    @property
    def ends_in_s(self) -> bool:
        """Whether it is a plural, or a verb after a singular."""
        return self.text in _PLURALS or (self.text.endswith("s") and not self.text.endswith(("ss", "us", "is")))


Tokens = Sequence[Token]


def options(listed: str) -> list[str]:
    """The entries of a list in `words.toml`."""
    return [option.strip() for option in listed.split("|")]


def _turned(name: str) -> dict[str, str]:
    return {option: key for key, listed in TABLE[name].items() for option in options(listed)}


_PAST = _turned("past")
_SAME = _turned("synonyms") | _PAST
_PLURALS = frozenset(options(TABLE["lists"]["plurals"]))
_KINDS = {text: kinds.split() for text, kinds in (_turned("kinds") | _turned("rewrites")).items()}
_KNOWN = _KINDS.keys() | _SAME.keys()
_PHRASES = lexicon.any_of(text for text in _KNOWN if not re.fullmatch("[a-z]+|n't", text) and text.isascii())
_CHINESE = lexicon.any_of(text for text in _KNOWN if not text.isascii())
_TOKEN = re.compile(rf"(?=[^ ])(?:(?![ -~]){_CHINESE}|{_PHRASES}|n't|[a-z]+(?=n't)|[{HAN}]|[^\W_{HAN}]+)")
_BOUND_BEFORE = re.compile(rf"{lexicon.any_of(lexicon.meanings('bounds_before'))} *$")
_BOUND_AFTER = re.compile(rf" *{lexicon.any_of(lexicon.meanings('bounds_after'))}")
_LONGEST_BOUND = 16
AUTHOR = "<author>"
"""Who writes a system prompt or a rule file."""
_PARTIES = {USER: (USER, ASSISTANT), ASSISTANT: (ASSISTANT, USER), AUTHOR: (ASSISTANT, ASSISTANT)}
_SET_OFF = re.compile(r" *(?::|(?![\w ]))")
_PERSONS = {"user": USER, "assistant": ASSISTANT}


@lru_cache(maxsize=1 << 14)
def _stem(text: str) -> str:
    word = _SAME.get(text, text)
    found = terms(word) if word.isascii() and word.isalpha() else ()
    return next(iter(found), word)


def tokenize(text: str, speaker: str = USER, values: Iterable[Value] | None = None) -> list[Token]:
    """The tokens of the text. "I" is the speaker and "you" the other party. For `AUTHOR`, both are the assistant."""
    folded = fold(text)
    found: list[Token] = []
    at = 0
    for value in read_values(text) if values is None else values:
        start, end = value.start, value.end
        if value.bound != "exact":
            before = _BOUND_BEFORE.search(folded, max(at, start - _LONGEST_BOUND), start)
            after = _BOUND_AFTER.match(folded, end)
            start, end = before.start() if before else start, after.end() if after else end
        found += _plain(text, folded, at, start, speaker)
        found.append(Token("value", value.key or folded[start:end], folded[start:end], start, end, value))
        at = end
    return [*found, *_plain(text, folded, at, len(folded), speaker)]


def _plain(written: str, folded: str, start: int, end: int, speaker: str) -> Iterator[Token]:
    speaker, hearer = _PARTIES[speaker]
    for match in _TOKEN.finditer(folded, start, end):
        text = match[0]
        if match.start() < start:
            continue
        kinds = _KINDS.get(text, ["word"])
        if kinds == ["lead"]:
            alone = not folded[: match.start()].rstrip()[-1:].isalnum() and _SET_OFF.match(folded, match.end())
            kinds, start = (kinds, alone.end()) if alone else (["word"], start)
            if alone and alone[0].endswith(":"):
                kinds = ["lead", "pause"]
        for kind in kinds:
            if kind in ("speaker", "hearer"):
                yield Token("party", speaker if kind == "speaker" else hearer, text, *match.span())
            elif kind in ("speakers", "hearers"):  # "my order" from the user is "the order"
                owner = speaker if kind == "speakers" else hearer
                yield Token("own" if owner == USER else "the", owner, text, *match.span())
            elif kind in ("word", "content", *_PERSONS):
                yield Token(
                    "word",
                    _PERSONS.get(kind) or _stem(text),
                    text,
                    *match.span(),
                    capital=written[match.start()].isupper(),
                )
            elif kind != "filler":
                yield Token(kind, text, text, *match.span())


@lru_cache(maxsize=1 << 12)
def words_of(name: str) -> Words:
    """The content words of a short phrase, such as a key or a tool's name."""
    return tuple(token.word for token in tokenize(name, values=()) if token.kind in ("word", "party"))


def listed(name: str, table: str = "lists") -> frozenset[str]:
    """A list of `words.toml`, as tokens have its words."""
    return frozenset(word for option in options(TABLE[table][name]) for word in words_of(option))


def pattern(name: str) -> re.Pattern[str]:
    """A list of `words.toml`, to search folded text for."""
    return re.compile(lexicon.any_of(options(TABLE["lists"][name])))


def find(tokens: Tokens, *kinds: str, start: int = 0) -> int | None:
    """The place of the first token of one of the kinds."""
    return next((at for at in range(start, len(tokens)) if tokens[at].kind in kinds), None)


def without(tokens: Tokens, *kinds: str) -> list[Token]:
    return [token for token in tokens if token.kind not in kinds]


def made(kind: str, word: str = "") -> Token:
    """A token that the text only implies."""
    return Token(kind, word, "", 0, 0)
