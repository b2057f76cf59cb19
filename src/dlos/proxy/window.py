"""Chooses the earlier sentences of a stream that a new piece is checked with."""

from collections import Counter, defaultdict, deque
from dataclasses import replace
from functools import partial

from dlos.checks.base import Candidate, Report
from dlos.checks.reading import Reading
from dlos.proxy.checker import Amend, Reports
from dlos.text import split
from dlos.text.markup import prose
from dlos.text.terms import terms
from dlos.types import ClaimResult

NARROW = 300
"""In UTF-8 bytes, which count Chinese and English about as the model's tokens do."""
WIDE = 2000

_RECALLED = 2
_PER_TERM = 20
_ELSEWHERE = Report(claims=[ClaimResult(start=0, end=0, text="", status="supported", score=1.0, evidence=[])])
"""`refuted` blocks only if nothing in the reply is supported, which a part of it cannot tell."""


class Window:
    """The sentences that have been released. A piece gets the latest, and those that speak of the same things."""

    def __init__(self) -> None:
        self._sentences: list[str] = []  # each with the space or line break before it
        self._with_term: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_PER_TERM))

    def add(self, released: str) -> None:
        plain, end = prose(released), 0
        for span in split.sentences(plain):
            gap = plain[end : span.start]
            for term in terms(plain[span.start : span.end]):
                self._with_term[term].append(len(self._sentences))
            self._sentences.append(("\n" if "\n" in gap else gap[:1]) + released[span.start : span.end])
            end = span.end

    def before(self, piece: str, budget: int) -> str:
        """The text to put before a piece. Its length does not depend on the stream's."""
        first = len(self._sentences)
        while first and budget > 0:
            first -= 1
            budget -= len(self._sentences[first].encode())
        shared = Counter(at for term in terms(prose(piece)) for at in self._with_term.get(term, ()) if at < first)
        alike = sorted((at for at, count in shared.items() if count > 1), key=lambda at: (shared[at], at))
        chosen = (*sorted(alike[-_RECALLED:]), *range(first, len(self._sentences)))
        return "".join(self._sentences[at] for at in chosen).lstrip()


def only_piece(start: int, end: int | None = None) -> Amend:
    """Judge only the new piece. Earlier sentences have passed, and may now lack what they rest on.

    What follows its `end` is unfinished, and gets its own turn.
    """
    return partial(_only_piece, start, end)


def _only_piece(start: int, end: int | None, reading: Reading, reports: Reports) -> Reports:
    new = reading.case.output[start:end]

    def concerns_new(candidate: Candidate) -> bool:
        if end is not None and candidate.span.start >= end:
            return False
        clashes = candidate.code == "self-contradiction" and any(other.text in new for other in candidate.evidence)
        return clashes or candidate.span.end > start or not candidate.span.end

    own = {name: replace(r, candidates=list(filter(concerns_new, r.candidates))) for name, r in reports.items()}
    return own | {"window": _ELSEWHERE}
