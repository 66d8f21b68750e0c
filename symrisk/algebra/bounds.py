"""Turns facts into a lower and an upper bound for each symbol, which may mention other symbols but never in a cycle."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from operator import methodcaller
from typing import NamedTuple

from sympy import And, Expr, Or, Poly, Rational, S, Symbol, ceiling, floor
from sympy.core.relational import Equality, GreaterThan, LessThan, Relational, StrictGreaterThan, StrictLessThan
from sympy.logic.boolalg import Boolean


class Margin(NamedTuple):
    """The fact ``size > 0``, or ``size >= 0`` if not strict."""

    size: Expr
    strict: bool

    @property
    def fact(self) -> Boolean:
        """Unevaluated: sympy's own attempt to decide an inequality costs more than our proof."""
        return (StrictGreaterThan if self.strict else GreaterThan)(self.size, S.Zero, evaluate=False)


@dataclass(frozen=True)
class Bounds:
    lower: Expr = S.NegativeInfinity
    upper: Expr = S.Infinity
    lower_open: bool = True
    upper_open: bool = True

    @property
    def symbols(self) -> set[Symbol]:
        return self.lower.free_symbols | self.upper.free_symbols

    @property
    def is_empty(self) -> bool:
        """Whether numeric bounds leave no point between them."""
        return order(self.upper, self.lower) < (self.lower_open or self.upper_open)


def margins(fact: Boolean) -> Iterator[Margin]:
    """The inequalities that ``fact`` asserts. A disjunction asserts none."""
    if isinstance(fact, And):
        for part in fact.args:
            yield from margins(part)
    elif isinstance(fact, Equality) and all(isinstance(side, Expr) for side in fact.args):
        yield Margin(fact.lhs - fact.rhs, False)
        yield Margin(fact.rhs - fact.lhs, False)
    elif isinstance(fact, GreaterThan | LessThan | StrictGreaterThan | StrictLessThan):
        size, strict = fact.gts - fact.lts, isinstance(fact, StrictGreaterThan | StrictLessThan)
        if not size.has(S.Infinity, S.NegativeInfinity):
            yield Margin(size - 1, False) if strict and _is_whole(size) else Margin(size, strict)


def hull_margins(fact: Boolean) -> Iterator[Margin]:
    """That a symbol lies between the least and the greatest of the numbers that ``fact`` lists for it."""
    if isinstance(fact, Or) and all(isinstance(one, Equality) and one.rhs.is_Rational for one in fact.args):
        sides, values = {one.lhs for one in fact.args}, [one.rhs for one in fact.args]
        if len(sides) == 1 and (symbol := sides.pop()).is_Symbol:
            yield from (Margin(symbol - min(values), False), Margin(max(values) - symbol, False))


@lru_cache(maxsize=4096)
def declared_bounds(symbol: Symbol) -> Bounds:
    """What the symbol's own assumptions say."""
    if declares(symbol, "nonnegative"):
        return _rounded(Bounds(lower=S.Zero, lower_open=declares(symbol, "positive")), symbol)
    if declares(symbol, "nonpositive"):
        return _rounded(Bounds(upper=S.Zero, upper_open=declares(symbol, "negative")), symbol)
    return Bounds()


def declares(symbol: Expr, fact: str) -> bool:
    """``symbol.is_<fact>``. A symbol lists all that holds of it, so there is nothing to search for."""
    return bool(symbol.assumptions0.get(fact) if isinstance(symbol, Symbol) else getattr(symbol, f"is_{fact}"))


def numeric_bounds(facts: Iterable[Margin]) -> dict[Symbol, Bounds]:
    """The bounds that follow from the facts about one symbol each."""
    found: dict[Symbol, Bounds] = {}
    curved: list[tuple[Symbol, Margin]] = []
    for margin in facts:
        if len(margin.size.free_symbols) != 1:
            continue
        (symbol,) = margin.size.free_symbols
        if not isinstance(symbol, Symbol):
            continue
        line = linear_parts(margin.size, symbol)
        if line is not None and (line[0].is_positive or line[0].is_negative):
            current = found.get(symbol) or declared_bounds(symbol)
            found[symbol] = _tightened(current, -line[1] / line[0], line[0].is_positive, margin.strict, symbol)
        else:
            curved.append((symbol, margin))
    for symbol, margin in curved * 2:  # a later fact can rule out one of an earlier one's two intervals
        found[symbol] = _hull(found.get(symbol) or declared_bounds(symbol), margin, symbol)
    return found


def linear_parts(expr: Expr, symbol: Symbol) -> tuple[Expr, Expr] | None:
    """The slope and intercept of ``expr`` in ``symbol``, if it is written as a line."""
    if expr == symbol:
        return S.One, S.Zero
    if expr.is_Number or not expr.has_free(symbol):
        return S.Zero, expr
    if expr.is_Add:
        slope = intercept = S.Zero
        for term in expr.args:
            if (line := linear_parts(term, symbol)) is None:
                return None
            slope, intercept = slope + line[0], intercept + line[1]
        return slope, intercept
    if expr.is_Mul:
        constant, rest = expr.as_coeff_Mul()
        if rest != symbol:
            constant, rest = expr.as_independent(symbol, as_Add=False)
        if not rest.is_Mul and (line := linear_parts(rest, symbol)) is not None:
            return constant * line[0], constant * line[1]
    return None


