"""The messages of findings, in the reply's language."""

import tomllib
from functools import cache
from importlib.resources import files

from dlos.types import Language


@cache
def _table(package: str) -> dict[str, dict[str, str]]:
    return tomllib.loads(files(package).joinpath("messages.toml").read_text("utf-8"))


def say(key: str, language: Language, package: str = "dlos.checks", /, **details: object) -> str:
    """The message under `key` in the package's `messages.toml`, with the details filled in."""
    return _table(package)[key][language].format(**details)
