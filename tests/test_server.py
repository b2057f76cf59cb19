"""The HTTP API, served in this process with the real model and database."""

# ruff: noqa: F811
import json
import logging
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import ClassVar
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from postgres import Cluster
from prometheus_client.parser import text_string_to_metric_families
from serving import running, serve, wait_until  # noqa: F401
from starlette.datastructures import Headers

from dlos import Check, ConfigError, Report
from dlos.server.access import authorize
from dlos.server.errors import ApiError
from dlos.server.schemas import BatchResult, RepairResult
from dlos.settings import load_settings

KEY = "k-3f9a71c2"
HELLO = {"output": "Hello!"}
WRONG = {"id": "w", "output": "Delivery costs $60.", "context": {"documents": ["Delivery costs $6."]}}
WRONG_ZH = {"output": "🙂运费是60元。", "context": {"documents": ["运费是6元。"]}}


@pytest.fixture(scope="module")
def shared(make_guard, tmp_path_factory):
    """A server for tests that do not count its rows."""
    with running(make_guard(database_url=f"sqlite:///{tmp_path_factory.mktemp('server')}/dlos.db")) as server:
        yield server


class Held(Check):
    """Holds replies that say "hold", or loading, until the test lets go."""

    name = "held"
    go: ClassVar[threading.Event]
    entered: ClassVar[list]

    def run(self, reading):
        if reading.case.output == "hold":
            self.entered.append(reading)
            assert self.go.wait(120)
        return Report()


class SlowToLoad(Held):
    def prepare(self):
        assert self.go.wait(120)


@contextmanager
def holding():
    Held.go, Held.entered = threading.Event(), []
    with ThreadPoolExecutor(8) as pool:
        try:
            yield pool
        finally:
            Held.go.set()


def refusal(response, status):
    """The message of an error with that status, in OpenAI's shape."""
    assert response.status_code == status, response.text
    assert list(response.json()) == ["error"]
    assert list(response.json()["error"]) == ["message", "type", "param", "code"]
    return response.json()["error"]["message"]


def without(data, *names):
    return {name: value for name, value in data.items() if name not in names}


