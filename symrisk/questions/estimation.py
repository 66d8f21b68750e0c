"""Questions that derive estimators from the model, and bound their variance."""

from __future__ import annotations

from typing import Any, Unpack

from sympy import Tuple

from symrisk.errors import ModelError
from symrisk.inference import information, maximum_likelihood, moment_matching, restricted_maxima, sufficiency
from symrisk.inference import likelihood as likelihoods
from symrisk.inference.unbiased import rules as unbiased
from symrisk.model.inputs import as_expression, as_list
from symrisk.model.posing import pose
from symrisk.numeric.report import Oracle
from symrisk.probability.context import Context
from symrisk.questions.asking import Options, Rule, ask
from symrisk.questions.derivation import Derivation
from symrisk.questions.oracles import Oracles
from symrisk.steps import Step

__all__ = [
    "cramer_rao",
    "fisher_information",
    "likelihood",
    "log_likelihood",
    "method_of_moments",
    "mle",
    "profile_likelihood",
    "rao_blackwell",
    "score",
    "sufficient_statistic",
    "umvue",
]

checks = Oracles("estimators")
information_checks = Oracles("information")


def likelihood(X: Any, **options: Unpack[Options]) -> Derivation:
    """The joint density of the data as a function of the unknowns, with the indicator of a support that moves."""
    return ask("likelihood", likelihoods.likelihood, checks.LIKELIHOOD, options, data=_data(X))


def log_likelihood(X: Any, **options: Unpack[Options]) -> Derivation:
    """The logarithm of the likelihood, constants included."""
    return ask("log_likelihood", likelihoods.log_likelihood, checks.LOG_LIKELIHOOD, options, data=_data(X))


def score(X: Any, theta: Any, **options: Unpack[Options]) -> Derivation:
    """The derivative of the log-likelihood in ``theta``. A list of parameters gives a column."""
    return ask_about("score", _of_theta(likelihoods.score), checks.SCORE, options, X, theta)


def profile_likelihood(X: Any, theta: Any, **options: Unpack[Options]) -> Derivation:
    """The log-likelihood of ``theta`` with the other unknowns maximised out. By default every parameter is unknown."""
    rule = _of_target(maximum_likelihood.profile_likelihood)
    return ask("profile_likelihood", rule, checks.PROFILE, _all_unknown(X, options), data=X, target=theta)


def mle(X: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """The maximum likelihood estimator of ``target``."""
    return ask("mle", _of_target(restricted_maxima.mle), checks.MLE, options, data=_data(X), target=target)


def method_of_moments(X: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """The estimator of ``target`` from the lowest raw moments that identify the unknowns."""
    rule = _of_target(moment_matching.method_of_moments)
    return ask("method_of_moments", rule, checks.MOMENTS, options, data=_data(X), target=target)


def sufficient_statistic(X: Any, theta: Any, **options: Unpack[Options]) -> Derivation:
    """A minimal sufficient statistic for ``theta``, which may be a list. Several components come as a ``Tuple``."""
    return ask_about("sufficient_statistic", sufficiency.sufficient_statistic, checks.SUFFICIENT, options, X, theta)


def rao_blackwell(T: Any, X: Any, **options: Unpack[Options]) -> Derivation:
    """The expectation of ``T`` given a minimal sufficient statistic."""
    return ask("rao_blackwell", unbiased.rao_blackwell, checks.CONDITIONED, _all_unknown(X, options), T, data=X)


def umvue(X: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """The unbiased estimator of ``target`` that has the least variance at every value of the unknowns."""
    return ask("umvue", _of_target(unbiased.umvue), checks.UNBIASED, options, data=_data(X), target=target)


def fisher_information(X: Any, theta: Any, **options: Unpack[Options]) -> Derivation:
    """The information in all the data about ``theta``. A list of parameters gives the matrix."""
    return ask_about("fisher_information", _information, information_checks.INFORMATION, options, X, theta)


def cramer_rao(X: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """The lower bound on the variance of an unbiased estimator of ``target``, allowing for every unknown."""
    rule = _of_target(information.cramer_rao)
    return ask("cramer_rao", rule, information_checks.BOUND, options, data=_data(X), target=target)


def ask_about(question: str, rule: Rule, oracle: Oracle, options: Options, X: Any, theta: Any) -> Derivation:
    """Ask about ``theta``, which is one quantity or a list. It becomes the problem's option ``about``."""
    if not (isinstance(theta, list | tuple | Tuple) or getattr(theta, "is_Matrix", False)):
        about = as_expression(theta, "the parameter")
        return ask(question, rule, oracle, options, data=_data(X), target=about, about=about)
    if getattr(theta, "is_Matrix", False) and not hasattr(theta, "__iter__"):
        return ask(question, rule, oracle, options, data=_data(X), target=theta, about=theta)
    quantities = tuple(as_expression(one, "a parameter") for one in theta)
    if not quantities:
        raise ModelError(f"{question} was given an empty list. Name at least one parameter.")
    if "unknown" not in options:
        named = Tuple(*quantities).free_symbols
        options = {**options, "unknown": [one for one in pose(question, data=_data(X)).parameters if one in named]}
    return ask(question, rule, oracle, options, data=X, about=quantities)


def _data(X: Any) -> Any:
    if not as_list(X):
        raise ModelError("The data are missing. Give a Sample, an Observation or a list of them.")
    return X


def _all_unknown(X: Any, options: Options) -> Options:
    """By default every parameter is unknown but a number of trials."""
    if options.get("unknown") is not None:
        return options
    problem = pose("unknowns", data=_data(X), assume=options.get("assume"))
    trials = {symbol for source in problem.sources for size in source.family.sizes for symbol in size.free_symbols}
    return {**options, "unknown": [one for one in problem.parameters if one not in trials]}


def _of_target(rule: Rule) -> Rule:
    return lambda context: rule(context.problem.target, context)


def _of_theta(rule: Rule) -> Rule:
    return lambda context: rule(context.problem.options["about"], context)


def _information(context: Context) -> Step:
    return information.fisher_information(context.problem.sources, context.problem.options["about"], context)
