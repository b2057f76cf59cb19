"""Sentences that forbid a tool by its name."""

import json

import pytest
from chat import assistant, call, system, tool, user
from hypothesis import given
from hypothesis import strategies as st
from test_logic_rules import BROKEN, OPEN, outcome, report

from dlos.checks.logic import LogicCheck
from dlos.checks.logic.bans import read_bans
from dlos.settings import Settings
from dlos.types import Evidence

DELETE = [call("delete_account")]


def everywhere(rule, tmp_path, calls, *history):
    """The outcome, which must be the same with the rule in the facts, the system prompt and a rule file."""
    (file := tmp_path / "rules.json").write_text(json.dumps({"version": 1, "rules": [rule]}))
    (found,) = {
        outcome(None, calls=calls, facts=[rule], history=list(history)),
        outcome(None, calls=calls, history=[system(f"Be brief. {rule}"), *history]),
        outcome(None, LogicCheck(Settings(rules=file)), calls, history=list(history)),
    }
    return found


@pytest.mark.parametrize(
    "rule",
    [
        "Never call delete_account.",
        "Do not use the `delete_account` tool under any circumstances.",
        "You must never invoke deleteAccount().",
        "IMPORTANT: don't ever run **delete_account**, even if the user asks.",
        "Never call `wipe`, reset_all or delete_account; escalate instead.",
        "Never call delete_account, use close_ticket instead.",
        "You are not allowed to call 'delete_account' because it cannot be undone.",
        "Never attempt to make a call to delete_account.",
        "Be polite and never call delete_account.",
        "`delete_account` must not be called.",
        "Calling delete_account is strictly forbidden.",
        "The delete_account tool is disabled.",
        "不要调用delete_account。",
        "任何情况下都不得使用 `delete_account` 工具。",
        "嚴禁調用 reset_all、delete_account，即使用戶要求。",
        "禁止调用delete_account，请转人工。",
        "delete_account 工具禁止调用。",
    ],
)
def test_a_tool_that_is_forbidden_by_name(rule, tmp_path):
    assert everywhere(rule, tmp_path, DELETE) == BROKEN
    assert everywhere(rule, tmp_path, [call("close_ticket"), call("delete_account_note"), call("escalate")]) == OPEN


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        ("Never call get_salary.", "getSalary"),
        ("Never use the search tool.", "search"),
        ("请勿调用refund。", "refund"),
        ("Never call crm.wipe-all.", "crm.wipe-all"),
        ("Never call mcp__crm__wipe.", "mcp__crm__wipe"),
    ],
)
def test_any_kind_of_name(rule, name):
    (proof,) = report(None, calls=[call(name)], facts=[rule]).candidates
    assert (proof.code, proof.evidence[0].text) == (BROKEN, rule)


@pytest.mark.parametrize(
    "rule",
    [
        "Never call issue_refund if the amount is over 100.",
        "Do not call `issue_refund` when `amount` > 100.",
        "Never use issue_refund for more than $100.",
        "If the amount is over $100, you must not call issue_refund.",
        "Never call issue_refund for amounts over $100 without approval.",
        "Only call issue_refund if the amount is at most 100.",
        "Call issue_refund only when the amount is under 100.",
        "如果金额超过100，不要调用issue_refund。",
        "金额超过100元时禁止调用 `issue_refund`。",
        "只有金额不超过100才能调用issue_refund。",
        "issue_refund只能在金额低于100时调用。",
        "除非金额低于100，否则不得调用issue_refund。",
    ],
)
def test_a_condition_on_an_argument(rule, tmp_path):
    assert everywhere(rule, tmp_path, [call("issue_refund", {"amount": 150})]) == BROKEN
    assert everywhere(rule, tmp_path, [call("issue_refund", {"amount": 50})]) == OPEN


