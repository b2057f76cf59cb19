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
_PUBLIC_SCALE = 10**7
_YEAR = re.compile(r"(?:1\d|20)\d\d ?年?")
_DIGIT = re.compile(r"\d")
_CAPITALISED = re.compile(r"[A-Z][A-Za-z]* ?$")
_HEADS_A_LIST = re.compile(r"[:：]|\w *\r?\n")
_CLAUSE_END = re.compile(r"[,，!！]")
_THE_US = re.compile(r"\bUS\b")
_FIELD = re.compile(r"\W*(?:\w+ ){0,2}\w{1,12} *[:：] *\S")
_HOUSE = re.compile(
    rf"\d+ (?:[a-z]+ ){{1,3}}{pattern('streets').pattern}|{pattern('streets').pattern} ?\d|\d ?[栋幢室]"
)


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
    any_public = False
    for sentence, group in groupby(reply.claims, lambda claim: claim.sentence):
        claims, text = list(group), reply.prose[sentence.start : sentence.end]
        values = [value for claim in claims for value in claim.values]
        heads_a_list = _HEADS_A_LIST.match(reply.prose, sentence.start + len(text.rstrip()) - 1)
        if not heads_a_list and all(map(is_small_talk, claims)) and not _names(text):
            continue
        marked = (
            _is_personal(_after_greeting(text), values)
            or secrets.shared_by(text, values)
            or _may_be_the_users(text, values, personal_so_far)
        )
        goes_on = last_private and bool(pattern("pointers").search(fold(text)))
        if heads_a_list and (marked or goes_on):
            return  # what stands under "Your details:" need not say whose it is
        said = _telling(text, (), secrets.record)
        # "Where is it?" is about something of the user's, unless the answer takes up a topic of theirs or is general.
        adrift = secrets.asked and not (any_public or secrets.subjects or secrets.topics & said)
        # An answer about a named subject stays general, even if it speaks to the user in between.
        suspect = secrets.personal or (personal_so_far and not secrets.subjects) or adrift
        general = _is_reference(text, values) or (not secrets.personal and bool(secrets.subjects & said))
        last_private = marked or goes_on or (not general and (suspect or _is_everyday(text, values)))
        if not last_private:
            any_public = True
            yield from claims
        personal_so_far |= marked or (last_private and not any_public and not heads_a_list)


class _Secrets:
    """The words and values that the record holds of the user."""

    def __init__(self, record: Record) -> None:
        questions = set(filter(_is_general_question, record.pieces))
        own = [piece for piece in record.pieces if piece.role in _OWN_ROLES and piece not in questions]
        others = [piece for piece in record.pieces if piece.role not in _OWN_ROLES]
        accounts = [piece for piece in others if piece.key or _is_account_data(fold(piece.text), piece.values)]
        self.terms = {term for piece in own for term in _telling(_content(piece), piece.values, record)}
        self.personal = (
            bool(self.terms)
            or any(piece.key or _is_personal(_subject(piece.text)[0], ()) for piece in own)
            or any(piece.key or piece.values for piece in accounts)
        )
        self.terms.update(term for piece in accounts for term in _telling(_content(piece), piece.values, record))
        self.terms.update(name for piece in others if self._may_name_the_user(piece) for name in _names(piece.text))
        self.languages = {language_of(_content(p)) for p in own if _telling(_content(p), (), record)}
        self.subjects = {name for piece in questions for name in _names(piece.text) if not is_character(name)}
        """The names in the user's general questions."""
        plain = [piece for piece in questions if not pattern("pointers").search(fold(piece.text))]
        self.topics = {term for piece in plain for term in _telling(_subject(piece.text)[0], (), record)}
        self.asked = bool(questions)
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
    """The text in lower case, without what only looks personal, as the country does in "US"."""
    return pattern("lookalikes").sub(" ", fold(text if text.isupper() else _THE_US.sub("USA", text)))


def _is_personal(text: str, values: Iterable[Value]) -> bool:
    plain = _folded(text)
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


def _is_everyday(text: str, values: Sequence[Value]) -> bool:
    """Whether it reads as a report on somebody's affairs: how a thing stands, a field, a time or a bare name."""
    plain = _folded(text)
    days = [value.day for value in values if value.day]
    historic = any(map(_is_a_year, values))
    return (
        bool(pattern("private_life").search(plain) or _FIELD.match(plain) or _HOUSE.search(plain))
        or (not historic and bool(pattern("standing").search(plain) or plain.endswith(("!", "！"))))
        or any(value.kind == "time" for value in values)
        or not all(day.year for day in days)
        or (text.istitle() and not _DIGIT.search(text))
    )


def _is_a_year(value: Value) -> bool:
    if value.day:
        return bool(value.day.year and not value.day.day)
    return value.kind == "number" and not value.counter and bool(_YEAR.fullmatch(str(value.amount)))


def _is_reference(text: str, values: Iterable[Value]) -> bool:
    """Whether it reads as a work of reference does, or has a figure too large to be one person's."""
    return bool(pattern("reference").search(fold(text))) or any((v.amount or 0) >= _PUBLIC_SCALE for v in values)


def _is_general_question(piece: Piece) -> bool:
    """Whether the user only names a subject, as in "What is the capital of Peru?", and tells nothing of themselves."""
    if piece.role != "user" or piece.key:
        return False
    subject, asks = _subject(piece.text)
    if not asks or _is_personal(subject, ()) or not all(_names_a_subject(v, piece.text) for v in piece.values):
        return False
    named = _names(piece.text) and not pattern("private_life").search(subject)
    return bool(named) or _is_reference(subject, ()) or not _is_everyday(subject, ())


def _subject(turn: str) -> tuple[str, bool]:
    """A user's sentence without its greetings and words of asking, and whether it asks."""
    subject, requests = pattern("requests").subn(" ", pattern("greetings").sub(" ", _folded(turn)))
    asks = requests or subject.endswith(("?", "？")) or pattern("question_openers").match(subject.lstrip(" ,"))
    return subject, bool(asks)


def _names_a_subject(value: Value, text: str) -> bool:
    """Whether the value is a year, or the small number in a name such as "Apollo 11"."""
    written = text[value.start : value.end]
    in_a_name = written.isdigit() and len(written) < 3 and _CAPITALISED.search(text[: value.start])
    return bool(_YEAR.fullmatch(written) or in_a_name)
