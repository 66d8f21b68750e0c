"""The sign of a rational function: substitute positive variables and read the coefficients, or isolate the roots."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING

from sympy import Dummy, Expr, Mul, Poly, S, Symbol, sign

from symrisk.algebra.bounds import by_name, contains, line_signs, sample_points
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.rings import ring_of

if TYPE_CHECKING:
    from symrisk.algebra.domain import Domain

Signs = frozenset[int]
POSITIVE, ZERO, NEGATIVE = frozenset({1}), frozenset({0}), frozenset({-1})
NONNEGATIVE, NONPOSITIVE, NONZERO = POSITIVE | ZERO, NEGATIVE | ZERO, POSITIVE | NEGATIVE
ANY = NONZERO | ZERO

#: Past this many closed upper ends, the corners are not visited one by one.
_MOST_CLOSED_ENDS = 4


def negated(possible: Signs) -> Signs:
    return frozenset(-one for one in possible)


def product_signs(factors: Iterable[Signs]) -> Signs:
    possible = POSITIVE
    for factor in factors:
        possible = frozenset(a * b for a in possible for b in factor)
    return possible


def sum_signs(terms: Iterable[Signs]) -> Signs:
    possible = ZERO
    for term in terms:
        if (1 in possible and -1 in term) or (-1 in possible and 1 in term):
            return ANY
        possible = frozenset(a or b for a in possible for b in term)
    return possible


def declared_signs(expr: Expr) -> Signs:
    """What sympy's own assumptions say."""
    if expr.is_Rational:
        return frozenset({(expr.p > 0) - (expr.p < 0)})
    if expr.is_extended_positive:
        return POSITIVE
    if expr.is_extended_negative:
        return NEGATIVE
    if expr.is_zero:
        return ZERO
    if expr.is_extended_nonnegative:
        return NONNEGATIVE
    return NONPOSITIVE if expr.is_extended_nonpositive else NONZERO if expr.is_nonzero else ANY


def rational_signs(expr: Expr, domain: Domain) -> Signs:
    if _line_signs(expr, domain) is not None:
        return _irreducible_signs(expr, domain)
    constant, factors = factors_of(expr)
    possible = [declared_signs(constant)]
    for factor, power in factors.items():
        check_deadline()
        of_factor = _irreducible_signs(factor, domain)
        if power < 0:
            of_factor -= ZERO
        possible.append(of_factor if power % 2 else frozenset(map(abs, of_factor)))
    of_product = product_signs(possible)
    if of_product >= NONZERO and len(factors) > 1 and len(symbols := by_name(expr.free_symbols)) == 1:
        # Factors of one variable change sign together: (n − 1)(n − 2) is never negative at an integer.
        whole = Mul(constant, *(factor ** (2 - power % 2) for factor, power in factors.items()))
        if whole.is_polynomial() and not domain.bounds(symbols[0]).symbols:
            return of_product & _signs_between_roots(Poly(whole, *symbols), domain)
    return of_product


def _line_signs(expr: Expr, domain: Domain) -> Signs | None:
    """The commonest case, a·x + b with x between two numbers, read off at the ends."""
    intercept, rest = expr.as_coeff_Add()
    slope, symbol = rest.as_coeff_Mul()
    if not symbol.is_Symbol:
        return None
    return line_signs(slope, intercept, domain.numeric_bounds(symbol), integer=bool(symbol.is_integer))


def _irreducible_signs(polynomial: Expr, domain: Domain) -> Signs:
    symbols = by_name(polynomial.free_symbols)
    direct = _line_signs(polynomial, domain)
    if direct is not None and (len(direct) == 1 or not domain.bounds(symbols[0]).symbols):
        return direct
    return _signs_by_substitution(polynomial, symbols, domain) & (direct or ANY)


def _signs_by_substitution(polynomial: Expr, symbols: list[Symbol], domain: Domain) -> Signs:
    if len(symbols) == 1 and polynomial.is_polynomial() and not domain.bounds(symbols[0]).symbols:
        return _signs_between_roots(Poly(polynomial, *symbols), domain)
    possible: Signs = frozenset()
    for chart in _charts(symbols, domain):
        top, bottom = polynomial.xreplace(chart).as_numer_denom()
        possible |= product_signs([_coefficient_signs(top), _coefficient_signs(bottom) - ZERO])
        if possible >= NONZERO:
            return _by_discriminant(polynomial, symbols, domain.without_search) if domain.searches else ANY
    return possible


