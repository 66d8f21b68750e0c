"""Quantiles: a closed form where there is one, else a location and a scale around the named quantile function."""

from __future__ import annotations

from functools import singledispatch

from sympy import And, Expr, Piecewise, S, ceiling, exp, log, pi, sqrt, tan

from symrisk.algebra.integrals import integrate
from symrisk.algebra.solving import zeros
from symrisk.errors import NoClosedForm
from symrisk.model import families as f
from symrisk.model.families import Family
from symrisk.model.quantile import Quantile
from symrisk.model.sets import between
from symrisk.probability.context import Context


def quantile(family: Family, level: Expr, context: Context) -> Expr:
    """The least value at which the distribution function of ``family`` reaches ``level``."""
    if (value := known_quantile(family, level)) is not None:
        return value if value.has(Quantile) else context.tidy(value)
    found = _from_table(family, level, context) or _by_inverting(family, level, context)
    return found[0] if found else Quantile(level, family)


def _from_table(family: Family, level: Expr, context: Context) -> list[Expr]:
    pieces = list(family.pieces(context.fresh("x", family)))
    if not all(piece.kind == "point" for piece in pieces):
        return []
    points = [piece.lower for piece in pieces]
    ranks = [sum(context.domain.is_positive(point - other) for other in points) for point in points]
    if len(set(ranks)) < len(points):
        return []
    ordered = [pieces[ranks.index(rank)] for rank in range(len(pieces))]
    branches, reached = [], S.Zero
    for piece in ordered[:-1]:
        reached += piece.weight
        branches.append((piece.lower, context.tidy(reached) >= level))
    return [Piecewise(*branches, (ordered[-1].lower, True))]


def _by_inverting(family: Family, level: Expr, context: Context) -> list[Expr]:
    """A continuous distribution function takes the level somewhere, so a sole candidate is the quantile."""
    if not isinstance(family, f.Continuous | f.Truncated) or not family.is_continuous:
        return []
    lower, upper = family.ends
    signed = {"positive": True} if context.domain.is_nonnegative(lower) else {}
    x = context.fresh("x", family, level, **signed)
    t = context.fresh("t", family, level, x, **signed)
    piece, *others = family.pieces(x)
    inside = context.domain.given(between(t, lower, upper, True, True))
    try:
        below = None if others else integrate(piece.weight, x, lower, t, inside)
    except NoClosedForm:
        return []
    if below is None or not below.trusted or not inside.proves(And(below.requires, below.finite_if)):
        return []
    found = zeros(below.value - level, t, inside)
    return [context.tidy(found[0].value)] if found and len(found) == 1 else []


@singledispatch
def known_quantile(family: Family, level: Expr) -> Expr | None:
    """To give a family its quantiles, register one function."""
    return None


def _standard(family: Family, level: Expr) -> Expr:
    """A quantile of a law that is symmetric about 0, written with the level above one half."""
    if level == S.Half:
        return S.Zero
    is_low = level < S.Half if level.is_number else not level.as_coeff_Add()[0]
    return -Quantile(1 - level, family) if is_low else Quantile(level, family)


@known_quantile.register
def _normal(law: f.Normal, level: Expr) -> Expr:
    return law.mu + law.sd * _standard(f.Normal(0, 1), level)


@known_quantile.register
def _log_normal(law: f.LogNormal, level: Expr) -> Expr:
    return exp(law.mu + law.sd * _standard(f.Normal(0, 1), level))


@known_quantile.register
def _student(law: f.StudentT, level: Expr) -> Expr:
    return _standard(law, level)


@known_quantile.register
def _uniform(law: f.Uniform, level: Expr) -> Expr:
    return (1 - level) * law.a + level * law.b


@known_quantile.register
def _beta(law: f.Beta, level: Expr) -> Expr | None:
    if law.b == 1:
        return level ** (1 / law.a)
    if law.a == 1:
        return 1 - (1 - level) ** (1 / law.b)
    return S.Half if law.a == law.b and level == S.Half else None


@known_quantile.register
def _exponential(law: f.Exponential, level: Expr) -> Expr:
    return law.loc - law.scale * log(1 - level)


@known_quantile.register
def _gamma(law: f.Gamma, level: Expr) -> Expr:
    return law.scale * (-log(1 - level) if law.shape == 1 else Quantile(level, f.ChiSquared(2 * law.shape)) / 2)


@known_quantile.register
def _inverse_gamma(law: f.InverseGamma, level: Expr) -> Expr:
    return law.scale / _gamma(f.Gamma(law.shape, rate=1), 1 - level)


@known_quantile.register
def _pareto(law: f.Pareto, level: Expr) -> Expr:
    return law.scale * (1 / (1 - level)) ** (1 / law.shape)


@known_quantile.register
def _weibull(law: f.Weibull, level: Expr) -> Expr:
    return law.scale * (-log(1 - level)) ** (1 / law.shape)


@known_quantile.register
def _rayleigh(law: f.Rayleigh, level: Expr) -> Expr:
    return law.scale * sqrt(-2 * log(1 - level))


@known_quantile.register
def _laplace(law: f.Laplace, level: Expr) -> Expr:
    return law.loc + law.scale * Piecewise((log(2 * level), level < S.Half), (-log(2 - 2 * level), True))


@known_quantile.register
def _cauchy(law: f.Cauchy, level: Expr) -> Expr:
    return law.loc + law.scale * tan(pi * (level - S.Half))


@known_quantile.register
def _logistic(law: f.Logistic, level: Expr) -> Expr:
    return law.loc + law.scale * log(level / (1 - level))


@known_quantile.register
def _discrete_uniform(law: f.DiscreteUniform, level: Expr) -> Expr:
    return law.a - 1 + ceiling(level * (law.b - law.a + 1))


@known_quantile.register
def _bernoulli(law: f.Bernoulli, level: Expr) -> Expr:
    return Piecewise((0, 1 - law.p >= level), (1, True))
