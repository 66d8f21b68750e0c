"""Questions that split on what is not random: a condition on the parameters, a parity, or the order of ranks."""

from __future__ import annotations

from sympy import Basic, Eq, Mod, S, default_sort_key
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.outcome import Outcome
from symrisk.model.atoms import data_in, has_data, substitute
from symrisk.model.data import Median, OrderStatistic
from symrisk.probability.context import Context
from symrisk.probability.sampling.order import by_rank
from symrisk.probability.sampling.reduction import Derive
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
    return in_cases(subject, cases, context)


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
    return in_cases(subject, [(Eq(Mod(n, 2), 1), odd), (Eq(Mod(n, 2), 0), even)], context)


def by_order_of_ranks(subject: Basic, derive: Derive, context: Context) -> Step | None:
    """Two order statistics of one sample, where the facts do not say which is the smaller."""
    expr = subject.args[0]
    found = [leaf for leaf in leaves(expr) if isinstance(leaf, OrderStatistic)]
    if len(found) != 2 or found[0].source != found[1].source or by_rank(found, context) is not None:
        return None
    in_order = found[0].rank <= found[1].rank
    if in_order in context.domain.facts or ~in_order in context.domain.facts:
        return None  # this is one of the cases already, and no use could be made of it
    return in_cases(subject, [(case, derive(expr, context.given(case))) for case in (in_order, ~in_order)], context)


def in_cases(subject: Basic, cases: list[tuple[Boolean, Step]], context: Context) -> Step:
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
