import math

import pytest
from scipy import stats
from sympy import Eq, Interval, Lambda, Piecewise, Rational, ceiling, log, oo, sqrt, symbols

import symrisk as sr
from symrisk import AbsoluteLoss, Bernoulli, Exponential, ModelError, Normal, Poisson, Sample, Uniform, power_function

n, p, mu, mu0, mu1, sigma, theta, lam, c, z, alpha, eps, B = symbols("n p mu mu0 mu1 sigma theta lam c z alpha eps B")
NORMAL = Sample("X", Normal(mu, sd=sigma), n)
COIN = Sample("X", Bernoulli(p), n)
FLAT = Sample("X", Uniform(0, theta), n)
FIVE_PERCENT = Rational(1, 20)


def checked(result):
    assert result.check().passed is True
    assert r"\boxed" in result.latex()
    return result


def number(result, values=None):
    return float(checked(result).evaluate(values or {}))


def test_the_power_and_size_of_the_z_test():
    rejects = NORMAL.mean() > mu0 + z * sigma / sqrt(n)
    at = {n: 9, mu0: 1, z: 1.5, sigma: 2}
    assert number(sr.power_function(rejects), at | {mu: 2}) == pytest.approx(0.5)
    assert number(sr.size_of_test(rejects, mu <= mu0), at) == pytest.approx(stats.norm.sf(1.5))


def test_the_size_under_a_simple_null():
    assert checked(sr.size_of_test(FLAT.max() > c, {theta: 1}, assume=[c > 0, c < 1])).value == 1 - c**n


def test_a_test_errs_in_two_ways():
    errs = checked(sr.zero_one_risk(Eq(COIN.sum(), n), {p: Interval(0, Rational(1, 2))}))
    assert errs.evaluate({n: 3, p: Rational(1, 2)}) == Rational(1, 8)
    assert errs.evaluate({n: 3, p: Rational(2, 3)}) == 1 - Rational(8, 27)


@pytest.mark.parametrize(
    ("family", "null", "alternative", "threshold", "side"),
    [
        (Normal(theta, sd=2), 1, 3, stats.norm.isf(0.05, 4, 4), ">"),
        (Normal(1, var=theta), 2, 1, 2 * stats.chi2.ppf(0.05, 4), "<"),
        (Exponential(rate=theta), 1, 2, stats.gamma.ppf(0.05, 4), "<"),
        (Uniform(0, theta), 1, 2, 0.95**0.25, ">"),
        (Exponential(rate=1, loc=theta), 0, 1, -math.log(0.05) / 4, ">"),
        (sr.Beta(theta, 1), 1, 2, stats.gamma.ppf(0.05, 4), "<"),
    ],
    ids=str,
)
def test_most_powerful_tests_of_continuous_data(family, null, alternative, threshold, side):
    result = checked(sr.neyman_pearson(Sample("X", family, n), {theta: null}, {theta: alternative}, FIVE_PERCENT))
    assert result.value.rel_op == side
    assert float(sr.evaluate(result.threshold, {n: 4})) == pytest.approx(threshold)


def test_a_most_powerful_test_in_symbols_needs_its_direction():
    with pytest.raises(sr.ModelError, match="assume="):
        sr.neyman_pearson(NORMAL, {mu: mu0}, {mu: mu1}, alpha)
    test = checked(sr.neyman_pearson(NORMAL, {mu: mu0}, {mu: mu1}, alpha, assume=[mu1 > mu0]))
    assert not test.check(claim=test.statistic < test.threshold).passed
    power = sr.power_function(test, assume=[alpha > 0, alpha < 1])
    assert float(power.evaluate({n: 4, mu: 1, mu0: 1, sigma: 3, alpha: FIVE_PERCENT})) == pytest.approx(0.05)


def test_a_discrete_test_is_randomised_to_its_exact_size():
    X = Sample("X", Bernoulli(p), 5)
    test = checked(sr.neyman_pearson(X, {p: Rational(1, 2)}, {p: Rational(3, 4)}, FIVE_PERCENT))
    assert test.threshold == 4
    assert test.evaluate({X: [1, 1, 1, 1, 0]}) == (FIVE_PERCENT - Rational(1, 32)) / Rational(5, 32)
    checked(sr.neyman_pearson(Sample("Y", Poisson(lam), n), {lam: 2}, {lam: 1}, FIVE_PERCENT))


def test_coverage_and_length():
    interval = (FLAT.max(), c * FLAT.max())
    assert number(sr.coverage(interval, theta, assume=[c > 1]), {c: 2, n: 3}) == 7 / 8
    assert number(sr.expected_length(interval, assume=[c > 1]), {c: 2, n: 3, theta: 4}) == 3
    assert number(sr.coverage(Interval(FLAT.max(), oo), theta)) == 1


