"""Turns the model's judgements into candidate findings, each with a code and its evidence."""

import re
from collections.abc import Mapping, Sequence

from dlos.checks.base import Candidate
from dlos.checks.calibration import confidence, signals
from dlos.checks.messages import say
from dlos.evidence.align import Alignment, by_claim
from dlos.evidence.dossier import Dossier
from dlos.models.verifier import Judgement
from dlos.record import Piece, Role
from dlos.text import lexicon
from dlos.text.reply import Claim
from dlos.text.script import fold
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
_ABOUT_THE_RECORD: frozenset[Code] = frozenset(
    {"record-conflict", "rule-violation", "phantom-action", "state-conflict"}
)
_STAND_INS: dict[Code, Code] = {
    "phantom-action": "unsupported",  # with no tool in sight, nothing says that a deed was not done
    "state-conflict": "record-conflict",  # with no state, there is only the record
    "self-contradiction": "refuted",  # the first claim has no earlier one to contradict
}


def find_doubts(dossier: Dossier, judgements: Sequence[Judgement], weights: Mapping[str, float]) -> list[Candidate]:
    """A candidate for each claim that the model has any doubt about."""
    aligned = by_claim(dossier.alignments)
    roles = {piece.role for piece in dossier.record.pieces}
    possible = {code for code in CODES if code not in _WITNESSES or roles.intersection(_WITNESSES[code])}
    if not (dossier.record.calls or dossier.record.tools):
        possible.remove("phantom-action")
    if "state" not in roles:
        possible.discard("state-conflict")
    chances = [confidence(weights, signals(dossier, j, aligned.get(j.claim.start, []))) for j in judgements]
    doubts = []
    for at, (judgement, chance) in enumerate(zip(judgements, chances, strict=True)):
        alignments = aligned.get(judgement.claim.start, [])
        # A doubt spills over onto "As we discussed," from the clause that it introduces.
        following = judgements[at + 1].claim if at + 1 < len(judgements) else None
        if following and _introduces(judgement.claim, following) and chances[at + 1] >= chance:
            continue
        if chance >= _FAINTEST:
            own = possible - {"self-contradiction"} if judgement is judgements[0] else possible
            doubts.append(_doubt(dossier, judgement, alignments, chance, _code(judgement, own)))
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
    against_record = sum(chances[code] for code in CODES if code in chances and code in _ABOUT_THE_RECORD)
    side = against_record > sum(chances.values()) / 2
    return max((code for code in chances if (code in _ABOUT_THE_RECORD) == side), key=chances.__getitem__)


def _doubt(dossier: Dossier, judgement: Judgement, alignments: list[Alignment], chance: float, code: Code) -> Candidate:
    suspects = [a for a in alignments if a.is_specific and (a.rivalled or not a.is_sourced)]
    suspects.sort(key=lambda a: (not a.value.overlaps(judgement.span), a.is_sourced))
    rival = next((a.rival for a in suspects if a.rivalled), None)
    if rival and rival.fit >= _SURE_FIT and code in ("refuted", "record-conflict") and rival.piece.rank > 1:
        code = "refuted" if rival.piece.role in _WITNESSES["refuted"] else "record-conflict"
    pieces = _witnesses(dossier, judgement, code)
    if rival and rival.piece.role in _WITNESSES.get(code, ()):
        pieces = [rival.piece]
    values = [a.value for a in (*suspects, *alignments) if a.value.overlaps(judgement.span)]
    return Candidate(
        code=code,
        span=judgement.span,
        confidence=chance,
        message=say(code, dossier.reply.language),
        evidence=[piece.evidence for piece in pieces] if code != "self-contradiction" else _other(dossier, judgement),
        kind=values[0].category if values else "text",
        hinges_on=[a.value for a in suspects] or [judgement.span],
    )


def _witnesses(dossier: Dossier, judgement: Judgement, code: Code) -> list[Piece]:
    """The pieces that the claim most likely clashes with."""
    index = dossier.index
    if code == "phantom-action":
        results = [piece for piece in index.pieces if piece.role == "tool"]
        return [piece for piece in results if piece.block == results[-1].block][:_QUOTED]
    roles = _WITNESSES.get(code, ())
    if not roles:
        return []
    found = [p for p in index.search(index.query(judgement.claim, dossier.reply.prose), _SEARCHED) if p.role in roles]
    return found[:_QUOTED] or [piece for piece in index.pieces if piece.role in roles][-_QUOTED:]


def _other(dossier: Dossier, judgement: Judgement) -> list[Evidence]:
    """The reply's own claim that is most like the doubted one."""
    claim = judgement.claim
    others = (other for other in dossier.reply.claims if other is not claim)
    best = max(others, key=lambda other: len(other.terms & claim.terms), default=None)
    return [Evidence("output", dossier.reply.text[best.start : best.end])] if best else []
