"""Maximum likelihood for covariances and for structured multinomial probabilities."""

import numpy as np
import pytest
from sympy import Matrix, MatrixSymbol, Rational, Symbol, eye, symbols

import symrisk as sr

a, b, k, m, n, p, q, r, s, u = symbols("a b k m n p q r s u")


def test_the_variance_of_a_linear_model_divides_by_n():
    beta = MatrixSymbol("beta", k, 1)
    Y = sr.LinearModel("Y", MatrixSymbol("X", n, k), beta, var=s**2, normal=True)
    estimate = sr.mle(Y, s**2, unknown=[beta, s])
    assert estimate.conditions == (k < n)
    assert (sr.expectation(estimate).value - s**2 * (n - k) / n).expand() == 0
    with pytest.raises(sr.UndefinedError):
        sr.mle(sr.Observation("X", sr.MultivariateNormal([a, b], s**2 * eye(2))), s, unknown=[a, b, s])


def test_the_correlation_of_a_normal_pair_is_that_of_the_sample():
    X, rows = (
        sr.Sample("X", sr.MultivariateNormal([a, b], [[s**2, r * s * u], [r * s * u, u**2]]), n),
        [[0, 1], [2, 0], [3, 5]],
    )
    estimate = sr.mle(X, r, unknown=[a, b, s, u, r])
    assert estimate.conditions == (n >= 3)
    assert float(estimate.evaluate({X: rows})) == pytest.approx(np.corrcoef(np.transpose(rows))[0, 1])
    with pytest.raises(sr.NoClosedForm):
        sr.mle(X, r, unknown=[a, b, s, u, r], assume=[r >= 0])


def test_independence_in_a_table_multiplies_the_margins():
    N = sr.Observation("N", sr.Multinomial(m, [p * q, p * (1 - q), (1 - p) * q, (1 - p) * (1 - q)]))
    assert sr.mle(N, p * q).evaluate({N: [1, 2, 3, 4], m: 10}) == Rational(3, 10) * Rational(4, 10)
    with pytest.raises(sr.NoClosedForm):
        sr.mle(N, p * q, assume=[p <= q])


def test_counts_may_put_an_estimate_on_an_edge():
    N = sr.Observation("N", sr.Multinomial(m, [p**2, 2 * p * (1 - p), (1 - p) ** 2]))
    assert "only rises to that edge" in sr.mle(N, p, assume=[p > 0]).markdown()
    assert "only rises to that edge" not in sr.mle(N, p).markdown()
    with pytest.raises(sr.UndefinedError):
        sr.mle(sr.Observation("N", sr.Multinomial(0, [p, 1 - p])), p)
    tenths = Symbol("j", integer=True)  # the best value may be 0, at which the first category is impossible
    with pytest.raises(sr.NoClosedForm):
        sr.mle(sr.Observation("N", sr.Multinomial(m, [tenths / 10, 1 - tenths / 10])), tenths)


def test_the_check_skips_data_that_leave_an_estimate_without_a_value():
    N = sr.Observation("N", sr.Multinomial(m, [p * q, p * (1 - q), 1 - p]))
    assert sr.mle(N, Matrix([p, q])).check().passed is not False
