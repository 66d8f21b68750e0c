"""Tests a statistic against the likelihood itself, on all the data sets that can be made from a few values."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

from sympy import Expr

from symrisk.model.data import Sample
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.effort import ROUGH
from symrisk.numeric.fitting import jacobian, space_of
from symrisk.numeric.likelihood import log_likelihood
from symrisk.numeric.marginals import Quantiles
from symrisk.numeric.report import Row
from symrisk.numeric.usage import DRAW
from symrisk.numeric.values import Point, family_of, in_doubles, size_of, values_at
from symrisk.numeric.variables import variable_of

_MOST_DATA_SETS = 300
_RIVALS = 1500
#: A relative distance between these two says nothing.
_TIED, _APART = 1e-12, 1e-7


@quietly
def sufficiency_rows(problem: Problem, statistics: Sequence[Expr], point: Point, *, both_ways: bool) -> list[Row]:
    """Proportional likelihoods give equal ``statistics``. With ``both_ways``, so does the converse hold."""
    try:
        table = _data_sets(problem, point)
    except CannotTell:
        return []
    rivals = _rivals(problem, point)
    if not all(values.size for values in rivals.values()):
        return []
    logs = _log_ratios(problem, point, rivals, table)
    fingerprint = np.where(np.isfinite(logs), np.arcsinh(logs), np.e) @ np.random.default_rng(1).random(logs.shape[1])
    values = _values(problem, statistics, point, table)
    # A division by a spread that is zero but for rounding gives noise.
    is_defined = np.all(np.abs(values) < 1e6 * (np.nanmedian(np.abs(values), axis=0) + 1), axis=1)
    theirs, ours = _distances(fingerprint[is_defined, None]), _distances(values[is_defined])
    method = f"listing {len(table)} data sets"
    split = int(np.sum((theirs < _TIED) & (ours > _APART)))
    rows = [Row(point, 0, split, method, 0, not split, "pairs with proportional likelihoods that it tells apart")]
    if both_ways:
        merged = int(np.sum((ours < _TIED) & (theirs > _APART)))
        rows.append(Row(point, 0, merged, method, 0, not merged, "pairs with other likelihoods that it merges"))
    if both_ways and all(source.family.is_continuous for source in problem.sources):
        rows.append(_gradient_row(problem, statistics, point, rivals, table))
    return rows


def _gradient_row(problem: Problem, statistics: Sequence[Expr], point: Point, rivals: Point, table: Array) -> Row:
    """A move of the data that leaves the statistic alone must leave each likelihood ratio alone."""
    low, high = table.min(axis=0), table.max(axis=0)
    data = low + (high - low) * np.random.default_rng(2).random(len(low))
    ours = jacobian(lambda row: _values(problem, statistics, point, row[None])[0], data, 1e-6)
    theirs = jacobian(lambda row: _log_ratios(problem, point, rivals, row[None])[0], data, 1e-6)
    theirs = theirs[np.all(np.isfinite(theirs), axis=1)]
    left = theirs - theirs @ np.linalg.pinv(ours, rcond=1e-7) @ ours
    share = float(np.median(np.linalg.norm(left, axis=1) / (np.linalg.norm(theirs, axis=1) + 1e-3)))
    return Row(point, 0, share, "numeric gradients", 1e-4, share < 1e-4, "share of the likelihood that it misses")


def _data_sets(problem: Problem, point: Point) -> Array:
    """One row for each data set, and one column for each draw. Equal spacing makes many sums tie."""
    fixed = in_doubles(point)
    sizes = {source: size_of(source, fixed) for source in problem.sources}
    count = min(int(_MOST_DATA_SETS ** (1 / sum(sizes.values()))), 7)
    if count < 2:
        raise CannotTell("the sample is too large to list")
    families = [family_of(source, at + 1) for source, size in sizes.items() for at in range(size)]
    levels, columns = np.linspace(0.02, 0.98, 49), []
    for family in families:
        quantiles = Quantiles(variable_of(DRAW, family), fixed, ROUGH)(levels, 1 - levels)
        is_smooth = family.is_continuous and len(family.pieces(DRAW)) == 1
        columns.append(np.linspace(quantiles[6], quantiles[-7], count) if is_smooth else np.unique(quantiles)[:count])
    return np.array(list(product(*columns)))


def _rivals(problem: Problem, point: Point) -> Point:
    """Other values of the unknowns, near and far."""
    generator, rivals = np.random.default_rng(0), {}
    for symbol in problem.unknown:
        moved = float(point[symbol]) + generator.normal(size=_RIVALS) * 10 ** generator.uniform(-1.5, 1, _RIVALS)
        rivals[symbol] = np.round(moved) if symbol in problem.integers else moved
    allowed = np.broadcast_to(values_at(space_of(problem), point | rivals), _RIVALS)
    return {symbol: values[allowed][None, :] for symbol, values in rivals.items()}


def _as_data(problem: Problem, point: Point, table: Array) -> dict[Any, Any]:
    columns, fixed = iter(table.T[:, :, None]), in_doubles(point)
    return {
        source: [next(columns) for _ in range(size_of(source, fixed))] if isinstance(source, Sample) else next(columns)
        for source in problem.sources
    }


def _log_ratios(problem: Problem, point: Point, rivals: Point, table: Array) -> Array:
    at = point | _as_data(problem, point, table)
    return (
        log_likelihood(problem.sources, at | rivals) - log_likelihood(problem.sources, at) + np.zeros((len(table), 1))
    )


def _values(problem: Problem, statistics: Sequence[Expr], point: Point, table: Array) -> Array:
    at = point | _as_data(problem, point, table)
    return np.hstack([values_at(statistic, at) + np.zeros((len(table), 1)) for statistic in statistics])


def _distances(rows: Array) -> Array:
    """The relative distance between each two rows."""
    scale = np.median(np.abs(rows), axis=0) + np.abs(rows) + 1e-3
    return np.max(np.abs(rows[:, None] - rows[None]) / scale, axis=-1)
