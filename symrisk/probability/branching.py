"""Questions that split on what is not random: a condition on the parameters, a parity, or the order of ranks."""

from __future__ import annotations

from sympy import And, Basic, Eq, Expr, Mod, Mul, Ne, S, Symbol, default_sort_key
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.outcome import Outcome, diverges
from symrisk.algebra.solving import real_roots
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import data_in, has_data, remodel, sources_of, substitute
from symrisk.model.data import Median, OrderStatistic
from symrisk.probability.context import Context
from symrisk.probability.sampling.cancelling import simplified
from symrisk.probability.sampling.order import by_rank
from symrisk.probability.sampling.reduction import Derive
from symrisk.probability.sampling.small_samples import in_draws
from symrisk.probability.sampling.variables import leaves, with_leaves
from symrisk.probability.working import in_case, over_cases, restated
from symrisk.steps import Step, say


def by_parameter_cases(subject: Basic, derive: Derive, context: Context) -> Step | None:
    """``subject`` is the mean or the probability of something that ``derive`` can work out in each case."""
    expr = subject.args[0]
    outside = with_leaves(
        expr, {leaf: next(iter(data_in(leaf))) for leaf in leaves(expr) if leaf.args and not leaf.is_Indexed}
    )
    fixed = [relation for relation in outside.atoms(Relational) if not has_data(relation)]
    if not fixed:
        return None
    condition = min(fixed, key=default_sort_key)
    if (decided := context.domain.decide(condition)) is not None:
        return restated(derive(substitute(expr, {condition: S(decided)}), context), subject)
    sides = ((condition, S.true), (~condition, S.false))
    cases = [(case, derive(substitute(expr, {condition: truth}), context.given(case))) for case, truth in sides]
    return _joined(subject, cases, context)


def by_parity(subject: Basic, derive: Derive, context: Context) -> Step | None:
    """The median is one draw at an odd size, and the midpoint of two at an even one."""
    expr = subject.args[0]
    medians = [one for one in data_in(expr) if isinstance(one, Median) and one.definition() is None]
    if not medians:
        return None
    median = min(medians, key=default_sort_key)
    sample, n = median.source, median.source.size
    odd = derive(substitute(expr, {median: sample.order((n + 1) / 2)}), context)
    even = derive(
        substitute(expr, {median: (sample.order(n / 2) + sample.order(n / 2 + 1)) / 2}), context.given(n >= 2)
    )
    return _joined(subject, [(Eq(Mod(n, 2), 1), odd), (Eq(Mod(n, 2), 0), even)], context)


def by_order_of_ranks(subject: Basic, derive: Derive, context: Context) -> Step | None:
    """Two order statistics of one sample, where the facts do not say which is the smaller."""
    expr = subject.args[0]
    found = [leaf for leaf in leaves(expr) if isinstance(leaf, OrderStatistic)]
    if len(found) != 2 or found[0].source != found[1].source or by_rank(found, context) is not None:
        return None
    in_order = found[0].rank <= found[1].rank
    return _joined(subject, [(case, derive(expr, context.given(case))) for case in (in_order, ~in_order)], context)


def unless_a_weight_vanishes(derive: Derive, statistic: Expr, context: Context) -> Step:
    """What ``derive`` finds, with the values of a constant that remove the cause of a divergence: 0·X has a mean."""
    step = derive(statistic, context)
    if not diverges(step.value):
        return step
    step = step.but(requires=step.requires & _enough_draws(statistic, context))
    cases, rest = [], S.true
    for constant, root in _vanishing_points(statistic, step, context):
        case = Eq(constant, root)
        try:
            there = derive(substitute(statistic, {constant: root}), context)
        except (NoClosedForm, UndefinedError):
            step = step.but(requires=step.requires & ~case)
            continue
        if not diverges(there.value):
            cases.append((case, there))
            rest &= ~case
    if not cases:
        return step
    requires = context.given(rest).tidy_condition(step.conditions)
    return _joined(step.subject, [(rest, step.without_conditions().but(requires=requires)), *cases], context)


def _enough_draws(statistic: Expr, context: Context) -> Boolean:
    """A statistic that compares the draws, as X̄/X₁ does, is a constant if there is only one."""
    needed = []
    for size in sorted({source.size for source in sources_of(statistic) if source.size.is_Symbol}, key=str):
        if context.domain.decide(size >= 2) is None:
            lone = in_draws(remodel(statistic, {size: S.One}))
            needed += [] if has_data(simplified(lone, {}, context)) else [size >= 2]
    return And(*needed)


def _vanishing_points(statistic: Expr, step: Step, context: Context) -> list[tuple[Symbol, Expr]]:
    """The values of the statistic's own constants that remove some data, or that the working left out."""
    problem = context.problem
    products = (product for product in statistic.atoms(Mul) if has_data(product))
    weights = {factor for product in products for factor in product.args if not has_data(factor)}
    weights |= {one.lhs - one.rhs for one in step.all_requires.atoms(Ne)}
    stated = (*problem.parameters, *(source.size for source in problem.sources), problem.target, problem.loss)
    taken = {symbol for part in (*stated, *problem.prior.values()) if part is not None for symbol in part.free_symbols}
    return list(
        dict.fromkeys(
            (constant, root)
            for weight in sorted(weights, key=default_sort_key)
            if len(weight.free_symbols) == 1
            for constant in weight.free_symbols & statistic.free_symbols - taken
            for root in real_roots(weight, constant, context.domain) or ()
            if context.domain.decide(Eq(constant, root)) is None
        )
    )


def _joined(subject: Basic, cases: list[tuple[Boolean, Step]], context: Context) -> Step:
    outcomes = [
        (case, Outcome(step.value, step.all_finite_if, step.otherwise, step.all_requires)) for case, step in cases
    ]
    whole = over_cases(outcomes, context)
    uses = tuple(in_case(case, step) for case, step in cases)
    return Step(
        subject,
        whole.value,
        say("Together,"),
        uses=uses,
        requires=whole.requires,
        finite_if=whole.finite_if,
        otherwise=whole.otherwise,
    )
