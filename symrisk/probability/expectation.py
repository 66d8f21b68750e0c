"""The expectation, variance and covariance of any statistic: the first rule that applies gives the answer."""

from __future__ import annotations

from collections import defaultdict

from sympy import Abs, Add, Dummy, Expr, Max, Min, Mul, Ne, Piecewise, Product, S, Sum, ceiling, exp, expand, floor, log

from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.data import OrderStatistic, Statistic
from symrisk.model.families import Continuous, Discrete, Normal
from symrisk.probability.branching import by_parameter_cases, by_parity
from symrisk.probability.context import Context
from symrisk.probability.decomposition import (
    by_events,
    by_independence,
    by_linearity,
    by_symmetry,
    constant_and_random,
    of_product_over_draws,
    times,
    with_infinite_values,
)
from symrisk.probability.invariance import by_basu, by_exchange, by_reflection, with_normal_mean
from symrisk.probability.iterated import by_joint_density, iterated_mean
from symrisk.probability.moments import polynomial_covariance, polynomial_expectation, polynomial_variance
from symrisk.probability.order_moments import by_tail_sums, of_normal_order_statistic, over_ranks, variance_over_ranks
from symrisk.probability.sampling.cancelling import factored
from symrisk.probability.sampling.ranked_sums import ranked_sums
from symrisk.probability.sampling.reduction import concluded, reduced, separated, with_medians_defined
from symrisk.probability.sampling.small_samples import by_differences, enumerated, in_draws
from symrisk.probability.sampling.variables import (
    Rewriting,
    independent_groups,
    is_draw,
    leaves,
    variable_for,
    with_leaves,
    with_valid,
)
from symrisk.probability.single import expect_under, variance_from_moments, variance_under
from symrisk.probability.working import combined, first_answer, restated
from symrisk.steps import Covariance, Expectation, Factors, Held, Step, Terms, Variance, say

#: A statistic of a higher degree than this is not multiplied out.
_HIGHEST_POWER = 12


def expectation(statistic: Expr, context: Context) -> Step:
    """E[statistic]: ``oo`` or ``-oo`` if it always diverges. Raises ``UndefinedError`` or ``NoClosedForm``."""
    subject = Expectation(statistic)
    if not has_data(statistic):
        return Step(subject, statistic, say("It does not depend on the data, so"), brief=True)
    rules = _RANKED_RULES if ranked_sums(statistic) else _RULES
    found = context.once(subject, lambda: first_answer(rules, statistic, context))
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
        found = first_answer(_RANKED_VARIANCE_RULES if ranked_sums(statistic) else _VARIANCE_RULES, statistic, context)
        if isinstance(found, Step):
            return found
        mean = expectation(statistic, context)
        if mean.value.is_infinite:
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
    one, other = expectation(first, context), expectation(second, context)
    if one.value.is_infinite or other.value.is_infinite:
        raise UndefinedError(f"Cov({first}, {second}) does not exist, because a mean is infinite.")
    if not set(sources_of(first)) & set(sources_of(second)):
        return Step(subject, S.Zero, say("The two are independent and have means, so"), uses=(one, other))
    both = expectation(first * second, context)
    finite = context.given(one.conditions, other.conditions, both.conditions)
    value = both.value if both.value.is_infinite else combined(both.value - one.value * other.value, finite)
    through = (
        Terms(both.subject, -Factors(one.subject, other.subject)),
        Terms(both.value, -Factors(Held(one.value), Held(other.value))),
    )
    return Step(subject, value, say("Hence"), through, (one, other, both))


def _of_a_multiple(statistic: Expr, context: Context) -> Step | None:
    factor, core = constant_and_random(constant_and_random(statistic, Add)[1], Mul)
    if core == statistic or not isinstance(core, Statistic | Sum):
        return None
    inner = variance(core, context)
    if factor**2 == 1:
        return restated(inner, Variance(statistic))
    requires = context.tidy_condition(Ne(factor, 0) if inner.value.is_infinite else inner.all_finite_if | Ne(factor, 0))
    value = (
        inner.value if inner.value.is_infinite else combined(factor**2 * inner.value, context.given(inner.conditions))
    )
    through = (Factors(factor**2, inner.subject),)
    return Step(
        Variance(statistic), value, say("Hence"), through, (inner,), requires=requires, otherwise=inner.otherwise
    )


