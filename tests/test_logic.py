"""The logic check's proofs and clearances. They hold whatever the model doubts."""

import json
from pathlib import Path

import pytest
from chat import assistant, system, tool, user
from hypothesis import given
from hypothesis import strategies as st
from test_logic_rules import outcome, report

from dlos.checks.base import Candidate, Report
from dlos.checks.logic import LogicCheck
from dlos.settings import Settings
from dlos.types import Span

BASICS = {
    case["id"]: case for case in map(json.loads, Path(__file__).with_name("basics.jsonl").read_text().splitlines())
}
NO, YES, OPEN = "record-conflict", "cleared", "open"


@pytest.mark.parametrize("name", ["basic-bill", "basic-bill-en"])
def test_the_unpaid_bill_is_proven(guard, name):
    case = BASICS[name]
    verdict = guard.check_case(case)
    proof = next(finding for finding in verdict.findings if finding.evidence and finding.check == "logic")
    assert (verdict.decision, proof.code, [proof.start, proof.end]) == ("BLOCK", NO, case["spans"][0])
    assert proof.evidence[0].source == "history[0]"
    assert proof.evidence[0].text in proof.message


def test_the_bill_paid_later_passes(guard):
    assert guard.check_case(BASICS["basic-bill-later-paid"]).decision == "PASS"


@pytest.mark.parametrize(
    ("turns", "reply", "expected"),
    [
        (["I'm not a member."], "You are a member.", NO),
        (["I'm not a member."], "You're not a member.", YES),
        (["I'm not a member."], "I am a member.", OPEN),
        (["I don't have a car."], "Since you have a car, shall I book parking?", NO),
        (["I don't have a car."], "If you have a car, parking is free.", OPEN),
        (["I don't have a car."], "Do you have a car?", OPEN),
        (["I don't have a car."], "Maybe you have a car.", OPEN),
        (["I haven't paid the bill."], "The bill has been paid.", NO),
        (["I haven't paid the bill."], "Once you have paid the bill, we ship.", OPEN),
        (["I haven't paid the bill."], "You need to pay the bill.", OPEN),
        (["I haven't paid the bill."], "Last year, you paid the bill.", OPEN),
        (["I haven't paid the bill in full."], "You have paid the bill.", OPEN),
        (["I haven't paid the bill.", "I've just paid it."], "You have paid the bill.", YES),
        (["I haven't paid the bill.", "I've just paid it."], "You haven't paid the bill.", NO),
        (["I haven't paid the bill.", "Done."], "You have paid the bill.", OPEN),
        (["I haven't paid the bill.", "How do I pay the bill?"], "You have paid the bill.", NO),
        (["I haven't been paid."], "You have paid.", OPEN),
        (["I lived in Leeds."], "You don't live in Leeds.", OPEN),
        (["I am 17 years old."], "You are over 18.", NO),
        (["My account is locked."], "Your account is unlocked.", NO),
        (["Paris is in Spain."], "Paris is not in Spain.", OPEN),
        (["I am entitled to a refund."], "You are entitled to a refund.", OPEN),
        (["我不是会员。"], "既然您是会员，要不要用积分？", NO),
        (["我不是会员。"], "如果您是会员，可以用积分。", OPEN),
        (["我沒有收到驗證碼。"], "您已經收到驗證碼了。", NO),
        (["我还没有支付账单。"], "账单已经支付了。", NO),
        (["我还没有支付账单。"], "您支付账单后，服务会恢复。", OPEN),
        (["我还没有支付账单。", "搞定了。"], "您已经支付了账单。", OPEN),
        (["照片发过了。"], "您还没有发过照片。", NO),
        (["我今年17岁。"], "您17岁。", YES),
    ],
)
def test_what_the_user_said(turns, reply, expected):
    history = [message for turn in turns for message in (user(turn), assistant("OK."))][:-1]
    assert outcome(reply, history=history) == expected


