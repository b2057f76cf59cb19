"""Rewrites or edits a reply, and checks each result."""

from collections.abc import Callable
from dataclasses import replace

from dlos.case import Case
from dlos.repair.edit import Plan, edit
from dlos.repair.findings import is_repairable
from dlos.repair.plan import Planner, undoes_an_answer
from dlos.repair.result import Method, Repair, fallback
from dlos.repair.rewrite import RewriteError, Rewriter, UnusableError, rewrite
from dlos.settings import Settings
from dlos.text.markup import is_json
from dlos.trace import Trace
from dlos.types import Failure, Span

_EDITS = 3


def _passes(trace: Trace) -> bool:
    return trace.verdict.decision == "PASS" and not trace.verdict.errors


class Attempts:
    """The attempts on one reply. The last trace is that of the text to release."""

    def __init__(self, original: Trace, check: Callable[[Case], Trace], settings: Settings) -> None:
        self.original, self.check, self.settings = original, check, settings
        self.traces = [original]
        self.errors: list[Failure] = []

    def result(self, method: Method) -> Repair:
        text = self._fallback() if method == "fallback" else self.traces[-1].case.output
        return Repair(text=text, method=method, traces=self.traces, errors=self.errors)

    def _fallback(self) -> str:
        reply = self.original.reading.reply
        return fallback(reply.language, self.settings, as_json=is_json(reply.text), like=reply.text)

    def _try(self, text: str) -> Trace:
        self.traces.append(self.check(self.original.case.model_copy(update={"output": text})))
        return self.traces[-1]

    def rewrite(self, rewriter: Rewriter) -> bool:
        """Ask the model, each time with the faults of its last attempt."""
        trace = self.original
        for _ in range(self.settings.repair_attempts):
            try:
                trace = self._try(rewrite(trace, rewriter, self.settings.max_output_chars))
            except RewriteError as error:
                self.errors.append(Failure("rewriter", str(error)))
                if isinstance(error, UnusableError):
                    continue
                return False
            if _passes(trace):
                return True
            trace = trace if is_repairable(trace) else self.original
        return False

    def edit(self, sent: int | None) -> bool:
        """Edit, and go on from each result. If that leads nowhere, start again and only drop."""
        if sent and undoes_an_answer(self.original, sent):
            return False
        planner, correct = Planner(self.original, sent), True
        derived: set[str] = set()
        stale: list[Span] = []
        tried = {self.original.case.output}
        for _ in range(_EDITS):
            trace, plan = planner.trace, planner.plan(stale, correct, again=planner.trace is not self.original)
            # The model is milder on a reply that admits a doubt, so the text must first pass without the note.
            text = _edited(trace, replace(plan, note=""), sent)
            if text is not None and text not in tried:
                tried.add(text)
                derived |= planner.derived
                planner = Planner(self._try(text), sent)
                stale = planner.stale(derived)
                if _passes(planner.trace) and not stale:
                    noted = _edited(trace, plan, sent) or text
                    return noted == text or _passes(self._try(noted))
                if is_repairable(planner.trace):
                    continue
            if not correct:
                break
            planner, correct, derived, stale = Planner(self.original, sent), False, set(), []
        return False


def _edited(trace: Trace, plan: Plan, sent: int | None) -> str | None:
    """The edited reply, or None if it is not fit to be checked."""
    reply = trace.reading.reply
    text = edit(reply, plan)
    if sent is None or is_json(reply.text):
        return text if text and text.startswith(reply.text[: sent or 0]) else None
    released = reply.text[:sent]
    return text if text.startswith(released) and text.strip() != released.strip() else released
