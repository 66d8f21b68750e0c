"""Proofs that functions of the parameters are independent: a determinant that is not zero at one point."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from itertools import islice

from sympy import (
    Abs,
    Add,
    Basic,
    Derivative,
    Dummy,
    Expr,
    Heaviside,
    Indexed,
    Matrix,
    Max,
    Min,
    Mul,
    Piecewise,
    Rational,
    S,
    Sum,
    Symbol,
    Tuple,
    ceiling,
    default_sort_key,
    expand_mul,
    floor,
    linear_eq_to_matrix,
    sign,
)

from symrisk.algebra.bounds import by_name
from symrisk.algebra.cases import cancelled
from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.powers import split_logs
from symrisk.algebra.solving import zeros
from symrisk.inference.separation import separated
from symrisk.model.atoms import substitute
from symrisk.model.quantile import Quantile

_DIGITS = 40
_NEGLIGIBLE = 1e-25
_ATTEMPTS = 200


def rank(functions: Sequence[Expr], parameters: Sequence[Symbol], domain: Domain) -> int:
    """The rank that the Jacobian is shown to reach: the number of functionally independent ``functions``."""
    jacobian = [[function.diff(parameter) for parameter in parameters] for function in functions]
    # A function with steps, such as a floor, keeps its derivative unevaluated, and that shows nothing.
    return _rank([[row for row in jacobian if not Tuple(*row).has(Derivative)]], parameters, domain)


def affine_rank(functions: Sequence[Expr], parameters: Sequence[Symbol], domain: Domain) -> int:
    """How many of ``functions`` are shown to be linearly independent of each other and of the constants."""
    return _rank([[[S.One, *functions]]] * (len(functions) + 2), parameters, domain) - 1


def is_somewhere_nonzero(expr: Expr, domain: Domain) -> bool:
    return _rank([[[expr]]] * 16, by_name(expr.free_symbols), domain) == 1


def takes_both_signs(expr: Expr, domain: Domain) -> bool:
    """Whether points of the domain were found at which ``expr`` is positive and at which it is negative."""
    points = islice(_points(expr, by_name(expr.free_symbols), domain), 16)
    values = [substitute(expr, point).evalf(_DIGITS) for point in points]
    return {sign(value) for value in values if value.is_Number} >= {S.One, S.NegativeOne}


def _rank(blocks: list[list[list[Expr]]], parameters: Sequence[Symbol], domain: Domain) -> int:
    """The rank of the rows of all blocks, each block at its own values of the parameters."""
    entries = Tuple(*(entry for block in blocks for row in block for entry in row))
    known = {part: Dummy(positive=True) for part in sorted(entries.atoms(Sum), key=default_sort_key)}
    known |= {part: Dummy(positive=True) for part in sorted(entries.atoms(Indexed), key=default_sort_key)}
    known = {part: name for part, name in known.items() if not part.has(*parameters)}
    points = _points(substitute(entries, known), parameters, domain)
    noise = entries.has(Quantile) and _NEGLIGIBLE  # a root that is found by search is never exactly 0
    rows = [
        [substitute(substitute(entry, known), point).evalf(_DIGITS, chop=noise) for entry in row]
        for block, point in zip(blocks, points, strict=False)
        for row in block
    ]
    rows = [row for row in rows if all(value.is_Number and value.is_finite for value in row)]
    return _numeric_rank(rows)


def _numeric_rank(rows: list[list[Expr]]) -> int:
    scaled = [[value / max(map(abs, row)) for value in row] for row in rows if any(row)]
    return Matrix(scaled).rank(iszerofunc=lambda value: bool(abs(value) < _NEGLIGIBLE)) if scaled else 0


def _points(expr: Basic, parameters: Sequence[Symbol], domain: Domain) -> Iterator[dict[Symbol, Expr]]:
    """Points inside the domain that differ only in ``parameters``."""
    chance, facts = random.Random(0), domain.interior.facts
    symbols = by_name(one for one in expr.free_symbols | domain.symbols | set(parameters) if isinstance(one, Symbol))
    fixed: dict[Symbol, Expr] = {}
    for _ in range(_ATTEMPTS):
        check_deadline()
        point = {symbol: _value(symbol, domain, chance) for symbol in symbols} | fixed
        if all(substitute(fact, point) is not S.false for fact in facts):
            fixed = {symbol: value for symbol, value in point.items() if symbol not in parameters}
            yield point


def _value(symbol: Symbol, domain: Domain, chance: random.Random) -> Expr:
    bounds = domain.numeric_bounds(symbol)
    width = 12 if symbol.is_integer else 3
    lower = (
        bounds.lower if bounds.lower.is_finite else bounds.upper - width if bounds.upper.is_finite else S.NegativeOne
    )
    upper = bounds.upper if bounds.upper.is_finite else lower + width
    if symbol.is_integer:
        return S(chance.randint(int(lower), int(upper)))
    return lower + (upper - lower) * Rational(chance.randint(1, 996), 997)


def combination(wanted: Expr, basis: Sequence[Expr], parameters: Sequence[Symbol], domain: Domain) -> list[Expr] | None:
    """Weights free of ``parameters`` with ``wanted`` = w₀ + Σ wₖ·basisₖ, or ``None`` if none were found."""
    weights = [Dummy("weight") for _ in range(len(basis) + 1)]
    gap = split_logs(wanted - Add(*(w * one for w, one in zip(weights, (S.One, *basis), strict=True))), domain)
    constant, factors = factors_of(gap)
    numerator = constant * Mul(*(factor**power for factor, power in factors.items() if factor.has(*weights)))
    equations = list(separated(numerator, parameters, parameters, domain).values())
    matrix, side = linear_eq_to_matrix([expand_mul(equation) for equation in equations], weights)
    reduced, pivots = matrix.row_join(side).rref(iszerofunc=lambda entry: cancelled(entry) == 0, simplify=cancelled)
    if len(weights) in pivots:
        return None
    return [cancelled(reduced[pivots.index(at), -1]) if at in pivots else S.Zero for at in range(len(weights))]


def inverse(function: Expr, parameter: Symbol, value: Expr, domain: Domain) -> Expr | None:
    """The one value of ``parameter`` in the domain at which ``function`` can equal ``value``."""
    kinks = domain.interior.refine(function).atoms(Max, Min, Piecewise, Abs, sign, Heaviside, floor, ceiling)
    if any(kink.has(parameter) for kink in kinks):
        return None  # it may be flat somewhere, which the zeros for a general value do not show
    found = zeros(function - value, parameter, domain.interior)
    return found[0].value if found and len(found) == 1 else None
