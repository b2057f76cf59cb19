"""`dlos prepare` and `dlos train`: the commands that make models."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from dlos.cli.common import Config, Set, make_guard, make_settings
from dlos.cli.labelled import case_files
from dlos.errors import ConfigError, missing_extra


def prepare(config: Config = None, settings: Set = None) -> None:
    """Download and build the model. Afterwards DLOS needs no network."""
    guard = make_guard(config, settings)
    print(f"Ready: {guard.prepare()} in {guard.settings.cache_dir}")


def train(
    cases: Annotated[list[Path], typer.Argument(help="Files of labelled cases, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the adapter.")],
    start: Annotated[str, typer.Option(metavar="ADAPTER", help="Go on from full, small, a file or none.")] = "",
    validation: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Held-out cases to fit confidences on. May repeat.")
    ] = None,
    layers: Annotated[str, typer.Option(metavar="0,2,5", help="Distil the start adapter into these layers.")] = "",
    epochs: Annotated[float, typer.Option(min=0, help="With 0, only confidences are fitted.")] = 1.0,
    rate: Annotated[float, typer.Option(min=0, help="The learning rate at the start.")] = 3e-4,
    final_rate: Annotated[float, typer.Option(min=0, help="The learning rate at the end.")] = 0.0,
    seed: int = 0,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Train an adapter on labelled cases. It starts from the one in use. Run it again to resume."""
    if not find_spec("torch"):
        raise missing_extra("dlos train", "train")
    from dlos.train import run
    from dlos.train.loop import Schedule

    if not re.fullmatch(r"(\d+(,\d+)*)?", layers.replace(" ", "")):
        raise ConfigError(f"--layers takes numbers with commas between, not {layers!r}")
    chosen = make_settings(config, [*(settings or []), *([f"adapter={start}"] if start else [])])
    kept = sorted({int(layer) for layer in layers.split(",") if layer})
    run.train(
        case_files(cases),
        case_files(validation or []),
        out,
        chosen,
        Schedule(epochs, rate, final_rate, seed=seed),
        kept,
    )
    print(f"Wrote {out}. Use it with DLOS_ADAPTER={out}")
