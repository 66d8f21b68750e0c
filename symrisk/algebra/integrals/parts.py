"""Takes expressions apart in one variable, leaving whatever is free of it whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from math import comb

from sympy import Add, Basic, Expr, Indexed, Mul, Product, S, Sum, Symbol, exp, expand, expand_mul, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of, generators
from symrisk.algebra.powers import positive_factors

#: A sum raised to a higher power than this is not multiplied out.
HIGHEST_POWER = 12
#: The same for a polynomial, which no other method would take.
_HIGHEST_DEGREE = 400


def simple(expr: Expr) -> Expr:
    """``expr`` as a product of irreducible factors, so that equal rational functions are written alike."""
    if not expr.has(Add) or expr.has(S.Infinity, S.NegativeInfinity):
        return expr
    constant, factors = factors_of(expr)
    return Mul(constant, *(factor**power for factor, power in factors.items()))


def flat(exponent: Expr) -> Expr:
    """An exponent multiplied out, so that one which is a number shows as one."""
    exponent = expand_mul(exponent)
    if any(factor.is_Pow and factor.base.is_Add for term in Add.make_args(exponent) for factor in Mul.make_args(term)):
        return simple(exponent)
    return exponent


def vanishes(expr: Expr) -> bool:
    """Whether ``expr`` is zero by algebra alone."""
    if expr.is_Mul:
        return any(map(vanishes, expr.args))
    if not expr.is_Add:
        return expr is S.Zero
    parts = dict.fromkeys(generators(expr))
    if any(part.is_Pow or isinstance(part, exp | log) for part in parts):
        return expand(expr.as_numer_denom()[0]) == 0
    # A value other than zero at one point settles it, at a fraction of the cost of factoring.
    point = {part: Fraction(1009 + 7919 * place**2, 10007 + 2 * place) for place, part in enumerate(parts)}
    return _at(expr, point) == 0 and factors_of(expr)[0] == 0


def _at(expr: Expr, point: Mapping[Expr, Fraction]) -> Fraction:
    if expr in point:
        return point[expr]
    if expr.is_Rational:
        return Fraction(expr.p, expr.q)
    if expr.is_Pow:
        base = _at(expr.base, point)
        return base ** int(expr.exp) if base else base
    total = Fraction(int(expr.is_Mul))
    for arg in expr.args:
        total = total * _at(arg, point) if expr.is_Mul else total + _at(arg, point)
    return total


def same(left: Expr, right: Expr) -> bool:
    return left == right or (not is_endless(left) and not is_endless(right) and vanishes(left - right))


def is_endless(end: Expr) -> bool:
    return end is S.Infinity or end is S.NegativeInfinity


def is_singular(expr: Basic) -> bool:
    return expr.has(S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity)


def is_count(exponent: Expr) -> bool:
    """Whether this is one of the numbers 0, 1, 2, ..."""
    return bool(exponent.is_Integer and exponent.p >= 0)


def put(expr: Basic, symbol: Symbol, value: Expr) -> Basic:
    """``expr`` with ``value`` for ``symbol``. The data and their sums, which may carry a size, stay as they are."""
    if expr == symbol:
        return value
    if not expr.args or isinstance(expr, Indexed | Sum | Product):
        return expr
    args = tuple(put(arg, symbol, value) for arg in expr.args)
    return expr if args == expr.args else expr.func(*args)


def power(base: Expr, exponent: Expr, domain: Domain) -> Expr:
    """A positive ``base`` raised factor by factor, so that √(n/σ²) is √n/σ."""
    if exponent.is_Integer or base.is_Atom:
        return base**exponent
    return Mul(*(part ** (inner * exponent) for part, inner in positive_factors(base, domain.interior)))


def distance_to_the(distance: Expr, exponent: Expr, direction: int, domain: Domain) -> Expr:
    """A power of a distance that may be zero or infinite. ``direction`` is the sign of the exponent."""
    if distance in (0, S.Infinity):
        return S.Zero if (distance == 0) == (direction == 1) else S.Infinity
    return power(distance, exponent, domain)


def merged(product: Expr) -> Expr:
    """A product with the powers of each base collected."""
    exponents: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for factor in Mul.make_args(product):
        base, exponent = (factor, S.One) if factor.is_Rational else factor.as_base_exp()
        exponents[base] += exponent
    return Mul(*(base ** (e if e.is_Atom or base is S.Exp1 else flat(e)) for base, e in exponents.items()))


def spread(expr: Expr, x: Symbol, highest: int = HIGHEST_POWER) -> dict[Expr, Expr]:
    """``expr`` multiplied out in ``x``, as ``{part in x: its coefficient}`` with no zero coefficient."""
    if not expr.has(x):
        return {S.One: expr} if expr != 0 else {}
    if expr.is_Add:
        return _collected([pair for term in expr.args for pair in spread(term, x, highest).items()])
    if expr.is_Mul:
        total = {S.One: S.One}
        for factor in expr.args:
            total = _times(total, spread(factor, x, highest))
        return total
    if expr.is_Pow and not expr.exp.has(x):
        return _raised(spread(expr.base, x, highest), expr, x, highest)
    return {expr: S.One}


def _raised(base: dict[Expr, Expr], expr: Expr, x: Symbol, highest: int) -> dict[Expr, Expr]:
    exponent = expr.exp
    if len(base) == 1:
        ((part, coefficient),) = base.items()
        if exponent.is_Integer:
            return {part**exponent: coefficient**exponent}
        if x.is_positive and part.as_base_exp()[0] == x:
            return {x ** flat(part.as_base_exp()[1] * exponent): coefficient**exponent}
    if not is_count(exponent) or exponent > highest:
        return {expr: S.One}
    if len(base) == 2:
        ((u, a), (v, b)), m = base.items(), int(exponent)
        return _collected([(u**j * v ** (m - j), comb(m, j) * a**j * b ** (m - j)) for j in range(m + 1)])
    total = base
    for _ in range(exponent - 1):
        total = {part: expand_mul(coefficient) for part, coefficient in _times(total, base).items()}
    return total


def _times(left: dict[Expr, Expr], right: dict[Expr, Expr]) -> dict[Expr, Expr]:
    check_deadline()
    return _collected([(u * v, a * b) for u, a in left.items() for v, b in right.items()])


def _collected(pairs: list[tuple[Expr, Expr]]) -> dict[Expr, Expr]:
    groups: dict[Expr, list[Expr]] = defaultdict(list)
    for part, coefficient in pairs:
        groups[part].append(coefficient)
    totals = ((part, Add(*group), len(group)) for part, group in groups.items())
    return {part: total for part, total, count in totals if count == 1 or not vanishes(total)}


def monomials(expr: Expr, x: Symbol) -> dict[Expr, Expr] | None:
    """``{k: c}`` if ``expr`` is the sum of the terms c·xᵏ, for any exponents k."""
    pairs = []
    for part, coefficient in spread(expr, x, _HIGHEST_DEGREE).items():
        base, exponent = (x, S.Zero) if part == 1 else merged(part).as_base_exp() if part.is_Mul else part.as_base_exp()
        if base != x or exponent.has(x):
            return None
        pairs.append((exponent, coefficient))
    return _collected(pairs)


def coefficients(expr: Expr, x: Symbol) -> dict[int, Expr] | None:
    """``{degree: coefficient}`` if ``expr`` is a polynomial in ``x``."""
    found = monomials(expr, x) if is_rational(expr, x, polynomial=True) else None
    return None if found is None else {int(degree): coefficient for degree, coefficient in found.items()}


def is_rational(expr: Expr, x: Symbol, *, polynomial: bool = False) -> bool:
    if expr == x or not expr.has(x):
        return True
    if expr.is_Pow:
        whole = is_count(expr.exp) if polynomial else expr.exp.is_Integer
        return whole and is_rational(expr.base, x, polynomial=polynomial)
    return (expr.is_Add or expr.is_Mul) and all(is_rational(arg, x, polynomial=polynomial) for arg in expr.args)


def distributed(expr: Expr, x: Symbol) -> list[Expr]:
    """``expr`` as a sum of products. A factor that is rational in ``x`` is not multiplied out."""
    return [rational * rest for rest, rational in _by_rest(expr, x).items()]


def _by_rest(expr: Expr, x: Symbol) -> dict[Expr, Expr]:
    if is_rational(expr, x):
        return {S.One: expr}
    if expr.is_Add:
        return _collected([pair for term in expr.args for pair in _by_rest(term, x).items()])
    factors = expr.args if expr.is_Mul else ()
    if expr.is_Pow and expr.base.is_Add and is_count(expr.exp) and expr.exp <= HIGHEST_POWER:
        factors = (expr.base,) * int(expr.exp)
    total = {S.One: S.One}
    for factor in factors:
        total = _times(total, _by_rest(factor, x))
    return total if factors else {expr: S.One}


def line_of(expr: Expr, x: Symbol) -> tuple[Expr, Expr]:
    """The slope and the intercept of what is known to be a line."""
    line = linear_parts(expr, x)
    assert line is not None
    return line


def split_constant(product: Expr, x: Symbol) -> tuple[Expr, Expr]:
    """The factors free of ``x``, and the others."""
    factors = Mul.make_args(product)
    return Mul(*(one for one in factors if not one.has(x))), Mul(*(one for one in factors if one.has(x)))
