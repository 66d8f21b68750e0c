"""Unbiased estimation, bounds, tests and limits, where a hypothesis of the usual theorem just fails."""

import pytest
from sympy import (
    Abs,
    Identity,
    Interval,
    MatrixSymbol,
    Max,
    Ne,
    Piecewise,
    Rational,
    S,
    exp,
    floor,
    frac,
    log,
    sqrt,
    symbols,
    tan,
)

import symrisk as sr

mu, n, p, theta = symbols("mu n p theta")
COINS = sr.Sample("X", sr.Bernoulli(p), n)
NORMAL = sr.Sample("X", sr.Normal(mu, 1), n)
UNIFORM = sr.Sample("X", sr.Uniform(0, theta), n)


def test_a_negligible_part_without_a_mean_does_not_deny_the_limit():
    wild = sr.Sample("Y", sr.Cauchy(mu, 1), n).mean()
    with pytest.raises(sr.NoClosedForm, match="does not apply"):
        sr.asymptotic_variance(NORMAL.mean() + wild / n, mu)
    with pytest.raises(sr.UndefinedError):
        sr.asymptotic_variance(wild, mu)


def test_stein_rules_in_two_dimensions_are_declined_with_a_reason():
    mean = MatrixSymbol("theta", 2, 1)
    X = sr.Observation("X", sr.MultivariateNormal(mean, Identity(2)))
    factor = 1 - 1 / (X.T * X)[0, 0]
    with pytest.raises(sr.UndefinedError, match="infinite risk"):
        sr.unbiased_risk_estimate(factor * X, mean)
    with pytest.raises(sr.NoClosedForm, match="dimension 2"):
        sr.mse(Max(0, factor) * X, mean)
    with pytest.raises(sr.Undecided, match="dimension 2"):
        sr.dominates(Max(0, factor) * X, factor * X, mean)


@pytest.mark.parametrize("target", [1 / (theta - 1), log(Abs(theta - 1)), tan(theta), frac(theta)], ids=str)
def test_a_target_with_a_pole_or_a_jump_is_no_mean_of_the_maximum(target):
    with pytest.raises(sr.NoClosedForm, match="may be none"):
        sr.umvue(UNIFORM, target)


@pytest.mark.parametrize(("target", "expected"), [(Max(p, 1 - p), "1/4"), (sqrt(p**2 - 4 * p + 4), "7/4")], ids=str)
def test_a_kink_outside_the_parameter_space_leaves_a_polynomial(target, expected):
    assert sr.umvue(COINS, target, assume=[p > S.Half]).evaluate({COINS: [1, 0, 0, 0]}) == Rational(expected)


def test_the_information_inequality_needs_a_derivative_of_the_target():
    assert sr.cramer_rao(NORMAL, Abs(mu)).conditions == Ne(mu, 0)
    with pytest.raises(sr.NoClosedForm, match="jump"):
        sr.cramer_rao(NORMAL, floor(mu))


@pytest.mark.parametrize(("null", "alternative"), [(0, S.Half), (S.Half, 1)])
def test_a_degenerate_hypothesis_does_not_deny_a_best_test(null, alternative):
    with pytest.raises(sr.NoClosedForm, match="impossible under one"):
        sr.neyman_pearson(sr.Sample("X", sr.Bernoulli(p), 5), {p: null}, {p: alternative}, Rational(1, 20))


@pytest.mark.parametrize(
    ("parts", "chance"),
    [
        ({sr.Uniform(0, 1): S.Half, sr.Uniform(0, 2): S.Half}, Rational(3, 4)),
        ({0: S.Half, sr.Poisson(1): S.Half}, S.Half + exp(-1)),
    ],
)
def test_overlapping_components_of_a_mixture_are_counted_once(parts, chance):
    Y = sr.Observation("Y", sr.Mixture(parts))
    law = sr.distribution(Piecewise((3, Y <= 1), (5, True))).value
    assert float(law.density(3)) == pytest.approx(float(chance))


def test_a_truncated_mixture_is_counted_once_too():
    mixture = sr.Mixture({sr.Uniform(0, 2): S.Half, sr.Uniform(0, 4): S.Half})
    Y = sr.Observation("Y", sr.Truncated(mixture, Interval(0, 3)))
    assert sr.distribution(Piecewise((1, Y <= 1), (0, True))).value == sr.Bernoulli(Rational(3, 7))


def test_the_median_is_no_estimate_of_an_integer():
    z = symbols("z", integer=True)
    with pytest.raises(sr.NoClosedForm):
        sr.mle(sr.Sample("X", sr.Laplace(z, 1), n), z)


def test_a_natural_parameter_with_steps_fills_no_open_set():
    with pytest.raises(sr.NoClosedForm, match="complete"):
        sr.umvue(sr.Sample("X", sr.Normal(floor(theta), 1), n), floor(theta))


def test_a_size_that_is_the_greater_of_two_normal_tails_can_be_written():
    Z = sr.Observation("Z", sr.Normal(theta, 1))
    size = sr.size_of_test(Z**2 > 1, (theta >= -1) & (theta <= 2))
    assert float(size.value) == pytest.approx(0.841345 + 0.001350, abs=1e-5)
    assert r"\Phi" in size.latex()


def test_a_verdict_on_consistency_is_no_condition_on_the_data():
    with pytest.raises(sr.Undecided):
        sr.is_consistent(NORMAL.mean() + NORMAL[1] / n ** symbols("c"), mu)


def test_one_draw_that_is_sufficient_leaves_any_estimator_alone():
    X = sr.Sample("X", sr.Exponential(rate=theta), 1)
    assert sr.rao_blackwell(1 / X[1], X).value == 1 / X[1]
    Y = sr.Sample("Y", sr.Normal(0, sd=theta), 1)
    assert sr.rao_blackwell(Y[1], Y).value == 0  # only its square is sufficient


def test_the_unbiased_inverse_gaussian_shape_needs_four_draws():
    # λ Σ(1/Xᵢ − 1/X̄) is chi-squared with n − 1 degrees of freedom, and its inverse has mean 1/(n − 3).
    sample = sr.Sample("X", sr.InverseGaussian(mu, theta), n)
    result = sr.umvue(sample, theta, unknown=[mu, theta])
    data = [1, 2, 4, 5, 8]

    assert result.evaluate({sample: data}) == 2 / sum(Rational(1, x) - Rational(1, 4) for x in data)
    assert [result.conditions.subs(n, size) for size in (3, 4)] == [S.false, S.true]


def test_draws_with_different_ends_are_not_summarised_by_the_largest():
    # The draws Xᵢ/i are uniform on (0, θ).
    i = symbols("i")
    sample = sr.Sample("X", sr.Uniform(0, theta * i), 3, index=i)

    assert sr.mle(sample, theta).evaluate({sample: [1, 6, 7]}) == 3
    assert sr.umvue(sample, theta).evaluate({sample: [1, 6, 7]}) == 4
