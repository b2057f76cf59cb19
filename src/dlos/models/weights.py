"""A DeBERTa-v3 checkpoint, read without PyTorch."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (lets numpy hold bfloat16 weights)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from dlos.errors import ModelError

Floats = NDArray[np.float32]

LINEAR = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mix": "attention.output.dense",
    "up": "intermediate.dense",
    "down": "output.dense",
}
"""A layer's linear maps: our name for each, and the checkpoint's."""
NORMS = {"mix": "attention.output.LayerNorm", "down": "output.LayerNorm"}
WORDS = "deberta.embeddings.word_embeddings.weight"

_V3 = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "hidden_act": "gelu",
    "type_vocab_size": 0,
}


class Checkpoint:
    """The weights and sizes of a model in a folder."""

    def __init__(self, folder: Path) -> None:
        try:
            self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
            self._file: Any = safe_open(folder / "model.safetensors", "np")
        except (OSError, ValueError, SafetensorError) as error:
            raise ModelError(f"cannot read the model in {folder}: {error}") from error
        for key, expected in _V3.items():
            if self.config.get(key) != expected:
                raise ModelError(f"{folder} is no DeBERTa-v3 model: its {key} is {self.config.get(key)!r}")
        self.width: int = self.config["hidden_size"]
        self.heads: int = self.config["num_attention_heads"]
        self.depth: int = self.config["num_hidden_layers"]
        self.epsilon: float = self.config["layer_norm_eps"]
        self.buckets: int = self.config["position_buckets"]
        self.reach: int = self.config["max_position_embeddings"]
        if self.config.get("max_relative_positions", -1) > 0:
            self.reach = self.config["max_relative_positions"]
        # Attention sums three terms: content to content, content to position and position to content.
        self.attention_scale = float(3 * self.width / self.heads) ** -0.5

    def raw(self, name: str) -> NDArray[Any]:
        """A tensor in the type that it is stored in."""
        try:
            return np.asarray(self._file.get_tensor(name))
        except SafetensorError as error:
            raise ModelError(f"the model lacks the tensor {name}") from error

    @cached_property
    def _word_table(self) -> NDArray[Any]:
        return self.raw(WORDS)

    def words(self, ids: list[int]) -> Floats:
        """The tokens' word vectors."""
        return self._word_table[ids].astype(np.float32)

    def pair(self, name: str) -> tuple[Floats, Floats]:
        """A module's weight and bias."""
        return self.raw(f"{name}.weight").astype(np.float32), self.raw(f"{name}.bias").astype(np.float32)

    def linear(self, layer: int, name: str) -> tuple[Floats, Floats]:
        return self.pair(f"deberta.encoder.layer.{layer}.{LINEAR[name]}")

    def norm(self, layer: int, name: str) -> tuple[Floats, Floats]:
        return self.pair(f"deberta.encoder.layer.{layer}.{NORMS[name]}")

    def positions(self, layer: int, name: str) -> Floats:
        """The relative positions as this layer's keys or queries: [heads, 2 * buckets, head width].

        They do not depend on the input, so they are projected once. Adapters leave them as they are.
        """
        table = self.raw("deberta.encoder.rel_embeddings.weight").astype(np.float32)[: 2 * self.buckets]
        scale, shift = self.pair("deberta.encoder.LayerNorm")
        table = (table - table.mean(1, keepdims=True)) / np.sqrt(table.var(1, keepdims=True) + self.epsilon)
        weight, bias = self.linear(layer, name)
        projected = (table * scale + shift) @ weight.T + bias
        return np.ascontiguousarray(projected.reshape(len(table), self.heads, -1).transpose(1, 0, 2), np.float32)
