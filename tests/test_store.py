"""Opening a database, its migrations and errors, and policy versions."""

import socket
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from postgres import cluster, database_url, postgres_url  # noqa: F401
from sqlalchemy import text

from dlos.audit import AuditLog, Filter
from dlos.case import parse_case
from dlos.errors import ConfigError, InputError
from dlos.learn import Learner
from dlos.settings import Settings
from dlos.store import Database, NotFoundError, Policies, StoreError, tables, with_database


def connect(url):
    return closing(Database(Settings(database_url=url)))


@pytest.fixture
def database(database_url):  # noqa: F811
    with connect(database_url) as opened:
        yield opened


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_migrations_make_the_tables_that_the_code_uses(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.REVISION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == str(tables.REVISION)


def test_a_database_of_the_first_schema_reads_the_same_for_ever(tmp_path):
    """Never write `schema_1.sql` again: it stands for the logs that people have."""
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((Path(__file__).parent / "schema_1.sql").read_text("utf-8"))
    log = AuditLog(Settings(database_url=f"sqlite:///{tmp_path}/old.db"))
    entries = list(log.entries())
    assert len(entries) == 9
    for entry in entries:
        (finding,) = entry.verdict["findings"]
        assert [one.check_id for one in log.list(Filter(code=finding["code"], decision=entry.decision)).items] == [
            entry.parent_id or entry.check_id
        ]
        assert (entry.codes, entry.ms, entry.failed) == ([entry.candidates[0]["code"]], 12.5, False)
        assert parse_case(entry.case).output == "费用是 $30。"
    total = log.overview().total
    assert (total.checks, total.waiting, total.confusion["PASS"]) == (8, 7, {"PASS": 0, "REWRITE": 1, "BLOCK": 0})
    learner = Learner(log)
    assert learner.versions.show().report.accepted
    assert [change.codes for change in learner.compare("default", "active").changes] == [["unsupported"]]
    assert learner.versions.rollback().version is None
    log.database.close()


def test_a_newer_schema_is_refused(database, database_url):  # noqa: F811
    with database.write() as connection:
        connection.execute(text(f"UPDATE dlos_schema SET version_num = '{tables.REVISION + 1}'"))
    with pytest.raises(StoreError, match=r"has format .* upgrade DLOS"):
        connect(database_url)


def test_replicas_can_set_up_one_database_at_once(database_url):  # noqa: F811
    script = (
        "import sys, dlos.store.migrations; from dlos.store import *; from dlos.settings import Settings;"
        "print(flush=True); input(); Policies(Database(Settings(database_url=sys.argv[1]))).add({}, activate=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    replicas = [subprocess.Popen([sys.executable, "-c", script, database_url], **pipes) for _ in range(3)]
    for replica in replicas:
        replica.stdout.readline()
    for replica in replicas:
        replica.stdin.write(b"\n")
    for replica in replicas:
        replica.communicate()
    assert [replica.returncode for replica in replicas] == [0, 0, 0]
    with connect(database_url) as database:
        assert Policies(database).active() == 3


def test_the_default_file_is_private_and_durable(tmp_path, monkeypatch):
    home = tmp_path / "数据 100%?#@"
    (home / "dlos").mkdir(0o755, parents=True)
    monkeypatch.setenv("XDG_DATA_HOME", str(home))
    with closing(Database(with_database(Settings()))) as database, database.read() as connection:
        assert database.file == home / "dlos" / "dlos.db"
        assert mode(home / "dlos") == 0o700
        modes = {file.name: mode(file) for file in (home / "dlos").iterdir()}
        assert modes["dlos.db-wal"] == 0o600 and set(modes.values()) == {0o600}
        assert connection.scalar(text("PRAGMA synchronous")) == 2


def test_a_folder_of_the_users_keeps_its_permissions(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "old.db").touch(0o644)
    with connect(f"sqlite:///{tmp_path}/old.db"), connect(f"sqlite:///{tmp_path}/new/a.db"):
        assert [mode(tmp_path / name) for name in ("", "old.db", "old.db-wal", "new")] == [0o755, 0o600, 0o600, 0o700]


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", "postgresql+psycopg2"])
def test_every_spelling_of_postgresql_works(postgres_url, scheme):  # noqa: F811
    with connect(postgres_url.replace("postgresql", scheme)) as database:
        assert Policies(database).active() is None


@pytest.mark.parametrize(
    "url",
    [
        "checks.db",
        "sqlite://",
        "sqlite:///:memory:",
        "sqlite://folder/checks.db",
        "mysql://me:hunter2@127.0.0.1/db",
        "postgresql://me:a@hunter2@127.0.0.1/db",
        "postgresql://me:hunter2/db",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_bad_url_is_explained_but_not_repeated(url):
    with pytest.raises(ConfigError, match="database_url") as caught:
        connect(url)
    assert "hunter2" not in str(caught.value)


def test_connection_errors_name_the_cause_but_no_password():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for port, cause in ((unused.getsockname()[1], "refused"), (cluster().port, "authentication failed")):
            with pytest.raises(StoreError, match=cause) as caught:
                connect(f"postgresql://dlos:hunter2@127.0.0.1:{port}/postgres")
            assert "hunter2" not in str(caught.value)


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("my notes\n" * 100)
    before = mode(notes)
    with pytest.raises(StoreError, match="not a database"):
        connect(f"sqlite:///{notes}")
    assert (notes.read_text(), mode(notes)) == ("my notes\n" * 100, before)


def test_a_full_disk_is_reported_without_the_text(tmp_path):
    with connect(f"sqlite:///{tmp_path}/a.db") as database:
        with database.read() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
        with pytest.raises(StoreError, match="disk is full") as caught:
            Policies(database).add({}, note="private words" * 10_000)
        assert "private" not in str(caught.value)
        assert Policies(database).add({}).version == 1


def test_a_locked_file_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("dlos.store.database._WAIT_SECONDS", 0.05)
    with connect(f"sqlite:///{tmp_path}/a.db") as database, closing(sqlite3.connect(database.file)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert Policies(database).active() is None
        with pytest.raises(StoreError, match="locked"):
            Policies(database).add({})


def test_a_locked_table_is_reported(monkeypatch):
    monkeypatch.setattr("dlos.store.database._WAIT_SECONDS", 1)
    with connect(cluster().new_database()) as database, database.write() as other:
        other.execute(text("LOCK TABLE dlos_policies"))
        with pytest.raises(StoreError, match="lock timeout"):
            Policies(database).add({})


def test_postgresql_going_down_is_reported_and_outlived():
    with connect(cluster().new_database()) as database:
        Policies(database).add({"a": 1}, activate=True)
        cluster().stop()
        try:
            with pytest.raises(StoreError, match="refused"):
                database.ping()
        finally:
            cluster().start()
        assert Policies(database).active() == 1


def test_versions_are_stored_whole(database):
    policies = Policies(database)
    added = policies.add({"cutoff": {"refuted": 0.7}}, note="更严\0😀", report={"gain": 0.1})
    assert (added.policy, added.note, added.report) == ({"cutoff": {"refuted": 0.7}}, "更严\0😀", {"gain": 0.1})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(policies.add, [{}] * 8))
    assert [one.version for one in policies.list()] == list(range(9, 0, -1))
    assert policies.get(1) == added and policies.active() is None
    for unknown in (0, 10, 10**30):
        with pytest.raises(NotFoundError):
            policies.activate(unknown)
    with database.write() as connection:
        connection.execute(tables.policies.update().values(document={"format": 2}))
    with pytest.raises(StoreError, match="format 2"):
        policies.get(1)


def test_rollback_walks_back_through_the_activations(database):
    policies = Policies(database)
    for _ in range(3):
        policies.add({})
    for version in (2, 1, 1, None, 3):
        policies.activate(version)
    assert [policies.rollback(), policies.rollback()] == [None, 1]
    policies.activate(3)
    assert [policies.rollback() for _ in range(3)] == [1, 2, None]
    with pytest.raises(InputError, match="no activation"):
        policies.rollback()
    assert [(step.action, step.version) for step in policies.history()[2:4]] == [("rollback", 1), ("activate", 3)]
