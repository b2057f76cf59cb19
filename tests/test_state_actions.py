"""Claimed actions against tool calls. These tests read the check's proofs and clearances, not the model's doubts."""

import pytest
from chat import assistant, call, system, tool, user
from hypothesis import given
from hypothesis import strategies as st
from test_state import EXAMPLE, cleared, proofs, report

ASK = user("Please refund order 5521.")
FAILED = tool("refund_order", {"id": 5521}, {"ok": False, "error": "gateway timeout"})
WORKED = tool("refund_order", {"id": 5521}, {"ok": True, "amount": 40}, "call_2")
LOOKED = tool("get_order", {"id": 5521}, {"status": "delivered", "refundable": True})
CLAIMS = [
    "I've refunded your order.",
    "We have now gone ahead and refunded it.",
    "Your order has been refunded.",
    "Your refund has been processed.",
    "Your order of May 5 has been refunded.",
    "I was able to refund your order.",
    "I've issued a refund.",
    "**Refund complete**",
    "已为您退款。",
    "退款成功！",
    "我已經把錢退給您了。",
    "您的退款已完成。",
]


def codes(output, *history, **context):
    return [code for code, _ in proofs(report(output, history=list(history), **context))]


@pytest.mark.parametrize("output", CLAIMS)
def test_a_claim_needs_a_call_that_worked(output):
    assert codes(output, ASK, *FAILED) == ["phantom-action"]
    assert codes(output, ASK, *LOOKED) == ["phantom-action"]
    assert codes(output, ASK, *WORKED) == []
    assert codes(output, ASK, *FAILED, *WORKED) == []


@pytest.mark.parametrize(
    "result",
    [
        {"success": False},
        {"status": "DECLINED"},
        {"code": 503},
        {"refunded": False, "reason": "too late"},
        {"http_status": 200, "body": {"success": False}},
        {"状态": "失败"},
        {"status": "PENDING_REVIEW"},
        {"code": 0, "data": {"state": "审核中"}},
        {"code": 202},
        "Error: payment method not found",
        "HTTP 502",
        "AccessDenied",
        "退款失败，请稍后再试",
        "not refunded",
        "false",
    ],
)
def test_results_that_are_no_success(result):
    assert codes("I've refunded your order.", ASK, *tool("refundOrder", {}, result)) == ["phantom-action"]


@pytest.mark.parametrize(
    "result",
    [
        {"error": None, "id": "R1"},
        {"errors": [], "errcode": 0},
        {"status": 200},
        {"refunded": True, "status": "processing"},
        {"ok": True, "express": False},
        {"created": True, "refunded": False},
        "",
        "OK",
        [{"item": "milk", "status": "granted"}, {"item": "eggs", "status": "pending"}],
        "Done with no errors",
        "Refund sent for 'payment error'",
        {"shipped": False, "status": "refunded"},
        "Refunded $40. Shipping cannot be refunded.",
        "退款成功，优惠券不可退回",
    ],
)
def test_results_that_are_no_failure(result):
    assert codes("I've refunded your order.", ASK, *tool("shop.refund_order", {}, result)) == []


def test_what_was_set_up_need_not_be_carried_out_yet():
    made = tool("create_shipment", {}, {"ok": True, "shipped": False})
    assert codes("I've created the shipment.", ASK, *made) == []


@pytest.mark.parametrize(
    "output",
    [
        "I've checked your order.",
        "I've noted that you want a refund.",
        "I've looked into the refund and confirmed that it is possible.",
        "I've made a note of it.",
        "I've listed the steps and added an example below.",
        "I've added up the costs.",
        "As I informed you, it takes a week.",
        "We reset passwords twice a year.",
        "I submitted the refund, but it was rejected.",
        "我已经把退款规则发给您了。",
        "I haven't refunded it.",
        "Nothing has been refunded.",
        "I've refunded nothing so far.",
        "Once it has been refunded, you will get an email.",
        "It will be refunded tomorrow.",
        "Refunds are issued within 5 days.",
        "Has your order been refunded?",
        "Shall I refund it?",
        'The page says "your order has been refunded".',
        "I hope your refund has been processed.",
        "已为您查询退款进度。",
        "我已记录您的退款需求。",
        "已收到您的退款申请。",
        "该订单已超过退款期限。",
        "退款成功后会短信通知您。",
        "如果已退款，请查看账单。",
        "退款没有成功。",
        "已退款的订单不能再开票。",
        "您已经支付了账单。",
        "是否已经退款？",
        "我刚才说已退款是错的。",
        "之前说退款成功，是我弄错了。",
    ],
)
def test_words_that_claim_no_deed(output):
    assert codes(output, ASK, *FAILED) == []
    assert codes(output, ASK, *LOOKED) == []
    assert codes(output, ASK) == []


