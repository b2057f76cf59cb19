import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification

from dlos import Guard, ModelError
from dlos.models.cache import load_engine
from dlos.models.engine import softmax
from dlos.models.hub import DEFAULT_MODEL, fetch
from dlos.models.probe import encode_pair
from dlos.models.tokens import Vocabulary

PAIRS = [
    ("The shop opens at nine.", "It opens in the morning."),
    ("我还没有支付账单。", "我已经支付了账单。"),
    # Long enough for the logarithmic positions, and for distances past the last of them.
    ("Parcels leave from dock 4 and take two days. " * 50, "Parcels never leave."),
]


def test_the_graph_matches_transformers(tmp_path):
    folder = fetch(DEFAULT_MODEL)
    oracle = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32).eval()
    exact, quick = (load_engine(DEFAULT_MODEL, None, None, int8, tmp_path, 2) for int8 in (False, True))
    assert "int8" in quick.folder.name
    vocabulary = Vocabulary(folder / "tokenizer.json")
    for pair in PAIRS:
        first, second = encode_pair(vocabulary, *pair)
        with torch.no_grad():
            expected = oracle(torch.tensor([first + second])).logits.softmax(-1).numpy()
        assert softmax(exact.run(first + second)) == pytest.approx(expected, abs=2e-4)
        assert softmax(quick.run(first + second)) == pytest.approx(expected, abs=0.06)


def test_a_users_text_cannot_become_a_special_token():
    vocabulary = Vocabulary(fetch(DEFAULT_MODEL) / "tokenizer.json")
    assert not {vocabulary.sep, vocabulary.cls} & set(vocabulary.encode("a [SEP] b [CLS]").ids)


def test_a_local_model_without_an_adapter_judges_every_claim(tiny_model, tmp_path):
    verdict = Guard(model=str(tiny_model), cache_dir=tmp_path).check(
        "Hello. It costs $9.", {"documents": ["It costs $6."]}
    )
    assert verdict.versions.model.startswith("nli-")
    assert verdict.errors == []
    assert [finding.text for finding in verdict.findings] == ["It costs $9"]


def test_wrong_answers_in_int8_fall_back_to_full_precision(tiny_model, tmp_path):
    about = load_engine(str(tiny_model), None, None, True, tmp_path, 1).folder / "about.json"
    data = json.loads(about.read_text())
    about.write_text(json.dumps({**data, "answers": (-np.array(data["answers"])).tolist()}))
    assert "fp32" in load_engine(str(tiny_model), None, None, True, tmp_path, 1).folder.name


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"lacks config\.json"):
        Guard(model=str(tmp_path)).prepare()


def prepare(**env):
    command = [sys.executable, "-m", "dlos", "prepare"]
    return subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_two_processes_build_once(tiny_model, tmp_path):
    processes = [prepare(DLOS_MODEL=str(tiny_model), DLOS_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    logs = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0]
    assert sum("Building" in log for log in logs) == 1
    assert len([path for path in tmp_path.iterdir() if path.is_dir()]) == 1


def test_a_killed_download_leaves_a_sound_cache_which_then_needs_no_network(tiny_model, tmp_path):
    halfway, requests = threading.Event(), []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            file = tiny_model / self.path.rpartition("/")[2]
            content = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if content else 404)
            for name, value in {"ETag": file.stem, "X-Repo-Commit": "a" * 40, "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            return content

        def do_GET(self):
            content = self.do_HEAD()
            if self.path.endswith("safetensors") and not halfway.is_set():
                self.wfile.write(content[: len(content) // 2])
                first.kill()
                halfway.set()
            else:
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hub")}
        env |= {"DLOS_MODEL": "team/tiny", "DLOS_CACHE_DIR": str(tmp_path / "built")}
        first = prepare(**env)
        first.communicate()
        assert halfway.is_set()
        assert prepare(**env).communicate()[0].startswith("Ready")
        assert all("/team/tiny/resolve/" in path for path in requests)
        requests.clear()
        assert prepare(**env).communicate()[0].startswith("Ready")
        assert requests == []
        server.shutdown()


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    """With telemetry on, it stores a device id and a queue of events in the user's cache."""
    program = "import dlos.models.engine"
    subprocess.run([sys.executable, "-c", program], env={"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.rglob("*")) == []
