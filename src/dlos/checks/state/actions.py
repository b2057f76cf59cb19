"""Holds each claim about an action against the tool calls."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from dlos.checks.base import Candidate, Clearance
from dlos.checks.messages import say
from dlos.checks.reading import Reading
from dlos.checks.state import verbs
from dlos.checks.state.deeds import Deed
from dlos.checks.state.outcomes import Attempt
from dlos.checks.state.reports import Reports
from dlos.checks.state.verbs import LOOSE, NEAR, Actions
from dlos.checks.state.words import listed, pattern
from dlos.evidence.align import by_claim
from dlos.text.script import fold
from dlos.text.terms import is_character, terms
from dlos.types import Code, Evidence

Ruling = Candidate | Clearance | None

_AGAINST_A_CALL = 0.97
_FOR_LACK_OF_A_CALL = 0.93
_ID = re.compile(r"(?<![a-z\d$£€¥.,:/-])(?:[a-z]{1,4}-?\d{3,}|\d{4,})(?![a-z\d元块年]|[.,:/-]\d)")
_SHAPE = str.maketrans("123456789", "0" * 9)
_IDLE = terms(" ".join(listed("deeds.fillers", "deeds.could_not", "deeds.cannot", "deeds.fell_through")))
_STARTING = frozenset({"request", "create", "buy", "escalate"})
"""Actions that are done once something is pending."""
_COMPARED = 32


class Judge:
    """Rules on the deeds of one reply."""

    def __init__(self, reading: Reading, attempts: Sequence[Attempt], deeds: Sequence[Deed]) -> None:
        self.reading, self.attempts, self.deeds = reading, attempts, deeds
        record = reading.record
        self.writes = [attempt for attempt in attempts if not attempt.is_lookup]
        self.fresh = [attempt for attempt in self.writes if self._is_fresh(attempt)]
        self.has_tools = bool(record.calls or record.tools or reading.proposed)
        self.reports = Reports(reading, attempts)
        self.aligned = by_claim(reading.alignments)
        self.claims_success = any(not deed.is_failure for deed in deeds)

    def rulings(self) -> Iterator[Candidate | Clearance]:
        """A proof or a clearance for each deed that the record settles."""
        for deed in self.deeds:
            if ruling := self._failure(deed) if deed.is_failure else self._success(deed):
                yield ruling

    def _success(self, deed: Deed) -> Ruling:
        if not (tried := self._tried(deed)):
            return self._without_a_call(deed)
        fitting = [attempt for attempt in tried if not _is_for_another(deed, attempt)]
        if not fitting:
            if deed.voice != "own" and self.reports.of(deed.actions, besides=tried):
                return None
            return self._proof(deed, "other-object", tried[-1]) if not self._others_may_have(deed, tried) else None
        best = _best(deed, fitting)
        done = [attempt for attempt in best if _does(deed, attempt)]
        last = best[-1]
        if last in done:
            retried = all(attempt in done or attempt.call.arguments == last.call.arguments for attempt in best)
            return self._clearance(deed, last) if retried or len(best) == len(fitting) == 2 else None
        # An older success may be the one meant, unless the failure is this turn's news about something else.
        if any(a.call.arguments == last.call.arguments or self._is_fresh(a) or not self._is_fresh(last) for a in done):
            return None
        admits_wait = last.outcome == "pending" and pattern("calls.pending").search(deed.sentence)
        if last.outcome == "unclear" or admits_wait or self._is_overtaken(deed, last):
            return None
        return self._proof(deed, last.outcome, last)

    def _tried(self, deed: Deed) -> list[Attempt]:
        """The calls that were for the deed's action, or else this turn's calls that may have been."""
        actions = deed.actions - LOOSE or deed.actions
        if actions != {"do"} and (tried := [attempt for attempt in self.writes if attempt.actions & actions]):
            return tried
        if actions == {"do"}:
            return self.fresh
        return [a for a in self.fresh if a.actions & {"book", "buy"}] if actions & {"book", "buy"} else []

    def _is_overtaken(self, deed: Deed, failure: Attempt) -> bool:
        """Whether another call or a later report may show the deed done after all."""
        turn = failure.call.result_turn or failure.call.turn
        if self.reports.of(deed.actions, after=turn if deed.voice == "own" else -2, besides=[failure], firm=True):
            return True
        later = [a for a in self.attempts if a.call.turn > turn and a.outcome == "succeeded"]
        if failure.outcome == "pending" and any(attempt.is_lookup for attempt in later):
            return True
        rivals = [a for a in self.fresh if _does(deed, a) and not a.actions & (failure.actions - LOOSE)]
        named = _overlap(deed, failure)
        return any(_may_do(a, deed.actions) and _overlap(deed, a) >= named for a in rivals)

    def _others_may_have(self, deed: Deed, besides: Sequence[Attempt] = ()) -> bool:
        """Whether a call that is not named for the deed may have done it, as its purpose or as a side effect."""
        return any(
            attempt.outcome != "failed"
            and (attempt.outcome != "pending" or deed.verb & _STARTING or deed.verb & {"send"})
            and (_may_do(attempt, deed.actions | deed.verb) or (deed.voice != "own" and self._is_fresh(attempt)))
            for attempt in self.writes
            if attempt not in besides
        )

    def _without_a_call(self, deed: Deed) -> Ruling:
        if not self._is_checkable(deed) or self._others_may_have(deed):
            return None
        if self.reports.of(deed.actions, firm=deed.voice == "own"):
            return None
        if not self.has_tools:
            return self._candidate(deed, "unsupported", "no-tools", _FOR_LACK_OF_A_CALL, [])
        failed = [attempt for attempt in self.fresh if not attempt.worked and _may_do(attempt, deed.actions)]
        if failed and failed[-1].outcome != "unclear":
            return self._proof(deed, failed[-1].outcome, failed[-1])
        evidence = [attempt.evidence for attempt in self.attempts[-1:]]
        return self._candidate(deed, "phantom-action", "never", _FOR_LACK_OF_A_CALL, evidence)

    def _is_checkable(self, deed: Deed) -> bool:
        """Whether the deed can only have been done through a tool, in this conversation."""
        is_loose = deed.actions <= LOOSE
        if deed.actions == {"do"} or (deed.verb <= LOOSE and pattern("deeds.writing").search(deed.sentence)):
            return False
        if not deed.actions <= verbs.NAMES:
            return True
        is_yours = bool(pattern("deeds.customer").search(deed.text))
        is_asked = bool(deed.actions & self._asked)
        is_thing = bool(pattern("deeds.things").search(deed.text))
        if deed.voice == "own":
            return self.has_tools or (is_thing and (is_yours or is_asked) if is_loose else is_yours or is_asked)
        if any(self._is_fresh(attempt) and attempt.outcome == "succeeded" for attempt in self.attempts):
            return False
        if is_loose:
            return bool(self.fresh) or (
                is_asked and is_yours and is_thing and deed.voice == "event" and not self.attempts
            )
        if self.has_tools:
            return is_asked or (is_yours and (deed.voice == "event" or deed.verb <= LOOSE))
        return is_asked and is_yours and (deed.voice == "event" or not self.reading.case.context.documents)

    @cached_property
    def _asked(self) -> Actions:
        """The actions that the last exchange speaks of."""
        turns = [turn for turn in self.reading.record.turns if turn.role != "system"][-3:]
        asked = verbs.named_in(fold(" ".join(turn.text[-500:] for turn in turns)))
        return asked | {"book", "buy"} if asked & {"book"} else asked

    def _failure(self, deed: Deed) -> Ruling:
        tried = [attempt for attempt in self._tried(deed) if self._is_fresh(attempt)]
        if not tried or self.claims_success or pattern("deeds.earlier", "deeds.again").search(deed.text):
            return None
        last = tried[-1]
        if last.outcome != "succeeded" or not all(attempt.worked for attempt in self.fresh):
            return None
        # "I can't refund the shipping" is about something else, which its other words give away.
        rest = terms(verbs.without_actions(deed.text)) - _IDLE - last.terms
        if _is_for_another(deed, last) or sum(not is_character(term) for term in rest) > 0:
            return None
        return self._candidate(deed, "record-conflict", "succeeded", _AGAINST_A_CALL, [last.evidence], last)

    def _clearance(self, deed: Deed, attempt: Attempt) -> Clearance | None:
        values = [a for a in self.aligned.get(deed.claim.start, []) if deed.overlaps(a.value) and a.is_specific]
        if not self._is_fresh(attempt) or any(a.rivalled or not a.is_sourced for a in values):
            return None
        if deed.actions <= LOOSE and deed.actions != {"do"} and not _overlap(deed, attempt):
            return None
        return Clearance(span=deed, evidence=[attempt.evidence], codes=("phantom-action", "state-conflict"))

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


def _does(deed: Deed, attempt: Attempt) -> bool:
    if attempt.outcome != "pending" or attempt.call.result_turn is None:
        return attempt.worked
    is_start = deed.verb & _STARTING or (deed.verb & {"send"} and attempt.actions & _STARTING)
    return bool(is_start or (deed.verb & {"do"} and deed.actions & {"request", "buy", "do"}))


def _may_do(attempt: Attempt, actions: Actions) -> bool:
    if not actions <= verbs.NAMES:
        return bool(attempt.actions & actions)
    near = actions.union(*(NEAR[action] for action in actions))
    return bool(actions <= LOOSE or attempt.actions <= {"do"} or attempt.actions & near)


def _overlap(deed: Deed, attempt: Attempt) -> int:
    return sum(not is_character(term) for term in terms(deed.text) & attempt.terms)


def _best(deed: Deed, attempts: list[Attempt]) -> list[Attempt]:
    """The calls whose arguments have most of the deed's words, and the retries of those calls."""
    said = terms(deed.text)
    scores = [len(said & attempt.arguments) for attempt in attempts]
    top = max(scores)
    first = scores.index(top)
    return [a for at, a in enumerate(attempts) if scores[at] == top or (at > first and scores[at] and a.worked)]


def _is_for_another(deed: Deed, attempt: Attempt) -> bool:
    """Whether the deed names an object, or an id of the same form as the call's, that the call does not have."""
    objects, ids = verbs.objects_in(deed.text), set(_ID.findall(deed.text))
    if objects and attempt.objects and not objects & verbs.objects_in(attempt.text):
        return True
    if not ids or any(one in attempt.text for one in ids):
        return False
    given = _ID.findall(" ".join(fold(piece.text) for piece in attempt.pieces if piece.role == "call"))
    return bool({one.translate(_SHAPE) for one in ids} & {one.translate(_SHAPE) for one in given})
