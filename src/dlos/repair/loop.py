"""Picks the way to repair a reply."""

from collections.abc import Callable

from dlos.case import Case
from dlos.repair.findings import is_repairable
from dlos.repair.result import Repair
from dlos.repair.rewrite import Rewriter
from dlos.settings import Settings
from dlos.trace import Trace


def repair(
    trace: Trace,
    check: Callable[[Case], Trace],
    settings: Settings,
    rewriter: Rewriter | None = None,
    sent: int | None = None,
) -> Repair:
    """The checked reply if it passed, else a repair that passes `check`, else the fallback message.

    `Guard.repair_trace` explains `sent`.
    """
    if trace.verdict.decision == "PASS":
        return Repair(text=trace.case.output, method="unchanged", traces=[trace])
    from dlos.repair.attempts import Attempts  # its word lists take a while to compile

    attempts = Attempts(trace, check, settings)
    if is_repairable(trace):
        if not rewriter and settings.repair_url:
            from dlos.repair.client import ChatModel

            rewriter = ChatModel(settings)
        if rewriter and sent is None and attempts.rewrite(rewriter):
            return attempts.result("rewritten")
        if attempts.edit(sent):
            return attempts.result("edited")
    return attempts.result("fallback")
