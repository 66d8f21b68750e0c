import numpy as np
import pytest
from sympy import IndexedBase, Piecewise, Rational, S, erfc, log, oo, sqrt, symbols

from symrisk import (
    AbsoluteLoss,
    Bernoulli,
    Exponential,
    ModelError,
    NoClosedForm,
    Normal,
    Uniform,
    ZeroOneLoss,
    empirical_risk_minimizer,
    generalization_error,
    learning_error,
    optimal_predictor,
)

a, b, c0, c1, delta, n, p, sigma, x, y = symbols("a b c0 c1 delta n p sigma x y")
CURVED = {x: Uniform(0, 1), y: Normal(x**2, var=sigma**2)}
STRAIGHT = {x: Normal(0, 1), y: Normal(a + b * x, var=sigma**2)}
LINE = (c0 + c1 * x, [c0, c1], y)


def test_the_error_of_a_predictor_is_noise_plus_its_distance_from_the_mean():
    result = generalization_error(x, y, CURVED)

    assert result.value == sigma**2 + Rational(1, 30)
    assert result.check().passed


def test_the_optimal_predictor_is_the_conditional_mean_or_median():
    law = {x: Uniform(1, 2), y: Exponential(scale=x)}
    median = optimal_predictor(y, law, loss=AbsoluteLoss())

    assert optimal_predictor(y, law).value == x
    assert median.value == x * log(2)
    assert median.check().passed
    assert median.check(claim=median.value * Rational(101, 100)).passed is False


def test_the_law_may_start_from_the_response():
    assert optimal_predictor(y, {y: Normal(0, 1), x: Normal(y, var=3)}).value == x / 4


def test_the_best_line():
    result = optimal_predictor(y, CURVED, form=c0 + c1 * x, coefficients=[c0, c1])

    assert result.coefficients == {c0: Rational(-1, 6), c1: 1}
    assert result.check().passed
    assert result.check(claim=x - Rational(1, 7)).passed is False


def test_the_bayes_classifier_of_two_normal_classes_and_its_error():
    law, options = {y: Bernoulli(p), x: Normal(delta * y, 1)}, {"loss": ZeroOneLoss(), "assume": [delta > 0]}
    rule = optimal_predictor(y, law, **options)
    error = generalization_error(rule, y, law, **options)

    assert [rule.evaluate({p: S.Half, delta: 2, x: at}) for at in (Rational(9, 10), Rational(11, 10))] == [0, 1]
    assert float(error.evaluate({p: S.Half, delta: 2})) == pytest.approx(float(erfc(1 / sqrt(2)) / 2))
    assert rule.check().passed and error.check().passed
    assert rule.check(claim=Piecewise((0, x > delta / 2), (1, True))).passed is False


def test_the_empirical_risk_minimiser_is_least_squares():
    inputs, responses, u, v = [0, 1, 2, 4], [1, 3, 2, 7], IndexedBase("u"), IndexedBase("v")
    general = empirical_risk_minimizer(*LINE, {x: u, y: v}, n=n)
    expected = np.polyval(np.polyfit(inputs, responses, 1), 3)

    assert float(empirical_risk_minimizer(*LINE, {x: inputs, y: responses}).value.subs(x, 3)) == pytest.approx(expected)
    assert float(general.evaluate({u: inputs, v: responses, n: 4, x: 3})) == pytest.approx(expected)
    assert general.check().passed


def test_in_sample_error_with_the_right_class():
    result = learning_error(*LINE, STRAIGHT, n, in_sample=True)

    assert result.value == sigma**2 * (1 + 2 / n)
    assert result.check().passed


def test_a_new_normal_input_costs_more():
    result = learning_error(*LINE, STRAIGHT, n)

    assert result.evaluate({n: 10, sigma: 1}) == Rational(11, 10) * Rational(8, 7)
    assert result.evaluate({n: 3, sigma: 1}) == oo


def test_noise_bias_and_variance_with_the_wrong_class():
    result = learning_error(*LINE, CURVED, {x: [0, 1]}, at={x: S.Half})

    assert (result.noise, result.squared_bias, result.variance) == (sigma**2, Rational(1, 16), sigma**2 / 2)
    assert result.check().passed
    assert learning_error(*LINE, CURVED, {x: [0, S.Half, 1]}).check().passed


def test_random_inputs_with_the_wrong_class_have_only_a_number():
    with pytest.raises(NoClosedForm) as caught:
        learning_error(*LINE, CURVED, n)

    # The best line has the error 1 + 1/180, and fitting it costs about 2/n more.
    assert float(caught.value.numeric({n: 100, sigma: 1})) == pytest.approx((1 + 1 / 180) * 1.02, rel=3e-3)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: generalization_error(y, y, CURVED),
        lambda: generalization_error(x, a, CURVED),
        lambda: learning_error(c0 * x**c1, [c0, c1], y, CURVED, n),
        lambda: learning_error(a + b * x, [a, b], y, STRAIGHT, n),
        lambda: learning_error(*LINE, CURVED, {x: [1, 1]}),
        lambda: empirical_risk_minimizer(*LINE, {x: [0, 1], y: [1]}),
    ],
)
def test_bad_input_is_refused(mistake):
    with pytest.raises(ModelError):
        mistake()