def sample_points(polynomial: Poly, bounds: Bounds, *, integer: bool) -> list[Expr]:
    """Rational points within numeric ``bounds`` at which ``polynomial`` takes each non-zero sign that it takes there.

    For an integer variable they include its zeros.
    """
    ends = [end for end in (bounds.lower, bounds.upper) if end.is_finite]
    marks = sorted({*polynomial.real_roots(), *ends}, key=lambda mark: mark.evalf(40)) or [S.Zero]
    near = [mark if mark.is_Rational else Rational(mark.evalf(40)) for mark in marks]
    if integer:
        points = {floor(mark) + shift for mark in near for shift in (-1, 0, 1)}
    else:
        points = {near[0] - 1, near[-1] + 1, *((left + right) / 2 for left, right in pairwise(near))}
    return sorted(point for point in points if contains(bounds, point))


def line_signs(slope: Expr, intercept: Expr, bounds: Bounds, *, integer: bool) -> frozenset[int]:
    """The signs of slope·x + intercept for x within numeric ``bounds``, read off at the ends."""
    root = intercept if intercept is S.Zero else -intercept / slope
    rising = order(slope, S.Zero)
    possible = {0} if contains(bounds, root) and not (integer and not root.is_integer) else set()
    possible |= {rising} if order(bounds.upper, root) > 0 else set()
    possible |= {-rising} if order(bounds.lower, root) < 0 else set()
    return frozenset(possible)


def contains(bounds: Bounds, point: Expr) -> bool:
    return order(point, bounds.lower) >= bounds.lower_open and order(bounds.upper, point) >= bounds.upper_open


def order(left: Expr, right: Expr) -> int:
    """The sign of the difference of two numbers."""
    if left.is_Rational and right.is_Rational:
        gap = left.p * right.q - right.p * left.q
        return (gap > 0) - (gap < 0)
    if left == right:
        return 0
    if left is S.Infinity or right is S.NegativeInfinity:
        return 1
    if left is S.NegativeInfinity or right is S.Infinity:
        return -1
    below = left < right
    if isinstance(below, Relational) and (left - right).is_number:  # no digit differs: one number in two forms
        return 0
    return -1 if below else int(bool(left > right))


def replaced_in(fact: Boolean, change: Mapping[Expr, Expr]) -> Boolean:
    if isinstance(fact, Relational):
        sides = [side.xreplace(change) for side in fact.args]
        return fact if tuple(sides) == fact.args else fact.func(*sides, evaluate=False)
    return fact.xreplace(change)


def _is_whole(size: Expr) -> bool:
    return all(symbol.is_integer for symbol in size.free_symbols) and bool(size.is_integer)


def by_name(symbols: Iterable[Symbol]) -> list[Symbol]:
    return sorted(symbols, key=methodcaller("sort_key"))


def _tightened(bounds: Bounds, end: Expr, is_lower: bool, strict: bool, symbol: Symbol) -> Bounds:
    if is_lower and order(end, bounds.lower) + strict > 0:
        bounds = replace(bounds, lower=end, lower_open=strict)
    elif not is_lower and order(bounds.upper, end) + strict > 0:
        bounds = replace(bounds, upper=end, upper_open=strict)
    return _rounded(bounds, symbol)


def _rounded(bounds: Bounds, symbol: Symbol) -> Bounds:
    if not declares(symbol, "integer"):
        return bounds
    if bounds.lower.is_finite:
        bounds = replace(bounds, lower=least_integer(bounds.lower, strict=bounds.lower_open), lower_open=False)
    if bounds.upper.is_finite:
        bounds = replace(bounds, upper=-least_integer(-bounds.upper, strict=bounds.upper_open), upper_open=False)
    return bounds


def least_integer(number: Expr, *, strict: bool) -> Expr:
    """The least integer above ``number``, or not below it."""
    if number.is_Integer:
        return number + 1 if strict else number
    return floor(number) + 1 if strict else ceiling(number)


def _hull(bounds: Bounds, margin: Margin, symbol: Symbol) -> Bounds:
    """The least interval within ``bounds`` outside which a rational inequality fails."""
    top, bottom = margin.size.as_numer_denom()
    polynomial = (top * bottom).as_poly(symbol)
    if polynomial is None or not (polynomial.domain.is_ZZ or polynomial.domain.is_QQ) or polynomial.degree() < 1:
        return bounds
    roots = polynomial.real_roots()
    allowed = [point for point in sample_points(polynomial, bounds, integer=False) if polynomial.eval(point) > 0]
    if not margin.strict:
        allowed += [root for root in roots if contains(bounds, root) and bottom.subs(symbol, root) != 0]
    if not allowed:
        return bounds
    first, last = min(allowed), max(allowed)
    if below := [root for root in roots if root <= first]:
        bounds = _tightened(bounds, below[-1], True, below[-1] != first, symbol)
    if above := [root for root in roots if root >= last]:
        bounds = _tightened(bounds, above[0], False, above[0] != last, symbol)
    return bounds
