"""Measures `dlos learn`: simulated teams, false accepts, convergence of the state tables, and speed.

    python benchmarks/learn.py CASES... [--scores FILE] [--trials 20] [--seed 0] [--logged 100000] [--only PART]

The cases need `codes` and `spans`. They are checked once, and `--scores` keeps their stored scores for the next run.

A team is a table of severities. Its labels come from that table applied either to the checks' own `findings`, so that a
perfect policy exists, or to the cases' `truth`, so that the checks' mistakes are in the labels too. The labels are on
200 checks drawn at `random`, or on the first 200 of the review `queue`.

Recovery is the learned policy's gain in accuracy on fresh conversations, as a share of the gain from giving the team's
table as settings. A refusal gains nothing.

False accepts are counted on random labels, and on the hardest case for the gate: a team that lets an unsupported claim
pass on the toss of a coin, so that the change gains nothing on average.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from dlos import Guard
from dlos.audit import Grounds, conversation_of, new_check_id, tally
from dlos.checks.state.model import load_model
from dlos.labelled import parse_labelled
from dlos.learn.gate import propose
from dlos.learn.lessons import Lesson, Lessons, Turn
from dlos.learn.tables import learn_tables
from dlos.policy import CUTOFF, SEVERITIES, Policy
from dlos.policy.learned import Learned
from dlos.settings import load_settings
from dlos.store import Database
from dlos.store.tables import checks
from dlos.text.values import read_values
from dlos.types import DECISIONS

CORRECTIONS = 200
WRONG = ("refuted", "miscalculation", "self-contradiction")
TEAMS = {
    "allows unsupported claims": ({"unsupported": "PASS"}, 0),
    "blocks every wrong number": ({f"{c}.{k}": "BLOCK" for c in WRONG for k in ("money", "number", "date")}, 0),
    "rewrites conflicts, 10% noise": ({"record-conflict": "REWRITE"}, 0.1),
    "allows unsupported, 10% noise": ({"unsupported": "PASS"}, 0.1),
    "the defaults, 10% noise": ({}, 0.1),
}
SETTINGS = load_settings()
DEFAULT = Policy(SETTINGS)


def stored_scores(files, cache):
    if cache and cache.exists():
        return [json.loads(line) for line in cache.read_text().splitlines()]
    guard = Guard()

    def score(line):
        row = parse_labelled(json.loads(line))
        about = {"conversation": conversation_of(row.case), "output": row.case.output}
        return (
            about
            | row.model_dump(include={"expected", "codes", "spans"})
            | {"grounds": Grounds.dump(guard.trace(row.case))}
        )

    rows = list(guard.map(score, (line for file in files for line in file.read_text("utf-8").splitlines())))
    if cache:
        cache.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return rows


def decide(policy, row):
    grounds = row["loaded"]
    return policy.rule("", grounds.candidates, grounds.scores, grounds.claims, grounds.failed).decision


def true_label(severity, row):
    """The team's table, applied to the faults that the case is labelled with."""
    usual = {code: SEVERITIES[code] for code in row["codes"]}
    if "refuted" in usual and "BLOCK" not in usual.values():
        usual["refuted"] = row["expected"]
    found = ["PASS"]
    for code, (start, end) in zip(row["codes"], row["spans"], strict=True):
        kind = next((v.category for v in read_values(row["output"]) if v.start < end and start < v.end), "text")
        found.append(severity.get(f"{code}.{kind}", severity.get(code, usual[code])))
    return max(found, key=DECISIONS.index)


def as_logged(row, rng):
    chance = SETTINGS.review_sample if row["decision"] == "PASS" else 1.0
    margin = abs(max((c.confidence - CUTOFF for _, c in row["loaded"].candidates), default=1.0))
    return Lesson("", row["conversation"], None, row["loaded"], "", chance, rng.random() < chance, margin)


