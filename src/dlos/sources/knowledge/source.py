"""The knowledge base as a source of evidence."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from dlos.settings import Settings
from dlos.sources.base import Answer, Source
from dlos.sources.subjects import standalone
from dlos.text.reply import Claim, Reply

if TYPE_CHECKING:
    from dlos.models.embedder import Embedder
    from dlos.sources.knowledge.search import Searcher

_PASSAGES = 5
_RELEVANT = 0.33
_BEHIND_BEST = 0.2


class KnowledgeBase(Source):
    """Finds passages for the model to read, in the index that the folder holds at that moment."""

    name = "kb"
    cost = 10
    remote = False

    def __init__(self, folder: Path, embedder: str) -> None:
        self.folder, self.model = folder, embedder
        self._opened: tuple[tuple[int, ...], Searcher] | None = None
        self._lock = threading.Lock()
        self._check()

    @classmethod
    def configured(cls, settings: Settings) -> Self | None:
        return cls(settings.kb.expanduser().absolute(), settings.embedder) if settings.kb else None

    def prepare(self) -> None:
        self.searcher()

    def ask(self, claims: Sequence[Claim], reply: Reply) -> list[Answer]:
        searcher, answers = self.searcher(), []
        for claim in claims:
            hits = searcher.search(standalone(claim, reply), _PASSAGES)
            near = [hit for hit in hits if hit.nearness >= max(_RELEVANT, hits[0].nearness - _BEHIND_BEST)]
            answers.append(Answer(evidence=near))
        return answers

    def likeness(self, word: str, other: str) -> float:
        embed = self._embedder().embed_word
        return max(0.0, float(embed(word) @ embed(other)))

    def searcher(self) -> "Searcher":
        """The searcher of the newest index."""
        from dlos.sources.knowledge.index import stamp
        from dlos.sources.knowledge.search import Searcher

        with self._lock:
            now = stamp(self.folder)
            if not self._opened or self._opened[0] != now:
                self._check()
                self._opened = now, Searcher(self.folder, self._embedder())
            return self._opened[1]

    def _check(self) -> None:
        from dlos.models.embedder import embedder_name
        from dlos.sources.knowledge.index import check_embedder

        check_embedder(self.folder, embedder_name(self.model))

    def _embedder(self) -> "Embedder":
        from dlos.models.embedder import load_embedder

        return load_embedder(self.model)
