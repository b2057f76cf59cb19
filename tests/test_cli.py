import gzip
import io
import json
import os
import subprocess
import sys

import pytest

from dlos import cli
from dlos.cli.documents import read_document
from dlos.errors import InputError
from dlos.evaluation import Outcome, summarise
from dlos.rows import parse_json

WRONG = {"id": "w", "output": "Delivery costs **$60**.", "context": {"documents": ["Delivery costs $6."]}}
HELLO = {"id": "h", "output": "您好！"}


@pytest.fixture
def dlos(guard, monkeypatch, capfd):
    """Run the command in this process, on the model that is already loaded."""
    guard.prepare()
    monkeypatch.setattr("dlos.guard.load_verifier", lambda settings: guard._loaded)

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["dlos", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capfd.readouterr()

    return run


def write(path, *rows):
    path.write_bytes(b"\r\n".join(row if isinstance(row, bytes) else json.dumps(row).encode() for row in rows))
    return path


def test_check_shows_the_fault_and_its_evidence(dlos, tmp_path):
    doc = write(tmp_path / "fees.md", b"\xef\xbb\xbfDelivery costs $6. [/bold] \x1b[2J")
    status, out, _ = dlos("check", "Delivery costs $60.", "--doc", doc)
    assert status == 1
    assert "$60" in out
    assert "Delivery costs $6." in out
    assert "\x1b[2J" not in out


@pytest.mark.parametrize("text", [[], ["-"]])
def test_check_reads_standard_input_and_prints_json(dlos, text):
    status, out, _ = dlos("check", *text, "--json", stdin="12 + 30 = 52。".encode())
    assert (status, json.loads(out)["findings"][0]["code"]) == (1, "miscalculation")


def test_a_tables_values_stand_by_their_columns(tmp_path):
    table = write(tmp_path / "prices.CSV", b"\xef\xbb\xbfItem;Price", b"Desk;$300", b"Lamp;$25")
    assert read_document(table, 1000)["text"] == "Item: Desk; Price: $300\n\nItem: Lamp; Price: $25"
    with pytest.raises(InputError, match=r"prices\.CSV.*larger than the limit"):
        read_document(table, 30)


@pytest.mark.parametrize("command", [["--version"], ["policy", "list"]])
def test_a_closed_pipe_is_quiet_and_no_verdict(command, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"XDG_DATA_HOME": str(tmp_path), "PYTHONUNBUFFERED": ""}
    with os.fdopen(writer, "wb") as out:
        result = subprocess.run([sys.executable, "-m", "dlos", *command], stdout=out, stderr=subprocess.PIPE, env=env)
    assert (result.returncode, result.stderr) == (2, b"")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "Hi", "--context", "missing.json"], "cannot read missing.json"),
        (["check", "Hi", "--set", "severity.refutd=PASS"], "did you mean 'refuted'"),
        (["check", "Hi", "--doc", "missing.pdf"], "cannot read missing.pdf: No such file"),
        (["check", "Hi", "--set", "config=a.toml"], "named by --config"),
        (["check", "Hi", "--set", "api_key:hunter2="], "takes NAME=VALUE"),
        (["audit", "list", "--set", "database_url="], "given no value"),
        (["audit", "list", "--set", "database_url=sqlite:///."], "it is a folder"),
        (["batch", "missing.jsonl"], "cannot read missing.jsonl"),
        (["eval", "-", "--threshold", "accuracy=90"], "a share such as"),
    ],
)
def test_bad_input_exits_2_with_the_cause(dlos, arguments, message):
    status, _, err = dlos(*arguments)
    assert status == 2
    assert message in err
    assert "Traceback" not in err and "hunter2" not in err


def test_batch_goes_on_after_bad_rows(dlos, tmp_path):
    bom = b"\xef\xbb\xbf" + json.dumps(HELLO).encode()
    rows = [bom, b"", b"{oops", {"id": 7}, b"\xff\xfe", b"[" * 1900, b'"' + b"x" * 5000 + b'"', WRONG]
    status, out, _ = dlos("batch", write(tmp_path / "cases.jsonl", *rows), "--set", "max_case_bytes=1000")
    first, *bad, last = map(json.loads, out.splitlines())
    assert status == 2
    assert (first["id"], first["decision"], last["id"]) == ("h", "PASS", "w")
    assert [(row["line"], row["id"]) for row in bad] == [(3, None), (4, 7), (5, None), (6, None), (7, None)]
    for row, cause in zip(bad, ["not valid JSON", "needs 'output'", "UTF-8", "nested", "larger"], strict=True):
        assert cause in row["error"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b" \n", "it is empty"), (b'{"a": 1\r\n', "delimiter at column 8"), (b'{\n"a', "starting at line 2, column 1")],
)
def test_broken_json_is_located(content, cause):
    with pytest.raises(InputError, match=cause):
        parse_json(content)


def test_eval_reports_and_fails_a_threshold(dlos, tmp_path):
    rows = [{**HELLO, "expected": "pass"}, {**WRONG, "expected": "FLAG"}, {**HELLO, "expected": "BLOCK"}]
    file = write(tmp_path / "cases.jsonl", *rows)
    status, out, _ = dlos("eval", file, "--json", "--threshold", "60%")
    figures = json.loads(out)
    assert status == 0
    assert figures["all"]["balanced_accuracy"]["value"] == 0.75
    assert figures["languages"]["zh"]["missed_blocks"]["value"] == 1
    status, out, err = dlos("eval", file, "--threshold", "accuracy=0.9")
    assert status == 1
    assert "66.7" in out
    assert "misses the threshold" in err


def test_eval_reads_all_of_a_folders_cases_or_says_that_it_has_none(dlos, tmp_path):
    row = json.dumps({**HELLO, "expected": "PASS"}).encode()
    assert "without .jsonl" in dlos("eval", "-", tmp_path, stdin=row)[2]
    for name, content in {"a.JSONL": row, "b.jsonl.gz": gzip.compress(row), "._a.jsonl": b"\0\5"}.items():
        write(tmp_path / name, content)
    status, out, _ = dlos("eval", tmp_path, "--json")
    assert (status, json.loads(out)["all"]["cases"]) == (0, 2)


def test_figures():
    pairs = [("PASS", "PASS")] * 8 + [("PASS", "BLOCK")] * 2 + [("BLOCK", "REWRITE"), ("BLOCK", "PASS")]
    figures = summarise([Outcome("f", "en", *pair) for pair in pairs])
    expected = {"accuracy": 0.6667, "balanced_accuracy": 0.65, "f1": 0.4, "false_blocks": 0.2, "missed_blocks": 0.5}
    assert {name: figures[name]["value"] for name in expected} == expected
    assert figures["false_alarms"] == {"value": 0.2, "low": 0.0567, "high": 0.5098}  # Wilson's, for 2 of 10


def test_help_loads_no_engine_and_checking_loads_no_torch():
    def loaded(code):
        return subprocess.check_output(
            [sys.executable, "-c", f"import sys, dlos.cli; {code}; print(*sys.modules)"]
        ).split()

    assert not {b"numpy", b"onnxruntime", b"pydantic"} & set(loaded("pass"))
    assert not {b"torch", b"transformers"} & set(loaded("dlos.Guard().check('Hi')"))
