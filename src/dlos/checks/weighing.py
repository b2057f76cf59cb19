"""Decides whether what the sources answered supports a claim, refutes it, or settles nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from dlos.checks.base import Candidate, Clearance
from dlos.checks.messages import say
from dlos.checks.reading import Reading
from dlos.checks.support import backing, true_bounds
from dlos.evidence.align import Alignment, by_claim
from dlos.sources.base import Answer, Source
from dlos.sources.matter import Matter, as_document
from dlos.text.reply import Claim, Reply
from dlos.types import Code, Evidence, Span

LIKELY = 0.5

_EXACT = 0.99
_SURE = 0.2
_DENIALS = ("refuted", "rule-violation")
_DOCUMENT = re.compile(r"documents\[(\d+)\]")

Settled = dict[Claim, Candidate | Clearance]


class Lead(NamedTuple):
    """What one source answered about one claim."""

    claim: Claim
    source: Source
    answer: Answer


def chance(doubt: Candidate | None) -> float:
    return doubt.confidence if doubt else 0.0


def weigh(reading: Reading, leads: Sequence[Lead]) -> Settled:
    """The claims that the answers settle. The model reads all passages together, and only for undecided claims."""
    settled: Settled = {}
    for lead in leads:
        if lead.answer.holds is not None:
            settled.setdefault(lead.claim, _decided(lead, reading.reply))
    if found := _to_hear(reading, [lead for lead in leads if lead.claim not in settled]):
        hearing = _Hearing(reading, found)
        settled |= {claim: outcome for claim in found if (outcome := hearing.outcome(claim))}
    for claim in _held_by_context(reading, [claim for claim in settled if isinstance(settled[claim], Candidate)]):
        settled[claim] = Clearance(span=claim, codes=())  # settled, and left as the first reading has it
    return settled


def _decided(lead: Lead, reply: Reply) -> Candidate | Clearance:
    claim, _, answer = lead
    if answer.holds:
        return _support(claim, answer.evidence)
    span = answer.span or Span(claim.start, claim.end)
    kinds = [value.category for value in claim.values if value.overlaps(span)]
    return Candidate(
        code="refuted",
        span=span,
        confidence=_EXACT,
        message=say("refuted", reply.language),
        evidence=_cited(answer.evidence),
        kind=kinds[0] if kinds else "text",
        hinges_on=[span],  # what the context proves still dispels it
    )


def _to_hear(reading: Reading, leads: Sequence[Lead]) -> dict[Claim, dict[Evidence, Source]]:
    """Each claim's passages. One that the model has passed is heard again only on passages about its own matter."""
    found: dict[Claim, dict[Evidence, Source]] = {}
    for claim, source, answer in leads:
        for passage in answer.evidence:
            if _is_doubted(reading, claim) or _is_about(Matter(claim, reading.reply, passage, source)):
                found.setdefault(claim, {})[passage] = source
    # A clause that found nothing by itself may rest on what the rest of its sentence found.
    beside = {claim.sentence: own for claim, own in reversed(found.items())}
    for claim, _, _ in leads:
        if claim.sentence in beside and _is_doubted(reading, claim):
            found.setdefault(claim, beside[claim.sentence])
    return found


def _is_about(matter: Matter) -> bool:
    return matter.is_near() and matter.could_refute()


def _is_doubted(reading: Reading, claim: Claim) -> bool:
    return chance(reading.doubt_about(claim)) >= LIKELY


def _held_by_context(reading: Reading, refuted: Sequence[Claim]) -> list[Claim]:
    """The claims that the model doubts once the context is taken away: it supports them, in other words."""
    passed = [claim for claim in refuted if not _is_doubted(reading, claim)]
    if not passed or not any(piece.rank > 1 for piece in reading.record.pieces):
        return []
    bare = reading.against([], passed)
    return [claim for claim in passed if _is_doubted(bare, claim)]


