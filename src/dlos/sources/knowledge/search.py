"""Hybrid search in one state of the index: BM25 and vectors propose, and a joint score ranks."""

import json
import math
import threading
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dlos.models.embedder import Embedder
from dlos.models.weights import Floats
from dlos.sources.base import Passage
from dlos.sources.knowledge.index import open_index, packed
from dlos.sources.words import search_terms
from dlos.text.script import language_of

_PROPOSED = 20
_SHORTLIST = 1000
_POSTINGS = 2500
_MAX_TERMS = 48
_BLOCK = 8192
_WORDS_SHARE = 0.4
_FOREIGN = 0.85


class Searcher:
    """It is safe to share between threads, and keeps working after its file has been replaced."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        self._embedder = embedder
        self._database = open_index(folder)
        self._lock = threading.Lock()
        rows = self._database.execute("SELECT id, vector FROM passages JOIN vectors USING (digest) ORDER BY id")
        ids, content = [], bytearray()
        for number, vector in rows:
            ids.append(number)
            content += vector
        self._ids = np.array(ids)
        if ids:
            self._vectors = np.frombuffer(content, np.int8).reshape(len(ids), -1)
            self._centre = self._vectors.mean(0, np.float32)
            blocks = (self._vectors[at : at + _BLOCK] for at in range(0, len(ids), _BLOCK))
            self._signs = np.concatenate([_bits(block > self._centre) for block in blocks]).T.copy()

    def __del__(self) -> None:
        if hasattr(self, "_database"):
            self._database.close()

    def search(self, query: str, limit: int) -> list[Passage]:
        """The nearest passages, the best first, however far they are."""
        if not len(self._ids):
            return []
        vector = self._embedder.embed(query)
        counts = self._counts(query)
        by_words = np.searchsorted(self._ids, self._by_words(counts))
        found = np.union1d(by_words, self._by_vector(vector))
        with self._lock:
            rows = self._database.execute(
                "SELECT name || place, text, title, terms FROM passages JOIN files ON files.id = file"
                " WHERE passages.id IN (SELECT value FROM json_each(?)) ORDER BY passages.id",
                [json.dumps(self._ids[found].tolist())],
            ).fetchall()
        weights = {term: math.log1p((len(self._ids) + 4) / (count + 1)) for term, count in counts.items()}
        total, language = sum(weights.values()) or 1, language_of(query)
        hits: dict[tuple[str, str], Passage] = {}
        for (source, text, title, terms), cosine in zip(rows, self._cosines(found, vector).tolist(), strict=True):
            own = set(terms.split())
            shared = sum(weight for term, weight in weights.items() if term in own) / total
            score = (1 - _WORDS_SHARE) * cosine + _WORDS_SHARE * shared
            if language_of(text) != language:  # it cannot share the words, so it is not marked down for that
                score = max(score, _FOREIGN * cosine)
            hits.setdefault((title, text), Passage(source, text, title, score))
        return sorted(hits.values(), key=lambda hit: -hit.nearness)[:limit]

    def _counts(self, query: str) -> dict[str, int]:
        """For each of the query's terms, how many passages have it."""
        terms = sorted(set(search_terms(query)))
        with self._lock:
            known = self._database.execute(
                "SELECT term, passages FROM counts WHERE term IN (SELECT value FROM json_each(?))", [json.dumps(terms)]
            ).fetchall()
        return dict.fromkeys(terms, 0) | dict(known)

    def _by_words(self, counts: Mapping[str, int]) -> list[int]:
        """The best passages by BM25. To bound the time, common terms only narrow down what rare ones find."""
        ranked = sorted((count, f'"{term}"') for term, count in counts.items() if count)[:_MAX_TERMS]
        if not ranked:
            return []
        within = int(np.searchsorted(np.cumsum([count for count, _ in ranked]), _POSTINGS, "right"))
        terms = [term for _, term in ranked]
        match = " OR ".join(terms[:within]) if within else " AND ".join(terms[:3])
        with self._lock:
            rows = self._database.execute(
                "SELECT rowid FROM search WHERE search MATCH ? ORDER BY bm25(search) LIMIT ?", [match, _PROPOSED]
            )
            return [number for (number,) in rows]

    def _by_vector(self, vector: Floats) -> NDArray[np.intp]:
        """The nearest vectors' rows. One bit for each dimension makes the shortlist."""
        rows = np.arange(len(self._ids))
        if len(rows) > _SHORTLIST:
            signs = _bits(np.frombuffer(packed(vector), np.int8)[None] > self._centre)
            distances = np.bitwise_count(self._signs ^ signs.T).sum(0, np.uint16)
            rows = np.sort(np.argpartition(distances, _SHORTLIST)[:_SHORTLIST])
        return rows[np.argsort(-self._cosines(rows, vector), kind="stable")[:_PROPOSED]]

    def _cosines(self, rows: NDArray[np.intp], vector: Floats) -> Floats:
        vectors = self._vectors[rows].astype(np.float32)
        # BLAS would start threads.
        cosines: Floats = np.einsum("rw,w->r", vectors, vector) / np.sqrt(np.einsum("rw,rw->r", vectors, vectors))
        return cosines


def _bits(rows: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(np.pad(rows, [(0, 0), (0, -rows.shape[1] % 64)]), axis=1).view(np.uint64)
