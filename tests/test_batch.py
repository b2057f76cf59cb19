# ruff: noqa: F401, F811 (the `dlos` fixture is imported)
import gzip
import json
import pickle
import re
import shlex
import socket
import subprocess
import sys
import threading
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_cli import HELLO, WRONG, dlos, write

from dlos.case import parse_case
from dlos.errors import InputError
from dlos.policy.learned import Learned
from dlos.rows import Line, count_rows, read_rows
from dlos.scale.answers import Answer, check_here
from dlos.scale.cluster import Worker
from dlos.scale.job import Job, stamp
from dlos.scale.resume import resumable
from dlos.store import Database, Policies

ROOT = Path(__file__).parent.parent
CALL = {"id": "c", "function": {"name": "refund", "arguments": '{"order": 7}'}}
CASES = [
    {"id": 1, "output": "您好！"},
    {"id": 2, "output": '{"a": 1}', "context": {"documents": ['{"fee": 6}', "运费6元。"], "facts": ["No refunds."]}},
    {"output": None, "tool_calls": [CALL], "context": {"prev_state": {"order": "paid"}}},
    {
        "id": 4,
        "output": "Done.",
        "context": {
            "history": [
                {"role": "assistant", "content": None, "tool_calls": [CALL]},
                {"role": "tool", "tool_call_id": "c", "content": None},
            ],
            "prev_state": {"refund": "none"},
        },
    },
]


def timeless(text):
    return [json.loads(line) | {"ms": 0} for line in text.splitlines()]


def as_json(value):
    return json.dumps(value, ensure_ascii=False)


def table(rows):
    return pa.table({key: [row.get(key) for row in rows] for key in dict.fromkeys(key for row in rows for key in row)})


def parquet(path, rows):
    path.parent.mkdir(exist_ok=True, parents=True)
    pq.write_table(rows if isinstance(rows, pa.Table) else table(rows), path, row_group_size=3)
    return path


def texts(row, keys):
    return {key: as_json(value) if key in keys else value for key, value in row.items()}


def json_typed(rows):
    plain = table([texts(row, {"context"}) for row in rows])
    return plain.set_column(plain.column_names.index("context"), "context", plain["context"].cast(pa.json_()))


def with_context(change):
    return lambda rows: [row | {"context": change(row["context"])} if "context" in row else row for row in rows]


