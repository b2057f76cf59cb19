"""Turns a flagged reply into one that passes, or into a fallback message. `docs/repair.md` describes it."""

from dlos.repair.loop import repair
from dlos.repair.result import Method, Repair, fallback
from dlos.repair.rewrite import Rewriter, on_this_loop

__all__ = ["Method", "Repair", "Rewriter", "fallback", "on_this_loop", "repair"]
