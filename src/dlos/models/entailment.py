"""The verifier for a model without an adapter: plain entailment, one claim at a time."""

import math
from collections.abc import Iterator

from dlos.evidence.dossier import Dossier
from dlos.evidence.select import Selector
from dlos.models.engine import softmax
from dlos.models.verifier import Judgement, Verifier
from dlos.text.reply import Claim
from dlos.types import Code, Span

_PREMISE_TOKENS = 160
_LEAD_CHARACTERS = 80


class Entailment(Verifier):
    """An NLI model as it comes. It doubts much small talk, so a claim with no value gets the benefit."""

    calibration = {"bias": -2.5, "odds": 0.5, "unsourced": 3.0, "rivalled": 2.0, "question": -3.0}  # noqa: RUF012

    def judge(self, dossier: Dossier) -> list[Judgement]:
        labels = self.engine.about["labels"]
        found = []
        for (claim, _), logits in self._run_all(self._pairs(dossier), lambda pair: self.engine.run(pair[1])):
            chances = softmax(logits[0]).tolist()
            entailed = min(max(chances[labels["entailment"]], 1e-4), 1 - 1e-4)
            refuted = min(1, chances[labels["contradiction"]] / (1 - entailed)) if "contradiction" in labels else 0
            codes: dict[Code, float] = {"refuted": refuted, "record-conflict": refuted / 2, "unsupported": 1 - refuted}
            found.append(Judgement(claim, math.log(1 / entailed - 1), codes, Span(claim.start, claim.end)))
        return found

    def _pairs(self, dossier: Dossier) -> Iterator[tuple[Claim, list[int]]]:
        vocabulary, prose = self.vocabulary, dossier.reply.prose
        selector = Selector(dossier.index, lambda piece: len(vocabulary.encode(piece.text).ids))
        for claim in dossier.reply.claims:
            pieces = selector.select([dossier.index.query(claim, prose)], [], _PREMISE_TOKENS)
            premise = [token for piece in pieces if piece.rank for token in vocabulary.encode(piece.text).ids]
            # A later clause often has its subject in an earlier one.
            start = claim.sentence.start if claim.start - claim.sentence.start <= _LEAD_CHARACTERS else claim.start
            hypothesis = vocabulary.encode(prose[start : claim.end]).ids
            yield claim, [vocabulary.cls, *premise, vocabulary.sep, *hypothesis, vocabulary.sep]
