"""Conditional expectations that follow from the symmetry of the draws alone."""

from __future__ import annotations

from sympy import Add, Expr, Indexed, S, Sum

from symrisk.algebra.integrals import integrate
from symrisk.inference.joint import Draw
from symrisk.inference.separation import depends, separated
from symrisk.inference.sufficiency import Reduction
from symrisk.inference.summaries import in_statistics, with_means
from symrisk.model.atoms import DataSymbol, Datum, has_data, sources_of, substitute
from symrisk.model.data import Sample, SampleMean, SampleVariance
from symrisk.probability.context import Context
from symrisk.steps import Text, say


def is_function_of(statistic: Expr, found: Reduction) -> bool:
    """Whether ``statistic`` is written in the sufficient statistic alone."""
    known = {with_means(one).as_independent(DataSymbol, as_Add=False)[1] for one in found.statistics}
    for variance in (statistic := with_means(statistic)).atoms(SampleVariance):
        if {variance.source.mean(), variance.source.sum(lambda x: x**2)} <= known:
            known.add(variance)
    # The mean or an extreme of one draw is that draw.
    lone = (one for one in sources_of(statistic) if isinstance(one, Sample) and one.size == 1)
    told = {one for one in lone if not known.isdisjoint((one.mean(), one.min(), one.max()))}
    return told >= set(sources_of(statistic)) or not _has_other_data(statistic, known)


def _has_other_data(expr: Expr, known: set[Expr]) -> bool:
    return expr not in known and (isinstance(expr, Datum) or any(_has_other_data(arg, known) for arg in expr.args))


def by_symmetry(statistic: Expr, found: Reduction, context: Context) -> tuple[Expr, Text] | None:
    """E[statistic | sufficient statistic], for a sum of functions of one draw each from one sample."""
    (sample, *others) = context.problem.sources
    if others or not isinstance(sample, Sample) or not sample.is_iid:
        return None
    draw = Draw(sample, context)
    if (term := _as_one_draw(statistic, draw)) is None:
        return None
    parts = separated(term, draw.varying, (), draw.domain)
    averaged = Add(*(weight * draw.total(part) / sample.size for part, weight in parts.items()))
    if is_function_of(averaged, found):
        reason = "Given it the draws are exchangeable, so each has the conditional mean of their average:"
        return in_statistics(averaged, context), say(reason)
    if set(found.statistics) != {sample.min(), sample.max()} or not sample.family.is_continuous:
        return None
    low, high = sample.min(), sample.max()
    known = context.knowing_data(low, high).domain.given(high > low)
    shape = draw.formula.as_independent(draw.x, as_Add=False)[1]
    if depends(shape, found.parameters):
        return None
    top, bottom = (integrate(factor * shape, draw.x, low, high, known) for factor in (term, S.One))
    if not all(one.trusted and known.proves(one.requires & one.finite_if) for one in (top, bottom)):
        return None
    at_ends = substitute(term, {draw.x: low}) + substitute(term, {draw.x: high})
    value = (at_ends + (sample.size - 2) * top.value / bottom.value) / sample.size
    reason = (
        "Given them, a draw is the smallest or the largest with probability {} each, and otherwise follows the "
        "density between them:"
    )
    return in_statistics(value, context), say(reason, 1 / sample.size)


def _as_one_draw(statistic: Expr, draw: Draw) -> Expr | None:
    """A function of the draw ``x`` with the same conditional mean, given any symmetric statistic."""
    if not has_data(statistic):
        return statistic
    if isinstance(statistic, SampleMean):
        return draw.x
    if statistic.is_Add:
        terms = [_as_one_draw(term, draw) for term in statistic.args]
        return None if None in terms else Add(*terms)
    constant, varying = statistic.as_independent(DataSymbol, as_Add=False)
    if constant != 1:
        return None if (inner := _as_one_draw(varying, draw)) is None else constant * inner
    count = S.One
    if isinstance(statistic, Sum) and len(statistic.limits) == 1:
        ((index, first, last),), statistic = statistic.limits, statistic.function
        count = last - first + 1
        if substitute(statistic, {Indexed(draw.source, index): draw.x}).has(index):
            return None
    draws = {one for one in statistic.atoms(Indexed) if one.base == draw.source}
    term = substitute(statistic, dict.fromkeys(draws, draw.x))
    return None if len(draws) != 1 or statistic.has(Sum) or has_data(term) else count * term
