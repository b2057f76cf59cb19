"""Loopback servers that stand in for remote services."""

import json
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from pyoxigraph import QueryResultsFormat, RdfFormat, Store

from dlos.settings import load_settings
from dlos.text.reply import read_reply


def page(body, status=200, headers=None):
    """A reply. The body is JSON data, bytes, or an iterator of bytes that are sent one by one."""
    return status, headers or {}, json.dumps(body).encode() if isinstance(body, dict | list) else body


@contextmanager
def serve(answer):
    """Serve `answer(request)`, which gives a `page`, or None to hang. Yields the `url` and the `requests` so far."""
    server = SimpleNamespace(requests=[], stopped=threading.Event())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            params = dict(parse_qsl(url.query) + parse_qsl(form))
            request = SimpleNamespace(method=self.command, path=url.path, params=params, headers=self.headers)
            server.requests.append(request)
            if (reply := answer(request)) is None:
                server.stopped.wait()
                return
            status, headers, body = reply
            with suppress(OSError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in [body] if isinstance(body, bytes) else body:
                    self.wfile.write(chunk)

        do_POST = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        # Rate limits go by URL, and a port may be handed out twice.
        server.url = f"http://127.0.0.1:{http.server_port}/{uuid.uuid4().hex}"
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopped.set()
            http.shutdown()


def engine(turtle):
    """An answer for `serve`: Oxigraph, holding the graph."""
    store = Store()
    store.load(turtle, RdfFormat.TURTLE)

    def answer(request):
        assert request.headers["Accept"] == "application/sparql-results+json"
        return page(store.query(request.params["query"]).serialize(format=QueryResultsFormat.JSON))

    return answer


def make(kind, **given):
    return kind.configured(load_settings(contact="ops@example.org", **given))


def ask(source, text):
    reply = read_reply(text)
    return source.ask(reply.claims, reply)


def rulings(source, text):
    """For each clause: True, None, or the wrong words."""
    answers = ask(source, text)
    assert [answer.error for answer in answers if answer.error] == []
    assert all(bool(answer.evidence) == (answer.holds is not None) for answer in answers)
    return [text[answer.span.start : answer.span.end] if answer.holds is False else answer.holds for answer in answers]
