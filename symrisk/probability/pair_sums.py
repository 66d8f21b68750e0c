"""The variance of a sum over pairs of draws, such as the Mann–Whitney count or Gini's mean difference."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Add, And, Dummy, Expr, S, Sum, Tuple

from symrisk.algebra.outcome import diverges
from symrisk.model.atoms import has_data, substitute
from symrisk.probability.context import Context
from symrisk.probability.decomposition import alike_terms
from symrisk.probability.sampling.reduction import Derive
from symrisk.probability.sampling.variables import leaves, with_leaves
from symrisk.probability.terms import times
from symrisk.probability.working import combined
from symrisk.steps import Step, Terms, Variance, say

#: How many covariances are alike, and the two terms of one of them.
Overlap = tuple[Expr, Expr, Expr]


def variance_over_pairs(
    total: Expr, variance: Derive, covariance: Callable[[Expr, Expr, Context], Step], context: Context
) -> Step | None:
    """Terms that share no draw are independent, and the rest overlap in only a few ways (Hoeffding)."""
    if not isinstance(total, Sum) or len(total.limits) != 2 or not (overlaps := _overlaps(total)):
        return None
    overlaps = [overlap for overlap in overlaps if overlap[0] != 0]
    draws = leaves(Tuple(*(term for _, *terms in overlaps for term in terms)))
    room = And(*(draw.base.size >= draw.indices[0] for draw in draws))
    wide = context.given(room)
    parts = [(count, variance(a, wide) if a == b else covariance(a, b, wide)) for count, a, b in overlaps]
    if not parts or any(diverges(part.value) for _, part in parts):
        return None
    # An overlap that the sample is too small for has the count 0, so only a term that holds the size is at risk.
    is_fixed = Tuple(total.function, *(draw.base.family for draw in draws)).free_symbols.isdisjoint(room.free_symbols)
    finite = context.given(*(part.conditions for _, part in parts))
    return Step(
        Variance(total),
        combined(Add(*(count * finite.domain.refine(part.value) for count, part in parts)), finite),
        say("Terms that share no draw are independent. Counting the ways in which two terms can share one,"),
        (Terms(*(times(count, part.subject) for count, part in parts)),),
        tuple(part for _, part in parts),
        requires=S.true if is_fixed else context.tidy_condition(room),
    )


def _overlaps(total: Sum) -> list[Overlap]:
    draws = leaves(total.function)
    if not all(draw.is_Indexed and draw.base.is_iid for draw in draws):
        return []
    if with_leaves(total.function, {draw: Dummy() for draw in draws}).has(*total.variables):
        return []
    if not (classes := alike_terms(total, draws)) or {draw.indices[0] for draw in draws} != set(total.variables):
        return []
    (j, _, columns), (i, _, rows) = total.limits

    def term(row: int, column: int) -> Expr:
        return substitute(total.function, {i: S(row), j: S(column)})

    places = classes[-1][1]
    is_rectangle = total.limits[0][1] == 1 and not columns.has(i)
    if is_rectangle and len({draw.base for draw in draws}) == len(draws):
        first, cells = term(1, 1), rows * columns
        return [
            (cells, first, first),
            (cells * (columns - 1), first, term(1, 2)),
            (cells * (rows - 1), first, term(2, 1)),
        ]
    if len(classes) == 2:
        if has_data(term(1, 1)):
            return []
        return _in_one_sample(rows, lambda a, b: term(a, b) + term(b, a))
    if places[i] < places[j]:
        return _in_one_sample(columns, term)
    return _in_one_sample(rows, lambda a, b: term(b, a))


def _in_one_sample(n: Expr, term: Callable[[int, int], Expr]) -> list[Overlap]:
    """For the sum of ``term(a, b)`` over a < b ≤ n. Three draws hold three such terms."""
    pairs, triples = n * (n - 1) / 2, n * (n - 1) * (n - 2) / 6
    first, second, third = term(1, 2), term(1, 3), term(2, 3)
    if first == term(2, 1):
        return [(pairs, first, first), (6 * triples, first, second)]
    shared = ((first, second), (first, third), (second, third))
    return [(pairs, first, first), *((2 * triples, one, other) for one, other in shared)]
