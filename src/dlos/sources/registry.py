"""Finds sources by the entry point group `dlos.sources`. The built-in ones register there too."""

from collections.abc import Callable, Collection
from importlib.metadata import entry_points
from typing import Any, TypeVar

from dlos.errors import ConfigError, DlosError, unknown
from dlos.settings import Settings
from dlos.sources.base import Source

Plugin = TypeVar("Plugin")


def load_sources(settings: Settings) -> list[Source]:
    """The sources that the settings turn on, the cheapest first."""
    made: list[Source | None] = load_plugins("source", lambda found: found.configured(settings))
    return sorted((source for source in made if source is not None), key=lambda source: source.cost)


def load_plugins(kind: str, make: Callable[[Any], Plugin], names: Collection[str] | None = None) -> list[Plugin]:
    """What `make` makes of each class in the group `dlos.<kind>s`, or of those named, in order of name."""
    installed = {point.name: point for point in entry_points(group=f"dlos.{kind}s")}
    made = []
    for name in sorted(set(names or installed)):
        if name not in installed:
            raise ConfigError(unknown(kind, name, installed))
        try:
            made.append(make(installed[name].load()))
        except DlosError:
            raise
        except Exception as error:
            raise ConfigError(f"the {kind} {name!r} could not be loaded: {error!r}") from error
    return made
