"""JSON and server-sent events, as they travel."""

import json
from typing import Any

Json = dict[str, Any]

DONE = b"[DONE]"
KEEP_ALIVE = b":\n\n"


def encode(data: Any) -> bytes:
    """JSON in UTF-8. Half of a surrogate pair stays the escape that it came as."""
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def event(data: Json | bytes) -> bytes:
    return b"data: " + (data if isinstance(data, bytes) else encode(data)) + b"\n\n"


def error_body(code: str, message: str) -> Json:
    return {"error": {"message": message, "type": "server_error", "param": None, "code": code}}


class Events:
    """Reads the data of server-sent events from bytes that may be cut anywhere."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []
        self._after_return = False

    def feed(self, received: bytes) -> list[bytes]:
        """The data of the events that these bytes complete. Empty bytes stand for the end of the stream."""
        fresh = received.removeprefix(b"\n" if self._after_return else b"") if received else b"\n\n"
        self._after_return = received.endswith(b"\r")
        found = []
        for part in fresh.splitlines(keepends=True):
            self._line += part.rstrip(b"\r\n")
            if not part.endswith((b"\r", b"\n")):
                break
            name, _, value = self._line.removeprefix(b"\xef\xbb\xbf").partition(b":")
            if name == b"data":
                self._data.append(bytes(value))
            elif not self._line:
                found.append(b"\n".join(self._data).strip())
                self._data = []
            self._line.clear()
        return [data for data in found if data]
