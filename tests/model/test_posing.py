import pytest
from sympy import I, Lambda, S, Sum, cos, exp, sin, symbols

from symrisk import (
    ModelError,
    Normal,
    Sample,
    SymriskWarning,
    UndefinedError,
    bayes_risk,
    expectation,
    mse,
    probability,
    risk,
    variance,
)

n, mu, a, t, i, j = symbols("n mu a t i j")
X = Sample("X", Normal(mu, 1), n)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        (lambda: expectation(exp(I * t * X.mean())), "complex"),
        (lambda: variance(S(-8) ** (S.One / 3) * X[1]), "complex"),
        (lambda: mse(X.mean(), I * mu), "complex"),
        (lambda: risk(X.mean(), mu, loss=Lambda((a, t), (a - t) ** 2 * X[1] ** 2)), "loss contains data"),
        (lambda: bayes_risk(X.mean(), mu, {mu: Normal(X[1], 1)}), "prior cannot depend"),
        (lambda: probability(X[1] > 1, assume=[X[1] > 0]), "cannot assume"),
        (lambda: expectation(Sum(X[i] * X[j], (i, 1, n), (j, 1, i))), "innermost range first"),
    ],
)
def test_what_the_rules_would_misread_is_refused(question, cause):
    with pytest.raises(ModelError, match=cause):
        question()


def test_no_answer_is_nan():
    with pytest.raises(UndefinedError):
        expectation(S.Infinity * X[1] - S.Infinity * X[2])


def test_a_characteristic_function_comes_in_two_parts():
    assert expectation(cos(t * X[1])).equals(cos(mu * t) * exp(-(t**2) / 2))
    assert expectation(sin(t * X[1])).equals(sin(mu * t) * exp(-(t**2) / 2))


def test_a_risk_says_that_it_does_not_condition_on_the_data():
    with pytest.warns(SymriskWarning, match="does not condition"):
        assert mse(X.mean(), mu, assume=[X[1] > 0]).value == 1 / n
