from itertools import product

import pytest
from sympy import IndexedBase, Mul, Rational, Sum, cancel, oo, symbols

import symrisk as sr
from symrisk import AnyDistribution, Cauchy, Discrete, Normal, Pareto, Sample

n, m, a, beta, mu, sigma, i, j = symbols("n m a beta mu sigma i j")
MASSES = {-1: Rational(1, 6), 0: Rational(1, 2), 3: Rational(1, 3)}
X = Sample("X", Discrete(MASSES), n)

STATISTICS = [
    X.var() * X.mean(),
    X[1] * X[n] + X.mean(),
    X[2] ** 2 * X.sum(),
    Sum(i * X[i] ** 2, (i, 1, n)) * X.mean(),
    Sum(X[i] * X[i + 2], (i, 1, n - 2)),
    Sum(i * (X[i + 1] - X[i]) ** 2, (i, 1, n - 1)),
    Sum(X[i] * X[i + 1], (i, 1, n - 1)) - X.mean() ** 2,
    Sum((X[i] - X[j]) ** 2, (j, i + 1, n), (i, 1, n)),
    Sum(X[i] * X[j], (j, 1, i), (i, 1, n)),
    Sum(X[i], (i, 2, n)) ** 2 - Sum(X[i], (i, 1, n - 1)),
    X.sum(lambda x: (x - X.mean()) ** 3),
    X.sum(lambda x: 2**x) * X[1],
]


@pytest.mark.parametrize("statistic", STATISTICS, ids=str)
def test_moments_agree_with_a_list_of_all_outcomes(statistic):
    mean, spread = sr.expectation(statistic), sr.variance(statistic)
    compared = 0
    for size in (2, 3, 4):
        if mean.conditions.subs(n, size) and spread.conditions.subs(n, size):
            rows = [
                (Mul(*map(MASSES.get, data)), sr.evaluate(statistic, {X: data}))
                for data in product(MASSES, repeat=size)
            ]
            first, second = (sum(mass * value**power for mass, value in rows) for power in (1, 2))
            assert (mean.evaluate({n: size}), spread.evaluate({n: size})) == (first, second - first**2)
            compared += 1
    assert compared


def test_the_published_variances_of_the_k_statistics():
    k = dict(zip(range(2, 9), symbols("k2:9"), strict=True))
    central = {
        3: k[3],
        4: k[4] + 3 * k[2] ** 2,
        5: k[5] + 10 * k[3] * k[2],
        6: k[6] + 15 * k[4] * k[2] + 10 * k[3] ** 2 + 15 * k[2] ** 3,
        7: k[7] + 21 * k[5] * k[2] + 35 * k[4] * k[3] + 105 * k[3] * k[2] ** 2,
        8: k[8] + 28 * k[6] * k[2] + 56 * k[5] * k[3] + 35 * k[4] ** 2 + 210 * k[4] * k[2] ** 2
        + 280 * k[3] ** 2 * k[2] + 105 * k[2] ** 4,
    }  # fmt: skip
    Z = Sample("Z", AnyDistribution(mean=mu, var=k[2], central_moments=central), n)
    m2, m3, m4 = (Z.mean(lambda z, r=r: (z - Z.mean()) ** r) for r in (2, 3, 4))
    n1, n2, n3 = n - 1, (n - 1) * (n - 2), (n - 1) * (n - 2) * (n - 3)
    fisher = {
        n * m2 / n1: k[4] / n + 2 * k[2] ** 2 / n1,
        n**2 * m3 / n2: k[6] / n + 9 * (k[2] * k[4] + k[3] ** 2) / n1 + 6 * n * k[2] ** 3 / n2,
        n**2 * ((n + 1) * m4 - 3 * n1 * m2**2) / n3: k[8] / n
        + (16 * k[2] * k[6] + 48 * k[3] * k[5] + 34 * k[4] ** 2) / n1
        + n * (72 * k[2] ** 2 * k[4] + 144 * k[2] * k[3] ** 2) / n2
        + 24 * n * (n + 1) * k[2] ** 4 / n3,
    }
    for statistic, published in fisher.items():
        assert cancel(sr.variance(statistic).value - published) == 0


def test_existence_is_settled_before_terms_cancel():
    C = Sample("C", Cauchy(0, 1), n)
    with pytest.raises(sr.UndefinedError):
        sr.expectation(C[1] - C[2])
    assert sr.expectation(C.var()).value == oo


def test_only_the_moments_that_a_statistic_holds_must_exist():
    P = Sample("P", Pareto(shape=a, scale=1), n)
    products = sr.expectation(P.sum() ** 2 - P.sum(lambda x: x**2))
    assert products.evaluate({n: 2, a: Rational(3, 2)}) == 2 * 3**2


def test_least_squares_in_the_users_own_sums():
    x = IndexedBase("x")
    Y = Sample("Y", Normal(a + beta * x[i], var=sigma**2), n, index=i)
    centred = x[i] - Sum(x[j], (j, 1, n)) / n
    slope = Sum(centred * Y[i], (i, 1, n)) / Sum(centred**2, (i, 1, n))
    assert sr.mse(slope, beta).value == sigma**2 / Sum(centred**2, (i, 1, n))
    assert sr.covariance(slope, Y.mean()).value == 0


def test_positions_of_unknown_order_give_cases():
    Z, k = Sample("Z", Normal(mu, sd=sigma), n), symbols("k")
    draws = sr.covariance(Z[j] - Z.mean(), Z[k] - Z.mean())
    partial_sums = sr.covariance(Sum(Z[i], (i, 1, j)), Sum(Z[i], (i, 1, k)))
    for first, second in product((1, 2, 4), repeat=2):
        at = {j: first, k: second, n: 5, sigma: 1}
        assert draws.evaluate(at) == int(first == second) - Rational(1, 5)
        assert partial_sums.evaluate(at) == min(first, second)


def test_two_unknown_laws_do_not_share_a_moment():
    U, V = (Sample(name, AnyDistribution(mean=mu, var=spread), n) for name, spread in (("U", a), ("V", beta)))
    with pytest.raises(sr.ModelError, match="central_moments"):
        sr.variance(U.var() - V.var())
    assert sr.variance(U.mean() - V.mean()).value == (a + beta) / n


def test_a_dividing_size_may_not_vanish():
    Z = Sample("Z", Normal(mu, 1), n)
    assert sr.bias(Z.sum() / (n - 1), mu).conditions == (n >= 2)
