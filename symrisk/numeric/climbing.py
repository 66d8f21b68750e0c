"""Numeric search for the greatest value of a quantity that is costly to compute, over the values that are allowed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from sympy import Rational, Symbol

from symrisk.model.problem import Problem
from symrisk.numeric.effort import ROUGH, Effort
from symrisk.numeric.points import values_for
from symrisk.numeric.report import Estimate
from symrisk.numeric.scope import symbols_in
from symrisk.numeric.values import Point, holds_at

Measure = Callable[[Point, Effort], Estimate]

_SPREAD = (1e-4, 1e-3, 1e-2, 0.1, 0.3, 0.6, 1.0, 1.7, 3.0, 5.0, 10.0, 30.0, 100.0, 1000.0)
_FILLING = 10
_ZOOMS = 14
_GOLDEN = (3 - math.sqrt(5)) / 2
#: An estimate with a larger relative error than this takes no part in a search.
_TRUSTED = 0.02
_STEEP = 0.5


class Summit(NamedTuple):
    point: Point
    estimate: Estimate
    #: How much higher the true supremum may be, as far as the search can tell.
    shortfall: float

    @property
    def two_sided(self) -> Estimate:
        return self.estimate.widened(self.shortfall)


def exact(value: float) -> Rational:
    return Rational(f"{value:.10g}")


def is_allowed(symbol: Symbol, value: Rational, problem: Problem, point: Point) -> bool:
    if (symbol in problem.integers and not value.is_integer) or (symbol.is_positive and value <= 0):
        return False
    facts = (fact for fact in (*problem.space, *problem.requires) if symbol in symbols_in(fact))
    signed = not (symbol.is_nonnegative and value < 0) and not (symbol.is_nonpositive and value > 0)
    return signed and all(holds_at(fact, point | {symbol: value}) is not False for fact in facts)


def grid_for(symbol: Symbol, problem: Problem, point: Point) -> list[Rational]:
    """Allowed values in increasing order: the ends, points that close in on each open end, and a spread between."""
    offered = values_for(symbol, problem, point)
    trials = {exact(sign * size) for size in _SPREAD for sign in (1, -1)} | {Rational(0), *offered[:1], *offered[-1:]}
    allowed = sorted(value for value in trials if is_allowed(symbol, value, problem, point))
    if not allowed or symbol in problem.integers:
        return sorted({*allowed, *offered})
    for inside, outward in ((allowed[0], -1), (allowed[-1], 1)):
        beyond = [value for value in trials if outward * (value - inside) > 0]
        allowed += (
            _towards(inside, min(beyond, key=lambda v: abs(v - inside)), symbol, problem, point) if beyond else []
        )
    low, high = min(allowed), max(allowed)
    if high - low < _SPREAD[-1] / 2:
        between = [low + (high - low) * Rational(step, _FILLING) for step in range(1, _FILLING)]
        between = [value for value in between if is_allowed(symbol, value, problem, point)]
        near_ends = [value for value in allowed if min(value - low, high - value) <= (high - low) / 20]
        allowed = [*between, *near_ends] if len(between) == _FILLING - 1 else [*allowed, *between, *offered]
    return sorted(set(allowed))


def _towards(inside: Rational, outside: Rational, symbol: Symbol, problem: Problem, point: Point) -> list[Rational]:
    """Allowed values ever nearer to an edge that lies between the two."""
    start, found = inside, []
    for step in range(1, 19):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if is_allowed(symbol, middle, problem, point) else (inside, middle)
        found += [inside] if step % 6 == 0 and inside != start else []
    return found


def climb(measure: Measure, symbols: Sequence[Symbol], problem: Problem, start: Point, effort: Effort) -> Summit:
    """The highest point that is found by searching along each symbol in turn."""
    point, shortfalls, height = dict(start), dict[Symbol, float](), -math.inf
    for _ in range(1 if len(symbols) == 1 else 3):
        before = height if shortfalls else measure(point, ROUGH).value
        for symbol in symbols:
            point[symbol], height, shortfalls[symbol] = _along(measure, symbol, problem, point)
        if height - before <= 1e-6 * abs(height):
            break
    return Summit(point, measure(point, effort), sum(shortfalls.values()))


def _along(measure: Measure, symbol: Symbol, problem: Problem, point: Point) -> tuple[Rational, float, float]:
    def height(value: Rational) -> float:
        if not is_allowed(symbol, value, problem, point):
            return -math.inf
        estimate = measure(point | {symbol: value}, ROUGH)
        is_usable = not math.isnan(estimate.value) and estimate.error <= _TRUSTED * max(
            abs(estimate.value), estimate.scale
        )
        return estimate.value if is_usable else -math.inf

    grid = grid_for(symbol, problem, point)
    seen = [(value, found) for value in grid if (found := height(value)) > -math.inf]
    if not seen:
        return point[symbol], -math.inf, math.inf
    best = max(range(len(seen)), key=lambda place: seen[place][1])
    value, top = seen[best]
    if len(seen) == 1 or top == math.inf or top - min(found for _, found in seen) <= 1e-7 * abs(top):
        return seen[len(seen) // 2] + (0.0,) if top < math.inf else (value, top, 0.0)
    if best in (0, len(seen) - 1):
        neighbour = seen[1 if best == 0 else -2]
        step = 1 if symbol in problem.integers else (value - neighbour[0]) / 10**5
        if is_allowed(symbol, value + (-abs(step) if best == 0 else abs(step)), problem, point):
            # Still rising where the search ends. Nothing bounds a steep rise into values that were not computed.
            is_cut_short = value not in (grid[0], grid[-1]) and top - neighbour[1] > _STEEP * abs(top)
            return value, top, math.inf if is_cut_short else top - neighbour[1]
    bracket = [seen[max(best - 1, 0)], seen[best], seen[min(best + 1, len(seen) - 1)]]
    return _zoomed(height, bracket, whole=symbol in problem.integers)


def _zoomed(
    height: Callable[[Rational], float], bracket: list[tuple[Rational, float]], *, whole: bool
) -> tuple[Rational, float, float]:
    """Golden-section search between the outer two of three points, of which the middle one is the highest."""
    for _ in range(_ZOOMS):
        (left, _), (middle, top), (right, _) = bracket
        far = left if middle - left > right - middle else right
        trial = exact(float(middle + _GOLDEN * (far - middle)))
        trial = Rational(round(trial)) if whole else trial
        if trial in (left, middle, right):
            break
        points = sorted([*bracket, (trial, height(trial))], key=lambda pair: pair[0])
        best = max((1, 2), key=lambda place: points[place][1])
        bracket = points[best - 1 : best + 2]
    value, top = bracket[1]
    drops = [abs(a - b) for (_, a), (_, b) in pairwise(bracket) if math.isfinite(a - b)]
    return value, top, 0.0 if whole else 2 * max(drops, default=0.0)
