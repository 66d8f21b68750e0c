"""The factored joint density equals the product of the families' own densities."""

import pytest
from sympy import IndexedBase, Mul, Rational, S, exp, symbols

import symrisk as sr
from symrisk.algebra.domain import Domain
from symrisk.inference.joint import joint_density
from symrisk.model.posing import pose
from symrisk.model.renaming import Renaming
from symrisk.probability.context import Context

a, b, n, i = symbols("a b n i")
z = IndexedBase("z")
POINT = {a: Rational(2, 5), b: Rational(7, 3), z: [2, Rational(1, 2), 3]}
COUNTS, SIZES = [1, 0, 2], [Rational(1, 2), 2, Rational(7, 5)]


def factored(sample, unknown):
    problem = pose("likelihood", data=sample, unknown=unknown)
    renaming = Renaming(problem)
    working = problem.map(renaming.to_working)
    return joint_density(working.sources, Context(working, Domain(working.space))), renaming.to_users


@pytest.mark.parametrize(
    ("family", "data"),
    [
        (sr.Binomial(4, a), COUNTS),
        (sr.Poisson(a * z[i]), COUNTS),
        (sr.Discrete({0: a**2, 1: 2 * a * (1 - a), 2: (1 - a) ** 2}), COUNTS),
        (sr.Mixture({0: a, sr.Poisson(b): 1 - a}), COUNTS),
        (sr.Normal(a * i, var=b), SIZES),
        (sr.Weibull(shape=b, scale=a), SIZES),
        (sr.Pareto(shape=b, scale=a), SIZES),
        (sr.Cauchy(a, b), SIZES),
        (sr.Uniform(a, b * i), SIZES),
        (sr.InverseGaussian(a, b), SIZES),
    ],
    ids=str,
)
def test_the_factors_multiply_to_the_density(family, data):
    X = sr.Sample("X", family, n, index=i)
    density, to_users = factored(X, [a])
    values = POINT | {X: data}
    product = Mul(*(sr.evaluate(X.family_of(S(at)).density(x), POINT) for at, x in enumerate(data, 1)))
    in_terms = exp(sum(statistic * weight for statistic, weight in density.terms.items()))

    for kernel in (density.kernel, exp(density.log_kernel), in_terms):
        assert float(sr.evaluate(to_users(kernel * density.constant), values) / product) == pytest.approx(1)
    assert not to_users(density.constant).has(a)


def test_only_an_end_that_moves_with_a_parameter_is_in_the_support():
    X = sr.Sample("X", sr.Uniform(a, b), n)
    density, to_users = factored(X, [b])

    assert to_users(density.support) == (X.max() <= b)
    assert to_users(density.fixed_support) == (X.min() >= a)
