"""Sums over the ranks of order statistics, such as a trimmed mean or the total time on test."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from sympy import Add, Basic, Dummy, Eq, Expr, Indexed, Mul, Product, S, Sum, Symbol

from symrisk.algebra.bounds import linear_parts
from symrisk.model import families as f
from symrisk.model.atoms import has_data, remodel, sources_of, substitute
from symrisk.model.data import OrderStatistic, Sample, index_for
from symrisk.probability.context import Context
from symrisk.probability.moments.totals import sum_over
from symrisk.probability.sampling.images import named
from symrisk.probability.sampling.variables import Rewriting, auxiliary_name, leaves, leaves_from, with_leaves
from symrisk.steps import Label, Step, say

#: A sum over at most this many ranks is written out.
_MOST_RANKS = 12


class Ranked(NamedTuple):
    """The sum of ``weight``·X₍ᵢ₎ + ``constant`` for the ``index`` i from ``first`` to ``last``."""

    statistic: OrderStatistic
    weight: Expr
    constant: Expr
    index: Symbol
    first: Expr
    last: Expr


def ranked_sums(expr: Basic) -> list[Expr]:
    """The sums in which a rank moves with the index. The rank is inside an atom, so no other rule would see that."""
    totals = expr.atoms(Sum, Product)
    moving = (t for t in totals if any(one.rank.has(*t.variables) for one in t.function.atoms(OrderStatistic)))
    return sorted(moving, key=str)


def as_ranked(total: Expr) -> Ranked | None:
    """``total`` if it is linear in the one order statistic whose rank is its index."""
    if not isinstance(total, Sum) or len(total.limits) > 1 or len(found := leaves(total.function)) != 1:
        return None
    (statistic,), (limits,), x = found, total.limits, Dummy()
    line = linear_parts(with_leaves(total.function, {statistic: x}), x)
    is_own = isinstance(statistic, OrderStatistic) and statistic.rank == limits[0] and statistic.source.is_iid
    return Ranked(statistic, *line, *limits) if is_own and line else None


def without_ranked_sums(expr: Basic, context: Context) -> Rewriting | None:
    plain = substitute(expr, {total: _plain(total) for total in ranked_sums(expr)})
    if not (left := ranked_sums(plain)):
        return Rewriting(plain)
    return _by_spacings(plain, sources_of(left[0])[0], context)


def _plain(total: Expr) -> Expr:
    """A short sum is written out, and one over all ranks alike is a sum over the draws."""
    (index, first, last), *more = total.limits
    if more:
        return total
    if (last - first).is_Integer and last - first < _MOST_RANKS:
        terms = (remodel(total.function, {index: first + step}) for step in range(last - first + 1))
        return (Add if isinstance(total, Sum) else Mul)(*terms)
    moving = [one for one in total.function.atoms(OrderStatistic) if one.rank.has(index)]
    is_whole = len(moving) == 1 and (moving[0].rank, first, last) == (index, 1, moving[0].source.size)
    if not is_whole or substitute(total.function, {moving[0]: Dummy()}).has(index):
        return total
    return total.func(substitute(total.function, {moving[0]: Indexed(moving[0].source, index)}), *total.limits)


def _by_spacings(expr: Basic, sample: Sample, context: Context) -> Rewriting | None:
    """Rényi: the spacings of an exponential sample, each times the number of draws still above it, are a new sample."""
    law, n = named(sample.family, context), sample.size
    if not isinstance(law, f.Exponential) or not sample.is_iid:
        return None
    spacings = Sample(auxiliary_name("D W V", sample.label, expr, context), law.func(S.Zero, *law.args[1:]), n)
    j = index_for(expr, *context.problem.symbols)

    def over(weight: Expr, first: Expr, last: Expr) -> Expr:
        return S.Zero if last == first - 1 else Sum(weight * Indexed(spacings, j) / (n - j + 1), (j, first, last))

    values = {}
    for leaf in leaves_from(sample, expr):
        if isinstance(leaf, OrderStatistic):
            values[leaf] = law.loc + over(S.One, S.One, leaf.rank)
        elif ranked := as_ranked(leaf):
            _, weight, constant, index, first, last = ranked
            whole, rest = (sum_over(weight, index, start, last, context) for start in (first, j))
            fixed = law.loc * whole + sum_over(constant, index, first, last, context)
            values[leaf] = fixed + over(whole, S.One, first - 1) + over(rest, first, last)
        else:
            return None
    if ranked_sums(changed := _with_sums_joined(with_leaves(expr, values), context)):
        return None
    gap = Label("(#1)(#2 - #3)", n - j + 1, *(Label("#1_{(#2)}", Symbol(sample.name), rank) for rank in (j, j - 1)))
    reason = say(
        "By the lack of memory, the normalised spacings {}, where {}, are independent {}.",
        Eq(Indexed(spacings, j), gap, evaluate=False),
        Label("#1_{(0)} = #2", Symbol(sample.name), law.loc),
        spacings.family,
    )
    return Rewriting(changed, (context.once(spacings, lambda: Step(None, S.true, reason)),))


def _with_sums_joined(expr: Basic, context: Context) -> Basic:
    """Sums over one range that are added become one, whose weights may then cancel."""
    if not has_data(expr) or not expr.args or isinstance(expr, Indexed):
        return expr
    if not (expr.is_Add or isinstance(expr, Sum)):
        return expr.func(*(_with_sums_joined(arg, context) for arg in expr.args))
    terms: dict[Basic, Expr] = defaultdict(lambda: S.Zero)
    others = []
    for factor, part in _multiples(expr):
        if isinstance(part, Sum) and has_data(part):
            terms[part.limits] += factor * part.function
        else:
            others.append(factor * _with_sums_joined(part, context))
    return Add(*others, *(Sum(context.tidy(term), *limits) for limits, term in terms.items()))


def _multiples(expr: Expr, factor: Expr = S.One) -> list[tuple[Expr, Expr]]:
    found = []
    for term in Add.make_args(expr):
        random = Mul(*filter(has_data, Mul.make_args(term)))
        weight = factor * Mul(*(part for part in Mul.make_args(term) if not has_data(part)))
        found += _multiples(random, weight) if random.is_Add else [(weight, random)]
    return found
