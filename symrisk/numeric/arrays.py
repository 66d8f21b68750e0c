"""NumPy, loaded on first use so that importing symrisk does not pay for it."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from symrisk.loading import load

#: An array of doubles or truth values, or a single one. Shapes are stated where they matter.
Array = Any

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _Numpy:
    def __getattr__(self, name: str) -> Any:
        load("numpy.random")
        value = getattr(importlib.import_module("numpy"), name)
        setattr(self, name, value)
        return value


np: Any = _Numpy()


class CannotTell(Exception):
    """This method does not apply here, or would take too long. Another may be tried."""


def quietly(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Far tails overflow and masked branches are undefined: both are expected, and handled by value."""

    @wraps(function)
    def quiet(*args: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with np.errstate(all="ignore"):
            return function(*args, **options)

    return quiet


def log_sum(logs: Array, axis: int = -1) -> Array:
    """The logarithm of the sum of ``exp(logs)``, without overflow."""
    return np.logaddexp.reduce(logs, axis=axis)


def no_nan(logs: Array) -> Array:
    """Log-weights, with no weight where they are undefined."""
    return np.where(logs < np.inf, logs, -np.inf)


def times_log(factor: Array, log: Array) -> Array:
    """``factor * log`` with 0 · log 0 = 0."""
    has_no_zero = factor != 0 if isinstance(factor, float) else np.all(factor != 0)
    return factor * log if has_no_zero else np.where(factor == 0, 0.0, factor * log)


@cache
def shares(count: int) -> Array:
    """Even steps from 0 to 1. The array is shared, and must not be changed."""
    return np.linspace(0, 1, count)


def pick(rows: Array, places: Array) -> Array:
    """One entry of each row."""
    return rows[np.arange(len(rows)), places]


def whole(value: Array) -> int:
    if np.ndim(value) or not np.isfinite(value) or abs(value - round(value)) > 1e-9:
        raise CannotTell("a size or a position is not one whole number")
    return round(value)
