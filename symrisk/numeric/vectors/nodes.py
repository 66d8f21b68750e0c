"""Points and weights that stand for the law of a vector. Each rule comes in two sizes, whose gap is its error."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import comb
from typing import Any, NamedTuple

from sympy import Basic, Expr, ImmutableMatrix, Piecewise

from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.report import Estimate
from symrisk.numeric.values import values_at
from symrisk.numeric.vectors.points import compositions, doubles

_MOST_NODES = 400_000


class Nodes(NamedTuple):
    values: dict[Basic, Array]
    weights: Array

    def times(self, other: Nodes) -> Nodes:
        """For independent vectors."""
        if len(self.weights) * len(other.weights) > _MOST_NODES:
            raise CannotTell("there are too many outcomes to list")
        left = {key: np.repeat(values, len(other.weights)) for key, values in self.values.items()}
        right = {key: np.tile(values, len(self.weights)) for key, values in other.values.items()}
        return Nodes(left | right, np.outer(self.weights, other.weights).ravel())

    def reweighted(self, factor: Expr) -> Nodes:
        return Nodes(self.values, self.weights * np.nan_to_num(values_at(factor, self.values)))

    def mean(self, expr: Expr) -> tuple[float, float]:
        """The mean, and the mean size."""
        values = np.where(self.weights > 0, values_at(expr, self.values), 0.0) * self.weights / self.weights.sum()
        return float(values.sum()), float(np.abs(values).sum())

    def heaviest_row(self, expr: Expr) -> float:
        """About the most that one row of a grid adds to the mean."""
        share = (self.weights.max() / self.weights.sum()) ** (1 / max(1, len(self.values) - 1))
        return float(
            share * np.abs(np.where(self.weights > 1e-9 * self.weights.max(), values_at(expr, self.values), 0)).max()
        )


def estimates(exprs: Sequence[Expr], rules: Sequence[Nodes], method: str) -> list[Estimate]:
    """``rules`` is a coarse and a fine one, or one that is exact."""
    coarse, fine = rules[0], rules[-1]
    found = []
    for expr in exprs:
        value, size = fine.mean(expr)
        gap = 0.0 if coarse is fine else abs(value - coarse.mean(expr)[0])
        # Two grids may agree by chance about a jump, which either can misplace by a whole row of nodes.
        slip = fine.heaviest_row(expr) if method == "quadrature" and expr.has(Piecewise) else 0.0
        found.append(Estimate.of(value, 4 * gap + slip + 1e-11 * size, size, method))
    return found


def outcomes(family: Any) -> list[tuple[int, ...]]:
    """Every vector of counts of a multinomial."""
    trials, categories = int(family.m), int(family.dimension)
    if comb(trials + categories - 1, trials) > _MOST_NODES:
        raise CannotTell("there are too many outcomes to list")
    return list(compositions(trials, categories))


def counts(family: Any, symbols: Sequence[Basic]) -> Nodes:
    table = np.array(outcomes(family), float)
    listed = Nodes(dict(zip(symbols, table.T, strict=True)), np.ones(len(table)))
    return listed.reweighted(family.formula(ImmutableMatrix(symbols)))


def simplex(family: Any, entries: Sequence[Basic], fine: bool) -> Nodes:
    """Tanh-sinh quadrature of a Dirichlet density, over the shares that each entry takes of what is left."""
    free = len(entries) - 1
    if free > 4:
        raise CannotTell("the simplex has too many dimensions")
    per_axis = ((61, 91), (51, 71), (37, 49), (19, 24))[free - 1][fine]
    t = np.linspace(-1, 1, per_axis) * (4.0 if free < 4 else 3.0)
    share, rest = 1 / (1 + np.exp(-np.pi * np.sinh(t))), 1 / (1 + np.exp(np.pi * np.sinh(t)))
    places = np.indices((per_axis,) * free).reshape(free, -1)
    left, weights, columns = 1.0, 1.0, []
    for place in places:
        columns.append(left * share[place])
        weights = weights * left * (share * rest * np.cosh(t))[place]
        left = left * rest[place]
    powers = doubles(family.alphas).ravel() - 1
    density = np.exp(sum(power * np.log(column) for power, column in zip(powers, [*columns, left], strict=True)))
    values = {entry: column for entry, column in zip(entries, [*columns, left], strict=True) if entry.is_Symbol}
    return Nodes(values, np.nan_to_num(weights * density))


def two_moments(family: Any, rows: Sequence[Sequence[Basic]], skewed: bool) -> Nodes:
    """A discrete law with the family's mean and covariance, and otherwise arbitrary: a cross, or a simplex."""
    mean, root = doubles(family.mean).ravel(), cholesky(family)
    size = len(rows) * len(mean)
    if skewed:
        noise = np.linalg.svd(np.eye(size + 1) - 1 / (size + 1))[0][:, :size] * np.sqrt(size + 1)
    else:
        noise = np.vstack([np.eye(size), -np.eye(size)]) * np.sqrt(size)
    draws = noise.reshape(len(noise), len(rows), len(mean)) @ root.T + mean
    return Nodes(_by_symbol(rows, draws), np.ones(len(noise)))


