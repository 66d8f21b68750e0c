"""Vector observations, samples of vectors and their statistics."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NoReturn, Self

from sympy import Basic, Expr, ImmutableMatrix, MatAdd, MatMul, MatrixExpr, MatrixSymbol, S, Symbol, Transpose, sqrt

from symrisk.algebra.matrices.nodes import Scalar, SquaredNorm, worked_out
from symrisk.errors import ModelError
from symrisk.model.atoms import DataSymbol, Datum, data_in
from symrisk.model.data import require_position
from symrisk.model.inputs import as_expression
from symrisk.model.vectors.inputs import as_column

#: The observed vectors of one source: one for an observation, n for a sample.
Observed = list[ImmutableMatrix]


class VectorDatum(Datum, MatrixSymbol):
    """A matrix symbol that carries its model, as ``DataSymbol`` does for a number."""

    _held: tuple[Basic, ...]

    @classmethod
    def holding(cls, name: str, *held: Basic) -> Self:
        atom = MatrixSymbol.__new__(cls, name, *cls._shape_of(*held))
        atom._held = held
        return atom

    @staticmethod
    def _shape_of(*held: Any) -> tuple[Expr, Expr]:
        return held[0].family.dimension, S.One

    @property
    def source(self) -> Any:
        return self._held[0]

    @property
    def held(self) -> tuple[Basic, ...]:
        return self._held

    @property
    def func(self) -> Callable[..., Self]:
        return lambda *args: self  # its shape follows from its model

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self).holding, (self.name, *self._held)

    def remodel(self, change: Callable[[Basic], Basic]) -> Basic:
        held = tuple(map(change, self._held))
        return self if held == self._held else self.holding(self.name, *held)

    def at(self, observed: Observed) -> Basic:
        """Its value for these data."""
        raise NotImplementedError

    def dot(self, other: Any) -> Expr:
        """The inner product with another vector."""
        other = as_column(other, "the other vector")
        if other.shape != self.shape:
            raise ModelError(f"{self} has {self.shape[0]} entries, but {other} has {other.shape[0]}.")
        return SquaredNorm(self) if other == self else Scalar(MatMul(Transpose(other), self))

    def norm(self) -> Expr:
        """The Euclidean length."""
        return sqrt(SquaredNorm(self))

    def __iter__(self) -> Any:
        if not self.shape[0].is_Integer:
            raise ModelError(f"Python cannot loop over the {self.shape[0]} entries of {self}. Use matrix products.")
        return (self[row, column] for row in range(self.shape[0]) for column in range(self.shape[1]))

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, *self._held)

    def _size_symbols(self) -> set[Basic]:
        return set().union(*(size.free_symbols for size in (self.source.size, *self.source.family.sizes)))

    def _eval_subs(self, old: Basic, new: Basic) -> Basic:
        resized = isinstance(old, Symbol) and old in self._size_symbols()
        return self.remodel(lambda part: part._subs(old, new)) if resized else self

    def _xreplace(self, rule: Mapping[Basic, Any]) -> tuple[Basic, bool]:
        if self in rule:
            return rule[self], True
        sizes = {symbol: rule[symbol] for symbol in self._size_symbols() if symbol in rule}
        return (self.remodel(lambda part: part.xreplace(sizes)), True) if sizes else (self, False)

    def _latex(self, printer: Any) -> str:
        return printer._print(Symbol(self.name))


class VectorObservation(VectorDatum):
    """One draw from a vector family."""

    size = S.One
    index = None
    is_iid = True

    @staticmethod
    def _shape_of(*held: Any) -> tuple[Expr, Expr]:
        return held[0].dimension, S.One

    @property
    def source(self) -> VectorObservation:
        return self

    @property
    def family(self) -> Any:
        return self._held[0]

    def at(self, observed: Observed) -> Basic:
        return observed[0]


class VectorMean(VectorDatum):
    def at(self, observed: Observed) -> Basic:
        return sum(observed[1:], observed[0]) / len(observed)

    def _latex(self, printer: Any) -> str:
        return rf"\bar{{{printer._print(Symbol(self.source.name))}}}"


class VectorDraw(VectorDatum):
    @property
    def position(self) -> Expr:
        return self._held[1]

    def at(self, observed: Observed) -> Basic:
        if not self.position.is_Integer or not 1 <= self.position <= len(observed):
            raise ModelError(f"{self} is needed, but {len(observed)} vectors were given.")
        return observed[self.position - 1]

    def _sympystr(self, printer: Any) -> str:
        return f"{self.source.name}[{printer._print(self.position)}]"

    def _latex(self, printer: Any) -> str:
        return f"{{{printer._print(Symbol(self.source.name))}}}_{{{printer._print(self.position)}}}"


class EachDraw(VectorDatum):
    """Stands for the draw in the term of a ``Total``."""

    def _sympystr(self, printer: Any) -> str:
        return f"{self.source.name}[i]"

    def _latex(self, printer: Any) -> str:
        return f"{{{printer._print(Symbol(self.source.name))}}}_{{i}}"


class Total(Datum):
    """The sum over a sample's draws of a term in ``EachDraw``."""

    @property
    def source(self) -> VectorSample:
        return self.held[0]

    @property
    def term(self) -> Expr:
        return self.held[1]

    def term_of(self, draw: Basic) -> Expr:
        return self.term.xreplace({self.source.each: draw})

    def at(self, observed: Observed) -> Basic:
        term = self.term.xreplace({one: one.at(observed) for one in data_in(self.term) - {self.source.each}})
        terms = [worked_out(term.xreplace({self.source.each: draw})) for draw in observed]
        return sum(terms[1:], terms[0])

    def _sympystr(self, printer: Any) -> str:
        return f"{self.source.name}.sum({printer._print(self.term)})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        term = printer._print(self.term)
        term = rf"\left({term}\right)" if self.term.is_Add else term
        written = rf"\sum_{{i=1}}^{{{printer._print(self.source.size)}}} {term}"
        return written if exp is None else rf"\left({written}\right)^{{{exp}}}"


