"""Turns a trace into rows of the tables, and rows into records."""

import random
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row

from dlos.audit import tally
from dlos.audit.ids import conversation_of, key
from dlos.audit.records import Entry, Summary
from dlos.audit.samples import CANDIDATE_FIELDS, Grounds, Sample
from dlos.case import Case
from dlos.policy import Policy
from dlos.types import Failure, Verdict

if TYPE_CHECKING:
    from dlos.trace import Trace

_PREVIEW_CHARS = 200


def check_row(trace: "Trace", policy: Policy, review_sample: float, attempt: bool = False) -> dict[str, Any]:
    """The columns of `checks` that the trace settles. Draws whether a pass is offered for review; no attempt is."""
    verdict = trace.verdict
    chance = 0.0 if attempt else review_sample if verdict.decision == "PASS" else 1.0
    offered = random.random() < chance
    # The candidate furthest above its cut-off, or least below it, settles whether the reply is flagged.
    margin = abs(max((float(c.confidence) - policy.cutoff(c) for _, c in trace.candidates), default=1.0))
    codes = [finding.code for finding in verdict.findings]
    return {
        "conversation_id": conversation_of(trace.case),
        "decision": verdict.decision,
        "hri": verdict.hri,
        "policy": key(verdict.versions.policy),
        "model": key(verdict.versions.model),
        "tally": tally.pack(
            verdict.decision, codes, verdict.ms, offered=offered, failed=bool(verdict.errors), attempt=attempt
        ),
        "offer_chance": chance,
        "margin": margin,
        "queued": margin if offered else None,
        "grounds": Grounds.dump(trace),
    }


def contents_row(trace: "Trace", with_text: bool) -> dict[str, Any]:
    """The columns of `contents` that the trace settles."""
    if not with_text:
        return {"preview": None, "verdict": _without_text(trace.verdict, trace.reports).to_dict(), "input": None}
    case = _plain(trace.case)
    preview = case["output"] if case["output"].strip() else calls_of(case) or case["output"]
    return {"preview": preview[:_PREVIEW_CHARS], "verdict": trace.verdict.to_dict(), "input": case}


def calls_of(case: dict[str, Any]) -> str:
    """The tool calls that a stored case proposes, as in `refund({"order": 7})`."""
    functions = (call["function"] for call in case.get("tool_calls", []))
    return " ".join(f"{function['name']}({function.get('arguments', '')})" for function in functions)


def summary(row: Row[Any]) -> Summary:
    return Summary(**_summary(row))


def entry(row: Row[Any]) -> Entry:
    candidates = [dict(zip(CANDIDATE_FIELDS, values, strict=True)) for values in row.grounds["candidates"]]
    observed = row.grounds["observed"]
    return Entry(**_summary(row), case=row.input, verdict=row.verdict, candidates=candidates, observed=observed)


def sample(row: Row[Any]) -> Sample:
    """The row has the sample's fields in order, with the tally in place of `offered`."""
    *columns, packed, grounds = list(row)
    columns += bool(tally.OFFERED.get(packed)), Grounds.load(grounds)
    return Sample(*columns)


def _summary(row: Row[Any]) -> dict[str, Any]:
    return {
        **{name: value for name, value in row._asdict().items() if name in Summary.model_fields},
        "codes": [code for code, bits in tally.CODE.items() if bits.get(row.tally)],
        "failed": tally.FAILED.get(row.tally),
        "ms": tally.TENTHS_OF_MS.get(row.tally) / 10,
        "offered": tally.OFFERED.get(row.tally),
        "feedback": row.expected and {"expected": row.expected, "note": row.note, "at": row.reviewed_at},
    }


def _plain(case: Case) -> dict[str, Any]:
    """Data that parses as the same case. It needs `output` and each message's `content`, even if they are empty."""
    data = {"output": case.output, **case.model_dump(exclude_defaults=True)}
    for message in data.get("context", {}).get("history", []):
        message.setdefault("content", None)
    return data


def _without_text(verdict: Verdict, checks: Collection[str]) -> Verdict:
    return replace(
        verdict,
        findings=[replace(finding, text="", message="", evidence=[]) for finding in verdict.findings],
        claims=[replace(claim, text="", evidence=[]) for claim in verdict.claims],
        state={},
        errors=[Failure(error.source if error.source in checks else "", "") for error in verdict.errors],
    )
