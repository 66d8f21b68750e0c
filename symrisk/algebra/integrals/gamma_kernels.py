"""Integrals of powers times an exponential: gamma integrals, complete or not, and their relatives."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import sympy as sp
from sympy import Add, Expr, S, exp, factorial, gamma, lowergamma, uppergamma

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals.parts import (
    coefficients,
    distance_to_the,
    flat,
    is_count,
    is_endless,
    power,
    same,
    simple,
)
from symrisk.algebra.integrals.span import Found, Inner, Stuck, is_zero, sign_of
from symrisk.algebra.integrals.special import bessel_k, beta, beta_share, hypergeometric
from symrisk.algebra.integrals.terms import Term

_GAMMA = ("the gamma integral",)
_GAP = Inner("gap", positive=True)
#: Past this shape, an incomplete gamma function is not written out.
_LONGEST_ELEMENTARY = 60


def powers_and_exponential(term: Term) -> Found | None:
    """The integral, less its constant, of a term with an exponential and no whole powers among its lines."""
    if term.rest:
        return _with_incomplete_gamma(term)
    if len(term.lines) == 2:
        return _two_lines(term)
    for centre in _centres(term):
        if found := _about(centre, term):
            return found
    return None


def _centres(term: Term) -> Iterator[Expr]:
    """The points whose distance from x the exponent may be a power of."""
    x = term.span.x
    if term.lines:
        yield from term.lines if len(term.lines) == 1 else ()
    elif (polynomial := coefficients(term.exponent, x)) is None:
        bases = (one.base for one in sorted(term.exponent.atoms(sp.Pow), key=sp.default_sort_key) if one.has(x))
        yield from dict.fromkeys(
            simple(-line[1] / line[0]) for base in bases if (line := linear_parts(base, x)) and line[0]
        )
    elif (degree := max(polynomial, default=0)) > 1:
        yield simple(-polynomial.get(degree - 1, S.Zero) / (degree * polynomial[degree]))
    else:
        yield from [end for end in term.span.ends if not is_endless(end)][:1]


def _about(centre: Expr, term: Term) -> Found | None:
    domain = term.span.domain
    exponent = term.about(centre, term.exponent)
    if exponent is None:
        return None
    scale = exp(simple(exponent.pop(S.Zero, S.Zero)))
    rates = {k: simple(-c) for k, c in exponent.items()}
    orders = {flat(term.lines.get(centre, S.Zero) + j + 1): c for j, c in term.polynomial_about(centre).items()}
    near, far = term.reach(centre)
    if len(rates) == 1:
        ((k, rate),) = rates.items()
        direction = sign_of(k, domain)
        low, high = (distance_to_the(y, k, direction, domain) for y in (near, far)[::direction])
        parts = (c * _gamma(flat(s / k), rate, low, high, domain) for s, c in orders.items())
        return Found(scale * direction / k * Add(*parts), _GAMMA)
    if len(rates) != 2:
        return None
    first, second = rates
    if same(first, -second):
        k = sign_of(first, domain) * first
        a, b = (rates[first], rates[second]) if k == first else (rates[second], rates[first])
        if sign_of(a, domain) != 1 or sign_of(b, domain) != 1:
            return None
        low, high = (distance_to_the(y, k, 1, domain) for y in (near, far))
        parts = (c * _bessel(flat(s / k), a, b, low, high, domain) for s, c in orders.items())
        return Found(scale / k * Add(*parts), ("the integral of the Bessel function K",))
    if set(rates) == {1, 2} and (near, far) == (0, S.Infinity) and sign_of(rates[S(2)], domain) == 1:
        parts = (c * _parabolic_cylinder(s, rates[S(2)], -rates[S.One], domain) for s, c in orders.items())
        return Found(scale * Add(*parts), ("the series of the exponential",))
    return None


def _gamma(s: Expr, rate: Expr, low: Expr, high: Expr, domain: Domain) -> Expr:
    """The integral of wˢ⁻¹·exp(−rate·w) from ``low`` to ``high``."""
    if high is S.Infinity and sign_of(rate, domain) != 1:
        raise Stuck
    if (low, high) == (0, S.Infinity):
        return gamma(s) * power(rate, -s, domain)
    if is_count(s - 1) and s <= _LONGEST_ELEMENTARY:

        def tail(w: Expr) -> Expr:
            terms = (factorial(s - 1) / factorial(j) * w**j / rate ** (s - j) for j in range(s))
            return S.Zero if w is S.Infinity else exp(-simple(rate * w)) * Add(*terms)

        return tail(low) - tail(high)
    if high is S.Infinity or domain.is_positive(rate):
        if low == 0:
            return power(rate, -s, domain) * lowergamma(s, simple(rate * high))
        beyond = S.Zero if high is S.Infinity else uppergamma(s, simple(rate * high))
        return power(rate, -s, domain) * (uppergamma(s, simple(rate * low)) - beyond)
    if s == 0 and low != 0 and sign_of(rate, domain):
        return sp.Ei(simple(-rate * high)) - sp.Ei(simple(-rate * low))
    if is_count(-s) and low != 0 and -s <= _LONGEST_ELEMENTARY:
        boundary = high**s * exp(-rate * high) - low**s * exp(-rate * low)
        return (boundary + rate * _gamma(s + 1, rate, low, high, domain)) / s
    if not domain.is_positive(s):
        raise Stuck
    top, bottom = (w and power(w, s, domain) / s * hypergeometric([s], [s + 1], simple(-rate * w)) for w in (high, low))
    return top - bottom


def _bessel(s: Expr, a: Expr, b: Expr, low: Expr, high: Expr, domain: Domain) -> Expr:
    """The integral of wˢ⁻¹·exp(−a·w − b/w). Over part of the half-line, s must be half an odd integer."""
    root_a, root_b = power(a, S.Half, domain), power(b, S.Half, domain)
    if (low, high) == (0, S.Infinity):
        return 2 * power(simple(b / a), s / 2, domain) * bessel_k(s, 2 * root_a * root_b)
    if not (s.is_Rational and s.q == 2 and abs(s) <= _LONGEST_ELEMENTARY):
        raise Stuck

    @cache
    def up_to(s: Expr, w: Expr) -> Expr:
        if w in (0, S.Infinity):
            return w and _bessel(s, a, b, S.Zero, w, domain)
        if abs(s) == S.Half:
            near, far = root_b / sp.sqrt(w), root_a * sp.sqrt(w)
            pair = [exp(2 * side * root_a * root_b) * sp.erfc(simple(near + side * far)) for side in (-1, 1)]
            return sp.sqrt(sp.pi) / 2 * ((pair[0] - pair[1]) / root_a if s > 0 else (pair[0] + pair[1]) / root_b)
        m = s - 1 if s > 0 else s + 1  # by parts: wᵐ·exp(−a·w − b/w) = m·J(m) − a·J(m + 1) + b·J(m − 1)
        known = m * up_to(m, w) - w**m * exp(-a * w - b / w)
        return (known + b * up_to(m - 1, w)) / a if s > 0 else (a * up_to(m + 1, w) - known) / b

    return up_to(s, high) - up_to(s, low)


def _parabolic_cylinder(s: Expr, a: Expr, b: Expr, domain: Domain) -> Expr:
    """The integral of yˢ⁻¹·exp(−a·y² + b·y) over y > 0."""
    z = simple(b**2 / (4 * a))
    even = gamma(s / 2) * hypergeometric([s / 2], [S.Half], z)
    odd = b / power(a, S.Half, domain) * gamma(flat((s + 1) / 2)) * hypergeometric([(s + 1) / 2], [3 * S.Half], z)
    return power(a, -s / 2, domain) * (even + odd) / 2


def _two_lines(term: Term) -> Found | None:
    span, domain = term.span, term.span.domain
    origin, other = sorted(term.lines, key=lambda root: (not span.ends_at(root), -span.side(root)))
    exponent = term.about(origin, term.exponent)
    if not span.ends_at(origin) or exponent is None or set(exponent) - {0} != {1}:
        return None
    scale, rate, e = exp(simple(exponent.get(S.Zero, S.Zero))), simple(-exponent[S.One]), term.lines[other]
    orders = {flat(term.lines[origin] + j + 1): c for j, c in term.polynomial_about(origin).items()}
    far, gap = term.reach(origin)[1], simple(span.side(other) * (origin - other))
    if is_zero(gap, domain):
        raise Stuck
    if span.ends_at(other):
        parts = (
            c * power(far, s + e, domain) * beta(s, e + 1) * hypergeometric([s], [s + e + 1], simple(-rate * far))
            for s, c in orders.items()
        )
        return Found(scale * Add(*parts), ("Kummer's integral",))
    if far is not S.Infinity or not is_count(-e) or sign_of(rate, domain) != 1:
        return None
    simple_pole = Add(
        *(c * gamma(s) * _GAP ** (s - 1) * exp(rate * _GAP) * uppergamma(1 - s, rate * _GAP) for s, c in orders.items())
    )
    value = simple_pole.diff(_GAP, -e - 1) * (-1) ** (-e - 1) / factorial(-e - 1)
    return Found(scale * value.xreplace({_GAP: gap}), _GAMMA)


def _with_incomplete_gamma(term: Term) -> Found | None:
    """The chance that one gamma variable is below another is that of a beta variable below a point."""
    span, domain = term.span, term.span.domain
    (function, times), *others = term.rest.items()
    if others or times != 1 or not isinstance(function, lowergamma | uppergamma) or function.args[0].has(span.x):
        return None
    shape, line = function.args[0], linear_parts(function.args[1], span.x)
    if line is None or not domain.is_positive(shape):
        return None
    origin = simple(-line[1] / line[0])
    if not span.ends_at(origin) or term.reach(origin)[1] is not S.Infinity:
        return None
    exponent = term.about(origin, term.exponent)
    if exponent is None or set(exponent) - {0} != {1} or not all(same(root, origin) for root in term.lines):
        return None
    rate, inner_rate = simple(-exponent[S.One]), span.side(origin) * line[0]
    orders = {flat(Add(*term.lines.values(), j, 1)): c for j, c in term.polynomial_about(origin).items()}
    if not all(map(domain.is_positive, (rate, *orders))):
        return None
    shares = {s: beta_share(shape, s, simple(inner_rate / (inner_rate + rate))) for s in orders}
    parts = (
        c * gamma(s) * power(rate, -s, domain) * (shares[s] if isinstance(function, lowergamma) else 1 - shares[s])
        for s, c in orders.items()
    )
    return Found(exp(simple(exponent.get(S.Zero, S.Zero))) * gamma(shape) * Add(*parts), _GAMMA)
