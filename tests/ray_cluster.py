"""A Ray cluster of two nodes on loopback. It lives in a process of its own, with its own folder and token."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace


@contextmanager
def two_nodes(cores_each=1, **variables):
    """Yields its `address`, the `env` that a driver needs, its `folder` and the `pid` above all its processes."""
    with tempfile.TemporaryDirectory(prefix="ray") as folder:  # socket paths must be short
        env = os.environ | {"RAY_TMPDIR": folder, "RAY_BACKEND_LOG_LEVEL": "info"} | variables
        command = [sys.executable, __file__, str(cores_each)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=env, cwd=folder, **pipes) as process:
            address, access = json.loads(process.stdout.readline())
            yield SimpleNamespace(address=address, env=os.environ | access, folder=Path(folder), pid=process.pid)


def serve(cores_each):
    from dlos.scale.connect import prepare_environment, without_api_server

    prepare_environment("local")
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        with without_api_server():
            for _ in range(2):
                cluster.add_node(num_cpus=cores_each, include_dashboard=False)
        access = {name: os.environ[name] for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "RAY_TMPDIR")}
        print(json.dumps([cluster.address, access]), flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
