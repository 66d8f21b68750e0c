"""Answers that stand on only part of the parameter space say so."""

import pytest
from sympy import Abs, Eq, Lambda, Piecewise, Rational, S, asin, log, sqrt, symbols

from symrisk import (
    Bernoulli,
    Discrete,
    ModelError,
    NoClosedForm,
    Normal,
    Observation,
    Pareto,
    Poisson,
    Sample,
    Undecided,
    asymptotic_variance,
    bayes_estimator,
    coverage,
    cramer_rao,
    dominates,
    is_consistent,
    jeffreys_prior,
    max_risk,
    method_of_moments,
    mle,
    mse,
    probability,
    risk,
    umvue,
)

a, c, m, n, p = symbols("a c m n p")
X = Sample("X", Normal(m, 1), n)


@pytest.mark.parametrize("estimator", [mle, method_of_moments])
def test_an_estimate_must_fall_where_the_target_is_real(estimator):
    found = estimator(X, sqrt(m))

    assert found.evaluate({X: [1, 7]}) == 2
    with pytest.raises(ModelError, match="only if"):
        found.evaluate({X: [-1, -2]})


def test_a_target_that_is_real_throughout_needs_no_condition():
    B = Sample("B", Bernoulli(p), n)

    assert all(mle(B, target).conditions is S.true for target in (asin(sqrt(p)), log(p / (1 - p))))


def test_a_pointwise_answer_holds_where_the_target_is_real():
    assert mse(X.mean(), sqrt(m)).conditions == (m >= 0)
    assert cramer_rao(X, log(m)).conditions == (m > 0)
    assert asymptotic_variance(sqrt(X.mean()), sqrt(m)).conditions == (m > 0)


def test_a_question_about_the_whole_space_asks_for_the_part_that_is_meant():
    for ask in (
        lambda: max_risk(X.mean(), sqrt(m)),
        lambda: dominates(X.mean(), X[1], log(m)),
        lambda: umvue(X, log(m)),
    ):
        with pytest.raises(ModelError, match="assume="):
            ask()


def test_a_prior_has_no_atom_where_the_target_is_not_real():
    with pytest.raises(ModelError, match="not real"):
        bayes_estimator(X, {m: Discrete({-1: Rational(1, 2), 1: Rational(1, 2)})}, target=sqrt(m))


def test_a_verdict_on_part_of_the_space_is_not_simply_true():
    Y = Sample("Y", Pareto(shape=a, scale=1), n)
    matched = Y.mean() / (Y.mean() - 1)  # tends to 1 where the mean is infinite
    verdict = is_consistent(matched, a)

    with pytest.raises(Undecided, match="a > 1"):
        bool(verdict)
    assert "only for $a > 1$, and not for the whole parameter space" in verdict.markdown()
    assert is_consistent(matched, a, assume=[a > 1])
    assert not is_consistent(Y.mean(), a)


def test_matched_moments_need_a_multiplier_that_is_not_zero():
    assert method_of_moments(Sample("Y", Normal(c * m, 1), n), m).conditions == ~Eq(c, 0)


def test_jeffreys_prior_on_a_space_with_a_gap_is_declined_and_not_denied():
    with pytest.raises(NoClosedForm, match="parameter space"):
        jeffreys_prior(Observation("N", Poisson(m**2 - 1)), m)


COIN = Observation("X", Bernoulli(p))
MISS = Lambda((a, c), Piecewise((1, Abs(c - a) > S.Half), (0, True)))


@pytest.mark.parametrize(
    ("question", "at_three_quarters"),
    [
        (lambda: risk(COIN, 1 / p, loss=MISS), Rational(1, 4)),
        (lambda: risk(COIN, p, loss=Lambda((a, c), MISS(1 / a, c))), Rational(1, 4)),
        (lambda: probability(Abs(COIN - 1 / p) > S.Half), Rational(1, 4)),
        (lambda: coverage((COIN - S.Half, COIN + S.Half), 1 / p), Rational(3, 4)),
    ],
    ids=["in the target", "in the loss", "probability", "coverage"],
)
def test_a_comparison_does_not_hide_a_division_by_zero(question, at_three_quarters):
    # At p = 3/4 a head is within 1/2 of 1/p, and a tail is not.
    result = question()

    assert result.conditions.subs(p, 0) is S.false
    assert result.evaluate({p: Rational(3, 4)}) == at_three_quarters
    assert result.check().passed
