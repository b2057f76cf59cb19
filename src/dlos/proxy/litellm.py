"""Answers LiteLLM's generic guardrail API."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from dlos.checks.combine import combine
from dlos.checks.reading import Reading
from dlos.errors import InputError, describe
from dlos.policy import CUTOFF
from dlos.proxy.checker import Checker, failed
from dlos.proxy.memory import Memory
from dlos.proxy.messages import Question, Said, content_of, read_question
from dlos.proxy.outcome import log, worst
from dlos.proxy.parties import Host
from dlos.proxy.shadow import Backlog
from dlos.proxy.wire import Json, encode
from dlos.rows import parse_json
from dlos.trace import Reports

_UNCHANGED = {"action": "NONE"}
_NO_CONVERSATION = (
    "DLOS cannot check this reply without its conversation: set the guardrail's mode to [pre_call, post_call], "
    "and let all replicas of DLOS share one database"
)


class Hook(BaseModel):
    """What LiteLLM sends, before a call and after it."""

    input_type: Literal["request", "response"]
    litellm_call_id: str | None = None
    texts: list[str | None] | None = None
    structured_messages: list[dict[str, Any]] | None = None
    tools: list[dict[str, Any]] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    additional_provider_specific_params: dict[str, Any] | None = None


class Guardrail:
    """Remembers each request, and checks the response against it."""

    def __init__(self, host: Host) -> None:
        self._host, self._backlog = host, Backlog(host)
        self._memory = Memory(host.audit.database, shared=host.settings.audit_text)
        self._sweeping = asyncio.create_task(self._memory.sweep_forever())

    async def aclose(self) -> None:
        self._sweeping.cancel()
        await self._backlog.drain()

    async def answer(self, body: bytes) -> Json:
        """The action for LiteLLM to take. Overload is refused only before the model is called."""
        if self._host.settings.shadow:
            self._backlog.add(lambda: self._act(_hook(body)), len(body))
            return _UNCHANGED
        hook = await asyncio.to_thread(_hook, body)
        try:
            return await self._host.run(partial(self._act, hook), admitted=hook.input_type == "response")
        except InputError as error:  # LiteLLM would turn an error into a status that SDKs retry
            return {"action": "BLOCKED", "blocked_reason": f"DLOS cannot read this conversation: {error}"}

    def _act(self, hook: Hook) -> Json:
        if hook.input_type == "response":
            return self._judge(hook)
        if hook.litellm_call_id and hook.structured_messages:
            context = self._read(hook.structured_messages, hook.tools).context.model_dump()
            self._memory.keep(hook.litellm_call_id, encode([context["history"], context["tools"]]).decode())
        return _UNCHANGED

    def _judge(self, hook: Hook) -> Json:
        question = self._question(hook)
        checker = Checker(self._host.guard, question or self._read([], hook.tools))
        checker = checker if question else checker.amended(_without_conversation)
        calls = Said.of({"tool_calls": hook.tool_calls}).tool_calls()
        traces = [checker.check(text or "", calls) for text in hook.texts or [""] * bool(calls)]
        if self._host.settings.shadow or not traces:
            for trace in traces:
                log(self._host, [trace], "shadow")
            return _UNCHANGED
        # LiteLLM drops the repair of a stream that it buffers, and sends the faulty text.
        refuses = (hook.additional_provider_specific_params or {}).get("repair") is False
        repairs = [checker.refuse(trace) if refuses else checker.repair(trace) for trace in traces]
        answer = {"dlos": worst([log(self._host, mended.traces, "litellm") for mended in repairs]).to_dict()}
        if refused := next((mended for mended in repairs if mended.method == "fallback"), None):
            blind = any(error.message == _NO_CONVERSATION for error in refused.verdict.errors)
            return {"action": "BLOCKED", "blocked_reason": _NO_CONVERSATION if blind else refused.text, **answer}
        if all(mended.method == "unchanged" for mended in repairs):
            return {**_UNCHANGED, **answer}
        return {"action": "GUARDRAIL_INTERVENED", "texts": [mended.text for mended in repairs], **answer}

    def _question(self, hook: Hook) -> Question | None:
        """The conversation that came with the response, or else with its request."""
        messages = list(hook.structured_messages or [])
        while messages and _is_the_reply(messages[-1], hook):
            messages.pop()
        kept = None if messages and hook.tools else hook.litellm_call_id and self._memory.recall(hook.litellm_call_id)
        history, tools = parse_json(kept.encode()) if kept else ([], None)
        return self._read(messages or history, hook.tools or tools) if messages or history else None

    def _read(self, messages: list[Json], tools: list[Json] | None) -> Question:
        return read_question({"messages": messages, "tools": tools}, self._host.settings.limits)


def _hook(body: bytes) -> Hook:
    try:
        return Hook.model_validate(parse_json(body))
    except ValidationError as error:
        raise InputError(describe(error)) from None


def _is_the_reply(message: Json, hook: Hook) -> bool:
    return message.get("role") == "assistant" and content_of(message) in ("", *(hook.texts or ()))


def _without_conversation(reading: Reading, reports: Reports) -> Reports:
    """A claim that lacks a source may have had one, and a tool call may have broken a rule: neither is judged."""
    known = {
        name: replace(report, candidates=[c for c in report.candidates if c.code != "unsupported"])
        for name, report in reports.items()
    }
    standing = (candidate for report in combine(reports).values() for candidate in report.candidates)
    unsourced = any(c.code == "unsupported" and c.confidence >= CUTOFF for c in standing)
    return known | failed(_NO_CONVERSATION) if unsourced or reading.proposed else reports
