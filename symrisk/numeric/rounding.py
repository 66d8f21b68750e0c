"""Rounding errors made larger on purpose. A number that then changes has lost its digits, and can refute nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from symrisk.numeric.arrays import Array, np

#: As a share of the terms of a sum: more than the special functions are off by.
_EXAGGERATED_ERROR = 1e-13

_is_exaggerating: ContextVar[bool] = ContextVar("is_exaggerating", default=False)


@contextmanager
def exaggerated_rounding() -> Iterator[None]:
    token = _is_exaggerating.set(True)
    try:
        yield
    finally:
        _is_exaggerating.reset(token)


def is_exaggerating() -> bool:
    return _is_exaggerating.get()


def with_rounding(total: Array, terms: Sequence[Array]) -> Array:
    """The sum of ``terms``, off by as much as it could be if errors are being exaggerated."""
    if not _is_exaggerating.get():
        return total
    size = sum(map(np.abs, terms))
    return total + _EXAGGERATED_ERROR * np.where(size < np.inf, size, 0.0)