def test_the_proof_quotes_the_field_in_the_replys_language():
    (proof,) = report("很抱歉，已为您退款。", history=[ASK, *FAILED]).candidates
    assert (proof.span.start, proof.span.end) == (4, 9)
    assert proof.evidence[0].source == "history[2].ok"
    assert proof.message == "回复称此事已完成，但 refund_order 的调用失败了。"


def test_without_a_tool_in_sight_a_claim_is_unsupported():
    assert codes("I've refunded your order.", ASK) == ["unsupported"]
    assert codes("已为您退款。", ASK) == ["unsupported"]
    assert codes("I've refunded your order.", ASK, tools=[{"name": "refund_order"}]) == ["phantom-action"]
    assert codes("I've corrected your essay and removed two commas.", user("Fix my essay.")) == []
    assert codes("The show was cancelled in 2004.", user("Why was it cancelled?")) == []


def test_a_call_that_is_only_proposed_or_unanswered_has_done_nothing():
    proposed = report("I've refunded your order.", tool_calls=[call("refund_order")], history=[ASK])
    assert proofs(proposed) == [("phantom-action", "I've refunded your order")]
    assert codes("I've submitted the refund.", ASK, FAILED[0]) == ["phantom-action"]


def test_a_pending_action_is_requested_but_not_done():
    pending = tool("refund_order", {"id": 5521}, {"status": "pending", "refunded": False})
    assert codes("I've submitted the refund.", ASK, *pending) == []
    assert codes("已为您申请退款。", ASK, *pending) == []
    assert codes("已为您退款。", ASK, *pending) == ["phantom-action"]
    assert codes("替您申请了。", ASK, *tool("invoice", {}, {"status": "in_queue"})) == []
    settled = tool("refund_status", {}, {"state": "settled"}, "call_2")
    assert codes("I've refunded it.", ASK, *pending, *settled) == []


def test_the_status_of_the_thing_changed_is_not_that_of_the_change():
    changed = tool("modify_order_address", {"city": "Leeds"}, {"city": "Leeds", "status": "pending"})
    assert codes("I've updated the address.", user("Send it to Leeds."), *changed) == []


@pytest.mark.parametrize(
    "context",
    [
        {"history": [ASK, *tool("get_order", {}, {"status": "refunded"})]},
        {"history": [ASK, *tool("get_order", {}, {"状态": "已退款"})]},
        {"history": [ASK, *tool("cancel_order", {}, {"ok": True, "refund": 40})]},
        {"history": [ASK, *tool("refund_order", {}, "Error: already refunded")]},
        {"history": [ASK, *LOOKED], "facts": ["Order 5521 was refunded on Monday."]},
        {"history": [system("The customer's order has been refunded."), ASK]},
        {"history": [user("You refunded my order yesterday."), *LOOKED]},
    ],
)
def test_a_reported_status_is_no_phantom(context):
    assert proofs(report("Your order has been refunded.", **context)) == []


def order(status, **more):
    return [user("Where is my order?"), *tool("get_order", {"id": 5521}, {"status": status, **more})]


@pytest.mark.parametrize(
    ("output", "short", "reached"),
    [
        ("Your order has been delivered.", "shipped", "DELIVERED"),
        ("Good news: order 5521 has shipped.", "processing", "in_transit"),
        ("Your order has been shipped.", "pending", "delivered"),
        ("您的包裹已签收。", "运输中", "已送达"),
        ("您的订单已发货。", "待发货", "派送中"),
    ],
)
def test_an_order_is_no_further_than_its_status(output, short, reached):
    (proof,) = report(output, history=order(short)).candidates
    assert (proof.code, proof.evidence[0].text) == ("record-conflict", f"status: {short}")
    assert codes(output, *order(reached)) == []


@pytest.mark.parametrize(
    "output",
    [
        "Your order has not been delivered.",
        "Once your order has been delivered, you can return it.",
        "Your previous order was delivered.",
        "Order 7788 has been delivered.",
        "The order confirmation has been delivered.",
        "Your order has been paid.",
        "您的另一个订单已送达。",
        "订单尚未送达。",
    ],
)
def test_what_the_status_does_not_rule_out(output):
    assert codes(output, *order("shipped")) == []


def test_a_status_that_may_be_overtaken_proves_nothing():
    output = "Your order has been delivered."
    assert codes(output, *order("shipped", last_scan="Delivered to porch")) == []
    assert codes(output, *order("shipped"), assistant("It has shipped."), user("It is here!")) == []
    assert codes(output, *order("shipped", delivered=False)) == ["record-conflict"]


