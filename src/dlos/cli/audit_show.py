"""Shows logged checks in a terminal."""

from pydantic import TypeAdapter
from rich.console import Console
from rich.text import Text

from dlos.audit import Entry, Page
from dlos.audit.rows import calls_of
from dlos.cli.show import COLOURS, plain, show_verdict
from dlos.types import Verdict


def show_page(page: Page, database: str) -> None:
    """Two lines a check, so that no id is cut on a narrow screen."""
    console = Console(highlight=False)
    for item in page.items:
        decision = (f"{item.decision:7}", f"bold {COLOURS[item.decision]}")
        label = f"  expected {item.feedback.expected}" if item.feedback else ""
        heading = f"{item.check_id}  {item.created_at:%Y-%m-%d %H:%M:%S}Z  "
        console.print(Text.assemble(heading, decision, f" {item.hri:.2f}{label}"), soft_wrap=True)
        codes = "".join(f"{code}  " for code in item.codes)
        missing = "(text not stored)" if item.preview is None else "(a reply with no words)"
        reply = plain(" ".join((item.preview or "").split())) or Text(missing, "dim")
        console.print(Text.assemble("  ", (codes, "cyan"), reply), no_wrap=True, overflow="ellipsis")
    if not page.items:
        console.print(plain(f"No such checks in {database}."), soft_wrap=True)
    if page.next:
        console.print(Text(f"For more, add --cursor {page.next}", "dim"), soft_wrap=True)


def show_entry(entry: Entry) -> None:
    facts = {
        "check": entry.check_id,
        "time": f"{entry.created_at:%Y-%m-%d %H:%M:%S}Z",
        "served by": entry.interface,
        "attempt on": entry.parent_id,
        "conversation": entry.conversation_id,
        "policy": entry.policy,
        "model": entry.model,
        "expected": entry.feedback and entry.feedback.expected,
        "note": entry.feedback and entry.feedback.note,
        "tool calls": entry.case and calls_of(entry.case),
        "text": None if entry.case else "not stored",
    }
    console = Console(highlight=False)
    for name, value in facts.items():
        if value:
            console.print(Text.assemble((f"{name:14}", "dim"), plain(str(value))), soft_wrap=True)
    console.print()
    show_verdict(_reply(entry), TypeAdapter(Verdict).validate_python(entry.verdict))
    for number, attempt in enumerate(entry.attempts, 1):
        console.rule(f"Repair attempt {number}")
        show_entry(attempt)


def show_replay(entry: Entry, verdict: Verdict) -> None:
    print(f"Logged  {entry.decision:7} HRI {entry.hri:.2f}  policy {entry.policy}, model {entry.model}")
    now = verdict.versions
    print(f"Now     {verdict.decision:7} HRI {verdict.hri:.2f}  policy {now.policy}, model {now.model}\n")
    show_verdict(_reply(entry), verdict)


def _reply(entry: Entry) -> str:
    return str(entry.case["output"]) if entry.case else ""
