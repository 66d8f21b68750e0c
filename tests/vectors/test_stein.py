import math
import pickle

import pytest
from sympy import (
    Identity,
    ImmutableMatrix,
    Matrix,
    MatrixSymbol,
    Max,
    OneMatrix,
    Piecewise,
    Rational,
    S,
    ZeroMatrix,
    exp,
    eye,
    hyper,
    oo,
    symbols,
)

from symrisk import (
    ModelError,
    MultivariateNormal,
    NoClosedForm,
    Observation,
    Sample,
    Undecided,
    bayes_risk,
    bias,
    compare,
    dominates,
    expectation,
    is_admissible,
    is_minimax,
    james_stein,
    max_risk,
    minimize_risk,
    mse,
    plot_risk,
    unbiased_risk_estimate,
)

a, b, c, d, n, sigma, tau = symbols("a b c d n sigma tau")
mu = MatrixSymbol("mu", d, 1)
X = Observation("X", MultivariateNormal(mu, sigma**2 * Identity(d)))
theta = ImmutableMatrix(symbols("t1:5"))
Z = Observation("Z", MultivariateNormal(theta, eye(4)))


def test_james_stein_risk_in_symbolic_dimension():
    result = mse(james_stein(X), mu)

    assert result.conditions == (d >= 3)
    assert result.evaluate({mu: [0] * 7, sigma: 3}) == 18
    assert result.evaluate({mu: [1, 2, 2], sigma: 1}) == 3 - hyper([1], [Rational(3, 2)], Rational(-9, 2))
    assert result.evaluate({mu: [1], sigma: 1}) == oo
    assert "Stein's identity" in result.markdown() and "unbiased estimate of the risk" in result.markdown()
    assert result.check().passed
    assert result.check(claim=result.value * Rational(101, 100)).passed is False


def test_a_dimension_of_a_thousand_is_not_written_out():
    mean = MatrixSymbol("mu", 1000, 1)
    result = mse(james_stein(Observation("X", MultivariateNormal(mean, Identity(1000)))), mean)

    assert result.evaluate({mean: [0] * 1000}) == 2


def test_a_sample_uses_its_mean_and_the_variance_of_that():
    result = mse(james_stein(Sample("Y", MultivariateNormal(theta, eye(4)), n)), theta)

    assert math.isclose(result.evaluate({theta: [1, 1, 0, 0], n: 3}), (4 - 2 * (1 - math.exp(-3)) / 3) / 3)
    assert result.check().passed


@pytest.mark.parametrize(
    "spelling",
    [
        (1 - 2 / (Z.T * Z)[0, 0]) * Z,
        Z - 2 * Z / Z.dot(Z),
        Z - 2 * Z * (Z.T * Z).inv(),
        (Z.norm() ** 2 - 2) / Z.norm() ** 2 * Z,
        (1 - 2 / Matrix(Z).dot(Matrix(Z))) * Matrix(Z),
        Matrix([z - 2 * z / sum(w**2 for w in Z) for z in Z]),
        (1 - 6 / sum(3 * z**2 for z in Z)) * Z,
    ],
)
def test_every_spelling_has_one_risk(spelling):
    assert math.isclose(mse(spelling, theta).evaluate({theta: [2, 0, 0, 0]}), 3 + math.exp(-2))


def test_james_stein_dominates_from_three_dimensions_and_so_the_data_are_inadmissible():
    result = dominates(james_stein(X), X, mu)

    assert (result.value, result.conditions) == (d >= 3, S.true)
    assert result.check().passed
    assert is_admissible(X, mu).value == (d <= 2)
    assert not dominates(Z, james_stein(Z), theta)
    assert not is_admissible(james_stein(Z), theta)


def test_the_best_stein_constant_and_the_range_that_dominates():
    T = (1 - c / (X.T * X)[0, 0]) * X
    verdict = dominates(T, X, mu)

    assert minimize_risk(T, mu, c).evaluate({d: 6, sigma: 2}) == 16
    assert [bool(verdict.evaluate({d: 5, sigma: 1, c: value})) for value in (0, 1, 5, 6)] == [False, True, True, False]
    assert not verdict.evaluate({d: 2, sigma: 1, c: Rational(1, 2)})


