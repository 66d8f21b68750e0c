"""Large-sample results against textbook theorems. Each passes its numeric check too."""

import pytest
from sympy import Abs, Eq, Matrix, Piecewise, Rational, S, Sum, asin, ceiling, exp, harmonic, log, pi, sqrt, symbols

import symrisk as sr
from symrisk import Normal, Observation, Sample

c, i, m, n, p, lam, mu, sigma, theta = symbols("c i m n p lam mu sigma theta")
NORMAL = Sample("X", Normal(mu, sd=sigma), n)
UNIFORM = Sample("X", sr.Uniform(0, theta), n)
WAITS = Sample("X", sr.Exponential(scale=theta), n)
COUNTS = Sample("X", sr.Poisson(lam), n)
TRIALS = Sample("X", sr.Bernoulli(p), n)
HODGES = Piecewise((NORMAL.mean(), Abs(NORMAL.mean()) > n ** Rational(-1, 4)), (0, True))
POINT = {mu: 2, sigma: Rational(3, 2), theta: Rational(5, 3), lam: Rational(4, 5), p: Rational(2, 7), n: 9}


def assert_equal(result, expected):
    assert float(result.value.subs(POINT)) == pytest.approx(float(S(expected).subs(POINT)), rel=1e-11)
    assert result.check().passed
    assert result.check(claim=result.value * Rational(101, 100)).passed is not True
    assert "Dummy" not in result.markdown()


@pytest.mark.parametrize(
    ("estimator", "target", "verdict"),
    [
        (1 / COUNTS.mean(), 1 / lam, True),
        (WAITS.median() / log(2), theta, True),
        (WAITS.prod() ** (1 / n), theta, False),
        (NORMAL.max(), mu, False),
        ((NORMAL[1] + NORMAL[n]) / 2, mu, False),
        (NORMAL[1] / n + NORMAL.mean(), mu, True),
        (HODGES, mu, True),
        (Observation("X", sr.Binomial(n, p)) / (n + 2), p, True),
    ],
    ids=str,
)
def test_consistency(estimator, target, verdict):
    result = sr.is_consistent(estimator, target)

    assert bool(result) is verdict
    assert result.check().passed
    assert result.check(claim=S(not verdict)).passed is False


def test_consistency_by_a_vanishing_variance():
    other = Sample("Y", Normal(mu, sd=sigma), m)

    assert sr.is_consistent(2 * Sum(i * NORMAL[i], (i, 1, n)) / (n * (n + 1)), mu)
    assert sr.is_consistent(((n - 1) * NORMAL.var() + (m - 1) * other.var()) / (n + m - 2), sigma**2)


def test_an_extreme_that_runs_off_is_judged_by_its_speed():
    assert sr.is_consistent(WAITS.max() / log(n), theta)
    assert not sr.is_consistent(WAITS.max() / n, theta)


def test_consistency_can_hinge_on_a_constant():
    assert sr.is_consistent(COUNTS.sum() / n**c, lam).value == Eq(c, 1)
    assert sr.is_consistent(c * UNIFORM.mean(), theta).value == Eq(c, 2)


def test_consistency_in_mean_square_is_stronger():
    assert not sr.is_consistent(1 / COUNTS.mean(), 1 / lam, order=2)
    assert sr.is_consistent(UNIFORM.max(), theta, order=2)
    assert sr.is_consistent(COUNTS.mean(), lam, order=3)


@pytest.mark.parametrize(
    ("estimator", "target", "expected"),
    [
        (NORMAL.median(), mu, pi * sigma**2 / 2),
        (NORMAL.std() / NORMAL.mean(), sigma / mu, sigma**2 / (2 * mu**2) + sigma**4 / mu**4),
        (NORMAL.mean(lambda x: Abs(x - NORMAL.mean())), sigma * sqrt(2 / pi), sigma**2 * (1 - 2 / pi)),
        (WAITS.order(ceiling(n / 4)), theta * log(Rational(4, 3)), theta**2 / 3),
        (WAITS.mean() - WAITS.median(), theta * (1 - log(2)), 2 * theta**2 * (1 - log(2))),
        (asin(sqrt(TRIALS.mean())), asin(sqrt(p)), Rational(1, 4)),
        ((1 - 1 / n) ** COUNTS.sum(), exp(-lam), lam * exp(-2 * lam)),
    ],
    ids=str,
)
def test_asymptotic_variance(estimator, target, expected):
    assert_equal(sr.asymptotic_variance(estimator, target), expected)


