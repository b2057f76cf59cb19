"""What decides a batch's verdicts, fixed at its start, so that workers and later runs can match it."""

import hashlib
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dlos.guard import Guard
from dlos.policy import Policy
from dlos.rows import reading
from dlos.settings import Settings
from dlos.settings.policy import PolicySettings
from dlos.settings.proxy import ProxySettings
from dlos.settings.repair import RepairSettings
from dlos.settings.server import ServerSettings
from dlos.settings.storage import StorageSettings

Stamp = dict[str, str]
"""A version or a digest for each thing that verdicts depend on, by a name that a message can use."""

_UNUSED = {
    name for group in (ProxySettings, RepairSettings, ServerSettings, StorageSettings) for name in group.model_fields
}
_IN_VERSIONS = {"model", "revision", "adapter", "precision", *PolicySettings.model_fields}
_NO_BEARING = {"threads", "cache_dir", "contact", "remote_timeout", "remote_rate", "remote_cache_seconds"}


class Job:
    """The settings that the user gave and the policy that is active now. It travels by pickle.

    It holds no database address and no key that a check does not use.
    """

    def __init__(self, policy: Policy) -> None:
        given = policy.given
        self._given = {name: _anchored(name, getattr(given, name)) for name in given.model_fields_set - _UNUSED}
        self._learned, self._number = policy.learned, policy.number

    def guard(self, threads: int | None = None) -> Guard:
        """A guard that follows neither a database nor this process's `DLOS_*` variables."""
        given: dict[str, Any] = self._given | ({"threads": threads} if threads else {})
        settings = Settings.model_construct(**given)
        return Guard.pinned(Policy(settings, None if self._number is None else self._learned, self._number))


def _anchored(name: str, value: Any) -> Any:
    """A path as an absolute one, since a worker has another working folder."""
    if isinstance(value, Path):
        return value.expanduser().absolute()
    if name in ("model", "adapter", "embedder") and isinstance(value, str) and value not in ("full", "small", "none"):
        path = Path(value).expanduser()
        return str(path.absolute()) if path.exists() else value
    return value


def stamp(guard: Guard) -> Stamp:
    """The stamp of a guard's verdicts. Loads its model."""
    settings = guard.settings
    found = {
        "the DLOS version": version("dlos"),
        "the model": guard.prepare(),
        "the policy": guard.policy.version,
        "the set of checks": " ".join(check.name for check in guard.checks),
    }
    for name in settings.model_fields_set - _UNUSED - _IN_VERSIONS - _NO_BEARING:
        value = getattr(settings, name)
        if value != Settings.model_fields[name].default:
            # A secret prints as asterisks, so nothing here derives from it.
            is_file = isinstance(value, Path) and value.is_file()
            found[f"the setting `{name}`"] = digest_files([value]) if is_file else _digest(str(value))
    return found


def differences(one: Mapping[str, str], other: Mapping[str, str]) -> str:
    """What two stamps disagree on, in words; empty if nothing."""
    return " and ".join(name for name in sorted({*one, *other}) if one.get(name) != other.get(name))


def digest_files(paths: Iterable[Path]) -> str:
    digests = []
    for path in paths:
        with reading(path), path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return _digest(" ".join(digests))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
