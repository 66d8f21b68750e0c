"""Events that only compare draws of one continuous law, all of whose orderings are equally likely."""

from __future__ import annotations

from itertools import permutations
from math import factorial

from sympy import Expr, Rational, S
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.model.atoms import sources_of
from symrisk.model.data import OrderStatistic
from symrisk.model.families import DiscreteUniform
from symrisk.probability.chances import probability_under
from symrisk.probability.context import Context
from symrisk.probability.sampling.variables import is_draw, leaves, with_leaves
from symrisk.steps import Probability, Ratio, Step, say

#: The orderings of more draws than this are not listed.
_MOST_DRAWS = 6


def by_ranks(event: Boolean, context: Context) -> Step | None:
    found, sources = leaves(event), sources_of(event)
    if not all(set(relation.args) <= set(found) for relation in event.atoms(Relational)):
        return None
    if len({source.family for source in sources}) > 1 or not all(source.is_iid for source in sources):
        return None
    draws, ordered = (
        [leaf for leaf in found if is_draw(leaf)],
        [one for one in found if isinstance(one, OrderStatistic)],
    )
    if not sources[0].family.is_continuous or len(draws) + len(ordered) < len(found):
        return None
    if not ordered:
        return _by_orderings(event, draws)
    return _by_one_rank(event, draws[0], ordered, context) if len(draws) == len(sources_of(*ordered)) == 1 else None


def _by_orderings(event: Boolean, draws: list[Expr]) -> Step | None:
    if len(draws) > _MOST_DRAWS or not all(draw.indices[0].is_Integer for draw in draws if draw.is_Indexed):
        return None
    orderings = permutations(map(S, range(len(draws))))
    count = sum(bool(with_leaves(event, dict(zip(draws, ranks, strict=True)))) for ranks in orderings)
    reason = say("The draws have one continuous law, so their {} orderings are equally likely:", factorial(len(draws)))
    value = Rational(count, factorial(len(draws)))
    through = (Ratio(count, factorial(len(draws))),) if value.q != factorial(len(draws)) else ()
    return Step(Probability(event), value, reason, through)


def _by_one_rank(event: Boolean, draw: Expr, ordered: list[OrderStatistic], context: Context) -> Step:
    sample, rank = ordered[0].source, context.fresh("R K", event, integer=True)
    is_new = sample not in sources_of(draw)
    places = {one: one.rank for one in ordered} | {draw: rank - S.Half * int(is_new)}
    count = sample.size + int(is_new)
    step = probability_under(DiscreteUniform(1, count), with_leaves(event, places), rank, context)
    reason = say("All orderings are equally likely, so the rank of {} among the {} draws is uniform, and", draw, count)
    return Step(Probability(event), step.value, reason)
