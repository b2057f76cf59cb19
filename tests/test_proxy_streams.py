"""Streams, through the official client."""
# ruff: noqa: F401, F811

import json
import re
import threading

import openai
import pytest
from chat import system, user
from hypothesis import given, settings
from hypothesis import strategies as st
from proxying import FAILED_REFUND, NO_DELETING, PHANTOM, SHOP, SHOP_ZH, SORRY, client, client_of, dlos, upstream
from serving import serve, wait_until
from upstream import CUT, DONE, HANG, USAGE, chunk, ending

from dlos import Candidate, Check, Report, Span
from dlos.case import Limits
from dlos.proxy.checker import Checker
from dlos.proxy.gate import Gate
from dlos.proxy.messages import read_question
from dlos.store import NotFoundError
from dlos.text.markup import prose

ROLE = chunk({"role": "assistant", "content": ""})
HELLO = "Thanks for asking."


def ask(client, messages=SHOP, **more):
    return client.chat.completions.create(model="m", messages=messages, stream=True, timeout=60, **more)


def text_of(chunks, index=0):
    return "".join(c.delta.content or "" for one in chunks for c in one.choices if c.index == index)


def end_of(chunks, index=0):
    """The finish reason of a choice, and what DLOS says with it."""
    (last,) = [one for one in chunks for c in one.choices if c.finish_reason and c.index == index]
    return last.choices[0].finish_reason, last.dlos


def after_hello(client, upstream, *steps, messages=SHOP):
    """The chunks of a stream whose upstream goes on only once the client has its first sentence."""
    heard, chunks = threading.Event(), []
    upstream.stream(ROLE, "Thanks for", " asking. ", heard, *steps)
    for one in ask(client, messages):
        chunks.append(one)
        if text_of(chunks) == HELLO:
            heard.set()
    return chunks


def logged(dlos, check_id):
    def entry():
        try:
            return dlos.service.audit.get(check_id)
        except NotFoundError:
            return None

    return wait_until(entry)


def slowly(guard, text, messages=SHOP, step=3):
    """What a gate releases each time, if every check ends before the next few characters come; and the gate."""
    gate, released = Gate(Checker(guard, read_question({"messages": messages}, Limits()))), []
    for at in range(0, len(text), step):
        gate.feed(chunk(text[at : at + step]))
        if gate.ready():
            released.append(gate.advance())
    gate.feed(chunk(finish="stop"))
    released.append(gate.conclude())
    return ["".join(one["choices"][0]["delta"].get("content") or "" for one in chunks) for chunks in released], gate


def test_a_sentence_is_out_before_the_next_begins_and_the_rest_is_faithful(client, dlos, upstream):
    token = {"content": [{"token": "5", "logprob": -0.1, "bytes": [53], "top_logprobs": []}]}
    steps = [chunk({"reasoning": "Is it $9?"}), "Standard shipping costs $", chunk("5.", logprobs=token, novel=1)]
    chunks = after_hello(client, upstream, *steps, *ending())
    assert text_of(chunks) == f"{HELLO} Standard shipping costs $5."
    choices = [choice for one in chunks for choice in one.choices]
    assert [(c.delta.content, c.novel, c.logprobs.content[0].token) for c in choices if c.logprobs] == [("5.", 1, "5")]
    assert [c.delta.reasoning for c in choices if "reasoning" in c.delta.model_extra] == ["Is it $9?"]
    assert (chunks[-1].choices, chunks[-1].usage.to_dict()) == ([], USAGE)
    assert {(one.id, one.system_fingerprint) for one in chunks} == {("chatcmpl-1", "fp")}
    reason, told = end_of(chunks)
    assert (reason, told["decision"]) == ("stop", "PASS")
    assert dlos.service.audit.get(told["check_id"]).case["output"] == text_of(chunks)


def test_a_wrong_number_in_parts_is_repaired_and_the_original_is_logged(client, dlos, upstream):
    token = {"content": [{"token": "899", "logprob": -0.1, "bytes": [], "top_logprobs": []}]}
    steps = ["The Pro plan costs $1,", chunk("899.", logprobs=token), "50 per year. ", "Anything else?"]
    chunks = after_hello(client, upstream, *steps, *ending())
    assert text_of(chunks) == f"{HELLO} The Pro plan costs $1,299.50 per year. Anything else?"
    assert not any("899" in json.dumps(choice.to_dict()) for one in chunks for choice in one.choices)
    reason, told = end_of(chunks)
    entry = dlos.service.audit.get(told["check_id"])
    assert (reason, told["codes"], entry.codes) == ("stop", ["refuted"], ["refuted"])
    assert "899.50" in entry.case["output"] and entry.attempts[-1].case["output"] == text_of(chunks)


