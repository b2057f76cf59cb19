"""What HTTP and the audit log add to the library's time, and what a server does under load.

python benchmarks/service.py CASES [--pairs 500] [--clients 32] [--seconds 300] [--database-url URL]
"""

import argparse
import http.client
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from dlos import Guard
from dlos.rows import read_rows

MEMORY_SAMPLES = 10


@contextmanager
def server(database_url):
    """Runs `dlos serve`, and yields a function that connects to it."""
    with tempfile.TemporaryDirectory() as folder:
        database = f"database_url={database_url or f'sqlite:///{folder}/dlos.db'}"
        command = [sys.executable, "-m", "dlos", "serve", "--host", "127.0.0.1", "--port", "0", "--set", database]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        with ThreadPoolExecutor(1) as drain:
            try:
                for line in process.stderr:
                    if ready := re.match(r"Ready.*?:(\d+)/", line):
                        break
                else:
                    sys.exit(line)
                drain.submit(sys.stderr.writelines, process.stderr)
                yield lambda: http.client.HTTPConnection("127.0.0.1", int(ready[1]))
            finally:
                process.terminate()
                process.wait()


def post(connection, body):
    connection.request("POST", "/v1/check", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    return response, response.read()


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return (time.perf_counter() - started) * 1000, result


def gauge(connect, name):
    connection = connect()
    connection.request("GET", "/metrics")
    return float(re.search(rf"^{name} (.*)", connection.getresponse().read().decode(), re.MULTILINE)[1])


def overhead(connect, bodies, pairs):
    """Each case goes through the library and the server in turn, so that both see the same machine."""
    guard, connection, rows = Guard(), connect(), []
    guard.check("Warm up.")
    for body in itertools.islice(itertools.cycle(bodies), pairs):
        library, _ = timed(guard.check_case, json.loads(body))
        served, (_, answer) = timed(post, connection, body)
        rows.append((library, served, served - library, served - json.loads(answer)["ms"]))
    names = ("library", "served", "served minus library", "served minus the verdict's own ms")
    for name, times in zip(names, zip(*rows, strict=True), strict=True):
        print(f"{name:36} median {statistics.median(times):7.2f} ms")


def load(connect, bodies, clients, seconds):
    """Each client sends its next case as soon as it has an answer, or has waited as `Retry-After` says."""
    cases = itertools.cycle(bodies)

    def client():
        connection, answers = connect(), []
        while time.perf_counter() < started + seconds:
            try:
                ms, (response, answer) = timed(post, connection, next(cases))
            except (OSError, http.client.HTTPException) as error:
                return [*answers, (type(error).__name__, 0)]
            failed = response.status == 200 and b'"errors":[]' not in answer
            answers.append(("verdict with errors" if failed else response.status, ms))
            time.sleep(int(response.getheader("Retry-After", 0)))
        return answers

    cpu, started = gauge(connect, "process_cpu_seconds_total"), time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        running, memory = [pool.submit(client) for _ in range(clients)], []
        for at in range(1, MEMORY_SAMPLES + 1):
            time.sleep(max(0, started + seconds * at / MEMORY_SAMPLES - time.perf_counter()))
            memory.append(round(gauge(connect, "process_resident_memory_bytes") / 2**20))
    elapsed, cpu = time.perf_counter() - started, gauge(connect, "process_cpu_seconds_total") - cpu
    answers = [answer for one in running for answer in one.result()]
    times = [ms for status, ms in answers if status == 200]
    cuts = statistics.quantiles(times, n=100)
    print(f"{clients} clients for {elapsed:.0f} s: {len(times) / elapsed:.1f} checks a second")
    print(f"answers: {dict(Counter(status for status, _ in answers))}")
    print(f"latency: median {cuts[49]:.0f} ms, p99 {cuts[98]:.0f} ms")
    print(f"server CPU: {cpu / len(times) * 1000:.1f} ms a check")
    print(f"resident MB, every {seconds / MEMORY_SAMPLES:g} s:", *memory)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="cases in JSON Lines")
    parser.add_argument("--pairs", type=int, default=500, help="checks to measure the overhead on; 0 skips it")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=300, help="how long the load lasts; 0 skips it")
    parser.add_argument("--database-url", help="by default a temporary SQLite file")
    given = parser.parse_args()
    bodies = [json.dumps(row.data).encode() for row in read_rows(given.cases, 8 << 20) if not row.error]
    with server(given.database_url) as connect:
        if given.pairs:
            overhead(connect, bodies, given.pairs)
        if given.seconds:
            load(connect, bodies, given.clients, given.seconds)
