"""Says when a reply rests on content that DLOS cannot read."""

import re
from collections.abc import Iterable

from dlos.checks.base import Candidate
from dlos.checks.reading import Reading
from dlos.text import lexicon
from dlos.text.script import fold
from dlos.types import Failure

_MEDIA = re.compile(lexicon.any_of(lexicon.words("media"), whole=False) + "s?(?![a-z])")


def unread(reading: Reading, candidates: Iterable[Candidate]) -> list[Failure]:
    """The images, audio and files, if the reply speaks of such things or says what no text supports."""
    sources = reading.record.unreadable
    if sources and (
        _MEDIA.search(fold(reading.reply.prose))
        or any(candidate.code == "unsupported" and candidate.confidence >= 0.5 for candidate in candidates)
    ):
        return [Failure(source, "the reply may rest on this content, which is not text") for source in sources]
    return []
