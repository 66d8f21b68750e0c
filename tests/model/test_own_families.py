"""Families that the user writes: where they are valid, what is refused, and that questions take them."""

import subprocess
import sys

import pytest
import sympy as sp
from sympy import Interval, Piecewise, Range, Rational, S, cos, exp, factorial, log, oo, pi, sqrt, stats

import symrisk as sr
from symrisk import Continuous, Discrete, Improper, Mixture, ModelError, Truncated
from symrisk.algebra.domain import Domain
from symrisk.model.families import as_family

x, a, b = sp.symbols("x a b", real=True)
UNIT, HALF_LINE, HALF = Interval(0, 1), Interval(0, oo), Rational(1, 2)


def mean(family, **options):
    return sr.expectation(sr.Observation("X", family), **options).value


@pytest.mark.parametrize(
    ("family", "space"),
    [
        (Continuous((a + 1) * x**a, x, UNIT), a > -1),
        (Continuous(2 * x / a**2, x, Interval(0, a)), a > 0),
        (Continuous(exp(a - x), x, Interval(a, oo)), S.true),
        (Continuous((1 + a * x) / 2, x, Interval(-1, 1)), (a >= -1) & (a <= 1)),
        (Continuous((1 + a * cos(x)) / (2 * pi), x, Interval(0, 2 * pi)), (a >= -1) & (a <= 1)),
        (Continuous(20 * a * x * (1 - x) ** 3 + 30 * (1 - a) * x**4 * (1 - x), x, UNIT), (a >= 0) & (a <= 1)),
        (Continuous(Piecewise((2 * x / a, x < a), (2 * (1 - x) / (1 - a), True)), x, UNIT), (a > 0) & (a < 1)),
        (Continuous(a * b * x ** (a - 1) / (1 + x**a) ** (b + 1), x, HALF_LINE), (a > 0) & (b > 0)),
        (Continuous(exp(-((x - b) ** 2) / (2 * a**2)) / sqrt(2 * pi * a**2), x, S.Reals), a > 0),
        (Discrete(a * (1 - a) ** (x - 1), x, S.Naturals), (a > 0) & (a <= 1)),
        (Discrete(a**x * (1 - a) ** (1 - x), x, {0, 1}), (a >= 0) & (a <= 1)),
        (Discrete(a**x / (factorial(x) * (exp(a) - 1)), x, S.Naturals), a > 0),
        (Discrete(-(a**x) / (x * log(1 - a)), x, S.Naturals), (a > 0) & (a < 1)),
        (Discrete(x**-a / sp.zeta(a), x, S.Naturals), a > 1),
        (Improper(x**-a, x, HALF_LINE), S.true),
        (Mixture({0: a, sr.Poisson(b): 1 - a}), (a >= 0) & (a <= 1) & (b > 0)),
        (Truncated(sr.Exponential(1), Interval(0, a)), a > 0),
        (Truncated(sr.Binomial(3, a), Interval(1, oo)), (a > 0) & (a <= 1)),
    ],
    ids=str,
)
def test_the_parameter_space_is_where_the_formula_is_a_density(family, space):
    found = sp.And(*family.parameter_space(Domain()))

    for first in (-2, -1, -HALF, 0, HALF, 1, 2):
        for second in (-1, 1):
            assert found.subs({a: first, b: second}) == space.subs({a: first, b: second})


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Continuous(x, x, UNIT), "integrates to 1/2"),
        (lambda: Continuous(1 / x, x, UNIT), "integrates to oo"),
        (lambda: Continuous(exp(cos(x)), x, Interval(-pi, pi)), "integrates to 7.95"),
        (lambda: mean(Continuous(a * x, x, UNIT)), "integrates to a/2"),
        (lambda: Continuous(4 * x - 1, x, UNIT), "negative"),
        (lambda: Continuous(12 * (x - HALF) ** 2 * 2 - 1, x, UNIT), "negative"),
        (lambda: mean(Continuous(a * exp(-x) + (1 - a) * b * exp(-b * x), x, HALF_LINE)), "assume="),
        (lambda: Continuous(1, x, Range(2)), "Use Continuous with an Interval"),
        (lambda: Continuous(1, x, Interval(1, 0)), "empty"),
        (lambda: Continuous(1 / x, x, Interval(0, x)), "mentions the variable"),
        (lambda: Continuous("2*x", x, UNIT), "never evaluated"),
        (lambda: Discrete(x, x, Range(1, 4)), "adds up to 6"),
        (lambda: Discrete(1, x, UNIT), "set of integers"),
        (lambda: Discrete({0: HALF, 1: 0.4}), "add up to 9/10"),
        (lambda: Discrete({0: 2, 1: -1}), "is -1"),
        (lambda: Discrete({}), "no values"),
        (lambda: mean(Discrete({0: a, 1: b})), r"add up to a \+ b"),
        (lambda: Improper(x, x, S.Reals), "negative"),
        (lambda: Improper(1, x, S.Reals).cdf(0), "no distribution function"),
        (lambda: Mixture({0: HALF, sr.Poisson(1): 1}), "add up to 3/2"),
        (lambda: Mixture([sr.Poisson(1)]), "Write Mixture"),
        (lambda: Mixture({Improper(1, x, S.Reals): 1}), "proper law"),
        (lambda: Truncated(sr.Exponential(1), Interval(-2, -1)), "some of the probability"),
        (lambda: Truncated(sr.Poisson(1), Interval.open(1, 2)), "some of the probability"),
        (lambda: Truncated(sr.Poisson(1), Range(3)), "needs an Interval"),
        (lambda: as_family(stats.Normal("Z", 0, 1) + 1, "a law"), "Make an Observation"),
    ],
)
def test_what_is_not_a_distribution_is_refused(build, words):
    with pytest.raises(ModelError, match=words):
        build()


