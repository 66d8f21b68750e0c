"""Sets as they are typed: ``1..n``, ``{0, 1, ...}``, and ``x in`` one of them."""

from __future__ import annotations

from itertools import pairwise

from sympy import And, Eq, Expr, FiniteSet, Interval, Or, Range, S, Set
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError


def integers_between(first: Expr, last: Expr) -> Set:
    if any(end.is_number and not (end.is_Integer or end.is_infinite) for end in (first, last)):
        raise ModelError("Two dots join whole numbers, as in 1..n. Write an interval as [0, 1].")
    if last is S.Infinity and first in (0, 1):
        return S.Naturals if first == 1 else S.Naturals0
    return Range(first, last + 1)


def integers_listed(items: list[Expr | None]) -> Set:
    """``{1, 2, ..., n}`` or ``{0, 1, ...}``, with ``None`` for the dots."""
    gap = items.index(None)
    leading, trailing = [item for item in items[:gap] if item is not None], items[gap + 1 :]
    if not leading or len(trailing) > 1 or None in trailing or any(b - a != 1 for a, b in pairwise(leading)):
        raise ModelError("Dots stand for consecutive integers, as in {1, 2, ..., n} or {0, 1, ...}.")
    return integers_between(leading[0], trailing[0] if trailing else S.Infinity)


def contains(points: Set, x: Expr) -> Boolean:
    if isinstance(points, FiniteSet):
        return Or(*(Eq(x, point) for point in points.args))
    if not isinstance(points, Interval):
        raise ModelError("After 'in' comes an interval such as [0, 1), or points such as {0, 1}.")
    above = points.start.is_infinite or (x > points.start if points.left_open else x >= points.start)
    below = points.end.is_infinite or (x < points.end if points.right_open else x <= points.end)
    return And(above, below)
