"""Problems in which a hypothesis of the usual theorem just fails."""

import pytest
from sympy import Ne, Rational, S, Symbol, symbols

import symrisk as sr

alpha, p, theta = symbols("alpha p theta")
WHOLE = Symbol("k", integer=True)


def test_the_observation_is_not_called_minimax_for_an_integer_mean():
    # The posterior mean under a flat prior on the integers has a smaller constant risk.
    with pytest.raises(sr.Undecided):
        sr.is_minimax(sr.Observation("X", sr.Normal(WHOLE, 1)), WHOLE)


def test_an_excluded_integer_is_not_the_estimate():
    with pytest.raises(sr.NoClosedForm, match="one interval"):
        sr.mle(sr.Sample("X", sr.DiscreteUniform(1, WHOLE), 3), WHOLE, assume=[Ne(WHOLE, 3)])


@pytest.mark.parametrize(
    "family",
    [sr.Discrete({theta - 1: S.Half, theta + 1: S.Half}), sr.Mixture({theta: S.Half, sr.Normal(0, 1): S.Half})],
    ids=str,
)
def test_a_moving_point_mass_is_not_taken_for_a_density(family):
    with pytest.raises(sr.NoClosedForm, match="point mass"):
        sr.posterior_mean(sr.Observation("X", family), {theta: sr.Normal(0, 1)})


def test_a_moving_point_mass_with_a_discrete_prior():
    X = sr.Observation("X", sr.Discrete({theta - 1: S.Half, theta + 1: S.Half}))
    prior = {theta: sr.Discrete({0: Rational(1, 4), 2: Rational(3, 4)})}
    assert sr.posterior_mean(X, prior).evaluate({X: 1}) == Rational(3, 2)


@pytest.mark.parametrize(("family", "trials"), [(sr.Bernoulli(p), 1), (sr.Binomial(3, p), 3)], ids=str)
def test_a_test_may_randomise_at_the_greatest_value(family, trials):
    X = sr.Observation("X", family)
    test = sr.neyman_pearson(X, {p: S.Half}, {p: Rational(3, 4)}, alpha)
    assert test.evaluate({X: trials, alpha: Rational(1, 20)}) == Rational(2**trials, 20)


def test_a_cauchy_order_statistic_against_quadrature():
    second = sr.Sample("X", sr.Cauchy(1, 2), 6).order(3)
    assert sr.expectation(second**2).check().passed


def test_the_orthant_of_three_equally_correlated_normals():
    # With correlation 1/2 they are the excesses of three independent normals over a fourth.
    X = sr.Observation("X", sr.MultivariateNormal([0, 0, 0], [[2, 1, 1], [1, 2, 1], [1, 1, 2]]))
    assert sr.probability((X[0] > 0) & (X[1] > 0) & (X[2] > 0)).value == Rational(1, 4)


def test_the_estimate_on_a_range_in_parts():
    X = sr.Sample("X", sr.Normal(theta, 1), 2)
    best = sr.mle(X, theta, assume=[(theta <= -1) | (theta >= 2)])
    assert [best.evaluate({X: data}) for data in ([0, 0], [1, 1], [3, 4])] == [-1, 2, Rational(7, 2)]


def test_an_integer_poisson_mean_is_the_likelier_neighbour():
    mean = Symbol("k", integer=True, positive=True)
    X = sr.Sample("X", sr.Poisson(mean), 20)
    # The mean 2 beats 1 once the sample mean passes 1/log 2 = 1.44.
    found = [sr.mle(X, mean).evaluate({X: [total] + [0] * 19}) for total in (0, 28, 29)]
    assert found == [1, 1, 2]


def test_a_steep_linear_rule_for_a_poisson_mean_is_inadmissible():
    X, (a, b) = sr.Observation("X", sr.Poisson(theta)), symbols("a b")
    verdict = sr.is_admissible(a * X + b, theta, assume=[a > 0, b > 0])
    assert verdict.value == (a < 1)
