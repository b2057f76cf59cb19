"""The HTTP API's routes, served in this process with the real model and database."""

# ruff: noqa: F811
import json
import logging
from urllib.parse import urlsplit

import pytest
from api import (
    HELLO,
    WRONG,
    WRONG_ZH,
    metric,
    refusal,
    shared,  # noqa: F401
)
from postgres import Cluster
from serving import serve  # noqa: F401

from dlos.server.schemas import BatchResult, RepairResult


def without(data, *names):
    return {name: value for name, value in data.items() if name not in names}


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
