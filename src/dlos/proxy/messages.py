"""Reads Chat Completions: a request as a context, and a reply's messages as text and tool calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dlos.audit import conversation_of
from dlos.case import Case, Context, Limits, as_text, parse_case
from dlos.errors import InputError
from dlos.proxy.wire import Json
from dlos.record.build import MEDIA_PARTS

_CALLS = ("tool_calls", "function_call")
SPOKEN = ("audio", "refusal", "annotations")
_COPIES = ("message", "delta", "text")
"""Fields of a choice that hold its text. Some services fill more than the one that belongs there."""
_TOKENS = ("logprobs", "token_ids")


@dataclass(frozen=True, slots=True)
class Question:
    """What the checks need of a request."""

    context: Context
    conversation_id: str | None = None
    wants_json: bool = False
    has_schema: bool = False
    choices: int = 1
    streamed: bool = False


def read_question(request: Any, limits: Limits, conversation_id: str | None = None) -> Question:
    """The question in a request's JSON, or an `InputError` that names the field at fault."""
    if not isinstance(request, dict) or not isinstance(request.get("messages"), list):
        raise InputError("the request needs 'messages', a list")
    history = [_without_media(message) for message in request["messages"]]
    context = {"history": history, "tools": request.get("tools") or request.get("functions")}
    try:
        case = parse_case({"output": "", "context": context}, limits)
    except InputError as error:
        raise InputError(str(error).replace("context.history", "messages").removeprefix("context.")) from None
    form, count = request.get("response_format"), request.get("n")
    kind = str(_object(form).get("type"))
    return Question(
        case.context,
        conversation_id or _opening(case),
        wants_json=kind.startswith("json"),
        has_schema=kind == "json_schema",
        choices=count if isinstance(count, int) else 1,
        streamed=bool(request.get("stream")),
    )


def _opening(case: Case) -> str | None:
    """A hash of the messages up to the user's first, which every turn of a conversation repeats."""
    history = case.context.history
    first = next((at for at, message in enumerate(history) if message.role == "user"), None)
    return None if first is None else conversation_of(Case(output="", context=Context(history=history[: first + 1])))


def _without_media(message: Any) -> Any:
    """The checks cannot read images and the like, so only the fact that there is one is kept and logged."""
    if not isinstance(message, dict):
        return message
    content = message.get("content")
    if isinstance(content, list):
        content = [{"type": p["type"]} if isinstance(p, dict) and p.get("type") in MEDIA_PARTS else p for p in content]
    return {**message, "content": content}


def choices_of(completion: Any, part: str) -> Iterator[tuple[Json, Json]]:
    """Each choice with its `message` or `delta`. Raises `InputError` where text might hide from the checks."""
    choices = completion.get("choices") or [] if isinstance(completion, dict) else None
    if not isinstance(choices, list):
        raise InputError("expected an object with a list of 'choices'")
    for choice in choices:
        if not isinstance(choice, dict) or not isinstance(choice.get("index") or 0, int):
            raise InputError("a choice is not an object with a number for its 'index'")
        if choice.get(part) is None and not any(map(choice.get, _COPIES + _TOKENS)):
            yield choice, {}
        elif isinstance(choice.get(part), dict):
            yield choice, choice[part]
        else:
            raise InputError(f"a choice has no '{part}'")


def content_of(message: Json) -> str:
    """The text of a message or delta. Some services send a list of parts, their reasoning among them."""
    content = message.get("content")
    if not isinstance(content, list):
        return "" if content is None else as_text(content)
    return "".join(as_text(text) for text in map(_text_of, content) if text)


def _text_of(part: Any) -> Any:
    return part.get("text") or part.get("refusal") if isinstance(part, dict) else part


def with_text(content: Any, text: str) -> Any:
    """A message's content with another text. Parts that have none, such as reasoning, keep their places."""
    parts = content if isinstance(content, list) else []
    others = [part for part in parts if part and not _text_of(part)]
    at = next((at for at, part in enumerate(filter(None, parts)) if _text_of(part)), len(others))
    return [*others[:at], *[{"type": "text", "text": text}] * bool(text), *others[at:]] if others else text


