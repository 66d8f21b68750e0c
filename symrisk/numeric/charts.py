"""Finds where the mass of a law lies, and lays an axis on which it is a gentle hump, for many laws at once.

An interval is stretched over the whole line (by a logarithm or a logit), centred on the mode and scaled by its width,
and then compressed by asinh. So narrow peaks, singular ends and power tails all look alike to the quadrature.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from symrisk.numeric.arrays import Array, no_nan, np, pick, shares

#: Past these the stretched coordinate overflows when a statistic is raised to a modest power.
_LOG_LIMIT, _LINE_LIMIT = 160.0, 1e60
_PROBES = (0, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8.5, 10, 13, 17, 22, 30, 45, 70, 100, 160)


@dataclass(frozen=True)
class Place:
    """Points of an interval, with their exact distances from its ends and the log of the map's slope."""

    x: Array
    gaps: tuple[Array, Array]
    log_slope: Array


@dataclass(frozen=True)
class Chart:
    """Intervals that are all bounded on the same sides. Each field is a column with one row for each interval."""

    #: The row of the batch that each interval belongs to.
    rows: Array
    lower: Array
    upper: Array
    centre: Array = None
    width: Array = None
    #: The log-density at the centre, on the stretched line.
    peak: Array = None
    #: The ends of the axis.
    start: Array = None
    stop: Array = None

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: Array) -> Chart:
        return Chart(*(None if column is None else column[which] for column in vars(self).values()))

    @property
    def bounded(self) -> tuple[bool, bool]:
        return bool(np.isfinite(self.lower[0, 0])), bool(np.isfinite(self.upper[0, 0]))

    @property
    def limit(self) -> float:
        return _LOG_LIMIT if any(self.bounded) else _LINE_LIMIT

    def scan(self) -> Array:
        """Stretched coordinates that cover every scale."""
        grid = np.sinh(11 * shares(23) - 5.5 if any(self.bounded) else 72 * shares(49) - 36)
        return np.broadcast_to(grid, (len(self), len(grid)))

    def stretched(self, s: Array) -> Place:
        below, above = self.bounded
        if below and above:
            length, odds = self.upper - self.lower, np.exp(s)
            right = length / (1 + odds)
            gaps = right * odds, right
            x, log_slope = np.where(s < 0, self.lower + gaps[0], self.upper - right), np.log(gaps[0] / (1 + odds))
        elif below:
            gaps = np.exp(s), np.inf
            x, log_slope = self.lower + gaps[0], s
        elif above:
            gaps = np.inf, np.exp(-s)
            x, log_slope = self.upper - gaps[1], -s
        else:
            return Place(s, (np.inf, np.inf), 0.0)
        return Place(np.clip(x, np.nextafter(self.lower, np.inf), np.nextafter(self.upper, -np.inf)), gaps, log_slope)

    def point(self, t: Array) -> Array:
        return self.stretched(self.centre + self.width * np.sinh(t)).x

    def at(self, t: Array) -> Place:
        place = self.stretched(self.centre + self.width * np.sinh(t))
        return Place(place.x, place.gaps, place.log_slope + np.log(self.width * np.cosh(t)))


LogDensity = Callable[[Chart, Place], Array]


def charts_over(rows: Array, lower: Array, upper: Array) -> list[Chart]:
    """The intervals that are not empty, grouped by the sides on which they are bounded."""
    sides = np.where(lower < upper, np.isfinite(lower) + 2 * np.isfinite(upper), -1)
    groups = (sides == kind for kind in range(4))
    return [Chart(rows[group], lower[group, None], upper[group, None]) for group in groups if group.any()]


