"""The families of priors that are searched, chosen by the range of the parameter and the form of the likelihood."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sympy import And, Expr, S, Symbol, erf, erfc
from sympy.functions.special.beta_functions import betainc_regularized
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import Stuck
from symrisk.algebra.logic import conjuncts
from symrisk.decision.optimality.scene import Scene
from symrisk.errors import ModelError
from symrisk.inference.bayes import bayes_estimator
from symrisk.inference.bayes.updating import require_prior_within_assumptions
from symrisk.model import families as f
from symrisk.model.atoms import has_data
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, Text, say

Prior = dict[Symbol, f.Family]


@dataclass(frozen=True)
class PriorFamily:
    """Priors with two hyperparameters, of which the first is real if ``is_located`` and all others positive."""

    make: Callable[[Expr, Expr], f.Family]
    first: Symbol
    second: Symbol
    #: The value of the second towards which the prior spreads over an unbounded range; ``None`` on a bounded one.
    vague_at: Expr | None = None

    @property
    def general(self) -> f.Family:
        return self.make(self.first, self.second)


class BayesRule(NamedTuple):
    step: Step
    context: Context

    @property
    def estimator(self) -> Expr:
        return self.step.value


def conjugate_family(scene: Scene) -> PriorFamily:
    context, span, theta = scene.context, scene.span, scene.theta
    a = context.fresh("alpha a", positive=True)
    b = context.fresh("beta b", a, positive=True)
    if theta.is_integer:
        laws = [source.family for source in context.problem.sources]
        counts_successes = all(
            law.is_discrete and not (isinstance(law, f.Binomial) and theta in law.sizes) for law in laws
        )
        if span.lower != 0 or span.upper.is_infinite or not counts_successes:
            raise Stuck
        return PriorFamily(lambda a, b: f.BetaBinomial(span.upper, a, b), a, b)
    ends, likelihood = (span.lower, span.upper), scene.likelihood
    if ends == (0, S.Infinity) and [edge.side for edge in likelihood.edges] == [1] and not likelihood.natural:
        return PriorFamily(lambda a, b: f.Pareto(shape=a, scale=b), a, b, S.Zero)
    if likelihood.edges or len(likelihood.natural) != 1:
        raise Stuck
    if ends == (0, 1):
        return PriorFamily(f.Beta, a, b)
    if ends == (0, S.Infinity) and scene.natural_power == -1:
        return PriorFamily(lambda a, b: f.InverseGamma(a, scale=b), a, b, S.Zero)
    if ends == (0, S.Infinity) and scene.natural_power in (0, 1):
        return PriorFamily(lambda a, b: f.Gamma(a, rate=b), a, b, S.Zero)
    if ends == (S.NegativeInfinity, S.Infinity) and scene.natural_power == 1 and likelihood.level.is_polynomial(theta):
        return normal_family(context)
    raise Stuck


def normal_family(context: Context) -> PriorFamily:
    centre = context.fresh("m a")
    return PriorFamily(lambda m, s: f.Normal(m, sd=s), centre, context.fresh("tau s", positive=True), S.Infinity)


def bayes_rule(scene: Scene, prior: Prior, *facts: Boolean, lead: str = "Take the prior") -> BayesRule:
    """The Bayes rule, if one formula gives it for all possible data."""
    context = scene.with_prior(prior, *facts)
    try:
        require_prior_within_assumptions(context)
    except ModelError:  # the prior is ours, not the user's
        raise Stuck from None
    step = bayes_estimator(context)
    # Neither a quantile with no formula nor a normal or beta tail of the data has a risk in closed form.
    if any(map(has_data, step.value.atoms(f.Family, erf, erfc, betainc_regularized))):
        raise Stuck
    conditions = context.knowing_data(step.conditions).tidy_condition(step.conditions)
    if conditions is S.false or has_data(conditions) or conditions.has(*prior):
        raise Stuck
    opening = Step(None, None, say(lead + " ") + in_words(prior) + say("."), uses=scene.notation)
    step = step.without_conditions()
    return BayesRule(
        step.but(uses=(opening, *step.uses), requires=conditions, remark=Text()), context.given(conditions)
    )


def in_words(prior: Prior) -> Text:
    laws = [
        (say("on {} ", theta) if len(prior) > 1 else Text()) + say("with density {}", law.formula(theta))
        if isinstance(law, f.Improper)
        else say("{}", Label(r"#1 \sim #2", theta, law))
        for theta, law in prior.items()
    ]
    return (
        laws[0] if len(laws) == 1 else sum((say(" and ") + law for law in laws[1:]), laws[0]) + say(", independently")
    )


def holds_for(condition: Boolean, values: dict[Symbol, Expr], context: Context) -> Boolean:
    return context.tidy_condition(And(*(part.xreplace(values) for part in conjuncts(condition))))