def test_the_exact_bound_stands_beside_the_inequalities():
    result, at = sr.loss_bound(NORMAL.mean(), mu, eps), {n: 4, sigma: 2, eps: FIVE_PERCENT}
    assert number(result, at) == pytest.approx(stats.chi2.isf(0.05, 1))
    assert sr.evaluate(result.bounds["markov"], at) == 20
    assert float(sr.evaluate(result.bounds["chebyshev"], at)) == pytest.approx(1 + math.sqrt(40))
    assert result.check(claim=result.value * Rational(101, 100)).passed is not True


@pytest.mark.parametrize(
    ("method", "bound"),
    [("chebyshev", sqrt(p * (1 - p) / (n * eps))), ("hoeffding", sqrt(log(2 / eps) / (2 * n)))],
)
def test_bounds_on_the_error_of_a_proportion(method, bound):
    at = {n: 7, p: Rational(1, 3), eps: FIVE_PERCENT}
    result = sr.loss_bound(COIN.mean(), p, eps, loss=AbsoluteLoss(), method=method)
    assert number(result, at) == pytest.approx(float(bound.subs(at)))
    assert result.check(claim=result.value / 10).passed is False


def test_hoeffding_needs_bounded_data():
    with pytest.raises(sr.NoClosedForm, match="bounded"):
        sr.loss_bound(NORMAL.mean(), mu, eps, method="hoeffding")


def test_the_sample_size_for_a_given_accuracy():
    polled = sr.sample_size(COIN.mean(), p, Rational(1, 10), FIVE_PERCENT, loss=AbsoluteLoss(), method="hoeffding")
    assert checked(polled).value == math.ceil(math.log(40) / 0.02)
    measured = sr.sample_size(NORMAL.mean(), mu, B, eps)
    assert number(measured, {sigma: 3, B: 1, eps: FIVE_PERCENT}) == math.ceil(9 * stats.norm.isf(0.025) ** 2)
    assert checked(sr.sample_size(NORMAL.mean(), mu, B, eps, method="markov")).value == ceiling(sigma**2 / (B * eps))


def test_the_plot_marks_the_risk_and_the_bounds():
    (axes,) = sr.plot_loss(NORMAL.mean(), mu, FIVE_PERCENT, at={n: 4, mu: 0, sigma: 2}).axes
    marks = sorted(line.get_xdata()[0] for line in axes.lines)
    assert marks == pytest.approx([1, stats.chi2.isf(0.05, 1), 1 + math.sqrt(40), 20])


def test_a_statistic_in_place_of_a_test_is_refused():
    with pytest.raises(ModelError, match="not a test"):
        power_function(Sample("X", Normal(symbols("mu"), 1), 4).mean())
    chance = symbols("chance")
    assert power_function(Sample("X", Bernoulli(chance), 4).mean()).value == chance


def test_one_draw_with_a_monotone_likelihood_ratio_is_its_own_statistic():
    X = sr.Observation("X", sr.Logistic(theta, 1))
    test = sr.neyman_pearson(X, {theta: 0}, {theta: 1}, FIVE_PERCENT)
    assert (test.value.gts, test.value.lts) == (X, log(19))


def test_no_test_is_derived_for_a_law_in_pieces():
    X = sr.Observation("X", sr.Mixture({Uniform(0, 1): p, Uniform(1, 2): 1 - p}))
    with pytest.raises(sr.NoClosedForm, match="several pieces"):
        sr.neyman_pearson(X, {p: Rational(1, 2)}, {p: Rational(1, 4)}, FIVE_PERCENT)


def test_the_check_of_a_sample_size_tries_none_that_the_estimator_rules_out():
    X = Sample("X", Normal(0, 1), n)
    assert checked(sr.sample_size(X[1] + X[3] / n, 0, 100, Rational(1, 2), method="markov")).value == 3


def test_a_statistic_written_in_cases_is_no_test():
    X = sr.Observation("X", Normal(theta, 1))
    with pytest.raises(ModelError, match="not a test"):
        power_function(Piecewise((X, X > 0), (0, True)))


def test_the_check_accepts_a_negative_bound_on_a_signed_loss():
    X = sr.Observation("X", Normal(theta, 1))
    assert checked(sr.loss_bound(X, theta, Rational(3, 4), loss=Lambda((c, z), z - c))).value < 0


def test_chebyshev_gives_a_sample_size_for_any_proportion():
    size = sr.sample_size(COIN.mean(), p, 0.1, 0.05, loss=AbsoluteLoss(), method="chebyshev")
    assert size.evaluate({p: Rational(1, 2)}) == 500  # p(1 − p)/(0.1² · 0.05)
