"""Reads each kind of file into blocks of text that know their place."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from dlos.errors import InputError
from dlos.rows import read_rows
from dlos.sources.knowledge.markup import read_html, read_markdown
from dlos.sources.knowledge.office import read_docx, read_pdf
from dlos.sources.knowledge.passages import Block, paragraphs
from dlos.sources.knowledge.tables import csv_rows, entry, table

MAX_FILE_BYTES = 256 * 1024 * 1024
EDITION = 2
"""Raise it when a reader changes what it makes of a file, so that an update reads unchanged files again."""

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


def _docx(path: Path) -> Iterator[Block]:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
    return read_docx(path)


READERS: dict[str, Reader] = {
    **dict.fromkeys((".txt", ".text"), _plain),
    **dict.fromkeys((".md", ".markdown"), lambda path: read_markdown(_text(path))),
    **dict.fromkeys((".html", ".htm"), lambda path: read_html(_text(path))),
    **dict.fromkeys((".csv", ".tsv"), lambda path: table(csv_rows(_text(path)))),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".pdf": read_pdf,
    ".docx": _docx,
}
"""By a file's suffix."""
