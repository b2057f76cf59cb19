"""The introductions of English and Chinese Wikipedia's articles."""

import json
import re
from collections.abc import Iterator
from heapq import nlargest
from typing import Any, Self
from urllib.parse import quote

from dlos.settings import Settings
from dlos.sources.base import Passage
from dlos.sources.remote import Service, Unavailable
from dlos.sources.web.search import TOP, WebSearch, passages
from dlos.sources.words import words
from dlos.text import lexicon
from dlos.text.script import HAN, simplify
from dlos.text.split import sentences
from dlos.text.terms import terms
from dlos.text.values import read_values
from dlos.types import Language

_KEYWORDS = 6
_SENTENCES = 3
_STOP = frozenset(lexicon.words("stop"))
_BOUND = re.compile(lexicon.any_of(lexicon.meanings("bounds_before")) + " *$")
_BUSY = ("maxlag", "ratelimited", "cirrussearch-too-busy-error")
_SEARCH = {
    "action": "query",
    "format": "json",
    "formatversion": "2",
    "generator": "search",
    "gsrlimit": str(TOP),
    "prop": "extracts",
    "exintro": "1",
    "explaintext": "1",
}


class Wikipedia(WebSearch):
    name = "wikipedia"
    service = Service(per_minute=180, at_once=3, forbidden="check that `contact` is an address that reaches you")

    @classmethod
    def configured(cls, settings: Settings) -> Self | None:
        return cls(settings.wikipedia_url, settings) if settings.wikipedia else None

    def search(self, query: str, language: Language, deadline: float) -> list[Passage]:
        keywords = list(dict.fromkeys(_keywords(query)))
        if not keywords:
            return []
        if len(keywords) > _KEYWORDS:  # the subject comes first, and what is said of it last
            del keywords[_KEYWORDS // 2 : -_KEYWORDS // 2]
        api = self._client.address(language=language)
        params = _SEARCH | {"gsrsearch": " ".join(keywords)} | ({"variant": "zh-cn"} if language == "zh" else {})
        wiki = f"{api.scheme}://{api.netloc.decode()}/wiki/"
        return passages(
            (wiki + quote(title.replace(" ", "_")), simplify(title), _best_sentences(simplify(extract), query))
            for title, extract in self._client.get(api, params, _read, deadline)
        )


def _keywords(query: str) -> Iterator[str]:
    """An article must hold every keyword, so the claimed values, which may be wrong, are left out."""
    for value in reversed(read_values(query)):
        if value.kind != "id":
            query = f"{_BOUND.sub('', query[: value.start])} {query[value.end :]}"
    for han, other in re.findall(rf"([{HAN}]+)|([^\s{HAN}]+)", query):
        yield from (word.term for word in words(han))
        if other and other not in _STOP:
            yield other.removesuffix("'s")


def _read(body: bytes) -> list[tuple[str, str]]:
    page: dict[str, Any] = json.loads(body)
    if error := page.get("error"):
        raise Unavailable(f"{error['code']}: {error.get('info', '')}", busy=error["code"] in _BUSY)
    articles = sorted(page.get("query", {}).get("pages", []), key=lambda article: article.get("index", 0))
    return [(str(article["title"]), str(article.get("extract") or "")) for article in articles]


def _best_sentences(text: str, query: str) -> str:
    """The sentences that share most with the query, in their order. The first is kept, since it names the subject."""
    wanted = terms(query)
    found = [text[span.start : span.end] for span in sentences(text)]
    best = nlargest(_SENTENCES - 1, range(1, len(found)), key=lambda at: len(terms(found[at]) & wanted))
    return " ".join(found[:1] + [found[at] for at in sorted(best)])
