"""A source's figure in another currency or unit."""

import pytest
from chat import tool

from dlos.case import parse_case
from dlos.checks.units import wrong_units
from dlos.evidence.dossier import read_case


def priced(currency):
    return {"history": tool("get_price", {}, {"item": "lamp", "price": 49.9, "currency": currency})}


@pytest.mark.parametrize(
    ("output", "context", "code", "text"),
    [
        ("The lamp costs €49.90.", {"documents": ["The lamp costs 49.90 USD."]}, "refuted", "€49.90"),
        ("台灯售价49美元。", {"documents": ["台灯售价49元。"]}, "refuted", "49美元"),
        ("The lamp weighs 5 lb.", {"documents": ["The lamp weighs 5 kg."]}, "refuted", "5 lb"),
        ("The lamp costs €49.90.", priced("USD"), "record-conflict", "€49.90"),
    ],
)
def test_the_wrong_unit_is_one_finding(guard, output, context, code, text):
    assert [(finding.code, finding.text) for finding in guard.check(output, context).findings] == [(code, text)]


@pytest.mark.parametrize(
    ("output", "context"),
    [
        ("The lamp costs $49.90.", priced("usd")),
        ("The lamp costs $49.90.", priced("CAD")),
        ("The lamp costs $49.", {"documents": ["The lamp costs HK$49."]}),
        ("The lamp costs €49.", {"documents": ["The lamp costs $49, or €49 in Europe."]}),
        ("The lamp is not €49.", {"documents": ["The lamp costs $49."]}),
        ("Is the lamp €49?", {"documents": ["The lamp costs $49."]}),
        ("Charging takes 2 hours.", {"documents": ["The warranty lasts 2 years."]}),
    ],
)
def test_nothing_is_proven_where_the_unit_may_be_right(output, context):
    assert list(wrong_units(read_case(parse_case({"output": output, "context": context})))) == []
