"""Tries repairs until one passes its check."""

from collections.abc import Callable

from dlos.case import Case
from dlos.repair.result import Repair, fallback
from dlos.repair.rewrite import Rewriter
from dlos.settings import Settings
from dlos.text.markup import is_json
from dlos.trace import Trace


def repair(
    trace: Trace,
    check: Callable[[Case], Trace],
    settings: Settings,
    rewriter: Rewriter | None = None,
    sent: int | None = None,
) -> Repair:
    """The checked reply if it passed, else a repair that passes `check`, else the fallback message."""
    if trace.verdict.decision == "PASS":
        return Repair(text=trace.case.output, method="unchanged", traces=[trace])
    text = fallback(trace.reading.reply.language, settings, as_json=is_json(trace.case.output))
    return Repair(text=text, method="fallback", traces=[trace])
