"""What an integral or a sum comes to, and when."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Expr, S
from sympy.logic.boolalg import Boolean


@dataclass(frozen=True)
class Outcome:
    #: ``oo`` or ``-oo`` if it diverges throughout the domain.
    value: Expr
    #: Exactly where it converges absolutely.
    finite_if: Boolean = S.true
    #: ``oo`` or ``-oo`` where it does not converge, or ``None`` if it has no value there.
    otherwise: Expr | None = None
    #: What the method needed. Nothing is claimed where this fails.
    requires: Boolean = S.true
    #: False if sympy's own ``integrate`` or ``summation`` was used.
    trusted: bool = True
    #: How it was done, as a phrase that follows "by": "the beta integral".
    method: str = ""


def diverges(value: Expr) -> bool:
    """Whether ``value`` is infinite. Asking sympy alone would set off a search for the sign of every term."""
    return value.has(S.Infinity, S.NegativeInfinity, S.ComplexInfinity) and bool(value.is_infinite)
