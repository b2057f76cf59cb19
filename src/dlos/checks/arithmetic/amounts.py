"""Judges an amount that the reply gives without writing out its calculation."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import combinations
from math import inf, log2

from dlos.checks.arithmetic.figures import Figure
from dlos.checks.arithmetic.outcome import Outcome, corrected
from dlos.checks.arithmetic.search import Search
from dlos.checks.arithmetic.terms import Term, is_like, is_ratio
from dlos.text.compare import rounds_to
from dlos.text.derive import derivations
from dlos.text.value import Value

# Costs, in the bits of `search`.
_SLACK = 1.5  # by how much a match may cost more than the figure's digits
_PLAIN = 5.0  # the most that the intended calculation and the slip from it may cost
_VETO = 11.0  # how far to look for a calculation that gives the figure, before calling it wrong
_MARGIN = 1.0  # the intended calculation's lead over one with another result
_DOUBT, _SURE = 1.5, 3.0  # the lead of a slip over a match that stops a clearance, and that makes a proof
_UNEXPLAINED = 2.0
_FEW = (1, 2)
_FAR, _FAR_FROM_RECORD = Decimal("0.4"), Decimal("0.25")

CALCULATED = frozenset({"total", "difference", "remainder", "result"})
_CONFIDENCE = 0.95


def judge_amount(
    target: Figure,
    operands: Sequence[Figure],
    sentence: frozenset[str],
    provable: bool,
    is_recorded: Callable[[Decimal], bool],
) -> Outcome | None:
    """The calculation that gives the figure, or else the one that it plainly should have come from."""
    value = target.value
    announced = bool(sentence & CALCULATED)
    enough = _bits(value) + _SLACK
    provable = provable and value.bound in ("exact", "about") and not (value.kind == "percent" and value.amount == 100)
    if value.bound in ("at_most", "at_least") and not announced:  # a limit is more often set than calculated
        enough -= _UNEXPLAINED
    match: Term | None = None
    slips: list[Term] = []
    for term in Search(target, operands, announced).terms(max(enough, _VETO if provable else 0)):
        if term.cost > max(enough, _PLAIN) and not slips:
            break
        if _gives(term, value):
            match = term._replace(
                cost=term.cost + _looseness(term.amount, value) + _UNEXPLAINED * _skips(term, target, operands)
            )
            break
        if term.cost <= _PLAIN and (slip := _slip(term, value)) is not None and _is_plain(term, target, operands):
            slips.append(term._replace(cost=term.cost + slip))
    slips.sort(key=lambda term: term.cost)
    lead = (match.cost if match else inf) - (slips[0].cost if slips else inf)
    if match and match.cost <= enough and lead < _DOUBT:
        is_doubtful = _is_chance(match, target, announced) or _misses_a_saving(match, target, operands)
        return None if is_doubtful else outcome(target, str(match), match.operands)
    if not (provable and slips) or lead < _SURE or slips[0].cost > _PLAIN:
        return None
    best = slips[0]
    if any(other.cost < best.cost + _MARGIN and other.amount != best.amount for other in slips):
        return None
    if any(map(is_recorded, _other_bases(best, value))):
        return None
    # Any one step from the sentence's own figures may be what was meant, unless the wording fixes the direction.
    stated = [operand.value for operand in operands if not operand.tier]
    directed = is_ratio(target) and target.cues & {"rise", "fall"}
    outweighed = match and not any(operand.piece for operand in best.operands)
    if not (directed or outweighed) and any(derivations(value, stated)):
        return None
    return outcome(target, str(best), best.operands, replace(value, amount=best.amount))


def _is_chance(term: Term, target: Figure, announced: bool) -> bool:
    """Whether the calculation is no likelier than a wrong size, address or price that it happens to give."""
    value, operands = target.value, term.operands
    added = operands if term.operation in ("+", "−") and not re.search("[×÷]", term.formula) else ()
    if not all(is_like(one, other) for one, other in combinations(added, 2) if one.value.unit and other.value.unit):
        return True
    if announced or not all(operand.piece for operand in operands):
        return False
    amounts, units = {operand.value.amount for operand in operands}, {operand.value.unit for operand in added}
    is_bare = not value.unit and value.counter.isascii()
    is_near = is_bare and bool(added) and (term.operation == "−" or 1 in amounts)
    return is_near or value.amount in amounts or (value.kind != "money" and len(units) > 1)


def _misses_a_saving(term: Term, target: Figure, operands: Sequence[Figure]) -> bool:
    """Whether a sum leaves out a "-€36" in its list, or adds "$18 less" to "$46 more"."""
    stated = [operand for operand in term.operands if not operand.piece]
    if term.operation != "+" or "−" in term.formula or not stated:
        return False
    listed = [o.value for o in operands if not o.piece and stated[0].value.start < o.value.start < target.value.start]
    turns = {turn for operand in stated for turn in operand.after & {"rise", "fall"}}
    return len(turns) > 1 or any(value.kind == "money" and (value.amount or 0) < 0 for value in listed)


def _other_bases(term: Term, value: Value) -> Iterator[Decimal]:
    """Where the sentence leaves unsaid what the figure counts from, the amounts that would make it right."""
    assert value.amount is not None
    stated = [operand.value for operand in term.operands if not operand.tier and operand.value.amount]
    if term.operation == "±%":
        for share in (operand.amount / 100 for operand in stated if operand.amount and operand.kind == "percent"):
            yield from (value.amount / rest for rest in (1 - share, 1 + share) if rest)
    elif term.operation in ("+", "−") and len(stated) == 1 and (own := stated[0].amount):
        yield from {abs(own - value.amount), own + value.amount} - {0}


def _skips(term: Term, target: Figure, operands: Sequence[Figure]) -> bool:
    """Whether the calculation passes over a figure of its sentence, or takes another from the record in its place."""
    used = {operand.value for operand in term.operands if not operand.piece and operand.value.end}
    first = min((value.start for value in used), default=target.value.start)
    amounts = {operand.value.amount for operand in term.operands}
    fetched = [operand for operand in term.operands if operand.piece and not is_like(operand, target)]
    for other in operands:
        if other.tier or other.implied or other.value.amount in amounts or other.value.start > target.value.start:
            continue
        alike = other.value.kind == target.value.kind and is_like(other, target)
        share = other.value.kind == "percent" and not is_ratio(target)
        replaced = any(
            operand.value.kind == other.value.kind != "number" and is_like(operand, other) for operand in fetched
        )
        if replaced or share or (alike and other.value.start > first):
            return True
    return False


def _is_plain(term: Term, target: Figure, operands: Sequence[Figure]) -> bool:
    """Whether the reply lays out the operands of this calculation, and its wording calls for it."""
    stated = [operand for operand in term.operands if not operand.piece and operand.value.end]
    later = [operand for operand in stated if operand.value.start > target.value.start]
    if not stated or any(o.implied and o.value.end for o in term.operands) or any(o.tier for o in later):
        return False
    if term.first in later and term.operation != "%" and "parts" not in term.first.before:
        return False
    if term.operation != "−" and any(operand.value.bound not in ("exact", "at_most") for operand in term.operands):
        return False
    return _is_called_for(term, target, stated) and not _skips(term, target, operands)


def _is_called_for(term: Term, target: Figure, stated: Sequence[Figure]) -> bool:
    cued = target.cues
    laid_out = len(stated) > 1 or not stated[0].tier
    match term.operation:
        case "+":
            return "total" in cued and laid_out
        case "−":
            deducts = "total" in cued and "deducted" in term.operands[-1].cues
            return laid_out and (deducts or bool(cued & {"difference", "remainder"}))
        case "×":
            return any(o.is_rate for o in term.operands) and bool(cued & CALCULATED) and not term.first.piece
        case "%" | "±%":
            shares = [operand for operand in stated if operand.value.kind == "percent"]
            directed = any(f.cues & {*CALCULATED, "deducted"} or f.value.counter for f in (target, *shares))
            near = any(not share.tier or cued & CALCULATED for share in shares)
            return near and (directed or term.operation == "%")
        case "ratio":
            return is_ratio(target) and (len(stated) == 2 or "difference" in cued)
    return False


def outcome(
    target: Figure,
    calculation: str,
    operands: Sequence[Figure],
    right: Value | None = None,
    confidence: float = _CONFIDENCE,
) -> Outcome:
    """What a calculation over the operands makes of the figure. `right` is its result, if that differs."""
    correction, fits = corrected(target.text, target.value, right) if right else ("", False)
    periods = [operand for operand in operands if operand.is_one_period and target.value.kind == "money"]
    return Outcome(
        span=target.value,
        calculation=f"{calculation} = {correction or target.text}",
        correction=correction,
        fits=fits,
        confidence=confidence,
        sources=list(dict.fromkeys(source for operand in operands for source in operand.sources)),
        grounded=all(operand.grounded or operand in periods for operand in operands),
        periods=[operand.value for operand in periods],
    )


def _bits(value: Value) -> float:
    """How unlikely the figure is to be hit by chance. A round one is hit easily."""
    assert value.amount is not None
    digits = int("".join(map(str, value.amount.normalize().as_tuple().digits)))
    return min(11.0, max(3.0, log2(digits) + 1 - (digits % 5 == 0)))


def _gives(term: Term, value: Value) -> bool:
    """Exactly, or honestly rounded. Only a division or a percentage calls for rounding unless the reply says so."""
    assert value.amount is not None
    if term.amount == value.amount:
        return True
    rounds = value.bound != "exact" or value.step > 1 or term.operation not in ("+", "−")
    return rounds and abs(term.amount - value.amount) <= value.amount / 12 and rounds_to(term.amount, value)


def _looseness(result: Decimal, value: Value) -> float:
    """A rounding or a bound fits more results, and so shows less."""
    return 0 if result == value.amount else 1 if value.bound == "exact" else 1.5


def _slip(term: Term, value: Value) -> float | None:
    """What it costs to take the figure for a slip of the result, or None if it is too far off to be one."""
    assert value.amount is not None
    result = term.amount
    off = abs(result - value.amount) / max(result, value.amount)
    if abs(result - value.amount) < value.step:
        return None
    if term.operation == "+" and any(
        value.amount - result in (o.value.amount * n for n in _FEW) for o in term.operands if o.value.amount
    ):
        return None  # a price may count more than once: for two children, say
    if value.kind == "percent" and abs(result - value.amount) in (1, 10):
        return 1.0
    if value.amount in (result * 10, result / 10):
        return 1.0
    furthest = _FAR_FROM_RECORD if any(operand.piece for operand in term.operands) else _FAR
    return float(off) * 5 if off <= furthest else None
