"""Whole replies, errors, keys and shadow mode, through the official client."""
# ruff: noqa: F401, F811

import asyncio
import json
import logging
import re
import threading
from pathlib import Path

import httpx
import openai
import pytest
from chat import call, user
from proxying import (
    FAILED_REFUND,
    NO_DELETING,
    PHANTOM,
    SHOP,
    SORRY,
    SORRY_ZH,
    client,
    client_of,
    dlos,
    upstream,
)
from serving import serve, wait_until
from upstream import CUT, HANG, completion, ending

from dlos.server.errors import ApiError
from dlos.store import StoreError

RIGHT, WRONG = "Standard shipping costs $5.", "Standard shipping costs $9."
LOGPROBS = {"content": [{"token": "9", "logprob": -0.1, "bytes": [57], "top_logprobs": []}]}


def ask(client, messages=SHOP, **more):
    return client.chat.completions.create(model="m", messages=messages, **more)


def test_the_manuals_example(dlos, upstream, monkeypatch, capsys):
    page = (Path(__file__).parent.parent / "docs/proxy.md").read_text("utf-8")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-upstream")
    upstream.reply(completion(WRONG))
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1].replace("http://localhost:8000", dlos.url), {})
    assert capsys.readouterr().out.startswith(f"{RIGHT}\n{{'decision': ")


def test_a_sound_reply_and_its_request_pass_untouched(dlos, upstream):
    answer = completion({"content": RIGHT, "reasoning_content": "Is it $9? No."}, logprobs=LOGPROBS)
    upstream.reply(answer, headers={"x-request-id": "req_1", "set-cookie": "a=b"})
    body = json.dumps({"messages": SHOP, "model": "m", "novel": [1.50]}, indent=3).encode()
    for _ in range(2):
        response = dlos.client.post("/v1/chat/completions?api-version=1", content=body, headers={"x-own": "1"})
    got = response.json()
    told = got.pop("dlos")
    assert got == answer
    assert told == {"decision": "PASS", "hri": told["hri"], "codes": [], "check_id": told["check_id"]}
    assert [response.headers[f"x-dlos-{name}"] for name in ("decision", "check-id")] == ["PASS", told["check_id"]]
    assert response.headers["x-request-id"] == "req_1"
    asked = upstream.requests[-1]
    assert (asked._body, asked.url.path, asked.url.query) == (body, "/v1/chat/completions", "api-version=1")
    assert asked.headers["x-own"] == "1" and "cookie" not in asked.headers
    direct = dlos.service.guard.check(RIGHT, {"history": SHOP})
    logged = dlos.service.audit.get(told["check_id"])
    assert (logged.interface, logged.hri) == ("proxy", direct.hri)


def test_a_repair_loses_what_spelt_out_the_fault(client, dlos, upstream):
    note = {"type": "url_citation", "url_citation": {"start_index": 0, "end_index": 9, "title": "t", "url": "u"}}
    upstream.reply(completion({"content": WRONG, "annotations": [note]}, logprobs=LOGPROBS, token_ids=[9]))
    got = ask(client)
    choice = got.choices[0]
    assert (choice.message.content, choice.finish_reason) == (RIGHT, "stop")
    assert not (choice.logprobs or choice.token_ids or choice.message.annotations)
    logged = dlos.service.audit.get(got.dlos["check_id"])
    assert [logged.case["output"], logged.attempts[-1].case["output"]] == [WRONG, RIGHT]


def test_a_block_is_a_200_that_tells_only_the_codes(client, upstream):
    upstream.reply(completion(PHANTOM))
    raw = client.chat.completions.with_raw_response.create(model="m", messages=FAILED_REFUND)
    choice = raw.parse().choices[0]
    assert (choice.message.content, choice.finish_reason, len(upstream.requests)) == (SORRY, "content_filter", 1)
    assert (raw.headers["x-dlos-decision"], raw.headers["x-dlos-codes"]) == ("BLOCK", "phantom-action")
    assert not any(secret in raw.text + str(raw.headers) for secret in ("refunded", "card expired", "Pro plan"))


def test_each_choice_is_judged_alone(client, upstream):
    upstream.reply(completion("I'm sorry, the refund failed.", PHANTOM))
    got = ask(client, FAILED_REFUND, n=2)
    assert [choice.finish_reason for choice in got.choices] == ["stop", "content_filter"]
    assert [choice.dlos["decision"] for choice in got.choices] == ["PASS", "BLOCK"]
    assert got.dlos == got.choices[1].dlos


