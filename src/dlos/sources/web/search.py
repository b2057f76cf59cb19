"""What the search engines share: a claim becomes plain words, and the hits become passages."""

import re
import time
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from pydantic import SecretStr

from dlos.settings import Settings
from dlos.sources.base import Answer, Passage, Source
from dlos.sources.remote import Service, Unavailable, side_by_side
from dlos.sources.subjects import standalone
from dlos.text.reply import Claim, Reply
from dlos.text.script import language_of
from dlos.types import Language

TOP = 3
_LONGEST_QUERY = 300
_LONGEST_PASSAGE = 1200
# Every engine's operators are punctuation at the start or end of a word, a colon within it, or a word in capitals.
_WORD = re.compile(r"[^\W_]+(?:(?:['-]|(?<=\d)[.,](?=\d))[^\W_]+)*%?")


class WebSearch(Source):
    """A search engine. It gives passages, and the model judges them."""

    cost = 30
    service: ClassVar[Service]

    def __init__(self, url: SecretStr, settings: Settings, key: SecretStr | None = None) -> None:
        from dlos.sources.http import Client

        self._client = Client(self.service, url, settings, key)
        self._key = key.get_secret_value() if key else ""
        self._timeout = settings.remote_timeout

    @abstractmethod
    def search(self, query: str, language: Language, deadline: float) -> list[Passage]:
        """The best passages for some plain words. Raises `Unavailable`."""

    def ask(self, claims: Sequence[Claim], reply: Reply) -> list[Answer]:
        deadline = time.monotonic() + self._timeout

        def one(claim: Claim) -> Answer:
            query = plain_words(standalone(claim, reply))
            try:
                return Answer(evidence=self.search(query, language_of(query), deadline) if query else ())
            except Unavailable as error:
                return Answer(error=str(error))

        return side_by_side(one, claims, self.service)


def plain_words(text: str) -> str:
    """The text's words, with nothing that an engine would take for an operator."""
    return " ".join(_WORD.findall(text.lower()[:_LONGEST_QUERY]))


def passages(hits: Iterable[tuple[Any, Any, Any]]) -> list[Passage]:
    """The first hits, each a URL, title and text, that have text and a page to cite. One page counts once."""
    found: dict[str, Passage] = {}
    for url, title, text in hits:
        if isinstance(url, str) and url.startswith(("http://", "https://")) and isinstance(text, str) and text.strip():
            found.setdefault(url, Passage(url, " ".join(text.split())[:_LONGEST_PASSAGE], str(title or "")))
    return list(found.values())[:TOP]
