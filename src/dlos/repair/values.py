"""Finds the evidence's value for a wrong one, where it is beyond doubt, and words it as the reply would."""

import re
from dataclasses import replace

from dlos.checks.arithmetic.wording import in_script, restate
from dlos.checks.reading import Reading
from dlos.evidence.align import Alignment, Counterpart, align
from dlos.repair.words import BOUNDS, listed
from dlos.text import lexicon
from dlos.text.reply import Reply, read_reply
from dlos.text.script import fold, language_of
from dlos.text.terms import NEGATION, is_character, terms
from dlos.text.value import Value
from dlos.types import Span

# How well the source's words must fit the claim's. Less will do if the model too finds the claim refuted.
_FIT, _FIT_REFUTED = 0.5, 0.2
# By how much it must fit better than any other value, and than a source of the reply's own value.
_LEAD, _LEAD_OVER_OWN = 1.5, 3
_DIRECTIONS = {"above": 1, "at_least": 1, "below": -1, "at_most": -1}
_BEFORE = re.compile(rf"({lexicon.any_of(lexicon.meanings('bounds_before'))}) *$")
_AFTER = re.compile(rf" *{lexicon.any_of(lexicon.meanings('bounds_after'))}|\+")
_BOUND = re.compile(lexicon.any_of(lexicon.meanings("bounds_before")))
_ARTICLE = re.compile(r"\b(an?) +$")
_VOWEL_SOUND = re.compile(r"\D?(?:8|1[18](?:,\d{3})*(?![\d,]))|eight|eleven|april|august|october", re.IGNORECASE)
_PAUSE = re.compile("[,，;；]| and | but ")
_LIST = re.compile("、|[a-z]:|[a-z], .* and ")
_REACH = 24

Change = tuple[Span, str]


def from_evidence(reading: Reading, alignment: Alignment, refuted: bool) -> Change | None:
    """The words to change so that a value says what its source does, or None if that is in any doubt."""
    value, rival, claim = alignment.value, alignment.rival, alignment.claim
    own = alignment.support if alignment.is_sourced else None
    fit = max(_FIT, _LEAD_OVER_OWN * own.fit) if own else _FIT_REFUTED if refuted else _FIT
    if rival is None or rival.piece.rank < 2 or rival.fit < fit or not _are_alike(reading.reply, value, rival):
        return None
    if own and (value.kind == "id" or value.start == claim.start):
        return None  # it names what the claim is about
    if value.kind == "number" and value.counter and _LIST.search(claim.text):
        return None  # it may count the items beside it
    if any(NEGATION.search(_BOUND.sub(" ", fold(text))) for text in (claim.text, _phrase(rival))):
        return None
    text = _worded(reading.reply, value, rival)
    change = text and _bounded(reading.reply, value, rival, text)
    if not change or not _is_the_only_one(reading, alignment, change):
        return None
    span, text = change
    return span, in_script(text, reading.reply.text[span.start : span.end], reading.reply.text)


def with_article(reply: Reply, change: Change) -> list[Change]:
    """The change, and another to "a" or "an" before it if that no longer fits."""
    span, text = change
    article = _ARTICLE.search(fold(reply.prose[max(0, span.start - _REACH) : span.start]))
    if not article:
        return [change]
    start = max(0, span.start - _REACH) + article.start()
    fitting = reply.text[start] + "n" * bool(_VOWEL_SOUND.match(text))
    return [(Span(start, start + len(article[1])), fitting), change]


def _phrase(rival: Counterpart) -> str:
    """The source's words around its value."""
    text, value = rival.piece.text, rival.value
    return _PAUSE.split(text[: value.start])[-1] + " " + _PAUSE.split(text[value.end :])[0]


def _are_alike(reply: Reply, value: Value, rival: Counterpart) -> bool:
    other = rival.value
    if other.amount == 0 or "折" in {value.counter} ^ {other.counter}:
        return False
    if rival.piece.key and other.kind == "number":  # a field far from the reply's figure may count cents, or be a rate
        near = value.amount and other.amount and 1 / 10 < float(other.amount / value.amount) < 10
        return bool(near) and value.kind in ("number", "money")
    if value.kind == "number" and other.kind == "money":  # "fee": 25
        return rival.fit == 1 and reply.prose[max(0, value.start - 2) : value.start] == ": "
    if value.kind == other.kind == "number" and value.counter != other.counter:
        if not value.counter and not reply.prose[value.end : value.end + 1].isalpha():
            return True
        return f"{value.counter}{other.counter}".isascii() and terms(value.counter) <= rival.piece.terms
    return value.kind == other.kind


