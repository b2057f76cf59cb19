"""Finds what a clause is about, where it does not say so itself."""

from bisect import bisect_left

from dlos.sources.words import Word, pattern, words
from dlos.text.reply import Claim, Reply
from dlos.text.script import fold

_OPENING = 12
_LOOK_BACK = 4
_WISH = 2


def standalone(claim: Claim, reply: Reply) -> str:
    """The claim as a query: "人口超过1亿" gets the "北京" of the clause or sentence that it goes on from."""
    found = borrowed_subject(claim, reply)
    return f"{reply.prose[found.start : found.end]} {claim.text}" if found else claim.text


def borrowed_subject(claim: Claim, reply: Reply) -> Word | None:
    """The subject of an earlier clause, if the claim goes on from it: the first name there, or its first word."""
    at = bisect_left(reply.claims, claim.start, key=lambda other: other.start)
    head = claim
    for before in reversed(reply.claims[max(0, at - _LOOK_BACK) : at]):
        if not _goes_on(head, before):
            break
        if not (is_small_talk(before) or pattern("lead_ins").match(fold(before.text))):
            head = before
    return None if head is claim else subject(head)


def subject(claim: Claim) -> Word | None:
    """A guess at the words that open the claim and say what it is about. Its offsets point into the reply."""
    own = content(claim)
    if not own:
        return None
    first = next((word for word in own[:2] if word.name), own[0])
    for word in own[own.index(first) + 1 :]:  # the rest of "New York"
        if word.name and word.start - first.end <= word.term.isascii():
            first = first._replace(end=word.end)
    return first


def content(claim: Claim) -> list[Word]:
    """The claim's words other than its values. Their offsets point into the reply."""
    own = (word._replace(start=word.start + claim.start, end=word.end + claim.start) for word in words(claim.text))
    return [word for word in own if not any(v.start < word.end and word.start < v.end for v in claim.values)]


def is_small_talk(claim: Claim) -> bool:
    """Whether the claim is a greeting, thanks or the like, and nothing more."""
    text = fold(claim.text)
    if any(char.isdigit() for char in text):
        return False
    rest = words(pattern("small_talk").sub(" ", text))
    is_a_wish = pattern("wishes").match(text) and len(rest) <= _WISH
    return bool(is_a_wish) or sum(word.end - word.start for word in rest) < 2


def _goes_on(claim: Claim, before: Claim) -> bool:
    own = content(claim)
    opening = fold(claim.text[: own[0].end - claim.start] if own else claim.text)[:_OPENING]
    if pattern("pointers").search(opening):
        return True
    return claim.sentence == before.sentence and not any(word.name for word in own[:1])