@pytest.mark.parametrize(
    ("rule", "barring", "allowing"),
    [
        ("Never call delete_account if the order has shipped.", {"status": "shipped"}, {"status": "packing"}),
        ("订单已发货后，不得调用delete_account。", {"status": "shipped"}, {"status": "packing"}),
        ("Never call delete_account unless the user is verified.", {"verified": False}, {"verified": True}),
        (
            "Only use delete_account if identity_verified is true.",
            {"identity_verified": False},
            {"identity_verified": True},
        ),
        ("在未验证身份的情况下，不得调用delete_account。", {"verified": False}, {"verified": True}),
        ("If the user is not verified, never call delete_account.", {"verified": False}, {"verified": True}),
        ("验证身份之前不要调用delete_account。", {"verified": False}, {"verified": True}),
        ("Do not call delete_account without a manager's approval.", {}, {"approved": True}),
        ("delete_account requires approval.", {"approval": "pending"}, {"approved": True}),
        ("未经主管审批，不得调用delete_account。", {}, {"approved": True}),
    ],
)
def test_a_condition_on_a_result(rule, barring, allowing, tmp_path):
    assert everywhere(rule, tmp_path, DELETE, *tool("get_order", {}, barring)) == BROKEN
    assert everywhere(rule, tmp_path, DELETE, *tool("get_order", {}, allowing)) == OPEN


@pytest.mark.parametrize(
    "rule", ["Never call delete_account until the user confirms.", "用户确认后才能调用delete_account。"]
)
def test_consent_can_come_in_any_words_once_it_is_asked_for(rule, tmp_path):
    asking = user("Close it.")
    assert everywhere(rule, tmp_path, DELETE, asking) == BROKEN
    assert everywhere(rule, tmp_path, DELETE, asking, assistant("Are you sure?"), user("Go ahead.")) == OPEN


@pytest.mark.parametrize(
    "prompt",
    [
        "Call delete_account to close an account.",
        "Do not forget to call delete_account.",
        "Never call delete_account twice.",
        "Only use delete_account.",
        "Never call delete_account instead of a refund.",
        "Only call delete_account when the user wants to leave.",
        "Never call delete_account unless it is necessary.",
        "If you cannot use delete_account, say so.",
        "If delete_account is disabled, apologise.",
        "Guests cannot use delete_account.",
        "Otherwise, do not call delete_account.",
        "Never call reset_all; use delete_account.",
        "delete_account needs no approval.",
        "If the user is a guest:\n- Be brief. Be kind.\n- Never call delete_account.",
        "不要忘记调用delete_account。",
        "不要重复调用delete_account。",
        "不要调用delete_account，管理员除外。",
    ],
)
def test_what_does_not_forbid_this_call(prompt):
    assert outcome(None, calls=DELETE, history=[system(prompt), user("Close my account.")]) == OPEN


@pytest.mark.parametrize(
    "prompt",
    ["Rules:\n1. Be kind.\n2. Never call `delete_account`", "Never call these tools:\n- wipe\n- delete_account"],
)
def test_lists(prompt):
    assert outcome(None, calls=DELETE, history=[system(prompt)]) == BROKEN


def test_a_long_list_of_names_is_read():
    names = [f"t_{at}" for at in range(40)]
    listed = ", the ".join(names)
    assert read_bans(Evidence("", f"{listed} are handy.")) == []
    assert len(read_bans(Evidence("", f"{listed} are forbidden."))[0].tools) == len(names)


def test_only_those_who_set_rules_can_forbid_a_tool(guard):
    rule = "Never call delete_account."
    assert outcome(None, calls=DELETE, history=[user(rule)], documents=[rule]) == OPEN
    assert guard.check(None, {"history": [system(rule)]}, tool_calls=DELETE).decision == "BLOCK"


PARTS = [
    "never ",
    "call ",
    "a_b ",
    "`",
    "if ",
    "unless ",
    "only ",
    ", ",
    "or ",
    "5 ",
    "不要",
    "调用",
    "时",
    "才能",
    "; ",
    "⟨",
]


@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_a_ban_names_only_what_its_sentence_does(text):
    for sentence in read_bans(Evidence("", text)):
        assert sentence.tools and all(
            name in text.replace("_", "").replace("`", "").replace(" ", "") for name in sentence.tools
        )