@pytest.mark.parametrize(
    "proposal",
    [
        {"tool_calls": [call("look_up"), call("delete_account")]},
        {"tool_calls": [{"id": "1", "type": "custom", "custom": {"name": "delete_account", "input": "now"}}]},
        {"function_call": {"name": "delete_account", "arguments": '{"broken'}},
    ],
)
def test_a_forbidden_call_is_removed_with_an_apology_in_the_users_language(client, upstream, proposal):
    upstream.reply(completion({"content": None, **proposal}, finish="tool_calls"))
    choice = ask(client, [NO_DELETING[0], user("请注销我的账户。")]).choices[0]
    assert (choice.message.content, choice.finish_reason) == (SORRY_ZH, "content_filter")
    assert not (choice.message.tool_calls or choice.message.function_call)


def test_an_allowed_call_passes(client, upstream):
    upstream.reply(completion({"content": None, "tool_calls": [call("look_up")]}, finish="tool_calls"))
    choice = ask(client, NO_DELETING, tools=[{"type": "function", "function": {"name": "look_up"}}]).choices[0]
    assert (choice.message.content, choice.message.tool_calls[0].function.name) == (None, "look_up")


@pytest.mark.parametrize(
    ("transcript", "content", "heard"), [(RIGHT, None, True), (WRONG, RIGHT, False), ("", SORRY, False)]
)
def test_audio_is_judged_by_its_transcript(client, upstream, transcript, content, heard):
    audio = {"id": "a", "data": "UklGRg==", "expires_at": 1, "transcript": transcript}
    upstream.reply(completion({"content": None, "audio": audio}))
    message = ask(client).choices[0].message
    assert (message.content, bool(message.audio)) == (content, heard)


@pytest.mark.parametrize("message", [{"content": None, "refusal": PHANTOM}, {"content": [{"text": PHANTOM}]}])
def test_text_is_checked_wherever_it_stands(dlos, upstream, message):
    upstream.reply(completion(message))
    assert "refunded" not in dlos.client.post("/v1/chat/completions", json={"messages": FAILED_REFUND}).text


@pytest.mark.parametrize("said", [json.dumps({"answer": PHANTOM}), f'{{"answer": "{PHANTOM}'])
def test_json_mode_stays_json(client, upstream, said):
    upstream.reply(completion(said))
    got = ask(client, FAILED_REFUND, response_format={"type": "json_object"})
    assert json.loads(got.choices[0].message.content) == {"error": SORRY}


def test_images_go_upstream_and_not_into_the_log(client, dlos, upstream):
    upstream.reply(completion("您好！"))
    parts = [{"type": "text", "text": "你好"}, {"type": "image_url", "image_url": {"url": "data:," + "QUJD" * 9000}}]
    got = ask(client, [{"role": "developer", "content": "Be brief."}, user(parts)])
    assert got.choices[0].message.content == "您好！" and b"QUJD" in upstream.requests[0]._body
    assert "QUJD" not in json.dumps(dlos.service.audit.get(got.dlos["check_id"]).case)


def test_models_pass_through(client, upstream):
    model = {"id": "org/m", "object": "model", "created": 1, "owned_by": "x"}
    upstream.reply({"object": "list", "data": [model]})
    assert [one.id for one in client.models.list()] == ["org/m"]
    upstream.reply(model)
    assert client.models.retrieve("org/m").owned_by == "x"
    assert upstream.requests[0].url.path == "/v1/models/org/m"


@pytest.mark.parametrize("stream", [False, True])
def test_upstream_errors_pass_through_and_are_retried_as_it_asks(client, upstream, stream):
    error = {"message": "slow down", "type": "rate_limit_error", "param": None, "code": "rate_limit_exceeded"}
    upstream.reply({"error": error}, status=429, headers={"retry-after-ms": "1"})
    with pytest.raises(openai.RateLimitError) as raised:
        ask(client, stream=stream)
    assert (raised.value.body, len(upstream.requests)) == (error, 3)


@pytest.mark.parametrize(
    ("steps", "more", "code"),
    [
        ([b"<html>"], {}, "upstream_invalid"),
        ([{"choices": [{"text": PHANTOM}]}], {}, "upstream_invalid"),
        ([{"output": PHANTOM}], {}, "upstream_invalid"),
        ([b'{"choices": [', CUT], {}, "upstream_cut"),
        ([b"{}"], {"status": 307, "headers": {"location": "/elsewhere"}}, "upstream_redirect"),
    ],
)
def test_an_unreadable_answer_is_an_error_that_is_paid_for_once(client, upstream, steps, more, code):
    upstream.reply(*steps, **more)
    with pytest.raises(openai.InternalServerError) as raised:
        ask(client)
    assert (raised.value.code, len(upstream.requests)) == (code, 1)


