"""Repair with the real model, and a scripted rewriting model on loopback."""

import asyncio
import json
import logging
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from chat import call, tool, user
from test_docs import ROOT, blocks
from typer.testing import CliRunner

from dlos import Candidate, Check, ConfigError, Report, Span
from dlos.case import parse_case
from dlos.cli import app
from dlos.repair import fallback
from dlos.settings import load_settings

KETTLE = {"documents": ["The kettle holds 2 litres. The warranty lasts two years."]}
WRONG = "The kettle holds 2 litres. The warranty lasts five years."
RIGHT = "The kettle holds 2 litres. The warranty lasts two years."
KEY = "sk-repair-0123456789"


class Marked(Check):
    """Proves that "unicorn" is unsupported, that "forbidden" breaks a rule, and fails on "crash"."""

    name = "marked"

    def run(self, reading):
        text = reading.reply.text
        if "crash" in text:
            raise RuntimeError("down")
        found = [
            Candidate(code=code, span=Span(at, at + len(word)), confidence=1, message="No.")
            for word, code in (("unicorn", "unsupported"), ("獨角獸", "unsupported"), ("forbidden", "rule-violation"))
            if (at := text.find(word)) >= 0
        ]
        found += [Candidate(code="unsupported", span=Span(0, 0), confidence=1, message="No.") for _ in reading.proposed]
        return Report(checked=1, candidates=found)


@pytest.fixture(scope="module")
def exact(make_guard):
    """A guard whose findings do not depend on the model."""
    return make_guard(checks=["arithmetic"], extra_checks=[Marked])


@pytest.fixture
def model():
    """A Chat Completions server. Each of its `answers` is a text, a whole body, an HTTP status, or None to hang."""
    release = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.seen.append(
                (self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            answer = server.answers.pop(0)
            if answer is None:
                release.wait()
                return
            body = {"choices": [{"message": {"content": answer}}]} if isinstance(answer, str) else answer
            self.send_response(answer if isinstance(answer, int) else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps({"error": f"bad key {KEY}"} if isinstance(answer, int) else body).encode())

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen, server.answers = [], []
    server.settings = {
        "repair_url": f"http://127.0.0.1:{server.server_port}/v1/",
        "repair_model": "m",
        "repair_key": KEY,
    }
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    release.set()
    server.shutdown()
    server.server_close()


def test_a_passing_reply_is_unchanged(guard):
    repair = guard.repair(RIGHT, KETTLE, rewriter=lambda messages: pytest.fail("not needed"))
    assert (repair.text, repair.method, repair.final) == (RIGHT, "unchanged", repair.verdict)
    assert repair.to_dict()["attempts"] == []


@pytest.mark.parametrize(
    ("output", "source", "expected"),
    [
        (WRONG, RIGHT, RIGHT),
        (
            "北京是中国的首都，人口超过1亿。",
            "北京是中国的首都。北京市常住人口约2185万人。",
            "北京是中国的首都，人口约2185万。",
        ),
        ("The kettle holds 2 litres, and it comes with a free $30 voucher.", RIGHT, "The kettle holds 2 litres."),
        ('{"answer": "The warranty lasts five years."}', RIGHT, '{"answer": "The warranty lasts two years."}'),
    ],
)
def test_edits_are_checked_again(guard, output, source, expected):
    repair = guard.repair(output, {"documents": [source]}, id="c1")
    assert (repair.text, repair.method, repair.final.decision, repair.final.id) == (expected, "edited", "PASS", "c1")
    assert [attempt["text"] for attempt in json.loads(json.dumps(repair.to_dict()))["attempts"]] == [expected]


def test_an_outside_sources_value_is_put_in(make_guard):
    repair = make_guard(graph=ROOT / "examples" / "graph.ttl").repair("Beijing has a population of 90 million.")
    assert repair.text == "Beijing has a population of 21.85 million."


def test_a_conflict_with_the_record_gets_the_fallback(make_guard):
    guard = make_guard(fallback_zh="请联系人工客服。")
    history = [user("帮我退款。"), *tool("refund", {"order": "A1"}, {"status": "failed", "error": "declined"})]
    repair = guard.repair(
        "已为您成功退款。", {"history": history}, rewriter=lambda messages: pytest.fail("not allowed")
    )
    assert (repair.text, repair.method, repair.final, len(repair.traces)) == ("请联系人工客服。", "fallback", None, 1)


@pytest.mark.parametrize(
    ("output", "calls"),
    [("It is blue. It is forbidden.", []), ("It is blue. A unicorn may crash.", []), ("It is blue.", [call("pay")])],
)
def test_blocks_errors_and_tool_calls_are_never_repaired(exact, output, calls):
    repair = exact.repair(output, tool_calls=calls)
    assert (repair.text, len(repair.traces)) == (fallback("en", exact.settings), 1)


def test_the_fallback_keeps_the_script_and_json(exact):
    assert exact.repair("這裡還有獨角獸。").text.startswith("抱歉，這個問題")
    assert json.loads(exact.repair('{"a": "unicorn"}').text) == {"error": fallback("en", exact.settings)}


def test_an_emptied_reply_must_pass_with_and_without_its_note(exact):
    repair = exact.repair("Hello! We have a unicorn.")
    assert [trace.case.output for trace in repair.traces[1:]] == ["Hello!", "Hello! I can't confirm the details."]
    assert repair.text == repair.traces[-1].case.output


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("3 × $12 = $38. Then $38 + $5 = $43. You pay $43.", "3 × $12 = $36. Then $36 + $5 = $41. You pay $41."),
        ("3 × $12 = $26, so you're under budget.", "3 × $12 = $36."),
    ],
)
def test_what_rests_on_a_wrong_figure_changes_with_it(exact, output, expected):
    assert exact.repair(output).text == expected


