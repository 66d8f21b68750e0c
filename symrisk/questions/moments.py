"""Questions about the law of a statistic."""

from __future__ import annotations

from functools import partial
from typing import Any, Unpack

from sympy import Expr, Tuple

from symrisk.model.inputs import as_condition
from symrisk.probability import events, laws
from symrisk.probability import expectation as rules
from symrisk.probability.context import Context
from symrisk.probability.degeneracy import unless_degenerate
from symrisk.questions.asking import Options, ask
from symrisk.questions.derivation import Derivation
from symrisk.questions.oracles import Oracles
from symrisk.steps import Step

__all__ = ["covariance", "distribution", "expectation", "probability", "variance"]

checks = Oracles("expectations")


def expectation(T: Any, **options: Unpack[Options]) -> Derivation:
    """The mean of the statistic ``T``."""
    return ask("expectation", partial(unless_degenerate, rules.expectation), checks.MOMENT, options, T)


def variance(T: Any, **options: Unpack[Options]) -> Derivation:
    """The variance of ``T``; for a vector, its covariance matrix."""
    return ask("variance", partial(unless_degenerate, rules.variance), checks.MOMENT, options, T)


def covariance(T: Any, U: Any, **options: Unpack[Options]) -> Derivation:
    """The covariance of two statistics."""
    return ask("covariance", _covariance, checks.MOMENT, options, T, U)


def probability(event: Any, **options: Unpack[Options]) -> Derivation:
    """The probability of a condition on the data. Join conditions with ``And`` and ``Or``, and write ``Eq`` for =."""
    return ask("probability", events.probability, checks.PROBABILITY, options, event, read=as_condition)


def distribution(T: Any, **options: Unpack[Options]) -> Derivation:
    """The law of ``T``, as a family: a named one where there is one."""
    return ask("distribution", laws.law_of, checks.DISTRIBUTION, options, T)


def _covariance(first: Expr, second: Expr, context: Context) -> Step:
    def derive(pair: Tuple, inner: Context) -> Step:
        return rules.covariance(pair[0], pair[1], inner)

    return unless_degenerate(derive, Tuple(first, second), context)
