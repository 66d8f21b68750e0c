"""The built-in continuous families."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from sympy import (
    Abs,
    Basic,
    Expr,
    Interval,
    Piecewise,
    S,
    atan,
    betainc_regularized,
    erfc,
    gamma,
    log,
    lowergamma,
    oo,
    pi,
    sign,
    sqrt,
    uppergamma,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.rewriting import exp_of
from symrisk.errors import ModelError
from symrisk.model.families.base import POSITIVE, SHAPE, ContinuousFamily, Parameter
from symrisk.model.families.conventions import WithRate, WithSpread, keyword_only

_LINE = Interval(-oo, oo)
_HALF_LINE = Interval.open(0, oo)


def _standard_normal_cdf(z: Expr) -> Expr:
    return erfc(-z / sqrt(2)) / 2


class Normal(WithSpread):
    """``Normal(mu, sd=...)`` or ``Normal(mu, var=...)``."""

    mu = Parameter()
    support = _LINE

    def __new__(cls, mu: Any, *ambiguous: Any, sd: Any = None, var: Any = None) -> Self:
        return cls._spelled([mu], ambiguous, [mu], sd=sd, var=var)

    def formula(self, x: Expr) -> Expr:
        return exp_of(-((x - self.mu) ** 2) / (2 * self.var)) / (sqrt(2 * pi) * self.sd)

    def cdf_formula(self, x: Expr) -> Expr:
        return _standard_normal_cdf((x - self.mu) / self.sd)


class LogNormal(WithSpread):
    """The exponential of a normal variable; ``mu`` and ``sd=`` or ``var=`` are those of the logarithm."""

    mu = Parameter()
    support = _HALF_LINE

    def __new__(cls, mu: Any, *ambiguous: Any, sd: Any = None, var: Any = None) -> Self:
        return cls._spelled([mu], ambiguous, [mu], sd=sd, var=var)

    def formula(self, x: Expr) -> Expr:
        return exp_of(-((log(x) - self.mu) ** 2) / (2 * self.var)) / (sqrt(2 * pi) * self.sd * x)

    def cdf_formula(self, x: Expr) -> Expr:
        return _standard_normal_cdf((log(x) - self.mu) / self.sd)


class Uniform(ContinuousFamily):
    """Constant density between ``a`` and ``b``."""

    a = Parameter()
    b = Parameter()
    _joint_constraints_in_words = "the first end must be below the second"

    def __new__(cls, a: Any, b: Any) -> Self:
        return cls._of(a, b)

    @property
    def support(self) -> Interval:
        return Interval(self.a, self.b)

    @property
    def ends(self) -> tuple[Expr, Expr]:
        return self.a, self.b

    def formula(self, x: Expr) -> Expr:
        return 1 / (self.b - self.a)

    def cdf_formula(self, x: Expr) -> Expr:
        return (x - self.a) / (self.b - self.a)

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        width = self.b - self.a
        return (self.b > self.a if width.is_Add else width.as_content_primitive()[1] > 0,)


class Beta(ContinuousFamily):
    """Density proportional to x^(a − 1) (1 − x)^(b − 1) on (0, 1)."""

    a = Parameter(SHAPE)
    b = Parameter(SHAPE)
    support = Interval.open(0, 1)

    def __new__(cls, a: Any, b: Any) -> Self:
        return cls._of(a, b)

    def formula(self, x: Expr) -> Expr:
        a, b = self.args
        scale = a * b if 1 in (a, b) else gamma(a + b) / (gamma(a) * gamma(b))
        return scale * x ** (a - 1) * (1 - x) ** (b - 1)

    def cdf_formula(self, x: Expr) -> Expr:
        a, b = self.args
        return x**a if b == 1 else 1 - (1 - x) ** b if a == 1 else betainc_regularized(a, b, 0, x)


class Exponential(WithRate):
    """``Exponential(rate=...)`` or ``Exponential(scale=...)``, starting at ``loc``."""

    loc = Parameter()

    def __new__(cls, *ambiguous: Any, rate: Any = None, scale: Any = None, loc: Any = 0) -> Self:
        return cls._spelled([loc], ambiguous, [], rate=rate, scale=scale)

    @property
    def support(self) -> Interval:
        return Interval(self.loc, oo)

    def formula(self, x: Expr) -> Expr:
        return self.rate * exp_of(-self.rate * (x - self.loc))

    def cdf_formula(self, x: Expr) -> Expr:
        return 1 - exp_of(-self.rate * (x - self.loc))

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [(self.convention, self.args[-2]), *([("loc", self.loc)] if self.loc != 0 else [])]


class Gamma(WithRate):
    """``Gamma(shape, rate=...)`` or ``Gamma(shape, scale=...)``."""

    shape = Parameter(SHAPE)
    support = _HALF_LINE

    def __new__(cls, shape: Any, *ambiguous: Any, rate: Any = None, scale: Any = None) -> Self:
        return cls._spelled([shape], ambiguous, [shape], rate=rate, scale=scale)

    def formula(self, x: Expr) -> Expr:
        scaling = self.rate**self.shape if self.convention == "rate" else self.scale**-self.shape
        return scaling * x ** (self.shape - 1) * exp_of(-self.rate * x) / gamma(self.shape)

    def cdf_formula(self, x: Expr) -> Expr:
        return lowergamma(self.shape, self.rate * x) / gamma(self.shape)

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [(None, self.shape), (self.convention, self.args[-2])]


class InverseGamma(ContinuousFamily):
    """Density proportional to x^(−shape − 1) exp(−scale/x)."""

    shape = Parameter(SHAPE)
    scale = Parameter(POSITIVE)
    support = _HALF_LINE

    def __new__(cls, shape: Any, *ambiguous: Any, scale: Any = None) -> Self:
        if ambiguous == (1,) and scale is None:
            return cls._of(shape, 1)
        if ambiguous or scale is None:
            value = ambiguous[0] if ambiguous else "b"
            raise ModelError(
                f"Textbooks disagree on this parameter: write InverseGamma({shape}, scale={value}) for the factor "
                f"exp(-{value}/x), or InverseGamma({shape}, scale=1/{value}) for exp(-1/({value}*x))."
            )
        return cls._of(shape, scale)

    def formula(self, x: Expr) -> Expr:
        return self.scale**self.shape * x ** (-self.shape - 1) * exp_of(-self.scale / x) / gamma(self.shape)

    def cdf_formula(self, x: Expr) -> Expr:
        return uppergamma(self.shape, self.scale / x) / gamma(self.shape)

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [(None, self.shape), ("scale", self.scale)]


class ChiSquared(ContinuousFamily):
    """The sum of ``df`` squared standard normal variables."""

    df = Parameter(SHAPE)
    support = _HALF_LINE

    def __new__(cls, df: Any) -> Self:
        return cls._of(df)

    def formula(self, x: Expr) -> Expr:
        return x ** (self.df / 2 - 1) * exp_of(-x / 2) / (2 ** (self.df / 2) * gamma(self.df / 2))

    def cdf_formula(self, x: Expr) -> Expr:
        return lowergamma(self.df / 2, x / 2) / gamma(self.df / 2)


class StudentT(ContinuousFamily):
    """Student's t with ``df`` degrees of freedom."""

    df = Parameter(SHAPE)
    support = _LINE

    def __new__(cls, df: Any) -> Self:
        return cls._of(df)

    def formula(self, x: Expr) -> Expr:
        df = self.df
        return gamma((df + 1) / 2) / (sqrt(df * pi) * gamma(df / 2)) * (1 + x**2 / df) ** (-(df + 1) / 2)

    def cdf_formula(self, x: Expr) -> Expr:
        return (1 + sign(x) * betainc_regularized(S.Half, self.df / 2, 0, x**2 / (self.df + x**2))) / 2


