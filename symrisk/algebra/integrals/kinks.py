"""Splits a range at kinks, jumps and poles, so that one smooth formula holds on each part."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cmp_to_key

import sympy as sp
from sympy import Basic, Expr, S, ceiling, exp, floor, log
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanFunction

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.gammas import as_gammas
from symrisk.algebra.integrals.crossings import crossings, sign_on
from symrisk.algebra.integrals.growth import SMOOTH
from symrisk.algebra.integrals.parts import is_count, same
from symrisk.algebra.integrals.span import Cut, NotReal, Span, Stuck, holds, sign_of

_REWRITTEN: dict[type, Callable[..., Expr]] = {
    sp.sinh: lambda u: (exp(u) - exp(-u)) / 2,
    sp.cosh: lambda u: (exp(u) + exp(-u)) / 2,
    sp.tanh: lambda u: (1 - exp(-2 * u)) / (1 + exp(-2 * u)),
    sp.sech: lambda u: 2 * exp(-u) / (1 + exp(-2 * u)),
    sp.tan: lambda u: sp.sin(u) / sp.cos(u),
    sp.atanh: lambda u: log((1 + u) / (1 - u)) / 2,
    sp.KroneckerDelta: lambda u, v: sp.Piecewise((1, sp.Eq(u, v)), (0, True)),
}
_ENTIRE = (sp.Add, sp.Mul, exp, sp.erf, sp.erfc, sp.sin, sp.cos, sp.atan, sp.asinh)


def smooth_parts(function: Expr, span: Span) -> Iterator[tuple[Expr, Span]]:
    check_deadline()
    try:
        formula = resolved(function, span)
    except Cut as cut:
        for part in span.split(cut.point):
            yield from smooth_parts(function, part)
    else:
        if formula != 0:
            yield formula, span


def resolved(expr: Expr, span: Span) -> Expr:
    """The one formula that ``expr`` is on the span. Raises ``Cut`` if there is a point at which it changes."""
    if not expr.args or not expr.has(span.x):
        return expr
    if isinstance(expr, sp.Piecewise):
        for value, condition in expr.args:
            if _is_true(condition, span):
                return resolved(value, span)
        raise NotReal
    if type(expr) in _REWRITTEN:
        return resolved(_REWRITTEN[type(expr)](*expr.args), span)
    if expr.is_Mul:
        return _product(expr, span)
    if not (expr.is_Add or expr.is_Pow or expr.is_Function or isinstance(expr, sp.Max | sp.Min)):
        raise Stuck
    args = [resolved(arg, span) if isinstance(arg, Expr) else arg for arg in expr.args]
    if not any(arg.has(span.x) for arg in args):
        return expr.func(*args)
    if isinstance(expr, sp.Abs):
        return -args[0] if _is_nonnegative(-args[0], span) else args[0]
    if isinstance(expr, sp.sign | sp.Heaviside):
        return expr.func(_sign(args[0], span), *args[1:])
    if isinstance(expr, sp.Max | sp.Min):
        best, direction = args[0], 1 if isinstance(expr, sp.Max) else -1
        for other in args[1:]:
            best = best if _is_nonnegative(direction * (best - other), span) else other
        return best
    if expr.is_Pow and args[0] == 0:
        return S.Zero ** _sign(args[1], span)
    rebuilt = expr if tuple(args) == expr.args else expr.func(*args)
    if rebuilt.func != expr.func:
        return resolved(rebuilt, span)
    return rebuilt if span.is_discrete or isinstance(rebuilt, _ENTIRE) else _without_poles(rebuilt, span)


def _product(expr: Expr, span: Span) -> Expr:
    """Indicators go first: where one is zero, the other factors need not even be real."""
    factors = []
    for factor in sorted(expr.args, key=lambda factor: not isinstance(factor, sp.Piecewise | sp.Heaviside)):
        factors.append(resolved(factor, span))
        if factors[-1] == 0:
            return S.Zero
    return expr if set(factors) == set(expr.args) else sp.Mul(*factors)


def _without_poles(expr: Expr, span: Span) -> Expr:
    """Check that a power or a function is real and smooth inside a span of reals."""
    if expr.is_Pow and expr.exp.has(span.x):
        if not (sign := sign_on(expr.base, span, unbroken=True)):
            raise Stuck
        if sign < 0:
            raise NotReal
        return exp(expr.exp * log(expr.base))
    if expr.is_Pow or isinstance(expr, log):
        if not (expr.is_Pow and is_count(expr.exp)):
            sign = sign_on(expr.args[0], span, unbroken=True)
            if sign == 0:
                raise Stuck
            if sign < 0 and not (expr.is_Pow and expr.exp.is_integer):
                raise NotReal
        return expr
    if isinstance(expr, sp.factorial | sp.binomial | sp.beta):
        return resolved(as_gammas(expr), span)
    argument = expr.args[-1]
    if not isinstance(expr, (*SMOOTH, sp.gamma, sp.besselk)):
        raise Stuck
    inside = 1 - argument**2 if isinstance(expr, sp.asin | sp.acos) else argument
    if sign_on(inside, span, unbroken=True) != 1 and not isinstance(expr, sp.Ei):
        raise Stuck
    return expr


def _is_true(condition: Basic, span: Span) -> bool:
    if not condition.has(span.x):
        return holds(condition, span.domain)
    if isinstance(condition, sp.And | sp.Or):
        return (all if isinstance(condition, sp.And) else any)(_is_true(part, span) for part in condition.args)
    if isinstance(condition, BooleanFunction) and (plain := condition.to_nnf(simplify=False)) != condition:
        return _is_true(plain, span)
    if not isinstance(condition, Relational):
        raise Stuck
    if (two_sided := _without_abs(condition, span)) is not None:
        return _is_true(two_sided, span)
    left, right = (resolved(side, span) for side in condition.args)
    if left.is_infinite or right.is_infinite:
        return bool(condition.func(*(side if side.is_infinite else S.Zero for side in (left, right))))
    gap, operator = left - right, condition.rel_op
    if not gap.has(span.x):
        return holds(condition.func(gap, 0), span.domain)
    if operator in ("==", "!="):
        is_zero = _sign(gap, span) == 0 if span.is_discrete else crossings(gap, span).sign == 0
        return is_zero == (operator == "==")
    return _is_nonnegative(gap if operator in (">=", "<") else -gap, span) == (operator in (">=", "<="))


def _without_abs(relation: Relational, span: Span) -> Basic | None:
    """|u| < c as two inequalities, so that the span is not cut where u vanishes."""
    if not isinstance(relation.lhs, sp.Abs):
        relation = relation.reversed
    size, level = relation.args
    if not isinstance(size, sp.Abs) or level.has(span.x) or relation.rel_op in ("==", "!="):
        return None
    (inner,), join = size.args, sp.And if relation.rel_op in ("<", "<=") else sp.Or
    return join(relation.func(inner, level), relation.func(-inner, level))


def _sign(expr: Expr, span: Span) -> int:
    if not span.is_discrete:
        return sign_on(expr, span)
    return -1 if not _is_nonnegative(expr, span) else 0 if _is_nonnegative(-expr, span) else 1


def _is_nonnegative(expr: Expr, span: Span) -> bool:
    if not expr.has(span.x):
        return holds(expr >= 0, span.domain)
    if not span.is_discrete:
        return sign_on(expr, span) >= 0
    sign, roots = crossings(expr, span)
    points = [(root, order < 0) for root, order in roots for _ in range(2 - order % 2)]

    def from_the_right(one: tuple[Expr, bool], other: tuple[Expr, bool]) -> int:
        return sign_of(other[0] - one[0], span.domain)

    points.sort(key=cmp_to_key(from_the_right))
    # From the right, pass each point that the span lies before. A zero belongs to the side that is positive.
    for root, is_pole in points if sign else ():
        closed = (span.goes_on or not same(root, span.upper)) if is_pole else sign == 1
        if span.side(ceiling(root) if closed else floor(root) + 1) == 1:
            break
        sign = -sign
    return sign >= 0
