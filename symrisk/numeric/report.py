"""What the checker is told, and what it reports."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sympy import Basic, S
from sympy.logic.boolalg import Boolean

from symrisk.model.problem import Problem


@dataclass(frozen=True)
class Claim:
    """A value in the user's symbols, said to be right wherever ``conditions`` hold."""

    value: Any
    conditions: Boolean = S.true
    #: What came with it, such as where a maximum is attained, or the rule that refutes admissibility.
    extras: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Estimate:
    """A number, with a bound on its error and the method that gave it."""

    value: Any
    error: Any
    method: str

    def __float__(self) -> float:
        return float(self.value)


@dataclass(frozen=True)
class Row:
    """One point at which a claim was tested."""

    point: Mapping[Basic, Any]
    claimed: Any
    computed: Any
    method: str
    tolerance: Any
    passed: bool | None


@dataclass(frozen=True)
class CheckReport:
    """``passed`` is ``True`` or ``False``, or ``None`` where no numeric test applies or none could tell."""

    passed: bool | None
    rows: tuple[Row, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class Oracle:
    """How the checker treats one kind of question. Both parts are module-level functions, so that they pickle."""

    check: Callable[[Problem, Claim], CheckReport]
    #: The quantity at the user's values, for ``NoClosedForm.numeric``.
    value: Callable[[Problem, Mapping[Any, Any]], Any] | None = None
