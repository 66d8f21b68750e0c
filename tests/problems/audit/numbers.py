"""Numbers and matrices with a bound on their error, and how two of them compare."""

from typing import NamedTuple

import numpy as np

from symrisk.numeric.arrays import CannotTell

#: Two numbers are said to agree only if both are known to this share of their size.
SHARPNESS = 0.02
#: What rounding leaves of a zero.
_NOTHING = 1e-13


class Number(NamedTuple):
    value: np.ndarray
    error: np.ndarray

    @classmethod
    def near(cls, value, share=1e-10):
        value = np.asarray(value, float)
        return cls(value, np.where(np.isfinite(value), share * np.abs(value), 0.0))

    @classmethod
    def of(cls, estimates, rows=None):
        """The checker's estimates as one number, or as a matrix with so many ``rows``."""
        value, error = np.array([[one.value, one.error] for one in estimates], float).T
        if np.isnan(value).any() or not np.isfinite(error).all():
            raise CannotTell(estimates[0].method)
        shape = () if rows is None else (rows, -1)
        return cls(value.reshape(shape), error.reshape(shape))


def propagated(function, *numbers):
    """``function`` of the numbers. Its error is what moving each of them by its own error does."""
    values = [number.value for number in numbers]
    result = Number.near(function(*values), 1e-14)
    moved = (function(*values[:at], one.value + one.error, *values[at + 1 :]) for at, one in enumerate(numbers))
    error = sum((np.abs(other - result.value) for other in moved), result.error)
    return Number(result.value, np.where(np.isinf(result.value), 0.0, error))


def gap(first, second):
    """The difference, and the error of the difference. An entry of a matrix is as good as the worst."""
    if np.isnan(first.value).any() or np.isnan(second.value).any():
        raise CannotTell("a side is undefined here")
    difference = np.where(first.value == second.value, 0.0, first.value - second.value)
    return difference, np.max(first.error + second.error)


def are_equal(first, second, *, vanishes=False):
    """Where the quantity ``vanishes``, small errors will do however small the numbers are."""
    if first.value.size != second.value.size:
        return False
    if first.value.shape != second.value.shape and first.value.size > 1:
        return False
    difference, error = gap(first, second)
    if np.isinf(difference).any():
        raise CannotTell("a side overflows here")
    if np.any(np.abs(difference) > error + _NOTHING):
        return False
    size = max(np.abs(first.value).max(), np.abs(second.value).max())
    is_zero = vanishes or not (first.value.any() and second.value.any())
    if not error <= SHARPNESS * (0.3 if is_zero else size):
        raise CannotTell("the numbers are too rough here")
    return True


def order(first, second):
    """The sign of the difference; zero where they agree."""
    return 0 if are_equal(first, second) else int(np.sign(gap(first, second)[0]).item())
