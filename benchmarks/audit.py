"""Fills an audit log with N checks, then times recording, Review, Overview and the read for `dlos learn`.

    python benchmarks/audit.py 1000000 [--url postgresql://...] [--folder DIR]

The rows are the traces of examples/cases.jsonl, repeated over 30 days. A log that is already that full is reused.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from dlos import Guard
from dlos.audit import AuditLog, Filter, new_check_id, rows, tally
from dlos.case import parse_case
from dlos.store.tables import checks, contents

SPAN = timedelta(days=30)


def fill(log, guard, traces, count):
    """Insert in bulk what `record` would have written, with times, latencies and reviews spread out."""
    generator, start = random.Random(0), datetime.now(UTC) - SPAN
    heads = [rows.check_row(trace, guard.policy, log.settings.review_sample) for trace in traces]
    bodies = [rows.contents_row(trace, True) | {"padding": log.database.padding} for trace in traces]
    for first in range(0, count, 10_000):
        new_heads, new_bodies = [], []
        for at in range(first, min(first + 10_000, count)):
            which, check_id = generator.randrange(len(traces)), new_check_id()
            head, reviewed, margin = heads[which], generator.random() < 0.02, generator.random() / 2
            offered = generator.random() < head["offer_chance"]
            codes = [finding.code for finding in traces[which].verdict.findings]
            packed = tally.pack(
                head["decision"], codes, generator.lognormvariate(4, 0.6), offered=offered, failed=False
            )
            changes = {
                "check_id": check_id,
                "created_at": start + SPAN * at / count,
                "interface": "api",
                "conversation_id": f"c{at // 5}",
                "policy": f"p{3 * at // count}",
                "tally": packed | tally.EXPECTED.put(reviewed * tally.number("PASS")),
                "margin": margin,
                "queued": margin if offered and not reviewed else None,
                "expected": "PASS" if reviewed else None,
                "reviewed_at": start + SPAN if reviewed else None,
            }
            new_heads.append(head | changes)
            new_bodies.append(bodies[which] | {"check_id": check_id})
        with log.database.write() as connection:
            connection.execute(checks.insert(), new_heads)
            connection.execute(contents.insert(), new_bodies)
    if not log.database.file:  # what autovacuum would have done over those days
        with log.database.read() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM ANALYZE dlos_checks")


def timed(work, repeats=3):
    """Median wall and CPU time. The CPU time leaves out PostgreSQL's own."""
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return f"{statistics.median(walls) * 1000:7.1f} ms ({statistics.median(cpus) * 1000:6.1f} CPU)"


def measure(url, count):
    guard = Guard(database_url=url)
    lines = (Path(__file__).parent.parent / "examples" / "cases.jsonl").read_text("utf-8").splitlines()
    traces = [guard.trace(parse_case(json.loads(line))) for line in lines]
    log = AuditLog(guard)
    fill(log, guard, traces, count - log.overview().total.checks)
    print(f"{log.overview().total.checks:,} checks in {log.database.name}")
    print(f"{'record':22}", timed(lambda: log.record(random.choice(traces)), 300))
    if log.database.file:
        with tempfile.TemporaryFile(dir=log.database.file.parent, buffering=0) as file:
            print(f"{'a bare write and fsync':22}", timed(lambda: (file.write(bytes(8192)), os.fsync(file)), 300))
    print(f"{'read 100,000 to learn':22}", timed(lambda: sum(1 for _ in islice(log.samples(), 100_000)), 1))
    now = datetime.now(UTC)
    filters = {
        "none": Filter(),
        "decision": Filter(decision="BLOCK"),
        "code": Filter(code="refuted"),
        "reviewed": Filter(reviewed=True),
        "conversation": Filter(conversation_id="c7"),
        "time": Filter(since=now - SPAN, until=now - timedelta(days=1)),
        "oldest policy": Filter(policy="p0"),
        "nothing matches": Filter(decision="PASS", code="state-conflict", reviewed=False, since=now - SPAN, until=now),
    }
    print(f"{'filter':22}", *(f"{name:>23}" for name in ("list", "queue", "overview")))
    for name, where in filters.items():
        print(f"{name:22}", *(timed(lambda r=read, w=where: r(w)) for read in (log.list, log.queue, log.overview)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", type=int)
    parser.add_argument("--url", help="an empty database to fill; by default a temporary SQLite file")
    parser.add_argument("--folder", help="where to put the temporary file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        measure(arguments.url or f"sqlite:///{folder}/dlos.db", arguments.rows)
