"""A LangChain middleware that checks and repairs an agent's answers."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from dlos.case import Case, parse_case
from dlos.errors import missing_extra
from dlos.guard import Guard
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
    """Replaces each final answer with the text that `Guard.repair` releases.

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
        message = next((message for message in response.result if isinstance(message, AIMessage)), None)
        structured = response.structured_response
        if message is None or (message.tool_calls and structured is None):
            return response
        text = str(message.text) if structured is None else to_json(structured).decode()
        repair = self.guard.repair_trace(self.guard.trace(self._case(request, text)), rewriter)
        summary = self._summary(repair)
        if repair.method == "unchanged":
            message.response_metadata = {**message.response_metadata, "dlos": summary}
            return response
        # Other fields, such as logprobs, citations and audio, would give the faulty words away.
        metadata = {key: value for key, value in message.response_metadata.items() if key.startswith("model")}
        answer = AIMessage(
            repair.text,
            id=message.id,
            name=message.name,
            usage_metadata=message.usage_metadata,
            response_metadata={**metadata, "dlos": summary},
        )
        return ModelResponse(result=[answer], structured_response=_like(structured, repair))

    def _case(self, request: ModelRequest[Any], text: str) -> Case:
        messages: list[BaseMessage] = [*filter(None, [request.system_message]), *request.messages]
        context = {
            **dict(self.context),
            "history": [*self.context.history, *convert_to_openai_messages(messages)],
            "tools": [*self.context.tools, *map(convert_to_openai_tool, request.tools)],
        }
        thread = get_config().get("configurable", {}).get("thread_id")
        case = {"output": text, "context": context, "conversation_id": None if thread is None else str(thread)}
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
