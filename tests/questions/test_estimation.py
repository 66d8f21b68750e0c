"""Derived estimators and information bounds against textbook results. Each passes its numeric check too."""

import pytest
from sympy import (
    Abs,
    Eq,
    IndexedBase,
    Interval,
    Matrix,
    Max,
    Piecewise,
    Rational,
    S,
    Tuple,
    digamma,
    erfc,
    exp,
    gamma,
    log,
    oo,
    pi,
    sqrt,
    symbols,
)

import symrisk as sr
from symrisk import Normal, Observation, Sample, SymriskError, Uniform, umvue

a, b, c, i, m, n, p, x, mu, sigma, theta = symbols("a b c i m n p x mu sigma theta")
z = IndexedBase("z")
DATA = [Rational(1, 2), 3, Rational(7, 5), 2]
MEAN = sum(DATA) / 4
SQUARES = sum((value - MEAN) ** 2 for value in DATA)


def sample(family, **options):
    return Sample("X", family, n, **options)


def assert_gives(result, values, expected):
    assert float(result.evaluate(values)) == pytest.approx(float(expected), rel=1e-11)
    assert result.check().passed
    assert result.check(claim=result.value * Rational(101, 100)).passed is not True
    assert "Dummy" not in result.markdown()


@pytest.mark.parametrize(
    ("family", "target", "options", "expected"),
    [
        (Normal(theta, var=theta), theta, {}, (sqrt(1 + sum(v**2 for v in DATA)) - 1) / 2),
        (Normal(mu, sd=sigma), sigma, {"unknown": [mu, sigma], "assume": [sigma >= 1]}, 1),
        (Normal(theta**2, 1), theta, {"assume": [theta > 0]}, sqrt(MEAN)),
        (Uniform(-theta, 2 * theta), theta, {}, Rational(3, 2)),
        (Uniform(mu - sigma, mu + sigma), mu, {"unknown": [mu, sigma]}, Rational(7, 4)),
        (sr.Gamma(a, scale=b), a * b, {}, MEAN),
        (sr.Pareto(shape=a, scale=b), a, {"unknown": [a, b]}, 4 / sum(log(2 * v) for v in DATA)),
        (sr.InverseGaussian(a, b), b, {"unknown": [a, b]}, 4 / sum(1 / S(v) - 1 / MEAN for v in DATA)),
    ],
    ids=str,
)
def test_maximum_likelihood(family, target, options, expected):
    X = sample(family)
    assert_gives(sr.mle(X, target, **options), {X: DATA}, expected)


def test_the_likelihood_of_a_regression_is_highest_at_least_squares():
    Y = sample(Normal(a + b * z[i], sd=sigma), index=i)
    assert_gives(sr.mle(Y, b, unknown=[a, b, sigma]), {Y: [1, 2, 6], z: [0, 1, 2]}, Rational(5, 2))


def test_capture_and_recapture():
    X = Observation("X", sr.Hypergeometric(n, 30, 20))
    assert_gives(sr.mle(X, n), {X: 7}, 85)


def test_counts_of_a_table_with_two_unknowns():
    X = sample(sr.Discrete({1: a, 2: b, 3: 1 - a - b}))
    assert_gives(sr.mle(X, a - b), {X: [1, 1, 1, 2, 3]}, Rational(2, 5))


def test_a_flat_likelihood_is_said_to_have_many_maxima():
    X = sample(Uniform(theta, theta + 3))
    result = sr.mle(X, theta)

    assert 0 <= result.evaluate({X: DATA}) <= Rational(1, 2)
    assert "not unique" in result.markdown()


def test_a_gamma_shape_is_solved_numerically():
    X = sample(sr.Gamma(a, scale=b))
    with pytest.raises(sr.NoClosedForm, match="likelihood equation") as caught:
        sr.mle(X, a, unknown=[a, b])
    shape = float(caught.value.numeric({X: DATA}))

    assert float(log(shape) - digamma(shape)) == pytest.approx(float(log(MEAN) - sum(map(log, DATA)) / 4), rel=1e-5)


def test_a_derived_estimator_is_accepted_by_a_risk():
    X = sample(Uniform(0, theta))
    assert sr.mse(sr.mle(X, theta), theta).evaluate({n: 3, theta: 2}) == Rational(2, 5)


def test_likelihoods_and_the_score():
    X = sample(sr.Exponential(scale=b, loc=a))
    inside, outside = {X: DATA, a: 0, b: 2}, {a: 1, b: 2}

    assert_gives(sr.likelihood(X), inside, exp(-2 * MEAN) / 16)
    assert_gives(sr.log_likelihood(X), inside, -2 * MEAN - log(16))
    assert_gives(sr.score(X, b), inside, MEAN - 2)
    assert sr.likelihood(X).evaluate({X: DATA}).subs(outside) == 0
    assert sr.log_likelihood(X).evaluate({X: DATA}).subs(outside) == -oo