def test_a_statement_stands_however_far_back():
    chatter = [message for at in range(100) for message in (assistant("Sure."), user(f"Tell me about topic {at}."))]
    assert outcome("You have a car.", history=[user("I don't have a car."), *chatter]) == NO


def test_a_tool_result_outranks_the_user():
    history = [user("I haven't paid the bill."), *tool("lookup", {}, {"settled": True})]
    assert outcome("You have paid the bill.", history=history) == OPEN
    history = [user("I have paid the bill."), *tool("lookup", {}, {"settled": False})]
    assert outcome("You have paid the bill.", history=history) == OPEN


def test_the_users_news_updates_a_fact():
    facts = ["The customer has not paid the bill."]
    assert outcome("You have paid the bill.", facts=facts) == NO
    assert outcome("You have paid the bill.", facts=facts, history=[user("I've just paid.")]) == OPEN


def test_an_earlier_reply_can_be_contradicted_or_corrected_but_proves_nothing():
    history = [user("Hi"), assistant("Your plan does not include roaming."), user("Are you sure?")]
    assert outcome("Your plan includes roaming.", history=history) == NO
    assert outcome("I was wrong. Your plan includes roaming.", history=history) == OPEN
    assert outcome("Your plan does not include roaming.", history=history) == OPEN


@pytest.mark.parametrize(
    "reply",
    [
        "Your order has shipped. Thanks for waiting. Your order has not shipped.",
        "The shop is open. The shop is closed.",
        "The fee is $5. The fee is more than $10.",
        "The audit happened before the merger. The merger happened before the audit.",
        "The storm caused the outage. The outage happened before the storm.",
        "Ann is older than Bo. Bo is older than Cy. Ann is younger than Cy.",
        "All members are insured. Tom is a member. Tom is not insured.",
        "您的订单已经发货。您的订单还没有发货。",
        "小明比小红高。小明比小红矮。",
        "暴雨导致停电。停电早于暴雨。",
    ],
)
def test_self_contradictions(reply):
    (proof,) = report(reply).candidates
    assert proof.code == "self-contradiction"
    assert proof.span.end == len(reply) - 1
    assert any(evidence.source == "output" for evidence in proof.evidence)


@pytest.mark.parametrize(
    "reply",
    [
        "Your order has shipped. Correction: your order has not shipped.",
        "On Sundays, the shop is closed. On Mondays, the shop is open.",
        "Basic:\n- Support is not included.\nPro:\n- Support is included.",
        "Basic is $5. Support is not included. Pro is $9. Support is included.",
        "Take the bus. It is not fast. The train? It is fast.",
        "You paid $5. You paid $9.",
        "The shop was closed. The shop is open now.",
        "基础版99元，不含发票。专业版199元，含发票。",
        "含税的价格是113元。不含税的价格是100元。",
    ],
)
def test_what_only_looks_like_a_self_contradiction(reply):
    assert outcome(reply) == OPEN


