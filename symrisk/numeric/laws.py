"""Compares a claimed law with a computed one, by the probabilities that both give to the same events."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sympy import Basic, Expr, Le, Mul, S

from symrisk.errors import SymriskError
from symrisk.model.families import Family
from symrisk.model.families.lattice import Lattice
from symrisk.numeric.arrays import CannotTell, np, quietly
from symrisk.numeric.cases import indicator
from symrisk.numeric.effort import ROUGH, Effort
from symrisk.numeric.marginals import nodes_for
from symrisk.numeric.means import SAFETY, in_order
from symrisk.numeric.quadrature import ERROR, VALUE, Quadrature
from symrisk.numeric.report import Estimate, Row
from symrisk.numeric.values import Point, in_doubles
from symrisk.numeric.variables import placeholder
from symrisk.numeric.verdict import SHARPNESS, compare

#: The levels of the claimed quantiles at which the two distribution functions are compared.
_LEVELS = (0.13, 0.47, 0.88)

Means = Callable[[Sequence[Expr], Point, Effort], Sequence[Estimate]]


@quietly
def compare_laws(
    claimed: Mapping[Basic, Family], quantities: Sequence[Expr], point: Point, means: Means, effort: Effort
) -> list[Row]:
    """``claimed`` is the joint law of its keys, shaped like a prior. They stand for ``quantities``, in order."""
    claimed, quantities = _unscaled(claimed, quantities)
    try:
        variables, fixed = in_order(claimed), in_doubles(point)
        rule = Quadrature(variables, [S.One], fixed, effort)
        mass = rule.totals()[:, 0, 0]
        total = compare(
            point, float(mass[VALUE]), Estimate(1.0, SAFETY * mass[ERROR] + 1e-5, "quadrature"), "total mass"
        )
        if total.passed is False and (mass[VALUE] == 0 or rule.met_overflow):
            raise CannotTell("the claimed density is past the range of doubles here")
        if not total.passed:
            return [total]
        cuts = [_cuts(variables, level, fixed) for level in _LEVELS]
        cuts = [cut for place, cut in enumerate(cuts) if cut not in cuts[:place]]
        keys = tuple(claimed)
        bounds = {_bound(key, place): cut[key] for place, cut in enumerate(cuts) for key in keys}
        theirs = Quadrature(variables, _events(keys, keys, len(cuts)), fixed | bounds, effort).totals()[..., 0]
    except (CannotTell, SymriskError) as reason:
        return [compare(point, 1.0, Estimate.unknown(str(reason)))]
    ours = means(_events(keys, tuple(quantities), len(cuts)), point | bounds, effort)
    rows = [
        compare(point, float(value), _with_a_missed_jump(estimate).widened(SAFETY * error + 1e-7), _event_in_words(cut))
        for cut, estimate, value, error in zip(cuts, ours, theirs[VALUE], theirs[ERROR], strict=True)
    ]
    return [replace(row, passed=True) if _complement_agrees(row) else row for row in rows]


def _complement_agrees(row: Row) -> bool:
    """A low quantile is confirmed as well by the probability above it."""
    return row.passed is None and abs(row.claimed - row.computed) <= row.tolerance <= SHARPNESS * (1 - row.claimed)


def _with_a_missed_jump(estimate: Estimate) -> Estimate:
    """A sliver of an event can lie between the nodes, and an unsettled rule then understates its error."""
    return estimate.widened(min(1e-4, 10 * estimate.error))


def _unscaled(claimed: Mapping[Basic, Family], quantities: Sequence[Expr]) -> tuple[dict[Basic, Family], list[Expr]]:
    """A rescaled count is compared as the count that it is."""
    laws = {key: law.counts if isinstance(law, Lattice) else law for key, law in claimed.items()}
    pairs = zip(claimed.values(), quantities, strict=True)
    return laws, [(one - law.offset) / law.step if isinstance(law, Lattice) else one for law, one in pairs]


def _cuts(variables: Sequence[Any], level: float, fixed: Mapping[Any, Any]) -> dict[Basic, float]:
    """A rough quantile of each variable given those before it, moved off any atom so that rounding cannot matter."""
    values: dict[Basic, float] = {}
    for variable in variables:
        nodes = nodes_for(variable, [], {**fixed, **values}, ROUGH)
        values[variable.key] = nodes.x[np.searchsorted(np.cumsum(nodes.weights), level)]
    return {key: np.float64(value + 1e-9 * abs(value) + 1e-13) for key, value in values.items()}


def _bound(key: Basic, place: int) -> Basic:
    return placeholder("bound", key, place)


@lru_cache(maxsize=64)
def _events(keys: tuple[Basic, ...], quantities: tuple[Expr, ...], count: int) -> list[Expr]:
    pairs = list(zip(keys, quantities, strict=True))
    return [
        Mul(*(indicator(Le(one, _bound(key, place), evaluate=False)) for key, one in pairs), evaluate=False)
        for place in range(count)
    ]


def _event_in_words(cut: Mapping[Basic, float]) -> str:
    if len(cut) == 1:
        return f"P(at most {next(iter(cut.values())):.4g})"
    return "P(" + ", ".join(f"{key} <= {value:.4g}" for key, value in cut.items()) + ")"
