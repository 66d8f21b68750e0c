"""The questions about a posterior, for vector data."""

from __future__ import annotations

from sympy import And, Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.matrices.nodes import explicit
from symrisk.algebra.outcome import diverges
from symrisk.errors import NoClosedForm
from symrisk.inference.bayes.poles import no_finite_risk
from symrisk.inference.vectors import one_parameter
from symrisk.inference.vectors.posterior import Posterior, conjugate_posterior, listed, observed_as_linear
from symrisk.model.families import Family, Normal
from symrisk.model.losses import SquaredLoss
from symrisk.model.vectors.families import Dirichlet, MultivariateNormal
from symrisk.model.vectors.losses import loss_incurred
from symrisk.probability.vectors import moments
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Expectation, Label, Step, Variance, say


def posterior(space: Workspace) -> Step:
    if one_parameter.applies(space):
        return one_parameter.posterior(space)
    found, problem = conjugate_posterior(space), space.context.problem
    if problem.target is None:
        return _each_parameter(found, list(problem.prior))
    if problem.target == found.parameter.key:
        return found.step
    law = moments.distribution(found.parameter.put_into(problem.target), found.space)
    subject = Label(r"#1 \mid #2", problem.target, listed(found.space.given))
    return law.but(subject=subject, uses=(found.step, *law.uses))


def posterior_mean(space: Workspace) -> Step:
    if one_parameter.applies(space):
        return one_parameter.posterior_mean(space)
    return _mean(conjugate_posterior(space), space.context.problem.target)


def posterior_variance(space: Workspace) -> Step:
    if one_parameter.applies(space):
        return one_parameter.posterior_variance(space)
    found, target = conjugate_posterior(space), space.context.problem.target
    subject = Variance(target, *found.space.given)
    if target == found.parameter.key and found.cov is not None:
        return space.concluded(space.worked(subject, found.cov, say("Its covariance is"), uses=(found.step,)))
    return _after(found, moments.variance(found.parameter.put_into(target), found.space), subject)


def posterior_probability(event: Boolean, space: Workspace) -> Step:
    found = conjugate_posterior(space)
    step = moments.probability(found.parameter.put_into(event), found.space)
    return _after(found, step, step.subject)


def posterior_risk(action: Expr, space: Workspace) -> Step:
    found = conjugate_posterior(space)
    mean = moments.expectation(found.parameter.put_into(loss_incurred(action, space.context.problem)), found.space)
    subject = Label(r"\rho(#1 \mid #2)", action, listed(found.space.given))
    return _after(found, mean.but(through=(mean.subject, *mean.through)), subject)


def bayes_estimator(space: Workspace) -> Step:
    problem = space.context.problem
    if not isinstance(problem.loss, SquaredLoss) or problem.options.get("actions") is not None:
        raise NoClosedForm("For vector data the Bayes rule is derived under squared error loss, with no restriction.")
    if diverges((mean := posterior_mean(space)).value):
        raise no_finite_risk(problem.loss(problem.target, space.context.fresh("a d")))
    reason = say("Under squared error loss the Bayes rule is the posterior mean,")
    subject = Label(r"\delta(#1)", space.context.problem.sources[0])
    if one_parameter.applies(space) and not _is_bounded(problem.target, *next(iter(problem.prior.items()))):
        still = "this rule still minimises the posterior mean of its loss less that of any fixed action."
        mean = mean.but(remark=say("Should every action have an infinite posterior risk, " + still))
    return mean.but(
        subject=subject, reason=reason, through=(mean.subject, *mean.through), otherwise=None, extras={"unique": True}
    )


def _is_bounded(target: Expr, theta: Symbol, prior: Family) -> bool:
    return bool(target.is_polynomial(theta)) and not any(end.is_infinite for end in prior.ends)


def map_estimator(space: Workspace) -> Step:
    found, target = conjugate_posterior(space), space.context.problem.target
    subject = Label(r"\hat{#1}_{\mathrm{MAP}}", target)
    if isinstance(found.law, MultivariateNormal) and found.parameter.linear_parts(target, space):
        return _mean(found, target).but(subject=subject, reason=say("A normal density is greatest at its mean:"))
    if not isinstance(found.law, Dirichlet) or target != found.parameter.key or not space.writer.in_entries:
        raise NoClosedForm("The posterior mode is derived for the whole vector, or a linear function of a normal one.")
    alphas, ones = space.form(found.law.alphas), space.alphabet.ones(found.law.dimension)
    mode = (alphas - ones) * (1 / (ones.T @ (alphas - ones)).scalar)
    reason = say(r"The mode of a Dirichlet law with all $\alpha_j \ge 1$ is proportional to the $\alpha_j - 1$:")
    prior = explicit(space.context.problem.prior[target].alphas)
    inside = [
        alpha >= 1
        for alpha, before in zip(explicit(found.law.alphas), prior, strict=True)
        if not space.context.domain.proves(before >= 1)
    ]
    return space.concluded(space.worked(subject, mode, reason, uses=(found.step,), requires=And(*inside)))


def predictive(space: Workspace) -> Step:
    found, (source, *others) = conjugate_posterior(space), space.context.problem.sources
    if others or found.cov is None:
        raise NoClosedForm("The predictive law is derived for one source of normal vectors. Ask for the posterior.")
    slope, offset = observed_as_linear(source, found.parameter, space)
    mean, cov = slope @ found.mean + offset, space.form(source.family.cov) + slope @ found.cov @ slope.T
    shown = Label(r"N_{#3}\left(#1,\ #2\right)", space.writer.shown(mean), space.writer.shown(cov), mean.rows)
    law = MultivariateNormal(space.writer.value(mean), space.writer.value(cov))
    reason = say("A new draw is its mean plus an independent normal error, so the covariances add:")
    subject = Label(r"#1_{\mathrm{new}} \mid #1", Symbol(source.name))
    return Step(subject, law, reason, (shown,), (found.step,), relation=("~", "="))


def _mean(found: Posterior, target: Expr) -> Step:
    space, subject = found.space, Expectation(target, *found.space.given)
    if parts := found.parameter.linear_parts(target, space):
        reason = say("The mean of this law is" if target == found.parameter.key else "By linearity,")
        return space.concluded(space.worked(subject, parts[0] @ found.mean + parts[1], reason, uses=(found.step,)))
    return _after(found, moments.expectation(found.parameter.put_into(target), space), subject)


def _each_parameter(found: Posterior, keys: list[Basic]) -> Step:
    """A dict shaped like the prior: a law for each symbol if they are still independent, else one for their column."""
    law = found.law
    if not explicit(law.cov).is_diagonal():
        return Step(
            None,
            {found.parameter.key: law},
            say("The parameters are dependent, with the joint law"),
            uses=(found.step,),
        )
    means, variances = explicit(law.mean), explicit(law.cov).diagonal()
    laws = {key: Normal(mean, var=variance) for key, mean, variance in zip(keys, means, variances, strict=True)}
    return Step(None, laws, say("The covariance is diagonal, so the parameters are independent:"), uses=(found.step,))


def _after(found: Posterior, step: Step, subject: Basic) -> Step:
    return step.but(subject=subject, uses=(found.step, *step.uses), brief=False)
