"""Cancellation and underflow lead to more precision or to "cannot tell", and never to a rejection."""

import math

import pytest
from sympy import Eq, Interval, Rational, S, erf, erfc, erfinv, exp, log, oo, pi, sqrt, symbols

import symrisk as sr
from symrisk.model.families.base import VARIABLE
from symrisk.model.posing import pose
from symrisk.model.quantile import Quantile
from symrisk.numeric import expectations
from symrisk.numeric.report import Claim
from symrisk.numeric.values import number_at, values_at

x = symbols("x")


def law_check(statistic, family):
    return expectations.DISTRIBUTION.check(pose("distribution", subjects=[statistic]), Claim(family))


def mills_ratio(z):
    """√π·z·exp(z²)·erfc(z), by its asymptotic series."""
    return sum((-1) ** k * math.prod(range(1, 2 * k, 2)) / (2 * z * z) ** k for k in range(8))


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (erfinv(1 - erfc(x)), 20),
        (sqrt(pi) * x * exp(x**2) * (1 - erf(x)), mills_ratio(20)),
        (3 + exp(-(x**2)) / (sqrt(pi) * (1 - erf(x))), 3 + 20 / mills_ratio(20)),
        (exp(10 * x) * log(1 + exp(-10 * x)), 1),
        (log(x) - log(4) - log(5), 0),
        (1 + log(x) - log(4) - log(5), 1),
    ],
    ids=str,
)
def test_a_claim_is_evaluated_at_the_precision_that_it_needs(expr, expected):
    assert number_at(expr, {x: 20}) == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize("expr", [exp(x**2) * (1 - erf(x)), 3 + exp(-(x**2)) / (1 - erf(x)), erfinv(1 - erfc(x))])
def test_past_every_precision_a_claim_has_no_value(expr):
    assert math.isnan(number_at(expr, {x: 70}))


def test_a_constant_in_a_density_keeps_its_digits():
    assert values_at(sqrt(pi) * x * exp(x**2) * (1 - erf(x)), {x: 20}) == pytest.approx(mills_ratio(20), rel=1e-10)


@pytest.mark.parametrize(
    "law",
    [
        sr.Truncated(sr.Normal(0, 1), Interval(12, oo)),
        sr.Truncated(sr.InverseGamma(Rational(180, 7), scale=Rational(4, 7)), Interval(S.Half, oo)),
        sr.Truncated(sr.Gamma(Rational(601, 3), rate=1), Interval(400, oo)),
    ],
    ids=str,
)
def test_a_law_that_is_cut_down_to_a_far_tail_is_confirmed(law):
    X = sr.Observation("X", law)
    assert law_check(X, law).passed is True
    assert law_check(X * Rational(101, 100), law).passed is False


def test_a_density_that_cancels_at_every_node_is_not_rejected():
    """The right law, written so that doubles keep two of its digits."""
    X = sr.Observation("X", sr.Exponential(1))
    nothing = 10**14 * (1 - erf(VARIABLE) - erfc(VARIABLE))
    law = sr.Continuous._from_args(exp(-VARIABLE) * (1 + nothing), Interval(0, oo))
    assert law_check(X, law).passed is None


def test_an_integrand_that_cancels_does_not_refute_a_claim():
    tail = sr.Observation("U", sr.Uniform(6, 7))
    problem = pose("expectation", subjects=[(1 - erf(tail)) / erfc(tail)])
    assert expectations.MOMENT.check(problem, Claim(S.One)).passed is None


def test_a_quantile_of_a_far_tail():
    median = float(Quantile(S.Half, sr.Truncated(sr.Normal(0, 1), Interval(20, oo))))
    assert math.erfc(median / math.sqrt(2)) == pytest.approx(math.erfc(20 / math.sqrt(2)) / 2, rel=1e-10, abs=0)


def test_the_rounding_of_a_huge_factorial_does_not_refute_a_claim():
    X = sr.Observation("X", sr.Binomial(10**9, x))
    assert sr.marginal(X, {x: sr.Beta(2, 3)}).check().passed is not False


def test_evaluate_keeps_the_digits_of_a_far_tail_or_says_that_it_cannot():
    ratio = sqrt(pi) * x * exp(x**2) * (1 - erf(x))
    assert float(sr.evaluate(ratio, {x: 20.0})) == pytest.approx(mills_ratio(20), rel=1e-13)
    ends = sr.evaluate(Interval(erfinv(1 - erfc(x)), erfinv(1 - erfc(x + 1))), {x: 12.0})
    assert (float(ends.start), float(ends.end)) == pytest.approx((12, 13), rel=1e-13)
    with pytest.raises(sr.ModelError, match="cancellation"):
        sr.evaluate(ratio, {x: 70.0})


@pytest.mark.parametrize("size", [8, 12, 16])
def test_a_rare_extreme_is_not_rejected_over_the_table_of_quantiles(size):
    # The least draw is within 1/2 of the upper end only if every draw is.
    least = sr.Sample("X", sr.Uniform(-3, 3), size).min()
    problem = pose("probability", subjects=[least > Rational(5, 2)])

    assert expectations.PROBABILITY.check(problem, Claim(Rational(1, 12) ** size)).passed is not False
    assert expectations.PROBABILITY.check(problem, Claim(Rational(101, 100) / 12**size)).passed is not True


@pytest.mark.parametrize("shape", [Rational(9, 13), Rational(1, 3), Rational(1, 10)])
def test_a_tie_that_is_only_rounding_refutes_nothing(shape):
    draw = sr.Observation("X", sr.Beta(1, shape))
    problem = pose("probability", subjects=[Eq(draw**2, 1)])

    assert expectations.PROBABILITY.check(problem, Claim(S.Zero)).passed is not False
