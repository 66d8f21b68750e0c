"""The families that are closed under minima or maxima. To give a family its own, register one function."""

from __future__ import annotations

from functools import singledispatch

from sympy import Expr, sqrt

from symrisk.model import families as f


@singledispatch
def law_of_minimum(family: f.Family, size: Expr) -> f.Family | None:
    """The named law of the least of ``size`` independent draws."""
    return None


@singledispatch
def law_of_maximum(family: f.Family, size: Expr) -> f.Family | None:
    """The named law of the greatest of ``size`` independent draws."""
    return None


@law_of_minimum.register
def _exponential(law: f.Exponential, size: Expr) -> f.Family:
    spelled = {"rate": size * law.rate} if law.convention == "rate" else {"scale": law.scale / size}
    return f.Exponential(**spelled, loc=law.loc)


@law_of_minimum.register
def _pareto(law: f.Pareto, size: Expr) -> f.Family:
    return f.Pareto(shape=size * law.shape, scale=law.scale)


@law_of_minimum.register
def _weibull(law: f.Weibull, size: Expr) -> f.Family:
    return f.Weibull(shape=law.shape, scale=law.scale * size ** (-1 / law.shape))


@law_of_minimum.register
def _rayleigh(law: f.Rayleigh, size: Expr) -> f.Family:
    return f.Rayleigh(law.scale / sqrt(size))


@law_of_minimum.register
def _geometric(law: f.Geometric, size: Expr) -> f.Family:
    return f.Geometric(1 - (1 - law.p) ** size, start=law.start)


@law_of_minimum.register
def _beta_minimum(law: f.Beta, size: Expr) -> f.Family | None:
    return f.Beta(1, size * law.b) if law.a == 1 else None


@law_of_maximum.register
def _beta_maximum(law: f.Beta, size: Expr) -> f.Family | None:
    return f.Beta(size * law.a, 1) if law.b == 1 else None
