"""Limits, vectors, prediction and optimality, where a hypothesis of the usual theorem just fails."""

import math

import pytest
from sympy import (
    Abs,
    Eq,
    Interval,
    KroneckerDelta,
    Lambda,
    Matrix,
    Mod,
    Ne,
    Piecewise,
    Rational,
    S,
    Symbol,
    acot,
    eye,
    frac,
    pi,
    sign,
    symbols,
)

import symrisk as sr

a, b, m, mu, n, p, q, r, sigma, t, x, y = symbols("a b m mu n p q r sigma t x y")
HALF, TENTH = S.Half, Rational(1, 10)
NORMAL = sr.Sample("X", sr.Normal(mu, 1), n)
COINS = sr.Sample("X", sr.Bernoulli(HALF), n)
PAIR = Matrix([a, b])
VECTOR = sr.Observation("X", sr.MultivariateNormal(PAIR, eye(2)))


def median_of(family):
    return sr.Sample("X", family, n).median()


def test_a_median_at_a_jump_of_the_density_is_consistent_and_not_normal():
    median = median_of(sr.Continuous(Piecewise((HALF, x < 0), (HALF / 2, True)), x, Interval(-1, 2)))
    assert sr.is_consistent(median, 0)
    with pytest.raises(sr.NoClosedForm, match="jump"):
        sr.asymptotic_variance(median, 0)


def test_a_median_at_a_kink_of_the_density_is_normal():
    median = median_of(sr.Continuous(Piecewise((x, x < 1), (2 - x, True)), x, Interval(0, 2)))
    assert sr.asymptotic_variance(median, 1).value == Rational(1, 4)


def test_the_median_of_a_contaminated_normal():
    median = median_of(sr.Mixture({sr.Normal(mu, 1): 1 - TENTH, sr.Normal(mu, sd=3): TENTH}))
    assert sr.is_consistent(median, mu)
    assert sr.asymptotic_variance(median, mu).value == pi / 2 / (1 - TENTH + TENTH / 3) ** 2


def test_the_median_of_two_equal_humps_is_between_them():
    assert sr.is_consistent(median_of(sr.Mixture({sr.Normal(-1, 1): HALF, sr.Normal(3, 1): HALF})), 1)


def test_the_error_of_a_search_is_not_taken_for_a_bias():
    with pytest.raises(sr.Undecided):
        sr.is_consistent(median_of(sr.Mixture({sr.Uniform(-1, 0): HALF, sr.Uniform(0, 2): HALF})), 0)


@pytest.mark.parametrize("scaled", [n * (COINS.var() - HALF / 2), sign(COINS.var() - HALF / 2)], ids=str)
def test_a_fluctuation_of_second_order_is_not_taken_for_one_of_first(scaled):
    with pytest.raises(sr.NoClosedForm, match="first order"):
        sr.limit_distribution(scaled)


def test_a_limit_at_an_assumed_value():
    law = sr.limit_distribution(n * (NORMAL.mean() ** 2 - mu**2), assume=[Eq(mu, 0)]).value
    assert law.cdf(1).evalf() == pytest.approx(0.682689492)


def test_a_cauchy_mean_has_a_limit_without_moments():
    assert sr.limit_distribution(sr.Sample("X", sr.Cauchy(mu, 1), n).mean()).value == sr.Cauchy(mu, 1)


@pytest.mark.parametrize("g", [frac(x), Mod(x, 1), acot(x), KroneckerDelta(x, 0)], ids=str)
def test_a_function_with_a_jump_is_not_taken_for_continuous(g):
    with pytest.raises(sr.Undecided):
        sr.is_consistent(g.subs(x, NORMAL.mean()), g.subs(x, mu))


@pytest.mark.parametrize("fact", [a >= 0, a <= b, Eq(a, b)], ids=str)
def test_a_restricted_mean_vector_is_not_treated_as_free(fact):
    with pytest.raises(sr.NoClosedForm, match="forbids"):
        sr.mle(VECTOR, PAIR, assume=[fact])
    with pytest.raises(sr.ModelError, match="rules out"):
        sr.posterior_mean(VECTOR, {(a, b): sr.MultivariateNormal([0, 0], eye(2))}, assume=[fact])


