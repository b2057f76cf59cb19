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
from dlos.types import Span

Voice = Literal["own", "event", "status", "could_not", "cannot"]
"""`own` is "I've cancelled it", `event` is "it has been cancelled", and `status` is "it is cancelled"."""


def _any(key: str) -> str:
    return either(listed(f"deeds.{key}"))


_ADVERBS = rf"(?:{_any('adverbs')} )*"
_PAST = re.compile(either(verbs.PAST))
_OWN = re.compile(rf"\b(?:i|we)(?:'ve| have)? {_ADVERBS}$")
_EVENT = re.compile(rf"(?:\bhas|\bhave|'s|'ve) {_ADVERBS}(?:been {_ADVERBS}|successfully )$")
_STATUS = re.compile(rf"(?:\b(?:is|are|was|were)|'s|'re) {_ADVERBS}$")
_JOINED = re.compile(rf"\band {_ADVERBS}$")
_HEADLINE = re.compile(rf" *(?:[a-z]+ )?{_ADVERBS}")
_BARE = re.compile(rf" *(?:{_any('pronouns')}\b.*)?")

_VERB = re.compile(either(verbs.CHINESE))
_FOR_YOU = "[为帮替给][您你]"
_MARKED = re.compile(rf"{_any('marks')}(?:{_any('between')}|{_FOR_YOU})*+(?P<gap>{_any('prepositions')}.{{0,24}})?$")
_SERVED = re.compile(rf"(?:{_FOR_YOU}|我们?[也还又就]?(?=[把将]))(?:{_any('between')})*+(?P<gap>[把将].{{1,16}})?$")
_OURS = re.compile(rf"{_FOR_YOU}|^ *(?:另外|同时)?(?:我|这边)")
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
        inferred = [*_english(sentence), *(_chinese(sentence) if _HAN.search(sentence) else ()), *_failures(sentence)]
        found += [one for one in inferred if not any(one[0].overlaps(own[0]) for own in found)]
        for words, verb, actions, voice in found:
            claim = next((claim for claim in claims if claim.end > offset + words.start), claims[-1])
            phrase = phrase_around(sentence, words.start, words.end)
            text = sentence[phrase.start : phrase.end]
            start = max(claim.start, offset + phrase.end - len(text.lstrip()))
            end = min(claim.end, offset + phrase.start + len(text.rstrip()))
            deed = Deed(start, end, claim=claim, text=text, sentence=sentence, verb=verb, actions=actions, voice=voice)
            if (first := deeds.setdefault((start, actions), deed)).voice == "status":
                deeds[start, actions] = replace(first, voice=voice)
    return [deed for deed in deeds.values() if deed.start < deed.end]


def _about(verb: Actions, context: str) -> Actions:
    """A verb that says little takes its meaning from its noun: "I've made the payment"."""
    if not verb & {"do", "request", "create"}:
        return verb
    words = verbs.words_of(context)
    nouns = [found for word in words if (found := verbs.NOUNS.get(word) or verbs.CHINESE.get(word))]
    named = frozenset().union(*nouns) - {"do"}
    return (verb - {"do"}) | (named - {"buy", "book"} if named & {"cancel", "refund", "change"} else named) or verb


def _english(sentence: str) -> Iterator[_Found]:
    last: Voice | None = None
    for match in _PAST.finditer(sentence):
        start, end = match.span()
        phrase = phrase_around(sentence, start, end)
        near, after = max(0, start - _REACH), sentence[end : phrase.end]
        voice: Voice | None = None
        if lead := _OWN.search(sentence, near, start):
            voice = "own"
        elif lead := _EVENT.search(sentence, near, start):
            voice = "event"
        elif lead := _STATUS.search(sentence, near, start):
            voice = "event" if pattern("deeds.fresh").search(lead[0] + after[:14]) else "status"
            if voice == "status" and pattern("deeds.habits").search(sentence, phrase.start):
                continue
        elif last and _JOINED.search(sentence, near, start):
            voice = last
        elif match[0].endswith(" through") or (
            _HEADLINE.fullmatch(sentence, phrase.start, start) and after.strip(". ") in ("", "successfully", "for you")
        ):
            voice = "status"
        last = voice if voice and is_stated(sentence, start, end) and not after.startswith(" no") else None
        if last:
            verb = verbs.PAST[match[0]]
            subject = sentence[phrase.start : lead.start() if lead else start]
            context = " ".join(after.split()[:_OBJECT_WORDS]) if last == "own" else subject
            actions = _about(verb, context)
            if match[0] == "confirmed" and last == "own":  # may only mean that it looked
                continue
            if actions != {"do"} or _BARE.fullmatch(context.rstrip(". ")):
                yield Span(start, end), verb, actions, last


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
        if sentence.startswith("的", stop) or (gap and gap.endswith("的")):  # "the amount that was paid"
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