class FisherF(ContinuousFamily):
    """The ratio of two independent mean squares with ``d1`` and ``d2`` degrees of freedom."""

    d1 = Parameter(SHAPE)
    d2 = Parameter(SHAPE)
    support = _HALF_LINE

    def __new__(cls, d1: Any, d2: Any) -> Self:
        return cls._of(d1, d2)

    def formula(self, x: Expr) -> Expr:
        a, b, ratio = self.d1 / 2, self.d2 / 2, self.d1 / self.d2
        return gamma(a + b) / (gamma(a) * gamma(b)) * ratio**a * x ** (a - 1) * (1 + ratio * x) ** (-a - b)

    def cdf_formula(self, x: Expr) -> Expr:
        return betainc_regularized(self.d1 / 2, self.d2 / 2, 0, self.d1 * x / (self.d1 * x + self.d2))


class Pareto(ContinuousFamily):
    """Type I: the chance of exceeding x ≥ ``scale`` is (scale/x)^shape."""

    shape = Parameter(POSITIVE)
    scale = Parameter(POSITIVE)

    def __new__(cls, *ambiguous: Any, shape: Any = None, scale: Any = None) -> Self:
        return cls._of(*keyword_only(cls, ambiguous, shape=shape, scale=scale))

    @property
    def support(self) -> Interval:
        return Interval(self.scale, oo)

    def formula(self, x: Expr) -> Expr:
        return self.shape * self.scale**self.shape * x ** (-self.shape - 1)

    def cdf_formula(self, x: Expr) -> Expr:
        return 1 - (self.scale / x) ** self.shape

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [("shape", self.shape), ("scale", self.scale)]


