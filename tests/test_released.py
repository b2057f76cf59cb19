# ruff: noqa: F401, F811 (the `dlos` fixture is imported)
"""What the first release wrote still opens. Never write the files in `released/` again: people have their like."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from test_cli import dlos

from dlos.checks.state.model import load_model
from dlos.policy import Policy
from dlos.policy.learned import Learned
from dlos.settings import Settings, load_settings

RELEASED = Path(__file__).parent / "released"

pytestmark = pytest.mark.usefixtures("home")


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def sample(name):
    return rows((RELEASED / name).read_text("utf-8"))


@pytest.fixture
def old_log(home, monkeypatch):
    with closing(sqlite3.connect("old.db")) as connection:
        connection.executescript((RELEASED.parent / "schema_1.sql").read_text("utf-8"))
    monkeypatch.setenv("DLOS_DATABASE_URL", "sqlite:///old.db")


def test_a_log_is_shown_and_exported_as_it_was(dlos, old_log):
    exported = sample("export_1.jsonl")
    assert rows(dlos("audit", "export", "--code", "refuted")[1]) == exported
    assert rows(dlos("audit", "export", "--format", "cases")[1]) == sample("cases_1.jsonl")
    status, out, _ = dlos("audit", "show", exported[0]["check_id"])
    assert status == 0 and "$30" in out and "Repair attempt 1" in out


def test_exported_cases_are_read(dlos):
    figures = json.loads(dlos("eval", RELEASED / "cases_1.jsonl", "--json")[1])
    assert (figures["all"]["cases"], list(figures["all"]["confusion"]), figures["bad_rows"]) == (1, ["PASS"], [])


def test_a_policy_keeps_its_settings_and_its_name_stored_or_exported():
    [document] = sample("policy_1.json")
    learned = Learned.load(document)
    assert learned.dump() == document
    Path("exported.json").write_text(json.dumps({key: document[key] for key in document.keys() - {"format"}}))
    assert Policy(Settings(), learned).version == Policy(load_settings("exported.json")).version == "f153164569bf"
    model = load_model(None).with_learned(learned.state_tables, ())
    assert model.written(model.nodes["issue_resolved"]).table["0"] == [0.5, 0.5]


def test_a_batch_is_continued_by_its_own_version_and_left_alone_by_another(dlos, guard, monkeypatch):
    Path("cases.jsonl").write_text('{"id": "a", "output": "您好！"}\n{oops\n{"id": "c", "output": "Hello!"}\n', "utf-8")
    Path("out.jsonl.resume").mkdir()
    stamp = json.loads(Path(shutil.copy(RELEASED / "batch_stamp_1.json", "out.jsonl.resume/stamp.json")).read_text())
    out = Path(shutil.copy(RELEASED / "batch_1.jsonl", "out.jsonl"))
    arguments = ("batch", "cases.jsonl", "--out", out, "--set", "max_output_chars=500")
    monkeypatch.setattr("dlos.guard.load_verifier", lambda settings: (guard._loaded[0], stamp["stamp"]["the model"]))
    monkeypatch.setattr("dlos.scale.job.version", lambda name: "9.0.0")
    assert "out.jsonl: the DLOS version changed" in dlos(*arguments)[2]
    monkeypatch.setattr("dlos.scale.job.version", lambda name: stamp["stamp"]["the DLOS version"])
    assert "first 2 rows" in dlos(*arguments)[2]
    *kept, last = rows(out.read_text("utf-8"))
    assert (kept, last["id"]) == (sample("batch_1.jsonl"), "c")
