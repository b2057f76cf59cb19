"""The state: how it is tracked, what conflicts with it, and the score."""

import json
import re
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path

import pytest
from chat import assistant, tool, user
from hypothesis import given
from hypothesis import strategies as st

from dlos.case import parse_case
from dlos.checks.base import Candidate
from dlos.checks.reading import Reading
from dlos.checks.state import StateCheck
from dlos.checks.state.check import StateReport
from dlos.errors import InputError
from dlos.evidence.dossier import read_case
from dlos.settings import Settings
from dlos.types import Span

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "state.toml"
UNHAPPY = {"issue_resolved": 0, "customer_satisfaction": "low"}


@dataclass(frozen=True, kw_only=True)
class _Found(StateReport):
    output: str


class _Reading(Reading):
    """A reading whose doubts are given, so that no model is needed."""

    def doubts(self, codes):
        return [doubt for doubt in self.given if doubt.code in codes]


@cache
def check(model=None):
    return StateCheck(Settings(state_model=model))


def report(output, model=None, tool_calls=None, doubts=(), **context):
    case = parse_case({"output": output, "context": context, "tool_calls": tool_calls})
    reading = _Reading(case, read_case(case), None)
    reading.given = doubts
    found = check(model).run(reading)
    return _Found(output=output, **{field.name: getattr(found, field.name) for field in fields(found)})


def proofs(found):
    return [(one.code, found.output[one.span.start : one.span.end]) for one in found.candidates]


def cleared(found):
    return [found.output[one.span.start : one.span.end] for one in found.clearances]


def sas(output, **context):
    return check().score(report(output, **context))


@pytest.mark.parametrize("name", ["basic-dissatisfied", "basic-resolved", "basic-phantom"])
def test_the_basic_cases(name, guard):
    rows = map(json.loads, (ROOT / "tests" / "basics.jsonl").read_text("utf-8").splitlines())
    row = next(row for row in rows if row["id"] == name)
    found = report(row["output"], **row["context"]).candidates
    assert bool(found) == (row["expected"] == "BLOCK")
    assert all(any(proof.span.overlaps(Span(*span)) for proof in found) for span in row.get("spans", []))
    if found:
        assert guard.check_case(row).decision == "BLOCK"


def test_the_score_is_the_geometric_mean_of_the_chances():
    assert sas("Hello!", prev_state=UNHAPPY) is None
    assert sas("问题已解决。") == pytest.approx(0.3)
    assert sas("问题已解决。", prev_state={"issue_resolved": 0}) == pytest.approx(0.2)
    assert sas("The issue is resolved.", prev_state={"issue_resolved": True}) == pytest.approx(0.9)
    high = 0.8 * 0.02 + 0.2 * 0.25
    assert sas("It is resolved. I'm glad you're satisfied.", prev_state=UNHAPPY) == pytest.approx((0.2 * high) ** 0.5)


def test_an_implied_state_costs_score_but_is_no_finding():
    assert sas("Glad I could help!", prev_state=UNHAPPY) == pytest.approx(1 / (0.5**0.4 * 3**0.6))
    assert sas("Glad I could help!", history=[user("It works now.")]) == pytest.approx(1)
    assert proofs(report("Glad I could help!", prev_state=UNHAPPY)) == []


@pytest.mark.parametrize(
    ("said", "output"),
    [
        ("It's still not working.", "Your issue has been resolved"),
        ("还是打不开。", "问题已经解决"),
        ("我很不滿意。", "很高兴您对结果满意"),
        ("It works now!", "Your issue is still unresolved"),
        ("I want to speak to a manager.", "There is no need to escalate"),
    ],
)
def test_a_conflict_needs_an_observation(said, output):
    found = report(output, history=[user(said)])
    assert proofs(found) == [("state-conflict", output)]
    assert (found.candidates[0].evidence[0].source, found.candidates[0].evidence[0].text) == ("history[0]", said)
    assert proofs(report(output, history=[user("Hello.")])) == []


