"""Options and helpers that the commands share."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from dlos.errors import ConfigError

if TYPE_CHECKING:
    from dlos.guard import Guard
    from dlos.rows import Row
    from dlos.settings import Settings

Result = TypeVar("Result")

FLAGGED = 1
BAD_INPUT = 2

_PAIR = re.compile(r"\s*([\w.-]+)\s*=(.*)", re.DOTALL)

Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="Settings, in TOML or JSON.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", "-s", metavar="NAME=VALUE", help="One setting, such as severity.unsupported=PASS."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def complain(message: str) -> None:
    print(f"dlos: {message}", file=sys.stderr)


def print_json(data: Any) -> None:
    print(json.dumps(data, ensure_ascii=False), flush=True)


def make_settings(config: Path | None, pairs: list[str] | None) -> "Settings":
    from dlos.settings import load_settings

    given: dict[str, Any] = {}
    for pair in pairs or []:
        if not (match := _PAIR.fullmatch(pair)):  # the pair is not repeated, since it may hold a key
            raise ConfigError("--set takes NAME=VALUE, such as block_from=0.6")
        key, value = match.groups()
        if not value:  # most likely a shell variable that is not set
            raise ConfigError(f"the setting {key} is given no value")
        name, _, inner = key.lower().partition(".")
        name = name.replace("-", "_")
        earlier = given.get(name)
        given[name] = {**(earlier if isinstance(earlier, dict) else {}), inner: value} if inner else value
    if "config" in given:
        raise ConfigError("a settings file is named by --config, not by --set")
    return load_settings(config, **given)


def make_guard(config: Path | None, pairs: list[str] | None) -> "Guard":
    from dlos.guard import Guard

    return Guard(make_settings(config, pairs))


def each_row(guard: "Guard", path: Path, work: Callable[[Any], Result]) -> Iterator[tuple["Row", Result | str]]:
    """Each row of a file with the result of `work` on its data, or with the reason why it has none."""
    from dlos.rows import read_rows
    from dlos.scale.answers import attempt

    guard.prepare()
    rows = read_rows(path, guard.settings.max_case_bytes)
    with progress_bar(path) as advance:
        for result in guard.map(lambda row: (row, attempt(work, row)), rows):
            yield result
            advance()


@contextmanager
def progress_bar(path: Path, wanted: bool = True) -> Iterator[Callable[[], None]]:
    """On a terminal, a bar over the rows of a file. Yields the function that counts one."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from dlos.rows import count_rows

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    shown = wanted and console.is_terminal
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not shown) as progress:
        task = progress.add_task("Checking", total=count_rows(path) if shown else None)
        yield lambda: progress.advance(task)
