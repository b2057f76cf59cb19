"""The knowledge base's accuracy and speed.

python benchmarks/knowledge.py accuracy CASES [--corpus FILE] [--rows N]
python benchmarks/knowledge.py scale TRAIN_FOLDER [--passages 100000] [--embedded 3000] [--claims 500]

`accuracy` indexes the corpus, or else the pooled documents of all the cases. It then checks each case with its
documents, with neither them nor the index, and with the index alone.

`scale` indexes passages put together from the documents' sentences. The model embeds only the first `embedded`,
which gives its speed; the others get a mix of two real vectors, which takes as long to search.
"""

import argparse
import itertools
import json
import multiprocessing
import random
import resource
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from dlos import Guard
from dlos.cores import allowed_cores
from dlos.models.embedder import load_embedder
from dlos.settings import load_settings
from dlos.sources.knowledge import KnowledgeBase
from dlos.sources.knowledge.build import update_index
from dlos.sources.subjects import standalone
from dlos.text.reply import read_reply
from dlos.text.split import sentences

SETS = ("citecheck", "wice", "ragtruth", "mtrag", "summedits")


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line.strip()]


def documents(case):
    return [d if isinstance(d, str) else d["text"] for d in case.get("context", {}).get("documents", [])]


def write(path, texts):
    path.write_text("".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts), "utf-8")
    return path


def queries(case):
    reply = read_reply(case["output"])
    return [standalone(claim, reply) for claim in reply.claims]


def accuracy(args, folder):
    cases = read(args.cases)
    corpus = args.corpus or write(folder / "pool.jsonl", dict.fromkeys(d for case in cases for d in documents(case)))
    settings = load_settings(kb=args.kb or folder / "kb")
    print(f"{update_index([corpus], settings).passages:,} passages")
    cases = cases[: args.rows]
    searcher = KnowledgeBase.configured(settings).searcher()
    found = []
    for case in cases:
        own = "".join("".join(documents(case)).split())
        hits = [searcher.search(query, 3) for query in queries(case)]
        found.append([any("".join(hit.text.split()) in own for hit in top) for top in hits])
    by_claim, by_case = np.mean(list(itertools.chain(*found))), np.mean([any(own) for own in found])
    print(f"recall at 3 (a passage of the case's own documents): {by_claim:.1%} of claims, {by_case:.1%} of cases")
    bare = [case | {"context": case["context"] | {"documents": []}} for case in cases]
    faulty = np.array([case["expected"] != "PASS" for case in cases])
    plain = Guard()
    for name, guard, rows in [("documents", plain, cases), ("nothing", plain, bare), ("index", Guard(settings), bare)]:
        verdicts = guard.check_many(rows)
        flagged = np.array([verdict.decision != "PASS" for verdict in verdicts])
        caught, passed = flagged[faulty].mean(), 1 - flagged[~faulty].mean()
        print(
            f"with {name:9}  balanced accuracy {(caught + passed) / 2:.1%}  caught {caught:.1%}  passed {passed:.1%}"
            f"  errors {sum(bool(verdict.errors) for verdict in verdicts)}"
            f"  median {np.median([verdict.ms for verdict in verdicts]):.0f} ms  ({len(rows)} cases)"
        )


class Mixer:
    """Stands for the embedder, and runs it only so many times."""

    def __init__(self, embedder, count):
        self.embedder, self.count, self.vectors, self.seconds = embedder, count, [], []

    def embed(self, text):
        if len(self.vectors) >= self.count:
            mixed = sum(random.sample(self.vectors, 2))
            return mixed / np.linalg.norm(mixed)
        started = time.thread_time()
        vector = self.embedder.embed(text)
        self.seconds.append(time.thread_time() - started)
        self.vectors.append(vector)
        return vector


def scale(args, folder):
    random.seed(0)
    sets = {name: read(args.folder / f"{name}.jsonl") for name in SETS}
    pools = []
    for names in (SETS[:1], SETS[1:]):  # Chinese, English
        texts = dict.fromkeys(d for name in names for case in sets[name] for d in documents(case))
        split = (text[span.start : span.end] for text in texts for span in sentences(text))
        pools.append([sentence for sentence in split if 50 <= len(sentence.encode()) < 195])
    passages = (" ".join(random.sample(pools[at % 2], 2)) for at in range(args.passages))
    settings = load_settings(kb=args.kb or folder / "kb")
    mixer = Mixer(load_embedder(settings.embedder), args.embedded)
    if not (settings.kb / "index.sqlite").exists():
        corpus, started = write(folder / "corpus.jsonl", passages), time.process_time()
        with patch("dlos.sources.knowledge.build.load_embedder", lambda _: mixer):
            count = update_index([corpus], settings).passages
        rest, each = time.process_time() - started - sum(mixer.seconds), np.mean(mixer.seconds)
        print(
            f"{count:,} passages, {(settings.kb / 'index.sqlite').stat().st_size >> 20} MB. "
            f"CPU time: {each * 1000:.1f} ms to embed one (of {len(mixer.seconds):,}), {rest:.0f} s for all the rest; "
            f"so {count / (rest + count * each / allowed_cores()):.0f} passages/s on {allowed_cores()} cores"
        )
    asked = [random.sample([q for case in sets[name] for q in queries(case)], args.claims // 2) for name in SETS[:2]]
    process = multiprocessing.get_context("spawn").Process(target=search, args=(settings, [*asked[0], *asked[1]]))
    process.start()
    process.join()


def search(settings, asked):
    """Runs in a process of its own, so that its memory is that of a guard in use."""
    guard = Guard(settings)
    guard.prepare()
    [searcher] = [check.sources[0].searcher() for check in guard.checks if check.name == "fact"]
    for query in asked[:3] + asked[-3:]:
        guard.check(query)
    times = []
    for query in asked:
        started = np.array([time.perf_counter(), time.thread_time()])
        searcher.search(query, 3)
        times.append(1000 * ([time.perf_counter(), time.thread_time()] - started))
    (wall, cpu), (wall_95, cpu_95) = np.percentile(times, [50, 95], axis=0)
    print(f"retrieval: median {wall:.1f} ms, p95 {wall_95:.1f} ms (CPU time: {cpu:.1f} and {cpu_95:.1f} ms)")
    print(f"peak memory of the whole guard: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    first, second = commands.add_parser("accuracy"), commands.add_parser("scale")
    first.add_argument("cases", type=Path)
    first.add_argument("--corpus", type=Path)
    first.add_argument("--rows", type=int)
    second.add_argument("folder", type=Path)
    second.add_argument("--passages", type=int, default=100_000)
    second.add_argument("--embedded", type=int, default=3000)
    second.add_argument("--claims", type=int, default=500)
    for command, run in ((first, accuracy), (second, scale)):
        command.add_argument("--kb", type=Path, help="keep the index in this folder for the next run")
        command.set_defaults(run=run)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        arguments.run(arguments, Path(temporary))
