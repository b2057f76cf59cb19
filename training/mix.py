"""Splits the labelled cases into training and validation rows, and mixes them for each round of training.

python training/mix.py CASES/train runs
"""

import hashlib
import json
import random
import re
import sys
from itertools import islice
from pathlib import Path

from catalogues import catalogue
from derived import derive
from labels import relabelled
from scenes import cases_in
from tables import SCHEMAS, table_case
from varied import varied

# The share of each set that the first and the second round train on, and how many faulty twins of its
# sound rows the second adds. Rule chains are left to the exact checks.
SHARES = {
    "written": (1, 1, 0),
    "ragtruth": (0.6, 0.9, 0),
    "citecheck": (1, 0.6, 100),
    "q2": (1, 1, 80),
    "decode": (1, 1, 0),
    "wice": (1, 0.8, 30),
    "summedits": (0.7, 0.7, 50),
    "citod": (0.6, 0.8, 150),
    "sgd": (0.5, 0.6, 80),
    "crosswoz": (0.4, 0.6, 100),
    "begin": (0.4, 0.3, 60),
    "mtrag": (0.3, 0.3, 0),
    "gsm8k": (0.15, 0.2, 0),
    "prontoqa": (0, 0, 0),
}
# The same for the fifth round, which leaves out more of what the model has learnt.
LAST_SHARES = {
    "written": (1, 0),
    "ragtruth": (1, 0),
    "citecheck": (1, 150),
    "q2": (1, 100),
    "decode": (1, 0),
    "wice": (1, 50),
    "summedits": (1, 100),
    "citod": (0.5, 80),
    "sgd": (0.25, 60),
    "crosswoz": (0.25, 60),
    "begin": (0.2, 40),
    "mtrag": (0.3, 0),
    "gsm8k": (0.1, 0),
}
BENCHMARKED = ("ragtruth", "citecheck", "q2", "decode", "wice", "summedits", "citod")
# Validation takes one schema of a table in eight, so its domains are new to the model.
SEEN_SCHEMAS = [schema for at, schema in enumerate(SCHEMAS) if at % 8]
WRITTEN = Path(__file__).with_name("written")
PERSONAL = re.compile(r"\b(i|my|me)\b", re.IGNORECASE)


