"""Each closed form is compared with mpmath's quadrature, at points that reach its branches and special values."""

import mpmath
import pytest
import sympy as sp
from sympy import Abs, Eq, Max, Min, Piecewise, Rational, S, atan, cos, erf, erfc, exp, log, oo, pi, sin, sqrt

from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals import integrate
from symrisk.algebra.integrals.validity import finite_where
from symrisk.errors import NoClosedForm, UndefinedError

x, c, t, mu = sp.symbols("x c t mu", real=True)
a, b, s, lam = sp.symbols("a b s lam", positive=True)
n = sp.Symbol("n", integer=True, positive=True)
phi, Phi = exp(-(x**2) / 2) / sqrt(2 * pi), (1 + erf(x / sqrt(2))) / 2
normal = exp(-((x - mu) ** 2) / (2 * s**2)) / (s * sqrt(2 * pi))
gamma_kernel, beta_kernel = x ** (a - 1) * exp(-lam * x), x ** (a - 1) * (1 - x) ** (b - 1)
logistic = exp(-(x - mu) / s) / (s * (1 + exp(-(x - mu) / s)) ** 2)
POINTS = [
    {a: "7/2", b: "5/4", s: "3/4", lam: "3/2", c: "1/3", t: "-1/2", mu: "2/5", n: 4},
    {a: 2, b: 3, s: 2, lam: 1, c: "-3/2", t: "1/4", mu: -1, n: 1},
    {a: 1, b: 1, s: 1, lam: 2, c: 0, t: 0, mu: 0, n: 2},
    {a: 5, b: 2, s: "1/2", lam: "1/2", c: 2, t: -1, mu: 1, n: 3},
]


def step(condition):
    return Piecewise((1, condition), (0, True))


def solve(integrand, lower, upper, *facts):
    return integrate(integrand, x, lower, upper, Domain(facts), last_resort=False)


def number(expr):
    plain = expr.replace(sp.betainc_regularized, lambda *args: sp.betainc(*args) / sp.beta(*args[:2]))
    return complex(plain.evalf(20))


def quadrature(integrand, lower, upper, point):
    function = sp.lambdify(x, integrand.subs(point), "mpmath")
    lower, upper = (S(end).subs(point) for end in (lower, upper))
    marks = {S(mark).subs(point) for mark in (-8, -1, 0, 1, 8, 30, c, mu, s, -s)}
    breaks = [lower, *sorted(mark for mark in marks if lower < mark < upper), upper]
    ends = [-100 if end == -oo else 600 if end == oo else end for end in breaks] if integrand.has(exp) else breaks
    return complex(mpmath.quad(function, [mpmath.mpf(float(end)) for end in ends]))


