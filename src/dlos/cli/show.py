"""Shows a verdict or a repair in a terminal."""

import re
from collections.abc import Iterable
from dataclasses import asdict

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from dlos.repair import Repair
from dlos.types import Failure, Verdict

COLOURS = {"PASS": "green", "REWRITE": "yellow", "BLOCK": "red"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str, style: str = "") -> Text:
    """Users' text, which must not be read as markup or as the terminal's escape codes."""
    return Text(_CONTROL.sub(" ", text), style)


def show_verdict(output: str, verdict: Verdict) -> None:
    """Print the decision, the reply with its faulty words highlighted, and each finding's evidence."""
    console = Console(highlight=False)
    scores = "  ".join(
        f"{name.upper()} {'–' if s is None else f'{s:.2f}'}" for name, s in asdict(verdict.scores).items()
    )
    heading = (f" {verdict.decision} ", f"bold reverse {COLOURS[verdict.decision]}")
    console.print(Text.assemble(heading, f"  HRI {verdict.hri:.2f}  ", (f"{scores}  {verdict.ms:.0f} ms", "dim")))
    reply = plain(output.rstrip())
    for finding in verdict.findings:
        reply.stylize(f"bold underline {COLOURS[finding.severity]}", finding.start, finding.end)
    console.print(Padding(reply, (1, 2, 0, 2), expand=False))
    for finding in verdict.findings:
        code = (finding.code, f"bold {COLOURS[finding.severity]}")
        words = plain(f" “{finding.text}”" if finding.text else "", "bold")
        console.print(Text.assemble("\n", code, words, (f"  {finding.confidence:.0%}", "dim")))
        console.print(Text.assemble("  ", plain(finding.message)))
        for evidence in finding.evidence:
            console.print(Text.assemble("  ", plain(f"{evidence.source}  ", "cyan"), plain(evidence.text)))
    _show_errors(console, verdict.errors)


def show_repair(repair: Repair) -> None:
    """Print how the text to release came about, and the text on lines of its own, so that it can be copied."""
    console = Console(highlight=False)
    _show_errors(console, repair.errors)
    heading = (f" {repair.method.upper()} ", f"bold reverse {'green' if repair.final else 'red'}")
    note = f"  PASS, HRI {repair.final.hri:.2f}" if repair.final else "  The reply cannot be released."
    console.print(Text.assemble("\n", heading, note, "\n"))
    console.print(plain(repair.text.rstrip()), soft_wrap=True)


def _show_errors(console: Console, errors: Iterable[Failure]) -> None:
    for error in errors:
        console.print(Text.assemble("\n", ("error ", "bold red"), plain(f"{error.source}: {error.message}")))
