"""The replay, the weights, the fit and the gate, on made-up scores."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlos import Candidate, ConfigError, InputError, Span
from dlos.audit import Grounds
from dlos.learn.comparison import preview
from dlos.learn.figures import paired
from dlos.learn.gate import propose
from dlos.learn.lessons import Lesson, Lessons, folds
from dlos.learn.replay import KEYS, Knobs, Stored
from dlos.policy import Policy
from dlos.policy.learned import Learned
from dlos.settings import Settings
from dlos.types import CODES, DECISIONS, VALUE_KINDS, Scores

DEFAULT = Policy(Settings())
LENIENT = {"severity": {"unsupported": "PASS"}}


def fault(code, kind, confidence):
    return "fact", Candidate(code=code, kind=kind, confidence=confidence, span=Span(0, 0), message="")


def rule(policy, grounds):
    return policy.rule("", grounds.candidates, grounds.scores, grounds.claims, grounds.failed)


def traffic(count, team, seed=0, noise=0):
    """Checks labelled by a team with these settings."""
    rng, policy, lessons = random.Random(seed), Policy(Settings(**team)), []
    for at in range(count):
        code = rng.choice(["unsupported", "refuted", "miscalculation", "record-conflict"])
        faults = [fault(code, rng.choice(VALUE_KINDS), rng.random() ** 0.5)] * (rng.random() < 0.7)
        grounds = Grounds(faults, Scores(rng.random(), rng.random()), True, False, {})
        label = rng.choice(DECISIONS) if rng.random() < noise else rule(policy, grounds).decision
        lessons.append(Lesson(f"c{at}", f"talk{at // 2}", label, grounds, "model"))
    return lessons


def accuracy(proposal, lessons):
    policy = Policy(Settings(), Learned.load(proposal.policy))
    return np.mean([rule(policy, one.grounds).decision == one.expected for one in lessons])


shares = st.one_of(
    st.floats(0, 1), st.integers(0, 20).map(lambda n: n / 20), st.integers(0, 9999).map(lambda n: n / 1e4)
)
scores = st.builds(Scores, *[st.none() | shares] * 3)
faults = st.builds(fault, st.sampled_from(CODES[:5]), st.sampled_from(VALUE_KINDS), shares)
grounds = st.builds(Grounds, st.lists(faults, max_size=4), scores, st.booleans(), st.booleans(), st.just({}))
keys = st.sampled_from([*CODES[:5], *KEYS[:20]])
thresholds = shares.filter(bool)


@st.composite
def policies(draw):
    low, high = sorted((draw(thresholds), draw(thresholds)))
    full = {
        "severity": draw(st.dictionaries(keys, st.sampled_from(DECISIONS))),
        "cutoff": draw(st.dictionaries(keys, shares)),
        "weights": draw(st.dictionaries(st.sampled_from(["fcs", "rcs", "sas"]), shares)),
        **draw(st.sampled_from([{}, {"rewrite_from": low, "block_from": high}, {"block_from": max(high, 0.2)}])),
    }
    return draw(st.sampled_from([full, full | {"rewrite_from": min(low, 0.2)}]))


@given(st.lists(grounds, max_size=6), policies(), st.sampled_from(DECISIONS))
def test_the_replay_gives_exactly_what_the_policy_gives(checks, given_settings, on_error):
    policy = Policy(Settings(**given_settings, on_error=on_error))
    rulings, stored, knobs = [rule(policy, one) for one in checks], Stored.of(checks), Knobs.of(policy.settings)
    assert [DECISIONS[at] for at in stored.decide(knobs)] == [ruling.decision for ruling in rulings]
    for one, hri, ruling in zip(checks, stored.hri(knobs), rulings, strict=True):
        assert hri == ruling.hri or (one.failed and hri < ruling.hri)


@settings(max_examples=40)
@given(policies(), policies())
def test_the_users_settings_beat_any_learned_policy_and_the_mix_is_valid(own, learned):
    mixed = Learned.load(Learned(**learned).dump()).under(Settings(**own))
    assert Settings(**dict(mixed)).rewrite_from <= mixed.block_from
    for name in own.keys() & {"rewrite_from", "block_from"}:
        assert getattr(mixed, name) == own[name]
    assert mixed.weights.model_dump() == {"fcs": 0.4, "rcs": 0.3, "sas": 0.3} | learned["weights"] | own["weights"]
    for name in ("severity", "cutoff"):
        alone = [getattr(Knobs.of(Settings(**table)), name) for table in (own, learned)]
        is_own = [key in own[name] or key.split(".")[0] in own[name] for key in KEYS]
        assert (getattr(Knobs.of(mixed), name) == np.where(is_own, *alone)).all()


def test_a_newer_or_broken_document_is_refused():
    with pytest.raises(ConfigError, match="upgrade DLOS"):
        Learned.load({"format": 2})
    with pytest.raises(ConfigError, match="broken: api_key"):
        Learned.load({"format": 1, "api_key": "x"})


@pytest.mark.parametrize(
    "team",
    [
        LENIENT,
        {"severity": {f"{c}.{k}": "BLOCK" for c in ("refuted", "miscalculation") for k in ("money", "number", "date")}},
        {"cutoff": dict.fromkeys(CODES, 0.8)},
        {"block_from": 0.42},
        {"weights": {"fcs": 0.1, "rcs": 0.8, "sas": 0.1}, "block_from": 0.44},
    ],
)
def test_a_teams_policy_is_recovered_from_noisy_labels(team):
    proposal, fresh = propose(Lessons.of(traffic(400, team, noise=0.1)), DEFAULT), traffic(1000, team, seed=1)
    default = np.mean([rule(DEFAULT, one.grounds).decision == one.expected for one in fresh])
    assert proposal.accepted
    assert accuracy(proposal, fresh) - default >= 0.8 * (1 - default)


def test_the_change_is_the_smallest_and_the_report_names_what_it_changes():
    lessons = traffic(200, LENIENT)
    proposal = propose(Lessons.of(lessons), DEFAULT, listed=500)
    assert proposal.policy == {"format": 1, **LENIENT}
    wrong = {one.id for one in lessons if rule(DEFAULT, one.grounds).decision != one.expected}
    assert {change.check_id for change in proposal.changes} == wrong
    assert [tuple(dict(shift).values()) for shift in proposal.shifts] == [("REWRITE", "PASS", len(wrong))]
    before = proposal.before.accuracy
    assert before.low < before.value == 1 - len(wrong) / 200 < before.high


def test_money_is_not_let_pass_without_labels_on_money():
    lessons = [one for one in traffic(300, LENIENT) if all(c.kind != "money" for _, c in one.grounds.candidates)]
    severity = propose(Lessons.of(lessons), DEFAULT).policy["severity"]
    assert severity == {f"unsupported.{kind}": "PASS" for kind in ("date", "number", "text")}


def test_learning_builds_on_the_active_policy_and_leaves_the_users_keys_alone():
    team = {"severity": {"unsupported": "PASS", "miscalculation": "BLOCK", "record-conflict": "REWRITE"}}
    current = Policy(Settings(severity={"miscalculation": "REWRITE"}, block_from=0.5), Learned(**LENIENT), 4)
    proposal = propose(Lessons.of(traffic(200, team)), current)
    assert (proposal.accepted, proposal.base) == (True, 4)
    assert proposal.policy == {"format": 1, "severity": {"unsupported": "PASS", "record-conflict": "REWRITE"}}


def relabelled(lessons, odds):
    rng = random.Random(0)
    return [one._replace(expected=rng.choices(DECISIONS, odds)[0]) for one in lessons]


@pytest.mark.parametrize(
    ("lessons", "reason"),
    [
        ([], "too little"),
        (traffic(29, LENIENT), "too little"),
        ([one._replace(conversation="one") for one in traffic(200, LENIENT)], "200 from 1 (without a conversation_id"),
        (relabelled(traffic(200, {}), (1, 0, 0)), "one-sided"),
        (relabelled(traffic(200, {}), (0, 1, 1)), "one-sided"),
        (relabelled(traffic(200, {}), (1, 1, 1)), "random labels"),
        (relabelled(traffic(200, {}), (8, 1, 1)), "random labels"),
        (traffic(200, {}), "no change"),
    ],
)
def test_the_gate_says_why_it_refuses(lessons, reason):
    proposal = propose(Lessons.of(lessons), DEFAULT)
    assert not proposal.accepted
    assert reason in proposal.reasons[0]


def test_corrections_without_confirmations_are_one_sided():
    lessons = traffic(300, {"severity": {"unsupported": "PASS", "refuted": "BLOCK"}})
    wrong = [one for one in lessons if rule(DEFAULT, one.grounds).decision != one.expected]
    assert "confirm" in propose(Lessons.of(wrong), DEFAULT).reasons[0]


def test_one_conversation_cannot_carry_a_change():
    lessons = traffic(200, LENIENT)
    lessons = [
        one if rule(DEFAULT, one.grounds).decision == one.expected else one._replace(conversation="long")
        for one in lessons
    ]
    proposal = propose(Lessons.of(lessons), DEFAULT)
    assert (proposal.policy["severity"], proposal.gain.value) == (LENIENT["severity"], 0)
    assert "could be chance" in proposal.reasons[0]


def test_one_conversation_cannot_add_a_change_to_a_good_one():
    odd = Grounds([fault("self-contradiction", "text", 0.9)], Scores(), True, False, {})
    lessons = traffic(200, LENIENT) + [Lesson("", "long", "BLOCK", odd, "model")] * 6
    proposal = propose(Lessons.of(lessons), DEFAULT)
    assert (proposal.accepted, proposal.policy["severity"]) == (True, LENIENT["severity"])


def test_a_rare_preference_is_learned_as_a_class():
    wrong = [("refuted", "money"), ("refuted", "date"), ("miscalculation", "number"), ("self-contradiction", "date")]
    blocked = [Grounds([fault(code, kind, 0.9)], Scores(), True, False, {}) for code, kind in wrong]
    others = [one for one in traffic(300, {}) if not any(c.code in dict(wrong) for _, c in one.grounds.candidates)]
    lessons = others + [Lesson("", f"rare{at}", "BLOCK", one, "model") for at, one in enumerate(blocked)]
    proposal = propose(Lessons.of(lessons), DEFAULT)
    assert (proposal.accepted, proposal.policy["severity"]["miscalculation.money"]) == (True, "BLOCK")


def test_the_budget_holds_back_a_change_that_blocks_good_replies():
    lessons = traffic(400, {"severity": {"unsupported": "PASS", "refuted": "BLOCK"}})
    blocked = [at for at, one in enumerate(lessons) if one.expected == "BLOCK" and "refuted" in repr(one.grounds)]
    for at in blocked[::4]:
        lessons[at] = lessons[at]._replace(expected="PASS")
    loose, tight = (propose(Lessons.of(lessons), DEFAULT, budget=budget) for budget in (0.2, 0.01))
    assert (loose.accepted, loose.policy["severity"]["refuted"]) == (True, "BLOCK")
    assert tight.policy["severity"]["unsupported"] == "PASS"
    assert tight.after.false_blocks.value < loose.after.false_blocks.value
    assert tight.accepted == (tight.after.false_blocks.value <= 0.01)


def test_a_policy_over_the_budget_is_refused():
    current = Policy(Settings(severity={"record-conflict": "BLOCK"}, cutoff={"record-conflict": 0.5}, block_from=0.5))
    lessons = Lessons.of(traffic(200, {"severity": {"unsupported": "PASS", "record-conflict": "PASS"}}))
    assert "over the budget of 1.0%" in propose(lessons, current, budget=0.01).reasons[-1]


def as_logged(lessons, reviewed):
    """A tenth of the passes is offered, and `reviewed(lesson)` says which labels are kept."""
    rng = random.Random(0)
    for one in lessons:
        chance = 0.1 if rule(DEFAULT, one.grounds).decision == "PASS" else 1.0
        margin = abs(max((c.confidence - 0.5 for _, c in one.grounds.candidates), default=1))
        one = one._replace(offer_chance=chance, offered=rng.random() < chance, margin=margin)
        yield one if reviewed(one) else one._replace(expected=None)


@pytest.mark.parametrize(
    "reviewed",
    [lambda one: True, lambda one: one.offered, lambda one: one.offered and (one.margin < 0.2 or one.id[-1] in "012")],
)
def test_weighted_figures_stand_for_all_traffic(reviewed):
    lessons = traffic(6000, LENIENT)
    truth = np.mean([rule(DEFAULT, one.grounds).decision == one.expected for one in lessons])
    shown = preview(Lessons.of(as_logged(lessons, reviewed)), Settings(), None, None)
    assert shown.current.figures.accuracy.value == pytest.approx(truth, abs=0.02)


def test_the_top_of_the_queue_does_not_speak_for_confident_findings():
    lessons = traffic(3000, {"cutoff": {"unsupported": 0.7}})
    proposal = propose(Lessons.of(as_logged(lessons, lambda one: one.offered and one.margin < 0.2)), DEFAULT)
    assert (proposal.accepted, proposal.policy) == (True, {"format": 1, "cutoff": {"unsupported": 0.7}})
    assert proposal.coverage < 0.5


@given(st.lists(st.integers(0, 40), min_size=1))
def test_a_conversation_is_never_split_between_folds(conversations):
    assert len(set(zip(conversations, folds(np.array(conversations)), strict=True))) == len(set(conversations))


def test_the_paired_test_counts_conversations():
    ones = np.ones(6)
    assert paired(ones, ones, np.arange(6)).chance == pytest.approx(1 / 128, abs=0.003)
    assert paired(ones, ones, np.zeros(6, int)).chance == pytest.approx(1 / 4, abs=0.02)
    many = np.repeat([1.0, -1.0], [216, 184])
    assert paired(many, np.ones(400), np.arange(400)).chance == pytest.approx(0.0548, abs=1e-4)


def test_conversations_that_gain_alike_still_leave_an_interval():
    gain = paired(np.tile([1.0, 0, 0], 14), np.ones(42), np.arange(42) // 3)
    assert (gain.low, gain.value, gain.high) == pytest.approx((0.19, 0.33, 0.48), abs=0.01)


@given(st.lists(grounds, max_size=8), st.integers(1, 100), st.integers(1, 100))
def test_a_previews_bins_give_its_decisions(checks, one, other):
    low, high = sorted((one / 100, other / 100))
    shown = preview(Lessons.of(Lesson("", "", "PASS", g, "") for g in checks), Settings(), low, high)
    moved, counts = Policy(Settings(rewrite_from=low, block_from=high)), dict.fromkeys(DECISIONS, 0)
    for part in shown.bins:
        counts[max(part.least, moved.decision(part.hri), key=DECISIONS.index)] += part.checks
    decided = [rule(moved, g).decision for g in checks]
    assert counts == shown.previewed.decisions == {name: decided.count(name) for name in DECISIONS}


def test_crossed_thresholds_cannot_be_previewed():
    with pytest.raises(InputError, match="above block_from"):
        preview(Lessons.of([]), Settings(), 0.6, 0.3)
