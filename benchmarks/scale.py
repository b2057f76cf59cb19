"""Throughput per core of `dlos batch` on Ray against the local batch, with and without start-up time.

python benchmarks/scale.py CASES... [--rows 2000] [--cores 2] [--repeats 1] [--ray two-nodes|local]

Start-up is the time of the same command on two rows for each core. Run it on a quiet machine.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

from dlos.cores import allowed_cores
from dlos.rows import read_lines

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from ray_cluster import two_nodes


def run(cases, options, env):
    """The seconds that a batch takes, and its lines without their times."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "dlos", "batch", cases, *options]
    output = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - started, [json.loads(line) | {"ms": 0} for line in output.splitlines()]


def measure(rows, given, address=None, env=None):
    """Rows a second for each core with and without start-up, the start-up's seconds, and the verdicts."""
    options = ["--set", f"threads={given.cores}", *(["--ray", address] if address else [])]
    few = 2 * given.cores
    with tempfile.TemporaryDirectory() as folder:
        seconds = []
        for part in (rows[:few], rows):
            cases = Path(folder) / "cases.jsonl"
            cases.write_bytes(b"\n".join(part))
            runs = [run(cases, options, env) for _ in range(given.repeats)]
            seconds.append(statistics.median(taken for taken, _ in runs))
    start, whole = seconds
    return len(rows) / whole / given.cores, (len(rows) - few) / (whole - start) / given.cores, start, runs[-1][1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--cores", type=int, default=allowed_cores())
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--ray", choices=["two-nodes", "local"], default="two-nodes")
    given = parser.parse_args()
    if given.ray == "two-nodes" and given.cores % 2:
        parser.error("two nodes need an even number of --cores")
    pool = [line.content.strip() for path in given.cases for line in read_lines(path, 8 << 20)]
    random.Random(0).shuffle(pool)
    rows = [pool[at % len(pool)] for at in range(given.rows)]

    here = measure(rows, given)
    private = nullcontext(SimpleNamespace(address="local", env=None))
    with private if given.ray == "local" else two_nodes(given.cores // 2) as cluster:
        there = measure(rows, given, cluster.address, cluster.env)

    print(f"{len(rows):,} rows on {given.cores} cores; rows a second for each core\n")
    print("| | With start-up | Without | Start-up, s |\n|---|---|---|---|")
    for name, (whole, steady, start, _) in {"Local": here, f"Ray, {given.ray}": there}.items():
        print(f"| {name} | {whole:.2f} | {steady:.2f} | {start:.1f} |")
    print(f"| Ray / local | {there[0] / here[0]:.0%} | {there[1] / here[1]:.0%} | |")
    print(f"\nVerdicts that differ: {sum(one != other for one, other in zip(here[3], there[3], strict=True))}")


if __name__ == "__main__":
    main()
