import pytest
from sympy import Contains, Interval, Piecewise, Q, Rational, Symbol, symbols

import symrisk as sr
from symrisk import Bernoulli, ModelError, Normal, Observation, Sample, SymriskWarning

n, p, mu, sigma = symbols("n p mu sigma")
X = Sample("X", Bernoulli(p), n)


def indicator(condition):
    return Piecewise((1, condition), (0, True))


MISTAKES = {
    "between 0 and 1": lambda: Bernoulli(2),
    "sd must be positive": lambda: Normal(mu, sd=-1),
    r"Normal\(mu, sd=sigma\) or Normal\(mu, var=sigma\)": lambda: Normal(mu, sigma),
    r"rate=2\) or Exponential\(scale=2": lambda: sr.Exponential(2),
    "positive integer or a symbol, not 0": lambda: Sample("X", Bernoulli(p), 0),
    "positive integer or a symbol, not 5/2": lambda: Sample("X", Bernoulli(p), 2.5),
    r"no X\[0\]": lambda: X[0],
    "numbered from 1 to 3": lambda: Sample("X", Bernoulli(p), 3)[4],
    "whole sample": lambda: X + 1,
    r"Use a statistic such as X.sum\(\)": lambda: sr.mse(X, p),
    r"X.sum\(\), not sum\(X\)": lambda: sum(X),
    r"Eq\(a, b\)": lambda: sr.probability(Observation("Y", Bernoulli(p)) == 1),
    "never evaluated": lambda: sr.mse("1/0", p),
    "models are both named X": lambda: sr.expectation(X.mean() + Sample("X", Normal(mu, 1), n).mean()),
    "symbols are both named p": lambda: sr.mse(X.mean(), Symbol("p", positive=True)),
    "values of p that the model does not allow": lambda: sr.bayes_risk(X.mean(), p, {p: Normal(0, 1)}),
    "prior is on mu, which is not in the model": lambda: sr.posterior(X, {mu: Normal(0, 1)}),
    "estimator comes first": lambda: sr.mse(p, X.mean()),
    "No parameter values satisfy": lambda: sr.mse(X.mean(), p, assume=[p > 2]),
    "Did you mean assume=": lambda: sr.mse(X.mean(), p, asume=[p > 0]),
    "above the limit of 100": lambda: sr.expectation(X.mean() ** 10000),
    "Call the loss": lambda: sr.risk(X.mean(), p, loss=sr.AbsoluteLoss),
    "Piecewise in place of if": lambda: X.sum(lambda x: 1 if x > 0 else 0),
    "outside the parameter space": lambda: sr.mse(X.mean(), p).evaluate({n: 3, p: 2}),
    "must be an integer": lambda: sr.mse(X.mean(), p).evaluate({n: 2.5, p: 0}),
    "Write inequalities": lambda: sr.probability(Q.positive(Observation("Z", Normal(0, 1)))),
    "sympy has garbled": lambda: sr.expectation(indicator(X.sum(lambda x: indicator(x > 0)) >= 3)),
    "not simply true or false": lambda: bool(sr.mse(X.mean(), p)),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_named_with_its_fix(cause):
    with pytest.raises(ModelError, match=cause):
        MISTAKES[cause]()


def test_an_estimator_that_contains_the_unknown_gets_a_warning():
    with pytest.warns(SymriskWarning, match="contains the unknown parameter p") as caught:
        sr.mse(X.mean() * p, p)
    assert caught[0].filename == __file__


def test_membership_of_a_set_is_read_as_inequalities():
    inside = Contains(Observation("U", sr.Uniform(0, 4)), Interval(0, 1))
    assert sr.probability(inside).value == sr.expectation(indicator(inside)).value == Rational(1, 4)
