"""Functions of a count that have a pole or are not real at some of its values, and laws with awkward tails."""

import pytest
from sympy import Abs, Max, Min, Piecewise, Range, Rational, S, cos, exp, factorial, log, oo, pi, sign, sqrt, symbols

from symrisk import (
    Bernoulli,
    Binomial,
    Continuous,
    Discrete,
    ModelError,
    Observation,
    Poisson,
    SymriskError,
    UndefinedError,
    Uniform,
    expectation,
    probability,
)

c, k, lam, p = symbols("c k lam p")
N = Observation("N", Poisson(lam))


@pytest.mark.parametrize("statistic", [log(N) + exp(N**2), 1 / (N * (N - 2))], ids=str)
def test_an_infinite_first_term_does_not_hide_an_infinity_of_the_other_sign(statistic):
    with pytest.raises(UndefinedError):
        expectation(statistic)


def test_an_infinite_first_term_agrees_with_a_tail_of_its_own_sign():
    assert expectation(log(N) - exp(N**2)).value == -oo


def test_a_root_at_a_few_values_must_be_real_at_each():
    B = Observation("B", Bernoulli(p))
    root, logarithm = expectation(sqrt(B - c)), expectation(log(B - c))

    assert [bool(root.conditions.subs(c, value)) for value in (-1, 0, Rational(1, 2))] == [True, True, False]
    assert [bool(logarithm.conditions.subs(c, value)) for value in (-1, 0)] == [True, False]
    with pytest.raises(UndefinedError):
        expectation((Observation("X", Binomial(3, p)) - 1) ** Rational(1, 3))


U = Observation("U", Uniform(-1, 1))


@pytest.mark.parametrize(
    ("statistic", "at_a_quarter"),
    [
        (sqrt(Max(U, c)), Rational(29, 48)),
        (Piecewise((1 / U, Abs(U) > c), (0, True)), 0),
        (log(Min(U + 1, c)), log(Rational(1, 4)) - Rational(1, 8)),
        (Piecewise((log(N + c), N < 2), (0, True)), log(Rational(5, 16)) / exp(1)),
    ],
    ids=str,
)
def test_a_mean_that_exists_on_one_side_of_a_threshold_is_given_there(statistic, at_a_quarter):
    mean = expectation(statistic)

    assert float(mean.evaluate({c: Rational(1, 4), lam: 1})) == pytest.approx(float(at_a_quarter))
    with pytest.raises(SymriskError):
        mean.evaluate({c: Rational(-1, 2), lam: 1})


def test_a_comparison_with_one_over_zero_is_declined():
    with pytest.raises(SymriskError):
        probability(1 / sign(N) <= c)


def test_a_mass_function_with_a_pole_is_no_law():
    with pytest.raises(ModelError):
        expectation(Observation("X", Discrete(c / k, k, Range(0, 5))))


@pytest.mark.parametrize(
    ("kind", "formula", "support"),
    [
        (Discrete, exp(-k) * k ** (k - 1) / factorial(k), S.Naturals),
        (Continuous, (1 - cos(k)) / (pi * k**2), S.Reals),
    ],
    ids=["Borel", "Fejer"],
)
def test_a_law_with_a_heavy_tail_is_told_from_a_multiple_of_it(kind, formula, support):
    assert probability(Observation("X", kind(formula, k, support)) > -oo).value == 1
    with pytest.raises(ModelError, match="not 1"):
        expectation(Observation("X", kind(formula * Rational(101, 100), k, support)))
