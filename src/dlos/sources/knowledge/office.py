"""Reads PDF and Word files, with the libraries of the `documents` extra."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from dlos.errors import InputError, missing_extra
from dlos.sources.knowledge.markup import Outline
from dlos.sources.knowledge.passages import Block, paragraphs
from dlos.sources.knowledge.tables import table

if TYPE_CHECKING:
    from docx.table import Table

# A PDF names glyphs, so "fi" comes back as a ligature, and 人 as the radical that is drawn like it.
_GLYPHS = {code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0x2F00, 0x2FD6), *range(0xFB00, 0xFB07))}
_GLYPHS |= zip(
    map(ord, "⺟⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻬⻮⻰⻳"),
    "母民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾齐齿龙龟",
    strict=True,
)
# python-docx passes over the text in these: tracked insertions, form controls and fields.
_WRAPPERS = ("ins", "moveTo", "sdt", "sdtContent", "smartTag", "fldSimple", "customXml")
_WIDEST_TABLE = 63


def read_pdf(path: Path) -> Iterator[Block]:
    """The paragraphs of each page."""
    _need("pypdf")
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it warns of every flaw that it gets past
    try:
        pages = [page.extract_text().translate(_GLYPHS) for page in PdfReader(path).pages]
    except FileNotDecryptedError:
        raise InputError("the PDF needs a password: save a copy without one") from None
    if not any(map(str.strip, pages)):
        raise InputError("the PDF has no text; if it is a scan, run it through OCR first")
    for number, page in enumerate(pages, 1):
        blocks = [Block(f", page {number}", text) for _, text in paragraphs(page)]
        yield from blocks[:-1]
        yield from (last._replace(whole=True) for last in blocks[-1:])


def read_docx(path: Path) -> Iterator[Block]:
    """The paragraphs, text boxes and table rows, as they read with all tracked changes accepted."""
    _need("docx")
    import docx
    from docx.table import Table

    document = docx.Document(str(path))
    for wrapper in [found for name in _WRAPPERS for found in document.element.xpath(f"//w:{name}")]:
        for child in list(wrapper):
            wrapper.addprevious(child)
    # Asking a paragraph for its style searches all styles each time.
    headings = {style.style_id: re.fullmatch(r"Heading (\d)|Title", style.name or "") for style in document.styles}
    outline, tables, number = Outline(), 0, 0
    for part in document.iter_inner_content():
        if isinstance(part, Table):
            tables += 1
            rows = ((f", table {tables}, row {at}", row) for at, row in enumerate(_rows(part), 1))
            yield from table(rows, outline.title)
            continue
        number += 1
        if heading := headings.get(part._p.style):
            outline.enter(int(heading[1] or 0), part.text)
        else:
            yield Block(f", paragraph {number}", part.text, outline.title)
        boxed = dict.fromkeys(line.text for line in part._p.xpath(".//w:txbxContent//w:p"))  # Word saves each twice
        yield from (Block(f", paragraph {number}", text, outline.title) for text in boxed)


def _rows(grid: "Table") -> Iterator[list[str]]:
    """A merged cell counts in each of its rows and columns, unless it is a title that opens its row."""
    above: list[str] = []
    for row in grid._tbl.tr_lst:  # `row.cells` climbs to the top of a merged cell for each of its rows
        texts = [""] * row.grid_before
        for cell in row.tc_lst:
            text = " ".join(line.text for line in cell.xpath(".//w:p"))
            if cell.vMerge == "continue" and len(texts) < len(above):
                text = above[len(texts)]
            texts += [text] + [text if texts else ""] * (min(cell.grid_span, _WIDEST_TABLE) - 1)
        yield (above := texts)


def _need(module: str) -> None:
    if not find_spec(module):
        raise missing_extra("reading PDF and DOCX", "documents")
