"""The editor, without the model. ⟦…⟧ marks the faulty words."""

import json
import re
from dataclasses import replace
from decimal import Decimal

import pytest
from chat import tool
from hypothesis import given
from hypothesis import strategies as st

from dlos import Reading, Settings, Span
from dlos.case import parse_case
from dlos.checks.arithmetic import ArithmeticCheck
from dlos.checks.arithmetic.wording import restate
from dlos.evidence.dossier import read_case
from dlos.repair.edit import Plan, edit
from dlos.repair.values import from_evidence, with_article
from dlos.text.reply import read_reply
from dlos.text.values import read_values


def unmarked(marked):
    marks = [match.start() - at for at, match in enumerate(re.finditer("[⟦⟧]", marked))]
    return re.sub("[⟦⟧]", "", marked), [Span(*pair) for pair in zip(marks[::2], marks[1::2], strict=True)]


def dropped(marked):
    text, spans = unmarked(marked)
    reply = read_reply(text)
    sourced = [value for claim in reply.claims for value in claim.values]
    return edit(reply, Plan(changes=[], drops=spans, sourced=sourced))


def reading(text, *documents, **context):
    case = parse_case({"output": text, "context": {"documents": list(documents), **context}})
    return Reading(case, read_case(case), None)


def changed(read, change):
    return change and edit(read.reply, Plan(changes=with_article(read.reply, change), drops=[]))


