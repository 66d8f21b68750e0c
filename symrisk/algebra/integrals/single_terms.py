"""Single terms of a sum, among them those at which the formula has a pole or the logarithm of zero."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy import Expr, Mul, S, Symbol, log

from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals.convergence import Divergence, toward
from symrisk.algebra.integrals.growth import Asymptotics, Growth, approaching
from symrisk.algebra.integrals.parts import is_count, is_singular
from symrisk.algebra.integrals.span import NotReal, Stuck

_MASSES = (sp.binomial, sp.factorial, sp.beta, sp.gamma)


def term_at(function: Expr, k: Symbol, point: Expr, sides: tuple[int, ...], domain: Domain) -> Expr | Divergence:
    """The term at ``point``, or else its limit from ``sides``: 0·log 0 is 0, and 1/0 is infinite."""
    value = function.xreplace({k: point})
    if value.has(S.ImaginaryUnit):
        raise NotReal
    if not is_singular(value):
        return value
    factors = [(factor, factor.xreplace({k: point})) for factor in Mul.make_args(function)]
    masses = {factor: at for factor, at in factors if _is_mass(factor, k) and not is_singular(at)}
    mass = Mul(*masses.values())
    if mass == 0:
        return S.Zero
    rest = Mul(*(factor for factor, _ in factors if factor not in masses))
    limits = {_limit(mass, rest.xreplace({k: approaching(point, side)}), domain) for side in sides}
    return limits.pop() if len(limits) == 1 else Divergence(S.false, S.false, S.false)


def _is_mass(factor: Expr, k: Symbol) -> bool:
    base = factor.as_base_exp()[0]
    return isinstance(base, _MASSES) or not base.has(k)


def _limit(mass: Expr, near: Expr, domain: Domain) -> Expr | Divergence:
    asymptotics = Asymptotics(domain)
    near = domain.refine(near)
    if not asymptotics.leading(near):
        return S.Zero
    top = asymptotics.dominant(near)
    order = asymptotics.compare(top, Growth(S.One), insist=True)
    if top.coefficient.has(S.ImaginaryUnit):
        raise Stuck
    return toward(mass * top.coefficient, domain) if order == 1 else mass * top.coefficient if order == 0 else S.Zero


def delicate_parts(expr: Expr, k: Symbol) -> Iterator[tuple[Expr, Expr | None]]:
    """The bases and the arguments of logarithms that need watching, each with its exponent if it has one."""
    if not expr.has(k):
        return
    if isinstance(expr, log):
        yield expr.args[0], None
    elif expr.is_Pow and expr.base.has(k) and not is_count(expr.exp) and not isinstance(expr.base, _MASSES):
        yield expr.base, expr.exp
    for arg in expr.args:
        yield from delicate_parts(arg, k)
