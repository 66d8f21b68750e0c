"""sympy's own ``integrate`` and ``summation``, for what converges and fits no kernel. They are sometimes wrong."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import sympy as sp
from sympy import Basic, Expr, S, Symbol

from symrisk.algebra.deadline import seconds_left
from symrisk.algebra.guarded import guarded
from symrisk.algebra.integrals.parts import is_singular, spread
from symrisk.algebra.integrals.span import Found, Span, Stuck

#: The most that one call may take, in seconds and as a share of the time left.
_SECONDS, _SHARE = 2.0, 0.15
_UNFINISHED = (sp.Integral, sp.Sum, sp.meijerg, sp.exp_polar, sp.polar_lift, sp.RootSum, sp.AccumBounds, sp.Piecewise)
_ASSUMPTIONS = {
    frozenset({1}): "positive",
    frozenset({-1}): "negative",
    frozenset({0, 1}): "nonnegative",
    frozenset({0, -1}): "nonpositive",
}


def by_sympy(function: Expr, span: Span) -> Found:
    if not span.is_discrete and _is_hopeless(function, span.x):
        raise Stuck
    parts = (function, *span.ends)
    constants = dict.fromkeys(one for part in parts for one in _constants(part, span.x))
    names = {one: _named(f"c{place}", one, span) for place, one in enumerate(constants)}
    names[span.x] = Symbol("x", integer=True) if span.is_discrete else Symbol("x", real=True)
    integrand, lower, upper = (part.xreplace(names) for part in parts)
    answer = _asked(integrand, names[span.x], lower, upper, round(min(_SECONDS, _SHARE * seconds_left()), 1))
    if answer is None:
        raise Stuck
    value = span.domain.refine(answer.xreplace({name: one for one, name in names.items()}))
    if is_singular(value) or value.has(S.ImaginaryUnit, span.x) or value.atoms(*_UNFINISHED) - function.atoms(sp.Sum):
        raise Stuck
    return Found(value, ("computer algebra",))


def _is_hopeless(function: Expr, x: Symbol) -> bool:
    """sympy takes seconds to give up on an integral over the argument of Γ, or on one like ∫ exp(−x − 1/x) dx."""
    if any(one.has(x) for one in function.atoms(sp.gamma, sp.factorial, sp.binomial, sp.beta)):
        return True
    exponent = sp.Add(*(factor.exp for factor in sp.Mul.make_args(function) if isinstance(factor, sp.exp)))
    shapes = set(spread(exponent, x)) - {S.One}
    return len(shapes) > 1 and any(shape.is_Pow and shape.base == x and shape.exp.is_negative for shape in shapes)


@lru_cache(maxsize=256)
def _asked(function: Expr, x: Symbol, lower: Expr, upper: Expr, seconds: float) -> Expr | None:
    """The time is part of the key, so that a failure in a hurry is not held against a later question."""
    method = sp.summation if x.is_integer else sp.integrate
    return guarded(method, function, (x, lower, upper), seconds=seconds)


def _constants(expr: Basic, x: Symbol) -> Iterator[Expr]:
    if isinstance(expr, Symbol | sp.Indexed | sp.Sum | sp.Product):
        yield from () if expr == x else (expr,)
    else:
        for arg in expr.args:
            yield from _constants(arg, x)


def _named(name: str, constant: Expr, span: Span) -> Symbol:
    """A plain symbol that carries what is known of the sign, since sympy reads no other facts."""
    facts = {_ASSUMPTIONS.get(span.domain.signs(constant), "real"): True}
    return Symbol(name, **facts, **({"integer": True} if constant.is_integer else {}))
