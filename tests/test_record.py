import json

import pytest
from chat import assistant, call, system, tool, user
from hypothesis import given, settings
from hypothesis import strategies as st
from test_claims import texts

from dlos import InputError
from dlos.case import parse_case
from dlos.evidence.dossier import read_case
from dlos.evidence.select import Selector
from dlos.text.value import Day


def read(output="", **context):
    return read_case(parse_case({"output": output, "context": context}))


def test_pieces_are_in_time_order_and_traceable():
    history = [system("Be brief."), user("Hi. Refund?"), *tool("get_refund", {"order_id": 7}, {"r": [{"fee": 5}]})]
    record = read(history=history, documents=[{"text": "會員費99元。", "source": "faq"}], facts=["Gold."]).record
    assert [(piece.source, piece.role, piece.quote) for piece in record.pieces] == [
        ("documents[0] (faq)", "document", "會員費99元。"),
        ("facts[0]", "fact", "Gold."),
        ("history[0]", "system", "Be brief."),
        ("history[1]", "user", "Hi."),
        ("history[1]", "user", "Refund?"),
        ("history[2].tool_calls[0]", "call", "get_refund"),
        ("history[2].tool_calls[0].order_id", "call", "order id: 7"),
        ("history[3].r[0].fee", "tool", "fee: 5"),
    ]


def test_parallel_results_find_their_calls():
    calls = {"role": "assistant", "tool_calls": [call("a", id="1"), call("b", id="2")]}
    results = [
        {"role": "tool", "tool_call_id": id, "content": text} for id, text in (("2", "B"), ("1", "{'ok': True}"))
    ]
    assert [(c.name, c.result) for c in read(history=[calls, *results]).record.calls] == [
        ("a", {"ok": True}),
        ("b", "B"),
    ]


def test_a_key_gives_its_number_a_unit():
    (alignment,) = read("Your refund is $329.", history=tool("get", {}, {"refund_cents": 32900})).alignments
    assert alignment.is_sourced


def test_fenced_json_is_read_as_data():
    (piece,) = read(documents=['```json\r\n{"fee": 5}\r\n```\r\n']).record.pieces
    assert (piece.source, piece.text) == ("documents[0].fee", "fee: 5")


def test_today_comes_from_the_context_only():
    assert read(facts=["Today is Friday, March 1, 2019."]).record.today == Day(2019, 3, 1, 4)
    assert read(facts=["The sale began on March 1, 2019."]).record.today is None


@pytest.mark.parametrize(
    "context",
    [
        {"documents": ["The Team plan costs $40. The Scale plan costs $90."]},
        {"documents": ["Team is $40 and Scale is $90."]},
        {"documents": ["| Plan | Price |\n|---|---|\n| Team | $40 |\n| Scale | $90 |"]},
        {"history": tool("plans", {}, [{"plan": "Team", "price": 40}, {"plan": "Scale", "price": 90}])},
    ],
)
def test_a_value_counts_only_for_its_own_thing(context):
    (wrong,) = read("The Scale plan costs $40.", **context).alignments
    (right,) = read("The Scale plan costs $90.", **context).alignments
    assert wrong.rivalled
    assert wrong.rival.value.amount == 90
    assert right.is_sourced
    assert not right.rivalled


def test_the_assistant_is_no_source():
    (alignment,) = read("The fee is $5.", history=[assistant("The fee is $5.")]).alignments
    assert not alignment.is_sourced


@pytest.mark.parametrize("at", [0, 250, 500])
def test_evidence_is_selected_wherever_it_sits(at):
    sentences = [f"Parcels for zone {n} leave from dock {n % 9}." for n in range(500)]
    sentences.insert(at, "保修期为十二个月。")
    dossier = read("保修12个月。", documents=[" ".join(sentences)])
    query = dossier.index.query(dossier.reply.claims[0], dossier.reply.prose)
    pieces = Selector(dossier.index, lambda piece: 10).select([query], [], 50)
    assert len(pieces) == 5
    assert "保修期为十二个月。" in [piece.text for piece in pieces]


def test_copies_of_one_passage_leave_room_for_others():
    dossier = read("Returns are free.", documents=["Returns are free. " * 500, "We sell mugs."])
    query = dossier.index.query(dossier.reply.claims[0], dossier.reply.prose)
    pieces = Selector(dossier.index, lambda piece: 10).select([query], [], 50)
    assert [piece.text for piece in pieces] == ["Returns are free.", "We sell mugs."]


data = st.recursive(
    st.none() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=40)
@given(data, st.sampled_from([json.dumps, repr]))
def test_any_tool_result_becomes_pieces_that_hold_their_values(result, written):
    for piece in read(history=[{"role": "tool", "content": written(result)}]).record.pieces:
        assert piece.source.startswith("history[0]")
        assert all(0 <= value.start < value.end <= len(piece.text) for value in piece.values)


def nested(depth):
    data = 1
    for _ in range(depth):
        data = [data]
    return data


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ([], "expected an object"),
        ({"id": 1}, "needs 'output'"),
        ({"output": 5}, "output: Input should be a valid string"),
        ({"output": "", "documents": []}, "'documents' belongs inside 'context'"),
        ({"output": "", "context": {"document": []}}, "did you mean 'documents'"),
        ({"output": "", "context": {"history": [{"role": "bot", "content": ""}]}}, r"history\[0\].role"),
        ({"output": "", "context": {"history": [{"role": "user", "text": "x"}]}}, "needs 'content'"),
        ({"output": "x" * 100_001}, "the limit is 100,000"),
        ({"output": "", "context": {"documents": ["x" * 9_000_000]}}, "larger than the limit"),
        ({"output": "", "context": {"history": [{"role": "tool", "content": [10**5000]}]}}, "too many digits"),
        ({"output": "", "other": nested(70)}, "nested deeper"),
        ({"output": "", "context": {"documents": ["[" * 70 + "{}" + "]" * 70]}}, "nested deeper"),
    ],
)
def test_bad_cases_name_the_cause(case, message):
    with pytest.raises(InputError, match=message):
        read_case(parse_case(case))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("edge", ["|", ""])
def test_a_tables_cells_are_read_with_their_columns(edge, newline):
    rows = ["Plan | **Fee** | Seats", ":--|--:|---", "Team | $40 | 5", "Scale | $90 | 20"]
    text = newline.join(["Our plans:", *(f"{edge}{row}{edge}" for row in rows), "", "Ask us."])
    pieces = read(documents=[text]).record.pieces
    named = ["Plan: Team; Fee: $40; Seats: 5", "Plan: Scale; Fee: $90; Seats: 20"]
    assert [piece.text for piece in pieces] == ["Our plans:", *named, "Ask us."]
    assert pieces[1].quote == f"{edge}Team | $40 | 5{edge}"
    assert len({piece.group for piece in pieces}) == len(pieces)


def test_a_ragged_table_loses_no_cell():
    text = "| Plan | Fee | Seats |\n|---|---|---|\n| Team | $40 | 5 | until May |"
    pieces = read(documents=[text]).record.pieces
    assert [piece.text for piece in pieces] == ["| Plan | Fee | Seats |", "| Team | $40 | 5 | until May |"]
