"""The moments that textbooks tabulate for each family. To give a family its moments, register one function."""

from __future__ import annotations

from functools import singledispatch
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, bernoulli, binomial, exp, factorial, factorial2, gamma, pi, rf, sqrt
from sympy.functions.combinatorial.numbers import stirling
from sympy.logic.boolalg import Boolean

from symrisk.model import families as f


class Moment(NamedTuple):
    """E[(X − about)ᵏ], which exists exactly where ``finite_if`` holds."""

    value: Expr
    about: Expr = S.Zero
    finite_if: Boolean = S.true


@singledispatch
def known_moment(family: f.Family, order: int) -> Moment | None:
    """The moment of this order about a point that is the same for every order."""
    return None


def _rising(x: Expr, count: int) -> Expr:
    return Mul(*(x + step for step in range(count)))


def _falling(x: Expr, count: int) -> Expr:
    return Mul(*(x - step for step in range(count)))


def _from_factorial_moments(moments: list[Expr], about: Expr = S.Zero) -> Moment:
    order = len(moments) - 1
    return Moment(Add(*(stirling(order, k) * moment for k, moment in enumerate(moments))), about)


def _symmetric(order: int, even_moment: Expr, centre: Expr, finite_if: Boolean = S.true) -> Moment:
    return Moment(S.Zero if order % 2 else even_moment, centre, finite_if)


@known_moment.register
def _bernoulli(law: f.Bernoulli, order: int) -> Moment:
    return Moment(law.p if order else S.One)


@known_moment.register
def _binomial(law: f.Binomial, order: int) -> Moment:
    return _from_factorial_moments([_falling(law.m, k) * law.p**k for k in range(order + 1)])


@known_moment.register
def _poisson(law: f.Poisson, order: int) -> Moment:
    return _from_factorial_moments([law.lam**k for k in range(order + 1)])


@known_moment.register
def _geometric(law: f.Geometric, order: int) -> Moment:
    return _from_factorial_moments([factorial(k) * ((1 - law.p) / law.p) ** k for k in range(order + 1)], law.start)


@known_moment.register
def _negative_binomial(law: f.NegativeBinomial, order: int) -> Moment:
    return _from_factorial_moments(
        [_rising(law.r, k) * ((1 - law.p) / law.p) ** k for k in range(order + 1)], law.start
    )


@known_moment.register
def _discrete_uniform(law: f.DiscreteUniform, order: int) -> Moment:
    return _from_factorial_moments([_falling(law.b - law.a, k) / (k + 1) for k in range(order + 1)], law.a)


@known_moment.register
def _beta_binomial(law: f.BetaBinomial, order: int) -> Moment:
    m, a, b = law.args
    return _from_factorial_moments([_falling(m, k) * _rising(a, k) / _rising(a + b, k) for k in range(order + 1)])


@known_moment.register
def _hypergeometric(law: f.Hypergeometric, order: int) -> Moment:
    total, good, draws = law.args
    tops = [_falling(good, k) * _falling(draws, k) for k in range(order + 1)]
    return _from_factorial_moments(
        [top / _falling(total, k) if _falling(total, k) != 0 else S.Zero for k, top in enumerate(tops)]
    )


@known_moment.register
def _normal(law: f.Normal, order: int) -> Moment:
    return _symmetric(order, factorial2(order - 1) * law.var ** (order // 2), law.mu)


@known_moment.register
def _log_normal(law: f.LogNormal, order: int) -> Moment:
    return Moment(exp(order * law.mu + order**2 * law.var / 2))


@known_moment.register
def _uniform(law: f.Uniform, order: int) -> Moment:
    return _symmetric(order, (law.b - law.a) ** order / (2**order * (order + 1)), (law.a + law.b) / 2)


@known_moment.register
def _beta(law: f.Beta, order: int) -> Moment:
    return Moment(_rising(law.a, order) / _rising(law.a + law.b, order))


@known_moment.register
def _exponential(law: f.Exponential, order: int) -> Moment:
    return Moment(factorial(order) * law.scale**order, law.loc)


@known_moment.register
def _gamma(law: f.Gamma, order: int) -> Moment:
    return Moment(_rising(law.shape, order) * law.scale**order)


@known_moment.register
def _inverse_gamma(law: f.InverseGamma, order: int) -> Moment:
    return Moment(law.scale**order / _falling(law.shape - 1, order), finite_if=law.shape > order)


@known_moment.register
def _chi_squared(law: f.ChiSquared, order: int) -> Moment:
    return Moment(Mul(*(law.df + 2 * step for step in range(order))))


@known_moment.register
def _student(law: f.StudentT, order: int) -> Moment:
    even = Mul(*(law.df * (2 * k - 1) / (law.df - 2 * k) for k in range(1, order // 2 + 1)))
    return _symmetric(order, even, S.Zero, law.df > order)


@known_moment.register
def _fisher(law: f.FisherF, order: int) -> Moment:
    d1, d2 = law.args
    return Moment(Mul(*(d2 * (d1 + 2 * k) / (d1 * (d2 - 2 * k - 2)) for k in range(order))), finite_if=d2 > 2 * order)


@known_moment.register
def _pareto(law: f.Pareto, order: int) -> Moment:
    return Moment(law.shape * law.scale**order / (law.shape - order), finite_if=law.shape > order)


@known_moment.register
def _weibull(law: f.Weibull, order: int) -> Moment:
    return Moment(law.scale**order * gamma(1 + order / law.shape))


@known_moment.register
def _rayleigh(law: f.Rayleigh, order: int) -> Moment:
    return Moment((sqrt(2) * law.scale) ** order * gamma(1 + S(order) / 2))


@known_moment.register
def _laplace(law: f.Laplace, order: int) -> Moment:
    return _symmetric(order, factorial(order) * law.scale**order, law.loc)


@known_moment.register
def _cauchy(law: f.Cauchy, order: int) -> Moment:
    return Moment(S.NaN if order else S.One, law.loc, S(order == 0))


@known_moment.register
def _logistic(law: f.Logistic, order: int) -> Moment:
    return _symmetric(order, abs((2**order - 2) * bernoulli(order)) * (pi * law.scale) ** order, law.loc)


@known_moment.register
def _inverse_gaussian(law: f.InverseGaussian, order: int) -> Moment:
    ratio = law.mean / (2 * law.shape)
    series = Add(*(binomial(order - 1, k) * rf(order, k) * ratio**k for k in range(order)))
    return Moment(law.mean**order * series if order else S.One)


@known_moment.register
def _any(law: f.AnyDistribution, order: int) -> Moment:
    return Moment(law.central_moment(order), law.mean)
