"""Functions that are flat on an interval or change formula, and values of positive probability where they have none."""

import math

import pytest
from sympy import (
    Abs,
    And,
    Eq,
    Interval,
    Max,
    Min,
    Piecewise,
    Rational,
    S,
    ceiling,
    exp,
    floor,
    log,
    oo,
    sign,
    sqrt,
    symbols,
)

import symrisk as sr

c, j, k, lam, m, n, p, t, x = symbols("c j k lam m n p t x")
HALF = S.Half
WAIT = sr.Observation("T", sr.Exponential(rate=lam))
TRIAL = sr.Observation("B", sr.Bernoulli(p))
COUNTS = sr.Sample("X", sr.Poisson(lam), 2)
Z = sr.Observation("Z", sr.Normal(0, 1))


@pytest.mark.parametrize(
    ("event", "chance"),
    [
        (floor(WAIT) * WAIT > 0, exp(-lam)),
        (floor(WAIT) ** 2 * WAIT > 0, exp(-lam)),
        (floor(Z / 2) < -HALF, HALF),
        (Eq(floor(WAIT + HALF), 0), 1 - exp(-lam / 2)),
        (ceiling(WAIT + HALF) < Rational(5, 2), 1 - exp(-3 * lam / 2)),
    ],
    ids=str,
)
def test_a_rounded_value_is_zero_on_a_whole_interval(event, chance):
    assert (sr.probability(event).value - chance).expand() == 0


def test_the_sign_of_a_rounded_value_may_be_zero():
    assert sr.expectation(sign(floor(WAIT)) * WAIT).evaluate({lam: 1}) == 2 / exp(1)


def test_a_rounded_law_has_a_mass_at_the_end_of_its_support():
    assert sr.distribution(floor(sr.Observation("Y", sr.LogNormal(0, 1)))).value.density(0) == HALF


@pytest.mark.parametrize(
    "mass",
    [Piecewise((x + 1, x < 1), (x + 2, True)) / 2**x / 5, HALF ** (x + Piecewise((2, x < 1), (0, True))) * 4 / 5],
    ids=str,
)
def test_masses_that_change_formula_are_not_named_by_their_slope(mass):
    law = sr.distribution(sr.Observation("Y", sr.Discrete(mass, x, S.Naturals0))).value
    assert law.density(0) == Rational(1, 5)


def test_a_reflected_law_on_all_integers_has_two_infinite_ends():
    Y = sr.Observation("Y", sr.Discrete(HALF ** Abs(x) / 3, x, S.Integers))
    assert sr.distribution(-2 * Y).value.ends == (-oo, oo)


@pytest.mark.parametrize(
    ("question", "subject"),
    [
        (sr.probability, COUNTS[1] / COUNTS[2] > 1),
        (sr.probability, Z / TRIAL > 1),
        (sr.probability, sqrt(sr.Sample("X", sr.Bernoulli(p), 2).sum() - 1) > 0),
        (sr.expectation, Min(1 / sr.Observation("Y", sr.Poisson(lam)), 2)),
        (sr.distribution, Max(1 / TRIAL, 2)),
        (sr.distribution, log(Max(Z, 0))),
    ],
    ids=lambda case: getattr(case, "__name__", None) or str(case),
)
def test_a_value_that_is_not_real_cannot_be_compared(question, subject):
    with pytest.raises(sr.UndefinedError, match="Piecewise"):
        question(subject)


def test_a_guard_keeps_the_undefined_value_out():
    assert sr.expectation(Piecewise((Min(1 / TRIAL, 2), TRIAL > 0), (0, True))).value == p
    chance = sr.probability(And(COUNTS[1] > 0, 1 / COUNTS[1] > Rational(1, 3))).evaluate({lam: 2})
    assert float(chance) == pytest.approx(4 * math.exp(-2))


def test_a_case_that_does_not_apply_need_not_be_real():
    chance = sr.probability(sr.Observation("U", sr.Uniform(0, 1)) ** c < t)
    assert [chance.evaluate({c: power, t: level}) for power, level in ((0, 2), (0, 0), (2, -1))] == [1, 0, 0]


def test_an_incomplete_beta_function_of_another_is_evaluated():
    chance = sr.probability(sr.Sample("X", sr.Binomial(m, p), n).order(k) < j)
    assert float(chance.evaluate({n: 2, m: 3, k: 1, j: 3, p: 0})) == pytest.approx(1)


def test_the_law_of_a_multiple_does_not_take_the_factor_for_a_scale():
    U = sr.Observation("U", sr.Uniform(0, 1))
    assert sr.evaluate(sr.distribution(c * U).value.cdf(t), {c: -2, t: -HALF}).doit() == Rational(3, 4)
    assert sr.probability(ceiling(c * U) > 0).evaluate({c: 0}) == 0


def test_a_mass_may_hold_a_power_of_minus_one():
    even = sr.Discrete((1 + (-1) ** x) * Rational(3, 8) / 2**x, x, S.Naturals0)
    assert [even.density(count) for count in range(3)] == [Rational(3, 4), 0, Rational(3, 16)]


def test_a_product_of_trials_is_a_trial():
    assert sr.distribution(sr.Sample("X", sr.Bernoulli(p), n).prod()).value == sr.Bernoulli(p**n)


def test_a_posterior_leaves_out_the_case_of_impossible_data():
    Y = sr.Observation("Y", sr.Binomial(m, HALF))
    mass = sr.evaluate(sr.posterior(Y, {m: sr.Geometric(p)}).value.density(3), {p: HALF, Y: 1})
    assert float(mass) == pytest.approx(27 / 256)


def test_a_threshold_is_known_to_be_positive_before_its_root_is_compared():
    chance = sr.probability((WAIT + sr.Observation("U", sr.Uniform(0, 1))) ** 2 > t)
    assert chance.evaluate({t: -1, lam: 1}) == 1
    assert float(chance.evaluate({t: 4, lam: 1})) == pytest.approx(math.exp(-1) - math.exp(-2))


def test_a_sum_of_counts_of_two_families_is_called_by_the_wider_one():
    page = sr.distribution(TRIAL + sr.Observation("Y", sr.Binomial(n, p))).markdown()
    assert "sum of independent binomial counts" in page


@pytest.mark.parametrize(
    "family", [sr.Binomial(3, 0), sr.Continuous(Piecewise((1, x < 1), (0, True)), x, Interval(0, 2))], ids=str
)
def test_an_interval_inside_the_support_may_hold_no_probability(family):
    with pytest.raises(sr.ModelError, match="must hold some of the probability"):
        sr.Truncated(family, Interval(1, 2))


def test_a_count_has_no_mass_at_infinity():
    assert sr.Poisson(1).density(oo) == 0
    assert sr.distribution(-COUNTS.mean()).value.cdf(-oo) == 0
