"""Blanks out what is not prose in a reply, so that what remains keeps its offsets."""

import json
import re
from itertools import accumulate

from markdown_it import MarkdownIt

from dlos.case import whole_characters
from dlos.text.script import simplify

BULLET = "•"

_BLOCKS = MarkdownIt("commonmark").disable(["code", "html_block", "inline"])
THINK_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
JSON_FENCE = re.compile(r"\s*```json[ \r]*\n(.*)\n *```\s*", re.DOTALL | re.IGNORECASE)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\],]')
_JSON_ESCAPE = re.compile(r"\\u[dD][89abAB]\w\w\\u\w{4}|\\u\w{4}|\\.")
LIST_MARKER = re.compile(r"^[ >]*+(?:[-*+•·] +|\d{1,3}[.)] +|\d{1,2}[、)）]|\d{1,2}\.(?=[^\x00-\x7f]))", re.M)
_DECORATION = re.compile(
    r"""^[ ]*+(?:\#{1,6}[ ]|>+)                     # heading, quotation
      | ^[ |:]*+[-=_*]{3}[-=_*|: ]*+$               # rule, or the line under a table's head
      | (?<![\d)*])\*{1,3}(?=[^\s*]) | (?<=[^\s*])\*{1,3}(?![\d($*])  # emphasis, but not 3*4
      | (?<![A-Za-z\d])_{1,2}(?=\w) | (?<=\S)_{1,2}(?![A-Za-z\d])
      | `+ | ~~ | </?(?:br|b|i|p|em|strong|li|ul|ol)[ ]?/?>
      | (?<![\w\]])\[\^?\d{1,2}\](?!\() | (?<=[^\x00-\x7f])\[\^?\d{1,2}\] | 【\d{1,2}】  # citation mark
    """,
    re.MULTILINE | re.VERBOSE | re.ASCII,
)


def prose(text: str) -> str:
    """The text in simplified script, with markup and closed code and `<think>` blocks as spaces."""
    text = _without_thinking(simplify(text))
    fenced = JSON_FENCE.fullmatch(text)
    start, end = fenced.span(1) if fenced else (0, len(text))
    if is_json(text[start:end]):
        return " " * start + _JSON_TOKEN.sub(_json_text, text[start:end]) + " " * (len(text) - end)
    return without_decoration(_without_code(text))


def without_decoration(text: str) -> str:
    """The text with emphasis and the like as spaces, and one kind of bullet for every list."""
    text = _DECORATION.sub(lambda match: _blank(match[0]), text)
    return LIST_MARKER.sub(lambda match: BULLET.ljust(len(match[0])), text)


def is_json(text: str) -> bool:
    """Whether the text is a JSON object or array."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _without_thinking(text: str) -> str:
    parts, kept_to, opened = [], 0, None
    for tag in THINK_TAG.finditer(text):
        if not tag[1] and opened is None:
            opened = tag.start()
        elif tag[1] and opened is not None:
            parts += [text[kept_to:opened], _blank(text[opened : tag.end()])]
            kept_to, opened = tag.end(), None
    return "".join(parts) + text[kept_to:]


def _without_code(text: str) -> str:
    if "```" not in text and "~~~" not in text:
        return text
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    for token in _BLOCKS.parse(text):
        if token.type == "fence" and token.map:
            first, after = token.map
            closed = after - first > 1 and lines[after - 1].lstrip(" >").startswith(token.markup)
            if closed and len(token.content.splitlines()) < after - first - 1:
                lines[first:after] = _blank(text[starts[first] : starts[after] - 1]).split("\n")
    return "\n".join(lines)


def _json_text(match: re.Match[str]) -> str:
    token = match[0]
    if len(token) == 1:
        return "\n"
    inner = _JSON_ESCAPE.sub(lambda escape: _unescaped(escape[0]).rjust(len(escape[0])), token[1:-1])
    return f" {inner.replace('_', ' ')} "


def _unescaped(escape: str) -> str:
    return simplify(whole_characters(json.loads(f'"{escape}"')))
