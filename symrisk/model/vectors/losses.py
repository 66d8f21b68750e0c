"""The user's own loss for a vector."""

from __future__ import annotations

from sympy import Expr, MatrixSymbol, Symbol

from symrisk.algebra.matrices.nodes import Scalar
from symrisk.errors import ModelError
from symrisk.model.atoms import substitute
from symrisk.model.losses import Loss, SquaredLoss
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


def require_loss_for(target: Expr, loss: Loss | None) -> None:
    if target.is_Matrix and not isinstance(loss, SquaredLoss | MatrixLoss | None):
        raise ModelError(
            f"The target is a vector, and {loss.words} is for numbers. Use SquaredLoss(), or a Lambda((t, a), ...) "
            "in two MatrixSymbols, such as Lambda((t, a), (a - t).T*Q*(a - t))."
        )
