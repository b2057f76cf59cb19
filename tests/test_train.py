import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from dlos import ConfigError, Guard, ModelError
from dlos.labelled import parse_labelled
from dlos.models.adapter import Adapter
from dlos.models.load import SHIPPED, engine_for
from dlos.models.tokens import Vocabulary
from dlos.models.weights import Checkpoint
from dlos.settings import load_settings
from dlos.train import loop
from dlos.train.calibrate import Observed, fit_calibration
from dlos.train.examples import make_example
from dlos.train.loop import Schedule
from dlos.train.network import Network, _Attention
from dlos.train.run import train
from dlos.types import CODES

ROOT = Path(__file__).parent.parent


def row(thing, stated):
    """The document says that the thing is red."""
    output = f"The {thing} is {stated}."
    fault = {"expected": "FLAG", "spans": [[len(output) - len(stated) - 1, len(output) - 1]], "codes": ["refuted"]}
    label = {"expected": "PASS"} if stated == "red" else fault
    return {"output": output, "context": {"documents": [f"The {thing} is red."]}, **label}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    file = tmp_path_factory.mktemp("cases") / "cases.jsonl"
    rows = [row(thing, stated) for thing in ("mug", "lamp", "door", "hat") for stated in ("red", "blue")]
    file.write_text("\n".join(map(json.dumps, rows)))
    return file


@pytest.fixture(scope="module")
def settings(tiny_model, tmp_path_factory):
    return load_settings(model=str(tiny_model), cache_dir=tmp_path_factory.mktemp("cache"), precision="fp32")


@pytest.fixture(scope="module")
def trained(cases, settings, tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "team.safetensors"
    train([cases], [cases], out, settings, Schedule(epochs=60, rate=1e-2))
    return settings.model_copy(update={"adapter": str(out)})


def test_the_written_gradient_of_attention_is_right():
    torch.manual_seed(0)
    inputs = [torch.randn(2, length, 4, dtype=torch.double, requires_grad=True) for length in (3, 5, 5)]
    positions = torch.randn(2, 2, 7, 4, dtype=torch.double)
    assert torch.autograd.gradcheck(lambda *given: _Attention.apply(*given, *positions, 1), inputs)


def example_of(data, folder):
    return make_example(parse_labelled(data), Vocabulary(folder / "tokenizer.json"), Checkpoint(folder).words)


def test_spans_become_token_targets(tiny_model):
    example = example_of(row("mug", "blue"), tiny_model)
    assert np.argwhere(example.targets[:, 1:]).tolist() == [[len(example.targets) - 2, CODES.index("refuted")]]


def test_a_team_trains_its_own_adapter(trained):
    guard = Guard(trained)
    wrong, right = guard.check_many([row("car", "blue"), row("car", "red")])
    assert [(finding.code, finding.text) for finding in wrong.findings] == [("refuted", "blue")]
    assert right.decision == "PASS"
    assert wrong.versions.model.startswith("team-")


def test_the_graph_computes_what_was_trained(trained, tiny_model):
    adapter = Adapter.load(Path(trained.adapter))
    window = example_of(row("car", "blue"), tiny_model).inputs[0]
    network = Network(Checkpoint(tiny_model), adapter.shape, torch.device("cpu"), torch.float32)
    network.begin([window], adapter)
    assert engine_for(trained).run(*window)[:-1] == pytest.approx(network(*window).detach().numpy(), abs=2e-3)


def test_distilling_keeps_the_chosen_layers(trained, cases, tmp_path):
    out = tmp_path / "small.safetensors"
    train([cases], [], out, trained, Schedule(epochs=60, rate=1e-2), layers=[0, 3])
    assert Adapter.load(out).shape.layers == (0, 3)
    verdicts = Guard(trained.model_copy(update={"adapter": str(out)})).check_many(
        [row("mug", "blue"), row("mug", "red")]
    )
    assert [verdict.decision == "PASS" for verdict in verdicts] == [False, True]


def test_a_stopped_run_resumes_to_the_same_weights(cases, settings, tmp_path, monkeypatch):
    schedule, whole, stopped = Schedule(epochs=6), tmp_path / "whole.safetensors", tmp_path / "stopped.safetensors"
    train([cases], [], whole, settings, schedule)
    save = loop.Trainer.save

    def save_and_stop(trainer):
        save(trainer)
        if trainer.step == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(loop.Trainer, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            train([cases], [], stopped, settings, schedule)
    with pytest.raises(ConfigError, match="other cases or options"):
        train([cases], [], stopped, settings, Schedule(epochs=7))
    train([cases], [], stopped, settings, schedule)
    assert stopped.read_bytes() == whole.read_bytes()


def test_calibration_recovers_the_true_chances():
    chance = np.random.default_rng(0)
    odds = chance.normal(0, 3, 3000)
    faulty = chance.random(3000) < 1 / (1 + np.exp(1 - 0.5 * odds))
    weights = fit_calibration([Observed([{"bias": 1, "odds": x}], bool(y)) for x, y in zip(odds, faulty, strict=True)])
    assert weights == pytest.approx({"bias": -1, "odds": 0.5}, abs=0.1)


@pytest.mark.parametrize("name", ["full", "small"])
def test_shipped_adapters_are_small_and_calibrated(name):
    file = SHIPPED / f"{name}.safetensors"
    assert file.stat().st_size < 15_000_000
    assert "bias" in Adapter.load(file).calibration


def test_an_adapter_must_fit_its_model(settings):
    with pytest.raises(ModelError, match="does not fit"):
        Guard(settings.model_copy(update={"adapter": "full"})).prepare()


def test_the_written_scenes_expand_to_cases(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "training"), *sys.path])
    from scenes import cases_in

    codes = {
        code for file in (ROOT / "training" / "written").rglob("*.gz") for c in cases_in(file) for code in c["codes"]
    }
    assert codes == set(CODES)
