"""The rules that give a variance more directly than the first two moments do."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sympy import Add, Dummy, Expr, Mul, Ne, S, Sum

from symrisk.algebra.outcome import diverges
from symrisk.model.atoms import has_data, substitute
from symrisk.model.data import OrderStatistic, SampleVariance, Statistic
from symrisk.model.families import Continuous, Discrete, Normal
from symrisk.probability.context import Context
from symrisk.probability.moments import polynomial_variance
from symrisk.probability.order_moments import (
    variance_over_ranks,
)
from symrisk.probability.pair_sums import variance_over_pairs
from symrisk.probability.sampling.ranked_sums import ranked_sums
from symrisk.probability.sampling.reduction import Derive, concluded, separated, with_medians_defined
from symrisk.probability.sampling.variables import (
    independent_groups,
    leaves,
    variable_for,
    with_leaves,
)
from symrisk.probability.single import variance_under
from symrisk.probability.terms import constant_and_random, terms_of, times
from symrisk.probability.working import Rule, combined, restated
from symrisk.steps import Factors, Step, Terms, Variance, say


class Moments(NamedTuple):
    """The questions that a rule may ask of the parts of a statistic."""

    variance: Derive
    covariance: Callable[[Expr, Expr, Context], Step]


def variance_rules(statistic: Expr, moments: Moments) -> list[Rule]:
    """The rules to try, in order."""
    general = (
        _of_normal_variance,
        _of_a_polynomial,
        _of_a_multiple,
        _of_independent_terms,
        _of_two_order_statistics,
        _of_paired_terms,
        _over_pairs,
        _of_rewriting,
    )
    rules = (_of_rewriting, _of_a_multiple, _over_ranks) if ranked_sums(statistic) else general
    return [partial(rule, moments=moments) for rule in rules]


def _of_a_polynomial(statistic: Expr, context: Context, moments: Moments) -> Step | None:
    return polynomial_variance(statistic, context)


def _of_a_multiple(statistic: Expr, context: Context, moments: Moments) -> Step | None:
    factor, core = constant_and_random(constant_and_random(statistic, Add)[1], Mul)
    if core == statistic or not isinstance(core, Statistic | Sum):
        return None
    inner = moments.variance(core, context)
    if factor**2 == 1:
        return restated(inner, Variance(statistic))
    requires = context.tidy_condition(Ne(factor, 0) if diverges(inner.value) else inner.all_finite_if | Ne(factor, 0))
    value = inner.value if diverges(inner.value) else combined(factor**2 * inner.value, context.given(inner.conditions))
    through = (Factors(factor**2, inner.subject),)
    return Step(
        Variance(statistic), value, say("Hence"), through, (inner,), requires=requires, otherwise=inner.otherwise
    )


def _of_rewriting(statistic: Expr, context: Context, moments: Moments) -> Step | None:
    """Where the statistic is a polynomial in variables of named laws, their variances are cited."""
    rewriting = separated(statistic, context)
    names, laws = {leaf: Dummy() for leaf in leaves(rewriting.expr)}, rewriting.variables or {}
    if any(isinstance(law, Continuous | Discrete) for law in laws.values()):
        return None
    if not with_leaves(rewriting.expr, names).is_polynomial(*names.values()):
        return None
    inside = context.given(rewriting.requires)
    if len(laws) == 1:
        ((leaf, law),) = laws.items()
        x = variable_for(law, context, rewriting.expr)
        inner = variance_under(law, with_leaves(rewriting.expr, {leaf: x}), x, inside, leaf)
    elif rewriting.expr != statistic:
        inner = moments.variance(rewriting.expr, inside)
    else:
        return None
    return concluded(inner, Variance(statistic), rewriting, moments.variance, context)


def _of_independent_terms(statistic: Expr, context: Context, moments: Moments) -> Step | None:
    groups = independent_groups(filter(has_data, terms_of(statistic)))
    if len(groups) < 2:
        return None
    parts = [moments.variance(Add(*group), context) for group in groups]
    if any(diverges(part.value) for part in parts):
        return None
    limits = {part.otherwise for part in parts if part.all_finite_if is not S.true}
    return Step(
        Variance(statistic),
        combined(Add(*(part.value for part in parts)), context.given(*(part.conditions for part in parts))),
        say("The terms are independent, so their variances add:"),
        (Terms(*(part.subject for part in parts)), Terms(*(part.value for part in parts))),
        tuple(parts),
        otherwise=S.Infinity if limits == {S.Infinity} else None,
    )


def _of_two_order_statistics(statistic: Expr, context: Context, moments: Moments) -> Step | None:
    """Var(aU + bV) by bilinearity, unless the combination is a function of one variable."""
    terms = [constant_and_random(term, Mul) for term in terms_of(with_medians_defined(statistic)) if has_data(term)]
    if len(terms) != 2 or not all(isinstance(leaf, OrderStatistic) for _, leaf in terms):
        return None
    (a, first), (b, second) = terms
    if first == second or len(leaves(separated(statistic, context).expr)) < 2:
        return None
    parts = moments.variance(first, context), moments.variance(second, context)
    if any(diverges(part.value) or part.all_finite_if is not S.true for part in parts):
        return None
    weighted = list(zip((a**2, b**2, 2 * a * b), (*parts, moments.covariance(first, second, context)), strict=True))
    return Step(
        Variance(statistic),
        combined(Add(*(weight * part.value for weight, part in weighted)), context),
        say("By bilinearity of covariance,"),
        (Terms(*(times(weight, part.subject) for weight, part in weighted)),),
        tuple(part for _, part in weighted),
    )


def _of_paired_terms(statistic: Expr, context: Context, moments: Moments) -> Step | None:
    """Functions of the i-th draws of several samples are independent of each other."""
    if not isinstance(statistic, Sum) or len(statistic.limits) > 1:
        return None
    ((index, first, last),), draws = statistic.limits, leaves(statistic.function)
    if not all(draw.is_Indexed and draw.indices[0] == index and draw.base.is_iid for draw in draws):
        return None
    if with_leaves(statistic.function, {draw: Dummy() for draw in draws}).has(index):
        return None
    one, count = moments.variance(substitute(statistic.function, {index: first}), context), last - first + 1
    reason, through = (
        say("The terms are independent with one law, so their variances add:"),
        (Factors(count, one.subject),),
    )
    value = one.value if diverges(one.value) else combined(count * one.value, context)
    return Step(Variance(statistic), value, reason, through, (one,), otherwise=one.otherwise)


def is_of_normal_variance(statistic: Expr) -> bool:
    """A function of S² alone is worked through its chi-squared law, not through the fourth moment of a draw."""
    leaf, *others = leaves(statistic)
    return (
        not others
        and isinstance(leaf, SampleVariance)
        and isinstance(leaf.source.family, Normal)
        and leaf.source.is_iid
    )


def _of_normal_variance(statistic: Expr, context: Context, moments: Moments) -> Step | None:
    return _of_rewriting(statistic, context, moments) if is_of_normal_variance(statistic) else None


def _over_pairs(statistic: Expr, context: Context, moments: Moments) -> Step | None:
    return variance_over_pairs(statistic, moments.variance, moments.covariance, context)


def _over_ranks(statistic: Expr, context: Context, moments: Moments) -> Step | None:
    return variance_over_ranks(statistic, moments.covariance, context)
