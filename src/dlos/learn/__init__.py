"""The outer loop: fits a policy to feedback, gates it, and keeps its versions. Start at `Learner`."""

from collections.abc import Iterable
from itertools import islice

from dlos.audit import AuditLog, Filter
from dlos.learn.comparison import LISTED, compare, preview
from dlos.learn.gate import propose
from dlos.learn.lessons import Lesson, Lessons
from dlos.learn.reports import Comparison, Preview, Proposal
from dlos.learn.versions import Versions
from dlos.store import Policies

__all__ = ["Learner", "Lesson"]


class Learner:
    """Learns from an audit log, under the settings that the log was opened with."""

    def __init__(self, log: AuditLog) -> None:
        self.log = log
        self.versions = Versions(Policies(log.database), log.settings)

    def propose(
        self,
        source: Filter | Iterable[Lesson] | None = None,
        *,
        budget: float | None = None,
        tables_only: bool = False,
        listed: int = LISTED,
    ) -> Proposal:
        """Propose a change to the active policy, from the log or from other lessons. `versions.keep` stores it."""
        current = self.versions.policy()
        return propose(self._lessons(source), current, budget=budget, tables_only=tables_only, listed=listed)

    def compare(self, before: str, after: str, where: Filter | None = None, *, listed: int = LISTED) -> Comparison:
        """Replay two versions on the log."""
        one, other = (self.versions.policy(name).settings for name in (before, after))
        return compare(self._lessons(where), one, other, listed)

    def preview(self, rewrite_from: float | None, block_from: float | None, limit: int) -> Preview:
        """Replay the newest checks under the active policy with other thresholds."""
        newest = map(Lesson.logged, islice(self.log.samples(newest_first=True), limit))
        return preview(Lessons.of(newest), self.versions.policy().settings, rewrite_from, block_from)

    def _lessons(self, source: Filter | Iterable[Lesson] | None) -> Lessons:
        if source is None or isinstance(source, Filter):
            return Lessons.of(map(Lesson.logged, self.log.samples(source or Filter())))
        return Lessons.of(source)
