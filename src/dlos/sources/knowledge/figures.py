"""Writes a table's figures as a sentence would: with a decimal point, and with the unit that their column names."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from dlos.sources.graph.vocabulary import split_unit, unit_named

_CELL = re.compile(r"([^\w.,]*|[A-Z]{3} ?)(\d(?:[\d.,]| (?=\d{3})){0,40}(?:E[+-]\d\d)?)(\D*)")
_POINT = re.compile(r"(?:\d+|\d{1,3}(?:[, ]\d{3})+)(?:\.\d+)?")
_COMMA = re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[. ]\d{3})+)(?:,\d+)?")
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?E[+-]\d\d")
_PHONE = re.compile(r"\+\d+ .*|\d{3} \d{3} \d{3}")
_BARE = re.compile(r"-?\d[\d.,]*")


def has_decimal_commas(column: Iterable[str]) -> bool:
    """Whether all the figures can be read as "1.299,50" is, and some in no other way."""
    numbers = [match[2] for match in map(_CELL.fullmatch, column) if match]
    return all(map(_COMMA.fullmatch, numbers)) and not all(map(_POINT.fullmatch, numbers))


def plain_figure(cell: str, decimal_commas: bool) -> str:
    """The cell, with its figure, if it is one, in the spelling that replies use."""
    if not (match := _CELL.fullmatch(cell)) or _PHONE.fullmatch(cell):
        return cell
    before, number, after = match.groups()
    if _EXPONENT.fullmatch(number):
        number = f"{Decimal(number.replace(',', '.')):f}"
    elif decimal_commas:
        number = number.translate(str.maketrans(",. ", ".,,"))
    elif _POINT.fullmatch(number):
        number = number.replace(" ", ",")
    return before + number + after


def are_units(cells: Sequence[str]) -> bool:
    """Whether the row only gives the units of the columns."""
    return not cells[0] and all(unit_named(cell) for cell in cells if cell.strip("-"))


def field(name: str, cell: str) -> str:
    """A cell under its column's name. "Weight (kg)" and "1.2" give "Weight: 1.2 kg"."""
    bare_name, unit = split_unit(name) if name.endswith((")", "）", "]")) else (name, "")
    if unit and _BARE.fullmatch(cell):
        return f"{bare_name}: {unit}{cell}" if unit in "$€£¥￥" else f"{bare_name}: {cell} {unit}"
    return f"{name}: {cell}" if name else cell
