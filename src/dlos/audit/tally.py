"""All that filters and the overview ask about a check, packed into one integer.

Reading one number a row from an index is several times faster than grouping rows in SQL, and unlike running totals it
needs no upkeep, so it is right after any delete. The layout is part of the schema.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from dlos.types import CODES, DECISIONS, Code, Decision


class Bits(NamedTuple):
    """A field of a tally."""

    shift: int
    width: int

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.shift

    def put(self, value: int) -> int:
        return min(value << self.shift, self.mask)

    def get(self, tally: Any) -> Any:
        """The field of one tally, or of an array of them."""
        return (tally & self.mask) >> self.shift


DECISION = Bits(0, 2)
EXPECTED = Bits(2, 2)
"""Zero until the check is reviewed."""
OFFERED = Bits(4, 1)
FAILED = Bits(5, 1)
CODE = {code: Bits(6 + at, 1) for at, code in enumerate(CODES)}
ATTEMPT = Bits(21, 1)
"""Set if the check has a `parent_id`."""
TENTHS_OF_MS = Bits(22, 40)


def number(decision: Decision) -> int:
    """A decision as `DECISION` and `EXPECTED` hold it."""
    return DECISIONS.index(decision) + 1


def pack(
    decision: Decision, codes: Iterable[Code], ms: float, *, offered: bool, failed: bool, attempt: bool = False
) -> int:
    fields = DECISION.put(number(decision)) | OFFERED.put(offered) | FAILED.put(failed) | ATTEMPT.put(attempt)
    return fields | sum({CODE[code].mask for code in codes}) | TENTHS_OF_MS.put(round(ms * 10))
