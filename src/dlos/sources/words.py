"""Whole words and names in Chinese and English, and the word lists in `words.toml`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from dlos.text import lexicon
from dlos.text.script import HAN, simplify
from dlos.text.terms import located_terms

_HAN_RUN = re.compile(f"[{HAN}]+")
_NAME_TAGS = ("nr", "ns", "nt", "nz")
_STOP = frozenset(lexicon.words("stop"))


class Word(NamedTuple):
    """A word that carries meaning, as its search term: an English stem, or Chinese in simplified script."""

    term: str
    start: int
    end: int
    name: bool
    """Whether it is a proper name. An English word that opens the text may be one without showing it."""


def words(text: str) -> list[Word]:
    """The text's words in order, without those that only hold a sentence together."""
    text = simplify(text)
    found = list(_chinese(text))
    for term, start, end in located_terms(_HAN_RUN.sub(lambda run: " " * len(run[0]), text)):
        opens = not text[:start].strip(" •|\"'“(")
        found.append(Word(term, start, end, not text[start + opens : end].islower() and text[start:end].isalpha()))
    return sorted(found, key=lambda word: word.start)


def search_terms(text: str) -> list[str]:
    """The terms of the text with their repeats. A long Chinese word also gives the words inside it."""
    text = simplify(text)
    found = [term for term, _, _ in located_terms(_HAN_RUN.sub(" ", text))]
    for run in _HAN_RUN.findall(text):
        import rjieba

        found += [word for word in rjieba.cut_for_search(run) if not _STOP.issuperset(word)]
    return found


@cache
def pattern(key: str) -> re.Pattern[str]:
    """Finds the entries of a word list, of either language, in folded text."""
    table = lexicon.packaged("dlos.sources", "words.toml")[key]
    return re.compile(lexicon.any_of(word.replace("_", " ") for listed in table.values() for word in listed.split()))


def _chinese(text: str) -> Iterator[Word]:
    for run in _HAN_RUN.finditer(text):
        import rjieba  # its dictionary is loaded only for Chinese text

        start = run.start()
        for word, tag in rjieba.tag(run[0]):
            if not _STOP.issuperset(word):
                yield Word(word, start, start + len(word), tag.startswith(_NAME_TAGS) and len(word) > 1)
            start += len(word)
