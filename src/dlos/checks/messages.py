"""The messages of findings, in the reply's language."""

from dlos.text.lexicon import packaged
from dlos.types import Language


def say(key: str, language: Language, package: str = "dlos.checks", /, **details: object) -> str:
    """The message under `key` in the package's `messages.toml`, with the details filled in."""
    template: str = packaged(package, "messages.toml")[key][language]
    return template.format(**details)
