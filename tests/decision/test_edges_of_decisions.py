"""Problems that differ from a textbook's in one hypothesis, and textbook problems at the edge of a rule."""

import pytest
from sympy import Abs, E, Eq, Interval, Lambda, Max, Piecewise, Rational, pi, sqrt, symbols

import symrisk as sr
from symrisk import Observation, Sample

n, p, mu, theta, lam, k, t, a, c = symbols("n p mu theta lam k t a c")
NORMAL = Sample("X", sr.Normal(mu, 1), n)
COIN = Sample("X", sr.Bernoulli(p), n)
ONE = Observation("X", sr.Normal(mu, 1))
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


@pytest.mark.parametrize("target", [Abs(mu), Max(mu, 0)], ids=str)
def test_a_logistic_rule_is_not_integrated(target):
    with pytest.raises(sr.NoClosedForm, match="No least favourable"):
        sr.minimax_estimator(NORMAL, target, over={mu: Interval(-1, 2)}, timeout=5)
