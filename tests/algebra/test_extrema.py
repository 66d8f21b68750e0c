import pytest
from sympy import Abs, Eq, FiniteSet, Max, Piecewise, Rational, S, Symbol, erf, exp, log, oo, sin, sqrt, symbols

from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema import supremum

x, y, c = symbols("x y c", real=True)
t, a = symbols("t a", positive=True)
n, k = symbols("n k", integer=True, positive=True)
UNIT = [x >= 0, x <= 1]


@pytest.mark.parametrize(
    ("function", "variable", "facts", "value", "where", "attained"),
    [
        (x * (1 - x), x, UNIT, Rational(1, 4), S.Half, True),
        ((2 * x - 1) ** 2, x, UNIT, 1, FiniteSet(0, 1), True),
        (x, x, [x > 0, x < 1], 1, 1, False),
        (-Abs(x - Rational(1, 3)) - x**2 / 4, x, UNIT, Rational(-1, 36), Rational(1, 3), True),
        (Piecewise((x, x < 1), (0, True)), x, [], 1, 1, False),
        (1 / (x - 1) ** 2, x, [x >= 0, x <= 3], oo, 1, False),
        (t * exp(-a * t), t, [], exp(-1) / a, 1 / a, True),
        (log(t) / t, t, [], exp(-1), exp(1), True),
        (erf(x) - 1, x, [], 0, oo, False),
        (x * (1 - x), x, [Eq(x, 0) | Eq(x, Rational(1, 3))], Rational(2, 9), Rational(1, 3), True),
        (-(x**2), x, [x**2 >= 4], -4, FiniteSet(-2, 2), True),
        (k * (7 - k) * (k + 1), k, [], 60, FiniteSet(4, 5), True),
        (-Max(t**2 / n, (1 - t) ** 2), t, [], -1 / (sqrt(n) + 1) ** 2, sqrt(n) / (sqrt(n) + 1), True),
    ],
)
def test_ends_kinks_jumps_poles_and_stationary_points(function, variable, facts, value, where, attained):
    found = supremum(function, [variable], Domain(facts))

    assert (found.value, found.at[variable], bool(found.attained)) == (value, where, attained)


@pytest.mark.parametrize("slope", [-1, 0, Rational(1, 2), 2, 3])
def test_the_answer_splits_on_a_constant(slope):
    found = supremum(x * (c - x), [x], Domain(UNIT))

    assert found.value.subs(c, slope) == max(Rational(j, 100) * (slope - Rational(j, 100)) for j in range(101))


def test_a_special_value_of_a_constant_is_kept_apart():
    found = supremum(1 + (c - 1) ** 2 * x**2, [x], Domain())

    assert [found.value.subs(c, value) for value in (0, 1, 2)] == [oo, 1, oo]


def test_each_case_keeps_its_own_place_of_divergence():
    found = supremum(c**2 / t + (a - 1) ** 2 * t, [t], Domain())

    assert [found.at[t].subs({a: 2, c: value}) for value in (0, 1)] in ([oo, 0], [oo, FiniteSet(0, oo)])


def test_several_variables_with_a_joint_bound():
    found = supremum(x * y, [x, y], Domain([x >= 0, y >= 0, x + y <= 1]))

    assert (found.value, found.at) == (Rational(1, 4), {x: S.Half, y: S.Half})


def test_no_supremum_is_guessed():
    assert supremum(sin(x) + sin(x * Symbol("w", positive=True)), [x], Domain()) is None
