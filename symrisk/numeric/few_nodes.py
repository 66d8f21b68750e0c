"""Replaces a law by a few of its own quadrature nodes that give the same means to given functions of a draw.

A polynomial in those functions of independent draws then has exactly the same mean, however heavy the tails.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sympy import Basic

from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.effort import CAREFUL, Effort
from symrisk.numeric.marginals import Nodes, nodes_for
from symrisk.numeric.scope import Scope
from symrisk.numeric.usage import DRAW, Monomial
from symrisk.numeric.variables import Variable


def few_nodes(variable: Variable, monomials: Sequence[Monomial], fixed: Mapping[Any, Any], effort: Effort) -> Nodes:
    """``variable`` has the key ``DRAW``."""
    features = list({feature: None for monomial in monomials for feature, _ in sorted(monomial, key=str)})
    centres = dict.fromkeys(features, 0.0)
    integrands = [partial(_monomial, monomial, centres) for monomial in monomials]
    nodes = nodes_for(variable, integrands, fixed, effort)
    if nodes.error > 1e-5 and effort.depth < CAREFUL.depth:
        nodes = nodes_for(variable, integrands, fixed, CAREFUL)
    scope = Scope({**fixed, DRAW: nodes.x})
    # Raw powers of a draw far from zero would lose the central moments to rounding.
    centres |= {feature: np.nansum(nodes.weights * scope(feature)) for feature in features}
    columns = np.stack([integrand(scope) + 0 * nodes.x for integrand in integrands], axis=1)
    (kept,) = np.nonzero(np.isfinite(columns).all(axis=1))
    shares = columns[kept] * nodes.weights[kept, None]
    shares = shares / np.maximum(np.abs(shares).sum(axis=0), 1e-300)
    factors = _reweighted(shares)
    drift = np.max(np.abs((factors - 1) @ shares))
    if not drift < 1e-8:
        raise CannotTell("the moments could not be kept")
    used = kept[factors > 0]
    return Nodes(nodes.x[used], nodes.weights[used] * factors[factors > 0], nodes.error + float(drift))


def _monomial(monomial: Monomial, centres: Mapping[Basic, float], scope: Scope) -> Array:
    return math.prod(((scope(feature) - centres[feature]) ** power for feature, power in monomial), start=np.float64(1))


def _reweighted(rows: Array) -> Array:
    """Non-negative factors, no more of them positive than there are columns, that leave the sum of the rows alone.

    Carathéodory's construction, applied to groups of rows so that each round halves their number.
    """
    factors, width = np.ones(len(rows)), rows.shape[1]
    factors[np.abs(rows).max(axis=1) < 1e-18] = 0
    while len(live := np.flatnonzero(factors)) > width:
        groups = np.arange(len(live)) % (2 * width)
        sums = np.zeros((groups.max() + 1, width))
        np.add.at(sums, groups, rows[live] * factors[live, None])
        factors[live] *= _eliminated(sums)[groups]
    return factors


def _eliminated(rows: Array) -> Array:
    norms = np.linalg.norm(rows, axis=1)
    null = np.linalg.svd(rows / norms[:, None])[0][:, rows.shape[1] :].T
    weights = norms.copy()
    while len(null):
        direction = null[0] if null[0].max() >= -null[0].min() else -null[0]
        gone = np.argmin(np.where(direction > 1e-14, weights / direction, np.inf))
        weights = np.maximum(weights - weights[gone] / direction[gone] * direction, 0)
        weights[gone] = 0
        pivot = np.argmax(np.abs(null[:, gone]))
        null = np.delete(null - np.outer(null[:, gone] / null[pivot, gone], null[pivot]), pivot, axis=0)
        null[:, gone] = 0
    return weights / norms
