"""Which policy a guard decides by, and the checks that go with it."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from dlos.checks.base import Check
from dlos.checks.reading import Reading
from dlos.policy import Policy
from dlos.policy.active import Following
from dlos.policy.learned import Learned
from dlos.settings import Settings

if TYPE_CHECKING:
    from dlos.store import Policies


class Regime(NamedTuple):
    """A policy, and the checks with its state tables."""

    policy: Policy
    checks: list[Check]


class Regimes:
    """The regime of the settings or, with `database_url`, of that database's active policy."""

    def __init__(self, settings: Settings, checks: list[Check]) -> None:
        self._unlearned = self._fixed = Regime(Policy(settings), checks)
        self._following: Following[Regime] | None = None
        self._in_use: WeakKeyDictionary[Reading, Regime] = WeakKeyDictionary()
        if settings.database_url:
            from dlos.store import Database, Policies

            self._following = Following(self._unlearned, partial(self._active, Policies(Database(settings))))

    def current(self) -> Regime:
        return self._following.get() if self._following else self._fixed

    def of(self, reading: Reading) -> Regime:
        """Every step of one reading uses the same policy version."""
        if not self._following:
            return self._fixed
        return self._in_use.get(reading) or self._in_use.setdefault(reading, self._following.get())

    def refresh(self) -> None:
        if self._following:
            self._following.refresh()

    def pin(self, policy: Policy) -> None:
        self._fixed, self._following = self._under(policy), None

    def _under(self, policy: Policy) -> Regime:
        from dlos.checks.state import StateCheck

        tables, checks = policy.learned.state_tables, self._unlearned.checks
        return Regime(policy, [c.with_learned(tables) if isinstance(c, StateCheck) else c for c in checks])

    def _active(self, policies: "Policies", last: Regime) -> Regime:
        try:
            number = policies.active()
            if number == last.policy.number:
                return last
            if number is None:
                return self._unlearned
            learned = Learned.load(policies.get(number).policy)
        finally:
            policies.database.close()  # so a guard needs no closing, and a fork inherits no connection
        return self._under(Policy(self._unlearned.policy.given, learned, number))
