"""Takes the operator's credentials out of all that the upstream sends, as some services quote those they refuse."""

import re
from base64 import b64encode
from collections.abc import AsyncIterator, Iterable

import httpx

_MASK = b"***"
_ORDINARY = re.compile(rb".{,7}|[A-Za-z]{,15}|\d{,15}")
"""A placeholder such as "none" or "anything" is also a word that a reply may use."""
_ERROR = re.compile(rb'"error"\s*:\s*[{["]')
_SHORT = 4


class Mask:
    """Hides a key and what a URL holds in secret. What could be ordinary text is hidden only in errors."""

    def __init__(self, key: bytes, url: httpx.URL) -> None:
        login = b64encode(f"{url.username}:{url.password}".encode()) if url.userinfo else b""
        secrets = list(filter(None, (key, login, (url.password or url.username).encode())))
        self._anywhere = _any_of(secret for secret in secrets if not _ORDINARY.fullmatch(secret))
        self._in_errors = _any_of(filter(None, (*secrets, *url.query.split(b"&"))))

    def header(self, value: bytes) -> bytes:
        return self._anywhere.sub(_MASK, value) if self._anywhere else value

    async def body(self, parts: AsyncIterator[bytes], failed: bool) -> AsyncIterator[bytes]:
        """The body as it comes. With anything to hide it comes in whole lines, so that no secret is cut in two."""
        if not self._in_errors:
            async for part in parts:
                yield part
            return
        async for line in _lines(parts):
            failed = failed or bool(_ERROR.search(line))  # errors also come with status 200, and within streams
            secrets = self._in_errors if failed else self._anywhere
            yield secrets.sub(_MASK, line) if secrets else line


async def _lines(parts: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    line = bytearray()
    async for part in parts:
        for piece in part.splitlines(keepends=True):
            line += piece
            if piece.endswith((b"\n", b"\r")):
                yield bytes(line)
                line.clear()
    yield bytes(line)


def _any_of(secrets: Iterable[bytes]) -> re.Pattern[bytes] | None:
    patterns = [_spellings(secret) for secret in sorted(secrets, key=len, reverse=True)]
    return re.compile(b"|".join(patterns)) if patterns else None


def _spellings(secret: bytes) -> bytes:
    """A pattern for the secret as it is, and with its signs escaped as in JSON or a URL."""

    def escaped(sign: re.Match[bytes]) -> bytes:
        return rb"(?:\\{,3}%b|(?:\\{1,2}u00|%%)(?i:%02x))" % (re.escape(sign[0]), sign[0][0])

    pattern = re.sub(rb"[^A-Za-z\d]", escaped, secret)
    return rb"\b%b\b" % pattern if len(secret) < _SHORT else pattern
