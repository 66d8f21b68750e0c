"""The errors and the warning that symrisk raises. Each message says what to do next."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any


class SymriskError(Exception):
    """The base of every error that symrisk raises."""


class ModelError(SymriskError):
    """The input does not describe a valid problem."""


class UndefinedError(SymriskError):
    """The quantity asked for does not exist."""


class NoClosedForm(SymriskError):
    """No closed form was found. ``integral`` is the problem as far as it was reduced."""

    def __init__(self, message: str, integral: Any = None) -> None:
        super().__init__(message)
        self.integral = integral
        self._compute: Callable[[Mapping[Any, Any]], Any] | None = None

    def numeric(self, values: Mapping[Any, Any] | None = None) -> Any:
        """The quantity at the given parameter values and data, with an error estimate."""
        if self._compute is None:
            raise ModelError("This question has no numeric value. Ask it again with numbers in the model.")
        return self._compute(values or {})


class OutOfTime(NoClosedForm):
    """The time limit passed before an answer was found."""


class Undecided(SymriskError):
    """A claim was neither proved nor refuted.

    ``established`` holds the steps that were proved on the way, and ``evidence`` what numbers suggest.
    """

    def __init__(self, message: str, established: tuple[Any, ...] = (), evidence: Any = None) -> None:
        super().__init__(message)
        self.established = established
        self.evidence = evidence


class SymriskWarning(UserWarning):
    """The input is valid, but probably not what was meant."""
