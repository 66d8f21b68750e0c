"""Vector families, the linear model, their named estimators, and the questions that only they have."""

from __future__ import annotations

from typing import Any, NoReturn, Unpack

from symrisk.errors import ModelError
from symrisk.model.vectors.estimators import LinearModel, james_stein, ols, regression_of, residual_variance, ridge
from symrisk.model.vectors.families import Dirichlet, Multinomial, MultivariateNormal
from symrisk.numeric.report import Oracle
from symrisk.questions.asking import Options, ask
from symrisk.questions.derivation import Derivation

__all__ = [
    "Dirichlet",
    "LinearModel",
    "Multinomial",
    "MultivariateNormal",
    "blue",
    "james_stein",
    "ols",
    "residual_variance",
    "ridge",
    "unbiased_risk_estimate",
]


def blue(Y: Any, target: Any = None, **options: Unpack[Options]) -> Derivation:
    """The best linear unbiased estimator of a linear function of a linear model's coefficients; of all, by default.

    ``.variance`` is its covariance.
    """
    coefficients = regression_of(Y).coefficients
    target = coefficients if target is None else target
    options = {"unknown": sorted(coefficients.free_symbols, key=str), **options}
    return ask("blue", _needs_vectors, Oracle(_needs_vectors), options, data=Y, target=target)


def unbiased_risk_estimate(T: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """Stein's unbiased estimate of the mean squared error of a rule (1 − g(‖X‖²))X, as an expression in the data."""
    rule, oracle = _needs_vectors, Oracle(_needs_vectors)
    return ask("unbiased_risk_estimate", rule, oracle, options, T, target=target, loss=None, estimators=True)


def _needs_vectors(*arguments: Any) -> NoReturn:
    """``ask`` hands a vector problem to its own rule and check, so only a scalar one comes here."""
    raise ModelError("This question is about vector data, such as a draw from a MultivariateNormal.")
