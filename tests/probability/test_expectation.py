import pytest
from sympy import Abs, Max, Rational, Sum, harmonic, log, oo, pi, sqrt, symbols

from symrisk import (
    Bernoulli,
    Beta,
    Cauchy,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    ModelError,
    NoClosedForm,
    Normal,
    Observation,
    Pareto,
    Poisson,
    Sample,
    UndefinedError,
    Uniform,
    covariance,
    expectation,
    variance,
)

n, i, j, k, p, a, b, mu, sigma, lam, theta = symbols("n i j k p a b mu sigma lam theta")
N, E = Sample("N", Normal(mu, sd=sigma), n), Sample("E", Exponential(scale=theta), n)
U = Sample("U", Uniform(0, theta), n)


@pytest.mark.parametrize(
    ("question", "arguments", "answer"),
    [
        (expectation, [E.max()], theta * harmonic(n)),
        (variance, [E.max() - E.min()], theta**2 * harmonic(n - 1, 2)),
        (covariance, [E.min(), E.max()], theta**2 / n**2),
        (expectation, [E.min() / E.mean()], 1 / n),
        (expectation, [E.var() / E.mean() ** 2], n / (n + 1)),
        (covariance, [U.mean(), U.max()], theta**2 / (2 * (n + 1) * (n + 2))),
        (covariance, [U[1], U.max()], theta**2 / (2 * (n + 1) * (n + 2))),
        (expectation, [Sum(i * U.order(i), (i, 1, n))], n * (2 * n + 1) * theta / 6),
        (covariance, [N.mean(), N.median()], sigma**2 / n),
        (expectation, [N.sum(lambda x: Abs(x - N.mean()))], sigma * sqrt(2 * n * (n - 1) / pi)),
        (expectation, [Sum(Abs(N[i] - N[j]), (j, 1, n), (i, 1, n))], 2 * n * (n - 1) * sigma / sqrt(pi)),
        (expectation, [(N[1] - N.mean()) ** 2 / N.var()], (n - 1) / n),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_textbook_moments(question, arguments, answer):
    result = question(*arguments)
    for size in (2, 5):
        point = {n: size, theta: Rational(3, 2), mu: 1, sigma: 2}
        assert abs((result.evaluate(point) - answer.subs(point)).evalf()) < 1e-12


def test_a_theorem_for_two_draws_does_not_exclude_one():
    assert covariance(U.min(), U.max()).evaluate({n: 1, theta: 1}) == Rational(1, 12)
    tied = covariance(U.order(j), U.order(k), assume=[j <= k])
    assert tied.evaluate({n: 3, j: 2, k: 2, theta: 1}) == Rational(1, 20)


def test_a_median_has_a_case_for_each_parity():
    result = variance(U.median())
    assert [result.evaluate({n: size, theta: 1}) for size in (2, 3)] == [Rational(1, 24), Rational(1, 20)]


def test_a_trimmed_mean_has_one_variance_at_a_fixed_and_a_symbolic_size():
    general = variance(Sum(U.order(i), (i, 2, n - 1)), assume=[n >= 3])
    # The covariances are i(6 − j)/252 for the ranks i ≤ j of five draws.
    pairs = sum(min(r, s) * (6 - max(r, s)) for r in (2, 3, 4) for s in (2, 3, 4))
    assert general.evaluate({n: 5, theta: 1}) == Rational(pairs, 252)


def test_extremes_of_counts_do_not_send_the_rules_in_a_circle():
    X = Sample("X", DiscreteUniform(1, k), 3)
    assert expectation(X.min() * X.max()).evaluate({k: 2}) == Rational(1 + 6 * 2 + 4, 8)


def test_the_larger_of_two_normal_draws():
    X, Y = Observation("X", Normal(mu, 1)), Observation("Y", Normal(mu, 1))
    assert expectation(Max(X, Y)).equals(mu + 1 / sqrt(pi))


def test_a_mean_that_diverges_is_infinite_exactly_there():
    X = Sample("X", Pareto(shape=a, scale=1), n)
    assert expectation(X.max()).evaluate({n: 3, a: 1}) == oo
    assert expectation(X.min()).evaluate({n: 3, a: 1}) == Rational(3, 2)
    assert expectation(1 / Sample("X", Poisson(lam), n).mean()).value == oo


def test_a_factor_that_vanishes_is_not_called_infinite():
    with pytest.raises(ModelError):
        expectation((n - 1) / E.sum()).evaluate({n: 1, theta: 1})


@pytest.mark.parametrize(
    "statistic",
    [
        1 / N.mean(),
        log(N.mean()),
        Sample("X", Cauchy(0, 1), 3).mean(),
        log(Sample("X", Bernoulli(p), n).mean() / (1 - Sample("X", Bernoulli(p), n).mean())),
        1 / Observation("X", Discrete({-1: Rational(1, 3), 0: Rational(1, 3), 1: Rational(1, 3)})),
        Sample("X", Bernoulli(p), 3)[1] / Sample("X", Bernoulli(p), 3).sum(),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_means_that_do_not_exist(statistic):
    with pytest.raises(UndefinedError):
        expectation(statistic)


def test_without_a_closed_form_the_sum_reached_has_a_value():
    with pytest.raises(NoClosedForm) as caught:
        expectation(Sample("X", Poisson(lam), n).min())
    assert caught.value.integral.has(Sum)
    assert abs(float(caught.value.numeric({n: 1, lam: 2})) - 2) < 1e-6


def test_an_unknown_sampling_law_is_declined():
    with pytest.raises(NoClosedForm, match="sampling law"):
        expectation(1 / Sample("X", Beta(a, b), n).mean())


def test_a_huge_size_never_enters_a_gamma_function():
    X = Sample("X", Exponential(rate=lam), 10**9)
    assert expectation(1 / X.mean()).value == lam * Rational(10**9, 10**9 - 1)
    assert float(expectation(sqrt(X.mean())).evaluate({lam: 1})) == pytest.approx(1 - 1 / 8e9, abs=1e-13)
    assert float(expectation(sqrt(Observation("Y", Gamma(10**10, rate=1)))).value) == pytest.approx(10**5)


def test_ranks_in_either_order():
    result = covariance(U.order(j), U.order(k))
    for low, high in ((1, 3), (3, 1), (2, 2)):
        expected = Rational(min(low, high) * (5 - max(low, high)), 150)
        assert result.evaluate({n: 4, j: low, k: high, theta: 1}) == expected
