"""The law of the sum in a one-parameter exponential family, read from how its variance depends on its mean."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Dummy, Expr, S, Symbol

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.powers import merge_powers
from symrisk.model.families import Binomial, Family, Gamma, NegativeBinomial, Normal, Poisson
from symrisk.probability.context import Context


@dataclass(frozen=True)
class NaturalLaw:
    """(sum − ``origin``)/``unit`` has the law ``family``."""

    family: Family
    origin: Expr = S.Zero
    unit: Expr = S.One


def natural_law(natural: Expr, level: Expr, parameter: Symbol, context: Context) -> NaturalLaw | None:
    """The law of T where the log-likelihood is ``natural``·T + ``level``, if its variance is quadratic in its mean.

    The variance function determines the family, and the quadratic ones are those named here.
    """
    domain = context.domain.interior

    def slope(of: Expr, against: Expr) -> Expr:
        return cancelled(merge_powers(cancelled(of.diff(parameter) / against.diff(parameter)), domain))

    mean = -slope(level, natural)
    variance = slope(mean, natural)
    if not variance.has(parameter):
        return NaturalLaw(Normal(context.tidy(mean), var=context.tidy(variance)))
    rise = slope(variance, mean)
    square = slope(rise, mean) / 2
    if square.has(parameter):
        return None
    linear = cancelled(rise - 2 * square * mean)
    constant = cancelled(variance - (square * mean + linear) * mean)
    if (linear + constant).has(parameter):
        return None
    if square == 0:
        origin = cancelled(-constant / linear)
        return NaturalLaw(Poisson(context.tidy((mean - origin) / linear)), origin, linear)
    size, roots = cancelled(1 / square), _roots(square, linear, constant)
    if len(roots) == 2 and domain.is_nonpositive(size):
        low, high = roots if domain.is_positive(roots[1] - roots[0]) else roots[::-1]
        law = Binomial(context.tidy(-size), context.tidy((mean - low) / (high - low)))
        return NaturalLaw(law, low, cancelled((low - high) / size))
    for near, far in zip(roots, reversed(roots), strict=True):
        side = domain.signs(cancelled(mean - near))
        if near == far and side in ({1}, {-1}):
            (unit,) = side
            return NaturalLaw(Gamma(context.tidy(size), rate=context.tidy(unit * size / (mean - near))), near, S(unit))
        if domain.is_positive(cancelled((mean - near) * (near - far))):
            law = NegativeBinomial(context.tidy(size), context.tidy((near - far) / (mean - far)))
            return NaturalLaw(law, near, cancelled((near - far) / size))
    return None


def _roots(square: Expr, linear: Expr, constant: Expr) -> list[Expr]:
    m = Dummy("m")
    lines = (
        linear_parts(factor, m) for factor in factors_of(square * m**2 + linear * m + constant)[1] if factor.has(m)
    )
    return [cancelled(-line[1] / line[0]) for line in lines if line is not None]
