"""Fits parameters to data by numeric search: the highest likelihood, and matching moments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sympy import And, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.model.data import Sample
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.effort import Effort
from symrisk.numeric.likelihood import log_likelihood
from symrisk.numeric.means import means_at
from symrisk.numeric.points import declared_facts
from symrisk.numeric.values import Point, values_at

_POOL, _POPULATION, _GENERATIONS = 6000, 60, 700
_NEWTON_STEPS = 40


def space_of(problem: Problem) -> Boolean:
    """The parameter space, less what it says of covariates."""
    labels = {covariate.label for covariate in problem.covariates}
    declared = (fact for symbol in problem.unknown for fact in declared_facts(symbol))
    return And(*(fact for fact in (*problem.space, *declared) if not fact.free_symbols & labels), evaluate=False)


@quietly
def best_fits(problem: Problem, free: Sequence[Symbol], point: Point, seed: int) -> tuple[dict[Symbol, Array], Array]:
    """Values of ``free`` that maximise the likelihood, by differential evolution, and their log-likelihoods.

    They scatter over the maximum if it is not unique.
    """
    generator, whole = np.random.default_rng(seed), np.array([symbol in problem.integers for symbol in free])

    def height(rows: Array) -> Array:
        at = point | dict(zip(free, rows.T, strict=True))
        logs = log_likelihood(problem.sources, at) + np.zeros(len(rows))
        return np.where(values_at(space_of(problem), at) & ~np.isnan(logs), logs, -np.inf)

    pool = _starts(problem, point, len(free), generator)
    pool = np.where(whole, np.round(pool), pool)
    heights = height(pool)
    order = np.argsort(-heights)[:_POPULATION]
    rows, heights = pool[order], heights[order]
    if heights[0] == -np.inf:
        raise CannotTell("no parameter values were found at which the data are possible")
    for _ in range(_GENERATIONS):
        base, first, second = (rows[generator.permutation(_POPULATION)] for _ in range(3))
        pull = generator.random((_POPULATION, 1)) * (rows[np.argmax(heights)] - base)
        trial = base + pull + generator.uniform(0.4, 1.1, (_POPULATION, 1)) * (first - second)
        trial = np.where(whole, np.round(trial + generator.normal(0, 0.6, trial.shape)), trial)
        better = (tried := height(trial)) >= heights
        rows[better], heights[better] = trial[better], tried[better]
        if np.ptp(heights) <= 1e-14 * (1 + abs(heights.max())):
            return dict(zip(free, rows.T, strict=True)), heights
    raise CannotTell("the search for the maximum did not settle")


def _starts(problem: Problem, point: Point, count: int, generator: Any) -> Array:
    """Numbers of every size, and numbers near simple multiples of the data."""
    data = np.array([float(x) for source in problem.sources for x in np.ravel(point[source])])
    shape = (_POOL, count)
    sizes = generator.choice([1.0, 1.0, -1.0], shape) * 10 ** generator.uniform(-3, 3, shape)
    marks = generator.choice([data.min(), data.max(), data.mean()], shape) * generator.choice([1, 1, 0.5, 2, -1], shape)
    kinds = generator.integers(4, size=shape)
    return np.choose(kinds, [sizes, generator.random(shape), marks + sizes / 100, marks + sizes / 10])


@quietly
def matching_moments(problem: Problem, point: Point, effort: Effort) -> Point:
    """``point`` with the unknowns moved, by Newton's method, until the lowest informative moments fit the data."""
    unknown = problem.unknown
    if problem.integers & set(unknown):
        raise CannotTell("a moment equation in an integer has no numeric root")
    start = np.array([float(point[symbol]) for symbol in unknown])
    fixed = {key: value for key, value in point.items() if key not in problem.sources}

    def moments(exprs: Sequence[Expr]) -> Callable[[Array], Array]:
        def at(values: Array) -> Array:
            moved = fixed | dict(zip(unknown, values, strict=True))
            if not values_at(space_of(problem), moved):
                return np.full(len(exprs), np.nan)
            found = means_at(exprs, moved, effort=effort)
            return np.array([one.value if one.error <= 1e-4 * one.scale else np.nan for one in found])

        return at

    chosen: list[tuple[Expr, Expr]] = []
    for pair in (_moment(source, order) for order in range(1, len(unknown) + 4) for source in problem.sources):
        slopes = jacobian(moments([model for model, _ in (*chosen, pair)]), start, 1e-3)
        if not np.all(np.isfinite(slopes)):
            raise CannotTell("a moment is not finite")
        if np.linalg.matrix_rank(slopes, tol=1e-6 * max(np.abs(slopes).max(), 1)) > len(chosen):
            chosen.append(pair)
        if len(chosen) == len(unknown):
            observed = np.array([values_at(statistic, point) for _, statistic in chosen])
            root = _newton(moments([model for model, _ in chosen]), observed, start)
            return point | dict(zip(unknown, root, strict=True))
    raise CannotTell("the low moments do not identify the unknowns")


def _moment(source: Any, order: int) -> tuple[Expr, Expr]:
    """What to average under the model, and the statistic that it is matched to."""
    if not isinstance(source, Sample):
        return source**order, source**order
    statistic = source.mean(lambda x: x**order)
    return source[1] ** order if source.is_iid else statistic, statistic


def _newton(function: Callable[[Array], Array], wanted: Array, values: Array) -> Array:
    def miss(at: Array) -> float:
        return float(np.linalg.norm((function(at) - wanted) / (np.abs(wanted) + 1e-3)))

    distance = miss(values)
    for _ in range(_NEWTON_STEPS):
        slopes = jacobian(function, values, 1e-4)
        if not np.all(np.isfinite(slopes)):
            break
        step = np.linalg.lstsq(slopes, wanted - function(values), rcond=None)[0]
        if np.all(np.abs(step) <= 1e-7 * (np.abs(values) + 1e-3)) and distance < 1e-5:
            return values + step
        trials = ((values + step / 2**halving) for halving in range(8))
        found = next(((trial, gap) for trial in trials if (gap := miss(trial)) < distance), None)
        if found is None:
            break
        values, distance = found
    raise CannotTell("the moment equations have no root in the parameter space near the start")


def jacobian(function: Callable[[Array], Array], values: Array, step: float) -> Array:
    """Central differences, with one column for each of ``values``."""
    shifts = np.diag(step * np.where(values == 0, 1.0, np.abs(values)))
    columns = [(function(values + shift) - function(values - shift)) / (2 * shift.sum()) for shift in shifts]
    return np.stack(columns, axis=-1)
