"""Numeric search for the least value of a function of one number."""

from __future__ import annotations

from collections.abc import Callable

from symrisk.numeric.arrays import Array, np, quietly


@quietly
def minimise(
    function: Callable[[Array], Array], grid: Array, *, within: float = 1e-13, rounds: int = 16, points: int = 13
) -> tuple[float, float]:
    """The best point near the best of the increasing ``grid``, and the value there. nan rules a point out.

    It stops once the point is known to ``within`` a share of its size.
    """
    grid, best, least = np.asarray(grid, float), np.nan, np.inf
    for _ in range(rounds):
        values = np.broadcast_to(function(grid), grid.shape)
        values = np.where(np.isnan(values), np.inf, values)
        place = int(np.argmin(values))
        if values[place] < least:
            best, least = grid[place], values[place]
        left, right = grid[max(place - 1, 0)], grid[min(place + 1, len(grid) - 1)]
        if least == np.inf or not right - left > within * abs(best):
            break
        grid = np.unique(np.r_[np.linspace(left, right, points), grid[place]])
    return float(best), float(least)
