"""The guard: reads a case once, runs the checks on it, and asks the policy."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from dlos.case import Case, parse_case
from dlos.checks.base import Check, Report
from dlos.checks.combine import combine
from dlos.checks.reading import Reading
from dlos.checks.registry import load_checks
from dlos.checks.unread import unread
from dlos.errors import ConfigError, InputError
from dlos.evidence.dossier import read_against, read_case
from dlos.evidence.index import Index
from dlos.models.engine import Engine
from dlos.models.load import load_verifier
from dlos.models.verifier import Verifier
from dlos.policy import Policy
from dlos.regime import Regimes
from dlos.repair import Repair, Rewriter, on_this_loop, repair
from dlos.settings import Settings, load_settings
from dlos.text.reply import read_reply
from dlos.trace import Amend, Trace
from dlos.types import Failure, Scores, Verdict, Versions

Item = TypeVar("Item")
Result = TypeVar("Result")

_log = logging.getLogger("dlos")


class Guard:
    """Checks replies. Make one and share it: it is safe to use from many threads.

    Settings come from keyword arguments, then `DLOS_*` variables, then the `config` file. Pass
    `settings` instead to give them all. `extra_checks` run beside the installed ones. With
    `database_url` set, it follows that database's active policy wherever the settings leave a choice.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        config: str | Path | None = None,
        extra_checks: Iterable[type[Check]] = (),
        **given: Any,
    ) -> None:
        if settings and (config or given):
            raise ConfigError("pass either `settings`, or `config` and single settings, but not both")
        self.settings = settings or load_settings(config, **given)
        self.checks = load_checks(self.settings) + [check(self.settings) for check in extra_checks]
        names = [check.name for check in self.checks]
        if len(set(names)) < len(names):
            raise ConfigError(f"two checks have the same name: {', '.join(names)}")
        self._loaded: tuple[Verifier, str] | None = None
        self._lock = threading.Lock()
        self._regimes = Regimes(self.settings, self.checks)

    @classmethod
    def pinned(cls, policy: Policy) -> Self:
        """A guard with the policy's settings that keeps to this policy, whichever becomes active."""
        guard = cls(policy.given)
        guard._regimes.pin(policy)
        return guard

    @property
    def policy(self) -> Policy:
        """The policy that the next check would use."""
        return self._regimes.current().policy

    @property
    def verifier(self) -> Verifier:
        """The model, as checks see it. The first use loads it."""
        return self._model()[0]

    @property
    def engine(self) -> Engine:
        """What runs the model, and shares out the cores."""
        return self.verifier.engine

    def refresh_policy(self) -> None:
        """Take up the database's active policy now, instead of within two seconds."""
        self._regimes.refresh()

    def prepare(self) -> str:
        """Download, build and load the model now instead of at the first check. Returns its version."""
        for check in self.checks:
            check.prepare()
        return self._model()[1]

    def check(
        self,
        output: str | None,
        context: Mapping[str, Any] | None = None,
        *,
        tool_calls: Sequence[Any] | None = None,
        id: str | int | None = None,
    ) -> Verdict:
        """Check one reply against its context. Raises `InputError` for bad input."""
        return self.check_case({"output": output, "context": context, "tool_calls": tool_calls, "id": id})

    async def acheck(
        self,
        output: str | None,
        context: Mapping[str, Any] | None = None,
        *,
        tool_calls: Sequence[Any] | None = None,
        id: str | int | None = None,
    ) -> Verdict:
        """`check`, without blocking the event loop."""
        import asyncio

        return await asyncio.to_thread(self.check, output, context, tool_calls=tool_calls, id=id)

    def repair(
        self,
        output: str | None,
        context: Mapping[str, Any] | None = None,
        *,
        tool_calls: Sequence[Any] | None = None,
        id: str | int | None = None,
        rewriter: Rewriter | None = None,
    ) -> Repair:
        """Check one reply, and give the text to release: the reply, a repair that passed, or the fallback message.

        `rewriter` takes chat messages and returns a model's answer. It replaces the model in the settings.
        """
        data = {"output": output, "context": context, "tool_calls": tool_calls, "id": id}
        return self.repair_trace(self.trace(parse_case(data, self.settings.limits)), rewriter)

    async def arepair(
        self,
        output: str | None,
        context: Mapping[str, Any] | None = None,
        *,
        tool_calls: Sequence[Any] | None = None,
        id: str | int | None = None,
        rewriter: Rewriter | None = None,
    ) -> Repair:
        """`repair`, without blocking the event loop. `rewriter` may be async."""
        import asyncio

        rewriter = rewriter and on_this_loop(rewriter)
        return await asyncio.to_thread(self.repair, output, context, tool_calls=tool_calls, id=id, rewriter=rewriter)

    def repair_trace(self, trace: Trace, rewriter: Rewriter | None = None, *, sent: int | None = None) -> Repair:
        """Repair a reply that has been checked. A JSON reply stays JSON, and so does its fallback.

        For a piece of a stream, give `sent`: how many characters at the start of the checked text the user already
        has (0 for none). They stay as they are, and all the rest may be dropped. `Repair.text` starts with them,
        unless it is the fallback message. A piece is only edited, never sent to a rewriting model.
        """
        index = trace.reading.index
        return repair(trace, lambda case: self.trace(self.read(case, index)), self.settings, rewriter, sent)

    def check_many(self, cases: Iterable[Mapping[str, Any]]) -> list[Verdict]:
        """Check cases on all cores. The verdicts are in the cases' order."""

        def one(numbered: tuple[int, Mapping[str, Any]]) -> Verdict:
            try:
                return self.check_case(numbered[1])
            except InputError as error:
                raise InputError(f"cases[{numbered[0]}]: {error}") from None

        return list(self.map(one, enumerate(cases)))

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Map `work` over the items on all cores, in order, holding only a few at a time."""
        engine = self.engine
        running: deque[Future[Result]] = deque()
        with engine.busy(), ThreadPoolExecutor(engine.cores, "dlos-batch") as pool:
            for item in items:
                running.append(pool.submit(work, item))
                while running and (running[0].done() or len(running) > 4 * engine.cores):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def check_case(self, data: Mapping[str, Any]) -> Verdict:
        """Check a case: a dict with `output`, and optionally `context`, `tool_calls` and `id`."""
        return self.trace(parse_case(data, self.settings.limits)).verdict

    def trace(self, case: Case | Reading, amend: Amend | None = None) -> Trace:
        """Check a parsed case, or one that has been read, and keep what led to the verdict."""
        self._model()  # loading the model is not the case's time
        started = time.perf_counter()
        reading = case if isinstance(case, Reading) else self.read(case)
        found = self.examine(reading)
        reports = combine(amend(reading, found) if amend else found)
        verdict = self._verdict(reading, reports)
        return Trace(reading, reports, replace(verdict, ms=round((time.perf_counter() - started) * 1000, 1)))

    def read(self, case: Case, index: Index | None = None) -> Reading:
        """The first step of a check: read the reply and, unless an earlier reading's `index` has it, the context."""
        dossier = read_against(read_reply(case.output), index) if index else read_case(case, self.settings.limits)
        return Reading(case, dossier, self.verifier)

    def examine(self, reading: Reading) -> dict[str, Report]:
        """The second step: run the checks side by side. Returns each one's report by its name."""
        # Threads that last only for the call leave nothing behind that a fork would break.
        with ThreadPoolExecutor(len(self.checks), "dlos-check") as pool:
            running = {check.name: pool.submit(_run, check, reading) for check in self._regimes.of(reading).checks}
        return {name: future.result() for name, future in running.items()}

    def decide(self, reading: Reading, reports: Mapping[str, Report]) -> Verdict:
        """The last step: reconcile the reports and apply the policy."""
        return self._verdict(reading, combine(reports))

    def _verdict(self, reading: Reading, reports: Mapping[str, Report]) -> Verdict:
        candidates = [(name, candidate) for name, report in reports.items() for candidate in report.candidates]
        claims = [claim for report in reports.values() for claim in report.claims]
        errors = [error for report in reports.values() for error in report.errors]
        errors += unread(reading, (candidate for _, candidate in candidates))
        scores = self._scores(reports)
        policy = self._regimes.of(reading).policy
        ruling = policy.rule(reading.case.output, candidates, scores, claims, failed=bool(errors))
        return Verdict(
            id=reading.case.id,
            decision=ruling.decision,
            hri=ruling.hri,
            scores=scores,
            findings=ruling.findings,
            claims=claims,
            state={name: value for report in reports.values() for name, value in report.state.items()},
            errors=errors,
            versions=Versions(policy.version, self._model()[1]),
            ms=0.0,
        )

    def _model(self) -> tuple[Verifier, str]:
        with self._lock:
            self._loaded = self._loaded or load_verifier(self.settings)
            return self._loaded

    def _scores(self, reports: Mapping[str, Report]) -> Scores:
        lowest: dict[str, float] = {}
        for check in self.checks:
            if check.name in reports and (score := check.score(reports[check.name])) is not None:
                lowest[check.dimension] = min(round(score, 4), lowest.get(check.dimension, 1.0))
        return Scores(**lowest)


def _run(check: Check, reading: Reading) -> Report:
    try:
        return check.run(reading)
    except InputError:
        raise
    except Exception as error:  # a broken check must show in the verdict, and must not hide the others
        _log.debug("The %s check failed", check.name, exc_info=True)
        return Report(errors=[Failure(check.name, f"{type(error).__name__}: {error}")])
