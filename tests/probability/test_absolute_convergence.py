"""A symmetry or a generating function gives a mean only where that converges absolutely."""

import pytest
from sympy import Rational, S, exp, oo, symbols

import symrisk as sr

a, c, m, n, p, t = symbols("a c m n p t")
GAMMAS = sr.Sample("X", sr.Gamma(a, rate=1), n)


@pytest.mark.parametrize("weight", [1, 2])
def test_the_average_of_the_draws_may_have_a_mean_that_one_draw_lacks(weight):
    # The share of the first draw is independent of the sum, whose reciprocal has a mean only if a·n > 1.
    mean = sr.expectation((weight * GAMMAS[1] - GAMMAS.mean()) / GAMMAS.mean() ** 2)
    assert mean.evaluate({a: 1, n: 3}) == Rational(3, 2) * (weight - 1)
    with pytest.raises(sr.SymriskError, match="holds only if"):
        mean.evaluate({a: Rational(1, 4), n: 2})


def test_a_deviation_times_a_symmetric_polynomial_has_mean_zero():
    X = sr.Sample("X", sr.Normal(a, 1), n)
    mean = sr.expectation((X[1] - X.mean()) * X.max())
    assert (mean.value, mean.conditions) == (0, S.true)


def test_a_generating_function_diverges_with_the_sign_of_its_tail():
    Y = sr.Observation("Y", sr.Laplace(0, 1))
    assert [sr.expectation(Y**power * exp(t * Y)).evaluate({t: -2}) for power in (1, 2)] == [-oo, oo]
    powers = sr.expectation(c ** sr.Observation("K", sr.Geometric(p)))
    assert powers.evaluate({c: 3, p: S.Half}) == oo
    with pytest.raises(sr.UndefinedError):
        powers.evaluate({c: -3, p: S.Half})