CLOSED = {
    "polynomial": ((x - c) ** 2 * x, 0, s),
    "maximum of uniforms": ((x - s) ** 2 * n * x ** (n - 1) / s**n, 0, s),
    "power whose exponent may be -1": (x**t, 1, 1 + s),
    "rate that may be 0": (x * exp(t * x), 0, s),
    "uniform, distance to a free point": (Abs(x - c), 0, 1),
    "two roots that may meet": (Abs(x - c) ** b * x ** (n - 1), 0, s),
    "log against a power": (log(x / s) * x ** (n - 1), 0, s),
    "log over x": (log(x) / x, 1, 1 + s),
    "normal moment": (x**4 * normal, -oo, oo),
    "normal mgf": (exp(t * x) * normal, -oo, oo),
    "normal absolute loss": (Abs(x - c) * normal, -oo, oo),
    "normal positive part": ((Max(x, 0) - mu) ** 2 * normal, -oo, oo),
    "soft threshold": ((sp.sign(x) * Max(Abs(x) - s, 0) - mu) ** 2 * phi.subs(x, x - mu), -oo, oo),
    "clipped": (Min(Max(x, -s), s) ** 2 * normal, -oo, oo),
    "normal absolute moment": (Abs(x - mu) ** a * normal, -oo, oo),
    "noncentral absolute moment": (Abs(x) ** a * normal, -oo, oo),
    "normal log": (log(Abs(x)) * phi, -oo, oo),
    "normal sine": (sin(x) ** 2 * normal, -oo, oo),
    "normal x cos": (x * cos(t * x) * normal, -oo, oo),
    "square above a level": (step(x**2 > s**2) * normal, -oo, oo),
    "exponential above a level": (step(exp(x) > exp(c)) * normal, -oo, oo),
    "lognormal": (Max(x - s, 0) * exp(-((log(x) - mu) ** 2) / 2) / x, 0, 30),
    "probit": (Phi * normal, -oo, oo),
    "maximum of five normals": (x * Phi**4 * phi, -oo, oo),
    "its square": (x**2 * Phi**4 * phi, -oo, oo),
    "second of four normals": (x * Phi * erfc(x / sqrt(2)) ** 2 * phi, -oo, oo),
    "any power of Phi": (Phi ** (n - 1) * phi, -oo, c),
    "normal tail area": (x * erfc(x), 0, oo),
    "mean difference": (erfc(x) * erfc(-x), -8, 8),
    "gamma": (x**2 * gamma_kernel, 0, oo),
    "gamma logs": (log(x) ** 2 * gamma_kernel, 0, oo),
    "gamma absolute loss": (Abs(x - s) * gamma_kernel, 0, oo),
    "gamma sine": (sin(t * x) * gamma_kernel, 0, oo),
    "gamma over a line": (gamma_kernel / (x + s), 0, oo),
    "gamma race": (sp.lowergamma(b, s * x) * gamma_kernel, 0, oo),
    "exponential integral": (log(x) * exp(-lam * x), s, oo),
    "log near zero": (log(x) * exp(-lam * x), 0, s),
    "inverse gamma": (x ** (-a - 1) * exp(-b / x), 0, s),
    "Weibull": (x**b * exp(-((x / s) ** b)), 0, oo),
    "Laplace": (Abs(x - c) * exp(-Abs(x - mu) / s), -oo, oo),
    "Bessel": (x ** (a - 1) * exp(-lam * x - b / x), 0, oo),
    "inverse Gaussian, part": (x ** Rational(-1, 2) * exp(-b * (x - s) ** 2 / x), 0, 8),
    "Frullani": ((exp(-a * x) - exp(-b * x)) / x, 0, oo),
    "maximum of exponentials": (x**2 * n * (1 - exp(-lam * x)) ** (n - 1) * exp(-lam * x), 0, oo),
    "its tail formula": (1 - (1 - exp(-x)) ** n, 0, oo),
    "hyperbolic secant": (x**2 / sp.cosh(x), -oo, oo),
    "logistic": (x**2 * logistic, -oo, oo),
    "Gumbel": (x**2 * exp(-x - exp(-x)), -oo, oo),
    "beta": ((x - c) ** 2 * beta_kernel, 0, 1),
    "beta logit": (log(x / (1 - x)) ** 2 * beta_kernel, 0, 1),
    "beta absolute loss": (Abs(x - c) * beta_kernel, 0, 1),
    "beta mgf": (exp(t * x) * beta_kernel, 0, 1),
    "beta over a line": (beta_kernel / (1 + s * x), 0, 1),
    "beta on an interval": (x * (x - mu) ** a * (mu + s - x) ** b, mu, mu + s),
    "harmonic number": ((1 - (1 - x) ** n) / x, 0, 1),
    "dilogarithm at 1": (log(x) / (1 - x), 0, 1),
    "dilogarithm": (log(x) / (x + s), 0, 1),
    "dilogarithm beyond its pole": (log(1 + x) / x, 0, s),
    "dilogarithm before its pole": (x * log(x) ** 2 / (x - 1 - s), 0, 1),
    "dilogarithm from the right": (log(1 - x) / (x + s), 0, 1),
    "logistic on a half-line": (x**2 * logistic.subs(mu, 0), 0, oo),
    "Gumbel from a uniform": (log(-log(x)), 0, 1),
    "arctangent squared": (atan(x) ** 2 / (1 + x**2), -oo, oo),
    "high powers": ((x - c) ** 2 * (1 - x) ** 500 * 10**4, 0, 1),
    "Kumaraswamy": (x**a * (1 - x**a) ** (b - 1), 0, 1),
    "beta prime": (x**a * (1 + s * x) ** (-a - b - 2), 0, oo),
    "Pareto order statistic": (x * (1 - (s / x) ** (a + 2)) ** (n - 1) * x ** (-a - 3), s, oo),
    "log-logistic": (3 * x**4 / (1 + x**3) ** 2, 0, oo),
    "Student": (x**2 * (1 + x**2 / s) ** (-a - 2), -oo, oo),
    "Student, part": (Abs(x - c) * (1 + x**2) ** (-a / 2 - 2), -oo, oo),
    "Cauchy, part": (x**2 / (s**2 + (x - mu) ** 2), -1, 8),
    "Cauchy entropy": (log(1 + x**2) / (1 + x**2) ** 2, -oo, oo),
    "two Cauchy densities": (1 / ((1 + x**2) * (s**2 + (x - mu) ** 2)), -oo, oo),
    "rational": (1 / ((x + a) * (x + b)), 0, oo),
    "distance": (sqrt(x**2 + s**2), -1, 1),
    "mean distance in a square": (x**2 * sp.asinh(1 / x), 0, 1),
    "beta from the middle": ((2 * x - 1) * x**a * (1 - x) ** a, S.Half, 1),
    "semicircle": (x**2 * sqrt(1 - x**2), 0, 1),
    "arctangent": (x * atan(x), 0, s),
    "sine density": (x**2 * sin(x), 0, pi),
    "root inside": (exp(-sqrt(x) - x), 0, oo),
    "quartic": (x**2 * exp(-((x - mu) ** 4)), -oo, oo),
    "a point has no mass": (Piecewise((0, Eq(x, c)), (1, True)) * normal, -oo, oo),
}


