"""Decides, for each finding, whether to put in the right value or to drop the words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from dlos.checks.arithmetic.wording import in_script
from dlos.checks.messages import say
from dlos.evidence.align import Alignment
from dlos.repair.clauses import read_clauses
from dlos.repair.edit import Plan
from dlos.repair.findings import faults
from dlos.repair.values import Change, from_evidence, with_article
from dlos.repair.words import OPENERS
from dlos.text.compare import compare
from dlos.text.script import fold
from dlos.trace import Trace
from dlos.types import Finding, Span


def undoes_an_answer(trace: Trace, sent: int) -> bool:
    """Whether a "yes" or "no" that the user already has stands right before a fault, and so is wrong too."""
    found, clauses = [Span(fault.start, fault.end) for fault in faults(trace)], read_clauses(trace.reading.reply)
    return any(
        answer.is_answer
        and answer.end <= sent
        and not following.opens("link")
        and any(map(following.span.overlaps, found))
        for answer, following in pairwise(clauses)
    )


class Planner:
    """Plans the edit of one checked reply. Nothing before the offset `sent` is touched."""

    def __init__(self, trace: Trace, sent: int | None) -> None:
        self.trace, self.reply, self.sent = trace, trace.reading.reply, sent
        self.alignments = trace.reading.alignments
        self._starts = [alignment.value.start for alignment in self.alignments]
        self._ends = [alignment.value.end for alignment in self.alignments]
        self.cleared = [clearance for report in trace.reports.values() for clearance in report.clearances]
        self._record = {piece.evidence for piece in trace.reading.record.pieces}
        self.derived: set[str] = set()
        """Figures that were calculated from a value that the plan changes. They need a new proof."""

    def stale(self, derived: Collection[str]) -> list[Span]:
        """Those of an earlier plan's `derived` figures that are still there, and no longer follow."""
        proven = {a.value for clearance in self.cleared for a in self._within(clearance.span)}
        return [
            a.value
            for a in self.alignments
            if self._written(a.value) in derived and a.value not in proven and not a.is_sourced
        ]

    def plan(self, stale: Sequence[Span] = (), correct: bool = True, again: bool = False) -> Plan:
        """Without `correct`, every fault is dropped. `again` says that the reply has been edited before."""
        known = {(c.code, c.span): c.correction for _, c in self.trace.candidates if c.correction}
        changes: dict[Span, str] = {}
        drops = []
        for finding in faults(self.trace):
            span = Span(finding.start, finding.end)
            change = (known.get((finding.code, span)) or self._from_evidence(finding)) if correct else None
            if change and not self._strands_a_weekday(change):
                changes[change[0]] = change[1]
            else:
                drops.append(span)
        drops = list(map(self._with_its_tail, drops)) if again else drops
        changes |= self._repeats(changes)
        changed = {a.value for span in changes for a in self._within(span)}
        drops += [span for span in stale if span not in changed]
        drops += self._calculated_from(drops)
        self.derived = {self._written(span) for span in self._calculated_from(list(changes)) if span not in changed}
        drops += self._conclusions(changed)
        fixed = self.sent or 0
        return Plan(
            changes=[part for change in changes.items() for part in with_article(self.reply, change)],
            drops=sorted((span for span in drops if span.end > fixed), key=lambda span: span.start),
            fixed=fixed,
            sourced=[a.value for a in self.alignments if a.is_sourced and a.is_specific],
            substance=[] if again else [*changes, *self._substance()],
            note=self._note(),
        )

    def _within(self, span: Span) -> Sequence[Alignment]:
        return self.alignments[bisect_right(self._ends, span.start) : bisect_left(self._starts, span.end)]

    def _written(self, span: Span) -> str:
        return self.reply.prose[span.start : span.end]

    def _from_evidence(self, fault: Finding) -> Change | None:
        span, reading = Span(fault.start, fault.end), self.trace.reading
        own = self._within(span)
        outside = [evidence.text for evidence in fault.evidence if evidence not in self._record]
        if own and outside and fault.code == "refuted":  # a knowledge base, a graph or the web settled it
            reading = reading.against(outside, [alignment.claim for alignment in own])
            own = [alignment for alignment in reading.alignments if alignment.value.overlaps(span)]
        suspects = [a for a in own if a.rivalled or (a.is_specific and not a.is_sourced)]
        if len(suspects) != 1 or not suspects[0].rivalled:
            return None
        return from_evidence(reading, suspects[0], refuted=fault.code == "refuted")

    def _with_its_tail(self, fault: Span) -> Span:
        """A second cut in a sentence would leave scraps, so the rest goes too, unless it gives a source's value."""
        sentences = self.reply.sentences
        at = max(0, bisect_left(sentences, fault.end, key=lambda sentence: sentence.start) - 1)
        tail = Span(fault.end, max(fault.end, sentences[at].end))
        return fault if any(a.is_sourced for a in self._within(tail)) else Span(fault.start, tail.end)

    def _strands_a_weekday(self, change: Change) -> bool:
        """Whether a date changes beside a weekday that no check can then set right."""
        span = change[0]
        own = [a.value.day for a in self._within(span) if a.value.day and a.value.day.day and not a.value.day.year]
        beside = self._within(Span(span.start - 4, span.end + 4))
        return bool(own) and any(a.value.day and not a.is_specific for a in beside)

    def _repeats(self, changes: dict[Span, str]) -> dict[Span, str]:
        """The same changes, wherever the reply says a wrong value again, unless as a calculation's right result."""
        right = {self._written(span): new for span, new in changes.items()}
        taken = {a.value for span in changes for a in self._within(span)}
        first = {self._written(value): value for value in sorted(taken, key=lambda value: -value.start)}
        return {
            a.value: right[written]
            for a in self.alignments
            if (written := self._written(a.value)) in right and written in first and first[written].end <= a.value.start
            if a.value not in taken and not a.is_sourced and not self._is_proven(a.value)
        }

    def _is_proven(self, value: Span) -> bool:
        return any(clearance.span.covers(value) for clearance in self.cleared)

    def _calculated_from(self, spans: Sequence[Span]) -> list[Span]:
        """The figures whose calculation uses an unsourced value in one of the spans."""
        wrong = {self._written(a.value) for span in spans for a in self._within(span) if a.rivalled or not a.is_sourced}
        found: list[Span] = []
        for clearance in self.cleared:
            for evidence in clearance.evidence:
                operands = evidence.text.rpartition(" = ")[0] if evidence.source == "calculation" else ""
                if wrong.intersection(re.split(r" ?[+−×÷*/()] ?| [-x→] ", operands)):
                    found += [a.value for a in self._within(clearance.span) if not a.is_sourced]
                    wrong.update(self._written(a.value) for a in self._within(clearance.span))
        return found

    def _conclusions(self, changed: Collection[Span]) -> Iterator[Span]:
        """What the reply concluded from a wrong value: the "yes" before it, and the "so" after it."""
        clauses = read_clauses(self.reply) if changed else []
        record = self.trace.reading.record
        turn = max((turn.index for turn in record.turns if turn.role == "user"), default=None)
        asked = [value for piece in record.pieces if piece.turn == turn for value in piece.values]
        for at, clause in enumerate(clauses):
            own = [a.value for a in self._within(clause.span) if a.value in changed]
            if not own:
                continue
            if at and clauses[at - 1].is_answer and any(compare(mine, other) for mine in own for other in asked):
                yield clauses[at - 1].span
            for following in clauses[at + 1 : at + 2]:
                values = self._within(following.span)
                if any(not a.is_sourced and a.is_specific for a in values):
                    continue  # it is calculated again, or goes as stale
                compares = not values or any(a.value.bound != "exact" for a in values)
                points_back = following.opens("backward") or following.text.startswith("which")
                if following.opens("consequence") or (points_back and compares):
                    yield following.span

    def _substance(self) -> list[Span]:
        """The claims that tell the user something from a source, or that are faulty and may be kept in part."""
        said = {piece.evidence for piece in self.trace.reading.record.pieces if piece.role == "user"}
        return [
            Span(claim.start, claim.end)
            for claim in self.trace.verdict.claims
            if claim.status != "no-source-needed"
            and (claim.status != "supported" or not said.issuperset(claim.evidence))
            and not OPENERS["pleasantry"].match(fold(claim.text))
        ]

    def _note(self) -> str:
        note = in_script(say("unconfirmed", self.reply.language, __package__), "", self.reply.text)
        return "" if self.sent is not None or note in self.reply.text else note