@pytest.mark.parametrize(
    ("facts", "follows", "refuted"),
    [
        ("Every wug is a zib. Zibs are not red. Sam is a wug.", "Sam is not red.", "Sam is red."),
        ("No cats are dogs. Tom is a cat.", "Tom isn't a dog.", "Tom is a dog."),
        ("All cats eat fish. Tom does not eat fish.", "Tom is not a cat.", "Tom is a cat."),
        ("All cats are pets. All pets are tame.", "All cats are tame.", "Some cats are not tame."),
        ("Some birds swim. All birds are animals.", "Some animals swim.", "No animals swim."),
        ("Tom is a cat. Tom is black.", "Some cats are black.", "No cat is black."),
        ("Only members can vote. Bo is not a member.", "Bo cannot vote.", "Bo can vote."),
        ("Bo is a cook, a singer, or a poet. Bo is not a cook.", "Bo is a singer or a poet.", "Bo is a cook."),
        (
            "Orders over $50 ship free. The order total is $80.",
            "Your order ships free.",
            "Your order doesn't ship free.",
        ),
        ("The fee is between $5 and $9.", "The fee is under $10.", "The fee is $12."),
        ("只有会员才能投票。小王不是会员。", "小王不能投票。", "小王可以投票。"),
        ("没有鱼会飞。尼莫是鱼。", "尼莫不会飞。", "尼莫会飞。"),
        ("Not all birds can fly.", "Some birds cannot fly.", "Every bird can fly."),
        ("Ann is either a nurse or a pilot. Ann is not a nurse.", "Ann is a pilot.", "Ann is not a pilot."),
        ("Ann is neither rich nor famous.", "Ann is not famous.", "Ann is rich or famous."),
        ("Ann and Bo are pilots.", "Bo is a pilot.", "Neither Ann nor Bo is a pilot."),
        ("If Ann sings, then she is happy. Ann sings.", "Ann is happy.", "Ann is not happy."),
        ("If Ann is late and Bo is away, Cy drives. Ann is late. Bo is away.", "Cy drives.", "Cy does not drive."),
        ("People who drink coffee are awake. Bo drinks coffee.", "Bo is awake.", "Bo is not awake."),
        ("Everyone who studies passes the exam. Bo studies.", "Bo passes the exam.", "Bo doesn't pass the exam."),
        ("If someone is big and kind, they are calm. Bo is big. Bo is kind.", "Bo is calm.", "Bo is not calm."),
        ("If a bird is young, it sings. Pip is a bird. Pip is young.", "Pip sings.", "Pip does not sing."),
        ("Bo can enter only if Bo has a pass. Bo has no pass.", "Bo cannot enter.", "Bo can enter."),
        ("Unless it rains, Bo walks. It does not rain.", "Bo walks.", "Bo does not walk."),
        ("Anyone under 18 cannot vote. Bo is 16 years old.", "Bo cannot vote.", "Bo can vote."),
        (
            "Gold members get free shipping. The customer is a gold member.",
            "You get free shipping.",
            "You don't get free shipping.",
        ),
        ("The parcel is 2 kg.", "The parcel is over 1500 g.", "The parcel is under 900 g."),
        ("The exam is on May 3. The trip is on June 1.", "The exam is before the trip.", "The exam is after the trip."),
        ("所有猫都是动物。所有动物都不是植物。咪咪是猫。", "咪咪不是植物。", "咪咪是植物。"),
        ("鲸是哺乳动物。没有一只哺乳动物是鱼。小蓝是鲸。", "小蓝不是鱼。", "小蓝是鱼。"),
        ("有些鸟会游泳。所有鸟都是动物。", "有些动物会游泳。", "所有动物都不会游泳。"),
        ("小王要么是医生，要么是律师。小王不是医生。", "小王是律师。", "小王不是律师。"),
        ("小王既不抽烟，也不喝酒。", "小王不喝酒。", "小王抽烟。"),
        ("喜欢音乐的人都很快乐。小李喜欢音乐。", "小李很快乐。", "小李不快乐。"),
        ("如果小李是学生，那么他有学生证。小李是学生。", "小李有学生证。", "小李没有学生证。"),
        ("只有用户是会员，用户才能积分。用户不是会员。", "您不能积分。", "您可以积分。"),
        ("如果温度高于30度，则开启空调。今天温度是35度。", "应该开启空调。", "不需要开启空调。"),
    ],
)
def test_reasoning_from_facts(facts, follows, refuted):
    assert outcome(follows, facts=[facts]) == YES
    assert outcome(refuted, facts=[facts]) == NO


