"""Times the logic check from 100 to 10,000 rules, without the model.

python benchmarks/rules.py [SIZE...]
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from dlos.case import parse_case
from dlos.checks.logic import LogicCheck
from dlos.checks.reading import Reading
from dlos.evidence.dossier import read_case
from dlos.settings import Settings

SHORT = 5


class ExactReading(Reading):
    def doubts(self, codes):
        return []


def kind(number):
    """A made-up noun for each number."""
    return "wug" + "".join("bcdfghjkmp"[int(digit)] for digit in str(number))


def timed(work):
    """The result, and the milliseconds of CPU time that it took."""
    started = time.thread_time()
    return work(), (time.thread_time() - started) * 1000


def refuting(check, steps, repeats):
    """The median time to refute a reply with a proof of so many rules."""
    case = parse_case({"output": f"Sam is not a {kind(steps)}.", "context": {"facts": [f"Sam is a {kind(0)}."]}})
    reading = ExactReading(case, read_case(case), None)
    runs = [timed(lambda: check.run(reading)) for _ in range(repeats)]
    (proof,) = runs[0][0].candidates
    assert len(proof.evidence) == steps + 1
    return statistics.median(ms for _, ms in runs)


def measure(size, folder):
    path = folder / "rules.json"
    rules = [f"Every {kind(at)} is a {kind(at + 1)}." for at in range(size)]
    path.write_text(json.dumps({"version": 1, "rules": rules}))
    check, load = timed(lambda: LogicCheck(Settings(rules=path)))
    return load, refuting(check, SHORT, 9), refuting(check, size, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(SHORT, Path(folder))  # loads Z3
        print(f"{'rules':>7} {'load ms':>10} {f'{SHORT}-rule proof ms':>17} {'all-rule proof ms':>19}")
        for size in map(int, sys.argv[1:] or (100, 1_000, 10_000)):
            load, short, whole = measure(size, Path(folder))
            print(f"{size:>7} {load:>10.0f} {short:>17.1f} {whole:>19.0f}", flush=True)
