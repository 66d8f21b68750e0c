"""The families that are closed under affine maps and under sums. To give a family either, register one function."""

from __future__ import annotations

from collections.abc import Callable
from functools import singledispatch
from typing import NamedTuple

from sympy import Abs, Expr, S, log

from symrisk.algebra.domain import Domain
from symrisk.algebra.lengths import length
from symrisk.model import families as f


@singledispatch
def affine_image(family: f.Family, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    """The named law of ``offset + factor·X``, for a factor that is not zero."""
    return None


class Additive(NamedTuple):
    """Independent laws with the same ``build`` and ``shared`` parameters add by adding their ``sizes``."""

    build: Callable[..., f.Family]
    shared: tuple[Expr, ...]
    sizes: tuple[Expr, ...]
    #: What the page calls such variables.
    words: str


@singledispatch
def additive(family: f.Family) -> Additive | None:
    return None


def gamma_law(shape: Expr, scale: Expr) -> f.Family:
    """The gamma law under its most special name, by its rate or its scale, whichever is simpler."""
    is_rate = bool(scale.as_numer_denom()[0].is_number and scale.free_symbols) or length(1 / scale) < length(scale) - 1
    spelled = {"rate": 1 / scale} if is_rate else {"scale": scale}
    if shape == 1:
        return f.Exponential(**spelled)
    return f.ChiSquared(2 * shape) if scale == 2 and (2 * shape).is_integer else f.Gamma(shape, **spelled)


def gamma_parameters(family: f.Family) -> tuple[Expr, Expr] | None:
    """The shape and scale of a gamma law under any of its names."""
    form = additive(family)
    return (form.sizes[0], form.shared[0]) if form and form.build is gamma_law else None


def _is_scaling(factor: Expr, offset: Expr, domain: Domain) -> bool:
    return offset == 0 and domain.is_positive(factor)


@affine_image.register
def _normal(law: f.Normal, factor: Expr, offset: Expr, domain: Domain) -> f.Family:
    return f.Normal(offset + factor * law.mu, var=factor**2 * law.var).with_no_sign_implied()


@affine_image.register(f.Laplace)
@affine_image.register(f.Cauchy)
@affine_image.register(f.Logistic)
def _symmetric(law: f.Laplace, factor: Expr, offset: Expr, domain: Domain) -> f.Family:
    return type(law)(offset + factor * law.loc, domain.refine(Abs(factor)) * law.scale)


@affine_image.register
def _uniform(law: f.Uniform, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    ends = [offset + factor * end for end in law.ends]
    return (
        f.Uniform(*ends)
        if domain.is_positive(factor)
        else f.Uniform(*ends[::-1])
        if domain.is_negative(factor)
        else None
    )


@affine_image.register
def _beta(law: f.Beta, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return f.Beta(law.b, law.a) if (factor, offset) == (-1, 1) else None


@affine_image.register
def _exponential(law: f.Exponential, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    if not domain.is_positive(factor):
        return None
    spelled = {"rate": law.rate / factor} if law.convention == "rate" else {"scale": law.scale * factor}
    return f.Exponential(**spelled, loc=offset + factor * law.loc)


@affine_image.register
def _gamma(law: f.Gamma, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return gamma_law(law.shape, law.scale * factor) if _is_scaling(factor, offset, domain) else None


@affine_image.register
def _chi_squared(law: f.ChiSquared, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return gamma_law(law.df / 2, 2 * factor) if _is_scaling(factor, offset, domain) else None


@affine_image.register
def _inverse_gamma(law: f.InverseGamma, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return f.InverseGamma(law.shape, scale=law.scale * factor) if _is_scaling(factor, offset, domain) else None


@affine_image.register(f.Pareto)
@affine_image.register(f.Weibull)
def _with_shape(law: f.Pareto, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return type(law)(shape=law.shape, scale=law.scale * factor) if _is_scaling(factor, offset, domain) else None


@affine_image.register
def _rayleigh(law: f.Rayleigh, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return f.Rayleigh(law.scale * factor) if _is_scaling(factor, offset, domain) else None


@affine_image.register
def _log_normal(law: f.LogNormal, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return f.LogNormal(law.mu + log(factor), var=law.var) if _is_scaling(factor, offset, domain) else None


@affine_image.register
def _inverse_gaussian(law: f.InverseGaussian, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return f.InverseGaussian(law.mean * factor, law.shape * factor) if _is_scaling(factor, offset, domain) else None


@affine_image.register
def _bernoulli(law: f.Bernoulli, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return f.Bernoulli(1 - law.p) if (factor, offset) == (-1, 1) else None


@affine_image.register
def _binomial(law: f.Binomial, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return f.Binomial(law.m, 1 - law.p) if (factor, offset) == (-1, law.m) else None


@affine_image.register
def _geometric(law: f.Geometric, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return f.Geometric(law.p, start=law.start + offset) if factor == 1 and offset.is_integer else None


@affine_image.register
def _negative_binomial(law: f.NegativeBinomial, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    return f.NegativeBinomial(law.r, law.p, start=law.start + offset) if factor == 1 and offset.is_integer else None


@affine_image.register
def _discrete_uniform(law: f.DiscreteUniform, factor: Expr, offset: Expr, domain: Domain) -> f.Family | None:
    if factor not in (1, -1) or not offset.is_integer:
        return None
    return f.DiscreteUniform(*[offset + factor * end for end in law.ends][:: int(factor)])


def _binomial_sum(trials: Expr, p: Expr) -> f.Family:
    return f.Bernoulli(p) if trials == 1 else f.Binomial(trials, p)


def _waiting_sum(successes: Expr, start: Expr, p: Expr) -> f.Family:
    return f.NegativeBinomial(successes, p, start=start)


def _normal_sum(mean: Expr, variance: Expr) -> f.Family:
    return f.Normal(mean, var=variance).with_no_sign_implied()


def _passage_sum(mean: Expr, ratio: Expr) -> f.Family:
    return f.InverseGaussian(mean, ratio * mean**2)


@additive.register
def _bernoulli_adds(law: f.Bernoulli) -> Additive:
    return Additive(_binomial_sum, (law.p,), (S.One,), "Bernoulli trials")


@additive.register
def _binomial_adds(law: f.Binomial) -> Additive:
    return Additive(_binomial_sum, (law.p,), (law.m,), "binomial counts")


@additive.register
def _poisson_adds(law: f.Poisson) -> Additive:
    return Additive(f.Poisson, (), (law.lam,), "Poisson counts")


@additive.register
def _geometric_adds(law: f.Geometric) -> Additive:
    return Additive(_waiting_sum, (law.p,), (S.One, law.start), "geometric waiting times")


@additive.register
def _negative_binomial_adds(law: f.NegativeBinomial) -> Additive:
    return Additive(_waiting_sum, (law.p,), (law.r, law.start), "negative binomial counts")


@additive.register
def _normal_adds(law: f.Normal) -> Additive:
    return Additive(_normal_sum, (), (law.mu, law.var), "normal variables")


@additive.register
def _cauchy_adds(law: f.Cauchy) -> Additive:
    return Additive(f.Cauchy, (), (law.loc, law.scale), "Cauchy variables")


@additive.register
def _exponential_adds(law: f.Exponential) -> Additive | None:
    return Additive(gamma_law, (law.scale,), (S.One,), "exponential variables") if law.loc == 0 else None


@additive.register
def _gamma_adds(law: f.Gamma) -> Additive:
    return Additive(gamma_law, (law.scale,), (law.shape,), "gamma variables")


@additive.register
def _chi_squared_adds(law: f.ChiSquared) -> Additive:
    return Additive(gamma_law, (S(2),), (law.df / 2,), "chi-squared variables")


@additive.register
def _inverse_gaussian_adds(law: f.InverseGaussian) -> Additive:
    return Additive(_passage_sum, (law.shape / law.mean**2,), (law.mean,), "inverse Gaussian variables")
