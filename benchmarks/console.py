"""Fills an audit log with N checks, then times the console's pages in Chromium, from the address to the drawn data.

python benchmarks/console.py 1000000 [--folder DIR]
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from audit import fill

from dlos import Guard
from dlos.case import parse_case

ROOT = Path(__file__).parent.parent
PAGES = {"review": ".gauges", "review?view=queue": ".gauges", "overview": ".ranking", "policy": ".plot"}


def load(browser, url, selector):
    """Milliseconds until an element is drawn in a new tab."""
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(url, wait_until="commit")
        page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
        return (time.perf_counter() - started) * 1000


def measure(folder, count):
    sys.path.append(str(ROOT / "tests"))
    from browsing import chromium
    from serving import running

    guard = Guard(database_url=f"sqlite:///{folder}/dlos.db")
    lines = (ROOT / "examples" / "cases.jsonl").read_text("utf-8").splitlines()
    with running(guard) as server:
        fill(server.service.audit, guard, [guard.trace(parse_case(json.loads(line))) for line in lines], count)
        with chromium() as browser:
            for name, selector in PAGES.items():
                times = [load(browser, f"{server.url}/#/{name}", selector) for _ in range(5)]
                print(f"{name:20} median {statistics.median(times):6.0f} ms, worst {max(times):6.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", type=int)
    parser.add_argument("--folder", help="where to put the temporary database")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        measure(folder, arguments.rows)
