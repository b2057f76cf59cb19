"""How loading a graph and judging a claim scale with its size: python benchmarks/graph.py 1000 100000"""

import random
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from dlos.sources.graph import LocalGraph
from dlos.text.reply import read_reply

HEADER = """@prefix : <https://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:maker a <http://www.w3.org/2002/07/owl#FunctionalProperty> . :m0 a :Maker ; rdfs:label "Heron Labs"@en .
:m1 a :Maker ; rdfs:label "Wren Works"@en .
"""
TRIPLES_EACH = 6
REPLIES = {
    "Model {} costs $99.": True,
    "型号{}的价格是120美元": False,
    "Model {} weighs 3 kg.": False,
    "The maker of Model {} is Wren Works.": False,
    "Model {} is a favourite with people who travel a lot.": None,
}


def measure(products: int, folder: Path) -> None:
    file = folder / "catalogue.ttl"
    product = (
        ':p{0} a :Product ; rdfs:label "Model {0}"@en, "型号{0}"@zh ; :priceUSD 99 ; :weightKg 1.2 ; :maker :m0 .\n'
    )
    file.write_text(HEADER + "".join(map(product.format, range(products))), "utf-8")
    started = time.process_time()
    graph = LocalGraph(file)
    loading = time.process_time() - started
    times = []
    for number in random.Random(0).choices(range(products), k=20):
        for text, expected in REPLIES.items():
            reply = read_reply(text.format(number))
            started = time.process_time()
            (answer,) = graph.ask(reply.claims, reply)
            times.append(1000 * (time.process_time() - started))
            assert answer.holds is expected, reply.text
    print(
        f"{TRIPLES_EACH * products:>9,} triples: load {loading:.1f} s; CPU a claim {statistics.median(times):.1f} ms "
        f"median, {statistics.quantiles(times, n=20)[-1]:.1f} ms p95; "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in sys.argv[1:] or ["1000"]:
            measure(int(size), Path(scratch))
