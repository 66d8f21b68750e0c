"""The few matrix notations that sympy lacks. Each turns into numbers once its matrices are explicit."""

from __future__ import annotations

from typing import Any

from sympy import (
    Add,
    Basic,
    Expr,
    ImmutableMatrix,
    KroneckerDelta,
    MatrixBase,
    MatrixExpr,
    MatrixSymbol,
    S,
    Symbol,
    Trace,
)
from sympy.core.symbol import Str
from sympy.matrices.exceptions import NonInvertibleMatrixError, ShapeError
from sympy.matrices.expressions.determinant import Determinant
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.errors import ModelError


class Named(MatrixExpr):
    """An explicit matrix that a solution writes as one letter."""

    def __new__(cls, name: str | Str, matrix: Basic) -> Named:
        return Basic.__new__(cls, Str(name) if isinstance(name, str) else name, matrix)

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[1].shape

    def _entry(self, i: Expr, j: Expr, **hints: Any) -> Expr:
        return self.args[1][i, j]

    def doit(self, **hints: Any) -> Basic:
        return self.args[1]

    def _sympystr(self, printer: Any) -> str:
        return self.args[0].name

    def _latex(self, printer: Any) -> str:
        return printer._print(Symbol(self.args[0].name))


class AsMatrix(MatrixExpr):
    """``AsMatrix(notation, rows, cols)``: a notation such as Var(X), in a place where order matters."""

    def __new__(cls, notation: Basic, rows: Expr, cols: Expr) -> AsMatrix:
        return Basic.__new__(cls, notation, S(rows), S(cols))

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[1], self.args[2]

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.args[0])

    _latex = _sympystr


class Unit(MatrixExpr):
    """``Unit(d, k)`` is the column of length d whose entry k, counted from 0, is 1 and whose others are 0."""

    def __new__(cls, length: Expr, place: Expr) -> Unit:
        return Basic.__new__(cls, S(length), S(place))

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[0], S.One

    def _entry(self, i: Expr, j: Expr, **hints: Any) -> Expr:
        return KroneckerDelta(i, self.args[1])

    def _sympystr(self, printer: Any) -> str:
        return f"e_{printer._print(self.args[1] + 1)}"

    def _latex(self, printer: Any) -> str:
        return f"e_{{{printer._print(self.args[1] + 1)}}}"


class Diagonal(MatrixExpr):
    """The diagonal matrix with the entries of a column."""

    def __new__(cls, column: Basic) -> Diagonal:
        return Basic.__new__(cls, column)

    @property
    def shape(self) -> tuple[Expr, Expr]:
        return self.args[0].shape[0], self.args[0].shape[0]

    def _entry(self, i: Expr, j: Expr, **hints: Any) -> Expr:
        return KroneckerDelta(i, j) * self.args[0][i, 0]

    def _sympystr(self, printer: Any) -> str:
        return f"diag({printer._print(self.args[0])})"

    def _latex(self, printer: Any) -> str:
        return rf"\mathrm{{diag}}\left({printer._print(self.args[0])}\right)"


class _OfMatrix(Expr):
    """A number read from a matrix."""

    is_commutative = True
    is_number = False
    is_real = True
    _template: str

    def __new__(cls, matrix: Basic) -> Any:
        if is_explicit(matrix) and not matrix.has(Named):
            return cls._of(explicit(matrix))
        return Expr.__new__(cls, matrix)

    @staticmethod
    def _of(matrix: ImmutableMatrix) -> Expr:
        raise NotImplementedError

    def doit(self, **hints: Any) -> Expr:
        return self._of(explicit(self.args[0])) if is_explicit(self.args[0]) else self

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        """For sympy's own printer, which shows a value in a notebook."""
        own = getattr(printer, f"_print_{type(self).__name__}", None)
        written = own(self) if own else self._template.replace("#", printer._print(self.args[0]))
        return written if exp is None else rf"\left({written}\right)^{{{exp}}}"

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        return None if self.has(symbol) else S.Zero


class SquaredNorm(_OfMatrix):
    """‖v‖² of a column."""

    is_nonnegative = True
    _template = r"\left\lVert # \right\rVert^{2}"

    @staticmethod
    def _of(matrix: ImmutableMatrix) -> Expr:
        return Add(*(entry**2 for entry in matrix))


class Scalar(_OfMatrix):
    """The only entry of a 1 × 1 product such as μᵀAμ."""

    _template = r"\left(#\right)"

    @staticmethod
    def _of(matrix: ImmutableMatrix) -> Expr:
        return matrix[0, 0]


def is_explicit(matrix: Basic) -> bool:
    """Whether the matrix expression is made of explicit matrices alone."""
    if isinstance(matrix, MatrixBase) or not matrix.is_Matrix:
        return True
    sized = all(S(size).is_Integer for size in matrix.shape)
    return sized and not isinstance(matrix, MatrixSymbol | AsMatrix) and all(map(is_explicit, matrix.args))


def explicit(matrix: Basic) -> ImmutableMatrix:
    """The entries of a matrix expression whose sizes are numbers."""
    if isinstance(matrix, MatrixBase):
        return ImmutableMatrix(matrix)
    if not matrix.is_Matrix:
        return ImmutableMatrix([[matrix]])  # sympy turns some 1 × 1 products into numbers
    if isinstance(matrix, Named):
        return matrix.args[1]
    if isinstance(matrix, Diagonal):
        return ImmutableMatrix.diag(*explicit(matrix.args[0]))
    if not any(arg.is_Matrix for arg in matrix.args):
        return matrix.as_explicit()
    parts = [explicit(arg) if arg.is_Matrix else arg for arg in matrix.args]
    try:
        return ImmutableMatrix(matrix.func(*parts).doit(deep=False).as_explicit())
    except NonInvertibleMatrixError:
        raise ModelError(f"The matrix {parts[0]} has no inverse. A design needs independent columns.") from None
    except ShapeError:
        raise ModelError(f"The sizes of the matrices in {matrix} do not fit together.") from None


def worked_out(expr: Basic) -> Basic:
    """``expr`` with all arithmetic on explicit matrices carried out."""
    if not expr.args or isinstance(expr, MatrixSymbol) or not expr.has(MatrixExpr):
        return expr
    if isinstance(expr, MatrixBase):
        return expr.applyfunc(worked_out)
    expr = expr.func(*map(worked_out, expr.args))
    if getattr(expr, "is_Matrix", False):
        return explicit(expr) if is_explicit(expr) else expr
    if isinstance(expr, Trace | Determinant | MatrixElement) and isinstance(expr.args[0], MatrixBase):
        return expr.doit()
    return expr
