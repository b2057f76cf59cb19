"""Goes through a reply's figures, and picks the way to judge each."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace

from dlos import Reading, Span
from dlos.checks.arithmetic.amounts import CALCULATED, judge_amount
from dlos.checks.arithmetic.conversions import judge_conversion
from dlos.checks.arithmetic.dates import judge_interval, judge_point, judge_weekday
from dlos.checks.arithmetic.equations import check_equations
from dlos.checks.arithmetic.figures import SAME_THING, Figure, Figures
from dlos.checks.arithmetic.outcome import Outcome
from dlos.checks.arithmetic.terms import is_like, is_ratio
from dlos.checks.arithmetic.words import DOUBTED, WITH, cues
from dlos.text.terms import terms

_REACH = 8
_SMALL = 10
_SAID = 600


class Judge:
    """Judges the figures of one reply. One that is found true may be an operand of the next."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.figures = Figures(reading)
        self.starts = [figure.value.start for figure in self.figures.all]
        self.ends = [figure.value.end for figure in self.figures.all]
        self.found: dict[int, Outcome] = {}
        self.written: set[int] = set()
        """The figures that stand in an equation."""

    def outcomes(self) -> Iterator[Outcome]:
        """An outcome for each figure that is surely right or surely wrong."""
        for span, outcome in check_equations(self.reading.reply):
            yield self._equation(span, outcome)
        implied = [at for at in range(len(self.starts)) if at not in self.found]
        settled = {at for at in implied if self._settles(at)}
        for at in implied:  # a total may come before its parts
            if at not in settled and settled.intersection(range(at, at + _REACH)):
                self._settles(at)
        yield from (self.found[at] for at in implied if at in self.found)

    def _within(self, span: Span) -> range:
        return range(bisect_right(self.ends, span.start), bisect_left(self.starts, span.end))

    def _equation(self, span: Span, outcome: Outcome) -> Outcome:
        self.written.update(self._within(span))
        own = self._within(outcome.span)
        if own and outcome.correction:
            outcome = replace(outcome, kind=self.figures.all[own[-1]].value.category)
        elif own:  # a value may be longer than the equation's number, as with a measure word
            covered = Span(min(outcome.span.start, self.starts[own[0]]), max(outcome.span.end, self.ends[own[-1]]))
            outcome = replace(outcome, span=covered, grounded=not self._is_stated_otherwise(own[-1], outcome))
            if outcome.grounded:
                self.figures.settle(own[-1])
        self.found.update(dict.fromkeys(own, outcome))
        return outcome

    def _settles(self, at: int) -> bool:
        """Judge a figure that is no equation's result, and tell whether it is true."""
        value = self.figures.all[at].value
        outcome = self._implied(at)
        if outcome is None or (not outcome.correction and self._is_stated_otherwise(at, outcome)):
            self.found.pop(at, None)
            return False
        self.found[at] = replace(outcome, span=Span(value.start, value.end), kind=value.category)
        if outcome.grounded and not outcome.correction:
            self.figures.settle(at, outcome.sources)
        return outcome.grounded and not outcome.correction

    def _implied(self, at: int) -> Outcome | None:
        figures, alignment = self.figures, self.figures.alignments[at]
        target, prose = figures.all[at], self.reading.reply.prose
        if not alignment.is_specific:
            outcome = judge_weekday(target, figures.all[max(0, at - 1) : at + 2], prose)
            return outcome if outcome and self._is_provable(at) else None
        if outcome := judge_conversion(figures.all[max(0, at - 1) : at + 2], prose) if at else None:
            return outcome if not outcome.correction or self._is_provable(at) else None
        if prose.endswith("第", 0, target.value.start):  # a rank
            return None
        if not _may_be_calculated(target, alignment.is_sourced, alignment.rivalled):
            return None
        for other in range(at - 1, max(-1, at - _REACH), -1):
            if other in self.found and _repeats(target, figures.all[other]):
                return None if self.found[other].correction else replace(self.found[other], periods=())
        return None if at in self.written else self._calculated(at)

    def _calculated(self, at: int) -> Outcome | None:
        target, today, provable = self.figures.all[at], self.reading.record.today, self._is_provable(at)
        operands, said = self.figures.operands(at), cues(self.figures.sentence(at))
        if self.figures.alignments[at].is_sourced:  # for something else, so only the reply's own figures tell
            operands = [
                operand for operand in operands if not operand.piece and operand.value.end <= target.value.start
            ]
        if target.value.kind in ("date", "time"):
            return judge_point(target, operands, today, said, provable)
        provable = provable and not self._counts_in_more(at)
        outcome = judge_amount(target, operands, said, provable, self.figures.is_recorded)
        if target.value.kind == "duration" and (outcome is None or outcome.correction):
            return judge_interval(target, operands, today, said, provable) or outcome
        return outcome

    def _is_provable(self, at: int) -> bool:
        """Whether the reply asserts the figure as its own work, and does not copy, ask about or deny it."""
        alignment = self.figures.alignments[at]
        if alignment.is_sourced:
            return False
        denied = "denied" in self.figures.all[at].before or DOUBTED.search(self.figures.sentence(at))
        return not (denied or alignment.claim.question)

    def _counts_in_more(self, at: int) -> bool:
        """Whether the figure includes something for which the reply gives no amount: "with tax, the total is"."""
        start, value = self.figures.alignments[at].claim.sentence.start, self.figures.all[at].value
        prose = self.reading.reply.prose
        for lead in WITH.finditer(self.figures.sentence(at), 0, value.start - start):
            first, last = start + lead.start(1), start + lead.end(1)
            named = {term for term in terms(lead[1]) if not cues(term) & CALCULATED}
            is_new = named and named.isdisjoint(terms(prose[max(0, first - _SAID) : first]))
            if is_new and not self._within(Span(first, last)):
                return True
        return False

    def _is_stated_otherwise(self, at: int, outcome: Outcome) -> bool:
        """Whether a source gives another value for the very thing that the figure is about."""
        alignment = self.figures.alignments[at]
        rival = alignment.rival if alignment.rivalled else None
        return bool(rival and rival.fit >= SAME_THING and rival.piece.evidence not in outcome.sources) and not any(
            rival and self.figures.all[other].value.amount == rival.value.amount
            for other in self._within(alignment.claim.sentence)
        )


def _may_be_calculated(figure: Figure, sourced: bool, rivalled: bool) -> bool:
    """A copied figure is not, and nor is a small count such as "two refunds", unless the wording says so."""
    value = figure.value
    announced = bool(figure.cues & (CALCULATED - {"result"}))
    if value.amount is None:
        return not sourced
    if value.amount <= 0 or value.upper is not None or (sourced and not (rivalled and announced)):
        return False
    if value.kind == "money" or is_ratio(figure) or value.amount > _SMALL:
        return True
    if value.unit:
        return announced or value.amount != 1
    spelt = figure.text.isascii() and figure.text.isalpha()  # "the total for three"
    return bool(figure.cues & {"difference", "remainder"}) or (announced and not spelt)


def _repeats(figure: Figure, earlier: Figure) -> bool:
    one, other = figure.value, earlier.value
    same_unit = one.unit == other.unit or not (one.unit and other.unit)
    return one.amount is not None and one.amount == other.amount and same_unit and is_like(figure, earlier)
