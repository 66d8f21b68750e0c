"""Special functions on arrays. The common ones are vectorised; the others go through mpmath, a value at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import mpmath
from mpmath.libmp import NoConvergence

from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.rounding import with_rounding

#: B₂, B₄, ..., for the asymptotic series.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
#: Arguments are moved this far to the right, where those series are exact to rounding.
_SHIFT = 10
_MOST_TERMS = 5000
_MOST_SINGLE_VALUES = 4000


def log_gamma(x: Array) -> Array:
    """log |Γ(x)|, infinite at the poles."""
    if np.ndim(x) == 0 and 0 < x < 1e300:
        return np.float64(math.lgamma(x))
    z = np.where(x > 0, x, 1 - x)
    rising = z
    for step in range(1, _SHIFT):
        rising = rising * (z + step)
    small = z < _SHIFT
    z = np.where(small, z + _SHIFT, z)
    series, inverse_square = 0.0, 1 / (z * z)
    for k in range(len(_BERNOULLI), 0, -1):
        series = series * inverse_square + _BERNOULLI[k - 1] / (2 * k * (2 * k - 1))
    value = (z - 0.5) * np.log(z) - z + math.log(2 * math.pi) / 2 + series / z - np.log(np.where(small, rising, 1.0))
    if np.all(x > 0):
        return value
    return np.where(x > 0, value, np.log(np.pi / np.abs(np.sin(np.pi * (x - np.round(x))))) - value)


def gamma(x: Array) -> Array:
    size = np.exp(log_gamma(x))
    size = np.where((x == np.round(x)) & (x < 16), np.round(size), size)
    return np.where((x < 0) & (np.floor(x) % 2 == 1), -size, size)


def log_binomial(n: Array, k: Array) -> Array:
    """log |C(n, k)|."""
    top = np.where((n < 0) & (k == np.round(k)), k - n - 1, n)
    whole = log_gamma(top + 1)
    value = with_rounding(whole - log_gamma(k + 1) - log_gamma(top - k + 1), [whole])
    return np.where(k == 0, 0.0, np.where((k < 0) & (k == np.round(k)), -np.inf, value))


def binomial(n: Array, k: Array) -> Array:
    size = np.exp(log_binomial(n, k))
    size = np.where((n == np.round(n)) & (k == np.round(k)) & (size < 1e11), np.round(size), size)
    negative_factors = np.clip(k - np.maximum(np.floor(n) + 1, 0), 0, None)
    return np.where((k == np.round(k)) & (negative_factors % 2 == 1), -size, size)


def log_beta(a: Array, b: Array) -> Array:
    whole = log_gamma(a + b)
    return with_rounding(log_gamma(a) + log_gamma(b) - whole, [whole])


def zeta(s: Array, a: Array = 1.0) -> Array:
    """Hurwitz's zeta function, by the Euler–Maclaurin formula."""
    z = a + _SHIFT
    total = sum(np.power(a + step, -s) for step in range(_SHIFT)) + np.power(z, 1 - s) / (s - 1) + np.power(z, -s) / 2
    term = s * np.power(z, -s - 1) / 2
    for k, number in enumerate(_BERNOULLI, 1):
        total = total + number * term
        term = term * (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * z * z)
    return total


def digamma(x: Array) -> Array:
    z = np.where(x > 0, x, 1 - x) + _SHIFT
    value = np.log(z) - 0.5 / z - sum(number / (2 * k * z ** (2 * k)) for k, number in enumerate(_BERNOULLI, 1))
    value = value - sum(1 / (np.where(x > 0, x, 1 - x) + step) for step in range(_SHIFT))
    return np.where(x > 0, value, value - np.pi / np.tan(np.pi * (x - np.round(x))))


def polygamma(order: Array, x: Array) -> Array:
    return np.where(order == 0, digamma(x), (-1.0) ** (order + 1) * gamma(order + 1) * zeta(order + 1, x))


def harmonic(n: Array, order: Array = 1.0) -> Array:
    value = np.where(order == 1, digamma(n + 1) + np.euler_gamma, zeta(order) - zeta(order, n + 1))
    return np.where(n == 0, 0.0, value)


def erf(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(x), float)


def erfc(x: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erfc, 1, 1)(x), float)


