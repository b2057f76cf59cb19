"""`dlos audit`, and the examples of its page in the manual."""

import csv
import json
import shlex
from pathlib import Path

import pytest
from test_docs import blocks

from dlos.audit import AuditLog
from dlos.case import parse_case
from dlos.cli import app
from dlos.errors import InputError
from dlos.settings import Settings

CASES = [
    {"output": "The fee is $30.", "context": {"documents": ["The fee is $20."]}, "id": "=1+1"},
    {"output": "你好！[bold]\x1b[2J😀"},
]


pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def ids(home, guard):
    """A reviewed fault with a repair attempt, and a reviewed check without text, in the default database."""
    traces = [guard.trace(parse_case(case)) for case in CASES]
    log = AuditLog(guard)
    first = log.record(traces[0])
    made = [first, log.record(traces[1], parent_id=first), AuditLog(Settings(audit_text=False)).record(traces[0])]
    log.feedback(made[0], "PASS", "费用已调整")
    log.feedback(made[2], "BLOCK")
    return made


@pytest.fixture
def dlos(capsys):
    def run(*arguments, status=0):
        assert (app(list(arguments), standalone_mode=False) or 0) == status
        return capsys.readouterr()

    return run


def test_the_manuals_examples_run(ids, dlos):
    [commands], [code] = blocks("sh", ["docs/audit.md"]), blocks("python", ["docs/audit.md"])
    for line in commands.splitlines():
        dlos(*shlex.split(line.replace("$CHECK_ID", ids[0]))[1:])
    assert len(Path("checks.jsonl").read_text("utf-8").splitlines()) == 3
    exec(code, {})


def test_list_and_show(ids, dlos):
    page = json.loads(dlos("audit", "list", "--json", "--limit", "1", "--code", "Refuted", "--since", "1h").out)
    assert [item["check_id"] for item in page["items"]] == [ids[2]]
    rest = dlos("audit", "list", "--cursor", page["next"]).out
    assert ids[0] in rest and ids[1] not in rest and ids[2] not in rest
    shown = dlos("audit", "show", ids[0]).out
    assert (
        all(part in shown for part in ("$20", "费用已调整", "Repair attempt 1", "你好！[bold]", "😀"))
        and "\x1b" not in shown
    )
    assert "not stored" in dlos("audit", "show", ids[2]).out
    assert "No such checks" in dlos("audit", "list", "--until", "2020-01-01").out


def test_a_reply_that_only_calls_tools_shows_its_calls(dlos, guard):
    case = parse_case({"output": None, "tool_calls": [{"function": {"name": "refund", "arguments": {"order": 7}}}]})
    check_id = AuditLog(guard).record(guard.trace(case))
    for command in (["list"], ["show", check_id]):
        assert 'refund({"order": 7})' in dlos("audit", *command).out


def test_exports(ids, dlos):
    lines = [json.loads(line) for line in dlos("audit", "export", "-o", "-").out.splitlines()]
    assert [(line["format"], line["check_id"]) for line in lines] == [(1, check_id) for check_id in ids]
    dlos("audit", "export", "-o", "all.CSV")
    with Path("all.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (rows[0]["id"], rows[0]["note"], rows[1]["output"]) == ("'=1+1", "费用已调整", CASES[1]["output"])
    assert Path("all.CSV").stat().st_mode & 0o077 == 0
    assert "left out 1 check" in dlos("audit", "export", "--format", "cases", "-o", "cases.jsonl").err
    figures = json.loads(dlos("eval", "cases.jsonl", "--json").out)["all"]
    assert (figures["cases"], figures["false_alarms"]["value"]) == (1, 1)


def test_replay_uses_todays_policy_and_records_nothing(ids, dlos):
    same = json.loads(dlos("audit", "replay", ids[0], "--json").out)
    assert not same["changed"] and same["now"]["findings"] == same["logged"]["findings"]
    assert "Now     PASS" in dlos("audit", "replay", ids[0], "-s", "severity.refuted=PASS", status=1).out
    assert "Would delete 2 checks" in dlos("audit", "prune", "--older-than", "0s", "--dry-run").out


def test_delete_and_prune(ids, dlos):
    assert "Deleted 0 checks" in dlos("audit", "prune", "--older-than", "1d").out
    assert "Deleted 1 check." in dlos("audit", "delete", ids[0]).out
    assert "Deleted 1 check." in dlos("audit", "prune", "--older-than", "0s").out


def test_mistakes_are_named_and_lose_nothing(ids, dlos):
    for arguments, cause in [
        (["show", "nope"], "no check 'nope'"),
        (["replay", ids[2]], "without its text"),
        (["prune", "--older-than", "30"], "not a time"),
        (["prune", "--older-than", "6M"], "not a time"),
        (["prune", "--older-than", "9" * 20 + "d"], "not a time"),
        (["prune", "--older-than", "2999-01-01"], "in the future"),
        (["list", "--code", "wrong"], "refuted"),
        (["export", "-o", "no/folder.csv"], "cannot write"),
        (["export", "-o", "all.xlsx"], "plain text"),
        (["export", "-o", "dlos/dlos.db"], "database itself"),
        (["export", "-o", "dlos/dlos.db-wal"], "database itself"),
    ]:
        with pytest.raises(InputError, match=cause):
            dlos("audit", *arguments)
    assert len(dlos("audit", "export").out.splitlines()) == 3