def polar(
    family: Any,
    rows: Sequence[Sequence[Basic]],
    centre: Array,
    flat: Array,
    turns: int,
    panels: int,
    seed: int,
    reach: int = 9,
) -> Nodes:
    """Spherical normal draws, with their mean in polar coordinates about ``centre``, where a rule may be singular.

    The radius and the angle to the true mean are integrated. What else there is, the direction around that axis and
    the draws' deviations from their mean, is set by the ``seed``, so the integrand must not depend on it. The
    directions in ``flat`` are left out of the radius, which goes ``reach`` standard deviations out.
    """
    mean, cov = doubles(family.mean).ravel(), doubles(family.cov)
    size, spread = len(mean) - len(flat), np.sqrt(cov[0, 0] / len(rows))
    if size < 2 or not np.array_equal(cov, cov[0, 0] * np.eye(len(mean))):
        raise CannotTell("the law is not spherical")
    generator, gap = np.random.default_rng(seed), (mean - centre) / spread
    along = flat.T @ (flat @ gap)
    distance = np.linalg.norm(gap - along)
    axis = (gap - along) / distance if distance > 1e-12 else np.zeros(len(mean))
    frame = np.linalg.qr(np.column_stack([*flat, *([axis] if axis.any() else []), *generator.normal(size=cov.shape)]))[
        0
    ].T
    axis, around = axis if axis.any() else frame[len(flat)], frame[len(flat) + 1 :][:turns]
    radius, by_radius = _panels(max(0.0, distance - reach), distance + np.sqrt(size) + reach, panels, 6)
    angle, by_angle = _panels(
        0.0, min(np.pi, (14 + 2 * np.sqrt(size)) / max(distance, 1e-9)), min(1 + panels // 10, 5), 10
    )
    r, phi = (grid.ravel() for grid in np.meshgrid(radius, angle, indexing="ij"))
    logs = (size - 1) * np.log(r) + (size - 2) * np.log(np.sin(phi)) - (r**2 - 2 * r * distance * np.cos(phi)) / 2
    weights = np.exp(logs - logs.max()) * np.outer(by_radius, by_angle).ravel()
    # Along a flat direction, two rules for a standard normal that agree up to degree three.
    steps = (1.0, -1.0) if seed % 2 else (np.sqrt(3), -np.sqrt(3), 0.0, 0.0, 0.0, 0.0)
    sideways = [step * direction for direction in flat for step in steps] or [0 * axis]
    offsets = [
        np.outer(r * np.cos(phi), axis) + np.outer(r * np.sin(phi), sign * direction) + along + side
        for direction in around
        for sign in (1, -1)
        for side in sideways
    ]
    deviations = generator.normal(size=(len(rows), len(mean)))
    draws = (centre + spread * np.vstack(offsets))[:, None, :] + deviations - deviations.mean(axis=0)
    return Nodes(_by_symbol(rows, draws), np.tile(weights, len(offsets)))


def around_peak(log_density: Expr, symbols: Sequence[Basic], order: int) -> Nodes:
    """Gauss–Hermite quadrature of a density, placed by Newton's method on finite differences of its logarithm."""
    size = len(symbols)
    if order**size > _MOST_NODES:
        raise CannotTell("the parameter has too many dimensions")

    def height(points: Array) -> Array:
        return values_at(log_density, dict(zip(symbols, np.moveaxis(points, -1, 0), strict=True)))

    peak, steps = np.zeros(size), np.eye(size) / 4
    for _ in range(3):
        slope = 2 * (height(peak + steps) - height(peak - steps))
        plus, minus = steps[:, None] + steps, steps[:, None] - steps
        curvature = 4 * (height(peak + minus) + height(peak - minus) - height(peak + plus) - height(peak - plus))
        if not np.isfinite(curvature).all() or np.linalg.eigvalsh(curvature).min() <= 0:
            raise CannotTell("the density has no single smooth peak")
        peak = peak + np.linalg.solve(curvature, slope)
    root = np.linalg.cholesky(np.linalg.inv(curvature))
    nodes, weights = np.polynomial.hermite_e.hermegauss(order)
    places = np.indices((order,) * size).reshape(size, -1).T
    points = peak + nodes[places] @ root.T
    logs = height(points) + (nodes[places] ** 2).sum(axis=1) / 2
    return Nodes(
        dict(zip(symbols, points.T, strict=True)), np.exp(logs) * weights[places].prod(axis=1) * np.linalg.det(root)
    )


def cholesky(family: Any) -> Array:
    try:
        return np.linalg.cholesky(doubles(family.cov))
    except np.linalg.LinAlgError:
        raise CannotTell("the covariance is not positive definite") from None


def _by_symbol(rows: Sequence[Sequence[Basic]], draws: Array) -> dict[Basic, Array]:
    return {symbol: draws[:, row, place] for row, symbols in enumerate(rows) for place, symbol in enumerate(symbols)}


def _panels(lower: float, upper: float, count: int, order: int) -> tuple[Array, Array]:
    nodes, weights = _legendre(order)
    width = (upper - lower) / count
    return (lower + width * (np.arange(count)[:, None] + (nodes + 1) / 2)).ravel(), np.tile(weights * width / 2, count)


@cache
def _legendre(order: int) -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(order)
