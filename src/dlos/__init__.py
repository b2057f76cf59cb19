"""DLOS checks an LLM reply's facts, logic and conversation state."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dlos.checks.base import Candidate, Check, Clearance, Report
    from dlos.checks.messages import say
    from dlos.checks.reading import Reading
    from dlos.errors import ConfigError, DlosError, InputError, ModelError
    from dlos.guard import Guard
    from dlos.repair import Repair
    from dlos.settings import Settings
    from dlos.types import Code, Evidence, Finding, Span, ValueKind, Verdict

# ONNX Runtime reports to its maker from the moment that it is imported, whatever its own switch says later.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "Candidate",
    "Check",
    "Clearance",
    "Code",
    "ConfigError",
    "DlosError",
    "Evidence",
    "Finding",
    "Guard",
    "InputError",
    "ModelError",
    "Reading",
    "Repair",
    "Report",
    "Settings",
    "Span",
    "ValueKind",
    "Verdict",
    "say",
]

_MODULES = ("errors", "types", "settings", "checks.base", "checks.messages", "checks.reading", "repair", "guard")


def __getattr__(name: str) -> Any:
    # Names load on first use, so that `dlos --help` does not wait for the engine.
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"dlos.{module}"), name, None):
                return found
    raise AttributeError(f"module 'dlos' has no attribute {name!r}")
