"""Immutable records of a computation, and the notation that they are written in."""

from symrisk.steps.notation import (
    Bias,
    Covariance,
    Expectation,
    Factors,
    Held,
    Label,
    Notation,
    Probability,
    Ratio,
    Risk,
    Terms,
    Variance,
)
from symrisk.steps.step import Step, Text, say

__all__ = [
    "Bias",
    "Covariance",
    "Expectation",
    "Factors",
    "Held",
    "Label",
    "Notation",
    "Probability",
    "Ratio",
    "Risk",
    "Step",
    "Terms",
    "Text",
    "Variance",
    "say",
]