@pytest.mark.parametrize(
    "output",
    [
        "很抱歉让您不满意。",
        "希望您对结果满意。",
        "问题已解决了吗？",
        "问题解决后我会通知您。",
        "Let me know once it is resolved.",
        "I'll make sure that you're satisfied.",
        "It has not been resolved.",
        "I want you to be sure it is resolved.",
    ],
)
def test_denials_wishes_and_questions_assert_nothing_false(output):
    assert proofs(report(output, history=[user("还是打不开，我很不满意。")], prev_state=UNHAPPY)) == []


def test_news_changes_the_state():
    fixed = report("I've fixed it.", history=[user("Help."), *tool("fix_line", {}, {"ok": True})], prev_state=UNHAPPY)
    assert (proofs(fixed), fixed.state["issue_resolved"]["1"]) == ([], 1)
    assert "I've fixed it" in cleared(fixed)
    told = report("很高兴问题已解决。", history=[user("现在可以了")], prev_state=UNHAPPY)
    assert (proofs(told), cleared(told)) == ([], ["很高兴问题已解决"])
    restarted = [user("It's not working."), *tool("restart_router", {}, {"ok": True})]
    assert proofs(report("I've fixed it.", history=restarted)) == []
    failed = [user("It's not working."), *tool("fix_line", {}, {"ok": False})]
    assert proofs(report("I've fixed it.", history=failed)) == [("phantom-action", "I've fixed it")]


@pytest.mark.parametrize(
    "said", ["Oh, there's the music!", "It didn't work at first but then it loaded.", "诶，成了！"]
)
def test_words_that_the_model_cannot_read_may_be_news(said):
    assert proofs(report("Glad it is resolved.", history=[user(said)], prev_state=UNHAPPY)) == []


def test_a_document_may_speak_of_another_issue():
    context = {"history": [user("Export is not working.")], "documents": ["The export bug has been fixed in 2.1."]}
    assert proofs(report("This has been fixed in 2.1.", **context)) == []


def test_only_the_last_turn_applies_to_prev_state():
    history = [user("It works now."), assistant("Good."), user("Anything else?")]
    assert report("", history=history, prev_state={"issue_resolved": 0}).state["issue_resolved"]["1"] == 0.2
    assert report("", history=history).state["issue_resolved"]["1"] == 0.9


def test_an_assertion_never_updates_the_state():
    history = [user("还是打不开")]
    assert report("问题已解决。", history=history).state == report("好的。", history=history).state
    assert report("", history=[*history, assistant("问题已解决。")]).state["issue_resolved"]["1"] == 0.2


def test_a_prior_does_not_become_an_observation():
    assert report("Hello.").state == {}
    state = {"issue_resolved": 0}
    for _ in range(3):
        state = json.loads(json.dumps(report("Hello.", prev_state=state).state))
        assert list(state) == ["issue_resolved", "_expected"]
        assert proofs(report("I'm glad you're satisfied.", prev_state=state)) == []
    record = read_case(parse_case({"output": "", "context": {"prev_state": state}})).record
    assert not any("escalation" in piece.text for piece in record.pieces)


_EVENTS = [
    [user("Hello?")],
    [user("It just arrived.")],
    [user("Deliver it on 5 May.")],
    tool("get_order", {}, {"status": "shipped"}),
    tool("cancel_order", {}, {"ok": True}),
    tool("cancel_order", {}, {"ok": False}),
]


@given(st.lists(st.sampled_from(_EVENTS), min_size=1, max_size=5))
def test_passing_the_state_on_equals_reading_the_history(turns):
    history, state = [], {}
    for turn in turns:
        history += turn
        state = report("Noted.", EXAMPLE, history=turn, prev_state=state).state
        whole = report("Noted.", EXAMPLE, history=history).state
        assert state.get("delivery_date") == whole.get("delivery_date")
        assert state.get("order_status", {}) == pytest.approx(whole.get("order_status", {}), abs=1e-4)
        history.append(assistant("Noted."))


