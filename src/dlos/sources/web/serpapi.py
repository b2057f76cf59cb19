"""Google's results, through SerpAPI."""

import json
from collections.abc import Iterator
from typing import Any, Self

from dlos.settings import Settings
from dlos.sources.base import Passage
from dlos.sources.remote import Service, Unavailable
from dlos.sources.web.search import WebSearch, passages
from dlos.types import Language

_LANGUAGES = {"en": "en", "zh": "zh-cn"}


class SerpApi(WebSearch):
    name = "serpapi"
    service = Service(per_minute=120, at_once=4)

    @classmethod
    def configured(cls, settings: Settings) -> Self | None:
        return cls(settings.serpapi_url, settings, settings.serpapi_key) if settings.serpapi_key else None

    def search(self, query: str, language: Language, deadline: float) -> list[Passage]:
        params = {"engine": "google", "q": query, "hl": _LANGUAGES[language], "api_key": self._key}
        found = self._client.get(self._client.address("/search.json"), params, _read, deadline)
        hide = self._client.hide
        return [Passage(hide(hit.source), hide(hit.text), hide(hit.title)) for hit in found]


def _read(body: bytes) -> list[Passage]:
    page = json.loads(body)
    # A search with no hits has an `error` too, so only the status tells that it failed.
    status = page.get("search_metadata", {}).get("status", "Success" if "organic_results" in page else "unknown")
    if status.lower() != "success":
        raise Unavailable(f"the search failed: {page.get('error') or f'its status is {status}'}")
    return passages(_hits(page))


def _hits(page: dict[str, Any]) -> Iterator[tuple[Any, Any, Any]]:
    boxes = page.get("answer_box") or []
    for box in boxes if isinstance(boxes, list) else [boxes]:
        yield box.get("link"), box.get("title"), box.get("snippet") or box.get("answer")
    panel = page.get("knowledge_graph")
    if isinstance(panel, dict) and isinstance(panel.get("source"), dict):
        yield panel["source"].get("link"), panel.get("title"), panel.get("description")
    for result in page.get("organic_results") or []:
        yield result.get("link"), result.get("title"), result.get("snippet")
