"""Whole problem sets: from Python or from a problem file, to a document that can be handed in."""

from symrisk.homework.document import Document
from symrisk.homework.sheet import Homework
from symrisk.homework.solving import solve_file

__all__ = ["Document", "Homework", "solve_file"]
