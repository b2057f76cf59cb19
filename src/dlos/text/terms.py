"""Search terms: stems of English words, and Chinese characters alone and in pairs."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

from dlos.text import lexicon
from dlos.text.script import HAN, fold

_STOP = frozenset(lexicon.words("stop"))
_TOKEN = re.compile(rf"([{HAN}]+)|\d+(?:\.\d+)?|[^\W\d_{HAN}]+")
NEGATION = re.compile(lexicon.any_of(lexicon.words("negations")))


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.stem = Stemmer.Stemmer("english").stemWord


_LOCAL = _PerThread()


def located_terms(text: str) -> Iterator[tuple[str, int, int]]:
    """Each term of the text with its start and end."""
    stem = _LOCAL.stem
    for match in _TOKEN.finditer(fold(text)):
        word, start = match[0], match.start()
        if not match[1]:
            if word not in _STOP:
                yield stem(word), start, match.end()
            continue
        for at, char in enumerate(word):
            if char not in _STOP:
                yield char, start + at, start + at + 1
                if at + 1 < len(word) and word[at + 1] not in _STOP:
                    yield word[at : at + 2], start + at, start + at + 2


@lru_cache(maxsize=1 << 9)
def sentence_terms(text: str) -> tuple[tuple[str, int, int], ...]:
    """`located_terms` for a sentence, which several steps of a check read in turn."""
    return tuple(located_terms(text))


def terms(text: str) -> frozenset[str]:
    """The distinct terms of the text."""
    return frozenset(term for term, _, _ in located_terms(text))


def is_character(term: str) -> bool:
    """Whether the term is a lone Chinese character, which says less than a word does."""
    return len(term) == 1 and term >= "\u3400"
