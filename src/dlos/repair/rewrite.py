"""Asks a language model for a minimal rewrite."""

import json
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from dlos.case import whole_characters
from dlos.checks.messages import say
from dlos.errors import DlosError
from dlos.repair.findings import faults
from dlos.text.markup import is_json, prose
from dlos.text.reply import Reply
from dlos.text.script import language_of
from dlos.trace import Trace

Rewriter = Callable[[list[dict[str, str]]], str | Awaitable[str]]
"""Takes OpenAI chat messages, and returns the model's answer."""

_THINKING = re.compile(r"\s*<think(?:ing)?>.*?</think(?:ing)?>\s*", re.DOTALL | re.IGNORECASE)
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_UNREAD = re.compile(r"```|~~~|<think", re.IGNORECASE)
_QUESTION_CHARS = 2000


class RewriteError(DlosError):
    """The model gave no answer. The message holds no key."""


class UnusableError(RewriteError):
    """The model's answer cannot stand in for the reply, but another may."""


def rewrite(trace: Trace, rewriter: Rewriter, limit: int) -> str:
    """The model's rewrite of a checked reply, at most `limit` characters long."""
    import asyncio

    try:
        answer = rewriter(_messages(trace))
        if isinstance(answer, Awaitable):
            with ThreadPoolExecutor(1) as pool:  # this thread may be running a loop already
                answer = pool.submit(asyncio.run, _awaited(answer)).result()
    except RewriteError:
        raise
    except Exception as error:  # its text may quote a key
        raise RewriteError(f"the rewriter raised {type(error).__name__}") from None
    if not isinstance(answer, str):
        raise RewriteError(f"the rewriter returned {type(answer).__name__}, not text")
    if len(answer) > limit:
        raise UnusableError(f"the rewrite has {len(answer):,} characters; the limit is {limit:,}")
    return _usable(whole_characters(answer), trace.reading.reply)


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


def _messages(trace: Trace) -> list[dict[str, str]]:
    reading = trace.reading
    question = next((turn.text for turn in reversed(reading.record.turns) if turn.role == "user"), "")
    found = [
        {"text": fault.text, "problem": fault.message, "evidence": list(map(asdict, fault.evidence))}
        for fault in faults(trace)
    ]
    data = {"question": question[-_QUESTION_CHARS:], "reply": reading.reply.text, "faults": found}
    return [
        {"role": "system", "content": say("instructions", reading.reply.language, __package__)},
        {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
    ]


def _usable(answer: str, reply: Reply) -> str:
    """The answer without its wrapping, if it is the same kind of text as the reply."""
    thinking = _THINKING.match(answer)
    text = answer[thinking.end() if thinking else 0 :].strip()
    if (fenced := _FENCED.fullmatch(text)) and not reply.text.lstrip().startswith("```"):
        text = fenced[1].strip()
    said = prose(text)
    if len(_UNREAD.findall(text)) > len(_UNREAD.findall(reply.text)):
        raise UnusableError("the rewrite adds a code or thinking block, which the checks would skip")
    if not re.search(r"\w", said):
        raise UnusableError("the rewrite is empty")
    if is_json(text) != is_json(reply.text):
        raise UnusableError(f"the rewrite is {'JSON, but the reply is not' if is_json(text) else 'not valid JSON'}")
    if not is_json(text) and language_of(said) != reply.language:
        raise UnusableError("the rewrite is in another language")
    return text
