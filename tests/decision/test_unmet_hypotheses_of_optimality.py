"""Ranges and constants for which a theorem on comparing or choosing rules does not hold as usually stated."""

import numpy as np
import pytest
from sympy import Abs, E, Eq, FiniteSet, Max, Min, Ne, Piecewise, Rational, S, Symbol, exp, pi, sqrt, symbols, tanh

from symrisk import (
    Bernoulli,
    Binomial,
    Hypergeometric,
    Laplace,
    LinexLoss,
    NoClosedForm,
    Normal,
    Observation,
    OutOfTime,
    Pareto,
    Poisson,
    Sample,
    Undecided,
    Uniform,
    compare,
    dominates,
    is_admissible,
    max_risk,
    minimax_estimator,
    minimax_risk,
    minimize_risk,
)
from symrisk.algebra.cases import Stuck, by_cases, sign_of
from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema import Peak, Summit, Supremum, supremum
from symrisk.algebra.inequalities import point

a, b, c, k, m, n, p, mu, lam, theta = symbols("a b c k m n p mu lam theta")
DRAW = Observation("X", Normal(theta, 1))
COINS = Sample("X", Bernoulli(p), n)
COUNT = Observation("X", Binomial(n, p))


@pytest.mark.parametrize("gap", [Ne(theta, 0), Abs(theta) >= 1])
def test_two_intervals_are_not_two_points(gap):
    # At θ = 1 the rule 5 tanh 5X has a risk above 15, and X has 1.
    with pytest.raises(NoClosedForm):
        minimax_estimator(DRAW, theta, assume=[Abs(theta) <= 5, gap])


def test_two_points_need_not_be_near_each_other():
    result = minimax_estimator(DRAW, theta, assume=[Eq(theta, -5) | Eq(theta, 5)])

    assert result.value == 5 * tanh(5 * DRAW)
    assert "Casella" not in result.markdown()


@pytest.mark.parametrize("target", [Max(theta, 0), Abs(theta)])
def test_a_kinked_target_is_declined_and_not_timed_out(target):
    with pytest.raises(NoClosedForm) as raised:
        minimax_estimator(DRAW, target)

    assert not isinstance(raised.value, OutOfTime)


def test_a_listed_value_counts_only_where_it_is_in_the_space():
    result = max_risk(DRAW / 2, theta, over={theta: FiniteSet(a, 2)}, assume=[theta > 0])
    either = max_risk(Observation("Y", Poisson(lam)), lam, over={lam: FiniteSet(a, b)})

    assert [result.value.subs(a, at) for at in (-5, 1, 3)] == [Rational(5, 4), Rational(5, 4), Rational(5, 2)]
    assert [either.value.subs({a: first, b: 2}) for first in (-3, 1, 3)] == [2, 2, 3]


def test_unbiasedness_is_needed_only_where_the_assumptions_hold():
    first, second = Sample("X", Normal(mu, 1), n), Sample("Y", Normal(theta, 1), m)
    pooled = minimize_risk(
        a * first.mean() + b * second.mean(), mu, [a, b], unbiased=True, assume=[Eq(mu, theta)], unknown=[mu, theta]
    )

    assert pooled.value == {a: n / (m + n), b: m / (m + n)}


def test_an_unbiased_rank_must_be_whole():
    result = minimize_risk(Sample("X", Uniform(0, theta), n).order(k), theta / 2, k, unbiased=True)

    assert result.evaluate({n: 5}) == 3
    assert result.conditions.subs(n, 4) is S.false


def test_cutting_off_values_that_have_no_mass_gains_nothing():
    assert dominates(Min(COUNT, 1), COUNT, p, assume=[Eq(p, 0)]).value is S.false


def test_projection_onto_the_hull_of_listed_values():
    low, high = Rational(1, 4), Rational(1, 2)

    assert dominates(Min(Max(COINS.mean(), low), high), COINS.mean(), p, over={p: [low, high]}).value is S.true


@pytest.mark.parametrize(
    ("added", "weight", "low"), [(0, 0, 1 / pi), (sqrt(n) / E, pi, S.Zero), (1, E, Rational(2, 5))]
)
def test_sizes_under_a_root_beside_irrational_constants(added, weight, low):
    rules = [(sqrt(n) / 2, sqrt(n)), (S(added), S(weight))]
    first, second = ((COINS.sum() + top) / (n + bottom) for top, bottom in rules)
    verdict = dominates(first, second, p, assume=[p >= low, p <= 1 - low]).value
    grid = np.linspace(float(low), float(1 - low), 201)

    def risk(size, *rule):
        top, bottom = (float(part.subs(n, size)) for part in rule)
        return (size * grid * (1 - grid) + (top - bottom * grid) ** 2) / (size + bottom) ** 2

    assert not verdict.has(pi, E)
    for size in (*range(1, 25), 100, 185, 186, 2075, 2076):
        assert bool(verdict.subs(n, size)) == (risk(size, *rules[0]) <= risk(size, *rules[1])).all()


def test_a_bound_below_zero_does_not_keep_a_root_from_zero():
    x, y = Symbol("x", real=True), Symbol("y", nonnegative=True)

    assert 0 in Domain([x > -1, x >= y]).signs(sqrt(x) + x)


def test_a_case_in_which_a_fact_has_no_value_is_declined():
    x = Symbol("x", real=True)

    with pytest.raises(Stuck):
        by_cases(lambda branch: sign_of(branch.put(x), branch.domain), Domain([Symbol("y", real=True) > 1 / x]))


def test_a_census_is_minimax():
    census = Observation("X", Hypergeometric(10, k, 10))

    assert minimax_estimator(census, k).value == census


