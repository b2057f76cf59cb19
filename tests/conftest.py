import json
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from dlos import Guard
from dlos.models.hub import DEFAULT_MODEL, fetch

settings.register_profile(
    "quick", derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

for name in [name for name in os.environ if name.startswith("DLOS_")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def guard():
    """The default guard, with the real model."""
    return Guard()


@pytest.fixture(scope="session")
def make_guard(guard):
    """Guards with other settings that share the loaded model."""

    def make(**given):
        other = Guard(**given)
        guard.prepare()
        other._loaded = guard._loaded
        return other

    return make


@pytest.fixture
def home(tmp_path, monkeypatch, guard):
    """An empty working and data folder, for commands that run in this process with the loaded model."""
    guard.prepare()
    monkeypatch.setattr("dlos.guard.load_verifier", lambda settings: guard._loaded)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A folder with a small random DeBERTa-v3 and the real tokenizer."""
    import torch
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    source, folder = fetch(DEFAULT_MODEL), tmp_path_factory.mktemp("tiny")
    config = json.loads((source / "config.json").read_text())
    sizes = {"hidden_size": 32, "pooler_hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config |= {**sizes, "num_hidden_layers": 4, "initializer_range": 0.1, "torch_dtype": "float32"}
    torch.manual_seed(0)
    DebertaV2ForSequenceClassification(DebertaV2Config(**config)).save_pretrained(folder)
    shutil.copyfile(source / "tokenizer.json", folder / "tokenizer.json")
    return folder