class Weibull(ContinuousFamily):
    """The chance of exceeding x > 0 is exp(−(x/scale)^shape)."""

    shape = Parameter(POSITIVE)
    scale = Parameter(POSITIVE)
    support = _HALF_LINE

    def __new__(cls, *ambiguous: Any, shape: Any = None, scale: Any = None) -> Self:
        return cls._of(*keyword_only(cls, ambiguous, shape=shape, scale=scale))

    def formula(self, x: Expr) -> Expr:
        shape, scale = self.args
        return shape * x ** (shape - 1) * exp_of(-((x / scale) ** shape)) / scale**shape

    def cdf_formula(self, x: Expr) -> Expr:
        return 1 - exp_of(-((x / self.scale) ** self.shape))

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [("shape", self.shape), ("scale", self.scale)]


class Rayleigh(ContinuousFamily):
    """The length of a plane vector of two independent N(0, ``scale``²) coordinates."""

    scale = Parameter(POSITIVE)
    support = _HALF_LINE

    def __new__(cls, scale: Any) -> Self:
        return cls._of(scale)

    def formula(self, x: Expr) -> Expr:
        return x * exp_of(-(x**2) / (2 * self.scale**2)) / self.scale**2

    def cdf_formula(self, x: Expr) -> Expr:
        return 1 - exp_of(-(x**2) / (2 * self.scale**2))


class Laplace(ContinuousFamily):
    """The double exponential law."""

    loc = Parameter()
    scale = Parameter(POSITIVE)
    support = _LINE

    def __new__(cls, loc: Any, scale: Any) -> Self:
        return cls._of(loc, scale)

    def formula(self, x: Expr) -> Expr:
        return exp_of(-Abs(x - self.loc) / self.scale) / (2 * self.scale)

    def cdf_formula(self, x: Expr) -> Expr:
        z = (x - self.loc) / self.scale
        return Piecewise((exp_of(z) / 2, x < self.loc), (1 - exp_of(-z) / 2, True))


class Cauchy(ContinuousFamily):
    """Density proportional to 1/(1 + ((x − loc)/scale)²). It has no mean."""

    loc = Parameter()
    scale = Parameter(POSITIVE)
    support = _LINE

    def __new__(cls, loc: Any, scale: Any) -> Self:
        return cls._of(loc, scale)

    def formula(self, x: Expr) -> Expr:
        return self.scale / (pi * (self.scale**2 + (x - self.loc) ** 2))

    def cdf_formula(self, x: Expr) -> Expr:
        return S.Half + atan((x - self.loc) / self.scale) / pi


class Logistic(ContinuousFamily):
    """The distribution function is 1/(1 + exp(−(x − loc)/scale))."""

    loc = Parameter()
    scale = Parameter(POSITIVE)
    support = _LINE

    def __new__(cls, loc: Any, scale: Any) -> Self:
        return cls._of(loc, scale)

    def formula(self, x: Expr) -> Expr:
        odds = exp_of(-(x - self.loc) / self.scale)
        return odds / (self.scale * (1 + odds) ** 2)

    def cdf_formula(self, x: Expr) -> Expr:
        return 1 / (1 + exp_of(-(x - self.loc) / self.scale))


class InverseGaussian(ContinuousFamily):
    """The time at which a Brownian motion with drift first reaches a level."""

    mean = Parameter(POSITIVE)
    shape = Parameter(POSITIVE)
    support = _HALF_LINE

    def __new__(cls, mean: Any, shape: Any) -> Self:
        return cls._of(mean, shape)

    def formula(self, x: Expr) -> Expr:
        mean, shape = self.args
        return sqrt(shape / (2 * pi)) * x ** S(-3 * S.Half) * exp_of(-shape * (x - mean) ** 2 / (2 * mean**2 * x))

    def cdf_formula(self, x: Expr) -> Expr:
        mean, shape = self.args
        root = sqrt(shape / x)
        reflected = exp_of(2 * shape / mean) * _standard_normal_cdf(-root * (x / mean + 1))
        return _standard_normal_cdf(root * (x / mean - 1)) + reflected
