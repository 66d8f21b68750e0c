"""Reads what the user passes as a family: one of ours, or a ``sympy.stats`` random variable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sympy import Basic, Dummy, Interval, preorder_traversal

from symrisk.errors import ModelError
from symrisk.model.families import continuous, counts
from symrisk.model.families.base import Family
from symrisk.model.families.custom import Continuous, Discrete
from symrisk.model.inputs import as_sympy

#: For each distribution of ``sympy.stats``, the family with its parameters in the order that it stores them.
_NAMED: dict[str, Callable[..., Family]] = {
    "Normal": lambda mu, sd: continuous.Normal(mu, sd=sd),
    "LogNormal": lambda mu, sd: continuous.LogNormal(mu, sd=sd),
    "Uniform": continuous.Uniform,
    "Beta": continuous.Beta,
    "Exponential": lambda rate: continuous.Exponential(rate=rate),
    "Gamma": lambda shape, scale: continuous.Gamma(shape, scale=scale),
    "GammaInverse": lambda shape, scale: continuous.InverseGamma(shape, scale=scale),
    "ChiSquared": continuous.ChiSquared,
    "StudentT": continuous.StudentT,
    "FDistribution": continuous.FisherF,
    "Pareto": lambda scale, shape: continuous.Pareto(shape=shape, scale=scale),
    "Weibull": lambda scale, shape: continuous.Weibull(shape=shape, scale=scale),
    "Rayleigh": continuous.Rayleigh,
    "Laplace": continuous.Laplace,
    "Cauchy": continuous.Cauchy,
    "Logistic": continuous.Logistic,
    "GaussianInverse": continuous.InverseGaussian,
    "Poisson": counts.Poisson,
    "Geometric": counts.Geometric,
    "NegativeBinomial": counts.NegativeBinomial,
    "BetaBinomial": counts.BetaBinomial,
    "Hypergeometric": counts.Hypergeometric,
    "Die": lambda sides: counts.DiscreteUniform(1, sides),
}
#: These store the values of a success and of a failure last.
_TRIALS: dict[str, Callable[..., Family]] = {"Bernoulli": counts.Bernoulli, "Binomial": counts.Binomial}


def as_family(value: Any, role: str) -> Family:
    if isinstance(value, type) and issubclass(value, Family):
        raise ModelError(f"Give {role} its parameters: write {value.__name__}(...), not {value.__name__}.")
    family = value if is_from_stats(value) else as_sympy(value, role)
    if is_from_stats(family):
        return _from_stats(family, role)
    if not isinstance(family, Family):
        raise ModelError(f"A family such as Normal(mu, sd=sigma) is needed for {role}, not {family}.")
    return family


def is_from_stats(value: Any) -> bool:
    """Told by the names of the classes, so that ``sympy.stats`` need not be imported."""
    parts = preorder_traversal(value) if isinstance(value, Basic) else ()
    return any(str(type(part).__module__).startswith("sympy.stats") for part in parts)


def _from_stats(variable: Basic, role: str) -> Family:
    law = getattr(getattr(variable, "pspace", None), "distribution", None)
    if law is None or not variable.is_symbol or not hasattr(law, "set") or any(map(is_from_stats, law.args)):
        raise ModelError(
            f"Only one scalar sympy.stats variable with fixed parameters can be {role}, and {variable} is not that. "
            "Make an Observation of each variable, and build the expression from those."
        )
    name = type(law).__name__.removesuffix("Distribution")
    if name in _NAMED:
        return _NAMED[name](*law.args)
    if name in _TRIALS and law.args[-2:] == (1, 0):
        return _TRIALS[name](*law.args[:-2])
    if hasattr(law, "dict") and isinstance(table := law.dict, dict | Basic) and hasattr(table, "items"):
        return Discrete(dict(table.items()))
    if isinstance(law.set, Interval):
        return Continuous(law.pdf(x := Dummy("x", real=True)), x, law.set)
    if hasattr(law, "pdf") and not law.set.is_ProductSet:
        return Discrete(law.pdf(k := Dummy("k", integer=True)), k, law.set)
    raise ModelError(f"The law of {variable} cannot be read as {role}. Write it with Continuous or Discrete.")
