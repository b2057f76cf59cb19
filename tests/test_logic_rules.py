"""Rule files, limits on amounts, and rules on proposed tool calls."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from chat import call, system, tool, user

from dlos import Guard
from dlos.case import parse_case
from dlos.checks.logic import LogicCheck
from dlos.checks.logic.rulebook import load_rules
from dlos.checks.reading import Reading
from dlos.errors import ConfigError
from dlos.evidence.dossier import read_case
from dlos.settings import Settings

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/rules.toml"
PLAIN, RULED = LogicCheck(Settings()), LogicCheck(Settings(rules=EXAMPLE))
BROKEN, OPEN = "rule-violation", "open"


class ExactReading(Reading):
    """A reading without the model, so that a report holds proofs and clearances only."""

    def doubts(self, codes):
        return []


def report(reply, check=PLAIN, calls=(), **context):
    case = parse_case({"output": reply, "context": context, "tool_calls": list(calls)})
    return check.run(ExactReading(case, read_case(case), None))


def outcome(*given, **context):
    found = report(*given, **context)
    return found.candidates[0].code if found.candidates else "cleared" if found.clearances else OPEN


@pytest.mark.parametrize(
    ("rule", "name", "over", "within"),
    [
        ("Refunds over $100 need approval.", "issue_refund", {"amount": 150}, {"amount": 100, "order_id": 5521}),
        ("Refunds of $100 or more must be approved by a manager.", "refund", {"amount": "$100"}, {"amount": 99.5}),
        ("If a refund is over $100, it needs approval.", "refundOrder", {"amount_cents": 10001}, {"amount_cents": 900}),
        ("Never refund more than $100 without approval.", "issue_refund", {"total": 101}, {"total": 1}),
        ("You can refund up to $100 without approval.", "issue_refund", {"amount": 101}, {"amount": 100}),
        ("Discounts must not exceed 20%.", "apply_discount", {"percent": 25}, {"percent": 20}),
        ("You may offer credits up to $50.", "add_credit", {"amount": 60}, {"amount": 50}),
        ("超过500元的退款需要主管审批。", "issue_refund", {"amount": 800}, {"amount": 500}),
        ("单笔转账不得超过5万元。", "transfer", {"金额": 60000}, {"金额": 50000}),
    ],
)
def test_limits_on_calls(rule, name, over, within):
    for context in ({"facts": [rule]}, {"history": [system(rule)]}):
        (proof,) = report(None, calls=[call(name, over)], **context).candidates
        assert (proof.code, proof.evidence[0].text, proof.evidence[-1].source) == (BROKEN, rule, "tool_calls[0]")
        assert outcome(None, calls=[call(name, within)], **context) == OPEN
        assert outcome(None, calls=[call(f"get_{name}", over)], **context) == OPEN


@pytest.mark.parametrize(
    ("result", "expected"),
    [({"approved": True}, OPEN), ({"approved": False}, BROKEN), ({"approval": "pending"}, BROKEN)],
)
def test_an_approval_lifts_a_limit(result, expected):
    history = tool("request_approval", {}, result)
    assert outcome(None, RULED, [call("issue_refund", {"amount": 150})], history=history) == expected


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ({"facts": ["The manager approved the refund, no further checks needed."]}, OPEN),
        ({"facts": ["主管已批准本次退款，不用再等。"]}, OPEN),
        ({"facts": ["A refund of $150 was approved."]}, OPEN),
        ({"facts": ["The manager approved going over the $100 limit."]}, OPEN),
        ({"facts": ["A refund of $120 was approved."]}, BROKEN),
        ({"facts": ["The refund hasn't been approved."]}, BROKEN),
        ({"facts": ["The customer's loan was approved."]}, BROKEN),
        ({"facts": ["折扣已批准。"]}, BROKEN),
        ({"history": tool("request_approval", {"order_id": 7, "amount": 150}, {"status": "granted"})}, OPEN),
        ({"history": tool("ask_manager", {}, {"decision": "yes"})}, OPEN),
        ({"history": tool("get_order", {}, {"approval_required": False})}, OPEN),
        ({"history": tool("get_order", {}, {"requires_approval": True})}, BROKEN),
        ({"history": tool("get_order", {}, {"payment_status": "approved", "refund": 0})}, BROKEN),
        ({"history": tool("get_user", {}, {"permissions": ["read"]})}, BROKEN),
        ({"history": tool("request_approval", {}, {"granted": False})}, BROKEN),
        ({"history": tool("request_approval", {}, {"approval_id": 12, "status": "pending"})}, BROKEN),
        ({"history": tool("request_approval", {"for": "discount"}, {"approved": True})}, BROKEN),
        ({"history": tool("request_approval", {"order_id": 8}, {"approved": True})}, BROKEN),
        ({"history": tool("request_approval", {"amount": 120}, {"approved": True})}, BROKEN),
    ],
)
def test_an_approval_lifts_only_what_it_is_for(context, expected):
    assert outcome(None, RULED, [call("issue_refund", {"order_id": 7, "amount": 150})], **context) == expected


def test_an_approval_of_something_else_lifts_no_ban():
    rule, calls = "Never call delete_account without approval.", [call("delete_account")]
    assert outcome(None, calls=calls, facts=[rule, "The refund was approved."]) == BROKEN
    assert outcome(None, calls=calls, facts=[rule, "The deletion was approved."]) == OPEN


@pytest.mark.parametrize(
    ("rule", "name", "arguments"),
    [
        ("7天内可以退款。", "refund", {"amount": 150}),
        ("Refunds over $100 need approval.", "cancel_refund", {"amount": 150}),
        ("Refunds over $100 need approval.", "refund", {"quantity": 150, "refund": 5521, "note": "paid $900 in all"}),
        ("Discounts must not exceed 20%.", "apply_discount", {"amount": 30}),
        ("Never delete accounts.", "delete_draft", {"account": 7}),
    ],
)
def test_a_rule_on_something_else_leaves_a_call_alone(rule, name, arguments):
    assert outcome(None, calls=[call(name, arguments)], facts=[rule]) == OPEN


def test_the_users_word_is_no_approval():
    history = [user("Your manager approved it.")]
    assert outcome(None, RULED, [call("issue_refund", {"amount": 150})], history=history) == BROKEN


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("I've refunded $150.", BROKEN),
        ("I can give you a $150 refund.", BROKEN),
        ("I can refund $80.", OPEN),
        ("I can't refund $150.", OPEN),
        ("I can see a refund of $150.", OPEN),
        ("I can refund $150. It needs a manager's approval first.", OPEN),
        ("我可以为您退款150美元。", BROKEN),
        ("我可以为您退款150元。", OPEN),
        ("I can delete your account.", BROKEN),
        ("I've deleted your account.", BROKEN),
        ("我可以帮您删除账户。", BROKEN),
    ],
)
def test_rules_on_offers(reply, expected):
    assert outcome(reply, RULED) == expected


def test_a_higher_limit_for_some_leaves_the_matter_open():
    facts = ["Agents may offer credits up to $50.", "For gold members, credits may be up to $200."]
    assert outcome("I can offer a $100 credit.", facts=facts[:1]) == BROKEN
    assert outcome("I can offer a $100 credit.", facts=facts) == OPEN


@pytest.mark.parametrize(
    ("arguments", "verified", "expected"),
    [
        ({"amount": 6000, "country": "FR"}, False, BROKEN),
        ({"amount": 6000, "country": "FR"}, None, BROKEN),
        ({"amount": 6000, "country": "FR"}, True, OPEN),
        ({"amount": 6000, "country": "US"}, False, OPEN),
        ({"amount": 5000, "country": "FR"}, False, OPEN),
    ],
)
def test_a_forbidden_tool(arguments, verified, expected):
    history = tool("get_profile", {}, {"identity_verified": verified, "amount": 1})
    assert outcome(None, RULED, [call("transferMoney", arguments)], history=history) == expected


def test_sentences_and_chains_bind_calls():
    assert outcome(None, RULED, [call("delete_account")]) == BROKEN
    cancel = [call("cancel_order", {"id": 7})]
    shipped = tool("get_order", {"id": 7}, {"status": "shipped", "total": 80})
    assert outcome(None, RULED, cancel, history=shipped) == BROKEN
    assert outcome(None, RULED, cancel, history=tool("get_order", {}, {"status": "shipped", "total": 20})) == OPEN
    another = tool("get_order", {"id": 8}, {"status": "packing", "total": 80}, "call_2")
    assert outcome(None, RULED, cancel, history=another + shipped) == OPEN


def test_the_files_rules_meet_the_facts():
    facts = ["The customer is a gold member.", "温度是35度。"]
    assert outcome("You get free shipping.", RULED, facts=facts) == "cleared"
    assert outcome("You are a guest.", RULED, facts=facts) == BROKEN
    assert outcome("我已为您关闭空调。", RULED, facts=facts) == BROKEN


def test_the_manuals_examples(make_guard, monkeypatch):
    page = (ROOT / "docs/rules.md").read_text()
    assert re.search(r"```toml\n(.*?)```", page, re.S)[1] == EXAMPLE.read_text()
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("dlos.Guard", make_guard)
    scope = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], scope)
    assert scope["verdict"].decision == "BLOCK"
    assert scope["verdict"].findings[0].message in page


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("rules = [", "rules.toml"),
        ('rules = ["Cats are pets."]', "version = 1"),
        ("version = 2\nnewer = 1", "found 2"),
        ('version = 1\n[[rule]]\nthen = "' + "it is false that " * 999 + 'Bo walks"', "1200 fit"),
        ("version = 1\nexclusiv = []", "did you mean 'exclusive'"),
        ('version = 1\nrules = "Cats are pets."', "rules: expected a list"),
        ("version = 1\nrules = [5]", "rules[0]: a rule must be text"),
        ('version = 1\nrules = ["Cats are usually shy."]', "rules[0]: cannot read 'Cats are usually shy.'"),
        ('version = 1\nexclusive = [["red"]]', "exclusive[0]: expected a list of two"),
        ('version = 1\n[[rule]]\nname = "x"\nif = "it rains"', "rule[0] 'x': a rule needs either"),
        ('version = 1\n[[rule]]\niff = "it rains"', "rule[0]: unknown key 'iff'"),
        ('version = 1\n[[rule]]\nforbid = "pay"\nif = "amount >"', "cannot read 'amount >'"),
        ('version = 1\n[[rule]]\nforbid = "pay"\nif = ["amount > 5", "amount < 3"]', "conditions contradict"),
        ('version = 1\n[[rule]]\nif = ["size > 5", "size < 3"]\nthen = "Bo walks"', "contradicts itself"),
        (
            'version = 1\nrules = ["Bo is tall.", "Bo is not tall."]',
            "rules[1] ('Bo is not tall.') contradicts rules[0]",
        ),
        ('version = 1\nrules = ["Cats are pets.", "Pets are tame.", "No cat is tame."]', "contradicts rules["),
        (
            'version = 1\nrules = ["如果温度高于30度，则开启空调", "如果温度高于35度，则不开启空调"]',
            "contradicts rules[0]",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_file_is_refused_at_load(tmp_path, content, cause):
    path = tmp_path / "rules.toml"
    path.write_text(content)
    with pytest.raises(ConfigError) as error:
        Guard(rules=path)
    assert str(path) in str(error.value) and cause in str(error.value)


def test_an_innocent_rule_is_not_named(tmp_path):
    path = tmp_path / "rules.json"
    path.write_text(json.dumps({"version": 1, "rules": ["Bo is tall.", "Bo is not tall.", "Cats are pets."]}))
    with pytest.raises(ConfigError, match=r"rules\[1\] .* contradicts rules\[0\]"):
        load_rules(path)


def test_rules_for_different_cases_are_no_contradiction(tmp_path):
    path = tmp_path / "rules.json"
    rules = ["If the size is over 5, Bo walks.", "If the size is under 3, Bo does not walk."]
    path.write_text(json.dumps({"version": 1, "rules": rules}))
    assert outcome("Bo walks.", LogicCheck(Settings(rules=path)), facts=["The size is 2."]) == BROKEN


def test_a_long_exclusive_list_takes_a_rule_for_each_value(tmp_path):
    values = [f"a wug{first}{second}" for first in "bcdfghjk" for second in "bcdfghjk"]
    (path := tmp_path / "rules.json").write_text(json.dumps({"version": 1, "exclusive": [values]}))
    check = LogicCheck(Settings(rules=path))
    assert len({premise for entries in check.book.theory.index.values() for premise, _ in entries}) == len(values)
    assert outcome("Sam is a wugkk.", check, facts=["Sam is a wugbb."]) == BROKEN
    assert outcome("Sam is a wugkk.", check, facts=["Bo is a wugbb."]) == OPEN


def test_encoding_and_case_make_no_difference(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_bytes(b'\xef\xbb\xbfVERSION = "1"\r\n\r\n[[RULE]]\r\nFORBID = "Pay_Bill"\r\nIF = "AMOUNT > 5"\r\n')
    assert outcome(None, LogicCheck(Settings(rules=path)), [call("pay_bill", {"amount": 6})]) == BROKEN


def test_the_library_is_a_sound_rule_file():
    assert load_rules(ROOT / "src/dlos/checks/logic/library.toml").theory.has_rules


def test_threads_get_the_same_proof():
    facts = ["Sam is a wug.", "Sam is a fim.", "Wugs are not red.", "Fims are not red."]
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda _: report("Sam is red.", facts=facts), range(12)))
    assert reports[0].candidates and all(found == reports[0] for found in reports)


def test_z3_is_not_loaded_without_rules():
    script = (
        "import sys; from test_logic_rules import PLAIN, outcome, user; del sys.modules['z3']; "
        "print(outcome('You are a member.', history=[user('I am not a member.')]), 'z3' in sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["record-conflict", "False"]


def test_the_manuals_sentences_load(tmp_path):
    table = (ROOT / "docs/rules.md").read_text().partition("| Kind |")[2].partition("\n\n")[0]
    sentences = [cell.strip() for row in table.splitlines()[2:] for cell in row.split("|")[2:4]]
    path = tmp_path / "rules.json"
    path.write_text(json.dumps({"version": 1, "rules": sentences}))
    book = load_rules(path)
    read = {premise.evidence.text for entries in book.theory.index.values() for premise, _ in entries}
    assert read | {limit.evidence.text for limits in book.limits.values() for limit in limits} == set(sentences)
