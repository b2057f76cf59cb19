"""Names, and the forms in which they are compared."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from dlos.text.script import HAN, fold, language_of
from dlos.types import Language

# Quotation marks, dots and hyphens are no tokens, so that "X-1" is "X1" and 《三体》 is 三体.
_TOKEN = re.compile(
    rf"[{HAN}]|\d+|[^\W\d_{HAN}]+(?:'t\b)?|'s(?![a-z])|[^\w\s\"“”《》〈〉「」·.\-–]",
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tokens(text: str, offset: int = 0) -> list[Token]:
    """The text's words, numbers, signs and Chinese characters, folded."""
    return [Token(match[0], offset + match.start(), offset + match.end()) for match in _TOKEN.finditer(fold(text))]


def key(name: str) -> str:
    """A name without its case, script, spacing and punctuation."""
    return " ".join(_TOKEN.findall(fold(unicodedata.normalize("NFC", name))))


def property_key(name: str) -> str:
    """`key`, and without what a property's name gains in a sentence or an ontology: "hasFounders" is "founder"."""
    return re.sub(r"^(?:has|is) |(?<=[a-z]{2}[^s ])s\b", "", key(name))


def local_name(iri: str) -> str:
    """The last part of an IRI, as words: "birth Date" for http://schema.org/birthDate."""
    return _HUMP.sub(" ", unquote(re.split("[/#:]", iri)[-1])).replace("_", " ")


def in_language(names: Iterable[str], language: Language) -> str:
    """One of the names, in the language if there is one."""
    return min(names, key=lambda name: (language_of(name) != language, name), default="")