def test_assume_settles_a_space_that_is_not_worked_out():
    family = Continuous(a * exp(-x) + (1 - a) * b * exp(-b * x), x, HALF_LINE)

    assert sp.simplify(mean(family, assume=[a > 0, a < 1, b > 0]) - a - (1 - a) / b) == 0


def test_a_total_need_not_be_written_as_one():
    assert Discrete({2: 1 / (1 + 3 * exp(-4)), 3: 3 / (exp(4) + 3)}).support == sp.FiniteSet(2, 3)
    assert Continuous(exp(cos(x)) / (2 * pi * sp.besseli(0, 1)), x, Interval(-pi, pi)).cdf(x).has(sp.Integral)


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        (Truncated(sr.Normal(0, 1), HALF_LINE), sqrt(2 / pi)),
        (Truncated(sr.Poisson(a), Interval(1, oo)), a / (1 - exp(-a))),
        (Truncated(Discrete({0: HALF, 1: HALF / 2, 5: HALF / 2}), Interval(1, 9)), 3),
        (Truncated(Mixture({sr.Uniform(0, 1): HALF, sr.Uniform(2, 3): HALF}), Interval(HALF, 9)), Rational(23, 12)),
        (Mixture({0: a, sr.Exponential(scale=b): 1 - a}), (1 - a) * b),
        (Mixture({Truncated(sr.Uniform(0, 4), UNIT): HALF, stats.Poisson("P", 3): HALF}), Rational(7, 4)),
        (Continuous(HALF, x, UNIT + Interval(2, 3)), 3 * HALF),
        (Discrete(x / 9, x, Range(1, 6, 2)), Rational(35, 9)),
    ],
    ids=str,
)
def test_means(family, expected):
    assert sp.simplify(mean(family) - expected) == 0


def test_a_mixed_law_has_masses_and_a_density():
    family = Mixture({0: HALF, sr.Uniform(0, 2): HALF})

    assert (family.density(0), family.density(1), family.density(3)) == (HALF, HALF / 2, 0)
    assert (family.cdf(-1), family.cdf(0), family.cdf(1)) == (0, HALF, Rational(3, 4))


NAMED = {
    "Normal": (1, 2),
    "LogNormal": (1, 2),
    "Uniform": (0, 3),
    "Beta": (2, 3),
    "Exponential": (2,),
    "Gamma": (3, 2),
    "GammaInverse": (3, 2),
    "ChiSquared": (3,),
    "StudentT": (3,),
    "FDistribution": (3, 5),
    "Pareto": (HALF, 3),
    "Weibull": (2, 3),
    "Rayleigh": (2,),
    "Laplace": (1, 2),
    "Cauchy": (1, 2),
    "Logistic": (1, 2),
    "GaussianInverse": (2, 3),
    "Poisson": (2,),
    "Geometric": (HALF / 2,),
    "NegativeBinomial": (3, HALF / 2),
    "BetaBinomial": (4, 2, 3),
    "Hypergeometric": (9, 4, 3),
    "Die": (6,),
    "Bernoulli": (HALF / 2,),
    "Binomial": (4, HALF / 2),
}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [*NAMED.items(), ("Maxwell", (2,)), ("Logarithmic", (HALF,)), ("Rademacher", ()), ("Bernoulli", (HALF / 2, 1, -1))],
)
def test_a_sympy_stats_variable_keeps_its_density(name, parameters):
    variable = getattr(stats, name)("V", *parameters)
    family = as_family(variable, "a law")
    point = S.One if family.is_discrete else Rational(3, 4)

    assert float(family.density(point)) == pytest.approx(float(stats.density(variable)(point)))
    assert isinstance(family, Continuous | Discrete) == (NAMED.get(name) != parameters)


def test_sympy_stats_is_not_imported():
    subprocess.run([sys.executable, "-c", "import sys, symrisk; assert 'sympy.stats' not in sys.modules"], check=True)
