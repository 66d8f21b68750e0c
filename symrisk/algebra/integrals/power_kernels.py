"""Integrals of products of powers: the power rule, beta integrals, and powers of a quadratic.

Each formula takes convergence for granted, and drops what an end at a pole or at infinity would add.
"""

from __future__ import annotations

import sympy as sp
from sympy import Add, Expr, Mul, S, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals.parts import coefficients, flat, is_count, is_endless, power, same, simple
from symrisk.algebra.integrals.span import POSITIVE, Found, Span, Stuck, is_zero, sign_of, total
from symrisk.algebra.integrals.special import beta, beta_share, hypergeometric
from symrisk.algebra.integrals.terms import HIGHEST_EXPANDED, Term, factored, partial_fractions, vertex_form

_BETA = ("the beta integral",)
_POWER_RULE = ("the power rule",)


def product_of_powers(term: Term) -> Found | None:
    """The integral, less its constant, of a term with no exponential."""
    if len(term.lines) == 2 and not term.rest and all(map(term.span.ends_at, term.lines)):
        return _two_lines(term)
    term = term.with_whole_powers_expanded()
    bases = {term.distance(root): power for root, power in term.lines.items()} | term.rest
    if any(vertex_form(base, term.span.x) is None for base in term.rest):
        return None
    if len(bases) > 1 and all(power.is_Integer for power in bases.values()) and min(bases.values()) < 0:
        return _rational(Mul(term.polynomial, *(base**power for base, power in bases.items())), term.span)
    if term.rest:
        return _quadratic(term) if len(bases) == 1 else None
    rules = (_polynomial, _one_line, _two_lines, _three_lines)
    return rules[len(term.lines)](term) if len(term.lines) < len(rules) else None


def _polynomial(term: Term) -> Found | None:
    lower, upper = term.span.ends
    if is_endless(lower) or is_endless(upper) or (terms := coefficients(term.polynomial, term.span.x)) is None:
        return None
    return Found(Add(*(c * (upper ** (k + 1) - lower ** (k + 1)) / (k + 1) for k, c in terms.items())), _POWER_RULE)


def _one_line(term: Term) -> Found:
    ((root, exponent),) = term.lines.items()
    near, far = term.reach(root)

    def primitive(s: Expr, y: Expr) -> Expr:
        return S.Zero if y in (0, S.Infinity) else log(y) if s == 0 else power(y, s, term.span.domain) / s

    orders = {flat(exponent + j + 1): c for j, c in term.polynomial_about(root).items()}
    return Found(Add(*(c * (primitive(s, far) - primitive(s, near)) for s, c in orders.items())), _POWER_RULE)


def _two_lines(term: Term) -> Found | None:
    """Map the two roots, or the nearer root and infinity, to 0 and 1."""
    span, domain = term.span, term.span.domain
    first, second = term.lines
    between = span.side(first) != span.side(second)
    if between:
        swap = span.side(first) == -1
    else:
        swap = not span.ends_at(first) and (
            span.ends_at(second) or sign_of(span.side(first) * (second - first), domain) == 1
        )
    origin, other = (second, first) if swap else (first, second)
    width = simple(span.side(origin) * (other - origin if between else origin - other))
    if is_zero(width, domain):
        raise Stuck
    low, high = (
        S.One if y is S.Infinity else simple(y / (width if between else y + width)) for y in term.reach(origin)
    )
    found = []
    for j, c in term.polynomial_about(origin).items():
        a, degree = flat(term.lines[origin] + j + 1), flat(term.lines[origin] + term.lines[other] + j + 1)
        b = term.lines[other] + 1 if between else -degree
        found.append(c * power(width, degree, domain) * _incomplete_beta(a, b, low, high, domain))
    return Found(Add(*found), _BETA)