def test_a_block_ends_the_stream_cleanly_and_stops_the_upstream(client, dlos, upstream):
    chunks = after_hello(client, upstream, f"{PHANTOM} It", HANG, messages=FAILED_REFUND)
    reason, told = end_of(chunks)
    assert (text_of(chunks), reason, told["decision"]) == (f"{HELLO}\n\n{SORRY}", "content_filter", "BLOCK")
    assert upstream.hung_up.wait(30)
    assert dlos.service.audit.get(told["check_id"]).case["output"] == f"{HELLO} {PHANTOM} It"


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        ([CUT], "broke off"),
        ([], "ended before"),
        ([b'data: {"choices": [{"del\n\n'], "not valid JSON"),
        ([{"error": {"message": "overloaded"}}], "overloaded"),
    ],
)
def test_a_cut_stream_is_an_error_and_keeps_its_unfinished_sentence(client, dlos, upstream, end, cause):
    upstream.stream(f"{HELLO} ", PHANTOM[:-1], *end)
    stream, chunks = ask(client, FAILED_REFUND), []
    with pytest.raises(openai.APIError, match=cause):
        chunks.extend(stream)
    assert (text_of(chunks), len(upstream.requests)) == (HELLO, 1)
    assert dlos.service.audit.get(stream.response.headers["x-dlos-check-id"]).decision == "BLOCK"


def test_a_client_that_leaves_cancels_the_upstream_and_the_reply_is_logged(client, dlos, upstream):
    upstream.stream(f"{HELLO} {PHANTOM[:-1]}", HANG)
    with ask(client, FAILED_REFUND) as stream:
        assert text_of([next(stream)]) == HELLO
    assert upstream.hung_up.wait(30)
    assert logged(dlos, stream.response.headers["x-dlos-check-id"]).decision == "BLOCK"


@pytest.mark.parametrize(("name", "reason"), [("look_up", "tool_calls"), ("delete_account", "content_filter")])
def test_tool_calls_are_held_until_they_have_passed(client, upstream, name, reason):
    first = {"index": 0, "id": "c1", "type": "function", "function": {"name": name, "arguments": '{"id"'}}
    second = {"index": 0, "function": {"arguments": ": 7}"}}
    upstream.stream(
        chunk({"role": "assistant", "tool_calls": [first]}), chunk({"tool_calls": [second]}), *ending("tool_calls")
    )
    with client.chat.completions.stream(model="m", messages=NO_DELETING) as stream:
        choice = stream.get_final_completion().choices[0] if reason == "tool_calls" else None
        if not choice:
            with pytest.raises(openai.ContentFilterFinishReasonError):
                stream.get_final_completion()
            choice = stream.current_completion_snapshot.choices[0]
    calls = [(one.function.name, one.function.arguments) for one in choice.message.tool_calls or []]
    assert (choice.finish_reason, choice.message.role) == (reason, "assistant")
    assert calls == ([(name, '{"id": 7}')] if reason == "tool_calls" else [])


def test_choices_have_their_own_gates(client, upstream):
    both = {**chunk(), "choices": [*chunk("I'm sorry, the ")["choices"], *chunk("I have ", index=1)["choices"]]}
    upstream.stream(both, chunk("refunded your order.", "stop", 1), chunk("refund failed.", "stop"), DONE)
    chunks = list(ask(client, FAILED_REFUND, n=2))
    assert [text_of(chunks, at) for at in (0, 1)] == ["I'm sorry, the refund failed.", SORRY]
    assert [end_of(chunks, at)[0] for at in (0, 1)] == ["stop", "content_filter"]


@pytest.mark.parametrize("said", [HELLO, "Standard shipping costs $9.", PHANTOM])
def test_usage_that_follows_the_finish_comes_last_and_once(client, upstream, said):
    upstream.stream(chunk(said, "stop"), {**chunk(""), "usage": USAGE}, DONE)
    usages = [one.usage and one.usage.to_dict() for one in ask(client, FAILED_REFUND)]
    assert usages[-1] == USAGE and not any(usages[:-1])


