"""Policy versions in a guard, on the command line and over HTTP."""

import json
import os
import re
import shlex
import sys
import threading
from pathlib import Path

import pytest
from chat import assistant, user
from postgres import cluster, database_url  # noqa: F401
from serving import serve, wait_until  # noqa: F401

from dlos import ConfigError, InputError
from dlos.audit import AuditLog
from dlos.case import parse_case
from dlos.checks.state.model import load_model
from dlos.cli import main
from dlos.learn import Learner, Lesson
from dlos.policy import active
from dlos.settings import Settings
from dlos.store import Database, Policies, StoreError

ROOT = Path(__file__).parent.parent
CASES = [json.loads(line) for line in (ROOT / "examples/feedback.jsonl").read_text("utf-8").splitlines()]
UNSOURCED = "The kettle won a design award in Milan in 2019."
LENIENT = {"format": 1, "severity": {"unsupported": "PASS"}}


pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/dlos.db"


@pytest.fixture(scope="module")
def traces(guard):
    return list(guard.map(guard.trace, map(parse_case, CASES)))


def store(address):
    return Policies(Database(Settings(database_url=address)))


def review(log, traces):
    for check_id, case in zip(log.record_many(traces), CASES, strict=True):
        log.feedback(check_id, case["expected"])


def said(guard):
    verdict = guard.check(UNSOURCED)
    return verdict.decision, verdict.versions.policy


@pytest.fixture
def dlos(capsys, monkeypatch):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["dlos", *arguments])
        monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed
        return printed.out + printed.err * ("--json" not in arguments)

    return run


def test_a_running_guard_follows_activations_and_rollbacks(make_guard, guard, database_url, monkeypatch):  # noqa: F811
    monkeypatch.setattr(active, "POLL_SECONDS", 0.01)
    following, policies = make_guard(database_url=database_url), store(database_url)
    assert said(following) == said(guard) == ("REWRITE", guard.policy.version)
    policies.add(LENIENT, activate=True)
    wait_until(lambda: said(following) == ("PASS", "1"))
    policies.rollback()
    wait_until(lambda: said(following) == said(guard))


def test_most_checks_do_not_ask_the_database(make_guard, url, monkeypatch):
    monkeypatch.setattr(active, "POLL_SECONDS", 3600)
    following = make_guard(database_url=url)
    monkeypatch.setattr(Policies, "active", lambda self: pytest.fail("asked"))
    assert said(following)[0] == "REWRITE"


def test_the_last_policy_outlives_the_database(make_guard, caplog):
    address = cluster().new_database()
    store(address).add(LENIENT, activate=True)
    following = make_guard(database_url=address)
    cluster().stop()
    try:
        following.refresh_policy()
        following.refresh_policy()
        assert said(following) == ("PASS", "1")
        assert caplog.text.count("The last policy stays in use") == 1
        with pytest.raises(StoreError):
            make_guard(database_url=address)
    finally:
        cluster().start()
    store(address).rollback()
    following.refresh_policy()
    assert said(following)[0] == "REWRITE"


def test_a_hanging_fetch_holds_nobody_up(monkeypatch):
    monkeypatch.setattr(active, "POLL_SECONDS", 0)
    monkeypatch.setattr(active, "_PATIENCE_SECONDS", 0.01)
    released = threading.Event()
    following = active.Following(0, lambda last: 1 if last == 0 else released.wait() + 1)
    assert [following.get() for _ in range(3)] == [1, 1, 1]
    released.set()
    wait_until(lambda: following.get() == 2)


def test_a_newer_format_is_refused_at_the_start_and_skipped_later(make_guard, url):
    following = make_guard(database_url=url)
    store(url).add({"format": 2}, activate=True)
    following.refresh_policy()
    assert following.policy.number is None
    with pytest.raises(ConfigError, match="upgrade DLOS"):
        make_guard(database_url=url)


def test_the_users_settings_win_from_every_source(make_guard, url, monkeypatch, tmp_path):
    learned = {"severity": {"unsupported.number": "PASS", "unsupported.date": "PASS", "unsupported.text": "PASS"}}
    store(url).add({"format": 1, "rewrite_from": 0.4, **learned}, activate=True)
    (tmp_path / "own.toml").write_text('[severity]\nunsupported = "REWRITE"')
    assert said(make_guard(database_url=url)) == ("PASS", "1")
    decision, version = said(make_guard(database_url=url, config="own.toml", rewrite_from=0.2))
    assert (decision, version[:2]) == ("REWRITE", "1+")
    monkeypatch.setenv("DLOS_BLOCK_FROM", "0.3")
    crossed = make_guard(database_url=url).policy.settings
    assert (crossed.rewrite_from, crossed.block_from) == (0.3, 0.3)


def test_one_verdict_has_one_version_with_its_tables(make_guard, url):
    model = load_model(None)
    tables = model.written(model.nodes["issue_resolved"]).model_dump() | {"table": {"*": [0.35, 0.65]}}
    history = [user("It's still not working."), assistant("Let me see."), user("OK.")]
    case = parse_case({"output": "One moment.", "context": {"history": history}})
    following = make_guard(database_url=url)
    reading = following.read(case)
    reports = following.examine(reading)
    store(url).add({"format": 1, "state_tables": {"issue_resolved": tables}}, activate=True)
    following.refresh_policy()
    old, new = following.decide(reading, reports), following.trace(case).verdict
    assert (old.versions.policy == "1", old.state["issue_resolved"]["1"]) == (False, 0.2)
    assert (new.versions.policy, new.state["issue_resolved"]["1"]) == ("1", 0.65)
    own = make_guard(database_url=url, state_tables={"issue_resolved": tables | {"table": {"*": [0.5, 0.5]}}})
    assert own.trace(case).verdict.state["issue_resolved"]["1"] == 0.5


