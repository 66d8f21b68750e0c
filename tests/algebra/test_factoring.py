import random

import pytest
from sympy import Add, Mul, Rational, cancel, expand, factor_list, symbols

from symrisk.algebra.factoring import factors_of
from symrisk.algebra.rings import ring_of

x, y, z = symbols("x y z")


def random_polynomial(rng):
    def term():
        return Rational(rng.randint(-4, 4) or 1, rng.choice([1, 1, 2, 3])) * Mul(*rng.choices([1, x, y, z], k=2))

    return Add(*(term() for _ in range(rng.randint(2, 3)))) or x + 1


@pytest.mark.parametrize("seed", range(12))
def test_ring_arithmetic_agrees_with_expanding(seed):
    rng = random.Random(seed)
    a, b, c = (random_polynomial(rng) for _ in range(3))
    _, lift = ring_of([a, b, c])
    assert (lift(a) * lift(b) ** 3 + lift(c)).as_expr() == expand(a * b**3 + c)
    scale, divisor = lift(b).primitive()
    assert (lift(a) * lift(b)).quotient(divisor).as_expr() == expand(a * scale)
    assert (lift(a) * lift(b) + divisor.ring.one).quotient(divisor) is None or b.is_number


def test_division_borrows_no_power_from_another_variable():
    _, lift = ring_of([x, y])
    assert lift(x**2).quotient(lift(x * y)) is None
    assert lift(x + 1).quotient(lift(y + 1)) is None


@pytest.mark.parametrize("seed", range(25))
def test_factors_multiply_back_and_are_irreducible(seed):
    rng = random.Random(seed)
    a, b, c = (random_polynomial(rng) for _ in range(3))
    expr = rng.choice([expand(a * b), expand(a**2 * b), a / b + c, expand(a * b) / expand(b * c), a * b + a * c])
    constant, factors = factors_of(expr)
    assert cancel(constant * Mul(*(factor**power for factor, power in factors.items())) - expr) == 0
    assert all([power for _, power in factor_list(factor)[1]] == [1] for factor in factors)
