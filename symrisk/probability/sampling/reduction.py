"""Writes a statistic or an event in independent variables of known law, and in as few as the theorems allow."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from typing import Any

from sympy import And, Basic, Eq, Indexed, Ne, S, Sum
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name, linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.outcome import diverges
from symrisk.errors import SymriskError
from symrisk.model.atoms import data_in, remodel, sources_of, substitute
from symrisk.model.data import Median, OrderStatistic, Sample
from symrisk.probability.context import Context
from symrisk.probability.sampling.cancelling import collected, simplified
from symrisk.probability.sampling.combinations import merge_once
from symrisk.probability.sampling.order import separate_order_statistics
from symrisk.probability.sampling.ranked_sums import ranked_sums, without_ranked_sums
from symrisk.probability.sampling.rounding import rounded
from symrisk.probability.sampling.small_samples import by_differences, spelled_out
from symrisk.probability.sampling.sums import separate_sums
from symrisk.probability.sampling.variables import (
    Rewriting,
    law_of_draw,
    leaves,
    leaves_from,
    variable_for,
    with_leaves,
    with_valid,
)
from symrisk.probability.working import restated
from symrisk.steps import Step, say

Derive = Callable[[Basic, Context], Step]


def separated(expr: Basic, context: Context) -> Rewriting:
    """``expr`` with each sample's statistics written in independent variables, as far as that can be done."""

    def derive() -> Rewriting:
        rewriting = Rewriting(_by_source(with_medians_defined(expr)))
        if ranked_sums(expr):
            return without_ranked_sums(rewriting.expr, context) or Rewriting(expr)
        for sample in sources_of(expr):
            if isinstance(sample, Sample):
                rewriting = rewriting.then(_separate(rewriting.expr, sample, context.given(rewriting.requires)))
        if rewriting.expr == expr:
            return rewriting
        inner = context.given(rewriting.requires)
        return rewriting.then(Rewriting(simplified(collected(rewriting.expr, inner), rewriting.laws, inner)))

    return context.once(("separated", expr), derive)


def reduced(expr: Basic, context: Context) -> Rewriting:
    """``expr`` separated, and then with its variables merged."""

    def derive() -> Rewriting:
        rewriting = separated(expr, context)
        if ranked_sums(expr) and not ranked_sums(rewriting.expr):
            rewriting = rewriting.then(separated(rewriting.expr, context))
        while (laws := rewriting.variables) and len(laws) > 1:
            if (merged := merge_once(rewriting.expr, laws, context.given(rewriting.requires))) is None:
                break
            rewriting = rewriting.then(merged)
            if rewriting.variables is None:
                rewriting = rewriting.then(separated(rewriting.expr, context.given(rewriting.requires)))
        return rewriting.then(rounded(rewriting, context) or rewriting)

    return context.once(("reduced", expr), derive)


def with_medians_defined(expr: Basic) -> Basic:
    medians = {one: one.definition() for one in data_in(expr) if isinstance(one, Median)}
    return substitute(expr, {one: value for one, value in medians.items() if value is not None})


def _by_source(expr: Basic) -> Basic:
    """Σ(Xᵢ − Yᵢ) as ΣXᵢ − ΣYᵢ."""
    mixed = (leaf for leaf in leaves(expr) if isinstance(leaf, Sum) and len(sources_of(leaf)) > 1)
    return substitute(expr, {leaf: leaf.expand(multinomial=False) for leaf in mixed})


def _separate(expr: Basic, sample: Sample, context: Context) -> Rewriting:
    if sample.size == 1:
        expr = spelled_out(expr, sample)
    rewriting, own = Rewriting(expr), leaves_from(sample, expr)
    if all(isinstance(leaf, Indexed) for leaf in own):
        distinct = And(*(Ne(a.indices[0], b.indices[0]) for a, b in combinations(own, 2)))
        return Rewriting(expr, laws={draw: law_of_draw(draw) for draw in own}, requires=_as_bounds(distinct, context))
    if not all(isinstance(leaf, OrderStatistic) for leaf in own):
        rewriting = separate_sums(expr, sample, context) or rewriting
        own = leaves_from(sample, rewriting.expr)
    if own and all(isinstance(leaf, OrderStatistic) for leaf in own):
        ordered = separate_order_statistics(rewriting.expr, sample, context.given(rewriting.requires))
        if ordered is None and sample.size == 2 and set(own) == {sample.min(), sample.max()}:
            ordered = _separate(by_differences(spelled_out(rewriting.expr, sample)), sample, context)
        return rewriting.then(ordered) if ordered else rewriting
    return rewriting


