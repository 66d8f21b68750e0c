"""Factors a rational function of any generators, without ever multiplying out a denominator."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from sympy import QQ, Expr, Rational, S, default_sort_key
from sympy.polys.rings import PolyElement, PolyRing

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.rings import ring_in

#: A polynomial with more terms than this is only divided by factors already in sight.
_MOST_TERMS_TO_FACTOR = 120
#: A power above this is kept whole, as a generator.
_HIGHEST_POWER = 200

_Factored = tuple[Any, dict[PolyElement, int]]


@lru_cache(maxsize=4096)
def factors_of(expr: Expr) -> tuple[Rational, dict[Expr, int]]:
    """``(c, {f: k})`` with ``expr`` = c·∏ fᵏ. The result is shared, so do not change it."""
    if expr.is_Rational:
        return expr, {}
    ring = ring_in(*sorted(set(generators(expr)), key=default_sort_key))
    constant, factors = _factor(expr, ring, dict(zip(ring.symbols, ring.gens, strict=True)))
    if not constant:
        return S.Zero, {}
    return QQ.to_sympy(constant), collected((factor.as_expr(), power) for factor, power in factors.items())


def collected(powers: Iterable[tuple[Expr, int]]) -> dict[Expr, int]:
    """Different polynomials can be one expression, as (√2)² + x and 2 + x are."""
    total: dict[Expr, int] = {}
    for factor, power in powers:
        total[factor] = total.get(factor, 0) + power
    return {factor: power for factor, power in total.items() if power}


def generators(expr: Expr) -> Iterator[Expr]:
    """The parts in which ``expr`` is a rational function."""
    if expr.is_Add or expr.is_Mul:
        for arg in expr.args:
            yield from generators(arg)
    elif _is_whole_power(expr):
        yield from generators(expr.base)
    elif not expr.is_Rational:
        yield expr


def _is_whole_power(expr: Expr) -> bool:
    return expr.is_Pow and expr.exp.is_Integer and abs(expr.exp) <= _HIGHEST_POWER


def _factor(expr: Expr, ring: PolyRing, gens: dict[Expr, PolyElement]) -> _Factored:
    if expr.is_Rational:
        return QQ(expr.p, expr.q), {}
    if expr.is_Add:
        return _add([_factor(term, ring, gens) for term in expr.args], ring)
    if expr.is_Mul:
        constant, factors = QQ(1), dict[PolyElement, int]()
        for arg in expr.args:
            inner_constant, inner = _factor(arg, ring, gens)
            constant *= inner_constant
            for factor, power in inner.items():
                factors[factor] = factors.get(factor, 0) + power
        return constant, factors
    if _is_whole_power(expr):
        constant, factors = _factor(expr.base, ring, gens)
        return constant ** int(expr.exp), {factor: power * int(expr.exp) for factor, power in factors.items()}
    return QQ(1), {gens[expr]: 1}


def _add(terms: list[_Factored], ring: PolyRing) -> _Factored:
    terms = [term for term in terms if term[0]]
    seen = dict.fromkeys(factor for _, factors in terms for factor in factors)
    common = {factor: min(factors.get(factor, 0) for _, factors in terms) for factor in seen}
    total = ring.zero
    for constant, factors in terms:
        check_deadline()
        term = ring.ground_new(constant)
        for factor, shared in common.items():
            if power := factors.get(factor, 0) - shared:
                term *= factor**power
        total += term
    if not total:
        return QQ(0), {}
    for factor in seen:
        while common[factor] < 0 and len(factor) > 1 and not (division := divmod(total, factor))[1]:
            total, common[factor] = division[0], common[factor] + 1
    constant, irreducibles = _irreducible_factors(total)
    for factor, power in irreducibles:
        common[factor] = common.get(factor, 0) + power
    return constant, common


def _irreducible_factors(polynomial: PolyElement) -> tuple[Any, list[tuple[PolyElement, int]]]:
    ring = polynomial.ring
    lowest = tuple(map(min, zip(*polynomial, strict=True)))
    found = [(gen, power) for gen, power in zip(ring.gens, lowest, strict=True) if power]
    rest = polynomial.quo_term((lowest, QQ(1))) if found else polynomial
    if len(rest) == 1:
        return rest.LC, found
    parts = [(rest, 1)] if _is_plainly_irreducible(rest) else _split(rest)
    constant = rest.LC
    for part, power in parts:
        part = part.primitive()[1]
        part = -part if part.LC < 0 else part
        constant /= part.LC**power
        found.append((part.copy(), power))  # a quotient keeps the hash that it had before sympy filled it in
    return constant, found


def _is_plainly_irreducible(polynomial: PolyElement) -> bool:
    """With no monomial factor, a·x + b cannot split if a or b is a monomial."""
    return any(max(powers) == 1 and sum(powers) in (1, len(powers) - 1) for powers in zip(*polynomial, strict=True))


def _split(polynomial: PolyElement) -> list[tuple[PolyElement, int]]:
    ring = polynomial.ring
    for place, powers in enumerate(zip(*polynomial, strict=True)):
        # A factor of a·x + b that is free of x divides both a and b.
        if max(powers) == 1:
            slope, intercept = (polynomial.coeff_wrt(place, power) for power in (1, 0))
            smaller, rest, found = min(slope, intercept, key=len), polynomial, list[tuple[PolyElement, int]]()
            for factor, power in _irreducible_factors(smaller)[1]:
                for _ in range(power):
                    if len(factor) > 1 and not (division := divmod(rest, factor))[1]:
                        rest, found = division[0], [*found, (factor, 1)]
            return [*found, (rest, 1)]
    used = [symbol for symbol, powers in zip(ring.symbols, zip(*polynomial, strict=True), strict=True) if any(powers)]
    if len(polynomial) > _MOST_TERMS_TO_FACTOR:
        return [(polynomial, 1)]
    # sympy factors dense polynomials, whose cost grows with every unused variable.
    _, factors = polynomial.set_ring(ring_in(*used)).factor_list()
    return [(factor.set_ring(ring), power) for factor, power in factors]
