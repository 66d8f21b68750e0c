"""Losses for a vector."""

from __future__ import annotations

from sympy import Expr, MatAdd, MatMul, MatrixSymbol, S, Symbol

from symrisk.algebra.matrices.nodes import Scalar, SquaredNorm
from symrisk.errors import ModelError, NoClosedForm
from symrisk.model.atoms import substitute
from symrisk.model.losses import KLLoss, Loss, SquaredLoss
from symrisk.model.problem import Problem
from symrisk.model.vectors.inputs import size_of


class MatrixLoss(Loss):
    """A ``Lambda((theta, action), ...)`` whose two variables are matrix symbols."""

    is_nonnegative = False

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        variables, formula = self.args[0].args
        if isinstance(action, Symbol):  # a letter for the action, as when the loss itself is written down
            action = MatrixSymbol(action.name, *variables[1].shape)
        if any(
            getattr(value, "shape", None) != one.shape for one, value in zip(variables, (theta, action), strict=True)
        ):
            raise ModelError(
                f"The loss takes two {size_of(variables[0])} matrices. Give the target and the estimator that shape."
            )
        value = substitute(formula, dict(zip(variables, (theta, action), strict=True)))
        if value.is_Matrix and value.shape != (1, 1):
            raise ModelError(f"A loss must be a number, not a {size_of(value)} matrix. Write it as (a - t).T*(a - t).")
        return Scalar(value) if value.is_Matrix else value


def loss_incurred(action: Expr, problem: Problem) -> Expr:
    """The loss of ``action``, with a squared error kept in matrix notation."""
    target = S(problem.target)
    if isinstance(problem.loss, KLLoss):
        raise NoClosedForm("Kullback–Leibler loss is not covered for vector data. Write the loss as a Lambda.")
    if not isinstance(problem.loss, SquaredLoss | None):
        return problem.loss(target, action)
    if action.is_Matrix and target.is_Matrix:
        return SquaredNorm(MatAdd(action, MatMul(-1, target)))
    first, second = (Scalar(one) if one.is_Matrix else one for one in (action, target))
    return (first - second) ** 2


def require_loss_for(target: Expr, loss: Loss | None) -> None:
    if target.is_Matrix and not isinstance(loss, SquaredLoss | MatrixLoss | None):
        raise ModelError(
            f"The target is a vector, and {loss.words} is for numbers. Use SquaredLoss(), or a Lambda((t, a), ...) "
            "in two MatrixSymbols, such as Lambda((t, a), (a - t).T*Q*(a - t))."
        )