def test_the_minimax_risk_for_a_lot_with_any_sample_size():
    # Hodges and Lehmann: the risk is the square of the intercept N(1 − 1/(1 + s))/2, where s² = (N − n)/(n(N − 1)).
    result = minimax_risk(Observation("X", Hypergeometric(10, k, n)), k)

    assert float(result.evaluate({n: 4})) == pytest.approx((5 - 5 / (1 + 6**-0.5)) ** 2)
    assert result.conditions.subs(n, 9) is S.false


def test_karlins_condition_for_a_function_of_one_observation():
    assert is_admissible(Observation("X", Normal(0, var=theta)) ** 2 / 3, theta).value is S.true
    assert is_admissible(Abs(Observation("X", Laplace(0, theta))) / 2, theta).value is S.true


def test_a_constant_at_an_end_of_the_range_is_admissible():
    assert is_admissible(0, theta, data=DRAW, assume=[theta >= 0]).value is S.true
    assert is_admissible(0, lam, data=Observation("X", Poisson(lam))).value is S.true
    assert is_admissible(-1, theta, data=DRAW, assume=[theta >= 0]).value is S.false


@pytest.mark.parametrize("middle", [sqrt(2) / 2, a])
def test_the_ends_of_a_list_are_its_least_and_greatest_values(middle):
    with pytest.raises(NoClosedForm):
        minimax_estimator(DRAW, theta, assume=[Eq(theta, 0) | Eq(theta, 5) | Eq(theta, middle)])


def test_a_bound_on_the_absolute_value_may_be_a_symbol():
    result = minimax_estimator(DRAW, theta, assume=[Abs(theta) <= a])

    assert result.value == a * tanh(a * DRAW)
    assert [result.conditions.subs(a, at) for at in (1, 2)] == [S.true, S.false]


def test_the_best_constant_beside_a_pole_of_the_maximum_risk():
    assert minimize_risk((COINS.sum() + c) / (n + 2 * c), p, c, by="max_risk").value == sqrt(n) / 2


def test_an_unbiased_multiple_where_the_mean_may_not_exist():
    least = Sample("X", Pareto(shape=a, scale=theta), n).min()

    assert minimize_risk(c * least, theta, c, unbiased=True).evaluate({a: 2, n: 3}) == Rational(5, 6)


def test_an_inner_integer_needs_a_value_for_every_outer_one():
    whole, x = Symbol("k", integer=True, nonnegative=True), Symbol("x", nonnegative=True)
    found = supremum(-x, [whole, x], Domain([x <= 1, 1 - whole <= x, whole < x]))

    assert found is None or found.value == -1  # k = 0 and x = 1 is the only point


def test_a_search_that_cannot_reach_the_peak_does_not_reject_it():
    draw = Observation("X", Pareto(shape=theta, scale=1))
    result = max_risk(draw, theta / (theta - 1), assume=[theta > Rational(17, 8)])

    assert result.value == Rational(1088, 81)  # the variance θ/((θ − 1)²(θ − 2)) at the edge
    assert result.check().passed is not False


def test_the_worst_lot_is_half_defective():
    result = max_risk(Observation("X", Hypergeometric(m, k, n)) / n, k / m, unknown=[k])

    assert result.at[k].subs(m, 7) == FiniteSet(3, 4)
    assert result.evaluate({m: 7, n: 2}) == Rational(3 * 4 * 5, 7**2 * 6 * 2)


def test_an_unsettled_maximum_is_placed_where_its_winner_is():
    x, u, v = symbols("x u v", real=True)
    summits = (Summit(u, point(S.Zero), True), Summit(v, point(S.One), False))
    found = Supremum(x, x, ((S.true, Peak(Max(u, v), summits, summits, ())),))

    assert [found.at[x].subs({u: 1, v: other}) for other in (0, 2)] == [0, 1]
    assert [found.attained.subs({u: 1, v: other}) for other in (0, 2)] == [S.true, S.false]


def test_two_exponentials_are_compared_by_their_exponents():
    sample = Sample("X", Normal(mu, 1), n)
    better = compare(sample.mean(), sample[1], mu, loss=LinexLoss(a)).value

    assert not better.has(exp)
    assert [better.subs({a: -1, n: size}) for size in (1, 2)] == [S.false, S.true]


def test_an_integer_with_two_values_and_a_narrow_law():
    whole = Symbol("k", integer=True)
    draw = Observation("X", Normal(whole, sd=Rational(1, 10)))
    rule = minimax_estimator(draw, whole, assume=[whole >= 0, whole <= 1])

    assert rule.evaluate({draw: 0.51}) == pytest.approx(1 / (1 + np.exp(-1)))


@pytest.mark.parametrize(
    ("rule", "assume"),
    [
        (Max(DRAW, 0), [theta >= 0]),
        (Max(-1, Min(DRAW, 1)), [Abs(theta) <= 1]),
        (Piecewise((DRAW, Abs(DRAW) > 1), (0, True)), []),
    ],
    ids=["truncated", "clipped", "hard threshold"],
)
def test_a_rule_for_a_normal_mean_that_is_not_analytic_is_inadmissible(rule, assume):
    assert is_admissible(rule, theta, assume=assume).value is S.false


@pytest.mark.parametrize(
    "rule", [Piecewise((0, Eq(DRAW, 1)), (DRAW, True)), Piecewise((DRAW, DRAW > 0), (c * DRAW, True))]
)
def test_a_rule_that_may_equal_the_draw_almost_surely_is_not_called_inadmissible(rule):
    with pytest.raises(Undecided):
        is_admissible(rule, theta)