def test_the_proportions_are_the_estimate_only_on_the_whole_simplex():
    N = sr.Observation("N", sr.Multinomial(4, [p, q, r]))
    assert sr.mle(N, q, unknown=[p, q, r], assume=[p > 0, Eq(p + q + r, 1)]).evaluate({N: [1, 2, 1]}) == HALF
    with pytest.raises(sr.NoClosedForm, match="forbids"):
        sr.mle(N, Matrix([p, q, r]), assume=[p >= HALF])


@pytest.mark.parametrize("question", [sr.mle, sr.minimax_risk])
@pytest.mark.parametrize("last", [HALF, p * q], ids=str)
def test_probabilities_on_a_curve_do_not_fill_the_simplex(question, last):
    with pytest.raises((sr.NoClosedForm, sr.Undecided)):
        question(sr.Observation("N", sr.Multinomial(m, [p, q, last])), Matrix([p, q, last]))


@pytest.mark.parametrize("options", [{"assume": [Eq(a, 0)]}, {"unknown": [b]}], ids=str)
def test_least_squares_is_not_called_best_when_a_coefficient_is_known(options):
    with pytest.raises(sr.ModelError, match="design"):
        sr.blue(sr.LinearModel("Y", [[1, 0], [1, 1], [1, 2]], PAIR, var=1), b, **options)


def test_a_prior_must_respect_a_fact_about_two_parameters():
    data = [sr.Observation("X", sr.Normal(a, 1)), sr.Observation("Y", sr.Normal(b, 1))]
    with pytest.raises(sr.ModelError, match="has mass"):
        sr.posterior_mean(data, {a: sr.Normal(0, 1), b: sr.Normal(0, 1)}, target=a, assume=[a > b])
    ordered = {a: sr.Uniform(1, 2), b: sr.Uniform(0, 1)}
    assert sr.bayes_risk(data[0] - data[1], a - b, ordered, assume=[a > b]).value == 2


@pytest.mark.filterwarnings("ignore::symrisk.SymriskWarning")
def test_what_uses_the_unknown_is_not_called_optimal():
    with pytest.raises(sr.Undecided, match="not a rule"):
        sr.is_minimax((NORMAL.mean() + mu) / 2, mu)
    with pytest.raises(sr.Undecided, match="not a rule"):
        sr.is_admissible(VECTOR / 2 + PAIR / 2, PAIR)


def test_the_minimax_risk_is_free_of_a_mean_that_bounds_the_spread():
    X = sr.Observation("X", sr.Normal(mu, sd=sigma))
    assert sr.minimax_risk(X, mu, unknown=[mu, sigma], assume=[sigma <= 1, mu >= sigma]).value == 1


@pytest.mark.parametrize(
    ("loss", "best"),
    [
        (Piecewise(((t - a) ** 2, a > t), (2 * (t - a) ** 2, True)), Rational(2, 3)),
        (Piecewise((0, Eq(t, a)), (TENTH, Eq(a, 2)), (1, True)), 2),
        (Piecewise((0, Abs(t - a) <= HALF), (1, True)), HALF),
    ],
    ids=["lopsided squares", "an option to abstain", "a tolerance"],
)
def test_the_best_prediction_of_a_class_need_not_be_a_class(loss, best):
    rule = sr.optimal_predictor(y, {x: sr.Uniform(0, 1), y: sr.Bernoulli(x)}, loss=Lambda((t, a), loss))
    assert rule.value.subs(x, HALF) == best


def test_a_value_that_one_class_alone_can_take_names_that_class():
    law = {y: sr.Bernoulli(HALF), x: sr.Mixture({sr.Uniform(0, 1): 1 - y / 2, sr.Uniform(1, 2): y / 2})}
    rule = sr.optimal_predictor(y, law, loss=sr.ZeroOneLoss()).value
    assert (rule.subs(x, HALF), rule.subs(x, 3 * HALF)) == (0, 1)


