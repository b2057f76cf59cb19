"""Finds where text that is still arriving can be cut, so that a check reads each part as it would in the whole."""

import re

from dlos.text.markup import THINK_TAG, without_decoration
from dlos.text.script import simplify
from dlos.text.split import MAX_SENTENCE, sentences
from dlos.text.values import read_values

_OPENER = re.compile(
    rf"(?!</){THINK_TAG.pattern}|^[ \t>]*+(?:(?:[-*+]|\d+[.)]) +)?(?P<fence>`{{3,}}+(?=[^`\n]*\n)|~{{3,}}+(?=.*\n))",
    re.IGNORECASE | re.MULTILINE,
)
_THINK_END = re.compile(rf"(?=</){THINK_TAG.pattern}", re.IGNORECASE)
_NEVER = re.compile("(?!)")
_JSON_START = re.compile(r"""\s*(?:\{|\[\s*(?:["{\[]|[-.\w]+\s*,))""")
_MAY_END = re.compile(r"[。！？]|[.!?]\S*+\s|\S[^\S\n]*+\n")
_TO_SPACE = re.compile(r"[^\s\w]*+(?=\s)")
_CLOSERS = re.compile(r"(?:[”’」』）]|[*_]+(?=\s))*")
_SEQUELS = ("Xyz", "xyz", "12")
"""A sentence is surely complete if it is so whichever of these comes next."""
_REACH = 60
"""More characters than a value or a block's closing mark takes."""


class Cutter:
    """Takes a text bit by bit, and gives it back in whole sentences. Its time is linear in the text's length.

    A code or `<think>` block comes back with the first sentence after its end, as only a closed one is skipped. JSON
    never comes back, as a part of it is neither readable nor repairable.
    """

    def __init__(self) -> None:
        self._passed: list[str] = []  # no cut can fall within this
        self._rest = ""
        self._closer: re.Pattern[str] | None = None
        self._started = False

    def hold(self) -> None:
        """Give nothing more back."""
        self._closer = _NEVER

    def feed(self, text: str) -> str:
        """The text that is now complete, up to the last character of a sentence."""
        self._rest += text
        complete = []
        while self._leave_block():
            if not self._started and _JSON_START.match(self._rest):
                self.hold()
                break
            opener = _OPENER.search(self._rest)
            if cut := _last_cut(self._rest[: opener.start()] if opener else self._rest):
                self._pass(cut)
                complete += self._passed
                self._passed, self._started = [], True
            if not opener:
                if len(self._rest) > 4 * MAX_SENTENCE:
                    self._pass(-MAX_SENTENCE)
                break
            self._pass(opener.end() - cut)
            self._closer = _fence_end(opener["fence"]) if opener["fence"] else _THINK_END
        return "".join(complete)

    def _leave_block(self) -> bool:
        if self._closer is None:
            return True
        closed = self._closer.search(self._rest)
        self._pass(closed.end() if closed else -_REACH)
        if closed:
            self._closer = None
        return bool(closed)

    def _pass(self, to: int) -> None:
        self._passed.append(self._rest[:to])
        self._rest = self._rest[to:]


def leading_closers(text: str) -> int:
    """How much of the text's start belongs to the Chinese sentence before it, such as a closing quote."""
    return len(match[0]) if (match := _CLOSERS.match(text)) else 0


def _fence_end(fence: str) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t>]*{fence}{fence[0]}*(?=[ \t\r]*\n)")


def _last_cut(text: str) -> int:
    if len(text) <= MAX_SENTENCE // 2 and not _MAY_END.search(text):
        return 0
    plain = without_decoration(simplify(text))
    ends = set.intersection(*({span.end for span in sentences(plain + sequel)} for sequel in _SEQUELS))
    return next((cut for end in sorted(ends, reverse=True) if end <= len(text) and (cut := _cut(text, plain, end))), 0)


def _cut(text: str, plain: str, end: int) -> int:
    """Where to cut for a sentence that the splitter ends here, or 0 if what follows may yet change it."""
    stop = plain[:end].rstrip("”’」』）\"') ")[-1:]
    if stop and stop in "。！？":
        return end + leading_closers(text[end:])
    if (stop and stop in ".!?") or plain[end:].lstrip(" ").startswith("\n"):
        return closing.end() if (closing := _TO_SPACE.match(text, end)) else 0
    # The splitter cuts text without a full stop by its length, perhaps within a word or a value.
    if len(text) - end < _REACH or (plain[end - 1 : end + 1].isascii() and plain[end] != " "):
        return 0
    start = max(0, end - _REACH)
    return 0 if any(v.start < end - start < v.end for v in read_values(plain[start : end + _REACH])) else end
