"""The expectation, variance and covariance of any statistic: the first rule that applies gives the answer."""

from __future__ import annotations

from collections import defaultdict

from sympy import Abs, Add, Dummy, Expr, Max, Min, Mul, Piecewise, Product, S, Symbol, ceiling, floor

from symrisk.algebra.outcome import diverges
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import has_data, sources_of
from symrisk.model.families import Continuous, Discrete, Family, Normal
from symrisk.probability.branching import by_order_of_ranks, by_parameter_cases, by_parity
from symrisk.probability.cited_moments import of_one_draw, spelled_out
from symrisk.probability.context import Context
from symrisk.probability.decomposition import (
    by_events,
    by_independence,
    by_linearity,
    by_symmetry,
    of_product_over_draws,
    with_infinite_values,
)
from symrisk.probability.discrete_extremes import of_discrete_extremes
from symrisk.probability.heavy_tails import of_cauchy_order_statistic
from symrisk.probability.invariance import by_basu, by_exchange, by_reflection, with_normal_mean
from symrisk.probability.iterated import by_joint_density, iterated_mean
from symrisk.probability.laws import law_of
from symrisk.probability.moments import polynomial_covariance, polynomial_expectation
from symrisk.probability.order_moments import (
    by_tail_sums,
    of_normal_order_statistic,
    of_three_normal_draws,
    over_ranks,
)
from symrisk.probability.sampling.cancelling import factored
from symrisk.probability.sampling.ranked_sums import ranked_sums
from symrisk.probability.sampling.reduction import concluded, reduced, rewritten, separated, with_medians_defined
from symrisk.probability.sampling.resampling import resampled
from symrisk.probability.sampling.small_samples import by_differences, enumerated, in_draws
from symrisk.probability.sampling.variables import (
    Rewriting,
    is_draw,
    leaves,
    with_leaves,
)
from symrisk.probability.single import expect_under, variance_from_moments
from symrisk.probability.terms import constant_and_random, multiplied_out, terms_of, with_split_exponentials
from symrisk.probability.variance_rules import Moments, is_of_normal_variance, variance_rules
from symrisk.probability.working import combined, first_answer, restated
from symrisk.steps import Covariance, Expectation, Factors, Held, Step, Terms, Variance, say


def expectation(statistic: Expr, context: Context) -> Step:
    """E[statistic]: ``oo`` or ``-oo`` if it always diverges. Raises ``UndefinedError`` or ``NoClosedForm``."""
    subject = Expectation(statistic)
    if not has_data(statistic):
        return Step(subject, statistic, say("It does not depend on the data, so"), brief=True)
    rules = _RANKED_RULES if ranked_sums(statistic) else _RULES
    found = context.once(
        subject,
        lambda: spelled_out(of_one_draw(first_answer(rules, statistic, context), statistic), statistic, context),
    )
    if isinstance(found, Step):
        return found
    raise found or NoClosedForm(
        f"E[{statistic}] needs a sampling law that is not known in closed form. Use .numeric({{...}}).", subject
    )


def variance(statistic: Expr, context: Context) -> Step:
    subject = Variance(statistic)

    def derive() -> Step:
        if not has_data(statistic):
            return Step(subject, S.Zero, say("It does not depend on the data, so"), brief=True)
        found = first_answer(variance_rules(statistic, Moments(variance, covariance)), statistic, context)
        if isinstance(found, Step):
            return of_one_draw(found, statistic)
        mean = expectation(statistic, context)
        if diverges(mean.value):
            return Step(subject, S.Infinity, say("As the mean is infinite,"), uses=(mean,))
        return variance_from_moments(subject, mean, expectation(statistic**2, context), context)

    return context.once(subject, derive)


