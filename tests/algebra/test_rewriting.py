from itertools import product

import pytest
from sympy import Abs, Ge, Gt, Le, Lt, Piecewise, Rational, S, Symbol, erf, exp, gamma, log, sqrt, symbols

from symrisk.algebra.rewriting import compared, derivative, replaced

x, y = symbols("x y", positive=True)
KINDS = [{}, {"real": True}, {"positive": True}, {"nonpositive": True}, {"integer": True, "positive": True}]


@pytest.mark.parametrize("assumptions", [*KINDS, {"even": True, "positive": True}])
def test_a_comparison_is_decided_only_where_every_value_agrees(assumptions):
    t = Symbol("t", **assumptions)
    values = [S(v) / 2 for v in range(-9, 10)]
    values = [v for v in values if all(getattr(v, f"is_{fact}") for fact in assumptions)]
    for kind, line, number in product((Gt, Ge, Lt, Le), (t, 1 - t, 2 * t - 2), (S(0), S(1), S(-1))):
        for sides in ((line, number), (number, line)):
            truths = {kind(*(side.subs(t, value) for side in sides)) for value in values}
            found = compared(kind, *sides)
            assert {found.subs(t, value) for value in values} == truths
            assert found == kind(*sides) or found in (S.true, S.false)


@pytest.mark.parametrize(
    "expr", [x**y * log(x * y), exp(-(x**2) / y) / sqrt(y), x**x, erf(x) * gamma(x + y), Abs(x - 1) * y, 2**x / (1 + x)]
)
def test_derivatives_agree_with_difference_quotients(expr):
    point, step = {x: Rational(7, 5), y: Rational(2, 3)}, Rational(1, 10**12)
    for variable in (x, y):
        quotient = (expr.subs(point | {variable: point[variable] + step}) - expr.subs(point)) / step
        assert abs((derivative(expr, variable).subs(point) - quotient).evalf(30)) < 1e-9


def test_replacing_settles_the_cases_that_it_can():
    assert replaced(Piecewise((x, x > 1), (y, True)), {x: S(2)}) == 2
    assert replaced(Piecewise((x, x > 1), (y, True)), {x: 1 + y}) == 1 + y
