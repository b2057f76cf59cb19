"""The word lists in `words.toml`, as patterns for folded text."""

import re

from dlos.text.lexicon import any_of, packaged

_FILE = packaged("dlos.repair", "words.toml")


def listed(entries: str) -> list[str]:
    return [entry.strip() for entry in entries.split(",")]


def _any(entries: str) -> str:
    return any_of(listed(entries))


def _opener(entries: str) -> re.Pattern[str]:
    """One of the entries, unless it only begins a longer word that is none of them."""
    others = [word for word in listed(_FILE["inside"]["not_link"]) if word not in listed(entries)]
    return re.compile(f"(?!{any_of(others)}){_any(entries)}[ ,，]*")


BOUNDS = _FILE["bounds"]
INSIDE = {name: re.compile(_any(entries)) for name, entries in _FILE["inside"].items()}
OPENERS = {name: _opener(entries) for name, entries in _FILE["openers"].items()}
ENDINGS = {name: tuple(listed(entries)) for name, entries in _FILE["endings"].items()}
CLAUSES = {name: frozenset(listed(entries)) for name, entries in _FILE["clauses"].items()}
