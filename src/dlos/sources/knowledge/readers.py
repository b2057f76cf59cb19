"""Reads each kind of file into blocks of text that know their place."""

import logging
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from dlos.errors import InputError, missing_extra
from dlos.rows import read_rows
from dlos.sources.knowledge.markup import Outline, read_html, read_markdown
from dlos.sources.knowledge.passages import Block, paragraphs
from dlos.sources.knowledge.tables import csv_rows, entry, table

MAX_FILE_BYTES = 256 * 1024 * 1024

Reader = Callable[[Path], Iterable[Block | InputError]]
"""It raises if the file cannot be read, and yields an error for a part that cannot."""


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"larger than the limit of {MAX_FILE_BYTES:,} bytes: split it")


def _text(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError("not UTF-8 text: save the file as UTF-8")
    return text


def _plain(path: Path) -> Iterator[Block]:
    return (Block(f":{line}", text) for line, text in paragraphs(_text(path)))


def _json_lines(path: Path) -> Iterator[Block | InputError]:
    for row in read_rows(path, MAX_FILE_BYTES):
        try:
            if row.error:
                raise InputError(row.error)
            yield entry(f":{row.line}", row.data if isinstance(row.data, dict) else {})
        except InputError as error:
            yield InputError(f"line {row.line}: {error}")


def _need(module: str) -> None:
    if not find_spec(module):
        raise missing_extra("reading PDF and DOCX", "documents")


def _pdf(path: Path) -> Iterator[Block]:
    _need("pypdf")
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it warns of every flaw that it gets past
    pages = [page.extract_text() for page in PdfReader(path).pages]
    if not any(map(str.strip, pages)):
        raise InputError("the PDF has no text; if it is a scan, run it through OCR first")
    for number, page in enumerate(pages, 1):
        blocks = [Block(f", page {number}", text) for _, text in paragraphs(page)]
        yield from blocks[:-1]
        yield from (last._replace(whole=True) for last in blocks[-1:])


def _docx(path: Path) -> Iterator[Block]:
    _need("docx")
    import docx
    from docx.table import Table

    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
    outline, tables, number = Outline(), 0, 0
    for part in docx.Document(str(path)).iter_inner_content():
        if isinstance(part, Table):
            tables += 1
            cells = ([cell.text for cell in row.cells] for row in part.rows)
            yield from table(((f", table {tables}, row {at}", row) for at, row in enumerate(cells, 1)), outline.title)
            continue
        number += 1
        if heading := re.fullmatch(r"Heading (\d)|Title", (part.style and part.style.name) or ""):
            outline.enter(int(heading[1] or 0), part.text)
        else:
            yield Block(f", paragraph {number}", part.text, outline.title)


READERS: dict[str, Reader] = {
    **dict.fromkeys((".txt", ".text"), _plain),
    **dict.fromkeys((".md", ".markdown"), lambda path: read_markdown(_text(path))),
    **dict.fromkeys((".html", ".htm"), lambda path: read_html(_text(path))),
    **dict.fromkeys((".csv", ".tsv"), lambda path: table(csv_rows(_text(path)))),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".pdf": _pdf,
    ".docx": _docx,
}
"""By a file's suffix."""
