"""`dlos batch`: a file of cases."""

from pathlib import Path
from typing import Annotated

import typer

from dlos.cli.common import BAD_INPUT, Config, Set, complain, each_row, make_guard, print_json


def batch(
    cases: Annotated[Path, typer.Argument(help="Cases in JSON Lines, or - for standard input.")],
    config: Config = None,
    settings: Set = None,
) -> None:
    """Check many cases, and print a JSON verdict for each in their order. Exits 2 if a row is bad."""
    guard = make_guard(config, settings)
    bad = 0
    for row, result in each_row(guard, cases, guard.check_case):
        bad += isinstance(result, str)
        print_json({"line": row.line, "id": row.id, "error": result} if isinstance(result, str) else result.to_dict())
    if bad:
        complain(f'{bad} of the rows could not be checked: see the lines with "error"')
        raise typer.Exit(BAD_INPUT)
