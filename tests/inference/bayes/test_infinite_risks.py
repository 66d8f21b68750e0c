"""Bayes rules where some or all actions have an infinite posterior risk."""

import pytest
from sympy import Abs, Eq, Interval, Lambda, Ne, Piecewise, Rational, S, cos, exp, log, oo, sin, symbols

import symrisk as sr
from symrisk import Observation, Sample

c, d, k, n, p, t, lam, theta = symbols("c d k n p t lam theta")
HALF = Rational(1, 2)
FLAT, STANDARD, EVEN = {theta: sr.Improper(1, theta, S.Reals)}, {theta: sr.Normal(0, 1)}, {p: sr.Uniform(0, 1)}
NORMAL, CAUCHY = Observation("X", sr.Normal(theta, 1)), Observation("X", sr.Cauchy(theta, 1))
HEADS = Observation("X", sr.Binomial(3, p))


def loss(formula):
    return Lambda((t, d), formula)


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (CAUCHY, {"loss": sr.LpLoss(4)}),
        (CAUCHY, {"loss": sr.LpLoss(Rational(3, 2))}),
        (CAUCHY, {"actions": [0, 1]}),
        (NORMAL, {"loss": loss(exp((d - t) ** 2))}),
        (NORMAL, {"loss": loss(Piecewise((0, Abs(d - t) < 1), (oo, True)))}),
        (NORMAL, {"loss": loss((d - t) ** 2 / t**2), "actions": Interval(1, 2)}),
    ],
)
def test_no_action_is_named_if_all_have_infinite_risk(X, options):
    with pytest.raises(sr.UndefinedError, match="for every action"):
        sr.bayes_estimator(X, FLAT, **options)


def test_the_centre_needs_a_loss_that_grows_more_slowly_than_the_tails_fall():
    steep = sr.bayes_estimator(NORMAL, FLAT, loss=loss(exp(c * (d - t) ** 2)), assume=[c > 0])
    assert (steep.value, steep.conditions) == (NORMAL, c < HALF)
    assert sr.bayes_estimator(CAUCHY, FLAT, loss=sr.LpLoss(k)).conditions == (k < 1)
    assert sr.bayes_estimator(CAUCHY, FLAT, loss=loss(log(1 + (d - t) ** 2))).value == CAUCHY


@pytest.mark.parametrize(
    ("X", "prior", "formula"),
    [
        (HEADS, EVEN, (d - t) ** 4 / t**4),
        (NORMAL, STANDARD, (d - t) ** 2 / t**2),
        (NORMAL, STANDARD, Abs(d - t) / Abs(t)),
    ],
)
def test_a_relative_error_that_is_infinite_for_all_other_actions_is_least_at_zero(X, prior, formula):
    assert sr.bayes_estimator(X, prior, loss=loss(formula)).value == 0


def test_infinite_terms_that_cancel_at_one_action_are_not_taken_for_an_infinite_risk():
    with pytest.raises(sr.NoClosedForm):
        sr.bayes_estimator(NORMAL, STANDARD, loss=loss((exp(d) - exp(t)) ** 2 / t**2))


def test_a_pole_outside_the_allowed_actions_rescues_no_data():
    rule = sr.bayes_estimator(HEADS, EVEN, loss=loss((d - t) ** 2 / (t * (1 - t))), actions=Interval(HALF, 0.9))
    assert [bool(rule.conditions.subs(HEADS, x)) for x in range(4)] == [False, True, True, False]


def test_a_posterior_risk_may_exist_where_its_terms_do_not():
    assert sr.posterior_risk(0, NORMAL, STANDARD, loss=sr.WeightedSquaredLoss(Lambda(t, 1 / t**2))).value == 1
    assert sr.posterior_risk(0, CAUCHY, FLAT, loss=sr.LpLoss(4)).value == oo
    assert sr.posterior_risk(0, CAUCHY, FLAT, loss=sr.LinexLoss(1)).value == oo


@pytest.mark.parametrize("actions", [Interval(-2, -1), [-1, 1]])
def test_actions_at_which_the_loss_is_not_real_are_refused(actions):
    X = Sample("X", sr.Poisson(lam), n)
    with pytest.raises(sr.ModelError, match="minimised over"):
        sr.bayes_estimator(X, {lam: sr.Gamma(2, rate=1)}, loss=sr.SteinLoss(), actions=actions)


def test_a_price_for_the_action_itself_is_not_zero_one_loss():
    priced = loss(Piecewise((10 * d, Eq(d, t)), (10 * d + 1, True)))
    with pytest.raises(sr.NoClosedForm):
        sr.bayes_estimator(NORMAL, {theta: sr.Discrete({0: HALF, 1: HALF})}, loss=priced)


def test_a_pole_may_lie_within_one_case_of_the_weight():
    weight = Piecewise((1 / (t - 1) ** 2, t > 1), (1, True))
    assert sr.bayes_estimator(NORMAL, STANDARD, loss=loss(weight * (d - t) ** 2)).value == 1


def test_the_page_says_where_every_action_has_an_infinite_posterior_risk():
    assert "is infinite, so is" in sr.bayes_estimator(CAUCHY, FLAT, loss=sr.AbsoluteLoss()).markdown()
    # The posterior is Pareto of shape k + n, which has a variance if that is above 2.
    U = Sample("U", sr.Uniform(0, theta), n)
    assert "finite if $k + n > 2$" in sr.bayes_estimator(U, {theta: sr.Pareto(shape=k, scale=1)}).markdown()
    waiting, wide = Observation("X", sr.Exponential(scale=theta)), {theta: sr.InverseGamma(1, scale=1)}
    assert "is infinite, so is" in sr.bayes_estimator(waiting, wide).markdown()
    assert "infinite" not in sr.bayes_estimator(waiting, wide, loss=sr.SteinLoss()).markdown()
    assert "infinite" not in sr.bayes_estimator(NORMAL, FLAT, target=Abs(theta)).markdown()


def test_atoms_that_may_coincide_are_kept_apart_for_the_mode():
    prior = {theta: sr.Discrete({c: Rational(3, 10), k: Rational(3, 10), 0: Rational(2, 5)})}
    mode = sr.map_estimator(NORMAL, prior)
    assert mode.evaluate({c: 1, k: 2, NORMAL: HALF}) == 0
    with pytest.raises(sr.ModelError):  # the two atoms at 1 would together outweigh that at 0
        mode.evaluate({c: 1, k: 1, NORMAL: HALF})


def test_a_constant_target_can_be_hit():
    def risk(target):
        return sr.posterior_risk(0, NORMAL, STANDARD, loss=sr.ZeroOneLoss(), target=target)

    assert risk(c * theta**2).conditions == Ne(c, 0)
    with pytest.raises(sr.NoClosedForm):
        risk(sin(theta) ** 2 + cos(theta) ** 2 - 1)


def test_a_cost_of_unstated_sign_needs_no_search():
    rule = sr.bayes_estimator(NORMAL, STANDARD, loss=loss(c * Abs(d - t) ** 3), timeout=2)
    assert (rule.value, rule.conditions) == (NORMAL / 2, c > 0)
