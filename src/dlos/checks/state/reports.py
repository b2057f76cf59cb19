"""Finds where a lookup, a fact, a document or the user already gave an action's status."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from dlos.checks.reading import Reading
from dlos.checks.state import verbs
from dlos.checks.state.deeds import Deed
from dlos.checks.state.outcomes import Attempt
from dlos.checks.state.verbs import LOOSE
from dlos.checks.state.words import is_stated, pattern, phrase_around
from dlos.record import Piece

NOTHING = re.compile(r": (?:false|null|0|none|no|否|无|\[\]|\{\})?$")
_BRIEF = 60

_search_terms = cache(verbs.search_terms)


class _Report(NamedTuple):
    turn: int
    is_firm: bool
    """Whether it says outright that the action was done, and does not just name it."""
    is_trusted: bool
    """Whether a tool or a fact gives it."""


class Reports:
    """What the record says of each action."""

    def __init__(self, reading: Reading, attempts: Sequence[Attempt]) -> None:
        self.index = reading.index
        self.attempts = attempts
        worked = [attempt.call for attempt in attempts if attempt.worked and not attempt.is_lookup]
        self._worked = {turn for call in worked for turn in (call.turn, call.result_turn)}
        self._found: dict[str, set[_Report]] = {}

    def of(self, deed: Deed, besides: Collection[Attempt] = ()) -> bool:
        """Whether the deed may be repeating a report. "I've done it" needs a firm one."""
        return any(report.is_firm or deed.voice != "own" for report in self._about(deed, besides))

    def after(self, deed: Deed, turn: int, besides: Collection[Attempt]) -> bool:
        """Whether a firm report stands against a call that did not work: a later one, or for a status a trusted one."""
        is_status = deed.voice != "own" and not deed.actions <= LOOSE
        reports = self._about(deed, besides)
        return any(report.is_firm and (report.turn > turn or (is_status and report.is_trusted)) for report in reports)

    def _about(self, deed: Deed, besides: Collection[Attempt]) -> Iterator[_Report]:
        skipped = {turn for attempt in besides for turn in (attempt.call.turn, attempt.call.result_turn)}
        for action in (deed.actions - LOOSE or deed.actions) & verbs.NAMES:
            if action not in self._found:
                self._found[action] = set(self._search(action))
            yield from (report for report in self._found[action] if report.turn not in skipped)

    def _search(self, action: str) -> Iterator[_Report]:
        positions = {at for term in _search_terms(action) for at in self.index.postings.get(term, ())}
        judged: dict[tuple[str, str], bool | None] = {}  # long results repeat themselves
        for piece in (self.index.pieces[at] for at in positions):
            worked = piece.turn in self._worked
            if piece.rank or (piece.role == "call" and piece.key and worked):  # update_order(status="cancelled")
                if (key := (piece.role, piece.text)) not in judged:
                    judged[key] = _firmness(piece, action)
                if (is_firm := judged[key]) is not None:  # a refund's amount in a cancellation's result is firm too
                    yield _Report(piece.turn, is_firm or worked, piece.role in ("tool", "fact"))
        for attempt in self.attempts:  # get_booking returned one
            if attempt.is_lookup and action in attempt.actions and attempt.worked and attempt.call.result:
                yield _Report(attempt.call.result_turn or 0, attempt.outcome == "succeeded" and action != "buy", True)


def _firmness(piece: Piece, action: str) -> bool | None:
    """True if the piece says that the action was done, False if it is data that names it, else None."""
    text = verbs.spelled(piece.text)
    if piece.key and (NOTHING.search(text) or pattern("calls.pending", "calls.failed").search(text)):
        return None
    is_data = bool(piece.key) or (piece.role in ("tool", "fact") and len(text) <= _BRIEF)
    is_named = action in verbs.named_in(text)
    for (start, end), told in verbs.told_in(text):
        if (action in told or ("do" in told and is_named)) and is_stated(text, start, end):
            phrase = phrase_around(text, start, end)
            is_wish = piece.role == "user" and pattern("grammar.requests").search(text, phrase.start, start)
            is_past = pattern("deeds.reported").search(text, phrase.start, phrase.end)
            if not is_wish and (is_past or (text[start].isascii() and (is_data or piece.role != "system"))):
                return True
    return False if is_named and (is_data or piece.role == "fact") else None
