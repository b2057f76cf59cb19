"""Checks a logged case again."""

from typing import TYPE_CHECKING

from dlos.audit.records import Entry
from dlos.errors import InputError
from dlos.types import Verdict

if TYPE_CHECKING:
    from dlos.guard import Guard


def replay(entry: Entry, guard: "Guard") -> Verdict:
    """The verdict that the guard gives the logged input today. Nothing is recorded."""
    if entry.case is None:
        raise InputError(f"check {entry.check_id} was stored without its text (audit_text), so it cannot be replayed")
    return guard.check_case(entry.case)
