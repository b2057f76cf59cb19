"""The server while it loads, is crowded, or gets too much."""

# ruff: noqa: F811
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import ClassVar
from urllib.parse import urlsplit

from api import HELLO, metric, refusal
from serving import (
    serve,  # noqa: F401
    wait_until,
)

from dlos import Check, Report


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


@contextmanager
def unfinished(server, headers, body=b""):
    """A request whose body never ends. Yields a function that waits for its status."""
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60) as connection:
        connection.sendall(f"POST /v1/check HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode() + body)
        yield lambda: int(connection.recv(4096).split()[1])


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