def gamma_shares(a: Array, x: Array) -> tuple[Array, Array]:
    """The regularised lower and upper incomplete gamma functions, for a > 0."""
    a, x = np.broadcast_arrays(a, np.minimum(x, 1e300))
    front, low = np.exp(a * np.log(x) - x - log_gamma(a)), x < a + 1
    near, far = np.where(low & (front > 0), x, 0.0), np.where(~low & (front > 0), x, 1e300)
    lower = front / _fraction(a, lambda k: ((k // 2 if k % 2 == 0 else -(a + k // 2)) * near, a + k))
    upper = front / _fraction(far + 1 - a, lambda k: (k * (a - k), far + 2 * k + 1 - a))
    return np.where(low, lower, 1 - upper), np.where(low, 1 - lower, upper)


def lowergamma(a: Array, x: Array) -> Array:
    if np.any(a <= 0) or np.any(x < 0):
        return one_by_one(_lower_gamma_by_series, a, x)
    return gamma_shares(a, x)[0] * gamma(a)


def _lower_gamma_by_series(a: float, x: float) -> Any:
    """mpmath's own function recurses without end at a negative x."""
    mp = precise()
    return mp.power(x, a) / a * mp.hyp1f1(a, a + 1, -x)


def uppergamma(a: Array, x: Array) -> Array:
    if np.any(a <= 0) or np.any(x < 0):
        return one_by_one(precise().gammainc, a, x)
    return gamma_shares(a, x)[1] * gamma(a)


def log_lowergamma(a: Array, x: Array) -> Array:
    if np.any(a <= 0) or np.any(x < 0):
        return np.log(np.abs(lowergamma(a, x)))
    return np.log(gamma_shares(a, x)[0]) + log_gamma(a)


def log_uppergamma(a: Array, x: Array) -> Array:
    if np.any(a <= 0) or np.any(x < 0):
        return np.log(np.abs(uppergamma(a, x)))
    return np.log(gamma_shares(a, x)[1]) + log_gamma(a)


def beta_share(a: Array, b: Array, x: Array) -> Array:
    """The regularised incomplete beta function, for a > 0 and b ≥ 0."""
    flip = (x > (a + 1) / (a + b + 2)) & (b > 0)
    a, b, x = np.where(flip, b, a), np.where(flip, a, b), np.where(flip, 1 - x, x)

    def level(k: int) -> tuple[Array, Array]:
        m = k // 2
        return (-(a + m) * (a + b + m) if k % 2 else m * (b - m)) * x / ((a + k - 1) * (a + k)), 1.0

    share = np.exp(a * np.log(x) + b * np.log1p(-x) - log_beta(a, b)) / (a * _fraction(np.ones_like(x), level))
    return np.where(flip, 1 - share, share)


def betainc_regularized(a: Array, b: Array, lower: Array, upper: Array) -> Array:
    return beta_share(a, b, upper) - beta_share(a, b, lower)


def betainc(a: Array, b: Array, lower: Array, upper: Array) -> Array:
    if np.any(a <= 0) or np.any(b <= 0):
        return one_by_one(precise().betainc, a, b, lower, upper)
    return betainc_regularized(a, b, lower, upper) * np.exp(log_beta(a, b))


def log_besselk(order: Array, x: Array) -> Array:
    """From K(x) = ∫ exp(−x cosh t) cosh(order · t) dt, on which the trapezoidal rule converges geometrically."""
    order, end = np.abs(order), 1.0
    for _ in range(8):
        end = 2 * np.arcsinh(np.sqrt((45 + 1.3 * order * end) / (2 * x)))
    step, total = end / 300, np.log(0.5)
    for k in range(1, 301):
        t = k * step
        total = np.logaddexp(total, np.logaddexp(order * t, -order * t) - np.log(2) - 2 * x * np.sinh(t / 2) ** 2)
    return total + np.log(step) - x


def besselk(order: Array, x: Array) -> Array:
    return np.exp(log_besselk(order, x))


def _fraction(first: Array, level: Callable[[int], tuple[Array, Array]]) -> Array:
    """first + a₁/(b₁ + a₂/(b₂ + ...)) by Lentz's method, where ``level(k)`` is (aₖ, bₖ)."""
    value, above, below, is_moving = first, first, 0.0, np.True_
    for k in range(1, _MOST_TERMS):
        a, b = level(k)
        below, above = 1 / (b + a * below + 1e-300), b + a / above + 1e-300
        value = np.where(is_moving, value * above * below, value)
        is_moving = is_moving & (np.abs(above * below - 1) > 1e-15)
        if not is_moving.any():
            break
    return np.where(is_moving, np.nan, value)


@cache
def precise() -> Any:
    """Our own mpmath context: the global one's precision is shared with the user and with other threads."""
    return mpmath.mp.clone()


def one_by_one(function: Callable[..., Any], *arguments: Array) -> Array:
    """``function`` of Python floats, applied once to each distinct combination of the arguments."""
    arrays = np.broadcast_arrays(*arguments)
    rows = np.stack([array.ravel() for array in arrays], axis=1)
    known = ~np.isnan(rows).any(axis=1)
    distinct, places = np.unique(rows[known], axis=0, return_inverse=True)
    if len(distinct) > _MOST_SINGLE_VALUES:
        raise CannotTell("a special function would be needed at too many points")
    values = np.full(len(rows), np.nan)
    values[known] = np.array([_real(function, row) for row in distinct.tolist()])[places.ravel()]
    return values.reshape(arrays[0].shape)


def _real(function: Callable[..., Any], arguments: list[float]) -> float:
    try:
        value = complex(function(*arguments))
    except (ArithmeticError, NoConvergence, TypeError, ValueError):
        return math.nan
    return value.real if abs(value.imag) <= 1e-12 * abs(value.real) else math.nan