SENTENCES = [
    ("It ships Monday. ⟦It's waterproof⟧. Enjoy!", "It ships Monday. Enjoy!"),
    ("⟦Shipping is free⟧, and you can track it online.", "You can track it online."),
    ("It costs $5, but ⟦it's free for members⟧.", "It costs $5."),
    ("It costs $5, ⟦it ships today⟧, and you can track it.", "It costs $5, and you can track it."),
    ("The fee is $5 and ⟦shipping is free⟧.", "The fee is $5."),
    ("The kettle ⟦is dishwasher safe⟧ and holds 2 litres.", "The kettle holds 2 litres."),
    ("The kettle ⟦is dishwasher safe⟧. It costs $20.", "The kettle costs $20."),
    ("The kettle ⟦is dishwasher safe⟧. It's best to rinse it.", "It's best to rinse it."),
    ("It holds 2 litres. Unfortunately, we ⟦have none left⟧.", "It holds 2 litres."),
    ("It holds 2 litres. If you order today, you ⟦get a free mug⟧.", "It holds 2 litres."),
    ("It holds 2 litres. If ⟦you're a student⟧, you pay $5.", "It holds 2 litres."),
    ("Although the fee is $5, the rest ⟦is free⟧.", "The fee is $5."),
    ("⟦It's on sale next week⟧, so it may pay to wait. It holds 2 litres.", "It holds 2 litres."),
    ("⟦It's on sale next week⟧. So you should wait. It holds 2 litres.", "It holds 2 litres."),
    ("⟦It's on sale⟧. However, you must pay $5.", "You must pay $5."),
    ("Yes, ⟦drops are covered⟧. The warranty runs two years.", "The warranty runs two years."),
    ("Yes! ⟦Drops are covered⟧. The warranty runs two years.", "The warranty runs two years."),
    ("Yes, and ⟦drops are covered too⟧.", "Yes."),
    ("The fee, which is ⟦waived for students⟧, is $5.", "The fee is $5."),
    ("You need a permit (⟦$120⟧) for the fence.", "You need a permit for the fence."),
    ("It includes a cable, a case and ⟦a charger⟧.", "It includes a cable and a case."),
    ("It includes a cable, ⟦a case⟧, and a charger.", "It includes a cable and a charger."),
    ("It includes ⟦a cable⟧, a case and a charger.", "It includes a case and a charger."),
    ("It holds 2 litres. Tom and ⟦Jerry are friends⟧.", "It holds 2 litres."),
    ("It holds 2 litres. It is sold between May and ⟦August⟧.", "It holds 2 litres."),
    ("It holds 2 litres. Returns are free, ⟦if unopened⟧.", "It holds 2 litres."),
    ("The plan costs $10, ⟦including installation⟧.", "The plan costs $10."),
    ("We open at 9 a.m., and ⟦we never close⟧.", "We open at 9 a.m."),
    ("It costs $5, so would you like ⟦the free one⟧?", "It costs $5."),
    ("It costs $5. ⟦I can refund it twice⟧. Shall I?", "It costs $5."),
    ('The sign says "No dogs, but ⟦cats are welcome⟧."', 'The sign says "No dogs."'),
    ("It costs $5. It comes with ⟦a free\nleather case⟧ in black. Enjoy!", "It costs $5.\nEnjoy!"),
    ("It costs $5. It comes with ⟦a case⟧ in\nblack leather. Enjoy!", "It costs $5.\nEnjoy!"),
    ("It costs $5. Please note, we ⟦have none left⟧.", "It costs $5."),
    ("It costs $5. First, ⟦you get a mug⟧.", "It costs $5."),
    ("提醒您，⟦索道免费⟧。", ""),
    ("门票120元。另外告诉您一声，⟦索道免费⟧。", "门票120元。"),
    ("提醒您，⟦索道免费⟧，门票120元。", "提醒您，门票120元。"),
    ("系统会发短信提醒您，⟦还送耳机⟧。", "系统会发短信提醒您。"),
    ("门票120元。门票如有损坏，⟦可以免费换⟧。", "门票120元。"),
    ("门票120元。即使下雨，⟦索道也开⟧。", "门票120元。"),
    ("门票120元。价格上，⟦索道免费⟧。", "门票120元。"),
    ("售价200元，⟦还送耳机⟧。", "售价200元。"),
    ("⟦全场包邮⟧，但退货运费10元。", "退货运费10元。"),
    ("A款100元。B款⟦支持快充⟧，售价200元。", "A款100元。B款售价200元。"),
    ("根据资料，雁回桥⟦由卢敬亭设计⟧，1911年竣工。", "根据资料，雁回桥1911年竣工。"),
    ("门票120元。如果下雨，⟦可以全额退款⟧。", "门票120元。"),
    ("门票120元。⟦如果您是学生⟧，只需60元。", "门票120元。"),
    ("如果未拆封，⟦可以退货⟧；如果已拆封，只能换货。", "如果已拆封，只能换货。"),
    ("门票120元。超过30天，⟦要收手续费⟧。", "门票120元。"),
    ("虽然门票要120元，但⟦索道免费⟧。", "门票要120元。"),
    ("它不仅防水，⟦还能无线充电⟧。", "它防水。"),
    ("门票120元。⟦索道免费⟧，所以很划算。", "门票120元。"),
    ("是的，⟦摔坏也保修⟧。保修期两年。", "保修期两年。"),
    ("套餐包含早餐、⟦接机⟧和停车。", "套餐包含早餐和停车。"),
    ("套餐包含早餐、停车和⟦接机⟧。", "套餐包含早餐、停车。"),
    ("门票120元。老人⟦和孩子都免票⟧。", "门票120元。"),
    ("设计者是⟦曾留学比利时的⟧工程师沈砚舟。", "设计者是工程师沈砚舟。"),
    ("門票120元（⟦含索道⟧），請準時入園。", "門票120元，請準時入園。"),
]
MARKDOWN = [
    ("It costs **$5**, and **⟦it ships free⟧**.", "It costs **$5**."),
    ("**It costs $5, and ⟦it ships free⟧.** Enjoy!", "**It costs $5.** Enjoy!"),
    ("**It costs $5. ⟦It ships free⟧.** Enjoy!", "**It costs $5.** Enjoy!"),
    ("**⟦Shipping is free⟧.** It costs $5.", "It costs $5."),
    ("It costs $5[1], and ⟦it ships free⟧[2].", "It costs $5[1]."),
    ("See [our policy](⟦https://shop.example/old⟧) for more.", "See our policy for more."),
    ("Steps:\n1. Open it.\n2. ⟦Pay the fee⟧.\n3. Sign it.\n", "Steps:\n1. Open it.\n2. Sign it.\n"),
    ("1. Open it.\r\n2. ⟦Pay the fee⟧.\r\n3. Sign it.", "1. Open it.\r\n2. Sign it."),
    ("- ⟦It is free⟧. It is blue.\n- It is big.", "- It is blue.\n- It is big."),
    ("1. Go.\n2. ⟦It is free⟧. However, it is blue.", "1. Go.\n2. It is blue."),
    ("* It is blue. ⟦It is free⟧.\n  * ⟦包邮⟧。可以退货。", "* It is blue.\n  * 可以退货。"),
    ("- Basic: $5\n- ⟦Gold plan⟧\n  - $9 a month\n- Pro: $7", "- Basic: $5\n- Pro: $7"),
    ("You have three options:\n- Mail\n- ⟦Fax⟧\n- Phone", "You have two options:\n- Mail\n- Phone"),
    ("您有三种方式：\n1、邮寄\n2、⟦传真⟧\n3、电话", "您有两种方式：\n1、邮寄\n2、电话"),
    ("It costs $5. Extras:\n\n- ⟦Free mug⟧\n\nEnjoy!", "It costs $5.\n\nEnjoy!"),
    ("## Price\n\nIt is $5.\n\n## Extras\n\n⟦A mug is free⟧.", "## Price\n\nIt is $5."),
    ("- **专业版**：⟦每月20元⟧，含5个席位\n- 基础版免费", "- **专业版**：含5个席位\n- 基础版免费"),
    (
        "| Plan | Fee | Seats |\n|---|---|---|\n| Pro | ⟦$9⟧ | 5 |",
        "| Plan | Fee | Seats |\n|---|---|---|\n| Pro | — | 5 |",
    ),
    ("| Plan | Fee |\n|---|---|\n| Pro | ⟦$9⟧ |\n| Go | $5 |", "| Plan | Fee |\n|---|---|\n| Go | $5 |"),
    ("It is blue.\n\n| Plan | Fee |\n|---|---|\n| Pro | ⟦$9⟧ |\n\nEnjoy!", "It is blue.\n\nEnjoy!"),
    ("Run this:\n```sh\nls\n```\n⟦It is free⟧.", "Run this:\n```sh\nls\n```"),
    ("<think>Hm.</think>⟦It is free⟧.\nIt is blue.", "<think>Hm.</think>\nIt is blue."),
    ("Hi!\n\n⟦It is free⟧. 🎉\n\nBye!", "Hi!\n\nBye!"),
    ("⟦It is free⟧.", ""),
]
JSON = [
    ('{"answer": "It costs $5, and ⟦it ships free⟧.", "ok": true}', '{"answer": "It costs $5.", "ok": true}'),
    ('{"fee": 5, "⟦gift": "a mug⟧"}', '{"fee": 5, "gift": null}'),
    ('{"fee": ⟦9⟧, "items": ["a", "⟦mug⟧", "b", "⟦cup⟧"]}', '{"fee": null, "items": ["a", "b"]}'),
    (r'["It is \"blue\".\n⟦It is free⟧.\nBye \ud83d\ude00"]', r'["It is \"blue\".\nBye \ud83d\ude00"]'),
    ('```json\n{"a": "售价5元，⟦还包邮⟧。"}\n```', '```json\n{"a": "售价5元。"}\n```'),
    ('{"answer": "⟦It ships free⟧."}', ""),
]


