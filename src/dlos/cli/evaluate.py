"""`dlos eval`: figures against labelled cases."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dlos.cli.common import BAD_INPUT, FLAGGED, Config, Json, Set, complain, each_row, make_guard, print_json
from dlos.cli.labelled import case_files, parse_share
from dlos.errors import ConfigError, InputError, unknown


def evaluate(
    cases: Annotated[list[Path], typer.Argument(help="Files of labelled cases, or folders of them.")],
    threshold: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIGURE=LIMIT",
            help="Exit 1 if a figure over all cases is worse, such as accuracy=0.9 or false_blocks=3%. May repeat.",
        ),
    ] = None,
    as_json: Json = False,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Compare verdicts with each case's `expected`. Exits 2 if a row is bad."""
    from dlos.cli.tables import show_report
    from dlos.evaluation import Outcome, report
    from dlos.labelled import parse_labelled

    limits = dict(map(_limit, threshold or []))
    guard = make_guard(config, settings)
    outcomes, bad = [], []
    for path in case_files(cases):

        def outcome(data: Any, file: str = str(path)) -> Outcome:
            labelled = parse_labelled(data, guard.settings.limits)
            return Outcome.of(file, labelled, guard.trace(labelled.case).verdict)

        for row, result in each_row(guard, path, outcome):
            if isinstance(result, str):
                bad.append({"file": str(path), "line": row.line, "id": row.id, "error": result})
                complain(f"{path}, line {row.line}: {result}")
            else:
                outcomes.append(result)
    if not outcomes:
        raise InputError("there is no labelled case to evaluate")
    figures = report(outcomes)
    if as_json:
        print_json({**figures, "bad_rows": bad})
    else:
        show_report(figures)
    missed = [message for name, limit in limits.items() if (message := _missed(figures["all"], name, limit))]
    for message in missed:
        complain(message)
    raise typer.Exit(BAD_INPUT if bad else FLAGGED if missed else 0)


def _limit(text: str) -> tuple[str, float]:
    from dlos.evaluation import FIGURES

    name, _, written = text.rpartition("=")
    name = name.strip().lower().replace("-", "_") or "accuracy"
    if name not in FIGURES:
        raise ConfigError(unknown("figure", name, FIGURES))
    return name, parse_share(written, "--threshold")


def _missed(summary: dict[str, Any], name: str, limit: float) -> str:
    from dlos.evaluation import LOWER_IS_BETTER

    if summary[name] is None:
        return f"these cases cannot show {name}, so its threshold is not met"
    value = summary[name]["value"]
    worse = value > limit if name in LOWER_IS_BETTER else value < limit
    return f"{name} is {value:.1%}, which misses the threshold of {limit:.1%}" if worse else ""
