"""A case is a reply with its context. This module validates one and holds it to the limits."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from dlos.errors import InputError, describe, unknown

_SURROGATE = re.compile("[\ud800-\udfff]")
_JSON = json.JSONEncoder(ensure_ascii=False, default=str, skipkeys=True)


@dataclass(frozen=True, slots=True)
class Limits:
    """Input past these is refused."""

    output_chars: int = 100_000
    case_bytes: int = 8 * 1024 * 1024
    nesting: int = 64


def as_text(value: Any) -> str:
    """A string as it is, and other data as JSON."""
    try:
        return value if isinstance(value, str) else _JSON.encode(value)
    except ValueError:
        raise InputError("a number in the case has too many digits") from None


def whole_characters(text: str) -> str:
    """Replace the half of an emoji that a cut-off JSON string leaves, keeping every offset."""
    return _SURROGATE.sub("\ufffd", text)


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return cls._from_other(data)
        cls._check_keys(data)
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def _from_other(cls, data: Any) -> Any:
        if isinstance(data, cls):
            return data
        raise ValueError(f"expected an object, got {type(data).__name__}")

    @classmethod
    def _check_keys(cls, data: Mapping[str, Any]) -> None:
        """Keys that a model does not know are ignored, unless it says otherwise here."""


class Function(_Model):
    """The name and the arguments of a call. The arguments may be broken JSON."""

    name: str
    arguments: Annotated[str, BeforeValidator(as_text)] = ""


class ToolCall(_Model):
    """A tool call in OpenAI's format."""

    id: str | int = ""
    function: Function

    @model_validator(mode="before")
    @classmethod
    def _custom_call(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and isinstance(custom := data.get("custom"), Mapping):
            return {**data, "function": {"name": custom.get("name"), "arguments": custom.get("input")}}
        return data


class Message(_Model):
    """An OpenAI chat message. `content` is text, a list of parts, or a tool's data."""

    role: Annotated[
        Literal["system", "developer", "user", "assistant", "tool", "function"],
        BeforeValidator(lambda role: role.lower() if isinstance(role, str) else role),
    ]
    content: Any = None
    refusal: str = ""
    name: str = ""
    tool_calls: list[ToolCall] = []
    function_call: Function | None = None
    tool_call_id: str | int = ""

    @classmethod
    def _check_keys(cls, data: Mapping[str, Any]) -> None:
        if not data.keys() & {"content", "tool_calls", "function_call", "refusal", "audio"}:
            raise ValueError("a message needs 'content' or 'tool_calls'")


class Document(_Model):
    """A passage that the assistant was given."""

    text: str
    source: Annotated[str, BeforeValidator(str)] = ""

    @classmethod
    def _from_other(cls, data: Any) -> Any:
        return {"text": data} if isinstance(data, str) else super()._from_other(data)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class Context(_Model):
    """Everything that the reply is checked against."""

    history: list[Message] = []
    documents: Annotated[list[Document], BeforeValidator(_listed)] = []
    tools: list[dict[str, Any]] = []
    facts: Annotated[list[str], BeforeValidator(_listed)] = []
    prev_state: dict[str, Any] = {}

    @classmethod
    def _check_keys(cls, data: Mapping[str, Any]) -> None:
        for key in data:
            if key == "messages":
                raise ValueError("unknown key 'messages': did you mean 'history'?")
            if key not in cls.model_fields:
                raise ValueError(unknown("key", str(key), cls.model_fields))


class Case(_Model):
    """A reply, the tool calls that it proposes, and its context."""

    output: str = ""
    id: str | int | None = None
    conversation_id: str | int | None = None
    tool_calls: list[ToolCall] = []
    context: Context = Field(default_factory=Context.model_construct)

    @classmethod
    def _check_keys(cls, data: Mapping[str, Any]) -> None:
        # A reply that only calls tools has null for its text.
        if "output" not in data or (data["output"] is None and not data.get("tool_calls")):
            raise ValueError("a case needs 'output', the reply to check")
        for key in Context.model_fields:
            if key in data:
                raise ValueError(f"{key!r} belongs inside 'context'")


def parse_case(data: Any, limits: Limits = Limits()) -> Case:
    """Validate plain data as a case, or raise `InputError`."""
    if isinstance(data, Mapping):
        output = data.get("output")
        if isinstance(output, str) and len(output) > limits.output_chars:
            raise InputError(f"output has {len(output):,} characters; the limit is {limits.output_chars:,}")
        data = _Measure(limits).copy(data, 1)
    try:
        return Case.model_validate(data)
    except ValidationError as error:
        raise InputError(describe(error)) from None


class _Measure:
    """Copies data as plain lists and dicts, and stops as soon as it is past a limit."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.size = 0

    def copy(self, data: Any, depth: int) -> Any:
        self.size += len(data.encode(errors="replace")) + 1 if isinstance(data, str) else 1
        if self.size > self.limits.case_bytes:
            raise InputError(f"the case is larger than the limit of {self.limits.case_bytes:,} bytes")
        if isinstance(data, str):
            return whole_characters(data)
        if isinstance(data, BaseModel):  # such as the messages that the openai package returns
            data = data.model_dump()
        if not isinstance(data, Mapping | list | tuple):
            return data
        if depth > self.limits.nesting:
            raise InputError(f"the case is nested deeper than the limit of {self.limits.nesting} levels")
        if isinstance(data, Mapping):
            return {self.copy(str(key), depth): self.copy(value, depth + 1) for key, value in data.items()}
        return [self.copy(item, depth + 1) for item in data]