def _of_rewriting(statistic: Expr, context: Context) -> Step | None:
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
        inner = variance(rewriting.expr, inside)
    else:
        return None
    return concluded(inner, Variance(statistic), rewriting, variance, context)


def _of_independent_terms(statistic: Expr, context: Context) -> Step | None:
    groups = independent_groups(filter(has_data, _terms(statistic)))
    if len(groups) < 2:
        return None
    parts = [variance(Add(*group), context) for group in groups]
    if any(part.value.is_infinite for part in parts):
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


def _of_two_order_statistics(statistic: Expr, context: Context) -> Step | None:
    """Var(aU + bV) by bilinearity, unless the combination is a function of one variable."""
    terms = [constant_and_random(term, Mul) for term in _terms(with_medians_defined(statistic)) if has_data(term)]
    if len(terms) != 2 or not all(isinstance(leaf, OrderStatistic) for _, leaf in terms):
        return None
    (a, first), (b, second) = terms
    if first == second or len(leaves(separated(statistic, context).expr)) < 2:
        return None
    parts = variance(first, context), variance(second, context)
    if any(part.value.is_infinite or part.all_finite_if is not S.true for part in parts):
        return None
    weighted = list(zip((a**2, b**2, 2 * a * b), (*parts, covariance(first, second, context)), strict=True))
    return Step(
        Variance(statistic),
        combined(Add(*(weight * part.value for weight, part in weighted)), context),
        say("By bilinearity of covariance,"),
        (Terms(*(times(weight, part.subject) for weight, part in weighted)),),
        tuple(part for _, part in weighted),
    )


def _of_paired_terms(statistic: Expr, context: Context) -> Step | None:
    """Functions of the i-th draws of several samples are independent of each other."""
    if not isinstance(statistic, Sum) or len(statistic.limits) > 1:
        return None
    ((index, first, last),), draws = statistic.limits, leaves(statistic.function)
    if not all(draw.is_Indexed and draw.indices[0] == index and draw.base.is_iid for draw in draws):
        return None
    if with_leaves(statistic.function, {draw: Dummy() for draw in draws}).has(index):
        return None
    one, count = variance(substitute(statistic.function, {index: first}), context), last - first + 1
    reason, through = (
        say("The terms are independent with one law, so their variances add:"),
        (Factors(count, one.subject),),
    )
    value = one.value if one.value.is_infinite else combined(count * one.value, context)
    return Step(Variance(statistic), value, reason, through, (one,), otherwise=one.otherwise)


def _by_cases(statistic: Expr, context: Context) -> Step | None:
    subject = Expectation(statistic)
    return (
        by_parameter_cases(subject, expectation, context)
        or with_infinite_values(statistic, expectation, context)
        or by_events(statistic, context)
        or by_parity(subject, expectation, context)
    )


def _of_one_order_statistic(statistic: Expr, context: Context) -> Step | None:
    defined = with_medians_defined(statistic)
    step = of_normal_order_statistic(defined, context) or by_tail_sums(defined, context)
    return step and restated(step, Expectation(statistic))


def _over_ranks(statistic: Expr, context: Context) -> Step | None:
    return over_ranks(statistic, expectation, context)


def _variance_over_ranks(statistic: Expr, context: Context) -> Step | None:
    return variance_over_ranks(statistic, covariance, context)


def _of_a_product(statistic: Expr, context: Context) -> Step | None:
    return _of_an_exponential(statistic, context) if statistic.has(Product) else None


def _of_an_exponential(statistic: Expr, context: Context) -> Step | None:
    return of_product_over_draws(statistic, expectation, context)


def _terms(expr: Expr) -> list[Expr]:
    """The terms of ``expr``, with constant factors multiplied in."""
    factor, random = constant_and_random(expr, Mul)
    return [factor * part for term in random.args for part in _terms(term)] if random.is_Add else [expr]


def _of_simpler_terms(statistic: Expr, context: Context) -> Step | None:
    """Linearity, where each term has fewer leaves than the whole."""
    groups: dict[tuple[Expr, ...], list[Expr]] = defaultdict(list)
    for term in _terms(statistic):
        groups[tuple(leaves(term))].append(term)
    if tuple(leaves(statistic)) in groups:
        return None
    return by_linearity(statistic, [Add(*terms) for terms in groups.values()], expectation, context)


