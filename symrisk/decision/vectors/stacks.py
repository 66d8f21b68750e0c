"""The bias and risk of a vector of statistics of scalar data."""

from __future__ import annotations

from sympy import Add, Expr, S

from symrisk.algebra.matrices.nodes import worked_out
from symrisk.decision import risk as scalars
from symrisk.errors import ModelError
from symrisk.model.losses import SquaredLoss
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation
from symrisk.probability.vectors.stacks import gathered, written_out
from symrisk.steps import Bias, Risk, Step, Terms, say


def bias(estimator: Expr, context: Context) -> Step:
    steps = [scalars.bias(entry, inner) for entry, inner in _entries(estimator, context)]
    return gathered(Bias(estimator, context.problem.target), written_out(estimator).shape, steps)


def risk(estimator: Expr, context: Context) -> Step:
    pairs, problem = _entries(estimator, context), context.problem
    if not isinstance(problem.loss, SquaredLoss | None):
        loss = worked_out(problem.loss(problem.target, estimator))
        mean = expectation(loss, context)
        return Step(
            Risk(estimator, problem.target, loss), mean.value, say("The risk is the expected loss:"), uses=(mean,)
        )
    steps = tuple(scalars.risk(entry, inner) for entry, inner in pairs)
    subject = Risk(estimator, problem.target, Add(*((entry - inner.problem.target) ** 2 for entry, inner in pairs)))
    values = [step.value for step in steps]
    reason = say("The squared length of the error is the sum of the squared errors, so")
    return Step(subject, context.tidy(Add(*values)), reason, (Terms(*values),), steps, otherwise=S.Infinity)


def _entries(estimator: Expr, context: Context) -> list[tuple[Expr, Context]]:
    entries, targets = written_out(estimator), written_out(context.problem.target)
    if entries.shape != targets.shape:
        raise ModelError(
            f"The estimator has {len(entries)} entries and the target {len(targets)}. Give them one shape."
        )
    return [
        (entry, context.but(target=target, loss=SquaredLoss())) for entry, target in zip(entries, targets, strict=True)
    ]
