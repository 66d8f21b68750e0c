"""A fault in a rule, or in sympy, costs a sheet one question and not the whole run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sympy import BasePolynomialError

from symrisk.errors import SymriskError

_FAULTS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    BasePolynomialError,
    LookupError,
    NameError,
    RuntimeError,
    TypeError,
    ValueError,
)


class Fault(SymriskError):
    """Our own failure, reported as such."""


@contextmanager
def faults_reported() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise Fault(
            f"symrisk failed here through a fault of its own ({type(error).__name__}: {error}). Please report it."
        ) from error
