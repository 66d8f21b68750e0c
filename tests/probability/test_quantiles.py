import pickle

import pytest
from scipy import stats
from sympy import Interval, N, Rational, Symbol, besselk, erfinv, exp, latex, oo, sqrt

import symrisk as sr
from symrisk.algebra.domain import Domain
from symrisk.model.families.base import VARIABLE
from symrisk.model.problem import Problem
from symrisk.probability.context import Context
from symrisk.probability.quantiles import quantile

CONTEXT = Context(Problem("test"), Domain())
x = Symbol("x")


@pytest.mark.parametrize(
    ("family", "reference"),
    [
        (sr.Normal(2, sd=3), stats.norm(2, 3)),
        (sr.LogNormal(0, sd=2), stats.lognorm(2)),
        (sr.StudentT(4), stats.t(4)),
        (sr.Uniform(-1, 4), stats.uniform(-1, 5)),
        (sr.Beta(0.3, 40), stats.beta(0.3, 40)),
        (sr.Beta(3, 1), stats.beta(3, 1)),
        (sr.Beta(1, 3), stats.beta(1, 3)),
        (sr.Exponential(rate=2, loc=1), stats.expon(1, 0.5)),
        (sr.Gamma(300, rate=2), stats.gamma(300, scale=0.5)),
        (sr.InverseGamma(2.5, scale=2), stats.invgamma(2.5, scale=2)),
        (sr.FisherF(3, 7), stats.f(3, 7)),
        (sr.Pareto(shape=3, scale=2), stats.pareto(3, scale=2)),
        (sr.Weibull(shape=3, scale=2), stats.weibull_min(3, scale=2)),
        (sr.Rayleigh(2), stats.rayleigh(scale=2)),
        (sr.Laplace(1, 2), stats.laplace(1, 2)),
        (sr.Cauchy(1, 2), stats.cauchy(1, 2)),
        (sr.Logistic(1, 2), stats.logistic(1, 2)),
        (sr.Poisson(30), stats.poisson(30)),
        (sr.Binomial(12, 0.3), stats.binom(12, 0.3)),
        (sr.DiscreteUniform(3, 9), stats.randint(3, 10)),
        (sr.Discrete({5: 0.5, 1: 0.2, 2: 0.3}), stats.rv_discrete(values=([1, 2, 5], [0.2, 0.3, 0.5]))),
        (sr.Continuous(x * exp(-x), x, Interval(0, oo)), stats.gamma(2)),
        (sr.Continuous(3 * x**2 / 8, x, Interval(0, 2)), stats.beta(3, 1, scale=2)),
    ],
    ids=lambda value: str(value) if hasattr(value, "pieces") else "",
)
def test_quantiles_agree_with_scipy(family, reference):
    for level in (Rational(1, 40), Rational(7, 10)):
        assert float(quantile(family, level, CONTEXT)) == pytest.approx(reference.ppf(float(level)), rel=1e-9)


def test_the_quantile_function_reaches_any_precision():
    value = sr.Quantile(Rational(39, 40), sr.Normal(0, 1))

    assert abs(N(value, 50) - N(sqrt(2) * erfinv(Rational(19, 20)), 50)) < 1e-48


def test_a_discrete_quantile_is_the_least_value_that_reaches_the_level():
    assert sr.Quantile(Rational(1, 2), sr.Binomial(3, Rational(1, 2))) == 1


def test_the_quantile_function_is_an_ordinary_expression():
    value = sr.Quantile(Rational(1, 2), sr.Beta(x, 3))

    assert pickle.loads(pickle.dumps(value)) == value
    assert value.free_symbols == {x}
    assert float(value.subs(x, 3)) == pytest.approx(0.5)
    assert "Beta" in latex(value)


def test_a_level_outside_the_unit_interval_is_refused():
    with pytest.raises(sr.ModelError, match="between 0 and 1"):
        sr.Quantile(2, sr.Normal(0, 1))


def test_a_density_with_no_closed_distribution_function():
    family = sr.Continuous._from_args(exp(-VARIABLE - 1 / VARIABLE) / (2 * besselk(1, 2)), Interval(0, oo))

    assert float(sr.Quantile(Rational(9, 10), family)) == pytest.approx(stats.geninvgauss.ppf(0.9, 1, 2))