def centred(chart: Chart, log_density: LogDensity) -> Chart:
    """The chart with each mode and width found, by zooming in. Intervals without mass are left out."""

    def height(part: Chart, s: Array) -> Array:
        place = part.stretched(s)
        return np.broadcast_to(no_nan(log_density(part, place) + place.log_slope), s.shape)

    grid = chart.scan()
    heights = height(chart, grid)
    live = heights.max(axis=1) > -np.inf
    chart, grid, best = chart.take(live), grid[live], np.clip(heights[live].argmax(axis=1), 1, grid.shape[1] - 2)
    left, right = pick(grid, best - 1), pick(grid, best + 1)
    centre, width, peak = np.zeros((3, len(chart)))
    pending = np.arange(len(chart))
    for _ in range(20):
        if not len(pending):
            break
        grid = left[:, None] + (right - left)[:, None] * shares(13)
        heights = height(chart.take(pending), grid)
        best, step = np.clip(heights.argmax(axis=1), 1, 11), (right - left) / 12
        fall = 2 * pick(heights, best) - pick(heights, best - 1) - pick(heights, best + 1)
        centre[pending], peak[pending] = pick(grid, best), heights.max(axis=1)
        width[pending] = step / np.sqrt(np.fmin(np.fmax(fall, 1e-2), 4))
        steep = (fall > 2) & (step > 1e-14 * np.abs(centre[pending]))
        pending, left, right = pending[steep], pick(grid, best - 1)[steep], pick(grid, best + 1)[steep]
    return replace(chart, centre=centre[:, None], width=width[:, None], peak=peak[:, None])


def reaching(chart: Chart, log_density: LogDensity, depth: float) -> Chart:
    """The centred chart with its axis cut off where the density has fallen by ``depth`` powers of e."""
    twice, side = chart.take(np.tile(np.arange(len(chart)), 2)), np.repeat([-1.0, 1.0], len(chart))[:, None]
    furthest = np.arcsinh((chart.limit - side * twice.centre) / twice.width)
    grid = np.minimum(np.array(_PROBES, float), furthest)
    for _ in range(3):
        place = twice.at(side * grid)
        heavy = log_density(twice, place) + place.log_slope > twice.peak + np.log(twice.width) - depth
        last = np.where(heavy.any(axis=1), grid.shape[1] - 1 - heavy[:, ::-1].argmax(axis=1), 0)
        inside, outside = pick(grid, last), pick(grid, np.minimum(last + 1, grid.shape[1] - 1))
        grid = inside[:, None] + (outside - inside)[:, None] * shares(7)
    return replace(chart, start=-outside[: len(chart), None], stop=outside[len(chart) :, None])


def zeros(switches: Callable[[Array, Array], Array], grid: Array, rounds: int) -> tuple[Array, Array]:
    """The rows and coordinates at which any switch changes sign.

    ``switches(rows, coordinates)`` stacks their values along a first axis. Two zeros that lie close together, as
    those of |x − μ| − ε, are found in a second pass, because the zero of x − μ separates them.
    """
    everyone = np.arange(len(grid))
    values = switches(everyone, grid)
    rows, found = _bracketed_zeros(switches, grid, values, rounds)
    if len(values) > 1 and len(rows):
        finer = np.sort(np.concatenate([grid, padded(rows, found, grid[:, -1:])], axis=1), axis=1)
        values = switches(everyone, finer)
        if np.count_nonzero(_changes_sign(values)) > len(rows):
            return _bracketed_zeros(switches, finer, values, rounds)
    return rows, found


def padded(rows: Array, entries: Array, filler: Array) -> Array:
    """A matrix with each entry in its row. The column ``filler`` gives its height and fills the gaps."""
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    matrix = np.repeat(filler, places.max(initial=-1) + 1, axis=1)
    matrix[rows, places] = entries[order]
    return matrix


def _changes_sign(values: Array) -> Array:
    above, below = values > 0, values <= 0
    return (above[..., 1:] & below[..., :-1]) | (below[..., 1:] & above[..., :-1])


def _bracketed_zeros(
    switches: Callable[[Array, Array], Array], grid: Array, values: Array, rounds: int
) -> tuple[Array, Array]:
    # A switch that only underflows to zero, as exp(-x) does, has no zero.
    which, rows, cell = np.nonzero(_changes_sign(values) & (values < 0).any(axis=2, keepdims=True))
    left, right = grid[rows, cell], grid[rows, cell + 1]
    if not len(rows):
        return rows, left
    for _ in range(rounds):
        grid = left[:, None] + (right - left)[:, None] * shares(17)
        values = switches(rows, grid)[which, np.arange(len(rows))]
        changes = _changes_sign(values)
        cell = np.where(
            changes.any(axis=1), changes.argmax(axis=1), 15 * (np.abs(values[:, -1]) < np.abs(values[:, 0]))
        )
        left, right = pick(grid, cell), pick(grid, cell + 1)
    share = pick(values, cell) / (pick(values, cell) - pick(values, cell + 1))
    return rows, left + (right - left) * np.where((share >= 0) & (share <= 1), share, 0.5)
