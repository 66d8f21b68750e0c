"""The polynomial in a count whose mean is a given function of the unknown."""

from __future__ import annotations

from sympy import Add, And, Expr, Ne

from symrisk.algebra.factoring import factors_of
from symrisk.inference.independence import combination
from symrisk.inference.unbiased.inversion import NoneFound
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation
from symrisk.steps import Expectation, Step, say

_HIGHEST_DEGREE = 4


def as_polynomial(wanted: Expr, count: Expr, context: Context) -> tuple[Expr, tuple[Step, ...]]:
    """Its weights come from writing ``wanted`` in the moments of ``count``. Raises ``NoneFound``."""
    moments: list[Step] = []
    for degree in range(1, _HIGHEST_DEGREE + 1):
        moments.append(expectation(count**degree, context))
        inside = context.given(*(moment.conditions for moment in moments))
        weights = combination(wanted, [moment.value for moment in moments], context.problem.unknown, inside.domain)
        if weights is not None:
            divisors = (part for weight in weights for part, power in factors_of(weight)[1].items() if power < 0)
            needs = inside.tidy_condition(And(*(Ne(divisor, 0) for divisor in divisors)))
            value = inside.given(needs).tidy(Add(*(weight * count**power for power, weight in enumerate(weights))))
            return value, (Step(Expectation(value), wanted, say("By linearity,"), uses=(*moments,), requires=needs),)
    raise NoneFound
