"""Bias, and risk under the problem's loss."""

from __future__ import annotations

from sympy import Expr, S

from symrisk.errors import UndefinedError
from symrisk.model.losses import SquaredLoss
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation, variance
from symrisk.steps import Bias, Held, Risk, Step, Terms, say


def loss_of(estimator: Expr, context: Context) -> Expr:
    """The loss incurred, as an expression in the data and the parameters."""
    loss = context.problem.loss or SquaredLoss()
    return loss(context.problem.target, estimator)


def bias(estimator: Expr, context: Context) -> Step:
    target, mean = context.problem.target, expectation(estimator, context)
    value = mean.value if mean.value.is_infinite else context.tidy(mean.value - target)
    through = (Terms(mean.value, -target),)
    return Step(Bias(estimator, target), value, say("Hence"), through, (mean,), otherwise=mean.otherwise)


def risk(estimator: Expr, context: Context) -> Step:
    """The expected loss of ``estimator``, for the context's target and loss."""
    loss = loss_of(estimator, context)
    subject = Risk(estimator, context.problem.target, loss)

    def derive() -> Step:
        if isinstance(context.problem.loss, SquaredLoss | None):
            return _mean_squared_error(estimator, subject, context)
        mean = expectation(loss, context)
        otherwise = S.Infinity if context.problem.loss.is_nonnegative else mean.otherwise
        return Step(
            subject, mean.value, say("The risk is the expected loss:"), (mean.subject,), (mean,), otherwise=otherwise
        )

    return context.once(subject, derive)


def _mean_squared_error(estimator: Expr, subject: Risk, context: Context) -> Step:
    try:
        offset, spread = bias(estimator, context), variance(estimator, context)
    except UndefinedError:
        return Step(subject, S.Infinity, say("{} has no mean, so it has no finite second moment, and", estimator))
    if spread.value.is_infinite:
        return Step(subject, S.Infinity, say("As the variance is infinite,"), uses=(spread,))
    return Step(
        subject,
        context.tidy(spread.value + offset.value**2),
        say("By the bias–variance decomposition,"),
        through=(Terms(spread.subject, offset.subject**2), Terms(spread.value, Held(offset.value) ** 2)),
        uses=(offset, spread),
        otherwise=S.Infinity,
    )
