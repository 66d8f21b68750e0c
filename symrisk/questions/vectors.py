"""Vector families, the linear model and their named estimators."""

from __future__ import annotations

from symrisk.model.vectors.estimators import LinearModel, james_stein, ols, residual_variance, ridge
from symrisk.model.vectors.families import Dirichlet, Multinomial, MultivariateNormal

__all__ = [
    "Dirichlet",
    "LinearModel",
    "Multinomial",
    "MultivariateNormal",
    "james_stein",
    "ols",
    "residual_variance",
    "ridge",
]
