"""Spells out the known moments from which the mean of a short polynomial in one variable was put together."""

from __future__ import annotations

from typing import TypeVar

from sympy import Add, Expr, Indexed, Product, S, Sum, Symbol

from symrisk.model.atoms import data_in, substitute
from symrisk.model.data import Observation
from symrisk.model.families import Family
from symrisk.probability.context import Context
from symrisk.probability.single import expect_under
from symrisk.steps import Step, say

Found = TypeVar("Found")

_HIGHEST_DEGREE = 4


def moments_in(mean: Step, g: Expr, family: Family, x: Symbol, shown: Expr, context: Context) -> dict[int, Step]:
    """The step that cites each power of x in ``g``, if its ``mean`` came from known moments and they are few."""
    orders = [order for order in _coefficients(g, x) if order] if mean.brief else []
    return {order: expect_under(family, x**order, x, context, shown).without_conditions() for order in orders}


def spelled_out(mean: Found, statistic: Expr, context: Context) -> Found | Step:
    """The cited mean of a polynomial in one observation, with the line that leads to it from the moments."""
    if not isinstance(mean, Step) or not mean.brief or len(data := data_in(statistic)) != 1:
        return mean
    (draw,) = data
    if not isinstance(draw, Observation) or statistic.as_base_exp()[0] == draw:
        return mean
    x = context.fresh("x t u", statistic, draw.family)
    constant, rest = substitute(statistic, {draw: x}).as_independent(x, as_Add=False)
    if not (moments := moments_in(mean, rest, draw.family, x, draw, context)):
        return mean
    terms = (c * (moments[order].subject if order else 1) for order, c in _coefficients(rest, x).items())
    through, uses = (constant * Add(*terms),), (*mean.uses, *moments.values())
    return mean.but(reason=say("By linearity of expectation,"), through=through, uses=uses, brief=False)


def of_one_draw(moment: Found, statistic: Expr) -> Found | Step:
    """The mean or variance of a function of one draw is that of any draw, and needs no rule for sums."""
    if not isinstance(moment, Step) or len(moment.uses) != 1 or statistic.is_Add or statistic.is_Mul:
        return moment
    (cited,), draws = moment.uses, statistic.atoms(Indexed)
    if len(draws) != 1 or statistic.has(Sum, Product) or not getattr(min(draws).base, "is_iid", False):
        return moment
    if type(cited.subject) is not type(moment.subject) or cited.value != moment.value:
        return moment
    if cited.subject == moment.subject:
        return moment.but(reason=cited.reason, through=cited.through, brief=cited.brief)
    return moment.but(reason=say("The draws have one law, so"), through=(), brief=True)


def _coefficients(g: Expr, x: Symbol) -> dict[int, Expr]:
    """Those that are not zero, by Taylor's formula; none unless ``g`` is a polynomial of low degree."""
    found = {}
    for order in range(_HIGHEST_DEGREE + 1 if g.is_polynomial(x) else 0):
        if (coefficient := g.xreplace({x: S.Zero})) != 0:
            found[order] = coefficient
        if not g.has(x):
            return found
        g = g.diff(x) / (order + 1)
    return {}