class ScalarTotal(Total, DataSymbol):
    def _size_symbols(self) -> set[Basic]:
        return self.source._size_symbols()


class MatrixTotal(Total, VectorDatum):
    @staticmethod
    def _shape_of(*held: Any) -> tuple[Expr, Expr]:
        return held[1].shape


class VectorSample(DataSymbol):
    """``n`` independent vectors ``X[1]``, ..., ``X[n]`` from one family."""

    index = None
    is_iid = True
    _iterable = False
    _op_priority = 100.0

    @property
    def source(self) -> VectorSample:
        return self

    @property
    def family(self) -> Any:
        return self.held[0]

    @property
    def size(self) -> Expr:
        return self.held[1]

    @property
    def each(self) -> EachDraw:
        return EachDraw.holding(f"{self.name}_i", self)

    def __getitem__(self, position: Any) -> VectorDraw:
        if isinstance(position, slice | tuple):
            raise ModelError(f"Pick one draw, as {self}[1]. Its first entry is {self}[1][0].")
        position = as_expression(position, "the number of a draw")
        require_position(position, self, f"{self}[{position}]")
        if not position.free_symbols <= self.size.free_symbols:
            raise ModelError(f"Number a vector of {self} by an integer. For a sum write {self}.sum(lambda x: ...).")
        return VectorDraw.holding(f"{self.name}_draw", self, position)

    def sum(self, function: Callable[[MatrixExpr], Any] | None = None) -> Expr:
        """The sum of the vectors, or of ``function`` of each, which may be a number or a matrix."""
        if function is None:
            return MatMul(self.size, self.mean())
        if not callable(function):
            raise ModelError(f"Give a function of one draw, as in {self}.sum(lambda x: x*x.T), not {function}.")
        term = as_expression(function(self.each), "the function's result")
        if any(one.source != self or isinstance(one, VectorDraw | Total) for one in data_in(term)):
            raise ModelError(f"The term of a sum over {self} may hold no data but the draw itself and {self}.mean().")
        return (MatrixTotal.holding if term.is_Matrix else ScalarTotal._holding)(f"{self.name}_total", self, term)

    def mean(self, function: Callable[[MatrixExpr], Any] | None = None) -> Expr:
        """The mean of the vectors, or of ``function`` of each."""
        return VectorMean.holding(f"{self.name}bar", self) if function is None else self.sum(function) / self.size

    def var(self, *, ddof: Any = 1) -> Expr:
        """The sample covariance matrix, with divisor n − ``ddof``."""
        divisor = self.size - as_expression(ddof, "ddof")
        if divisor.is_positive is False:
            raise ModelError(f"The sample covariance divides by n - ddof = {divisor}. Take a larger sample.")
        deviation = MatAdd(self.each, MatMul(-1, self.mean()))
        return self.sum(lambda x: MatMul(deviation, Transpose(deviation))) / divisor

    def _size_symbols(self) -> set[Basic]:
        return set().union(*(size.free_symbols for size in (self.size, *self.family.sizes)))

    def _validate(self) -> None:
        if self.size.is_integer is False or self.size.is_positive is False:
            raise ModelError(
                f"The size of the sample {self.name} must be a positive integer or a symbol, not {self.size}."
            )

    def _refuse(self, *operands: Any) -> NoReturn:
        raise ModelError(
            f"{self} is a whole sample of vectors. Use {self}.mean(), {self}.sum() or one draw, {self}[1]."
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse
    __pow__ = __rpow__ = __neg__ = __abs__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    min = max = median = order = prod = std = _refuse


def summary_of(source: Any) -> VectorDatum:
    """The observation itself, or a sample's mean."""
    return source.mean() if isinstance(source, VectorSample) else source
