"""The line of output for a row, wherever it is checked, and the batch on this machine's cores."""

import json
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from dlos.errors import InputError
from dlos.guard import Guard
from dlos.rows import Line, Row

Result = TypeVar("Result")


class Answer(NamedTuple):
    """A line of JSON with its line end: a verdict, or for a `bad` row the reason why it has none."""

    text: bytes
    bad: bool


Emit = Callable[[Answer], None]


def attempt(work: Callable[[Any], Result], row: Row) -> Result | str:
    """The result of `work` on a row's data, or the reason why it has none."""
    try:
        return row.error or work(row.data)
    except InputError as error:
        return str(error)
    except Exception as error:  # one odd row must not cost the rest of the batch
        return f"{type(error).__name__}: {error}"


def answer(guard: Guard, line: Line) -> Answer:
    row = line.row()
    result = attempt(guard.check_case, row)
    data = {"line": row.line, "id": row.id, "error": result} if isinstance(result, str) else result.to_dict()
    text = json.dumps(data, ensure_ascii=False) + "\n"
    return Answer(text.encode(errors="backslashreplace"), bad=isinstance(result, str))


def check_here(guard: Guard, lines: Iterable[Line], emit: Emit) -> None:
    """Check on all cores, and emit each answer as soon as those before it are out.

    The checking threads emit, because the calling one may be waiting for input. Once `emit` has failed,
    it is not called again.
    """
    ready: dict[int, Answer] = {}
    lock = threading.Lock()
    turn = 0

    def work(numbered: tuple[int, Line]) -> None:
        nonlocal turn
        place, line = numbered
        result = answer(guard, line)
        with lock:
            ready[place] = result
            while turn in ready:
                emit(ready.pop(turn))
                turn += 1

    for _ in guard.map(work, enumerate(lines)):
        pass
