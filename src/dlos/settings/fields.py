"""Types of the settings that reach other services."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr


def _address(url: SecretStr) -> SecretStr:
    written = url.get_secret_value().strip()
    try:
        parts = urlsplit(written)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ValueError("expected a URL that starts with http:// or https://")
    return SecretStr(written)


def _header(text: str) -> str:
    text = text.strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("expected one line of ASCII text")
    return text


# A URL may hold a password or a token.
Url = Annotated[SecretStr, AfterValidator(_address)]
Key = Annotated[SecretStr, AfterValidator(lambda key: SecretStr(_header(key.get_secret_value())))]
Header = Annotated[str, AfterValidator(_header)]