def test_a_fault_that_only_the_whole_shows_still_ends_in_content_filter(make_guard):
    class Lengthy(Check):
        name = "lengthy"

        def run(self, reading):
            fault = Candidate(code="rule-violation", span=Span(0, 6), confidence=1, message="")
            return Report(candidates=[fault] * (len(reading.case.output) > 500))

    text = "Have a good day. " * 40
    released, gate = slowly(make_guard(checks=["arithmetic"], extra_checks=[Lengthy]), text, step=17)
    assert ("".join(released), gate.traces[0].verdict.decision) == (f"{text.strip()}\n\n{SORRY}", "BLOCK")


def test_json_is_held_whole(client, upstream):
    upstream.stream(f'{{"greeting": "{HELLO} ",\n', f'"answer": "{PHANTOM}"}}', *ending())
    assert json.loads(text_of(ask(client, FAILED_REFUND, response_format={"type": "json_object"}))) == {"error": SORRY}


@pytest.mark.parametrize(("price", "sounds"), [("5", ["AA==", "BB=="]), ("9", [])])
def test_audio_waits_for_its_transcript(dlos, upstream, price, sounds):
    parts = [{"data": "AA==", "transcript": "Standard shipping costs $"}, {"data": "BB==", "transcript": f"{price}."}]
    upstream.stream(*(chunk({"audio": part}) for part in parts), DONE)
    body = dlos.client.post("/v1/chat/completions", json={"messages": SHOP, "stream": True}).text
    assert [sound for sound in ("AA==", "BB==") if sound in body] == sounds
    assert ("costs $5." in body) == (not sounds) and body.endswith(DONE.decode())


def test_a_stream_past_the_limit_is_ended(serve, upstream):
    upstream.stream("<think>" + "so " * 50, HANG)
    chunks = list(ask(client_of(serve(upstream=upstream.url, max_output_chars=100))))
    assert (text_of(chunks), end_of(chunks)[0]) == (SORRY, "content_filter") and upstream.hung_up.wait(30)


def test_chinese_is_released_at_each_full_stop(guard):
    released, _ = slowly(guard, "您好！标准运费是18元。退货期限是30天。", SHOP_ZH, step=1)
    assert released == ["您好！", "标准运费是12元。", "退货期限是30天。", ""]


def test_a_refuted_first_sentence_does_not_block_a_reply_with_supported_ones(guard):
    text = "Standard shipping costs $9. Returns are accepted within 30 days."
    released, gate = slowly(guard, text)
    assert released == ["Standard shipping costs $5.", " Returns are accepted within 30 days."]
    assert gate.traces[0].verdict.decision == "REWRITE"


def test_a_dropped_sentence_leaves_its_paragraph_to_the_next(guard):
    released, _ = slowly(guard, f"{HELLO}\n\nThe warranty lasts 7 years. Returns are accepted within 30 days.")
    assert "".join(released) == f"{HELLO}\n\nReturns are accepted within 30 days."


def test_only_closed_blocks_are_skipped(guard):
    closed = "<think>It costs $9. Or not.</think>Run this:\n```\nShipping costs $9.\n```\nAnything else?"
    assert "".join(slowly(guard, closed)[0]) == closed
    assert "$9" not in "".join(slowly(guard, f"{HELLO}\n```\nStandard shipping costs $9.\nBye.\n")[0])


def test_a_total_may_rest_on_items_that_are_far_behind(guard):
    names = ["oak dining table", "leather reading chair", "wool living room rug", "brass floor lamp", "pine bookcase"]
    lines = [f"The {name} that you chose in our showroom costs ${100 + 17 * at}." for at, name in enumerate(names)]
    text = "\n".join([*(f"- {line}" for line in lines), "The total is $670.", "Anything else?"])
    assert "".join(slowly(guard, text, [system(" ".join(lines)), user("What is my total?")], step=9)[0]) == text


def test_the_text_checked_grows_linearly_and_the_context_is_read_once(guard, monkeypatch):
    checked, records = [], set()

    def examine(reading):
        checked.append(len(reading.case.output))
        records.add(id(reading.record))
        return {}

    monkeypatch.setattr(guard, "examine", examine)
    text = "".join(f"Parcel {at} left our warehouse in good order. " for at in range(300))
    assert "".join(slowly(guard, text, step=20)[0]) == text
    assert (len(records), checked[-1]) == (1, len(text)) and max(checked[:-1]) < 600


