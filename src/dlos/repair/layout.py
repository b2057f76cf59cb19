"""Removes whole sentences, and mends the lines, lists, headings and tables around them."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import groupby, takewhile

from dlos.checks.arithmetic.wording import in_script, restate
from dlos.repair.draft import Draft
from dlos.text.values import read_values
from dlos.types import Span

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ITEM = re.compile(r"([ \t>]*)(?:[-*+•·] +|(\d{1,3})(?:[.)] +|[、)）]|\.(?=[^\x00-\x7f])))")
_HEADING = re.compile(r" *(#{1,6}) | *\*\*[^*]+\*\*\s*$")
_RULE = re.compile(r"(?=.*\|)[ |:]*-[-|: ]*\s*$")
_CLOSING = re.compile(r"(?:[*_~`]|\[\^?\d{1,2}\]|【\d{1,2}】)*[ \t]*")
_CELL = re.compile(r"(?:\\\||[^|\r\n])+")
_EMPTY_CELL = "—"


@dataclass(slots=True)
class Line:
    """A line of the reply with its line break, and the sentences on it."""

    start: int
    end: int
    text: str
    sentences: list[Span] = field(default_factory=list)

    @property
    def depth(self) -> int:
        return len(self.text) - len(self.text.lstrip(" \t"))


class Layout:
    """The lines of a reply. Add sentences to `gone`, then `apply`."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.lines = [Line(*match.span(), match[0]) for match in _LINE.finditer(draft.reply.text)]
        self._starts = [line.start for line in self.lines]
        for sentence in draft.reply.sentences:
            self.lines[self.line_at(sentence.start)].sentences.append(sentence)
        self.gone: set[Span] = set()
        self._rows: set[int] = set()
        for at, line in enumerate(self.lines):
            if at and at not in self._rows and _RULE.match(line.text):
                self._rows |= {at - 1, *self._run(at, lambda row: "|" in row.text)}

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def clear_cells(self, fault: Span) -> bool:
        """Empty a table's faulty cells, or drop the row whose name is faulty. Tells whether the fault is in a table."""
        at = self.line_at(fault.start)
        if at not in self._rows:
            return False
        line = self.lines[at]
        cells = [cell for cell in _CELL.finditer(self.draft.reply.text, line.start, line.end) if cell[0].strip()]
        hit = [cell for cell in cells if fault.overlaps(Span(*cell.span()))]
        if at - 1 in self._rows and (cells[0] in hit or len(cells) == 2):
            self.gone.update(line.sentences)
        else:
            for cell in hit:
                self.draft.cut(*cell.span(), cell[0].replace(cell[0].strip(), _EMPTY_CELL))
        return True

    def drop_wrapped(self, fault: Span) -> bool:
        """Drop a sentence that runs over a line break, and tell whether the fault is in one."""
        at = self.line_at(fault.start)
        own = [sentence for sentence in self.lines[at].sentences if sentence.overlaps(fault)]
        if own and self.gone.issuperset(own):  # an earlier fault took it
            return True
        parts = set(own)
        for step, edge in ((1, -1), (-1, 0)):
            here = at
            while self.lines[here].sentences[edge] in parts and self._wraps(min(here, here + step)):
                here += step
                parts.add(self.lines[here].sentences[-1 - edge])
        if len(parts) > len(own):
            self.gone |= parts
        return len(parts) > len(own)

    def _wraps(self, at: int) -> bool:
        """Whether the line's last sentence goes on in the next line."""
        if not 0 <= at < len(self.lines) - 1 or not (self.lines[at].sentences and self.lines[at + 1].sentences):
            return False
        line, following = self.lines[at].text.rstrip(), self.lines[at + 1].text
        goes_on = line[-1] in ",，、" or (line[-1] not in ".!?:" and re.match(r" *[a-z][^:]*$", following))
        return bool(goes_on) and not _ITEM.match(following) and not _HEADING.match(line)

    def apply(self) -> None:
        for at, line in enumerate(self.lines):
            if self._is_gone(line) and _ITEM.match(line.text):  # what is nested under an item is about it
                for child in self._nested(at):
                    self.gone.update(self.lines[child].sentences)
        for at in reversed(range(len(self.lines))):
            self._introduction(at)
        self._renumber()
        removed = {at for at, line in enumerate(self.lines) if self._cut(line)}
        removed |= {at + 1 for at in removed & self._rows if at - 1 not in self._rows}
        self._remove(removed)

    def _is_gone(self, line: Line) -> bool:
        return bool(line.sentences) and self.gone.issuperset(line.sentences)

    def _run(self, start: int, belongs: Callable[[Line], object]) -> list[int]:
        return list(takewhile(lambda at: belongs(self.lines[at]), range(start, len(self.lines))))

    def _nested(self, at: int) -> list[int]:
        return self._run(at + 1, lambda other: other.depth > self.lines[at].depth or not other.text.strip())

    def _introduced(self, at: int) -> list[Line]:
        """The lines that a heading, a table's head or a line that ends in a colon leads to."""
        line = self.lines[at]
        if at in self._rows:
            found = [] if at - 1 in self._rows else self._run(at + 2, lambda row: "|" in row.text)
        elif heading := _HEADING.match(line.text):
            level = _level(heading)
            found = self._run(at + 1, lambda other: not (own := _HEADING.match(other.text)) or _level(own) > level)
        elif self.draft.reply.prose[line.start : line.end].rstrip().endswith(":"):
            start = at + 1 + len(self._run(at + 1, lambda other: not other.text.strip()))
            if _ITEM.match(line.text):
                found = self._nested(at)
            elif start in self._rows or start == len(self.lines) or not _ITEM.match(self.lines[start].text):
                found = self._run(start, lambda other: other.text.strip() and not other.text.rstrip().endswith(":"))
            else:
                found = self._run(start, _is_listed)
        else:
            found = []
        return [self.lines[at] for at in found if self.lines[at].text.strip() and not _RULE.match(self.lines[at].text)]

    def _introduction(self, at: int) -> None:
        """Drop what introduces nothing any more, and correct its count of the items."""
        line = self.lines[at]
        introduced = self._introduced(at) if line.sentences else []
        if introduced and all(map(self._is_gone, introduced)):
            self.gone.update(line.sentences if at in self._rows else line.sentences[-1:])
            return
        items = [item for item in introduced if _ITEM.match(item.text) and item.depth == introduced[0].depth]
        left = sum(not self._is_gone(item) for item in items)
        if left == len(items):
            return
        reply, last = self.draft.reply, line.sentences[-1]
        for value in read_values(reply.prose[last.start : last.end]):
            if value.kind == "number" and value.amount == len(items):
                start, end = last.start + value.start, last.start + value.end
                if count := restate(reply.prose[start:end], value, replace(value, amount=Decimal(left))):
                    self.draft.cut(start, end, in_script(count, reply.text[start:end], reply.text))
                else:
                    self.gone.add(last)

    def _renumber(self) -> None:
        lists: dict[str, tuple[int, int]] = {}  # by indentation: the last number, and how many items went
        for line in self.lines:
            if (item := _ITEM.match(line.text)) and item[2]:
                last, missing = lists.get(item[1], (0, 0))
                missing = missing if int(item[2]) == last + 1 > 1 else 0
                if missing:
                    self.draft.cut(line.start + item.start(2), line.start + item.end(2), str(int(item[2]) - missing))
                lists[item[1]] = int(item[2]), missing + self._is_gone(line)

    def _cut(self, line: Line) -> bool:
        """Cut the line's dropped sentences. Tells whether nothing of worth is left on it."""
        reply = self.draft.reply
        for gone, members in groupby(line.sentences, self.gone.__contains__):
            run = list(members)
            if not gone:
                continue
            start, closing = run[0].start, _CLOSING.match(reply.text, run[-1].end)
            end = closing.end() if closing else run[-1].end
            if run[-1] == line.sentences[-1] and run[0] != line.sentences[0]:
                start = line.start + len(reply.text[line.start : start].rstrip(" \t*_~`"))
                end = start + len(reply.text[start:end].rstrip(" \t"))
            self.draft.cut(start, end)
        return self._is_gone(line) and not re.search(r"[^\W\d_]", self.draft.now(line.start, line.end))

    def _remove(self, removed: set[int]) -> None:
        """Cut lines, and the blank lines that they leave doubled or at an end."""
        lines, blank_before = self.lines, True
        kept = [at for at, line in enumerate(lines) if at not in removed and line.text.strip()]
        for at, line in enumerate(lines):
            if at in removed or (blank_before and not line.text.strip() and at - 1 in removed):
                removed.add(at)
                self.draft.cut(line.start, line.end)
            else:
                blank_before = not line.text.strip()
        if kept and max(removed, default=-1) > kept[-1]:
            last, text = lines[kept[-1]], self.draft.reply.text
            self.draft.cut(last.start + len(last.text.rstrip()), len(text), text[len(text.rstrip()) :])


def _level(heading: re.Match[str]) -> int:
    return len(heading[1]) if heading[1] else 7


def _is_listed(line: Line) -> bool:
    return bool(
        _ITEM.match(line.text) or (line.depth and not line.text.rstrip().endswith(":")) or not line.text.strip()
    )
