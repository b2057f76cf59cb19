"""Logs the verdicts on a reply that the client already has."""

import asyncio
import logging
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from dlos.errors import InputError
from dlos.proxy.checker import Checker, cause_of
from dlos.proxy.messages import Question, Said, choices_of
from dlos.proxy.outcome import log
from dlos.proxy.parties import Host
from dlos.proxy.wire import Events
from dlos.rows import parse_json

MAX_WAITING = 1000
MAX_WAITING_BYTES = 256 * 1024 * 1024

_log = logging.getLogger("dlos")


class Backlog:
    """Work that no client waits for. It takes one worker at a time, and only the server's log hears of a failure."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._turn = asyncio.Lock()
        self._sizes: dict[asyncio.Task[None], int] = {}

    def add(self, work: Callable[[], object], size: int) -> None:
        """Queue work that holds on to so many bytes."""
        if len(self._sizes) >= MAX_WAITING or sum(self._sizes.values()) > MAX_WAITING_BYTES:
            _log.warning("Shadow mode left a reply unchecked: too many are waiting")
            return
        task = asyncio.create_task(self._do(work))
        self._sizes[task] = size
        task.add_done_callback(self._sizes.pop)

    async def drain(self) -> None:
        await asyncio.gather(*self._sizes)

    async def _do(self, work: Callable[[], object]) -> None:
        try:
            async with self._turn:
                await self._host.run(work, admitted=True)
        except Exception as error:
            _log.warning("Shadow mode left a reply unchecked: %s", cause_of(error))


def observe(host: Host, question: Question, reply: bytes) -> None:
    """Check and log each choice of a reply, plain or streamed. It blocks."""
    checker = Checker(host.guard, question)
    if not (choices := _choices(reply)):
        raise InputError("it has no 'choices'")
    for said in choices:
        log(host, [checker.check_said(said)], "shadow")


def _choices(reply: bytes) -> list[Said]:
    if reply.removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
        return [Said.of(message) for _, message in choices_of(parse_json(reply), "message")]
    found: dict[int, Said] = defaultdict(Said)
    for data in Events().feed(reply + b"\n\n"):
        with suppress(InputError):  # `[DONE]`, or a chunk that was cut off
            for choice, delta in choices_of(parse_json(data), "delta"):
                found[choice.get("index") or 0].add(delta)
    return [found[index] for index in sorted(found)]
