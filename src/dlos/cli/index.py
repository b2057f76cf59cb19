"""`dlos index`: builds or updates a knowledge base."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dlos.cli.common import Config, Set, complain, make_settings

if TYPE_CHECKING:
    from dlos.sources.knowledge.build import Progress

_SKIPPED = 1
_SECONDS_BETWEEN_LINES = 10


def index(
    paths: Annotated[
        list[Path], typer.Argument(help="Text, Markdown, HTML, PDF, DOCX, CSV or JSON Lines files, or folders of them.")
    ],
    kb: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder for the index. Default: DLOS_KB.")] = None,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Build or update a knowledge base. Exit 1 if a file or row could not be read and was skipped."""
    from dlos.sources.knowledge.build import update_index

    chosen = make_settings(config, [*(settings or []), *([f"kb={kb}"] if kb else [])])
    with _progress() as progress:
        outcome = update_index(paths, chosen, progress)
    for problem in outcome.problems:
        complain(f"skipped {problem}")
    if outcome.ignored:
        kinds = sorted({file.suffix.lower() or "no suffix" for file in outcome.ignored})
        complain(f"left out files of other kinds: {len(outcome.ignored):,} ({', '.join(kinds)})")
    print(
        f"Files: {outcome.indexed:,} indexed, {outcome.unchanged:,} unchanged, {outcome.dropped:,} dropped. "
        f"Passages in {chosen.kb}: {outcome.passages:,}."
    )
    raise typer.Exit(_SKIPPED if outcome.problems else 0)


@contextmanager
def _progress() -> Iterator["Progress"]:
    """A bar in a terminal, and otherwise a line now and then."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, highlight=False)
    bar = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=console, disable=not console.is_terminal
    )
    task, written = bar.add_task("Reading files", total=None), time.monotonic()

    def show(stage: str, done: int, total: int) -> None:
        nonlocal written
        bar.update(task, description=stage, completed=done, total=total)
        if not bar.disable:  # it stops between stages, where the embedder's download has bars of its own
            (bar.start if done < total else bar.stop)()
        elif done == total or time.monotonic() - written > _SECONDS_BETWEEN_LINES:
            console.print(f"{stage}: {done:,} of {total:,}")
            written = time.monotonic()

    with bar:
        yield show
