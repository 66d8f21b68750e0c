"""The error that points at a place in a formula."""

from __future__ import annotations

import unicodedata

from symrisk.errors import ModelError

_SHOWN = 60


class FormulaError(ModelError):
    """``reason`` applies to the characters ``start`` to ``end`` of ``text``."""

    def __init__(self, reason: str, text: str, start: int, end: int) -> None:
        super().__init__(reason, text, start, end)
        self.reason, self.text, self.start, self.end = reason, text, start, end

    def __str__(self) -> str:
        first = max(0, self.start - _SHOWN)
        last = min(self.end, self.start + _SHOWN)
        line = "".join(char if char.isprintable() else " " for char in self.text[first : last + _SHOWN])
        pointer = " " * _width(line[: self.start - first]) + "^" * max(1, _width(self.text[self.start : last]))
        return f"column {self.start + 1}: {self.reason}\n    {line}\n    {pointer}"


def _width(text: str) -> int:
    return sum(not unicodedata.combining(char) for char in text)
