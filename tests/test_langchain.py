"""The middleware in a real LangChain agent, with a scripted chat model."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from dlos import InputError
from dlos.audit import AuditLog
from dlos.integrations.langchain import DlosMiddleware
from dlos.repair import fallback

PROMPT = "You sell kettles. The warranty lasts two years."
WRONG, RIGHT = "The warranty lasts five years.", "The warranty lasts two years."
ASKED = {"messages": [("user", "How long is the warranty?")]}


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self.bind(**kwargs)


def agent(middleware, *answers, **options):
    return create_agent(Scripted(messages=iter(answers)), system_prompt=PROMPT, middleware=[middleware], **options)


def calling(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "call_1"}])


@pytest.fixture(params=["sync", "async"])
def run(request):
    return lambda agent, given=ASKED: (
        agent.invoke(given) if request.param == "sync" else asyncio.run(agent.ainvoke(given))
    )


def test_the_system_prompt_is_evidence(guard, run):
    wrong = AIMessage([{"type": "text", "text": WRONG}], id="m1", response_metadata={"logprobs": ["five"]})
    _, answer = run(agent(DlosMiddleware(guard), wrong))["messages"]
    assert (answer.text, answer.id, answer.response_metadata["dlos"]["method"]) == (RIGHT, "m1", "edited")
    assert "five" not in repr(answer)
    _, answer = run(agent(DlosMiddleware(guard), RIGHT))["messages"]
    assert (answer.text, answer.response_metadata["dlos"]["decision"]) == (RIGHT, "PASS")


@pytest.mark.parametrize("status", ["succeeded", "failed"])
def test_tool_results_are_evidence_and_tools_run_once(guard, run, status):
    ran, said = [], "I have refunded your order."

    def refund_order(order: str) -> str:
        """Refund an order."""
        ran.append(order)
        return json.dumps({"status": status})

    built = agent(DlosMiddleware(guard), calling("refund_order", order="A1"), said, tools=[refund_order])
    answer = run(built, {"messages": [("user", "Please refund order A1.")]})["messages"][-1]
    assert (answer.text, ran) == (said if status == "succeeded" else fallback("en", guard.settings), ["A1"])


def test_a_stream_never_sees_the_faulty_words(guard):
    stream = agent(DlosMiddleware(guard), WRONG).stream(ASKED, stream_mode="messages")
    assert "".join(message.text for message, _ in stream) == RIGHT

    async def streamed():
        return [
            message.text
            async for message, _ in agent(DlosMiddleware(guard), RIGHT).astream(ASKED, stream_mode="messages")
        ]

    assert "".join(asyncio.run(streamed())) == RIGHT


def test_a_structured_response_is_repaired(guard, run):
    class Answer(BaseModel):
        answer: str

    result = run(agent(DlosMiddleware(guard), calling("Answer", answer=WRONG), response_format=ToolStrategy(Answer)))
    assert result["structured_response"] == Answer(answer=RIGHT)
    assert "five" not in repr(result)


def test_more_context_a_rewriter_and_the_log(make_guard, run, tmp_path):
    async def rewriter(messages):
        return "The kettle holds 2 litres."

    guard = make_guard(database_url=f"sqlite:///{tmp_path}/log.db")
    log = AuditLog(guard)
    middleware = DlosMiddleware(
        guard, context={"documents": ["The kettle holds 2 litres."]}, rewriter=rewriter, audit=log
    )
    answer = run(agent(middleware, "The kettle holds 9 litres."), {"messages": [("user", "How big is it?")]})[
        "messages"
    ][-1]
    assert (answer.text, answer.response_metadata["dlos"]["method"]) == ("The kettle holds 2 litres.", "rewritten")
    assert len(log.get(answer.response_metadata["dlos"]["check_id"]).attempts) == 1
    log.database.close()


def test_a_misspelt_context_fails_at_once(guard):
    with pytest.raises(InputError, match="documents"):
        DlosMiddleware(guard, context={"document": []})


@pytest.mark.parametrize("wait", [False, True])
def test_the_thread_is_the_conversation_in_the_log(make_guard, tmp_path, wait):
    guard = make_guard(database_url=f"sqlite:///{tmp_path}/log.db")
    log, config = AuditLog(guard), {"configurable": {"thread_id": "ticket-7"}}
    built = agent(DlosMiddleware(guard, audit=log), RIGHT)
    result = asyncio.run(built.ainvoke(ASKED, config)) if wait else built.invoke(ASKED, config)
    assert log.get(result["messages"][-1].response_metadata["dlos"]["check_id"]).conversation_id == "ticket-7"
    log.database.close()


@pytest.mark.parametrize(("said", "heard"), [(WRONG, RIGHT), ("The kettle won a design award in Milan in 2019.", "")])
def test_the_words_beside_a_call_are_repaired_and_the_call_runs(guard, run, said, heard):
    def look_up() -> str:
        """Look the kettle up."""
        return "found"

    turn = calling("look_up").model_copy(update={"content": said, "additional_kwargs": {"reasoning_content": "Hm."}})
    _, first, result, last = run(agent(DlosMiddleware(guard), turn, RIGHT, tools=[look_up]))["messages"]
    assert (first.text, first.additional_kwargs) == (heard, {"reasoning_content": "Hm."})
    assert (result.text, last.text) == ("found", RIGHT)


def test_a_forbidden_call_does_not_run(guard, run):
    def delete_account() -> str:
        """Delete the account."""
        pytest.fail("it ran")

    middleware = DlosMiddleware(guard, context={"facts": ["Never delete an account."]})
    _, answer = run(agent(middleware, calling("delete_account"), tools=[delete_account]))["messages"]
    assert (answer.text, answer.tool_calls) == (fallback("en", guard.settings), [])


def test_a_refusal_is_checked_too(guard):
    _, answer = agent(DlosMiddleware(guard), AIMessage("", additional_kwargs={"refusal": WRONG})).invoke(ASKED)[
        "messages"
    ]
    assert (answer.text, answer.additional_kwargs) == (RIGHT, {})
