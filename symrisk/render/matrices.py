"""Prints vectors and matrices, and states a vector model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sympy import (
    Basic,
    Expr,
    Identity,
    ImmutableMatrix,
    MatMul,
    MatrixBase,
    MatrixSymbol,
    Mul,
    OneMatrix,
    Rational,
    S,
    Sum,
    Symbol,
    ilcm,
)
from sympy.matrices.expressions.matexpr import MatrixElement

from symrisk.algebra.lengths import length
from symrisk.algebra.matrices.nodes import Scalar, SquaredNorm
from symrisk.model.data import index_for
from symrisk.model.vectors.data import VectorDraw, VectorMean, VectorSample
from symrisk.model.vectors.families import MultivariateNormal, Regression
from symrisk.model.vectors.notation import is_plain, matrix_names
from symrisk.render.arithmetic import ArithmeticPrinter
from symrisk.render.passage import Display

#: A matrix with more rows than this is shown by its first and last rows.
_MOST_ROWS = 10
_LONG_DIVISOR = 8


class MatrixPrinter(ArithmeticPrinter):
    def __init__(self, symbols_and_sources: Iterable[Basic] = ()) -> None:
        super().__init__()
        self._matrix_names = matrix_names(symbols_and_sources)

    def source_in_words(self, source: Any, end: str) -> list[str | Display]:
        """What follows "Let" for vector data."""
        family, name = source.family, self._print(Symbol(source.name))
        with self.small():
            if isinstance(family, Regression):
                cov = self._print(family.cov)
                errors = rf"has mean $0$ and covariance ${cov}$"
                errors = rf"is $N(0, {cov})$" if isinstance(family, MultivariateNormal) else errors
                rows, columns = map(self._print, family.design.shape)
                shape = rf"${self._print(family.design)}$ is ${rows} \times {columns}$ and " * isinstance(
                    family.design, MatrixSymbol
                )
                words = rf"${name} = {self._print(family.mean)} + \varepsilon$, where {shape}$\varepsilon$ {errors}"
            elif isinstance(source, VectorSample):
                last = self._print(source.size)
                words = rf"${{{name}}}_{{1}}, \dots, {{{name}}}_{{{last}}}$ be independent ${self._print(family)}$"
            else:
                words = rf"${name} \sim {self._print(family)}$"
        named = [matrix for matrix in family.args if matrix in self._matrix_names]
        if not named:
            return [words + end]
        defined = [Display(self._print(one), (("=", self._written_out(one)),), ",") for one in named]
        together = Display(r", \qquad ".join(f"{one.left} = {one.links[0][1]}" for one in defined), end=end)
        defined[-1] = Display(defined[-1].left, defined[-1].links, end)
        return [
            f"{words}{', and' if isinstance(family, Regression) else ', where'}",
            *([together] if together.line() else defined),
        ]

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, Sum) and expr.has(MatrixElement) and any(first == 0 for _, first, _ in expr.limits):
            expr = _counted_from_one(expr)
        return super()._print(expr, **options)

    def _print_MatrixBase(self, expr: MatrixBase) -> str:
        matrix = ImmutableMatrix(expr)
        if matrix in self._matrix_names:
            return self._print(Symbol(self._matrix_names[matrix]))
        return self._written_out(matrix) if (plain := _as_plain(matrix)) is None else self._print(plain)

    _print_ImmutableDenseMatrix = _print_MatrixBase

    def _written_out(self, matrix: ImmutableMatrix) -> str:
        in_line = self._small
        if (shared := _shared_factor(matrix)) is not None:
            with self.small(False):
                return f"{self._factor(shared[0], is_last=False)} {self._written_out(shared[1])}"
        if matrix.rows == 1 and all(one.is_Atom for one in matrix):
            return self.bracketed(", ".join(_abridged(list(map(self._print, matrix)), r"\dots")))
        with self.small():
            if matrix.cols == 1 and (in_line or matrix.rows > _MOST_ROWS or all(one.is_Atom for one in matrix)):
                return self.bracketed(", ".join(_abridged(list(map(self._print, matrix)), r"\dots"))) + r"^{\top}"
        with self.small(all(entry.is_number for entry in matrix)):
            rows = [" & ".join(_abridged(list(map(self._print, row)), r"\cdots")) for row in matrix.tolist()]
        return r"\begin{pmatrix} " + r" \\ ".join(_abridged(rows, r"\vdots")) + r" \end{pmatrix}"

    def _print_MatAdd(self, expr: Basic) -> str:
        terms = sorted(expr.args, key=lambda term: self._print(term).startswith("-"))
        return self._terms(terms)

    def _print_MatMul(self, expr: Basic) -> str:
        scale, matrices = _flattened(expr)
        if len(matrices) == 1 and scale == 1:
            return self._print(matrices[0])
        row = " ".join(map(self._matrix_factor, matrices))
        if scale in (1, -1):
            return row if scale == 1 else f"-{row}"
        sign = "-" if not scale.is_Add and scale.could_extract_minus_sign() else ""
        with self.small(False):  # 1/n Σ would read as 1/(nΣ)
            written = self._factor(-scale if sign else scale, is_last=False)
        return sign + written + (r" \, " if written.endswith("}") or row[0].isdigit() else " ") + row

    def _matrix_factor(self, matrix: Basic) -> str:
        written = self._print(matrix)
        return self.bracketed(written) if matrix.is_MatAdd else written

    def _raised(self, matrix: Basic, mark: str) -> str:
        written = self._print(matrix)
        is_compound = matrix.is_MatAdd or matrix.is_MatMul or "^" in written.rpartition(r"\end")[2]
        if isinstance(matrix, MatrixBase):  # it may be printed as 2I, or with a factor in front
            is_compound |= " " in written and not written.startswith((r"\begin", "(", r"\left("))
        return f"{self.bracketed(written) if is_compound else written}^{{{mark}}}"

    def _print_Transpose(self, expr: Basic) -> str:
        return self._raised(expr.args[0], r"\top")

    def _print_MatPow(self, expr: Basic) -> str:
        return self._raised(expr.args[0], self._print(expr.args[1]))

    _print_Inverse = _print_MatPow

    def _print_Trace(self, expr: Basic) -> str:
        return r"\mathrm{tr}" + self.bracketed(self._print(expr.args[0]))

    def _print_Determinant(self, expr: Basic) -> str:
        return r"\det" + self.bracketed(self._print(expr.args[0]))

    def _print_Identity(self, expr: Basic) -> str:
        return "I"

    def _print_ZeroMatrix(self, expr: Basic) -> str:
        return "0"

    def _print_OneMatrix(self, expr: Basic) -> str:
        rows, columns = expr.shape
        return " ".join([r"\mathbf{1}"] * (rows != 1 or columns == 1) + [r"\mathbf{1}^{\top}"] * (columns != 1))

    def _print_MatrixElement(self, expr: Basic) -> str:
        matrix, *places = expr.args
        with self.small():
            numbers = [self._print(place + 1) for place, size in zip(places, matrix.shape, strict=True) if size != 1]
            written = self._print(matrix)
        if not numbers:
            return written
        is_letter = matrix.is_symbol and ("_" not in written or isinstance(matrix, VectorMean))
        wrapped = f"({written})" if isinstance(matrix, VectorDraw) else f"[{written}]"
        wrapped = wrapped if not is_letter else f"{{{written}}}" if "_" in written or "^" in written else written
        return f"{wrapped}_{{{', '.join(numbers)}}}"

    def _print_hyper(self, expr: Basic, exp: str | None = None) -> str:
        with self.small():
            parts = [", ".join(map(self._print, group)) for group in (expr.ap, expr.bq)]
        inside = self.bracketed("; ".join([*parts, self._print(expr.argument)]))
        return rf"\,{{}}_{{{len(expr.ap)}}}F_{{{len(expr.bq)}}}{inside}" + (f"^{{{exp}}}" if exp else "")

    def _factor(self, factor: Any, is_last: bool) -> str:
        return self._matrix_factor(factor) if factor.is_Matrix else super()._factor(factor, is_last)

    def _power(self, base: Any, exponent: Any) -> str:
        if isinstance(base, SquaredNorm):
            norm = self.bracketed(self._print(base.args[0]), r"\lVert", r"\rVert")
            with self.small():
                return norm if exponent == S.Half else f"{norm}^{{{self._print(2 * exponent)}}}"
        if isinstance(base, MatrixElement) and exponent != S.Half:
            with self.small():
                return f"{self._print(base)}^{{{self._print(exponent)}}}"
        return super()._power(base, exponent)

    def _print_SquaredNorm(self, expr: SquaredNorm) -> str:
        return self._power(expr, S.One)

    def _print_Scalar(self, expr: Scalar) -> str:
        return self._matrix_factor(expr.args[0])


def _flattened(product: Basic) -> tuple[Any, list[Basic]]:
    """A product's scalar and its matrices, less identities."""
    scale, matrices = S.One, list[Basic]()
    for factor in product.args:
        plain = _as_plain(factor) if isinstance(factor, MatrixBase) else None
        factor = factor if plain is None else plain
        inner = _flattened(factor) if factor.is_MatMul else (S.One, [factor]) if factor.is_Matrix else (factor, [])
        scale, matrices = Mul(scale, inner[0]), matrices + inner[1]
    return scale, [matrix for matrix in matrices if not matrix.is_Identity] or matrices[:1]


