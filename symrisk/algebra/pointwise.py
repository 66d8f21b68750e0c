"""The value of an expression at a point where a part of it may have none, as 1/x has none at 0."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from sympy import And, Basic, Expr, Ge, Gt, Heaviside, Le, Lt, Max, Min, Or, Piecewise, S
from sympy.logic.boolalg import BooleanFunction

from symrisk.algebra.rewriting import rewritten

#: What sympy refuses to build from a value that is not real.
_ORDERING = (Ge, Gt, Le, Lt, Max, Min, Heaviside, BooleanFunction)


def value_at(expr: Basic, point: Mapping[Basic, Basic]) -> Basic:
    """``expr`` at ``point``. It is ``nan`` if it orders a value that is not real, in a branch that applies."""

    def change(part: Basic) -> Basic | None:
        if part in point or not isinstance(part, (Piecewise, *_ORDERING)) or not part.has(*point):
            return point.get(part)
        if isinstance(part, Piecewise):
            return branch_of(part, lambda one: rewritten(one, change))
        args = [rewritten(arg, change) for arg in part.args]
        return part.func(*args) if (value := unordered(part, args)) is None else value

    return rewritten(expr, change)


def branch_of(cases: Piecewise, value: Callable[[Basic], Basic]) -> Basic:
    """Only the branches that can apply are given to ``value``: another may be undefined here."""
    branches: list[tuple[Basic, Basic]] = []
    for formula, condition in cases.args:
        if (holds := value(condition)) is S.NaN:
            return Piecewise(*branches, (S.NaN, True))
        if holds is not S.false:
            branches.append((value(formula), holds))
        if holds is S.true:
            break
    return Piecewise(*branches) if branches else S.NaN


def unordered(part: Basic, args: Sequence[Basic]) -> Basic | None:
    """What ``part`` comes to if it would order ``args`` that are not real: ``nan``, unless another term settles it."""
    if not isinstance(part, _ORDERING) or not any(map(_is_unreal, args)):
        return None
    settling = S.true if isinstance(part, Or) else S.false
    return settling if isinstance(part, And | Or) and settling in args else S.NaN


def _is_unreal(value: Basic) -> bool:
    if not isinstance(value, Expr) or value.is_Rational:
        return False
    return bool(value.has(S.NaN, S.ComplexInfinity) or (value.is_number and value.is_extended_real is False))
