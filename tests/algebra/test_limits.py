import pytest
import sympy as sp
from sympy import Abs, Piecewise, S, Symbol, erf, erfc, exp, gamma, harmonic, log, oo, pi, sin, sqrt, symbols

from symrisk.algebra.domain import Domain
from symrisk.algebra.limits import limit

x, c, p = symbols("x c p", real=True)
a, b = symbols("a b", positive=True)
n = Symbol("n", integer=True, positive=True)
OPEN_UNIT = Domain([p > 0, p < 1])


@pytest.mark.parametrize(
    ("expr", "variable", "point", "expected"),
    [
        ((1 - p) ** n, n, oo, 0),
        ((1 + c / n) ** n, n, oo, exp(c)),
        (n * ((1 - 1 / n) ** n - exp(-1)), n, oo, -exp(-1) / 2),
        (n * x**2 / (n + sqrt(n)), n, oo, x**2),
        (gamma(n + S.Half) / (gamma(n) * sqrt(n)), n, oo, 1),
        (n * (1 - 2 * gamma((n + 1) / 2) ** 2 / (n * gamma(n / 2) ** 2)), n, oo, S.Half),
        (harmonic(n) - log(n), n, oo, S.EulerGamma),
        (harmonic(n, 2), n, oo, pi**2 / 6),
        (x**a * exp(-b * x), x, oo, 0),
        (x**a * log(x), x, 0, 0),
        (x * exp(x**2) * erfc(x), x, oo, 1 / sqrt(pi)),
        (x**2 * (1 - erf(x)) + erf(a * x), x, oo, 1),
        (erfc(x), x, -oo, 2),
        (sp.uppergamma(a, b / x), x, 0, 0),
        (sp.lowergamma(a, x) / x**a, x, 0, 1 / a),
        ((exp(x) - 1 - x) / x**2, x, 0, S.Half),
        (sqrt(x**2 + a * x) - x, x, oo, a / 2),
        (sin(x) / x, x, oo, 0),
        (a * x - log(x), x, oo, oo),
        (Piecewise((1, x < a), (1 / x, True)), x, oo, 0),
        (1 / (1 + c * x), x, oo, None),
        (c * x, x, oo, None),
        (x**c, x, oo, None),
        (sin(x), x, oo, None),
    ],
)
def test_a_limit_holds_on_the_whole_domain_or_is_not_given(expr, variable, point, expected):
    found = limit(expr, variable, point, OPEN_UNIT)

    assert found == expected or sp.simplify(found - expected) == 0


def test_the_side_matters():
    assert [limit(Abs(x) / x + 1 / x, x, 0, Domain(), side) for side in "+-"] == [oo, -oo]
    assert [limit(exp(1 / x), x, 0, Domain(), side) for side in "+-"] == [oo, 0]


def test_an_edge_of_the_domain_with_another_limit_is_noticed():
    assert limit((1 - p) ** n, n, oo, Domain([p >= 0, p < 1])) is None


def test_a_case_that_is_not_real_along_the_path_gives_no_limit():
    assert limit(Piecewise((x, sqrt(x - 1) > 2), (0, True)), x, -oo, Domain([])) is None
