"""Lays out the cells of an HTML table, which may be merged, in rows and columns."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from dlos.sources.knowledge.figures import are_units
from dlos.sources.knowledge.passages import Block
from dlos.sources.knowledge.tables import table


class Cell(NamedTuple):
    """What a cell's tag says of it."""

    height: int = 1
    width: int = 1
    heading: bool = False


class Grid:
    """A table that is being read. It has no rows until its first `add_row`."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, list[str]]] = []
        self._head_rows = 0
        self._merged: dict[int, tuple[int, str]] = {}
        """For a column, the last row that a cell above reaches down to, and its text."""

    def add_row(self, place: str) -> None:
        self._head_rows += self._head_rows == len(self.rows)
        self.rows.append((place, []))
        self._add_merged()

    def add_cell(self, text: str, cell: Cell) -> None:
        """A merged cell counts in each of its rows and columns, unless it is a title that opens its row."""
        cells = self.rows[-1][1]
        if text and cells and not cell.heading:
            self._head_rows = min(self._head_rows, len(self.rows) - 1)
        for own in [text] + [text if cells else ""] * (cell.width - 1):
            self._merged[len(cells)] = len(self.rows) + cell.height - 1, own
            cells.append(own)
        self._add_merged()

    def blocks(self, title: str) -> Iterator[Block]:
        """The rows. A head of two levels becomes one: "Price" over "Small" gives "Price Small"."""
        rows = list(self.rows)
        head = [at for at in range(self._head_rows) if any(rows[at][1][1:])]
        if 1 < len(head) < len(rows) and not are_units(rows[head[-1]][1]):
            (_, lower), (place, upper) = rows.pop(head[-1]), rows[head[-2]]
            rows[head[-2]] = place, [" ".join(dict.fromkeys(pair)) for pair in zip_longest(upper, lower, fillvalue="")]
        return table(rows, title, headed=bool(head))

    def _add_merged(self) -> None:
        cells = self.rows[-1][1]
        while (above := self._merged.get(len(cells))) and above[0] >= len(self.rows):
            cells.append(above[1])
