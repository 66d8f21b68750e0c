"""The value of a formula in numbers, with digits that can be relied on.

sympy's ``evalf`` gives up on cancellation past 100 digits, and gives the argument of a special function no guard digits
at all. Both occur in the tails of a law, as in φ(z)/(1 − Φ(z)) and erfinv(1 − ε). So each part of the formula is
computed twice, with different noise in its last digits, at a precision that rises until the two agree.
"""

from __future__ import annotations

import random
from collections.abc import Mapping

from mpmath.libmp import NoConvergence
from sympy import Add, Basic, Expr, Float, Function, Interval, Max, Min, Mul, Pow, S, Tuple

from symrisk.algebra.deadline import check_deadline
from symrisk.errors import ModelError
from symrisk.model.families import Family

_PRECISIONS = (30, 100, 400)
_RELIABLE_DIGITS = 18
#: A result that is still only noise at the highest precision is zero, if it is smaller than any double.
_NOTHING = Float("1e-300")


def reliable_value(expr: Expr, numbers: Mapping[Basic, Expr] | None = None) -> Expr:
    """``expr`` to 18 digits, or ``nan`` if no precision in reach gives them. ``numbers`` stand for parts of it."""
    given = dict(numbers or {})
    if not given and expr.is_Number:
        return expr.evalf(_RELIABLE_DIGITS)
    for digits in _PRECISIONS:
        first, second = (_noisy_parts(expr, given, digits, seed) for seed in (1, 2))
        lost = {part for part, value in first.items() if not _agree(value, second[part])}
        if not lost:
            return first[expr].evalf(_RELIABLE_DIGITS)
    # What cancels at every precision is taken for zero, unless the result depends on how small it is.
    zeros = {part: S.Zero for part in lost if lost.isdisjoint(part.args)}
    value = _noisy_parts(expr, given | zeros, digits, 1)[expr]
    is_settled = _agree(value, first[expr]) or (value.is_zero and first[expr].is_finite and abs(first[expr]) < _NOTHING)
    return value.evalf(_RELIABLE_DIGITS) if is_settled else S.NaN


def in_decimals(expr: Expr, digits: int) -> Expr:
    """``expr.evalf(digits)``, without its silent loss of digits."""
    if expr.free_symbols:
        return expr.evalf(digits)
    if (value := reliable_value(expr)) is S.NaN:
        raise ModelError(
            f"At these values the formula loses more than {_PRECISIONS[-1]} digits to cancellation, or divides by "
            "zero. They lie very far in a tail: check the data and the parameters."
        )
    return value.evalf(digits)


def interval_of(lower: Expr, upper: Expr, *is_open: Basic) -> Basic:
    """``Interval(...)``, which would compare its ends by ``evalf`` and may find them unreal or in the wrong order."""
    if all(end.is_number for end in (lower, upper)) and Tuple(lower, upper).has(Function):
        least, most = (in_decimals(end, _RELIABLE_DIGITS) for end in (lower, upper))
        if least.is_Float and most.is_Float and least < most:
            return Basic.__new__(Interval, lower, upper, *is_open)
    return Interval(lower, upper, *is_open)


def _noisy_parts(expr: Expr, given: Mapping[Basic, Expr], digits: int, seed: int) -> dict[Basic, Expr]:
    """The value of each part, off by a random amount in the last of ``digits``."""
    generator, unit, working = random.Random(seed), Float(10, digits + 10) ** -digits, digits + 10
    values: dict[Basic, Expr] = {}

    def visit(part: Expr) -> Expr:
        if part not in values:
            check_deadline()
            if part in given or part.is_Float:
                values[part] = Float(given.get(part, part), working)
            elif part.is_Number:
                values[part] = part
            else:
                values[part] = (computed(part) * (1 + unit * generator.uniform(-1, 1))).expand()
        return values[part]

    def computed(part: Expr) -> Expr:
        if any(isinstance(arg, Family) for arg in part.args):  # a quantile's search guards its own digits
            return part.xreplace({key: visit(key) for key in given}).evalf(_PRECISIONS[0]).evalf(working)
        try:
            if isinstance(part, Add | Mul | Pow | Max | Min):
                return part.func(*map(visit, part.args)).evalf(working)
            if isinstance(part, Function) and all(isinstance(arg, Expr) for arg in part.args):
                return Function.__new__(part.func, *map(visit, part.args), evaluate=False).evalf(working)
            return part.xreplace({key: visit(key) for key in given}).evalf(working)
        except (ArithmeticError, NoConvergence, ValueError):  # noise can push an argument out of range
            return S.NaN

    visit(expr)
    return values


def _agree(first: Expr, second: Expr) -> bool:
    if first == second:
        return first is not S.NaN
    if not (first.is_finite and second.is_finite) or (first - second).has(Function):
        return False
    return bool(abs(first - second) * 10**_RELIABLE_DIGITS <= abs(first))