def _incomplete_beta(a: Expr, b: Expr, low: Expr, high: Expr, domain: Domain) -> Expr:
    """The integral of uᵃ⁻¹(1 − u)ᵇ⁻¹ from ``low`` to ``high``."""
    high = S.One if same(high, S.One) else high
    if (low, high) == (0, 1):
        return beta(a, b)
    if (2 * a).is_Integer and (2 * b).is_Integer and max(abs(a), abs(b)) <= HIGHEST_EXPANDED:
        return _half_integer_beta(a, b, low, high, domain)
    if domain.is_positive(a) and domain.is_positive(b):
        return beta(a, b) * (beta_share(a, b, high) - beta_share(a, b, low))
    if high == 1 or (low != 0 and not domain.is_positive(a)):
        a, b, low, high = b, a, simple(1 - high), simple(1 - low)
    if not domain.is_positive(a):
        raise Stuck
    top, bottom = (u and power(u, a, domain) / a * hypergeometric([a, 1 - b], [a + 1], u) for u in (high, low))
    return top - bottom


def _half_integer_beta(a: Expr, b: Expr, low: Expr, high: Expr, domain: Domain) -> Expr:
    """A square root makes the integrand rational."""
    w = POSITIVE
    if a.is_Integer and not b.is_Integer:
        a, b, low, high = b, a, simple(1 - high), simple(1 - low)
    if b.is_Integer:
        rational = 2 * w ** (2 * a - 1) * (1 - w**2) ** (b - 1)
        start, end = (power(u, S.Half, domain) for u in (low, high))
    else:
        rational = 2 * w ** (2 * a - 1) * (1 + w**2) ** (-a - b)
        start, end = (S.Infinity if u == 1 else power(simple(u / (1 - u)), S.Half, domain) for u in (low, high))
    return _rational(rational, Span(w, start, end, domain, {S.Zero: 1, S.NegativeOne: 1, S.One: -1})).value


def _three_lines(term: Term) -> Found | None:
    """Euler's integral for the hypergeometric function."""
    span, domain = term.span, term.span.domain
    at_ends = [root for root in term.lines if span.ends_at(root)]
    at_ends.sort(key=span.side, reverse=True)
    if not at_ends:
        return None
    origin = at_ends[0]
    (_, far), side = term.reach(origin), span.side(origin)
    second, third = sorted((root for root in term.lines if root != origin), key=lambda root: root not in at_ends)
    if far is not S.Infinity and second not in at_ends:
        return None
    gap, other_gap = (simple(span.side(root) * (origin - root)) for root in (second, third))
    if is_zero(gap * other_gap * (second - third), domain):
        raise Stuck
    e, f = term.lines[second], term.lines[third]
    z = simple(1 - gap / other_gap if far is S.Infinity else -side * span.side(third) * far / other_gap)
    found = []
    for j, c in term.polynomial_about(origin).items():
        a = term.lines[origin] + j + 1
        b = -a - e - f if far is S.Infinity else e + 1
        scale = power(gap, flat(a + e), domain) * power(other_gap, f, domain)
        found.append(c * scale * beta(a, b) * hypergeometric([-f, a], [a + b], z))
    return Found(Add(*found), ("Euler's hypergeometric integral",))


def logarithm_over_line(term: Term) -> Found | None:
    """A power of log y over y + d, by the geometric series of the fraction: polylogarithms."""
    if len(term.rest) != 1 or list(term.lines.values()) != [-1] or term.polynomial != 1 or term.exponent != 0:
        return None
    ((logarithm, m),), (pole,), span = term.rest.items(), term.lines, term.span
    line = linear_parts(logarithm.args[0], span.x) if isinstance(logarithm, log) and is_count(m) else None
    if line is None or same(root := simple(-line[1] / line[0]), pole):
        return None
    side = span.side(root)
    d = simple(side * (root - pole))
    near, far = term.reach(root)
    is_beyond = side == span.side(pole) and sign_of(d, span.domain) == -1

    def primitive(y: Expr) -> Expr:
        if y == 0:
            return S.Zero
        z, level = simple(-d / y if is_beyond else -y / d), log(y)
        orders = range(m + 1) if level != 0 else [m]
        terms = (sp.ff(m, j) * level ** (m - j) * _polylog(j + 1, z) * (1 if is_beyond else (-1) ** j) for j in orders)
        return (level ** (m + 1) / (m + 1) if is_beyond else 0) - Add(*terms)

    if far is S.Infinity or is_zero(d, span.domain):
        return None
    return Found(side * span.side(pole) * (primitive(far) - primitive(near)), ("the series of the polylogarithm",))