def trial(rows, labels, route, noise, rng):
    """Log the checks of half the conversations and label some. Returns the policy that is active after learning."""
    names = sorted({row["conversation"] for row in rows})
    logged = set(rng.sample(names, len(names) // 2))
    seen = [at for at, row in enumerate(rows) if row["conversation"] in logged]
    log = {at: as_logged(rows[at], rng) for at in seen}
    if route == "random":
        log = {at: log[at] for at in rng.sample(seen, CORRECTIONS)}
    queue = sorted((at for at in log if log[at].offered or route == "random"), key=lambda at: log[at].margin)
    for at in queue[:CORRECTIONS]:
        wrong = rng.choice([decision for decision in DECISIONS if decision != labels[at]])
        log[at] = log[at]._replace(expected=wrong if rng.random() < noise else labels[at])
    proposal = propose(Lessons.of(log.values()), DEFAULT)
    policy = Policy(SETTINGS, Learned.load(proposal.policy)) if proposal.accepted else DEFAULT
    return proposal, policy, sorted(set(range(len(rows))) - set(seen))


def teams(rows, seeds):
    print("| team | labels from | chosen by | accepted | default | team's table | learned | recovered | if accepted |")
    print("|---" * 9 + "|")
    for (name, (severity, noise)), origin, route in itertools.product(
        TEAMS.items(), ("findings", "truth"), ("random", "queue")
    ):
        own = Policy(load_settings(severity=severity))
        labels = [decide(own, row) if origin == "findings" else true_label(severity, row) for row in rows]
        results = []
        for seed in seeds:
            proposal, learned, fresh = trial(rows, labels, route, noise, random.Random(seed))
            accuracies = (np.mean([decide(p, rows[at]) == labels[at] for at in fresh]) for p in (DEFAULT, own, learned))
            results.append((proposal.accepted, *accuracies))
        results = np.array(results)
        accepted, *accuracies = results.mean(0)
        shares = [recovery(results), recovery(results[results[:, 0] > 0])]
        cells = [name, origin, route, f"{accepted:.0%}", *(f"{share:.1%}" for share in accuracies), *shares]
        print(f"| {' | '.join(cells)} |", flush=True)


def recovery(results):
    _, default, own, learned = results.sum(0)
    return f"{(learned - default) / (own - default):.0%}" if own > default else "–"


def false_accepts(rows, seeds):
    lenient = Policy(load_settings(severity={"unsupported": "PASS"}))
    sides = [(row["decision"], decide(lenient, row)) for row in rows]
    labellers = {
        "random labels, even": lambda rng: rng.choices(DECISIONS, k=len(rows)),
        "random labels, mostly PASS": lambda rng: rng.choices(DECISIONS, (7, 2, 1), k=len(rows)),
        "a coin for unsupported claims": lambda rng: list(map(rng.choice, sides)),
    }
    for (name, labels), route in itertools.product(labellers.items(), ("random", "queue")):
        passed = sum(trial(rows, labels(rng), route, 0, rng)[0].accepted for rng in map(random.Random, seeds))
        print(f"{name}, {route}: {passed} of {len(seeds)} accepted", flush=True)


def convergence():
    """Conversations of six turns from a random network of the built-in shape, with each value seen 80% of the time."""
    rng, model = np.random.default_rng(0), load_model(None)
    nodes = model.networks[0].nodes
    truth = {n.name: 0.8 * rng.dirichlet([1] * len(n.values), n.table.shape[:-1]) + 0.2 / len(n.values) for n in nodes}
    turns = []
    for count in (0, 30, 100, 1000, 10_000):
        for conversation in range(len(turns) // 6, count):
            state, before = {n.name: rng.integers(len(n.values)) for n in nodes}, {}
            for _ in range(6):
                old = dict(state)
                for n in nodes:
                    row = truth[n.name][tuple((old if previous else state)[name] for name, previous in n.parents)]
                    state[n.name] = int(np.searchsorted(row.cumsum(), rng.random()))
                seen = {n.name: n.values[state[n.name]] for n in nodes if rng.random() < 0.8}
                turns.append(Turn(conversation, {"before": before, "events": [{"saw": seen}], "asserted": {}}, False))
                before = seen
        tables, report = learn_tables(turns, DEFAULT)
        learned = model.with_tables(tables).nodes
        errors = np.concatenate([np.abs(learned[name].table - table).ravel() for name, table in truth.items()])
        print(
            f"{count} conversations: mean error {errors.mean():.4f}, worst {errors.max():.4f}, gate {report.accepted}"
        )


def speed(rows, count):
    """Time the command on a log with 2% of the checks labelled, and with all of them."""
    lenient, start = Policy(load_settings(severity={"unsupported": "PASS"})), datetime.now(UTC) - timedelta(days=1)
    labels = [decide(lenient, row) for row in rows]
    observed = {"before": {"issue_resolved": "0"}, "asserted": {}}
    for reviewed in (0.02, 1):
        rng = random.Random(0)

        def head(at, rng=rng, reviewed=reviewed):
            which = rng.randrange(len(rows))
            row, lesson = rows[which], as_logged(rows[which], rng)
            label = labels[which] if reviewed == 1 or (lesson.offered and rng.random() < 2 * reviewed) else None
            state = observed | {"events": [{"saw": {"issue_resolved": rng.choice("01")}}]}
            return {
                **{"check_id": new_check_id(), "created_at": start + timedelta(milliseconds=at), "interface": "api"},
                **{"conversation_id": f"c{at // 5}", "decision": row["decision"], "hri": 0, "policy": "", "model": ""},
                **{"offer_chance": lesson.offer_chance, "margin": lesson.margin, "expected": label},
                "tally": tally.pack(row["decision"], [], 1, offered=lesson.offered, failed=False),
                "grounds": row["grounds"] | {"observed": {"state": state} if at % 3 == 0 else {}},
            }

        with tempfile.TemporaryDirectory() as folder:
            url = f"sqlite:///{folder}/dlos.db"
            with Database(load_settings(database_url=url)).write() as connection:
                connection.execute(checks.insert(), [head(at) for at in range(count)])
            began, command = time.perf_counter(), [sys.executable, "-m", "dlos", "learn", "--apply", "--json"]
            cpu = sum(os.times()[2:4])
            done = subprocess.run([*command, "--set", f"database_url={url}"], capture_output=True, check=True)
            wall, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - cpu
        labelled = json.loads(done.stdout)["labelled"]
        print(f"{count:,} checks, {labelled:,} labelled: {wall:.1f} s, {cpu:.1f} s of CPU", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--scores", type=Path)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="of the first trial")
    parser.add_argument("--logged", type=int, default=100_000)
    parser.add_argument("--only", choices=["teams", "random", "tables", "speed"], action="append")
    options = parser.parse_args()
    rows = stored_scores(options.cases, options.scores)
    for row in rows:
        row["loaded"] = Grounds.load(row["grounds"])
        row["decision"] = decide(DEFAULT, row)
    seeds = range(options.seed, options.seed + options.trials)
    parts = {
        "teams": lambda: teams(rows, seeds),
        "random": lambda: false_accepts(rows, seeds),
        "tables": convergence,
        "speed": lambda: speed(rows, options.logged),
    }
    for name in options.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
