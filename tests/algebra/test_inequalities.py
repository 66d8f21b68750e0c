import pytest
from sympy import Abs, And, Eq, Ne, Or, S, exp, log, sqrt, symbols

from symrisk.algebra.domain import Domain
from symrisk.algebra.inequalities import simplest
from symrisk.algebra.monotony import proved_signs
from symrisk.algebra.solving_systems import solutions

x, c = symbols("x c", real=True)
t, a, b = symbols("t a b", positive=True)
n = symbols("n", integer=True, positive=True)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ((x - 3) ** 2 < 1, And(x > 2, x < 4)),
        (x**2 >= 4, Or(x <= -2, x >= 2)),
        ((x - 1) ** 2 <= 0, Eq(x, 1)),
        (Abs(x - 1) < x, x > S.Half),
        (exp(x) > 2, x > log(2)),
        (n - 4 * sqrt(n) - 2 > 0, n >= 20),
        ((n - 4) ** 2 > 0, Ne(n, 4)),
        (1 / (3 * n) >= 2 / ((n + 1) * (n + 2)), S.true),
        (n**3 - 7 * n - 30 > 0, n >= 4),
    ],
)
def test_a_condition_in_one_symbol_becomes_bounds(condition, expected):
    assert simplest(condition, Domain()) == expected


def test_calculus_proves_what_algebra_cannot():
    assert proved_signs(t - log(1 + t), Domain()) == {1}
    assert proved_signs(exp(t) - 1 - t - t**2 / 2, Domain()) == {1}
    assert proved_signs(exp(t) - 3 * t, Domain()) >= {-1, 1}


def test_a_system_is_solved_by_elimination():
    assert solutions([(a + b) ** 2 - n, 2 * a * (a + b) - n], [a, b], Domain()) == [{b: sqrt(n) / 2, a: sqrt(n) / 2}]
    assert solutions([x + c - 1, x + c - 2], [x, c], Domain()) == []
