"""Shows evaluation figures in a terminal."""

from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dlos.evaluation import FIGURES
from dlos.types import DECISIONS


def show_report(report: dict[str, Any]) -> None:
    """Print the figures by file and language, and the confusion matrix."""
    figures = [name for name in FIGURES if any(s[name] for s in (report["all"], *report["files"].values()))]
    table = Table(
        box=box.SIMPLE_HEAD, caption="Percent, over the 95% interval. Time is the median, over p95.", padding=(0, 0)
    )
    table.add_column(no_wrap=True)
    for heading in ("cases", *figures, "ms"):
        table.add_column(heading.replace("f1", "F1").replace("_", "\n"), justify="right", no_wrap=True)
    stems = [Path(file).stem for file in report["files"]]
    names = stems if len(set(stems)) == len(stems) else list(report["files"])
    for section in (
        zip(names, report["files"].values(), strict=True),
        report["languages"].items(),
        [("all", report["all"])],
    ):
        for name, summary in section:
            time = Text.assemble(f"{summary['median_ms']:.0f}", (f"\n{summary['p95_ms']:.0f}", "dim"))
            table.add_row(Text(name), str(summary["cases"]), *(_cell(summary[figure]) for figure in figures), time)
        table.add_section()
    matrix = Table("expected \\ got", box=box.SIMPLE_HEAD)
    for decision in DECISIONS:
        matrix.add_column(decision, justify="right")
    for expected, got in report["all"]["confusion"].items():
        matrix.add_row(expected, *map(str, got.values()))
    Console().print(table, matrix)


def _cell(figure: dict[str, float] | None) -> Text:
    if figure is None:
        return Text("–", "dim")
    return Text.assemble(
        f"{figure['value'] * 100:.1f}", (f"\n {figure['low'] * 100:.0f}–{figure['high'] * 100:.0f}", "dim")
    )
