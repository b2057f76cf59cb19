"""The errors that DLOS raises on purpose. Each message names the cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class DlosError(Exception):
    """Base class of the errors below."""


class InputError(DlosError, ValueError):
    """A case is malformed or past a limit."""


class ConfigError(DlosError, ValueError):
    """A setting, or a file that a setting names, is wrong."""


class ModelError(DlosError):
    """A model could not be downloaded, built or loaded."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no known `what`, and name the one that was probably meant."""
    names = list(known)
    close = get_close_matches(name.lower(), names, n=1, cutoff=0.45)
    hint = f"did you mean {close[0]!r}?" if close else f"expected one of {', '.join(names)}"
    return f"unknown {what} {name!r}: {hint}"


def describe(error: "ValidationError") -> str:
    """The first fault of a validation error, as `path: cause`."""
    first = error.errors()[0]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
    cause = first["msg"].removeprefix("Value error, ")
    return f"{path.lstrip('.')}: {cause}" if path else cause


def missing_extra(what: str, extra: str) -> ConfigError:
    """The error for a feature whose packages are not installed."""
    return ConfigError(f"{what} needs the {extra!r} extra: install it, as in pip install '.[{extra}]'")


def unknown_format(what: str, found: object, known: int) -> str:
    """Say that something stored has a format that this code cannot read."""
    advice = ": upgrade DLOS" if str(found).isdecimal() and int(str(found)) > known else ""
    return f"{what} has format {found}, and this DLOS reads format {known}{advice}"
