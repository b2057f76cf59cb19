"""A file of answers that a later run can continue.

Its whole lines are the only record of progress, so no crash can leave two records that disagree.
The folder FILE.resume holds the stamp of what made them, and the lock.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from dlos.case import parse_case
from dlos.errors import InputError, unknown_format
from dlos.rows import Line, parse_json
from dlos.scale.answers import Answer, Emit
from dlos.scale.job import Stamp, differences

FORMAT = 1

_SYNC_SECONDS = 5
_STARTS = (b'{"id": ', b'{"line": ')


class AnswerFile:
    """Appends answers to an open file."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self._synced = time.monotonic()

    def replay(self, lines: Iterator[Line], emit: Emit) -> None:
        """Emit the answers that the file has, take their rows from `lines`, and drop a half-written last one."""
        end = 0
        with self._path.open("rb") as file:
            for number, text in enumerate(file, 1):
                # A power cut can leave zeros in place of the last writes.
                written, zero, _ = text.partition(b"\0")
                if (zero or not text.endswith(b"\n")) and any(start.startswith(written[:7]) for start in _STARTS):
                    break
                if not (found := _as_answer(text, next(lines, None))):
                    raise _refusal(self._path, f"its line {number} is not this batch's")
                emit(found)
                end += len(text)
        self._file.truncate(end)

    def write(self, answer: Answer) -> None:
        with _writing(self._path):
            self._file.write(answer.text)
            self._file.flush()
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                self.sync()

    def sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        self._synced = time.monotonic()


@contextmanager
def resumable(path: Path, stamp: Stamp) -> Iterator[AnswerFile]:
    """The file, locked. One that holds anything but this batch's answers is refused, and left as it is."""
    folder = Path(f"{path}.resume")
    note = folder / "stamp.json"
    with _writing(path):
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: --out takes a regular file")
        if path.suffix.lower() in (".gz", ".parquet"):
            raise InputError(f"--out writes plain JSON Lines, so its name cannot end in {path.suffix}")
        if _has_content(path) and not note.exists():
            raise _refusal(path, f"it exists, and no {note} says that a batch wrote it")
        folder.mkdir(exist_ok=True)
        try:
            lock = FileLock(folder / "lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"another batch is writing {path}") from None
    with lock:
        with _writing(path):
            if _has_content(path):
                _compare(path, note, stamp)
            else:
                _save(note, stamp)
            file = path.open("ab")
        answers = AnswerFile(path, file)
        try:
            yield answers
        finally:
            with _writing(path), file:
                answers.sync()


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _save(note: Path, stamp: Stamp) -> None:
    """A half-written note does no harm: the file is still empty, so the next run writes another."""
    with note.open("w", encoding="utf-8") as file:
        json.dump({"format": FORMAT, "stamp": stamp}, file, indent=2)
        file.flush()
        os.fsync(file.fileno())


def _compare(path: Path, note: Path, stamp: Stamp) -> None:
    try:
        saved = parse_json(note.read_bytes())
    except InputError:
        saved = None
    match saved:
        case {"format": int(found)} if found != FORMAT:
            raise InputError(unknown_format(str(note), found, FORMAT))
        case {"stamp": dict(earlier)}:
            if changed := differences(earlier, stamp):
                raise _refusal(path, f"{changed} changed since it was begun")
        case _:
            raise _refusal(path, f"{note} is damaged")


def _as_answer(text: bytes, line: Line | None) -> Answer | None:
    """The text as an answer, if it is one for this row."""
    if line is None:
        return None
    match Line(0, text).row().data:
        case {"line": line.number, "error": str()}:
            return Answer(text, bad=True)
        case {"id": found, "decision": str()} if found == _id_of(line):
            return Answer(text, bad=False)
    return None


def _id_of(line: Line) -> str | int | None:
    """The row's id as its verdict has it."""
    data = line.row().data
    try:
        return parse_case({"output": "", "id": data.get("id") if isinstance(data, dict) else None}).id
    except InputError:
        return None


def _refusal(path: Path, reason: str) -> InputError:
    return InputError(f"cannot continue {path}: {reason}. Give --out another name, or delete the file to start again")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
