"""Problems that differ from a textbook's in one hypothesis, and textbook problems at the edge of a rule."""

import pytest
from scipy import stats
from sympy import Abs, E, Eq, Interval, Lambda, Piecewise, Rational, exp, false, log, pi, sqrt, symbols, zoo

import symrisk as sr
from symrisk import Observation, Sample
from symrisk.algebra.cases import Branch
from symrisk.algebra.domain import Domain

n, p, mu, sigma, theta, lam, k, t, a, c = symbols("n p mu sigma theta lam k t a c")
NORMAL = Sample("X", sr.Normal(mu, 1), n)
COIN = Sample("X", sr.Bernoulli(p), n)
ONE = Observation("X", sr.Normal(mu, 1))
SPREAD = Sample("X", sr.Normal(mu, sd=sigma), n)
COUNT = Observation("X", sr.Poisson(lam))
HALF, FIVE_PERCENT = Rational(1, 2), Rational(1, 20)


@pytest.mark.parametrize(("kind", "count"), [(Interval, 6), (Interval.Lopen, 5), (Interval.open, 4)])
def test_an_open_end_covers_nothing(kind, count):
    X = Observation("X", sr.DiscreteUniform(1, k))
    result = sr.coverage(kind(X, 2 * X), k)
    assert result.evaluate({k: 10}) == Rational(count, 10) and result.check().passed


def test_an_otherwise_case_is_an_action():
    accept, reject = Piecewise((1, t > 0), (0, True)), Piecewise((1, t <= 0), (0, True))
    loss = Lambda((t, a), Piecewise((accept, Eq(a, 0)), (reject, Eq(a, 1)), (Rational(1, 10), True)))
    rule = sr.bayes_estimator(ONE, {mu: sr.Normal(0, 1)}, loss=loss)
    assert [rule.evaluate({ONE: x}) for x in (-2, -1, 1, 2)] == [0, 2, 2, 1]  # Φ(x/√2) is 0.9 at 1.81


def test_a_hypothesis_may_use_the_symbol_that_it_assigns():
    assert sr.neyman_pearson(NORMAL, {mu: mu + 1}, {mu: mu + 2}, FIVE_PERCENT).check().passed


def test_two_irrational_constants_do_not_stall_a_comparison():
    first, second = (COIN.sum() + pi * sqrt(n) / 2) / (n + pi * sqrt(n)), (COIN.sum() + E) / (n + 2 * E)
    assert not sr.dominates(first, second, p)  # the one that shrinks more wins at 1/2 and loses at 0


def test_a_logistic_rule_is_not_integrated():
    with pytest.raises(sr.NoClosedForm, match="No least favourable"):
        sr.minimax_estimator(NORMAL, Abs(mu), over={mu: Interval(-1, 2)}, timeout=5)


def test_a_constant_is_admissible_only_in_the_range_of_a_positive_parameter():
    assert sr.is_admissible(c, lam, data=COUNT).value == (c >= 0)


def test_the_signs_of_a_count_are_inadmissible():
    assert not sr.is_admissible((-1) ** COUNT, exp(-2 * lam))


def test_a_waiting_time_is_improved_by_shrinking_it_towards_one():
    X = Observation("X", sr.Geometric(p))
    assert not sr.is_admissible(X, 1 / p)


def test_a_hidden_zero_denominator_has_no_value_in_its_case():
    vertex = (a + c - n) / ((a + c) ** 2 - n)
    assert Branch(Domain(), pinned={n: a**2 + 2 * a * c + c**2}).put(vertex).has(zoo)


def test_the_size_of_the_t_test():
    result = sr.size_of_test(sqrt(n) * SPREAD.mean() / SPREAD.std() > c, mu <= 0, assume=[c > 0])
    assert float(result.evaluate({n: 8, c: 2})) == pytest.approx(stats.t.sf(2, 7)) and result.at == {mu: 0}


def test_the_size_of_a_binomial_test():
    result = sr.size_of_test(COIN.sum() >= k, p <= c)
    assert float(result.evaluate({n: 9, k: 5, c: 0.3})) == pytest.approx(stats.binom.sf(4, 9, 0.3))
    assert sr.size_of_test(COIN.sum() <= 3, p <= HALF).at == {p: 0}


def test_an_equation_passes_the_sign_of_one_parameter_to_the_other():
    Y = Observation("Y", sr.Poisson(theta))
    assert sr.size_of_test(COUNT + Y < 1, Eq(lam, theta - 1)).value == exp(-1)


def test_a_most_powerful_test_where_both_ends_move():
    X = Sample("X", sr.Uniform(theta, theta + 1), 2)
    test = sr.neyman_pearson(X, {theta: 0}, {theta: HALF}, Rational(1, 100))
    assert test.value == (X.min() > Rational(9, 10)) | (X.max() > 1)


def test_a_most_powerful_test_where_the_ratio_has_level_stretches():
    X = Observation("X", sr.Laplace(theta, 1))
    assert sr.neyman_pearson(X, {theta: 0}, {theta: 1}, FIVE_PERCENT).threshold == log(10)


def test_the_minimax_variance_with_an_unknown_mean():
    loss = sr.WeightedSquaredLoss(Lambda(t, t**-2))
    assert sr.minimax_risk(SPREAD, sigma**2, loss=loss, unknown=[mu, sigma]).value == 2 / (n + 1)


def test_the_best_multiple_under_a_loss_for_positive_actions():
    X = Sample("X", sr.Exponential(scale=theta), n)
    assert sr.minimize_risk(c * X.sum(), theta, c, loss=sr.SteinLoss()).value == 1 / n


def test_the_best_line_by_maximum_risk_is_the_minimax_rule():
    best = sr.minimize_risk(a * COIN.mean() + c, p, [a, c], by="max_risk").value
    assert (best[a].subs(n, 4), best[c].subs(n, 4)) == (Rational(2, 3), Rational(1, 6))


def test_a_prior_with_an_imaginary_spread_proves_nothing():
    assert sr.is_admissible(ONE, c * mu, assume=[c > 0, c < 1]).value is false


def test_an_unbiased_constant_must_be_real():
    assert sr.minimize_risk(exp(c) * ONE, a * mu, c, unbiased=True).conditions == (a > 0)


def test_a_parameter_declared_non_zero_comes_near_zero():
    m = symbols("m", nonzero=True)
    assert not sr.dominates(Observation("X", sr.Normal(m, 1)), 0, m)


def test_an_even_constant_is_not_searched_as_any_integer():
    m = symbols("m", even=True)
    with pytest.raises(sr.ModelError, match="even"):
        sr.minimize_risk(ONE + m, mu + 1, m)


def test_a_scale_parameter_shifts_its_logarithm():
    X = Observation("X", sr.Exponential(scale=theta))
    assert sr.minimax_risk(X, log(theta)).value == pi**2 / 6


def test_the_check_allows_a_bayes_rule_at_a_pole_of_the_weight():
    loss = sr.WeightedSquaredLoss(Lambda(t, 1 / (t * (1 - t))))
    assert sr.bayes_estimator(COIN, {p: sr.Uniform(0, 1)}, loss=loss).check().passed is not False