@pytest.mark.parametrize(("marked", "expected"), SENTENCES + MARKDOWN + JSON)
def test_dropping(marked, expected):
    assert dropped(marked) == expected


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("Hi! ⟦It is free⟧. Anything else?", "Hi! I can't say. Anything else?"),
        ("Sorry, but ⟦it is free⟧", "Sorry. I can't say."),
    ],
)
def test_an_emptied_reply_says_so(marked, expected):
    text, spans = unmarked(marked)
    assert edit(read_reply(text), Plan(changes=[], drops=spans, substance=spans, note="I can't say.")) == expected


@pytest.mark.parametrize(
    ("marked", "source", "expected"),
    [
        ("The deposit is **⟦$1,200⟧**.", "The deposit is 1500 dollars.", "The deposit is **$1,500**."),
        ("The deposit is ⟦$12⟧.", "The deposit is $14.5.", "The deposit is $14.50."),
        ("There is a ⟦$20⟧ deposit.", "The deposit is $80.", "There is an $80 deposit."),
        ("We have a ⟦14-day⟧ return window.", "The return window is 30 days.", "We have a 30-day return window."),
        (
            "Returns are taken within ⟦two weeks⟧.",
            "Returns are taken within 30 days.",
            "Returns are taken within 30 days.",
        ),
        ("The warranty lasts ⟦three years⟧.", "The warranty lasts 1 year.", "The warranty lasts one year."),
        ("Delivery takes ⟦1-2 days⟧.", "Delivery takes 3 to 5 days.", "Delivery takes 3-5 days."),
        (
            "The city has more than ⟦9 million⟧ people.",
            "The city has about 2.1 million people.",
            "The city has about 2.1 million people.",
        ),
        ("Orders over ⟦$40⟧ ship free.", "Orders over $50 ship free.", "Orders over $50 ship free."),
        ("The sale ends on ⟦March 3rd⟧.", "The sale ends on 2027-04-22.", "The sale ends on April 22nd."),
        ("The shop closes at ⟦11 AM⟧.", "The shop closes at 18:30.", "The shop closes at 6:30 PM."),
        ("Call support on ⟦555-0199⟧.", "Call support on 555-0142.", "Call support on 555-0142."),
        ("北京的人口超过⟦1亿⟧。", "北京市常住人口约2185万人。", "北京的人口约2185万。"),
        ("北京的人口已超过⟦1亿⟧。", "北京市常住人口约2185万人。", "北京的人口已达约2185万。"),
        ("公司有⟦200多家⟧门店。", "公司有85家门店。", "公司有85家门店。"),
        ("保固期為⟦三年⟧。", "保固期为2年。", "保固期為兩年。"),
        ("会员打⟦七折⟧。", "会员打8.5折。", "会员打八五折。"),
        ("运费是⟦１５元⟧。", "运费为8元。", "运费是８元。"),
        ("门店⟦晚上九点⟧关门。", "门店17:30关门。", "门店下午五点半关门。"),
        ("活动⟦三月五日⟧截止。", "活动4月12日截止。", "活动四月十二日截止。"),
        ("The plan costs ⟦$15⟧.", "The Basic plan costs $10. The Pro plan costs $20.", None),
        ('{"activation_fee": ⟦25⟧}', "The activation fee is $15.", '{"activation_fee": 15}'),
        ("Plus is $45 and has ⟦20 GB⟧ of data.", "Starter is $25 with 5 GB of data. Plus is $40 with 20 GB.", None),
        ("Plus is $45 and has ⟦30 GB⟧ of data.", "Starter is $25 with 5 GB of data. Plus is $40 with 20 GB.", None),
        ("The deposit is not ⟦$20⟧.", "The deposit is $30.", None),
        ("Shipping is ⟦$8⟧.", "Shipping is free over $50.", None),
        ("Delivery takes ⟦3 days⟧.", "Returns are taken within 30 days.", None),
        ("它支持红、黄、蓝、绿⟦四种⟧颜色。", "它支持红、黄、蓝三种颜色。", None),
    ],
)
def test_the_evidences_value(marked, source, expected):
    text, [span] = unmarked(marked)
    read = reading(text, source)
    [alignment] = [alignment for alignment in read.alignments if alignment.value.overlaps(span)]
    assert changed(read, from_evidence(read, alignment, refuted=True)) == expected


