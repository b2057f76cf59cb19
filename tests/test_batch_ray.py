import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest
from ray_cluster import two_nodes

from dlos.rows import read_lines
from dlos.scale.answers import answer

ROOT = Path(__file__).parent.parent
KEY = "key-that-no-log-may-hold"
FATAL = {"id": "fatal", "output": "The Eiffel Tower is 330 metres tall."}


class Search(BaseHTTPRequestHandler):
    """A search service without results. While the server has a `victim` to find, it calls that first."""

    def do_GET(self):
        self.server.asked.append(self.path)
        if "eiffel" in self.path.lower() and self.server.victim:
            kill, self.server.victim = self.server.victim, None
            kill(self.client_address[1])
            return
        body = b'{"organic_results": []}'
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def search():
    with ThreadingHTTPServer(("127.0.0.1", 0), Search) as server:
        server.asked, server.victim = [], None
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def timeless(lines):
    return [json.loads(line) | {"ms": 0} for line in lines]


def sockets(cluster):
    """Each of the cluster's processes with each of its sockets."""
    processes = {process.pid: process for process in psutil.Process(cluster.pid).children(recursive=True)}
    return [(processes[one.pid], one) for one in psutil.net_connections("tcp") if one.pid in processes]


def test_two_nodes_give_the_local_lines_though_a_worker_is_killed(make_guard, search, tmp_path):
    examples = (ROOT / "examples/cases.jsonl").read_text("utf-8").splitlines()
    odd = [json.dumps(FATAL), "", "{oops", '{"id": "半\\ud83d"}', "[" * 600 + "]" * 600]
    cases = tmp_path / "cases.jsonl"
    cases.write_text("\n".join(examples + odd + examples[::2]), "utf-8")
    given = {
        "rules": "examples/rules.toml",
        "block_from": 0.45,
        "serpapi_key": KEY,
        "serpapi_url": f"http://127.0.0.1:{search.server_port}",
        "remote_timeout": 600,
        "remote_rate": 100_000,
    }
    guard = make_guard(**given | {"rules": ROOT / given["rules"]})
    local = [answer(guard, line).text for line in read_lines(cases, 1 << 20)]
    search.asked.clear()
    killed = []

    with two_nodes(DLOS_REWRITE_FROM="0.01", DLOS_CHECKS="logic") as cluster:

        def kill(port):
            (worker,) = {process for process, one in sockets(cluster) if one.laddr.port == port}
            killed.append(worker.cmdline()[0])
            worker.kill()

        search.victim = kill
        command = [sys.executable, "-m", "dlos", "batch", cases, "--ray", cluster.address]
        env = cluster.env | {f"DLOS_{name.upper()}": str(value) for name, value in given.items()}
        result = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, timeout=600)
        listening = {ip_address(one.laddr.ip) for _, one in sockets(cluster) if one.status == "LISTEN"}
        logs = {file.name: file.read_bytes() for file in cluster.folder.rglob("*") if file.is_file()}

    assert timeless(result.stdout.splitlines()) == timeless(local), result.stderr.decode()
    assert result.returncode == 2
    assert b"3 of the rows could not be checked" in result.stderr
    assert len(killed) == 1
    assert "Worker" in killed[0]
    assert sum("eiffel" in path.lower() and KEY in path for path in search.asked) >= 2

    assert "raylet.out" in logs
    assert "dashboard.log" not in logs
    assert [name for name, content in logs.items() if KEY.encode() in content or b"iffel" in content] == []
    assert KEY.encode() not in result.stderr
    assert {(getattr(address, "ipv4_mapped", None) or address).is_loopback for address in listening} == {True}