def test_the_profile_of_a_normal_mean():
    X = sample(Normal(mu, sd=sigma))
    assert_gives(sr.profile_likelihood(X, mu), {X: DATA, mu: 0}, -2 * log(pi * sum(v**2 for v in DATA) / 2) - 2)


@pytest.mark.parametrize(
    ("family", "target", "unknown", "expected"),
    [
        (sr.LogNormal(mu, var=b), b, [mu, b], log(1 + SQUARES / 4 / MEAN**2)),
        (sr.Exponential(scale=b, loc=a), a, [a, b], MEAN - sqrt(SQUARES / 4)),
        (sr.AnyDistribution(mean=mu, var=sigma**2), sigma, [mu, sigma], sqrt(SQUARES / 4)),
    ],
    ids=str,
)
def test_method_of_moments(family, target, unknown, expected):
    X = sample(family)
    assert_gives(sr.method_of_moments(X, target, unknown=unknown), {X: DATA}, expected)


def test_moments_that_do_not_single_out_a_root_are_declined():
    with pytest.raises(sr.NoClosedForm, match="several roots"):
        sr.method_of_moments(sample(Normal(theta**2, 1)), theta)


def test_minimal_sufficient_statistics():
    curved, shifted = sample(Normal(theta, var=theta)), sample(Uniform(theta, theta + 1))
    X, Y = sample(sr.Poisson(theta)), Sample("Y", sr.Poisson(2 * theta), m)
    cases = [
        (sr.sufficient_statistic(curved, theta), curved.sum(lambda x: x**2)),
        (sr.sufficient_statistic(shifted, theta), Tuple(shifted.min(), shifted.max())),
        (sr.sufficient_statistic([X, Y], theta), X.sum() + Y.sum()),
    ]
    for result, expected in cases:
        assert result.value == expected
        assert result.check().passed


def test_the_check_refuses_a_statistic_that_says_too_little_or_too_much():
    X = sample(Normal(mu, sd=sigma))
    both, mean = sr.sufficient_statistic(X, [mu, sigma]), sr.sufficient_statistic(X, mu)

    assert both.check(claim=mean).passed is False
    assert mean.check(claim=both).passed is False
    assert mean.check(claim=X.sum(exp)).passed is False
    assert mean.check(claim=X.mean()).passed


@pytest.mark.parametrize(
    ("family", "target", "unknown", "expected"),
    [
        (Normal(mu, sd=sigma), sigma, [mu, sigma], sqrt(SQUARES / 2) * gamma(Rational(3, 2))),
        (Normal(mu, 1), erfc((mu - 1) / sqrt(2)) / 2, [mu], erfc((MEAN - 1) * sqrt(Rational(2, 3))) / 2),
        (Normal(mu, 1), exp(2 * mu), [mu], exp(2 * MEAN - S.Half)),
        (Uniform(a, b), a, [a, b], Rational(-1, 3)),
        (Uniform(-theta, theta), 1 / theta, [theta], Rational(1, 4)),
        (sr.Pareto(shape=a, scale=b), a, [a, b], 2 / sum(log(2 * v) for v in DATA)),
        (sr.Exponential(scale=theta), log(theta), [theta], log(4 * MEAN) - digamma(4)),
        (sr.Continuous(2 * theta * x * exp(-theta * x**2), x, Interval(0, oo)), theta, [theta], Rational(300, 1521)),
    ],
    ids=str,
)
def test_umvue_of_continuous_families(family, target, unknown, expected):
    X = sample(family)
    assert_gives(sr.umvue(X, target, unknown=unknown), {X: DATA}, expected)


@pytest.mark.parametrize(
    ("family", "target", "expected"),
    [
        (sr.DiscreteUniform(1, m), m, Rational(3**4 - 2**4, 3**3 - 2**3)),
        (sr.Geometric(p), p, Rational(2, 5)),
        (sr.Binomial(3, p), (1 - p) ** 3, Rational(1, 84)),
        (sr.Discrete({1: a, 2: b, 3: 1 - a - b}), a * b, Rational(1, 6)),
    ],
    ids=str,
)
def test_umvue_of_discrete_families(family, target, expected):
    X = sample(family)
    assert_gives(sr.umvue(X, target), {X: [1, 3, 2]}, expected)


def test_an_unbiased_estimator_that_wastes_data_fails_the_check():
    X = sample(Uniform(0, theta))
    assert sr.umvue(X, theta).check(claim=2 * X.mean()).passed is False


@pytest.mark.parametrize(
    ("family", "target"), [(sr.Bernoulli(p), p / (1 - p)), (sr.Poisson(a), 1 / a), (Normal(mu, 1), 1 / mu)], ids=str
)
def test_some_targets_have_no_unbiased_estimator(family, target):
    with pytest.raises(sr.UndefinedError, match="no unbiased estimator"):
        sr.umvue(sample(family), target)


