"""Reads HTML, and Markdown by way of it."""

import re
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from dlos.sources.knowledge.grid import Cell, Grid
from dlos.sources.knowledge.passages import Block, one_line

_HIDDEN = {"script", "style", "template", "noscript", "svg", "nav", "del", "s", "strike"}
_HEADINGS = {"title": 1, **{f"h{level}": level for level in range(1, 7)}}
_CELLS = {"td", "th"}
_WIDEST_SPAN = 50
_BREAKS = {
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "br", "hr", "pre", "blockquote", "caption", "figcaption"),
    *("section", "article", "aside", "header", "footer", "main", "body", "address", "details", "summary"),
}
_SPACED = {"button", "option", "label"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(?=[\w-]+ *[:=])(.*?)\n\1 *$", re.DOTALL | re.MULTILINE)
_FRONT_TITLE = re.compile(r"^title *[:=](.*)", re.MULTILINE)
_OPENING_TAG = re.compile(r"<([a-z][\w-]*)", re.IGNORECASE)
_CLOSING_TAG = re.compile(r"</([a-z][\w-]*)", re.IGNORECASE)
_VOID = {"br", "img", "wbr", "input"}


class Outline:
    """The headings that the text at hand stands under."""

    def __init__(self) -> None:
        self._headings: dict[int, str] = {}

    def enter(self, level: int, heading: str) -> None:
        self._headings = {above: text for above, text in self._headings.items() if above < level} | {level: heading}

    @property
    def title(self) -> str:
        return " / ".join(dict.fromkeys(filter(None, self._headings.values())))


def read_html(text: str) -> list[Block]:
    """The paragraphs and table rows of a page, each under its headings."""
    return _Page(rendered=False).read(text)


def read_markdown(text: str) -> list[Block]:
    """As `read_html`, with the Markdown's own line numbers. A title in the front matter stands above all headings."""
    page, markdown = _Page(rendered=True), MarkdownIt("commonmark").enable(["table", "strikethrough"])
    if front := _FRONT_MATTER.match(text):
        title = _FRONT_TITLE.search(front[2])
        page.outline.enter(0, title[1].strip(" \"'") if title else "")
        text = f"\n{front[2]}\n{text[front.end() :]}"
    tokens, tags = markdown.parse(text), _closed_tags(text) | _VOID
    for token in tokens:
        if token.map and token.type == "html_block":
            token.content = f'<div data-line="{token.map[0] + 1}">{token.content}'
        elif token.map:
            token.attrSet("data-line", token.map[0] + 1)
        for child in token.children or ():
            if (
                child.type == "html_inline"
                and (tag := _OPENING_TAG.match(child.content))
                and tag[1].lower() not in tags
            ):
                child.type = "text"  # a placeholder, such as <order id>
    return page.read(markdown.renderer.render(tokens, markdown.options, {}))


def _closed_tags(html: str) -> set[str]:
    return {tag.lower() for tag in _CLOSING_TAG.findall(html)}


def _span(written: str | None) -> int:
    return max(1, int(written[:6])) if written and written.isdecimal() else 1


class _Page(HTMLParser):
    def __init__(self, rendered: bool) -> None:
        super().__init__()
        self.rendered = rendered
        self.blocks: list[Block] = []
        self.outline = Outline()
        self.parts: list[str] = []
        self.line = self.shift = self.hidden = self.heading = 0
        self.bare_heading: Block | None = None
        self.skipped: set[str] = set()
        self.raised = False
        self.grid = Grid()
        self.cell: Cell | None = None

    def read(self, html: str) -> list[Block]:
        self.skipped = _HIDDEN & _closed_tags(html)  # one that is never closed would take the rest with it
        self.feed(html.replace("<![", "<! ["))  # to a browser it opens a comment, and the parser may raise at it
        self.close()
        self.end_table()
        self.keep_bare_heading()
        return self.blocks

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.hidden += tag in self.skipped
        if self.hidden:
            return
        self.handle_endtag(tag)
        if self.rendered and (line := dict(attrs).get("data-line") or "").isdecimal():
            self.shift = int(line) - self.getpos()[0]
        if tag == "tr":
            self.grid.add_row(f":{self.getpos()[0] + self.shift}")
        elif tag in _CELLS:
            height, width = (_span(dict(attrs).get(name)) for name in ("rowspan", "colspan"))
            self.cell = Cell(height, min(width, _WIDEST_SPAN), heading=tag == "th")
        elif tag in _HEADINGS and not self.grid.rows:
            self.heading = _HEADINGS[tag]
        self.raised |= tag == "sup"

    def handle_endtag(self, tag: str) -> None:
        if self.hidden:
            self.hidden -= tag in self.skipped
        elif tag == "sup":
            self.raised = False
        elif tag in _SPACED and self.parts:
            self.parts.append(" ")
        elif tag == "table":
            self.end_table()
        elif tag == "tr" or tag in _CELLS:
            self.end_text()
        elif tag in _BREAKS or tag in _HEADINGS:
            if not self.grid.rows and not (self.heading and tag == "br"):
                self.end_text()
            elif self.parts:
                self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        if not self.hidden and (self.parts or data.strip()):
            if not self.parts:
                self.line = self.getpos()[0] + self.shift + data[: -len(data.lstrip())].count("\n")
            self.parts.append(data.translate(_RAISED) if self.raised else data)  # 10⁶ is not 106

    def end_text(self) -> None:
        text, self.parts = one_line("".join(self.parts)), []
        if self.grid.rows:
            if text or self.cell:
                self.grid.add_cell(text, self.cell or Cell())
        elif text and self.heading:
            self.keep_bare_heading()
            self.bare_heading = Block(f":{self.line}", text, whole=True)
            self.outline.enter(self.heading, text)
        elif text:
            self.blocks.append(Block(f":{self.line}", text, self.outline.title))
            self.bare_heading = None
        self.heading, self.cell, self.raised = 0, None, False

    def end_table(self) -> None:
        self.end_text()
        if self.grid.rows:
            self.blocks += self.grid.blocks(self.outline.title)
            self.grid, self.bare_heading = Grid(), None

    def keep_bare_heading(self) -> None:
        """A heading with no text of its own may be the only place that states something."""
        if self.bare_heading:
            self.blocks.append(self.bare_heading)
