"""The engine against transformers, and the command line's start-up time and memory.

python benchmarks/engine.py CASES/test
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from dlos.cores import allowed_cores
from dlos.models.cache import load_engine
from dlos.models.hub import DEFAULT_MODEL, fetch
from dlos.models.probe import encode_pair
from dlos.models.tokens import Vocabulary
from dlos.settings import load_settings

PAIRS = 500
TOKENS = 100


def timed(work):
    started = time.perf_counter()
    result = work()
    return result, time.perf_counter() - started


def real_pairs(cases, vocabulary):
    """Documents with their replies, half in Chinese and half in English, cut to at most 100 tokens."""
    pairs = []
    for name in ("citecheck", "climatefever"):
        rows = [json.loads(line) for line in (cases / f"{name}.jsonl").read_text("utf-8").splitlines()]
        for row in random.Random(0).sample(rows, PAIRS // 2):
            first, second = encode_pair(vocabulary, " ".join(row["context"]["documents"]), row["output"])
            second = [*second[:-1][: TOKENS // 2], vocabulary.sep]
            pairs.append([*first[:-1][: TOKENS - len(second) - 1], vocabulary.sep, *second])
    return pairs


def against_transformers(cases):
    import torch
    from transformers import AutoModelForSequenceClassification

    folder = fetch(DEFAULT_MODEL)
    engine = load_engine(DEFAULT_MODEL, None, None, True, load_settings().cache_dir, allowed_cores())
    oracle = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32).eval()
    pairs = real_pairs(cases, Vocabulary(folder / "tokenizer.json"))
    with torch.inference_mode():
        theirs = [timed(lambda ids=ids: int(oracle(torch.tensor([ids])).logits.argmax())) for ids in pairs]
    ours = [timed(lambda ids=ids: int(engine.run(ids).argmax())) for ids in pairs]
    full = [at for at, ids in enumerate(pairs) if len(ids) == TOKENS]
    quick, slow = (statistics.median(runs[at][1] for at in full) * 1000 for runs in (ours, theirs))
    same = statistics.mean(a == b for (a, _), (b, _) in zip(ours, theirs, strict=True))
    print(f"{len(full)} inputs of {TOKENS} tokens: {quick:.1f} ms against {slow:.1f} ms, {slow / quick:.1f} times")
    print(f"same top label on {same:.1%} of {len(pairs)} pairs")


def command(*arguments, runs=5):
    def once():
        process = subprocess.Popen([Path(sys.executable).with_name("dlos"), *arguments], stdout=subprocess.DEVNULL)
        return os.wait4(process.pid, 0)[2].ru_maxrss / 1024

    results = [timed(once) for _ in range(runs)]
    seconds, memory = statistics.median(s for _, s in results), max(mb for mb, _ in results)
    print(f"dlos {arguments[0]}: {seconds:.2f} s, at most {memory:.0f} MB resident")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    subprocess.run([sys.executable, "-m", "dlos", "prepare"], check=True)
    command("--help")
    command("check", "北京是中国的首都，人口超过1亿。", "--fact", "北京是中国的首都，常住人口约2185万人。")
    command("batch", folder / "mtrag.jsonl", runs=1)
    against_transformers(folder)
