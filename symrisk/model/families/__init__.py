"""Families: each states its density, support and parameter space, and nothing that follows from them."""

from symrisk.model.families.base import Family, Piece
from symrisk.model.families.composite import Mixture, Truncated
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
from symrisk.model.families.reading import as_family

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
    "Mixture",
    "NegativeBinomial",
    "Normal",
    "Pareto",
    "Piece",
    "Poisson",
    "Rayleigh",
    "StudentT",
    "Truncated",
    "Uniform",
    "Weibull",
    "as_family",
]
