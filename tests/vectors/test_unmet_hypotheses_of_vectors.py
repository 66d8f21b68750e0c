"""Questions about vectors and predictors that break a hypothesis of the rule that they resemble."""

import pytest
from scipy import stats
from sympy import (
    Abs,
    Identity,
    Interval,
    Lambda,
    Matrix,
    MatrixSymbol,
    OneMatrix,
    Piecewise,
    Rational,
    S,
    exp,
    eye,
    log,
    oo,
    sqrt,
    symbols,
    zeros,
)

import symrisk as sr

a, b, c, d, k, n, p, t, x, y, lam = symbols("a b c d k n p t x y lam")
MEAN = Matrix([a, b])
PAIR = sr.Observation("X", sr.MultivariateNormal(MEAN, eye(2)))
UNIT = sr.Uniform(0, 1)


def test_a_step_in_the_distance_is_not_a_constant():
    X = sr.Observation("X", sr.MultivariateNormal(zeros(3, 1), eye(3)))
    far, chance = Piecewise((1, X.dot(X) > 2), (0, True)), stats.chi2.sf(2, 3)

    assert float(sr.expectation(X + far * Matrix([1, 0, 0])).value[0]) == pytest.approx(chance)
    assert float(sr.expectation(exp(far)).value) == pytest.approx(1 + (exp(1.0) - 1) * chance)


def test_scalar_priors_on_a_vector_are_averaged_as_for_scalar_data():
    assert sr.bayes_risk(PAIR, MEAN, {one: sr.Improper(1, one, S.Reals) for one in MEAN}).value == oo
    assert sr.bayes_risk(PAIR / 2, MEAN, {a: sr.StudentT(k), b: UNIT, k: sr.Uniform(1, 5)}).value == oo
    with pytest.raises(sr.ModelError, match="circle"):
        sr.bayes_risk(PAIR / 2, MEAN, {a: sr.Uniform(0, b), b: sr.Uniform(0, a)})
    with pytest.raises(sr.ModelError, match="assumed not to occur"):
        sr.bayes_risk(PAIR / 2, MEAN, {a: sr.Uniform(-1, 1), b: UNIT}, assume=[a > 0])


def test_an_improper_prior_on_multinomial_probabilities_needs_enough_counts():
    N = sr.Observation("N", sr.Multinomial(n, [p**2, 2 * p * (1 - p), (1 - p) ** 2]))
    mean = sr.posterior_mean(N, {p: sr.Improper(1 / (p * (1 - p)), p, Interval(0, 1))})

    assert mean.evaluate({N: [1, 1, 0], n: 2}) == Rational(3, 4)
    with pytest.raises(sr.UndefinedError):
        mean.evaluate({N: [2, 0, 0], n: 2})


def test_the_one_parameter_of_a_multinomial_takes_any_prior():
    N = sr.Observation("N", sr.Multinomial(n, [p, p, 1 - 2 * p]))
    mean = sr.posterior_mean(N, {p: sr.Uniform(0, Rational(1, 2))})
    assert mean.evaluate({N: [1, 2, 1], n: 4}) == Rational(1, 3)  # 2p is Beta(4, 2)


def test_a_restricted_multinomial_estimate_passes_its_check():
    N = sr.Observation("N", sr.Multinomial(n, [p, p, 1 - 2 * p]))
    assert sr.mle(N, p, assume=[p <= Rational(1, 4)]).check().passed is True


def test_a_centring_matrix_has_no_inverse():
    mu = MatrixSymbol("mu", d, 1)
    X = sr.Observation("X", sr.MultivariateNormal((Identity(d) - OneMatrix(d, d) / d) * mu, Identity(d)))
    with pytest.raises(sr.ModelError, match="no inverse"):
        sr.mle(X, mu)


def test_ridge_needs_a_positive_penalty_if_the_design_is_singular():
    Y = sr.LinearModel("Y", Matrix([[1, 1], [2, 2], [3, 3]]), MEAN, var=1)
    assert sr.expectation(sr.ridge(Y, lam)).conditions == (lam > 0)


