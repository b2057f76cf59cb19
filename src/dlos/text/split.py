"""Splits text into sentences and clauses."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from sentencex import get_sentence_boundaries

from dlos.text import lexicon
from dlos.text.markup import BULLET
from dlos.text.script import HAN, fold
from dlos.types import Span

# Longer stretches without a full stop are cut, so that each fits the model's window.
MAX_SENTENCE = 400

_HAN = re.compile(f"[{HAN}]")
_WORD = re.compile(rf"(?:[^\W_{HAN}]|')+")
_LINE = re.compile(r"[^\n]+")
# Full stops that the segmenter leaves alone: Chinese ones inside quotes, and "end.Next" in scraped text.
_HARD_STOP = re.compile(r"[。！？]+[”」』）\"]*|(?<=[a-z]{3})[.!?](?=[A-Z][a-z]+ )")
_CLAUSE_END = re.compile(
    rf"[，；;]|,(?= +{lexicon.any_of(lexicon.words('clause_openers'))})|(?<=[{HAN}]),|,(?= ?[{HAN}])"
    rf"| (?={lexicon.any_of(lexicon.words('clause_joiners'))} )| [—–] (?!\W?\d)|(?<=[a-z])—|——"
)
_PAUSE = re.compile(r"[,，;；、:] ?(?!\d)")
_CONTENT = re.compile(r"[^\W_]")
_EDGE = f" \n{BULLET}|"
_CLAUSE_EDGE = _EDGE + ",，;；:。!！?？—–"


def sentences(text: str) -> list[Span]:
    """The sentences of the text. A line break ends one, and every letter and digit is in one."""
    found: list[Span] = []
    for line in _LINE.finditer(text):
        for part in _between(Span(*line.span()), (m.end() for m in _HARD_STOP.finditer(text, *line.span()))):
            for block in _bounded(text, part, 20 * MAX_SENTENCE):
                for sentence in _between(block, _boundaries(text, block)):
                    found += _bounded(text, sentence, MAX_SENTENCE)
    return [_trimmed(text, span, " ") for span in found if _CONTENT.search(text, span.start, span.end)]


def clauses(text: str, sentence: Span) -> list[Span]:
    """The clauses of one sentence, without the punctuation around them."""
    folded = fold(text[sentence.start : sentence.end])
    cuts = (sentence.start + match.end() for match in _CLAUSE_END.finditer(folded))
    found = []
    for part in _between(sentence, cuts):
        if _CONTENT.search(text, part.start, part.end):
            part = _trimmed(text, part, _CLAUSE_EDGE)
            found.append(Span(part.start, part.start + len(text[part.start : part.end].rstrip(". "))))
    return found


def whole_words(text: str, span: Span, clause: Span) -> Span:
    """The span, grown within its clause so that neither end cuts a word."""
    words = [Span(*match.span()) for match in _WORD.finditer(text, clause.start, clause.end)]
    if any(clause.start < at < clause.end and _HAN.match(text, at) for at in (span.start, span.end)):
        import rjieba  # its dictionary is loaded only when it is needed

        cuts = accumulate(map(len, rjieba.cut(text[clause.start : clause.end])), initial=clause.start)
        words += [Span(start, end) for start, end in pairwise(cuts) if _HAN.match(text, start)]
    touched = [span, *(word for word in words if word.overlaps(span))]
    return Span(min(word.start for word in touched), max(word.end for word in touched))


def _boundaries(text: str, span: Span) -> Iterator[int]:
    part = text[span.start : span.end].replace(BULLET, " ")  # the segmenter keeps a list item whole
    if re.search(r"[.!?]\W", part):
        for sentence in get_sentence_boundaries("en", part)[:-1]:
            yield span.start + sentence["end_index"]


def _between(span: Span, cuts: Iterable[int]) -> list[Span]:
    return [Span(start, end) for start, end in pairwise([span.start, *cuts, span.end]) if start < end]


def _bounded(text: str, span: Span, limit: int) -> Iterator[Span]:
    """Cut a span into parts of at most `limit`, at a pause or else a space. Chinese counts double."""
    start = span.start
    while True:
        ahead = text[start : min(span.end, start + limit)]
        growth = max(1, len(unicodedata.normalize("NFKC", ahead)) // len(ahead))  # the model spells ligatures out
        room = (limit - len(_HAN.findall(ahead)) * 2 // 3) // growth
        if span.end - start <= room:
            yield Span(start, span.end)
            return
        low, high = start + room // 2, start + room
        stop = text.rfind(". ", low, high) + 1 if limit > MAX_SENTENCE else 0
        pauses = [match.end() for match in _PAUSE.finditer(text, low, high + 1)]
        cut = stop or (min(pauses[-1], high) if pauses else text.rfind(" ", low, high) + 1) or high
        yield Span(start, cut)
        start = cut


def _trimmed(text: str, span: Span, edge: str) -> Span:
    part = text[span.start : span.end]
    start = span.end - len(part.lstrip(edge))
    return Span(start, start + len(part.strip(edge)))