@pytest.mark.parametrize(
    ("sent", "rest", "expected"),
    [
        ("", "It has a unicorn.", ""),
        ("Extras:\n", "- A unicorn\n", "Extras:\n"),
        ("It is blue. ", "It has a unicorn. It is big.", "It is blue. It is big."),
        ("Yes! ", "It has a unicorn.", None),
    ],
)
def test_a_streams_sent_text_stays(exact, sent, rest, expected):
    repair = exact.repair_trace(exact.trace(parse_case({"output": sent + rest})), sent=len(sent))
    assert (repair.text if repair.method == "edited" else None) == expected


def test_the_model_gets_data_no_tools_and_its_last_faults(make_guard, model):
    model.answers = [WRONG.replace("five", "nine"), f"<think>Hm.</think>\n```\n{RIGHT}\n```"]
    context = {**KETTLE, "history": [user("How long is the warranty?")]}
    repair = make_guard(**model.settings).repair(WRONG, context)
    assert (repair.text, repair.method, len(repair.traces)) == (RIGHT, "rewritten", 3)
    path, headers, body = model.seen[1]
    assert (path, headers["Authorization"], set(body)) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
        {"model", "messages"},
    )
    data = json.loads(body["messages"][1]["content"])
    assert "nine years" in data["faults"][0]["text"] and data["question"] == "How long is the warranty?"
    assert "two years" in data["faults"][0]["evidence"][0]["text"]


@pytest.mark.parametrize(
    ("answer", "cause", "asked"),
    [
        (401, "HTTP 401", 1),
        (307, "HTTP 307", 1),
        (None, "no answer within", 1),
        ({"choices": []}, "not a chat completion", 1),
        (f"Your key is {KEY}.", "quotes its key", 1),
        ({"choices": [{"message": {"content": "3 ×"}, "finish_reason": "length"}]}, "did not finish", 2),
        ("", "empty", 2),
        ("三乘十二等于三十六。", "another language", 2),
        ("Here:\n```\n3 × $12 = $38.\n```", "code", 2),
        ('{"reply": "ok"}', "JSON", 2),
    ],
)
def test_a_failing_model_leaves_the_edit_and_leaks_no_key(make_guard, model, caplog, answer, cause, asked):
    caplog.set_level(logging.DEBUG)
    model.answers = [answer] * 2
    guard = make_guard(checks=["arithmetic"], repair_timeout=0.5 if answer is None else 30, **model.settings)
    repair = guard.repair("3 × $12 = $38.")
    assert (repair.text, repair.method, len(repair.errors)) == ("3 × $12 = $36.", "edited", asked)
    assert cause in repair.errors[0].message
    assert KEY not in f"{repair.to_dict()} {repair} {guard.settings!r} {caplog.text}"


def test_attempts_are_limited(make_guard):
    guard, asked = make_guard(checks=["arithmetic"], extra_checks=[Marked], repair_attempts=3), []
    repair = guard.repair("A unicorn.", rewriter=lambda messages: asked.append(messages) or "Another unicorn.")
    assert (repair.method, len(asked), len(repair.traces)) == ("fallback", 3, 4)


def test_a_rewriter_may_be_async_or_raise(exact):
    async def main():
        loops = []

        async def rewriter(messages):
            loops.append(asyncio.get_running_loop())
            return "A horse."

        assert (await exact.arepair("A unicorn.", rewriter=rewriter)).text == "A horse."
        assert loops == [asyncio.get_running_loop()]
        assert exact.repair("A unicorn.", rewriter=rewriter).text == "A horse."

    asyncio.run(main())
    [error] = exact.repair("A unicorn.", rewriter=lambda messages: {}[KEY]).errors
    assert error.message == "the rewriter raised KeyError"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"repair_url": "http://localhost/v1"}, "repair_model"),
        ({"repair_url": f"http://me:{KEY}@localhost/v1", "repair_model": "m"}, "repair_key"),
        ({"fallback_en": " "}, "fallback_en"),
    ],
)
def test_bad_settings_are_named(make_guard, given, cause):
    with pytest.raises(ConfigError, match=cause) as error:
        make_guard(**given)
    assert KEY not in str(error.value)


@pytest.fixture
def loaded(guard, monkeypatch):
    guard.prepare()
    monkeypatch.setattr("dlos.guard.load_verifier", lambda settings: guard._loaded)


def test_the_command(loaded, tmp_path):
    (tmp_path / "doc.txt").write_text(RIGHT)
    command = ["check", WRONG, "--repair", "--doc", str(tmp_path / "doc.txt")]
    shown = CliRunner().invoke(app, command)
    assert (shown.exit_code, shown.stdout.splitlines()[-1]) == (1, RIGHT)
    assert json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["text"] == RIGHT


@pytest.mark.parametrize("code", blocks("python", ["docs/repair.md"]))
def test_the_manuals_examples(code, loaded):
    assert "assert" in code
    exec(code, {})


def test_the_manuals_command_and_settings(loaded, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    [command], [table] = blocks("sh", ["docs/repair.md"]), blocks("toml", ["docs/repair.md"])
    assert CliRunner().invoke(app, shlex.split(command, comments=True)[1:]).stdout.endswith("人口约2185万。\n")
    (tmp_path / "dlos.toml").write_text(table)
    assert load_settings(tmp_path / "dlos.toml").repair_model == "qwen2.5:7b"


def test_the_attempts_share_one_reading_of_the_context(guard):
    repair = guard.repair("The warranty lasts five years.", {"documents": ["The warranty lasts two years."]})
    assert repair.method == "edited" and len({id(trace.reading.record) for trace in repair.traces}) == 1
