"""The Bayes risk of an estimator of a vector."""

from __future__ import annotations

from sympy import Basic, Expr, MatrixSymbol, S

from symrisk.algebra.matrices.nodes import SquaredNorm
from symrisk.algebra.outcome import diverges
from symrisk.decision.bayes_risk import averaged_over_the_prior
from symrisk.decision.vectors.risk import risk
from symrisk.decision.vectors.stein import Shrinkage, as_shrinkage
from symrisk.errors import NoClosedForm
from symrisk.inference.bayes.updating import require_prior_within_assumptions
from symrisk.inference.vectors.parameter import Parameter
from symrisk.inference.vectors.posterior import observed_as_linear, vector_prior
from symrisk.model.atoms import has_data, substitute
from symrisk.model.losses import SquaredLoss
from symrisk.model.vectors.data import VectorObservation
from symrisk.model.vectors.families import MultivariateNormal
from symrisk.model.vectors.losses import loss_incurred
from symrisk.probability.vectors.families import covariance_of
from symrisk.probability.vectors.moments import expectation
from symrisk.probability.vectors.radial import DISTANCE, combined
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Expectation, Label, Risk, Step, Terms, say


def bayes_risk(estimator: Expr, space: Workspace) -> Step:
    problem, subject = space.context.problem, Label(r"r(\pi, #1)", estimator)
    prior = vector_prior(space)
    if prior and isinstance(prior.variable.family, MultivariateNormal) and isinstance(problem.loss, SquaredLoss):
        rule = as_shrinkage(estimator, problem.target, space)
        if rule and not has_data(rule.h) and (step := _over_the_marginal(rule, prior, subject)):
            return step
    if prior is None:
        if any(law.is_vector for law in problem.prior.values()):
            raise NoClosedForm(
                "A prior on a vector cannot be combined with priors on other parameters. Give those values."
            )
        require_prior_within_assumptions(space.context)
        return averaged_over_the_prior(risk(estimator, space), estimator, space.context)
    pointwise = risk(estimator, space)
    if diverges(pointwise.value):
        return Step(subject, pointwise.value, say("As the risk is infinite,"), uses=(pointwise,))
    if any(key.free_symbols & pointwise.conditions.free_symbols for key in problem.prior):
        raise NoClosedForm(f"The risk is known only where {pointwise.conditions}, so it cannot be averaged.", subject)
    mean = expectation(prior.put_into(pointwise.value), space.over(prior.variable))
    otherwise = S.Infinity if problem.loss is None or problem.loss.is_nonnegative else None
    reason = say("The Bayes risk is the mean of the risk under the prior:")
    return Step(subject, mean.value, reason, (Expectation(pointwise.subject),), (pointwise, mean), otherwise=otherwise)


def _over_the_marginal(rule: Shrinkage, prior: Parameter, subject: Label) -> Step | None:
    """The mean of the unbiased risk estimate over parameter and data is its mean under the data's marginal law."""
    space, vector, belief = rule.space, rule.radial.vector, prior.variable.family
    if (conditions := rule.conditions()) is None or S.false in conditions or prior.is_in(rule.estimator):
        return None
    slope, offset = observed_as_linear(vector.source, prior, space)
    mean = slope @ space.form(belief.mean) + offset
    cov = covariance_of(vector, vector, space) + slope @ space.form(belief.cov) @ slope.T
    marginal = VectorObservation.holding(
        vector.name, MultivariateNormal(space.writer.value(mean), space.writer.value(cov))
    )
    law = Step(
        vector,
        marginal.family,
        say("Averaged over the prior, the data are normal, and the covariances add:"),
        relation="~",
    )
    distance = SquaredNorm(substitute(space.writer.unworked(rule.radial.offset(space)), {vector: marginal}))
    excess = expectation(substitute(rule.excess, {DISTANCE: distance}), space.within(space.context.given(*conditions)))
    # This mean is not one at a fixed parameter, as the page would write it for data.
    plain = {marginal: MatrixSymbol(marginal.name, *marginal.shape)}
    excess = excess.map(lambda part: substitute(part, plain) if isinstance(part, Basic) else part)
    identity = rule.identity(
        Risk(rule.estimator, space.context.problem.target, loss_incurred(rule.estimator, space.context.problem))
    )
    value = combined([(S.One, space.writer.scalar_value(rule.baseline)), (S.One, excess.value)], space)
    return Step(
        subject,
        value,
        say("The Bayes risk is the mean of the unbiased estimate under this law:"),
        (Terms(space.writer.shown_scalar(rule.baseline), excess.value),),
        (identity, law, excess),
        finite_if=conditions[0],
        requires=conditions[1],
        otherwise=S.Infinity,
    )
