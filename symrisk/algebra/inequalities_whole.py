"""Conditions on one integer. Real roots are only isolated, and the integers next to them are tested exactly."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import combinations, groupby
from math import lcm

from sympy import Basic, Dummy, Expr, Poly, Pow, Rational, S, Symbol, ceiling, floor, integer_nthroot, sign
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Bounds, sample_points
from symrisk.algebra.deadline import check_deadline


def whole_ranges(condition: Boolean, n: Symbol, span: Bounds) -> list[Bounds] | None:
    """The runs of integers in ``span`` that satisfy a condition which is rational in ``n`` or in a root of it."""
    degree = root_degree(condition, n)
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

    def is_true(point: Expr) -> bool:
        at = {root: point ** Rational(1, degree)}
        truths = {one: one.func(sign(poly.as_expr().xreplace(at)), 0) for one, poly in polynomials.items()}
        return bool(condition.xreplace(truths))

    return _runs(is_true, polynomials.values(), degree, span)


def root_degree(expr: Basic, n: Symbol) -> int:
    """The least d such that only whole powers of the d-th root of ``n`` occur."""
    return lcm(*(power.exp.q for power in expr.atoms(Pow) if power.base == n and power.exp.is_Rational))


def ranges_with_signs(
    function: Expr, x: Symbol, cell: Bounds, n: Symbol, span: Bounds, wanted: set[int]
) -> list[Bounds] | None:
    """The runs of ``n`` ≥ 0 at which a rational function of ``x`` and a root of ``n`` takes just the ``wanted`` signs
    on ``cell``, zero aside.

    The signs change with n only where a zero or a pole crosses an end, meets another, or goes off to infinity.
    """
    degree, root = root_degree(function, n), Dummy(nonnegative=True)
    top, bottom = function.xreplace({n: root**degree}).as_numer_denom()
    whole, ends = (top * bottom).as_poly(x, root), [end for end in (cell.lower, cell.upper) if end.is_finite]
    if whole is None or not (whole.domain.is_ZZ or whole.domain.is_QQ) or not all(end.is_Rational for end in ends):
        return None
    factors = [factor for factor, _ in whole.factor_list()[1]]
    moving = [factor for factor in factors if factor.degree(x) > 0]
    events = [
        *(Poly(factor.as_expr(), x).LC() for factor in factors),
        *(factor.eval(x, end) for factor in moving for end in ends),
        *(factor.discriminant() for factor in moving),
        *(one.resultant(other) for one, other in combinations(moving, 2)),
    ]
    critical = [Poly(event.as_expr(), root) for event in events if not event.is_zero]

    def is_true(point: Expr) -> bool | None:
        if (near := _rational_like_root(point, degree, critical)) is None:
            return None
        section = whole.eval(root, near)
        return {sign(section.eval(at)) for at in sample_points(section, cell, integer=False)} - {0} == wanted

    return _runs(is_true, critical, degree, span)


def _rational_like_root(point: Expr, degree: int, polynomials: list[Poly]) -> Rational | None:
    """A fraction with no zero of the polynomials between it and the root of ``point``."""
    for bits in range(0, 100, 8):
        whole, is_exact = integer_nthroot(int(point) << (bits * degree), degree)
        low, high = Rational(whole, 2**bits), Rational(whole + 1, 2**bits)
        if is_exact or not any(polynomial.intervals(inf=low, sup=high) for polynomial in polynomials):
            return low
    return None


def _runs(
    is_true: Callable[[Expr], bool | None], polynomials: Iterable[Poly], degree: int, span: Bounds
) -> list[Bounds] | None:
    """Where a test holds whose outcome changes only at zeros of polynomials in a root of the integer."""
    marks = {end for end in (span.lower, span.upper) if end.is_finite}
    for polynomial in polynomials:
        marks |= _integers_near_roots(polynomial, degree)
    near = {mark + step for mark in marks or {S.Zero} for step in (-1, 0, 1)}
    points = sorted(point for point in near if span.lower <= point <= span.upper)
    outcomes = {point: is_true(point) for point in points}
    if None in outcomes.values():
        return None
    runs = [list(run) for true, run in groupby(points, outcomes.get) if true]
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
