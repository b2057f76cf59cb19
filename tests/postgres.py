"""A private PostgreSQL cluster. Import the fixtures into a test module: `from postgres import postgres_url`."""

import atexit
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest


class Cluster:
    """A cluster on a free loopback port, in a temporary folder. PostgreSQL refuses root, which runs it as `nobody`."""

    def __init__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
        if not found:
            pytest.skip("PostgreSQL is not installed (apt-get install postgresql)")
        self.binaries, self.folder = found[-1].parent, Path(tempfile.mkdtemp(prefix="dlos-postgres-"))
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        password = secrets.token_hex(8)
        (self.folder / "password").write_text(password)
        (self.folder / "password").chmod(0o644)
        self.url = f"postgresql://dlos:{password}@127.0.0.1:{self.port}/postgres"
        self.run("initdb", "-U", "dlos", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        self.start()

    def run(self, program, *arguments):
        command = [self.binaries / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        self.run("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k ''", "start")

    def stop(self):
        self.run("pg_ctl", "-w", "-m", "immediate", "stop")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        """The URL of a new, empty database."""
        import psycopg

        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url.removesuffix('postgres')}{name}"


@cache
def cluster():
    """The one cluster of this run, however many modules import the fixtures."""
    started = Cluster()
    atexit.register(started.remove)
    return started


@pytest.fixture(scope="session")
def postgres_url():
    """A database that lasts for the session. `cluster().new_database()` gives an empty one."""
    return cluster().new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    return f"sqlite:///{tmp_path}/data/dlos.db" if request.param == "sqlite" else cluster().new_database()