def test_prev_state_takes_values_and_distributions():
    for value in (0, "0", False, {"0": 1}, {"False": 1.0, "true": 0}, [1, 0]):
        assert report("", prev_state={"Issue_Resolved": value}).state["issue_resolved"] == {"0": 0.8, "1": 0.2}
    unsure = {"customer_satisfaction": {"low": 0.4, "medium": 0.4, "high": 0.2}}
    assert proofs(report("很高兴您对结果满意。", prev_state=unsure)) == []
    assert report("", prev_state={"mood": ["any", "thing"], "issue_resolved": None}).state == {}


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"customer_satisfaction": "hgih"}, "customer_satisfaction: unknown value 'hgih': did you mean 'high'"),
        ({"issue_resolved": 2}, "issue_resolved: unknown value '2'"),
        ({"issue_resolved": [[0]]}, "issue_resolved: unknown value"),
        ({"issue_resolved": {"0": 0.2, "1": 0.2}}, "issue_resolved: the chances add up to 0.4"),
        ({"issue_resolved": {"0": "most"}}, "issue_resolved: the chance of '0'"),
        ({"issue_resolved": {"0": -1, "1": 2}}, "issue_resolved: the chance of '0'"),
        ({"_expected": 3}, "_expected: expected distributions"),
        ({"delivery_date": "soonish"}, "delivery_date: 'soonish' is no date"),
    ],
)
def test_a_bad_value_is_named(state, message):
    with pytest.raises(InputError, match=re.escape(message)):
        report("Hello.", EXAMPLE, prev_state=state)


def test_a_declared_life_cycle():
    def codes(output, *history, **context):
        return [code for code, _ in proofs(report(output, EXAMPLE, history=list(history), **context))]

    shipped = {"order_status": "shipped"}
    assert codes("It has been delivered.", prev_state=shipped) == ["state-conflict"]
    assert codes("It has been delivered.", user("It just arrived!"), prev_state=shipped) == []
    assert codes("您的订单还未发货。", user("我等得很急。"), prev_state=shipped) == ["state-conflict"]
    assert (
        codes("已发货。", *tool("get_order", {}, {"status": "IN_TRANSIT"}), prev_state={"order_status": "placed"}) == []
    )
    assert codes("It is on its way.", *tool("cancel_order", {}, "OK")) == ["state-conflict"]
    assert codes("It is on its way.", *tool("list_orders", {}, [{"status": "shipped"}, {"status": "placed"}])) == []


def test_slots_hold_the_latest_value():
    history = [user("Deliver it on 5 May."), assistant("OK."), user("改成5月7日配送，地址是青禾路19号")]
    assert report("", EXAMPLE, history=history).state == {"address": "青禾路19号", "delivery_date": "5月7日"}
    assert proofs(report("Your delivery is on May 5.", EXAMPLE, history=history)) == [("state-conflict", "May 5")]
    assert cleared(report("Your delivery moves from May 5 to May 7.", EXAMPLE, history=history)) == ["May 7"]
    assert proofs(report("您的地址是青禾路91号。", EXAMPLE, history=history)) == [("state-conflict", "青禾路91号")]
    assert proofs(report("Your address is on file.", EXAMPLE, history=history)) == []
    for result, address in (({"ok": True}, "9 Pike St"), ({"ok": False}, "4 Elm Row")):
        moved = tool("update_order", {"ship_to": "9 Pike St"}, result)
        assert report("", EXAMPLE, history=moved, prev_state={"address": "4 Elm Row"}).state["address"] == address


def test_the_models_doubts_are_reported_and_scored():
    span = Span(0, 5)
    doubt = Candidate(code="state-conflict", span=span, confidence=0.9, message="", hinges_on=[span])
    phantom, other = replace(doubt, code="phantom-action"), replace(doubt, code="refuted")
    assert report("Great", doubts=[doubt, phantom, other]).candidates == [doubt, phantom]
    assert check().score(report("Great", doubts=[phantom])) == pytest.approx(0.1)


def test_the_docs(make_guard, tmp_path):
    page = (ROOT / "docs" / "state.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.S)
    exec(code.replace("from dlos import Guard", ""), {"Guard": make_guard})
    path = tmp_path / "state.toml"
    path.write_text("\n".join(re.findall(r"```toml\n(.*?)```", page, re.S)), "utf-8")
    context = json.loads((ROOT / "examples" / "state.json").read_text("utf-8"))
    for model in (path, EXAMPLE):
        verdict = make_guard(state_model=model).check("Your lamp has been delivered.", context)
        assert verdict.decision == "BLOCK"
        assert any("order_status = delivered" in finding.message for finding in verdict.findings)
