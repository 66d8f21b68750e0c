"""Each closed form is compared with the terms added up, at the smallest sizes and at the edges too."""

import mpmath
import pytest
import sympy as sp
from sympy import Abs, Eq, Max, Min, Piecewise, Rational, S, binomial, cos, exp, factorial, gamma, log, oo, sin

from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import tidy
from symrisk.algebra.gammas import as_gammas
from symrisk.algebra.integrals import summate
from symrisk.errors import NoClosedForm, UndefinedError

k, j = sp.symbols("k j", integer=True)
c, t, p = sp.symbols("c t p", real=True)
a, b, lam = sp.symbols("a b lam", positive=True)
n, m, r = sp.symbols("n m r", integer=True, positive=True)
CLOSED_UNIT, OPEN_UNIT = (p >= 0, p <= 1), (p > 0, p < 1)
bi = binomial(n, k) * p**k * (1 - p) ** (n - k)
po = exp(-lam) * lam**k / factorial(k)
ge = p * (1 - p) ** (k - 1)
nb = binomial(k + a - 1, k) * p**a * (1 - p) ** k
bb = binomial(n, k) * gamma(a + k) * gamma(b + n - k)
POINTS = [
    {n: 7, m: 3, r: 2, j: 2, p: "2/5", a: "7/2", b: "5/4", lam: "3/2", c: "7/3", t: "-1/2"},
    {n: 1, m: 1, r: 1, j: 0, p: "3/4", a: 1, b: 1, lam: 1, c: 0, t: 0},
    {n: 2, m: 5, r: 3, j: -1, p: "1/2", a: 2, b: 3, lam: 4, c: -2, t: "1/4"},
    {n: 4, m: 4, r: 4, j: 9, p: 1, a: 3, b: 2, lam: "1/3", c: 4, t: -1},
    {n: 3, m: 2, r: 2, j: 3, p: 0, a: "1/2", b: 2, lam: 2, c: 9, t: -1},
]


def step(condition):
    return Piecewise((1, condition), (0, True))


def solve(term, first, last, *facts):
    return summate(term, k, first, last, Domain(facts), last_resort=False)


def number(expr):
    plain = expr.replace(sp.betainc_regularized, lambda *args: sp.betainc(*args) / sp.beta(*args[:2]))
    return complex(plain.evalf(20))


def added_up(term, first, last, point):
    first, last, term = (S(part).subs(point) for part in (first, last, term))
    if last != oo:
        return number(sp.Add(*(term.subs(k, value) for value in range(first, last + 1))))
    function = sp.lambdify(k, term, "mpmath")
    head = mpmath.fsum(function(mpmath.mpf(value)) for value in range(first, 120))
    return complex(head + (mpmath.sumem(function, [120, mpmath.inf]) if abs(function(mpmath.mpf(120))) > 1e-18 else 0))


