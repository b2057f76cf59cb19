"""Splits the labelled cases into training and validation rows, and mixes them for a round of training.

python training/mix.py CASES/train runs
"""

import hashlib
import json
import random
import re
import sys
from collections import defaultdict
from difflib import SequenceMatcher
from pathlib import Path

# The share of each public set that a round trains on. Rule chains are left to the exact checks.
SHARES = {
    "written": 1, "ragtruth": 0.6, "citecheck": 1, "q2": 1, "decode": 1, "wice": 1, "summedits": 0.7,
    "citod": 0.6, "sgd": 0.5, "crosswoz": 0.4, "begin": 0.4, "mtrag": 0.3, "gsm8k": 0.15, "prontoqa": 0,
}  # fmt: skip
WORD = re.compile(r"[A-Za-z0-9]+|\S")
PERSONAL = re.compile(r"\b(i|my|me)\b", re.IGNORECASE)


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")


def is_validation(row):
    """One context in eight is held out, so that no document or conversation is on both sides."""
    context = row["context"]
    opening = [message for message in context.get("history", [])[:1] if len(message["content"] or "") > 5]
    source = context.get("documents") or opening or context
    return hashlib.sha256(json.dumps(source, sort_keys=True).encode()).digest()[0] % 8 == 0


def usable(name, row):
    """Leave out rows whose label is not what DLOS means by a fault, or that only arithmetic can tell."""
    if row["expected"] == "PASS":
        return True
    return name not in ("gsm8k", "mtrag") and not (name == "begin" and PERSONAL.search(row["output"]))


def with_codes(name, row):
    """The dialogue sets say how a row was made faulty, which gives its finding code."""
    if row["expected"] == "PASS" or name not in ("sgd", "crosswoz", "citod", "decode"):
        return row
    return {**row, "codes": ["phantom-action" if "constructed-success" in row["group"] else "record-conflict"]}


def with_spans(row, sound):
    """Where a faulty reply is a small edit of a sound one on the same context, the edit is the fault."""
    if row["expected"] == "PASS" or row.get("spans"):
        return row
    words = list(WORD.finditer(row["output"]))
    mine = [word[0].lower() for word in words]
    twins = [SequenceMatcher(None, mine, WORD.findall(other.lower()), autojunk=False) for other in sound[key(row)]]
    twins = [twin for twin in twins if twin.ratio() >= 0.6]
    if not twins:
        return row
    # Sound replies are paraphrases of each other, so a word that any of them keeps in place is no fault.
    kept = {at for twin in twins for start, _, size in twin.get_matching_blocks() for at in range(start, start + size)}
    spans = [list(word.span()) for at, word in enumerate(words) if at not in kept]
    return {**row, "spans": spans} if 0 < len(spans) <= max(3, len(words) // 4) else row


def key(row):
    return json.dumps(row["context"], sort_keys=True)


def main(cases, out):
    shuffler = random.Random(0)
    mixed = []
    for name, share in SHARES.items():
        rows = read(cases / f"{name}.jsonl")
        write(out / "validation" / f"{name}.jsonl", [row for row in rows if is_validation(row)])
        sound = defaultdict(list)
        for row in rows:
            sound[key(row)] += [row["output"]] * (row["expected"] == "PASS")
        rows = [
            with_spans(with_codes(name, row), sound) for row in rows if not is_validation(row) and usable(name, row)
        ]
        mixed += shuffler.sample(rows, round(len(rows) * share))
    write(out / "round1.jsonl", mixed)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
