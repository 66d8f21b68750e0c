import numpy as np
import pytest
from scipy import optimize, stats
from sympy import Abs, Eq, Interval, Lambda, Max, Piecewise, Rational, exp, lambdify, log, oo, sqrt, symbols

import symrisk as sr
from symrisk import Observation, Sample

a, b, c, d, k, n, p, t, w, lam, mu, theta = symbols("a b c d k n p t w lam mu theta")
HALF = Rational(1, 2)
COUNTS = Sample("X", sr.Poisson(lam), n)
NORMAL = Observation("X", sr.Normal(theta, 1))


@pytest.mark.parametrize(
    "loss",
    [
        (d - t) ** 2 / t,
        Abs(d - t),
        Abs(d - t) / t,
        3 * Max(t - d, 0) + Max(d - t, 0),
        exp(d - t) - (d - t) - 1,
        d / t - log(d / t) - 1,
        t / d - log(t / d) - 1,
        (sqrt(d) - sqrt(t)) ** 2,
        (d / t) ** 2 + (t / d) ** 2,
    ],
    ids=str,
)
def test_the_rule_minimises_the_posterior_risk(loss):
    rule = sr.bayes_estimator(COUNTS, {lam: sr.Gamma(a, rate=b)}, loss=Lambda((t, d), loss))
    grid = np.linspace(1e-4, 12, 60_001)
    density, incurred = stats.gamma.pdf(grid, 7.5, scale=1 / 4), lambdify((t, d), loss.rewrite(Piecewise))
    best = optimize.minimize_scalar(lambda action: density @ incurred(grid, action), bounds=(0.5, 5))

    assert float(rule.evaluate({COUNTS: [1, 4], a: Rational(5, 2), b: 2})) == pytest.approx(best.x, abs=1e-3)


def test_a_median_with_no_closed_form_is_a_quantile_that_evaluates():
    X = Sample("X", sr.Bernoulli(p), n)
    rule = sr.bayes_estimator(X, {p: sr.Beta(a, b)}, loss=sr.AbsoluteLoss())

    assert rule.value == sr.Quantile(HALF, sr.Beta(a + X.sum(), b + n - X.sum()))
    assert float(rule.evaluate({X: [1, 0, 0], a: 2, b: 3})) == pytest.approx(stats.beta.median(3, 5))


def test_kl_loss_for_a_proportion_gives_the_posterior_mean():
    X = Sample("X", sr.Bernoulli(p), n)

    assert sr.bayes_estimator(X, {p: sr.Beta(a, b)}, loss=sr.KLLoss(sr.Bernoulli(p))).value == (a + X.sum()) / (
        a + b + n
    )


@pytest.mark.parametrize(
    "loss", [sr.LpLoss(4), sr.LpLoss(k), Lambda((t, d), Piecewise((1, Abs(d - t) > 1), (0, True)))], ids=str
)
def test_any_symmetric_loss_gives_the_centre_of_a_normal_posterior(loss):
    assert sr.bayes_estimator(NORMAL, {theta: sr.Normal(0, 1)}, loss=loss).value == NORMAL / 2


def test_there_is_no_rule_if_every_action_has_infinite_risk():
    X = Observation("X", sr.Uniform(0, theta))
    with pytest.raises(sr.UndefinedError):
        sr.bayes_estimator(X, {theta: sr.Improper(1 / theta, theta, Interval.open(0, oo))})


def test_two_simple_hypotheses_give_a_cut_off():
    X = Sample("X", sr.Normal(theta, 1), n)
    loss = Lambda((t, d), Piecewise((4 * d, Eq(t, 0)), (1 - d, True)))
    test = sr.bayes_estimator(X, {theta: sr.Discrete({0: HALF, 2: HALF})}, loss=loss)
    ((_, rejects), _) = test.value.args

    assert rejects.gts == X.mean()
    assert float(rejects.lts.subs(n, 5)) == pytest.approx(1 + np.log(4) / 10)


def test_a_list_of_actions_gives_the_one_nearest_the_mean():
    rule = sr.bayes_estimator(NORMAL, {theta: sr.Normal(0, 1)}, actions=[-1, 0, 3])

    assert [rule.evaluate({NORMAL: x}) for x in (-2, -HALF, 2, 4)] == [-1, 0, 0, 3]


def test_an_interval_of_actions_clips_the_mean():
    assert sr.bayes_estimator(NORMAL, {theta: sr.Normal(0, 1)}, actions=Interval(0, oo)).value == Max(0, NORMAL / 2)


def test_the_mode_may_lie_on_the_edge():
    rule = sr.map_estimator(COUNTS, {lam: sr.Gamma(HALF, rate=1)})

    assert [rule.evaluate({COUNTS: data}) for data in ([0, 0], [3, 2])] == [0, Rational(3, 2)]


