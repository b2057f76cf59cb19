"""Reads JSON Lines and Parquet files a row at a time."""

import gzip
import json
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from dlos.errors import InputError

_PARQUET_MAGIC = b"PAR1"


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a file: its data, or the reason why it has none."""

    line: int
    data: Any = None
    error: str = ""

    @property
    def id(self) -> str | int | None:
        found = self.data.get("id") if isinstance(self.data, dict) else None
        return found if isinstance(found, str | int) else None


class Line(NamedTuple):
    """A row as JSON that is not parsed yet, which is cheap to skip or to send elsewhere."""

    number: int
    content: bytes = b"null"
    error: str = ""

    def row(self) -> Row:
        try:
            return Row(self.number, parse_json(self.content), self.error)
        except InputError as error:
            spread = self.content.removeprefix(BOM_UTF8).strip() in (b"[", b"{", b"[{")
            hint = "; JSON Lines has one whole object on each line (jq -c writes that)" if spread else ""
            return Row(self.number, error=f"{error}{hint}")


def parse_json(content: bytes) -> Any:
    """The data in UTF-8 JSON, or an `InputError` that says what is wrong with it."""
    try:
        return json.loads(content.decode("utf-8-sig").rstrip(" \t\r\n"))
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text: save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        if not error.doc:
            raise InputError("not valid JSON: it is empty") from None
        line = f"line {error.lineno}, " if "\n" in error.doc else ""
        raise InputError(f"not valid JSON: {error.msg.removesuffix(' at')} at {line}column {error.colno}") from None
    except RecursionError:
        raise InputError("nested deeper than the limit") from None
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from None


def read_rows(path: Path, max_bytes: int) -> Iterator[Row]:
    """The rows of JSON Lines (plain, gzipped, or standard input for `-`) or of Parquet. Blank lines are skipped."""
    return map(Line.row, read_lines(path, max_bytes))


def read_lines(path: Path, max_bytes: int) -> Iterator[Line]:
    """`read_rows`, without the parsing."""
    if parts := parquet_files(path):
        from dlos.rows.parquet import read_parquet

        yield from read_parquet(parts)
        return
    # JSON may spend six bytes on a character of three. The case itself is measured after parsing.
    longest = 2 * max_bytes
    with _opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(longest + 1), b""), 1):
            if number == 1 and line.startswith(_PARQUET_MAGIC):
                raise InputError("Parquet cannot be read from a pipe or through gzip: give the file itself")
            if len(line) > longest:
                while line and not line.endswith(b"\n"):
                    line = file.readline(longest)
                yield Line(number, error=f"the case is larger than the limit of {max_bytes:,} bytes")
            elif line.removeprefix(BOM_UTF8).strip():
                yield Line(number, line)


def count_rows(path: Path) -> int | None:
    """About how many rows a file has; None for a pipe, which can be read only once."""
    if parts := parquet_files(path):
        from dlos.rows.parquet import count_parquet

        return count_parquet(parts)
    if is_pipe(path):
        return None
    with _opened(path) as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def is_pipe(path: Path) -> bool:
    """Whether the input can be read only once. Raises `InputError` if there is none."""
    if str(path) == "-":
        return True
    if not path.exists():
        raise InputError(f"cannot read {path}: no such file")
    return not (path.is_file() or path.is_dir())


def parquet_files(path: Path) -> list[Path]:
    """The file if it is Parquet, or the parts of a folder in order. JSON Lines has none."""
    if is_pipe(path):
        return []
    if path.is_file():
        with reading(path), path.open("rb") as file:
            return [path] if path.suffix.lower() == ".parquet" or file.read(4) == _PARQUET_MAGIC else []
    # Writers keep their notes and unfinished parts under names such as _temporary and .part-0.crc.
    shown = (part for part in path.rglob("*") if all(name[0] not in "._" for name in part.relative_to(path).parts))
    if parts := [part for part in sorted(shown) if part.is_file() and parquet_files(part)]:
        return parts
    raise InputError(f"cannot read {path}: it is a folder without Parquet files")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a failure to read into an `InputError` that names the file."""
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if str(path) == "-":
        yield sys.stdin.buffer
        return
    with reading(path), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        yield file
