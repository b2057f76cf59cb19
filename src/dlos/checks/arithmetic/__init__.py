"""The arithmetic check. It is written against the interface that outside checks use."""

from dlos.checks.arithmetic.check import ArithmeticCheck

__all__ = ["ArithmeticCheck"]