def read(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")


def scenes(folder):
    return [case for file in sorted(folder.glob("*.jsonl.gz")) for case in cases_in(file)]


def split(rows, one_in):
    """Training and validation rows, with no document or conversation on both sides."""
    sides = [], []
    for row in rows:
        context = row["context"]
        opening = [message for message in context.get("history", [])[:1] if len(message["content"] or "") > 5]
        source = json.dumps(context.get("documents") or opening or context, sort_keys=True)
        sides[hashlib.sha256(source.encode()).digest()[0] % one_in == 0].append(row)
    return sides


def usable(name, row):
    """Leave out rows whose label is not what DLOS means by a fault, or that only arithmetic can tell."""
    if row["expected"] == "PASS":
        return True
    return name not in ("gsm8k", "mtrag") and not (name == "begin" and PERSONAL.search(row["output"]))


def twins_of(rows, count, chance):
    derived = (derive(row, chance) for row in rows if count and row["expected"] == "PASS")
    return list(islice(filter(None, derived), count))


def late_rounds(training, old_scenes, out):
    """Write the rows of the fifth and later rounds, and return their held-out scenes."""
    chance = random.Random(2)
    rows = chance.sample(old_scenes, len(old_scenes) * 11 // 20) + chance.sample(scenes(WRITTEN / "third"), 500)
    rows = [varied(row, chance) for row in rows]
    for name, (share, twins) in LAST_SHARES.items():
        shuffled = chance.sample(training[name], len(training[name]))
        rows += shuffled[: round(len(shuffled) * share)] + twins_of(shuffled, twins, chance)
    fourth = scenes(WRITTEN / "fourth")
    held_out = []
    for name, one_in in (("agents", 5), ("chat", 12), ("support", 12)):
        seen, unseen = split([row for row in fourth if row["id"].startswith(name)], one_in)
        write(out / "validation" / f"{name}.jsonl", unseen)
        rows += seen
        held_out += unseen
    write(out / "round5.jsonl", rows)
    # A short round on long lists, among rows of the one before against forgetting.
    lists = [catalogue(chance) for _ in range(700)]
    write(out / "validation" / "catalogues.jsonl", lists[:100])
    write(out / "round6.jsonl", lists[100:] + chance.sample(rows, 2000))
    return held_out + last_rounds(rows, lists[100:400], out)


def last_rounds(earlier, lists, out):
    """Add claims that need a step of inference, and twin scenes in which one reply has opposite labels."""
    chance = random.Random(3)
    public = [row for row in earlier if row["id"].startswith(BENCHMARKED)]
    others = [row for row in earlier if not row["id"].startswith(BENCHMARKED)]
    rows = lists + chance.sample(public, len(public) * 2 // 3) + chance.sample(others, 5000)
    fifth = scenes(WRITTEN / "fifth")
    claims, unseen = split([row for row in fifth if row["id"].startswith("claims")], 6)
    review = [row for row in fifth if row["id"].startswith("review")]
    write(out / "validation" / "claims.jsonl", unseen)
    write(out / "validation" / "review.jsonl", review)
    turns = [row for row in fifth if row["id"].startswith("turns")]
    write(out / "round7.jsonl", rows + claims + turns)
    calibration = chance.sample(unseen, 150) + chance.sample(review, 200)
    # Claims in the style of news reports, among the kinds of row that the round before had too few of.
    rows, unseen = split(scenes(WRITTEN / "sixth"), 8)
    write(out / "validation" / "reports.jsonl", unseen)
    for name, count in (("agents", 700), ("written", 700), ("citecheck", 300), ("ragtruth", 150), ("support", 300)):
        rows += chance.sample([row for row in earlier if row["id"].startswith(name)], count)
    rows += [table_case(schema, chance) for schema in SEEN_SCHEMAS * 8]
    write(out / "round8.jsonl", rows + chance.sample(turns, 500))
    return calibration


def write_tables(out):
    chance = random.Random(4)
    write(out / "tables.jsonl", [table_case(schema, chance) for schema in SEEN_SCHEMAS * 20])
    write(out / "validation" / "tables.jsonl", [table_case(schema, chance) for schema in SCHEMAS[::8] * 16])


def main(cases, out):
    first_chance, chance = random.Random(0), random.Random(1)
    first, second, calibration, training = [], [], [], {}
    for name, (first_share, second_share, twins) in SHARES.items():
        rows, held_out = split(read(cases / f"{name}.jsonl"), 8)
        write(out / "validation" / f"{name}.jsonl", held_out)
        if first_share >= 0.5 or name == "crosswoz":
            calibration += chance.sample(held_out, min(len(held_out), 200 if name == "written" else 70))
        if name == "ragtruth":  # the only long answers, made up to about half faulty like the other sets
            calibration += held_out + [row for row in held_out if row["expected"] != "PASS"]
        rows = training[name] = relabelled(name, [row for row in rows if usable(name, row)])
        seen = first_chance.sample(rows, round(len(rows) * first_share))
        first += seen
        seen_ids = {row["id"] for row in seen}
        unseen_first = sorted(chance.sample(rows, len(rows)), key=lambda row: row["id"] in seen_ids)
        second += unseen_first[: round(len(rows) * second_share)]
        second += twins_of(unseen_first, twins, chance)
    rows, held_out = split(scenes(WRITTEN), 16)
    second += rows
    write(out / "validation" / "scenes.jsonl", held_out)
    calibration += chance.sample(held_out, min(len(held_out), 400))
    write(out / "calibration.jsonl", calibration + late_rounds(training, rows, out))
    write(out / "round1.jsonl", first)
    write_tables(out)
    write(out / "round2.jsonl", second)
    write(out / "small.jsonl", chance.sample(second, len(second) * 3 // 8))
    # The third round mends kinds of error that validation showed, among rows of the second against forgetting.
    write(out / "round3.jsonl", scenes(WRITTEN / "third") + chance.sample(second, len(second) // 12))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
