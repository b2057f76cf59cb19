"""Which findings repair acts on."""

from dlos.trace import Trace
from dlos.types import Finding


def faults(trace: Trace) -> list[Finding]:
    """The findings that keep a reply from passing."""
    return [finding for finding in trace.verdict.findings if finding.severity != "PASS"]


def is_repairable(trace: Trace) -> bool:
    """Whether a flagged reply may be repaired at all."""
    found = faults(trace)
    if trace.verdict.errors or any(finding.start == finding.end for finding in found):  # a tool call is at fault
        return False
    return trace.verdict.decision != "BLOCK" or all(finding.code == "refuted" for finding in found)