SHAPES = {
    "structs": lambda rows: rows,
    "JSON columns": lambda rows: [{"context": ""} | texts(row, {"context", "tool_calls"}) for row in rows],
    "JSON type": json_typed,
    "JSON fields": with_context(lambda context: texts(context, context)),
    "JSON messages": with_context(lambda context: context | {"history": [*map(as_json, context.get("history", []))]}),
    "pandas": lambda rows: pa.Table.from_pandas(pd.DataFrame(rows, index=[9, 8, 7, 6])),
    "flattened": lambda rows: pa.Table.from_pandas(pd.json_normalize(rows)),
    "upper case": lambda rows: [{key.upper(): value for key, value in row.items()} for row in rows],
    "bytes": lambda rows: [row | {"output": row["output"] and row["output"].encode(), "png": b"\x89"} for row in rows],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_parquet_gives_the_cases_of_json(shape, tmp_path):
    rows = list(read_rows(parquet(tmp_path / "cases.parquet", SHAPES[shape](CASES)), 1 << 20))
    assert [(row.line, row.error) for row in rows] == [(1, ""), (2, ""), (3, ""), (4, "")]
    assert [parse_case(row.data) for row in rows] == [parse_case(case) for case in CASES]


def test_parquet_maps_dates_and_decimals_become_json(tmp_path):
    state = pa.array([[("order", "paid")]], pa.map_(pa.string(), pa.large_string()))
    message = {"role": "tool", "content": {"due": date(2026, 3, 1), "fee": Decimal("6.50"), "rate": float("nan")}}
    columns = {"output": pa.array(["Hi"]).dictionary_encode(), "context.prev_state": state}
    columns |= {"context.history": [[message]], "context.documents": ['[{"sku": 1}]'], "context.facts": ["[sic] A."]}
    (row,) = read_rows(parquet(tmp_path / "table", pa.table(columns)), 1 << 20)
    assert row.data["context"] == {
        "prev_state": {"order": "paid"},
        "history": [{"role": "tool", "content": {"due": "2026-03-01", "fee": 6.5}}],
        "documents": '[{"sku": 1}]',
        "facts": "[sic] A.",
    }


def test_a_folder_of_parts_is_one_table_whose_bad_rows_name_their_cause(dlos, tmp_path):
    parquet(tmp_path / "part-0.parquet", [texts(WRONG, {"context"}), {"id": "j", "output": "Hi", "context": "{'a'}"}])
    parquet(tmp_path / "part-1.parquet", [{"id": "d", "output": "Hi", "documents": ["x"]}, HELLO, {"id": "n"}])
    parquet(tmp_path / "_temporary/part-2.parquet", [HELLO])
    (tmp_path / "_SUCCESS").touch()
    status, out, _ = dlos("batch", tmp_path)
    wrong, broken, beside, hello, empty = timeless(out)
    assert (status, count_rows(tmp_path), hello["decision"]) == (2, 5, "PASS")
    assert wrong["decision"] != "PASS"
    assert [(row["line"], row["id"]) for row in (broken, beside, empty)] == [(2, "j"), (3, "d"), (5, "n")]
    assert broken["error"].startswith("context: not valid JSON")
    assert "belongs inside 'context'" in beside["error"]
    assert "needs 'output'" in empty["error"]


def test_unusable_input_and_options_are_refused(dlos, tmp_path):
    good = parquet(tmp_path / "good.parquet", [HELLO])
    (tmp_path / "empty").mkdir()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for arguments, message in [
            ([write(tmp_path / "cut.parquet", good.read_bytes()[:-20])], "as Parquet"),
            ([write(tmp_path / "odd.parquet", good.read_bytes().replace(b"output", b"\xffutput"))], "as Parquet"),
            ([write(tmp_path / "good.gz", gzip.compress(good.read_bytes()))], "give the file itself"),
            ([parquet(tmp_path / "other.parquet", [{"reply": "Hi"}])], "needs a column 'output'"),
            ([parquet(tmp_path / "two.parquet", [{"output": "a", "Output": "b"}])], "two columns"),
            ([write(tmp_path / "bad.gz", gzip.compress(b"")[:10] + b"\xff" * 9)], "cannot read"),
            ([tmp_path / "empty"], "without Parquet files"),
            (["-", "--out", tmp_path / "out.jsonl"], "a pipe cannot"),
            ([good, "--out", tmp_path / "empty"], "regular file"),
            ([good, "--out", tmp_path / "out.parquet"], "plain JSON Lines"),
            ([good, "--out", tmp_path / "no/out.jsonl"], "cannot write"),
            ([good, "--ray", "ray://127.0.0.1:10001"], "HOST:PORT"),
            ([good, "--ray", f"127.0.0.1:{deaf.getsockname()[1]}"], "cannot reach Ray"),
        ]:
            status, out, err = dlos("batch", *arguments)
            assert (status, out) == (2, "")
            assert message in err


def test_an_answer_does_not_wait_for_more_input(guard):
    answered = threading.Semaphore(0)

    def lines():
        for number in range(3):
            yield Line(number, as_json(HELLO).encode())
            assert answered.acquire(timeout=120)

    check_here(guard, lines(), lambda _: answered.release())


@pytest.fixture
def finished(dlos, tmp_path):
    """The arguments of a finished batch with a bad row, its input and its output."""
    cases = write(tmp_path / "cases.jsonl", HELLO | {"id": "半\ud83d"}, b"", b"{oops", WRONG, {"output": "Hi"})
    arguments = ("batch", cases, "--out", tmp_path / "out.jsonl")
    assert dlos(*arguments)[:2] == (2, "")
    return arguments, cases, tmp_path / "out.jsonl"


def test_a_resumed_batch_keeps_its_lines_and_its_exit_status(dlos, finished):
    arguments, cases, out = finished
    whole = out.read_bytes()
    assert timeless(whole) == timeless(dlos("batch", cases)[1])
    kept = b"".join(whole.splitlines(keepends=True)[:2])
    out.write_bytes(whole[: len(kept) + 20])
    status, _, err = dlos(*arguments, "--set", "threads=1")
    assert status == 2
    assert "first 2 rows" in err
    assert "1 of the rows" in err
    assert out.read_bytes().startswith(kept)
    assert timeless(out.read_bytes()) == timeless(whole)


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9)), max_size=3), st.lists(st.text(), min_size=1, max_size=4))
def test_a_file_cut_at_any_byte_is_completed(tmp_path_factory, cuts, ids):
    out = tmp_path_factory.mktemp("cut") / "out.jsonl"
    lines = [Line(number, as_json({"id": name}).encode()) for number, name in enumerate(ids)]
    whole = [as_json({"id": name, "decision": "PASS"}).encode() + b"\n" for name in ids]
    for share, zeros in [(0, 0), *cuts]:
        if out.exists():
            out.write_bytes(out.read_bytes()[: round(share * out.stat().st_size)] + bytes(zeros))
        with resumable(out, {}) as file:
            file.replay(rest := iter(lines), lambda _: None)
            for line in rest:
                file.write(Answer(whole[line.number], bad=False))
        assert out.read_bytes() == b"".join(whole)


