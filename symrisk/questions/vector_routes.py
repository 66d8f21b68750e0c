"""Which rule and which check answer a question whose data, estimator or target is a vector."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from sympy import And, Basic

from symrisk.algebra.logic import conjuncts
from symrisk.decision.prediction.learning import prediction_error
from symrisk.decision.vectors import comparison, optimality, stein
from symrisk.decision.vectors import stacks as stacked_risks
from symrisk.decision.vectors.bayes_risk import bayes_risk
from symrisk.decision.vectors.risk import bias, risk
from symrisk.errors import ModelError, NoClosedForm
from symrisk.inference.vectors import bayes, likelihood
from symrisk.inference.vectors.gauss_markov import best_linear_unbiased
from symrisk.model.atoms import data_in
from symrisk.model.problem import Problem
from symrisk.model.vectors.data import EachDraw, VectorSample
from symrisk.model.vectors.inputs import size_of
from symrisk.model.vectors.losses import loss_incurred, require_loss_for
from symrisk.numeric.report import Oracle
from symrisk.numeric.vectors import oracle_for
from symrisk.probability.context import Context
from symrisk.probability.vectors import moments, stacks
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Risk, Step

Rule = Callable[..., Step]


def _unbiased_risk_estimate(estimator: Any, space: Workspace) -> Step:
    subject = Risk(estimator, space.context.problem.target, loss_incurred(estimator, space.context.problem))
    return stein.unbiased_risk_estimate(estimator, space, subject)


#: Each is called with the problem's subjects and then a workspace.
_OF_VECTOR_DATA: dict[str, Rule] = {
    "expectation": moments.expectation,
    "variance": moments.variance,
    "covariance": moments.covariance,
    "probability": moments.probability,
    "distribution": moments.distribution,
    "bias": bias,
    "mse": risk,
    "risk": risk,
    "unbiased_risk_estimate": _unbiased_risk_estimate,
    "max_risk": comparison.max_risk,
    "bayes_risk": bayes_risk,
    "compare": comparison.compare,
    "dominates": comparison.dominates,
    "minimize_risk": comparison.minimize_risk,
    "minimax_estimator": optimality.minimax_estimator,
    "minimax_risk": optimality.minimax_risk,
    "is_minimax": optimality.is_minimax,
    "is_admissible": optimality.is_admissible,
    "posterior": bayes.posterior,
    "predictive": bayes.predictive,
    "posterior_mean": bayes.posterior_mean,
    "posterior_variance": bayes.posterior_variance,
    "posterior_probability": bayes.posterior_probability,
    "posterior_risk": bayes.posterior_risk,
    "bayes_estimator": bayes.bayes_estimator,
    "map_estimator": bayes.map_estimator,
    "prediction_error": prediction_error,
    "mle": likelihood.mle,
    "fisher_information": likelihood.fisher_information,
    "cramer_rao": likelihood.cramer_rao,
    "jeffreys_prior": likelihood.jeffreys_prior,
    "blue": best_linear_unbiased,
}
#: Each is called with the problem's subjects and then a context.
_OF_SCALAR_DATA: dict[str, Rule] = {
    "expectation": stacks.expectation,
    "variance": stacks.variance,
    "covariance": stacks.covariance,
    "bias": stacked_risks.bias,
    "mse": stacked_risks.risk,
    "risk": stacked_risks.risk,
}
#: The questions whose estimator may also hold scalar data.
_OF_BOTH = {"mse", "risk", "max_risk", "compare", "dominates", "minimize_risk"}


def route(problem: Problem) -> tuple[Rule, Oracle]:
    _require_well_formed(problem)
    kinds = {source.family.is_vector for source in problem.sources}
    if kinds == {False}:
        rule = _OF_SCALAR_DATA.get(problem.question)
        what = "a vector estimator, target or prior with scalar data"
    elif len(kinds) == 2 and problem.question not in _OF_BOTH:
        rule, what = None, "scalar and vector data together"
    else:
        rule, what = _OF_VECTOR_DATA.get(problem.question), "vector data"
        rule = rule and partial(_in_a_workspace, rule)
    return rule or partial(_decline, problem.question, what), oracle_for(problem.question)


def _in_a_workspace(rule: Rule, *arguments: Any) -> Step:
    *subjects, context = arguments
    space = Workspace.of(context)
    needs = conjuncts(context.tidy_condition(space.requirements()))
    answer = rule(*subjects, space.within(context.given(*needs)))
    chosen = context.problem.options.get("constants", ())
    needed = (need for need in needs if not need.has(*chosen))
    return space.with_letters_defined(answer.but(requires=And(answer.requires, *needed)))


def _decline(question: str, what: str, *arguments: Basic | Context) -> Step:
    raise NoClosedForm(f"{question} does not cover {what}. Ask about one entry, in a scalar model for it.")


def _require_well_formed(problem: Problem) -> None:
    for subject in problem.subjects:
        for datum in data_in(subject):
            if isinstance(datum, VectorSample | EachDraw):
                name = datum.source.name
                raise ModelError(f"{name} is a whole sample of vectors. Use {name}.mean(), {name}.sum() or {name}[1].")
    if problem.target is None:
        return
    require_loss_for(problem.target, problem.loss)
    for subject in problem.subjects if problem.question != "posterior_probability" else ():
        shapes = [one.shape if one.is_Matrix else (1, 1) for one in (subject, problem.target)]
        if shapes[0] != shapes[1]:
            first, second = (
                f"a {size_of(one)} matrix" if one.is_Matrix else "a number" for one in (subject, problem.target)
            )
            raise ModelError(f"The estimator is {first}, but the target is {second}. Give them the same shape.")
