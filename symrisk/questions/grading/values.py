"""The values of two answers at one point, and whether they agree."""

from __future__ import annotations

from typing import Any

from sympy import Add, Basic, Expr, Float, Integral, MatrixBase, S, Sum

from symrisk.algebra.deadline import check_deadline
from symrisk.errors import ModelError
from symrisk.model.digits import reliable_value
from symrisk.model.evaluation import evaluate
from symrisk.questions.grading.points import Point

_DIGITS = 80
_TOLERANCE, _OF_FLOATS = Float("1e-22"), Float("1e-12")
#: A sum this much smaller than its terms has lost too many digits to be trusted.
_CANCELLED = Float("1e-40")
_EXACT = (S.true, S.false, S.Infinity, S.NegativeInfinity)


def values_at(expected: Basic, given: Basic, point: Point) -> tuple[Any, Any] | None:
    """``None`` where one has no value, as a form with a common factor left in has none at that factor's zeros."""
    check_deadline()
    try:
        values = evaluate(expected, point), evaluate(given, point)
    except (ModelError, TypeError):  # sympy raises the second when it compares a number that is not real
        return None
    if all(isinstance(value, MatrixBase) for value in values):
        return values if all(decimal(entry) is not None for value in values for entry in value) else None
    # A sum is left over where its terms hold no draw, and then it has a few equal terms.
    first, second = (value.replace(Sum, lambda *parts: Sum(*parts).doit()) for value in values)
    return (first, second) if all(one in _EXACT or decimal(one) is not None for one in (first, second)) else None


def agree(expected: Any, given: Any) -> bool:
    """For what ``values_at`` gave."""
    if isinstance(expected, MatrixBase):
        return expected.shape == given.shape and all(map(agree, expected, given))
    if expected == given or expected in _EXACT or given in _EXACT or (expected.is_Rational and given.is_Rational):
        return bool(expected == given)
    first, second = decimal(expected), decimal(given)
    if first.is_zero or second.is_zero:
        return not differ_at_all(expected, given)
    tolerance = _OF_FLOATS if expected.has(Float) or given.has(Float) else _TOLERANCE
    return bool(abs(first - second) <= tolerance * abs(first))


def differ_at_all(expected: Expr, given: Expr) -> bool:
    """Whether two numbers are surely apart, however little: a far tail is not 0, and its complement is not 1."""
    gap = reliable_value(expected - given)
    return gap is not S.NaN and not gap.is_zero


def decimal(value: Any) -> Any:
    """``value`` to many digits; ``None`` if it is no finite number, or cancels as 1 + erf(−100) does.

    sympy's own ``evalf`` raises its precision to meet such a cancellation, at times without end.
    """
    if not isinstance(value, Expr) or value.free_symbols or value.has(Integral, Sum):
        return None
    number = value.replace(lambda part: part.is_Add, _added).evalf(_DIGITS)
    is_finite = number.is_Float or all(part.is_Number and part.is_finite for part in number.as_real_imag())
    return number if is_finite else None


def _added(total: Add) -> Expr:
    terms = [term.evalf(_DIGITS) for term in total.args]
    result = Add(*terms)
    if all(term.is_Float for term in terms) and abs(result) < _CANCELLED * max(map(abs, terms)):
        return S.NaN
    return result
