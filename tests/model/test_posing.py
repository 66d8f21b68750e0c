import pytest
from sympy import Abs, Eq, Function, I, IndexedBase, Lambda, Piecewise, S, Sum, cos, exp, sin, symbols

from symrisk import (
    DiscreteUniform,
    ModelError,
    Normal,
    Sample,
    SymriskWarning,
    UndefinedError,
    bayes_risk,
    bias,
    cramer_rao,
    expectation,
    is_consistent,
    max_risk,
    mle,
    mse,
    probability,
    risk,
    variance,
)

n, mu, a, t, i, j = symbols("n mu a t i j")
even = symbols("N", even=True, positive=True)
X = Sample("X", Normal(mu, 1), n)
Y = Sample("Y", Normal(mu, sd=a), n)


def indicator(event):
    return Piecewise((1, event), (0, True))


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        (lambda: expectation(exp(I * t * X.mean())), "complex"),
        (lambda: variance(S(-8) ** (S.One / 3) * X[1]), "complex"),
        (lambda: mse(X.mean(), I * mu), "complex"),
        (lambda: risk(X.mean(), mu, loss=Lambda((a, t), (a - t) ** 2 * X[1] ** 2)), "loss contains data"),
        (lambda: bayes_risk(X.mean(), mu, {mu: Normal(X[1], 1)}), "prior cannot depend"),
        (lambda: cramer_rao(Y, mu, unknown=[mu, a], assume=[Eq(mu, a)]), "varies each unknown"),
        (lambda: is_consistent(Y.mean(), mu, assume=[Eq(a, n)]), "all else fixed"),
        (lambda: is_consistent(Y.mean(), mu, assume=[a > n]), "all else fixed"),
        (lambda: mle(Sample("X", DiscreteUniform(1, even), n), even), "created as even"),
        (lambda: mle(Sample("X", Normal(Function("g")(mu), 1), n), mu), "Give its formula"),
        (lambda: expectation(indicator(X.sum(lambda x: indicator(x > 1)) > 3)), "garbled"),
        (lambda: probability(X[1] > 1, assume=[X[1] > 0]), "cannot assume"),
        (lambda: expectation(Sum(X[i] * X[j], (i, 1, n), (j, 1, i))), "innermost range first"),
    ],
)
def test_what_the_rules_would_misread_is_refused(question, cause):
    with pytest.raises(ModelError, match=cause):
        question()


def test_a_bound_on_an_absolute_value_is_a_range():
    worst = max_risk(X.mean() / 2, mu, assume=[Abs(mu) <= a])
    assert worst.equals(1 / (4 * n) + a**2 / 4)
    assert is_consistent(Y.mean(), mu, assume=[n > a]).value is S.true


def test_a_fact_about_one_entry_says_nothing_of_the_others():
    w = IndexedBase("w")
    assert expectation(Abs(w[2]) * X[1], assume=[w[1] > 0]).evaluate({w: [1, -2], mu: 1, n: 2}) == 2
    assert expectation(Abs(w[1]) * X[1], assume=[w[n] > 0]).evaluate({w: [-1, 2], mu: 1, n: 2}) == 1
    assert expectation(Abs(w[2]) * X[1], assume=[w[i] > 0]).value == mu * w[2]
    assert expectation(Abs(w[2] - w[1]) * X[1], assume=[w[1] < w[2]]).equals(mu * (w[2] - w[1]))


def test_weights_that_add_up_to_one_give_no_bias():
    w = IndexedBase("w")
    assert bias(Sum(w[i] * X[i], (i, 1, n)), mu, assume=[Eq(Sum(w[j], (j, 1, n)), 1)]).value == 0


@pytest.mark.parametrize("declared", [{"negative": False}, {"extended_nonnegative": True}])
def test_a_sign_counts_however_it_was_declared(declared):
    theta = symbols("theta", **declared)
    data = Sample("X", Normal(theta, 1), n)
    assert mle(data, theta).evaluate({data: [-3, 1]}) == 0


def test_no_answer_is_nan():
    with pytest.raises(UndefinedError):
        expectation(S.Infinity * X[1] - S.Infinity * X[2])


def test_a_characteristic_function_comes_in_two_parts():
    assert expectation(cos(t * X[1])).equals(cos(mu * t) * exp(-(t**2) / 2))
    assert expectation(sin(t * X[1])).equals(sin(mu * t) * exp(-(t**2) / 2))


def test_a_risk_says_that_it_does_not_condition_on_the_data():
    with pytest.warns(SymriskWarning, match="does not condition"):
        assert mse(X.mean(), mu, assume=[X[1] > 0]).value == 1 / n


def test_a_parameter_may_be_an_unnamed_function():
    mean = Function("g")(t)
    assert expectation(Sample("X", Normal(mean, 1), n).mean()).value == mean
