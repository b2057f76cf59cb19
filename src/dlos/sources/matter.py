"""Tells whether a passage speaks of the same thing as a claim. Beijing's population says nothing of Shanghai's."""

from itertools import pairwise

from dlos.sources.base import Passage, Source, titled
from dlos.sources.subjects import borrowed_subject, content, subject
from dlos.sources.words import Word, pattern, search_terms, words
from dlos.text.reply import Claim, Reply
from dlos.text.script import fold, language_of
from dlos.types import Evidence, Span

_HALF = 0.5
_MOST = 0.75
# Names of one kind are much alike, as two cities are; ordinary words may be translated freely.
_SAME_NAME = 0.9
_SAME_WORD = 0.6


def as_document(passage: Evidence) -> str:
    return titled(passage.title, passage.text) if isinstance(passage, Passage) else passage.text


class Matter:
    """Compares a claim's words with a passage's. Across languages, the passage's source says which are alike."""

    def __init__(self, claim: Claim, reply: Reply, passage: Evidence, source: Source) -> None:
        self.claim, self.prose, self.source = claim, reply.prose, source
        self.subject = borrowed_subject(claim, reply) or subject(claim)
        self.document = as_document(passage)
        self.terms = set(search_terms(self.document))
        self.foreign = language_of(passage.text) != language_of(claim.text)

    def could_support(self) -> bool:
        """Whether the passage has the claim's subject and most of its words."""
        return self._has_subject() and self._share(content(self.claim)) >= _MOST

    def could_refute(self, fault: Span) -> bool:
        """Whether the passage is about the claim, apart from the words at fault."""
        own = content(self.claim)
        if self._has_subject():
            rest = [word for word in own if not Span(word.start, word.end).overlaps(fault)]
            return self.foreign or self._share(rest) >= _HALF
        said = [word for word in own if self.subject and word.start >= self.subject.end]
        if not said or not self.subject:
            return False
        if pattern("only_one").search(fold(self.claim.text)) and any(word.name for word in said):
            return self._share(said) == 1  # another city is "the capital of Australia"
        opens_english = self.prose[self.subject.start].isupper()
        return not (self.subject.name or opens_english) and len(said) > 2 and self._share(said) >= _MOST

    def _has_subject(self) -> bool:
        return self.subject is not None and self._has(self.subject)

    def _share(self, wanted: list[Word]) -> float:
        return sum(map(self._has, wanted)) / len(wanted) if wanted else 1.0

    def _has(self, word: Word) -> bool:
        written = self.prose[word.start : word.end]
        if self.terms.issuperset(part.term for part in words(written)) or (
            not written.isascii() and written in fold(self.document)
        ):
            return True
        if not self.foreign:
            return False
        theirs = words(self.document)
        pairs = [a._replace(end=b.end, name=a.name or b.name) for a, b in pairwise(theirs) if b.start - a.end <= 1]
        return any(
            self.source.likeness(written, self.document[other.start : other.end])
            >= (_SAME_NAME if word.name or other.name else _SAME_WORD)
            for other in theirs + [pair for pair in pairs if pair.name]
        )
