"""Cuts a file's text into passages short enough to be about one thing."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dlos.case import whole_characters
from dlos.text.script import HAN
from dlos.text.split import sentences

# Sizes are in UTF-8 bytes, of which a token takes about as many in Chinese as in English.
_PASSAGE = 400
_WRAPPED_LINE = 50
_TITLE_CHARACTERS = 120
_ENDED = re.compile(r"[.!?。！？][\"'”’」)）]*$")
_STATED = re.compile(r"[.!。！][\"'”’」)）]*$")
_ITEM = re.compile(r"[-*•·] |\d{1,3}[.)、]")
_NO_GAP = re.compile(f"(?<=[{HAN}，、；。])\n(?=[{HAN}])|(?<=[a-z]-)\n(?=[a-z])|\xad\n?|[\u200b\u2060\ufeff]")


class Block(NamedTuple):
    """A paragraph, a row or a passage."""

    place: str
    """What follows the file's name in a citation, such as `:12` or `, page 3`."""
    text: str
    title: str = ""
    whole: bool = False
    """Whether it stands alone, as a row does, even if it ends without a full stop."""


def passages(blocks: Iterable[Block]) -> Iterator[Block]:
    """Long blocks are cut between sentences. A question, or the words before a list, join what follows."""
    held: Block | None = None
    for block in blocks:
        title = one_line(_composed(block.title))[-_TITLE_CHARACTERS:]
        for text in _cut(_composed(block.text)):
            if held and not block.whole and held.title == title and _size(held.text + text) < _PASSAGE:
                held = held._replace(text=f"{held.text}\n{text}")
            else:
                if held:
                    yield held
                held = Block(whole_characters(block.place), text, title)
            if block.whole or _STATED.search(text):
                yield held
                held = None
    if held:
        yield held


def paragraphs(text: str) -> Iterator[tuple[int, str]]:
    """The lines of plain text with their numbers. Those that were wrapped within a sentence are joined again."""
    held: list[str] = []
    first = 0
    for number, line in enumerate([*map(str.strip, text.split("\n")), ""], 1):
        if held and (not line or _ends_paragraph(held[-1], line)):
            yield first, one_line("\n".join(held))
            held = []
        if line:
            first = first if held else number
            held.append(line)


def one_line(text: str) -> str:
    """The text with single spaces for all white space, and none where Chinese was wrapped or a word was broken."""
    return " ".join(_NO_GAP.sub("", text).split())


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", whole_characters(text))


def _ends_paragraph(line: str, following: str) -> bool:
    wrapped = _size(line) >= _WRAPPED_LINE or following[0].islower()
    return bool(_ENDED.search(line[-8:]) or _ITEM.match(following)) or not wrapped


def _cut(text: str) -> Iterator[str]:
    if _size(text) <= _PASSAGE:
        if any(map(str.isalnum, text)):
            yield text.strip()
        return
    start = end = 0
    for sentence in sentences(text):
        if end and _size(text[start : sentence.end]) > _PASSAGE:
            yield text[start:end].strip()
            start = sentence.start
        end = sentence.end
    if end:
        yield text[start:end].strip()


def _size(text: str) -> int:
    return len(text.encode())
