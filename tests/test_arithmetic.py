"""The arithmetic check's own proofs and clearances, which hold whatever the model doubts."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from chat import assistant, tool, user
from hypothesis import given
from hypothesis import strategies as st

from dlos import Reading, Settings
from dlos.case import parse_case
from dlos.checks.arithmetic import ArithmeticCheck
from dlos.evidence.dossier import read_case

CHECK = ArithmeticCheck(Settings())
TRUE = {"miscalculation", "unsupported", "refuted", "record-conflict"}


def reading(output, *documents, **context):
    case = parse_case({"output": output, "context": {"documents": list(documents), **context}})
    return Reading(case, read_case(case), None)  # the check never asks the model


def report(output, *documents, **context):
    return CHECK.run(reading(output, *documents, **context))


def proven(output, *documents, **context):
    """Each wrong figure, with the result of its calculation."""
    found = report(output, *documents, **context).candidates
    return {output[c.span.start : c.span.end]: c.evidence[0].text.rpartition(" = ")[2] for c in found}


def cleared(output, *documents, codes=TRUE, **context):
    found = report(output, *documents, **context).clearances
    return [output[c.span.start : c.span.end] for c in found if set(c.codes) == codes]


def test_a_wrong_sum_is_found_through_the_guard(guard):
    rows = map(json.loads, Path(__file__).with_name("basics.jsonl").read_text("utf-8").splitlines())
    case = next(row for row in rows if row["id"] == "basic-sum")
    [finding] = [finding for finding in guard.check_case(case).findings if finding.check == "arithmetic"]
    assert (finding.code, [[finding.start, finding.end]]) == ("miscalculation", case["spans"])
    assert finding.message == "This should be $37.50, not $38.50."
    assert finding.evidence[0].text == "3 × $12.50 = $37.50"


def test_a_proof_has_its_sources_kind_and_language():
    history = tool("refunds", {}, {"refunds": [{"amount": 329}, {"amount": 88}]})
    [proof] = report("两件商品分别是329元和88元，应退总额407元。", history=history).candidates
    assert (proof.message, proof.kind, proof.hinges_on) == ("这里应为417元，而不是407元。", "money", ())
    assert [e.source for e in proof.evidence] == [
        "calculation",
        "history[1].refunds[0].amount",
        "history[1].refunds[1].amount",
    ]


EQUATIONS = [
    ("So 48 + 64 = {} crayons.", "112", "114"),
    ("2 + 3 * 4 = {}", "14", "20"),
    ("(2 + 3) x 4 = 5 x 4 = {}", "20", "25"),
    ("3 + 4 = 7 * 2 = {}", "14", "15"),
    ("12 times 12 equals {}.", "144", "124"),
    ("Seven plus five is {}.", "12", "13"),
    ("15% of $80 is {}.", "$12", "$14"),
    ("5 boxes * 12 pens/box = {} pens", "60", "70"),
    ("$8/hour*3 hours = {}", "$24", "$26"),
    ("$70 (shirts) + $20 (belt) = {}", "$90", "$80"),
    ("1 hour + 30 minutes = {}", "90 minutes", "80 minutes"),
    ("$80 + 10% = {}", "$88", "$98"),
    ("1/4 × 100 = {}", "25%", "35%"),
    ("1 1/2 + 2 = {}", "3.5", "4.5"),
    ("10 / 3 = {}", "3.33", "3.53"),
    ("2^10 = {}", "1024", "1000"),
    ("3² + √16 = {}", "13", "10"),
    ("$84 - $252 = {}", "-168", "168"),
    ("**3 × 4 = {}**", "12", "14"),
    ("The cost (3 × 4 = {}) is low.", "12", "14"),
    ("Total = 3 × 4\n= {}", "12", "14"),
    (r"$\frac{{3}}{{4}} \times 1{{,}}000 = {}$", "750", "700"),
    (r"\[ 6 \text{{ cups}} \div 2 = {} \]", "3", "4"),
    ("Subtotal $40 + shipping $5 + tax $3 = {}", "$48", "$49"),
    ("商品329元 + 运费10元 - 优惠20元 = {}", "319元", "329元"),
    ("800×0.12＝{}", "96元", "86元"),
    ("三百加上二十等于{}。", "320", "330"),
    ("200元×8折={}", "160元", "180元"),
    ("（１２＋８）÷４＝{}", "5", "6"),
]


@pytest.mark.parametrize(("template", "right", "wrong"), EQUATIONS)
def test_equations(template, right, wrong):
    assert proven(template.format(right)) == {}
    assert any(right in text for text in cleared(template.format(right)))
    assert proven(template.format(wrong)) == {wrong: right}


@pytest.mark.parametrize(
    "output",
    [
        "x + 3 + 4 = 10",
        "3x + 2 = 11",
        "2 + 3 = 10y",
        "Half of 10 + 2 = 7",
        "100 / 30 = 4 buses",
        "2 / 3 = 0.66",
        "17 / 5 = 3 remainder 2",
        "7 / 2 = 3 and a half",
        "6 / 1/2 = 12",
        "0.33 × 300 = 100",
        "1234 × 5 ≈ 6000",
        "30 × 4 = 2 hours",
        "2 boxes + 1 box = 36 pens",
        "A 2 x 4 is $5.",
        "$10 + $5 = €14",
        "You wrote 7 × 8 = 54, which is wrong.",
        "Is 7 × 8 = 54?",
        "1 + 1 = 10 in binary.",
        "7×8=54是错的。",
        "3 + 4 >= 5, and 3 + 4 != 8",
        "Step 2 = 3 + 4",
        "```\n2 + 2 = 5\n```",
        "5 / 0 = 1",
        "6 ÷ 2(1 + 2) = 1",
        "Mon-Fri 9-5 = 40 hours",
        "1/2 cup = 120 ml",
        "It starts at 09:00 UTC, which is 11:00 for you, and lasts 90 minutes.",
        "1.000 + 500 = 1.500",
        "3月4日 + 7天 = 3月11日",
        "3 mugs - only $5 + $3 = $8",
        "Subtotal $40, shipping $25, tax $3.",
        "Temperatures run from 55°F to 52°F (13°C to 11°C).",
        "It rose by 9°F (5°C).",
        "Allow 2 hours (90 minutes of it on foot).",
        "1.2 + 0.8 = 2万元",
        "$2.5 million + $1.5 million = 4",
        "1920 × 1080 = 2.07 MP",
        "8 × 1024 = 8 KB",
        "5 ^ 3 = 6 is XOR.",
        "The room is $100 and breakfast is $20. With tax the total is $132.",
        "房费300元，早餐50元，含税总共371元。",
        "Adults are $20 and children are $12. The total for your family is $44.",
    ],
)
def test_what_may_be_right_is_not_called_wrong(output):
    assert proven(output) == {}


# A template, its sources, the right figure and a wrong one.
IMPLIED = [
    ("两件商品分别是329元和88元，应退总额{}。", "羊毛衫329元，围巾88元。", "417元", "407元"),
    ("配件260元，人工120元，扣除50元检测费后，您还需支付{}。", "配件260元，人工120元，检测费50元。", "330元", "310元"),
    ("The hold is $132. You paid $118.40, which is {} less.", "Hold: $132. Charge: $118.40.", "$13.60", "$14.60"),
    ("The job is $1,296. Your 25% deposit would be {}.", "Quote: $1,296. Deposit: 25%.", "$324", "$342"),
    ("原价680元，打八折后是{}。", "外套原价680元，会员八折。", "544元", "564元"),
    ("每月限额1500元，十二个月合计是{}。", "每月限额1500元，可提十二个月。", "18000元", "16000元"),
    ("It is $15 a month, which comes to {} a year.", "The plan costs $15 a month.", "$180", "$190"),
    ("It went from $1,000 to $1,400, an increase of {}.", "February: $1,000. March: $1,400.", "40%", "29%"),
    ("毛利率从28.4%降到25.1%，下降了{}。", "毛利率由28.4%降至25.1%。", "3.3个百分点", "4.3个百分点"),
    (
        "Seats are $58 each plus $4.50 per ticket, so the total for three is {}.",
        "Seats are $58 each. The fee is $4.50 per ticket. Party of three.",
        "$187.50",
        "$178.50",
    ),
    ("The trail is 10 km ({}).", "The trail is 10 km long.", None, "7.2 miles"),
    (
        "The trial runs for 14 days, so it ends on {}.",
        "Trials run 14 days. Yours began on 3 September.",
        "17 September",
        "19 September",
    ),
    ("从12月28日开始，共7天，{}解除。", "禁言从12月28日开始，时长7天。", "1月4日", "1月6日"),
    ("演出19:30开始，开演前90分钟办理，也就是{}起。", "演出19:30开始，开演前90分钟办理。", "18:00", "17:00"),
    (
        "It was due at 13:00 and came at 14:35, so it was {} late.",
        "Due 13:00. Arrived 14:35.",
        "95 minutes",
        "85 minutes",
    ),
]


@pytest.mark.parametrize(("template", "source", "right", "wrong"), IMPLIED)
def test_calculations_that_are_not_written_out(template, source, right, wrong):
    found = proven(template.format(wrong), source)
    assert list(found) == [wrong]
    assert wrong not in cleared(template.format(wrong), source)
    if right:
        assert found[wrong] == right
        assert proven(template.format(right), source) == {}
        assert right in cleared(template.format(right), source)


@pytest.mark.parametrize(
    ("output", "source", "figure"),
    [
        ("The trail is 10 km (6.2 miles).", "The trail is long: ask for 10 km.", "6.2 miles"),
        ("Your 2,400 points are worth $24.", "Every 100 points is worth $1. You have 2,400 points.", "$24"),
        ("两项一共996元。", "物业费756元和车位管理费240元未缴。", "996元"),
        ("按1%加每笔12元，取3000元的手续费一共42元。", "手续费为1%加每笔12元。客户取3000元。", "42元"),
        ("With 20% off $90 and $6 shipping, the total is $78.", "Items: $90. Code: 20% off. Shipping: $6.", "$78"),
        (
            "Altogether that is 2 hours 15 minutes.",
            "Email takes 45 minutes and the budget 90 minutes.",
            "2 hours 15 minutes",
        ),
        (
            "It ships 3 business days later, on 11 March 2025.",
            "Ordered 6 March 2025. Ships in 3 business days.",
            "11 March 2025",
        ),
        ("It renews 1 month later, on 28 February 2025.", "Began 31 January 2025, for 1 month.", "28 February 2025"),
        ("通车比原计划晚九个月，所以推迟了。", "原定2025年6月通车，推迟至2026年3月。", "九个月"),
    ],
)
def test_what_follows_from_the_record_is_cleared(output, source, figure):
    assert figure in cleared(output, source)


def test_a_weekday_must_fit_its_date():
    assert proven("See you on Thursday, 14 March 2025.") == {"Thursday": "Friday"}
    assert proven("2025年3月14日（周四）见。") == {"周四": "周五"}
    assert proven("See you on Friday, 14 March 2025.") == {}


def test_a_chance_sum_of_unrelated_numbers_is_not_cleared():
    source = "Mugs cost $10. Gift wrap costs $15. Returns are accepted for 30 days. Shipping costs $4."
    assert cleared("The cancellation fee is $25.", source) == []
    assert cleared("The warranty lasts 40 days.", source) == []


def test_a_name_or_a_rank_is_not_cleared_by_chance():
    assert cleared("It is at 327 Elm Road.", "It is at 329 Elm Road, 2 miles away.") == []
    assert cleared("发的是43码。", history=tool("get_order", {}, {"qty": 1, "size": 42})) == []
    assert cleared("以31的汇率计算。", "汇率：1美元兑32元。") == []
    assert cleared("总量位居全省第三。", "60岁以上占22%，14岁以下占15%。") == []


def test_minutes_may_go_unsaid():
    assert proven("Sorry, 2 hours 10 is past the cut-off.", "Refundable for 14 days if played under 2 hours.") == {}


def test_an_excuse_reaches_no_further_than_its_cause():
    assert proven("1.2 + 0.8 = 3万元").keys() == {"3万元"}
    assert proven("400,000 / 20 = 20 dollars").keys() == {"20 dollars"}
    assert proven("The room is $100 and tax is $20. With tax the total is $132.") == {"$132": "$120"}


@pytest.mark.parametrize(
    ("output", "result"),
    [
        ("There is a 10% restocking fee ($84.00), so you'd get $756.00.", {"price": 840}),
        ("- Slate: $279.00\n- Oat: $235.00 ($46.00 more)", {"slate": 279, "oat": 235, "orders": [{"paid": 189}]}),
        ("8月用了420度，比前一个月多160度。", {"kwh": 420, "prev_kwh": 260, "bill": 231}),
    ],
)
def test_a_figure_may_count_from_an_amount_that_only_the_record_has(output, result):
    assert proven(output, history=tool("look", {}, result)) == {}


@pytest.mark.parametrize(
    ("template", "right", "wrong"),
    [
        ("- Car: €66\n- Cover: €108\n- Satnav: -€36\n\nThe total is {}.", "€138", "€174"),
        ("The monitor is $46.58 more and the keyboard is $18.82 less, so you'd pay {}.", "$27.76", "$65.40"),
    ],
)
def test_a_saving_among_charges_is_taken_off(template, right, wrong):
    assert right in cleared(template.format(right), codes={"miscalculation"})
    assert wrong not in cleared(template.format(wrong), codes={"miscalculation"})


def test_a_stated_value_beats_a_calculation():
    history = [user("How much?"), *tool("quote", {}, {"parts": 260, "labour": 125, "total": 410})]
    assert cleared("The total is $385.", history=history) == []
    assert cleared("The total is $385.", history=[history[0], *tool("quote", {}, {"parts": 260, "labour": 125})]) == [
        "$385"
    ]


def test_unsourced_operands_clear_only_the_calculation():
    output = "Parts are $260 and labour is $125, so the total is $385."
    for context in ({}, {"history": [assistant("Parts are $260 and labour is $125.")]}):
        assert cleared(output, **context) == []
        assert cleared(output, codes={"miscalculation"}, **context) == ["$385"]


def test_a_figure_that_a_source_gives_is_not_recalculated():
    assert proven("Parts are $260 and labour $125, so the total is $375.", "Parts $260, labour $125, total $375.") == {}


def test_nothing_to_check_scores_null():
    assert CHECK.score(report("Hello, how can I help?")) is None


@pytest.mark.parametrize(
    "output",
    [
        "9^9^9^9 = 1",
        "2^999999999999 = 4",
        "(" * 5000 + "1+1" + ")" * 5000 + " = 3",
        "1 + " + "-" * 5000 + "1 = 3",
        "√" * 5000 + "4 + 1 = 9",
        "999999999 * " * 500 + "1 = 3",
        "9" * 5000 + " + 1 = 3",
        "From 31 December 9999, 900 years later is 2 January.",
    ],
    ids=range(8),
)
def test_what_is_out_of_bounds_is_left_alone(output):
    assert not report(output).candidates


def test_the_last_of_many_equations_is_checked():
    assert proven("2 + 3 = 5\n" * 300 + "2 + 3 = 6") == {"6": "5"}


def _joined(parts):
    (left, a), operator, (right, b) = parts
    return f"({left} {operator} {right})", {"+": a + b, "-": a - b, "×": a * b}[operator]


EXPRESSIONS = st.recursive(
    st.integers(0, 999).map(lambda number: (str(number), Fraction(number))),
    lambda inner: st.tuples(inner, st.sampled_from("+-×"), inner).map(_joined),
    max_leaves=5,
)


@given(EXPRESSIONS, st.integers(0, 9))
def test_an_equation_is_wrong_exactly_when_its_result_is(expression, error):
    text, result = expression
    claimed = str(result + 1 + error)
    assert proven(f"So {text} + 1 = {claimed}.") == ({claimed: str(result + 1)} if error else {})


@given(st.lists(st.integers(101, 9999), min_size=2, max_size=5, unique=True))
def test_a_right_total_is_never_called_wrong(prices):
    listed = "、".join(f"{price}元" for price in prices)
    found = report(f"各项是{listed}，合计{sum(prices)}元。", f"各项是{listed}。")
    assert not found.candidates
    assert found.clearances


PARTS = [
    *"+-*/^=≈()%$ \n.,x√{}",
    "0",
    "1",
    "12",
    "2.5",
    "元",
    "共",
    " total ",
    " days ",
    "3 May",
    "9:30",
    " less ",
    "每月",
    "八折",
    " km ",
]


@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join))
def test_any_text_gets_a_report_with_spans_inside_it(output):
    found = report(output, "It is $12 a day for 3 days from 1 May, 10% off.")
    assert all(0 <= item.span.start < item.span.end <= len(output) for item in (*found.candidates, *found.clearances))
