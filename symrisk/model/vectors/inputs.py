"""Reads the vectors and matrices that the user passes in."""

from __future__ import annotations

from typing import Any

from sympy import Basic, Expr, Identity, ImmutableMatrix, MatMul, MatrixBase, MatrixExpr, MatrixSymbol, Tuple

from symrisk.algebra.matrices.nodes import explicit, is_explicit
from symrisk.errors import ModelError
from symrisk.model.inputs import as_expression, as_sympy

#: A multiple of the identity with more rows than this is not stored entry by entry.
_LARGEST_WRITTEN_OUT = 30


def as_matrix(value: Any, role: str) -> MatrixExpr:
    """A matrix, from sympy's or from nested lists, an array or a data frame. A flat list is a column."""
    if isinstance(value, MatrixBase) and value.rows > _LARGEST_WRITTEN_OUT and (scale := _identity_scale(value)):
        return MatMul(as_expression(scale, role), Identity(value.rows))
    rows = plain_list(value)
    if isinstance(rows, list):
        table = [row if isinstance(row, list) else [row] for row in rows]
        if not table or not table[0] or any(len(row) != len(table[0]) for row in table):
            raise ModelError(f"The rows of {role} must be of one length, and not empty.")
        entries = [[as_expression(entry, f"an entry of {role}") for entry in row] for row in table]
        if any(entry.is_Matrix for row in entries for entry in row):
            raise ModelError(f"The entries of {role} must be numbers or symbols, not matrices.")
        return ImmutableMatrix(entries)
    matrix = as_sympy(value, role)
    if not isinstance(matrix, MatrixExpr):
        raise ModelError(f"A Matrix, a list or a MatrixSymbol is needed for {role}, not {matrix}.")
    if 0 in matrix.shape:
        raise ModelError(f"An empty matrix cannot be {role}.")
    return matrix


def as_column(value: Any, role: str) -> MatrixExpr:
    matrix = as_matrix(value, role)
    if matrix.shape[1] != 1 and matrix.shape[0] != 1:
        raise ModelError(f"A vector is needed for {role}, not a {size_of(matrix)} matrix.")
    return matrix if matrix.shape[1] == 1 else matrix.T


def settled(matrix: MatrixExpr) -> MatrixExpr:
    """The explicit matrix that an expression in explicit matrices stands for; any other as it is."""
    return explicit(matrix) if matrix.has(ImmutableMatrix) and is_explicit(matrix) else matrix


def plain_list(value: Any) -> Any:
    """Nested lists for what is a table or a sequence, and anything else as it is."""
    if isinstance(value, list | tuple | range | Tuple):
        return [list(item) if isinstance(item, MatrixBase) else plain_list(item) for item in value]
    if isinstance(value, Basic | MatrixBase):
        return value
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    return value.tolist() if hasattr(value, "tolist") else value


def size_of(matrix: MatrixExpr) -> str:
    return f"{matrix.shape[0]} × {matrix.shape[1]}"


def dimensions(expr: Basic) -> set[Expr]:
    """The numbers of rows and columns of the matrix symbols in ``expr``, which sympy does not count as free."""
    return {size for symbol in expr.atoms(MatrixSymbol, Identity) for size in symbol.shape if not size.is_number}


def _identity_scale(matrix: MatrixBase) -> Expr | None:
    entries = matrix.todok()
    is_multiple = matrix.is_square and entries == {(row, row): matrix[0, 0] for row in range(matrix.rows)}
    return matrix[0, 0] if is_multiple else None
