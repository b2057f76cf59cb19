"""What each tool call was for, and how it ended."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from dlos.case import as_text
from dlos.checks.state import verbs
from dlos.checks.state.schema import Tool, key_of
from dlos.checks.state.verbs import Actions, spelled
from dlos.checks.state.words import listed, pattern
from dlos.record import Call, Piece, Record
from dlos.text.script import fold
from dlos.types import Evidence

Outcome = Literal["succeeded", "returned", "unclear", "pending", "failed"]
"""`returned` is a result with no sign of success or failure, and `unclear` one with signs of both."""
Sign = tuple[Outcome, str, Any]

_FLAGS, _ERRORS, _STATUSES, _NOTES, _WRAPPERS = (
    frozenset(listed(f"calls.{key}")) for key in ("flags", "errors", "statuses", "notes", "wrappers")
)
_OPENING = 160
_QUOTED = 200
_DEPTH = 3


@dataclass(frozen=True, eq=False)
class Attempt:
    """A tool call, read."""

    call: Call
    actions: Actions
    is_lookup: bool
    outcome: Outcome
    evidence: Evidence
    """The field that gives the outcome."""
    pieces: list[Piece]
    """The name, the arguments and the result."""

    @property
    def worked(self) -> bool:
        return self.outcome in ("succeeded", "returned")

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset().union(*(piece.terms for piece in self.pieces))

    @cached_property
    def arguments(self) -> frozenset[str]:
        """The terms of the name and the arguments."""
        return frozenset().union(*(piece.terms for piece in self.pieces if piece.role == "call"))

    @cached_property
    def text(self) -> str:
        return fold(" ".join(piece.text for piece in self.pieces))

    @cached_property
    def objects(self) -> frozenset[str]:
        return verbs.objects_in(spelled(self.call.name))


def read_attempts(record: Record, declared: Mapping[str, Tool]) -> list[Attempt]:
    """Every call of the record, in order."""
    pieces: dict[str | int, list[Piece]] = {}
    for piece in record.pieces:
        if piece.role == "tool":
            pieces.setdefault(piece.turn, []).append(piece)
        elif piece.role == "call":
            pieces.setdefault(".".join(piece.source.split(".", 2)[:2]), []).append(piece)
    attempts = []
    for call in record.calls:
        tool = declared.get(call.name.lower())
        actions, is_lookup = verbs.read_name(call.name)
        if tool and tool.does:
            actions, is_lookup = frozenset(tool.does) - {"lookup"}, "lookup" in tool.does
        own = pieces.get(call.source, [])
        if call.result_turn is None:
            attempts.append(Attempt(call, actions, is_lookup, "pending", Evidence(call.source, call.name), own))
            continue
        outcome, path, shown = _declared(call.result, tool) if tool and tool.success else _read(call.result, actions)
        evidence = Evidence(f"history[{call.result_turn}]{path}", f"{call.name}: {as_text(shown)[:_QUOTED]}")
        attempts.append(Attempt(call, actions, is_lookup, outcome, evidence, own + pieces.get(call.result_turn, [])))
    return attempts


def _declared(result: Any, tool: Tool) -> Sign:
    tests: list[tuple[Outcome, dict[str, list[str]]]] = [("succeeded", tool.success), ("pending", tool.pending)]
    for outcome, wanted in tests:
        if wanted and all(key_of(_at(result, path)) in values for path, values in wanted.items()):
            return outcome, "", result
    return "failed", "", result


def _at(data: Any, path: str) -> Any:
    for step in path.split(".") if isinstance(data, dict) else ():
        data = {key_of(key): item for key, item in data.items()}.get(step) if isinstance(data, dict) else None
    return data


def _read(result: Any, actions: Actions) -> Sign:
    signs = list(_signs(result, actions, "", _DEPTH))
    found = {sign[0]: sign for sign in reversed(signs)}
    if "failed" in found and "succeeded" in found and isinstance(result, list):
        return "unclear", "", result
    order: tuple[Outcome, ...] = ("unclear", "failed", "pending", "succeeded")
    return next((found[outcome] for outcome in order if outcome in found), ("returned", "", result))


def _signs(data: Any, actions: Actions, path: str, depth: int) -> Iterator[Sign]:
    if isinstance(data, list):
        for at, item in enumerate(data if depth else ()):
            yield from _signs(item, actions, f"{path}[{at}]", depth - 1) if isinstance(item, dict) else ()
    elif isinstance(data, dict):
        for at, (name, item) in enumerate(data.items()):
            key = spelled(str(name))
            if outcome := _field(key, item, actions, at == 0):
                yield outcome, f"{path}.{name}", {name: item}
            elif isinstance(item, dict) and depth and (key in _WRAPPERS or verbs.named_in(key) & actions):
                yield from _signs(item, actions, f"{path}.{name}", depth - 1)
    elif outcome := _status(data, actions):
        yield outcome, path, data


def _field(key: str, item: Any, actions: Actions, is_first: bool) -> Outcome | None:
    if key in _ERRORS:
        if not item or key_of(item) in ("0", "ok", "none", "null"):
            return None
        return "unclear" if key.startswith("fail") and item is not True else "failed"  # "failed": 2, of how many?
    if isinstance(item, dict | list) or item is None:
        return None
    if key in _STATUSES:
        return _status(item, actions)
    if key in _NOTES:  # a note may speak of anything, so only a short one counts
        return _status(item, actions) if isinstance(item, str) and len(item.split()) <= 3 and len(item) < 30 else None
    done = verbs.PAST.get(key) or verbs.CHINESE.get(key.removeprefix("已"))
    is_flag = key in _FLAGS or (done and done & actions) or (is_first and key.endswith("ed") and " " not in key)
    if is_flag and key_of(item) in ("0", "1"):
        return "succeeded" if key_of(item) == "1" else "failed"
    return None


def _status(status: Any, actions: Actions) -> Outcome | None:
    if isinstance(status, bool):
        return "succeeded" if status else "failed"
    text = pattern("calls.no_fault").sub("", spelled(as_text(status).strip()[:_OPENING]))
    if text.isascii() and text.isdigit():
        number = int(text)
        return "failed" if 400 <= number < 600 else "pending" if number == 202 else None
    if text in ("true", "false"):
        return "succeeded" if text == "true" else "failed"
    failed, pending = pattern("calls.failed").search(text), pattern("calls.pending").search(text)
    done = pattern("calls.succeeded").search(text) or any(
        (verbs.PAST.get(word) or verbs.CHINESE.get(word, frozenset())) & actions for word in verbs.words_of(text)
    )
    if failed and not (pending and pending.start() <= failed.start()):
        # "Cancelled. The fee is not refundable" is no failure, and "already cancelled" leaves the deed done.
        opens = failed.start() == 0 or (len(text) < 30 and not any(mark in text for mark in ",，;；。"))
        return "failed" if opens or not done else "unclear"
    if pending:
        return "unclear" if done and len(text) >= 30 else "pending"
    return "succeeded" if done else None
