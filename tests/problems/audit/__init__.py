"""Tests all that a solution asserts, with the checker's numerics and none of the rules."""

from tests.problems.audit.page import Audit, displayed

__all__ = ["Audit", "displayed"]
