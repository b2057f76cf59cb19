"""The state check: a dynamic Bayesian network over the conversation, and claimed actions against tool calls."""

from dlos.checks.state.check import StateCheck

__all__ = ["StateCheck"]
