"""Finds where a lookup, a fact, a document or the user already gave an action's status."""

import re
from collections.abc import Sequence
from functools import cache

from dlos.checks.reading import Reading
from dlos.checks.state import verbs
from dlos.checks.state.outcomes import Attempt
from dlos.checks.state.verbs import LOOSE, Actions
from dlos.checks.state.words import either, is_stated, pattern
from dlos.record import Piece

_NOTHING = re.compile(r": (?:false|null|0|none|no|否|无|\[\]|\{\})?$")
_FINISHED = re.compile("已|了|过|成功|完成")


class Reports:
    """What the record says of each action, apart from the calls that tried it."""

    def __init__(self, reading: Reading, attempts: Sequence[Attempt]) -> None:
        self.index = reading.index
        self.attempts = attempts
        self._found: dict[str, list[tuple[int, bool]]] = {}

    def of(self, actions: Actions, *, after: int = -2, besides: Sequence[Attempt] = (), firm: bool = False) -> bool:
        """Whether one of the actions is reported after a turn. A `firm` report says outright that it was done."""
        skipped = {turn for attempt in besides for turn in (attempt.call.turn, attempt.call.result_turn)}
        return any(
            turn > after and turn not in skipped and (is_firm or not firm)
            for action in (actions - LOOSE or actions) & verbs.NAMES
            for turn, is_firm in self._reports(action)
        )

    def _reports(self, action: str) -> list[tuple[int, bool]]:
        if action not in self._found:
            positions = {at for term in _search_terms(action) for at in self.index.postings.get(term, ())}
            worked = {attempt.call.turn for attempt in self.attempts if attempt.worked and not attempt.is_lookup}
            found = set()
            for piece in (self.index.pieces[at] for at in positions):
                if piece.role == "call" and piece.turn in worked and piece.key:  # update_order(status="cancelled")
                    found |= {(piece.turn, True)} if _is_firm(piece, action) else set()
                elif piece.rank and (firmness := self._firmness(piece, action, worked)) is not None:
                    found.add((piece.turn, firmness))
            for attempt in self.attempts:  # get_booking returned one
                if attempt.is_lookup and action in attempt.actions and attempt.worked and attempt.call.result:
                    found.add((attempt.call.result_turn or 0, attempt.outcome == "succeeded" and action != "buy"))
            self._found[action] = sorted(found)
        return self._found[action]

    def _firmness(self, piece: Piece, action: str, worked: set[int]) -> bool | None:
        text = verbs.spelled(piece.text)
        if piece.key and (_NOTHING.search(text) or pattern("calls.pending", "calls.failed").search(text)):
            return None
        if _is_firm(piece, action):
            return True
        if (piece.key or piece.role in ("tool", "fact")) and action in verbs.named_in(text):
            return piece.turn - 1 in worked  # a refund amount in the result of a cancellation
        return None


def _is_firm(piece: Piece, action: str) -> bool:
    text = verbs.spelled(piece.text)
    if action in verbs.named_in(text) and any(
        is_stated(text, *match.span()) for match in _past("do").finditer(text) if match[0].isascii()
    ):
        return True
    return any(
        is_stated(text, *match.span()) and (match[0].isascii() or bool(_FINISHED.search(text)))
        for match in _past(action).finditer(text)
    )


_search_terms = cache(verbs.search_terms)


@cache
def _past(action: str) -> re.Pattern[str]:
    return re.compile(either(word for word, names in (verbs.PAST | verbs.CHINESE).items() if action in names))
