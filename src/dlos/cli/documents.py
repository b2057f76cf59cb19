"""Reads the reply, the context and the documents that `dlos check` is given."""

import sys
from pathlib import Path
from typing import Any

from dlos.errors import InputError
from dlos.rows import parse_json, reading

_NOT_PROSE = (".csv", ".tsv", ".pdf", ".docx")


def read_reply(limit: int) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("give the reply as an argument, or pipe it in")
    return _text(sys.stdin.buffer.read(limit + 1), "the reply", limit)


def read_context(path: Path, limit: int) -> dict[str, Any]:
    text = _read(path, limit)
    try:
        data = parse_json(text.encode())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected an object with keys such as 'history' and 'documents'")
    return data


def read_document(path: Path, limit: int) -> dict[str, str]:
    text = _converted(path, limit) if path.suffix.lower() in _NOT_PROSE else _read(path, limit)
    return {"text": text, "source": str(path)}


def _converted(path: Path, limit: int) -> str:
    """The file as a knowledge base reads it, which puts each value of a table beside its column's name."""
    from dlos.sources.knowledge.readers import READERS, check_size

    paragraphs, title, size = [], "", 0
    try:
        check_size(path.stat().st_size)
        for block in READERS[path.suffix.lower()](path):
            if isinstance(block, InputError):
                raise block
            paragraphs.append(f"# {block.title}\n\n{block.text}" if block.title not in ("", title) else block.text)
            title, size = block.title, size + len(block.text)
            if size > limit:
                raise InputError(f"its text is larger than the limit of {limit:,} bytes")
    except Exception as error:  # the readers' libraries share no base class of errors
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    return "\n\n".join(paragraphs)


def _read(path: Path, limit: int) -> str:
    with reading(path), path.open("rb") as file:
        return _text(file.read(limit + 1), path, limit)


def _text(content: bytes, name: Path | str, limit: int) -> str:
    if len(content) > limit:
        raise InputError(f"{name} is larger than the limit of {limit:,} bytes")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text: save it as UTF-8") from None
