"""Questions about the law of a statistic."""

from __future__ import annotations

from typing import Any, Unpack

from symrisk.numeric import expectations as checks
from symrisk.probability import expectation as rules
from symrisk.questions.asking import Options, ask
from symrisk.questions.derivation import Derivation

__all__ = ["covariance", "expectation", "variance"]


def expectation(T: Any, **options: Unpack[Options]) -> Derivation:
    """The mean of the statistic ``T``."""
    return ask("expectation", rules.expectation, checks.MOMENT, options, T)


def variance(T: Any, **options: Unpack[Options]) -> Derivation:
    """The variance of ``T``; for a vector, its covariance matrix."""
    return ask("variance", rules.variance, checks.MOMENT, options, T)


def covariance(T: Any, U: Any, **options: Unpack[Options]) -> Derivation:
    """The covariance of two statistics."""
    return ask("covariance", rules.covariance, checks.MOMENT, options, T, U)
