"""The expectation, variance and covariance of any statistic: the first rule that applies gives the answer."""

from __future__ import annotations

from sympy import Expr, S

from symrisk.errors import NoClosedForm
from symrisk.model.atoms import has_data
from symrisk.probability.context import Context
from symrisk.probability.moments import polynomial_covariance, polynomial_expectation, polynomial_variance
from symrisk.probability.single import variance_otherwise
from symrisk.steps import Covariance, Expectation, Step, Variance, say


def expectation(statistic: Expr, context: Context) -> Step:
    """E[statistic]: ``oo`` or ``-oo`` if it always diverges. Raises ``UndefinedError`` or ``NoClosedForm``."""

    def derive() -> Step:
        if not has_data(statistic):
            return Step(Expectation(statistic), statistic, say("It does not depend on the data, so"), brief=True)
        if step := polynomial_expectation(statistic, context):
            return step
        raise NoClosedForm(f"No closed form was found for E[{statistic}].", Expectation(statistic))

    return context.once(Expectation(statistic), derive)


def variance(statistic: Expr, context: Context) -> Step:
    def derive() -> Step:
        if not has_data(statistic):
            return Step(Variance(statistic), S.Zero, say("It does not depend on the data, so"), brief=True)
        if step := polynomial_variance(statistic, context):
            return step
        mean, square = expectation(statistic, context), expectation(statistic**2, context)
        value = S.Infinity if square.value.is_infinite else context.tidy(square.value - mean.value**2)
        through = (square.subject - mean.subject**2,)
        return Step(
            Variance(statistic), value, say("Hence"), through, (mean, square), otherwise=variance_otherwise(mean)
        )

    return context.once(Variance(statistic), derive)


def covariance(first: Expr, second: Expr, context: Context) -> Step:
    if step := polynomial_covariance(first, second, context):
        return step
    one, other, both = (expectation(expr, context) for expr in (first, second, first * second))
    value = context.tidy(both.value - one.value * other.value)
    return Step(
        Covariance(first, second),
        value,
        say("Hence"),
        (both.subject - one.subject * other.subject,),
        (one, other, both),
    )
