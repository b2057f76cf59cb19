"""Checks and repairs any number of replies to one question."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, Self

from dlos.case import Case, parse_case, whole_characters
from dlos.checks.base import Report
from dlos.checks.reading import Reading
from dlos.errors import DlosError
from dlos.evidence.dossier import read_against
from dlos.evidence.index import Index
from dlos.guard import Guard
from dlos.models.verifier import Verifier
from dlos.proxy.messages import Question, Said, content_of
from dlos.proxy.wire import Json
from dlos.record import build_record
from dlos.repair import Repair, fallback, repair
from dlos.text.markup import is_json, prose
from dlos.text.reply import read_reply
from dlos.text.script import language_of
from dlos.trace import Amend, Reports, Trace
from dlos.types import Failure

_SAMPLE = 1000

_log = logging.getLogger("dlos")


def failed(message: str) -> Reports:
    """A failure as a report, so that `on_error` decides on it."""
    return {"proxy": Report(errors=[Failure("proxy", message)])}


def cause_of(error: Exception) -> str:
    """Fit for a log. Only our own messages are sure to quote neither a reply nor a key."""
    return str(error) if isinstance(error, DlosError) else f"unexpected {type(error).__name__}"


def _untranscribed(reading: Reading, reports: Reports) -> Reports:
    return reports | failed("the reply has audio without a transcript")


def _shape(value: Any, path: tuple[str, ...] = ()) -> Iterator[object]:
    """The keys or the type at each path. An array's items share theirs."""
    yield path, frozenset(value) if isinstance(value, dict) else float if type(value) is int else type(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _shape(item, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from _shape(item, (*path, "[]"))


class Checker:
    """Reads the question's context only once. Its methods block, and raise nothing: the reply is paid for by now."""

    def __init__(self, guard: Guard, question: Question) -> None:
        self.guard, self.question = guard, question
        self._setting: dict[str, Any] = {"context": question.context, "conversation_id": question.conversation_id}
        self._index = cache(lambda: Index(build_record(question.context, guard.settings.limits)))
        self._amend: Amend | None = None
        self._verifier = guard.verifier

    def amended(self, amend: Amend, verifier: Verifier | None = None) -> Self:
        """A checker of the same question whose reports are amended, and which may ask another verifier."""
        other = copy(self)
        other._amend, other._verifier = amend, verifier or self._verifier
        return other

    def prepare(self) -> None:
        """Read the context now, while the upstream is still thinking."""
        with suppress(Exception):  # the first check meets it again, and reports it
            self._index()

    def check_said(self, said: Said, text: str | None = None) -> Trace:
        """Check all that a choice says, perhaps with another text."""
        checker = self.amended(_untranscribed) if said.unreadable else self
        return checker.check(said.text if text is None else text, said.tool_calls())

    def check(self, text: str, calls: Sequence[Json] = ()) -> Trace:
        """Check a reply. One that cannot be checked, as it is past a limit, gets a verdict with an error."""
        try:
            case = parse_case({"output": text, "tool_calls": calls}, self.guard.settings.limits)
            dossier = read_against(read_reply(case.output), self._index())
            reading = Reading(case.model_copy(update=self._setting), dossier, self._verifier)
            return self.guard.trace(reading, self._amend)
        except Exception as error:
            _log.warning("A reply could not be checked: %s", cause_of(error))
            return self._unchecked(whole_characters(text), cause_of(error))

    def repair(self, trace: Trace, sent: int | None = None) -> Repair:
        """As `Guard.repair_trace`. What replaces a reply in JSON mode is JSON, whatever the reply was."""
        try:
            mended = repair(trace, self._check_attempt, self.guard.settings, sent=sent)
            if mended.method == "unchanged" or (mended.method != "fallback" and self._fits(mended.text, trace)):
                return mended
        except Exception as error:
            _log.warning("A reply could not be repaired: %s", cause_of(error))
            return self.refuse(trace)
        return replace(
            mended, text=self.fallback(trace, as_json=not sent and is_json(trace.case.output)), method="fallback"
        )

    def refuse(self, trace: Trace) -> Repair:
        """The reply if it passed, and else the fallback message."""
        if trace.verdict.decision == "PASS":
            return Repair(text=trace.case.output, method="unchanged", traces=[trace])
        return Repair(text=self.fallback(trace), method="fallback", traces=[trace])

    def fallback(self, trace: Trace, as_json: bool = False) -> str:
        """The fallback message, in the reply's language or, if it only calls tools, the user's."""
        settings, sample = self.guard.settings, trace.reading.reply.text
        asked = [message.content for message in self.question.context.history if message.role == "user"]
        if asked and not trace.reading.reply.claims:
            sample = content_of({"content": asked[-1]})[-_SAMPLE:]
        return fallback(language_of(prose(sample)), settings, as_json=as_json or self.question.wants_json, like=sample)

    def _fits(self, text: str, original: Trace) -> bool:
        """Whether a repair has the form that was asked for. Under a schema, that is the original's keys and types."""
        if not self.question.wants_json:
            return True
        if self.question.has_schema and is_json(text) and is_json(original.case.output):
            return set(_shape(json.loads(text))) <= set(_shape(json.loads(original.case.output)))
        return is_json(text)

    def _check_attempt(self, case: Case) -> Trace:
        return self.check(case.output, [call.model_dump() for call in case.tool_calls])

    def _unchecked(self, text: str, cause: str) -> Trace:
        reading = self.guard.read(Case.model_construct(output=text[:_SAMPLE]))
        reading.case = Case.model_construct(output=text, **self._setting)
        return Trace(reading, failed(cause), self.guard.decide(reading, failed(cause)))
