"""Policy versions, as the commands and routes name, show and change them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from dlos.errors import InputError
from dlos.learn.reports import Detail, Difference, Event, Listing, Proposal, Version
from dlos.policy import Policy
from dlos.policy.learned import Learned
from dlos.settings import Settings
from dlos.settings.policy import PolicySettings
from dlos.store import NotFoundError, Policies, PolicyVersion

_NUMBER = re.compile(r"v?([0-9]{1,9})(?:[+ ][0-9a-f]{12})?")  # in a query string, a plus is a space
_FIELDS = set(PolicySettings.model_fields)


class Versions:
    """A version's name is its number, `active`, `default`, or `versions.policy` from a verdict."""

    def __init__(self, store: Policies, settings: Settings) -> None:
        self.store, self.settings = store, settings

    def policy(self, name: str = "active") -> Policy:
        """A version under the user's settings."""
        return self._policy(self._stored(name))

    def list(self) -> Listing:
        active = self.store.active()
        versions = [self._version(stored, active) for stored in (*self.store.list(), None)]
        return Listing(active=active, versions=versions, history=[Event(**asdict(a)) for a in self.store.history()])

    def show(self, name: str = "active") -> Detail:
        stored = self._stored(name)
        policy = self._policy(stored)
        learned = dict(_flat(policy.learned.model_dump(exclude_unset=True)))
        return Detail(
            **dict(self._version(stored, self.store.active())),
            policy=policy.learned.dump(),
            effective=PolicySettings(**policy.settings.model_dump(include=_FIELDS)),
            overridden=[
                d for d in differences(policy.learned, policy.settings) if _find(learned, d.setting) is not None
            ],
            report=Proposal(**stored.report) if stored and stored.report else None,
        )

    def activate(self, name: str) -> Detail:
        self.store.activate(self.policy(name).number)  # reading it first refuses one that this DLOS cannot use
        return self.show()

    def rollback(self) -> Detail:
        self.store.rollback()
        return self.show()

    def keep(self, proposal: Proposal, *, note: str = "", activate: bool = False) -> Proposal:
        """Store a proposal that passed the gate as the next version."""
        if not proposal.accepted:
            raise InputError(f"the proposal did not pass the gate: {'; '.join(proposal.reasons)}")
        if activate and self.store.active() != proposal.base:
            raise InputError("another policy was activated in the meantime, so nothing is changed: learn again")
        stored = self.store.add(proposal.policy, note=note, report=proposal.model_dump(mode="json"), activate=activate)
        return proposal.model_copy(update={"version": stored.version, "applied": activate})

    def _stored(self, name: str) -> PolicyVersion | None:
        name = name.strip().lower()
        if name == "active":
            number = self.store.active()
            return None if number is None else self.store.get(number)
        if name in ("default", Policy(self.settings).version):
            return None
        if not (match := _NUMBER.fullmatch(name)):
            raise NotFoundError(f"there is no policy version {name[:40]!r}: expected a number, 'active' or 'default'")
        return self.store.get(int(match[1]))

    def _policy(self, stored: PolicyVersion | None) -> Policy:
        return Policy(self.settings, Learned.load(stored.policy), stored.version) if stored else Policy(self.settings)

    def _version(self, stored: PolicyVersion | None, active: int | None) -> Version:
        policy = self._policy(stored)
        return Version(
            version=policy.number,
            name=policy.version,
            active=policy.number == active,
            created_at=stored.created_at if stored else None,
            note=stored.note if stored else "The defaults",
            gain=stored.report["gain"] if stored and stored.report else None,
        )


def differences(before: PolicySettings, after: PolicySettings) -> list[Difference]:
    """The settings that differ, named as `--set` names them."""
    old, new = (dict(_flat(settings.model_dump(include=_FIELDS))) for settings in (before, after))
    pairs = (Difference(setting=name, before=_find(old, name), after=_find(new, name)) for name in sorted(old | new))
    return [pair for pair in pairs if pair.before != pair.after]


def _find(flat: Mapping[str, Any], name: str) -> Any:
    """A code's setting holds for each kind that has none of its own."""
    return flat.get(name, flat.get(name.rpartition(".")[0]))


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif not (prefix.count(".") == 2 and name in ("values", "parents")):  # a table's shape is not learned
            yield f"{prefix}{name}", value
