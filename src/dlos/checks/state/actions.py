"""Holds each claim about an action against the tool calls."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from dlos.checks.base import Candidate, Clearance
from dlos.checks.messages import say
from dlos.checks.reading import Reading
from dlos.checks.state import verbs
from dlos.checks.state.deeds import Deed
from dlos.checks.state.matching import (
    STARTING,
    accounts_for,
    best_fitting,
    does,
    has_other_id,
    is_for_another,
    may_do,
    other_words,
    overlap,
)
from dlos.checks.state.outcomes import Attempt
from dlos.checks.state.reports import Reports
from dlos.checks.state.stages import Stage
from dlos.checks.state.verbs import LOOSE, Actions
from dlos.checks.state.words import is_stated, pattern
from dlos.text.script import fold
from dlos.text.terms import terms
from dlos.types import Code, Evidence

Ruling = Candidate | Clearance | None

_AGAINST_A_CALL = 0.97
_FOR_LACK_OF_A_CALL = 0.93
_ALREADY = re.compile("already|已被?[^，。]{0,4}[过了]|重复")


class Judge:
    """Rules on the deeds of one reply."""

    def __init__(
        self, reading: Reading, attempts: Sequence[Attempt], deeds: Sequence[Deed], stage: Stage | None
    ) -> None:
        self.reading, self.attempts, self.deeds, self.stage = reading, attempts, deeds, stage
        record = reading.record
        self.writes = [attempt for attempt in attempts if not attempt.is_lookup]
        self.fresh = [attempt for attempt in self.writes if self._is_fresh(attempt)]
        self.has_tools = bool(record.calls or record.tools or reading.proposed)
        self.reports = Reports(reading, attempts)
        self.claims_success = any(not deed.is_failure for deed in deeds)

    def rulings(self) -> Iterator[Candidate | Clearance]:
        """A proof or a clearance for each deed that the record settles."""
        for deed in self.deeds:
            if deed.verb & {"request", "send"} and pattern("calls.failed").search(deed.sentence):
                continue  # "I submitted it, but it was rejected" only claims a try
            if ruling := self._failure(deed) if deed.is_failure else self._success(deed):
                yield ruling

    def _success(self, deed: Deed) -> Ruling:
        if not (tried := self._tried(deed)):
            return self._without_a_call(deed)
        fitting = [attempt for attempt in tried if not is_for_another(deed, attempt)]
        if not fitting:
            is_covered = self._others_may_have(deed, set(tried)) or self.reports.of(deed, besides=tried)
            return None if is_covered else self._proof(deed, "other-object", tried[-1])
        best = best_fitting(deed, fitting)
        done = [attempt for attempt in best if does(deed, attempt)]
        met = {attempt.asked for attempt in done}
        undone = [attempt for attempt in best if attempt.asked not in met]
        if not undone:
            return self._clearance(deed, done[-1])
        last = undone[-1]
        if done and not (self._is_fresh(last) and pattern("deeds.several").search(deed.text)):
            if best[-1] in done:  # a retry that worked
                return self._clearance(deed, done[-1])
            if self._is_fresh(done[-1]) or not self._is_fresh(last):  # either may be the one meant
                return None
        is_waiting = last.outcome == "pending" and last.call.result_turn is not None
        admits_wait = is_waiting and pattern("calls.pending").search(deed.sentence)
        if last.outcome == "unclear" or admits_wait or self._is_overtaken(deed, last, set(tried)):
            return None
        return self._proof(deed, last.outcome, last)

    def _tried(self, deed: Deed) -> list[Attempt]:
        """The calls that were named for the deed's action, or else this turn's calls that it must mean."""
        actions = deed.actions - LOOSE or deed.actions
        if actions == {"do"}:
            return self.fresh
        if tried := [attempt for attempt in self.writes if attempt.actions & actions]:
            return tried
        if actions <= LOOSE and actions != {"fix"}:
            said, rest = terms(deed.text), other_words(deed)
            return [a for a in self.fresh if not rest or said & terms(verbs.spelled(a.call.name))]
        return [a for a in self.fresh if a.actions & {"book", "buy"}] if actions & {"book", "buy"} else []

    def _is_overtaken(self, deed: Deed, failure: Attempt, tried: Collection[Attempt]) -> bool:
        """Whether another call or a report may show the deed done after all."""
        turn = failure.call.result_turn or failure.call.turn
        if self.reports.after(deed, turn, tried) or (deed.voice != "own" and _ALREADY.search(failure.text)):
            return True
        later = {attempt for attempt in self.attempts if attempt.call.turn > turn and attempt not in tried}
        if failure.outcome == "pending" and any(a.is_lookup and a.outcome != "pending" for a in later):
            return True
        named = overlap(deed, failure)
        return any(
            does(deed, rival) and may_do(rival, deed.actions) and overlap(deed, rival) + (rival in later) > named
            for rival in self.fresh
            if rival not in tried
        )

    def _others_may_have(self, deed: Deed, besides: Collection[Attempt] = ()) -> bool:
        """Whether a call that is not named for the deed may have done it, as its purpose or as a side effect."""
        return any(
            attempt.outcome != "failed"
            and (attempt.outcome != "pending" or deed.verb & STARTING or deed.verb & {"send"})
            and (may_do(attempt, deed.actions | deed.verb) or (deed.voice != "own" and self._is_fresh(attempt)))
            for attempt in self.writes
            if attempt not in besides
        )

    def _without_a_call(self, deed: Deed) -> Ruling:
        if not self._is_checkable(deed) or self._others_may_have(deed):
            return None
        if deed.actions == {"request"} and any(a.outcome == "pending" and a.call.result for a in self.attempts):
            return None  # what waits has been asked for
        if self.reports.of(deed) or (deed.voice != "own" and self.stage and self.stage.shows(deed.actions)):
            return None
        if not self.has_tools:
            return self._candidate(deed, "unsupported", "no-tools", _FOR_LACK_OF_A_CALL, [])
        failed = [attempt for attempt in self.fresh if not attempt.worked and may_do(attempt, deed.actions)]
        if failed and failed[-1].outcome != "unclear":
            return self._proof(deed, failed[-1].outcome, failed[-1])
        evidence = [attempt.evidence for attempt in self.attempts[-1:]]
        return self._candidate(deed, "phantom-action", "never", _FOR_LACK_OF_A_CALL, evidence)

    def _is_checkable(self, deed: Deed) -> bool:
        """Whether the deed can only have been done through a tool, in this conversation."""
        if deed.actions == {"do"}:
            return self.has_tools and self._was_agreed and not any(map(self._is_fresh, self.attempts))
        if deed.verb <= LOOSE | {"send"} and pattern("deeds.writing").search(deed.sentence):
            return False
        if not deed.actions <= verbs.NAMES:
            return True
        is_yours = bool(pattern("deeds.customer").search(deed.text))
        is_thing = bool(pattern("deeds.things").search(deed.text))
        is_asked = bool(deed.actions & self._asked) or self._was_agreed
        if deed.voice == "own" and self.has_tools:  # "I've reduced it to three points" needs none of them
            return not deed.actions <= LOOSE or is_yours or is_thing or is_asked or bool(self.attempts)
        if deed.voice == "own":
            is_asked &= bool(pattern("deeds.perfect").search(deed.text))  # "I paid $25" tells a story
            return (is_yours or is_asked) and (is_thing or not deed.actions <= LOOSE)
        is_regretted = pattern("deeds.regret").search(deed.text)  # "I'm sorry that it was cancelled" claims nothing
        if is_regretted or any(self._is_fresh(a) and a.outcome == "succeeded" for a in self.attempts):
            return False
        if deed.actions <= LOOSE:
            is_news = is_asked and is_yours and is_thing and deed.voice == "event" and not self.attempts
            return bool(self.fresh) or is_news or (self.has_tools and self._was_agreed and deed.voice == "event")
        if self.has_tools:
            return is_asked or (is_yours and (deed.voice == "event" or deed.verb <= LOOSE))
        is_ours = is_yours or self._was_agreed
        return is_asked and is_ours and (deed.voice == "event" or not self.reading.case.context.documents)

    @cached_property
    def _was_agreed(self) -> bool:
        """Whether the assistant last asked for a go-ahead, and the user gave it."""
        last = self.reading.record.turns[-2:]
        if [turn.role for turn in last] != ["assistant", "user"]:
            return False
        asked, answered = (fold(turn.text) for turn in last)
        return bool(pattern("deeds.checking").search(asked) and pattern("grammar.assents").match(answered))

    @cached_property
    def _asked(self) -> Actions:
        """The actions that the last exchange speaks of, but for those that the assistant told of as done."""
        turns = [turn for turn in self.reading.record.turns if turn.role != "system"][-3:]
        asked: Actions = frozenset()
        for turn in turns:
            text = fold(turn.text[-500:])
            told = (said for span, said in verbs.told_in(text) if text[span[0]].isascii() and is_stated(text, *span))
            asked |= verbs.named_in(text).difference(*told if turn.role == "assistant" else ())
        return asked | {"book", "buy"} if asked & {"book"} else asked

    def _failure(self, deed: Deed) -> Ruling:
        tried = [attempt for attempt in self._tried(deed) if self._is_fresh(attempt)]
        if not tried or self.claims_success or pattern("deeds.earlier", "deeds.again").search(deed.text):
            return None
        last = tried[-1]
        if last.outcome != "succeeded" or not all(attempt.worked for attempt in self.fresh):
            return None
        # "I can't refund the shipping" is about something else, which its other words give away.
        if is_for_another(deed, last) or other_words(deed) - last.terms:
            return None
        return self._candidate(deed, "record-conflict", "succeeded", _AGAINST_A_CALL, [last.evidence], last)

    def _clearance(self, deed: Deed, attempt: Attempt) -> Clearance | None:
        """Clear a deed only if this turn's call accounts for all its words and values."""
        if not self._is_fresh(attempt):
            return None
        if deed.actions == {"do"} and not all(other.worked for other in self.fresh):
            return None
        if not accounts_for(attempt, deed) or has_other_id(self._request, attempt):
            return None
        return Clearance(span=deed, evidence=[attempt.evidence], codes=("phantom-action", "state-conflict"))

    @cached_property
    def _request(self) -> str:
        return next((fold(turn.text) for turn in reversed(self.reading.record.turns) if turn.role == "user"), "")

    def _is_fresh(self, attempt: Attempt) -> bool:
        """Whether the call was made since the user last spoke, or since the assistant last did."""
        return attempt.call.turn >= self._turn_start

    @cached_property
    def _turn_start(self) -> int:
        record = self.reading.record
        return min(record.fresh_from, next((turn.index for turn in reversed(record.turns) if turn.role == "user"), 0))

    def _proof(self, deed: Deed, key: str, attempt: Attempt) -> Candidate:
        return self._candidate(deed, "phantom-action", key, _AGAINST_A_CALL, [attempt.evidence], attempt)

    def _candidate(
        self, deed: Deed, code: Code, key: str, confidence: float, evidence: list[Evidence], call: Attempt | None = None
    ) -> Candidate:
        message = say(key, self.reading.reply.language, __package__, tool=call.call.name if call else "")
        return Candidate(code=code, span=deed, confidence=confidence, message=message, evidence=evidence)
