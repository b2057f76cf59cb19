"""Turns the model's judgements into candidate findings, each with a code and its evidence."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dlos.checks.base import RECORD_CODES, Candidate
from dlos.checks.calibration import confidence, signals
from dlos.checks.messages import say
from dlos.evidence.align import Alignment, by_claim
from dlos.evidence.dossier import Dossier
from dlos.models.verifier import Judgement
from dlos.record import Piece, Role
from dlos.text import lexicon
from dlos.text.reply import Claim
from dlos.text.script import fold
from dlos.text.split import whole_words
from dlos.types import CODES, Code, Evidence

_FAINTEST = 0.02
_SURE_FIT = 0.5
_SEARCHED = 30
_QUOTED = 2
_ATTRIBUTION = re.compile(lexicon.any_of(lexicon.words("attributions")))

# Who must have said something for a code to apply. Its evidence is quoted from them.
_WITNESSES: dict[Code, tuple[Role, ...]] = {
    "refuted": ("document", "system"),
    "record-conflict": ("tool", "fact", "user", "assistant", "state"),
    "rule-violation": ("document", "system", "fact"),
    "state-conflict": ("state", "user", "tool"),
}
_STAND_INS: dict[Code, Code] = {
    "phantom-action": "unsupported",  # with no tool in sight, nothing says that a deed was not done
    "state-conflict": "record-conflict",  # with no state, there is only the record
    "self-contradiction": "refuted",  # the first claim has no earlier one to contradict
}


def find_doubts(dossier: Dossier, judgements: Sequence[Judgement], weights: Mapping[str, float]) -> list[Candidate]:
    """A candidate for each claim that the model has any doubt about."""
    aligned = by_claim(dossier.alignments)
    roles = set(dossier.index.latest)
    possible = {code for code in CODES if code not in _WITNESSES or roles.intersection(_WITNESSES[code])}
    if not (dossier.record.calls or dossier.record.tools):
        possible.remove("phantom-action")
    if "state" not in roles:
        possible.discard("state-conflict")
    chances = [confidence(weights, signals(dossier, j, aligned.get(j.claim.start, []))) for j in judgements]
    quotes, doubts = _Quotes(dossier), []
    for at, (judgement, chance) in enumerate(zip(judgements, chances, strict=True)):
        alignments = aligned.get(judgement.claim.start, [])
        # A doubt spills over onto "As we discussed," from the clause that it introduces.
        following = judgements[at + 1].claim if at + 1 < len(judgements) else None
        if following and _introduces(judgement.claim, following) and chances[at + 1] >= chance:
            continue
        if chance >= _FAINTEST:
            own = possible - {"self-contradiction"} if judgement is judgements[0] else possible
            doubts.append(_doubt(quotes, judgement, alignments, chance, _code(judgement, own)))
    return doubts


def _introduces(claim: Claim, following: Claim) -> bool:
    return claim.sentence == following.sentence and not claim.values and bool(_ATTRIBUTION.match(fold(claim.text)))


def _code(judgement: Judgement, possible: set[Code]) -> Code:
    """First whether the fault is against the record or the sources, as that matters most; then which."""
    chances = {code: chance for code, chance in judgement.codes.items() if code in possible}
    for code, instead in _STAND_INS.items():
        if code not in possible:
            instead = instead if instead in possible else "unsupported"
            chances[instead] = chances.get(instead, 0) + judgement.codes.get(code, 0)
    against_record = sum(chances[code] for code in CODES if code in chances and code in RECORD_CODES)
    side = against_record > sum(chances.values()) / 2
    return max((code for code in chances if (code in RECORD_CODES) == side), key=chances.__getitem__)


def _doubt(
    quotes: "_Quotes", judgement: Judgement, alignments: list[Alignment], chance: float, code: Code
) -> Candidate:
    reply, claim = quotes.reply, judgement.claim
    span = whole_words(reply.prose, judgement.span, claim)
    suspects = [a for a in alignments if a.is_specific and (a.rivalled or not a.is_sourced)]
    suspects.sort(key=lambda a: (not a.value.overlaps(span), a.is_sourced))
    rival = next((a.rival for a in suspects if a.rivalled), None)
    if rival and rival.fit >= _SURE_FIT and code in ("refuted", "record-conflict") and rival.piece.rank > 1:
        code = conflict_with(rival.piece)
    quoted = rival and rival.piece.role in _WITNESSES.get(code, ())
    values = [a.value for a in (*suspects, *alignments) if a.value.overlaps(span)]
    return Candidate(
        code=code,
        span=span,
        confidence=chance,
        message=say(code, reply.language),
        evidence=[rival.piece.evidence] if rival and quoted else quotes.against(claim, code),
        kind=values[0].category if values else "text",
        hinges_on=[a.value for a in suspects] or [judgement.span],
    )


def conflict_with(piece: Piece) -> Code:
    """The code for a claim that the piece contradicts."""
    return "refuted" if piece.role in _WITNESSES["refuted"] else "record-conflict"


class _Quotes:
    """Finds the words that a doubted claim most likely clashes with."""

    def __init__(self, dossier: Dossier) -> None:
        self.reply, self.index = dossier.reply, dossier.index
        self._last_words: dict[Code, list[Piece]] = {}

    def against(self, claim: Claim, code: Code) -> list[Evidence]:
        if code == "self-contradiction":
            return self._most_alike(claim)
        pieces = self.index.latest.get("tool", []) if code == "phantom-action" else self._witnesses(claim, code)
        return [piece.evidence for piece in pieces[:_QUOTED]]

    def _witnesses(self, claim: Claim, code: Code) -> list[Piece]:
        if not (roles := _WITNESSES.get(code)):
            return []
        if code not in self._last_words:
            self._last_words[code] = [piece for piece in self.index.pieces if piece.role in roles][-_QUOTED:]
        found = self.index.search(self.index.query(claim, self.reply.prose), _SEARCHED)
        return [piece for piece in found if piece.role in roles] or self._last_words[code]

    def _most_alike(self, claim: Claim) -> list[Evidence]:
        """The first of the reply's other claims that shares most terms with this one."""
        claims = self.reply.claims
        shared = np.zeros(len(claims), np.intp)
        for term in claim.terms:
            shared[self._claims_with[term]] += 1
        shared[bisect_left(claims, claim.start, key=lambda other: other.start)] = -1
        best = claims[int(shared.argmax())]
        return [Evidence("output", self.reply.text[best.start : best.end])]

    @cached_property
    def _claims_with(self) -> dict[str, NDArray[np.intp]]:
        found: dict[str, list[int]] = {}
        for at, claim in enumerate(self.reply.claims):
            for term in claim.terms:
                found.setdefault(term, []).append(at)
        return {term: np.array(positions) for term, positions in found.items()}
