"""Decides which sentences of a reply may leave the machine. In doubt, one stays."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from dlos.evidence.index import value_terms
from dlos.record import Piece, Record
from dlos.sources.words import pattern, words
from dlos.text.reply import Claim, Reply
from dlos.text.script import fold, language_of
from dlos.text.terms import is_character, terms
from dlos.text.value import Value
from dlos.types import Span

_OWN_ROLES = ("user", "fact", "state", "call", "tool")
_CONTACT_KINDS = ("id", "phone", "url")
_LONG_NUMBER = 6
_YEAR = re.compile(r"(?:1\d|20)\d\d ?年?")


def public_part(reply: Reply, record: Record) -> Reply:
    """The reply with only the sentences that are not about the user. The rest, code and thoughts too, is blank."""
    secrets = _Secrets(record)
    kept: list[Claim] = []
    sentences: list[Span] = []
    personal_so_far = bool(secrets.terms)
    last_private = False
    for sentence, group in groupby(reply.claims, lambda claim: claim.sentence):
        claims, text = list(group), reply.prose[sentence.start : sentence.end]
        values = [value for claim in claims for value in claim.values]
        private = _is_personal(text, values) or secrets.shared_by(text, values)
        if not private and pattern("pointers").search(fold(text)):
            private = last_private or (personal_so_far and not sentences)
        if not private and not any(word.name for word in words(text)):
            # With no name, the subject may be a "you" that goes without saying.
            private = personal_so_far or any(_may_be_the_users(value, text) for value in values)
        if not private:
            kept += claims
            sentences.append(sentence)
        last_private, personal_so_far = private, personal_so_far or private
    characters = [" "] * len(reply.prose)
    for span in sentences:
        characters[span.start : span.end] = reply.prose[span.start : span.end]
    prose = "".join(characters)
    return replace(reply, text=prose, prose=prose, sentences=tuple(sentences), claims=tuple(kept))


class _Secrets:
    """The words and values that the record holds of the user."""

    def __init__(self, record: Record) -> None:
        own = [piece for piece in record.pieces if piece.role in _OWN_ROLES and not _is_general_question(piece)]
        others = [piece for piece in record.pieces if piece.role not in _OWN_ROLES and _holds_account_data(piece)]
        self.terms = {term for piece in own + others for term in _telling(_content(piece), piece.values, record)}
        self.languages = {language_of(_content(p)) for p in own if _telling(_content(p), (), record)}
        self.record = record

    def shared_by(self, text: str, values: Sequence[Value]) -> bool:
        """Whether the text has any of them, or could have one in translation."""
        return bool(self.languages - {language_of(text)} or self.terms & _telling(text, values, self.record))


def _content(piece: Piece) -> str:
    return piece.text[len(piece.key) :]


def _telling(text: str, values: Iterable[Value], record: Record) -> set[str]:
    said = terms(pattern("small_talk").sub(" ", fold(text)))
    return {term for term in said if not is_character(term)} | value_terms(values, record.today)


def _is_personal(text: str, values: Iterable[Value]) -> bool:
    plain = pattern("lookalikes").sub(" ", fold(text))
    return bool(pattern("persons").search(plain)) or _is_account_data(plain, values)


def _is_account_data(folded: str, values: Iterable[Value]) -> bool:
    return bool(pattern("affairs").search(folded)) or any(
        value.kind in _CONTACT_KINDS or _is_bare_number(value) for value in values
    )


def _is_bare_number(value: Value) -> bool:
    """Whether a long run of digits has no separator, unit or scale, as an id has none."""
    digits = len(str(value.amount))
    return value.kind == "number" and digits >= _LONG_NUMBER and digits == value.end - value.start


def _may_be_the_users(value: Value, text: str) -> bool:
    """A price or a date. But in English, a date with its year may follow a name that opens the sentence."""
    historic = value.day and value.day.year and language_of(text) == "en"
    return value.category in ("money", "date") and not historic


def _holds_account_data(piece: Piece) -> bool:
    """Prompts and documents are mostly general, but may hold a customer's details."""
    return bool(piece.key) or _is_account_data(fold(piece.text), piece.values)


def _is_general_question(piece: Piece) -> bool:
    """Whether the user only names a subject, as in "What is the capital of Peru?", and tells nothing of themselves."""
    if piece.role != "user" or piece.key:
        return False
    subject, requests = pattern("requests").subn(" ", fold(piece.text))
    only_years = all(_YEAR.fullmatch(piece.text, value.start, value.end) for value in piece.values)
    return bool(requests or subject.endswith(("?", "？"))) and only_years and not _is_personal(subject, ())