def covariance(first: Expr, second: Expr, context: Context) -> Step:
    if not ranked_sums(first * second) and (step := polynomial_covariance(first, second, context)):
        return step
    subject = Covariance(first, second)
    if first == second:
        return restated(variance(first, context), subject)
    if has_data(first) and has_data(second) and (step := with_normal_mean(first, second, context)):
        return step
    if step := of_three_normal_draws(first, second, variance, context):
        return step
    one, other = expectation(first, context), expectation(second, context)
    if diverges(one.value) or diverges(other.value):
        raise UndefinedError(f"Cov({first}, {second}) does not exist, because a mean is infinite.")
    if not set(sources_of(first)) & set(sources_of(second)):
        return Step(subject, S.Zero, say("The two are independent and have means, so"), uses=(one, other))
    both = expectation(first * second, context)
    finite = context.given(one.conditions, other.conditions, both.conditions)
    value = both.value if diverges(both.value) else combined(both.value - one.value * other.value, finite)
    through = (
        Terms(both.subject, -Factors(one.subject, other.subject)),
        Terms(both.value, -Factors(Held(one.value), Held(other.value))),
    )
    return Step(subject, value, say("Hence"), through, (one, other, both))


def _of_normal_variance(statistic: Expr, context: Context) -> Step | None:
    return _by_separation(statistic, context) if is_of_normal_variance(statistic) else None


def _by_cases(statistic: Expr, context: Context) -> Step | None:
    subject = Expectation(statistic)
    return (
        by_parameter_cases(subject, expectation, context)
        or with_infinite_values(statistic, expectation, context)
        or by_events(statistic, context)
        or by_parity(subject, expectation, context)
        or by_order_of_ranks(subject, expectation, context)
    )


def _of_one_order_statistic(statistic: Expr, context: Context) -> Step | None:
    defined = with_medians_defined(statistic)
    step = of_normal_order_statistic(defined, context) or by_tail_sums(defined, context)
    step = step or of_cauchy_order_statistic(defined, context)
    return step and restated(step, Expectation(statistic))


def _over_ranks(statistic: Expr, context: Context) -> Step | None:
    return over_ranks(statistic, expectation, context)


def _of_a_product(statistic: Expr, context: Context) -> Step | None:
    return _of_an_exponential(statistic, context) if statistic.has(Product) else None


def _of_an_exponential(statistic: Expr, context: Context) -> Step | None:
    return of_product_over_draws(statistic, expectation, context)


def _of_simpler_terms(statistic: Expr, context: Context) -> Step | None:
    """Linearity, where each term has fewer leaves than the whole."""
    groups: dict[tuple[Expr, ...], list[Expr]] = defaultdict(list)
    for term in terms_of(statistic):
        groups[tuple(leaves(term))].append(term)
    if tuple(leaves(statistic)) in groups:
        return None
    return by_linearity(statistic, [Add(*terms) for terms in groups.values()], expectation, context)


def _of_any_terms(statistic: Expr, context: Context) -> Step | None:
    terms = terms_of(statistic)
    if len(terms) == 1 and constant_and_random(statistic, Mul)[0] == 1:
        terms = multiplied_out(statistic, context)
    if terms == [statistic] and constant_and_random(statistic, Mul)[0] == 1:
        return None
    return by_linearity(statistic, terms, expectation, context)


def _of_a_quotient(statistic: Expr, context: Context) -> Step | None:
    """A product in which a factor is no polynomial reads best as a product of means."""
    if len(sources_of(statistic)) < 2 or not statistic.is_Mul:
        return None
    names = {leaf: Dummy() for leaf in leaves(statistic)}
    if with_leaves(statistic, names).is_polynomial(*names.values()):
        return None
    return by_independence(statistic, factored(statistic, {}, context), expectation, context)


def _of_independent_factors(statistic: Expr, context: Context) -> Step | None:
    """A product of functions of different sources, or a sum of such products."""
    if len(sources_of(statistic)) < 2:
        return None
    for product in (statistic, factored(statistic, separated(statistic, context).laws, context)):
        if step := by_independence(statistic, with_split_exponentials(product), expectation, context):
            return step
    terms = multiplied_out(statistic, context)
    factors = (factor for term in terms for factor in Mul.make_args(with_split_exponentials(term)))
    if len(terms) > 1 and all(len(sources_of(factor)) < 2 for factor in factors):
        return by_linearity(statistic, terms, expectation, context)
    return None


