"""Bayesian questions. ``X`` is a sample, an observation or a list of them; ``prior`` is ``{parameter: family}``."""

from __future__ import annotations

from typing import Any, Unpack

from sympy import Basic, FiniteSet, Interval, Set

from symrisk.decision import bayes_risk as risks
from symrisk.errors import ModelError
from symrisk.inference import bayes as rules
from symrisk.model.atoms import sources_of
from symrisk.model.inputs import as_condition, as_expression, as_list
from symrisk.model.quantile import Quantile
from symrisk.questions.asking import Options, ask
from symrisk.questions.derivation import Derivation, plain
from symrisk.questions.oracles import Oracles

__all__ = [
    "Quantile",
    "bayes_estimator",
    "bayes_risk",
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

checks = Oracles("bayes")


def posterior(X: Any, prior: Any, *, target: Any = None, **options: Unpack[Options]) -> Derivation:
    """The posterior law of ``target``. With several parameters and no target, a dict shaped like a prior."""
    return ask("posterior", rules.posterior, checks.POSTERIOR, options, target=target, **_model(X, prior))


def predictive(X: Any, prior: Any, **options: Unpack[Options]) -> Derivation:
    """The law of one more draw, given the data. With several samples, a draw of the first."""
    return ask("predictive", rules.predictive, checks.PREDICTIVE, options, **_model(X, prior))


def marginal(X: Any, prior: Any, **options: Unpack[Options]) -> Derivation:
    """The density m(x) of the whole data, with the parameters integrated out."""
    return ask("marginal", rules.marginal, checks.MARGINAL, options, **_model(X, prior))


def posterior_mean(X: Any, prior: Any, *, target: Any = None, **options: Unpack[Options]) -> Derivation:
    """E[target | X]. Where it is a weighted average, ``.weight`` is the weight of the data."""
    return ask("posterior_mean", rules.posterior_mean, checks.POSTERIOR_MEAN, options, **_model(X, prior, target))


def posterior_variance(X: Any, prior: Any, *, target: Any = None, **options: Unpack[Options]) -> Derivation:
    """Var(target | X)."""
    model = _model(X, prior, target)
    return ask("posterior_variance", rules.posterior_variance, checks.POSTERIOR_VARIANCE, options, **model)


def posterior_probability(event: Any, X: Any, prior: Any, **options: Unpack[Options]) -> Derivation:
    """P(event | X), for an event about the parameters such as ``p > 1/2``."""
    _require_observed(event, X)
    rule, oracle = rules.posterior_probability, checks.POSTERIOR_PROBABILITY
    return ask("posterior_probability", rule, oracle, options, event, read=as_condition, **_model(X, prior))


def credible_interval(X: Any, prior: Any, level: Any, *, target: Any = None, **options: Unpack[Options]) -> Derivation:
    """The equal-tailed interval of posterior probability ``level``, such as 0.95."""
    model, level = _model(X, prior, target), as_expression(level, "the level")
    return ask("credible_interval", rules.credible_interval, checks.CREDIBLE_INTERVAL, options, level=level, **model)


def map_estimator(X: Any, prior: Any, *, target: Any = None, **options: Unpack[Options]) -> Derivation:
    """The mode of the posterior law of ``target``, with any other parameter integrated out."""
    return ask("map_estimator", rules.map_estimator, checks.MAP_ESTIMATOR, options, **_model(X, prior, target))


def posterior_risk(
    action: Any, X: Any, prior: Any, *, loss: Any = None, target: Any = None, **options: Unpack[Options]
) -> Derivation:
    """E[loss(target, action) | X]."""
    _require_observed(action, X)
    model = _model(X, prior, target)
    return ask("posterior_risk", rules.posterior_risk, checks.POSTERIOR_RISK, options, action, loss=loss, **model)


def bayes_estimator(
    X: Any, prior: Any, *, loss: Any = None, target: Any = None, actions: Any = None, **options: Unpack[Options]
) -> Derivation:
    """The action of least posterior risk. ``actions`` restricts it to a list of values or to an ``Interval``.

    A loss that is linear in the action is that of a test, whose actions are 0 and 1.
    """
    model = _model(X, prior, target) | ({} if actions is None else {"actions": _actions(actions)})
    return ask("bayes_estimator", rules.bayes_estimator, checks.BAYES_ESTIMATOR, options, loss=loss, **model)


def bayes_risk(T: Any, target: Any, prior: Any, *, loss: Any = None, **options: Unpack[Options]) -> Derivation:
    """The risk of ``T``, averaged over the prior."""
    stated = {"target": _target(target, _prior(prior)), "prior": prior, "loss": loss}
    return ask("bayes_risk", risks.bayes_risk, checks.BAYES_RISK, options, T, estimators=True, **stated)


def jeffreys_prior(X: Any, theta: Any, **options: Unpack[Options]) -> Derivation:
    """The prior proportional to √I(θ). A list of parameters gives a dict shaped like a prior."""
    if not as_list(theta):
        raise ModelError("Name the parameter, as in jeffreys_prior(X, p).")
    return ask("jeffreys_prior", rules.jeffreys_prior, checks.JEFFREYS_PRIOR, {**options, "unknown": theta}, data=X)


def _model(X: Any, prior: Any, *target: Any) -> dict[str, Any]:
    model = {"data": X, "prior": _prior(prior)}
    return model | {"target": _target(target[0], prior)} if target else model


def _require_observed(subject: Any, X: Any) -> None:
    """Other data would be conditioned on too, though the question says that they are not given."""
    given = {source for one in as_list(X) if isinstance(one, Basic) for source in sources_of(one)}
    for source in sources_of(formula) if given and isinstance(formula := plain(subject), Basic) else ():
        if source.name not in {one.name for one in given}:
            raise ModelError(
                f"{source.name} is not among the data that are given. Add it to them if it was observed, "
                "or ask predictive for the law of a draw to come."
            )


def _prior(prior: Any) -> Any:
    if prior is None:
        raise ModelError("A prior is needed: a dict from each parameter to its family, as in {p: Beta(a, b)}.")
    return prior


def _target(target: Any, prior: Any) -> Any:
    if target is None and isinstance(laws := plain(prior), dict) and len(laws) > 1:
        raise ModelError(f"The prior has several parameters. Say which is meant, as in target={next(iter(laws))}.")
    return target


def _actions(actions: Any) -> Set:
    if isinstance(actions, Interval | FiniteSet):
        return actions
    if not isinstance(actions, list | tuple | set | range) or not actions:
        raise ModelError(f"actions must be a list such as [0, 1], or an Interval, not {actions!r}.")
    return FiniteSet(*(as_expression(action, "an action") for action in actions))
