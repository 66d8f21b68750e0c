"""Membership of a sympy set as plain inequalities, also where its ends are symbols."""

from __future__ import annotations

from sympy import (
    And,
    Eq,
    Expr,
    FiniteSet,
    Ge,
    Gt,
    Intersection,
    Interval,
    Le,
    Lt,
    Or,
    Piecewise,
    Range,
    S,
    Set,
    Union,
    ceiling,
    floor,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.rewriting import compared
from symrisk.errors import ModelError
from symrisk.model.sealing import sealed


def integer_range(lower: Expr, upper: Expr) -> Set:
    """The integers from ``lower`` to ``upper``, both included."""
    if upper is S.Infinity and lower in (0, 1, S.NegativeInfinity):
        return {0: S.Naturals0, 1: S.Naturals, S.NegativeInfinity: S.Integers}[lower]
    return Range(lower, upper + 1)


def integer_ends(points: Set) -> tuple[Expr, Expr] | None:
    """The first and last of a set of consecutive integers; ``None`` for any other set."""
    if points in (S.Naturals0, S.Naturals, S.Integers):
        return points.inf, S.Infinity
    if isinstance(points, Range) and points.step == 1:
        return points.start, points.stop - 1
    if isinstance(points, Intersection) and len(points.args) == 2:
        for whole, window in (points.args, points.args[::-1]):
            if whole == S.Integers and isinstance(window, Interval):
                lower = floor(window.start) + 1 if window.left_open else window.start
                return lower, ceiling(window.end) - 1 if window.right_open else window.end
    return None


def membership(x: Expr, points: Set, *, whole: bool = False) -> Boolean:
    """That ``x`` lies in ``points``. With ``whole``, ``x`` is taken to be an integer where the set asks for one."""
    if isinstance(points, Interval):
        return between(x, points.start, points.end, points.left_open, points.right_open)
    if isinstance(points, FiniteSet):
        return Or(*(Eq(x, point) for point in points.args))
    if isinstance(points, Union):
        return Or(*(membership(x, part, whole=whole) for part in points.args))
    if points is S.EmptySet:
        return S.false
    if ends := integer_ends(points):
        return And(between(x, *ends), whole or Eq(floor(x), x))
    raise ModelError(f"The set {points} is not supported. Use an Interval, a FiniteSet, a Range or a union of them.")


def indicator(condition: Boolean) -> Expr:
    return Piecewise((1, sealed(S(condition))), (0, True))


def between(x: Expr, lower: Expr, upper: Expr, lower_open: bool = False, upper_open: bool = False) -> Boolean:
    above = S.true if lower is S.NegativeInfinity else compared(Gt if lower_open else Ge, x, lower)
    return And(above, S.true if upper is S.Infinity else compared(Lt if upper_open else Le, x, upper))