def _polylog(order: int, z: Expr) -> Expr:
    return -log(simple(1 - z)) if order == 1 else sp.expand_func(sp.polylog(order, z))


def _rational(function: Expr, span: Span) -> Found:
    found = []
    for fraction in partial_fractions(function, span.x):
        term = factored(fraction, span)
        poles = [power for power in (*term.lines.values(), *term.rest.values()) if not is_count(power)]
        if len(poles) > 1 or (one := product_of_powers(term)) is None:
            raise Stuck
        found.append(one.times(term.constant))
    return Found(total(found).value, ("partial fractions",))


def _quadratic(term: Term) -> Found | None:
    """A polynomial times a power of Q = y² + d², where y is the distance from the vertex, in powers of Q."""
    x, domain = term.span.x, term.span.domain
    ((base, exponent),) = term.rest.items()
    if (form := vertex_form(base, x)) is None:
        return None
    _, vertex, height = form
    polynomial = coefficients(term.polynomial.xreplace({x: x + vertex}), x)
    if polynomial is None:
        return None
    lower, upper = (end if is_endless(end) else simple(end - vertex) for end in term.span.ends)
    found = []
    for degree, c in polynomial.items():
        primitive = _odd_primitive if degree % 2 else _even_primitive
        for j in range(degree // 2 + 1):
            change = primitive(exponent + j, upper, height, domain) - primitive(exponent + j, lower, height, domain)
            found.append(c * sp.binomial(degree // 2, j) * (-height) ** (degree // 2 - j) * change)
    return Found(Add(*found), ("the arctangent integral",) if exponent.is_Integer else _BETA)


def _odd_primitive(e: Expr, y: Expr, height: Expr, domain: Domain) -> Expr:
    if is_endless(y):
        return S.Zero
    return log(y**2 + height) / 2 if e == -1 else power(y**2 + height, e + 1, domain) / (2 * e + 2)


def _even_primitive(e: Expr, y: Expr, height: Expr, domain: Domain) -> Expr:
    """The integral of (y² + height)ᵉ from zero to ``y``."""
    d, b = power(height, S.Half, domain), flat(-e - S.Half)
    if y == 0 or e == 0:
        return y
    if is_endless(y):
        return sp.sign(y) * power(height, -b, domain) * beta(S.Half, b) / 2
    if e in (-1, -S.Half):
        return sp.atan(simple(y / d)) / d if e == -1 else sp.asinh(simple(y / d))
    q = y**2 + height
    is_elementary = (2 * e).is_Integer and abs(e) <= HIGHEST_EXPANDED
    if is_elementary and e > 0:
        return (y * power(q, e, domain) + 2 * e * height * _even_primitive(e - 1, y, height, domain)) / (2 * e + 1)
    if is_elementary:
        higher = (2 * e + 3) * _even_primitive(e + 1, y, height, domain)
        return (higher - y * power(q, e + 1, domain)) / (2 * (e + 1) * height)
    if domain.is_positive(b):
        share = beta_share(S.Half, b, simple(y**2 / q))
        return domain.refine(sp.sign(y)) * power(height, -b, domain) * beta(S.Half, b) * share / 2
    return y * power(height, e, domain) * hypergeometric([S.Half, -e], [3 * S.Half], simple(-(y**2) / height))
