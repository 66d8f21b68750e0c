"""Generating functions. To give a family its own, register one function."""

from __future__ import annotations

from functools import singledispatch
from typing import NamedTuple

from sympy import Abs, And, Expr, S, exp, re
from sympy.logic.boolalg import Boolean

from symrisk.algebra.rewriting import exp_of
from symrisk.model import families as f


class Generated(NamedTuple):
    value: Expr
    #: Exactly where the mean converges absolutely.
    finite_if: Boolean = S.true


@singledispatch
def moment_generating(family: f.Family, t: Expr) -> Generated | None:
    """E[exp(tX)] for a continuous law and a complex t."""
    return None


@singledispatch
def probability_generating(family: f.Family, s: Expr) -> Generated | None:
    """E[sˣ] for a law of counts and a complex s."""
    return None


@moment_generating.register
def _normal(law: f.Normal, t: Expr) -> Generated:
    return Generated(exp_of(law.mu * t + law.var * t**2 / 2))


@moment_generating.register
def _exponential(law: f.Exponential, t: Expr) -> Generated:
    return Generated(exp_of(law.loc * t) / (1 - law.scale * t), re(t) < law.rate)


@moment_generating.register
def _gamma(law: f.Gamma, t: Expr) -> Generated:
    return Generated((1 - law.scale * t) ** -law.shape, re(t) < law.rate)


@moment_generating.register
def _chi_squared(law: f.ChiSquared, t: Expr) -> Generated:
    return Generated((1 - 2 * t) ** (-law.df / 2), re(t) < S.Half)


@moment_generating.register
def _laplace(law: f.Laplace, t: Expr) -> Generated:
    return Generated(exp(law.loc * t) / (1 - law.scale**2 * t**2), And(re(t) * law.scale < 1, re(t) * law.scale > -1))


@probability_generating.register
def _bernoulli(law: f.Bernoulli, s: Expr) -> Generated:
    return Generated(1 - law.p + law.p * s)


@probability_generating.register
def _binomial(law: f.Binomial, s: Expr) -> Generated:
    return Generated((1 - law.p + law.p * s) ** law.m)


@probability_generating.register
def _poisson(law: f.Poisson, s: Expr) -> Generated:
    return Generated(exp_of(law.lam * (s - 1)))


@probability_generating.register
def _geometric(law: f.Geometric, s: Expr) -> Generated:
    return Generated(s**law.start * law.p / (1 - (1 - law.p) * s), (1 - law.p) * Abs(s) < 1)


@probability_generating.register
def _negative_binomial(law: f.NegativeBinomial, s: Expr) -> Generated:
    return Generated(s**law.start * (law.p / (1 - (1 - law.p) * s)) ** law.r, (1 - law.p) * Abs(s) < 1)