class _Hearing:
    """One run of the model on some claims, with their passages as documents."""

    def __init__(self, first: Reading, found: Mapping[Claim, Mapping[Evidence, Source]]) -> None:
        self.first, self.found = first, found
        self.passages = list(dict.fromkeys(passage for own in found.values() for passage in own))
        # A claim that seemed to contradict another is heard together with it, so that a real clash shows again.
        doubts = filter(None, map(first.doubt_about, found))
        quoted = {
            evidence.text for doubt in doubts if doubt.code == "self-contradiction" for evidence in doubt.evidence
        }
        others = [claim for claim in first.reply.claims if first.reply.text[claim.start : claim.end] in quoted]
        self.second = first.against([as_document(passage) for passage in self.passages], [*found, *others])
        self.aligned = by_claim(self.second.alignments)
        self.bounds = {clearance.span.start: clearance for clearance in true_bounds(self.second.alignments)}

    def outcome(self, claim: Claim) -> Candidate | Clearance | None:
        if bound := self.bounds.get(claim.start):
            return _support(claim, self.behind(bound.evidence))
        doubt = self.second.doubt_about(claim)
        denial = doubt if doubt and doubt.confidence >= LIKELY and doubt.code in _DENIALS else None
        rivals = [a.rival.piece.evidence for a in self.values(claim) if a.rival and a.rivalled]
        passage = self.opponent(claim, denial.evidence if denial else rivals) if denial or rivals else None
        if passage and (len(self.passages) > 1 or any(other.sentence != claim.sentence for other in self.found)):
            # Other passages and sentences can raise a doubt or hide a wrong value, so the two are heard alone.
            alone = _Hearing(self.first, {claim: {passage: self.found[claim][passage]}}).outcome(claim)
            if alone or (denial and passage not in self.behind(rivals)):
                return alone
        if passage and denial:
            message = say("refuted", self.first.reply.language)
            return replace(denial, code="refuted", message=message, evidence=_cited([passage]))
        return self.supported(claim) if chance(doubt) < LIKELY else None

    def opponent(self, claim: Claim, quotes: Iterable[Evidence]) -> Evidence | None:
        """The passage that could refute the claim; first choice are those quoted against it."""
        blamed = self.behind(quotes)
        suspects = sorted(self.found[claim], key=lambda passage: passage not in blamed)
        return next((passage for passage in suspects if self.matter(claim, passage).could_refute()), None)

    def supported(self, claim: Claim) -> Clearance | None:
        """The model passes the claim. It may do so out of common sense, so there must be a passage to cite."""
        own, values = list(self.found[claim]), self.values(claim)
        quoted = [bool(value.support and value.support.piece.role == "document") for value in values]
        backers = self.behind(piece.evidence for piece in backing(self.second.index, claim, values))
        if not _is_doubted(self.first, claim):
            fitting = (p for p in own if self.matter(claim, p).could_support(bool(values) and p in backers))
            best = next(fitting, None) if all(quoted) else None
            return _support(claim, [best]) if best else None
        if not all(value.is_sourced for value in values) and chance(self.second.doubt_about(claim)) >= _SURE:
            return None
        cited = [p for p in backers if p in own and self.matter(claim, p).is_related(any(quoted) and all(quoted))]
        cited = cited or list(islice((p for p in own if self.matter(claim, p).could_explain()), 1))
        return _support(claim, cited, "self-contradiction") if cited else None

    def values(self, claim: Claim) -> list[Alignment]:
        return [alignment for alignment in self.aligned.get(claim.start, []) if alignment.is_specific]

    def matter(self, claim: Claim, passage: Evidence) -> Matter:
        return Matter(claim, self.first.reply, passage, self.found[claim][passage])

    def behind(self, quotes: Iterable[Evidence]) -> list[Evidence]:
        """The passages that the second reading's quotes come from."""
        matches = (_DOCUMENT.match(quote.source) for quote in quotes)
        return list(dict.fromkeys(self.passages[int(match[1])] for match in matches if match))


def _support(claim: Claim, passages: Sequence[Evidence], *also: Code) -> Clearance:
    return Clearance(span=claim, evidence=_cited(passages), codes=("unsupported", "refuted", *also))


def _cited(passages: Iterable[Evidence]) -> list[Evidence]:
    return [Evidence(passage.source, passage.text) for passage in passages]