def _of_any_terms(statistic: Expr, context: Context) -> Step | None:
    terms = _terms(statistic)
    if len(terms) == 1 and constant_and_random(statistic, Mul)[0] == 1:
        terms = _multiplied_out(statistic, context)
    if terms == [statistic] and constant_and_random(statistic, Mul)[0] == 1:
        return None
    return by_linearity(statistic, terms, expectation, context)


def _multiplied_out(statistic: Expr, context: Context) -> list[Expr]:
    """The terms of ``statistic`` once its products of sums are multiplied out, and its logarithms split."""
    logs = {part: factored(part, {}, context) for part in statistic.atoms(log) if len(leaves(part)) > 1}
    names: dict[Expr, Dummy] = {}

    def masked(part: Expr) -> Expr:
        is_power = part.is_Pow and part.exp.is_Integer and 0 < part.exp <= _HIGHEST_POWER
        if has_data(part) and (part.is_Add or part.is_Mul or is_power):
            return part.func(*map(masked, part.args))
        return part if part.is_Number else names.setdefault(part, Dummy())

    expanded = expand(masked(substitute(statistic, logs))).xreplace({name: part for part, name in names.items()})
    weights: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    for term in Add.make_args(expanded):
        factor, random = constant_and_random(term, Mul)
        weights[random] += factor
    return [
        Mul(weight, random, evaluate=not random.is_Add)
        for random, total in weights.items()
        if (weight := context.tidy(total)) != 0
    ]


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
        if step := by_independence(statistic, _with_split_exponentials(product), expectation, context):
            return step
    terms = _multiplied_out(statistic, context)
    factors = (factor for term in terms for factor in Mul.make_args(_with_split_exponentials(term)))
    if len(terms) > 1 and all(len(sources_of(factor)) < 2 for factor in factors):
        return by_linearity(statistic, terms, expectation, context)
    return None


def _with_split_exponentials(product: Expr) -> Expr:
    factors = []
    for factor in Mul.make_args(product):
        terms = _terms(factor.args[0]) if isinstance(factor, exp) else []
        factors += [exp(Add(*group)) for group in independent_groups(terms)] or [factor]
    return Mul(*factors, evaluate=False) if len(factors) > 1 else factors[0]


def _rewritten(statistic: Expr, rewriting: Rewriting | None, context: Context) -> Step | None:
    if rewriting is None:
        return None
    inner, laws = context.given(rewriting.requires), rewriting.variables
    if laws is not None and len(laws) == 1:
        ((leaf, law),) = laws.items()
        x = variable_for(law, context, rewriting.expr)
        g, is_named = with_leaves(rewriting.expr, {leaf: x}), not isinstance(law, Continuous | Discrete)
        step = expect_under(
            law, g, x, with_valid(law, inner), leaf, last_resort=is_named or (is_draw(leaf) and not rewriting.steps)
        )
    elif rewriting.expr != statistic:
        step = expectation(rewriting.expr, inner)
    else:
        return None
    return concluded(step, Expectation(statistic), rewriting, expectation, context)


def _by_separation(statistic: Expr, context: Context) -> Step | None:
    rewrite = reduced if statistic.has(floor, ceiling) else separated
    return _rewritten(statistic, rewrite(statistic, context), context)


def _by_merging(statistic: Expr, context: Context) -> Step | None:
    if separated(statistic, context).expr != statistic or len(leaves(statistic)) < 2:
        return None
    return _rewritten(statistic, reduced(statistic, context), context)


def _by_listing(statistic: Expr, context: Context) -> Step | None:
    return _rewritten(statistic, enumerated(statistic, context), context)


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


_VARIANCE_RULES = (
    polynomial_variance,
    _of_a_multiple,
    _of_independent_terms,
    _of_two_order_statistics,
    _of_paired_terms,
    _of_rewriting,
)
_RANKED_VARIANCE_RULES = (_of_rewriting, _of_a_multiple, _variance_over_ranks)
_RANKED_RULES = (_by_separation, _over_ranks, _of_any_terms)
_RULES = (
    by_reflection,
    _by_cases,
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
    _in_draws,
    _by_integration,
    _of_any_terms,
    _by_joint_density,
)