@pytest.mark.parametrize("name", CLOSED)
def test_closed_form_agrees_with_quadrature(name):
    integrand, lower, upper = CLOSED[name]
    outcome = solve(integrand, lower, upper)

    assert outcome.finite_if is S.true
    assert not outcome.value.has(x, sp.I, sp.Integral)
    checked = 0
    for raw in POINTS:
        point = {symbol: Rational(value) for symbol, value in raw.items()}
        if outcome.requires.subs(point):
            checked += 1
            expected = quadrature(integrand, lower, upper, point)
            assert number(outcome.value.subs(point)) == pytest.approx(expected, rel=1e-6, abs=1e-9)
    assert checked >= 3


@pytest.mark.parametrize(
    ("integrand", "lower", "upper", "condition", "otherwise"),
    [
        (x * x ** (-a - 1), s, oo, a > 1, oo),
        (-(x ** (n - 3)) * exp(-x), 0, oo, n >= 3, -oo),
        (exp(t * x) * gamma_kernel, 0, oo, lam > t, oo),
        ((exp(t * x) - t * x - 1) * exp(-x), 0, oo, t < 1, oo),
        (exp(t * x**2) * phi, -oo, oo, t < S.Half, oo),
        (x * (1 + x**2) ** (-(a + 1) / 2), -oo, oo, a > 1, None),
        (beta_kernel / (1 - x) ** 2, 0, 1, b > 2, oo),
        (exp(t * x) * exp(-x) / (1 + exp(-x)) ** 2, -oo, oo, (t > -1) & (t < 1), oo),
        (1 / (x - c) ** 2, 0, 1, (c < 0) | (c > 1), oo),
        (exp(t * x) / (1 + x**2), -oo, oo, Eq(t, 0), oo),
        (exp(t * x) / x**3, 1, oo, t <= 0, oo),
        ((1 - exp(-x)) * x ** (-a - 1), 0, oo, a < 1, oo),
        (1 / (x * log(x) ** a), sp.E, oo, a > 1, oo),
    ],
)
def test_exact_condition_of_convergence(integrand, lower, upper, condition, otherwise):
    outcome = solve(integrand, lower, upper)

    (symbol, *others) = sorted(condition.free_symbols, key=str, reverse=True)
    for value in map(Rational, ["-2", "-1", "-1/2", "0", "1/4", "1/2", "1", "3/2", "2", "3", "4"]):
        if (value > 0 or not symbol.is_positive) and (value.is_integer or not symbol.is_integer):
            point = {symbol: value} | dict.fromkeys(others, 1)
            assert outcome.finite_if.subs(point) == condition.subs(point)
            if otherwise is not None and not condition.subs(point):
                assert outcome.otherwise.subs(point) == otherwise
    assert otherwise is not None or outcome.otherwise is None


@pytest.mark.parametrize(
    ("integrand", "lower", "upper", "value"),
    [
        (normal / x**2, -oo, oo, oo),
        (3 * x**5 / (1 + x**3) ** 2, 0, oo, oo),
        (log(x) / x, 0, 1, -oo),
        (exp(x) * exp(-(log(x) ** 2)), 0, oo, oo),
        (sin(x) ** 2, 0, oo, oo),
        (Piecewise((oo, x > 1), (0, True)) * phi, -oo, oo, oo),
    ],
)
def test_divergence_has_its_sign(integrand, lower, upper, value):
    assert solve(integrand, lower, upper).value == value


@pytest.mark.parametrize("integrand", [x / (1 + x**2), phi / x, sin(x) / x, sqrt(x) * phi, log(x) * phi])
def test_what_has_no_value_is_refused(integrand):
    with pytest.raises(UndefinedError):
        solve(integrand, -oo, oo)


def test_divergence_is_not_claimed_where_its_coefficient_vanishes():
    outcome = solve(c**2 / x, 1, oo)

    assert outcome.value == oo
    assert outcome.requires.subs(c, 0) is S.false


def test_rational_tails_may_cancel():
    assert solve(1 - x / (1 + x) - 1 / (x + s), 0, oo).value == log(s)