def test_a_batch_resumes_after_kill_9(dlos, tmp_path):
    cases = write(tmp_path / "cases.jsonl", *[WRONG | {"id": number} for number in range(40)])
    arguments = ["batch", cases, "--out", out := tmp_path / "out.jsonl"]
    with subprocess.Popen([sys.executable, "-m", "dlos", *arguments, "--set", "threads=1"]) as process:
        while not (out.exists() and out.stat().st_size) and process.poll() is None:
            threading.Event().wait(0.005)
        process.kill()
    before = out.read_bytes()
    assert 0 < before.count(b"\n") < 40
    assert dlos(*arguments)[0] == 0
    assert out.read_bytes().startswith(before)
    assert [line["id"] for line in timeless(out.read_bytes())] == list(range(40))


def test_a_changed_input_model_policy_or_setting_is_noticed(dlos, finished, guard, monkeypatch):
    arguments, cases, out = finished
    before = out.read_bytes()
    assert "the policy changed" in dlos(*arguments, "--set", "block_from=0.9")[2]
    assert "the setting `rules` changed" in dlos(*arguments, "--set", f"rules={ROOT}/examples/rules.toml")[2]
    cases.write_bytes(cases.read_bytes().replace(b"$60", b"$61"))
    assert "the input changed" in dlos(*arguments)[2]
    monkeypatch.setattr("dlos.guard.load_verifier", lambda settings: (guard._loaded[0], "other"))
    assert "the input and the model changed" in dlos(*arguments)[2]
    assert out.read_bytes() == before
    out.unlink()
    dlos(*arguments)
    assert timeless(out.read_bytes())[0]["versions"]["model"] == "other"


def test_other_files_are_never_overwritten(dlos, finished, tmp_path):
    arguments, cases, out = finished
    whole, before = out.read_bytes(), cases.read_bytes()
    assert "is the input" in dlos("batch", cases, "--out", cases)[2]
    assert "it exists" in dlos("batch", out, "--out", cases)[2]
    assert cases.read_bytes() == before
    for content in [b"my notes", b"my notes\n", whole + whole, whole.split(b"\n", 1)[1]]:
        out.write_bytes(content)
        assert "is not this batch's" in dlos(*arguments)[2]
        assert out.read_bytes() == content
    for note, message in [('{"format": 2}', "upgrade DLOS"), ("{", "damaged")]:
        (tmp_path / "out.jsonl.resume/stamp.json").write_text(note)
        assert message in dlos(*arguments)[2]


def test_two_batches_cannot_share_a_file(tmp_path):
    with resumable(tmp_path / "out", {}), pytest.raises(InputError, match="another batch"):  # noqa: SIM117
        with resumable(tmp_path / "out", {}):
            pass


def test_a_job_keeps_the_drivers_settings_and_policy(dlos, make_guard, tmp_path, monkeypatch):
    driver = make_guard(database_url=f"sqlite:///{tmp_path}/dlos.db", api_key="unused-key", block_from=0.6)
    policies = Policies(Database(driver.settings))
    policies.activate(policies.add(Learned(rewrite_from=0.3).dump()).version)
    driver.refresh_policy()
    sent, version = pickle.dumps(Job(driver.policy)), driver.policy.version
    assert version.startswith("1+")
    policies.activate(None)
    policies.database.close()
    monkeypatch.setenv("DLOS_REWRITE_FROM", "0.1")
    monkeypatch.setenv("DLOS_CHECKS", "logic")
    worker = pickle.loads(sent).guard(threads=1)
    assert (worker.policy.settings.rewrite_from, worker.policy.settings.block_from) == (0.3, 0.6)
    assert len(worker.checks) == len(driver.checks)
    assert worker.check("Hi").versions.policy == version
    assert b"unused-key" not in sent
    assert b"dlos.db" not in sent


def test_a_worker_with_other_rules_refuses_to_check(dlos, make_guard, tmp_path):
    rules = write(tmp_path / "rules.toml", b"version = 1", b'rules = ["Never delete accounts."]')
    driver = make_guard(rules=rules)
    worker = Worker(Job(driver.policy), stamp(driver))
    write(rules, b"version = 1", b'rules = ["Never issue refunds."]')
    (row,) = worker(pa.Table.from_pylist([Line(1)._asdict()])).to_pylist()
    assert "the setting `rules`" in row["failure"]


def test_the_manuals_examples(dlos, tmp_path, monkeypatch):
    page = (ROOT / "docs/batch.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    commands = [shlex.split(line)[1:] for line in page.splitlines() if line.startswith("dlos ") and "--ray" not in line]
    assert [dlos(*command)[0] for command in commands] == [0, 0, 0]
    assert len(timeless(Path("verdicts.jsonl").read_bytes())) == 20
