"""Logs a reply's checks, and says what the client may know of them."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from dlos.proxy.parties import Headers, Host
from dlos.proxy.wire import Json
from dlos.store import StoreError
from dlos.trace import Trace
from dlos.types import DECISIONS, Code, Decision

_log = logging.getLogger("dlos")


@dataclass(frozen=True, slots=True)
class Outcome:
    """A verdict without its findings, which would give away the blocked words and the system prompt."""

    decision: Decision
    hri: float
    codes: list[Code]
    check_id: str | None

    def to_dict(self) -> Json:
        return asdict(self)

    def headers(self) -> Headers:
        values = {"decision": self.decision, "hri": self.hri, "codes": ",".join(self.codes), "check-id": self.check_id}
        return [(f"x-dlos-{name}".encode(), str(value).encode()) for name, value in values.items() if value is not None]


def worst(outcomes: Sequence[Outcome]) -> Outcome:
    return max(outcomes, key=lambda outcome: (DECISIONS.index(outcome.decision), outcome.hri))


def log(host: Host, traces: Sequence[Trace], interface: str, check_id: str | None = None) -> Outcome:
    """Store a reply's check with the attempts after it. A store that is down costs the id, and not the reply."""
    try:
        check_id = host.record(traces, interface=interface, check_id=check_id)[0]
    except StoreError as error:
        _log.error("A reply's check is missing from the audit log: %s", error)
        check_id = None
    return outcome_of(traces[0], check_id)


def outcome_of(trace: Trace, check_id: str | None) -> Outcome:
    verdict = trace.verdict
    codes = list(dict.fromkeys(finding.code for finding in verdict.findings))
    return Outcome(verdict.decision, verdict.hri, codes, check_id)
