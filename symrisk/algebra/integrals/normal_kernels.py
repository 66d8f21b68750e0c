"""Integrals of a polynomial times a normal curve, times any error functions of the variable."""

from __future__ import annotations

from dataclasses import dataclass

from sympy import Add, Expr, Mul, S, asin, atan, erf, erfc, exp, pi, sqrt

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.integrals.parts import coefficients, is_count, is_endless, line_of, power, same, simple, spread
from symrisk.algebra.integrals.span import REAL, Found, Stuck, sign_of
from symrisk.algebra.integrals.terms import Term, vertex_form
from symrisk.caching import cached_property

#: The slope and the intercept of the argument of each error function in a product.
_Arguments = tuple[tuple[Expr, Expr], ...]


def normal_integral(term: Term) -> Found | None:
    """The integral, less its constant, of a term with an exponential and no whole powers among its lines."""
    x, domain = term.span.x, term.span.domain
    if term.lines or not all(
        isinstance(base, erf | erfc) and is_count(times) and linear_parts(base.args[0], x)
        for base, times in term.rest.items()
    ):
        return None
    form = vertex_form(term.exponent, x)
    if form is None or sign_of(form[0], domain) != -1:
        return None
    errors = Mul(*((base if isinstance(base, erf) else 1 - erf(*base.args)) ** n for base, n in term.rest.items()))
    found = []
    for product, c in spread(errors, x).items():
        powers = [factor.as_base_exp() for factor in Mul.make_args(product) if factor != 1]
        if not all(isinstance(base, erf) for base, _ in powers):
            return None
        lines = tuple(line_of(base.args[0], x) for base, times in powers for _ in range(times))
        found.append(c * _integral(term.polynomial.xreplace({x: REAL}), form, lines, term.span.ends, domain))
    return Found(Add(*found), ("the normal integral",))


def _integral(
    polynomial: Expr, form: tuple[Expr, Expr, Expr], lines: _Arguments, ends: tuple[Expr, Expr], domain: Domain
) -> Expr:
    curvature, centre, peak = form
    terms = coefficients(polynomial.xreplace({REAL: REAL + centre}), REAL)
    if terms is None:
        raise Stuck
    lower, upper = (end if is_endless(end) else simple(end - centre) for end in ends)
    curve = _Curve(-curvature, tuple((a, simple(a * centre + b)) for a, b in lines), lower, upper, domain)
    return exp(peak) * curve.against(terms)


@dataclass(frozen=True)
class _Curve:
    """exp(−a·y²) times a product of error functions, for y between two ends."""

    a: Expr
    lines: _Arguments
    lower: Expr
    upper: Expr
    domain: Domain

    @cached_property
    def root(self) -> Expr:
        return power(self.a, S.Half, self.domain)

    def against(self, polynomial: dict[int, Expr]) -> Expr:
        """By parts: a polynomial is a constant plus 2a·y·Q − Q′, which times exp(−a·y²) is a derivative."""
        left, q = dict(polynomial), S.Zero
        for degree in range(max(left, default=0), 0, -1):
            check_deadline()
            c = left.get(degree, S.Zero) / (2 * self.a)
            q += c * REAL ** (degree - 1)
            left[degree - 2] = left.get(degree - 2, S.Zero) + (degree - 1) * c
        constant = left.get(0, S.Zero)
        value = self._edge(q, self.lower) - self._edge(q, self.upper)
        for slope, shift in dict.fromkeys(self.lines) if q != 0 else ():
            others = list(self.lines)
            others.remove((slope, shift))
            form = vertex_form(-self.a * REAL**2 - (slope * REAL + shift) ** 2, REAL)
            assert form is not None
            weight = self.lines.count((slope, shift)) * 2 * slope / sqrt(pi)
            value += weight * _integral(q, form, tuple(others), (self.lower, self.upper), self.domain)
        return value + constant * sqrt(pi) / self.root * self._share() if constant != 0 else value

    def _edge(self, q: Expr, y: Expr) -> Expr:
        if is_endless(y):
            return S.Zero
        errors = (erf(simple(slope * y + shift)) for slope, shift in self.lines)
        return Mul(q.xreplace({REAL: y}), exp(simple(-self.a * y**2)), *errors)

    def _share(self) -> Expr:
        """The integral of the curve, as a share of that of the normal curve alone over the whole line."""
        low, high = (end if is_endless(end) else simple(self.root * end) for end in (self.lower, self.upper))
        slopes, count = [simple(slope / self.root) for slope, _ in self.lines], len(self.lines)
        whole = is_endless(low) and is_endless(high)
        if not count and is_endless(low) != is_endless(high):
            return erfc(low if is_endless(high) else -high) / 2
        if count == 1 and whole:
            return erf(simple(self.lines[0][1] / power(simple(1 + slopes[0] ** 2), S.Half, self.domain)))
        if any(shift != 0 for _, shift in self.lines):
            raise Stuck
        if all(slope in (1, -1) for slope in slopes):
            return Mul(*slopes) * (erf(high) ** (count + 1) - erf(low) ** (count + 1)) / (2 * (count + 1))
        if count % 2 and same(low, -high):
            return S.Zero
        if count > 2 or not all(end == 0 or is_endless(end) for end in (low, high)):
            raise Stuck
        if count == 1:
            return (1 if low == 0 else -1) * atan(slopes[0]) / pi
        spreads = power(simple((1 + slopes[0] ** 2) * (1 + slopes[1] ** 2)), S.Half, self.domain)
        return (2 if whole else 1) * asin(simple(slopes[0] * slopes[1] / spreads)) / pi
