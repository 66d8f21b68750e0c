"""Moments of one order statistic for which its density is the long way round."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from sympy import Add, Expr, Integral, Lt, Rational, S, Sum, Symbol, asin, binomial, factorial, pi, sqrt

from symrisk.algebra.integrals import summate
from symrisk.algebra.outcome import diverges
from symrisk.model import families as f
from symrisk.model.atoms import substitute
from symrisk.model.data import OrderStatistic
from symrisk.model.families.base import CountFamily
from symrisk.probability.chances import at_least
from symrisk.probability.context import Context
from symrisk.probability.facts.extremes import law_of_minimum
from symrisk.probability.moments.totals import sum_over
from symrisk.probability.sampling.order import cdf_of, how_many_draws
from symrisk.probability.sampling.ranked_sums import as_ranked
from symrisk.probability.sampling.reduction import Derive
from symrisk.probability.sampling.variables import leaves, with_leaves
from symrisk.steps import Covariance, Expectation, Label, Probability, Step, Terms, Variance, say

#: No larger normal sample has a moment of an order statistic in elementary functions, but for those that vanish.
_LARGEST_NORMAL_SAMPLE = 7


class _NotElementary(Exception):
    """An orthant probability in four or more dimensions is needed."""


def _as_polynomial(statistic: Expr, x: Symbol) -> tuple[OrderStatistic, Expr] | None:
    (leaf, *others) = leaves(statistic)
    if others or not isinstance(leaf, OrderStatistic) or not leaf.source.is_iid:
        return None
    g = with_leaves(statistic, {leaf: x})
    return (leaf, g) if g.is_polynomial(x) else None


def by_tail_sums(statistic: Expr, context: Context) -> Step | None:
    """E[g(Y)] = g(a) + Σ (g(k + 1) − g(k))·P(Y > k) for a count Y that starts at a."""
    k = context.fresh("k j l", statistic, integer=True)
    if (found := _as_polynomial(statistic, k)) is None:
        return None
    leaf, g = found
    law, n = leaf.source.family, leaf.source.size
    if not isinstance(law, CountFamily) or (law.ends[1] - law.ends[0]).is_Integer:
        return None
    if leaf.rank == 1 and law_of_minimum(law, n):
        return None
    (first, last), cdf = law.ends, cdf_of(law, context)
    start, rise = substitute(g, {k: first}), (substitute(g, {k: k + 1}) - g).expand()
    tail = 1 - at_least(leaf.rank, n, cdf.at(k))
    outcome = summate(rise * tail, k, first, last - 1, context.domain, last_resort=False)
    through = (Terms(start, Sum(rise * chance, (k, first, last - 1))) for chance in (Probability(leaf > k), tail))
    return Step(
        Expectation(statistic),
        context.tidy(start + outcome.value),
        say("{} is at most {} when ", leaf, k) + how_many_draws(leaf) + say(". By the tail-sum formula,"),
        tuple(through),
        requires=outcome.requires,
        finite_if=outcome.finite_if,
        otherwise=outcome.otherwise,
        trusted=outcome.trusted,
    )


def over_ranks(statistic: Expr, mean: Derive, context: Context) -> Step | None:
    """The mean of Σ g(X₍ᵢ₎) is the sum of the means."""
    if not isinstance(statistic, Sum) or len(statistic.limits) > 1:
        return None
    ((index, first, last),) = statistic.limits
    each = mean(statistic.function, context.given(index >= first, index <= last))
    if each.conditions.has(index) or diverges(each.value):
        return None
    value = context.tidy(sum_over(each.value, index, first, last, context))
    through = (Sum(each.value, *statistic.limits),)
    return Step(Expectation(statistic), value, say("By linearity of expectation,"), through, (each,))


def variance_over_ranks(
    statistic: Expr, covariance: Callable[[Expr, Expr, Context], Step], context: Context
) -> Step | None:
    """The variance of Σ wᵢX₍ᵢ₎ is a double sum of covariances."""
    if (ranked := as_ranked(statistic)) is None:
        return None
    leaf, weight, _, i, first, last = ranked
    j = context.fresh("j k l", statistic, integer=True, positive=True)
    pair = covariance(leaf.source.order(j), leaf, context.given(i <= last, j <= i, j >= first, j <= leaf.source.size))
    if context.given(i <= last, j <= i, j >= first).tidy_condition(pair.conditions) is not S.true:
        return None
    term = weight * substitute(weight, {i: j}) * pair.value
    row = 2 * sum_over(term, j, first, i - 1, context.given(i >= first)) + substitute(term, {j: i})
    value = context.tidy(sum_over(context.tidy(row), i, first, last, context))
    reason = say("Adding the covariances of all pairs, of which those with {} count twice,", Lt(j, i))
    return Step(Variance(statistic), value, reason, uses=(pair.without_conditions(),))


def of_normal_order_statistic(statistic: Expr, context: Context) -> Step | None:
    z = context.fresh("z x u", statistic)
    if (found := _as_polynomial(statistic, z)) is None or not isinstance(law := found[0].source.family, f.Normal):
        return None
    leaf, g = found
    n, k = leaf.source.size, leaf.rank
    powers = substitute(g, {z: law.mu + law.sd * z}).as_poly(z).terms()
    try:
        moments = {order: _standard_moment(order, leaf, z, context) for (order,), _ in powers if order}
    except _NotElementary:
        return None
    value = Add(*(c * (moments[order].value if order else 1) for (order,), c in powers))
    if (law.mu, law.var) == (0, 1) and len(powers) == 1 and powers[0][1] == 1:
        return moments[powers[0][0][0]].but(subject=Expectation(statistic))
    standard = Label("Z_{(#1)}", k)
    reason = say(
        "{}, where {} comes from {} standard normal draws, so",
        Label("#1 = #2", leaf, law.mu + law.sd * standard),
        standard,
        n,
    )
    return Step(Expectation(statistic), context.tidy(value), reason, uses=tuple(moments.values()))


def of_three_normal_draws(first: Expr, second: Expr, variance: Derive, context: Context) -> Step | None:
    """Symmetry leaves two covariances among three order statistics, and Basu's theorem gives two equations for them."""
    if not (isinstance(first, OrderStatistic) and isinstance(second, OrderStatistic) and first.source == second.source):
        return None
    sample, gap = first.source, abs(first.rank - second.rank)
    if not (isinstance(sample.family, f.Normal) and sample.is_iid and sample.size == 3 and gap in (1, 2)):
        return None
    uses = [variance(sample.order(rank), context) for rank in (2, 1)[: int(gap)]]
    forms = []
    for middle, *least in ([step.subject for step in uses], [step.value for step in uses]):
        adjacent = (sample.family.var - middle) / 2
        forms.append(sample.family.var - least[0] - adjacent if least else adjacent)
    reason = say(
        "By Basu's theorem each order statistic has covariance {} with the sum of all three. With symmetry,",
        sample.family.var,
    )
    return Step(Covariance(first, second), context.tidy(forms[1]), reason, (forms[0],), tuple(uses))


