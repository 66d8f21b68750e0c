"""Events about one or two order statistics, by counting the draws that fall below each threshold."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from sympy import Add, Dummy, Eq, Expr, S, Symbol, binomial
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import Stuck
from symrisk.algebra.domain import Domain
from symrisk.algebra.segments import at_most, holds, in_cases, joined, segments
from symrisk.model.atoms import sources_of
from symrisk.model.data import OrderStatistic
from symrisk.model.families import Family
from symrisk.probability.chances import at_least, mass_up_to
from symrisk.probability.context import Context
from symrisk.probability.sampling.order import by_rank, cdf_of
from symrisk.probability.sampling.variables import leaves, with_leaves
from symrisk.steps import Label, Probability, Step, Terms, Text, say

#: A sample larger than this is not counted out cell by cell.
_LARGEST_COUNTED = 12

#: For each order statistic, the values a < X ≤ b that it takes.
_Box = tuple[tuple[Expr, Expr], ...]


def of_order_statistics(event: Boolean, context: Context) -> Step | None:
    found = leaves(event)
    if len(found) > 2 or len(sources_of(event)) > 1 or not all(isinstance(one, OrderStatistic) for one in found):
        return None
    sample, ordered = found[0].source, by_rank(found, context)
    if ordered is None or not sample.is_iid or any(len(leaves(one)) > 1 for one in event.atoms(Relational)):
        return None
    law, names = sample.family, [Dummy(real=True) for _ in found]
    pieces = law.pieces(names[0])
    if len(pieces) > 1 or pieces[0].kind == "point":
        return None
    plain = with_leaves(event, dict(zip(ordered, names, strict=True)))

    def terms(domain: Domain) -> list[Expr]:
        narrowed = context.given(*domain.facts)
        corners = (corner for box in _boxes(plain, names, law, domain) for corner in _corners(box))
        return [term for sign, corner in corners if (term := sign * _joint_cdf(corner, ordered, narrowed)) != 0]

    try:
        cases = in_cases(terms, context.domain)
    except Stuck:
        return None
    value = joined([(case, context.given(case).tidy(Add(*parts))) for case, parts in cases], context.domain)
    cdf = cdf_of(law, context)
    reason = _counting(ordered, cdf.x, context.fresh("s r", cdf.x)) + say(
        " Here {}, so", Eq(Label("F(#1)", cdf.x), cdf.value, evaluate=False)
    )
    raw = Add(*cases[0][1])
    through = (Terms(*Add.make_args(raw)),) if len(cases) == 1 and raw != value else ()
    return Step(Probability(event), value, reason, through, trusted=cdf.trusted)


def _counting(ordered: list[OrderStatistic], t: Symbol, s: Symbol) -> Text:
    ranks, n = [one.rank for one in ordered], ordered[0].source.size
    if ranks == [n]:
        return say(
            "The greatest draw is at most {} when all are, which has probability {}.", t, Label("F(#1)^{#2}", t, n)
        )
    if ranks == [1]:
        chance = Label("(1 - F(#1))^{#2}", t, n)
        return say("The least draw exceeds {} when all do, which has probability {}.", t, chance)
    if ranks == [1, n]:
        chance = Label("(F(#2) - F(#1))^{#3}", s, t, n)
        return say("All the draws lie in {} with probability {}.", Label("(#1, #2]", s, t), chance)
    return say("The draw of rank $j$ is at most {} when $j$ or more draws are, and their number is binomial.", t)


def _boxes(event: Boolean, names: list[Symbol], law: Family, domain: Domain) -> Iterator[_Box]:
    if not names:
        yield from [()] if holds(event, domain) else []
        return
    for lower, upper, rest in segments(event, names[0], *law.ends, domain, whole=law.is_discrete):
        for box in _boxes(rest, names[1:], law, domain):
            yield ((lower - 1 if law.is_discrete else lower, upper), *box)


def _corners(box: _Box) -> Iterator[tuple[int, tuple[Expr, ...]]]:
    """Inclusion and exclusion."""
    for sides in product((1, 0), repeat=len(box)):
        yield (-1) ** sides.count(0), tuple(ends[side] for ends, side in zip(box, sides, strict=True))


def _joint_cdf(corner: tuple[Expr, ...], ordered: list[OrderStatistic], context: Context) -> Expr:
    """The probability that each order statistic is at most its threshold."""
    sample, (j, k) = ordered[0].source, (ordered[0].rank, ordered[-1].rank)
    n, (low, high) = sample.size, (mass_up_to(sample.family, t, context).value for t in (corner[0], corner[-1]))
    low, high = context.tidy(low), context.tidy(high)
    if 0 in (low, high):
        return S.Zero
    if low == 1 or (high != 1 and at_most(corner[-1], corner[0], context.domain)):
        return at_least(k, n, high)
    if high == 1:
        return at_least(j, n, low)
    gap = context.tidy(high - low)
    if (j, k) == (1, n):
        return high**n - gap**n
    if k == n:
        return high**n * at_least(j, n, low / high)
    if j == 1:
        return at_least(k, n, high) - (1 - low) ** n * at_least(k, n, gap / (1 - low))
    if not (n.is_Integer and j.is_Integer and k.is_Integer and n <= _LARGEST_COUNTED):
        raise Stuck
    cells = ((a, b) for b in range(k, n + 1) for a in range(j, b + 1))
    return Add(*(binomial(n, b) * binomial(b, a) * low**a * gap ** (b - a) * (1 - high) ** (n - b) for a, b in cells))
