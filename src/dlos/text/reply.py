"""A reply, read once for all checks."""

from dataclasses import dataclass

from dlos.text import split
from dlos.text.markup import prose
from dlos.text.script import language_of
from dlos.text.terms import terms
from dlos.text.value import Value
from dlos.text.values import moved, read_values
from dlos.types import Language, Span


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim(Span):
    """One clause of the reply. All offsets, the values' too, point into the reply."""

    text: str
    """The clause as it stands in `Reply.prose`."""
    sentence: Span
    values: tuple[Value, ...]
    terms: frozenset[str]
    question: bool


@dataclass(frozen=True, slots=True)
class Reply:
    """The reply as given, as prose with the same offsets, and split up."""

    text: str
    prose: str
    """`text` in simplified script, with markup and skipped blocks as spaces."""
    language: Language
    sentences: tuple[Span, ...]
    claims: tuple[Claim, ...]


def read_reply(text: str) -> Reply:
    """Split a reply into claims and read their values."""
    plain = prose(text)
    sentences = split.sentences(plain)
    claims = [claim for sentence in sentences for claim in _claims(plain, sentence)]
    return Reply(text, plain, language_of(plain), tuple(sentences), tuple(claims))


def _claims(plain: str, sentence: Span) -> list[Claim]:
    written = plain[sentence.start : sentence.end]
    values = [moved(value, sentence.start) for value in read_values(written)]
    clauses = split.clauses(plain, sentence)
    claims = []
    for clause in clauses:
        own = tuple(value for value in values if clause.start <= value.start < clause.end)
        end = max([clause.end, *(value.end for value in own)])  # "9 a.m." keeps its full stop
        text = plain[clause.start : end]
        question = clause is clauses[-1] and written.rstrip("\"'”) ").endswith(("?", "？"))
        claims.append(
            Claim(clause.start, end, text=text, sentence=sentence, values=own, terms=terms(text), question=question)
        )
    return claims