def _standard_moment(order: int, leaf: OrderStatistic, z: Symbol, context: Context) -> Step:
    n, k = leaf.source.size, leaf.rank
    subject = Expectation(Label("Z_{(#1)}", k) ** order)

    def derive() -> Step:
        if order % 2 and (2 * k - n - 1).expand() == 0:
            return Step(subject, S.Zero, say("By symmetry,"), brief=True)
        if not (n.is_Integer and k.is_Integer and n <= _LARGEST_NORMAL_SAMPLE):
            raise _NotElementary
        ways = factorial(n) / (factorial(k - 1) * factorial(n - k))
        terms = ((-1) ** j * binomial(n - k, j) * _gaussian(order, 1, int(k) - 1 + j) for j in range(n - k + 1))
        value = (ways * Add(*terms)).expand()
        if value.has(Symbol):
            raise _NotElementary
        below, density = Label(r"\Phi(#1)", z), Label(r"\varphi(#1)", z)
        written = Integral(z**order * below ** (k - 1) * (1 - below) ** (n - k) * density, (z, -S.Infinity, S.Infinity))
        reason = say(
            r"From the density of the order statistic, integrating by parts with $\varphi'(z) = -z\varphi(z)$,"
        )
        return Step(subject, value, reason, (ways * written,))

    return context.once((subject, n), derive)


@cache
def _gaussian(r: int, j: int, m: int) -> Expr:
    """The integral of zʳ φ(z)ʲ Φ(z)ᵐ. One that is not elementary stays a symbol, in case it cancels."""
    if r > 0:
        lower = (r - 1) * _gaussian(r - 2, j, m) if r > 1 else S.Zero
        return (lower + (m * _gaussian(r - 1, j + 1, m - 1) if m else S.Zero)) / j
    if j == 1:
        return Rational(1, m + 1)
    # φʲ is a multiple of a normal density, and the mean of Φᵐ under it is an orthant probability.
    # Φ − 1/2 is odd, so only its even powers count.
    centred = {0: S.One, 2: asin(Rational(1, j + 1)) / (2 * pi)}
    even = (
        binomial(m, power) * centred.get(power, Symbol(f"orthant_{j}_{power}")) / 2 ** (m - power)
        for power in range(0, m + 1, 2)
    )
    return Add(*even) / (sqrt(j) * (2 * pi) ** Rational(j - 1, 2))
