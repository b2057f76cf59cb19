"""Takes a client's request to the upstream, and the answer back through the checks."""

from contextlib import suppress
from functools import partial
from urllib.parse import quote

import httpx

from dlos.audit import new_check_id
from dlos.errors import InputError
from dlos.proxy.checker import Checker
from dlos.proxy.messages import Question, read_question
from dlos.proxy.parties import Caller, Headers, Host
from dlos.proxy.shadow import Backlog, observe
from dlos.proxy.stream import Stream
from dlos.proxy.upstream import Call, Upstream, UpstreamError
from dlos.proxy.whole import guard_whole
from dlos.rows import parse_json

_PATH = "chat/completions"
_SMALL = 20_000
"""A request up to this many bytes is read in less time than it takes to hand it to a worker."""


class Proxy:
    """Its methods raise only before the client has heard anything."""

    def __init__(self, host: Host, upstream: Upstream) -> None:
        self.host, self.upstream = host, upstream
        self._backlog = Backlog(host)

    async def aclose(self) -> None:
        await self._backlog.drain()
        await self.upstream.aclose()

    async def models(self, caller: Caller, name: str = "") -> None:
        """Pass on the list of models, or one of them."""
        if name in (".", ".."):
            raise InputError(f"{name!r} is no model's name")
        with self.upstream.ask(f"models/{quote(name, safe='')}".rstrip("/"), caller) as call:
            await self._pass_on(call, caller)

    async def chat(self, caller: Caller) -> None:
        """Answer a Chat Completions request."""
        if self.host.settings.shadow:
            await self._shadow(caller)
            return
        # Whatever DLOS would refuse, it refuses before the upstream is paid. From then on nothing is.
        self.host.admit()
        read = partial(self._question, caller.body, _conversation_id(caller))
        question = read() if len(caller.body) <= _SMALL else await self.host.run(read, admitted=True)
        checker = Checker(self.host.guard, question)
        with self.upstream.ask(_PATH, caller) as call:
            if question.streamed:
                await self.host.run(checker.prepare, admitted=True)
            response = await call.head()
            if not response.is_success:
                await self._pass_on(call, caller)
            elif _is_stream(response, question):
                check_id = new_check_id()
                own = [(b"x-dlos-check-id", check_id.encode()), (b"x-accel-buffering", b"no")]
                await caller.begin(response.status_code, self.upstream.answered_headers(response) + own)
                await Stream(self.host, checker, check_id).relay(call, caller)
            else:
                work = partial(guard_whole, self.host, checker, await call.body())
                await self._answer(caller, response, *await self.host.run(work, admitted=True))

    def _question(self, body: bytes, conversation_id: str) -> Question:
        return read_question(parse_json(body), self.host.settings.limits, conversation_id)

    async def _shadow(self, caller: Caller) -> None:
        parts = []
        with self.upstream.ask(_PATH, caller) as call:
            response = await call.head()
            if not response.is_success:
                await self._pass_on(call, caller)
                return
            await caller.begin(response.status_code, self.upstream.answered_headers(response))
            with suppress(UpstreamError):  # an answer that broke off is left unfinished here too
                async for part in call:
                    parts.append(part)
                    await caller.send(part)
                await caller.send(b"", last=True)
        reply = b"".join(parts)
        read = partial(self._question, caller.body, _conversation_id(caller))
        self._backlog.add(lambda: observe(self.host, read(), reply), len(caller.body) + len(reply))

    async def _pass_on(self, call: Call, caller: Caller) -> None:
        await self._answer(caller, await call.head(), await call.body(), [])

    async def _answer(self, caller: Caller, response: httpx.Response, body: bytes, own: Headers) -> None:
        length = (b"content-length", b"%d" % len(body))
        await caller.begin(response.status_code, [*self.upstream.answered_headers(response), *own, length])
        await caller.send(body, last=True)


def _conversation_id(caller: Caller) -> str:
    return dict(caller.headers).get(b"x-dlos-conversation-id", b"").decode(errors="replace")


def _is_stream(response: httpx.Response, question: Question) -> bool:
    kind = response.headers.get("content-type", "").lower()
    return kind.startswith("text/event-stream") or (question.streamed and not kind.startswith("application/json"))
