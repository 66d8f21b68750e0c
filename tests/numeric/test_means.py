"""The integrator against textbook values, on the integrands that defeat plain quadrature."""

import math

import pytest
from sympy import (
    Abs,
    Eq,
    EulerGamma,
    IndexedBase,
    Integral,
    Interval,
    Max,
    Piecewise,
    Rational,
    S,
    Sum,
    Symbol,
    digamma,
    erf,
    erfc,
    exp,
    floor,
    gamma,
    harmonic,
    log,
    pi,
    sqrt,
    symbols,
    tan,
    zeta,
)

from symrisk import (
    AnyDistribution,
    Bernoulli,
    Beta,
    Binomial,
    Cauchy,
    Continuous,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Laplace,
    Normal,
    Observation,
    Pareto,
    Poisson,
    Sample,
    Uniform,
)
from symrisk.numeric.cases import indicator
from symrisk.numeric.effort import CAREFUL, QUICK
from symrisk.numeric.means import mean_at

i, j, x, theta = symbols("i j x theta")
TENTH = Rational(1, 10)


def one(family, function):
    return function(Observation("X", family))


def of(family, size, function):
    return function(Sample("X", family, size))


def chance(event):
    return Piecewise((1, event), (0, True))


CASES = {
    "far peak": (one(Normal(50, 1), lambda X: X), 50),
    "needle": (one(Normal(10**4, sd=Rational(1, 1000)), lambda X: (X - 10**4) ** 2), Rational(1, 10**6)),
    "wide": (one(Normal(0, sd=10**6), Abs), 10**6 * sqrt(2 / pi)),
    "large shape": (one(Gamma(300, rate=1), log), digamma(300)),
    "small integrand": (one(Uniform(0, 1), lambda X: X**30 * (1 - X) ** 70), gamma(31) * gamma(71) / gamma(102)),
    "window": (
        one(Normal(0, 1), lambda X: chance(Abs(X - S(3) / 2) < TENTH)),
        (erf(1.6 / 2**0.5) - erf(1.4 / 2**0.5)) / 2,
    ),
    "slit": (one(Uniform(0, 1), lambda X: chance((X - S(1) / 3) ** 2 < Rational(1, 10**8))), Rational(2, 10**4)),
    "rare event": (one(Normal(0, 1), lambda X: chance(X > 7)), erfc(7 / sqrt(2)) / 2),
    "singular ends": (one(Beta(TENTH, TENTH), lambda X: X**2), Rational(11, 24)),
    "singular start": (one(Gamma(TENTH, rate=1), log), digamma(TENTH)),
    "interior pole": (one(Normal(0, 1), lambda X: log(Abs(X))), -(EulerGamma + log(2)) / 2),
    "slow tail": (one(Pareto(shape=Rational(23, 10), scale=1), lambda X: X**2), Rational(23, 3)),
    "tilted far out": (one(Normal(0, 1), lambda X: exp(10 * X)), exp(50)),
    "staircase": (one(Exponential(1), floor), 1 / (exp(1) - 1)),
    "large mean": (one(Poisson(1000), lambda X: (X - 1000) ** 2), 1000),
    "many trials": (one(Binomial(10**6, TENTH), lambda X: (X - 10**5) ** 2), 90_000),
    "power tail of counts": (one(Discrete(1 / (zeta(3) * x**3), x, S.Naturals), lambda X: X), zeta(2) / zeta(3)),
    "long geometric": (one(Geometric(Rational(1, 10**4)), lambda X: X), 10**4),
    "own density": (one(Continuous(1 - Abs(x), x, Interval(-1, 1)), lambda X: X**2), Rational(1, 6)),
    "tie in doubles": (of(Bernoulli(S.Half), 10, lambda X: chance(Eq(X.mean(), 3 * TENTH))), Rational(120, 1024)),
    "reciprocal of three": (of(Exponential(1), 3, lambda X: (1 / X.mean() - 1) ** 2), Rational(5, 2)),
    "reciprocal of many": (of(Exponential(1), 200, lambda X: 1 / X.mean()), Rational(200, 199)),
    "kink in a sum": (of(Exponential(1), 4, lambda X: Abs(X.mean() - 1)), 2 * 4**4 * exp(-4) / 24),
    "geometric mean": (of(Uniform(0, 1), 7, lambda X: X.prod() ** Rational(1, 7)), Rational(7, 8) ** 7),
    "million draws": (of(Poisson(2), 10**6, lambda X: (X.mean() - 2) ** 2), Rational(2, 10**6)),
    "largest of many": (of(Exponential(1), 1000, lambda X: X.max()), harmonic(1000)),
    "range": (of(Uniform(0, 1), 9, lambda X: X.max() - X.min()), Rational(8, 10)),
    "discrete maximum": (of(DiscreteUniform(1, 6), 20, lambda X: chance(Eq(X.max(), 6))), 1 - Rational(5, 6) ** 20),
    "spacings": (of(Exponential(1), 4, lambda X: 1 / (X.mean() - X.min())), 2),
    "reciprocal variance": (of(Normal(3, sd=2), 6, lambda X: 1 / X.var() ** 2), Rational(25, 48)),
    "variance of a variance": (of(Laplace(100, 1), 5, lambda X: (X.var() - 2) ** 2), Rational(22, 5)),
    "pairs": (of(Poisson(2), 5, lambda X: Sum((X[i] - X[j]) ** 2, (i, 1, 5), (j, 1, 5))), 80),
    "lags": (of(Normal(1, 1), 5, lambda X: Sum(X[i] * X[i + 1], (i, 1, 4))), 4),
    "only moments": (of(AnyDistribution(mean=1, var=4, central_moments={3: 5}), 3, lambda X: X.mean() ** 3), S(50) / 9),
    "two draws": (of(Normal(0, 1), 2, lambda X: Max(X[1], X[2])), 1 / sqrt(pi)),
    "share of a sum": (of(Gamma(2, rate=1), 4, lambda X: X[1] / X.sum()), Rational(1, 4)),
    "first against the rest": (of(Poisson(1), 30, lambda X: chance(X[1] >= X.sum())), exp(-29)),
    "first and two totals": (of(Normal(0, 1), 20, lambda X: X[1] ** 2 * X.var()), Rational(11, 10)),
    "median of heavy tails": (
        of(Cauchy(0, 1), 3, lambda X: indicator(X.order(2) <= tan(-pi / 50))),
        3 * Rational(12, 25) ** 2 - 2 * Rational(12, 25) ** 3,
    ),
    "trimmed sum": (of(Uniform(0, 1), 5, lambda X: (Sum(X.order(i), (i, 2, 4)) / 3 - S.Half) ** 2), Rational(19, 756)),
    "only the moments used": (of(Pareto(shape=2, scale=1), 3, lambda X: X[1] * X[2] * X[3]), 8),
    "real roots": (of(Uniform(0, 1), 3, lambda X: indicator(X[2] ** 2 >= 4 * X[1] * X[3])), log(2) / 6 + S(5) / 36),
    "inner integral": (one(Exponential(1), lambda X: Integral(exp(-x), (x, 0, X))), S.Half),
    "law given a draw": (Observation("Y", Poisson(Observation("L", Gamma(3, rate=2)))) ** 2, Rational(9, 2)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_error_bound_holds_and_can_be_made_sharp(name):
    expr, exact = CASES[name]
    for effort in (QUICK, CAREFUL):
        estimate = mean_at(expr, {}, effort=effort)
        assert abs(estimate.value - float(exact)) <= estimate.error, estimate
        if estimate.error < 0.003 * abs(float(exact)):
            return
    pytest.fail(f"{estimate} is not sharp")


@pytest.mark.parametrize(
    "expr",
    [
        one(Cauchy(3, 1), lambda X: X),
        one(Exponential(1), lambda X: 1 / X),
        one(Pareto(shape=2, scale=1), lambda X: X**2),
        one(Geometric(S.Half), lambda X: 2**X),
        of(Exponential(1), 3, lambda X: X.mean() ** -3),
        of(Cauchy(0, 1), 4, lambda X: X.mean() ** 2),
        of(Cauchy(0, 1), 5, lambda X: X.max()),
        of(Cauchy(0, 1), 6, lambda X: Abs(X[1]) * X.std()),
    ],
    ids=str,
)
def test_a_mean_that_does_not_exist_gets_no_sharp_value(expr):
    estimate = mean_at(expr, {})
    assert not estimate.error < 0.05 * abs(estimate.value)


@pytest.mark.parametrize("effort", [QUICK, CAREFUL], ids=["quick", "careful"])
def test_a_jump_of_an_outer_variable_is_within_the_bound_wherever_it_falls(effort):
    X = Sample("X", Pareto(shape=Rational(7, 3), scale=1), 2)
    for cut in (1.031216102311138, 1.0312, 1.7):
        estimate = mean_at(indicator(X.min() <= x), {x: cut}, effort=effort)
        assert abs(estimate.value - (1 - cut ** (-14 / 3))) <= estimate.error < 1e-4


def test_an_outcome_of_infinite_value_is_certain():
    estimate = mean_at(of(Bernoulli(S.Half), 3, lambda X: 1 / X.mean()), {})
    assert (estimate.value, estimate.error) == (math.inf, 0)


def test_draws_that_differ_use_their_covariates():
    w = IndexedBase("w")
    Y = Sample("Y", Poisson(theta * w[i]), 3, index=i)
    estimate = mean_at(exp(-Y.sum()), {theta: 2, w: [1, S.Half, 2]})
    assert estimate.value == pytest.approx(math.exp(7 * (1 / math.e - 1)))


@pytest.mark.parametrize("size", [1, 6])
def test_a_prior_is_averaged_over(size):
    X = Sample("X", Uniform(0, theta), size)
    estimate = mean_at(X.max(), {}, prior={theta: Gamma(3, rate=2)})
    assert abs(estimate.value - 1.5 * size / (size + 1)) <= estimate.error < 0.003


def test_a_missing_value_is_a_reason_and_not_a_crash():
    estimate = mean_at(one(Normal(Symbol("mu"), 1), Abs), {})
    assert estimate.error == math.inf
    assert "mu" in estimate.method
