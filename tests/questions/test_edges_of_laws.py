"""Posteriors and moments, where an atom, a sign, a lone draw or the draw's number breaks the usual argument."""

import pytest
from sympy import IndexedBase, Interval, Max, Rational, S, Sum, erf, harmonic, oo, sign, sqrt, symbols

import symrisk as sr

c, i, lam, n, p, theta = symbols("c i lam n p theta")
HALF = S.Half
Z = sr.Observation("Z", sr.Normal(theta, 1))
STANDARD = {theta: sr.Normal(0, 1)}
WAITS = sr.Sample("X", sr.Exponential(rate=lam), n)
WIDENING = sr.Sample("X", sr.StudentT(i), n, index=i)


@pytest.mark.parametrize(
    ("family", "prior", "allows", "excludes"),
    [
        (sr.Bernoulli(theta), sr.Uniform(0, 1), [1, 1], [1, 0]),
        (sr.Uniform(0, theta), sr.Uniform(0, 5), [HALF, HALF], [3, 4]),
    ],
    ids=str,
)
def test_an_atom_that_the_data_rule_out_is_no_mode(family, prior, allows, excludes):
    X = sr.Sample("X", family, n)
    mode = sr.map_estimator(X, {theta: sr.Mixture({1: HALF, prior: HALF})})
    assert mode.evaluate({X: allows}) == 1
    with pytest.raises(sr.ModelError, match="holds only if"):
        mode.evaluate({X: excludes})


@pytest.mark.parametrize(("target", "action"), [(sign(theta), 1), (Max(theta, 0), 0)], ids=str)
def test_a_function_of_a_continuous_parameter_may_be_guessed_exactly(target, action):
    risk = sr.posterior_risk(action, Z, STANDARD, loss=sr.ZeroOneLoss(), target=target)
    assert risk.evaluate({Z: 0}) == HALF


def test_a_negative_multiple_turns_the_quantiles_over():
    lower = sr.bayes_estimator(Z, STANDARD, loss=sr.QuantileLoss(Rational(1, 4)), target=c * theta)
    assert float(lower.evaluate({Z: 0, c: -2})) == pytest.approx(-0.67448975 * 2**0.5)


def test_a_negative_slope_leaves_the_posterior_proper():
    Y = sr.Observation("Y", sr.Normal(c * theta, 1))
    assert sr.posterior_mean(Y, {theta: sr.Improper(1, theta, S.Reals)}).evaluate({Y: 3, c: -1}) == -3


@pytest.mark.parametrize("question", [sr.expectation, sr.variance])
@pytest.mark.parametrize("statistic", [WAITS.mean() / WAITS[1], sr.Sample("X", sr.StudentT(2), n).var(ddof=0)], ids=str)
def test_a_comparison_of_draws_diverges_only_if_there_are_two(question, statistic):
    answer = question(statistic)
    assert (answer.value, answer.conditions) == (oo, n >= 2)


def test_a_factor_that_may_vanish_is_a_condition_of_divergence():
    answer = sr.expectation(sr.Observation("Y", sr.Bernoulli(p)) / Z**2)
    assert (answer.value, answer.conditions) == (oo, p > 0)


def test_the_existence_of_a_mean_is_settled_draw_by_draw():
    assert sr.expectation(WIDENING[3]).conditions == (n >= 3)
    for holds_a_cauchy_draw in (WIDENING[1], WIDENING.mean()):
        with pytest.raises((sr.UndefinedError, sr.NoClosedForm)):
            sr.expectation(holds_a_cauchy_draw)
    assert sr.variance(WIDENING[4]).evaluate({n: 5}) == 2
    Y = sr.Sample("Y", sr.Gamma(i, rate=1), n, index=i)
    later = sr.expectation(Sum(1 / Y[i], (i, 2, n)))
    assert later.evaluate({n: 4}) == harmonic(3)


def test_weights_of_unknown_sign_do_not_prove_that_there_is_no_mean():
    X = sr.Sample("X", sr.Pareto(shape=1, scale=1), n)
    with pytest.raises(sr.NoClosedForm):
        sr.expectation(Sum(IndexedBase("w")[i] * X[i], (i, 1, n)))


@pytest.mark.parametrize("draws", [1, 2])
def test_a_multiple_of_unknown_sign_has_a_positive_spread(draws):
    X = sr.Sample("X", sr.Normal(0, 1), 2)
    total = sum(c * X[place + 1] for place in range(draws))
    below = (1 + erf(1 / sqrt(2 * draws))) / 2  # one unit of |c| above the mean
    assert abs(sr.distribution(total).value.cdf(3).subs(c, -3) - below).n() < 1e-12
    assert abs(sr.probability(total < 3).evaluate({c: -3}) - below).n() < 1e-12


def test_an_open_end_is_no_action():
    best = sr.bayes_estimator(Z, STANDARD, actions=Interval.open(0, 1))
    assert best.evaluate({Z: 1}) == HALF
    with pytest.raises(sr.ModelError):
        best.evaluate({Z: 5})


def test_the_check_counts_the_end_of_a_discrete_prior_once():
    X = sr.Sample("X", sr.Binomial(theta, S(1) / 3), 2)
    average = sr.bayes_risk(X.mean(lambda x: x**2), theta, {theta: sr.Geometric(S(1) / 3)}, loss=sr.LpLoss(4))
    assert average.check().passed


def test_a_count_of_no_trials_is_no_case_of_its_own():
    trials, chance = symbols("m p")
    mean = sr.expectation(1 / (1 + sr.Observation("X", sr.Binomial(trials, chance)))).value

    assert len(mean.args) == 2
    assert mean.subs(chance, 0) == 1
