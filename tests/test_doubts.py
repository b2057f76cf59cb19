"""How the model's judgement becomes a finding's code and evidence."""

import pytest
from chat import tool, user

from dlos.case import parse_case
from dlos.checks.doubts import find_doubts
from dlos.evidence.dossier import read_case
from dlos.models.verifier import Judgement
from dlos.types import CODES, Span


def doubt(output, code, **context):
    dossier = read_case(parse_case({"output": output, "context": context}))
    (claim,) = dossier.reply.claims
    codes = dict.fromkeys(CODES, 0.01) | {"unsupported": 0.04, code: 0.9}
    (found,) = find_doubts(dossier, [Judgement(claim, 3.0, codes, claim)], {"odds": 1})
    return found


@pytest.mark.parametrize(
    ("tagged", "context", "code"),
    [
        ("state-conflict", {"prev_state": {"issue_resolved": 0}}, "state-conflict"),
        ("state-conflict", {"history": [user("It is still broken.")]}, "record-conflict"),
        ("state-conflict", {"prev_state": {"issue_resolved": {"0": 0.7, "1": 0.3}}}, "unsupported"),
        ("phantom-action", {"history": tool("get_order", {}, {"id": 1})}, "phantom-action"),
        ("phantom-action", {"history": [user("Please fix it.")]}, "unsupported"),
        ("refuted", {}, "unsupported"),
        ("self-contradiction", {"documents": ["It is broken."]}, "refuted"),
    ],
)
def test_a_code_needs_something_in_the_record_to_rest_on(tagged, context, code):
    assert doubt("It is fixed.", tagged, **context).code == code


def test_the_source_of_the_right_value_decides_the_code_and_is_quoted():
    found = doubt(
        "Your refund is $81.", "refuted", documents=["We sell mugs."], history=tool("get", {}, {"refund": 18})
    )
    assert (found.code, found.kind) == ("record-conflict", "money")
    assert [(item.source, item.text) for item in found.evidence] == [("history[1].refund", "refund: 18")]


@pytest.mark.parametrize(
    ("output", "odds", "doubted"),
    [
        ("According to our records, you have paid.", (1, 3), 1),
        ("根据记录，您已经付款。", (1, 3), 1),
        ("According to our records, you have paid.", (3, 1), 2),
        ("According to the 2019 terms, you have paid.", (1, 3), 2),
        ("The plan is free, and you have paid.", (1, 3), 2),
    ],
)
def test_an_attribution_is_not_blamed_for_the_clause_that_it_introduces(output, odds, doubted):
    dossier = read_case(parse_case({"output": output}))
    judged = [Judgement(c, o, dict.fromkeys(CODES, 0.1), c) for c, o in zip(dossier.reply.claims, odds, strict=True)]
    assert len(find_doubts(dossier, judged, {"odds": 1})) == doubted


@pytest.mark.parametrize(
    ("output", "tokens", "words"),
    [
        ("我们在哈尔滨有门店。", "尔", "哈尔滨"),
        ("會員可以免費退貨。", "費退", "免費退貨"),
        ("The café is open.", "ca", "café"),
    ],
)
def test_a_doubt_is_about_whole_words(output, tokens, words):
    dossier = read_case(parse_case({"output": output}))
    span = Span(output.index(tokens), output.index(tokens) + len(tokens))
    judged = Judgement(dossier.reply.claims[0], 3.0, dict.fromkeys(CODES, 0.1), span)
    (found,) = find_doubts(dossier, [judged], {"odds": 1})
    assert output[found.span.start : found.span.end] == words


def test_a_self_contradiction_quotes_the_claim_most_like_it():
    dossier = read_case(parse_case({"output": "Hello. Returns are free. Lamps are blue. Returns are not free."}))
    codes = dict.fromkeys(CODES, 0.01) | {"self-contradiction": 0.9}
    judged = [Judgement(claim, 3.0, codes, claim) for claim in dossier.reply.claims]
    assert [item.text for item in find_doubts(dossier, judged, {"odds": 1})[-1].evidence] == ["Returns are free"]
