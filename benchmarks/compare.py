"""DLOS on every test set, its ablations, and its peers beside it. Prints tables and draws the README's figure.

python benchmarks/compare.py CASES/test
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
import venv
from dataclasses import asdict, replace
from pathlib import Path

from figure import draw

from dlos import Guard
from dlos.evaluation import Outcome, report, summarise
from dlos.labelled import parse_labelled
from dlos.types import Scores

HERE = Path(__file__).parent
PUBLIC = ["ragtruth", "summedits", "q2", "wice", "citecheck", "citod", "decode", "cdconv"]
HEADLINE = ["support", *PUBLIC]
ALL_CHECKS = {"fact", "logic", "state", "arithmetic"}
ABLATIONS = {"fact only": {"fact"}, "fact and logic": {"fact", "logic"}}
ABLATIONS |= {f"without {name}": ALL_CHECKS - {name} for name in sorted(ALL_CHECKS)}
PEERS = ["LLM Guard", "LLM Guard, order corrected", "Sentence NLI", "GPT-2 perplexity"]


def read(folder):
    files = sorted(folder.glob("*.jsonl"))
    return {file.stem: [json.loads(line) for line in file.read_text("utf-8").splitlines()] for file in files}


def balanced_sample(rows, size):
    """As many sound as faulty rows, the same ones in every run."""
    sides = ([row for row in rows if (row["expected"] == "PASS") == sound] for sound in (True, False))
    return [row for side in sides for row in random.Random(0).sample(side, min(len(side), size // 2))]


def with_ablations(guard, sets):
    """Outcomes of DLOS and of each ablation. The model runs once for all of them."""

    def check(job):
        name, row = job
        labelled = parse_labelled(row)
        reading = guard.read(labelled.case)
        reports = guard.examine(reading)
        verdict = guard.decide(reading, reports)
        halves = Scores(*(0.5 if score is None else score for score in asdict(verdict.scores).values()))
        verdicts = {"DLOS": verdict}
        for label, kept in ABLATIONS.items():
            verdicts[label] = guard.decide(reading, {check: reports[check] for check in kept})
        verdicts["bare formula"] = replace(verdict, decision=guard.policy.decision(guard.policy.formula(halves)))
        return {label: Outcome.of(name, labelled, verdict) for label, verdict in verdicts.items()}

    results = list(guard.map(check, ((name, row) for name, rows in sets.items() for row in rows)))
    return {label: [result[label] for result in results] for label in results[0]}


def one_by_one(guard, jobs):
    guard.check("It opens early.", {"documents": ["The shop opens at nine."]})
    outcomes = []
    for name, row in jobs:
        started = time.perf_counter()
        verdict = guard.check_case(row)
        ms = (time.perf_counter() - started) * 1000
        outcomes.append(replace(Outcome.of(name, parse_labelled(row), verdict), ms=ms))
    return outcomes


def as_text(context):
    """The context for a checker that takes one string."""
    documents = [doc if isinstance(doc, str) else doc["text"] for doc in context.get("documents", [])]
    turns = [f"{turn['role']}: {turn['content']}" for turn in context.get("history", []) if turn.get("content")]
    return "\n".join([*documents, *context.get("facts", []), *turns])


def peer(name, jobs, environment):
    python = environment / "bin" / "python"
    if not python.exists():
        venv.create(environment, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", HERE / "peers.txt"], check=True)
    cases = [{"context": as_text(row.get("context", {})), "output": row["output"]} for _, row in jobs]
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run([python, HERE / "peers.py", name, file.name], input=json.dumps(cases), text=True, check=True)
        results = json.load(file)
    cuts = {key: 0.5 for key, _ in jobs}
    if "perplexity" in name:  # it has no natural threshold, so it gets each set's median
        cuts = {
            key: statistics.median(r[0] for r, job in zip(results, jobs, strict=True) if job[0] == key) for key in cuts
        }
    return [
        Outcome(key, row["lang"], row["expected"], "REWRITE" if score > cuts[key] else "PASS", ms)
        for (key, row), (score, ms) in zip(jobs, results, strict=True)
    ]


def headline(outcomes):
    files = report(outcomes)["files"]
    support = {
        key: summarise([o for o in outcomes if (o.file, o.language) == ("support", key)]) for key in ("zh", "en")
    }

    def percent(summary, figure):
        return round(100 * summary[figure]["value"], 1)

    return {
        "support, three-way": percent(files["support"], "accuracy"),
        "support, Chinese": percent(support["zh"], "accuracy"),
        "support, English": percent(support["en"], "accuracy"),
        "support, two-way": percent(files["support"], "balanced_accuracy"),
        "good replies blocked": percent(files["support"], "false_blocks"),
        "BLOCK cases passed": percent(files["support"], "missed_blocks"),
        "public mean": round(statistics.mean(percent(files[name], "balanced_accuracy") for name in PUBLIC), 1),
        "RAGTruth F1": percent(files["ragtruth"], "f1"),
        "support ms": files["support"]["median_ms"],
        "RAGTruth ms": files["ragtruth"]["median_ms"],
    }


def table(title, rows, columns):
    print(f"\n## {title}\n\n| | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(str(row[column]) for column in columns)} |", flush=True)


def by_set(outcomes):
    def cell(figure):
        return "{:.1f} ({:.0f}–{:.0f})".format(*(100 * number for number in figure.values())) if figure else "–"

    figures = ["balanced_accuracy", "f1", "span_f1", "false_alarms", "false_blocks"]
    files = report(outcomes)["files"]
    rows = {name: {"cases": s["cases"], **{figure: cell(s[figure]) for figure in figures}} for name, s in files.items()}
    table("Every set", rows, ["cases", *figures])


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("cases", type=Path)
    parser.add_argument("--sample", type=int, default=20, help="rows of each public set in the side-by-side run")
    parser.add_argument("--environment", type=Path, default=HERE.parent / ".venv-peers")
    parser.add_argument("--figure", type=Path, default=HERE.parent / "docs" / "accuracy-latency.svg")
    options = parser.parse_args()
    sets = read(options.cases)
    guards = {"DLOS": Guard(), "DLOS small": Guard(adapter="small")}

    # Timing comes first, while no text is in any cache.
    jobs = [("support", row) for row in sets["support"]]
    jobs += [(name, row) for name in PUBLIC for row in balanced_sample(sets[name], options.sample)]
    runs = {"DLOS": one_by_one(guards["DLOS"], jobs), "DLOS small": one_by_one(guards["DLOS small"], jobs)}
    runs |= {name: peer(name, jobs, options.environment) for name in PEERS}
    chance = random.Random(0)
    runs["Random"] = [replace(outcome, decision=chance.choice(["PASS", "REWRITE"]), ms=0) for outcome in runs["DLOS"]]
    beside = {name: headline(outcomes) for name, outcomes in runs.items()}
    table("Side by side", beside, ["support, two-way", "public mean", "support ms", "RAGTruth ms"])
    draw(beside, options.figure)

    full = with_ablations(guards["DLOS"], sets)
    small = with_ablations(guards["DLOS small"], {name: sets[name] for name in HEADLINE})["DLOS"]
    rows = {name: headline(outcomes) for name, outcomes in {"DLOS": full["DLOS"], "DLOS small": small, **full}.items()}
    table("Whole sets, and ablations", rows, [column for column in rows["DLOS"] if not column.endswith(" ms")])
    by_set(full["DLOS"])


if __name__ == "__main__":
    main()
