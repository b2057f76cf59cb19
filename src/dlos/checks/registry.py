"""Finds checks by the entry point group `dlos.checks`. The built-in ones register there too."""

from importlib.metadata import entry_points

from dlos.checks.base import Check
from dlos.errors import ConfigError, DlosError, unknown
from dlos.settings import Settings


def load_checks(settings: Settings) -> list[Check]:
    """The checks that the settings name, or every installed one."""
    installed = {point.name: point for point in entry_points(group="dlos.checks")}
    if not installed:
        raise ConfigError("no check is registered: install the dlos package instead of importing its source")
    checks = []
    for name in sorted(set(settings.checks or installed)):
        if name not in installed:
            raise ConfigError(unknown("check", name, installed))
        try:
            checks.append(installed[name].load()(settings))
        except DlosError:
            raise
        except Exception as error:
            raise ConfigError(f"the check {name!r} could not be loaded: {error!r}") from error
    return checks
