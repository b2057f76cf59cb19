"""State model files, and inference against pyAgrum."""

import json
import re

import numpy as np
import pyagrum as gum
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlos.checks.state.model import load_model
from dlos.checks.state.network import Network, Node, Parent
from dlos.checks.state.phrases import Phrases
from dlos.errors import ConfigError


def random_network(rng):
    sizes = rng.integers(2, 4, rng.integers(1, 5))
    nodes = []
    for at, size in enumerate(sizes):
        links = [(other, True) for other in range(len(sizes))] + [(other, False) for other in range(at)]
        links = [links[pick] for pick in rng.permutation(len(links)) if rng.random() < 0.5]
        table, acted = (rng.dirichlet(np.ones(size), [sizes[other] for other, _ in links]) for _ in range(2))
        parents = tuple(Parent(f"v{other}", previous) for other, previous in links)
        nodes.append(Node(f"v{at}", tuple("abc"[:size]), rng.dirichlet(np.ones(size)), parents, table, {"go": acted}))
    return Network(nodes)


def add_slice(net, network, time, tables):
    """One slice of the unrolled network. A variable without a table keeps its value."""
    for node in network.nodes:
        name = f"{node.name}@{time}"
        net.add(gum.LabelizedVariable(name, name, len(node.values)))
        parents = [f"{parent.name}@{time - parent.previous}" for parent in node.parents]
        table = tables.get(node.name)
        if table is None:
            parents, table = ([f"{node.name}@{time - 1}"], np.eye(len(node.values))) if time else ([], node.prior)
        for parent in reversed(parents):  # pyAgrum lists the variable that changes fastest first
            net.addArc(parent, name)
        net.cpt(name).fillWith(table.ravel().tolist())


def assert_filters_as_pyagrum(network, rng):
    net, evidence, belief = gum.BayesNet(), {}, network.start({})
    add_slice(net, network, 0, {})
    for time in range(1, 5):
        moves = {node.name: next(iter(node.after)) for node in network.nodes if node.after and rng.random() < 0.3}
        tables = {
            n.name: n.after[moves[n.name]] if moves else n.table
            for n in network.nodes
            if n.name in (moves or network.axes)
        }
        belief = network.act(belief, moves) if moves else network.step(belief)
        add_slice(net, network, time, tables)
        for node in network.nodes:
            if rng.random() < 0.3:
                chances = network.marginal(belief, node.name)
                value = evidence[f"{node.name}@{time}"] = int(rng.choice(len(chances), p=chances))
                belief = network.observe(belief, node.name, value)
    oracle = gum.LazyPropagation(net)
    oracle.setEvidence(evidence)
    for name in network.axes:
        assert network.marginal(belief, name) == pytest.approx(oracle.posterior(f"{name}@4").toarray(), abs=1e-9)


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_inference_is_exact(seed):
    rng = np.random.default_rng(seed)
    assert_filters_as_pyagrum(random_network(rng), rng)
    assert_filters_as_pyagrum(load_model(None).networks[0], rng)


def test_the_built_in_model():
    (network,) = load_model(None).networks
    priors = {name: network.marginal(network.start({}), name).round(6).tolist() for name in network.axes}
    assert priors == {
        "issue_resolved": [0.7, 0.3],
        "customer_satisfaction": [0.4, 0.4, 0.2],
        "escalation_needed": [0.9, 0.1],
    }


def test_an_observation_holds_even_if_it_was_ruled_out():
    (network,) = load_model(None).networks
    belief = network.observe(network.observe(network.start({}), "issue_resolved", 0), "issue_resolved", 1)
    assert network.marginal(belief, "issue_resolved") == pytest.approx([0, 1])


def test_the_form_of_a_file_makes_no_difference(tmp_path):
    toml, as_json = tmp_path / "a.toml", tmp_path / "a.json"
    toml.write_bytes(
        b'\xef\xbb\xbfVersion = "1"\r\nbuiltin = false\r\n\r\n[Variables.Paid]\r\nVALUES = ["No", "Yes"]\r\n'
    )
    as_json.write_text(json.dumps({"version": 1, "builtin": False, "variables": {"paid": {"values": ["no", "yes"]}}}))
    assert load_model(toml).variables == load_model(as_json).variables
    assert list(load_model(toml).variables) == ["paid"]


def test_unrelated_variables_are_tracked_apart(tmp_path):
    path = tmp_path / "many.toml"
    path.write_text("version = 1\n" + "".join(f"variables.v{at}.values = [0, 1]\n" for at in range(40)))
    assert len(load_model(path).networks) == 41


def test_a_phrase_may_have_many_gaps():
    phrases = Phrases([("i ... " * 30 + "z", 1)])
    assert phrases.stated("i " * 14 + "z " + "i " * 40) == []
    assert [meaning for _, meaning in phrases.stated("i " * 30 + "z")] == [1]


_A = "version = 1\n[variables.a]\nvalues = [0, 1]\n"
_CHAIN = "".join(
    f"[variables.v{at}]\nvalues = [0, 1]\nparents = 'previous.v{(at + 1) % 12}'\ntable.'*' = [1, 0]\n"
    for at in range(12)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[variables.a]\nvalues = [0, 1]", "expected `version = 1` at the top, found none"),
        ("version = 2\nnewer = 1", "expected `version = 1` at the top, found 2"),
        ("version = ", "Invalid value"),
        (_A + "priors = [1, 0]", "variables.a: unknown key 'priors': did you mean 'prior'"),
        (_A + "prior = [0.5, 0.2]", "variables.a.prior: the chances add up to 0.7"),
        (_A + "prior = [1]", "variables.a.prior: expected 2 chances"),
        (_A + "prior = [nan, 1]", "variables.a.prior[0]"),
        (_A + "table.0 = [1, 0]", "variables.a.table: no row for '1'"),
        (_A + "table.'0, 1' = [1, 0]", "the row '0, 1' should name 1 values"),
        (_A + "table.2 = [1, 0]", "variables.a.table: unknown value '2'"),
        (_A + "parents = ['b']", "variables.a.parents: unknown variable 'b'"),
        (_A + "parents = ['issue_resolved']", "`parents` needs a `table`"),
        (_A + "parents = ['a']\ntable.'*' = [1, 0]", "the parents form a circle: a → a"),
        (_A + "after.cancle = 1", "unknown action 'cancle': did you mean 'cancel'"),
        (_A + "after.cancel = { 0 = 'x' }", "variables.a.after.cancel.0"),
        (_A + "phrases.2 = ['two']", "variables.a.phrases: unknown value '2'"),
        (_A + "phrases.1 = ['...']", "a phrase needs some words"),
        (_A + "[slots.a]\nkind = 'date'", "the name 'a' is taken"),
        ("version = 1\nvariables.a.values = ['x', 'X']", "variables.a.values: an entry is there twice"),
        ("version = 1\nslots.a.kind = 'colour'", "slots.a.kind"),
        ("version = 1\ntools.t.does = 'refnud'", "tools.t.does: unknown action 'refnud'"),
        ("version = 1\ntools.t.pending.rc = 1", "`pending` needs `success`"),
        ("version = 1\n" + _CHAIN, "4096 joint states"),
    ],
)
def test_a_broken_file_is_refused(text, message, tmp_path):
    path = tmp_path / "broken.toml"
    path.write_text(text)
    with pytest.raises(ConfigError, match=re.escape(message)) as error:
        load_model(path)
    assert str(path) in str(error.value)
