"""Word lists, read from the files in `words/`. Both languages are merged, since text mixes them."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def packaged(package: str, file: str) -> dict[str, Any]:
    """The contents of a TOML file that ships in a package."""
    return tomllib.loads(files(package).joinpath(file).read_text("utf-8"))


def load(name: str) -> dict[str, Any]:
    """The contents of `words/<name>.toml`."""
    return packaged("dlos.text", f"words/{name}.toml")


def entries(key: str) -> list[Any]:
    """What each language has under `key`."""
    return [load(language)[key] for language in ("en", "zh")]


def words(key: str) -> list[str]:
    """A word list in both languages. A file gives it as a list, or as one string split at spaces."""
    return [word for entry in entries(key) for word in (entry.split() if isinstance(entry, str) else entry)]


def numbers(key: str) -> dict[str, int]:
    """A table from a word to its number."""
    return {word: number for entry in entries(key) for word, number in entry.items()}


def meanings(key: str) -> dict[str, str]:
    """A table of word lists, turned round: from each word to the name of its list."""
    return {word: name for entry in entries(key) for name, listed in entry.items() for word in listed}


def positions(key: str) -> dict[str, int]:
    """An ordered list such as the months: from each spelling to its position, from 0."""
    return {word: at for entry in entries(key) for at, names in enumerate(entry) for word in names.split()}


def any_of(options: Iterable[str], whole: bool = True) -> str:
    """A pattern for the longest of the options that matches. Latin words match `whole`, or at their start."""
    # Branching on the first character spares the regex engine from trying every option everywhere.
    branches: dict[str, list[str]] = {}
    for option in sorted(set(options), key=lambda option: (-len(option), option)):
        before = "(?<![a-z].)" if re.match("[a-z](?!')", option) else ""
        after = "(?![a-z])" if whole and re.match("[a-z]", option[-1]) else ""
        branches.setdefault(re.escape(option[0]), []).append(before + re.escape(option[1:]) + after)
    if not branches:
        return "(?:(?!))"
    alternatives = "|".join(f"{first}(?:{'|'.join(rests)})" for first, rests in branches.items())
    return f"(?:(?=[{''.join(branches)}])(?:{alternatives}))"
