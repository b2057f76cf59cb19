from decimal import Decimal
from itertools import pairwise

import cn2an
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_claims import texts

from dlos.text.compare import Match, compare
from dlos.text.derive import derivations
from dlos.text.value import Day
from dlos.text.values import read_values


def one(text):
    (value,) = read_values(text)
    return value


@pytest.mark.parametrize(
    ("text", "kind", "amount", "unit", "bound"),
    [
        ("两千五", "number", "2500", None, "exact"),
        ("1.2万", "number", "12000", None, "exact"),
        ("兩萬三千元", "money", "23000", "CNY", "exact"),
        ("打八折", "percent", "80", "percent", "exact"),
        ("八五折", "percent", "85", "percent", "exact"),
        ("三成", "percent", "30", "percent", "exact"),
        ("百分之十二", "percent", "12", "percent", "exact"),
        ("千分之三", "percent", "0.3", "percent", "exact"),
        ("万分之五", "percent", "0.05", "percent", "exact"),
        ("超过1亿", "number", "100000000", None, "above"),
        ("约2185万人", "number", "21850000", None, "about"),
        ("30多万", "number", "300000", None, "above"),
        ("七天内", "duration", "7", "day", "at_most"),
        ("一个半小时", "duration", "1.5", "hour", "exact"),
        ("two dozen", "number", "24", None, "exact"),
        ("one hundred and five", "number", "105", None, "exact"),
        ("at least twenty-one days", "duration", "21", "day", "at_least"),
        ("$1,200.50", "money", "1200.5", "USD", "exact"),
        ("$5 a month", "money", "5", "USD", "exact"),
        ("€2.5M", "money", "2500000", "EUR", "exact"),
        ("a $59 fee", "money", "59", "USD", "exact"),
        ("half an hour", "duration", "0.5", "hour", "exact"),
        ("a 30-day trial", "duration", "30", "day", "exact"),
        ("-5°C", "quantity", "-5", "celsius", "exact"),
        ("2.5kg", "quantity", "2.5", "kg", "exact"),
        ("206块骨头", "number", "206", None, "exact"),
        ("两块金牌", "number", "2", None, "exact"),
        ("50块就够了", "money", "50", "CNY", "exact"),
        ("五十块运费", "money", "50", "CNY", "exact"),
        ("9块9包邮", "money", "9.9", "CNY", "exact"),
        ("三元五角", "money", "3.5", "CNY", "exact"),
        ("港币100元", "money", "100", "HKD", "exact"),
        ("$100 HKD", "money", "100", "HKD", "exact"),
        ("€49,90", "money", "49.9", "EUR", "exact"),
        ("1.299,50 €", "money", "1299.5", "EUR", "exact"),
        ("€1,299.50", "money", "1299.5", "EUR", "exact"),
    ],
)
def test_amounts(text, kind, amount, unit, bound):
    value = one(text)
    assert (value.kind, value.amount, value.unit and value.unit.name, value.bound) == (
        kind,
        Decimal(amount),
        unit,
        bound,
    )


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [("3-5 business days", 3, 5), ("一到三个工作日", 1, 3), ("两三天", 2, 3), ("between $10 and $20", 10, 20)],
)
def test_ranges(text, low, high):
    assert (one(text).amount, one(text).upper) == (low, high)


@pytest.mark.parametrize(
    "text",
    ["我们一块去", "十分抱歉", "请稍等一下", "万一有问题", "千万不要", "one of them", "张三", "快一点", "You may go"],
)
def test_words_that_only_look_like_numbers(text):
    assert read_values(text) == []


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("QM80417", "id"),
        ("HR-6632", "id"),
        ("+1 714-533-3555", "phone"),
        ("010-51305593", "phone"),
        ("https://example.com/a?b=1", "url"),
        ("help@example.com", "url"),
        ("March 8th, 2019", "date"),
        ("二零二四年十一月五日", "date"),
        ("下午三点半", "time"),
    ],
)
def test_other_kinds_are_read_whole(text, kind):
    value = one(f"{text}。")
    assert (value.kind, value.start, value.end) == (kind, 0, len(text))


@pytest.mark.parametrize(
    ("claim", "source", "match"),
    [
        ("$18.40", "18.4", Match.EQUAL),
        ("$81.40", "18.4", Match.DIFFERENT),
        ("$40", "€40", Match.DIFFERENT),
        ("a week", "7 days", Match.EQUAL),
        ("one year", "12个月", Match.EQUAL),
        ("两斤", "1kg", Match.EQUAL),
        ("5 days", "$5", Match.UNRELATED),
        ("超过两千万", "约2185万人", Match.FITS),
        ("超过1亿", "约2185万人", Match.DIFFERENT),
        ("近49亿元", "48.6亿元", Match.FITS),
        ("up to $60", "up to $50", Match.DIFFERENT),
        ("20% off", "八折", Match.FITS),
        ("86°F", "30°C", Match.EQUAL),
        ("7:30 pm", "19:30", Match.EQUAL),
        ("7:30 am", "晚上七点半", Match.DIFFERENT),
        ("nine", "9 a.m.", Match.FITS),
        ("3月8日", "2019-03-08", Match.EQUAL),
        ("Saturday", "2019-03-08", Match.DIFFERENT),
        ("3 April 2025", "03/04/2025", Match.EQUAL),
        ("15 March 2024", "15.03.2024", Match.EQUAL),
        ("$40", "\x1b[1;31m$40\x1b[0m", Match.EQUAL),
        ("714-533-3555", "+1 714-533-3555", Match.FITS),
        ("HR-6623", "HR-6632", Match.DIFFERENT),
    ],
)
def test_compare(claim, source, match):
    assert compare(one(claim), one(source)) == match


def test_relative_days_need_today():
    assert compare(one("tomorrow"), one("2019-03-02"), Day(2019, 3, 1)) == Match.EQUAL
    assert compare(one("tomorrow"), one("2019-03-02")) == Match.UNRELATED


@pytest.mark.parametrize(
    ("claim", "given_values", "derived"),
    [
        ("417元", "329元和88元", True),
        ("407元", "329元和88元", False),
        ("7°C", "32°F and 41°F", False),
        ("$160", "$200 and 20%", True),
        ("3月15日", "3月8日，7天", True),
        ("2025-01-04", "2024-12-28, 7 days", True),
    ],
)
def test_derivations(claim, given_values, derived):
    assert any(derivations(one(claim), read_values(given_values))) == derived


@given(st.integers(2, 10**10))
def test_a_number_reads_the_same_in_digits_and_in_chinese(number):
    assert one(f"{number:,}元").amount == one(cn2an.an2cn(number) + "元").amount == number


@given(texts)
def test_values_never_overlap_and_equal_themselves(text):
    values = read_values(text)
    assert all(first.end <= second.start for first, second in pairwise(values))
    assert all(compare(value, value) == Match.EQUAL for value in values)
