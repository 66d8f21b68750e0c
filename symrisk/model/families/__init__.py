"""Families: each states its density, support and parameter space, and nothing that follows from them."""

from typing import Any

from symrisk.errors import ModelError
from symrisk.model.families.base import Family, Piece
from symrisk.model.families.continuous import (
    Beta,
    Cauchy,
    ChiSquared,
    Exponential,
    FisherF,
    Gamma,
    InverseGamma,
    InverseGaussian,
    Laplace,
    Logistic,
    LogNormal,
    Normal,
    Pareto,
    Rayleigh,
    StudentT,
    Uniform,
    Weibull,
)
from symrisk.model.families.counts import (
    Bernoulli,
    BetaBinomial,
    Binomial,
    DiscreteUniform,
    Geometric,
    Hypergeometric,
    NegativeBinomial,
    Poisson,
)
from symrisk.model.families.custom import Continuous, Discrete, Improper
from symrisk.model.families.distribution_free import AnyDistribution
from symrisk.model.inputs import as_sympy

__all__ = [
    "AnyDistribution",
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "Cauchy",
    "ChiSquared",
    "Continuous",
    "Discrete",
    "DiscreteUniform",
    "Exponential",
    "Family",
    "FisherF",
    "Gamma",
    "Geometric",
    "Hypergeometric",
    "Improper",
    "InverseGamma",
    "InverseGaussian",
    "Laplace",
    "LogNormal",
    "Logistic",
    "NegativeBinomial",
    "Normal",
    "Pareto",
    "Piece",
    "Poisson",
    "Rayleigh",
    "StudentT",
    "Uniform",
    "Weibull",
    "as_family",
]


def as_family(value: Any, role: str) -> Family:
    if isinstance(value, type) and issubclass(value, Family):
        raise ModelError(f"Give {role} its parameters: write {value.__name__}(...), not {value.__name__}.")
    family = as_sympy(value, role)
    if not isinstance(family, Family):
        raise ModelError(f"A family such as Normal(mu, sd=sigma) is needed for {role}, not {family}.")
    return family
