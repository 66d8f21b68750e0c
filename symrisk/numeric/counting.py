"""Sums over ranges of integers: every term near the mode, and ever fewer in a long tail."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from symrisk.numeric.arrays import Array, no_nan, np, pick

_GROWTH = 1.02
_FURTHEST = 1e14


class Terms(NamedTuple):
    """Integers, one row for each sum. Each is to be counted ``spans`` times, which is 1 where none is skipped."""

    k: Array
    log_mass: Array
    spans: Array
    #: The spans of a rule with half as many terms in the tail, less ``spans``.
    changes: Array
    #: How much of the tail each term speaks for, if the range was cut off there.
    cut: Array


def terms_between(lower: Array, upper: Array, log_mass: Callable[[Array], Array], depth: float, dense: int) -> Terms:
    """``lower`` and ``upper`` are columns. The ``dense`` integers on each side of the mode are all kept."""
    lower, upper = np.ceil(lower - 1e-9), np.floor(upper + 1e-9)

    def height(k: Array) -> Array:
        return np.where((k >= lower) & (k <= upper), no_nan(log_mass(k)), -np.inf)

    if (longest := np.max(upper - lower)) < min(dense, 200):
        k = lower + np.arange(max(longest, 0) + 1)
        return Terms(k, height(k), np.ones(k.shape), np.zeros(k.shape), np.zeros(k.shape))
    mode, peak = _mode(lower, upper, height, min(dense, 300))
    probes = _offsets(8, 1.25, _FURTHEST)
    sides = []
    for side in (-1, 1):
        heavy = (height(mode + side * probes) + np.log1p(probes) > peak - depth) & (peak > -np.inf)
        last = np.where(heavy.any(axis=1), len(probes) - heavy[:, ::-1].argmax(axis=1), 0)
        reach = probes[np.minimum(last, len(probes) - 1)][:, None]
        sides.append(np.minimum(_offsets(dense, _GROWTH, reach.max()), reach))
    k = np.clip(np.concatenate([mode - sides[0][:, :0:-1], mode + sides[1]], axis=1), lower, np.maximum(upper, lower))
    spans, halved = _spans(k), np.zeros(k.shape)
    kept = (np.arange(k.shape[1]) % 2 == 0) | (spans.max(axis=0) <= 1) | (np.arange(k.shape[1]) == k.shape[1] - 1)
    halved[:, kept] = _spans(k[:, kept])
    is_cut = ((k == k[:, :1]) & (k > lower)) | ((k == k[:, -1:]) & (k < upper))
    return Terms(k, np.where(spans > 0, height(k), -np.inf), spans, halved - spans, is_cut * np.abs(k - mode))


def _offsets(dense: int, growth: float, reach: float) -> Array:
    """0, 1, ..., ``dense``, and then geometric steps up to ``reach``."""
    if reach <= dense:
        return np.arange(reach + 1)
    sparse = np.ceil(dense * growth ** np.arange(np.ceil(np.log(reach / dense) / np.log(growth)) + 1))
    return np.concatenate([np.arange(dense), np.unique(sparse)])


def _spans(k: Array) -> Array:
    """The trapezoidal rule for a sum."""
    bordered = np.concatenate([k[:, :1] - 1, k, k[:, -1:] + 1], axis=1)
    return (bordered[:, 2:] - bordered[:, :-2]) / 2


def _mode(lower: Array, upper: Array, height: Callable[[Array], Array], dense: int) -> tuple[Array, Array]:
    offsets = _offsets(dense, 1.3, _FURTHEST)
    start = np.where(np.isfinite(lower), lower, np.minimum(upper, 0))
    grid = np.clip(start + (offsets if np.isfinite(lower).all() else np.r_[-offsets[:0:-1], offsets]), lower, upper)
    while True:
        heights = height(grid)
        mode = pick(grid, heights.argmax(axis=1))[:, None]
        left = np.where(grid < mode, grid, grid[:, :1]).max(axis=1, keepdims=True)
        right = np.where(grid > mode, grid, grid[:, -1:]).min(axis=1, keepdims=True)
        if not np.any(right - left > 2):
            return mode, heights.max(axis=1, keepdims=True)
        grid = np.round(left + (right - left) * np.linspace(0, 1, 17))
