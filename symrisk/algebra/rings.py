"""Sparse polynomials with rational coefficients.

sympy's own rings compile code for each new number of variables and keep a fraction for each term, which costs more than
the arithmetic of a whole textbook problem. Here a monomial is one integer, so that multiplying two is an addition.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from heapq import heapify, heappop, heappush
from math import gcd, lcm, prod

from sympy import Add, Expr, Mul, Rational

from symrisk.algebra.bounds import by_name
from symrisk.algebra.deadline import check_deadline

Powers = tuple[int, ...]

#: The bits that hold one variable's power. The highest of them stays clear, and shows a borrow in a division.
_WIDTH = 40
_FIELD = (1 << _WIDTH) - 1
#: A power above this is kept whole, as a variable, so that no power outgrows its bits.
_HIGHEST_POWER = 1000


class Ring:
    """The polynomials in ``symbols``, which may be any expressions. Terms are ordered as in a dictionary."""

    def __init__(self, symbols: Iterable[Expr]) -> None:
        self.symbols = tuple(symbols)
        self._shifts = range((len(self.symbols) - 1) * _WIDTH, -1, -_WIDTH)
        self.borrows = sum(1 << (shift + _WIDTH - 1) for shift in self._shifts)
        self.zero, self.one = Polynomial(self, {}), Polynomial(self, {0: 1})
        self.variables = tuple(Polynomial(self, {1 << shift: 1}) for shift in self._shifts)

    def number(self, top: int, bottom: int = 1) -> Polynomial:
        return Polynomial(self, {0: top} if top else {}, bottom)

    def of_terms(self, terms: Iterable[tuple[Powers, int]], denominator: int = 1) -> Polynomial:
        """The sum of these terms, over ``denominator``."""
        total: dict[int, int] = {}
        for powers, coefficient in terms:
            monomial = sum(map(int.__lshift__, powers, self._shifts))
            total[monomial] = total.get(monomial, 0) + coefficient
        return Polynomial(self, _nonzero(total), denominator)

    def powers(self, monomial: int) -> Powers:
        return tuple([monomial >> shift & _FIELD for shift in self._shifts])


class Polynomial:
    """Whole coefficients over one positive ``denominator``, in lowest terms. It is never changed."""

    __slots__ = ("_coefficients", "_hash", "denominator", "ring")

    def __init__(self, ring: Ring, coefficients: dict[int, int], denominator: int = 1) -> None:
        if denominator != 1 and (shared := gcd(denominator, *coefficients.values())) != 1:
            coefficients = {monomial: number // shared for monomial, number in coefficients.items()}
            denominator //= shared
        self.ring, self._coefficients, self.denominator = ring, coefficients, denominator
        self._hash: int | None = None

    def __len__(self) -> int:
        return len(self._coefficients)

    def __eq__(self, other: object) -> bool:
        same_kind = isinstance(other, Polynomial) and self.denominator == other.denominator
        return same_kind and self._coefficients == other._coefficients  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self._coefficients.items()))
        return self._hash

    def __add__(self, other: Polynomial) -> Polynomial:
        return sum_of([self, other], self.ring)

    def __mul__(self, other: Polynomial) -> Polynomial:
        short, long = sorted((self._coefficients, other._coefficients), key=len)
        if len(short) == 1:
            ((left, a),) = short.items()
            product = {left + right: a * b for right, b in long.items()}
        else:
            product = {}
            so_far = product.get
            for left, a in short.items():
                check_deadline()
                for right, b in long.items():
                    monomial = left + right
                    product[monomial] = so_far(monomial, 0) + a * b
            product = _nonzero(product)
        return Polynomial(self.ring, product, self.denominator * other.denominator)

    def __pow__(self, power: int) -> Polynomial:
        if len(self) == 1:
            ((monomial, number),) = self._coefficients.items()
            return Polynomial(self.ring, {monomial * power: number**power}, self.denominator**power)
        # Squaring is slower for sparse polynomials than multiplying by the short base each time.
        return prod([self] * (power - 1), start=self) if power else self.ring.one

    def terms(self) -> Iterator[tuple[Powers, int]]:
        """The powers and the coefficient of each term, still to be divided by ``denominator``."""
        return zip(map(self.ring.powers, self._coefficients), self._coefficients.values(), strict=True)

    def columns(self) -> list[Powers]:
        """For each variable, its power in each term."""
        return list(zip(*map(self.ring.powers, self._coefficients), strict=True))

    def coefficient(self, place: int, power: int) -> Polynomial:
        """What multiplies this power of the variable at ``place``."""
        shift = self.ring._shifts[place]
        taken = power << shift
        kept = {one - taken: number for one, number in self._coefficients.items() if one >> shift & _FIELD == power}
        return Polynomial(self.ring, kept, self.denominator)

    def primitive(self) -> tuple[Rational, Polynomial]:
        """A number, times a polynomial with coprime whole coefficients of which the leading one is positive."""
        content = gcd(*self._coefficients.values())
        content = -content if self._coefficients[max(self._coefficients)] < 0 else content
        divided = {monomial: number // content for monomial, number in self._coefficients.items()}
        return Rational(content, self.denominator), Polynomial(self.ring, divided)

    def quotient(self, divisor: Polynomial) -> Polynomial | None:
        """``self``/``divisor`` if nothing remains. The divisor must be primitive, so that no new fraction arises."""
        others = dict(divisor._coefficients)
        leading = max(others)
        scale = others.pop(leading)
        rest, found = dict(self._coefficients), {}
        waiting = [-monomial for monomial in rest]
        heapify(waiting)
        while waiting:
            monomial = -heappop(waiting)
            if number := rest.pop(monomial):
                step = monomial - leading
                if step < 0 or step & self.ring.borrows or number % scale:
                    return None
                found[step] = number = number // scale
                for other, weight in others.items():
                    if step + other not in rest:
                        rest[step + other] = 0
                        heappush(waiting, -step - other)
                    rest[step + other] -= number * weight
        return Polynomial(self.ring, found, self.denominator)

    def as_expr(self) -> Expr:
        terms = []
        for powers, number in self.terms():
            parts = [one if k == 1 else one**k for one, k in zip(self.ring.symbols, powers, strict=True) if k]
            terms.append(Mul(*parts) if number == self.denominator else Mul(Rational(number, self.denominator), *parts))
        return Add(*terms)


def sum_of(polynomials: Iterable[Polynomial], ring: Ring) -> Polynomial:
    total: dict[int, int] = {}
    so_far, denominator = total.get, 1
    for polynomial in polynomials:
        if (growth := lcm(denominator, polynomial.denominator) // denominator) != 1:
            total.update([(monomial, number * growth) for monomial, number in total.items()])
            denominator *= growth
        scale = denominator // polynomial.denominator
        for monomial, number in polynomial._coefficients.items():
            total[monomial] = so_far(monomial, 0) + number * scale
    return Polynomial(ring, _nonzero(total), denominator)


def ring_of(exprs: Sequence[Expr], *first: Expr) -> tuple[Ring, Callable[[Expr], Polynomial]]:
    """A ring whose variables are all that is not a sum, a product or a power in ``exprs``, and the way into it."""
    found: set[Expr] = set()

    def split(expr: Expr) -> tuple[Expr, int]:
        whole = expr.is_Pow and expr.exp.is_Integer and 1 < abs(expr.exp.p) <= _HIGHEST_POWER
        return (expr.base if expr.exp.p > 0 else 1 / expr.base, abs(expr.exp.p)) if whole else (expr, 1)

    def collect(expr: Expr) -> None:
        base, power = split(expr)
        if expr.is_Add or expr.is_Mul or power > 1:
            for part in expr.args if power == 1 else [base]:
                collect(part)
        elif not expr.is_Rational:
            found.add(expr)

    @cache
    def lift(expr: Expr) -> Polynomial:
        if expr.is_Rational:
            return ring.number(expr.p, expr.q)
        if expr.is_Add or expr.is_Mul:
            parts = map(lift, expr.args)
            return sum_of(parts, ring) if expr.is_Add else prod(parts, start=ring.one)
        base, power = split(expr)
        return lift(base) ** power if power > 1 else variables[expr]

    for expr in exprs:
        collect(expr)
    ring = Ring([*first, *by_name(found - set(first))])
    variables = dict(zip(ring.symbols, ring.variables, strict=True))
    return ring, lift


def _nonzero(coefficients: dict[int, int]) -> dict[int, int]:
    return {monomial: number for monomial, number in coefficients.items() if number}
