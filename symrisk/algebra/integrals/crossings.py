"""Where a function of the variable changes sign, with the points in terms of the parameters."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy import Expr, Poly, Rational, S, exp, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.integrals.growth import limit_at
from symrisk.algebra.integrals.parts import coefficients, is_endless, power, simple, spread
from symrisk.algebra.integrals.span import Span, Stuck, all_coefficients, holds, sign_of
from symrisk.algebra.powers import positive_factors

#: Increasing functions that vanish at zero, each with its inverse and the bound on its values.
_ODD = {sp.erf: (sp.erfinv, S.One), sp.atan: (sp.tan, sp.pi / 2), sp.asinh: (sp.sinh, S.Infinity)}
_MOST_WAVES = 64


class Crossings(NamedTuple):
    """On its span, the function has the sign of ``sign``·∏ (x − root)^order. A negative order marks a pole."""

    sign: int
    roots: tuple[tuple[Expr, int], ...] = ()

    def times(self, other: Crossings, order: int = 1) -> Crossings:
        return Crossings(
            self.sign * other.sign ** abs(order), self.roots + tuple((r, m * order) for r, m in other.roots)
        )


def sign_on(expr: Expr, span: Span, *, unbroken: bool = False) -> int:
    """The sign of ``expr`` on a span of reals, which is cut where it changes or, if ``unbroken``, at every zero."""
    sign, roots = crossings(expr, span)
    for root, order in roots:
        if order % 2 or unbroken:
            sign *= span.side(root) ** (order % 2)
    return sign


def crossings(expr: Expr, span: Span) -> Crossings:
    x, domain = span.x, span.domain
    if line := linear_parts(expr, x):
        if not (direction := sign_of(line[0], domain)):
            return Crossings(sign_of(line[1], domain))
        return Crossings(direction, ((simple(-line[1] / line[0]), 1),))
    constant, factors = factors_of(expr)
    if constant == 1 and factors == {expr: 1}:
        return _of_irreducible(expr, span)
    found = Crossings(int(sp.sign(constant)))
    for factor, order in factors.items():
        whole = factor.has(x) and not linear_parts(factor, x)
        found = found.times(_of_irreducible(factor, span) if whole else crossings(factor, span), order)
    return found


def _of_irreducible(expr: Expr, span: Span) -> Crossings:
    if (signs := span.signs(expr)) in ({1}, {-1}):
        return Crossings(next(iter(signs)))
    if (polynomial := coefficients(expr, span.x)) is not None:
        return _of_polynomial(polynomial, expr, span)
    if expr.is_Pow and not expr.exp.has(span.x):
        inner = crossings(expr.base, span)
        if expr.exp.is_integer and expr.exp.is_odd is None and not span.signs(expr.base) <= {0, 1}:
            raise Stuck  # the sign depends on the parity of the exponent
        return Crossings(1).times(inner, 1 if expr.exp.is_odd else 2)
    if isinstance(expr, sp.sin | sp.cos):
        return _of_wave(expr, span)
    return _by_inverting(spread(expr, span.x), span) or _of_monotone(expr, span)


def _of_polynomial(polynomial: dict[int, Expr], expr: Expr, span: Span) -> Crossings:
    degree, domain = max(polynomial), span.domain
    if not (direction := sign_of(polynomial[degree], domain)):
        return crossings(sp.Add(*(c * span.x**j for j, c in polynomial.items() if j < degree)), span)
    # a·(x − centre)^degree + b, as every quadratic is
    centre = simple(-polynomial.get(degree - 1, S.Zero) / (degree * polynomial[degree]))
    centred = all_coefficients(expr.xreplace({span.x: span.x + centre}), span.x)
    if set(centred) <= {0, degree}:
        level = simple(-centred.get(0, S.Zero) / polynomial[degree])
        if not (height := sign_of(level, domain)):
            return Crossings(direction, ((centre, degree),))
        reach = power(height * level, Rational(1, degree), domain)
        offsets = [height * reach] if degree % 2 else [-reach, reach] if height == 1 else []
        return Crossings(direction, tuple((centre + offset, 1) for offset in offsets))
    if all(c.is_Rational for c in polynomial.values()):
        roots = Poly(expr.xreplace({span.x: sp.Symbol("x")})).real_roots()
        return Crossings(direction, tuple((root, 1) for root in roots))
    return _of_monotone(expr, span)


def _of_wave(wave: Expr, span: Span) -> Crossings:
    line = linear_parts(wave.args[0], span.x)
    if line is None or is_endless(span.lower) or is_endless(span.upper):
        raise Stuck
    slope, shift = line[0], line[1] + (sp.pi / 2 if isinstance(wave, sp.cos) else 0)
    direction = sign_of(slope, span.domain)
    low, high = (simple(direction * (slope * end + shift) / sp.pi) for end in span.ends)
    if not (low.is_number and high.is_number and high - low < _MOST_WAVES):
        raise Stuck
    turns = range(sp.ceiling(low), sp.floor(high) + 1)
    roots = tuple((simple((direction * turn * sp.pi - shift) / slope), 1) for turn in turns)
    return Crossings(direction * (-1) ** int(sp.floor(high) % 2), roots)


def _by_inverting(terms: dict[Expr, Expr], span: Span) -> Crossings | None:
    """The sign of a·f(x) + b·g(x), by undoing a logarithm, an error function, or a ratio of positive functions."""
    domain = span.domain
    constant = terms.pop(S.One, S.Zero)
    if len(terms) == 2 and constant == 0:
        (part, scale), (other, constant) = terms.items()
    elif len(terms) == 1:
        ((part, scale),), other = terms.items(), S.One
    else:
        return None
    direction = Crossings(sign_of(scale, domain))
    if not direction.sign:
        return crossings(constant * other, span)
    level = simple(-constant / scale)
    if other == 1 and isinstance(part, log):
        return direction.times(crossings(part.args[0] - exp(level), span))
    if other == 1 and isinstance(part, sp.erfc):
        return direction.times(crossings(1 - level - sp.erf(part.args[0]), span))
    if other == 1 and type(part) in _ODD:
        inverse, bound = _ODD[type(part)]
        for side in (1, -1):
            if bound.is_finite and holds(side * level >= bound, domain):
                return direction.times(Crossings(-side))
        return direction.times(crossings(part.args[0] - inverse(level), span))
    if not (span.signs(part) <= {0, 1} and span.signs(other) == {1}):
        return None
    if (height := sign_of(level, domain)) <= 0:
        if height or span.signs(part) == {1}:
            return direction
        return None if (scale, constant) == (1, 0) else direction.times(crossings(part, span))
    if other == 1 and part.is_Pow and not part.exp.has(span.x) and span.signs(part.base) <= {0, 1}:
        inner = crossings(part.base - power(level, 1 / part.exp, domain), span)
        return direction.times(inner).times(Crossings(sign_of(part.exp, domain)))
    logarithm = _logarithm(part, span) - _logarithm(other, span) - log(level)
    kinds = set(spread(logarithm, span.x)) - {S.One}
    if any(kind.has(log) and kind.has(span.x) for kind in kinds) and (
        len(kinds) > 1 or (not part.is_Mul and other == 1)
    ):
        return None
    return direction.times(crossings(logarithm, span))


def _logarithm(product: Expr, span: Span) -> Expr:
    pairs = (factor.as_base_exp() for factor in sp.Mul.make_args(product))
    found = []
    for base, exponent in pairs:
        if base.has(span.x) and not span.signs(base) <= {0, 1}:
            raise Stuck
        inner = [(base, S.One)] if base.has(span.x) else positive_factors(base, span.domain)
        found += [exponent * order * log(part) for part, order in inner]
    return sp.Add(*found)


def _of_monotone(expr: Expr, span: Span) -> Crossings:
    """A monotone function keeps its sign if it starts on the side toward which it moves."""
    if not span.is_discrete and (slopes := span.signs(expr.diff(span.x))) in ({1}, {-1}):
        (slope,) = slopes
        for side, end in zip((1, -1), span.ends, strict=True):
            if span.domain.is_nonnegative(slope * side * limit_at(expr, span.x, end, side, span.domain)):
                return Crossings(slope * side)
    raise Stuck