def metric(client, name, **labels):
    samples = [s for family in text_string_to_metric_families(client.get("/metrics").text) for s in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@contextmanager
def unfinished(server, headers, body=b""):
    """A request whose body never ends. Yields a function that waits for its status."""
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60) as connection:
        connection.sendall(f"POST /v1/check HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode() + body)
        yield lambda: int(connection.recv(4096).split()[1])


@pytest.mark.parametrize("case", [HELLO, WRONG, WRONG_ZH])
def test_a_check_gives_the_librarys_verdict_and_is_logged(shared, guard, case):
    answer = shared.client.post("/v1/check", json=case).json()
    assert without(answer, "check_id", "ms") == without(guard.check_case(case).to_dict(), "ms")
    assert (answer["decision"] == "PASS") == (case is HELLO)
    entry = shared.client.get(f"/v1/checks/{answer['check_id']}").json()
    assert entry["verdict"] == without(answer, "check_id")
    replayed = shared.client.post("/v1/check", json=entry["case"]).json()
    assert without(replayed, "check_id", "ms") == without(answer, "check_id", "ms")


@pytest.mark.parametrize("route", ["/v1/check", "/v1/repair"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"output": "a"', "not valid JSON"),
        ('{"output": "您好"}'.encode("gbk"), "UTF-8"),
        (b"[]", "expected an object"),
        (b"{}", "needs 'output'"),
        (b'{"output": 3}', "output"),
        (b'{"output": "a", "context": {"document": []}}', "did you mean 'documents'"),
        (b'{"output": "a", "context": {"\\ud83d": 1}}', "unknown key"),
        (b'{"output": "a", "facts": []}', "belongs inside 'context'"),
        pytest.param(b"[" * 100_000, "nested deeper", id="deep"),
        pytest.param(json.dumps({"output": "a" * 100_001}).encode(), "the limit is 100,000", id="long"),
    ],
)
def test_bad_input_names_its_cause(shared, route, body, cause):
    assert cause in refusal(shared.client.post(route, content=body), 400)


@pytest.mark.parametrize(
    "body",
    [
        b'\xef\xbb\xbf{"output": "Hello!"}\r\n',
        b'{"output": "Hello \\ud83d\\u0000", "id": "\\udc00", "conversation_id": "\\u0000"}',
        b'{"output": "Hello!", "id": 123456789012345678901234567890}',
        b'{"output": "Hello!", "context": {"history": [{"role": "tool", "content": {"a": NaN, "b": 1e999}}]}}',
    ],
)
def test_odd_json_is_checked_and_can_be_read_back(shared, body):
    answer = shared.client.post("/v1/check", content=body)
    assert answer.status_code == 200, answer.text
    entry = shared.client.get(f"/v1/checks/{answer.json()['check_id']}")
    assert entry.json()["decision"] == answer.json()["decision"]


def test_a_path_in_a_request_is_only_text(shared, tmp_path):
    (file := tmp_path / "fees.txt").write_text("Delivery costs $60. Zanzibar.")
    documents = [str(file), {"text": file.as_uri(), "source": str(file)}]
    case = {"output": WRONG["output"], "context": {"documents": documents}, "kb": str(tmp_path), "rules": str(file)}
    answer = shared.client.post("/v1/check", json=case)
    assert answer.json()["decision"] != "PASS"
    assert "Zanzibar" not in answer.text
    assert shared.client.get("/console/%2e%2e/app.py").status_code == 404


def test_a_batch_keeps_its_order_and_its_bad_rows(shared):
    cases = [WRONG, {"id": "b\ud83d"}, HELLO, None, WRONG_ZH]
    answer = shared.client.post("/v1/check/batch", content=json.dumps({"cases": cases}))
    results = answer.json()["results"]
    BatchResult.model_validate_json(answer.text)
    assert results[1] == {"line": 2, "id": "b\ufffd", "error": "a case needs 'output', the reply to check"}
    assert results[3] == {"line": 4, "id": None, "error": "expected an object, got NoneType"}
    for at in (0, 2, 4):
        alone = shared.client.post("/v1/check", json=cases[at]).json()
        assert without(results[at], "check_id", "ms") == without(alone, "check_id", "ms")
        assert shared.client.get(f"/v1/checks/{results[at]['check_id']}").json()["interface"] == "batch"
    assert shared.client.post("/v1/check/batch", json=[]).json() == {"results": []}
    assert '"cases"' in refusal(shared.client.post("/v1/check/batch", json=HELLO), 400)
    assert "limit is 1,000" in refusal(shared.client.post("/v1/check/batch", json=[HELLO] * 1001), 413)


def test_a_repair_logs_its_attempts_under_the_first_check(shared):
    case = {"output": "You ordered 3 mugs at $4 each. 3 × $4 = $15.", "context": {"facts": ["3 mugs at $4 each."]}}
    answer = shared.client.post("/v1/repair", json=case)
    RepairResult.model_validate_json(answer.text)
    repair = answer.json()
    assert "$12" in repair["text"]
    assert repair["final"]["decision"] == "PASS" != repair["verdict"]["decision"]
    entry = shared.client.get(f"/v1/checks/{repair['check_id']}").json()
    assert entry["case"]["output"] == case["output"]
    assert [a["check_id"] for a in entry["attempts"]] == [a["check_id"] for a in repair["attempts"]] != []
    assert shared.client.post("/v1/repair", json=HELLO).json()["method"] == "unchanged"


@pytest.mark.parametrize("audit_text", [True, False])
def test_a_repair_joins_an_earlier_check_and_the_reply_counts_once(serve, audit_text):
    client, case = serve(review_sample=1, audit_text=audit_text).client, {"output": "3 × $4 = $15."}
    earlier = {"check_id": client.post("/v1/check", json=case).json()["check_id"]}
    repair = client.post("/v1/repair", json=case, params=earlier).json()
    assert (repair["check_id"], repair["text"]) == (earlier["check_id"], "3 × $4 = $12.")
    (attempt,) = client.get(f"/v1/checks/{earlier['check_id']}").json()["attempts"]
    assert [attempt["check_id"]] == [one["check_id"] for one in repair["attempts"]]
    assert [len(client.get(route).json()["items"]) for route in ("/v1/checks", "/v1/review")] == [1, 1]
    assert "not the check of this case" in refusal(client.post("/v1/repair", json=HELLO, params=earlier), 400)
    assert "no check" in refusal(client.post("/v1/repair?check_id=nope", json=case), 404)

    lenient = serve(severity={"miscalculation": "PASS"}).client
    assert lenient.post("/v1/repair", json=case, params=earlier).json()["method"] == "unchanged"
    assert len(client.get(f"/v1/checks/{earlier['check_id']}").json()["attempts"]) == 2
    client.post("/v1/repair", json=case)
    assert client.get("/v1/overview").json()["total"]["checks"] == 2
    assert 'decision="PASS"' not in client.get("/metrics").text


def test_review_from_queue_to_overview_and_metrics(serve):
    client = serve(review_sample=0).client
    hello, wrong, other = (client.post("/v1/check", json=case).json() for case in (HELLO, WRONG, WRONG_ZH))

    def listed(route, **query):
        return [item["check_id"] for item in client.get(route, params=query).json()["items"]]

    assert listed("/v1/checks") == [other["check_id"], wrong["check_id"], hello["check_id"]]
    assert listed("/v1/checks", decision="pass") == [hello["check_id"]]
    assert listed("/v1/checks", cursor=client.get("/v1/checks?limit=2").json()["next"]) == [hello["check_id"]]
    assert set(listed("/v1/review")) == {wrong["check_id"], other["check_id"]}

    feedback = f"/v1/checks/{wrong['check_id']}/feedback"
    assert "expected" in refusal(client.post(feedback, json={"expected": "FINE"}), 400)
    assert "not valid JSON" in refusal(client.post(feedback, content=b"{"), 400)
    assert client.post(feedback, json={"expected": "PASS", "note": "新价格"}).json()["note"] == "新价格"
    assert listed("/v1/review") == [other["check_id"]]
    assert listed("/v1/checks", reviewed=True) == [wrong["check_id"]]
    total = client.get("/v1/overview").json()["total"]
    assert (total["checks"], total["reviewed"], total["agreed"]) == (3, 1, 0)

    assert metric(client, "dlos_checks_total", interface="api") == metric(client, "dlos_check_seconds_count") == 3
    assert metric(client, "dlos_http_requests_total", route="/v1/checks/{check_id}/feedback", status="400") == 2
    assert metric(client, "dlos_ready") == 1


def test_other_errors_have_the_same_shape(shared):
    client = shared.client
    assert "no check" in refusal(client.get("/v1/checks/nothing"), 404)
    assert "no check" in refusal(client.post("/v1/checks/%00/feedback", json={"expected": "PASS"}), 404)
    assert "not valid JSON" in refusal(client.post("/v1/checks/a/feedback", content=b"\xff"), 400)
    assert "limit" in refusal(client.get("/v1/checks?limit=0"), 400)
    assert "cursor" in refusal(client.get("/v1/review?cursor=x"), 400)
    assert "decisions" in refusal(client.get("/v1/checks?decisions=PASS"), 400)
    assert "uncompressed" in refusal(client.post("/v1/check", json=HELLO, headers={"content-encoding": "gzip"}), 415)
    refusal(client.get("/nothing"), 404)
    refusal(client.get("/v1/check"), 405)


def test_info_gives_the_thresholds_in_force(serve):
    client = serve(block_from=0.7).client
    info = client.get("/v1/info").json()
    assert (info["rewrite_from"], info["block_from"]) == (0.2, 0.7)
    assert info["versions"] == client.post("/v1/check", json=HELLO).json()["versions"]


def test_nothing_is_checked_until_the_model_is_ready(serve):
    with holding():
        server = serve(ready=False, extra_checks=[SlowToLoad])
        for response in (server.client.get("/healthz"), server.client.post("/v1/check", json=HELLO)):
            assert "not loaded" in refusal(response, 503)
            assert response.headers["retry-after"]
        assert server.client.get("/v1/checks").json()["items"] == []
    server.service.loaded.result()
    assert server.client.get("/healthz").json() == {"status": "ok"}


def test_overload_is_refused_while_the_rest_still_answers(serve):
    client = serve(extra_checks=[Held], workers=1, max_queue=2).client
    with holding() as pool:
        accepted = [pool.submit(client.post, "/v1/check", json={"output": "hold"}) for _ in range(3)]
        wait_until(lambda: metric(client, "dlos_pending_jobs") == 3)
        for route, body in (("/v1/check", HELLO), ("/v1/repair", HELLO), ("/v1/check/batch", [HELLO])):
            refusal(response := client.post(route, json=body), 429)
            assert response.headers["retry-after"] == "1"
        assert client.get("/healthz").status_code == client.get("/v1/overview").status_code == 200
    assert [job.result().status_code for job in accepted] == [200] * 3
    assert client.post("/v1/check", json=HELLO).status_code == 200


def test_a_lone_check_gets_all_cores_and_a_crowd_one_each(serve):
    server = serve(extra_checks=[Held], threads=2)
    engine = server.service.loaded.result()
    with holding() as pool:
        for count in (1, 2):
            pool.submit(server.client.post, "/v1/check", json={"output": "hold"})
            wait_until(lambda count=count: len(Held.entered) == count)
            Held.entered[-1].judgements()
            assert engine._busy == count - 1
    assert engine._busy == 0


def test_a_batch_stops_when_its_caller_leaves(serve):
    server = serve(extra_checks=[Held], threads=1)
    body = json.dumps([{"output": "hold"}] * 50).encode()
    with holding():
        with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as connection:
            head = f"POST /v1/check/batch HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            connection.sendall(head.encode() + body)
            wait_until(lambda: Held.entered)
        server.client.get("/healthz")
    wait_until(lambda: metric(server.client, "dlos_http_requests_total", route="/v1/check/batch"))
    assert len(Held.entered) == 1


def test_a_large_body_is_refused_before_it_is_read(serve):
    server = serve(max_case_bytes=1000)
    with unfinished(server, "Content-Length: 99999999") as status:
        assert status() == 413
    with unfinished(server, "Transfer-Encoding: chunked", b"400\r\n" + b" " * 0x400 + b"\r\n") as status:
        assert status() == 413
    for route in ("/v1/check", "/v1/check/batch", "/v1/checks/a/feedback"):
        assert "1,000 bytes" in refusal(server.client.post(route, json={"output": "a" * 1000}), 413)
    escaped = json.dumps({"output": "您好", "unused": "好" * 300})
    assert len(escaped) > 1000
    assert server.client.post("/v1/check", content=escaped).status_code == 200


def test_stalled_bodies_cannot_fill_memory_or_stay(serve, monkeypatch):
    monkeypatch.setattr("dlos.server.gate.BODIES_HELD", 1)
    server = serve(max_case_bytes=1000)
    with unfinished(server, "Content-Length: 1000", b" " * 999):
        wait_until(lambda: server.client.post("/v1/check", json={}).status_code == 429)
    wait_until(lambda: server.client.post("/v1/check", json={}).status_code == 400)
    monkeypatch.setattr("dlos.server.gate.BODY_SECONDS", 0.01)
    with unfinished(server, "Content-Length: 10") as status:
        assert status() == 408


def test_with_a_key_every_route_but_health_needs_it(serve):
    client = serve(api_key=KEY).client
    document = client.get("/openapi.json").json()
    assert set(document["components"]["securitySchemes"]) == {"Bearer", "x-api-key"}
    routes = [(method, re.sub(r"\{\w+}", "1", path)) for path, item in document["paths"].items() for method in item]
    assert ("get", "/metrics") in routes
    for method, path in set(routes) - {("get", "/healthz")}:
        for headers in ({}, {"authorization": "Bearer wrong"}, {"x-api-key": KEY[:-1]}, {"x-api-key": b"\xff"}):
            refusal(client.request(method, path, headers=headers), 401)
    for headers in ({"authorization": f"bearer {KEY}"}, {"x-api-key": KEY, "host": "dlos.example"}):
        assert client.post("/v1/check", json=HELLO, headers=headers).status_code == 200
    assert [client.get(path).status_code for path in ("/", "/docs", "/healthz")] == [200] * 3


@pytest.mark.parametrize("key", ["", "  ", "密钥-secret", "secret\nsecret"])
def test_a_key_that_no_header_can_hold_is_refused_unquoted(key):
    with pytest.raises(ConfigError, match="api_key") as caught:
        load_settings(api_key=key)
    assert "secret" not in str(caught.value)


def test_kubernetes_service_links_are_not_settings(monkeypatch):
    monkeypatch.setenv("DLOS_PORT", "tcp://127.0.0.1:80")
    assert load_settings().port == 8000


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "other.example", "origin": "http://other.example", "sec-fetch-site": "same-origin"},
        {"host": "127.0.0.1.other.example"},
    ],
)
def test_without_a_key_other_sites_can_neither_read_nor_write(shared, headers):
    for method, path in (("POST", "/v1/check"), ("OPTIONS", "/v1/check"), ("GET", "/v1/checks"), ("GET", "/metrics")):
        refusal(response := shared.client.request(method, path, json=HELLO, headers=headers), 403)
        assert "access-control-allow-origin" not in response.headers


