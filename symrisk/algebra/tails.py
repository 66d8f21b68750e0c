"""Incomplete gamma and beta functions of large shapes, where mpmath's series converge too slowly.

Their continued fractions take about as many terms as the cube root of the shape.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import mpmath
from sympy import Expr, Float, betainc_regularized, lowergamma, uppergamma

from symrisk.algebra.deadline import check_deadline

_GUARD_DIGITS = 20


def shapes_of(function: Any, args: Sequence[Expr]) -> Sequence[Expr]:
    """The shapes among the arguments, if ``incomplete`` can find this value."""
    if function not in (lowergamma, uppergamma, betainc_regularized):
        return ()
    shapes = args[: len(args) // 2]
    if not all(arg.is_number and arg.is_nonnegative for arg in args) or not all(one.is_positive for one in shapes):
        return ()
    return shapes if function is not betainc_regularized or (args[2].is_zero and args[3] <= 1) else ()


def incomplete(function: Any, args: Sequence[Expr], digits: int) -> Expr:
    """``lowergamma``, ``uppergamma`` or ``betainc_regularized`` from 0, as a float."""
    mp = mpmath.mp.clone()
    mp.dps = digits + _GUARD_DIGITS
    *shapes, x = (mp.make_mpf(Float(arg.evalf(mp.dps), mp.dps)._mpf_) for arg in args)
    if function is betainc_regularized:
        a, b, _ = shapes
        value = _beta_below(mp, a, b, x) if x * (a + b + 2) < a + 1 else 1 - _beta_below(mp, b, a, 1 - x)
    else:
        (a,) = shapes
        is_below = x < a + 1
        tail = x**a * mp.exp(-x) * (_fraction(mp, _below(a, x)) / a if is_below else _fraction(mp, _above(a, x)) / x)
        value = tail if is_below == (function is lowergamma) else mp.gamma(a) - tail
    return Float(Float(value._mpf_, precision=mp.prec), digits)


def _beta_below(mp: Any, a: Any, b: Any, x: Any) -> Any:
    terms = (
        (-(a + m) * (a + b + m) * x / (k * (k + 1)), (m + 1) * (b - m - 1) * x / ((k + 1) * (k + 2)))
        for m, k in zip(count(), count(a, 2))
    )
    return x**a * (1 - x) ** b / (a * mp.beta(a, b)) * _fraction(mp, terms)


def _below(a: Any, x: Any) -> Iterator[tuple[Any, Any]]:
    return ((-(a + m) * x / (k * (k + 1)), (m + 1) * x / ((k + 1) * (k + 2))) for m, k in zip(count(), count(a, 2)))


def _above(a: Any, x: Any) -> Iterator[tuple[Any, Any]]:
    return (((m - a) / x, m / x) for m in count(1))


def _fraction(mp: Any, pairs: Iterator[tuple[Any, Any]]) -> Any:
    """1/(1 + d₁/(1 + d₂/(1 + ⋯))), with the d's given two at a time."""
    tops, bottoms, value = (mp.zero, mp.one), (mp.one, mp.one), mp.zero
    tolerance = mp.mpf(10) ** (_GUARD_DIGITS // 2 - mp.dps)
    while True:
        check_deadline()
        for d in next(pairs):
            tops, bottoms = (tops[1], tops[1] + d * tops[0]), (bottoms[1], bottoms[1] + d * bottoms[0])
        value, last = tops[1] / bottoms[1], value
        if abs(value - last) <= tolerance * abs(value):
            return value
