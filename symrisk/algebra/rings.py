"""Polynomial arithmetic on expressions, at the speed of sympy's sparse rings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from math import prod

from sympy import QQ, Expr, default_sort_key
from sympy.polys.rings import PolyElement, PolyRing


@lru_cache(maxsize=512)
def ring_in(*generators: Expr) -> PolyRing:
    """sympy compiles code for every new ring, so each is kept."""
    return PolyRing(generators, QQ)


def ring_of(exprs: Sequence[Expr], *first: Expr) -> tuple[PolyRing, Callable[[Expr], PolyElement]]:
    """A ring whose generators are all that is not a sum, a product or a power in ``exprs``, and the way into it."""
    found: set[Expr] = set()

    def split(expr: Expr) -> tuple[Expr, int]:
        whole = expr.is_Pow and expr.exp.is_Integer
        return (expr.base if expr.exp > 0 else 1 / expr.base, abs(int(expr.exp))) if whole else (expr, 1)

    def collect(expr: Expr) -> None:
        base, power = split(expr)
        if expr.is_Add or expr.is_Mul or power > 1:
            for part in expr.args if power == 1 else [base]:
                collect(part)
        elif not expr.is_Rational:
            found.add(expr)

    @cache
    def lift(expr: Expr) -> PolyElement:
        if expr.is_Rational:
            return ring.ground_new(QQ(expr.p, expr.q))
        if expr.is_Add or expr.is_Mul:
            parts = map(lift, expr.args)
            return sum(parts, ring.zero) if expr.is_Add else prod(parts, start=ring.one)
        base, power = split(expr)
        return lift(base) ** power if power > 1 else gens[expr]

    for expr in exprs:
        collect(expr)
    ring = ring_in(*first, *sorted(found - set(first), key=default_sort_key))
    gens = dict(zip(ring.symbols, ring.gens, strict=True))
    return ring, lift
