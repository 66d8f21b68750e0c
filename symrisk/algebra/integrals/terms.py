"""The normal form of a product on a span: polynomial × powers of distances × exponential × the rest."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from sympy import Abs, Add, Dummy, Expr, Mul, Pow, S, apart, exp, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.factoring import factors_of, generators
from symrisk.algebra.integrals.crossings import crossings, sign_on
from symrisk.algebra.integrals.parts import (
    coefficients,
    flat,
    is_count,
    is_endless,
    is_rational,
    monomials,
    power,
    same,
    simple,
    spread,
    vanishes,
)
from symrisk.algebra.integrals.span import POSITIVE, Span, Stuck, all_coefficients, sign_of

#: A higher whole power of a distance stays a power, and is not multiplied out.
HIGHEST_EXPANDED = 24
#: The same for a distance from a point that is no end of the span, which may have to be cut there.
_HIGHEST_IN_POLYNOMIAL = 100


@dataclass
class Term:
    span: Span
    constant: Expr = S.One
    polynomial: Expr = S.One
    #: For each point r off the span, the exponent of |x − r|.
    lines: dict[Expr, Expr] = field(default_factory=dict)
    exponent: Expr = S.Zero
    #: Every other factor, with its exponent. A quadratic here is monic and has no real root.
    rest: dict[Expr, Expr] = field(default_factory=dict)

    def distance(self, root: Expr) -> Expr:
        return self.span.side(root) * (self.span.x - root)

    def reach(self, root: Expr) -> tuple[Expr, Expr]:
        """The least and the greatest distance from ``root``."""
        side = self.span.side(root)
        near, far = (
            S.Infinity if is_endless(end) else S.Zero if same(end, root) else simple(side * (end - root))
            for end in self.span.ends[::side]
        )
        return near, far

    def about(self, root: Expr, expr: Expr) -> dict[Expr, Expr] | None:
        """``expr`` in powers of the distance from ``root``."""
        return monomials(expr.xreplace({self.span.x: root + self.span.side(root) * POSITIVE}), POSITIVE)

    def polynomial_about(self, root: Expr) -> dict[Expr, Expr]:
        if (found := self.about(root, self.polynomial)) is None:
            raise Stuck
        return found

    def with_whole_powers_expanded(self) -> Term:
        whole = {root: power for root, power in self.lines.items() if is_count(power) and power <= HIGHEST_EXPANDED}
        polynomial = Mul(self.polynomial, *(self.distance(root) ** power for root, power in whole.items()))
        return replace(self, polynomial=polynomial, lines={r: e for r, e in self.lines.items() if r not in whole})

    def add_line(self, root: Expr, power: Expr) -> None:
        root = next((known for known in self.lines if same(known, root)), root)
        self.lines[root] = self.lines.get(root, S.Zero) + power


def factored(product: Expr, span: Span, *, positive: bool = False) -> Term:
    """The normal form. Of a ``positive`` product each factor is taken positive, and none is left as a polynomial."""
    term = Term(span)
    _absorb(term, product, S.One, not positive)
    _move_zeros_to_lines(term)
    term.lines = {root: power for root, raw in term.lines.items() if (power := flat(raw)) != 0}
    term.rest = {base: power for base, raw in term.rest.items() if (power := flat(raw)) != 0}
    return term


def _absorb(term: Term, expr: Expr, times: Expr, signed: bool) -> None:
    """Multiply ``term`` by ``expr`` to the power ``times``; by its absolute value unless ``signed``."""
    span, x = term.span, term.span.x
    if not expr.has(x):
        term.constant *= expr**times if signed else power(span.domain.refine(Abs(expr)), times, span.domain)
    elif expr.is_Mul:
        for factor in expr.args:
            _absorb(term, factor, times, signed)
    elif isinstance(expr, exp):
        _absorb_exponential(term, expr.args[0], times)
    elif expr.is_Pow and not expr.exp.has(x):
        _absorb(term, expr.base, times * expr.exp, signed and bool(expr.exp.is_integer))
    elif signed and is_count(times) and _stays_polynomial(expr, times, x):
        term.polynomial *= expr**times
    elif line := linear_parts(expr, x):
        if not (direction := sign_of(line[0], span.domain)):
            raise Stuck
        root = simple(-line[1] / line[0])
        term.constant *= power(direction * line[0], times, span.domain)
        term.constant *= S(direction * span.side(root)) ** times if signed else 1
        term.add_line(root, times)
    elif is_rational(expr, x):
        _absorb_rational(term, expr, times, signed)
    else:
        expr = expr if signed else sign_on(expr, span) * expr
        term.rest[expr] = term.rest.get(expr, S.Zero) + times


def _stays_polynomial(base: Expr, times: Expr, x: Expr) -> bool:
    return is_rational(base, x, polynomial=True) and (times <= _HIGHEST_IN_POLYNOMIAL or not linear_parts(base, x))


def _absorb_exponential(term: Term, argument: Expr, times: Expr) -> None:
    for part, c in spread(argument, term.span.x).items() if argument.has(log) else [(argument, S.One)]:
        if isinstance(part, log) and part.has(term.span.x):
            _absorb(term, part.args[0], c * times, False)
        else:
            term.exponent += c * times * part


def _absorb_rational(term: Term, expr: Expr, times: Expr, signed: bool) -> None:
    span, x = term.span, term.span.x
    constant, factors = factors_of(expr)
    if factors != {expr: 1} and not (len(factors) == 1 and constant == 1 and set(factors.values()) == {1}):
        _absorb(term, constant, times, signed)
        for factor, order in factors.items():
            _absorb(term, factor, times * order, signed)
        return
    (expr,) = factors
    polynomial = coefficients(expr, x)
    if polynomial is None or max(polynomial) != 2:
        expr = expr if signed else sign_on(expr, span) * expr
        term.rest[expr] = term.rest.get(expr, S.Zero) + times
        return
    a, b, c = (polynomial.get(degree, S.Zero) for degree in (2, 1, 0))
    _absorb(term, a, times, signed)
    if sign_of(simple(b**2 - 4 * a * c), span.domain) >= 0:
        for root, order in crossings(expr, Span(x, S.NegativeInfinity, S.Infinity, span.domain)).roots:
            _absorb(term, x - root, times * order, signed)
    else:
        monic = x**2 + simple(b / a) * x + simple(c / a)
        term.rest[monic] = term.rest.get(monic, S.Zero) + times


def _move_zeros_to_lines(term: Term) -> None:
    """A zero of the polynomial at an end or at a known root belongs to the power of that distance."""
    x, kept = term.span.x, []
    points = [*term.lines, *(end for end in term.span.ends if not is_endless(end))]
    for factor in Mul.make_args(term.polynomial):
        base, times = factor.as_base_exp()
        # Dividing 1 − x¹⁰⁰⁰ by 1 − x would make it long, and matters only where another factor is singular.
        is_high = any(part.exp.is_Integer and part.exp > HIGHEST_EXPANDED for part in base.atoms(Pow))
        for point in list(term.lines) if is_high and not term.rest else points:
            while base.has(x) and vanishes(base.xreplace({x: point})):
                shifted = all_coefficients(base.xreplace({x: x + point}), x)
                base = Add(*(c * (x - point) ** (degree - 1) for degree, c in shifted.items() if degree))
                term.constant *= S(term.span.side(point)) ** times
                term.add_line(point, times)
        if base.has(x):
            kept.append(base**times)
        else:
            term.constant *= base**times
    term.polynomial = Mul(*kept)


def with_logs_split(expr: Expr, span: Span) -> Expr:
    """``expr`` with each logarithm of a product as a sum."""

    def split(argument: Expr) -> Expr:
        if not argument.has(span.x):
            return log(argument)
        term = factored(argument, span, positive=True)
        bases = {term.distance(root): power for root, power in term.lines.items()} | term.rest
        return Add(log(term.constant), term.exponent, *(power * log(base) for base, power in bases.items()))

    return expr.replace(log, split) if expr.has(log) else expr


def vertex_form(quadratic: Expr, x: Expr) -> tuple[Expr, Expr, Expr] | None:
    """(a, h, c) with ``quadratic`` = a·(x − h)² + c."""
    polynomial = coefficients(quadratic, x)
    if not polynomial or max(polynomial) != 2:
        return None
    a, b, c = (polynomial.get(degree, S.Zero) for degree in (2, 1, 0))
    return simple(a), simple(-b / (2 * a)), simple(c - b**2 / (4 * a))


def partial_fractions(rational: Expr, x: Expr) -> list[Expr]:
    names = {part: Dummy() for part in generators(rational) if part != x}
    named = apart(rational.xreplace(names), x)
    return [fraction.xreplace({name: part for part, name in names.items()}) for fraction in Add.make_args(named)]
