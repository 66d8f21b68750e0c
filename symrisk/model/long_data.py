"""Sums and statistics of data too long for exact arithmetic, in floats."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from mpmath import libmp
from sympy import Basic, Dummy, Expr, Float, Indexed, Rational, Symbol, lambdify

from symrisk.errors import ModelError
from symrisk.model.inputs import as_expression


def as_floats(values: Sequence[Any], role: str) -> list[float]:
    try:
        floats = [float(value if isinstance(value, int | float) else as_expression(value, role)) for value in values]
    except TypeError:
        raise ModelError(f"Data this long must be numbers, but {role} is a symbol.") from None
    if not all(map(math.isfinite, floats)):
        raise ModelError(f"{role.capitalize()} is missing or infinite. Drop it from the data.")
    return floats


def telling_values(values: Sequence[float], *, every: bool) -> list[Expr]:
    """The values that show whether all lie in a support: the ends and one that is not whole, or ``every`` one."""
    fraction = next((value for value in values if not value.is_integer()), values[0])
    return [Rational(str(value)) for value in (set(values) if every else (min(values), max(values), fraction))]


def squares(values: Sequence[float]) -> Expr:
    mean = math.fsum(values) / len(values)
    return Float(math.fsum((value - mean) ** 2 for value in values))


def accumulate(term: Expr, index: Symbol, positions: range, data: Mapping[Basic, Any], *, is_sum: bool) -> Expr:
    draws = sorted((draw for draw in term.atoms(Indexed) if draw.base in data), key=str)
    names = [Dummy() for _ in draws]
    plain = term.xreplace(dict(zip(draws, names, strict=True)))
    if missing := plain.free_symbols - {index, *names}:
        raise ModelError(f"With data this long every symbol in a sum needs a value: give {min(map(str, missing))}.")
    columns = []
    for draw in draws:
        places = list(map(lambdify(index, draw.indices[0], dummify=True, modules="math"), positions))
        if min(places) < 1 or max(places) > len(data[draw.base]):
            raise ModelError(f"{draw} runs past the {len(data[draw.base])} values of {draw.base} that were given.")
        observed = data[draw.base]
        columns.append([observed[place - 1] for place in places])
    try:
        terms = list(
            map(lambdify([index, *names], plain, dummify=True, modules=["math", "mpmath"]), positions, *columns)
        )
    except (ValueError, ZeroDivisionError, OverflowError):
        raise ModelError(f"{term} is not defined at some of the data.") from None
    if is_sum:
        return Float(math.fsum(terms))
    product = libmp.fone  # a float would underflow
    for factor in terms:
        product = libmp.mpf_mul(product, libmp.from_float(float(factor)), 70)
    return Float(product, precision=70)
