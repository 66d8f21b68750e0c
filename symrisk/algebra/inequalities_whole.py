"""Conditions on one integer. Real roots are only isolated, and the integers next to them are tested exactly."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import combinations, groupby
from math import lcm, prod

from sympy import Basic, Dummy, Expr, Poly, Pow, Rational, S, Symbol, ceiling, floor, integer_nthroot, log, sign
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Bounds
from symrisk.algebra.deadline import check_deadline

#: An irrational coefficient is enclosed to about this many digits.
_DIGITS = 15


def whole_ranges(condition: Boolean, n: Symbol, span: Bounds) -> list[Bounds] | None:
    """The runs of integers in ``span`` that satisfy a condition which is rational in ``n`` or in a root of it."""
    degree = root_degree(condition, n)
    if condition.free_symbols != {n} or not n.is_integer or span.symbols or (degree > 1 and not n.is_nonnegative):
        return None
    root = Dummy(nonnegative=True) if degree > 1 else Dummy(real=True)
    polynomials: dict[Relational, tuple[Poly, list[Poly]]] = {}
    for relation in condition.atoms(Relational):
        top, bottom = (relation.lhs - relation.rhs).xreplace({n: root**degree}).as_numer_denom()
        polynomial = (top * bottom).as_poly(root)
        if polynomial is None or not (fences := _fences(polynomial, span)):
            return None
        polynomials[relation] = polynomial, fences

    def is_true(point: Expr) -> bool | None:
        at, truths = {root: point ** Rational(1, degree)}, {}
        for relation, (polynomial, fences) in polynomials.items():
            signs = {sign(fence.as_expr().xreplace(at)) for fence in fences}
            if len(signs) > 1 and polynomial.as_expr().xreplace(at).expand() != 0:
                return None
            truths[relation] = relation.func(signs.pop() if len(signs) == 1 else S.Zero, 0)
        return bool(condition.xreplace(truths))

    return _runs(is_true, (fence for _, fences in polynomials.values() for fence in fences), degree, span)


def _fences(polynomial: Poly, span: Bounds) -> list[Poly]:
    """The polynomial if its coefficients are rational; else two such, just below and just above it, or none.

    Its first variable ranges over ``span``, and no other is negative.
    """
    if polynomial.domain.is_ZZ or polynomial.domain.is_QQ:
        return [polynomial]
    terms = dict(polynomial.terms())
    values = {powers: one.evalf(2 * _DIGITS, chop=True) for powers, one in terms.items() if not one.is_Rational}
    if span.lower < 0 or not all(value.is_Float for value in values.values()):
        return []
    moved = ({powers: _beside(value, side) for powers, value in values.items()} for side in (-1, 1))
    return [Poly(terms | one, *polynomial.gens) for one in moved]


def _beside(number: Expr, side: int) -> Expr:
    """A fraction just to one side of an irrational number."""
    if number.is_Rational or number.is_infinite:
        return number
    value = number.evalf(2 * _DIGITS)
    unit = S(10) ** (_DIGITS - int(log(abs(value)) / log(10.0)))
    return (int(value * unit) + 2 * side) / unit


def root_degree(expr: Basic, n: Symbol) -> int:
    """The least d such that only whole powers of the d-th root of ``n`` occur."""
    return lcm(*(power.exp.q for power in expr.atoms(Pow) if power.base == n and power.exp.is_Rational))


def positive_ranges(function: Expr, x: Symbol, cell: Bounds, n: Symbol, span: Bounds) -> list[Bounds] | None:
    """The runs of ``n`` ≥ 0 at which a rational function of ``x`` and a root of ``n`` is somewhere positive on
    ``cell``, and nowhere negative."""
    degree, root = root_degree(function, n), Dummy(nonnegative=True)
    top, bottom = function.xreplace({n: root**degree}).as_numer_denom()
    if (whole := (top * bottom).as_poly(x, root)) is None or not (fences := _fences(whole, cell)):
        return None
    # The truth lies between that for the lower fence on a wider cell, and that for the upper fence on a narrower one.
    wide, narrow = (Bounds(_beside(cell.lower, -side), _beside(cell.upper, side)) for side in (1, -1))
    if narrow.lower >= narrow.upper:
        return None
    found = [_positive_runs(*pair, degree, span) for pair in dict.fromkeys([(fences[0], wide), (fences[-1], narrow)])]
    return found[0] if found[0] == found[-1] else None


def _positive_runs(whole: Poly, cell: Bounds, degree: int, span: Bounds) -> list[Bounds] | None:
    """The signs change with n only where a zero crosses an end, meets another, or goes off to infinity."""
    (x, root), ends = whole.gens, [end for end in (cell.lower, cell.upper) if end.is_finite]
    factors = [factor for factor, _ in whole.factor_list()[1]]
    moving = [factor for factor in factors if factor.degree(x) > 0]
    events = [
        *(Poly(factor.as_expr(), x).LC() for factor in factors),
        *(factor.eval(x, end) for factor in moving for end in ends),
        *(factor.discriminant() for factor in moving),
        *(one.resultant(other) for one, other in combinations(moving, 2)),
    ]
    critical = [Poly(event.as_expr(), root) for event in events if not event.is_zero]
    limits = [end if end.is_finite else None for end in (cell.lower, cell.upper)]
    inner = sum(ends) / 2 if len(ends) == 2 else sum(ends) + (1 if cell.lower.is_finite else -1)

    def is_true(point: Expr) -> bool | None:
        if (near := _rational_like_root(point, degree, critical)) is None:
            return None
        constant, parts = whole.eval(root, near).sqf_list()
        odd = prod((part for part, times in parts if times % 2), start=Poly(constant, x))
        if odd.is_zero or odd.count_roots(*limits) > sum(odd.eval(end) == 0 for end in ends):
            return False
        return bool(odd.eval(inner) > 0)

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
