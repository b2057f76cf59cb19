"""The format of a state model's file."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from dlos.checks.state.phrases import is_phrase
from dlos.errors import unknown
from dlos.text.script import fold

VERSION = 1

_TRUTH = {"true": "1", "false": "0", "1.0": "1", "0.0": "0"}


def key_of(value: Any) -> str:
    """A name or value in the form to compare: `True`, `1` and `"1"` are the same, and so are `Low` and `low`."""
    text = fold(str(value)).strip()
    return _TRUTH.get(text, text)


def _scalar(value: Any) -> str:
    if not isinstance(value, str | int | float) or not key_of(value):
        raise ValueError(f"expected a word or a number, not {value!r}")
    return key_of(value)


def _phrase(text: str) -> str:
    if not is_phrase(text):
        raise ValueError("a phrase needs some words")
    return text


_AsList = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Key = Annotated[str, BeforeValidator(_scalar)]
Keys = Annotated[list[Key], _AsList]
Wordings = Annotated[list[Annotated[str, AfterValidator(_phrase)]], _AsList]
Row = list[Annotated[float, Field(ge=0, le=1)]]
Table = dict[str, Row]


class _Entry(BaseModel, frozen=True, defer_build=True):
    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key.lower() not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return {key.lower(): value for key, value in data.items()}


class Variable(_Entry, frozen=True):
    """A variable of the network. `docs/state.md` describes each key."""

    values: Annotated[list[Key], Field(min_length=2)]
    prior: Row | None = None
    parents: Keys | None = None
    table: Table | None = None
    after: dict[
        Key, Annotated[Any, BeforeValidator(lambda item: item if isinstance(item, dict) else _scalar(item))]
    ] = {}
    phrases: dict[Key, Wordings] = {}
    user_phrases: dict[Key, Wordings] = {}
    implied_by: dict[Key, Wordings] = {}
    fields: Keys = []
    field_values: dict[Key, Keys] = {}
    conflict_below: Annotated[float, Field(ge=0, le=1)] = 0.25
    learn: bool = False


class Slot(_Entry, frozen=True):
    """A variable whose values cannot be listed."""

    kind: Annotated[Literal["text", "date", "time", "money", "number", "id", "phone", "url"], BeforeValidator(key_of)]
    phrases: Wordings = []
    fields: Keys = []


class Action(_Entry, frozen=True):
    """The phrases that claim an action."""

    phrases: Wordings


class Tool(_Entry, frozen=True):
    """What a tool does, and the results that mean success or a wait."""

    does: Keys = []
    success: dict[Key, Keys] = {}
    pending: dict[Key, Keys] = {}

    @model_validator(mode="after")
    def _complete(self) -> "Tool":
        if self.pending and not self.success:
            raise ValueError("`pending` needs `success` beside it")
        return self


class ModelFile(_Entry, frozen=True):
    """A whole file."""

    version: Any
    builtin: bool = True
    variables: dict[Key, Variable] = {}
    slots: dict[Key, Slot] = {}
    actions: dict[Key, Action] = {}
    tools: dict[Key, Tool] = {}

    @model_validator(mode="before")
    @classmethod
    def _known_version(cls, data: dict[str, Any]) -> dict[str, Any]:
        version = next((value for key, value in data.items() if key.lower() == "version"), "none")
        if key_of(version) != str(VERSION):
            raise ValueError(f"expected `version = {VERSION}` at the top, found {version}")
        return data
