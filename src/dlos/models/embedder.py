"""Sentence vectors in which Chinese and English texts of one meaning lie close together."""

import json
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from dlos.errors import ModelError
from dlos.models import hub
from dlos.models.embedding_graph import build_embedding_graph
from dlos.models.weights import Floats
from dlos.settings.knowledge import DEFAULT_EMBEDDER
from dlos.text.script import simplify

_REVISIONS = {DEFAULT_EMBEDDER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"}
_MAX_TOKENS = 192
_LOADING = threading.Lock()

onnxruntime.disable_telemetry_events()


class Embedder:
    """A BERT sentence encoder with mean pooling. It is safe to share between threads; each text takes one core."""

    def __init__(self, folder: Path) -> None:
        try:
            config = json.loads((folder / "config.json").read_bytes())
            if config.get("model_type") != "bert":
                raise ValueError(f"its model_type is {config.get('model_type')!r}")
            with safe_open(folder / "model.safetensors", "np") as weights:
                graph = build_embedding_graph(config, weights.get_tensor)
                first_type = weights.get_tensor("embeddings.token_type_embeddings.weight")[0]
                self._positions = weights.get_tensor("embeddings.position_embeddings.weight") + first_type
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise ModelError(f"{folder} holds no BERT sentence encoder: {error}") from error
        # Opened anew, so that only the word vectors in use stay in memory.
        mapped: Any = safe_open(folder / "model.safetensors", "np")
        self._words = mapped.get_slice("embeddings.word_embeddings.weight")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_mem_pattern, options.log_severity_level = 1, False, 3
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(min(_MAX_TOKENS, len(self._positions)))
        self._empty = self.embed("")
        self.embed_word = lru_cache(maxsize=1 << 13)(self._embed_word)

    def embed(self, text: str) -> Floats:
        """The text's vector, of length 1."""
        ids = self._tokenizer.encode(simplify(text)).ids
        words = np.concatenate([self._words[at : at + 1] for at in ids]) + self._positions[: len(ids)]
        mean = self._session.run(None, {"words": words[None]})[0][0]
        unit: Floats = mean / np.linalg.norm(mean)
        return unit

    def _embed_word(self, word: str) -> Floats:
        """A lone word's vector. Short texts all lean towards the empty one, so that direction is taken out."""
        vector = self.embed(word)
        vector -= (vector @ self._empty) * self._empty
        unit: Floats = vector / (np.linalg.norm(vector) + np.float32(1e-9))
        return unit


def embedder_name(model: str) -> str:
    """What an index records of the model that made its vectors."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder.resolve().name
    return f"{model}@{_REVISIONS.get(model, 'main')}"


def load_embedder(model: str) -> Embedder:
    """The embedder in a folder or on the hub, downloaded first if need be. A process loads it once."""
    with _LOADING:
        return _loaded(model)


@cache
def _loaded(model: str) -> Embedder:
    return Embedder(hub.fetch(model, _REVISIONS.get(model)))