def test_assumptions_bind_neither_coefficients_nor_inputs():
    law = {x: sr.Uniform(-1, 1), y: sr.Normal(Abs(x), 1)}
    with pytest.raises(sr.NoClosedForm, match="forbids"):
        sr.optimal_predictor(y, law, form=a + b * x, coefficients=[a, b], assume=[a <= 0])
    with pytest.raises(sr.ModelError, match="assumed not to occur"):
        sr.generalization_error(x, y, law, assume=[x > 0])


def test_an_input_beyond_the_range_of_the_inputs():
    law = {x: sr.Uniform(0, 1), y: sr.Normal(Abs(x), 1)}
    assert sr.learning_error(a, [a], y, law, 5, at={x: -1}).squared_bias == Rational(1, 4)
    with pytest.raises(sr.ModelError, match="fails at the input"):
        sr.learning_error(a, [a], y, {x: sr.Uniform(0, 1), y: sr.Bernoulli(x)}, 5, at={x: 2})


def test_one_pair_is_fitted_exactly_however_wild_its_input():
    assert sr.learning_error(a, [a], y, {x: sr.StudentT(2), y: sr.Normal(x, 1)}, 1, in_sample=True).value == 2


@pytest.mark.parametrize(("size", "facts"), [(Symbol("n", even=True), []), (n, [Ne(n, 3)])], ids=str)
def test_an_excluded_size_is_not_the_least(size, facts):
    mean = sr.Sample("X", sr.Normal(mu, 1), size).mean()
    with pytest.raises(sr.NoClosedForm, match="restriction"):
        sr.sample_size(mean, mu, Rational(10, 3), TENTH, method="markov", assume=facts)


def test_a_term_that_dies_out_only_away_from_its_pole():
    shrunk = NORMAL.mean() * (1 - 1 / (n * NORMAL.mean() ** 2))
    assert sr.asymptotic_variance(shrunk, mu).conditions == Ne(mu, 0)
    assert sr.is_consistent(NORMAL.mean() + 1 / (n * NORMAL.mean() ** 2), mu).conditions == Ne(mu, 0)


def test_a_limit_is_not_denied_for_want_of_a_moment():
    X = sr.Sample("X", sr.StudentT(3), n)
    with pytest.raises(sr.NoClosedForm, match="does not apply"):
        sr.asymptotic_variance(X.mean() * X.var(), 0)


def test_information_about_a_number_of_trials_is_undefined():
    with pytest.raises(sr.UndefinedError, match="integer"):
        sr.fisher_information(sr.Observation("N", sr.Multinomial(m, [p, 1 - p])), m)


def test_a_mean_vector_that_jumps_has_no_bound():
    with pytest.raises(sr.NoClosedForm, match="jump"):
        sr.cramer_rao(sr.Observation("X", sr.MultivariateNormal([sign(a), a], eye(2))), a)


def test_the_bound_is_for_a_column():
    with pytest.raises(sr.ModelError, match="column"):
        sr.cramer_rao(VECTOR, PAIR * PAIR.T)


def test_hoeffding_counts_the_trials_of_a_binomial():
    share = sr.Observation("X", sr.Binomial(n, p)) / n
    assert (
        sr.sample_size(
            sr.Sample("X", sr.Binomial(2, p), n).mean() / 2, p, 0.03, 0.05, loss=sr.AbsoluteLoss(), method="hoeffding"
        ).value
        == 1025
    )
    bound = sr.loss_bound(share, p, TENTH, method="hoeffding")
    assert float(bound.evaluate({n: 50})) == pytest.approx(math.log(20) / 100)


def test_hoeffding_gives_no_bound_that_a_constant_loss_reaches():
    with pytest.raises(sr.NoClosedForm):
        sr.loss_bound(sr.Sample("X", sr.Discrete({2: 1}), n).mean(), 1, TENTH, method="hoeffding")
