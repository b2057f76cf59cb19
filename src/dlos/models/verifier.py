"""The one interface behind which the checks see the model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice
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
    """The words that look faulty."""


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
        """Run inputs side by side while later ones are still being built, holding few at a time."""
        inputs = iter(inputs)
        head = list(islice(inputs, 2))
        if len(head) < 2:
            yield from ((one, run(one)) for one in head)
            return
        running: list[tuple[Input, Future[Floats]]] = []
        with self.engine.busy(), ThreadPoolExecutor(self.engine.cores, "dlos-engine") as pool:
            for one in chain(head, inputs):
                running.append((one, pool.submit(run, one)))
                if len(running) > 2 * self.engine.cores:
                    done, future = running.pop(0)
                    yield done, future.result()
            yield from ((done, future.result()) for done, future in running)