def test_a_kink_has_no_information_bound():
    with pytest.raises(sr.NoClosedForm, match="no derivative"):
        sr.cramer_rao(PAIR, Abs(a))


def test_noise_with_no_mean_gives_an_infinite_error():
    law = {x: UNIT, y: sr.Cauchy(x, 1)}
    assert sr.generalization_error(x, y, law).value == oo
    assert sr.learning_error(a + b * x, [a, b], y, law, {x: [0, 1, 2]}).value == oo
    assert sr.learning_error(a, [a], y, {x: sr.Cauchy(0, 1), y: sr.Normal(x, 1)}, n).value == oo


def test_a_training_input_that_is_a_symbol_may_lie_off_the_support():
    error = sr.learning_error(a, [a], y, {x: UNIT, y: sr.Normal(Abs(x), 1)}, {x: [c, 1]}, in_sample=True)
    assert error.evaluate({c: -1}) == Rational(3, 2)  # both responses have the mean 1
    assert sr.learning_error(a, [a], y, {x: UNIT, y: sr.Normal(0, var=x)}, {x: [c, 1]}).conditions == (c > 0)


def test_a_feature_must_be_real_at_the_training_inputs():
    with pytest.raises(sr.ModelError, match="no real value"):
        sr.learning_error(a + b / x, [a, b], y, {x: sr.Uniform(1, 2), y: sr.Normal(x, 1)}, {x: [0, 1, 2]})
    with pytest.raises(sr.ModelError, match="no real value"):
        sr.empirical_risk_minimizer(a + b * sqrt(x), [a, b], y, {x: [-1, 1, 2], y: [1, 2, 3]})


def test_no_pair_is_drawn_from_an_improper_law():
    with pytest.raises(sr.ModelError, match="improper"):
        sr.generalization_error(x, y, {x: sr.Improper(1, x, S.Reals), y: sr.Normal(x, 1)})


def test_a_feature_with_a_heavy_tail_does_not_rule_out_a_best_predictor():
    law = {x: sr.Pareto(shape=Rational(3, 2), scale=1), y: sr.Normal(1, 1)}  # the constant 1 is best
    with pytest.raises(sr.NoClosedForm):
        sr.optimal_predictor(y, law, form=a + b * x, coefficients=[a, b])


def test_log_loss_is_least_at_the_conditional_probability():
    surprise = Lambda((t, d), -t * log(d) - (1 - t) * log(1 - d))
    assert sr.optimal_predictor(y, {x: UNIT, y: sr.Bernoulli(x)}, loss=surprise).value == x


def test_probabilities_that_add_up_to_one_are_unknown_together():
    N = sr.Observation("N", sr.Multinomial(n, [a, b, c]))
    assert sr.max_risk(N[0] / n, a).value == 1 / (4 * n)
    assert sr.mle(N, a).evaluate({N: [1, 2, 1], n: 4}) == Rational(1, 4)


def test_a_mean_that_grows_too_fast_is_infinite_and_gives_no_bayes_rule():
    assert sr.expectation(exp(PAIR.dot(PAIR))).value == oo
    with pytest.raises(sr.UndefinedError, match="no Bayes rule"):
        sr.bayes_estimator(PAIR, {a: sr.Normal(0, 1), b: sr.Normal(0, 1)}, target=exp(2 * a**2))


def test_the_check_doubts_its_own_grid_at_a_jump_and_in_a_growing_tail():
    N = sr.Observation("N", sr.Multinomial(n, [a, b, c]))
    most = sr.posterior_probability(a + b > Rational(1, 2), N, {(a, b, c): sr.Dirichlet([1, 2, 3])})

    assert most.check().passed is not False
    assert most.check(claim=most.value + 1).passed is False
    assert sr.expectation(exp(Rational(5, 11) * PAIR.dot(PAIR))).check().passed is not False
