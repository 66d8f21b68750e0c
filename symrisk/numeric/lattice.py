"""Quasi-simulation over many independent variables, by randomly shifted rank-1 lattice rules."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from sympy import primitive_root

from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.cases import Cases
from symrisk.numeric.effort import Effort
from symrisk.numeric.marginals import Quantiles
from symrisk.numeric.quadrature import NEGLIGIBLE
from symrisk.numeric.scope import Scope
from symrisk.numeric.variables import Table, Variable, placeholder

_SHIFTS = 12
#: Standard errors in the error bound. With 12 shifts, Student's t exceeds this once in 10,000 times.
_STANDARD_ERRORS = 6
_SIZES = (65537, 40961, 12289, 3457, 769, 193)
_MOST_LISTED = 12
_MOST_SEARCHED = 24


def simulated_totals(
    variables: Sequence[Variable | Table], integrands: Sequence[Any], fixed: Mapping[Any, Any], effort: Effort
) -> tuple[Array, Array, Array, int]:
    """The means of the integrands, of their sizes, bounds on the errors, and the number of points used."""
    listed, drawn = _split(variables)
    rows = math.prod(len(table.log_weights) for table in listed)
    affordable = 4 * effort.budget // (_SHIFTS * (len(drawn) + rows))
    size = next((size for size in _SIZES if size <= min(effort.lattice, affordable)), None)
    if size is None:
        raise CannotTell(f"{len(drawn)} draws are too many to simulate")
    quantiles = quantiles_of([one for one in drawn if isinstance(one, Variable)], fixed, effort)
    random, steps = np.random.default_rng(effort.seed), _generator(size, len(drawn))
    power = 3 if len(drawn) <= 3 else 2 if len(drawn) <= 5 else 1
    if all(isinstance(one, Cases) for one in integrands):
        power = 1  # an indicator is bounded, so uneven weights would only add noise
    means, sizes, largest = [], [], []
    for shifts in np.array_split(random.random((_SHIFTS, len(drawn))), _SHIFTS if size * len(drawn) > 30_000 else 2):
        values, weight = dict(fixed), np.ones((len(shifts), size))
        for place, variable in enumerate(drawn):
            below, above, slope = _towards_the_tails(
                (np.arange(size) * steps[place] % size / size + shifts[:, [place]]) % 1, power
            )
            weight = weight * slope
            if isinstance(variable, Variable):
                values[variable.key] = quantiles[variable.key](below, above)
            else:
                chosen = np.searchsorted(np.cumsum(np.exp(variable.log_weights))[:-1], below)
                values |= {key: column[chosen] for key, column in variable.columns.items()}
        terms = _averaged_over(listed, integrands, values) * weight / weight.sum(axis=1, keepdims=True)
        terms[~np.isfinite(terms) & (weight < NEGLIGIBLE)] = 0
        means.append(terms.sum(axis=2))
        sizes.append(np.abs(terms).sum(axis=2))
        largest.append(np.abs(terms).max(axis=2))
    mean, scale, top = (np.concatenate(parts, axis=1) for parts in (means, sizes, largest))
    spread = _STANDARD_ERRORS * mean.std(axis=1, ddof=1) / math.sqrt(_SHIFTS)
    # Under a heavy tail the spread is mostly too small, but single points then carry a large share of the mean.
    share = top.max(axis=1) / (_SHIFTS * np.maximum(scale.mean(axis=1), 1e-300))
    error = np.where(share > 0.03, np.inf, spread + 4 * top.max(axis=1) / _SHIFTS + 3e-5 * scale.mean(axis=1))
    return mean.mean(axis=1), scale.mean(axis=1), np.where(scale.any(axis=1), error, 1 / size), size * _SHIFTS


def quantiles_of(variables: Sequence[Variable], fixed: Mapping[Any, Any], effort: Effort) -> dict[Any, Quantiles]:
    """One table for all the variables that have the same law."""
    tables: dict[Any, Quantiles] = {}
    found = {}
    for variable in variables:
        law = _law_of(variable)
        found[variable.key] = tables[law] = tables.get(law) or Quantiles(variable, fixed, effort)
    return found


@lru_cache(maxsize=4096)
def _law_of(variable: Variable) -> tuple[Any, ...]:
    return tuple((*piece[:3], piece.weight.xreplace({variable.key: placeholder("draw")})) for piece in variable.pieces)


def _split(variables: Sequence[Variable | Table]) -> tuple[list[Table], list[Variable | Table]]:
    """Short tables are summed over exactly."""
    listed: list[Table] = []
    drawn: list[Variable | Table] = []
    room = _MOST_LISTED
    for variable in variables:
        if isinstance(variable, Table) and len(variable.log_weights) <= room:
            listed.append(variable)
            room //= len(variable.log_weights)
        else:
            drawn.append(variable)
    return listed, drawn


def _averaged_over(tables: list[Table], integrands: Sequence[Any], values: dict[Any, Any]) -> Array:
    total = 0.0
    for rows in product(*(range(len(table.log_weights)) for table in tables)):
        chosen = list(zip(tables, rows, strict=True))
        scope = Scope(values | {key: column[row] for table, row in chosen for key, column in table.columns.items()})
        results = np.broadcast_arrays(np.zeros((1, 1)), *map(scope, integrands))[1:]
        total = total + math.exp(sum(table.log_weights[row] for table, row in chosen)) * np.stack(results)
    return total


def _towards_the_tails(v: Array, power: int) -> tuple[Array, Array, Array]:
    """Masses below and above a point, and its weight. Each map makes the integrand periodic, which a lattice needs.

    Powers above 1 also crowd the points into both tails, so that an unbounded statistic gets a bounded integrand.
    """
    if power == 1:
        above = np.clip(np.abs(2 * v - 1), 1e-16, 1 - 1e-16)
        return 1 - above, above, 1.0
    left, right = v ** (power - 1), (1 - v) ** (power - 1)
    total = left * v + right * (1 - v)
    return left * v / total, right * (1 - v) / total, power * left * right / total**2


@lru_cache(maxsize=64)
def _generator(size: int, count: int) -> list[int]:
    """The lattice's step along each axis, by Nuyens and Cools's component-by-component search."""
    powers, root = np.ones(1, dtype=np.int64), primitive_root(size)
    while len(powers) < size - 1:
        powers = np.r_[powers, powers * pow(root, len(powers), size) % size]
    powers = powers[: size - 1]
    kernel = 2 * math.pi**2 * ((powers / size) ** 2 - powers / size + 1 / 6)
    spectrum, products, steps = np.fft.rfft(kernel), np.ones(size - 1), []
    for _ in range(min(count, _MOST_SEARCHED)):
        errors = np.fft.irfft(spectrum * np.conj(np.fft.rfft(products)), size - 1)
        best = int(np.argmin(errors.round(7)))
        steps.append(int(powers[best]))
        products = products * (1 + 0.1 * np.roll(kernel, -best))
    return steps + np.random.default_rng(0).integers(1, size, count - len(steps)).tolist()
