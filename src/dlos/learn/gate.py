"""Proposes a policy, and judges it on feedback that it was not fitted on."""

import numpy as np

from dlos.learn.comparison import LISTED, compare
from dlos.learn.figures import LEVEL, agreement, figures
from dlos.learn.fit import Fitter
from dlos.learn.lessons import FOLDS, RIGHT, Lessons, folds
from dlos.learn.replay import PASS, Ints, Knobs
from dlos.learn.reports import Comparison, Proposal
from dlos.learn.tables import learn_tables
from dlos.policy import Policy
from dlos.policy.learned import Learned

LEAST_LABELS = 30
LEAST_CONVERSATIONS = 10
LEAST_OF_EACH_SIDE = 5
AGREEMENT_LEVEL = 0.0005
"""Strict, since the folds share their luck, which makes small p-values too common. Real labels clear it easily."""
LEEWAY = 0.1
"""Without a budget, false blocks may rise by this share of the good replies."""


def propose(
    lessons: Lessons, current: Policy, *, budget: float | None = None, tables_only: bool = False, listed: int = LISTED
) -> Proposal:
    """The best small change to `current`, with the gate's answer. Nothing is stored."""
    decided = lessons.stored.decide(Knobs.of(current.settings))
    tables, tables_report = learn_tables(lessons.turns, current)
    learned, held_out = current.learned, None
    if tables_only:
        budget, reasons = None, [tables_report.reason] * (not tables_report.accepted)
    elif not (reasons := _lacking(lessons, decided)):
        now = _false_blocks(lessons, decided)
        budget = round(min(now + LEEWAY, 1), 4) if budget is None else budget
        # The fit aims a little under the budget, as it will do worse on labels that it has not seen.
        fitter = Fitter(lessons, current, decided, limit=0.75 * budget + 0.25 * now * (now <= budget))
        learned, held_out = fitter.fit(np.ones(len(decided), np.bool_)), _cross_validate(fitter)
    unchanged = learned == current.learned
    if tables_report.accepted:
        learned = learned.model_copy(update={"state_tables": learned.state_tables | tables})
    comparison = compare(lessons, current.settings, learned.under(current.given), listed, held_out)
    if held_out is not None and budget is not None:
        final = _decide(lessons, current, learned)
        reasons = _doubts(lessons, comparison, held_out, unchanged)
        if (rate := max(_false_blocks(lessons, held_out), _false_blocks(lessons, final))) > budget:
            reasons.append(f"it would block {rate:.1%} of good replies, which is over the budget of {budget:.1%}")
    return Proposal(
        **dict(comparison),
        accepted=not reasons,
        reasons=reasons,
        budget=budget,
        tables=tables_report,
        base=current.number,
        policy=learned.dump(),
    )


def _lacking(lessons: Lessons, decided: Ints) -> list[str]:
    """Why the feedback cannot support any change."""
    labelled = lessons.labelled
    count, conversations = int(labelled.sum()), len(np.unique(lessons.conversation[labelled]))
    if count < LEAST_LABELS or conversations < LEAST_CONVERSATIONS:
        why = " (without a conversation_id, checks with the same context count as one)" * (count >= LEAST_LABELS)
        return [
            f"too little feedback: it takes {LEAST_LABELS} labelled checks from {LEAST_CONVERSATIONS} conversations, "
            f"and there are {count} from {conversations}{why}"
        ]
    good = int((lessons.label == PASS).sum())
    sides = {
        "say PASS": good,
        "say REWRITE or BLOCK": count - good,
        "confirm the current policy's verdict": int(RIGHT[lessons.label, decided].sum()),
    }
    return [
        f"one-sided feedback: it takes {LEAST_OF_EACH_SIDE} labels that {side}, and there are {found}"
        for side, found in sides.items()
        if found < LEAST_OF_EACH_SIDE
    ]


def _cross_validate(fitter: Fitter) -> Ints:
    """Each check's decision under a policy that was fitted without its conversation."""
    lessons = fitter.lessons
    fold = folds(lessons.conversation, lessons.labelled)
    held_out = fitter.decided.copy()
    for k in range(FOLDS):
        unseen = (fold == k) & lessons.labelled
        knobs = Knobs.of(fitter.fit(fold != k).under(fitter.current.given))
        held_out[unseen] = lessons.stored.only(unseen).decide(knobs)
    return held_out


def _doubts(lessons: Lessons, comparison: Comparison, held_out: Ints, unchanged: bool) -> list[str]:
    """Why the gain may be chance. Random labels can favour a policy too, such as one that passes everything."""
    gain, related = comparison.gain, agreement(lessons, held_out)
    if related is None or related.chance > AGREEMENT_LEVEL:
        return ["the labels agree with what the checks found no more than random labels would"]
    if unchanged or gain is None:
        return ["no change to the policy clearly explains the labels better, within the budget and your own settings"]
    if gain.chance > LEVEL:
        return [f"the held-out gain in accuracy, {gain.value:+.1%}, could be chance (p = {gain.chance:.3f})"]
    return []


def _decide(lessons: Lessons, current: Policy, learned: Learned) -> Ints:
    return lessons.stored.decide(Knobs.of(learned.under(current.given)))


def _false_blocks(lessons: Lessons, decided: Ints) -> float:
    share = figures(lessons, decided).false_blocks
    return share.value if share else 0.0
