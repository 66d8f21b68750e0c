"""Where a function of one variable rises and where it falls."""

from __future__ import annotations

from typing import Literal, NamedTuple

from sympy import Expr, Mul, S, Symbol

from symrisk.algebra.bounds import Bounds, by_name, linear_parts
from symrisk.algebra.cases import Stuck, cancelled, is_defined, signs_of
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.forms import tidy
from symrisk.algebra.inequalities import cut, formula_on, gaps, is_point, middle, sign_on
from symrisk.algebra.limits import limit
from symrisk.algebra.monotony import calculus_signs, is_smooth, strictly_within
from symrisk.algebra.rewriting import derivative
from symrisk.algebra.solving import branches, put

#: A sagging function is nowhere higher than at the higher of its two ends, as a convex one is.
Trend = Literal["rising", "falling", "level", "sagging"]
_TRENDS: dict[int, Trend] = {1: "rising", -1: "falling", 0: "level"}


class Stretch(NamedTuple):
    """An open interval on which one smooth formula has one trend."""

    cell: Bounds
    formula: Expr
    trend: Trend


def stretches_of(function: Expr, x: Symbol, span: Bounds, domain: Domain) -> list[Stretch]:
    """The stretches, in order, that make up ``span`` but for their ends."""
    breaks = []
    for formula, condition in branches(function, x):
        breaks += gaps(condition)
        breaks += (
            [factor for factor, power in factors_of(formula)[1].items() if power < 0] if is_defined(formula) else []
        )
    cells = [cell for cell in cut(span, x, breaks, domain) if not is_point(cell)]
    return [one for cell in cells for one in _smooth_stretches(formula_on(function, x, cell, domain), x, cell, domain)]


def slope_of(formula: Expr, x: Symbol, domain: Domain) -> Expr:
    return tidy(derivative(formula, x), domain)


def _smooth_stretches(formula: Expr, x: Symbol, cell: Bounds, domain: Domain) -> list[Stretch]:
    if not formula.has_free(x):
        return [Stretch(cell, formula, "level")]
    inside = domain.given(strictly_within(x, cell))
    if not (formula.is_rational_function(x) or is_smooth(formula, x, inside)):  # the cells were cut at the poles
        raise Stuck
    slope = _without_weights(slope_of(formula, x, inside), x, domain)
    if slope == 0:
        return [Stretch(cell, put(formula, x, middle(cell)), "level")]
    if len(signs := inside.signs(slope) - {0}) == 1:
        return [Stretch(cell, formula, _TRENDS[min(signs)])]
    if (line := linear_parts(slope, x)) and len(signs_of(line[0], domain) - {0}) > 1:
        raise Stuck(line[0])  # whether a parabola opens up or down matters before where its vertex is
    try:
        parts = [part for part in cut(cell, x, [slope], domain) if not is_point(part)]
        trends = [_TRENDS[sign_on(slope, x, part, domain)] for part in parts]
    except Stuck as stuck:
        if stuck.hinge is not None and not _is_convex(slope, x, cell, domain, cheaply=True):
            raise
        return _without_stationary_points(formula, slope, x, cell, domain)
    return [
        Stretch(part, put(formula, x, middle(part)) if trend == "level" else formula, trend)
        for part, trend in zip(parts, trends, strict=True)
    ]


def _without_weights(slope: Expr, x: Symbol, domain: Domain) -> Expr:
    """The slope less its non-negative constant factors. Where one vanishes, any point is as high as any other."""
    constant, factors = factors_of(slope)
    kept = [constant]
    for factor, power in factors.items():
        signs = {-1, 1} if factor.has_free(x) else signs_of(factor**power, domain)
        kept.append(factor**power if len(signs - {0}) != 1 else S(min(signs - {0})))
    return Mul(*kept)


def _is_convex(slope: Expr, x: Symbol, cell: Bounds, domain: Domain, *, cheaply: bool = False) -> bool:
    if cheaply:
        return -1 not in signs_of(derivative(slope, x), domain.given(strictly_within(x, cell)))
    return -1 not in calculus_signs(derivative(slope, x), x, cell, domain)


def _without_stationary_points(formula: Expr, slope: Expr, x: Symbol, cell: Bounds, domain: Domain) -> list[Stretch]:
    """Trends that can be proved although the zeros of the slope cannot be listed."""
    if _is_convex(slope, x, cell, domain):
        return [Stretch(cell, formula, "sagging")]
    for guess in dict.fromkeys([S.Zero, middle(cell), *by_name(slope.free_symbols - {x})]):
        if domain.proves(strictly_within(guess, cell)) and cancelled(put(slope, x, guess)) == 0:
            halves = Bounds(cell.lower, guess), Bounds(guess, cell.upper)
            return [Stretch(half, formula, _proved_trend(formula, slope, x, half, domain)) for half in halves]
    return [Stretch(cell, formula, _proved_trend(formula, slope, x, cell, domain))]


def _proved_trend(formula: Expr, slope: Expr, x: Symbol, cell: Bounds, domain: Domain) -> Trend:
    if len(signs := calculus_signs(slope, x, cell, domain) - {0}) == 1:
        return _TRENDS[min(signs)]
    for ceiling in (limit(formula, x, cell.lower, domain, "+"), limit(formula, x, cell.upper, domain, "-")):
        if ceiling is not None and is_defined(ceiling) and -1 not in calculus_signs(ceiling - formula, x, cell, domain):
            return "sagging"
    raise Stuck
