"""A scripted Chat Completions service on loopback."""

import asyncio
import json
import threading
from dataclasses import dataclass, field

from starlette.requests import Request

ENVELOPE = {"id": "chatcmpl-1", "created": 1, "model": "m", "system_fingerprint": "fp"}
USAGE = {"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": 14}
DONE = b"data: [DONE]\n\n"
HANG = threading.Event()
"""Never set."""
CUT = object()


def completion(*messages, finish="stop", **extra):
    """A whole reply. Each message is text or a dict, and `extra` goes into every choice."""
    messages = [{"content": message} if isinstance(message, str) else message for message in messages]
    choices = [
        {"index": at, "message": {"role": "assistant", **message}, "finish_reason": finish, **extra}
        for at, message in enumerate(messages)
    ]
    return {**ENVELOPE, "object": "chat.completion", "choices": choices, "usage": USAGE, "novel": {"a": 1}}


def chunk(delta=None, finish=None, index=0, **extra):
    delta = {"content": delta} if isinstance(delta, str) else delta or {}
    choice = {"index": index, "delta": delta, "finish_reason": finish, **extra}
    return {**ENVELOPE, "object": "chat.completion.chunk", "choices": [choice]}


def ending(finish="stop"):
    return [chunk(finish=finish), {**chunk(), "choices": [], "usage": USAGE}, DONE]


@dataclass
class Scripted:
    """An ASGI app that plays its steps: a dict or bytes to send, text as a delta, an event to wait for, or `CUT`."""

    url: str = ""
    steps: list = field(default_factory=list)
    status: int = 200
    headers: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    hung_up: threading.Event = field(default_factory=threading.Event)
    """Set if the caller left while the script waited."""

    def reply(self, *steps, status=200, headers=None):
        self.steps = [json.dumps(step).encode() if isinstance(step, dict) else step for step in steps]
        self.status, self.headers = status, {"content-type": "application/json", **(headers or {})}
        self.requests, self.hung_up = [], threading.Event()

    def stream(self, *steps):
        steps = [chunk(step) if isinstance(step, str) else step for step in steps]
        events = [f"data: {json.dumps(step)}\n\n".encode() if isinstance(step, dict) else step for step in steps]
        self.reply(*events, headers={"content-type": "text/event-stream"})

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return
        request, hung_up = Request(scope, receive), self.hung_up
        await request.body()
        self.requests.append(request)
        headers = [(name.encode(), value.encode()) for name, value in self.headers.items()]
        head = [{"type": "http.response.start", "status": self.status, "headers": headers}]
        for step in self.steps:
            while isinstance(step, threading.Event) and not step.is_set():
                if await request.is_disconnected():
                    hung_up.set()
                    return
                await asyncio.sleep(0.002)
            if step is CUT:
                return
            if isinstance(step, bytes):
                while head:
                    await send(head.pop())
                await send({"type": "http.response.body", "body": step, "more_body": True})
        await send({"type": "http.response.body", "body": b""})
