"""What a record is made of."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from dlos.text.amounts import UNIT_NAMES, with_unit
from dlos.text.terms import terms
from dlos.text.value import UNITS, Day, Value
from dlos.text.values import moved, read_values
from dlos.types import Evidence

Role = Literal["system", "document", "fact", "state", "user", "assistant", "call", "tool"]

RANKS: dict[Role, int] = {"tool": 3, "fact": 3, "state": 3, "system": 2, "document": 2, "user": 1}
"""Who is believed: a higher rank first. What the assistant wrote has none, since it is no evidence."""

# System prompts and documents come back with every turn. Pieces are short, so these caches are small.
_terms = lru_cache(maxsize=1 << 13)(terms)


@lru_cache(maxsize=1 << 13)
def _values(text: str, key: str) -> tuple[Value, ...]:
    if not key:
        return tuple(read_values(text))
    skip = len(key) + len(": ")
    values = [moved(value, skip) for value in read_values(text[skip:])]
    if len(values) == 1 and values[0].kind == "number" and values[0].end - values[0].start == len(text) - skip:
        name = UNIT_NAMES.get(key.lower().rpartition(" ")[2], "")  # amount_cents, eta_days
        return (with_unit(values[0], UNITS.get(name) if " " in key or key.endswith("s") else None),)
    return tuple(values)


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """One sentence of prose, one row of a table, or one field of JSON data."""

    position: int
    """Its place in `Record.pieces`."""
    source: str
    """Where it is in the context, such as `documents[0]` or `history[2].refunds[0].status`."""
    role: Role
    turn: int
    """Its message's index in `history`, or -1."""
    block: int
    """Shared by the pieces of one document, fact, message or call."""
    group: int
    """Shared by the pieces of one paragraph or JSON object."""
    text: str
    """Simplified and without markup. A field reads `key: value`."""
    quote: str
    """As the source has it."""
    key: str = ""
    """A field's key, in words."""

    @property
    def rank(self) -> int:
        return RANKS.get(self.role, 0)

    @property
    def terms(self) -> frozenset[str]:
        return _terms(self.text)

    @property
    def values(self) -> tuple[Value, ...]:
        """The typed values, with offsets into `text`."""
        return _values(self.text, self.key)

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.source, self.quote)


@dataclass(frozen=True, slots=True)
class Turn:
    """A message of `history` that has text, other than a tool's result."""

    index: int
    role: Role
    text: str


@dataclass(slots=True)
class Call:
    """A tool call, and its result if it has one. JSON is parsed; anything else stays text."""

    name: str
    arguments: Any
    source: str
    turn: int
    result: Any = None
    result_turn: int | None = None


@dataclass(slots=True)
class Record:
    """Everything that is known before the reply. Documents and facts come first, then the history."""

    pieces: list[Piece] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    """The names of the tools that the assistant had."""
    prev_state: dict[str, Any] = field(default_factory=dict)
    fresh_from: int = 0
    """The index of the first message after the last assistant text, where `prev_state` holds."""
    unreadable: list[str] = field(default_factory=list)
    """The sources of images, audio and files."""
    today: Day | None = None
    """Today's date, where the context gives it. The clock is never asked, so verdicts can be replayed."""
