"""What the commands that read the database share."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from dlos.cli.common import make_settings
from dlos.errors import InputError, describe

if TYPE_CHECKING:
    from dlos.audit import AuditLog, Filter
    from dlos.store import Database

_AGE = re.compile(r"(\d+(?:\.\d+)?) *([smhdwSHDW])")  # by 6M people mean months, and `prune` cannot be undone
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
TIMES = "an age such as 90m, 12h, 30d or 8w, or a date and time such as 2026-05-01 or 2026-05-01T08:00+08:00"

Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="Instead of standard output.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help=f"From this time on: {TIMES}.")]


def open_log(config: Path | None, pairs: list[str] | None) -> "AuditLog":
    from dlos.audit import AuditLog
    from dlos.store import with_database

    return AuditLog(with_database(make_settings(config, pairs)))


def make_filter(
    since: str | None, until: str | None = None, conversation: str | None = None, **others: Any
) -> "Filter":
    from pydantic import ValidationError

    from dlos.audit import Filter

    times = {name: parse_time(text) for name, text in (("since", since), ("until", until)) if text is not None}
    try:
        return Filter.model_validate({"conversation_id": conversation, **times, **others})
    except ValidationError as error:
        raise InputError(describe(error)) from None


def parse_time(text: str) -> datetime:
    try:
        if age := _AGE.fullmatch(text.strip()):
            return datetime.now(UTC) - timedelta(**{_UNITS[age[2].lower()]: float(age[1])})
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time: expected {TIMES}") from None


@contextmanager
def open_output(path: Path | None, database: "Database") -> Iterator[TextIO]:
    """A new file is its owner's alone, like the log."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    if path.suffix.lower() in (".gz", ".zip", ".xlsx", ".parquet"):
        raise InputError(f"--out writes plain text, so its name cannot end in {path.suffix}")
    if database.file and str(path.resolve()) in (f"{database.file.resolve()}{end}" for end in ("", "-wal", "-shm")):
        raise InputError(f"{path} is the database itself")
    try:
        with open(path, "w", encoding="utf-8", newline="", opener=lambda name, how: os.open(name, how, 0o600)) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
