"""Decides which sentences of a reply may leave the machine. In doubt, one stays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from dlos.evidence.index import value_terms
from dlos.record import Piece, Record
from dlos.sources.subjects import is_small_talk
from dlos.sources.words import pattern, words
from dlos.text.reply import Claim, Reply
from dlos.text.script import fold, language_of
from dlos.text.terms import is_character, terms
from dlos.text.value import Value

_OWN_ROLES = ("user", "fact", "state", "call", "tool")
_CONTACT_KINDS = ("id", "phone", "url")
_LONG_NUMBER = 6
_YEAR = re.compile(r"(?:1\d|20)\d\d ?年?")
_DIGIT = re.compile(r"\d")
_CAPITALISED = re.compile(r"[A-Z][A-Za-z]* ?$")
_HEADS_A_LIST = re.compile(r"[:：]|\w *\r?\n")
_CLAUSE_END = re.compile(r"[,，!！]")
_THE_US = re.compile(r"\bUS\b")


def public_part(reply: Reply, record: Record) -> Reply:
    """The reply with only the sentences that are not about the user. The rest, code and thoughts too, is blank."""
    kept = list(_public_claims(reply, _Secrets(record)))
    sentences = tuple(dict.fromkeys(claim.sentence for claim in kept))
    characters = [" "] * len(reply.prose)
    for span in sentences:
        characters[span.start : span.end] = reply.prose[span.start : span.end]
    prose = "".join(characters)
    return replace(reply, text=prose, prose=prose, sentences=sentences, claims=tuple(kept))


def _public_claims(reply: Reply, secrets: "_Secrets") -> Iterator[Claim]:
    personal_so_far = last_private = secrets.personal
    for sentence, group in groupby(reply.claims, lambda claim: claim.sentence):
        claims, text = list(group), reply.prose[sentence.start : sentence.end]
        values = [value for claim in claims for value in claim.values]
        heads_a_list = _HEADS_A_LIST.match(reply.prose, sentence.start + len(text.rstrip()) - 1)
        if not heads_a_list and all(map(is_small_talk, claims)) and not _names(text):
            continue
        private = (
            _is_personal(_after_greeting(text), values)
            or secrets.shared_by(text, values)
            or (last_private and bool(pattern("pointers").search(fold(text))))
            or _may_be_the_users(text, values, personal_so_far)
        )
        if not private:
            yield from claims
        elif heads_a_list:
            return  # what stands under "Your details:" need not say whose it is
        last_private, personal_so_far = private, personal_so_far or private


class _Secrets:
    """The words and values that the record holds of the user."""

    def __init__(self, record: Record) -> None:
        own = [piece for piece in record.pieces if piece.role in _OWN_ROLES and not _is_general_question(piece)]
        others = [piece for piece in record.pieces if piece.role not in _OWN_ROLES]
        accounts = [piece for piece in others if piece.key or _is_account_data(fold(piece.text), piece.values)]
        self.terms = {term for piece in own for term in _telling(_content(piece), piece.values, record)}
        self.personal = bool(self.terms) or any(piece.key or piece.values for piece in accounts)
        self.terms.update(term for piece in accounts for term in _telling(_content(piece), piece.values, record))
        self.terms.update(name for piece in others if self._may_name_the_user(piece) for name in _names(piece.text))
        self.languages = {language_of(_content(p)) for p in own if _telling(_content(p), (), record)}
        self.record = record

    def _may_name_the_user(self, piece: Piece) -> bool:
        return piece.role == "system" or self.personal or (piece.role == "assistant" and _is_personal(piece.text, ()))

    def shared_by(self, text: str, values: Sequence[Value]) -> bool:
        """Whether the text has any of them, or could have one in translation."""
        return bool(self.languages - {language_of(text)} or self.terms & _telling(text, values, self.record))


def _content(piece: Piece) -> str:
    return piece.text[len(piece.key) :]


def _telling(text: str, values: Iterable[Value], record: Record) -> set[str]:
    said = terms(pattern("small_talk").sub(" ", fold(text)))
    return {term for term in said if not is_character(term)} | value_terms(values, record.today)


def _names(text: str) -> set[str]:
    return {term for word in words(text) if word.name for term in terms(text[word.start : word.end])}


def _after_greeting(text: str) -> str:
    """The sentence without the "Hello," that opens it, unless what follows is short enough to be the user's name."""
    first, *rest = _CLAUSE_END.split(text, 2)
    greets = rest and pattern("greetings").fullmatch(fold(first).strip()) and len(words(rest[0])) > 2
    return text[len(first) + 1 :] if greets else text


def _folded(text: str) -> str:
    """The text in lower case, without turning the country into "us"."""
    return fold(text if text.isupper() else _THE_US.sub("USA", text))


def _is_personal(text: str, values: Iterable[Value]) -> bool:
    plain = pattern("lookalikes").sub(" ", _folded(text))
    return bool(pattern("persons").search(plain)) or _is_account_data(plain, values)


def _is_account_data(folded: str, values: Iterable[Value]) -> bool:
    return bool(pattern("affairs").search(folded)) or any(
        value.kind in _CONTACT_KINDS or _is_bare_number(value) for value in values
    )


def _is_bare_number(value: Value) -> bool:
    """Whether a long run of digits has no separator, unit or scale, as an id has none."""
    digits = len(str(value.amount))
    return value.kind == "number" and digits >= _LONG_NUMBER and digits == value.end - value.start


def _may_be_the_users(text: str, values: Sequence[Value], personal_so_far: bool) -> bool:
    """Whether a "you" may go without saying: in a sentence with no name, or with a price or a day of this year."""
    named = any(word.name for word in words(text))
    dealings = [value for value in values if value.category in ("money", "date")]
    years = [value for value in dealings if value.day and value.day.year]
    if personal_so_far:
        return not named or len(years) < len(dealings)
    # The name that opens an English sentence does not show. In Chinese, a subject and its verb make two words.
    opening = [word for word in words(_DIGIT.split(text)[0]) if len(word.term) > 1]
    historic = language_of(text) == "en" or len(opening) > 1
    return not named and len(dealings) > (len(years) if historic else 0)


def _is_general_question(piece: Piece) -> bool:
    """Whether the user only names a subject, as in "What is the capital of Peru?", and tells nothing of themselves."""
    if piece.role != "user" or piece.key:
        return False
    subject, requests = pattern("requests").subn(" ", pattern("greetings").sub(" ", _folded(piece.text)))
    asks = requests or subject.endswith(("?", "？")) or pattern("question_openers").match(subject.lstrip(" ,"))
    return bool(asks) and all(_names_a_subject(v, piece.text) for v in piece.values) and not _is_personal(subject, ())


def _names_a_subject(value: Value, text: str) -> bool:
    """Whether the value is a year, or the small number in a name such as "Apollo 11"."""
    written = text[value.start : value.end]
    in_a_name = written.isdigit() and len(written) < 3 and _CAPITALISED.search(text[: value.start])
    return bool(_YEAR.fullmatch(written) or in_a_name)
