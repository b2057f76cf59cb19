"""Writes everything that the engine needs into one folder."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from dlos.errors import ModelError
from dlos.models.adapter import Adapter
from dlos.models.engine import Engine
from dlos.models.graph import build_graph, build_saturation_test, quantized_rows
from dlos.models.probe import PROBE, SAMPLES, encode_pair, run_pair
from dlos.models.tokens import Vocabulary
from dlos.models.weights import WORDS, Checkpoint

_BLOCK = 8192


def build(source: Path, adapter: Adapter | None, int8: bool, folder: Path) -> None:
    """Build the model in `source` into `folder`, with the answers that it must give to a probe."""
    checkpoint = Checkpoint(source)
    if adapter and (
        adapter.tensors["marks"].shape[1] != checkpoint.width or max(adapter.shape.layers) >= checkpoint.depth
    ):
        raise ModelError(f"the adapter was trained on {adapter.shape.base} and does not fit the model in {source}")
    shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")
    _write_words(checkpoint, int8, folder)
    labels = {label.lower(): int(at) for at, label in checkpoint.config.get("id2label", {}).items()}
    if not adapter and "entailment" not in labels:
        raise ModelError(f"the model in {source} has no 'entailment' label, so it needs an adapter: see dlos train")
    about: dict[str, Any] = {
        "buckets": checkpoint.buckets,
        "reach": checkpoint.reach,
        "labels": labels,
        "tagger": bool(adapter),
    }
    vocabulary = Vocabulary(folder / "tokenizer.json")
    about["probe"] = encode_pair(vocabulary, *PROBE)
    (folder / "about.json").write_text(json.dumps(about))
    (folder / "saturation.onnx").write_bytes(build_saturation_test().SerializeToString())
    _write_graph(build_graph(checkpoint, adapter, observe=int8), folder)
    exact = Engine(folder, 1)
    about["answers"] = run_pair(exact, about["probe"])[0].tolist()
    (folder / "about.json").write_text(json.dumps(about))
    if int8:
        runs = [run_pair(exact, encode_pair(vocabulary, *pair))[1:] for pair in SAMPLES]
        samples = [np.concatenate(states) for states in zip(*runs, strict=True)]
        del exact
        _write_graph(build_graph(checkpoint, adapter, samples), folder)


def _write_graph(graph: onnx.ModelProto, folder: Path) -> None:
    """Weights get a file of their own, which sessions map into memory instead of copying."""
    weights = folder / "weights.bin"
    weights.unlink(missing_ok=True)  # saving would append to it
    onnx.save_model(graph, folder / "graph.onnx", save_as_external_data=True, location=weights.name)


def _write_words(checkpoint: Checkpoint, int8: bool, folder: Path) -> None:
    words = checkpoint.raw(WORDS)
    scales = np.ones(len(words), np.float32)
    if int8:
        blocks = [quantized_rows(words[at : at + _BLOCK].astype(np.float32)) for at in range(0, len(words), _BLOCK)]
        words, scales = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    elif words.dtype != np.float16:
        words = words.astype(np.float32)
    np.save(folder / "words.npy", words)
    np.save(folder / "scales.npy", scales)