def _coefficient_signs(polynomial: Expr) -> Signs:
    ring, lift = ring_of([polynomial])
    variables = [declared_signs(symbol) for symbol in ring.symbols]
    squares = [frozenset(map(abs, variable)) for variable in variables]

    def term_signs(powers: tuple[int, ...], coefficient: int) -> Signs:
        used = ((variables if power % 2 else squares)[place] for place, power in enumerate(powers) if power)
        return product_signs([POSITIVE if coefficient > 0 else NEGATIVE, *used])

    return sum_signs(term_signs(*term) for term in lift(polynomial).terms())


def _signs_between_roots(polynomial: Poly, domain: Domain) -> Signs:
    symbol = polynomial.gen
    bounds, integer = domain.bounds(symbol), bool(symbol.is_integer)
    possible = {int(sign(polynomial.eval(point))) for point in sample_points(polynomial, bounds, integer=integer)}
    if not integer and any(contains(bounds, root) for root in polynomial.real_roots()):
        possible.add(0)
    return frozenset(possible) or ANY


def _by_discriminant(polynomial: Expr, symbols: list[Symbol], domain: Domain) -> Signs:
    """A quadratic without two real roots keeps the sign of its leading coefficient."""
    ring, lift = ring_of([polynomial], *symbols)
    whole = lift(polynomial)
    for place, powers in enumerate(whole.columns()[: len(symbols)]):
        if max(powers) == 2 and not any(other.has(symbols[place]) for other in ring.symbols[len(symbols) :]):
            c, b, a = (whole.coefficient(place, power) for power in range(3))
            if (leading := domain.signs(a.as_expr())) in (POSITIVE, NEGATIVE):
                gap = domain.signs((ring.number(4) * a * c + ring.number(-1) * b * b).as_expr())
                if gap <= NONNEGATIVE:
                    return leading | (gap & ZERO)
    return ANY


def _charts(symbols: list[Symbol], domain: Domain) -> Iterator[dict[Symbol, Expr]]:
    """Substitutions in terms of variables of known sign that together reach every point of the domain."""
    ordered: list[Symbol] = []

    def visit(symbol: Symbol) -> None:
        if isinstance(symbol, Symbol) and symbol not in ordered:
            for other in by_name(domain.bounds(symbol).symbols):
                visit(other)
            ordered.append(symbol)

    for symbol in symbols:
        visit(symbol)
    # x = (lower + upper·u)/(1 + u) never reaches the upper end, so a closed one is visited by itself.
    closed = [s for s in ordered if not domain.bounds(s).upper_open and not domain.bounds(s).lower.is_infinite]
    if len(closed) > _MOST_CLOSED_ENDS:
        yield {symbol: Dummy(real=True) for symbol in symbols}
        return
    for at_upper in product((False, True), repeat=len(closed)):
        pinned = {symbol for symbol, chosen in zip(closed, at_upper, strict=True) if chosen}
        chart: dict[Symbol, Expr] = {}
        for place, symbol in enumerate(ordered):
            bounds = domain.bounds(symbol)
            lower, upper = bounds.lower.xreplace(chart), bounds.upper.xreplace(chart)
            if symbol in pinned:
                chart[symbol] = upper
            elif lower is S.NegativeInfinity:
                free = upper is S.Infinity
                chart[symbol] = _variable(place, None) if free else upper - _variable(place, bounds.upper_open)
            else:
                u = _variable(place, bounds.lower_open)
                chart[symbol] = lower + u if upper is S.Infinity else (lower + upper * u) / (1 + u)
        yield chart


def _variable(place: int, is_open: bool | None) -> Symbol:
    """A real, a positive or a non-negative variable. The same ones serve every proof, so that sympy's cache helps."""
    return Symbol(f"_chart{place}", **{"real" if is_open is None else "positive" if is_open else "nonnegative": True})