def _worded(reply: Reply, value: Value, rival: Counterpart) -> str | None:
    """The rival in the form of the value, or else in its source's words."""
    written, other = reply.prose[value.start : value.end], rival.value
    if (other.unit == value.unit or None in (other.unit, value.unit)) and (text := restate(written, value, other)):
        return text
    quoted = rival.piece.text[other.start : other.end]
    if value.kind in ("id", "phone", "url"):
        return quoted if quoted in rival.piece.quote else None
    attributive = any(re.search(r"-[a-z]", fold(words)) for words in (written, quoted))
    counted = value.kind == "number" or value.counter != other.counter
    foreign = language_of(rival.piece.text) != reply.language
    return None if value.amount is None or rival.piece.key or attributive or counted or foreign else quoted


def _bounded(reply: Reply, value: Value, rival: Counterpart, text: str) -> Change | None:
    """The change, with the bound's words made true: "超过1亿" becomes "约2185万", and "within" stays."""
    mine, theirs = value.bound, rival.value.bound
    span = Span(value.start, value.end)
    direction = _DIRECTIONS.get(mine, 0)
    if direction and direction == _DIRECTIONS.get(theirs):
        return span, text
    if theirs in _DIRECTIONS:  # "you have 14 days" is a limit too
        return (span, text) if not direction and theirs == "at_most" and value.kind == "duration" else None
    if mine in (theirs, "about") or (theirs == "exact" and mine in ("at_least", "at_most")):
        return span, text
    offset = max(0, value.start - _REACH)
    before = fold(reply.prose[offset : value.start])
    if (direction and rival.piece.key) or _ARTICLE.search(before):  # a field may be a threshold
        return None
    chinese = reply.language == "zh"
    text = (BOUNDS["about"][reply.language] if theirs == "about" else "") + (
        re.sub("[多余]", "", text) if direction else text
    )
    if direction and (after := _AFTER.match(fold(reply.prose[value.end : value.end + _REACH]))):
        span = Span(span.start, span.end + after.end())
    if direction and (bound := _BEFORE.search(before)):
        if bound[1] in listed(BOUNDS["fixed"]):
            return None
        needs_verb = chinese and before[: bound.start()].endswith(tuple(listed(BOUNDS["adverb"])))
        verb = BOUNDS["plain"].get(bound[1], BOUNDS["verb"] if needs_verb else "")
        span, text = Span(offset + bound.start(), span.end), verb + " " * bool(verb and not chinese) + text
    starts_sentence = reply.text[span.start].isupper() and not re.search(r"\w", before[: span.start - offset][-2:])
    return span, text[0].upper() + text[1:] if starts_sentence else text


def _is_the_only_one(reading: Reading, alignment: Alignment, change: Change) -> bool:
    """Whether, with the change made, the new value reads as the rival's and no other value fits nearly as well."""
    (span, text), sentence, prose = change, alignment.claim.sentence, reading.reply.prose
    lead = prose[sentence.start : span.start]
    new = Span(len(lead), len(lead) + len(text))
    changed = read_reply(lead + text + prose[span.end : sentence.end])
    changed = replace(changed, claims=tuple(claim for claim in changed.claims if claim.overlaps(new)))
    found = [other for other in align(changed, reading.index) if other.value.overlaps(new)]
    if len(found) != 1 or not (support := found[0].support) or not support.piece.rank:
        return False
    rival = found[0].rival
    if not rival or rival.piece.rank < 2:
        return True
    said = {term for term in terms(prose[sentence.start : sentence.end]) if not is_character(term)}
    ours, theirs = said & support.piece.terms, said & rival.piece.terms
    # A loose fit is not enough where the sentence may be about what the other source names.
    return support.fit >= _LEAD * rival.fit and (support.fit >= _FIT or theirs <= ours or len(theirs) < len(ours))
