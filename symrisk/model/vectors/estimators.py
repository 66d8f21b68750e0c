"""The linear model, and the estimators that textbooks know by name. Each is a plain expression in the data."""

from __future__ import annotations

from typing import Any

from sympy import (
    Expr,
    Identity,
    ImmutableMatrix,
    Inverse,
    MatAdd,
    MatMul,
    MatrixBase,
    MatrixExpr,
    Max,
    S,
    Transpose,
    factor,
)

from symrisk.algebra.matrices.nodes import Diagonal, SquaredNorm
from symrisk.errors import ModelError
from symrisk.model.data import Observation
from symrisk.model.inputs import as_expression
from symrisk.model.vectors.data import VectorObservation, VectorSample, summary_of
from symrisk.model.vectors.families import AnyRegression, MultivariateNormal, NormalRegression, Regression
from symrisk.model.vectors.inputs import as_column, as_matrix, plain_list, size_of


def LinearModel(name: str, design: Any, beta: Any, *, var: Any, normal: bool = False) -> VectorObservation:
    """The responses Y = design·beta + ε, whose errors have mean zero and, unless ``normal``, no stated law.

    ``var`` is the variance of uncorrelated errors, a vector of their variances, or their covariance matrix.
    """
    design, beta = as_matrix(design, "the design"), as_column(beta, "the coefficients")
    if isinstance(plain_list(var), list) or getattr(var, "is_Matrix", False):
        cov = as_matrix(var, "var")
        if cov.shape[0] != cov.shape[1]:
            scale, column = _scale_and_matrix(as_column(cov, "the variances"))
            cov = MatMul(scale, Diagonal(column)) if scale != 1 else Diagonal(column)
    else:
        cov = MatMul(as_expression(var, "var"), Identity(design.shape[0]))
    return Observation(name, (NormalRegression if normal else AnyRegression)._from_args(design, beta, cov))


def ols(Y: Any) -> MatrixExpr:
    """The least squares estimator (XᵀX)⁻¹XᵀY of a linear model's coefficients."""
    design = regression_of(Y).design
    require_full_rank(design)
    return MatMul(Inverse(MatMul(Transpose(design), design)), Transpose(design), Y)


def ridge(Y: Any, lam: Any) -> MatrixExpr:
    """The ridge estimator (XᵀX + λI)⁻¹XᵀY, which penalises every coefficient."""
    design, lam = regression_of(Y).design, as_expression(lam, "the penalty")
    if lam.is_Matrix or lam.is_negative:
        raise ModelError(f"The penalty must be a number that is not negative, or a symbol, but it is {lam}.")
    if lam == 0:
        return ols(Y)
    penalised = MatAdd(MatMul(Transpose(design), design), MatMul(lam, Identity(design.shape[1])))
    return MatMul(Inverse(penalised), Transpose(design), Y)


def residual_variance(Y: Any) -> Expr:
    """The residual sum of squares of least squares, divided by n − k."""
    design = regression_of(Y).design
    spare = S(design.shape[0] - design.shape[1])
    if spare.is_positive is False:
        raise ModelError(f"A {size_of(design)} design leaves no residuals. It needs more rows than columns.")
    return SquaredNorm(MatAdd(Y, MatMul(-1, design, *ols(Y).args))) / spare


def james_stein(X: Any, *, toward: Any = None, positive_part: bool = False) -> MatrixExpr:
    """(1 − (d − 2)σ²/‖X‖²)X, shrinking to the origin or ``toward`` a vector. Of a sample: with X̄ and σ²/n."""
    if not isinstance(X, VectorObservation | VectorSample) or not isinstance(X.family, MultivariateNormal):
        raise ModelError(f"james_stein takes an Observation or a Sample from a MultivariateNormal, not {X}.")
    variance, shape = _scale_and_matrix(X.family.cov)
    if not isinstance(shape, Identity):
        raise ModelError(f"james_stein needs a covariance of the form sigma**2*eye(d), not {X.family.cov}.")
    centre = None if toward is None else as_column(toward, "the point to shrink toward")
    if centre is not None and centre.shape[0] != X.family.dimension:
        raise ModelError(f"toward= has {centre.shape[0]} entries, but {X} has {X.family.dimension}.")
    offset = summary_of(X) if centre is None else MatAdd(summary_of(X), MatMul(-1, centre))
    kept = 1 - (X.family.dimension - 2) * variance / (X.size * SquaredNorm(offset))
    shrunk = offset if kept == 1 else MatMul(Max(0, kept) if positive_part else kept, offset)
    return shrunk if centre is None else MatAdd(centre, shrunk)


def regression_of(Y: Any) -> Regression:
    if not isinstance(Y, VectorObservation) or not isinstance(Y.family, Regression):
        raise ModelError(f'A linear model is needed, as in LinearModel("Y", design, beta, var=sigma**2), not {Y}.')
    return Y.family


def require_full_rank(design: MatrixExpr) -> None:
    rows, columns = map(S, design.shape)
    if (rows - columns).is_negative or (isinstance(design, MatrixBase) and not _has_full_rank(design)):
        raise ModelError(
            f"The {size_of(design)} design does not have full rank: its columns are linearly dependent, so the "
            "coefficients cannot be told apart. Drop a redundant column, or use ridge."
        )


def _has_full_rank(design: ImmutableMatrix) -> bool:
    gram = (design.T * design).to_DM()
    return bool(factor(gram.domain.to_sympy(gram.charpoly()[-1])) != 0)


def _scale_and_matrix(matrix: MatrixExpr) -> tuple[Expr, MatrixExpr]:
    if isinstance(matrix, MatrixBase):
        is_spherical = matrix.is_square and matrix == matrix[0, 0] * ImmutableMatrix.eye(matrix.rows)
        return (matrix[0, 0], Identity(matrix.rows)) if is_spherical else (S.One, matrix)
    if not matrix.is_MatMul:
        return S.One, matrix
    scale, factors = matrix.as_coeff_matrices()
    return scale, factors[0] if len(factors) == 1 else MatMul(*factors)
