"""Points just to each side of where a claimed condition turns, so that a threshold that is a little off is seen."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sympy import And, Eq, Ne, Rational, S, Symbol

from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, np
from symrisk.numeric.points import values_for
from symrisk.numeric.report import Claim
from symrisk.numeric.values import Point, values_at

_MOST_TURNS = 2
_LARGEST_INTEGER = 3000


def beside_thresholds(
    problem: Problem, claim: Claim, points: Sequence[Point], moving: Iterable[Symbol], near: float
) -> list[Point]:
    """Each is one of ``points`` with another value for one of the ``moving`` symbols, a real one if that will do.

    ``near`` is its distance from the threshold, as a share of that.
    """
    used = [symbol for symbol in moving if symbol in claim.value.free_symbols]
    for symbol in sorted(used, key=lambda symbol: symbol in problem.integers):
        if problem.covariates and symbol in problem.integers:  # their number is tied to the size
            continue
        # The first point has the least size, at which many formulas coincide.
        for start in (*points[1:], *points[:1]):
            found = [start | {symbol: value} for value in _beside_turns(problem, claim, start, symbol, near)]
            if found := [point for point in found if _is_allowed(problem, claim, point)]:
                return [point for point in found if point not in points]
    return []


def _beside_turns(problem: Problem, claim: Claim, start: Point, symbol: Symbol, near: float) -> list[Rational]:
    numbers = {key: value for key, value in start.items() if key.is_Symbol}
    is_whole = symbol in problem.integers
    grid = np.arange(_LARGEST_INTEGER + 1.0) if is_whole else np.array(values_for(symbol, problem, start), float)

    def truth(values: Array) -> Array:
        return values_at(claim.value, start | {symbol: values}) + np.zeros(np.shape(values), bool)

    grid = grid[_is_allowed(problem, claim, start | {symbol: grid}) + np.zeros(len(grid), bool)]
    # No grid meets the one value at which an equation holds.
    equations = sorted((one for one in claim.value.atoms(Eq, Ne) if one.lhs == symbol), key=str)
    found = [value for one in equations if (value := one.rhs.xreplace(numbers)).is_Rational]
    for place in np.nonzero(np.diff(truth(grid)))[0][:_MOST_TURNS]:
        lower, upper = grid[place : place + 2]
        if is_whole:
            found += [S(int(lower)), S(int(upper))]
            continue
        fine = np.linspace(lower, upper, 2001)
        turn = fine[np.argmax(np.diff(truth(fine)))]
        step = near * max(abs(turn), upper - lower)
        found += [Rational(f"{turn + side * step:.5g}") for side in (-1, 1)]
    return found


def _is_allowed(problem: Problem, claim: Claim, point: Point) -> Array:
    return values_at(And(*problem.space, *problem.requires, claim.conditions), point)