def drop_strays(choice: Json, part: str, said: "Said") -> None:
    """Empty the fields beside a choice's `part` that say more than it has said, as no check reads them."""
    for name in _COPIES:
        if name != part and choice.get(name):
            own = Said.of(_object(choice.get(part)))
            copy = Said.of(choice[name] if isinstance(choice[name], dict) else {"content": choice[name]})
            repeats = copy.text == own.text or said.content.endswith(copy.text)
            if not repeats or copy.tool_calls() not in ([], own.tool_calls()):
                choice[name] = None


def spells_text(choice: Json, delta: Json) -> bool:
    """Whether a chunk without content gives the reply's text away all the same."""
    # A token that is only a part of a character has no content, and yet its bytes are in `logprobs`.
    spelt = any(map(choice.get, _TOKENS)) and not any(value for name, value in delta.items() if name != "role")
    return spelt or any(choice.get(name) for name in _COPIES if name != "delta")


def needs_whole_reply(delta: Json) -> bool:
    """Whether a delta holds something that can be judged only at the end."""
    return any(map(delta.get, _CALLS + SPOKEN))


def silence(choice: Json, message: Json, *, calls: bool) -> None:
    """Take a choice's text out of it, with all that repeats or points into that text, and perhaps its tool calls."""
    echoes = [name for name in _COPIES + _TOKENS if choice.get(name) is not message]
    for holder, names in ((choice, echoes), (message, ("content", *SPOKEN, *(_CALLS if calls else ())))):
        holder.update((name, None) for name in names if name in holder)
    for name in ("annotations", *_CALLS):  # clients expect these to be absent sooner than null
        if message.get(name) is None:
            message.pop(name, None)


class Said:
    """What one choice says, gathered from its message or its deltas."""

    def __init__(self) -> None:
        self._calls: list[Json] = []
        self.size = 0
        self._content: list[str] = []
        self._refusal: list[str] = []
        self._transcript: list[str] = []
        self._has_sound = False
        self._open: dict[str, Json] = {}

    @classmethod
    def of(cls, message: Json) -> "Said":
        said = cls()
        said.add(message, whole=True)
        return said

    @property
    def content(self) -> str:
        return "".join(self._content)

    @property
    def text(self) -> str:
        """The content, and then whatever else the user would read or hear."""
        texts = ("".join(parts) for parts in (self._content, self._transcript, self._refusal))
        return "\n".join(dict.fromkeys(filter(None, texts)))

    @property
    def unreadable(self) -> bool:
        return self._has_sound and not self._transcript

    def add(self, delta: Json, *, whole: bool = False) -> None:
        audio = _object(delta.get("audio"))
        self._has_sound |= bool(audio.get("data"))
        texts = (content_of(delta), audio.get("transcript"), delta.get("refusal"))
        for parts, text in zip((self._content, self._transcript, self._refusal), texts, strict=True):
            if text:
                parts.append(as_text(text))
                self.size += len(parts[-1])
        calls = delta.get("tool_calls") or []
        for call in calls if isinstance(calls, list) else [calls]:
            self._add_call(_object(call), whole)
        if legacy := delta.get("function_call"):
            self._add_call({"index": "legacy", "function": legacy}, whole)

    def tool_calls(self) -> list[Json]:
        """The calls, as a case has them."""
        return [{"function": {"name": call["name"], "arguments": "".join(call["parts"])}} for call in self._calls]

    def _add_call(self, fragment: Json, whole: bool) -> None:
        function = _object(fragment.get("function") or fragment.get("custom"))
        slot, name, own_id = str(fragment.get("index")), as_text(function.get("name") or ""), fragment.get("id")
        call = self._open.get(slot)
        # Some services number no calls, or give them all one number.
        if whole or not call or (name and call["name"] and (slot == "None" or own_id not in (None, "", call["id"]))):
            call = self._open[slot] = {"id": own_id, "name": "", "parts": []}
            self._calls.append(call)
        if name != call["name"]:  # it may come in parts, or again with every fragment
            call["name"] += name
        call["parts"].append(as_text(function.get("arguments") or function.get("input") or ""))


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
