"""Tells whether a passage speaks of the same thing as a claim. Beijing's population says nothing of Shanghai's."""

from itertools import pairwise

from dlos.sources.base import Passage, Source, titled
from dlos.sources.subjects import borrowed_subject, content, subject
from dlos.sources.words import Word, pattern, search_terms, words
from dlos.text.reply import Claim, Reply
from dlos.text.script import fold, language_of
from dlos.types import Evidence

_NEAR = 0.5
_NEAR_ENOUGH = 0.35
_SOME = 0.25
_HALF = 0.5
_OVER_HALF = 0.6
_MOST = 0.75
# Names of one kind are much alike, as two cities are; ordinary words may be translated freely.
_SAME_NAME = 0.88
_SAME_LONG_NAME = 0.8
_SAME_WORD = 0.6


def as_document(passage: Evidence) -> str:
    return titled(passage.title, passage.text) if isinstance(passage, Passage) else passage.text


class Matter:
    """Compares a claim's words with a passage's. Across languages, the passage's source says which are alike."""

    def __init__(self, claim: Claim, reply: Reply, passage: Evidence, source: Source) -> None:
        self.claim, self.prose, self.source = claim, reply.prose, source
        self.subject = borrowed_subject(claim, reply) or subject(claim)
        self.document = as_document(passage)
        self.nearness = passage.nearness if isinstance(passage, Passage) else 0.0
        self.terms = set(search_terms(self.document))
        self.foreign = language_of(passage.text) != language_of(claim.text)

    def is_near(self) -> bool:
        """A quick `is_related`, which asks the source for no translation."""
        return self.nearness >= _NEAR or (not self.foreign and self.is_related())

    def is_related(self, same_values: bool = False) -> bool:
        """Whether the passage is on the claim's topic, by the source's own measure or by shared words.

        If it has the claim's values, fewer words will do.
        """
        if self.nearness >= _NEAR:
            return True
        own = content(self.claim)
        own += [self.subject] if self.subject and self.subject.end <= self.claim.start else []
        return bool(own) and self._share(own) >= (_SOME if same_values else _HALF)

    def could_explain(self) -> bool:
        """Whether the passage may be why the model stopped doubting the claim. A free paraphrase is not very near."""
        return self.nearness >= _NEAR_ENOUGH or self.is_related()

    def could_support(self, same_values: bool) -> bool:
        """Whether the passage has the claim's subject and most of its words; fewer, if it has the claim's values."""
        return self._has_subject() and self._share(content(self.claim)) >= (_OVER_HALF if same_values else _MOST)

    def could_refute(self) -> bool:
        """Whether the passage is about the claim's subject, or says the same of another where only one can be meant."""
        if self._has_subject():
            return self.is_related()
        said = [word for word in content(self.claim) if self.subject and word.start >= self.subject.end]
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
        options = [(w.start, w.end, _SAME_NAME if word.name or w.name else _SAME_WORD) for w in theirs]
        options += [(a.start, b.end, _SAME_LONG_NAME) for a, b in pairwise(theirs) if a.name and b.start - a.end <= 1]
        return any(self.source.likeness(written, self.document[start:end]) >= least for start, end, least in options)