def test_a_fields_number_takes_the_replys_currency_but_is_no_threshold():
    history = tool("get_plan", {}, {"monthly_fee": 1250.5})
    for text, expected in (
        ("The monthly fee is €900.", "The monthly fee is €1,250.50."),
        ("The monthly fee is over €3000.", None),
        ("The monthly fee is €14.", None),
    ):
        read = reading(text, history=history)
        assert changed(read, from_evidence(read, read.alignments[0], refuted=True)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3 × $412.50 = **$1,337.50**.", "3 × $412.50 = **$1,237.50**."),
        ("每件六十元，三件合計一百九十元。", "每件六十元，三件合計一百八十元。"),
        ("面积由20平方公里减到14平方公里，缩小了四成。", "面积由20平方公里减到14平方公里，缩小了三成。"),
        ("It shipped on June 3, so 7 days later is June 12.", "It shipped on June 3, so 7 days later is June 10."),
        ("It starts at 11:30 am, so 2 hours later is 2 pm.", "It starts at 11:30 am, so 2 hours later is 1:30 pm."),
        ("2027年1月4日（星期三）开工。", "2027年1月4日（星期一）开工。"),
        ("10 + 10 = 3 × 7", None),
    ],
)
def test_a_miscalculation_comes_with_its_correction(text, expected):
    read = reading(text)
    [candidate] = ArithmeticCheck(Settings()).run(read).candidates
    assert changed(read, candidate.correction) == expected


@given(
    st.sampled_from(
        ["$1,200", "€3.50", "12 kg", "$2 million", "$5m", "1.2万元", "三百元", "five days", "30%", "百分之五"]
    ),
    st.decimals(Decimal("0.01"), 10**10, places=2) | st.integers(2, 10**10).map(Decimal),
)
def test_a_restated_amount_reads_back(written, amount):
    [claimed] = read_values(written)
    if text := restate(written, claimed, replace(claimed, amount=amount)):
        assert [(value.amount, value.unit) for value in read_values(text)] == [(amount, claimed.unit)]


PIECES = [
    "it is blue",
    "The fee is $5",
    "售价5元",
    "如果下雨",
    "Yes",
    ", and ",
    ", but ",
    "，",
    "。",
    ". ",
    "? ",
    "**",
    " (",
    ") ",
]
PIECES += [
    "\n",
    "\n\n",
    "\n- ",
    "\n1. ",
    "\n2. ",
    "\n  - ",
    ":",
    "\n## ",
    " | ",
    "\n|---|---|\n",
    "、",
    '"',
    ", which is ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12), st.lists(st.sampled_from(PIECES), max_size=12), st.booleans())
def test_the_faulty_words_always_go_and_json_stays_json(before, after, as_json):
    marked = "".join([*before, " ⟦zebra⟧ ", *after])
    if as_json:
        result = dropped(json.dumps({"a": marked, "b": [marked], "c": 1}, ensure_ascii=False))
        assert json.loads(result)["c"] == 1
    else:
        result = dropped(marked)
    assert "zebra" not in result.lower()