@pytest.mark.parametrize(
    ("family", "assume"),
    [(Uniform(theta, theta + 1), []), (Normal(theta, sd=theta), []), (Uniform(theta, 2 * theta), [theta >= 1])],
    ids=str,
)
def test_no_umvue_is_claimed_without_completeness(family, assume):
    with pytest.raises(sr.NoClosedForm, match="complete"):
        sr.umvue(sample(family), theta, assume=assume)


def test_rao_blackwell_without_completeness():
    X = sample(Uniform(theta, theta + 3))
    assert_gives(sr.rao_blackwell(X.mean(), X), {X: DATA}, Rational(7, 4))


def test_rao_blackwell_keeps_the_number_of_trials_known():
    X = sample(sr.Binomial(m, p))
    result = sr.rao_blackwell(Piecewise((1, Eq(X[1], 0)), (0, True)), X)
    assert_gives(result, {X: [1, 0, 2], m: 2}, Rational(1, 5))


def test_rao_blackwell_follows_the_cases_of_a_constant():
    X = sample(sr.Exponential(rate=a))
    result = sr.rao_blackwell(Piecewise((1, X[1] > c), (0, True)), X)

    assert result.evaluate({X: [1, 3], c: -1}) == 1
    assert_gives(result, {X: [1, 3], c: 1}, Rational(3, 4))


@pytest.mark.parametrize(
    ("family", "about", "per_draw"),
    [
        (sr.Laplace(mu, b), mu, 1 / b**2),
        (Normal(mu, sd=b), b**2, 1 / (2 * b**4)),
        (sr.Bernoulli(p), log(p / (1 - p)), p * (1 - p)),
        (sr.Discrete({1: p**2, 2: 2 * p * (1 - p), 3: (1 - p) ** 2}), p, 2 / (p * (1 - p))),
        (sr.Mixture({0: p, sr.Poisson(b): 1 - p}), p, (exp(b) - 1) / ((1 - p) * (1 - p + p * exp(b)))),
        (sr.Exponential(rate=b, loc=mu), b, 1 / b**2),
    ],
    ids=str,
)
def test_fisher_information(family, about, per_draw):
    values = {n: 5, mu: 1, b: Rational(3, 2), p: Rational(2, 7)}
    assert_gives(sr.fisher_information(sample(family), about), values, 5 * per_draw.subs(values))


def test_the_information_matrix_of_draws_that_differ():
    result = sr.fisher_information(sample(Normal(a + b * z[i], 1), index=i), [a, b])

    assert result.evaluate({n: 3, z: [1, 2, 4]}) == Matrix([[3, 7], [7, 21]])
    assert result.check().passed


def test_a_nuisance_parameter_raises_the_bound():
    X = sample(sr.Gamma(a, scale=b))
    values = {n: 2, a: 1, b: 3}

    assert_gives(sr.cramer_rao(X, b), values, Rational(9, 2))
    assert_gives(sr.cramer_rao(X, b, unknown=[a, b]), values, 9 * pi**2 / (2 * (pi**2 - 6)))


def test_efficiency():
    X = sample(Normal(mu, sd=sigma))

    assert_gives(sr.efficiency(X.var(), sigma**2), {n: 5}, Rational(4, 5))
    assert sr.efficiency(X.mean(), mu).value == 1


def test_one_observation():
    X = Observation("X", Normal(0, sd=sigma))
    assert sr.mle(X, sigma).value == Abs(X)


@pytest.mark.parametrize(
    ("ask", "error", "words"),
    [
        (lambda: sr.mle(sample(Normal(mu, 1)), c), sr.ModelError, "no unknown parameter"),
        (lambda: sr.mle([], mu), sr.ModelError, "data are missing"),
        (lambda: sr.score(sample(Normal(mu, 1)), []), sr.ModelError, "empty list"),
        (lambda: sr.mle(sample(Normal(a + b, 1)), a, unknown=[a, b]), sr.UndefinedError, "identify"),
        (lambda: sr.cramer_rao(sample(Normal(a + b, 1)), a, unknown=[a, b]), sr.UndefinedError, "singular"),
        (lambda: sr.fisher_information(sample(sr.Pareto(shape=a, scale=b)), b), sr.UndefinedError, "not regular"),
        (lambda: sr.method_of_moments(sample(sr.Cauchy(mu, 1)), mu), sr.UndefinedError, "moment"),
        (lambda: sr.sufficient_statistic(sample(sr.Cauchy(mu, 1)), mu), sr.NoClosedForm, "order statistics"),
    ],
)
def test_refusals_give_their_reason(ask, error, words):
    with pytest.raises(error, match=words):
        ask()


def test_a_parameter_that_the_law_forgets_has_no_umvue():
    location = symbols("location")
    with pytest.raises(SymriskError):
        umvue(Sample("X", Normal(Max(location, 0), 1), 5), location)
