"""`dlos batch`: a file of cases."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dlos.cli.common import BAD_INPUT, Config, Set, complain, make_guard, progress_bar
from dlos.errors import InputError

if TYPE_CHECKING:
    from dlos.scale.answers import Answer, Emit


def batch(
    cases: Annotated[Path, typer.Argument(help="Cases in JSON Lines or Parquet, or - for standard input.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the verdicts here. After an interruption, the same command resumes."),
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Check on Ray: the head node's HOST:PORT, auto, or local to start one."),
    ] = None,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Check many cases. Prints a JSON verdict for each, in their order. Exits 2 if a row is bad."""
    from dlos.rows import is_pipe, parquet_files, read_lines
    from dlos.scale.answers import check_here
    from dlos.scale.cluster import check_on_ray
    from dlos.scale.connect import check_address
    from dlos.scale.job import Job, digest_files, stamp
    from dlos.scale.resume import resumable

    out = None if str(out) == "-" else out
    if is_pipe(cases) and out:
        raise InputError("--out resumes by reading the cases again, which a pipe cannot do: give a file, or use >")
    if out and out.exists() and out.samefile(cases):
        raise InputError(f"{out} is the input: give --out another name")
    if ray is not None:
        check_address(ray)
    guard = make_guard(config, settings)
    if out or ray:
        guard = Job(guard.policy).guard()
    guard.prepare()
    lines = read_lines(cases, guard.settings.max_case_bytes)
    done = bad = 0

    def count(answer: "Answer") -> None:
        nonlocal done, bad
        done, bad = done + 1, bad + answer.bad
        advance()

    def emit(answer: "Answer") -> None:
        write(answer)
        count(answer)

    on_screen = not out and sys.stdout.isatty()  # a bar would be drawn into the verdicts
    with _standard_output() as write, progress_bar(cases, not on_screen) as advance, ExitStack() as stack:
        if out:
            source = {"the input": digest_files(parquet_files(cases) or [cases])}
            file = stack.enter_context(resumable(out, source | stamp(guard)))
            file.replay(lines, count)
            write = file.write
            if done:
                complain(f"{out} already has the first {done:,} rows")
        if ray:
            check_on_ray(guard, ray, lines, emit)
        else:
            check_here(guard, lines, emit)
    if bad:
        complain(f'{bad} of the rows could not be checked: see the lines with "error"')
        raise typer.Exit(BAD_INPUT)


@contextmanager
def _standard_output() -> Iterator["Emit"]:
    """Keeps standard output for answers. Ray prints its warnings there."""
    stream = sys.stdout.buffer

    def write(answer: "Answer") -> None:
        stream.write(answer.text)
        stream.flush()

    with redirect_stdout(sys.stderr):
        yield write
