"""Finds checks by the entry point group `dlos.checks`. The built-in ones register there too."""

from dlos.checks.base import Check
from dlos.errors import ConfigError
from dlos.settings import Settings
from dlos.sources.registry import load_plugins


def load_checks(settings: Settings) -> list[Check]:
    """The checks that the settings name, or every installed one."""
    checks: list[Check] = load_plugins("check", lambda found: found(settings), settings.checks)
    if not checks:
        raise ConfigError("no check is registered: install the dlos package instead of importing its source")
    return checks
