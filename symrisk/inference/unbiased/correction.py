"""An unbiased estimator from the maximum likelihood one, where its bias can be undone."""

from __future__ import annotations

from sympy import Expr

from symrisk.algebra.cases import is_defined
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.independence import combination
from symrisk.inference.maximum_likelihood import estimate
from symrisk.inference.separation import depends
from symrisk.inference.unbiased.inversion import NoneFound
from symrisk.model.atoms import has_data
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation
from symrisk.steps import Expectation, Step, say


def by_correction(wanted: Expr, context: Context) -> tuple[Expr, tuple[Step, ...]]:
    """If the mean of the maximum likelihood estimator is a known line in ``wanted``, invert that line."""
    unknown = context.problem.unknown
    try:
        fitted = estimate(wanted, context)
        mean = expectation(fitted.value, context)
    except (NoClosedForm, UndefinedError):
        raise NoneFound from None
    needs = fitted.conditions & mean.conditions
    if not is_defined(mean.value) or depends(needs, unknown) or has_data(needs):
        raise NoneFound
    inside = context.given(needs)
    weights = combination(wanted, [mean.value], unknown, inside.domain.interior)
    if weights is None or not all(inside.domain.is_nonzero(weight.as_numer_denom()[1]) for weight in weights):
        raise NoneFound
    value = inside.tidy(weights[0]) + inside.tidy(weights[1]) * fitted.value
    reason = say("The maximum likelihood estimator depends on the data only through it, and is")
    start = Step(fitted.subject, fitted.value, reason)
    corrected = Step(Expectation(value), wanted, say("By linearity,"), requires=needs)
    return value, (start, mean.without_conditions(), corrected)
