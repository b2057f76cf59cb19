"""A SearXNG instance."""

import json
from typing import Self

from dlos.settings import Settings
from dlos.sources.base import Passage
from dlos.sources.remote import Service, Unavailable
from dlos.sources.web.search import WebSearch, passages
from dlos.types import Language


class Searxng(WebSearch):
    name = "searxng"
    service = Service(per_minute=120, at_once=4, forbidden="list `json` under `search.formats` in its settings.yml")

    @classmethod
    def configured(cls, settings: Settings) -> Self | None:
        return cls(settings.searxng_url, settings) if settings.searxng_url else None

    def search(self, query: str, language: Language, deadline: float) -> list[Passage]:
        params = {"q": query, "format": "json", "language": language}
        return self._client.get(self._client.address("/search"), params, _read, deadline)


def _read(body: bytes) -> list[Passage]:
    page = json.loads(body)
    if "error" in page:
        raise Unavailable(f"the search failed: {page['error']}")
    answers = [answer for answer in page.get("answers", []) if isinstance(answer, dict)]
    found = passages(
        [
            *((answer.get("url"), "", answer.get("answer")) for answer in answers),
            *((box.get("id"), box.get("infobox"), box.get("content")) for box in page.get("infoboxes", [])),
            *((result.get("url"), result.get("title"), result.get("content")) for result in page["results"]),
        ]
    )
    if not found and (silent := page.get("unresponsive_engines")):
        raise Unavailable("its engines did not answer: " + ", ".join(f"{name} ({why})" for name, why, *_ in silent))
    return found
