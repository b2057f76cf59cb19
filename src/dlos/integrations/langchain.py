"""A LangChain middleware that checks and repairs an agent's answers."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from dlos.case import Case, parse_case
from dlos.errors import missing_extra
from dlos.guard import Guard
from dlos.proxy.messages import SPOKEN, Said, with_text
from dlos.repair import Repair, Rewriter, on_this_loop

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langgraph.config import get_config
    from langgraph.constants import TAG_NOSTREAM
except ImportError:
    raise missing_extra("the LangChain middleware", "langchain") from None

if TYPE_CHECKING:
    from dlos.audit import AuditLog


class DlosMiddleware(AgentMiddleware[Any, Any, Any]):
    """Replaces each of the model's messages with what `Guard.repair` releases.

    The system prompt, the messages and the tools are the context. `context` adds to them, such as `documents` and
    `facts`. With `audit`, each check and its repair attempts are logged.
    """

    def __init__(
        self,
        guard: Guard | None = None,
        *,
        context: Mapping[str, Any] | None = None,
        rewriter: Rewriter | None = None,
        audit: "AuditLog | None" = None,
    ) -> None:
        self.guard, self.rewriter, self.audit = guard or Guard(), rewriter, audit
        self.context = parse_case({"output": "", "context": context}, self.guard.settings.limits).context

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return self._vetted(request, handler(_unstreamed(request)), self.rewriter)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        response = await handler(_unstreamed(request))
        return await asyncio.to_thread(self._vetted, request, response, self.rewriter and on_this_loop(self.rewriter))

    def _vetted(
        self, request: ModelRequest[Any], response: ModelResponse[Any], rewriter: Rewriter | None
    ) -> ModelResponse[Any]:
        written = next((message for message in response.result if isinstance(message, AIMessage)), None)
        if written is None:
            return response
        message = written.model_copy()  # the model's cache may hold the original
        response = replace(response, result=[message if other is written else other for other in response.result])
        structured = response.structured_response
        said = Said.of({**message.additional_kwargs, "content": str(message.text)}).text
        if message.tool_calls:
            # The words before a call may all be dropped, as the answer is still to come.
            calls = [{"function": {"name": call["name"], "arguments": call["args"]}} for call in message.tool_calls]
            repair = self.guard.repair_trace(self.guard.trace(self._case(request, said, calls)), sent=0)
            if structured is None or repair.method != "unchanged":
                self._apply(message, repair, keep_calls=repair.method != "fallback")
            if repair.method == "fallback":
                return ModelResponse(result=[message])
            if structured is None:
                return response
        text = said if structured is None else to_json(structured).decode()
        repair = self.guard.repair_trace(self.guard.trace(self._case(request, text)), rewriter)
        self._apply(message, repair, keep_calls=False)
        if repair.method == "unchanged":
            return response
        return ModelResponse(result=[message], structured_response=_like(structured, repair))

    def _apply(self, message: AIMessage, repair: Repair, keep_calls: bool) -> None:
        """Give the message the repair's text and summary."""
        metadata = message.response_metadata
        if repair.method != "unchanged":
            # Other fields, such as logprobs, citations and audio, would give the faulty words away.
            metadata = {key: value for key, value in metadata.items() if key.startswith("model")}
            if keep_calls:  # some services want the reasoning that led to a call sent back
                message.content = with_text(message.content, repair.text)
                message.additional_kwargs = {k: v for k, v in message.additional_kwargs.items() if k not in SPOKEN}
            else:
                message.content, message.additional_kwargs = repair.text, {}
                message.tool_calls, message.invalid_tool_calls = [], []
        message.response_metadata = {**metadata, "dlos": self._summary(repair)}

    def _case(self, request: ModelRequest[Any], text: str, calls: Sequence[Any] = ()) -> Case:
        messages: list[BaseMessage] = [*filter(None, [request.system_message]), *request.messages]
        context = {
            **dict(self.context),
            "history": [*self.context.history, *convert_to_openai_messages(messages)],
            "tools": [*self.context.tools, *map(convert_to_openai_tool, request.tools)],
        }
        thread = get_config().get("configurable", {}).get("thread_id")
        name = None if thread is None else str(thread)
        case = {"output": text, "tool_calls": calls, "context": context, "conversation_id": name}
        return parse_case(case, self.guard.settings.limits)

    def _summary(self, repair: Repair) -> dict[str, Any]:
        """What may travel with the answer. Findings would quote the faulty words and the system prompt."""
        verdict = repair.verdict
        codes = sorted({finding.code for finding in verdict.findings})
        summary: dict[str, Any] = {
            "decision": verdict.decision,
            "hri": verdict.hri,
            "codes": codes,
            "method": repair.method,
        }
        if self.audit:
            from dlos.audit import new_check_id

            summary["check_id"] = first = new_check_id()
            self.audit.record_many(repair.traces, interface="langchain", check_id=first, parent_id=first)
        return summary


def _unstreamed(request: ModelRequest[Any]) -> ModelRequest[Any]:
    """The request with a model whose tokens stay out of the agent's stream, which gets the checked message."""
    model: BaseChatModel = request.model
    if not isinstance(model, BaseChatModel):
        return request.override(model=model.with_config(tags=[TAG_NOSTREAM]))
    return request.override(model=model.model_copy(update={"tags": [*(model.tags or []), TAG_NOSTREAM]}))


def _like(structured: Any, repair: Repair) -> Any:
    """The repaired JSON as the structured response's type, or None if it is no longer one."""
    if structured is None or repair.method == "fallback":
        return None
    try:
        return TypeAdapter(type(structured)).validate_json(repair.text)
    except ValidationError:
        return None
