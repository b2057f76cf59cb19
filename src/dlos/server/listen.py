"""Opens the port. It imports little, so that callers can connect while the rest is still loading."""

import ipaddress
import os
import socket

from dlos.errors import ConfigError
from dlos.settings import Settings


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().rstrip(".").rpartition(".")[2] == "localhost"


def listen(settings: Settings) -> socket.socket:
    """A socket that listens where the settings say. Beyond loopback, that takes a key."""
    try:
        found = socket.getaddrinfo(settings.host.strip("[]"), settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise ConfigError(f"cannot listen on {settings.host!r}: it is neither an address nor a known name") from None
    family, *_, address = min(found, key=lambda one: one[0] != socket.AF_INET)
    if not settings.api_key and not is_loopback(str(address[0])):
        raise ConfigError(f"other machines can reach {settings.host}: set DLOS_API_KEY, or listen on 127.0.0.1")
    try:
        listener = socket.create_server(address, family=family, dualstack_ipv6=address[0] == "::")
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise ConfigError(
            f"cannot listen on {settings.host} port {settings.port}: {cause}. See --host and --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio does so only for sockets of its own
    return listener


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
