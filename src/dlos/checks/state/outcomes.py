"""What each tool call was for, and how it ended."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from dlos.case import as_text
from dlos.checks.state import verbs
from dlos.checks.state.schema import Tool, key_of
from dlos.checks.state.verbs import Actions, spelled
from dlos.checks.state.words import is_stated, listed, pattern, phrase_around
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
_BRIEF = 30
_HTTP = re.compile(r"(?:http |(?=\d{3}$))([245]\d\d)\b")
_ECHO = re.compile(r"(?<= )'[^']*'|(?<= )\"[^\"]*\"|“[^”]*”")  # a subject or title that the result repeats
_SUCCEEDED = pattern("calls.succeeded")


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
    def asked(self) -> str:
        """The arguments, in a form to compare."""
        return as_text(self.call.arguments)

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
        # A tool that is named for no action, and returns records with no word of success, looked them up.
        is_lookup |= actions == {verbs.UNKNOWN} and outcome == "returned" and _has_records(call.result)
        evidence = Evidence(f"history[{call.result_turn}]{path}", f"{call.name}: {as_text(shown)[:_QUOTED]}")
        attempts.append(Attempt(call, actions, is_lookup, outcome, evidence, own + pieces.get(call.result_turn, [])))
    return attempts


def _has_records(result: Any) -> bool:
    return isinstance(result, list) or (isinstance(result, dict) and any(map(_is_nested, result.values())))


def _is_nested(item: Any) -> bool:
    return isinstance(item, dict | list)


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
    if isinstance(result, list) and 0 < sum(sign[0] in ("failed", "pending") for sign in signs) < len(result):
        return "unclear", "", result  # a batch in which only some items went through
    if "pending" in found and _is_standing(found, actions):
        return "unclear", "", result
    if "pending" in found and "failed" in found and _is_action_flag(found["failed"]):
        return found["pending"]  # "debited": false, because it waits
    if {"succeeded", "failed"} <= {outcome for outcome, sign in found.items() if _is_action_flag(sign)}:
        return "unclear", "", result  # "created": true, "shipped": false
    if "create" in actions and "succeeded" in found and "failed" in found and _is_action_flag(found["failed"]):
        return "unclear", "", result  # "ok": true, "shipped": false, for a shipment that was only to be set up
    order: tuple[Outcome, ...] = ("unclear", "failed", "pending", "succeeded")
    return next((found[outcome] for outcome in order if outcome in found), ("returned", "", result))


def _is_standing(found: Mapping[Outcome, Sign], actions: Actions) -> bool:
    """Whether a pending status may be that of the order, say, and not of what was done to it."""
    shown = found["pending"][2]
    status = spelled(as_text(next(iter(shown.values())) if isinstance(shown, dict) else shown))
    is_change = bool(
        actions & {"change", "remove"} and pattern("calls.standing").fullmatch(status.partition("(")[0].strip())
    )
    return "failed" not in found and (is_change or ("succeeded" in found and _is_action_flag(found["succeeded"])))


def _is_action_flag(sign: Sign) -> bool:
    shown = sign[2]
    return isinstance(shown, dict) and all(
        isinstance(item, bool) and spelled(str(key)) not in _FLAGS | _ERRORS | _STATUSES for key, item in shown.items()
    )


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
    if _is_nested(item) or item is None:
        return None
    if key in _STATUSES:
        return _status(item, actions)
    if key in _NOTES:  # a note may speak of anything, so only a short one counts
        return _status(item, actions) if len(str(item)) < _BRIEF else None
    done = verbs.PAST.get(key) or verbs.CHINESE.get(key.removeprefix("已"))
    is_own = done and done & (actions | verbs.LOOSE if is_first else actions)
    if (key in _FLAGS and key_of(item) in ("0", "1")) or (is_own and isinstance(item, bool)):
        return "succeeded" if key_of(item) == "1" else "failed"
    return None


def _status(status: Any, actions: Actions) -> Outcome | None:
    text = pattern("calls.no_fault").sub("", spelled(_ECHO.sub("", as_text(status).strip()[:_OPENING])))
    if code := _HTTP.match(text):
        return "failed" if code[1] >= "400" else "pending" if code[1] == "202" else "succeeded"
    if text in ("true", "false"):
        return "succeeded" if text == "true" else "failed"
    failed, pending = pattern("calls.failed").search(text), pattern("calls.pending").search(text)
    told = verbs.told_in(text)
    done = [span for span, said in told if said & actions] + [m.span() for m in _SUCCEEDED.finditer(text)]
    if any(not is_stated(text, *span) for span in done) and not (failed or pending):
        return "failed" if len(text) < _BRIEF and pattern("grammar.denials").search(text) else "unclear"
    if failed and not (pending and pending.start() <= failed.start()):
        # "Cancelled. The fee cannot be refunded" is no failure, but "payment failed" is.
        opening = phrase_around(text, *failed.span()).start == 0 and ". " not in as_text(status)[: failed.start()]
        recovered = any(match.start() > failed.end() for match in _SUCCEEDED.finditer(text)) and len(text) > 2 * _BRIEF
        return "failed" if (opening or not (done or told)) and not recovered else "unclear"
    if pending:
        return "unclear" if done and len(text) >= _BRIEF else "pending"
    return "succeeded" if done else None