def test_shrinking_toward_the_grand_mean_costs_one_dimension():
    ones = OneMatrix(d, 1)
    centred = X - ones * (ones.T * X) / d
    result = mse(X - (d - 3) * sigma**2 / (centred.T * centred)[0, 0] * centred, mu)

    assert result.conditions == (d >= 4)
    assert result.evaluate({mu: [5] * 6, sigma: 1}) == 3


def test_the_positive_part_has_no_closed_form_but_a_number_and_a_proof():
    positive = james_stein(Z, positive_part=True)
    with pytest.raises(NoClosedForm) as caught:
        mse(positive, theta)

    # At zero, S is χ² with 4 degrees of freedom, and E[(S − 2)₊²/S] = 4/e.
    assert math.isclose(float(caught.value.numeric({theta: [0, 0, 0, 0]})), 4 / math.e, rel_tol=1e-3)
    assert dominates(positive, james_stein(Z), theta).check().passed
    assert dominates(positive, Z, theta) and is_minimax(positive, theta)
    assert not dominates(james_stein(Z), positive, theta)


def test_the_unbiased_risk_estimate():
    estimate = unbiased_risk_estimate(Max(0, 1 - 2 / Z.dot(Z)) * Z, theta)

    assert estimate.evaluate({Z: [1, 0, 0, 0]}) == 1 - 4
    assert estimate.evaluate({Z: [2, 2, 0, 0]}) == 4 - Rational(4, 8)


def test_a_rule_with_a_jump_is_not_given_to_steins_identity():
    pretest = Piecewise((1, Z.dot(Z) > 4), (0, True)) * Z
    with pytest.raises(NoClosedForm, match="jump"):
        mse(pretest, theta)
    with pytest.raises(Undecided):
        dominates(pretest, Z, theta)


def test_a_smooth_factor_with_an_exponential():
    assert mse((1 - c * exp(-Z.dot(Z) / 4)) * Z, theta).check().passed


def test_a_rule_that_is_too_singular_has_infinite_risk():
    assert mse((1 - 1 / Z.dot(Z) ** 2) * Z, theta).value == oo


def test_bias_and_bayes_risk_of_james_stein():
    prior = {mu: MultivariateNormal(ZeroMatrix(d, 1), tau**2 * Identity(d))}

    assert bias(james_stein(Z), theta).check().passed
    assert bias(james_stein(X), mu).conditions == (d >= 2)
    assert bayes_risk(james_stein(X), mu, prior).evaluate({d: 5, sigma: 1, tau: 1}) == 5 - Rational(3, 2)
    assert expectation(1 / X.dot(X)).evaluate({mu: [0] * 5, sigma: 2}) == Rational(1, 12)


def test_linear_shrinkage_through_the_length_of_the_mean():
    assert compare(X / 2, X, mu).evaluate({mu: [2, 1], sigma: 1})
    assert not compare(X / 2, X, mu).evaluate({mu: [2, 2], sigma: 1})
    assert max_risk(X / 2, mu).value == oo
    assert max_risk(james_stein(Z), theta).value == 4
    bounded = minimize_risk(c * Z, theta, c, by="max_risk", assume=[theta.dot(theta) <= b, b > 0])
    assert bounded.evaluate({b: 12}) == Rational(3, 4)


def test_the_plot_is_against_the_length_and_refuses_a_risk_that_is_not():
    (axes,) = plot_risk(X, james_stein(X), mu, values={d: 5, sigma: 1}).axes

    assert [line.get_ydata()[0] for line in axes.lines[:2]] == pytest.approx([5, 2])
    with pytest.raises(ModelError, match="direction"):
        plot_risk(james_stein(Z, toward=[1, 0, 0, 0]), theta)


def test_results_pickle():
    result = mse(james_stein(X), mu)
    assert pickle.loads(pickle.dumps(result)).markdown() == result.markdown()
