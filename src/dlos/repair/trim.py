"""Takes a fault out of a sentence where it is an aside or one item of several, so that its clause can stay."""

import re

from dlos.repair.clauses import Clause, has_verb
from dlos.repair.draft import Draft
from dlos.repair.words import INSIDE, OPENERS
from dlos.text.script import fold
from dlos.text.terms import NEGATION
from dlos.types import Span

_ASIDE = re.compile(
    rf" ?[(（][^()（）]*[)）]|, (?:which|who|where) (?:[^,]|,\d)*,(?= {INSIDE['verb'].pattern})",
)
_SEPARATOR = re.compile(
    rf"{INSIDE['not_link'].pattern}|(,? (?:and|plus|{INSIDE['adjunct'].pattern}) |, |、|以及|并且|[和及并且])"
)
_LAST_WORDS = re.compile(rf"(?:{INSIDE['verb'].pattern}|{INSIDE['predicate'].pattern}) *$")


def trim_aside(draft: Draft, sentence: Span, fault: Span) -> bool:
    """Remove the brackets or the inserted clause that hold the fault, and tell whether there are any."""
    text = draft.reply.prose
    for aside in _ASIDE.finditer(fold(text[sentence.start : sentence.end])):
        start, end = (sentence.start + at for at in aside.span())
        if Span(start, end).covers(fault) and draft.has_words(Span(sentence.start, start)):
            link = text.rfind("[", sentence.start, start) if text[start - 1 : start + 1] == "](" else -1
            if link >= 0:  # the link's words stay
                draft.cut(link, start, draft.now(link + 1, start - 1))
                draft.cut(start, end)
            else:
                draft.cut(start + (draft.reply.text[start] != text[start]), end)
            return True
    return False


def trim_modifier(draft: Draft, clause: Clause, fault: Span) -> bool:
    """Remove a faulty "X的" from "是X的Y", which leaves a weaker claim, and tell whether there is one."""
    text = draft.reply.prose
    found = clause.start < fault.start and fault.end < clause.end - 1 and text[fault.end - 1] == "的"
    if not found or text[fault.start - 1] != "是" or NEGATION.search(clause.text):
        return False
    draft.cut(fault.start, fault.end)
    return True


def trim_item(draft: Draft, clause: Clause, fault: Span) -> bool:
    """Remove the item of a list such as "A, B and C" that the fault fills, and tell whether there is one."""
    text, offset = clause.text, clause.start
    separators = [match for match in _SEPARATOR.finditer(text) if match[1]]
    if not separators or INSIDE["binding"].search(text) or clause.opens("condition") or clause.opens("lead_in"):
        return False
    end = min(fault.end - offset, len(text))
    at = sum(separator.end() < end for separator in separators)
    item = Span(separators[at - 1].end() if at else 0, separators[at].start() if at < len(separators) else len(text))
    start = fault.start - offset
    if not at:
        return _trim_first(draft, clause, Span(start, item.end), separators[0])
    before = separators[at - 1]
    said = text[item.start : item.end]
    verbal = before[0][0] in "并且"
    if start < before.start() or 2 * (end - start) < len(said) or not _is_whole(clause, before):
        return False
    if OPENERS["restriction"].match(said) or (has_verb(said) and not verbal):
        return False
    if at < len(separators):
        if before[0] not in (", ", "、") or has_verb(text[item.end :].lstrip(", ")):
            return False
        oxford = at == 1 and text.startswith(", and", item.end)
        draft.cut(offset + before.start(), offset + item.end + oxford)
        return True
    draft.cut(offset + before.start(), offset + item.end)
    earlier = separators[at - 2] if at > 1 else None
    if earlier and earlier[0] == ", " and before[0].endswith(" and ") and _is_item(text, earlier):
        draft.cut(offset + earlier.start(), offset + earlier.start() + 1, before[0][:-1] if at > 2 else " and")
    return True


def _is_whole(clause: Clause, separator: re.Match[str]) -> bool:
    """Whether the words before a separator say something by themselves."""
    head = clause.text[: separator.start()]
    if separator[0] == "、" and any(value.end == clause.start + len(head) for value in clause.values):
        return True  # 快递8元、加急15元
    if INSIDE["adjunct"].search(separator[0]):  # not "it is mainly due to"
        return has_verb(" ".join(head.split()[:-2]))
    return has_verb(head)


def _is_item(text: str, comma: re.Match[str]) -> bool:
    """Whether a comma stands between two items, and does not set off a phrase."""
    after = text[comma.end() :]
    return has_verb(text[: comma.start()]) and not (OPENERS["restriction"].match(after) or re.match(r"\w+ing ", after))


def _trim_first(draft: Draft, clause: Clause, item: Span, separator: re.Match[str]) -> bool:
    """The first item can go if it starts right after the verb."""
    rest = clause.text[separator.end() :]
    if item.start <= 0 or not _LAST_WORDS.search(clause.text, 0, item.start) or has_verb(rest):
        return False
    if separator[0] == ", " and not (_is_item(clause.text, separator) and " and " in rest):
        return False
    if re.search(r"\d", clause.text[item.start : item.end]) and not re.match(r"\W?\d|an? ", rest):
        return False  # "is $5 and refundable"
    draft.cut(clause.start + item.start, clause.start + separator.end())
    return True
