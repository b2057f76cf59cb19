"""How many REWRITE cases repair without an LLM turns into a passing reply that keeps every supported claim.

    python benchmarks/repair.py CASES... [--sample 30] [--seed 0]

Every case whose `expected` is REWRITE falls into one row:

- repaired: the edit passed its check, and keeps every supported claim.
- lost a claim: the edit passed, but a supported claim is gone.
- left the fault: the edit passed, but the words of one of the labelled `spans` are still there.
- fallback: the guard flagged it and repair was allowed, but no edit passed.
- not allowed: the guard blocked it with a code other than `refuted`, or failed, so the fallback was due.
- missed: the guard passed it, so there was nothing to repair.

A claim is supported if the first verdict says so and no labelled span touches it. It is kept if nearly all its words
and all its values are in the released text. The share is given over all cases, where the last two rows count as
failures, and over those that repair was tried on.
"""

import argparse
import random
import time
from collections import Counter
from pathlib import Path

from dlos import Guard, Repair, Span
from dlos.labelled import Labelled, parse_labelled
from dlos.repair.findings import is_repairable
from dlos.rows import read_rows
from dlos.text.script import fold
from dlos.text.terms import terms

TRIED = ["repaired", "lost a claim", "left the fault", "fallback"]
KEPT = 0.75  # a conjunction may go with the clause before


def outcome(case: Labelled, repair: Repair) -> str:
    if repair.method == "unchanged":
        return "missed"
    if repair.method == "fallback":
        return "fallback" if is_repairable(repair.traces[0]) else "not allowed"
    output, spans = case.case.output, [Span(*span) for span in case.spans]
    if any(repair.text.count(words := output[span.start : span.end]) >= output.count(words) for span in spans):
        return "left the fault"
    left, text = terms(repair.text), fold(repair.text)
    for claim, result in zip(repair.traces[0].reading.reply.claims, repair.verdict.claims, strict=True):
        if result.status == "supported" and not any(map(claim.overlaps, spans)):
            values = (fold(output[value.start : value.end]) for value in claim.values)
            if len(claim.terms & left) < KEPT * len(claim.terms) or not all(value in text for value in values):
                return "lost a claim"
    return "repaired"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=0, help="print this many edited replies, to read")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    guard = Guard()
    if guard.settings.repair_url:
        parser.error("this measures repair without an LLM: unset DLOS_REPAIR_URL")
    guard.prepare()
    rows = (row for path in args.cases for row in read_rows(path, guard.settings.max_case_bytes))
    cases = [case for row in rows if (case := parse_labelled(row.data)).expected == "REWRITE"]
    started = time.process_time()
    results = [(case, guard.repair_trace(guard.trace(case.case))) for case in cases]
    seconds = time.process_time() - started
    edited = [(case, repair) for case, repair in results if repair.method == "edited"]
    for case, repair in random.Random(args.seed).sample(edited, min(args.sample, len(edited))):
        print(f"{case.case.id} ({outcome(case, repair)})\n  - {case.case.output}\n  + {repair.text}")
        for finding in repair.verdict.findings:
            print(f"    {finding.code}: {finding.text}", *(f"[{e.text[:160]}]" for e in finding.evidence[:1]))
    for language in ["", *sorted({case.lang for case in cases} - {""})]:
        counts = Counter(outcome(case, repair) for case, repair in results if language in ("", case.lang))
        total, tried, good = counts.total(), sum(counts[name] for name in TRIED), counts["repaired"]
        print(
            f"\n{language or 'all'}: "
            + ", ".join(f"{name} {counts[name]}" for name in [*TRIED, "not allowed", "missed"])
        )
        print(f"  repaired: {good / max(1, total):.1%} of all {total}; {good / max(1, tried):.1%} of {tried} tried")
    rechecks = sum(len(repair.traces) - 1 for _, repair in edited) / max(1, len(edited))
    print(f"\n{rechecks:.2f} re-checks for each edit; {seconds / max(1, len(cases)):.2f} s of CPU for each case")


if __name__ == "__main__":
    main()
