"""Unbiased estimation where a parameter is an end of the support."""

from __future__ import annotations

from sympy import Abs, Expr, Heaviside, Max, Min, Piecewise, S, Symbol, ceiling, floor, piecewise_fold, sign
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.limits import Side, limit
from symrisk.algebra.monotony import without
from symrisk.algebra.powers import merge_powers
from symrisk.inference.ranges import range_of
from symrisk.inference.unbiased.inversion import NoneFound, Unbiased
from symrisk.model.atoms import substitute


def for_edge(wanted: Expr, end: Symbol, side: int, mass: Expr, domain: Domain) -> Unbiased:
    """The function h, written in ``end``, of the extreme draw whose mean is ``wanted``.

    That draw is no further out than y with probability mass(y)/mass(end). So ∫ h d(mass) = wanted·mass, and
    differentiating gives h.
    """
    allowed = range_of(end, domain.facts, domain)
    if allowed is None or any(part.has(end) for part in wanted.atoms(Heaviside, sign, floor, ceiling)):
        raise NoneFound
    others = without(end, domain)
    far = allowed.ends(others)[0 if side > 0 else 1]
    if end.is_integer:
        before = {end: end - side}
        if far.is_infinite or substitute(wanted, {end: far - side}).has(S.NaN, S.ComplexInfinity):
            raise NoneFound
        return Unbiased((wanted * mass - substitute(wanted * mass, before)) / (mass - substitute(mass, before)))
    reach = cancelled(merge_powers(mass / mass.diff(end), domain))
    if any(part.has(end) for part in wanted.atoms(Abs, Max, Min)):
        wanted = piecewise_fold(wanted.rewrite(Piecewise))
    value = wanted + reach * wanted.diff(end)
    return Unbiased(piecewise_fold(value), _vanishes_far_off(wanted, reach, end, far, "+" if side > 0 else "-", others))


def _vanishes_far_off(wanted: Expr, reach: Expr, end: Symbol, far: Expr, side: Side, domain: Domain) -> Boolean:
    """When wanted·mass tends to zero as the support shrinks to nothing."""
    level = limit(wanted, end, far, domain, side)
    if level is not None and not level.is_infinite:
        return S.true
    order = limit(cancelled(merge_powers(reach * wanted.diff(end) / wanted, domain)), end, far, domain, side)
    if order is None:
        raise NoneFound
    return order > -1
