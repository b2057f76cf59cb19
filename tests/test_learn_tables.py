"""What the state check observes, and the tables that are learned from it."""

import json
import random

import numpy as np
import pytest
from chat import assistant, tool, user

from dlos import ConfigError, Guard
from dlos.case import parse_case
from dlos.checks.state import StateCheck
from dlos.checks.state.model import load_model
from dlos.learn.lessons import Turn
from dlos.learn.tables import learn_tables
from dlos.policy import Policy
from dlos.policy.learned import Learned
from dlos.settings import Settings

DEFAULT = Policy(Settings())
NAME = "issue_resolved"
SAYS = {"0": ["It's still not working.", "还是不行。"], "1": ["It works now.", "现在可以了。"]}


def observed(guard, output, **context):
    return StateCheck(Settings()).run(guard.read(parse_case({"output": output, "context": context}))).observed


def turn(before, after, events=(), asserted=None, name=NAME):
    saw = [{"saw": {name: after}}] * bool(after)
    return {"before": {name: before}, "events": [*events, *saw], "asserted": {name: asserted} if asserted else {}}


def sampled(count, make=turn, rises=0.6, stays=0.7):
    rng = random.Random(0)
    pairs = (
        (before, "01"[rng.random() < (stays if before == "1" else rises)]) for before in rng.choices("01", k=count)
    )
    return [Turn(at, make(*pair), False) for at, pair in enumerate(pairs)]


def test_only_the_last_turn_is_observed_and_without_text(guard):
    history = [
        user("I'm furious."),
        assistant("Sorry."),
        user("Wang's router is not working."),
        assistant("One moment."),
    ]
    history += [*tool("reset_router", {"owner": "Wang"}, {"ok": True}), user("It works now.")]
    assert observed(guard, "Your issue has been resolved.", history=history) == {
        "before": {NAME: "0"},
        "events": [{"did": {NAME: "any"}}, {"saw": {NAME: "1"}}],
        "asserted": {NAME: "1"},
    }
    assert observed(guard, "Hello!", history=[user("Hi")]) == {}


def test_tables_converge_to_the_network_behind_real_conversations(guard):
    read = {
        (before, after): observed(
            guard, "OK.", history=[user(SAYS[before][at % 2]), assistant("I see."), user(SAYS[after][at // 2])]
        )
        for at, (before, after) in enumerate(["00", "01", "10", "11"])
    }
    errors = []
    for count in (60, 20_000):
        tables, report = learn_tables(sampled(count, lambda *pair: read[pair]), DEFAULT)
        assert (report.accepted, report.transitions) == (True, count)
        errors.append(np.abs(np.array(list(tables[NAME].table.values())) - [[0.4, 0.6], [0.3, 0.7]]).max())
    assert errors[1] < 0.01 < errors[0]


def test_an_actions_table_is_learned_apart_from_the_turns():
    def acted(before, after):
        return turn(before, after, [{"saw": {NAME: before}}, {"did": {NAME: "any"}}])

    tables = learn_tables(sampled(4000, acted, rises=0.1), DEFAULT)[0][NAME]
    assert tables.after["any"]["0"] == pytest.approx([0.9, 0.1], abs=0.02)
    assert tables.table["0"] == pytest.approx([0.98, 0.02], abs=0.001)
    assert tables.after["fix"] == {"0": [0, 1], "1": [0, 1]}


def test_a_replys_assertion_counts_only_once_a_reviewer_has_passed_it():
    turns = sampled(200, lambda before, after: turn(before, None, asserted=after))
    assert learn_tables(turns, DEFAULT)[1].transitions == 0
    assert learn_tables([one._replace(confirmed=True) for one in turns], DEFAULT)[1].transitions == 200


@pytest.mark.parametrize(
    ("turns", "reason"),
    [
        (sampled(20), "too few"),
        (sampled(500, rises=1, stays=1), "too few"),
        (sampled(500, lambda before, after: turn(before, "gone")), "too few"),
        (sampled(500, rises=0.2, stays=0.9), "do not clearly predict"),
    ],
)
def test_the_gate_keeps_the_tables(turns, reason):
    report = learn_tables(turns, DEFAULT)[1]
    assert not report.accepted
    assert reason in report.reason


def test_the_same_counts_do_not_pass_twice():
    tables, _ = learn_tables(sampled(500), DEFAULT)
    assert not learn_tables(sampled(500), Policy(Settings(), Learned(state_tables=tables), 1))[1].accepted


@pytest.mark.parametrize("learn", [False, True])
def test_a_users_own_variable_is_learned_only_if_it_says_so(learn, tmp_path):
    variable = {"values": [0, 1], "table": {"0": [0.5, 0.5], "1": [0, 1]}, "learn": learn}
    (tmp_path / "state.json").write_text(json.dumps({"version": 1, "variables": {NAME: variable}}))
    tables, _ = learn_tables(sampled(2000, rises=0.9), Policy(Settings(state_model=tmp_path / "state.json")))
    assert bool(tables) == learn
    assert not learn or tables[NAME].table == {"0": pytest.approx([0.1, 0.9], abs=0.02), "1": [0, 1]}
    built_in = {NAME: learn_tables(sampled(500), DEFAULT)[0][NAME].model_copy(update={"after": {}})}
    model = load_model(tmp_path / "state.json").with_learned(built_in, [])
    assert (model.nodes[NAME].table[0, 0] == 0.5) != learn


def test_tables_that_do_not_fit_are_ignored_if_learned_and_refused_if_given():
    tables, _ = learn_tables(sampled(500), DEFAULT)
    odd = {NAME: tables[NAME].model_copy(update={"values": ["no", "yes"]})}
    assert load_model(None).with_learned(odd, []).nodes[NAME].table[0, 0] == 0.8
    with pytest.raises(ConfigError, match=r"state_tables\.issue_resolved: expected the values"):
        Guard(state_tables=odd)
