"""The law of one variable as numbers: weighted nodes for summing over it, and quantiles for drawing from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sympy import Le, S

from symrisk.numeric.arrays import Array, CannotTell, no_nan, np
from symrisk.numeric.charts import Chart
from symrisk.numeric.effort import CAREFUL, QUICK, Effort
from symrisk.numeric.quadrature import ERROR, SIZE, VALUE, Quadrature
from symrisk.numeric.scope import Scope
from symrisk.numeric.variables import Variable, placeholder

#: A heavy tail makes an axis long, and it then gets more cells than the least number.
_LEAST_CELLS, _WIDEST_CELL = 2048, 0.015


class Nodes(NamedTuple):
    """A quadrature rule for one law, in increasing order of ``x``."""

    x: Array
    weights: Array
    #: The largest relative error among the integrands that it was built for.
    error: float


def nodes_for(variable: Variable, integrands: Sequence[Any], fixed: Mapping[Any, Any], effort: Effort) -> Nodes:
    rule = Quadrature([variable], [S.One, *integrands], fixed, effort)
    rule.nodes = []
    totals = rule.totals()[..., 0]
    if not np.all(np.isfinite(totals)) or abs(totals[VALUE, 0] - 1) > 1e-4:
        raise CannotTell("the density does not integrate to one, or a moment is not finite")
    x, logs = (np.concatenate([part[column].ravel() for part in rule.nodes]) for column in (0, 1))
    order = np.argsort(x)[np.exp(logs[np.argsort(x)]) > 0]
    error = np.max(totals[ERROR] / np.maximum(totals[SIZE], 1e-300)) + abs(totals[VALUE, 0] - 1)
    return Nodes(x[order], np.exp(logs[order]) / totals[VALUE, 0], float(error))


def atoms_of(variable: Variable, fixed: Mapping[Any, Any], effort: Effort) -> Nodes:
    """Every value of a discrete law, but for a negligible tail."""
    nodes = nodes_for(variable, [], fixed, effort)
    if len(nodes.x) > 4000:
        raise CannotTell("the law has too many values to list")
    return nodes


class _Stretch(NamedTuple):
    """A part of the support, with the point that splits its mass in given shares."""

    lowest: float
    highest: float
    mass: float
    quantile: Callable[[Array, Array], Array]


class Quantiles:
    """The inverse of the distribution function, tabulated from the density, as good in the tails as in the middle."""

    def __init__(self, variable: Variable, fixed: Mapping[Any, Any], effort: Effort) -> None:
        effort = replace(effort, depth=effort.depth + 15)
        rule, stretches = Quadrature([variable], [], fixed, effort), []
        # A rare event magnifies the table's error, so a second opinion must not share it.
        fineness = 5 if effort.budget > QUICK.budget else 1
        for piece in variable.pieces:
            for chart in rule.charts(0, piece, {}, 1) if piece.kind == "interval" else ():
                for part in (chart.take([row]) for row in range(len(chart))):
                    cells = fineness * max(_LEAST_CELLS, int((part.stop - part.start).item() / _WIDEST_CELL))
                    place = part.at(part.start + (part.stop - part.start) * np.linspace(0, 1, 2 * cells + 1))
                    heights = np.exp(no_nan(rule.log_density(0, piece, {}, part, place) + place.log_slope))
                    stretches.append(_smooth_stretch(part, heights[0]))
        if discrete := tuple(piece for piece in variable.pieces if piece.kind != "interval"):
            listing = Quadrature([Variable(variable.key, discrete)], [S.One], fixed, effort)
            listing.nodes = []
            listing.totals()
            x, logs = (np.concatenate([part[column].ravel() for part in listing.nodes]) for column in (0, 1))
            stretches.append(_listed_stretch(np.sort(x), np.exp(logs[np.argsort(x)])))
        self._stretches = sorted((part for part in stretches if part.mass > 0), key=lambda part: part.lowest)
        self.mass = sum(part.mass for part in self._stretches)
        if not abs(self.mass - 1) < 1e-4:
            raise CannotTell("the density does not integrate to one")

    @property
    def is_increasing(self) -> bool:
        """False where parts of a mixture overlap. Draws have the right law even so."""
        return all(a.highest <= b.lowest for a, b in zip(self._stretches, self._stretches[1:], strict=False))

    def __call__(self, below: Array, above: Array) -> Array:
        """The point with mass ``below`` under it and ``above`` over it. Both are given, since 1 − 1e-20 is 1."""
        if len(self._stretches) == 1:
            return self._stretches[0].quantile(below, above)
        below, above = np.broadcast_arrays(below * self.mass, above * self.mass)
        masses, x = [part.mass for part in self._stretches], np.full(below.shape, np.nan)
        chosen = np.searchsorted(np.cumsum(masses[:-1]), below)
        for place, part in enumerate(self._stretches):
            here = chosen == place
            shares = below[here] - sum(masses[:place]), above[here] - sum(masses[place + 1 :])
            x[here] = part.quantile(*(np.maximum(share / part.mass, 1e-300) for share in shares))
        return x


def quantile_of(variable: Variable, level: float) -> float:
    """One quantile of a continuous law without parameters: the table's, and then a step of Newton's method."""
    x = Quantiles(variable, {}, QUICK)(np.float64(level), np.float64(1 - level))[()]
    below = Le(variable.key, cut := placeholder("cut"), evaluate=False)
    mass = Quadrature([variable], [below], {cut: x}, CAREFUL).totals()[VALUE, 0, 0]
    scope = Scope({variable.key: x})
    density = sum(scope(piece.weight) for piece in variable.pieces if scope(piece.lower) < x <= scope(piece.upper))
    return float(x - (mass - level) / density)


def _smooth_stretch(chart: Chart, heights: Array) -> _Stretch:
    """Simpson's rule on each cell, summed from both ends; the axis is then read off against the log-odds."""
    edges = np.linspace(chart.start[0, 0], chart.stop[0, 0], len(heights) // 2 + 1)
    cells = (heights[:-2:2] + 4 * heights[1::2] + heights[2::2]) * (edges[1] - edges[0]) / 6
    log_odds = np.log(np.cumsum(cells)[:-1] + 1e-300) - np.log(np.cumsum(cells[::-1])[-2::-1] + 1e-300)

    def quantile(below: Array, above: Array) -> Array:
        t = np.interp(np.log(below / above), log_odds, edges[1:-1])
        return chart.point(np.reshape(t, (1, -1))).reshape(np.shape(t))

    return _Stretch(chart.lower[0, 0], chart.upper[0, 0], cells.sum(), quantile)


def _listed_stretch(x: Array, weights: Array) -> _Stretch:
    steps = np.cumsum(weights[:-1]) / weights.sum()
    return _Stretch(x[0], x[-1], weights.sum(), lambda below, above: x[np.searchsorted(steps, below)])
