"""A logistic model that joins the verifier's odds with exact signals into a probability."""

import math
from collections.abc import Mapping, Sequence

from dlos.evidence.align import Alignment
from dlos.evidence.dossier import Dossier
from dlos.models.verifier import Judgement

_ODDS_LIMIT = 8.0
_READ_TERMS = 200
_MOST_CLAIMS = 20


def signals(dossier: Dossier, judgement: Judgement, alignments: Sequence[Alignment]) -> dict[str, float]:
    """What is known of a claim, as named numbers. `alignments` are those of its values."""
    values = [alignment for alignment in alignments if alignment.is_specific]
    return {
        "bias": 1.0,
        "odds": max(-_ODDS_LIMIT, min(_ODDS_LIMIT, judgement.odds)),
        # The model's odds mean something else in a long reply. No weight was fitted on very long ones.
        "claims": math.log(min(len(dossier.reply.claims), _MOST_CLAIMS)),
        # Of a long record the model reads a selection, which may lack what supports the claim.
        "record": math.log(max(1, dossier.index.size / _READ_TERMS)),
        "question": judgement.claim.question,
        "unsourced": any(not alignment.is_sourced for alignment in values),
        "rivalled": any(alignment.rivalled for alignment in values),
        "contradicted": max((a.rival.fit for a in values if a.rival and not a.is_sourced), default=0),
        "sourced": bool(values) and all(alignment.is_sourced and not alignment.rivalled for alignment in values),
    }


def confidence(weights: Mapping[str, float], known: Mapping[str, float]) -> float:
    """The chance that the claim has a fault."""
    return 1 / (1 + math.exp(-sum(weight * known.get(name, 0) for name, weight in weights.items())))