def test_without_a_key_curl_and_the_console_get_in(shared):
    def status(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return shared.client.post("/v1/check", content=json.dumps(HELLO), headers=named).status_code

    assert status(content_type="application/x-www-form-urlencoded") == 200
    assert status(origin=shared.url, sec_fetch_site="same-origin") == 200
    assert status(host="localhost:8000") == status(host="[::1]:8000") == 200
    assert status(content_type="text/plain") == 415
    assert shared.client.get("/", headers={"sec-fetch-site": "cross-site"}).status_code == 200  # a link to the console


KEYLESS = load_settings()


@given(st.sampled_from(["", "localhost", "127.0.0.1", "[::1]"]), st.text("al1.:@[]/ ", max_size=8))
def test_no_name_under_another_domain_counts_as_this_machine(start, middle):
    with pytest.raises(ApiError):
        authorize(KEYLESS, "/v1/checks", Headers({"host": f"{start}{middle}.example:8000"}))


def test_pages_come_from_the_package_under_a_strict_policy(shared):
    policy = shared.client.get("/").headers["content-security-policy"]
    assert "script-src 'self';" in policy
    assert "frame-ancestors 'none'" in policy
    for page in ("/", "/docs"):
        links = re.findall(r'<(?:script|link)[^>]* (?:src|href)="(?!data:)([^"]+)"', shared.client.get(page).text)
        assert links
        assert not any("//" in link for link in links)
        assert {shared.client.get(link).status_code for link in links} == {200}


def test_a_crash_is_reported_without_the_reply(serve, monkeypatch, caplog):
    server = serve()
    monkeypatch.setattr(server.service.guard, "trace", lambda case: {}[case.output])
    case = {"output": "Zanzibar"}
    with caplog.at_level(logging.DEBUG, "dlos"):
        assert "KeyError" in refusal(server.client.post("/v1/check", json=case), 500)
        assert "KeyError" in server.client.post("/v1/check/batch", json=[case]).json()["results"][0]["error"]
    assert "KeyError" in caplog.text
    assert case["output"] not in caplog.text


def test_the_caller_is_told_when_the_store_is_down(serve, caplog):
    own = Cluster()
    try:
        client = serve(database_url=own.url).client
        own.stop()
        try:
            for route, body in (("/v1/check", HELLO), ("/v1/repair", HELLO), ("/v1/check/batch", [HELLO] * 3)):
                message = refusal(response := client.post(route, json=body), 503)
                assert "database" in message
                assert response.headers["retry-after"]
                assert urlsplit(own.url).password not in message + caplog.text
            assert str(own.port) not in refusal(client.get("/healthz"), 503)
        finally:
            own.start()
        assert client.post("/v1/check", json=HELLO).status_code == client.get("/healthz").status_code == 200
    finally:
        own.remove()
