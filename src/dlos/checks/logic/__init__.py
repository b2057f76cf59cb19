"""The logic check: does the reply agree with itself, the record and the rules?"""

from dlos.checks.logic.check import LogicCheck

__all__ = ["LogicCheck"]
