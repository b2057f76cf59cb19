"""Finds where a reply says that something was done, or that it failed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from dlos.checks.state import verbs
from dlos.checks.state.phrases import Phrases, folded_sentences
from dlos.checks.state.verbs import LOOSE, Actions
from dlos.checks.state.words import either, is_stated, listed, pattern, phrase_around
from dlos.text.reply import Claim, Reply
from dlos.text.script import HAN
from dlos.text.terms import is_character, terms
from dlos.types import Span

Voice = Literal["own", "event", "status", "could_not", "cannot"]
"""`own` is "I've cancelled it", `event` is "it has been cancelled", and `status` is "it is cancelled"."""


def _any(key: str) -> str:
    return either(listed(f"deeds.{key}"))


_ADVERBS = rf"(?:{_any('adverbs')} )*"
_PAST = re.compile(either(verbs.PAST))
_OWN = re.compile(rf"\b(?:i|we)(?:'ve| have)? {_ADVERBS}$")
_WE = re.compile(r"\bwe $")
_EVENT = re.compile(rf"(?:\bhas|\bhave|'s|'ve) {_ADVERBS}(?:been {_ADVERBS}|successfully )$")
_STATUS = re.compile(rf"(?:\b(?:is|are|was|were)|'s|'re) {_ADVERBS}$")
_ABLE = re.compile(rf"\b(?:i|we)(?:'ve| have)? (?:(?:was|were|been) {_ADVERBS}able|managed) to {_ADVERBS}([a-z]+)")
_JOINED = re.compile(rf"\band {_ADVERBS}$")
_HEADLINE = re.compile(rf" *(?:[a-z]+ )?{_ADVERBS}")
_NO_OBJECT = re.compile(r" (?:no|none|nothing|sure)\b")
_PLAIN_OBJECT = re.compile(r" (?:your|the|that) [a-z]+(?: for you)?")
_TAKEN = re.compile(r"\b(?:already|fully|sorry|unfortunately|afraid|someone|another|out|up|solid)\b")
_DONE_NOW = re.compile(r"\b(?:it|been|now|successfully)\b|^ *$")
_BARE = re.compile(rf" *(?:{_any('pronouns')}\b.*)?")

_VERB = re.compile(either(verbs.CHINESE))
_FOR_YOU = "[为帮替给][您你]"
_MARKED = re.compile(rf"{_any('marks')}(?:{_any('between')}|{_FOR_YOU})*+(?P<gap>{_any('prepositions')}.{{0,24}})?$")
_SERVED = re.compile(rf"(?:{_FOR_YOU}|我们?)(?:{_any('between')})*+(?P<gap>[把将向给].{{1,16}})?$")
_OURS = re.compile(rf"{_FOR_YOU}|^ *(?:另外|同时)?(?:我|这边)")
_THEIRS = re.compile(r"(?<![为帮替给])[您你]们?[也都]?(?:已|刚)(?!经?(?:被|成功|[为帮替给]))")
_FINISHED = re.compile(rf"(?:已经?)?{_any('finished')}")
_DONE = re.compile("[好掉过上成到为]?[了啦]")
_HAN = re.compile(f"[{HAN}]")
_REACH = 48
_OBJECT_WORDS = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Deed(Span):
    """A claim about an action. Its span is the phrase that makes it."""

    claim: Claim
    text: str
    """The phrase, folded."""
    sentence: str
    verb: Actions
    """What the verb names: `request` in "I've submitted the refund"."""
    actions: Actions
    """The actions that it is about: `refund` there."""
    voice: Voice
    words: frozenset[str]
    """Its terms, without lone characters."""
    objects: frozenset[str]

    @property
    def is_failure(self) -> bool:
        return self.voice in ("could_not", "cannot")


_Found = tuple[Span, Actions, Actions, Voice]


def find_deeds(reply: Reply, declared: Phrases[str]) -> list[Deed]:
    """The reply's claims about actions. `declared` holds the phrases of the user's own actions."""
    deeds: dict[tuple[int, Actions], Deed] = {}
    for offset, sentence, claims in folded_sentences(reply):
        found: list[_Found] = [
            (span, frozenset([name]), frozenset([name]), "own") for span, name in declared.stated(sentence)
        ]
        inferred = [
            *_english(sentence),
            *_managed(sentence),
            *(_chinese(sentence) if _HAN.search(sentence) else ()),
            *_failures(sentence),
        ]
        found += [one for one in inferred if not any(one[0].overlaps(own[0]) for own in found)]
        for words, verb, actions, voice in found:
            claim = next((claim for claim in claims if claim.end > offset + words.start), claims[-1])
            phrase = phrase_around(sentence, words.start, words.end)
            text = sentence[phrase.start : phrase.end]
            start = max(claim.start, offset + phrase.end - len(text.lstrip()))
            end = min(claim.end, offset + phrase.start + len(text.rstrip()))
            deed = Deed(
                start,
                end,
                claim=claim,
                text=text,
                sentence=sentence,
                verb=verb,
                actions=actions,
                voice=voice,
                words=frozenset(term for term in terms(text) if not is_character(term)),
                objects=verbs.objects_in(text),
            )
            if (first := deeds.setdefault((start, actions), deed)).voice == "status":
                deeds[start, actions] = replace(first, voice=voice)
    return [deed for deed in deeds.values() if deed.start < deed.end]


def _about(verb: Actions, context: str) -> Actions:
    """A verb that says little takes its meaning from its noun: "I've made the payment"."""
    words = verbs.words_of(context)
    if verb == {"send"} and words[1:2] == ["request"]:
        return frozenset(["request"])
    if not verb & {"do", "request", "create"}:
        return verb
    nouns = [found for word in words if (found := verbs.NOUNS.get(word) or verbs.CHINESE.get(word))]
    named = frozenset().union(*nouns) - {"do"}
    return (verb - {"do"}) | (named - {"buy", "book"} if named & {"cancel", "refund", "change"} else named) or verb


def _english(sentence: str) -> Iterator[_Found]:
    voice: Voice | None = None
    for match in _PAST.finditer(sentence):
        phrase = phrase_around(sentence, *match.span())
        before, after = sentence[phrase.start : match.start()], sentence[match.end() : phrase.end].rstrip(". ")
        joined = voice if _JOINED.search(sentence, max(0, match.start() - _REACH), match.start()) else None
        voice = joined or _voice(before, match[0], after)
        if not voice or not is_stated(sentence, *match.span()) or _NO_OBJECT.match(after):
            voice = None
            continue
        verb = verbs.PAST[match[0]]
        context = " ".join(after.split()[:_OBJECT_WORDS]) if voice == "own" else before
        actions = _about(verb, context)
        if voice == "own" and match[0] == "confirmed" and not _PLAIN_OBJECT.fullmatch(after):  # it only looked
            continue
        if voice != "own" and pattern("deeds.taken").match(match[0]) and _may_be_taken(sentence, before, after):
            continue
        # "We moved offices" tells what the business once did, like a passive, and not what the assistant just did.
        is_history = voice == "own" and _WE.search(before)
        if actions != {"do"} or _BARE.fullmatch(context):
            yield Span(*match.span()), verb, actions, "event" if is_history else voice


def _may_be_taken(sentence: str, before: str, after: str) -> bool:
    if pattern("deeds.customer").search(f"{before} {after}"):
        return False
    return bool(_TAKEN.search(sentence)) or not (_DONE_NOW.search(before + after) or verbs.named_in(before))


def _voice(before: str, verb: str, after: str) -> Voice | None:
    """How a past form is used, if it tells of one thing that happened."""
    near = max(0, len(before) - _REACH)
    if own := _OWN.search(before, near):
        return None if own[0] == "we " and pattern("deeds.timeless").fullmatch(verb) else "own"
    if _EVENT.search(before, near):
        return "event"
    if lead := _STATUS.search(before, near):
        if pattern("deeds.fresh").search(lead[0] + after[:14]):
            return "event"
        return None if pattern("deeds.habits").search(f"{before} {after}") else "status"
    is_headline = _HEADLINE.fullmatch(before) and after.strip() in ("", "successfully", "for you")
    return "status" if is_headline or verb.endswith((" through", " thru")) else None


def _managed(sentence: str) -> Iterator[_Found]:
    for match in _ABLE.finditer(sentence):
        verb = verbs.as_verb(match[1])
        actions = _about(verb, " ".join(sentence[match.end() :].split()[:_OBJECT_WORDS]))
        if actions - {"do"} and is_stated(sentence, *match.span(1)):
            yield Span(*match.span(1)), verb, actions, "own"


def _chinese(sentence: str) -> Iterator[_Found]:
    read_to = 0
    for match in _VERB.finditer(sentence):
        start, end = match.span()
        phrase = phrase_around(sentence, start, end)
        text, before = sentence[phrase.start : phrase.end], sentence[phrase.start : start]
        lead = _MARKED.search(before) or (_DONE.match(sentence, end) and _SERVED.search(before)) or None
        finished = _FINISHED.match(sentence, end) or (match[0].endswith("好") and _DONE.match(sentence, end))
        joined = read_to > phrase.start and before.endswith("并")
        if not (lead or finished or joined) or (start < read_to and not joined):
            continue
        stop = finished.end() if finished else end
        gap = lead["gap"] if lead else None
        if sentence.startswith("的", stop) or (gap and gap.endswith(("的", "把", "将"))):  # a noun, or its attribute
            continue
        if _THEIRS.search(before) or pattern("deeds.taken").match(sentence, start - 1):  # someone else's deed
            continue
        if pattern("deeds.mental").search(text if gap else before) or not is_stated(sentence, start, stop):
            continue
        verb = verbs.CHINESE[match[0]]
        if "request" in verbs.named_in(text) and (gap or _VERB.match(sentence, end)):
            verb = frozenset(["request"])
        read_to = phrase.end
        actions = _about(verb, text)
        if actions != {"do"} or len(text.strip()) <= 8:
            yield Span(start, stop), verb, actions, "own" if _OURS.search(before) else "event" if lead else "status"


def _failures(sentence: str) -> Iterator[_Found]:
    for match in pattern("deeds.could_not", "deeds.cannot", "deeds.fell_through").finditer(sentence):
        phrase = phrase_around(sentence, *match.span())
        follows = pattern("deeds.fell_through").fullmatch(match[0])
        context = sentence[phrase.start : match.start()] if follows else sentence[match.end() : phrase.end]
        words = verbs.words_of(context)[:_OBJECT_WORDS]
        verb = verbs.named_in(context) if follows else verbs.as_verb(words[0]) if words else frozenset()
        if verb and is_stated(sentence, *match.span()):
            voice: Voice = "cannot" if pattern("deeds.cannot").fullmatch(match[0]) else "could_not"
            yield Span(*match.span()), verb, _about(verb - LOOSE or verb, context), voice
