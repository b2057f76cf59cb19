"""Puts each cell of a Markdown table beside its column's name, since the model cannot count columns."""

import re
from collections.abc import Iterator

from dlos.text.split import MAX_SENTENCE
from dlos.types import Span

_TABLE = re.compile(
    r"^(?P<head>[^|\n]*+\|.*+)\n(?=.*-)[ :|-]++(?P<rows>(?:\n[^|\n]*+\|.*+)++)",
    re.MULTILINE,
)
_ROW = re.compile(r".+")
_BAR = re.compile(r"(?<!\\)\|")
_FEWEST_COLUMNS = 3  # with two, the head is often only the first of a list of properties


def named_rows(text: str, plain: str) -> Iterator[tuple[Span, dict[Span, str]]]:
    """Each table in simplified text, with its rows as "Plan: Team; Price: $40". `plain` has no decoration.

    A table is left out if a row does not match the head, or is too long to be read as one sentence.
    """
    for table in _TABLE.finditer(text) if "|" in text else ():
        names = _cells(plain[slice(*table.span("head"))])
        rows = {Span(*row.span()): _cells(row[0]) for row in _ROW.finditer(plain, *table.span("rows"))}
        if len(names) >= _FEWEST_COLUMNS and all(len(cells) == len(names) for cells in rows.values()):
            named = {span: _named(names, cells) for span, cells in rows.items() if any(cells)}
            if named and max(map(len, named.values())) <= MAX_SENTENCE:
                yield Span(*table.span()), named


def _cells(row: str) -> list[str]:
    return [" ".join(cell.split()) for cell in _BAR.split(row.strip().removeprefix("|").removesuffix("|"))]


def _named(names: list[str], cells: list[str]) -> str:
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=True) if cell)
