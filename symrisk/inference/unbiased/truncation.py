"""Unbiased estimation where a parameter is an end of the support."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import (
    Abs,
    And,
    Eq,
    Expr,
    Max,
    Min,
    Piecewise,
    S,
    Symbol,
    cos,
    piecewise_fold,
    sin,
)
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import cancelled, is_defined
from symrisk.algebra.domain import Domain
from symrisk.algebra.limits import Side, limit
from symrisk.algebra.monotony import without
from symrisk.algebra.powers import merge_powers
from symrisk.inference.large_samples.locally import JUMPS, poles
from symrisk.inference.ranges import range_of
from symrisk.inference.sufficiency import Edge
from symrisk.inference.symbols import function_of
from symrisk.inference.unbiased.inversion import NoneFound, Unbiased
from symrisk.model.atoms import substitute
from symrisk.probability.context import Context
from symrisk.steps import Probability, Ratio, Step, say


def for_edge(wanted: Expr, edge: Edge, mass: Expr, domain: Domain) -> Unbiased:
    """The function h, written in ``end``, of the extreme draw whose mean is ``wanted``.

    That draw is no further out than y with probability mass(y)/mass(end). So ∫ h d(mass) = wanted·mass, and
    differentiating gives h.
    """
    end, side = edge.end, edge.side
    allowed = range_of(end, domain.facts, domain)
    if allowed is None or not _is_continuous(wanted, end, domain):
        raise NoneFound
    others = without(end, domain)
    far = allowed.ends(others)[0 if side > 0 else 1]
    is_stopped = edge.stop is not None
    if is_stopped and (edge.stop != far or not is_defined(substitute(wanted, {end: far}))):
        raise NoneFound
    if end.is_integer:
        if far.is_infinite:
            raise NoneFound
        before = {end: end - side}
        value = (wanted * mass - substitute(wanted * mass, before)) / (mass - substitute(mass, before))
        if is_stopped or (is_defined(substitute(wanted, past := {end: far - side})) and substitute(mass, past) == 0):
            return Unbiased(value)
        if not is_defined(first := substitute(wanted, {end: far})):
            raise NoneFound
        # At the first value of the end the statistic is constant, and there is no difference to take.
        return Unbiased(Piecewise((first, Eq(end, far)), (value, True)))
    reach = cancelled(merge_powers(mass / mass.diff(end), domain))
    if any(part.has(end) for part in wanted.atoms(Abs, Max, Min)):
        wanted = piecewise_fold(wanted.rewrite(Piecewise))
    needs = S.true if is_stopped else _vanishes_far_off(wanted, reach, end, far, "+" if side > 0 else "-", others)
    return Unbiased(piecewise_fold(wanted + reach * wanted.diff(end)), needs)


def _is_continuous(wanted: Expr, end: Symbol, domain: Domain) -> bool:
    """A mean moves continuously with the end, so the derivative of a target with a jump or a pole does not give it."""
    if any(part.has(end) for part in wanted.atoms(*JUMPS) if not part.is_Piecewise):
        return False
    # A target in cases is here the mean of an estimator, and so continuous.
    return wanted.has(Piecewise) or all(domain.is_nonzero(size) for size in poles(wanted) if size.has(end))


def with_stop(edge: Edge, wanted: Expr, beyond: Expr, working: Step) -> tuple[Expr, Step]:
    """The estimator at an end that the parameter space stops, from its formula ``beyond`` that point."""
    there = substitute(wanted, {edge.end: edge.stop})
    within = edge.extreme <= edge.stop if edge.side > 0 else edge.extreme >= edge.stop
    remark = say(
        "beyond {}. Where {} the statistic is always {}, so there the function must be {}.",
        edge.stop,
        Eq(edge.end, edge.stop, evaluate=False),
        edge.stop,
        there,
    )
    return Piecewise((there, within), (beyond, True)), working.but(remark=remark)


def edge_working(edges: Sequence[Edge], mass: Expr, wanted: Expr, value: Expr, context: Context) -> Step:
    """The law of the extremes, and the function h that ``for_edge`` finds from it."""
    letters: dict[Expr, Symbol] = {}
    for edge in edges:
        letters[edge.end] = context.fresh("y z u w", *letters.values())
    within = And(
        *(
            (edge.extreme <= y if edge.side > 0 else edge.extreme >= y)
            for edge, y in zip(edges, letters.values(), strict=True)
        )
    )
    law = Step(Probability(within), Ratio(substitute(mass, letters), mass), say("Inside the support,"))
    h = function_of(context.fresh("h g").name, list(letters.values()))
    move = "taking differences" if edges[0].end.is_integer else "differentiating"
    reason = say(
        f"Setting the mean of {{}} under this law equal to {{}}, multiplying by {{}} and {move} gives", h, wanted, mass
    )
    return Step(h, substitute(value, letters), reason, uses=(law,))


def _vanishes_far_off(wanted: Expr, reach: Expr, end: Symbol, far: Expr, side: Side, domain: Domain) -> Boolean:
    """When wanted·mass tends to zero as the support shrinks to nothing."""
    if any(wave.has(end) for wave in wanted.atoms(sin, cos)):
        # A ripple that dies out may still be so steep that the function found has no mean.
        steepness = limit(reach * wanted.diff(end), end, far, domain, side)
        if steepness is None or steepness.is_infinite:
            raise NoneFound
    level = limit(wanted, end, far, domain, side)
    if level is not None and not level.is_infinite:
        return S.true
    order = limit(cancelled(merge_powers(reach * wanted.diff(end) / wanted, domain)), end, far, domain, side)
    if order is None:
        raise NoneFound
    return order > -1
