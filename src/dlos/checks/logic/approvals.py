"""Finds the approvals in the record, and what each of them is for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dlos.checks.logic.limits import APPROVAL, NEGATIONS, Limit, amounts_of
from dlos.checks.logic.tokens import TABLE, listed, options, pattern, words_of
from dlos.record import Piece, Record
from dlos.record.flatten import in_words
from dlos.text.lexicon import any_of
from dlos.text.script import fold
from dlos.text.value import Value

_GRANTS = {kind: re.compile(any_of(options(words), whole=False)) for kind, words in TABLE["grants"].items()}

_WITHHELD, _NEEDED, _GRANTED = pattern("withheld"), pattern("needed"), pattern("granted")
_APPROVERS = pattern("approvers")
_MATTERS = [listed(name, "matters") for name in TABLE["matters"]]
_SMALL_OBJECT = 40
_CLAUSE_END = re.compile(r"[,;] |[，；]")


class Approval(NamedTuple):
    """An approval that was given."""

    about: Sequence[Piece]
    """The piece that shows it, with the call and the fields that go with it."""
    words: frozenset[str]
    """The words that may say what it is for."""

    def covers(self, action: Iterable[str], arguments: Sequence[Piece] = ()) -> bool:
        """Whether it may be for the action: it names no other matter, and no other id than the arguments do."""
        named = [matter for matter in _MATTERS if matter & self.words]
        if named and self.words.isdisjoint(action) and all(matter.isdisjoint(action) for matter in named):
            return False
        mine, theirs = _ids(self.about), _ids(arguments)
        return all(mine[key] & theirs[key] for key in mine.keys() & theirs.keys())

    def allows(self, limit: Limit, amounts: Sequence[Value]) -> bool:
        """Whether it goes as far as the amounts. Only a figure that needed approval can be the one approved."""
        prose = [value for piece in self.about if not piece.key for value in piece.values if value.unit]
        named = [*prose, *amounts_of([piece for piece in self.about if piece.key], limit)]
        caps = [value for value in named if limit.value and limit.is_passed_by([value])]
        return not caps or any(
            cap.bound in ("above", "at_least") or not limit.raised_to(cap).is_passed_by(amounts) for cap in caps
        )


def approvals_in(record: Record, pieces: Iterable[Piece]) -> Iterator[Approval]:
    """The approvals that these tool results and facts show."""
    calls = {call.result_turn: call for call in record.calls}
    groups: dict[int, list[Piece]] = {}
    asked: dict[int, list[Piece]] = {}
    for piece in record.pieces:
        if piece.role == "call":
            asked.setdefault(piece.turn, []).append(piece)
    for piece in pieces:
        groups.setdefault(piece.group, []).append(piece)
    for group in groups.values():
        call = calls.get(group[0].turn) if group[0].role == "tool" else None
        request = [piece for piece in asked.get(call.turn, ()) if piece.source.startswith(call.source)] if call else []
        name = fold(in_words(call.name)) if call else ""
        decides = "approval" in grants_in(name) or _APPROVERS.search(name)
        shown = [piece for piece in group if _names_approval(piece) and not is_withheld(piece)]
        if (shown or decides) and any(map(_says_no, group)):  # a request that waits has an `approval_id` too
            shown = [piece for piece in shown if not _ids([piece])]
        elif decides and not shown:
            shown = [piece for piece in group if _GRANTED.search(fold(piece.text))]
        for piece in shown:
            about = [*request, *(group if (piece.key or decides) and len(group) <= _SMALL_OBJECT else [piece])]
            # A field's own key says most: `payment_status` is about the payment, whatever stands beside it.
            own = frozenset(words_of(piece.text))
            is_named = any(matter & own for matter in _MATTERS)
            yield Approval(about, own if is_named else frozenset(w for p in about for w in words_of(p.text)))


def grants_in(text: str) -> set[str]:
    """Which of approval, verification and consent the text speaks of."""
    folded = fold(text)
    return {kind for kind, grant in _GRANTS.items() if grant.search(folded)}


def is_withheld(piece: Piece) -> bool:
    """Whether a piece that speaks of an approval or the like says that there is none."""
    folded = fold(piece.text)
    if _WITHHELD.search(folded):
        return True
    clauses = [folded] if piece.key else _CLAUSE_END.split(folded)
    text = " ".join(clause for clause in clauses if grants_in(clause))
    needed, denied = bool(_NEEDED.search(text)), bool(NEGATIONS.search(text))
    return needed != denied if piece.key else needed or denied  # `approval_required: false` withholds nothing


def _names_approval(piece: Piece) -> bool:
    """A field such as `permissions` may hold anything, so a wider word counts there only with a yes."""
    if "approval" not in grants_in(piece.text):
        return False
    is_yes = piece.text.endswith(": true") or _GRANTED.search(fold(piece.text))
    return bool(not piece.key or is_yes or APPROVAL in words_of(piece.text))


def _says_no(piece: Piece) -> bool:
    text = fold(piece.text)
    return bool(_WITHHELD.search(text) or (NEGATIONS.search(text) and (_GRANTED.search(text) or grants_in(text))))


def _ids(pieces: Iterable[Piece]) -> dict[str, set[str]]:
    """The values of keys such as `order_id`."""
    found: dict[str, set[str]] = {}
    for piece in pieces:
        if piece.key.lower().endswith(" id"):
            found.setdefault(piece.key.lower(), set()).add(piece.text.lower())
    return found
