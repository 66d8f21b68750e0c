import random

import pytest
from sympy import Eq, Ne, Rational, Symbol, beta, digamma, exp, gamma, log, sqrt, symbols

from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.domain import Domain
from symrisk.algebra.forms import tidy

n = Symbol("n", integer=True, positive=True)
a, b = symbols("a b", positive=True)
p = Symbol("p", nonnegative=True)
DOMAIN = Domain([p <= 1])


@pytest.mark.parametrize(
    ("untidy", "textbook"),
    [
        (p / n - p**2 / n, p * (1 - p) / n),
        (-a * p * (p - 1) / n, a * p * (1 - p) / n),
        (a * (p - p**2) / n, a * p * (1 - p) / n),
        (2 * a**2 / (n**2 + 3 * n + 2), 2 * a**2 / ((n + 1) * (n + 2))),
        (beta(a + 1, b) / beta(a, b), a / (a + b)),
        (b**n * (1 / b) ** (n - 1), b),
        (digamma(n + 1) - digamma(n), 1 / n),
        (log(n * a) - log(a), log(n)),
        (gamma(n + 1) / gamma(n) - n, 0),
        (gamma((n * a + 1) / a), gamma(n + 1 / a)),
        (n * (2 / a**2 + 3 / a + 1), n * (a + 1) * (a + 2) / a**2),
        (b * (5 * a**2 - 8 * a + 4), b * (5 * a**2 - 8 * a + 4)),
        ((exp(a) - 1) * exp(-2 * a), exp(-a) * (1 - exp(-a))),
    ],
)
def test_textbook_forms(untidy, textbook):
    assert tidy(untidy, DOMAIN) == textbook


def test_a_factor_left_by_a_division_meets_its_twin():
    quotient = (((a + b) * (a + n)).expand() - b) / (a + b) + b / (a + b)
    assert tidy(quotient * (a + n), DOMAIN) == (a + n) ** 2


def test_a_positive_square_is_an_inequation():
    assert tidy_condition((a - b) ** 2 > 0, DOMAIN) == Ne(a, b)
    assert tidy_condition(-a * (a - b) ** 2 >= 0, DOMAIN) == Eq(a, b)


def test_a_preferred_denominator_is_kept():
    risk = n / (4 * (2 * n ** Rational(3, 2) + n**2 + n))
    assert tidy(risk, DOMAIN, [n + sqrt(n)]) == n / (4 * (n + sqrt(n)) ** 2)


def test_tidying_never_changes_a_value():
    rng = random.Random(5)
    atoms = [n, a, p, 1 - p, a + b, sqrt(n), n + sqrt(n), exp(-a), exp(a + b), gamma(a), gamma(a + 2), log(a * n)]
    atoms += [a**n, (1 - p) ** n, (a / b) ** (n - 1), sqrt(2), sqrt(a + b), a - b]
    point = {n: 3, a: Rational(7, 5), b: Rational(9, 4), p: Rational(2, 7)}
    for _ in range(25):
        terms = (rng.choice([1, -1, 2]) * rng.choice(atoms) * rng.choice(atoms) / rng.choice(atoms) for _ in range(3))
        expr = sum(terms) * rng.choice(atoms)
        assert abs((tidy(expr, DOMAIN, [n + sqrt(n)]).subs(point) - expr.subs(point)).evalf(30, chop=True)) < 1e-20, (
            expr
        )


def test_powers_are_not_parted_so_that_one_divides_by_zero_at_an_edge():
    m = Symbol("m", integer=True, positive=True)

    assert tidy(p ** (n - m) * (1 - p) ** m, DOMAIN).xreplace({p: 0, n: 3, m: 1}) == 0
