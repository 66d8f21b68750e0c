"""Expressions at a point: a dict of numbers, data and covariates, as ``evaluate`` takes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

from sympy import Basic, Expr, Float, IndexedBase, Integral, Product, S, Sum
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError
from symrisk.model.data import Sample
from symrisk.model.digits import reliable_value
from symrisk.model.evaluation import Values, evaluate
from symrisk.model.families import Continuous, Family
from symrisk.model.problem import Problem
from symrisk.model.quantile import Quantile
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.marginals import quantile_of
from symrisk.numeric.scope import Draws, Scope
from symrisk.numeric.variables import placeholder, variable_of

Point = dict[Any, Any]


def in_doubles(point: Mapping[Any, Any]) -> dict[Any, Any]:
    """The point as the values of a ``Scope``."""
    return {
        key: Draws([_double(entry) for entry in value])
        if isinstance(key, IndexedBase) and not isinstance(value, Draws)
        else _double(value)
        for key, value in point.items()
    }


def _double(value: Any) -> Array:
    if isinstance(value, Basic):
        return np.float64(value.p / value.q if value.is_Rational else float(value))
    return value if isinstance(value, Draws) else np.asarray(value, float)[()]


@quietly
def values_at(expr: Basic, point: Mapping[Any, Any]) -> Array:
    """``expr`` in double precision, where any value of the point may be an array; nan where it is undefined."""
    is_condition = isinstance(expr, Boolean) and not isinstance(expr, Expr)
    try:
        values = Scope(in_doubles(point))(S(expr))
    except CannotTell:
        values = np.float64(np.nan)
    return values == 1 if is_condition else values


@quietly
def holds_at(condition: Boolean, point: Mapping[Any, Any]) -> bool | None:
    """``None`` where the condition is undefined."""
    try:
        truth = Scope(in_doubles(point))(S(condition))
    except CannotTell:
        return None
    return None if np.isnan(truth) else bool(truth)


@quietly
def number_at(expr: Expr, point: Mapping[Any, Any]) -> float:
    """``expr`` as ``evaluate`` gives it, so that no digit is lost to cancellation; nan if it is no real double."""
    try:
        exact = evaluate(expr, point)
        exact = exact.xreplace({one: _quantile(*one.args) for one in exact.atoms(Quantile) if one.has(Continuous)})
    except (CannotTell, ModelError, TypeError, ValueError, ZeroDivisionError):
        return math.nan
    if exact.has(Sum, Product, Integral):  # sympy's evalf of these is silently wrong too often
        return float(values_at(exact, {}))
    if exact.free_symbols:
        return math.nan
    rounded = reliable_value(exact)
    if rounded.is_Float and rounded != 0 and not 1e-300 < abs(rounded) < 1e300:
        return math.nan  # past the range of doubles it would pass for 0 or oo
    value = complex(rounded)
    return value.real if abs(value.imag) <= 1e-15 * abs(value.real) + 1e-40 else math.nan


def _quantile(level: Expr, family: Family) -> Float:
    """A density that is written out may hold special functions, which at 20 digits take seconds to integrate."""
    return Float(quantile_of(variable_of(placeholder("draw"), family), float(level)))


def user_point(problem: Problem, values: Mapping[Any, Any], without: Iterable[Basic] = (), data: bool = False) -> Point:
    """The dict given to ``.numeric``, checked. With ``data``, it must hold the observed data too."""
    given, without = Values(values), set(without)
    point = {key: value for key, value in given.numbers.items() if key not in without}
    point |= {key: value for key, value in given.plain_data().items() if data or key not in problem.sources}
    needed = [*problem.symbols, *problem.covariates, *(problem.sources if data else ())]
    if missing := [key for key in needed if key not in point and key not in without]:
        example = "[...]" if isinstance(missing[0], IndexedBase) else "2"
        raise ModelError(f"Give values for {', '.join(map(str, missing))} too, as in {{{missing[0]}: {example}}}.")
    for key, value in point.items():
        if not all(entry.is_extended_real and entry.is_number for entry in (value if type(value) is list else [value])):
            raise ModelError(f"The value of {key} must be a real number, not {value}.")
        if key in problem.integers and not value.is_integer:
            raise ModelError(f"{key} must be an integer, not {value}.")
    for fact in (*problem.space, *problem.requires):
        if holds_at(fact, point) is False:
            raise ModelError(f"These values are outside the parameter space: {fact} must hold.")
    return point


def size_of(source: Any, values: Mapping[Any, Any]) -> int:
    size = Scope(values)(source.size)
    if np.ndim(size) or not size >= 1 or size != round(size):
        raise CannotTell(f"the size of {source} is not one positive integer")
    return round(size)


def family_of(source: Any, position: int) -> Any:
    """The law of one draw, counted from 1."""
    return source.family_of(S(position)) if isinstance(source, Sample) else source.family
