"""The OpenAI-compatible model in the settings."""

import asyncio
import json

import httpx

from dlos.repair.rewrite import RewriteError, UnusableError
from dlos.settings import Settings
from dlos.transport import TooLargeError, fetch, status_of


class ChatModel:
    """A rewriter that calls Chat Completions. It offers no tools, and follows no redirect."""

    def __init__(self, settings: Settings) -> None:
        assert settings.repair_url
        self._url = settings.repair_url.get_secret_value().rstrip("/").removesuffix("/chat/completions")
        self._key = settings.repair_key.get_secret_value() if settings.repair_key else ""
        self._model, self._timeout = settings.repair_model, settings.repair_timeout

    async def __call__(self, messages: list[dict[str, str]]) -> str:
        try:
            async with asyncio.timeout(self._timeout):
                body = await self._post({"model": self._model, "messages": messages})
        except TimeoutError:
            raise RewriteError(f"the model gave no answer within {self._timeout:g} s") from None
        except TooLargeError as error:
            raise RewriteError(f"the model's answer is {error}") from None
        except httpx.HTTPError as error:
            raise RewriteError(f"the request to the model failed: {type(error).__name__}") from None
        try:
            choice = json.loads(body)["choices"][0]
            text, ending = choice["message"].get("content") or "", choice.get("finish_reason")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise RewriteError("the model's answer is not a chat completion") from None
        if ending in ("length", "content_filter", "tool_calls") or not isinstance(text, str):
            raise UnusableError("the model did not finish its rewrite")
        if len(self._key) >= 8 and self._key in text:  # shorter ones are placeholders, such as "none"
            raise RewriteError("the model's answer quotes its key")
        return text

    async def _post(self, request: dict[str, object]) -> bytes:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        async with httpx.AsyncClient(timeout=None) as http:
            built = http.build_request("POST", f"{self._url}/chat/completions", json=request, headers=headers)
            response, body = await fetch(http, built)
        if response.status_code != httpx.codes.OK:  # the body may quote the key
            raise RewriteError(f"the model answered {status_of(response)}")
        return body
