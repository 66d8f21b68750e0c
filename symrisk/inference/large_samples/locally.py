"""A statistic's formula near the limits of its parts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import sympy as sp
from sympy import And, Expr, Ne, S, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.limits import limit
from symrisk.algebra.powers import merge_powers
from symrisk.model.atoms import substitute

JUMPS = (
    sp.Piecewise,
    sp.sign,
    sp.Heaviside,
    sp.floor,
    sp.ceiling,
    sp.frac,
    sp.Mod,
    sp.arg,
    sp.atan2,
    sp.acot,
    sp.KroneckerDelta,
)
_KINKS = (*JUMPS, sp.Abs, sp.Max, sp.Min)


def where_defined(target: Expr, domain: Domain) -> Domain:
    """The part of the domain at which ``target`` has a finite value."""
    return domain.given(*(size > 0 if domain.is_nonnegative(size) else Ne(size, 0) for size in poles(target)))


def settled_formula(formula: Expr, sizes: list[Symbol], limits: Mapping[Symbol, Expr], domain: Domain) -> Expr | None:
    """The limit of ``formula`` as the sample grows, for all values of the parts near ``limits``; or ``None``."""
    near = domain.given(*_strict_signs(formula, sizes, limits, domain))
    formula = near.refine(formula)
    if formula.has(*sizes):
        formula = merge_powers(cancelled(formula), near.interior)
    moving = [size for size in sizes if formula.has_free(size)]
    if len(moving) > 1:
        return None
    value = limit(formula, moving[0], S.Infinity, near.interior) if moving else formula
    return None if value is None else near.refine(value)


def continuous_if(formula: Expr, limits: Mapping[Symbol, Expr], domain: Domain, *, smooth: bool = False) -> Boolean:
    """When ``formula`` is continuous at ``limits``; with ``smooth``, when it is differentiable there."""
    if any(part.has(*limits) for part in formula.atoms(*(_KINKS if smooth else JUMPS))):
        return S.false
    roots = [part.base for part in formula.atoms(sp.Pow) if smooth and not part.exp.is_integer]
    roots += [1 - part.args[0] ** 2 for part in formula.atoms(sp.asin, sp.acos, sp.atanh) if smooth]
    values = [cancelled(substitute(size, limits)) for size in (*poles(formula), *roots) if size.has(*limits)]
    if any(value.has(S.NaN, S.ComplexInfinity) or domain.interior.is_zero(value) for value in values):
        return S.false
    return And(*(Ne(value, 0) for value in values if not domain.interior.is_nonzero(value)))


def clear_of_poles(formula: Expr, sizes: list[Symbol], limits: Mapping[Symbol, Expr], domain: Domain) -> Boolean:
    """When no divisor vanishes at ``limits``. Where one does, a term such as 1/(n X̄²) does not die out."""
    divisors = (part for part in poles(formula) if formula.has(*sizes) and not part.has(*sizes))
    finite = {name: value for name, value in limits.items() if not value.is_infinite}
    values = (cancelled(substitute(part, finite)) for part in divisors if part.has(*finite))
    return And(*(Ne(value, 0) for value in values if not value.has(*limits) and not domain.interior.is_nonzero(value)))


def poles(expr: Expr) -> Iterator[Expr]:
    """The factors at whose zeros ``expr`` may be unbounded."""
    bases = [part.base for part in expr.atoms(sp.Pow) if part.exp.is_negative]
    bases += [part.args[0] for part in expr.atoms(sp.log, sp.gamma, sp.loggamma)]
    bases += [sp.cos(part.args[0]) for part in expr.atoms(sp.tan, sp.sec)]
    bases += [sp.sin(part.args[0]) for part in expr.atoms(sp.cot, sp.csc)]
    for base in sorted(bases, key=sp.default_sort_key):
        yield from (factor for factor, power in factors_of(base)[1].items() if power > 0 and factor.free_symbols)


def _strict_signs(
    formula: Expr, sizes: list[Symbol], limits: Mapping[Symbol, Expr], domain: Domain
) -> Iterator[Boolean]:
    """A sign that is strict at the limits holds near them. One that picks a branch must be strict at the edges too."""
    branching = {one.lhs - one.rhs for one in formula.atoms(Relational)}
    branching |= {part.args[0] for part in formula.atoms(sp.sign, sp.Heaviside)}
    others = {*limits, *(1 - name for name in limits), *formula.atoms(sp.Add)}
    others |= {a - b for part in formula.atoms(sp.Max, sp.Min) for a in part.args for b in part.args}
    for size in sorted(branching | others, key=sp.default_sort_key):
        if size.has(*limits) and not size.has(*sizes) and not size.has(*_KINKS):
            value = substitute(size, limits)
            signs = (domain if branching else domain.interior).signs(
                value if value.has(S.Infinity) else cancelled(value)
            )
            if signs in ({1}, {-1}):
                yield min(signs) * size > 0
