"""Reads JSON Lines files a row at a time."""

import gzip
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from dlos.errors import InputError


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


def parse_json(content: bytes) -> Any:
    """The data in UTF-8 JSON, or an `InputError` that says what is wrong with it."""
    try:
        return json.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text: save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if b"\n" in content.strip() else ""
        raise InputError(f"not valid JSON: {error.msg} at {line}column {error.colno}") from None
    except RecursionError:
        raise InputError("nested deeper than the limit") from None
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from None


def read_rows(path: Path, max_bytes: int) -> Iterator[Row]:
    """The rows of a file, of a gzipped one, or of standard input for `-`. Blank lines are skipped."""
    # JSON may spend six bytes on a character of three. The case itself is measured after parsing.
    longest = 2 * max_bytes
    with _opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(longest + 1), b""), 1):
            if len(line) > longest:
                while line and not line.endswith(b"\n"):
                    line = file.readline(longest)
                yield Row(number, error=f"the case is larger than the limit of {max_bytes:,} bytes")
            elif line.removeprefix(b"\xef\xbb\xbf").strip():
                try:
                    yield Row(number, parse_json(line))
                except InputError as error:
                    yield Row(number, error=str(error))


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if str(path) == "-":
        yield sys.stdin.buffer
        return
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def count_rows(path: Path) -> int | None:
    """About how many rows a file has; None for a pipe, which can be read only once."""
    if not path.is_file():
        return None
    with _opened(path) as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
