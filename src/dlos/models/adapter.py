"""An adapter: the trained weights that turn the base model into a tagger. It is one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from dlos.errors import ModelError, unknown_format
from dlos.models.weights import Floats

FORMAT = 1
UNFITTED = {"odds": 1.0, "contradicted": 2.0}
"""The calibration of an adapter that was trained without validation cases."""


@dataclass(frozen=True, slots=True)
class Shape:
    """Which layers of which base model an adapter uses, and how."""

    base: str
    layers: tuple[int, ...]
    frozen: int
    """So many layers at the bottom are not adapted. The marks join the tokens above them."""
    reply_only: int
    """So many layers at the top update only the reply's tokens."""
    rank: int


@dataclass(frozen=True, slots=True)
class Adapter:
    """`tensors` has `marks`, `head.weight`, `head.bias`, and `<layer>.<map>.a`, `.b` and `.bias`."""

    shape: Shape
    tensors: dict[str, Floats]
    calibration: dict[str, float] = field(default_factory=UNFITTED.copy)

    def merged(self, layer: int, name: str, weight: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """A linear map of the base model with the adapter's change added."""
        key = f"{layer}.{name}"
        if f"{key}.a" not in self.tensors:
            return weight, bias
        return weight + self.tensors[f"{key}.b"] @ self.tensors[f"{key}.a"], bias + self.tensors[f"{key}.bias"]

    def save(self, path: Path) -> None:
        halves: dict[str, Any] = {name: tensor.astype(np.float16) for name, tensor in self.tensors.items()}
        partial = path.with_name(path.name + ".partial")
        about = {"format": FORMAT, "calibration": self.calibration, **asdict(self.shape)}
        save_file(halves, partial, {"dlos": json.dumps(about)})
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> "Adapter":
        try:
            with safe_open(path, "np") as file:
                about = json.loads((file.metadata() or {})["dlos"])
                tensors = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise ModelError(f"{path} is not a DLOS adapter: {error}") from error
        if (version := about.pop("format", None)) != FORMAT:
            raise ModelError(unknown_format(f"the adapter {path}", version, FORMAT))
        calibration = about.pop("calibration")
        return cls(Shape(**{**about, "layers": tuple(about["layers"])}), tensors, calibration)
