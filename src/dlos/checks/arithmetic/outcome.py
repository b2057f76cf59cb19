"""What the check makes of one figure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from dlos import Evidence, Span, ValueKind
from dlos.checks.arithmetic.wording import restate
from dlos.text.value import Value


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """A figure and its calculation. The figure is right, unless `correction` gives the one that is."""

    span: Span
    calculation: str
    correction: str = ""
    fits: bool = False
    """Whether the correction can take the figure's place in the reply."""
    confidence: float = 1.0
    kind: ValueKind = "number"
    sources: Sequence[Evidence] = ()
    periods: Sequence[Span] = ()
    """Operands such as "a year", which only say what the figure is counted over."""
    grounded: bool = True
    """Whether the operands are known to be true, so that the figure is true and not only well calculated."""


def shown(amount: Decimal, step: Decimal = Decimal(1)) -> str:
    """A result for a message, with as many decimals as `step` has, or a few more if it needs them."""
    places = max(0, -int(step.normalize().as_tuple().exponent))
    most = max(places, 2, 2 - amount.adjusted())
    whole, _, decimals = f"{amount:.{most}f}".partition(".")
    return f"{whole}.{decimals.rstrip('0').ljust(places, '0')}".rstrip(".")


def corrected(written: str, claimed: Value, right: Value) -> tuple[str, bool]:
    """A result as a message shows it, and whether it has the form of `written` and can take its place."""
    if right.amount is not None:
        plain = shown(right.amount, right.step)
        right = replace(right, amount=Decimal(plain))
    elif right.minutes:
        plain = "{}:{:02}".format(*divmod(right.minutes[0], 60))
    else:
        plain = "-".join(f"{part:02}" for part in (right.day or ())[:3] if part)
    restated = restate(written, claimed, right)
    return restated or plain, bool(restated)
