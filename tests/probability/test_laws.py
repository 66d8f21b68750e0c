import pytest
from sympy import Interval, Max, Min, Rational, Sum, exp, floor, log, oo, pi, sqrt, symbols, tan

from symrisk import (
    Bernoulli,
    Beta,
    Cauchy,
    ChiSquared,
    Continuous,
    DiscreteUniform,
    Exponential,
    FisherF,
    Gamma,
    Geometric,
    InverseGamma,
    Laplace,
    LogNormal,
    Mixture,
    NegativeBinomial,
    NoClosedForm,
    Normal,
    Observation,
    Poisson,
    Sample,
    StudentT,
    Uniform,
    distribution,
)

n, m, k, i, x, p, mu, nu, sigma, lam, theta = symbols("n m k i x p mu nu sigma lam theta")
N, M = Sample("N", Normal(mu, sd=sigma), n), Sample("M", Normal(nu, sd=sigma), m)
E, U = Sample("E", Exponential(rate=lam), n), Sample("U", Uniform(0, 1), 3)
POOLED = ((n - 1) * N.var() + (m - 1) * M.var()) / (n + m - 2)


@pytest.mark.parametrize(
    ("statistic", "law"),
    [
        (sqrt(n) * (N.mean() - mu) / N.std(), StudentT(n - 1)),
        ((N.mean() - M.mean() - mu + nu) / sqrt(POOLED * (1 / n + 1 / m)), StudentT(n + m - 2)),
        (N.var() / M.var(), FisherF(n - 1, m - 1)),
        (n * (N.mean() - mu) ** 2 / N.var(), FisherF(1, n - 1)),
        (N.sum(lambda x: (x - mu) ** 2) / sigma**2, ChiSquared(n)),
        ((N[1] - mu) / (N[2] - mu), Cauchy(0, 1)),
        (exp(N.mean()), LogNormal(mu, var=sigma**2 / n)),
        (2 * lam * E.sum(), ChiSquared(2 * n)),
        (1 / E.mean(), InverseGamma(n, scale=n * lam)),
        (E[1] / E.sum(), Beta(1, n - 1)),
        (E[1] - E[2], Laplace(0, 1 / lam)),
        (E.sum() - n * E.min(), Gamma(n - 1, rate=lam)),
        (E.order(k + 1) - E.order(k), Exponential(rate=(n - k) * lam)),
        (2 * lam * (Sum(E.order(i), (i, 1, k)) + (n - k) * E.order(k)), ChiSquared(2 * k)),
        (Min(E[1], Observation("Y", Exponential(rate=nu))), Exponential(rate=lam + nu)),
        (floor(E[1]), Geometric(1 - exp(-lam), start=0)),
        (U.median(), Beta(2, 2)),
        (U.max() - U.min(), Beta(2, 2)),
        (tan(pi * (U[1] - Rational(1, 2))), Cauchy(0, 1)),
        (-U.sum(log), Gamma(3, rate=1)),
        (Sample("G", Geometric(p), n).sum(), NegativeBinomial(n, p, start=n)),
        (Sample("B", Bernoulli(p), n).max(), Bernoulli(1 - (1 - p) ** n)),
    ],
    ids=str,
)
def test_named_sampling_laws(statistic, law):
    found = distribution(statistic).value
    assert type(found) is type(law)
    point = {n: 5, m: 4, k: 2, p: Rational(1, 3), mu: 1, nu: 2, sigma: 3, lam: Rational(3, 2)}
    at = Rational(2, 5) if law.is_continuous else law.subs(point).ends[0] + 1
    assert abs((found.subs(point).density(at) - law.subs(point).density(at)).evalf()) < 1e-12


def test_a_written_density_reduces_to_a_known_law():
    X = Sample("X", Continuous(theta * x ** (-theta - 1), x, Interval(1, oo)), n)
    assert distribution(X.sum(log)).value == Gamma(n, rate=theta)


def test_rates_that_differ_add():
    X = Sample("X", Poisson(lam * i), 4, index=i)
    assert distribution(X.sum()).value == Poisson(10 * lam)


def test_a_proportion_lives_on_a_lattice():
    law = distribution(Sample("X", Bernoulli(p), n).mean()).value.subs({n: 4, p: Rational(1, 2)})
    assert law.density(Rational(1, 2)) == Rational(3, 8)
    assert law.density(Rational(1, 3)) == 0
    assert law.cdf(Rational(1, 3)) == Rational(5, 16)


def test_two_dice():
    law = distribution(Sample("D", DiscreteUniform(1, 6), 2).sum()).value
    assert [36 * law.density(total) for total in range(2, 13)] == [1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1]


def test_the_sum_of_three_uniform_draws():
    law = distribution(U.sum()).value
    assert [law.density(Rational(half, 2)) for half in (1, 3, 5, 7)] == [
        Rational(eighths, 8) for eighths in (1, 6, 1, 0)
    ]


def test_censoring_leaves_a_mass():
    law = distribution(Max(E[1] - 1, 0)).value
    assert law == Mixture({0: 1 - exp(-lam), Exponential(rate=lam): exp(-lam)})


def test_a_mass_is_never_differentiated_away():
    X, Y = Observation("X", Uniform(0, 1)), Observation("Y", Uniform(0, 2))
    with pytest.raises(NoClosedForm):
        distribution(Max(X - Y, 0))


def test_a_median_of_unknown_parity_asks_for_it():
    with pytest.raises(NoClosedForm, match=r"2\*m \+ 1"):
        distribution(N.median())
