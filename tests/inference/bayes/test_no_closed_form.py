"""Bayesian questions whose sum or equation has no solution in closed form."""

import pytest
from scipy import stats
from sympy import Max, Rational, S, Sum, symbols

import symrisk as sr

a, b, n, theta = symbols("a b n theta")


def test_a_sum_over_the_values_of_a_statistic_has_an_index_of_its_own():
    sample = sr.Sample("X", sr.Geometric(theta), n)
    with pytest.raises(sr.NoClosedForm) as declined:
        sr.bayes_risk(Max(S.Half, sample.mean()), theta, {theta: sr.Beta(a, b)}, loss=sr.SteinLoss())

    assert declined.value.integral.has(Sum)
    assert declined.value.integral.free_symbols <= {a, b, n, theta}


def test_a_root_inside_a_special_function_is_not_squared_away():
    sample = sr.Sample("X", sr.Normal(0, var=theta), 5)
    result = sr.credible_interval(sample, {theta: sr.Exponential(rate=1)}, Rational(9, 10))
    interval = result.evaluate({sample: [1, -1, 2, 0, 1]})

    # The kernel θ^(−5/2)·exp(−θ − 7/(2θ)) is that of a generalised inverse Gaussian law.
    law = stats.geninvgauss(-1.5, 14**0.5, scale=3.5**0.5)
    assert [float(interval.start), float(interval.end)] == pytest.approx(law.ppf([0.05, 0.95]))
