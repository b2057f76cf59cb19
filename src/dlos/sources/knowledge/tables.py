"""Reads rows: each becomes a passage of its own that names its columns."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from statistics import median_low
from typing import Any

from dlos.errors import InputError
from dlos.sources.knowledge.figures import are_units, field, has_decimal_commas, plain_figure
from dlos.sources.knowledge.passages import Block, one_line

Row = tuple[str, Sequence[str]]
"""A row's place and its cells."""

_SEPARATORS = ",;\t|"
_HEAD_ROWS = 20
_ENTRY_KEYS = {"text", "title", "id"}
_FIGURE = re.compile(r"(?!(?:19|20)\d\d(?!\d))[$¥￥€£]?\d")
_DIGITS = re.compile(r"\d[\d.,]*|s$")
_SEPARATOR_LINE = re.compile(r"\A\"?sep=.\"?$", re.MULTILINE)

csv.field_size_limit(max(csv.field_size_limit(), 1 << 28))


def entry(place: str, fields: Mapping[str, Any]) -> Block:
    """A row with `text`, and optionally `title` and `id`."""
    named = {key.strip().lower(): value for key, value in fields.items() if value not in (None, "")}
    if not isinstance(named.get("text", ""), str) or "text" not in map(str.lower, map(str.strip, fields)):
        raise InputError("expected an object with a string under 'text'")
    place += f" ({one_line(str(named['id']))[:100]})" if "id" in named else ""
    return Block(place, named.get("text", ""), str(named.get("title", "")), whole=True)


def table(rows: Iterable[Row], title: str = "", headed: bool = True) -> Iterator[Block]:
    """The rows of a table. Those above its head, such as a title, are plain text."""
    filled = [(place, [one_line(cell) for cell in cells]) for place, cells in rows if "".join(cells).strip()]
    at = _head_row([cells for _, cells in filled[:_HEAD_ROWS]])
    head = filled[at][1] if len(filled) > at + 1 and _is_head(filled[at][1], filled[at + 1][1], headed) else []
    if head and are_units(filled[at + 1][1]):
        units = [unit.strip("-") for unit in filled.pop(at + 1)[1]]
        head = [f"{name} ({unit})" if unit else name for name, unit in zip_longest(head, units, fillvalue="")]
    keys = {name.lower() for name in head if name}
    columns = defaultdict(list)
    for _, cells in filled[at + bool(head) :]:
        for column, cell in enumerate(cells):
            columns[column].append(cell)
    commas = {column for column, cells in columns.items() if has_decimal_commas(cells)}
    for number, (place, cells) in enumerate(filled):
        figures = [plain_figure(cell, column in commas and number >= at) for column, cell in enumerate(cells)]
        if not head or number < at:
            yield Block(place, " | ".join(filter(None, figures)), title, whole=True)
        elif number == at:
            continue
        elif "text" in keys and keys <= _ENTRY_KEYS and not any(cells[len(head) :]):
            yield entry(place, dict(zip_longest(head, cells[: len(head)], fillvalue="")))
        else:
            named = (field(name, cell) for name, cell in zip_longest(head, figures, fillvalue="") if cell)
            yield Block(place, "; ".join(named), title, whole=True)


def _is_head(row: Sequence[str], below: Sequence[str], expected: bool) -> bool:
    """Whether a first row names the columns. If none is `expected`, it must be words above a row with figures."""
    if not expected:
        return len(row) > 2 and not any(map(_FIGURE.match, row)) and any(map(_FIGURE.match, below))
    if len(row) == 2 and _FIGURE.match(row[1]):  # a list of properties: "Weight, 1.2 kg"
        return False
    # A figure, other than a year, in the form of the one below is data. "5 kg" may head prices.
    pairs = zip(row, below, strict=False)
    return not any(_FIGURE.match(cell) and _DIGITS.sub("", cell) == _DIGITS.sub("", under) for cell, under in pairs)


def _head_row(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is as full as most are. The corner of a head may be empty."""
    widths = [1 + sum(map(bool, cells[1:])) for cells in rows]
    return next((at for at, width in enumerate(widths) if width >= median_low(widths) and width > max(widths) / 2), 0)


def csv_rows(text: str) -> list[Row]:
    """The rows of a CSV file, split at the separator that gives most rows the same number of cells."""
    text = _SEPARATOR_LINE.sub("", text) + "\n\n"

    def agreement(separator: str) -> tuple[int, int]:
        widths = [len(row) for row in islice(csv.reader(io.StringIO(text), delimiter=separator), _HEAD_ROWS)]
        return max(((widths.count(width), width) for width in widths if width > 1), default=(0, 0))

    reader = csv.reader(io.StringIO(text), delimiter=max(_SEPARATORS, key=agreement), skipinitialspace=True)
    rows: list[Row] = []
    line = 1
    for cells in reader:
        rows.append((f":{line}", cells))
        line = reader.line_num + 1
    if rows[-1][1]:  # even the blank line at the end went into a cell
        raise InputError(f"line {rows[-1][0][1:]}: a quotation mark is never closed")
    return rows
