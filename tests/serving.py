"""Serves apps on free loopback ports. Import the fixture into a test module: `from serving import serve`."""

import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx
import pytest
import uvicorn

from dlos.server.app import create_app
from dlos.server.service import Service


def wait_until(condition, seconds=120):
    """Poll until `condition()` is true, and return what it gave."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return found


@contextmanager
def serving(app):
    """Serve any ASGI app, such as a mock upstream, in a thread. Yields its URL."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:  # asyncio sets TCP_NODELAY only if this is named
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_until(lambda: server.started or not thread.is_alive())
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@dataclass
class Running:
    url: str
    client: httpx.Client
    """With the base URL, and without a key."""
    service: Service


@contextmanager
def running(guard, ready=True):
    """Serve DLOS with a guard and its settings. For fixtures wider than one test."""
    assert guard.settings.database_url, "tests must not write to the user's own database"
    app = create_app(guard.settings, guard)
    with serving(app) as url, httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        if ready:
            app.state.service.loaded.result()
        yield Running(url, client, app.state.service)


@pytest.fixture
def serve(make_guard, tmp_path):
    """`serve(**settings)` starts DLOS with the real model. Servers of one test share a new SQLite file."""
    with ExitStack() as stack:

        def start(ready=True, **given):
            guard = make_guard(**{"database_url": f"sqlite:///{tmp_path}/dlos.db", **given})
            return stack.enter_context(running(guard, ready))

        yield start
