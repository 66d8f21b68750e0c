"""Incomplete gamma and beta functions of large shapes, where mpmath's series converge too slowly.

Their continued fractions take about as many terms as the cube root of the shape.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from itertools import count
from typing import Any

from sympy import Expr, Float, betainc_regularized, exp, gamma, lowergamma, uppergamma

from symrisk.algebra.deadline import check_deadline

#: An incomplete gamma or beta function of a larger shape is evaluated as a float.
LARGEST_SHAPE = 200
_GUARD_DIGITS = 20


def shapes_of(function: Any, args: Sequence[Expr]) -> Sequence[Expr]:
    """The shapes among the arguments, if ``incomplete`` can find this value."""
    if function not in (lowergamma, uppergamma, betainc_regularized):
        return ()
    shapes = args[: len(args) // 2]
    if not all(arg.is_number and arg.is_nonnegative for arg in args) or not all(one.is_positive for one in shapes):
        return ()
    return shapes if function is not betainc_regularized or (args[2].is_zero and (1 - args[3]).is_nonnegative) else ()


def incomplete(function: Any, args: Sequence[Expr], digits: int) -> Expr:
    """``lowergamma``, ``uppergamma`` or ``betainc_regularized`` from 0, as a float."""
    working = digits + _GUARD_DIGITS
    *shapes, x = (Float(arg.evalf(working), working) for arg in args)
    if function is betainc_regularized:
        a, b, _ = shapes
        is_below = x * (a + b + 2) < a + 1
        a, b, x = (a, b, x) if is_below else (b, a, Float((1 - args[3]).evalf(working), working))
        front = x**a * (1 - x) ** b * gamma(a + b) / (a * gamma(a) * gamma(b))
        tail = front * _fraction(_beta_below, (a, b, x), working)
        return Float(tail if is_below else 1 - tail, digits)
    (a,) = shapes
    is_below = bool(x < a + 1)
    front = x**a * exp(-x) / (a if is_below else x)
    tail = front * _fraction(_gamma_below if is_below else _gamma_above, (a, x), working)
    return Float(tail if is_below == (function is lowergamma) else gamma(a) - tail, digits)


def _beta_below(m: int, a: Decimal, b: Decimal, x: Decimal) -> tuple[Decimal, Decimal]:
    k = a + 2 * m
    return -(a + m) * (a + b + m) * x / (k * (k + 1)), (m + 1) * (b - m - 1) * x / ((k + 1) * (k + 2))


def _gamma_below(m: int, a: Decimal, x: Decimal) -> tuple[Decimal, Decimal]:
    k = a + 2 * m
    return -(a + m) * x / (k * (k + 1)), (m + 1) * x / ((k + 1) * (k + 2))


def _gamma_above(m: int, a: Decimal, x: Decimal) -> tuple[Decimal, Decimal]:
    return (m + 1 - a) / x, (m + 1) / x


def _fraction(pair: Callable[..., tuple[Decimal, Decimal]], args: Sequence[Expr], digits: int) -> Expr:
    """1/(1 + d₁/(1 + d₂/(1 + ⋯))), where ``pair(m, *args)`` is d₂ₘ₊₁ and d₂ₘ₊₂. Decimal is quicker than mpmath."""
    with localcontext(Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX)):
        numbers = [Decimal(str(arg)) for arg in args]
        tops, bottoms, value = (Decimal(0), Decimal(1)), (Decimal(1), Decimal(1)), Decimal(0)
        for m in count():
            check_deadline()
            for d in pair(m, *numbers):
                tops, bottoms = (tops[1], tops[1] + d * tops[0]), (bottoms[1], bottoms[1] + d * bottoms[0])
            value, last = tops[1] / bottoms[1], value
            if abs(value - last) <= abs(value).scaleb(_GUARD_DIGITS // 2 - digits):
                break
    return Float(str(value), digits)
