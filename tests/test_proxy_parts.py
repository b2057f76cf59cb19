"""Where a stream is cut, what is kept in view, and how it is read."""

import asyncio
import re
from itertools import accumulate

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlos.proxy.cutter import Cutter
from dlos.proxy.mask import Mask
from dlos.proxy.messages import Said
from dlos.proxy.window import NARROW, Window
from dlos.proxy.wire import Events
from dlos.text.markup import prose
from dlos.text.values import read_values


def pieces(parts):
    cutter = Cutter()
    return [piece for part in parts if (piece := cutter.feed(part))]


@pytest.mark.parametrize(
    "marked",
    [
        "It costs $1,299.50.| Or 3.5 times that!| Why?| No",
        "Ask Dr. Lee on Jan. 5 at 9 a.m. on the dot, e.g. in the U.S. office.| ",
        "Write to help@example.com or see example.com/a?b=1.| ",
        "**Done.**| Steps:|\n1. Open it.|\r\n2. Close it|\n3. ",
        "- It is free.| It is blue.|\n12. Ask Dr. Lee.| Then go.| ",
        "运费是3.5元。|对吗？|好！|还有１．５",
        "<think>One. Two.\n</think>\nHello.| <THINKING>Three. Four. ",
        "It is <think>Hm. </think> five.| ",
        "Run:|\n```sh\nls. Now.\n~~~\n```\nThen go.|\n````\nOpen.\n```\nStill open.\n",
        "- Run:|\n  ~~~\n  One. Two.\n  ~~~\n- Go.|\n```x``` is inline.| ",
        '{"a": "One. Two. ",\n"b": 1}\n',
        '<think>Hm.</think>\n[\n"One. Two. ",\n',
        '```json\n{"a": "One. Two. "}\n```\n',
        "[1] says so.| [Link](a) too.| ",
    ],
)
def test_cuts_fall_only_after_sentences_that_are_surely_complete(marked):
    assert pieces(marked.replace("|", "")) == marked.split("|")[:-1]


def test_a_closing_quote_goes_with_its_sentence():
    assert pieces(["他说：“好。”然", "后"]) == ["他说：“好。”"]


@pytest.mark.parametrize("phrase", ["and then 25 million dollars went ", "然后又花了三千五百二十万元买东西", "a1"])
def test_text_without_punctuation_is_cut_outside_words_and_values(phrase):
    text = phrase * 150
    cut = pieces(text[at : at + 7] for at in range(0, len(text), 7))
    values = [(value.amount, value.unit) for value in read_values("".join(cut))]
    assert [(value.amount, value.unit) for piece in cut for value in read_values(piece)] == values
    assert (len("".join(cut)) > len(text) / 2) == (phrase != "a1")


WORDS = ["Hi", " there", ". ", "。", "\n", "3", ".5", "好", "<think>", "</think>", "\n```\n", "Dr", " ", "!"]


@given(st.lists(st.sampled_from(WORDS), max_size=30), st.integers(1, 9))
def test_pieces_are_the_texts_start_and_read_as_they_do_in_the_whole(words, step):
    text = "".join(words)
    cut = pieces(text[at : at + step] for at in range(0, len(text), step))
    assert text.startswith("".join(cut))
    for start in accumulate(cut):
        assert re.findall(r"\w", prose(start)) == re.findall(r"\w", prose(text)[: len(start)])


def test_a_window_recalls_the_sentence_on_the_same_subject():
    window = Window()
    window.add("The museum is open on Mondays.\n```\ncode\n```\n" + "Have a very nice day out there. " * 50 + "Bye.")
    before = window.before(" The museum is closed on Mondays.", NARROW).text
    assert before.startswith("The museum is open on Mondays. Have") and before.endswith("Bye.") and len(before) < 400


@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.integers(1, 12))
def test_events_may_be_cut_anywhere(newline, step):
    lines = ["\ufeffdata: 好\u2028", "", ": ping", "", "event: x", "data:a", "data: b", "", "data: [DONE]"]
    stream, events = newline.join(line.encode() for line in lines), Events()
    parts = [*(stream[at : at + step] for at in range(0, len(stream), step)), b""]
    assert [data.decode() for part in parts for data in events.feed(part)] == ["好\u2028", "a\n b", "[DONE]"]


@pytest.mark.parametrize(
    "fragments",
    [
        [(0, "1", "ge", "{"), (1, "2", "put", "{}"), (0, None, "t", "}")],
        [(0, "1", "get", "{"), (0, "1", "get", "}"), (0, "2", "put", "{}")],
        [(None, None, "get", "{"), (None, None, None, "}"), (None, None, "put", "{}")],
    ],
)
def test_calls_are_gathered_however_they_are_numbered(fragments):
    said = Said()
    for index, own_id, name, arguments in fragments:
        said.add({"tool_calls": [{"index": index, "id": own_id, "function": {"name": name, "arguments": arguments}}]})
    assert [call["function"] for call in said.tool_calls()] == [{"name": n, "arguments": "{}"} for n in ("get", "put")]


def test_the_model_is_spared_all_but_the_latest_sentence_and_those_on_the_same_subject():
    window = Window()
    window.add("The museum is open on Mondays. Thanks for asking. We hope that you have a very nice day out there.")
    lead = window.before(" The museum is closed on Mondays.", NARROW)
    assert [lead.text[span.start : span.end] for span in lead.skipped] == [" Thanks for asking."]


@pytest.mark.parametrize(
    ("key", "url", "marked"),
    [
        ("sk-a/b+c=1234", "", '{"a": "⟦sk-a/b+c=1234⟧ ⟦sk-a\\/b\\u002Bc\\u003d1234⟧"}\r\n?⟦sk-a%2Fb%2bc%3D1234⟧'),
        ("anything", "", 'data: {"content": "anything else?"}\n\ndata: {"error": {\n"message": "not ⟦anything⟧"}}'),
        ("x", "", '{"error": {"code": "context_length", "message": "no key ⟦x⟧"}}'),
        ("", "http://me:pass-word@host/v1?token=abc", '{"error": "⟦pass-word⟧ ⟦bWU6cGFzcy13b3Jk⟧ /v1?⟦token=abc⟧"}'),
    ],
)
@pytest.mark.parametrize("step", [1, 7, 1000])
def test_secrets_are_masked_however_they_are_cut_or_escaped(key, url, marked, step):
    async def parts(body):
        for at in range(0, len(body), step):
            yield body[at : at + step]

    async def masked(body):
        return b"".join([part async for part in Mask(key.encode(), httpx.URL(url)).body(parts(body), failed=False)])

    assert asyncio.run(masked(re.sub("[⟦⟧]", "", marked).encode())).decode() == re.sub("⟦.*?⟧", "***", marked)
