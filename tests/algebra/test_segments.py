import random

import pytest
from sympy import Abs, And, Eq, Max, Min, Or, Piecewise, Rational, S, Symbol, exp, floor, log, oo, sign, sqrt

from symrisk.algebra.cases import Stuck
from symrisk.algebra.domain import Domain
from symrisk.algebra.segments import in_cases, joined, segments

x, c = Symbol("x", real=True), Symbol("c", real=True)

KINKED = [
    Abs(x - c),
    Max(x, c, 1),
    Min(Abs(x), c),
    sign(x - c) * Max(Abs(x) - 1, 0),
    Piecewise((1, x**2 > c), (0, True)),
    Piecewise((x, c * x <= 1), (2, True)),
    Piecewise((1, Or(And(x > 0, x <= c), Eq(x, 2))), (0, True)),
    Piecewise((1, exp(x) < c), (0, True)),
]


def cut(expr, lower, upper, whole=False):
    return in_cases(lambda domain: segments(expr, x, S(lower), S(upper), domain, whole=whole), Domain())


def parts_at(cases, value):
    (parts,) = [parts for condition, parts in cases if condition.subs(c, value)]
    return [[part.subs(c, value) for part in segment] for segment in parts]


@pytest.mark.parametrize("expr", KINKED, ids=str)
def test_each_real_point_lies_in_one_segment_with_the_same_value(expr):
    cases, choose = cut(expr, -2, 3), random.Random(1)
    for value in (-3, -1, 0, Rational(1, 2), 1, 2, 5, 30):
        parts = parts_at(cases, value)
        for point in (Rational(2 * choose.randrange(-20, 30) + 1, 20) + Rational(1, 997) for _ in range(4)):
            (formula,) = [formula for lower, upper, formula in parts if lower < point < upper]
            assert formula.subs(x, point) == expr.subs({c: value, x: point})


@pytest.mark.parametrize("expr", KINKED[:7], ids=str)
def test_each_integer_lies_in_one_segment_with_the_same_value(expr):
    cases = cut(expr, 0, 4, whole=True)
    for value in (-1, 0, Rational(1, 2), 1, 2, 4, 20):
        parts = parts_at(cases, value)
        for point in range(5):
            (formula,) = [formula for lower, upper, formula in parts if lower <= point <= upper]
            assert formula.subs(x, point) == expr.subs({c: value, x: point})


def test_a_threshold_that_cannot_leave_the_range_makes_no_cases():
    assert cut(log(x) > c, 0, oo) == [(S.true, [(0, exp(c), S.false), (exp(c), oo, S.true)])]


def test_a_kink_that_cannot_be_located_is_refused():
    with pytest.raises(Stuck):
        cut(floor(x) > c, 0, oo)


def test_a_single_value_that_the_general_formula_covers_is_no_case():
    n = Symbol("n", integer=True, positive=True)
    assert joined([(n <= 1, S.Zero), (n >= 2, 1 - 1 / n)], Domain([n >= 1])) == 1 - 1 / n


@pytest.mark.parametrize(
    "event", [sqrt(x) > 0, sqrt(x) > x / 2, sqrt(x) + x <= 0, sqrt(5 - x) > 0, x ** Rational(1, 3) > c], ids=str
)
def test_a_root_is_zero_at_the_integer_where_it_begins(event):
    cases = cut(event, 0, 5, whole=True)
    for value in (-1, 0, 1):
        for point in range(6):
            (truth,) = [truth for lower, upper, truth in parts_at(cases, value) if lower <= point <= upper]
            assert truth == event.subs({c: value, x: point})
