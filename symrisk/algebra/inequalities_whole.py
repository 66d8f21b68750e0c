"""Conditions on one integer. Real roots are only isolated, and the integers next to them are tested exactly."""

from __future__ import annotations

from itertools import groupby
from math import lcm

from sympy import Dummy, Expr, Poly, Pow, Rational, S, Symbol, ceiling, floor, sign
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Bounds
from symrisk.algebra.deadline import check_deadline


def whole_ranges(condition: Boolean, n: Symbol, span: Bounds) -> list[Bounds] | None:
    """The runs of integers in ``span`` that satisfy a condition which is rational in ``n`` or in a root of it."""
    degree = lcm(*(power.exp.q for power in condition.atoms(Pow) if power.base == n and power.exp.is_Rational))
    if condition.free_symbols != {n} or not n.is_integer or span.symbols or (degree > 1 and not n.is_nonnegative):
        return None
    root = Dummy(nonnegative=True) if degree > 1 else Dummy(real=True)
    polynomials: dict[Relational, Poly] = {}
    for relation in condition.atoms(Relational):
        top, bottom = (relation.lhs - relation.rhs).xreplace({n: root**degree}).as_numer_denom()
        polynomial = (top * bottom).as_poly(root)
        if polynomial is None or not (polynomial.domain.is_ZZ or polynomial.domain.is_QQ):
            return None
        polynomials[relation] = polynomial
    marks = {end for end in (span.lower, span.upper) if end.is_finite}
    for polynomial in polynomials.values():
        marks |= _integers_near_roots(polynomial, degree)
    near = {mark + step for mark in marks or {S.Zero} for step in (-1, 0, 1)}
    points = sorted(point for point in near if span.lower <= point <= span.upper)

    def is_true(point: Expr) -> bool:
        at = {root: point ** Rational(1, degree)}
        truths = {one: one.func(sign(poly.as_expr().xreplace(at)), 0) for one, poly in polynomials.items()}
        return bool(condition.xreplace(truths))

    runs = [list(run) for true, run in groupby(points, is_true) if true]
    ends = [
        (span.lower if run[0] == points[0] else run[0], span.upper if run[-1] == points[-1] else run[-1])
        for run in runs
    ]
    return [Bounds(first, last, bool(first.is_infinite), bool(last.is_infinite)) for first, last in ends]


def _integers_near_roots(polynomial: Poly, degree: int) -> set[Expr]:
    found: set[Expr] = set()
    simple = polynomial.sqf_part()
    for (low, high), _ in simple.intervals(inf=0 if degree > 1 else None) if polynomial.degree() > 0 else ():
        while high**degree - low**degree > 1:
            check_deadline()
            low, high = simple.refine_root(low, high, eps=(high - low) / 16)
        found |= {floor(low**degree), ceiling(low**degree), ceiling(high**degree)}
    return found