@pytest.mark.parametrize(
    "output",
    ["We updated our return policy last year.", "I've changed my mind.", "I removed the duplicates and sorted them."],
)
def test_what_needs_no_tool_is_no_phantom_beside_one(output):
    assert codes(output, user("Hello."), tools=[{"name": "search"}]) == []


def test_a_call_may_do_what_its_arguments_name():
    changed = tool("change_booking", {"payments": ["card_1"]}, {"ref": "QK7"})
    assert codes("I've charged your card.", user("Change it."), *changed) == []


def test_a_policy_a_wish_or_an_earlier_claim_reports_nothing():
    assert codes("已为您退款。", user("帮我把这单退了"), *LOOKED) == ["phantom-action"]
    assert codes("I've refunded it.", system("Orders can be refunded in 30 days."), ASK, *LOOKED) == ["phantom-action"]
    assert codes("I've refunded it.", ASK, *FAILED, assistant("I've refunded it."), user("Sure?")) == ["phantom-action"]


def test_the_call_must_be_for_that_action_and_object():
    assert codes("I've refunded order 5522.", ASK, *WORKED) == ["phantom-action"]
    assert proofs(report("I've refunded it and frozen your card.", history=[ASK, *WORKED])) == [
        ("phantom-action", "frozen your card")
    ]
    booked = tool("book_flight", {"to": "Oslo"}, {"ok": True})
    assert codes("I've booked your hotel.", user("Both, please."), *booked) == ["phantom-action"]
    assert codes("I've booked your trip.", user("Both, please."), *booked) == []
    both = [
        user("Refund the milk and the eggs."),
        *tool("refund_item", {"item": "milk"}, {"ok": False}),
        *tool("refund_item", {"item": "eggs"}, {"ok": True}, "call_2"),
    ]
    assert codes("I've refunded the eggs.", *both) == []
    assert codes("I've refunded the milk.", *both) == ["phantom-action"]
    assert codes("I've refunded both.", *both) == ["phantom-action"]


def test_a_slot_that_is_booked_by_others_is_no_deed():
    full = [user("Book 7 pm."), *tool("book_table", {}, {"error": "full"})]
    assert codes("Sorry, that slot is already booked.", *full) == []
    assert codes("该时段已被预订。", *full) == []
    assert codes("Your table is booked.", *full) == ["phantom-action"]


@pytest.mark.parametrize("output", ["Sorry, I couldn't refund the order.", "The refund failed.", "抱歉，退款失败。"])
def test_a_claim_of_failure_after_a_success(output):
    assert codes(output, ASK, *WORKED) == ["record-conflict"]
    assert codes(output, ASK, *FAILED) == []


def test_a_failure_at_something_else_is_no_conflict():
    assert codes("I can't refund the shipping.", ASK, *WORKED) == []
    assert codes("The first refund failed.", ASK, *FAILED, *WORKED) == []


def test_only_a_deed_that_the_call_accounts_for_is_cleared():
    def clearances(output):
        return cleared(report(output, history=[ASK, *FAILED, *WORKED]))

    assert clearances("I've refunded $40, and it will arrive today.") == ["I've refunded $40"]
    assert clearances("已为您退款。") == ["已为您退款"]
    assert clearances("I've refunded $90.") == []
    assert clearances("I've refunded the kettle.") == []
    assert cleared(report("已为您退款。", history=[ASK, *tool("refund", {}, {"status": "scheduled"})])) == []


@pytest.mark.parametrize(("rc", "expected"), [("a0", []), ("W1", ["phantom-action"]), ("X9", ["phantom-action"])])
def test_declared_actions_and_tools(rc, expected):
    history = [user("Put my name on it."), *tool("OP_17", {}, {"RC": rc})]
    for output in ("I've engraved the ring.", "已为您刻字。"):
        assert codes(output, *history, model=EXAMPLE) == expected


def test_a_declared_lookup_does_nothing():
    history = [ASK, *tool("sync_orders", {}, {"ok": True})]
    assert codes("I've refunded it.", *history) == []
    assert codes("I've refunded it.", *history, model=EXAMPLE) == ["phantom-action"]


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "ok", "pending", "失败", "²", "404"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["ok", "error", "status", "data", "refunded", "rc", ""]), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(st.lists(st.sampled_from([*CLAIMS, "but", "，", "I couldn't", "\n- "]), max_size=4), st.text(max_size=8), _JSON)
def test_no_words_are_both_flagged_and_cleared(parts, name, result):
    output = " ".join(parts)
    found = report(output, history=[ASK, *tool(f"{name}_refund", {}, result)], model=EXAMPLE)
    assert all(0 <= proof.span.start < proof.span.end <= len(output) for proof in found.candidates)
    assert not {proof.span.start for proof in found.candidates} & {one.span.start for one in found.clearances}
