"""The array evaluator against sympy's own numbers."""

import math

import numpy as np
import pytest
import sympy as sp
from sympy import Rational, symbols

from symrisk import Exponential, Gamma, Sample, Uniform, evaluate
from symrisk.numeric.datasets import draw_data, simulate
from symrisk.numeric.likelihood import log_likelihood
from symrisk.numeric.search import minimise
from symrisk.numeric.values import holds_at, number_at, values_at

x, i, n, theta = symbols("x i n theta")
A = Rational(7, 3)


@pytest.mark.parametrize(
    "expr",
    [
        *(sp.gamma(x), sp.gamma(-x - Rational(1, 7)), sp.loggamma(x), sp.beta(x, A), sp.binomial(x, 3)),
        *(sp.binomial(-x, 3), sp.binomial(x + A, x), sp.ff(x, 3, evaluate=False), sp.rf(x, 2, evaluate=False)),
        *(sp.digamma(x), sp.polygamma(1, x), sp.polygamma(3, x), sp.harmonic(x), sp.harmonic(x, 2), sp.zeta(A, x)),
        *(sp.erf(x), sp.erfc(x / 2), sp.erfinv(1 / (1 + x)), sp.lowergamma(A, x), sp.uppergamma(A, x)),
        *(sp.uppergamma(x, A), sp.uppergamma(-A, x), sp.betainc_regularized(A, x, 0, 1 / (1 + x))),
        *(
            sp.betainc(x, A, 0, Rational(2, 3)),
            sp.besselk(A, x),
            sp.besselk(0, x**4),
            sp.besselk(40, x),
            sp.besseli(1, x),
            sp.expint(2, x),
            sp.Ei(-x),
        ),
        *(sp.LambertW(x), sp.hyper([1, A], [x + 1], Rational(1, 2)), sp.atan(x), sp.pi * sp.EulerGamma * x),
        sp.gamma(x + 300) / sp.gamma(x + 299),
        sp.log(sp.exp(-2000 * x) + sp.exp(-2001 * x)),
    ],
    ids=str,
)
def test_functions_agree_with_sympy(expr):
    points = [Rational(1, 50), Rational(3, 4), Rational(5), Rational(47, 2)]
    expected = [float(expr.subs(x, point).evalf(20)) for point in points]
    assert values_at(expr, {x: np.array(points, float)}) == pytest.approx(expected, rel=1e-9, abs=0)


def test_statistics_agree_with_evaluate():
    X = Sample("X", Uniform(0, 9), n)
    point = {n: 4, X: [3, 1, 8, 2]}
    for statistic in (X.mean(), X.var(), X.median(), X.order(3), X.prod(), sp.Sum(i * X[i], (i, 1, n))):
        assert values_at(statistic, point) == pytest.approx(float(evaluate(statistic, point)))


def test_undefined_values_and_conditions():
    assert math.isnan(number_at(1 / (x - 1), {x: 1}))
    assert math.isnan(number_at(sp.log(x), {x: -1}))
    assert holds_at(sp.sqrt(x) > 0, {x: -1}) is None
    assert holds_at(sp.And(x > 0, sp.sqrt(x) > 0), {x: -1}) is False
    assert holds_at(3 * x > theta, {x: 0.1, theta: 0.3}) is False


def test_a_long_sum_is_not_left_to_sympy():
    assert number_at(sp.Sum(sp.exp(-x) * x**i / sp.factorial(i), (i, 0, sp.oo)), {x: 50}) == pytest.approx(1)


def test_an_argument_near_a_pole_keeps_its_digits():
    assert number_at(sp.erfinv(1 - sp.erfc(x)), {x: 8}) == pytest.approx(8, rel=1e-12)


def test_an_integral_may_hold_the_data():
    X = Sample("X", Exponential(rate=theta), n)
    marginal = sp.Integral(sp.exp(-X.sum(lambda draw: theta * draw)), (theta, 0, sp.oo))
    assert values_at(marginal, {n: 2, X: [1, 3]}) == pytest.approx(1 / 4)


def test_the_likelihood_is_zero_off_the_support():
    X = Sample("X", Uniform(0, theta), 2)
    assert list(log_likelihood([X], {X: [1, 3], theta: np.array([2.0, 4.0])})) == [-math.inf, -2 * math.log(4)]


def test_simulated_data_have_the_law():
    X = Sample("X", Gamma(3, rate=2), 2)
    draws = np.ravel(simulate([X], {}, 20_000)[X])
    assert (draws.mean(), draws.var()) == pytest.approx((1.5, 0.75), rel=0.03)


def test_rounded_data_stay_in_the_support():
    X = Sample("X", Exponential(rate=10**5, loc=Rational(1, 3)), 5)
    assert min(draw_data([X], {})[X]) >= Rational(1, 3)


def test_the_search_finds_a_kink_and_skips_what_is_not_allowed():
    best, least = minimise(lambda t: np.abs(t - 1 / 3) + 0 * np.log(t), np.linspace(-2, 2, 9))
    assert (best, least) == pytest.approx((1 / 3, 0), abs=1e-9)
