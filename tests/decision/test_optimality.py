import pytest
from sympy import Lambda, Max, Rational, S, oo, sqrt, symbols

from symrisk import (
    AbsoluteLoss,
    Bernoulli,
    Beta,
    Exponential,
    NoClosedForm,
    Normal,
    Observation,
    Poisson,
    Sample,
    Undecided,
    UndefinedError,
    WeightedSquaredLoss,
    dominates,
    is_admissible,
    is_minimax,
    minimax_estimator,
    minimax_risk,
)

p, n, m, mu, theta, lam, sigma, t = symbols("p n m mu theta lam sigma t")
COINS = Sample("X", Bernoulli(p), n)
DRAW = Observation("X", Normal(theta, 1))


def test_the_least_favourable_beta_prior_is_found_by_solving():
    result = minimax_estimator(COINS, p)

    assert result.value == (COINS.sum() + sqrt(n) / 2) / (n + sqrt(n))
    assert result.prior == {p: Beta(sqrt(n) / 2, sqrt(n) / 2)}
    assert result.check().passed
    assert result.check(claim=COINS.mean()).passed is False


def test_a_sequence_of_priors_comes_with_its_limit():
    result = minimax_risk(Sample("X", Normal(mu, sd=sigma), n), mu)
    ((spread, end),) = result.limit.items()

    assert (result.value, result.prior, end) == (sigma**2 / n, {mu: Normal(0, sd=spread)}, oo)


def test_no_rule_is_preferred_when_all_have_infinite_maximum_risk():
    X = Sample("X", Poisson(lam), n)

    assert minimax_risk(X, lam).value == oo
    with pytest.raises(UndefinedError, match="infinite maximum risk"):
        minimax_estimator(X, lam)


def test_two_points_are_least_favourable_on_a_short_interval_only():
    result = minimax_estimator(DRAW, theta, assume=[m > 0, theta >= -m, theta <= m])

    assert result.conditions == (m <= Rational(21, 20))
    with pytest.raises(NoClosedForm):
        minimax_estimator(DRAW, theta, assume=[theta >= -2, theta <= 2])


def test_the_unrestricted_minimax_rule_fails_on_a_bounded_range():
    result = is_minimax(DRAW, theta, assume=[theta >= -2, theta <= 2])

    assert (result.value, result.better) == (S.false, 4 * DRAW / 5)


def test_the_check_of_a_verdict_rejects_its_opposite():
    assert is_minimax(COINS.mean(), p).check(claim=S.true).passed is False
    assert is_admissible(DRAW, theta).check(claim=S.false).passed is False
    assert is_admissible(2 * DRAW, theta).check(claim=S.true).passed is False


def test_the_rule_that_refutes_admissibility_dominates():
    X = Sample("X", Exponential(scale=theta), n)
    result = is_admissible(X.mean(), theta)

    assert not result
    assert dominates(result.better, X.mean(), theta)


def test_karlins_condition_fails_on_a_restricted_range():
    result = is_admissible(DRAW, theta, assume=[theta >= 1])

    assert (result.value, result.better) == (S.false, Max(DRAW, 1))


def test_a_weight_does_not_change_admissibility():
    assert is_admissible(Sample("X", Poisson(lam), n).mean(), lam, loss=WeightedSquaredLoss(Lambda(t, 1 / t)))


def test_one_draw_is_inadmissible_only_if_there_are_others():
    result = is_admissible(Sample("X", Normal(mu, 1), n)[1], mu)

    assert (result.value, result.conditions) == (S.false, n >= 2)


def test_an_open_question_is_left_undecided():
    # Sacks's theorem is stated for squared error, and none of the rules that are tried dominates this one.
    with pytest.raises(Undecided):
        is_admissible(Max(DRAW, 0), theta, loss=AbsoluteLoss(), assume=[theta >= 0])
