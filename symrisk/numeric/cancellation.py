"""Sums whose terms nearly cancel, as 1 − Φ(z) does in the tail. One that is a single number is computed again."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from typing import TYPE_CHECKING

from sympy import Add, Basic, Float, Function, Mul, Pow, Rational, log

from symrisk.model.digits import reliable_value
from symrisk.numeric.arrays import Array, np
from symrisk.numeric.functions import array_functions
from symrisk.numeric.rounding import with_rounding

if TYPE_CHECKING:
    from symrisk.numeric.scope import Scope

#: A sum below this share of its terms has lost too many digits.
_CANCELLED = 1e-6


def added(expr: Add, terms: Sequence[Array], scope: Scope) -> Array:
    """The sum ``expr``, given the values of its terms."""
    total = reduce(operator.add, terms)
    if _is_plain(expr):
        return total
    if np.ndim(total) == 0 and abs(total) < _CANCELLED * sum(map(abs, terms)):
        exact = _recomputed(expr, tuple((part, float(scope(part))) for part in _inputs(expr, scope)))
        if abs(exact) > 0:
            return np.float64(exact)
        total = total if np.isnan(exact) else np.float64(0)
    return with_rounding(total, terms)


@lru_cache(maxsize=4096)
def _is_plain(expr: Add) -> bool:
    """A sum such as n − 1 or x − θ is as exact as its terms, and it may matter that it is whole or zero."""
    return not expr.has(Function, Pow)


def _inputs(expr: Basic, scope: Scope) -> Iterator[Basic]:
    is_formula = isinstance(expr, Add | Mul | Pow | log) or type(expr).__name__ in array_functions()
    if is_formula and expr not in scope.values:
        for arg in expr.args:
            yield from _inputs(arg, scope)
    elif not (expr.is_Number or expr.is_NumberSymbol):
        yield expr


@lru_cache(maxsize=1024)
def _recomputed(expr: Add, inputs: tuple[tuple[Basic, float], ...]) -> float:
    if not all(np.isfinite(value) for _, value in inputs):
        return math.nan
    value = reliable_value(expr, {part: _as_meant(value) for part, value in inputs})
    return float(value) if value.is_Number else math.nan


def _as_meant(value: float) -> Basic:
    """1/3 for 0.333…, so that 1 − 9x² stays zero."""
    simple = Fraction(value).limit_denominator(10**6)
    return Rational(simple) if float(simple) == value else Float(value)
