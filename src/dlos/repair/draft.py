"""A text under edit, addressed by the original's offsets."""

import re
from collections.abc import Iterator

from dlos.text.reply import Reply
from dlos.types import Span

_BRACKETS = dict(zip("(（[“「『《", ")）]”」』》", strict=True))
_MARK = re.compile(rf"\*{{1,3}}|_{{1,2}}|~~|`+|[\"\n{re.escape(''.join([*_BRACKETS, *_BRACKETS.values()]))}]")
_LONGEST_PAIR = 2000
_WORDS = re.compile(r"[^\W_]")


class Draft:
    """Cuts and insertions. Emphasis, brackets and quotes that a cut breaks are closed again, or removed."""

    def __init__(self, reply: Reply, fixed: int = 0) -> None:
        """The first `fixed` characters stay as they are."""
        self.reply, self._fixed = reply, fixed
        self._chars = list(reply.text)
        self._before = [""] * (len(reply.text) + 1)

    def cut(self, start: int, end: int, instead: str = "") -> None:
        """Remove a stretch, with whatever was put into it."""
        if end <= self._fixed:
            return
        start = max(start, self._fixed)
        self._chars[start:end] = self._before[start:end] = [""] * (end - start)
        self._before[start] += instead

    def insert(self, at: int, text: str) -> None:
        self._before[at] = text + self._before[at]

    def now(self, start: int, end: int) -> str:
        """What a stretch has become."""
        return "".join(map(str.__add__, self._before[start:end], self._chars[start:end]))

    def has_words(self, span: Span) -> bool:
        return bool(_WORDS.search(self.now(span.start, span.end)))

    def capitalise(self, at: int) -> None:
        """Start a sentence here. Names such as iPhone stay as they are."""
        if re.match(r"[a-z]+(?![A-Za-z\d@/]|\.\w)", self.now(at, at + 40)):
            cells = self._before if self._before[at] else self._chars
            cells[at] = cells[at][:1].upper() + cells[at][1:]

    def finish(self) -> str:
        for opening, closing in self._pairs():
            if closing.end - opening.start < _LONGEST_PAIR and "" in self._chars[opening.start : closing.end]:
                self._mend(opening, closing)
        return self.now(0, len(self._chars)) + self._before[-1]

    def _pairs(self) -> Iterator[tuple[Span, Span]]:
        waiting: dict[str, list[Span]] = {}
        for match in _MARK.finditer(self.reply.text):
            mark, span = match[0], Span(*match.span())
            if mark == "\n":
                waiting.clear()
            elif mark[0] in "*_~`" and self.reply.prose[span.start] != " ":
                continue  # a times sign, a bullet or part of a name
            elif mark not in _BRACKETS and waiting.get(mark):
                yield waiting[mark].pop(), span
            elif mark not in _BRACKETS.values():
                waiting.setdefault(_BRACKETS.get(mark, mark), []).append(span)

    def _mend(self, opening: Span, closing: Span) -> None:
        text, inside = self.reply.text, Span(opening.end, closing.start)
        if not self.has_words(inside):
            for mark in (opening, closing) if opening.start >= self._fixed else ():
                self._chars[mark.start : mark.end] = [""] * (mark.end - mark.start)
            return
        left = [at for at in range(inside.start, inside.end) if self.now(at, at + 1).strip(" ,，;；、")]
        if not self._chars[opening.start]:
            self.insert(left[0], text[opening.start : opening.end])
        if not self._chars[closing.start]:
            self._chars[left[-1]] += text[closing.start : closing.end]
