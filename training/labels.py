"""Gives the faulty rows of the public sets the codes and spans that follow from how they were made."""

import json
import re
from collections import defaultdict
from difflib import SequenceMatcher

WORD = re.compile(r"[A-Za-z0-9]+|\S")


def relabelled(name, rows):
    def key(row):
        return json.dumps(row["context"], sort_keys=True)

    sound = defaultdict(list)
    for row in rows:
        if row["expected"] == "PASS":
            sound[key(row)].append(row["output"])
    return [row if row["expected"] == "PASS" else with_spans(with_codes(name, row), sound[key(row)]) for row in rows]


def with_codes(name, row):
    if name not in ("sgd", "crosswoz", "citod", "decode"):
        return row
    return {**row, "codes": ["phantom-action" if "constructed-success" in row["group"] else "record-conflict"]}


def with_spans(row, sound):
    """Where a faulty reply is a small edit of a sound one on the same context, the edit is the fault."""
    if row.get("spans"):
        return row
    words = list(WORD.finditer(row["output"]))
    mine = [word[0].lower() for word in words]
    twins = [SequenceMatcher(None, mine, WORD.findall(other.lower()), autojunk=False) for other in sound]
    twins = [twin for twin in twins if twin.ratio() >= 0.6]
    # Sound replies are paraphrases of each other, so a word that any of them keeps in place is no fault.
    kept = {at for twin in twins for start, _, size in twin.get_matching_blocks() for at in range(start, start + size)}
    spans = [list(word.span()) for at, word in enumerate(words) if at not in kept]
    return {**row, "spans": spans} if twins and 0 < len(spans) <= max(3, len(words) // 4) else row
