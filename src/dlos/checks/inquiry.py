"""Asks the sources, cheapest first, about the claims that the context leaves open."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby

from dlos.checks.base import Candidate, Clearance, Report
from dlos.checks.reading import Reading
from dlos.checks.support import backing
from dlos.checks.weighing import LIKELY, Lead, chance, weigh
from dlos.errors import DlosError
from dlos.evidence.align import Alignment, by_claim
from dlos.sources.base import Answer, Source
from dlos.sources.privacy import public_part
from dlos.sources.subjects import content, is_small_talk
from dlos.text.reply import Claim, Reply
from dlos.text.script import language_of
from dlos.text.terms import terms
from dlos.types import Failure

_WELL_COVERED = 0.6
_WORTH_A_REQUEST = 0.2

_log = logging.getLogger("dlos")


def inquire(sources: Sequence[Source], reading: Reading, report: Report) -> Report:
    """The fact check's report, with what the sources settle and with their failures."""
    aligned = by_claim(reading.alignments)
    cleared = {clearance.span.start for clearance in report.clearances}
    claims = [c for c in reading.reply.claims if c.start not in cleared and _is_open(reading, c, aligned)]
    settled: dict[Claim, Candidate | Clearance] = {}
    errors: list[Failure] = []
    for _, equals in groupby(sources, lambda source: source.cost):
        if claims:
            leads = _ask_all(list(equals), claims, reading, errors)
            settled |= weigh(reading, leads)
            claims = [claim for claim in claims if claim not in settled]
    # A clearance dispels the first doubt when the reports are combined; a refutation takes its place here.
    replaced = {id(reading.doubt_about(claim)) for claim, found in settled.items() if isinstance(found, Candidate)}
    doubts = [doubt for doubt in report.candidates if id(doubt) not in replaced]
    return replace(
        report,
        candidates=doubts + [found for found in settled.values() if isinstance(found, Candidate)],
        clearances=[*report.clearances, *(found for found in settled.values() if isinstance(found, Clearance))],
        errors=list(dict.fromkeys(errors)),
    )


def _is_open(reading: Reading, claim: Claim, aligned: Mapping[int, list[Alignment]]) -> bool:
    """Whether the claim states something that the context neither supports nor refutes."""
    if claim.question:
        return False
    doubt = reading.doubt_about(claim)
    if doubt and doubt.confidence >= LIKELY:
        # A doubt about self-contradiction rests on no context, and often only means that evidence is lacking.
        return doubt.code in ("unsupported", "self-contradiction") or _is_baseless(doubt, claim)
    pieces = backing(reading.index, claim, aligned.get(claim.start, []), _WELL_COVERED)
    return not is_small_talk(claim) and not any(piece.rank > 1 for piece in pieces)


def _is_baseless(doubt: Candidate, claim: Claim) -> bool:
    """Whether the model, for want of better, holds against the claim a text that shares no word with it."""
    quotes = [evidence.text for evidence in doubt.evidence]
    unrelated = (language_of(quote) == language_of(claim.text) and not terms(quote) & claim.terms for quote in quotes)
    return doubt.code == "refuted" and all(unrelated)


def _is_specific(reading: Reading, claim: Claim) -> bool:
    """Whether the claim is worth a request: advice, opinions and pleasantries are not."""
    return not is_small_talk(claim) and (
        chance(reading.doubt_about(claim)) >= _WORTH_A_REQUEST
        or any(word.name for word in content(claim))
        or any(value.amount is not None for value in claim.values)
    )


def _ask_all(sources: Sequence[Source], claims: Sequence[Claim], reading: Reading, errors: list[Failure]) -> list[Lead]:
    """Ask sources of one cost side by side. Their failures are added to `errors`."""
    questions = {False: (claims, reading.reply)}
    if any(source.remote for source in sources):
        public = public_part(reading.reply, reading.record)
        allowed = set(public.claims)
        questions[True] = [claim for claim in claims if claim in allowed and _is_specific(reading, claim)], public
    with ThreadPoolExecutor(len(sources), "dlos-source") as pool:
        answers = list(pool.map(lambda source: _ask(source, *questions[source.remote]), sources))
    leads = [Lead(claim, source, answer) for source, own in zip(sources, answers, strict=True) for claim, answer in own]
    errors += [Failure(lead.source.name, lead.answer.error) for lead in leads if lead.answer.error]
    return leads


def _ask(source: Source, claims: Sequence[Claim], reply: Reply) -> list[tuple[Claim, Answer]]:
    try:
        return list(zip(claims, source.ask(claims, reply), strict=True)) if claims else []
    except DlosError as error:
        message = str(error)
    except Exception as error:
        # What an HTTP library says of a request may hold the key in its URL.
        message = f"failed with {type(error).__name__}" + ("" if source.remote else f": {error}")
        _log.debug("The source %s %s", source.name, message, exc_info=not source.remote)
    return [(claim, Answer(error=message)) for claim in claims]
