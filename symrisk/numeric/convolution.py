"""The law of a sum of independent terms, as weighted points, from the laws of the terms."""

from __future__ import annotations

from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.effort import Effort

_MOST_PAIRS = 1_500_000
_MOST_PAIRS_OF_INTEGERS = 4e8


class Points(NamedTuple):
    x: Array
    weights: Array


def law_of_sum(terms: list[Points], count: int, effort: Effort, *, exactly: bool) -> Points:
    """The sum of the first ``count`` terms; if only one is given, of that many copies of it."""
    add = partial(_add_exactly, effort) if exactly else _add_pairwise

    def kept(points: Points) -> Points:
        return points if exactly else _binned(effort, *points)

    def copies(count: int) -> Points:
        if count == 1:
            return terms[0]
        half = kept(copies(count // 2))
        return add(kept(add(half, half)), kept(terms[0])) if count % 2 else add(half, half)

    total = copies(count) if len(terms) == 1 else reduce(lambda a, b: add(kept(a), kept(b)), terms[:count])
    return total if exactly else _binned(replace(effort, bin_width=effort.bin_width / 2.5), *total)


def merged(x: Array, weights: Array) -> Points:
    """In increasing order, with equal values joined."""
    order = np.argsort(x, kind="stable")
    x, weights = x[order], weights[order]
    (starts,) = np.nonzero(np.r_[True, np.diff(x) > 1e-13 * np.maximum(np.abs(x[1:]), np.median(np.abs(x)))])
    return Points(x[starts], np.add.reduceat(weights, starts))


def _add_exactly(effort: Effort, first: Points, second: Points) -> Points:
    is_whole = all(np.all(part.x == np.round(part.x)) and np.ptp(part.x) < 30 * len(part.x) for part in (first, second))
    if is_whole and np.ptp(first.x) * np.ptp(second.x) < _MOST_PAIRS_OF_INTEGERS:
        weights = np.convolve(
            *(np.bincount((part.x - part.x[0]).astype(int), part.weights) for part in (first, second))
        )
        total = Points(first.x[0] + second.x[0] + np.arange(len(weights)), weights)
    elif len(first.x) * len(second.x) <= _MOST_PAIRS:
        total = merged(*_add_pairwise(first, second))
    else:
        raise CannotTell("the sum takes too many values")
    kept = total.weights > (np.exp(-effort.depth) * total.weights.max() if len(total.x) > 300 else 0)
    return Points(total.x[kept], total.weights[kept])


def _add_pairwise(first: Points, second: Points) -> Points:
    return Points(np.add.outer(first.x, second.x).ravel(), np.outer(first.weights, second.weights).ravel())


def _binned(effort: Effort, x: Array, weights: Array) -> Points:
    """Two points for each bin, which keep its mass and its first three moments."""
    order = np.argsort(x)
    x, weights = x[order], weights[order]
    log_odds = np.log((np.cumsum(weights) - weights / 2) / (np.cumsum(weights[::-1])[::-1] - weights / 2))
    kept = (np.abs(log_odds) < effort.depth) & (weights > 0)
    x, weights = x[kept], weights[kept]
    # Even steps in about the square root of the log-odds are even steps in z for a normal law.
    labels = np.floor(log_odds[kept] / np.sqrt(np.abs(log_odds[kept]) + 2) / effort.bin_width)
    (starts,) = np.nonzero(np.r_[True, np.diff(labels) != 0])
    lengths = np.diff(np.r_[starts, len(x)])
    lowest, span = x[starts], x[starts + lengths - 1] - x[starts]
    mass = np.add.reduceat(weights, starts)
    z = (x - np.repeat(lowest, lengths)) / np.repeat(np.where(span > 0, span, 1), lengths)
    mean = np.add.reduceat(weights * z, starts) / mass
    z = z - np.repeat(mean, lengths)
    variance = np.add.reduceat(weights * z * z, starts) / mass
    lean = np.add.reduceat(weights * z * z * z, starts) / mass / (2 * variance)
    reach = np.sqrt(lean**2 + variance)
    up = np.where(variance > 1e-28, np.where(lean > 0, reach + lean, variance / (reach - lean)), 0)
    down = np.where(variance > 1e-28, variance / up, 0)
    upper_share = np.where(variance > 1e-28, down / (up + down), 0)
    x = np.stack([lowest + span * np.maximum(mean - down, 0), lowest + span * (mean + up)], axis=1).ravel()
    weights = np.stack([mass * (1 - upper_share), mass * upper_share], axis=1).ravel()
    return Points(x[weights > 0], weights[weights > 0] / weights.sum())
