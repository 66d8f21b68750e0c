"""Quantiles: a closed form where there is one, else a location and a scale around the named quantile function."""

from __future__ import annotations

from functools import singledispatch

from sympy import Add, And, Eq, Expr, Piecewise, S, Symbol, ceiling, erfinv, exp, expand, log, pi, sqrt, tan

from symrisk.algebra.integrals import integrate
from symrisk.algebra.solving import zeros
from symrisk.errors import NoClosedForm
from symrisk.model import families as f
from symrisk.model.families import Family, Piece
from symrisk.model.quantile import Quantile, in_erfinv
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.kernel_form import kernel_of


def quantile(family: Family, level: Expr, context: Context) -> Expr:
    """The least value at which the distribution function of ``family`` reaches ``level``."""
    if (value := known_quantile(family, level)) is not None:
        if any(part.has(erfinv) for part in context.problem.parts()):  # so that it cancels against the user's own
            value = in_erfinv(value)
        return value if value.has(Quantile) else context.tidy(value)
    for rule in (_from_table, _from_parts, _as_power_of_gamma, _by_inverting):
        if (value := rule(family, level, context)) is not None:
            return value
    return Quantile(level, family)


def _from_table(family: Family, level: Expr, context: Context) -> Expr | None:
    pieces = list(family.pieces(context.fresh("x", family)))
    # sympy folds the cases of a mass into its condition, also those in which the mass is 0/0.
    if not all(piece.kind == "point" and not piece.weight.has(Piecewise) for piece in pieces):
        return None
    points = [piece.lower for piece in pieces]
    ranks = [sum(context.domain.is_positive(point - other) for other in points) for point in points]
    if len(set(ranks)) < len(points):
        return None
    ordered = [pieces[ranks.index(rank)] for rank in range(len(pieces))]
    branches, reached = [], S.Zero
    for piece in ordered[:-1]:
        reached += piece.weight
        branches.append((piece.lower, context.tidy(reached) >= level))
    return Piecewise(*branches, (ordered[-1].lower, True))


def _from_parts(family: Family, level: Expr, context: Context) -> Expr | None:
    """A quantile that all parts of a mixture share is its own. So is the centre of a symmetric one without gaps."""
    if not isinstance(family, f.Mixture) or not family.is_continuous:
        return None
    values = [known_quantile(part, level) for part, _ in family.parts]
    if None in values:
        return None
    if len(set(values)) == 1:
        return context.tidy(values[0])
    if level != S.Half or any(part.support != S.Reals for part, _ in family.parts):
        return None
    centre = context.tidy(Add(*(weight * value for (_, weight), value in zip(family.parts, values, strict=True))))
    return centre if expand(family.cdf(centre)) == level else None


def _as_power_of_gamma(family: Family, level: Expr, context: Context) -> Expr | None:
    """If the density is proportional to xᵖ exp(−cxᵏ), then cxᵏ has a gamma law."""
    if not isinstance(family, f.Continuous) or family.ends != (0, S.Infinity):
        return None
    x = context.fresh("x", family, level, positive=True)
    piece, *others = family.pieces(x)
    kernel = kernel_of(piece, x, context)
    if others or len(kernel.exponent) != 1 or not set(kernel.powers) <= {x}:
        return None
    ((term, coefficient),) = kernel.exponent.items()
    base, k = term.as_base_exp()
    if base != x or (signs := context.domain.signs(k)) not in ({1}, {-1}):
        return None
    law = f.Gamma(context.tidy((kernel.power(x) + 1) / k), rate=context.tidy(-coefficient))
    return _gamma(law, level if signs == {1} else 1 - level) ** (1 / k)


def _by_inverting(family: Family, level: Expr, context: Context) -> Expr | None:
    if not isinstance(family, f.Continuous | f.Truncated) or not family.is_continuous:
        return None
    signed = {"positive": True} if context.domain.is_nonnegative(family.ends[0]) else {}
    x = context.fresh("x", family, level, **signed)
    piece, *others = family.pieces(x)
    return None if others else _inverse(piece, x, level, context)


def _inverse(piece: Piece, x: Symbol, level: Expr, context: Context) -> Expr | None:
    """A continuous distribution function takes the level somewhere, so a sole candidate is the quantile."""
    weight = context.domain.refine(piece.weight)
    special = [test for test in sorted(weight.atoms(Eq), key=str) if test.lhs.is_Symbol and not test.has(x)]
    if special:
        test = special[0]
        at = _inverse(piece._replace(weight=weight.xreplace({test.lhs: test.rhs})), x, level, context)
        elsewhere = _inverse(piece._replace(weight=weight.xreplace({test: S.false})), x, level, context.given(~test))
        return None if at is None or elsewhere is None else Piecewise((at, test), (elsewhere, True))
    t = context.fresh("t", weight, level, x, **x.assumptions0)
    inside = context.domain.given(between(t, piece.lower, piece.upper, True, True))
    try:
        below = integrate(weight, x, piece.lower, t, inside, last_resort=False)
    except NoClosedForm:
        return None
    if not inside.proves(And(below.requires, below.finite_if)):
        return None
    found = zeros(below.value - level, t, context.domain)
    found = found if found and len(found) == 1 else zeros(below.value - level, t, inside)
    return context.tidy(found[0].value) if found and len(found) == 1 else None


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