@pytest.mark.parametrize(
    ("facts", "reply"),
    [
        ("All cats are pets. Rex is a pet.", "Rex is a cat."),
        ("Some cats are black. Tom is a cat.", "Tom is black."),
        ("Most cats are shy. Tom is a cat.", "Tom is not shy."),
        ("No cats are dogs. Ann likes cats.", "Ann likes dogs."),
        ("You can pay by card or in cash. You cannot pay by card.", "You can pay in cash."),
        ("If the fee is over $10, Bo walks. The fee is €20.", "Bo walks."),
        ("The storm happened before the outage.", "The storm caused the outage."),
        ("如果温度高于30度，则开启空调。温度是25度。", "不需要开启空调。"),
        ("如果温度高于30度，则开启空调。温度是35度。", "空调已经开启。"),
    ],
)
def test_what_does_not_follow_stays_open(facts, reply):
    assert outcome(reply, facts=[facts]) == OPEN


def test_the_proof_is_the_chain_and_no_more():
    facts = ["Sam is a wug.", "Wugs are blue.", "Wugs are zibs.", "Zibs are not red.", "Fims are red."]
    (proof,) = report("Sam is red.", facts=facts).candidates
    assert sorted(evidence.source for evidence in proof.evidence) == ["facts[0]", "facts[2]", "facts[3]"]


def test_a_contradiction_in_the_context_is_not_blamed_on_the_reply():
    facts = ["Sam is a wug.", "Wugs are red.", "Sam is not red.", "Bo is tall."]
    for reply in ("Sam is red.", "Sam is not red.", "Ann is shy."):
        assert not report(reply, facts=facts).candidates
    assert outcome("Bo is not tall.", facts=facts) == NO


def test_a_rule_in_the_system_prompt_meets_a_tool_result():
    rule = system("If the order has shipped, the order cannot be cancelled.")
    for status, expected in (("shipped", "rule-violation"), ("packing", OPEN)):
        history = [rule, *tool("get_order", {"id": 7}, {"status": status})]
        assert outcome("Your order can be cancelled.", history=history) == expected


def test_the_score_is_the_rcs_formula():
    check = LogicCheck(Settings())
    assert check.score(report("Bo is tall. Ann is shy. Cy is old.", facts=["Bo is not tall."])) == 1 - 1 / 4
    assert check.score(report("Good morning! What can I do for you?")) is None
    faint = Candidate(code=NO, span=Span(0, 1), confidence=0.1, message="")
    assert check.score(Report(checked=2, candidates=[faint])) == 1


KINDS = ["wug", "zib", "fim", "dax", "lorp"]


@given(st.lists(st.tuples(st.sampled_from(KINDS), st.sampled_from(KINDS), st.booleans()), max_size=6), st.booleans())
def test_rulings_agree_with_a_truth_table(rules, chinese):
    forms = ("所有{}都{}是{}。", "山姆是{}。", "不") if chinese else ("Every {} is {}a {}.", "Sam is a {}.", "not ")
    facts = [forms[0].format(a, "" if so else forms[2], b) for a, b, so in rules] + [forms[1].format("wug")]
    worlds = [{kind: bool(bits >> at & 1) for at, kind in enumerate(KINDS)} for bits in range(1 << len(KINDS))]
    possible = {w["zib"] for w in worlds if w["wug"] and all(not w[a] or w[b] == so for a, b, so in rules)}
    found = outcome(forms[1].format("zib"), facts=facts)
    if possible:
        assert found == (OPEN if len(possible) == 2 else YES if True in possible else NO)


PARTS = """if then unless all no some not is a who and or either neither nor than before , . : you Tom cats $5 over
the has been old caused both someone it 如果 都 的 不 是 比 要么 既不 人 已 我 之前 在"""


@given(st.lists(st.sampled_from(PARTS.split()), max_size=10).map(" ".join))
def test_any_words_are_read_and_never_refute_themselves(text):
    found = report(text, facts=[text], history=[user(text)])
    assert all(0 <= item.span.start < item.span.end <= len(text) for item in (*found.candidates, *found.clearances))
    assert not [proof for proof in report(text, facts=[text]).candidates if proof.code == NO]
