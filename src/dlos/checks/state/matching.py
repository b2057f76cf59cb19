"""Compares one claimed deed with one tool call."""

import re

from dlos.checks.state import verbs
from dlos.checks.state.deeds import Deed
from dlos.checks.state.outcomes import Attempt
from dlos.checks.state.verbs import LOOSE, NEAR, UNKNOWN, Actions
from dlos.checks.state.words import listed, pattern
from dlos.text.compare import Match, compare
from dlos.text.script import fold
from dlos.text.terms import is_character, terms
from dlos.text.value import Value

_ID = re.compile(r"(?<![a-z\d$£€¥.,:/-])(?:[a-z]{1,4}-?\d{3,}|\d{4,})(?![a-z\d元块年]|[.,:/-]\d)")
_NEGATIVE = re.compile(": (?:false|not |未)")
_SHAPE = str.maketrans("123456789", "0" * 9)
_IDLE = terms(" ".join(listed("deeds.fillers", "deeds.could_not", "deeds.cannot", "deeds.fell_through")))
_THINGS = terms(" ".join(listed("deeds.things")))
_LONGEST_CALL = 200
STARTING = frozenset({"request", "create", "buy", "escalate"})
"""Actions that are done once something is pending."""


def does(deed: Deed, attempt: Attempt) -> bool:
    """Whether the call got as far as the deed says: a pending refund is requested, but not made."""
    if attempt.outcome != "pending" or attempt.call.result_turn is None:
        return attempt.worked
    is_start = deed.verb & STARTING or (deed.verb & {"send"} and attempt.actions & STARTING)
    return bool(is_start or (deed.verb & {"do"} and deed.actions & {"request", "buy", "do"}))


def may_do(attempt: Attempt, actions: Actions) -> bool:
    """Whether the call's name leaves open that it did one of the actions."""
    if not actions <= verbs.NAMES:
        return bool(attempt.actions & actions)
    near = actions.union(*(NEAR[action] for action in actions))
    return bool(actions <= LOOSE or attempt.actions <= {"do"} or attempt.actions & {UNKNOWN, *near})


def other_words(deed: Deed) -> set[str]:
    """The deed's words other than its action, its object and politeness."""
    text = pattern("deeds.fillers").sub(" ", verbs.without(deed.text, deed.actions | deed.verb | LOOSE))
    return {term for term in terms(text) - _IDLE if not is_character(term) and not term[0].isdigit()}


def overlap(deed: Deed, attempt: Attempt) -> int:
    """How many of the deed's words the call has."""
    return len(deed.words & attempt.terms)


def best_fitting(deed: Deed, attempts: list[Attempt]) -> list[Attempt]:
    """The calls whose name and arguments have most of the deed's words."""
    scores = [len(deed.words & attempt.arguments) for attempt in attempts]
    top = max(scores)
    return [attempt for attempt, score in zip(attempts, scores, strict=True) if score == top]


def is_for_another(deed: Deed, attempt: Attempt) -> bool:
    """Whether the deed names an object or an id that the call does not have."""
    is_other = deed.objects and attempt.objects and not deed.objects & verbs.objects_in(attempt.text)
    return bool(is_other) or has_other_id(deed.text, attempt)


def has_other_id(text: str, attempt: Attempt) -> bool:
    """Whether the text has none of the call's ids, but one of the same form as an argument."""
    ids = set(_ID.findall(text))
    if not ids or any(one in attempt.text for one in ids):
        return False
    given = _ID.findall(" ".join(fold(piece.text) for piece in attempt.pieces if piece.role == "call"))
    return bool({one.translate(_SHAPE) for one in ids} & {one.translate(_SHAPE) for one in given})


def accounts_for(attempt: Attempt, deed: Deed) -> bool:
    """Whether the call leaves no doubt of its own, and has all the deed's words and values."""
    if len(attempt.pieces) > _LONGEST_CALL:  # among so many values, any is found by chance
        return False
    result = " ".join(verbs.spelled(piece.text) for piece in attempt.pieces if piece.role == "tool")
    if attempt.outcome == "pending":
        is_clean = bool(deed.verb & STARTING - {"buy"} and attempt.actions & (deed.actions | deed.verb))
    else:
        is_bare = attempt.outcome == "returned" and (isinstance(attempt.call.result, str) or _NEGATIVE.search(result))
        # A withdrawal whose status is "scheduled" has not been made.
        told = {action for _, said in verbs.told_in(result) for action in said}
        is_other = (
            attempt.outcome == "returned"
            and not deed.actions <= LOOSE
            and "book" in told - deed.actions - attempt.actions
        )
        is_clean = not (is_bare or is_other or pattern("calls.pending").search(result))
    if not is_clean or other_words(deed) - attempt.arguments - _THINGS:
        return False
    if deed.actions != {"do"} and (pattern("deeds.every").search(deed.text) or not attempt.actions - {"do", UNKNOWN}):
        return False
    return all(_has_value(attempt, value) for value in deed.claim.values if deed.overlaps(value))


def _has_value(attempt: Attempt, value: Value) -> bool:
    """An argument only says what was asked for, so it counts after a plain success, or if the result has no rival."""
    asked, got = (
        max((compare(value, other) for p in attempt.pieces if p.role == role for other in p.values), default=0)
        for role in ("call", "tool")
    )
    return got >= Match.FITS or (asked >= Match.FITS and (attempt.outcome == "succeeded" or not got))
