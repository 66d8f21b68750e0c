"""Data drawn from the model, through quantiles that are tabulated from its density."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from sympy import And, Basic, Piecewise, Rational, ordered

from symrisk.errors import SymriskError
from symrisk.model.atoms import has_data
from symrisk.model.data import Sample
from symrisk.model.families import AnyDistribution, Family, Improper
from symrisk.model.problem import Problem, map_leaves
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.concrete import concrete_variable
from symrisk.numeric.effort import ROUGH
from symrisk.numeric.likelihood import log_density, log_likelihood
from symrisk.numeric.marginals import Quantiles
from symrisk.numeric.means import in_order
from symrisk.numeric.points import branches_of, points_for, values_for
from symrisk.numeric.report import Claim
from symrisk.numeric.scope import Scope
from symrisk.numeric.usage import DRAW
from symrisk.numeric.values import Point, family_of, holds_at, in_doubles, size_of
from symrisk.numeric.variables import variable_of

_ATTEMPTS = 10
_MOST_TURNS = 2
_HALVINGS = 16
_STRETCHES = ((1, 40), (1, -40), (20, 0), (1, 5), (1, -5), (0, 1), (0, 0))
_LARGEST_SAMPLE = 5000


@quietly
def simulate(sources: Iterable[Any], point: Mapping[Any, Any], size: int, seed: int = 0) -> dict[Any, Array]:
    """``size`` datasets: an array for an observation, and a list of arrays, one for each draw, for a sample."""
    fixed, generator = in_doubles(point), np.random.default_rng(seed)
    data = {}
    for source in sources:
        count, draws = size_of(source, fixed), []
        for position in [1] if source.is_iid else range(1, count + 1):
            below = generator.random((count if source.is_iid else 1, size))
            draws += list(_quantiles(family_of(source, position), fixed)(below, 1 - below))
        data[source] = draws if isinstance(source, Sample) else draws[0]
    return data


def draw_data(sources: Sequence[Any], point: Mapping[Any, Any], seed: int = 0) -> Point:
    """One dataset, rounded to exact numbers of few digits that the model can still produce."""
    data: Point = {}
    for number, source in enumerate(sources):
        if size_of(source, in_doubles(point)) > _LARGEST_SAMPLE:
            raise CannotTell(f"the sample {source} is too large to draw")
        drawn = np.ravel(simulate([source], {**point, **data}, 1, 100 * seed + number)[source])
        for digits in (3, 6, 14, None):
            values = [_rounded(value, digits) for value in drawn]
            data[source] = values if isinstance(source, Sample) else values[0]
            if isinstance(source.family, AnyDistribution) or np.isfinite(log_likelihood([source], {**point, **data})):
                break
        else:
            raise CannotTell("no data could be drawn")
    return data


def points_with_data(
    problem: Problem, claim: Claim | None = None, *, count: int = 4, without: Iterable[Basic] = ()
) -> list[Point]:
    """Test points with data. The symbols in ``without``, and those that have a prior, serve only to draw the data."""
    hidden = {*without, *problem.prior}
    stated = (*problem.assumed, *problem.requires, *(() if claim is None else ordered(And.make_args(claim.conditions))))
    facts = [fact for fact in stated if has_data(fact)]
    branches = [one for one in branches_of(None if claim is None else claim.value) if has_data(one)]
    starts = points_for(problem, claim, count=count, without=problem.prior, edges=False)
    points: list[Point] = []
    seen: set[tuple[Basic, bool | None]] = set()
    for seed in range(_ATTEMPTS * count if starts else 0):
        is_covered = all((branch, truth) in seen for branch in branches for truth in (True, False))
        if len(points) >= max(len(starts), count) and (is_covered or seed > 4 * count):
            break
        try:
            point = _with_parameters(problem, starts[seed % len(starts)], seed)
            point |= draw_data(problem.sources, point, seed)
        except (CannotTell, SymriskError):
            continue
        outcomes = {(branch, holds_at(branch, point)) for branch in branches}
        if all(holds_at(fact, point) is not False for fact in facts):
            if len(points) < max(len(starts), count) or not outcomes <= seen:
                points.append({key: value for key, value in point.items() if key not in hidden})
            seen |= outcomes
    return points


def points_at_turns(problem: Problem, claim: Claim) -> list[Point]:
    """Pairs of nearly equal datasets, on the two sides of each threshold at which a Piecewise claim changes."""
    tests = sorted(
        {test for cases in claim.value.atoms(Piecewise) for _, test in cases.args if has_data(test)}, key=str
    )
    found: list[Point] = []
    for start in points_for(problem, claim, count=3, without=problem.prior, edges=False)[:3][-2:] if tests else ():
        drawn = []
        for seed in range(_ATTEMPTS):
            with suppress(CannotTell, SymriskError):
                point = _with_parameters(problem, start, seed)
                drawn.append(point | draw_data(problem.sources, point, seed))
        # A threshold can lie further out than the model's usual data.
        moved = [_stretched(problem, point, *change) for point in drawn[:1] for change in _STRETCHES]
        for test in tests[:_MOST_TURNS]:
            sides = {holds_at(test, point): point for point in (*moved, *drawn)}
            if True in sides and False in sides:
                found += _closed_in(problem, test, sides[True], sides[False])
    facts = (*problem.assumed, *problem.requires, claim.conditions)
    found = [{key: value for key, value in point.items() if key not in problem.prior} for point in found]
    return [point for point in found if all(holds_at(fact, point) is not False for fact in facts)]


def _stretched(problem: Problem, point: Point, factor: int, shift: int) -> Point:
    return point | {source: map_leaves(point[source], lambda x: factor * x + shift) for source in problem.sources}


def _closed_in(problem: Problem, test: Basic, inside: Point, outside: Point) -> list[Point]:
    """Moves the two datasets towards each other by bisection, one draw at a time, while the test tells them apart."""
    ends = {True: inside, False: outside}
    for source in problem.sources:
        for place in range(len(inside[source])) if isinstance(source, Sample) else [None]:
            for attempt in range(_HALVINGS):
                a, b = (ends[side][source] if place is None else ends[side][source][place] for side in (True, False))
                value = b if attempt == 0 else (a + b) // 2 if source.family.is_discrete else (a + b) / 2
                data = ends[True][source]
                moved = ends[True] | {source: value if place is None else [*data[:place], value, *data[place + 1 :]]}
                if a == b or (side := holds_at(test, moved)) is None:
                    break
                ends[side] = moved
    parameters = [{key: point[key] for key in problem.prior} for point in (inside, outside)]
    return [
        end for end in ends.values() if any(log_likelihood(problem.sources, end | at) > -np.inf for at in parameters)
    ]


@quietly
def _with_parameters(problem: Problem, point: Point, seed: int) -> Point:
    """``point`` with a value from the body of each prior."""
    point, generator = dict(point), np.random.default_rng(seed)
    for variable in in_order(problem.prior):
        law, fixed, level = problem.prior[variable.key], in_doubles(point), generator.uniform(0.1, 0.9)
        if isinstance(law, Improper):
            values = values_for(variable.key, problem, point)
            values = [value for value in values if np.isfinite(log_density(law, np.float64(value), Scope(fixed)))]
            lower, upper = map(Scope(fixed), variable.pieces[0][1:3])
            inside = (
                (lower + upper) / 2 if np.isfinite(upper - lower) else lower + 2 if np.isfinite(lower) else upper - 2
            )
            point[variable.key] = values[int(level * len(values))] if values else _rounded(inside, None)
        else:
            point[variable.key] = _rounded(float(_quantiles(law, fixed)(level, 1 - level)), None)
    return point


def _quantiles(family: Family, fixed: Mapping[Any, Any]) -> Quantiles:
    is_free = isinstance(family, AnyDistribution)
    return Quantiles(concrete_variable(DRAW, family, fixed) if is_free else variable_of(DRAW, family), fixed, ROUGH)


def _rounded(value: float, digits: int | None) -> Rational:
    if not math.isfinite(value):
        raise CannotTell("a draw is not finite")
    if digits is None or value == round(value):
        return Rational(Fraction(float(value)).limit_denominator(10**6))
    return Rational(f"{value:.{max(digits - 1, digits - 1 - math.floor(math.log10(abs(value))))}f}")
