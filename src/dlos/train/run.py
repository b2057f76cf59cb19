"""One training run, from case files to an adapter."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from dlos.cores import allowed_cores
from dlos.errors import ConfigError, InputError
from dlos.guard import Guard
from dlos.labelled import Labelled, parse_labelled
from dlos.models.adapter import Adapter, Shape
from dlos.models.hub import fetch
from dlos.models.load import adapter_file, engine_for
from dlos.models.tokens import Vocabulary
from dlos.models.weights import Checkpoint
from dlos.rows import read_rows
from dlos.settings import Settings
from dlos.train.calibrate import fit_calibration, observe
from dlos.train.examples import Example, make_example
from dlos.train.loop import Schedule, Trainer
from dlos.train.network import Network

_RANK = 16
_SAMPLES = 32
_LOG_STEPS = 20


def train(
    files: Sequence[Path],
    validation: Sequence[Path],
    out: Path,
    settings: Settings,
    schedule: Schedule,
    layers: Sequence[int] = (),
) -> None:
    """Train on from the settings' adapter, and write the result to `out`. A stopped run resumes.

    With `layers`, only those layers of the base model are kept, and the settings' adapter teaches them.
    """
    start = adapter_file(settings)
    adapter = Adapter.load(start) if start else None
    held_out = list(_labelled(validation, settings))
    out.parent.mkdir(parents=True, exist_ok=True)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as progress:
        if schedule.epochs or not adapter:
            adapter = _fit(files, out.with_suffix(".checkpoint"), settings, schedule, adapter, layers, progress)
        adapter.save(out)
        out.with_suffix(".checkpoint").unlink(missing_ok=True)
        if held_out:
            guard = Guard(settings.model_copy(update={"adapter": str(out)}))
            seen = guard.map(lambda row: observe(guard, row), held_out)
            cases = list(progress.track(seen, len(held_out), description="Calibrating"))
            replace(adapter, calibration=fit_calibration(cases)).save(out)


def _fit(
    files: Sequence[Path],
    checkpoint: Path,
    settings: Settings,
    schedule: Schedule,
    start: Adapter | None,
    layers: Sequence[int],
    progress: Progress,
) -> Adapter:
    rows = list(_labelled(files, settings))
    folder = fetch(settings.model, settings.revision)
    base, vocabulary = Checkpoint(folder), Vocabulary(folder / "tokenizer.json")
    shape = start.shape if start and not layers else _shape(settings.model, base.depth, layers)
    made = (make_example(row, vocabulary, base.words) for row in progress.track(rows, description="Reading"))
    examples = [example for example in made if example]
    if not examples:
        raise InputError("there is no case with text to train on")
    if start and layers:
        _ask_teacher(examples, settings, progress)
        # The teacher's head reads another layer's states.
        start = replace(start, tensors={name: t for name, t in start.tensors.items() if not name.startswith("head.")})
    torch.manual_seed(schedule.seed)
    network = Network(base, shape, *_hardware())
    network.begin([example.inputs[0] for example in examples[:: 1 + len(examples) // _SAMPLES]], start)
    workers = 1 if network.like.is_cuda else min(settings.threads or allowed_cores(), schedule.batch)
    trainer = Trainer(network, schedule, checkpoint, _fingerprint(examples, schedule, shape), workers)
    task = progress.add_task("Training")
    losses: list[float] = []

    def report(step: int, steps: int, loss: float) -> None:
        losses.append(loss)
        note = f"Training, loss {np.mean(losses[-_LOG_STEPS:]):.3f}"
        progress.update(task, completed=step, total=steps, description=note)
        if not progress.console.is_terminal and step % _LOG_STEPS == 0:
            progress.console.print(f"{note}, step {step} of {steps}")

    trainer.fit(examples, report)
    return replace(network.adapter(), calibration=start.calibration) if start else network.adapter()


def _shape(model: str, depth: int, layers: Sequence[int]) -> Shape:
    if not layers:
        return Shape(model, tuple(range(depth)), frozen=depth // 4, reply_only=max(1, depth // 4), rank=_RANK)
    if max(layers) >= depth:
        raise ConfigError(f"the model's layers are 0 to {depth - 1}, so it has no layer {max(layers)}")
    return Shape(model, tuple(layers), frozen=len(layers) // 4, reply_only=max(1, len(layers) // 2), rank=_RANK)


def _hardware() -> tuple[torch.device, torch.dtype]:
    """A GPU where there is one, and bfloat16 where the hardware multiplies it natively."""
    if torch.cuda.is_available():
        return torch.device("cuda"), torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
    return torch.device("cpu"), torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _labelled(files: Sequence[Path], settings: Settings) -> Iterator[Labelled]:
    for file in files:
        for row in read_rows(file, settings.max_case_bytes):
            try:
                if row.error:
                    raise InputError(row.error)
                yield parse_labelled(row.data, settings.limits)
            except InputError as error:
                raise InputError(f"{file}, line {row.line}: {error}") from None


def _ask_teacher(examples: Sequence[Example], settings: Settings, progress: Progress) -> None:
    engine = engine_for(settings)

    def ask(example: Example) -> None:
        example.teacher = np.concatenate([engine.run(*window)[:-1] for window in example.inputs])

    with engine.busy(), ThreadPoolExecutor(engine.cores) as pool:
        list(progress.track(pool.map(ask, examples), len(examples), description="Asking the teacher"))


def _fingerprint(examples: Sequence[Example], *options: object) -> str:
    digest = hashlib.sha256(repr(options).encode())
    for example in examples:
        digest.update(repr((example.faulty, [w.ids[w.reply_start :] for w in example.inputs])).encode())
    return digest.hexdigest()
