"""Means of functions of the least and the greatest draw of a discrete sample, in which draws may tie."""

from __future__ import annotations

from itertools import combinations

from sympy import Add, Expr, Gt, Mul, Piecewise, S, Symbol

from symrisk.algebra.pointwise import value_at
from symrisk.model.atoms import sources_of, substitute
from symrisk.model.data import Sample
from symrisk.model.families import Piece
from symrisk.model.families.base import CountFamily
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.sampling.order import cdf_of
from symrisk.probability.sampling.variables import leaves, with_leaves
from symrisk.probability.single_density import pieces_of, total_over
from symrisk.steps import Expectation, Label, Step, Terms, say

#: The pairs of values of a longer table are not listed.
_MOST_VALUES = 8


def of_discrete_extremes(statistic: Expr, context: Context) -> Step | None:
    sample, *others = sources_of(statistic)
    if others or not isinstance(sample, Sample) or not sample.is_iid or not sample.family.is_discrete:
        return None
    if sample.size == 1 or set(leaves(statistic)) != {sample.min(), sample.max()}:
        return None
    law = sample.family
    kind = {"integer": True} if isinstance(law, CountFamily) else {}
    u = context.fresh("j u", statistic, **kind)
    v = context.fresh("k v", statistic, u, **kind)
    g, pieces = with_leaves(statistic, {sample.min(): u, sample.max(): v}), pieces_of(law, v)
    is_table = all(piece.kind == "point" and piece.lower.is_number for piece in pieces)
    is_table = is_table and len({piece.lower for piece in pieces}) == len(pieces)
    if not is_table and len(law.pieces(v)) > 1:
        return None
    if not (apart := context.domain.given(v > u).refine(g)).has(u, v):
        tied = [piece._replace(weight=_raised(piece.weight, sample.size)) for piece in pieces]
        gain = substitute(g, {u: v}) - apart
        step = total_over(tied, gain, v, Expectation(statistic), context)
        reason = say(
            "Only a tie matters, and all {} draws equal {} with probability {}, so",
            sample.size,
            v,
            Label("f(#1)^{#2}", v, sample.size),
        )
        through = tuple(
            form if apart == 0 else Terms(apart, form) for form in step.through if not isinstance(form, Terms)
        )
        return step.but(value=context.tidy(apart + step.value), reason=reason, through=through)
    if is_table and len(pieces) <= _MOST_VALUES:
        return _pair_by_pair(statistic, sample, sorted(pieces, key=lambda piece: piece.lower), context)
    return _by_two_sums(statistic, sample, g, u, v, context) if isinstance(law, CountFamily) else None


def _raised(mass: Expr, size: Expr) -> Expr:
    return Mul(*(base ** (power * size) for base, power in (factor.as_base_exp() for factor in Mul.make_args(mass))))


def _reaching_both(low: Expr, inner: Expr, high: Expr, size: Expr, context: Context) -> Expr:
    """The chance that the draws reach two values and stay between them, from the masses at and between those."""
    within = ((-1) ** (a + b) * context.tidy(a * low + inner + b * high) ** size for a in (0, 1) for b in (0, 1))
    return Add(*within)


def _pair_by_pair(statistic: Expr, sample: Sample, table: list[Piece], context: Context) -> Step | None:
    n, masses = sample.size, [piece.weight for piece in table]
    chances = {(j, j): mass**n for j, mass in enumerate(masses)}
    for j, k in combinations(range(len(table)), 2):
        chances[j, k] = _reaching_both(masses[j], Add(*masses[j + 1 : k]), masses[k], n, context)
    terms = [
        value_at(statistic, {sample.min(): table[j].lower, sample.max(): table[k].lower}) * chance
        for (j, k), chance in chances.items()
    ]
    if (total := Add(*terms)).has(S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity):
        return None
    reason = say(
        "Inclusion and exclusion gives the chance of each pair of least and greatest value. Summing over them,"
    )
    return Step(Expectation(statistic), context.tidy(total), reason, (Terms(*(term for term in terms if term != 0)),))


def _by_two_sums(statistic: Expr, sample: Sample, g: Expr, u: Symbol, v: Symbol, context: Context) -> Step | None:
    law, n = sample.family, sample.size
    cdf, (first, last) = cdf_of(law, context), law.ends
    # The formula of a distribution function need not hold below the least value, or at the greatest.
    mass = _reaching_both(law.formula(u), cdf.at(v - 1) - cdf.at(u), law.formula(v), n, context)
    reason = say(
        "By inclusion and exclusion the least draw is {} and the greatest is {} with probability {}. Summing over {},",
        u,
        Gt(v, u),
        mass,
        u,
    )
    above = context.given(between(v, first + 1, last))
    inner = total_over([Piece("integers", first, v - 1, mass)], g, u, Label("h(#1)", v), above)
    if inner.conditions is not S.true or inner.value.has(S.Infinity, S.NegativeInfinity):
        return None
    # At the least value the inner sum is empty, and its formula may have no value.
    tie = substitute(g, {u: v}) * law.formula(v) ** n
    whole, at_first = inner.value + tie, substitute(inner.value, {v: first})
    if at_first.has(S.NaN, S.ComplexInfinity) or context.tidy(at_first) != 0:
        whole = Piecewise((tie, v <= first), (whole, True))
    outer = total_over([Piece("integers", first, last, S.One)], whole, v, Expectation(statistic), context)
    uses = (inner.but(reason=reason, trusted=cdf.trusted),)
    return outer.but(reason=say("Adding the case that all draws equal {}, and summing over {},", v, v), uses=uses)