def test_cauchy_characteristic_function():
    assert solve(cos(t * x) / (pi * (1 + x**2)), -oo, oo).value == exp(-Abs(t))


def test_a_rounded_variable_is_summed_over_its_steps():
    value = solve(sp.floor(x) * lam * exp(-lam * x), 0, oo).value

    assert number(value.subs(lam, 2)) == pytest.approx(number(1 / (exp(2) - 1)))  # a geometric mean


def test_the_sign_of_a_power_is_not_guessed_from_an_exponent_of_unknown_parity():
    with pytest.raises(NoClosedForm):
        solve(Max(x**n, 0), -1, 1)


def test_no_closed_form_carries_the_integral():
    with pytest.raises(NoClosedForm) as caught:
        solve(phi / (1 + exp(-x - mu)), -oo, oo)

    assert isinstance(caught.value.integral, sp.Integral)


@pytest.mark.parametrize("integrand", [exp(-x) / sp.gamma(x) ** 3, exp(-x - 1 / x**2)], ids=str)
def test_sympy_is_not_asked_what_it_only_gives_up_on_slowly(integrand, monkeypatch):
    monkeypatch.setattr("symrisk.algebra.integrals.last_resort._asked", lambda *_: pytest.fail("sympy was asked"))
    with pytest.raises(NoClosedForm):
        integrate(integrand, x, S.One, oo, Domain())


def test_the_last_resort_is_not_trusted():
    outcome = integrate(1 / (2 + cos(x)), x, S.Zero, pi / 2, Domain())

    assert not outcome.trusted
    assert number(outcome.value) == pytest.approx(quadrature(1 / (2 + cos(x)), 0, pi / 2, dict.fromkeys((c, mu, s), 0)))


def test_a_polynomial_of_very_high_degree_is_not_taken_for_zero():
    assert (solve(x ** (n - 1) * (1 - x**1001), 0, 1).value - 1 / n + 1 / (n + 1001)).cancel() == 0
    with pytest.raises(NoClosedForm):
        solve((1 - x**1001) / sqrt(1 - x) ** 3, 0, 1)


@pytest.mark.parametrize("integrand", [sin(x) * sin(2 * x), x**2 * sin(x) ** 2 - x], ids=str)
def test_waves_that_change_sign_for_ever_are_not_said_to_diverge_upward(integrand):
    with pytest.raises((NoClosedForm, UndefinedError)):
        solve(integrand, 1, oo)


def test_an_infinity_inside_a_factor_does_not_make_the_integrand_infinite():
    with pytest.raises(NoClosedForm):
        solve(Piecewise((oo, c > 0), (1, True)) * exp(-x), 0, oo)


def test_a_high_power_of_a_quadratic_is_not_reduced_step_by_step():
    integrand = (1 + x**2 / 2501) ** -1251

    assert number(solve(integrand, 0, 1).value) == pytest.approx(float(sp.Integral(integrand, (x, 0, 1)).evalf(8)))


@pytest.mark.parametrize("integrand", [1 - sp.lowergamma(n, x) / sp.factorial(n - 1), c - Abs(c) * erf(x)], ids=str)
def test_leading_terms_may_cancel_though_they_are_written_differently(integrand):
    assert finite_where(integrand, x, S.Zero, oo, Domain([c > 0])) is S.true


@pytest.mark.parametrize("change", [1 - exp(-x), 1 - 1 / sqrt(1 + x)], ids=str)
def test_the_zero_of_a_beta_function_does_not_hide_the_pole_of_a_series(change):
    integrand, point = change / x * beta_kernel, {a: S.Half, b: S.Half}
    angle = sp.lambdify(x, (2 * change / x).subs(x, sin(x) ** 2), "mpmath")
    expected = float(mpmath.quad(angle, [0, mpmath.pi / 2], method="gauss-legendre"))

    assert number(solve(integrand.subs(point), 0, 1).value) == pytest.approx(expected)
    general = solve(integrand, 0, 1, a < 1)
    assert general.requires.subs(point)
    assert number(general.value.subs(point, simultaneous=True)) == pytest.approx(expected)


def test_a_pole_of_an_incomplete_gamma_function_is_a_case_of_its_own():
    integrand, point = (1 - exp(-x)) ** 2 * x ** (a - 3), dict.fromkeys((c, mu, s), 0) | {a: 1}

    assert number(solve(integrand, 0, 1).value.subs(a, 1)) == pytest.approx(quadrature(integrand, 0, 1, point))


def test_poles_too_many_to_list_are_excluded():
    outcome = solve((1 - exp(-x)) ** 5 * x ** (-a - 1), 0, oo)

    assert [bool(outcome.requires.subs(a, value)) for value in (2, S.Half)] == [False, True]
