"""Questions about the law of a statistic."""

from __future__ import annotations

from functools import partial
from typing import Any, Unpack

from symrisk.model.inputs import as_condition
from symrisk.probability import events, laws
from symrisk.probability import expectation as rules
from symrisk.probability.branching import unless_a_weight_vanishes
from symrisk.questions.asking import Options, ask
from symrisk.questions.derivation import Derivation
from symrisk.questions.oracles import Oracles

__all__ = ["covariance", "distribution", "expectation", "probability", "variance"]

checks = Oracles("expectations")


def expectation(T: Any, **options: Unpack[Options]) -> Derivation:
    """The mean of the statistic ``T``."""
    return ask("expectation", partial(unless_a_weight_vanishes, rules.expectation), checks.MOMENT, options, T)


def variance(T: Any, **options: Unpack[Options]) -> Derivation:
    """The variance of ``T``; for a vector, its covariance matrix."""
    return ask("variance", partial(unless_a_weight_vanishes, rules.variance), checks.MOMENT, options, T)


def covariance(T: Any, U: Any, **options: Unpack[Options]) -> Derivation:
    """The covariance of two statistics."""
    return ask("covariance", rules.covariance, checks.MOMENT, options, T, U)


def probability(event: Any, **options: Unpack[Options]) -> Derivation:
    """The probability of a condition on the data. Join conditions with ``And`` and ``Or``, and write ``Eq`` for =."""
    return ask("probability", events.probability, checks.PROBABILITY, options, event, read=as_condition)


def distribution(T: Any, **options: Unpack[Options]) -> Derivation:
    """The law of ``T``, as a family: a named one where there is one."""
    return ask("distribution", laws.law_of, checks.DISTRIBUTION, options, T)
