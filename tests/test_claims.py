import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos.text.reply import read_reply
from dlos.text.split import MAX_SENTENCE

FRAGMENTS = [
    "退款",
    "會員",
    "，",
    "。",
    ". ",
    "\n",
    "**",
    "`",
    "```",
    "<think>",
    "</think>",
    "$4",
    "0",
    "三",
    "点",
    "月",
]
FRAGMENTS += ["Mr", " and ", "😀", "|", "- ", "İ", "１", '{"a": "', '"}', "\\n", "%", "半", "a.m.", "-", "万", "\r\n"]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=40).map("".join)


def claims(text):
    return [text[claim.start : claim.end] for claim in read_reply(text).claims]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("北京是中国的首都，人口超过1亿。", ["北京是中国的首都", "人口超过1亿"]),
        ("會員費每年９９元；運費全免！", ["會員費每年９９元", "運費全免"]),
        (
            "😀 Dr. Lee opens at 9 a.m. on Monday, but not Sunday.",
            ["😀 Dr. Lee opens at 9 a.m. on Monday", "but not Sunday"],
        ),
        ("It costs $1,200.50. 可以退货。", ["It costs $1,200.50", "可以退货"]),
        ("We sell red, green and blue mugs.", ["We sell red, green and blue mugs"]),
        ("## Plans\r\n1. **Team**\r\n- *Scale*", ["Plans", "Team", "Scale"]),
        ("| Plan | Fee |\n|---|---|\n| Team | $40 |", ["Plan | Fee", "Team | $40"]),
        ("<think>It is $5.</think>Hello.", ["Hello"]),
        ("<think>It is $5.", ["<think>It is $5"]),
        ("Run:\n```py\nfee = 5\n```\nDone.", ["Run", "Done"]),
        ("Run:\n```\nfee is 5", ["Run", "fee is 5"]),
        ('{"fee": 5, "note": "Paid."}', ['fee": 5', 'note": "Paid']),
        ("", []),
    ],
)
def test_claims(text, expected):
    assert claims(text) == expected


def test_a_question_is_marked():
    assert [claim.question for claim in read_reply("您已付款，还需要发票吗？").claims] == [False, True]


@pytest.mark.parametrize("unit", ["word ", "字", "x", "ﷺ"])
def test_text_without_punctuation_is_cut_and_kept(unit):
    text = unit * 3000
    found = claims(text)
    assert max(len(unicodedata.normalize("NFKC", claim)) for claim in found) <= MAX_SENTENCE
    assert "".join(found).replace(" ", "") == text.replace(" ", "")


@given(texts)
def test_claims_are_in_order_and_cover_all_prose(text):
    reply = read_reply(text)
    assert len(reply.prose) == len(text)
    starts = [claim.start for claim in reply.claims]
    assert starts == sorted(set(starts))
    covered = {at for claim in reply.claims for at in range(claim.start, claim.end)}
    assert all(at in covered for at, char in enumerate(reply.prose) if char.isalnum())
    for claim in reply.claims:
        assert claim.text == reply.prose[claim.start : claim.end]
        assert all(claim.covers(value) for value in claim.values)


def test_a_list_item_is_split_into_its_sentences():
    assert len(read_reply("- It is free. It is blue.").sentences) == 2
