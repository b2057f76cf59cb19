"""Asks a language model for a minimal rewrite."""

from collections.abc import Awaitable, Callable

Rewriter = Callable[[list[dict[str, str]]], str | Awaitable[str]]
"""Takes OpenAI chat messages, and returns the model's answer."""


def on_this_loop(rewriter: Rewriter) -> Rewriter:
    """The rewriter for use from a worker thread. If it is async, it still runs on the caller's event loop."""
    import asyncio

    loop = asyncio.get_running_loop()

    def call(messages: list[dict[str, str]]) -> str:
        answer = rewriter(messages)
        if isinstance(answer, Awaitable):
            return asyncio.run_coroutine_threadsafe(_awaited(answer), loop).result()
        return answer

    return call


async def _awaited(answer: Awaitable[str]) -> str:
    return await answer