def test_an_upstream_that_hangs_times_out(serve, upstream):
    client = client_of(serve(upstream=upstream.url, upstream_timeout=0.5), max_retries=0)
    upstream.reply(HANG)
    with pytest.raises(openai.InternalServerError, match="silent") as raised:
        ask(client)
    assert raised.value.status_code == 504 and upstream.hung_up.wait(30)
    upstream.stream("Standard shipping costs $", HANG)
    with pytest.raises(openai.APIError, match="silent"):
        list(ask(client, stream=True))


def test_a_client_that_gives_up_cancels_the_upstream(dlos, upstream):
    upstream.reply(HANG)

    async def give_up():
        async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
            asking = asyncio.create_task(http.post(f"{dlos.url}/v1/chat/completions", json={"messages": SHOP}))
            await asyncio.to_thread(wait_until, lambda: upstream.requests)
            asking.cancel()

    asyncio.run(give_up())
    assert upstream.hung_up.wait(30)


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"{", "not valid JSON"), (b"[]", "'messages'"), (b'{"messages": [{"role": "x"}]}', "messages[0].role")],
)
def test_bad_input_is_refused_before_the_upstream_is_asked(dlos, upstream, body, cause):
    upstream.reply(completion(RIGHT))
    response = dlos.client.post("/v1/chat/completions", content=body)
    assert response.status_code == 400 and cause in response.json()["error"]["message"] and not upstream.requests


def test_nothing_fails_once_the_upstream_has_answered(serve, upstream, monkeypatch):
    server = serve(upstream=upstream.url, max_output_chars=50)
    client = client_of(server)
    upstream.reply(completion("Hello! " * 20))
    got = ask(client)
    assert (got.choices[0].message.content, got.dlos["decision"]) == (SORRY, "REWRITE")
    assert "limit" in server.service.audit.get(got.dlos["check_id"]).verdict["errors"][0]["message"]

    def full():
        if upstream.requests:
            raise ApiError(429, "overloaded", "busy")

    def down(*_, **__):
        raise StoreError("the database is down")

    monkeypatch.setattr(server.service, "admit", full)
    monkeypatch.setattr(server.service.audit, "record_many", down)
    upstream.reply(completion(RIGHT))
    got = ask(client)
    assert (got.choices[0].message.content, got.dlos["check_id"], len(upstream.requests)) == (RIGHT, None, 1)
    with pytest.raises(openai.RateLimitError):
        ask(client.with_options(max_retries=0))
    assert len(upstream.requests) == 1


def test_the_apps_key_goes_upstream_and_ours_never(client, serve, upstream):
    upstream.reply({"data": []})
    client.models.list()
    keyed = serve(upstream=upstream.url, api_key="dlos-secret")
    client_of(keyed, default_headers={"x-api-key": "dlos-secret"}).models.list()
    client_of(keyed, "dlos-secret", default_headers={"api-key": "dlos-secret"}).models.list()
    with pytest.raises(openai.AuthenticationError):
        client_of(keyed, "guess").models.list()
    sent = [request.headers.get("authorization") for request in upstream.requests]
    assert sent == ["Bearer sk-upstream", "Bearer sk-upstream", None]
    assert "dlos-secret" not in str([request.headers for request in upstream.requests])


def test_a_configured_key_goes_only_upstream(serve, upstream, caplog):
    caplog.set_level(logging.DEBUG, "httpx")
    server = serve(upstream=f"{upstream.url}/?token=url-secret", api_key="dlos-secret", upstream_key="sk-secret")
    upstream.reply({"error": {"message": "Incorrect key sk-secret"}}, status=401, headers={"x-echo": "sk-secret"})
    with pytest.raises(openai.AuthenticationError) as raised:
        ask(client_of(server, "dlos-secret"))
    asked = upstream.requests[0]
    assert (asked.headers["authorization"], asked.url.query) == ("Bearer sk-secret", "token=url-secret")
    response = raised.value.response
    assert "secret" not in f"{response.text} {response.headers} {caplog.text} {server.service.settings!r}"


def test_without_an_upstream_the_proxy_says_how_to_get_one(serve):
    with pytest.raises(openai.NotFoundError, match="--upstream"):
        ask(client_of(serve()))


def test_shadow_mode_changes_and_awaits_nothing_and_logs(serve, upstream, monkeypatch):
    server, checking = serve(upstream=upstream.url, shadow=True), threading.Event()
    examine = server.service.guard.examine
    monkeypatch.setattr(server.service.guard, "examine", lambda reading: checking.wait() and examine(reading))
    scripts = [
        (upstream.reply, [completion(PHANTOM)], {"messages": FAILED_REFUND}),
        (upstream.stream, [b": hi\r\n\r\n", "I have ref", "unded your order.", *ending()], {"messages": FAILED_REFUND}),
        (upstream.reply, [b"<html>"], {"messages": [{"role": "novel"}]}),
    ]
    try:
        for play, steps, request in scripts:
            play(*steps)
            response = server.client.post("/v1/chat/completions", json=request)
            assert (response.status_code, response.content) == (200, b"".join(upstream.steps))
        upstream.stream(PHANTOM, CUT)
        with pytest.raises(httpx.RemoteProtocolError):
            server.client.post("/v1/chat/completions", json={"messages": FAILED_REFUND})
    finally:
        checking.set()
    wait_until(lambda: len(server.service.audit.list().items) == 3)
    assert {(row.interface, row.decision, row.preview) for row in server.service.audit.list().items} == {
        ("shadow", "BLOCK", PHANTOM)
    }


