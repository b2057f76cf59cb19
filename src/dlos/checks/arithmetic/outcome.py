"""What the check makes of one figure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from dlos import Evidence, Span, ValueKind

_DIGITS = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?|\.\d+")


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """A figure and its calculation. The figure is right, unless `correction` gives the one that is."""

    span: Span
    calculation: str
    correction: str = ""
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


def written_like(amount: Decimal, text: str, step: Decimal, claimed: Decimal | None) -> str:
    """The amount, written as `text` writes the claimed one: with its currency, unit and scale."""
    numbers = _DIGITS.findall(text)
    if len(numbers) != 1 or not claimed or text.endswith("折") or not (written := Decimal(numbers[0].replace(",", ""))):
        return shown(amount, step)
    scale = abs(claimed) / written
    digits = shown(amount if scale == 1 else amount / scale, step / scale)
    return _DIGITS.sub(f"{Decimal(digits):,f}" if "," in numbers[0] else digits, text.lstrip("-"))