def test_the_mode_needs_no_normalising_constant():
    rule = sr.map_estimator(COUNTS, {lam: sr.Rayleigh(1)})
    best = optimize.minimize_scalar(lambda x: -6 * np.log(x) + 2 * x + x**2 / 2, bounds=(0.1, 9))

    assert float(rule.evaluate({COUNTS: [3, 2]})) == pytest.approx(best.x, abs=1e-4)


def test_a_discrete_mode_says_where_it_is_not_unique():
    X = Observation("X", sr.Binomial(k, p))

    assert "not unique" in sr.map_estimator(X, {k: sr.Poisson(lam)}).markdown()


def test_the_posterior_risk_of_a_rule_given_as_a_derivation():
    prior = {lam: sr.Gamma(a, rate=b)}

    assert (
        sr.posterior_risk(sr.bayes_estimator(COUNTS, prior), COUNTS, prior).value == (a + COUNTS.sum()) / (b + n) ** 2
    )


def test_an_action_for_which_the_loss_is_undefined_is_refused():
    with pytest.raises(sr.ModelError, match="not defined"):
        sr.posterior_risk(-1, COUNTS, {lam: sr.Gamma(3, rate=1)}, loss=sr.SteinLoss())


def test_a_weight_with_poles_gives_the_sample_proportion_for_all_data():
    X = Observation("X", sr.Binomial(n, p))
    rule = sr.bayes_estimator(X, {p: sr.Uniform(0, 1)}, loss=sr.WeightedSquaredLoss(Lambda(t, 1 / (t * (1 - t)))))

    assert [rule.evaluate({X: x, n: 4}) for x in (0, 1, 4)] == [0, Rational(1, 4), 1]


def test_a_pole_of_the_weight_may_be_the_only_action_of_finite_risk():
    X = Observation("X", sr.Exponential(1, loc=theta))
    loss = sr.WeightedSquaredLoss(Lambda(t, 1 / t**2))

    assert sr.bayes_estimator(X, {theta: sr.Exponential(1)}, loss=loss).value == 0


def test_a_posterior_with_no_mean_has_infinite_squared_error():
    X = Observation("X", sr.Cauchy(theta, 1))

    assert sr.posterior_risk(d, X, {theta: sr.Improper(1, theta, Interval(-oo, oo))}).value == oo


def test_a_rule_may_branch_on_counts():
    X = Sample("X", sr.Discrete({-1: theta / 2, 0: 1 - theta, 1: theta / 2}), n)
    rule = sr.map_estimator(X, {theta: sr.Discrete({Rational(1, 4): HALF, Rational(3, 4): HALF})})

    assert [rule.evaluate({X: data}) for data in ([0, 0, 1], [-1, 0, 1])] == [Rational(1, 4), Rational(3, 4)]


def test_a_cost_of_unstated_sign_becomes_a_condition():
    rule = sr.bayes_estimator(NORMAL, {theta: sr.Normal(0, 1)}, loss=Lambda((t, d), c * (t - d) ** 2))

    assert (rule.value, rule.conditions) == (NORMAL / 2, c > 0)


@pytest.mark.parametrize(("counts", "shape"), [([2, 0, 3], 5.5), ([0, 0, 0], 0.5)])
def test_a_window_loss_gives_the_middle_of_the_likeliest_interval(counts, shape):
    loss = Lambda((t, d), Piecewise((0, Abs(d - t) <= HALF), (3, True)))
    rule = sr.bayes_estimator(COUNTS, {lam: sr.Gamma(a, rate=b)}, loss=loss)
    posterior, middles = stats.gamma(shape, scale=1 / 5), np.linspace(0, 3, 30001)
    best = middles[np.argmax(posterior.cdf(middles + 0.5) - posterior.cdf(middles - 0.5))]

    assert float(rule.evaluate({a: HALF, b: 2, COUNTS: counts})) == pytest.approx(best, abs=1e-4)


def test_a_price_for_being_exactly_right_rules_out_the_median_of_atoms():
    spiked = Lambda((t, d), Piecewise((t - d, t > d), (5, Eq(t, d)), (d - t, True)))
    with pytest.raises(sr.NoClosedForm):
        sr.bayes_estimator(NORMAL, {theta: sr.Discrete({0: HALF, 1: HALF})}, loss=spiked)


def test_a_weight_may_vanish_on_the_whole_posterior():
    X = Observation("X", sr.Binomial(2, p))
    rule = sr.bayes_estimator(X, {p: sr.Discrete({0: HALF, 1: HALF})}, loss=Lambda((t, d), t * (d - t) ** 2))
    assert rule.value == 1  # at X = 0 every action has no risk


def test_the_unknown_is_no_action():
    with pytest.raises(sr.ModelError, match="not known"):
        sr.bayes_estimator(NORMAL, {theta: sr.Normal(0, 1)}, actions=[theta, 0])
