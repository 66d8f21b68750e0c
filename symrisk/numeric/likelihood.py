"""Densities at given values, zero off the support, with the parameters as arrays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from symrisk.model.data import Sample
from symrisk.model.families import Family
from symrisk.model.families.base import Piece
from symrisk.numeric.arrays import Array, np, quietly
from symrisk.numeric.scope import Scope
from symrisk.numeric.values import family_of, in_doubles
from symrisk.numeric.variables import placeholder, variable_of


@quietly
def log_likelihood(sources: Iterable[Any], point: Mapping[Any, Any]) -> Array:
    """The log of the joint density of the data in ``point``."""
    return log_joint_density(sources, Scope(in_doubles(point)))


def log_joint_density(sources: Iterable[Any], scope: Scope) -> Array:
    total = np.float64(0)
    for source in sources:
        if not isinstance(source, Sample):
            total = total + log_density(source.family, scope(source), scope, source)
            continue
        draws = scope.draws(source).values
        if source.is_iid and not any(map(np.ndim, draws)):
            # The draws go along a new first axis, in front of those of the parameters.
            values, counts = np.unique(draws, return_counts=True)
            axes = max((np.ndim(value) for value in scope.values.values() if hasattr(value, "shape")), default=0)
            shape = (-1, *[1] * axes)
            total = total + (
                counts.reshape(shape) * log_density(source.family, values.reshape(shape), scope, source)
            ).sum(0)
        else:
            for position, value in enumerate(draws, 1):
                total = total + log_density(family_of(source, position), value, scope, (source, position))
        if scope(source.size).ndim:
            total = np.where(scope(source.size) == len(draws), total, -np.inf)
    return total


def log_density(family: Family, x: Array, scope: Scope, label: Any = None) -> Array:
    """Where a law has both atoms and a density, this is the atom's mass at an atom."""
    variable = variable_of(placeholder("draw"), family)
    inner = scope.binding(variable.key, x, label)
    atoms, smooth, is_atom = [np.float64(-np.inf)], [np.float64(-np.inf)], np.False_
    for piece in variable.pieces:
        inside = _is_inside(piece, x, inner)
        (smooth if piece.kind == "interval" else atoms).append(np.where(inside, inner.log_abs(piece.weight), -np.inf))
        is_atom = is_atom | (inside & (piece.kind != "interval"))
    return np.where(is_atom, reduce(np.logaddexp, atoms), reduce(np.logaddexp, smooth))


def _is_inside(piece: Piece, x: Array, scope: Scope) -> Array:
    above, below, slack = x - scope(piece.lower), scope(piece.upper) - x, 1e-14 * np.abs(x)
    if piece.kind == "interval":
        for end, gap in enumerate((above, below)):
            if not (piece.lower, piece.upper)[end].is_number:
                scope.switch((piece, end), gap.min(axis=0) if np.ndim(gap) > 2 else gap)
    return (above >= -slack) & (below >= -slack) & ((piece.kind != "integers") | (x == np.round(x)))
