import numpy as np
import pytest
from sympy import Identity, ImmutableMatrix, Matrix, MatrixSymbol, Rational, ZeroMatrix, symbols

from symrisk import (
    ChiSquared,
    LinearModel,
    ModelError,
    MultivariateNormal,
    NoClosedForm,
    UndefinedError,
    bias,
    blue,
    distribution,
    evaluate,
    expectation,
    minimize_risk,
    mle,
    mse,
    ols,
    posterior_mean,
    prediction_error,
    residual_variance,
    ridge,
    variance,
)

a, b, k, lam, n, sigma, tau, x = symbols("a b k lam n sigma tau x")
design, beta = MatrixSymbol("X", n, k), MatrixSymbol("beta", k, 1)
Y = LinearModel("Y", design, beta, var=sigma**2)
NORMAL = LinearModel("Y", design, beta, var=sigma**2, normal=True)
ROWS = [[1, 0], [1, 1], [1, 3], [1, 4]]


def test_least_squares_is_unbiased_with_the_textbook_covariance():
    covariance = variance(ols(Y))

    assert bias(ols(Y), beta).value == ZeroMatrix(k, 1)
    assert covariance.value == sigma**2 * (design.T * design).inv()
    assert covariance.check().passed
    assert covariance.check(claim=2 * covariance.value).passed is False


def test_one_coefficient_of_a_symbolic_design():
    assert variance(ols(Y)[1]).evaluate({design: ROWS, sigma: 1}) == Rational(1, 10)


def test_ridge_agrees_with_the_singular_value_formulas():
    values = {design: ROWS, beta: [1, -2], sigma: 2, lam: 3}
    _, singular, axes = np.linalg.svd(np.array(ROWS, float))
    spread = 4 * singular**2 / (singular**2 + 3) ** 2
    offset = -3 * (axes @ [1, -2]) / (singular**2 + 3)

    assert np.allclose(np.array(bias(ridge(Y, lam), beta).evaluate(values), float).ravel(), axes.T @ offset)
    assert np.allclose(np.array(variance(ridge(Y, lam)).evaluate(values), float), axes.T @ np.diag(spread) @ axes)
    assert float(mse(ridge(Y, lam), beta).evaluate(values)) == pytest.approx(spread.sum() + offset @ offset)
    assert mse(ridge(Y, lam), beta).check().passed


def test_a_penalty_inside_a_trace_is_not_taken_for_a_constant():
    with pytest.raises(NoClosedForm, match="inside"):
        minimize_risk(ridge(Y, lam), beta, lam)


def test_the_residual_variance_is_unbiased_and_under_normality_chi_squared():
    mean = expectation(residual_variance(Y))

    assert mean.value == sigma**2 and mean.check().passed
    assert variance(residual_variance(NORMAL)).value == 2 * sigma**4 / (n - k)
    assert distribution((n - k) * residual_variance(NORMAL) / sigma**2).value == ChiSquared(n - k)


def test_a_fourth_moment_needs_a_law():
    with pytest.raises(NoClosedForm, match="normal=True"):
        variance(residual_variance(LinearModel("Y", ROWS, [a, b], var=sigma**2)))


def test_gauss_markov_gives_least_squares_and_for_unequal_variances_weights_it():
    V = MatrixSymbol("V", n, n)
    general = blue(LinearModel("Y", design, beta, var=V))
    weighted = LinearModel("Y", [1, 1], [a], var=[1, 4])

    assert blue(Y).value == ols(Y)
    assert general.variance == (design.T * V.inv() * design).inv()
    assert "Gauss–Markov" in general.markdown() and general.check().passed
    assert blue(weighted).evaluate({weighted: [5, 10]}) == 6


def test_only_a_linear_target_has_a_linear_unbiased_estimator():
    with pytest.raises(UndefinedError):
        blue(LinearModel("Y", ROWS, [a, b], var=1), a * b)


@pytest.mark.parametrize("rows", [[[1, 2], [2, 4], [3, 6]], [[1, x], [2, 2 * x]], [[1, 2]]])
def test_a_design_without_full_rank_is_an_error_but_not_for_ridge(rows):
    model = LinearModel("Y", rows, [a, b], var=sigma**2)
    for method in (ols, blue):
        with pytest.raises(ModelError, match="full rank"):
            method(model)
    assert mse(ridge(model, 1), Matrix([a, b])).check().passed


def test_a_design_that_may_lose_rank_gives_a_condition():
    result = variance(ols(LinearModel("Y", [[1, 2], [1, x]], [a, b], var=1)))

    with pytest.raises(ModelError):
        result.evaluate({x: 2})


def test_in_sample_error_of_least_squares():
    result = prediction_error(ols(Y), Y)

    assert result.value == sigma**2 * (1 + k / n)
    assert (result.noise, result.squared_bias, result.variance) == (sigma**2, 0, sigma**2 * k / n)
    assert result.check().passed
    assert prediction_error(ridge(Y, lam), Y).check().passed


def test_ridge_is_a_posterior_mean_and_least_squares_the_mle():
    prior = {beta: MultivariateNormal(ZeroMatrix(k, 1), tau**2 * Identity(k))}
    values = {design: ROWS, NORMAL: [1, 0, 2, 5], sigma: 2, tau: 1}

    assert posterior_mean(NORMAL, prior).evaluate(values) == evaluate(ridge(NORMAL, 4), values)
    assert mle(NORMAL, beta).value == ols(NORMAL)


def test_arrays_are_accepted_as_a_design_and_as_data():
    generator = np.random.default_rng(0)
    rows, responses = generator.normal(size=(40, 3)).round(2), generator.normal(size=40)
    model = LinearModel("Y", rows, ImmutableMatrix(symbols("b:3")), var=1)

    assert np.allclose(np.array(variance(ols(model)).value, float), np.linalg.inv(rows.T @ rows))
    fit = np.array(evaluate(ols(model), {model: responses}), float).ravel()
    assert np.allclose(fit, np.linalg.lstsq(rows, responses, rcond=None)[0])
