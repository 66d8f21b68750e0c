"""Sums and statistics of data too long for sympy's numbers.

The data are kept as the decimals that were typed, and arithmetic on them has 80 digits: in floats, ΣXᵢ² − nX̄² cancels,
⌊100 · 0.29⌋ is 28 and one far draw makes a likelihood 0. Only a function such as exp or log has a float's digits.
"""

from __future__ import annotations

import decimal
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cache, partial
from typing import Any

import sympy as sp
from mpmath import mpf
from sympy import Basic, Expr, Float, Indexed, Piecewise, Rational, Symbol

from symrisk.errors import ModelError
from symrisk.model.inputs import as_expression

_WORKING = decimal.Context(prec=80, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
#: Before a comparison, so that 3 · (1/3) is 1.
_rounded = decimal.Context(prec=60, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX).plus
#: The power of ten that a float holds safely.
_FLOAT_RANGE = 300

#: A term, as a function of the position in the data.
Term = Callable[[int], Any]


def as_decimals(values: Sequence[Any], role: str) -> list[Decimal]:
    decimals = [
        Decimal(repr(value)) if type(value) in (int, float) else _decimal(_number(value, role)) for value in values
    ]
    if not all(value.is_finite() for value in decimals):
        raise ModelError(f"{role[0].upper()}{role[1:]} is missing or infinite. Drop it from the data.")
    return decimals


def exact(value: Decimal) -> Expr:
    return Rational(*value.as_integer_ratio()) if abs(value.adjusted()) < _FLOAT_RANGE else _float(value)


def telling_values(values: Sequence[Decimal], *, every: bool) -> list[Expr]:
    """The values that show whether all lie in a support: the ends and one that is not whole, or ``every`` one."""
    fraction = next((value for value in values if value != value.to_integral_value()), values[0])
    return [exact(value) for value in (set(values) if every else (min(values), max(values), fraction))]


def mean(values: Sequence[Decimal]) -> Expr:
    with decimal.localcontext(_WORKING):
        return exact(sum(values, Decimal())) / len(values)


def squares(values: Sequence[Decimal]) -> Expr:
    with decimal.localcontext(_WORKING):
        centre = sum(values, Decimal()) / len(values)
        return exact(_rounded(sum((value - centre) * (value - centre) for value in values)))


def accumulate(term: Expr, index: Symbol, positions: range, data: Mapping[Basic, Any], *, is_sum: bool) -> Expr:
    draws = sorted((draw for draw in term.atoms(Indexed) if draw.base in data), key=str)
    if term.has(sp.Sum, sp.Product):
        raise ModelError(f"With data this long a sum cannot hold another that varies with it, as {term} does.")
    if missing := term.xreplace(dict.fromkeys(draws, index)).free_symbols - {index}:
        raise ModelError(f"With data this long every symbol in a sum needs a value: give {min(map(str, missing))}.")
    with decimal.localcontext(_WORKING):
        known: dict[Basic, Term] = {index: Decimal}
        for draw in draws:
            place, observed = _compiled(draw.indices[0], known), data[draw.base]
            places = list(map(int, map(place, positions)))
            if min(places) < 1 or max(places) > len(observed):
                raise ModelError(f"{draw} runs past the {len(observed)} values of {draw.base} that were given.")
            if not isinstance(observed[0], Decimal):
                observed = as_decimals(observed, f"a value of {draw.base}")
            known[draw] = dict(zip(positions, (observed[at - 1] for at in places), strict=True)).__getitem__
        try:
            terms = map(_compiled(term, known), positions)
            total = _rounded(sum(terms) if is_sum else math.prod(terms))
        except (ValueError, ArithmeticError):
            raise ModelError(f"{term} is not defined at some of the data.") from None
    return exact(total) if is_sum and term.is_polynomial(*draws) else _float(total)


def _compiled(part: Basic, known: Mapping[Basic, Term]) -> Term:
    if part in known:
        return known[part]
    if not part.has(*known):
        constant = _decimal(part) if isinstance(part, Expr) else bool(part)
        return lambda _: constant
    if isinstance(part, Piecewise):
        return partial(_first_case, [(_compiled(value, known), _compiled(holds, known)) for value, holds in part.args])
    if not all(isinstance(arg, Expr | sp.logic.boolalg.Boolean) for arg in part.args):  # as in a quantile of a law
        return lambda at: _decimal(part.xreplace({key: exact(value(at)) for key, value in known.items()}))
    apply = _OPERATIONS.get(type(part)) or cache(partial(_special, part.func))
    arguments = [_compiled(arg, known) for arg in part.args]
    return lambda at: apply(*[argument(at) for argument in arguments])


def _first_case(cases: list[tuple[Term, Term]], at: int) -> Decimal:
    for value, holds in cases:
        if holds(at):
            return value(at)
    raise ValueError("no case applies")


def _exp(x: Decimal) -> Decimal:
    return Decimal(math.exp(x)) if abs(x) < 2 * _FLOAT_RANGE else x.exp()


def _log(x: Decimal) -> Decimal:
    if x > 0 and abs(x.adjusted()) > _FLOAT_RANGE:
        return x.ln()
    return Decimal(math.log1p(x - 1) if 1 < 2 * x < 4 else math.log(x))


def _power(base: Decimal, exponent: Decimal) -> Decimal:
    if not base:
        return 1 / base if exponent < 0 else Decimal(not exponent)
    if exponent == exponent.to_integral_value():
        return base**exponent
    return base.sqrt() if 2 * exponent == 1 else _exp(exponent * _log(base))


def _special(function: Any, *arguments: Decimal) -> Decimal:
    """In floats, if they have the function and room for its value."""
    if function in _IN_FLOATS:
        (quick, lowest, highest), (x,) = _IN_FLOATS[function], arguments
        if lowest < x < highest and abs(x.adjusted()) < _FLOAT_RANGE:
            return Decimal(quick(x))
    return _decimal(function(*(Float(str(one), 20) if abs(one) > _FLOAT_RANGE else exact(one) for one in arguments)))


def _compared(holds: Callable[[Any, Any], bool]) -> Callable[..., bool]:
    return lambda left, right: holds(_rounded(left), _rounded(right))


_OPERATIONS: dict[type, Callable[..., Any]] = {
    sp.Add: lambda *terms: sum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Pow: _power,
    sp.exp: _exp,
    sp.log: _log,
    sp.Abs: abs,
    sp.Max: max,
    sp.Min: min,
    sp.sign: lambda x: x.compare(0),
    sp.Heaviside: lambda x, at_zero: Decimal(x > 0) if x else at_zero,
    sp.floor: lambda x: _rounded(x).to_integral_value(decimal.ROUND_FLOOR),
    sp.ceiling: lambda x: _rounded(x).to_integral_value(decimal.ROUND_CEILING),
    sp.And: lambda *parts: all(parts),
    sp.Or: lambda *parts: any(parts),
    sp.Not: operator.not_,
    sp.ITE: lambda holds, then, otherwise: then if holds else otherwise,
    **{getattr(sp, name): _compared(getattr(operator, name.lower())) for name in ("Lt", "Le", "Gt", "Ge", "Eq", "Ne")},
}
#: Each with the arguments between which its value is real and fits a float.
_IN_FLOATS: dict[Any, tuple[Callable[[Any], float], int, int]] = {
    **{getattr(sp, name): (getattr(math, name), -1000, 1000) for name in ("sin", "cos", "tan", "atan", "tanh", "erf")},
    **{getattr(sp, name): (getattr(math, name), -170, 170) for name in ("sinh", "cosh", "gamma")},
    sp.erfc: (math.erfc, -1000, 25),
    sp.loggamma: (math.lgamma, 0, 10**15),
}


def _number(value: Any, role: str) -> Expr:
    number = as_expression(int(value) if isinstance(value, bool) else value, role)
    if not number.is_extended_real or not number.is_number:
        raise ModelError(f"Data this long must be real numbers, but {role} is {number}.")
    return number


def _decimal(number: Expr) -> Decimal:
    """Raises ``ArithmeticError`` for what is not a real number."""
    if number.is_Rational:
        return _WORKING.divide(number.p, number.q)
    if number.is_infinite and number.is_extended_real:
        return Decimal(float(number))
    return _WORKING.create_decimal(str(number.evalf(30)))


def _float(value: Decimal) -> Float:
    return Float(mpf(str(value), dps=30), 30)
