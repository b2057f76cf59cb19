"""LiteLLM's guardrail endpoint. LITELLM_PYTHON names a Python that has `tests/litellm.txt` installed."""
# ruff: noqa: F401, F811

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from chat import assistant, call, user
from postgres import database_url
from proxying import FAILED_REFUND, NO_DELETING, PHANTOM, SHOP, SORRY
from serving import serve, serving, wait_until
from sqlalchemy import select
from upstream import Scripted, chunk, completion, ending

from dlos.proxy import memory
from dlos.store import tables

HERE = Path(__file__).parent
PYTHON = os.environ.get("LITELLM_PYTHON")
RIGHT, WRONG = "Standard shipping costs $5.", "Standard shipping costs $9."


def hook(server, kind, call_id="c1", **fields):
    body = {"input_type": kind, "litellm_call_id": call_id, "images": None, "novel": 1, **fields}
    response = server.client.post("/beta/litellm_basic_guardrail_api", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def kept(server):
    with server.service.audit.database.read() as connection:
        return connection.scalars(select(tables.requests.c.request)).all()


def test_a_response_finds_its_conversation_on_another_replica_for_a_while(serve, database_url, monkeypatch):
    first, second = serve(database_url=database_url), serve(database_url=database_url)
    assert hook(first, "request", structured_messages=SHOP) == {"action": "NONE"}
    assert hook(second, "response", texts=[RIGHT])["action"] == "NONE"
    answer = hook(second, "response", texts=["Hello!", WRONG])
    assert (answer["action"], answer["texts"]) == ("GUARDRAIL_INTERVENED", ["Hello!", RIGHT])
    assert second.service.audit.get(answer["dlos"]["check_id"]).interface == "litellm"
    monkeypatch.setattr(memory, "KEPT_SECONDS", -1)
    hook(first, "request", structured_messages=SHOP)
    assert "without its conversation" in hook(second, "response", texts=[RIGHT])["blocked_reason"]


def test_a_conversation_that_comes_with_the_response_may_end_with_it(serve):
    server = serve()
    answer = hook(server, "response", texts=[PHANTOM], structured_messages=[*FAILED_REFUND, assistant(PHANTOM)])
    assert (answer["action"], answer["blocked_reason"]) == ("BLOCKED", SORRY)
    assert len(server.service.audit.get(answer["dlos"]["check_id"]).case["context"]["history"]) == len(FAILED_REFUND)


def test_without_its_conversation_a_reply_is_judged_as_far_as_it_can_be(serve):
    server = serve()
    assert hook(server, "response", texts=["Hello! How can I help?"])["action"] == "NONE"
    assert hook(server, "response", texts=["12 × 3 = 38."])["texts"] == ["12 × 3 = 36."]
    for fields in ({"texts": [RIGHT]}, {"texts": [], "tool_calls": [call("look_up")]}):
        answer = hook(server, "response", **fields)
        assert "pre_call" in answer["blocked_reason"] and server.service.audit.get(answer["dlos"]["check_id"]).failed
    assert hook(serve(on_error="PASS"), "response", texts=[RIGHT])["action"] == "NONE"


def test_no_text_is_stored_if_the_log_keeps_none(serve, database_url, tmp_path):
    server = serve(audit_text=False, database_url=database_url)
    hook(server, "request", structured_messages=SHOP)
    assert hook(server, "response", texts=[WRONG])["texts"] == [RIGHT]
    assert not kept(server) and not any(b"shipping" in file.read_bytes() for file in tmp_path.rglob("dlos.db*"))


def test_an_idle_server_deletes_expired_conversations(serve, database_url, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "SWEEP_SECONDS", 0.05)
    server = serve(database_url=database_url)
    hook(server, "request", "fresh", structured_messages=[user("好\0")])
    monkeypatch.setattr(memory, "KEPT_SECONDS", -1)
    hook(server, "request", "stale", structured_messages=SHOP)
    (left,) = wait_until(lambda: len(rows := kept(server)) == 1 and rows)
    assert json.loads(left)[0][0]["content"] == "好\0"
    server.service.audit.database.erase_deleted_if_idle()  # polling may have kept the sweep from it
    assert not any(b"shipping" in file.read_bytes() for file in tmp_path.rglob("dlos.db*"))


def test_bad_input_is_named(serve):
    server = serve()
    assert "messages[0].role" in hook(server, "request", structured_messages=[{"role": "x"}])["blocked_reason"]
    response = server.client.post("/beta/litellm_basic_guardrail_api", json={"texts": []})
    assert response.status_code == 400 and "input_type" in response.text


def test_shadow_mode_only_logs(serve):
    server = serve(shadow=True)
    assert hook(server, "request", structured_messages=FAILED_REFUND) == {"action": "NONE"}
    assert hook(server, "response", texts=[PHANTOM]) == hook(server, "novel") == {"action": "NONE"}
    assert wait_until(lambda: server.service.audit.list().items)[0].codes == ["phantom-action"]


@pytest.mark.skipif(not PYTHON, reason="LITELLM_PYTHON is not set")
def test_the_real_package_with_the_manuals_configurations(serve):
    server = serve(api_key="dlos-secret")
    usual, holding = re.findall(r"```yaml\n(.*?)```", (HERE.parent / "docs/proxy.md").read_text("utf-8"), re.DOTALL)
    usual = usual.replace("http://localhost:8000", server.url).replace("os.environ/DLOS_API_KEY", "dlos-secret")
    holding = re.sub(r" *streaming_.*\n", "", usual) + holding
    deleting = {"content": None, "tool_calls": [{"index": 0, **call("delete_account")}]}
    looking = {"content": None, "tool_calls": [{"index": 0, **call("look_up")}]}
    scenes = [
        (usual, (False, True), SHOP, {"content": RIGHT}, {"text": RIGHT}),
        (usual, (False, True), SHOP, {"content": WRONG}, {"text": RIGHT}),
        (usual, (False, True), FAILED_REFUND, {"content": PHANTOM}, {"error": SORRY}),
        (usual, (False, True), NO_DELETING, looking, {"calls": 1}),
        (usual, (False,), NO_DELETING, deleting, {"error": SORRY}),
        (holding, (True,), NO_DELETING, deleting, {"error": SORRY}),
        (holding, (True,), SHOP, {"content": WRONG}, {"error": SORRY}),
        (holding, (True,), SHOP, {"content": RIGHT}, {"text": RIGHT}),
    ]
    calls, expected, scripts = [], [], []
    for config, streams, messages, said, got in scenes:
        for stream in streams:
            calls.append([config, {"messages": messages, "stream": stream}])
            expected.append({"text": "", "calls": 0, "error": None, **got})
            scripts.append(script := Scripted())
            finish = "stop" if said["content"] else "tool_calls"
            if stream:
                script.stream(*(said["content"] or [chunk(said)]), *ending(finish))
            else:
                script.reply(completion(said, finish=finish))

    async def in_turn(scope, receive, send):
        if scope["type"] == "http":
            await scripts.pop(0)(scope, receive, send)

    offline = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_TELEMETRY": "False", "LITELLM_MODE": "PRODUCTION"}
    with serving(in_turn) as url:
        job = json.dumps({"upstream": url, "calls": calls})
        ran = subprocess.run(
            [PYTHON, HERE / "litellm_gateway.py"], input=job, env=offline, capture_output=True, text=True, timeout=300
        )
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout.splitlines()[-1]) == expected
