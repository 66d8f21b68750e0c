import pytest
from sympy import Abs, LambertW, Max, Rational, S, Symbol, erf, erfinv, exp, log, sin, sqrt, symbols

from symrisk.algebra.domain import Domain
from symrisk.algebra.solving import real_roots, zeros

x, c, d = symbols("x c d", real=True)
y, a, b = symbols("y a b", positive=True)
n = Symbol("n", integer=True, positive=True)
POINT = {a: Rational(7, 5), b: Rational(3, 4), c: Rational(-2, 3), d: 2, n: 5}


@pytest.mark.parametrize(
    ("expr", "variable", "expected"),
    [
        (n / y - a, y, [n / a]),
        (x**2 - a, x, [-sqrt(a), sqrt(a)]),
        (y**2 - a, y, [sqrt(a)]),
        (x**2 + a, x, []),
        (y**2 + c * y - a, y, [(-c + sqrt(c**2 + 4 * a)) / 2]),
        (x**3 + a, x, [-(a ** Rational(1, 3))]),
        (x**4 - 5 * x**2 + 5, x, [s * sqrt((5 + t * sqrt(5)) / 2) for s in (1, -1) for t in (1, -1)]),
        (exp(2 * x) - 3 * exp(x) + 2, x, [0, log(2)]),
        (a * exp(-(x**2) / 2) - b * exp(-((x - 1) ** 2) / 2), x, [S.Half + log(a / b)]),
        (y ** (n + 1) - 2, y, [2 ** (1 / (n + 1))]),
        (2 * y**-n - y, y, [2 ** (1 / (n + 1))]),
        (y - 4 * sqrt(y) - 2, y, [10 + 4 * sqrt(6)]),
        (sqrt(x**2 + 1) - 2 * x, x, [1 / sqrt(3)]),
        (log(y) - c, y, [exp(c)]),
        (2**x - b, x, [log(b) / log(2)]),
        (erf(x - c) - S.Half, x, [c + erfinv(S.Half)]),
        (Abs(x - 1) - 2, x, [-1, 3]),
        (exp(x) + x - 1, x, [0]),
        (exp(x) + x, x, [-LambertW(1)]),
        (log(1 + y) - y, y, []),
        (c * x, x, None),
        (x**2 - c, x, None),
        (x**5 - x - c, x, None),
        (sin(x), x, None),
        (Max(x, 0), x, None),
    ],
)
def test_all_real_roots_are_found_or_none_is_claimed(expr, variable, expected):
    found = real_roots(expr, variable, Domain())

    if expected is None:
        assert found is None
    else:
        got, want = (sorted(float(S(root).subs(POINT)) for root in roots) for roots in (found, expected))
        assert got == pytest.approx(want)


def test_roots_that_the_facts_rule_out_are_dropped():
    assert real_roots((x - 2) * (2 * x - 1), x, Domain([x > 0, x < 1])) == [S.Half]


def test_a_zero_comes_with_the_condition_for_its_existence():
    ((value, exists),) = zeros(exp(x) - c, x, Domain())

    assert (value, exists) == (log(c), c > 0)
