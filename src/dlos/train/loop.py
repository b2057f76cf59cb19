"""The training loop, with checkpoints."""

import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from dlos.errors import ConfigError
from dlos.train.examples import Example
from dlos.train.loss import case_loss
from dlos.train.network import Network

_WARM_UP_STEPS = 30
_CHECKPOINT_SECONDS = 120
_LEARNT = 0.15
"""A case with a lower loss has next to no gradient, so its backward pass is skipped."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """How long and how fast to train. The rate falls in a line to `final_rate`."""

    epochs: float = 1.0
    rate: float = 3e-4
    final_rate: float = 0.0
    batch: int = 8
    seed: int = 0


def logits_of(network: Network, example: Example) -> Tensor:
    """The network's scores for every token of the example's reply."""
    return torch.cat([network(*window) for window in example.inputs])


def batches(count: int, schedule: Schedule) -> list[list[int]]:
    """The examples of every step. They follow from the seed, so a resumed run sees the same ones."""
    shuffler = random.Random(schedule.seed)
    order: list[int] = []
    total = max(1, round(count * schedule.epochs))
    while len(order) < total:
        order += shuffler.sample(range(count), count)
    return [order[at : min(total, at + schedule.batch)] for at in range(0, total, schedule.batch)]


class Trainer:
    """Trains a network, and picks up from `checkpoint` if that holds the same run."""

    def __init__(self, network: Network, schedule: Schedule, checkpoint: Path, run: str, workers: int) -> None:
        self.network, self.schedule, self.checkpoint, self.run, self.workers = (
            network,
            schedule,
            checkpoint,
            run,
            workers,
        )
        self.parameters = list(network.parameters())
        # The marks start from nothing and stand beside vectors of unit scale, so they move faster.
        rest = [parameter for parameter in self.parameters if parameter is not network.marks]
        groups = [{"params": rest, "speed": 1.0}, {"params": [network.marks], "speed": 2.5}]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
        self.step = 0
        if checkpoint.exists():
            saved = torch.load(checkpoint, map_location=network.like.device)
            if saved["run"] != run:
                raise ConfigError(f"{checkpoint} is from a run with other cases or options: delete it to start anew")
            network.load_state_dict(saved["network"])
            self.optimizer.load_state_dict(saved["optimizer"])
            self.step = saved["step"]

    def fit(self, examples: Sequence[Example], report: Callable[[int, int, float], None]) -> None:
        """Train to the end of the schedule. `report` gets the step, the number of steps and the loss."""
        steps = batches(len(examples), self.schedule)
        saved_at = time.monotonic()
        # One case to a core is faster than all cores on one case, and PyTorch releases the GIL.
        with ThreadPoolExecutor(self.workers, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            while self.step < len(steps):
                batch = sorted((examples[at] for at in steps[self.step]), key=lambda example: -example.tokens)
                losses, gradients = zip(*pool.map(self._gradient, batch), strict=True)
                self._update(gradients, len(steps))
                self.step += 1
                if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                    self.save()
                    saved_at = time.monotonic()
                report(self.step, len(steps), sum(losses) / len(losses))

    def save(self) -> None:
        state = {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}
        partial = self.checkpoint.with_name(self.checkpoint.name + ".partial")
        torch.save({**state, "step": self.step, "run": self.run}, partial)
        partial.replace(self.checkpoint)

    def _gradient(self, example: Example) -> tuple[float, Sequence[Tensor]]:
        loss = case_loss(logits_of(self.network, example), example)
        return loss.item(), torch.autograd.grad(loss, self.parameters) if loss >= _LEARNT else ()

    def _update(self, gradients: Sequence[Sequence[Tensor]], steps: int) -> None:
        if not any(gradients):
            return
        for parameter, *parts in zip(self.parameters, *filter(None, gradients), strict=True):
            parameter.grad = torch.stack(parts).sum(0) / len(gradients)
        torch.nn.utils.clip_grad_norm_(self.parameters, 1.0)
        rate, final = self.schedule.rate, self.schedule.final_rate
        now = min(rate - (rate - final) * self.step / steps, rate * (self.step + 1) / _WARM_UP_STEPS)
        for group in self.optimizer.param_groups:
            group["lr"] = now * group["speed"]
        self.optimizer.step()