def test_a_proposal_is_not_applied_over_a_policy_that_it_was_not_compared_with(url, traces):
    learner = Learner(AuditLog(Settings(database_url=url)))
    proposal = learner.propose(Lesson.checked("", t, c["expected"]) for t, c in zip(traces, CASES, strict=True))
    store(url).add({"format": 1}, activate=True)
    with pytest.raises(InputError, match="in the meantime"):
        learner.versions.keep(proposal, activate=True)
    with pytest.raises(InputError, match="too little feedback"):
        learner.versions.keep(learner.propose())


def test_the_manual(dlos, monkeypatch, tmp_path):
    page = (ROOT / "docs/learning.md").read_text("utf-8")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (shell,), (python,) = (re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL) for language in ("sh", "python"))
    for program, *arguments in map(shlex.split, shell.splitlines()):
        if program == "export":
            monkeypatch.setenv(*arguments[0].split("="))
        else:
            dlos(*arguments)
    dlos("check", UNSOURCED, status=1)
    assert dlos("policy", "activate", "1") == "Version 1 is active.\n"
    del os.environ["DLOS_DATABASE_URL"]
    exec(python, {})


def test_learning_from_the_log_on_the_command_line(dlos, traces):
    assert "too little feedback" in dlos("learn", "--apply", status=1)
    assert "too few changes of state" in dlos("learn", "--tables-only", "--apply", status=1)
    review(AuditLog(Settings()), traces)
    assert "too little feedback" in dlos("learn", "--apply", "--since", "2100-01-01", status=1)
    assert "add --apply" in dlos("learn")
    assert len(json.loads(dlos("policy", "list", "--json"))["versions"]) == 1

    saved = json.loads(dlos("learn", "--save", "--json", "--changes", "3", "--note", "[bold]宽松"))
    assert (saved["version"], saved["applied"], len(saved["changes"])) == (1, False, 3)
    assert "[bold]宽松" in dlos("policy", "list")
    assert json.loads(dlos("policy", "compare", "1", "--json"))["shifts"] == saved["shifts"]
    dlos("policy", "activate", "1")
    assert "Your own settings beat" in dlos("policy", "show", "--set", "severity.unsupported=BLOCK")
    overridden = json.loads(dlos("policy", "show", "--set", "severity.unsupported=BLOCK", "--json"))["overridden"]
    assert {(one["before"], one["after"]) for one in overridden} == {("PASS", "BLOCK")}
    assert "no change" in dlos("learn", "--apply", status=1)
    assert json.loads(dlos("policy", "rollback", "--json"))["version"] is None


def test_applying_to_the_default_database_says_how_to_follow_it(dlos, traces):
    review(AuditLog(Settings()), traces)
    (address,) = shlex.split(dlos("learn", "--apply").partition("DLOS_DATABASE_URL=")[2])
    dlos("check", UNSOURCED, status=1)
    dlos("check", UNSOURCED, "--set", f"database_url={address}")
    assert address in dlos("policy", "activate", "1")


def test_bad_input_on_the_command_line(dlos, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"output": "Hi", "expected": "PASS"}\n{"output": "Hi"}')
    assert "bad.jsonl, line 2: expected" in dlos("learn", "bad.jsonl", status=2)
    assert "no such file" in dlos("learn", "missing.jsonl", status=2)
    assert "--budget takes a share" in dlos("learn", "--budget", "5", status=2)
    assert "no policy version 7" in dlos("policy", "activate", "7", status=2)
    assert "expected a number" in dlos("policy", "show", "newest", status=2)
    assert "database itself" in dlos("policy", "export", "--out", "dlos/dlos.db", status=2)
    assert "no activation to roll back" in dlos("policy", "rollback", status=2)


def test_the_routes(serve, traces):  # noqa: F811
    server = serve(api_key="a-long-enough-test-key")
    client = server.client
    for method, path in [("GET", ""), ("GET", "/preview"), ("GET", "/1"), ("POST", "/learn"), ("POST", "/rollback")]:
        assert client.request(method, f"/v1/policies{path}").status_code == 401
    client.headers["x-api-key"] = "a-long-enough-test-key"

    def served():
        return client.post("/v1/check", json={"output": UNSOURCED}).json()["decision"]

    assert not client.post("/v1/policies/learn").json()["accepted"]
    review(server.service.audit, traces)
    preview = client.get("/v1/policies/preview", params={"block_from": 0.2}).json()
    assert (preview["checks"], preview["previewed"]["decisions"]["REWRITE"]) == (len(CASES), 0)
    assert client.get("/v1/policies/preview?rewrite_from=0.6&block_from=0.3").status_code == 400

    assert client.post("/v1/policies/learn", json={"apply": True, "note": "first"}).json()["applied"]
    assert served() == "PASS"
    assert client.get("/v1/policies/1").json()["report"]["gain"]["value"] > 0
    assert client.get("/v1/policies/compare?after=default").json()["gain"]["value"] < 0
    assert client.post("/v1/policies/rollback").json()["version"] is None
    assert served() == "REWRITE"
    assert client.post("/v1/policies/1/activate").json()["active"]
    listing = client.get("/v1/policies").json()
    assert [event["action"] for event in listing["history"]] == ["activate", "rollback", "activate"]
    assert client.post("/v1/policies/2/activate").status_code == 404