CLOSED = {
    "Faulhaber": ((k - c) ** 3, 1, n),
    "maximum of a discrete uniform sample": (k * ((k / n) ** m - ((k - 1) / n) ** m), 1, n),
    "its distance from a point": (Abs(k - c) * ((k / n) ** m - ((k - 1) / n) ** m), 1, n),
    "harmonic": (1 / (k + m), 1, n),
    "Hurwitz": (k * k ** (-a - 3), m, oo),
    "telescoping": (1 / (k * (k + 1) * (k + a)), 1, oo),
    "tails that cancel": (k ** (-a) - (k + 1) ** (-a), m, oo),
    "finite geometric": (k * c**k, 1, n),
    "discrete uniform mgf": (exp(t * k), 1, n),
    "distance to a free point": (Abs(k - c), 1, n),
    "log factorial": (log(k), 1, n),
    "geometric": (k**2 * ge, 1, oo, p > 0, p <= 1),
    "geometric reciprocal": (ge / k, 1, oo, p > 0, p <= 1),
    "geometric, capped": (Min(k, m) * ge, 1, oo, *OPEN_UNIT),
    "geometric cosine": (cos(k) * ge, 1, oo, *OPEN_UNIT),
    "binomial": (k**3 * bi, 0, n, *CLOSED_UNIT),
    "binomial mgf": (k * exp(t * k) * bi, 0, n, *CLOSED_UNIT),
    "binomial pgf": (c**k * bi, 0, n, *CLOSED_UNIT),
    "binomial reciprocal": (bi / (k + 1), 0, n, *CLOSED_UNIT),
    "binomial odds": (k / (n - k + 1) * bi, 0, n, *OPEN_UNIT),
    "binomial over k + a": (bi / (k + a), 0, n, *OPEN_UNIT),
    "binomial mean deviation": (Abs(k - n * p) * bi, 0, n, *CLOSED_UNIT),
    "binomial tail": (step(k >= j) * bi, 0, n, *OPEN_UNIT),
    "binomial sine": (sin(k) * bi, 0, n, *OPEN_UNIT),
    "alternating": ((-1) ** k * k * binomial(n, k), 0, n),
    "Poisson": (k**3 * po, 0, oo),
    "factorial moment": (sp.ff(k, m) * po, m, oo),
    "Poisson linex": ((exp(t * (k - lam)) - t * (k - lam) - 1) * po, 0, oo),
    "Poisson pgf": ((1 - 1 / n) ** (2 * k) * po, 0, oo),
    "Poisson reciprocal": (po / (k + 2), 0, oo),
    "Poisson over k + a": (po / (k + a), 0, oo),
    "Poisson sine": (sin(k) * po, 0, oo),
    "Poisson excess": (Max(k - c, 0) * po, 0, oo),
    "Poisson window": (step(Abs(k - lam) < b) * po, 0, oo),
    "Poisson point": ((step(Eq(k, j)) - c) ** 2 * po, 0, oo),
    "Poisson parity": (step(Eq(sp.Mod(k, 2), 0)) * po, 0, oo),
    "truncated Poisson": (k**2 * po, 1, oo),
    "equal Poisson counts": (po**2, 0, oo),
    "thinning": (binomial(k, m) * (1 - p) ** (k - m) * po, m, oo, *OPEN_UNIT),
    "negative binomial": (k**2 * nb, 0, oo, *OPEN_UNIT),
    "negative binomial reciprocal": (nb / (k + 1), 0, oo, *OPEN_UNIT),
    "negative binomial head": (k * nb, 0, m, *OPEN_UNIT),
    "unbiased for p": (r / (k - 1) * binomial(k - 1, r) * p ** (r + 1) * (1 - p) ** (k - r - 1), r + 1, oo, *OPEN_UNIT),
    "beta-binomial": (k**2 * bb, 0, n),
    "hypergeometric": (k**2 * binomial(m, k) * binomial(n, r - k), Max(0, r - n), Min(m, r), r <= m + n),
    "hockey stick": (k * binomial(k - 1, m - 1), m, m + n),
    "reversed hockey stick": (k * binomial(m + n - k, m - 1), 1, n + 1),
    "Yule": (k * gamma(k) / gamma(k + a + 4), 1, oo),
    "cosh": (lam ** (2 * k) / factorial(2 * k), 0, oo),
    "reciprocal away from zero": (Piecewise((0, Eq(k, 0)), (1 / k, True)), 0, n),
}


@pytest.mark.parametrize("name", CLOSED)
def test_closed_form_agrees_with_the_terms(name):
    term, first, last, *facts = CLOSED[name]
    outcome = solve(term, first, last, *facts)

    assert outcome.finite_if is S.true
    assert not outcome.value.has(k, sp.I, sp.Sum)
    points = [{symbol: Rational(value) for symbol, value in raw.items()} for raw in POINTS]
    valid = [point for point in points if sp.And(outcome.requires, *facts).subs(point)]
    assert len(valid) >= 2
    for point in valid:
        expected = added_up(term, first, last, point)
        assert number(outcome.value.subs(point, simultaneous=True)) == pytest.approx(expected, rel=1e-6, abs=1e-12)


def test_geometric_mgf_has_its_condition():
    outcome = solve(exp(t * k) * ge, 1, oo, *OPEN_UNIT)

    assert outcome.finite_if.subs({p: S.Half, t: log(2)}) is S.false
    assert outcome.finite_if.subs({p: S.Half, t: Rational(2, 3)}) is S.true
    assert outcome.otherwise == oo


def test_power_tail_has_its_condition():
    assert solve(k * k**-a, 1, oo).finite_if == (a > 2)


