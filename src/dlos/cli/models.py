"""`dlos prepare` and `dlos train`: the commands that make models."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from dlos.cli.common import Config, Set, make_guard, make_settings
from dlos.errors import ConfigError


def prepare(config: Config = None, settings: Set = None) -> None:
    """Download and build the model. Afterwards DLOS needs no network."""
    guard = make_guard(config, settings)
    print(f"Ready: {guard.prepare()} in {guard.settings.cache_dir}")


def train(
    cases: Annotated[list[Path], typer.Argument(help="Labelled cases in JSON Lines.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the adapter.")],
    epochs: Annotated[float, typer.Option(min=0)] = 1.0,
    rate: Annotated[float, typer.Option(min=0, help="The highest learning rate.")] = 8e-4,
    seed: int = 0,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Train an adapter on labelled cases. Run it again to resume after a stop."""
    if not find_spec("torch"):
        raise ConfigError("dlos train needs PyTorch: install the 'train' extra, as in pip install '.[train]'")
    from dlos.train import run
    from dlos.train.loop import Schedule

    chosen = make_settings(config, settings)
    run.train(cases, out, chosen.model, chosen.revision, Schedule(epochs, rate, seed=seed))