def _as_bounds(distinct: Boolean, context: Context) -> Boolean:
    """n ≠ 1 as n ≥ 2."""
    gaps = (one.lhs - one.rhs for one in conjuncts(distinct) if one is not S.true)
    signed = {gap: context.domain.signs(gap) for gap in gaps}
    facts = (gap > 0 if -1 not in signs else gap < 0 if 1 not in signs else Ne(gap, 0) for gap, signs in signed.items())
    return context.tidy_condition(And(*facts))


def rewritten(
    subject: Basic, rewriting: Rewriting | None, under: Callable[..., Step], derive: Derive, context: Context
) -> Step | None:
    """The step for a mean or a probability: by ``under`` if one variable of known law is left, else by ``derive``."""
    if rewriting is None:
        return None
    inner, laws = context.given(rewriting.requires), rewriting.variables
    if laws is not None and len(laws) == 1:
        ((leaf, law),) = laws.items()
        x = variable_for(law, context, rewriting.expr)
        step = under(law, with_leaves(rewriting.expr, {leaf: x}), x, with_valid(law, inner), leaf)
    elif rewriting.expr != subject.args[0]:
        step = derive(rewriting.expr, inner)
    else:
        return None
    return concluded(step, subject, rewriting, derive, context)


def concluded(inner: Step, subject: Basic, rewriting: Rewriting, derive: Derive, context: Context) -> Step:
    """The step for ``subject``, from that for its rewriting. ``derive`` answers the same question of another statistic.

    A theorem that needs n ≥ 2 often gives a formula that holds at n = 1 too, so the size that it leaves out is tried.
    """
    step = restated(inner, subject, *rewriting.steps)
    if (requires := context.tidy_condition(rewriting.requires)) is S.true:
        return step
    edge = _edge(requires, context.domain)
    if edge is not None and _holds_at(edge, step, derive, context):
        ((symbol, value),) = edge.items()
        return step.but(remark=step.remark + say("Direct computation gives the same at {}.", Eq(symbol, value)))
    return step.but(requires=And(step.requires, requires))


def _edge(requires: Boolean, domain: Domain) -> dict[Any, Any] | None:
    """The one value of one symbol at which an inequality between integers fails."""
    if not requires.is_Relational or requires.rel_op in ("==", "!="):
        return None
    gap = requires.gts - requires.lts + int("=" in requires.rel_op)
    if not (gap.is_integer and domain.is_nonnegative(gap)):
        return None
    for symbol in by_name(gap.free_symbols):
        if (line := linear_parts(gap, symbol)) and line[0] in (1, -1):
            return {symbol: -line[1] / line[0]}
    return None


def _holds_at(edge: dict[Any, Any], step: Step, derive: Derive, context: Context) -> bool:
    def there(expr: Basic) -> Basic:
        return remodel(expr, edge)

    assert step.subject is not None
    claimed = there(step.value)
    if there(step.conditions) is S.false or claimed.has(S.NaN, S.ComplexInfinity):
        return False
    try:
        pinned = Context(context.problem.map(there), Domain(map(there, context.domain.facts)))
        statistic = there(step.subject.args[0])
        if statistic.has(S.NaN, S.ComplexInfinity):
            return False
        direct = derive(statistic, pinned.given(there(step.conditions)))
    except SymriskError:
        return False
    is_same = not diverges(direct.value) and pinned.tidy(direct.value - claimed) == 0
    return is_same and pinned.given(there(step.conditions)).tidy_condition(direct.conditions) is S.true
