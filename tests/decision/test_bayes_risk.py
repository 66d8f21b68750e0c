import pytest
from scipy import stats
from sympy import Interval, Rational, exp, log, oo, simplify, sqrt, symbols

import symrisk as sr
from symrisk import Observation, Sample
from symrisk.decision.bayes_risk import over_the_data, over_the_prior
from symrisk.numeric.bayes import BAYES_RISK
from symrisk.questions.asking import ask

a, b, c, n, p, lam, mu, sigma, tau, theta = symbols("a b c n p lam mu sigma tau theta")
HALF = Rational(1, 2)
COIN = Sample("X", sr.Bernoulli(p), n)
COUNTS = Sample("X", sr.Poisson(lam), n)
NORMAL = Sample("X", sr.Normal(mu, sd=sigma), n)
WAITS = Sample("X", sr.Exponential(rate=lam), n)


def test_the_binomial_bayes_risks_have_their_textbook_forms():
    shrunk, flat = (COIN.sum() + sqrt(n / 4)) / (n + sqrt(n)), {p: sr.Uniform(0, 1)}

    assert sr.bayes_risk(COIN.mean(), p, flat).value == 1 / (6 * n)
    assert sr.bayes_risk(shrunk, p, flat).value == n / (4 * (n + sqrt(n)) ** 2)


@pytest.mark.parametrize(
    ("estimator", "prior"),
    [
        (COIN.mean(), {p: sr.Beta(a, b)}),
        ((COUNTS.sum() + 1) / (n + 2), {lam: sr.Gamma(a, rate=b)}),
        (c * NORMAL.mean(), {mu: sr.Normal(0, sd=tau)}),
        ((n - 1) / WAITS.sum(), {lam: sr.Gamma(a, rate=b)}),
    ],
    ids=str,
)
def test_averaging_over_the_prior_and_over_the_data_agree(estimator, prior):
    first, second = (
        ask("bayes_risk", route, BAYES_RISK, {}, estimator, prior=prior, loss=None)
        for route in (over_the_prior, over_the_data)
    )

    assert simplify(first.value - second.value) == 0


@pytest.mark.parametrize("rival", [COUNTS.mean(), COUNTS.sum() / (n + 1), COUNTS[1], HALF], ids=str)
def test_no_rule_beats_the_bayes_rule(rival):
    prior, point = {lam: sr.Gamma(3, rate=2)}, {n: 4}
    least = sr.bayes_risk(sr.bayes_estimator(COUNTS, prior), lam, prior)

    assert least.evaluate(point) < sr.bayes_risk(rival, lam, prior).evaluate(point)


def test_a_heavy_tail_puts_a_condition_on_the_hyperparameters():
    result = sr.bayes_risk(WAITS.mean(), 1 / lam, {lam: sr.Gamma(a, rate=b)})

    assert result.evaluate({n: 2, a: 4, b: 3}) == Rational(3, 4)
    assert result.evaluate({n: 2, a: 2, b: 3}) == oo


def test_a_risk_that_is_infinite_on_part_of_the_support():
    X = Observation("X", sr.Exponential(rate=lam))

    assert sr.bayes_risk(exp(X), lam, {lam: sr.Uniform(1, 3)}).value == oo
    assert sr.bayes_risk(exp(X), lam, {lam: sr.Uniform(3, 4)}).value.is_finite


def test_the_bayes_risk_of_a_bayes_test_is_its_error_rate():
    X = Observation("X", sr.Normal(theta, 1))
    prior, loss = {theta: sr.Discrete({-1: HALF, 1: HALF})}, sr.ZeroOneLoss()
    result = sr.bayes_risk(sr.bayes_estimator(X, prior, loss=loss), theta, prior, loss=loss)

    assert float(result.value) == pytest.approx(stats.norm.cdf(-1))


def test_a_constant_risk_has_no_finite_average_under_an_improper_prior():
    assert sr.bayes_risk(NORMAL.mean(), mu, {mu: sr.Improper(1, mu, Interval(-oo, oo))}).value == oo


def test_the_prior_may_be_on_a_nuisance_parameter_alone():
    average = sr.bayes_risk(WAITS.min(), c, {lam: sr.Uniform(1, 2)})
    assert average.evaluate({n: 1, c: 0}) == 1  # the mean of 2/λ²


def test_a_prior_on_the_sample_size_gives_a_bayes_risk_and_no_posterior():
    sizes = {n: sr.DiscreteUniform(1, 2)}
    assert sr.bayes_risk(NORMAL.mean(), mu, sizes).value == 3 * sigma**2 / 4
    with pytest.raises(sr.NoClosedForm, match="show their number"):
        sr.posterior(NORMAL, sizes)


def test_a_divergence_at_certain_outcomes_is_taken_as_its_limit():
    sure = {p: sr.Discrete({0: HALF, 1: HALF})}
    assert sr.bayes_risk(HALF, p, sure, loss=sr.KLLoss(sr.Bernoulli(p)), data=COIN).value == log(2)


def test_an_infinite_risk_counts_only_where_the_prior_gives_it_weight():
    X = Observation("X", sr.Pareto(shape=a, scale=1))
    average = sr.bayes_risk(X, 1, {a: sr.Discrete({1: c, 3: 1 - c})})
    assert (average.value, average.conditions.subs(c, 0), average.conditions.subs(c, HALF)) == (oo, False, True)
