"""Factors a rational function of any generators, without ever multiplying out a denominator."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import isqrt, prod

from sympy import ZZ, Expr, Rational, S
from sympy.polys.densebasic import dmp_from_dict, dmp_to_dict
from sympy.polys.factortools import dmp_factor_list

from symrisk.algebra.bounds import by_name
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.rings import Polynomial, Ring, sum_of

#: A polynomial with more terms than this is only divided by factors already in sight.
_MOST_TERMS_TO_FACTOR = 120
#: A power above this is kept whole, as a generator.
_HIGHEST_POWER = 200

#: A number, and the power of each factor. The factors are primitive.
_Factored = tuple[Rational, dict[Polynomial, int]]


@lru_cache(maxsize=4096)
def factors_of(expr: Expr) -> tuple[Rational, dict[Expr, int]]:
    """``(c, {f: k})`` with ``expr`` = c·∏ fᵏ. The result is shared, so do not change it."""
    if expr.is_Rational:
        return expr, {}
    if expr.is_Add:
        ring = Ring(by_name(set(generators(expr))))
        constant, factors = _factor(expr, ring, dict(zip(ring.symbols, ring.variables, strict=True)))
        return constant, collected((factor.as_expr(), power) for factor, power in factors.items() if power)
    if expr.is_Mul:
        parts = [factors_of(arg) for arg in expr.args]
        constant = prod([number for number, _ in parts if number is not S.One], start=S.One)
        return constant, collected(item for _, inner in parts for item in inner.items()) if constant else {}
    if _is_whole_power(expr):
        constant, inner = factors_of(expr.base)
        return _raised(constant, expr.exp.p), {factor: power * expr.exp.p for factor, power in inner.items()}
    return S.One, {expr: 1}


def collected(powers: Iterable[tuple[Expr, int]]) -> dict[Expr, int]:
    """Different polynomials can be one expression, as (√2)² + x and 2 + x are."""
    total: dict[Expr, int] = {}
    for factor, power in powers:
        total[factor] = total.get(factor, 0) + power
    return {factor: power for factor, power in total.items() if power}


def generators(expr: Expr) -> Iterator[Expr]:
    """The parts in which ``expr`` is a rational function."""
    pending = [expr]
    while pending:
        part = pending.pop()
        if part.is_Add or part.is_Mul:
            pending += part.args[::-1]
        elif _is_whole_power(part):
            pending.append(part.base)
        elif not part.is_Rational:
            yield part


def _is_whole_power(expr: Expr) -> bool:
    return expr.is_Pow and expr.exp.is_Integer and abs(expr.exp.p) <= _HIGHEST_POWER


def _raised(number: Rational, power: int) -> Rational:
    if number is S.Zero and power < 0:
        raise ZeroDivisionError("A denominator is identically zero.")
    if number is S.One:
        return number
    return Rational(number.p**power, number.q**power) if power > 0 else Rational(number.q**-power, number.p**-power)


def _factor(expr: Expr, ring: Ring, variables: dict[Expr, Polynomial]) -> _Factored:
    if expr.is_Rational:
        return expr, {}
    if expr.is_Add:
        return _add([_factor(term, ring, variables) for term in expr.args], ring)
    if expr.is_Mul:
        constant, factors = S.One, dict[Polynomial, int]()
        for arg in expr.args:
            number, inner = _factor(arg, ring, variables)
            constant = constant if number is S.One else number if constant is S.One else constant * number
            for factor, power in inner.items():
                factors[factor] = factors.get(factor, 0) + power
        return constant, factors
    if _is_whole_power(expr):
        constant, factors = _factor(expr.base, ring, variables)
        return _raised(constant, expr.exp.p), {factor: power * expr.exp.p for factor, power in factors.items()}
    return S.One, {variables[expr]: 1}


def _add(terms: list[_Factored], ring: Ring) -> _Factored:
    check_deadline()
    terms = [term for term in terms if term[0] is not S.Zero]
    seen = dict.fromkeys(factor for _, factors in terms for factor in factors)
    common = {factor: min([factors.get(factor, 0) for _, factors in terms]) for factor in seen}

    def multiplied_out(constant: Rational, factors: dict[Polynomial, int]) -> Polynomial:
        powers = (factor**power for factor, shared in common.items() if (power := factors.get(factor, 0) - shared))
        return prod(powers, start=ring.number(constant.p, constant.q))

    total = sum_of((multiplied_out(*term) for term in terms), ring)
    if not total:
        return S.Zero, {}
    for factor in seen:
        while common[factor] < 0 and len(factor) > 1 and (quotient := total.quotient(factor)):
            total, common[factor] = quotient, common[factor] + 1
    constant, total = total.primitive()
    for factor, power in _irreducible_factors(total):
        common[factor] = common.get(factor, 0) + power
    return constant, common


def _irreducible_factors(polynomial: Polynomial) -> list[tuple[Polynomial, int]]:
    """The factors of a primitive polynomial. They are primitive too, so no constant is left."""
    ring, columns = polynomial.ring, polynomial.columns()
    lowest = tuple(map(min, columns))
    found = [(variable, power) for variable, power in zip(ring.variables, lowest, strict=True) if power]
    if len(polynomial) == 1:
        return found
    if found:
        return found + _irreducible_factors(polynomial.quotient(ring.of_terms([(lowest, 1)])) or polynomial)
    linear = [place for place, powers in enumerate(columns) if max(powers) == 1]
    # With no monomial factor, a·x + b cannot split if a or b is a monomial.
    if any(sum(columns[place]) in (1, len(polynomial) - 1) for place in linear):
        return [(polynomial, 1)]
    if linear:
        return _split_line(polynomial, linear[0])
    if len(polynomial) > _MOST_TERMS_TO_FACTOR or _is_irreducible_quadratic(polynomial, columns):
        return [(polynomial, 1)]
    return _split_by_sympy(polynomial, [place for place, powers in enumerate(columns) if any(powers)])


def _split_line(polynomial: Polynomial, place: int) -> list[tuple[Polynomial, int]]:
    """A factor of a·x + b that is free of x divides both a and b."""
    smaller = min((polynomial.coefficient(place, power) for power in (1, 0)), key=len)
    found = []
    for factor, power in _irreducible_factors(smaller.primitive()[1]):
        for _ in range(power):
            if len(factor) > 1 and (quotient := polynomial.quotient(factor)):
                polynomial = quotient
                found.append((factor, 1))
    return [*found, (polynomial, 1)]


def _is_irreducible_quadratic(polynomial: Polynomial, columns: list[tuple[int, ...]]) -> bool:
    """If a·x² + b·x + c splits into two lines, b² − 4ac is a square at all integer values of the other variables.

    It has no factor that is free of x if one of a, b and c is a monomial.
    """
    for place, powers in enumerate(columns):
        if max(powers) == 2 and 1 in map(powers.count, range(3)):
            values = [0, 0, 0]
            for term, number in polynomial.terms():
                others = ((at * at + 3 * at + 7) ** power for at, power in enumerate(term) if at != place)
                values[term[place]] += number * prod(others)
            discriminant = values[1] ** 2 - 4 * values[0] * values[2]
            return discriminant < 0 or isqrt(discriminant) ** 2 != discriminant
    return False


def _split_by_sympy(polynomial: Polynomial, used: list[int]) -> list[tuple[Polynomial, int]]:
    """sympy factors dense polynomials, whose cost grows with every unused variable."""
    ring, depth = polynomial.ring, len(used) - 1
    terms = {tuple(powers[place] for place in used): ZZ(number) for powers, number in polynomial.terms()}

    def widened(powers: tuple[int, ...]) -> tuple[int, ...]:
        placed = dict(zip(used, powers, strict=True))
        return tuple(placed.get(place, 0) for place in range(len(ring.symbols)))

    return [
        (ring.of_terms((widened(at), int(k)) for at, k in dmp_to_dict(factor, depth).items()).primitive()[1], power)
        for factor, power in dmp_factor_list(dmp_from_dict(terms, depth, ZZ), depth, ZZ)[1]
    ]