def _rewritten(statistic: Expr, rewriting: Rewriting | None, context: Context) -> Step | None:
    def under(law: Family, g: Expr, x: Symbol, inner: Context, leaf: Expr) -> Step:
        is_given = is_draw(leaf) and rewriting is not None and not rewriting.steps
        return expect_under(law, g, x, inner, leaf, last_resort=is_given or not isinstance(law, Continuous | Discrete))

    return rewritten(Expectation(statistic), rewriting, under, expectation, context)


def _by_separation(statistic: Expr, context: Context) -> Step | None:
    rewrite = reduced if statistic.has(floor, ceiling) else separated
    return _rewritten(statistic, rewrite(statistic, context), context)


def _by_merging(statistic: Expr, context: Context) -> Step | None:
    if separated(statistic, context).expr != statistic or len(leaves(statistic)) < 2:
        return None
    return _rewritten(statistic, reduced(statistic, context), context)


def _by_listing(statistic: Expr, context: Context) -> Step | None:
    return _rewritten(statistic, enumerated(statistic, context), context)


def _by_resampling(statistic: Expr, context: Context) -> Step | None:
    return _rewritten(statistic, resampled(statistic, law_of, context), context)


def _by_symmetry(statistic: Expr, context: Context) -> Step | None:
    return by_symmetry(statistic, expectation, context) or by_basu(statistic, expectation, context)


def _by_exchange(statistic: Expr, context: Context) -> Step | None:
    return by_exchange(statistic, expectation, context)


def _in_draws(statistic: Expr, context: Context) -> Step | None:
    """A very small sample is written in its draws, and the larger of two normal terms by their difference."""
    spelled = in_draws(statistic)
    if all(isinstance(source.family, Normal) for source in sources_of(statistic)):
        spelled = by_differences(spelled)
    return None if spelled == statistic else restated(expectation(spelled, context), Expectation(statistic))


def _by_integration(statistic: Expr, context: Context) -> Step | None:
    rewriting = separated(statistic, context)
    if rewriting.expr != statistic or (laws := rewriting.variables) is None or len(laws) < 2:
        return None
    step = iterated_mean(statistic, laws, context.given(rewriting.requires))
    return concluded(step, Expectation(statistic), rewriting, expectation, context)


def _by_joint_density(statistic: Expr, context: Context) -> Step | None:
    step = by_joint_density(with_medians_defined(statistic), context)
    return step and restated(step, Expectation(statistic))


def _of_kinked_pair(statistic: Expr, context: Context) -> Step | None:
    """A kink in two order statistics lies along a line in their joint density, but along a curve in their ratios."""
    is_kinked = any(len(leaves(part)) > 1 for part in with_medians_defined(statistic).atoms(Abs, Max, Min, Piecewise))
    is_pair = is_kinked and len(leaves(separated(statistic, context).expr)) > 1
    return _by_joint_density(statistic, context) if is_pair else None


_RANKED_RULES = (_by_separation, _over_ranks, _of_any_terms)
#: What is short to write comes before what is general: each later rule may lead back here with a simpler statistic.
_RULES = (
    by_reflection,
    _by_cases,
    _of_normal_variance,
    _of_a_quotient,
    polynomial_expectation,
    _of_one_order_statistic,
    _of_a_product,
    _of_simpler_terms,
    _by_exchange,
    _of_kinked_pair,
    _by_separation,
    _of_independent_factors,
    _by_merging,
    _of_an_exponential,
    _by_listing,
    _by_symmetry,
    _by_resampling,
    of_discrete_extremes,
    _in_draws,
    _by_integration,
    _of_any_terms,
    _by_joint_density,
)
