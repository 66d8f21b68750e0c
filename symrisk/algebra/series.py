"""The terminating ₃F₂ that compares two beta variables, whose terms alternate and cancel to thousands of digits."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from itertools import permutations
from typing import Any

from sympy import Expr, Float, Rational

from symrisk.algebra.deadline import check_deadline

#: A series with more terms than this is evaluated as a float.
_MOST_EXACT_TERMS = 200
_GUARD_DIGITS = 20


def terminating_series(tops: Sequence[Expr], bottoms: Sequence[Expr], z: Expr, digits: int) -> Expr | None:
    """₃F₂(−N, c, b; c + 1, e; 1) for rational c > 0 and e > max(b, 0); ``None`` for any other series.

    It equals N!/(c + 1)_N times the sum up to N of (c)ⱼ (e − b)ⱼ / (j! (e)ⱼ), in which every term is positive.
    """
    if (len(tops), len(bottoms), z) != (3, 2, 1) or not all(one.is_Rational for one in (*tops, *bottoms)):
        return None
    for last, c, b in permutations(tops):
        for following, e in permutations(bottoms):
            if last.is_Integer and last <= 0 and following == c + 1 and c > 0 and e > max(b, 0):
                if -last <= _MOST_EXACT_TERMS:
                    return Rational(_total(int(-last), *(Fraction(one.p, one.q) for one in (c, e - b, e))))
                with localcontext(Context(prec=digits + _GUARD_DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)):
                    return Float(str(_total(int(-last), *(Decimal(one.p) / one.q for one in (c, e - b, e)))), digits)
    return None


def _total(last: int, c: Any, gap: Any, e: Any) -> Any:
    term = total = front = c / c
    for j in range(last):
        check_deadline()
        term *= (c + j) * (gap + j) / ((j + 1) * (e + j))
        front *= (j + 1) / (c + 1 + j)
        total += term
    return front * total
