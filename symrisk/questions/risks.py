"""Questions about one estimator's error."""

from __future__ import annotations

from functools import partial
from typing import Any, Unpack

from symrisk.decision import risk as rules
from symrisk.probability.degeneracy import unless_degenerate
from symrisk.questions.asking import Options, ask
from symrisk.questions.derivation import Derivation
from symrisk.questions.oracles import Oracles

__all__ = ["bias", "mse", "risk"]

checks = Oracles("expectations")


def bias(T: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """E[T] − target."""
    rule = partial(unless_degenerate, rules.bias)
    return ask("bias", rule, checks.MOMENT, options, T, target=target, estimators=True)


def mse(T: Any, target: Any, **options: Unpack[Options]) -> Derivation:
    """The mean squared error of ``T``, as variance plus squared bias."""
    return ask("mse", rules.risk, checks.RISK, options, T, target=target, loss=None, estimators=True)


def risk(T: Any, target: Any, *, loss: Any = None, **options: Unpack[Options]) -> Derivation:
    """The expected ``loss`` of ``T``; squared error by default."""
    return ask("risk", rules.risk, checks.RISK, options, T, target=target, loss=loss, estimators=True)
