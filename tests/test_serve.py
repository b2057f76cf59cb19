"""`dlos serve` as a process: starting, stopping, crashing and replicas."""

# ruff: noqa: F811
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from postgres import cluster
from serving import serve, wait_until  # noqa: F401
from test_docs import blocks

from dlos import ConfigError
from dlos.server.listen import listen, url_of
from dlos.settings import load_settings

KEY = "k-3f9a71c2"


class Process:
    def __init__(self, folder, arguments, variables):
        self.log = folder / "log"
        command = [sys.executable, "-m", "dlos", "serve", "--port", "0", *arguments]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)

    def said(self, pattern):
        wait_until(lambda: self.process.poll() is not None or re.search(pattern, self.log.read_text()))
        found = re.search(pattern, self.log.read_text())
        assert found, self.log.read_text()
        return found[1]

    def ready(self, **headers):
        self.url = self.said(r"Ready\. Console: (\S+)/ ")
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)


@pytest.fixture
def launch(guard, tmp_path, tmp_path_factory):
    """Starts `dlos serve`, with the user's data folder in `tmp_path`."""
    guard.prepare()
    started = []

    def start(*arguments, **variables):
        started.append(Process(tmp_path_factory.mktemp("serve"), arguments, {"XDG_DATA_HOME": tmp_path, **variables}))
        return started[-1]

    yield start
    for server in started:
        server.process.kill()
        server.process.wait()


def refuses(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_kill_9_under_load_loses_no_answered_check(launch, serve, tmp_path):
    server, answered = launch(), {}

    def load(client, name):
        for at in itertools.count():
            output = f"Zanzibar parcel {name}-{at} is on its way."
            try:
                answered[client.post("/v1/check", json={"output": output}).json()["check_id"]] = output
            except httpx.TransportError:
                return

    with server.ready() as client, ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(load, client, name) for name in range(8)]
        wait_until(lambda: len(answered) >= 40 or any(one.done() for one in clients))
        server.process.kill()
    assert [one.result() for one in clients] == [None] * 8
    assert len(answered) >= 40
    assert "Zanzibar" not in server.log.read_text()

    after = serve(database_url=f"sqlite:///{tmp_path}/dlos/dlos.db").client
    assert {name: after.get(f"/v1/checks/{name}").json()["case"]["output"] for name in answered} == answered


def test_shutdown_finishes_the_requests_in_flight(launch):
    server = launch()
    server.ready().close()
    port, body = urlsplit(server.url).port, json.dumps([{"output": "Hello!"}] * 6).encode()
    with socket.create_connection(("127.0.0.1", port), timeout=120) as connection, connection.makefile("rb") as answer:
        head = f"POST /v1/check/batch HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        connection.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert b"100" in answer.readline()
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: refuses(port))
        connection.sendall(body)
        results = json.loads(answer.read().rpartition(b"\r\n\r\n")[2])["results"]
    assert [result["decision"] for result in results] == ["PASS"] * 6
    assert server.process.wait(60) == 0


def test_two_replicas_share_one_postgresql(launch):
    url = cluster().new_database()
    servers = [launch(DLOS_DATABASE_URL=url, DLOS_API_KEY=KEY) for _ in range(2)]
    with servers[0].ready(**{"x-api-key": KEY}) as one, servers[1].ready(authorization=f"Bearer {KEY}") as other:
        history = [{"role": "user", "content": "I haven't paid this month's bill yet."}]
        first = one.post("/v1/check", json={"output": "I see.", "context": {"history": history}}).json()
        turn = {"output": "You have already paid the bill.", "context": {"history": history}}
        with ThreadPoolExecutor(8) as pool:
            later = list(pool.map(lambda client: client.post("/v1/check", json=turn).json(), [one, other] * 6))
        assert {(answer["decision"], answer["hri"]) for answer in later} == {("BLOCK", later[0]["hri"])}

        assert other.post(f"/v1/checks/{first['check_id']}/feedback", json={"expected": "BLOCK"}).status_code == 200
        assert one.get(f"/v1/checks/{first['check_id']}").json()["feedback"]["expected"] == "BLOCK"
        for client in (one, other):
            listed = {item["check_id"] for item in client.get("/v1/checks").json()["items"]}
            assert listed == {answer["check_id"] for answer in (first, *later)}
    for server in servers:
        assert not re.search(f"{KEY}|{urlsplit(url).password}", server.log.read_text())


def test_a_model_that_fails_to_load_ends_the_process(launch, tmp_path):
    (empty := tmp_path / "model").mkdir()
    server = launch("--set", f"model={empty}")
    assert server.process.wait(120) == 2
    assert str(empty) in server.said(r"dlos: (.*)")
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0"])
def test_only_loopback_is_allowed_without_a_key(host):
    with pytest.raises(ConfigError, match="DLOS_API_KEY"):
        listen(load_settings(host=host, port=0))


def test_a_port_in_use_is_named():
    with listen(load_settings(port=0)) as first:
        assert url_of(first).startswith("http://127.0.0.1:")
        with pytest.raises(ConfigError, match=f"port {first.getsockname()[1]}: Address already in use"):
            listen(load_settings(port=first.getsockname()[1]))


def test_the_manuals_examples(serve):
    server = serve()
    page = ["docs/api.md"]
    script = "".join(blocks("sh", page)).replace("localhost:8000", server.url)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    printed = subprocess.run(["sh", "-ec", script], env=env, capture_output=True, text=True, check=True).stdout
    assert '"check_id"' in printed
    assert '"error":{' not in printed
    (program,) = blocks("python", page)
    exec(program.replace("http://localhost:8000", server.url), {})


def test_schemathesis_finds_no_fault(serve, tmp_path):
    server = serve(api_key=KEY)
    command = [
        *(Path(sys.executable).parent / "schemathesis", "run", f"{server.url}/openapi.json"),
        *("--header", f"x-api-key: {KEY}", "--seed", "1", "--max-examples", "10", "--phases", "examples,fuzzing"),
        *("--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"),
        *("--generation-database", "none"),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert server.client.get("/v1/overview", headers={"x-api-key": KEY}).json()["total"]["checks"] >= 5
