"""Estimates and posteriors of a parameter on another scale: a multiple, a logarithm, a ratio or a share."""

import pytest
from scipy import stats
from sympy import Abs, Interval, Lambda, Ne, Piecewise, Rational, exp, log, oo, symbols

import symrisk as sr

a, b, c, d, n, t = symbols("a b c d n t")
X, Y = sr.Observation("X", sr.Poisson(a)), sr.Observation("Y", sr.Poisson(b))
PRIOR = {a: sr.Gamma(2, rate=1), b: sr.Gamma(3, rate=1)}


def test_the_share_of_one_gamma_rate_is_beta():
    assert sr.posterior([X, Y], PRIOR, target=a / (a + b)).value == sr.Beta(X + 2, Y + 3)


def test_a_ratio_of_rates_is_positive():
    law = sr.posterior([X, Y], PRIOR, target=a / b).evaluate({X: 1, Y: 2})
    assert Interval(*law.ends) == Interval(0, oo)
    assert float(law.density(2)) == pytest.approx(stats.betaprime.pdf(2, 3, 5))


def test_absolute_error_in_the_logarithm_gives_the_median():
    rule = sr.bayes_estimator(X, {a: PRIOR[a]}, loss=Lambda((t, d), Abs(log(d / t))))
    assert float(rule.evaluate({X: 1})) == pytest.approx(stats.gamma.median(3, scale=1 / 2))


def test_a_known_multiplier_of_the_mean_must_not_vanish():
    Z = sr.Sample("Z", sr.Normal(c * t, 1), n)
    estimate = sr.mle(Z, t)
    assert (estimate.value, estimate.conditions) == (Z.mean() / c, Ne(c, 0))
    assert sr.mle(sr.Sample("Z", sr.Laplace(c * t, 1), n), t).conditions == Ne(c, 0)


def test_one_draw_does_not_estimate_the_logarithm_of_a_variance():
    assert sr.mle(sr.Sample("Z", sr.Normal(a, var=exp(t)), n), t, unknown=[a, t]).conditions == (n >= 2)


def test_a_threshold_of_unstated_sign_is_taken_case_by_case():
    U = sr.Sample("U", sr.Uniform(0, t), n)
    improved = sr.rao_blackwell(Piecewise((1, U[1] > c), (0, True)), U)
    # The first draw is the largest with chance 1/3, and otherwise uniform below it.
    assert improved.evaluate({U: [1, 2, 4], c: 3}) == Rational(1, 3) + Rational(2, 3) / 4
    assert improved.evaluate({U: [1, 2, 4], c: -1}) == 1