def _as_plain(matrix: ImmutableMatrix) -> Basic | None:
    if matrix.is_zero_matrix or matrix.shape == (1, 1):
        return matrix[0, 0]
    if not is_plain(matrix):
        return None
    return MatMul(matrix[0, 0], OneMatrix(matrix.rows, 1) if matrix.cols == 1 else Identity(matrix.rows))


def _shared_factor(matrix: ImmutableMatrix) -> tuple[Expr, ImmutableMatrix] | None:
    """A long divisor of every entry, such as a determinant, with what else they share; and the rest."""
    first, *others = [entry for entry in matrix if entry != 0] or [S.Zero]
    divisors = [one for one in Mul.make_args(first) if one.is_Pow and one.base.is_Add and one.exp.is_negative]
    if not others or len(divisors) != 1 or not divisors[0].exp.is_Integer or length(divisors[0]) < _LONG_DIVISOR:
        return None
    (base, exponent), rests = divisors[0].args, {S.Zero: S.Zero}
    for entry in (first, *others):
        powers = (one for one in Mul.make_args(entry) if one.is_Pow and one.exp == exponent)
        signs = ((one, sign) for one in powers for sign in (1, -1) if (one.base - sign * base).expand() == 0)
        if (found := next(signs, None)) is None:
            return None
        rests[entry] = entry / found[0] * S(found[1]) ** exponent
    common = Mul(*set.intersection(*({*Mul.make_args(rests[entry])} for entry in (first, *others))))
    common *= Rational(
        1, ilcm(1, *((rests[entry] / common).as_coeff_Mul(rational=True)[0].q for entry in (first, *others)))
    )
    return common * divisors[0], matrix.applyfunc(lambda entry: rests[entry] / common)


def _abridged(parts: list[str], dots: str) -> list[str]:
    return parts if len(parts) <= _MOST_ROWS else [*parts[:3], dots, parts[-1]]


def _counted_from_one(total: Sum) -> Sum:
    """sympy counts entries from 0, with an index of its own making."""
    term, limits = total.function, []
    for index, first, last in total.limits:
        new = index_for(term, last)
        term = term.xreplace({index: new - 1})
        limits.append((new, first + 1, last + 1))
    return Sum(term, *limits)