def test_the_estimator_of_hodges_is_superefficient_at_zero():
    result = sr.asymptotic_variance(HODGES, mu)
    assert [result.evaluate({mu: value, sigma: 2}) for value in (0, 1)] == [0, 4]


def test_a_kink_excludes_one_point():
    assert sr.asymptotic_variance(Abs(NORMAL.mean()), Abs(mu)).conditions.subs(mu, 0) is S.false


def test_limiting_covariance_matrices():
    expected = Matrix([[sigma**2, 0], [0, 2 * sigma**4]])
    for result in (
        sr.asymptotic_variance([NORMAL.mean(), NORMAL.var()], [mu, sigma**2]),
        sr.mle_asymptotic_variance(NORMAL, [mu, sigma**2]),
    ):
        assert result.value == expected
        assert result.check().passed


def test_an_mle_needs_no_closed_form_for_its_asymptotic_variance():
    assert_equal(sr.mle_asymptotic_variance(Sample("X", sr.Cauchy(mu, sigma), n), mu), 2 * sigma**2)


def test_asymptotic_efficiency_of_the_median():
    assert_equal(sr.efficiency(NORMAL.median(), mu, asymptotic=True), 2 / pi)


@pytest.mark.parametrize(
    ("statistic", "density"),
    [
        (n * (theta - UNIFORM.max()), exp(-1 / theta) / theta),
        (n * (theta - UNIFORM.order(n - 1)), exp(-1 / theta) / theta**2),
        (WAITS.max() / theta - log(n), exp(-1 - exp(-1))),
        (Sample("X", sr.Pareto(shape=2, scale=1), n).max() / sqrt(n), 2 * exp(-1)),
        (n * (NORMAL.mean() - mu) ** 2 / NORMAL.var(), exp(-S.Half) / sqrt(2 * pi)),
        ((COUNTS.sum() - n * lam) / sqrt(COUNTS.sum()), exp(-S.Half) / sqrt(2 * pi)),
    ],
    ids=str,
)
def test_limiting_laws_by_their_density_at_one(statistic, density):
    result = sr.limit_distribution(statistic)

    assert float(result.value.density(1).subs(POINT)) == pytest.approx(float(density.subs(POINT)))
    assert result.check().passed
    assert result.check(claim=Normal(1, 1)).passed is False


def test_a_bias_of_the_order_of_the_noise_shifts_the_limit():
    shrunk = (TRIALS.sum() + sqrt(n) / 2) / (n + sqrt(n))

    assert sr.limit_distribution(sqrt(n) * (shrunk - p)).value == Normal(S.Half - p, var=p * (1 - p))
    with pytest.raises(sr.UndefinedError, match="limit_distribution"):
        sr.asymptotic_variance(shrunk, p)


def test_leading_terms():
    assert_equal(sr.leading_term(sr.mse(UNIFORM.max(), theta)), 2 * theta**2 / n**2)
    assert_equal(sr.leading_term(sr.bias(NORMAL.std(), sigma)), -sigma / (4 * n))
    assert_equal(sr.leading_term(harmonic(n) / (n + 1), n), log(n) / n)
    assert_equal(sr.leading_term((n + 3) / 2**n + 3**-n, n), n / 2**n)


@pytest.mark.parametrize(
    ("ask", "error", "words"),
    [
        (lambda: sr.asymptotic_variance(UNIFORM.mean(), theta), sr.UndefinedError, "tends to"),
        (lambda: sr.is_consistent(Sample("X", Normal(mu, 1), 5).mean(), mu), sr.ModelError, "size is a symbol"),
        (lambda: sr.is_consistent(NORMAL.mean(), mu, order=0), sr.ModelError, "positive number"),
        (lambda: sr.limit_distribution(NORMAL.max()), sr.NoClosedForm, "tail"),
        (lambda: sr.limit_distribution(COUNTS.sum()), sr.UndefinedError, "infinity"),
        (lambda: sr.mle_asymptotic_variance(UNIFORM, theta), sr.UndefinedError, "not regular"),
        (lambda: sr.leading_term(1 / n), sr.ModelError, "which symbol"),
    ],
)
def test_refusals_give_their_reason(ask, error, words):
    with pytest.raises(error, match=words):
        ask()
