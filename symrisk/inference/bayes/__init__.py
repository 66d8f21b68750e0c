"""Posteriors and Bayes rules. Each function reads the data, the prior, the target and the loss from its context."""

from __future__ import annotations

from sympy import Expr, S
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError, NoClosedForm
from symrisk.inference.bayes import intervals, modes, moments, prediction, risks, rules
from symrisk.inference.bayes.jeffreys import jeffreys_prior
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.naming import family_of, stated
from symrisk.inference.bayes.updating import Posterior, answer
from symrisk.model.losses import SquaredLoss
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, say

__all__ = [
    "bayes_estimator",
    "credible_interval",
    "jeffreys_prior",
    "map_estimator",
    "marginal",
    "posterior",
    "posterior_mean",
    "posterior_probability",
    "posterior_risk",
    "posterior_variance",
    "predictive",
]


def posterior(context: Context) -> Step:
    """The posterior law of the target; with no target, a dict in which each law may depend on the later ones."""
    return answer(context, _joint if context.problem.target is None else lambda one: stated(one.law(one.target)))


def posterior_mean(context: Context) -> Step:
    return answer(context, moments.mean)


def posterior_variance(context: Context) -> Step:
    return answer(context, lambda one: moments.variance(one, one.target).but(brief=False))


def posterior_probability(event: Boolean, context: Context) -> Step:
    return answer(context, lambda one: moments.probability(one, event), event)


def credible_interval(context: Context) -> Step:
    level = context.problem.options["level"]
    valid = context.tidy_condition(between(level, S.Zero, S.One, True, True))
    if valid is S.false:
        raise ModelError(f"The level must lie strictly between 0 and 1, as 0.95 does, but it is {level}.")
    return answer(context.given(valid), lambda one: intervals.credible_interval(one, level).but(requires=valid))


def map_estimator(context: Context) -> Step:
    return answer(context, lambda one: modes.mode(one, Label(r"\hat{#1}_{\mathrm{MAP}}", one.law(one.target).variable)))


def bayes_estimator(context: Context) -> Step:
    """Its extra ``unique`` is true where the minimiser is shown to be the only one."""
    try:
        return answer(context, rules.best_action)
    except NoClosedForm:
        if (costs := rules.positive_costs(context)) is S.true:
            raise
    step = answer(context.given(costs), rules.best_action)
    return step.but(requires=step.requires & costs)


def posterior_risk(action: Expr, context: Context) -> Step:
    defined = S.true
    if not isinstance(context.problem.loss, SquaredLoss) and context.problem.target is not None:
        defined = context.knowing_data(action).tidy_condition(between(action, *LossShape(context).span, True, True))
    if defined is S.false:
        raise ModelError(
            f"The loss is not defined for every action, and {action} is outside the range in which it is taken. "
            "Choose one in the range of the target."
        )
    step = answer(context.given(defined), lambda one: risks.expected_loss(one, action), action)
    return step.but(requires=step.requires & defined)


def marginal(context: Context) -> Step:
    return answer(context, prediction.marginal)


def predictive(context: Context) -> Step:
    return answer(context, prediction.predictive)


def _joint(posterior: Posterior) -> Step:
    measure, laws = posterior.measure, []
    while len(measure.variables) > 1:
        laws.append(measure.law(variable := measure.easiest(measure.variables)))
        measure = measure.without(variable)
    laws.append(measure.law(measure.variables[0]))
    value = {law.variable: family_of(law) for law in laws}
    return Step(None, value, say("The joint posterior is the product of these laws:"), uses=(laws[-1].step,))
