"""Flattens JSON data into fields that each know their path."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from dlos.case import as_text, whole_characters
from dlos.errors import InputError
from dlos.text.markup import JSON_FENCE

_WORD_GAP = re.compile(r"_+|(?<=[a-z])(?=[A-Z])")
_MAX_PYTHON_LITERAL = 200_000
_MAX_KEY = 80


class Field(NamedTuple):
    """A scalar, or a list of scalars, at `path` inside the object at `owner`."""

    path: str
    owner: str
    key: str
    text: str


def parse_data(text: str) -> Any:
    """The object or array that the text holds, as JSON or as Python prints it; else the text itself."""
    stripped = text.strip().removeprefix("\ufeff")
    if fenced := JSON_FENCE.fullmatch(stripped):
        stripped = fenced[1].strip()
    if not stripped.startswith(("{", "[")):
        return text
    try:
        return json.loads(stripped, strict=False)
    except RecursionError:
        raise InputError("JSON in the context is nested too deeply") from None
    except ValueError:
        if len(stripped) > _MAX_PYTHON_LITERAL or "'" not in stripped:
            return text
    try:
        with warnings.catch_warnings(action="ignore"):
            data = ast.literal_eval(stripped)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text
    return data if isinstance(data, dict | list) else text


def in_words(name: str) -> str:
    """`order_id` and `orderId` as `order id` and `order Id`."""
    return _WORD_GAP.sub(" ", name).strip()


def fields(data: Any, max_depth: int) -> Iterator[Field]:
    """Every field of the data, an object's own scalars before the objects inside it."""
    yield from _walk(data, "", "", "", max_depth)


def _walk(data: Any, path: str, owner: str, key: str, depth: int) -> Iterator[Field]:
    if _is_scalar(data):
        items = data if isinstance(data, list) and data else [data]
        text = ", ".join(as_text(item) for item in items)
        yield Field(path, owner, whole_characters(key[-_MAX_KEY:].strip()), whole_characters(text))
        return
    if depth <= 0:
        raise InputError("JSON in the context is nested deeper than the limit")
    if isinstance(data, list):
        for at, item in enumerate(data):
            yield from _walk(item, f"{path}[{at}]", owner, key, depth - 1)
        return
    # An object that is some key's value takes that key into its own: {"price": {"gold": 5}} is "price gold".
    prefix = "" if path.endswith("]") else " ".join(key.split()[-3:])
    for name, item in sorted(data.items(), key=lambda entry: not _is_scalar(entry[1])):
        step = whole_characters(str(name)[:_MAX_KEY])
        yield from _walk(item, f"{path}.{step}", path, f"{prefix} {in_words(step)}", depth - 1)


def _is_scalar(data: Any) -> bool:
    if isinstance(data, list):
        return not any(isinstance(item, dict | list) for item in data)
    return not (isinstance(data, dict) and data)
