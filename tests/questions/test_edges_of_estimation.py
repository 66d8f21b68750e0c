"""Estimates that leave the parameter space, and limits on the edges that belong to it."""

import pytest
from sympy import Abs, Eq, IndexedBase, Max, Piecewise, Rational, S, asin, binomial, cos, exp, floor, sqrt, symbols

import symrisk as sr

a, b, c, d, i, k, lam, m, mu, n, p, sigma, theta = symbols("a b c d i k lam m mu n p sigma theta")
COINS = sr.Sample("X", sr.Bernoulli(p), n)
UNIT = sr.Sample("X", sr.Normal(mu, 1), n)
NORMAL = sr.Sample("X", sr.Normal(mu, sd=sigma), n)


def holds(condition, point):
    return bool(sr.evaluate(condition, point))


@pytest.mark.parametrize("fit", [sr.mle, sr.method_of_moments])
def test_one_draw_gives_no_estimate_of_a_spread(fit):
    found = fit(NORMAL, sigma, unknown=[mu, sigma])
    assert found.conditions == (n >= 2)
    assert r"keep to $\sigma > 0$" in found.markdown()
    for one in (sr.Sample("X", NORMAL.family, 1), sr.Observation("X", NORMAL.family)):
        with pytest.raises(sr.UndefinedError):
            fit(one, sigma, unknown=[mu, sigma])


def test_a_line_through_two_points_leaves_no_spread():
    Y = sr.Sample("Y", sr.Normal(a + b * IndexedBase("x")[i], sd=sigma), n, index=i)
    assert sr.mle(Y, sigma, unknown=[a, b, sigma]).conditions == (n >= 3)


def test_only_an_estimate_that_can_leave_the_space_gets_a_remark():
    assert "keep to" in sr.mle(sr.Sample("X", sr.Poisson(lam), n), lam).markdown()
    assert "keep to" in sr.method_of_moments(sr.Sample("X", sr.Binomial(m, p), n), m, unknown=[m, p]).markdown()
    assert "keep to" not in sr.mle(COINS, p).markdown()
    assert "keep to" not in sr.mle(sr.Sample("X", sr.Uniform(0, theta), n), theta).markdown()


def test_a_pooled_estimate_keeps_the_sign_of_each_parameter():
    Y = sr.Sample("Y", sr.Normal(theta, 1), m)
    found = sr.mle([UNIT, Y], mu, unknown=[mu, theta], assume=[mu <= theta, mu >= 0])
    assert found.evaluate({UNIT: [-1], Y: [-2]}) == 0


def test_a_flat_likelihood_of_an_integer_is_said_to_be_flat():
    X = sr.Sample("X", sr.DiscreteUniform(a, a + 3), n)
    found = sr.mle(X, a)
    assert found.evaluate({X: [4, 5]}) in (2, 3, 4)
    assert "need not be unique" in found.markdown()


@pytest.mark.parametrize(("estimator", "target"), [(COINS.max(), 1), (COINS.mean() + (1 - COINS.mean()) ** n, p)])
def test_an_edge_of_the_unknown_can_break_consistency(estimator, target):
    assert not (verdict := sr.is_consistent(estimator, target))
    assert verdict.check().passed
    inside = sr.is_consistent(estimator, target, assume=[p > 0])
    assert inside and inside.conditions is S.true


def test_an_edge_of_what_is_known_becomes_the_verdict():
    assert sr.is_consistent(sr.Sample("X", sr.Binomial(m, p), n).max(), m).value == (p > 0)
    assert sr.is_consistent(UNIT.mean() + c**n, mu, assume=[c >= 0, c <= 1]).value == (c < 1)


@pytest.mark.parametrize(
    ("estimator", "order", "right"),
    [
        (c * UNIT.mean() + d, None, Eq(c, 1) & Eq(d, 0)),
        (c * UNIT.mean(), 2, Eq(c, 1)),
        (c * UNIT[1] + (1 - c) * UNIT.mean(), None, Eq(c, 0)),
    ],
)
def test_constants_that_make_an_estimator_consistent_are_found(estimator, order, right):
    assert sr.is_consistent(estimator, mu, order=order).value == right


