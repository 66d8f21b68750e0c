"""The laws of order statistics, alone and together."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from sympy import And, Basic, Eq, Expr, Indexed, Mul, S, Symbol, Tuple, betainc_regularized, factorial, uppergamma

from symrisk.algebra.cases import Stuck
from symrisk.algebra.lengths import length
from symrisk.algebra.segments import Segment, has_kinks, in_cases, segments
from symrisk.model import families as f
from symrisk.model.atoms import substitute
from symrisk.model.data import OrderStatistic, Sample, index_for
from symrisk.model.families import Family
from symrisk.model.sets import between
from symrisk.probability.chances import at_least, mass_up_to
from symrisk.probability.context import Context
from symrisk.probability.facts.extremes import law_of_maximum, law_of_minimum
from symrisk.probability.moments.totals import sum_over
from symrisk.probability.sampling.cancelling import simplified
from symrisk.probability.sampling.images import named, table, with_density, with_masses
from symrisk.probability.sampling.monotone import LEVEL, monotone_branches
from symrisk.probability.sampling.variables import Rewriting, auxiliary, leaves, leaves_from, with_leaves
from symrisk.probability.single import support_facts
from symrisk.probability.single_density import pieces_of
from symrisk.steps import Label, Step, Text, say


class Cdf(NamedTuple):
    """A distribution function at ``x``, between the ends of the support."""

    x: Symbol
    value: Expr
    trusted: bool

    def at(self, point: Expr) -> Expr:
        return substitute(self.value, {self.x: point})


def cdf_of(law: Family, context: Context) -> Cdf:
    def derive() -> Cdf:
        x = context.fresh("k j t", law, integer=True) if law.is_discrete else context.fresh("t x u", law)
        inside = context.given(*support_facts(law, x))
        return Cdf(x, *mass_up_to(law, x, inside))

    return context.once(("cdf", law), derive)


def by_rank(statistics: list[OrderStatistic], context: Context) -> list[OrderStatistic] | None:
    """The order statistics from the least to the greatest, if the facts say what order that is."""
    below = {
        one: sum(context.domain.is_nonnegative(one.rank - other.rank) for other in statistics) for one in statistics
    }
    ordered = sorted(statistics, key=below.__getitem__)
    in_order = all(context.domain.is_nonnegative(high.rank - low.rank) for low, high in pairwise(ordered))
    return ordered if in_order else None


def separate_order_statistics(expr: Basic, sample: Sample, context: Context) -> Rewriting | None:
    """``expr``, whose only leaves from ``sample`` are order statistics, in independent variables."""
    ordered = by_rank(leaves_from(sample, expr), context)
    if ordered == [sample.min()] and (least := _least_of_unequal(sample, context)):
        return Rewriting(expr, (least,), {sample.min(): least.value})
    if ordered is None or not sample.is_iid or isinstance(sample.family, f.AnyDistribution):
        return None
    single = ordered[0] if len(ordered) == 1 else None
    step = single and _named_extreme(single, context)
    if not step and sample.family.is_continuous and (rewriting := _through_uniforms(expr, ordered, context)):
        return rewriting
    step = single and law_of_order_statistic(single, context)
    return Rewriting(expr, (step,), {single: step.value}) if step else None


def law_of_order_statistic(statistic: OrderStatistic, context: Context) -> Step | None:
    def derive() -> Step | None:
        law = statistic.source.family
        if not statistic.source.is_iid or not (law.is_continuous or law.is_discrete):
            return None
        return _named_extreme(statistic, context) or (_density if law.is_continuous else _masses)(statistic, context)

    return context.once(("order", statistic), derive)


def _named_extreme(statistic: OrderStatistic, context: Context) -> Step | None:
    sample, parent = statistic.source, named(statistic.source.family, context)
    if statistic.rank == 1 and (law := law_of_minimum(parent, sample.size)):
        reason = say("The least draw exceeds a value only if all {} do, so", sample.size)
    elif statistic.rank == sample.size and (law := law_of_maximum(parent, sample.size)):
        reason = say("The greatest draw is below a value only if all {} are, so", sample.size)
    else:
        return None
    return context.once(("extreme", statistic), lambda: Step(statistic, law, reason, relation="~"))


def _least_of_unequal(sample: Sample, context: Context) -> Step | None:
    """Exponential draws with different rates all exceed t with probability exp(−t·Σ rates)."""
    law, index = sample.family, sample.index
    if sample.is_iid or not isinstance(law, f.Exponential) or law.loc.has(index):
        return None
    least = f.Exponential(rate=context.tidy(sum_over(law.rate, index, S.One, sample.size, context)), loc=law.loc)
    reason = say("The least draw exceeds a value only if all do, so the rates add:")
    return context.once(("extreme", sample), lambda: Step(sample.min(), least, reason, relation="~"))


def _density(statistic: OrderStatistic, context: Context) -> Step | None:
    law, n, k = statistic.source.family, statistic.source.size, statistic.rank
    cdf = cdf_of(law, context)
    ways = n if k in (1, n) else factorial(n) / (factorial(k - 1) * factorial(n - k))
    parts = []
    for piece in law.pieces(cdf.x):
        density = ways * cdf.value ** (k - 1) * (1 - cdf.value) ** (n - k) * piece.weight
        try:
            cases = in_cases(partial(segments, density, cdf.x, piece.lower, piece.upper), context.domain)
        except Stuck:
            return None
        if len(cases) > 1:
            return None
        parts += [Segment(a, b, _tidy_factors(value, cdf.x, a, b, context)) for a, b, value in cases[0][1]]
    if not all(context.domain.is_nonnegative(right.lower - left.upper) for left, right in pairwise(parts)):
        return None
    formula = "$nF^{n-1}f$" if k == n else "$n(1-F)^{n-1}f$" if k == 1 else r"$k\binom{n}{k}F^{k-1}(1-F)^{n-k}f$"
    which = "greatest" if k == n else "least" if k == 1 else "$k$-th smallest"
    reason = say(
        f"The {which} of $n$ draws has the density {formula}. Here {{}}, so",
        Eq(Label("F(#1)", cdf.x), cdf.value, evaluate=False),
    )
    return Step(statistic, with_density(parts, cdf.x, context), reason, relation="~", trusted=cdf.trusted)


def _tidy_factors(density: Expr, x: Symbol, lower: Expr, upper: Expr, context: Context) -> Expr:
    inside = context.given(between(x, lower, upper, True, True))
    return inside.tidy(
        Mul(*(inside.tidy(base) ** power for base, power in (one.as_base_exp() for one in Mul.make_args(density))))
    )


def how_many_draws(statistic: OrderStatistic) -> Text:
    """How many draws must be at most a value for the statistic to be."""
    if statistic.rank == statistic.source.size:
        return say("all the draws are")
    return say("some draw is") if statistic.rank == 1 else say("{} or more draws are", statistic.rank)


def _masses(statistic: OrderStatistic, context: Context) -> Step | None:
    law, n, k = statistic.source.family, statistic.source.size, statistic.rank
    reason = say("{} is at most a value when ", statistic) + how_many_draws(statistic) + say(". Taking differences,")
    pieces = pieces_of(law, context.fresh("k j", law))
    if all(piece.kind == "point" for piece in pieces):
        below = {one: sum(context.domain.is_positive(one.lower - other.lower) for other in pieces) for one in pieces}
        if len(set(below.values())) < len(pieces):
            return None
        ordered = sorted(pieces, key=below.__getitem__)
        reached = [
            at_least(k, n, context.tidy(total))
            for total in accumulate((piece.weight for piece in ordered), initial=S.Zero)
        ]
        masses = {piece.lower: high - low for piece, (low, high) in zip(ordered, pairwise(reached), strict=True)}
        return Step(statistic, table(masses, context), reason, relation="~")
    if len(pieces) > 1:
        return None
    cdf = cdf_of(law, context)
    cdf = cdf._replace(value=_defined_at_the_top(cdf, law))
    before = cdf.at(cdf.x - 1)
    if cdf.at(law.ends[0] - 1).has(S.NaN, S.ComplexInfinity) or before.has(betainc_regularized, uppergamma):
        before = cdf.value - law.formula(cdf.x)
    mass = at_least(k, n, cdf.value) - at_least(k, n, before)
    return Step(statistic, with_masses(mass, cdf.x, *law.ends, context), reason, relation="~", trusted=cdf.trusted)


def _defined_at_the_top(cdf: Cdf, law: Family) -> Expr:
    """I_z(a, b) is undefined at a = 0, which a binomial reaches at its greatest value. 1 − I_{1−z}(b, a) is not."""
    top = {cdf.x: law.ends[1]}
    reflected = {
        share: 1 - betainc_regularized(share.args[1], share.args[0], 0, 1 - share.args[3])
        for share in cdf.value.atoms(betainc_regularized)
        if share.args[2] == 0 and substitute(share.args[0], top) == 0
    }
    return cdf.value.xreplace(reflected)


def _through_uniforms(expr: Basic, ordered: list[OrderStatistic], context: Context) -> Rewriting | None:
    """F(X) is uniform, and the ratios of successive uniform order statistics are independent beta variables."""
    sample = ordered[0].source
    law, n = named(sample.family, context), sample.size
    cdf = cdf_of(law, context)
    if (inverse := _inverse(cdf, law, context)) is None or not cdf.trusted:
        return None
    requires = context.tidy_condition(And(*(high.rank > low.rank for low, high in pairwise(ordered))))
    if requires is S.false:
        return None
    context = context.given(requires)
    if isinstance(law, f.Uniform) and len(ordered) == 2 and (gap := _uniform_gap(expr, ordered, law, context)):
        return Rewriting(gap.expr, gap.steps, requires=requires)
    # Counting from the top turns 1 − F into the uniform variable, which is simpler for a law such as the exponential.
    mirrored = context.tidy(inverse.xreplace({LEVEL: 1 - LEVEL}))
    from_top = length(mirrored) < length(inverse) and not isinstance(law, f.Uniform)
    quantile, level = (mirrored, context.tidy(1 - cdf.value)) if from_top else (inverse, cdf.value)
    values: dict[Expr, Expr] = {}
    steps: list[Step] = []
    product, above, outer = S.One, n + 1, S.One
    for statistic in ordered if from_top else reversed(ordered):
        rank, own = n + 1 - statistic.rank if from_top else statistic.rank, substitute(level, {cdf.x: statistic})
        if steps:
            reason = say("Ratios of successive uniform order statistics are independent of the larger ones, and")
        elif level == cdf.x:
            reason = say("As an order statistic of a uniform sample,")
        else:
            reason = say(
                "Each {} is uniform on $(0, 1)$, so, as a uniform order statistic,",
                _of_a_draw(level, cdf, sample, context),
            )
        within = Tuple(expr, *values.values())
        ratio, step = auxiliary("U V W", own / outer, f.Beta(rank, above - rank), reason, within, context)
        product, above, outer = product * ratio, rank, own
        values[statistic] = quantile.xreplace({LEVEL: product})
        steps.append(step)
    return Rewriting(with_leaves(expr, values), tuple(steps), requires=requires)


def _of_a_draw(level: Expr, cdf: Cdf, sample: Sample, context: Context) -> Expr:
    return substitute(level, {cdf.x: Indexed(sample, index_for(*context.problem.symbols))})


def _inverse(cdf: Cdf, law: Family, context: Context) -> Expr | None:
    """The quantile function at ``LEVEL``, if it is elementary."""
    if has_kinks(cdf.value, cdf.x) or len(law.pieces(cdf.x)) > 1:
        return None
    try:
        cases = in_cases(lambda domain: monotone_branches(cdf.value, cdf.x, *law.ends, domain), context.domain)
    except Stuck:
        return None
    if len(cases) > 1 or len(branches := cases[0][1]) > 1:
        return None
    inverse = branches[0].inverse
    return (
        law.a + (law.b - law.a) * LEVEL
        if isinstance(law, f.Uniform)
        else context.given(LEVEL > 0, LEVEL < 1).tidy(inverse)
    )


def _uniform_gap(expr: Basic, ordered: list[OrderStatistic], law: f.Uniform, context: Context) -> Rewriting | None:
    """The spacings of a uniform sample are exchangeable, so a gap over r of them has the law of the r-th draw."""
    (low, high), width = ordered, law.b - law.a
    span, n = high.rank - low.rank, low.source.size
    reason = say("The spacings of a uniform sample are exchangeable, so a gap has the law of an order statistic:")
    gap, step = auxiliary("R W V", (high - low) / width, f.Beta(span, n + 1 - span), reason, expr, context)
    changed = simplified(with_leaves(expr, {high: low + width * gap}), {}, context)
    return None if low in leaves(changed) else Rewriting(changed, (step,))
