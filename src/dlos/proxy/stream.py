"""Guards a streamed reply."""

import asyncio
import time
from contextlib import suppress

from dlos.errors import InputError
from dlos.proxy.checker import Checker
from dlos.proxy.gate import Gate
from dlos.proxy.messages import choices_of
from dlos.proxy.outcome import log, outcome_of
from dlos.proxy.parties import Caller, Host
from dlos.proxy.upstream import Call, UpstreamError
from dlos.proxy.wire import DONE, KEEP_ALIVE, Events, Json, error_body, event
from dlos.rows import parse_json

_QUIET_SECONDS = 10
"""While text is held, a comment goes out this often, so that nothing between us and the client times out."""
_LINGER_SECONDS = 5
"""How long to wait for `usage` and `[DONE]` once every choice has ended."""


class Stream:
    """One streamed reply, from the upstream's first chunk to the audit log."""

    def __init__(self, host: Host, checker: Checker, check_id: str) -> None:
        self._host, self._checker, self._check_id = host, checker, check_id
        self._events = Events()
        self._gates: dict[int, Gate] = {}
        self._out: list[Json] = []
        self._trailing: list[Json] = []
        self._foreign: list[Json] = []  # what came before the first choice, and may be the text of another protocol
        self._over = False
        self._error: Json | None = None

    async def relay(self, call: Call, caller: Caller) -> None:
        """Pass on what has passed. Whatever ends the stream, all that the upstream said is checked and logged."""
        spoke = time.monotonic()
        while not self._over:
            await self._receive(call)
            await self._flush(caller)
            if not caller.gone.done() and (self._error or not self._over):
                for gate in [gate for gate in self._gates.values() if gate.ready()]:
                    self._out += await self._host.run(gate.advance, admitted=True)
                    await self._flush(caller)
            self._over |= self._all_ended() and not self._all_finished()
            if time.monotonic() - spoke > _QUIET_SECONDS:
                spoke = time.monotonic()
                await caller.send(KEEP_ALIVE)
        if self._error or not self._all_finished():
            call.cancel()
        await self._host.run(self._close, admitted=True)
        await caller.send(b"".join(map(event, [*self._out, *self._trailing, self._error or DONE])), last=True)

    async def _flush(self, caller: Caller) -> None:
        if self._out:
            chunks, self._out = self._out, []
            await caller.send(b"".join(map(event, chunks)))

    async def _receive(self, call: Call) -> None:
        """Read all that the upstream has sent by now."""
        received = b""
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS if self._all_finished() else None):
                    received = await call.take()
            for data in self._events.feed(received):
                if not self._over:
                    self._read(data)
            if not received and not self._over:
                raise UpstreamError("upstream_cut", "the upstream's stream ended before its reply did")
        except UpstreamError as error:
            self._over, self._error = True, None if self._all_finished() else error_body(error.code, str(error))
        except InputError as error:
            self._over = True
            self._error = error_body("upstream_invalid", f"cannot read the upstream's stream: {error}")

    def _read(self, data: bytes) -> None:
        if data == DONE:
            if self._foreign:
                raise InputError("it has no 'choices'")
            self._over = True
            return
        chunk = parse_json(data)
        choices = [choice for choice, _ in choices_of(chunk, "delta")]
        if chunk.get("error"):
            self._over, self._error = True, {name: value for name, value in chunk.items() if name != "choices"}
        elif "choices" not in chunk and not self._gates:
            self._foreign.append(chunk)
        elif not choices:  # `usage` must stay behind the text
            (self._trailing if self._gates and chunk.get("usage") else self._out).append(chunk)
        else:
            self._out += self._foreign
            self._foreign = []
            for choice in choices:
                if (index := choice.get("index") or 0) not in self._gates:
                    self._gates[index] = Gate(self._checker)
                own = {name: value for name, value in chunk.items() if name != "usage" or choice is choices[-1]}
                self._out += self._gates[index].feed({**own, "choices": [choice]})

    def _all_ended(self) -> bool:
        gates = self._gates.values()
        return len(gates) >= max(1, self._checker.question.choices) and all(g.finished or g.stopped for g in gates)

    def _all_finished(self) -> bool:
        return self._all_ended() and all(gate.finished for gate in self._gates.values())

    def _close(self) -> None:
        for at, index in enumerate(sorted(self._gates)):
            gate, chunks = self._gates[index], []
            if self._error:
                gate.abandon()
            else:
                chunks = gate.conclude()
            outcome = log(self._host, gate.traces, "proxy", None if at else self._check_id)
            if outcome.decision == "PASS" and gate.traces[1:]:  # a piece was flagged, and the whole is not
                outcome = outcome_of(gate.traces[1], outcome.check_id)
            if chunks:
                last = next((chunk for chunk in chunks[::-1] if chunk["choices"][0].get("finish_reason")), chunks[-1])
                last["dlos"] = outcome.to_dict()
            self._out += chunks