@pytest.mark.parametrize(
    ("ask", "edge", "inside"),
    [
        (lambda: sr.asymptotic_variance(asin(sqrt(COINS.mean())), asin(sqrt(p))), {p: 0}, {p: S.Half}),
        (lambda: sr.limit_distribution(sqrt(n) * (sqrt(COINS.mean()) - sqrt(p))), {p: 0}, {p: 1}),
        (lambda: sr.mle_asymptotic_variance(UNIT, mu, assume=[mu >= 0]), {mu: 0}, {mu: 1}),
        (lambda: sr.mle_asymptotic_variance(UNIT, mu, assume=[(mu <= 0) | (mu >= 1)]), {mu: 1}, {mu: -1}),
        (lambda: sr.leading_term(n**c + n, n, assume=[c >= 1]), {c: 1}, {c: 2}),
        (lambda: sr.efficiency(UNIT.mean() ** 2, mu**2, asymptotic=True), {mu: 0}, {mu: 1}),
        (lambda: sr.fisher_information(sr.Sample("X", sr.Normal(Abs(mu), 1), n), mu), {mu: 0}, {mu: 1}),
        (lambda: sr.score(sr.Sample("X", sr.Normal(Abs(mu), 1), n), mu), {mu: 0}, {mu: 1}),
        (lambda: sr.cramer_rao(UNIT, Piecewise((mu, mu > 0), (0, True))), {mu: 0}, {mu: 1}),
    ],
)
def test_a_result_leaves_out_the_point_where_it_fails(ask, edge, inside):
    conditions = ask().conditions
    assert not holds(conditions, edge) and holds(conditions, inside)


def test_a_limit_that_stands_on_the_edges_needs_no_condition():
    assert sr.asymptotic_variance(COINS.mean() ** 2, p**2).conditions is S.true
    assert sr.mle_asymptotic_variance(COINS, p).conditions is S.true


def test_a_slowly_fading_term_can_magnify_a_rough_part():
    # √n times the second term tends to the root of the size of a normal variable.
    with pytest.raises(sr.UndefinedError):
        sr.asymptotic_variance(UNIT.mean() + sqrt(Abs(UNIT.var() - 1)) / n ** Rational(1, 4), mu)


def test_the_mle_has_no_limit_where_two_parameters_give_one_law():
    X = sr.Sample("X", sr.Normal(theta**2, 1), n)
    with pytest.raises(sr.NoClosedForm, match="same law"):
        sr.mle_asymptotic_variance(X, theta)
    assert sr.mle_asymptotic_variance(X, theta, assume=[theta > 0]).value == 1 / (4 * theta**2)


def test_the_information_in_one_draw_is_not_that_of_a_growing_count():
    with pytest.raises(sr.NoClosedForm, match="changes as the sample grows"):
        sr.efficiency(sr.Observation("X", sr.Binomial(n, p)) / n, p, asymptotic=True)


def test_a_function_of_the_unknown_is_no_statistic():
    with pytest.raises(sr.ModelError, match="no statistic"):
        sr.rao_blackwell(Piecewise((1, UNIT[1] < mu), (0, True)), UNIT)
    with pytest.raises(sr.ModelError, match="no statistic"), pytest.warns(sr.SymriskWarning):
        sr.efficiency(UNIT.mean() + mu, mu)


def test_a_likelihood_with_steps_has_no_score():
    with pytest.raises(sr.UndefinedError, match="jumps"):
        sr.score(sr.Sample("X", sr.Normal(floor(mu), 1), n), mu)


@pytest.mark.parametrize("target", [k, k * (9 - k)], ids=str)
def test_the_hypergeometric_umvue_is_unbiased_for_every_count_of_good_items(target):
    X = sr.Observation("X", sr.Hypergeometric(9, k, 4))
    values = [sr.evaluate(best, {X: x}) for best in [sr.umvue(X, target).value] for x in range(5)]
    for good in range(10):
        mean = sum(value * binomial(good, x) * binomial(9 - good, 4 - x) for x, value in enumerate(values))
        assert mean / binomial(9, 4) == target.subs(k, good)


def test_a_count_whose_support_starts_wide_is_not_shown_complete():
    with pytest.raises(sr.NoClosedForm):
        sr.umvue(sr.Observation("X", sr.Hypergeometric(9, k, 4)), k, assume=[k >= 2])


