"""The one interface behind which the checks see the model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from dlos.evidence.dossier import Dossier
from dlos.models.engine import Engine
from dlos.models.tokens import Vocabulary
from dlos.models.weights import Floats
from dlos.text.reply import Claim
from dlos.types import Code, Span

Input = TypeVar("Input")


@dataclass(frozen=True, slots=True)
class Judgement:
    """What the model makes of one claim."""

    claim: Claim
    odds: float
    """The log-odds that the claim has a fault, before calibration."""
    codes: Mapping[Code, float]
    """If it has one, how likely each kind is."""
    span: Span
    """The tokens that look faulty."""


class Verifier(ABC):
    """Judges every claim of a reply against the record. It is safe to share between threads."""

    calibration: Mapping[str, float]
    """Weights that combine `Judgement.odds` with exact signals: see `checks/calibration.py`."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.vocabulary = Vocabulary(engine.folder / "tokenizer.json")

    @abstractmethod
    def judge(self, dossier: Dossier) -> list[Judgement]:
        """One judgement for each claim, in order."""

    def _run_all(self, inputs: Iterable[Input], run: Callable[[Input], Floats]) -> Iterator[tuple[Input, Floats]]:
        """Run inputs side by side, one to a core. One that is left over gets all cores."""
        inputs = iter(inputs)
        while group := list(islice(inputs, self.engine.cores)):
            if len(group) == 1:
                yield group[0], run(group[0])
                continue
            with self.engine.busy(), ThreadPoolExecutor(len(group), "dlos-engine") as pool:
                results = list(pool.map(run, group))
            yield from zip(group, results, strict=True)
