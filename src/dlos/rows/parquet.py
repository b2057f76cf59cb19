"""Turns each row of a Parquet table back into the JSON case that it stands for."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, time
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any

from dlos.case import Case, Context
from dlos.errors import InputError, missing_extra
from dlos.rows import Line, parse_json, reading

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise missing_extra("Parquet", "parquet") from None

# The keys of a context are read too, so that one beside `context` is an error as it is in JSON.
_COLUMNS = {*Case.model_fields, *Context.model_fields, "expected", "spans", "codes", "lang"}
_NULL_HAS_MEANING = ("output", "content")
_BATCH_ROWS = 64


def count_parquet(files: list[Path]) -> int:
    total = 0
    for path in files:
        with _opened(path) as file:
            total += file.metadata.num_rows
    return total


def read_parquet(files: list[Path]) -> Iterator[Line]:
    """The rows of the files, numbered from 1 across all of them."""
    numbers = count(1)
    for path in files:
        with _opened(path) as file:
            keys = _keys(path, file.schema_arrow.names)
            for batch in file.iter_batches(_BATCH_ROWS, columns=list(keys), use_threads=False):
                for cells in zip(*batch.select(list(keys)).columns, strict=True):
                    yield _line(next(numbers), dict(zip(keys.values(), cells, strict=True)))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with reading(path), path.open("rb") as source:
            yield pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {path} as Parquet: {error}") from None


def _keys(path: Path, names: list[str]) -> dict[str, tuple[str, ...]]:
    """Where each useful column goes in a case. A flattened table has names such as `context.history`."""
    keys: dict[str, tuple[str, ...]] = {}
    for name in names:
        first, *rest = name.strip().split(".")
        key = (first.lower(), *rest)
        if key[0] == "context" or (key[0] in _COLUMNS and not rest):
            if key in keys.values():
                raise InputError(f"{path} has two columns for {'.'.join(key)!r}")
            keys[name] = key
    if ("output",) not in keys.values():
        raise InputError(f"{path} needs a column 'output', the reply to check; it has {', '.join(names)}")
    return keys


def _line(number: int, cells: dict[tuple[str, ...], Any]) -> Line:
    case: dict[str, Any] = {}
    fault = ""
    for key, cell in sorted(cells.items(), key=lambda item: len(item[0])):
        try:
            _put(case, key, _unpacked(key, _plain(cell)))
        except UnicodeDecodeError:
            fault = f"{'.'.join(key)}: not UTF-8 text"
        except (ValueError, OverflowError) as error:
            fault = f"{'.'.join(key)}: {error}"
    return Line(number, json.dumps(case, default=str).encode(), fault)


def _put(case: dict[str, Any], key: tuple[str, ...], value: Any) -> None:
    if value is None and key != ("output",):
        return
    for name in key[:-1]:
        case = case.setdefault(name, {})
        if not isinstance(case, dict):
            raise InputError(f"another column already gives {name!r}")
    case[key[-1]] = value


def _plain(cell: Any) -> Any:
    """A cell as JSON data. A struct has every row's keys, so its nulls are the keys that this row lacks."""
    if not cell.is_valid:
        return None
    if isinstance(cell, pa.StructScalar):
        fields = {name: _plain(field) for name, field in cell.items()}
        return {name: value for name, value in fields.items() if value is not None or name in _NULL_HAS_MEANING}
    if isinstance(cell, pa.MapScalar):
        return {str(_plain(pair[0])): _plain(pair[1]) for pair in cell.values}
    if isinstance(cell, pa.ListScalar):
        return [_plain(item) for item in cell.values]
    if getattr(cell.type, "extension_name", "") == "arrow.json":
        return _parsed(cell.as_py())
    return _simple(cell.as_py())


def _simple(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        # pandas writes a missing value as NaN, and turns whole numbers into floats to make room for it.
        return None if math.isnan(value) else int(value) if float(value).is_integer() else float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return value.decode() if isinstance(value, bytes) else value


def _unpacked(key: tuple[str, ...], value: Any) -> Any:
    """The value, parsed wherever the table has JSON text and a case has a list or an object."""
    match key:
        case ("context",) if isinstance(value, dict):
            return {name: _unpacked(("context", name), field) for name, field in value.items()}
        case ("context" | "spans" | "codes",) | ("context", "prev_state"):
            return _parsed(value)
        case ("tool_calls",) | ("context", "history" | "tools"):
            return [_parsed(item) for item in value] if isinstance(value, list) else _parsed(value)
        case ("context", "documents" | "facts") if isinstance(value, str):
            return _passages(value)
    return value


def _parsed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return parse_json(value.encode(errors="surrogatepass")) if value.strip() else None


def _passages(text: str) -> Any:
    """The list of documents or facts that a text spells, or else the text, which is then the only one."""
    with suppress(InputError):
        items = _parsed(text)
        if items is None or (isinstance(items, list) and all(map(_is_passage, items))):
            return items
    return text


def _is_passage(item: Any) -> bool:
    return isinstance(item, str) or (isinstance(item, dict) and "text" in item)
