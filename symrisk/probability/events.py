"""The probability of an event about the data: the first rule that applies gives the answer."""

from __future__ import annotations

from sympy import And, Basic, Eq, Le, Lt, Max, Min, Mul, Ne, Or, S, ceiling, floor
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.errors import NoClosedForm
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.sets import indicator
from symrisk.probability.branching import by_order_of_ranks, by_parameter_cases, by_parity
from symrisk.probability.chances import probability_under
from symrisk.probability.context import Context
from symrisk.probability.discrete_extremes import of_discrete_extremes
from symrisk.probability.invariance import is_never_zero
from symrisk.probability.iterated import by_joint_density, iterated_mean
from symrisk.probability.order_events import of_order_statistics
from symrisk.probability.ranks import by_ranks
from symrisk.probability.sampling.ranked_sums import ranked_sums
from symrisk.probability.sampling.reduction import concluded, reduced, rewritten, separated, with_medians_defined
from symrisk.probability.sampling.resampling import resampled
from symrisk.probability.sampling.small_samples import enumerated, in_draws
from symrisk.probability.sampling.variables import (
    Rewriting,
    independent_groups,
    leaves,
)
from symrisk.probability.working import combined, first_answer, restated
from symrisk.steps import Factors, Probability, Step, Terms, say


def probability(event: Boolean, context: Context) -> Step:
    """P(event). Raises ``NoClosedForm``."""

    def derive() -> Step:
        if not has_data(event):
            reason = say("The event does not depend on the data, so")
            return Step(Probability(event), indicator(context.tidy_condition(event)), reason, brief=True)
        found = first_answer([_by_law] if ranked_sums(event) else _RULES, event, context)
        if isinstance(found, Step):
            return found
        raise found or NoClosedForm(
            f"The law of the statistics in {event} is not known in closed form. Use .numeric({{...}}).",
            Probability(event),
        )

    return context.once(Probability(event), derive)


def _by_cases(event: Boolean, context: Context) -> Step | None:
    subject = Probability(event)
    return (
        by_parameter_cases(subject, probability, context)
        or by_parity(subject, probability, context)
        or by_order_of_ranks(subject, probability, context)
    )


def _by_counting(event: Boolean, context: Context) -> Step | None:
    step = of_order_statistics(with_medians_defined(event), context)
    return step and restated(step, Probability(event))


def _of_a_tie(event: Boolean, context: Context) -> Step | None:
    if not isinstance(event, Eq | Ne) or not all(source.family.is_continuous for source in sources_of(event)):
        return None
    if not has_data(gap := event.lhs - event.rhs) or not is_never_zero(gap, context):
        return None
    reason = say("The data have a density, and the set on which the two sides are equal has no volume, so")
    return Step(Probability(event), S.One if isinstance(event, Ne) else S.Zero, reason)


def _rewritten(event: Boolean, rewriting: Rewriting | None, context: Context) -> Step | None:
    return rewritten(Probability(event), rewriting, probability_under, probability, context)


def _by_law(event: Boolean, context: Context) -> Step | None:
    return _rewritten(event, reduced(event, context), context)


def _before_rounding(event: Boolean, context: Context) -> Step | None:
    """The masses of a rounded variable may have no sum in closed form, where the variable's own law answers."""
    return _rewritten(event, separated(event, context), context) if event.has(floor, ceiling) else None


def _by_resampling(event: Boolean, context: Context) -> Step | None:
    from symrisk.probability.laws import law_of  # a law may come from a probability, and a probability from a law

    return _rewritten(event, resampled(event, law_of, context), context)


def _by_listing(event: Boolean, context: Context) -> Step | None:
    return _rewritten(event, enumerated(event, context), context)


def _of_discrete_extremes(event: Boolean, context: Context) -> Step | None:
    step = of_discrete_extremes(indicator(event), context)
    return step and step.but(subject=Probability(event))


def _in_draws(event: Boolean, context: Context) -> Step | None:
    spelled = in_draws(event)
    return None if spelled == event else restated(probability(spelled, context), Probability(event))


def _by_independence(event: Boolean, context: Context) -> Step | None:
    unfolded = substitute(event, {one: _unfolded(one) for one in event.atoms(Relational)})
    if not isinstance(unfolded, And | Or):
        return None
    rewriting = separated(unfolded, context)
    apart = rewriting.laws if rewriting.expr == unfolded else {}
    if len(groups := independent_groups(unfolded.args, apart)) < 2:
        return None
    parts = [probability(unfolded.func(*group), context) for group in groups]
    if isinstance(unfolded, And):
        through, value = Factors(*(part.subject for part in parts)), Mul(*(part.value for part in parts))
    else:
        through = Terms(1, -Factors(*(1 - Probability(unfolded.func(*group)) for group in groups)))
        value = 1 - Mul(*(1 - part.value for part in parts))
    step = Step(Probability(event), combined(value, context), say("By independence,"), (through,), tuple(parts))
    return step.but(requires=rewriting.requires if apart else S.true)


def _unfolded(relation: Relational) -> Basic:
    """A maximum is below a bound when each term is, and a minimum when any is."""
    if isinstance(relation, Eq | Ne):
        return relation
    low, high, compare = relation.lts, relation.gts, Lt if relation.rel_op in "<>" else Le
    if isinstance(low, Max | Min) and len(leaves(low)) > 1:
        return (And if isinstance(low, Max) else Or)(*(compare(arg, high) for arg in low.args))
    if isinstance(high, Max | Min) and len(leaves(high)) > 1:
        return (And if isinstance(high, Min) else Or)(*(compare(low, arg) for arg in high.args))
    return relation


def _by_integration(event: Boolean, context: Context) -> Step | None:
    rewriting = separated(event, context)
    if rewriting.expr != event or (laws := rewriting.variables) is None or len(laws) < 2:
        return None
    step = iterated_mean(indicator(event), laws, context.given(rewriting.requires))
    return concluded(step.but(subject=Probability(event)), Probability(event), rewriting, probability, context)


def _by_joint_density(event: Boolean, context: Context) -> Step | None:
    """For two order statistics that no theorem makes one variable."""
    if len(leaves(reduced(event, context).expr)) < 2:
        return None
    step = by_joint_density(indicator(with_medians_defined(event)), context)
    return step and step.but(subject=Probability(event))


_RULES = (
    _by_cases,
    _of_a_tie,
    _by_counting,
    by_ranks,
    _by_independence,
    _by_joint_density,
    _by_law,
    _before_rounding,
    _by_listing,
    _by_resampling,
    _of_discrete_extremes,
    _in_draws,
    _by_integration,
)