def test_the_first_value_of_an_integer_end_is_estimated_exactly():
    X = sr.Sample("X", sr.DiscreteUniform(-k, k), n)
    best = sr.umvue(X, k)
    assert [best.evaluate({X: [x]}) for x in (0, 1)] == [0, Rational(3, 2)]


def test_a_mean_that_falls_short_of_a_pole_is_no_laplace_transform():
    with pytest.raises(sr.NoClosedForm, match="may be none"):
        sr.umvue(sr.Sample("X", sr.Exponential(rate=lam), n), 1 / (1 - lam), assume=[lam < 1])


@pytest.mark.parametrize(("law", "fact"), [(sr.Uniform(a, a + b), a < 0), (sr.Uniform(a, b), Eq(a, -b))])
def test_extremes_are_not_minimal_where_the_space_holds_an_end_back(law, fact):
    with pytest.raises(sr.NoClosedForm, match="minimal"):
        sr.sufficient_statistic(sr.Sample("X", law, n), [a, b], assume=[fact])


def test_the_only_draw_is_its_own_conditional_mean():
    X = sr.Sample("X", sr.Uniform(theta, theta + 1), 1)
    assert sr.rao_blackwell(X[1] ** 2, X).evaluate({X: [3]}) == 9


def test_an_assumed_product_leaves_the_signs_of_its_factors_open():
    assert sr.expectation(Abs(a) * COINS.mean(), assume=[a * b > 0]).evaluate({a: -2, b: -1, p: 1, n: 1}) == 2


def test_an_ordered_estimate_holds_no_other_unknown():
    Y = sr.Sample("Y", sr.Normal(theta, sd=b), m)
    with pytest.raises(sr.NoClosedForm):
        sr.mle([NORMAL, Y], sigma, unknown=[mu, theta, sigma, b], assume=[sigma <= b])


def test_the_gap_between_an_atom_and_a_moving_end_has_no_likelihood():
    X = sr.Sample("X", sr.Mixture({0: S.Half, sr.Uniform(a, a + 2): S.Half}), n)
    found = sr.likelihood(X, assume=[a > 0])
    assert [found.evaluate({X: [0, 2], a: value}) for value in (1, 3)] == [Rational(1, 8), 0]


def test_a_parameter_held_at_one_value_is_put_in_before_the_limit():
    assert sr.limit_distribution(n * (1 - cos(UNIT.mean())), assume=[Eq(mu, 0)]).value == sr.Gamma(S.Half, rate=1)
    assert sr.is_consistent(COINS.max(), 0, assume=[Eq(p, 0)])
    assert not sr.is_consistent(exp(-n * UNIT.mean() ** 2), 0, assume=[Eq(mu, 0)])


def test_a_steep_ripple_is_no_mean_of_an_extreme():
    X = sr.Sample("X", sr.Uniform(0, theta), n)
    with pytest.raises(sr.NoClosedForm, match="may be none"):
        sr.umvue(X, theta * cos(1 / theta**3))


def test_a_limit_with_an_atom_at_the_end_of_a_density_passes_its_check():
    X = sr.Sample("X", sr.Normal(0, 1), n)
    law = sr.limit_distribution(sqrt(n) * Max(0, X.mean()))
    assert law.check().passed and law.check(claim=sr.Normal(0, 1)).passed is False


def test_a_table_of_symbolic_values_is_informative_where_they_differ():
    found = sr.fisher_information(sr.Observation("X", sr.Discrete({c: p, 0: 1 - p})), p)
    assert found.evaluate({c: 3, p: S.Half}) == 4
    assert not holds(found.conditions, {c: 0})


def test_a_part_with_no_value_at_an_edge_is_not_compared():
    X = sr.Sample("X", sr.Pareto(shape=a, scale=b), n)
    assert sr.mle(X, a, unknown=[a, b], assume=[a > 1]).evaluate({X: [1, exp(4)]}) == 1
    assert sr.is_consistent(COINS.mean() + Max(1, 1 / COINS.mean()) / n, p).conditions == (p > 0)
    with pytest.raises(sr.UndefinedError):
        sr.limit_distribution(n * UNIT.mean() ** 2 / mu, assume=[Eq(mu, 0)])


def test_a_law_that_is_still_on_its_way_refutes_no_limit():
    X = sr.Sample("X", sr.Beta(1, Rational(9, 10)), n)
    assert sr.limit_distribution(n * (1 - X.max())).check().passed is not False