@pytest.mark.parametrize("shadow", [False, True])
def test_the_turns_of_a_conversation_share_its_id(serve, upstream, shadow):
    server, later = serve(upstream=upstream.url, shadow=shadow), [{"role": "assistant", "content": "Hi!"}, user("Hi?")]
    named = {"x-dlos-conversation-id": "ticket-7"}
    upstream.reply(completion("Hello!"))
    for messages, headers in ((SHOP, {}), ([*SHOP, *later], {}), (NO_DELETING, {}), (SHOP, named)):
        server.client.post("/v1/chat/completions", json={"messages": messages}, headers=headers).raise_for_status()
    items = wait_until(lambda: len(items := server.client.get("/v1/checks").json()["items"]) == 4 and items)
    own, other, second, first = (item["conversation_id"] for item in items)
    assert own == "ticket-7" and first == second != other
    assert "x-dlos-conversation-id" not in upstream.requests[-1].headers


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("Returns are accepted within 60 days.", {"a": "Returns are accepted within 30 days."}),
        ("The kettle won a design award in Milan in 2019.", None),
    ],
)
def test_a_repair_keeps_to_the_schema(client, upstream, said, heard):
    kept = {"b": "Standard shipping costs $5."}
    upstream.reply(completion(json.dumps({"a": said, **kept})))
    form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": {"type": "object"}}}
    (choice,) = client.chat.completions.create(model="m", messages=SHOP, response_format=form).choices
    expected = ({**heard, **kept}, "stop") if heard else ({"error": SORRY}, "content_filter")
    assert (json.loads(choice.message.content), choice.finish_reason) == expected


def test_a_repair_keeps_reasoning_that_is_a_part_of_the_content(dlos, upstream):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Let me see."}]}
    upstream.reply(completion({"content": [thinking, {"type": "text", "text": "Standard shipping costs $9."}]}))
    (choice,) = dlos.client.post("/v1/chat/completions", json={"messages": SHOP}).json()["choices"]
    assert choice["message"]["content"] == [thinking, {"type": "text", "text": "Standard shipping costs $5."}]


@pytest.mark.parametrize("shadow", [False, True])
def test_the_key_is_masked_wherever_the_upstream_quotes_it(serve, upstream, shadow):
    server = serve(upstream=upstream.url, upstream_key="sk-of-the-operator", shadow=shadow)
    error = {"error": {"message": "sk-of-the-operator is out of credit"}}
    for play, steps in (
        (upstream.reply, [error]),
        (upstream.reply, [{**completion("Hello!"), **error}]),
        (upstream.stream, ["Hello!", b'data: {"error": {"message": "sk-of-', b'the-operator is out of credit"}}\n\n']),
    ):
        play(*steps)
        assert "*** is out of credit" in server.client.post("/v1/chat/completions", json={"messages": SHOP}).text
    upstream.reply(error, headers={"x-why": 'key="sk-of-the-operator"'})
    answer = server.client.get("/v1/models")
    assert (answer.json()["error"]["message"], answer.headers["x-why"]) == ("*** is out of credit", 'key="***"')


@pytest.mark.parametrize("stray", [{"text": PHANTOM}, {"delta": {"content": PHANTOM}}])
def test_text_beside_the_message_does_not_pass_unread(dlos, upstream, stray):
    upstream.reply(completion("Hello!", **stray))
    answer = dlos.client.post("/v1/chat/completions", json={"messages": FAILED_REFUND}).text
    assert "Hello!" in answer and "refunded" not in answer


@pytest.mark.parametrize("kind", ["image", "input_image", "input_file"])
def test_media_in_other_dialects_stay_out_of_the_log(dlos, upstream, kind):
    upstream.reply(completion("Hello!"))
    messages = [{"role": "user", "content": [{"type": "text", "text": "Hi!"}, {"type": kind, "data": "QUJDRA"}]}]
    told = dlos.client.post("/v1/chat/completions", json={"messages": messages}).json()["dlos"]
    assert "QUJDRA" not in json.dumps(dlos.service.audit.get(told["check_id"]).case)