@pytest.mark.parametrize(
    ("term", "last", "value"),
    [
        (log(k) * po, oo, -oo),
        (po / k, oo, oo),
        ((p * log(p * n / k) + (1 - p) * log((1 - p) / (1 - k / n))) * bi, n, oo),
        (factorial(k) * nb, oo, oo),
    ],
)
def test_an_infinite_term_with_positive_mass_makes_the_sum_infinite(term, last, value):
    assert solve(term, 0, last, *OPEN_UNIT).value == value


def test_an_endless_sum_stops_with_its_binomial_coefficient():
    assert sp.expand(solve(k * bi, 0, oo, *OPEN_UNIT).value) == n * p


def test_zero_log_zero_is_zero():
    assert solve(k * log(k), 0, 2).value == 2 * log(2)


@pytest.mark.parametrize(("term", "last"), [((-1) ** k / (k + 1), oo), (log(k / (n - k)) * bi, n)])
def test_what_has_no_value_is_refused(term, last):
    with pytest.raises(UndefinedError):
        solve(term, 0, last, *OPEN_UNIT)


def test_no_closed_form_carries_the_sum():
    with pytest.raises(NoClosedForm) as caught:
        solve(sp.sqrt(k) * po, 0, oo)

    assert isinstance(caught.value.integral, sp.Sum)


def test_facts_that_contradict_each_other_do_not_make_a_sum_undefined():
    """A risk would then be taken for infinite."""
    top, trials, place = sp.symbols("top trials place", integer=True)
    impossible = Domain([top >= 0, top <= trials, S.false])
    with pytest.raises(NoClosedForm):
        summate(place * sp.binomial(trials, place) * 2**place, place, 0, top, impossible)


def test_the_formula_for_the_even_terms_may_have_a_pole_at_an_odd_one():
    term = Piecewise((1 / (k - 1), Eq(sp.Mod(k, 2), 0)), (0, True)) / 2**k

    assert number(solve(term, 1, oo).value) == pytest.approx(number(log(3) / 4))  # the series of atanh at 1/2
    assert solve(term, 1, 4).value == Rational(1, 4) + Rational(1, 48)


def test_odd_terms_that_fall_are_not_hidden_by_even_terms_that_rise_faster():
    with pytest.raises((NoClosedForm, UndefinedError)):
        solve(Piecewise((k, Eq(sp.Mod(k, 2), 0)), (-1, True)), 1, oo)


def test_a_pole_in_a_condition_is_approached_from_within_the_range():
    assert [solve(step(1 / k < 2), 0, last).value for last in (3, 30)] == [3, 30]
    assert solve(step(1 / k > -2), -30, 0).value == 30


def test_a_factorial_does_not_outgrow_a_power_of_zero():
    outcome = solve(factorial(k) * ge, 1, oo, p > 0, p <= 1)

    assert outcome.value == oo
    assert [outcome.requires.subs(p, value) for value in (S.Half, 1)] == [S.true, S.false]


def test_a_generating_function_is_infinite_beyond_its_radius_and_undefined_before_it():
    outcome = solve(t**k / 2**k, 1, oo)

    assert [outcome.otherwise.subs(t, value) for value in (3, -3)] == [oo, S.NaN]


@pytest.mark.parametrize("product", [sp.rf(-3, m), sp.rf(-n, m), binomial(-n, m)], ids=str)
def test_a_product_from_a_negative_integer_keeps_its_value_in_gamma_functions(product):
    for point in ({n: 3, m: 2}, {n: 2, m: 3}, {n: 1, m: 1}):
        assert as_gammas(product).subs(point) == product.subs(point)


@pytest.mark.parametrize(
    ("term", "first", "last"),
    [(binomial(m - 1, k) / factorial(k + 1), 1, n), (k * binomial(2, k) * binomial(m - 1, k), 0, n - 1)],
    ids=str,
)
def test_tidying_a_sum_brings_no_pole_of_a_gamma_function_into_the_domain(term, first, last):
    value = tidy(solve(term, first, last).value, Domain())

    for point in ({m: 1, n: 1}, {m: 1, n: 3}, {m: 3, n: 4}):
        assert number(value.xreplace(point)) == pytest.approx(added_up(term, first, last, point))
