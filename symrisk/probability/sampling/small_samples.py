"""Samples of a small fixed size: their statistics written in the draws, and their outcomes listed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement, product
from math import comb, factorial, prod
from typing import Any

from sympy import Abs, Add, Basic, Dummy, Expr, Indexed, Max, Min, Mul, Product, S, Sum

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.pointwise import value_at
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.data import Median, OrderStatistic, Sample, SampleMean, SampleVariance
from symrisk.model.families import AnyDistribution, Family, Piece
from symrisk.model.sets import indicator
from symrisk.probability.context import Context
from symrisk.probability.sampling.images import table
from symrisk.probability.sampling.variables import Rewriting, auxiliary, leaves, leaves_from, with_leaves
from symrisk.probability.single_density import pieces_of
from symrisk.steps import say

#: No more outcomes than this are listed.
_MOST_OUTCOMES = 5000
#: No larger sample of a continuous law is written out in its draws.
_MOST_DRAWS = 3


def spelled_out(expr: Basic, sample: Sample, values: Sequence[Expr] | None = None) -> Basic:
    """``expr`` with the statistics of a sample of fixed size written in its draws, or in ``values`` for them."""
    draws = [Indexed(sample, place) for place in range(1, sample.size + 1)]
    given = draws if values is None else values
    mean = Add(*given) / sample.size

    def spelled(part: Basic) -> Basic:
        return with_leaves(part, {leaf: written(leaf) for leaf in leaves_from(sample, part)})

    def written(leaf: Any) -> Basic:
        if isinstance(leaf, SampleMean):
            return mean
        if isinstance(leaf, SampleVariance):
            return Add(*((a - b) ** 2 for a, b in combinations(given, 2))) / (sample.size * (sample.size - leaf.ddof))
        if isinstance(leaf, Median):
            return spelled(leaf.definition())
        if isinstance(leaf, OrderStatistic):
            return _ranked(given, leaf.rank)
        if isinstance(leaf, Indexed):
            return given[draws.index(leaf)] if leaf in draws else leaf
        *inner, (index, first, last) = leaf.limits
        if not (first.is_Integer and last.is_Integer):
            return leaf
        body = leaf.func(leaf.function, *inner) if inner else leaf.function
        shadowing = {total: total for total in body.atoms(Sum, Product) if index not in total.free_symbols}
        terms = (spelled(substitute(body, shadowing | {index: S(place)})) for place in range(first, last + 1))
        return (Add if isinstance(leaf, Sum) else Mul)(*terms)

    return spelled(expr)


def _ranked(values: Sequence[Expr], rank: Expr) -> Expr:
    if all(value.is_number for value in values):
        return sorted(values)[rank - 1]
    return Min(*(Max(*some) for some in combinations(values, rank)))


def in_draws(expr: Basic) -> Basic:
    """``expr`` with the statistics of every sample of at most three written in its draws."""
    for sample in sources_of(expr):
        if (
            isinstance(sample, Sample)
            and sample.size.is_Integer
            and sample.size <= _MOST_DRAWS
            and _has_fixed_ranks(expr)
        ):
            expr = spelled_out(expr, sample)
    return expr


def by_differences(expr: Basic) -> Basic:
    """The larger of two random terms is their midpoint plus half the distance between them."""
    pairs = (part for part in expr.atoms(Max, Min) if len(part.args) == 2 and all(map(has_data, part.args)))
    gaps = {part: Abs(part.args[0] - part.args[1]) * (1 if isinstance(part, Max) else -1) for part in pairs}
    return substitute(expr, {part: (Add(*part.args) + gap) / 2 for part, gap in gaps.items()})


def _has_fixed_ranks(expr: Basic) -> bool:
    return all(statistic.rank.is_Integer for statistic in expr.atoms(OrderStatistic))


def enumerated(expr: Basic, context: Context) -> Rewriting | None:
    """``expr`` in one variable whose table comes from listing every outcome of the data."""
    core, sources = _core(expr), sources_of(expr)
    outcomes = [_outcomes(source, core, context) or [] for source in sources]
    if not 0 < prod(map(len, outcomes)) <= _MOST_OUTCOMES or not _has_fixed_ranks(expr):
        return None
    statistic = core if isinstance(core, Expr) else indicator(core)
    masses: dict[Expr, list[Expr]] = defaultdict(list)
    for outcome in product(*outcomes):
        check_deadline()
        given = {source: values for source, (values, _) in zip(sources, outcome, strict=True)}
        # All the leaves go in at once: one at a time, a numerator of 0 would hide a denominator of 0.
        value = value_at(statistic, {leaf: _value_of(leaf, given) for leaf in leaves(statistic)})
        if has_data(value):
            return None
        masses[context.domain.refine(value)].append(Mul(*(mass for _, mass in outcome)))
    law = table({value: Add(*parts) for value, parts in masses.items()}, context)
    reason = say("Listing the outcomes of the data and adding their probabilities,")
    variable, step = auxiliary("Y W V", statistic, law, reason, expr, context)
    return Rewriting(expr.xreplace({core: variable if isinstance(core, Expr) else variable > 0}), (step,))


def _value_of(leaf: Expr, given: dict[Any, list[Expr]]) -> Expr:
    for source in sources_of(leaf):
        values = given[source]
        leaf = (
            spelled_out(leaf, source, values) if isinstance(source, Sample) else substitute(leaf, {source: values[0]})
        )
    return leaf


def _core(expr: Basic) -> Basic:
    """The smallest part of ``expr`` that holds all its data, and that is a number or a condition."""
    random = {arg for arg in expr.args if has_data(arg)}
    if len(random) != 1 or expr in leaves(expr):
        return expr
    (inner,) = random
    core = _core(inner)
    return core if isinstance(core, Expr) else expr


def _outcomes(source: Any, expr: Basic, context: Context) -> list[tuple[list[Expr], Expr]] | None:
    """Each list of values that the draws can take, with its probability."""
    if not source.size.is_Integer or isinstance(source.family, AnyDistribution):
        return None
    size, x = int(source.size), context.fresh("x k", source.family)
    laws: list[Family] = [source.family] if source.is_iid else [source.family_of(S(at + 1)) for at in range(size)]
    points = [pieces_of(law, x) for law in laws]
    if any(piece.kind != "point" for pieces in points for piece in pieces):
        return None
    if source.is_iid and is_symmetric(expr, source):
        if comb(size + len(points[0]) - 1, size) > _MOST_OUTCOMES:
            return None
        return [_outcome(some, _orderings(some)) for some in combinations_with_replacement(points[0], size)]
    columns = points * size if source.is_iid else points
    return [_outcome(some, 1) for some in product(*columns)] if prod(map(len, columns)) <= _MOST_OUTCOMES else None


def _outcome(points: Sequence[Piece], ways: int) -> tuple[list[Expr], Expr]:
    return [point.lower for point in points], ways * Mul(*(point.weight for point in points))


def _orderings(points: Sequence[Piece]) -> int:
    return factorial(len(points)) // prod(map(factorial, Counter(points).values()))


def is_symmetric(expr: Basic, source: Any) -> bool:
    """Whether reordering the draws leaves ``expr`` as it is."""
    return not isinstance(source, Sample) or all(_is_symmetric_leaf(leaf, source) for leaf in leaves_from(source, expr))


def _is_symmetric_leaf(leaf: Expr, sample: Sample) -> bool:
    if not isinstance(leaf, Sum | Product):
        return not isinstance(leaf, Indexed)
    if any((first, last) != (1, sample.size) for _, first, last in leaf.limits):
        return False
    rest = with_leaves(leaf.function, {Indexed(sample, index): Dummy() for index in leaf.variables})
    return not rest.free_symbols & set(leaf.variables) and is_symmetric(rest, sample)