class Hasty(Check):
    """Faults "Nope" wherever it is, and "I cannot" unless a reason follows."""

    name = "hasty"

    def run(self, reading):
        faults = re.finditer(r"Nope|不行|I cannot(?!.*Sadly)", reading.reply.prose)
        spans = [Span(*fault.span()) for fault in faults]
        return Report(candidates=[Candidate(code="unsupported", span=s, confidence=1, message="") for s in spans])


@pytest.fixture(scope="module")
def hasty(make_guard):
    return make_guard(checks=["arithmetic"], extra_checks=[Hasty])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1. Open it. Read it.\n2. Nope. Sign it. Go.", ["1. Open it.", " Read it.", "\n2. Sign it.", " Go."]),
        ("- Nope. Nope. Sign it.\n- Nope.\n- Go.", ["- Sign it.", "\n- Go."]),
        ("- Nope.\n- Sign it.\n- Nope. ", ["- Sign it.", " "]),
        ("- 您好。\n- 不行。请签字。", ["- 您好。", "\n- 请签字。"]),
    ],
)
def test_a_list_item_flows_by_sentences_and_keeps_its_marker(hasty, text, expected):
    assert list(filter(None, slowly(hasty, text, step=1)[0])) == expected


def test_a_flagged_sentence_is_read_with_the_text_that_has_come_after_it(hasty):
    text = "I cannot say. Sadly, Nope is all I know. Bye."
    assert slowly(hasty, text, step=len("I cannot say. Sadly, Nope"))[0][0] == "I cannot say."
    assert slowly(hasty, text, step=1)[0][0] == ""


def test_a_reply_that_is_all_there_is_checked_whole(hasty):
    gate, text = Gate(Checker(hasty, read_question({"messages": SHOP}, Limits()))), "I cannot say. Sadly so."
    gate.feed(chunk(text, "stop"))
    assert not gate.ready()
    assert [one["choices"][0]["delta"]["content"] for one in gate.conclude()] == [text] and len(gate.traces) == 1


@pytest.mark.parametrize(
    "echo", [{"logprobs": {"content": [{"token": "899"}]}}, {"message": {"content": "899"}}, {"text": "899"}]
)
def test_a_chunk_that_repeats_the_role_cannot_spell_out_a_fault(client, upstream, echo):
    spelt = chunk({"role": "assistant", "content": ""}, **echo)
    upstream.stream(ROLE, "Standard shipping costs $", spelt, "899.", *ending())
    chunks = list(ask(client))
    assert text_of(chunks) == "Standard shipping costs $5."
    assert not any("899" in json.dumps(choice.to_dict()) for one in chunks for choice in one.choices)


@pytest.mark.parametrize(
    "step",
    [
        chunk(text=PHANTOM),
        chunk({"reasoning": "Hm."}, message={"content": PHANTOM}),
        {"type": "content_block_delta", "delta": {"text": PHANTOM}},
    ],
)
def test_text_outside_a_delta_does_not_pass_unread(dlos, upstream, step):
    upstream.stream(step, DONE)
    assert "refunded" not in dlos.client.post("/v1/chat/completions", json={"messages": SHOP, "stream": True}).text


def test_half_of_an_emoji_does_not_break_a_stream(hasty):
    assert slowly(hasty, "Fine. \ud83d\ude00 Good. Bye.", step=7)[0] == ["Fine.", " \ud83d\ude00 Good.", " Bye."]


def test_other_events_and_true_copies_of_the_text_pass_through(client, upstream):
    upstream.stream({"sources": [1]}, chunk("Hel", text="Hel"), chunk("lo!", message={"content": "Hello!"}), *ending())
    first, second, third, *_ = ask(client)
    assert (first.sources, second.choices[0].text, third.choices[0].message) == ([1], "Hel", {"content": "Hello!"})


BITS = ["Nope", "不行", " Fine", "好", ". ", "。", ", and ", "\n", "\r\n", "\n- ", "```", "\n```\n", "~~~", " ", "> "]
BITS += ["<think>", "</think>", "**", '"', "[", "1.", " | ", "\ud83d"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(BITS), max_size=16), st.integers(1, 12))
def test_no_fault_is_released_however_the_text_is_cut(hasty, bits, step):
    text = "".join(bits)
    released = "".join(slowly(hasty, text, step=step)[0])
    assert not re.search("Nope|不行", prose(released.replace("\ud83d", "?")))
    assert released == text or re.search("Nope|不行", text)
