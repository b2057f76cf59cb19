"""Reads HTML, and Markdown by way of it."""

from html.parser import HTMLParser

from markdown_it import MarkdownIt

from dlos.sources.knowledge.passages import Block, one_line
from dlos.sources.knowledge.tables import Row, table

_HIDDEN = {"script", "style", "template", "noscript", "svg", "nav"}
_HEADINGS = {"title": 1, **{f"h{level}": level for level in range(1, 7)}}
_CELLS = {"td", "th"}
_WIDEST_SPAN = 50
_BREAKS = {
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "br", "hr", "pre", "blockquote", "caption", "figcaption"),
    *("section", "article", "aside", "header", "footer", "main", "body", "address", "details", "summary"),
}


class Outline:
    """The headings that the text at hand stands under."""

    def __init__(self) -> None:
        self._headings: dict[int, str] = {}

    def enter(self, level: int, heading: str) -> None:
        self._headings = {above: text for above, text in self._headings.items() if above < level} | {level: heading}

    @property
    def title(self) -> str:
        return " / ".join(filter(None, self._headings.values()))


def read_html(text: str) -> list[Block]:
    """The paragraphs and table rows of a page, each under its headings."""
    return _Page(rendered=False).read(text)


def read_markdown(text: str) -> list[Block]:
    """As `read_html`, with the Markdown's own line numbers."""
    markdown = MarkdownIt("commonmark").enable("table")
    tokens = markdown.parse(text)
    for token in tokens:
        if token.map and token.type == "html_block":
            token.content = f'<div data-line="{token.map[0] + 1}">{token.content}'
        elif token.map:
            token.attrSet("data-line", token.map[0] + 1)
    return _Page(rendered=True).read(markdown.renderer.render(tokens, markdown.options, {}))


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
        self.rows: list[Row] = []
        self.cells: list[str] | None = None
        self.headed = False
        self.cell_size: tuple[int, int] | None = None
        """The rows and columns that the open cell spans."""
        self.merged: dict[int, tuple[int, str]] = {}
        """For a column, the last row that a cell above reaches down to, and its text."""

    def read(self, html: str) -> list[Block]:
        self.feed(html)
        self.close()
        self.end_table()
        self.keep_bare_heading()
        return self.blocks

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.hidden += tag in _HIDDEN
        if self.hidden:
            return
        self.handle_endtag(tag)
        if self.rendered and (line := dict(attrs).get("data-line") or "").isdecimal():
            self.shift = int(line) - self.getpos()[0]
        if tag == "tr":
            self.cells = []
            self.rows.append((f":{self.getpos()[0] + self.shift}", self.cells))
            self.add_merged(self.cells)
        elif tag in _HEADINGS and self.cells is None:
            self.heading = _HEADINGS[tag]
        if tag in _CELLS:
            self.cell_size = _span(dict(attrs).get("rowspan")), min(_span(dict(attrs).get("colspan")), _WIDEST_SPAN)
        self.headed |= tag == "th" and len(self.rows) <= 2

    def handle_endtag(self, tag: str) -> None:
        if self.hidden:
            self.hidden -= tag in _HIDDEN
        elif tag == "table":
            self.end_table()
        elif tag == "tr" or tag in _CELLS:
            self.end_text()
        elif tag in _BREAKS or tag in _HEADINGS:
            if self.cells is None and not (self.heading and tag == "br"):
                self.end_text()
            elif self.parts:
                self.parts.append(" ")

    def handle_data(self, data: str) -> None:
        if not self.hidden and (self.parts or data.strip()):
            if not self.parts:
                self.line = self.getpos()[0] + self.shift + data[: -len(data.lstrip())].count("\n")
            self.parts.append(data)

    def end_text(self) -> None:
        text, self.parts = one_line("".join(self.parts)), []
        if self.cells is not None:
            if text or self.cell_size:
                self.add_cell(self.cells, text, *(self.cell_size or (1, 1)))
        elif text and self.heading:
            self.keep_bare_heading()
            self.bare_heading = Block(f":{self.line}", text, whole=True)
            self.outline.enter(self.heading, text)
        elif text:
            self.blocks.append(Block(f":{self.line}", text, self.outline.title))
            self.bare_heading = None
        self.heading, self.cell_size = 0, None

    def add_cell(self, cells: list[str], text: str, height: int, width: int) -> None:
        """A merged cell counts in each of its rows and columns, unless it is a title that opens its row."""
        for own in [text] + [text if cells else ""] * (width - 1):
            self.merged[len(cells)] = len(self.rows) + height - 1, own
            cells.append(own)
        self.add_merged(cells)

    def add_merged(self, cells: list[str]) -> None:
        while (above := self.merged.get(len(cells))) and above[0] >= len(self.rows):
            cells.append(above[1])

    def end_table(self) -> None:
        self.end_text()
        if self.rows:
            self.blocks += table(self.rows, self.outline.title, self.headed)
            self.bare_heading = None
        self.rows, self.cells, self.headed, self.merged = [], None, False, {}

    def keep_bare_heading(self) -> None:
        """A heading with no text of its own may be the only place that states something."""
        if self.bare_heading:
            self.blocks.append(self.bare_heading)
