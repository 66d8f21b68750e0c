"""Puts the values of matrices and vector data into an expression, before its scalars get theirs."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any

from sympy import (
    Add,
    Basic,
    Expr,
    Float,
    ImmutableMatrix,
    MatPow,
    MatrixBase,
    MatrixExpr,
    MatrixSymbol,
    Mul,
    Product,
    S,
    Sum,
    Tuple,
    hyper,
)

from symrisk.algebra.matrices.nodes import explicit, is_explicit, worked_out
from symrisk.errors import ModelError
from symrisk.model.atoms import data_in, remodel, sources_of
from symrisk.model.inputs import as_sympy
from symrisk.model.vectors.data import Observed, VectorObservation, VectorSample
from symrisk.model.vectors.inputs import as_column, as_matrix, plain_list, size_of


class VectorValues:
    """The user's values for matrix symbols, vectors of symbols and vector data. ``scalars`` holds all the others.

    The sizes of the matrices and the number of draws are added to the scalars.
    """

    def __init__(self, values: Mapping[Any, Any]) -> None:
        given = {key: value for key, value in values.items() if _is_vector_key(key)}
        self.scalars = {key: value for key, value in values.items() if not _is_vector_key(key)}
        self.matrices: dict[Basic, Basic] = {}
        self.data: dict[Basic, Observed] = {}
        self.inexact = any(map(_holds_float, given.values()))
        for key, value in given.items():
            if isinstance(key, VectorObservation | VectorSample):
                self._take_data(key, value)
            elif isinstance(key, MatrixSymbol):
                self.matrices[key] = matrix = _written_out(value, f"the value of {key}", key.shape[1] == 1)
                for size, count in zip(key.shape, matrix.shape, strict=True):
                    self._take_size(size, count, f"{key} is {size_of(key)}, but its value is {size_of(matrix)}.")
            else:
                self._take_entries(as_column(key, "a key"), value)
        for source, observed in self.data.items():
            family = remodel(source.family, self.matrices | self._numbers(source.family))
            if impossible := [vector for vector in observed if family.allows(vector) is S.false]:
                raise ModelError(f"{source.name} ~ {family} cannot take the value {list(impossible[0])}.")

    def put_into(self, expr: Basic) -> Basic:
        if not self.data and not self.matrices:
            return expr
        for source in sources_of(expr):
            if source not in self.data and any(source.name == given.name for given in self.data):
                raise ModelError(
                    f"The data are for another model named {source.name}. Use the one that the expression came from."
                )
        sizes = {size: S(value) for size, value in self.scalars.items() if size in self._size_symbols()}
        observed = {
            datum: datum.xreplace(sizes).at(self.data[datum.source])
            for datum in data_in(expr)
            if datum.source in self.data
        }
        # A matrix is inverted only once it holds numbers, which is far quicker.
        known = {**sizes, **self._numbers(Tuple(*expr.atoms(MatPow))), **self.matrices}
        known |= {datum: value.xreplace(known) for datum, value in observed.items()}
        return worked_out(_with_sums_written_out(remodel(expr, known)))

    def _size_symbols(self) -> set[Basic]:
        sizes = [size for matrix in self.matrices for size in matrix.shape]
        sizes += [size for source in self.data for size in (source.size, source.family.dimension)]
        return set().union(*(size.free_symbols for size in sizes))

    def _numbers(self, expr: Basic) -> dict[Basic, Basic]:
        given = self.scalars.keys() & expr.free_symbols
        return {key: as_sympy(self.scalars[key], f"the value of {key}") for key in given}

    def _take_data(self, source: Any, value: Any) -> None:
        if isinstance(source, VectorSample):
            table = _written_out(value, f"the data of {source}", column=False)
            observed = [table[row, :].T for row in range(table.rows)]
            self._take_size(source.size, table.rows, f"{source} has {source.size} draws, but {table.rows} were given.")
        else:
            observed = [_written_out(value, f"the value of {source}", column=True)]
        length, dimension = observed[0].rows, source.family.dimension
        self._take_size(dimension, length, f"A vector of {source} has {dimension} entries, but {length} were given.")
        self.data[source] = observed

    def _take_entries(self, key: MatrixExpr, value: Any) -> None:
        column = _written_out(value, f"the value of {key}", column=True)
        if not isinstance(key, MatrixBase) or key.shape != column.shape:
            raise ModelError(f"The key {key} must be a MatrixSymbol, or as many symbols as it is given values.")
        self.scalars |= {symbol: entry for symbol, entry in zip(key, column, strict=True) if symbol.is_Symbol}

    def _take_size(self, size: Expr, count: int, mismatch: str) -> None:
        size = S(size).xreplace(self._numbers(S(size)))
        if len(size.free_symbols) == 1 and (line := size.as_poly()) and line.degree() == 1:
            root = (count - line.nth(0)) / line.nth(1)
            if root.is_Integer:
                self.scalars[line.gen], size = root, S(count)
        if size != count and len(size.free_symbols) < 2:
            raise ModelError(mismatch)


def _is_vector_key(key: Any) -> bool:
    return isinstance(key, MatrixExpr | VectorSample | tuple)


def _written_out(value: Any, role: str, column: bool) -> ImmutableMatrix:
    matrix = as_column(value, role) if column else as_matrix(value, role)
    if not is_explicit(matrix):
        raise ModelError(f"Give {role} entry by entry, as a list or a Matrix, not as {matrix}.")
    return explicit(matrix)


def _holds_float(value: Any) -> bool:
    value = plain_list(value)
    if isinstance(value, list):
        return any(map(_holds_float, value))
    if isinstance(value, Basic | MatrixBase):
        return bool(value.has(Float))
    return isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational)


def _with_sums_written_out(expr: Basic) -> Basic:
    """sympy writes (XᵀX)[0, 0] as a sum over entries, which can be carried out once its ends are numbers."""

    def is_over_entries(part: Basic) -> bool:
        if not isinstance(part, Sum | Product) or not part.has(ImmutableMatrix):
            return False
        return all(end.is_Integer for _, *ends in part.limits for end in ends)

    def written_out(part: Sum | Product) -> Expr:
        *inner, (index, first, last) = part.limits
        term = part.func(part.function, *inner) if inner else part.function
        terms = [_with_sums_written_out(term.xreplace({index: S(place)})) for place in range(first, last + 1)]
        return (Add if isinstance(part, Sum) else Mul)(*terms)

    return expr.replace(is_over_entries, written_out)


def with_matrices_worked_out(result: Basic, inexact: bool) -> Basic:
    """The last touch, once the scalars have their values too."""
    result = worked_out(result).replace(lambda part: isinstance(part, hyper) and part.argument == 0, lambda _: S.One)
    in_floats = inexact and isinstance(result, Expr) and not result.free_symbols
    return result.evalf(15) if in_floats else result
