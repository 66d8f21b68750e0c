"""What the checker is told, and what it reports."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sympy import Basic, S, latex
from sympy.logic.boolalg import Boolean

from symrisk.model.problem import Problem


@dataclass(frozen=True)
class Claim:
    """A value in the user's symbols, said to be right wherever ``conditions`` hold."""

    value: Any
    conditions: Boolean = S.true
    #: What came with it, such as where a maximum is attained, or the rule that refutes admissibility.
    extras: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Estimate:
    """A number, with a bound on its error and the method that gave it."""

    value: Any
    error: Any
    method: str
    #: The mean size of what was averaged, against which a value of zero is judged.
    scale: float = 1.0

    @classmethod
    def of(cls, value: Any, error: Any, scale: Any, method: str) -> Estimate:
        return cls(float(value), float(error) if error >= 0 else math.inf, method, float(scale))

    @classmethod
    def unknown(cls, reason: str) -> Estimate:
        return cls(math.nan, math.inf, reason)

    def widened(self, error: float) -> Estimate:
        return replace(self, error=float(self.error + error) if error >= 0 else math.inf)

    def __float__(self) -> float:
        return float(self.value)

    def __repr__(self) -> str:
        return f"{_shown(self.value)} ± {_shown(self.error, 2)} by {self.method}"


@dataclass(frozen=True)
class Row:
    """One point at which a claim was tested."""

    point: Mapping[Basic, Any]
    claimed: Any
    computed: Any
    method: str
    tolerance: Any
    passed: bool | None
    #: What the two numbers are, where the claim is not itself a number: "P(at most 1.5)".
    about: str = ""

    def cells(self, *, markdown: bool = False) -> tuple[str, ...]:
        pairs = [(f"${latex(key)}$" if markdown else str(key), _shown(value)) for key, value in self.point.items()]
        place = ", ".join(f"{key} = {value}" for key, value in pairs)
        return (
            ": ".join(filter(None, (place, self.about))) or "as given",
            *(_shown(self.claimed), _shown(self.computed), _shown(self.tolerance, 1), self.method),
            {True: "agrees", False: "DIFFERS", None: "cannot tell"}[self.passed],
        )


_HEADINGS = ("at", "claimed", "computed", "tolerance", "method", "outcome")


@dataclass(frozen=True, repr=False)
class CheckReport:
    """``passed`` is ``True`` or ``False``, or ``None`` where no numeric test applies or none could tell."""

    passed: bool | None
    rows: tuple[Row, ...] = ()
    note: str = ""

    def __bool__(self) -> bool:
        """So that ``assert result.check()`` is a test."""
        return self.passed is True

    @property
    def summary(self) -> str:
        agreeing = sum(row.passed is True for row in self.rows)
        verdict = {
            True: f"Check passed: {agreeing} of {len(self.rows)} comparisons confirm the claim, and none differs.",
            False: "Check FAILED: the claim differs from the numeric value.",
            None: "Not checked.",
        }[self.passed]
        return f"{verdict} {self.note}".strip()

    def markdown(self) -> str:
        table = [_HEADINGS, ("---",) * len(_HEADINGS), *(row.cells(markdown=True) for row in self.rows)]
        lines = ["| " + " | ".join(cell.replace("|", "&#124;") for cell in cells) + " |" for cells in table]
        return "\n".join([self.summary, "", *lines]) if self.rows else self.summary

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def __repr__(self) -> str:
        table = [_HEADINGS, *(row.cells() for row in self.rows)] if self.rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join([self.summary, *("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)])


def _shown(value: Any, digits: int = 10) -> str:
    if isinstance(value, list):
        return "[" + ", ".join([_shown(float(entry), 6) for entry in value[:8]] + ["..."] * (len(value) > 8)) + "]"
    return f"{float(value):.{digits}g}" if isinstance(value, float) or getattr(value, "is_Float", False) else str(value)


@dataclass(frozen=True)
class Oracle:
    """How the checker treats one kind of question. Both parts are module-level functions, so that they pickle."""

    check: Callable[[Problem, Claim], CheckReport]
    #: The quantity at the user's values, for ``NoClosedForm.numeric``.
    value: Callable[[Problem, Mapping[Any, Any]], Any] | None = None
