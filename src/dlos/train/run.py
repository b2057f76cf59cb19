"""One training run, from case files to an adapter."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from dlos.case import Limits
from dlos.cores import allowed_cores
from dlos.errors import InputError
from dlos.labelled import parse_labelled
from dlos.models.adapter import Adapter, Shape
from dlos.models.hub import fetch
from dlos.models.tokens import Vocabulary
from dlos.models.weights import Checkpoint
from dlos.rows import read_rows
from dlos.train.examples import Example, make_example
from dlos.train.loop import Schedule, Trainer
from dlos.train.network import Network

_RANK = 16
_LOG_STEPS = 20


def train(
    files: Sequence[Path],
    out: Path,
    model: str,
    revision: str | None,
    schedule: Schedule,
    start: Path | None = None,
    layers: Sequence[int] = (),
) -> None:
    """Train an adapter and write it to `out`. A run that was stopped resumes from its checkpoint.

    `start` is an adapter to go on from. `layers` keeps only those layers of the base model.
    """
    folder = fetch(model, revision)
    checkpoint = Checkpoint(folder)
    first = Adapter.load(start) if start else None
    shape = first.shape if first and not layers else _shape(model, tuple(layers or range(checkpoint.depth)))
    out.parent.mkdir(parents=True, exist_ok=True)
    console = Console(stderr=True)
    columns = [*Progress.get_default_columns(), MofNCompleteColumn(), TextColumn("{task.fields[note]}")]
    with Progress(*columns, console=console) as progress:
        examples = _examples(files, Vocabulary(folder / "tokenizer.json"), progress)
        torch.manual_seed(schedule.seed)
        network = Network(checkpoint, shape, *_hardware())
        if first:
            network.start_from(first)
        workers = 1 if network.like.is_cuda else min(allowed_cores(), schedule.batch)
        run = _fingerprint(examples, schedule, shape)
        trainer = Trainer(network, schedule, out.with_suffix(".checkpoint"), run, workers)
        task = progress.add_task("Training", note="")
        losses: list[float] = []

        def report(step: int, steps: int, loss: float) -> None:
            losses.append(loss)
            note = f"loss {sum(losses[-_LOG_STEPS:]) / len(losses[-_LOG_STEPS:]):.3f}"
            progress.update(task, completed=step, total=steps, note=note)
            if not console.is_terminal and step % _LOG_STEPS == 0:
                console.log(f"step {step} of {steps}, {note}")

        trainer.fit(examples, report)
    network.adapter().save(out)
    trainer.checkpoint.unlink(missing_ok=True)


def _shape(model: str, layers: tuple[int, ...]) -> Shape:
    return Shape(model, layers, frozen=len(layers) // 4, reply_only=max(1, len(layers) // 4), rank=_RANK)


def _hardware() -> tuple[torch.device, torch.dtype]:
    """A GPU where there is one, and bfloat16 where the hardware multiplies it natively."""
    if torch.cuda.is_available():
        return torch.device("cuda"), torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
    return torch.device("cpu"), torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _examples(files: Sequence[Path], vocabulary: Vocabulary, progress: Progress) -> list[Example]:
    examples = []
    for file in files:
        task = progress.add_task(f"Reading {file.name}", total=None, note="")
        for row in read_rows(file, Limits().case_bytes):
            try:
                if row.error:
                    raise InputError(row.error)
                example = make_example(parse_labelled(row.data), vocabulary)
            except InputError as error:
                raise InputError(f"{file}, line {row.line}: {error}") from None
            examples += [example] if example else []
            progress.advance(task)
        progress.remove_task(task)
    if not examples:
        raise InputError("there is no case with text to train on")
    return examples


def _fingerprint(examples: Sequence[Example], *options: object) -> str:
    digest = hashlib.sha256(repr(options).encode())
    for example in examples:
        digest.update(repr((example.faulty, [window.ids[window.reply_start :] for window in example.inputs])).encode())
    return digest.hexdigest()
