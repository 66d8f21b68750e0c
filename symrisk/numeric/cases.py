"""Case distinctions that sympy leaves alone.

A ``Piecewise`` whose condition holds another one is folded into one, and an index then escapes from its sum.
"""

from __future__ import annotations

from sympy import Basic, Expr, Piecewise, S, Tuple


class Cases(Expr):
    """Pairs of a value and a condition, of which the first that holds applies."""

    is_commutative = True


def indicator(event: Basic) -> Expr:
    return Cases(Tuple(S.One, event), Tuple(S.Zero, S.true))


def sealed(expr: Expr) -> Expr:
    """``expr``, safe to put into the condition of a ``Piecewise``."""
    return expr.replace(
        lambda part: isinstance(part, Piecewise), lambda part: Cases(*(Tuple(*pair) for pair in part.args))
    )
