import random

import pytest
from sympy import Abs, Max, Ne, Piecewise, Rational, Symbol, exp, gamma, log, pi, sqrt, symbols, true

from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.domain import Domain

n = Symbol("n", integer=True, positive=True)
a, b = symbols("a b", positive=True)
p = Symbol("p", nonnegative=True)
c = Symbol("c", real=True)
DOMAIN = Domain([p <= 1, b > a, n * a > 1])


@pytest.mark.parametrize(
    ("expr", "signs"),
    [
        (p * (1 - p), {0, 1}),
        (a + n * (1 - p), {1}),
        (1 / (3 * n) - 2 / ((n + 1) * (n + 2)), {0, 1}),  # false between n = 1 and n = 2
        (1 / (4 * n) - n / (4 * (n + sqrt(n)) ** 2), {1}),
        (n * b - 1, {1}),
        (1 - exp(-a), {1}),
        (sqrt(n + 1) - sqrt(n), {1}),
        (4 - pi + a, {1}),
        (Abs(c) - c, {0, 1}),
        (c**2 - 2 * c + 2, {1}),
        (log(a / b), {-1}),
        (gamma(a) * (a - b), {-1}),
        (b**n - a**n, {1}),
        (log(b) - log(a), {1}),
        (c - a, {-1, 0, 1}),
        (p - Rational(1, 2), {-1, 0, 1}),
    ],
)
def test_signs(expr, signs):
    assert DOMAIN.signs(expr) == signs


def test_no_proved_sign_is_contradicted_at_a_point():
    rng = random.Random(3)
    atoms = [n, a, b, p, c, 1 - p, b - a, n - 1, sqrt(n), exp(-a), c**2, Rational(1, 2), 1 / n, Abs(c), Max(c, p)]
    points = [
        {n: size, a: rate, b: rate + gap, p: chance, c: shift}
        for size, rate in ((1, Rational(11, 10)), (2, 7), (9, Rational(1, 8)))
        for gap, chance, shift in ((Rational(1, 50), 0, -3), (5, 1, 0), (1, Rational(2, 5), Rational(5, 4)))
    ]
    decided = 0
    for _ in range(60):
        expr = sum(rng.choice([1, 1, 2, -1]) * rng.choice(atoms) * rng.choice(atoms) for _ in range(rng.choice([2, 3])))
        signs = DOMAIN.signs(expr)
        decided += len(signs) < 3
        for point in points:
            value = expr.subs(point).evalf(30, chop=True)
            assert (1 if value > 0 else -1 if value < 0 else 0) in signs, (expr, point)
    assert decided > 10


def test_an_edge_belongs_to_the_domain_but_not_to_its_interior():
    assert DOMAIN.decide(p < 1) is None
    assert DOMAIN.interior.decide(p < 1) is True


def test_a_curved_fact_bounds_its_symbol():
    assert Domain([2 * c * (1 - c) >= 0]).proves(c <= 1)


def test_contradictory_facts_leave_nothing():
    assert Domain([c > 2, c < 1]).is_empty
    assert not Domain([c > 1, Ne(c, 2)]).is_empty


def test_refining_resolves_what_the_facts_decide():
    assert DOMAIN.refine(Abs(a - b) + Max(p, 1) + Piecewise((7, p > 2), (c, True))) == b - a + 1 + c


def test_conditions_lose_what_is_implied():
    assert tidy_condition((n - 1 > 0) & (n - 2 > 0) & (a / b < 3), DOMAIN) == (n >= 3)
    assert tidy_condition(n * b > 1, DOMAIN) is true


def test_one_bound_in_two_forms():
    edge = sqrt(2) * (log(3) + 1)
    span = Domain([c >= edge, c > edge.expand()]).numeric_bounds(c)

    assert span.lower_open and float(span.lower) == pytest.approx(float(edge))
