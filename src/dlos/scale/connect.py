"""Connects to a Ray cluster, or starts a private instance, with nothing reported to anyone."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from dlos.errors import ConfigError, DlosError, missing_extra

_CONNECT_SECONDS = 10


class ClusterError(DlosError):
    """Ray could not be reached, or could not finish the batch."""


def check_address(address: str) -> None:
    """Fail now if Ray is missing or nothing listens at the address. Ray itself would try for minutes."""
    if not find_spec("ray"):
        raise missing_extra("--ray", "ray")
    if address not in ("local", "auto"):
        try:
            socket.create_connection(_host_and_port(address), _CONNECT_SECONDS).close()
        except OSError as error:
            raise ClusterError(f"cannot reach Ray at {address}: {error.strerror or error}") from None


@contextmanager
def connected(address: str, local_cores: int) -> Iterator[None]:
    """Ray reads its variables once, so this comes before any other import of it."""
    prepare_environment(address)
    import ray

    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        try:
            if address == "local":
                with without_api_server():
                    ray.init("local", num_cpus=local_cores, num_gpus=0, include_dashboard=False, **quiet)
            else:
                ray.init(address, **quiet)
        except Exception as error:  # Ray raises built-in errors as well as its own
            raise ClusterError(f"cannot use Ray at {address}: {error}") from error
        yield
    finally:
        ray.shutdown()


def prepare_environment(address: str) -> None:
    """Set the variables that Ray reads, here and in the processes that it starts."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # Ray Data's own actors set off a harmless "error"
    if address == "local":
        # Other users of this machine can reach loopback too, and Ray runs any code that it is sent.
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
        os.environ.setdefault("RAY_worker_niceness", "0")  # by default, any other load starves them
    if address == "local" or (address != "auto" and _is_loopback(_host_and_port(address)[0])):
        # Despite its name, this is what keeps Ray on loopback on Linux too.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


@contextmanager
def without_api_server() -> Iterator[None]:
    """Keeps a head node that starts in this process from starting its API server.

    With the dashboard off, that server only runs the usage reporter, which calls the clouds' metadata
    addresses even when reporting is off. Ray has no option for this.
    """
    from unittest.mock import patch

    with patch("ray._private.services.start_api_server", return_value=("", None)):
        yield


def _host_and_port(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and "@" not in address:
            return parts.hostname, parts.port
    raise ConfigError(
        "--ray takes local, auto, or the head node's HOST:PORT, such as 10.0.0.5:6379. "
        "Ray Data does not run through ray:// or http:// addresses"
    )


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
