"""The support bot in `examples/bot`, and its operator's steps, against a scripted model."""

import io
import json
import runpy
import shutil
from pathlib import Path

import pytest
from proxying import client_of
from serving import running, serving, wait_until
from typer.testing import CliRunner
from upstream import Scripted, chunk, completion, ending

from dlos.cli import app

EXAMPLE = Path(__file__).parent.parent / "examples" / "bot"
BOT = runpy.run_path(str(EXAMPLE / "bot.py"))
KEY, UPSTREAM_KEY = "the-key-of-dlos", "the-key-of-the-model"
SORRY = "Sorry, I can't help with that here. Please write to our support team."
SORRY_ZH = "抱歉，这个问题我无法在这里处理，请联系人工客服。"
WRONG, RIGHT = "The kettle has a warranty of five years.", "The kettle has a warranty of two years."


class Model(Scripted):
    """Answers each request with the next of its `turns`, plain or streamed."""

    stream_next, turns = False, ()

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            turn, *self.turns = self.turns
            finish = "stop" if isinstance(turn, str) else "tool_calls"
            if self.stream_next:
                parts = [turn[at : at + 4] for at in range(0, len(turn), 4)] if finish == "stop" else [chunk(turn)]
                self.stream(chunk({"role": "assistant"}), *parts, *ending(finish))
            else:
                self.reply(completion(turn, finish=finish))
        await super().__call__(scope, receive, send)


def dlos(command):
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 0, result.output


def call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}


@pytest.fixture(scope="module")
def model():
    scripted = Model()
    with serving(scripted) as scripted.url:
        yield scripted


@pytest.fixture(scope="module")
def shop(tmp_path_factory, make_guard, model):
    """Starts servers in a copy of the example, set up as its README says."""
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("shop") / "bot", ignore=shutil.ignore_patterns("build"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, value in {"CONFIG": "dlos.toml", "API_KEY": KEY, "UPSTREAM_KEY": UPSTREAM_KEY}.items():
            patch.setenv(f"DLOS_{name}", value)
        dlos("index kb")
        yield lambda **given: running(make_guard(upstream=f"{model.url}/v1", **given))


@pytest.fixture(scope="module")
def server(shop):
    with shop() as server:
        server.client.headers["x-api-key"] = KEY
        yield server


def talk(server, model, question, *turns, stream=False):
    model.turns, model.stream_next = turns, stream
    with client_of(server, KEY) as client:
        bot = BOT["Bot"](client, "m", stream)
        said = "".join(bot.answer(question))
    assert not model.turns and model.requests[-1].headers["authorization"] == f"Bearer {UPSTREAM_KEY}"
    return said, bot


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("question", "turns", "heard", "refunds"),
    [
        ("How long is the warranty?", [call("get_help"), RIGHT], RIGHT, {}),
        ("How long is the warranty?", [WRONG], RIGHT, {}),
        ("退货期限是多久？", ["商品可在签收后60天内退货。"], "商品可在签收后30天内退货。", {}),
        ("Where is order A1001?", [call("get_order", order_id="A1001"), "Order A1001 has shipped."], None, {}),
        (
            "Please refund order A1001.",
            [call("issue_refund", order_id="A1001", amount=39), "I've refunded $39 for order A1001."],
            None,
            {"A1001": 39},
        ),
        ("Please refund order A1002.", [call("issue_refund", order_id="A1002", amount=249)], SORRY, {}),
        ("请给订单A9999退款。", [call("issue_refund", order_id="A9999", amount=20), "已为您退款。"], SORRY_ZH, {}),
        ("能便宜点吗？", ["我可以赠送您一张优惠券。"], SORRY_ZH, {}),
    ],
)
def test_what_the_customer_gets(server, model, stream, question, turns, heard, refunds):
    said, bot = talk(server, model, question, *turns, stream=stream)
    assert (said, bot.refunds) == (heard or turns[-1], refunds)
    logged = server.client.get("/v1/checks", params={"conversation_id": bot.headers["x-dlos-conversation-id"]})
    assert len(logged.json()["items"]) == len(turns)


def test_the_command_line(server, model, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr("sys.stdin", io.StringIO("你好\n\nHow long is the warranty?\n"))
    model.turns, model.stream_next = ["您好！", WRONG], True
    BOT["main"](["m", "--stream"])
    assert capsys.readouterr().out == f"您好！\n{RIGHT}\n"


def test_the_operator_watches_corrects_learns_and_rolls_back(shop, model, monkeypatch):
    monkeypatch.setenv("DLOS_DATABASE_URL", "sqlite:///build/rollout.db")
    # This shop would sooner block a wrong price than have it corrected.
    labels = {f"{RIGHT} Express shipping costs ${price}.": "BLOCK" for price in range(20, 30)}
    labels |= {RIGHT: "PASS", "Hello!": "PASS"}
    replies = [*labels, *[RIGHT, "Hello!"] * 9]
    with shop(shadow=True) as server:
        http = server.client
        assert http.get("/v1/review").status_code == 401
        http.headers["x-api-key"] = KEY

        def checks(count):
            return wait_until(lambda: len(items := http.get("/v1/checks").json()["items"]) == count and items)

        for at, reply in enumerate(replies):
            assert talk(server, model, "Tell me about the kettle.", reply, stream=bool(at % 2))[0] == reply
        for item in checks(len(replies)):
            feedback = {"expected": labels[item["preview"]]}
            http.post(f"/v1/checks/{item['check_id']}/feedback", json=feedback).raise_for_status()
        assert http.get("/v1/review").json()["items"] == []

        dlos("audit export --format cases --out build/corrections.jsonl")
        cases = list(map(json.loads, Path("build/corrections.jsonl").read_text("utf-8").splitlines()))
        assert {case["output"]: case["expected"] for case in cases} == labels
        assert len({case["conversation_id"] for case in cases}) == len(replies)

        for command, decision in (("learn --apply", "BLOCK"), ("policy rollback", "REWRITE")):
            dlos(command)
            wait_until(lambda wanted=decision: http.post("/v1/check", json=cases[0]).json()["decision"] == wanted, 60)
