"""Observations, samples and their named statistics."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn, Self

from sympy import Basic, Dummy, Expr, Ge, Gt, Indexed, IndexedBase, Le, Product, S, Sum, Symbol, sqrt
from sympy.logic.boolalg import Boolean

from symrisk.algebra.rewriting import compared
from symrisk.errors import ModelError
from symrisk.model.atoms import DataSymbol, has_data
from symrisk.model.families import Family, Improper, as_family
from symrisk.model.inputs import as_expression, as_symbol
from symrisk.model.sealing import sealed_under

Transform = Callable[[Expr], Any]


class Index(Symbol):
    """The index of a sum that symrisk wrote. It equals no symbol of the user's."""


def index_for(*exprs: Basic) -> Index:
    """An index whose name none of ``exprs`` uses."""
    taken = {symbol.name for expr in exprs for symbol in expr.atoms(Symbol)}
    names = (*"ijklr", *(f"i_{number}" for number in range(1, len(taken) + 2)))
    return Index(next(name for name in names if name not in taken), integer=True, positive=True)


class Observation(DataSymbol):
    """One draw from ``family``, itself a sympy expression."""

    size = S.One
    index = None
    is_iid = True

    def __new__(cls, name: str, family: Any) -> Any:
        family = _law(name, family)
        return family.observation(name) if family.is_vector else cls._holding(name, family)

    @property
    def source(self) -> Observation:
        return self

    @property
    def family(self) -> Family:
        return self.held[0]

    def __getitem__(self, index: Any) -> NoReturn:
        raise ModelError(f"{self} is a single observation: write {self} itself, or use Sample for several draws.")

    _iterable = False


class SampleLabel(DataSymbol):
    """Holds a sample's family, its size and, if the draws differ, their index."""

    @property
    def source(self) -> Sample:
        return Sample._labelled(self)

    def _size_symbols(self) -> set[Basic]:
        return set().union(*(size.free_symbols for size in (self.held[1], *self.held[0].sizes))) - set(self.held[2:])

    def _validate(self) -> None:
        size = self.held[1]
        if size.is_integer is False or size.is_positive is False:
            raise ModelError(f"The size of the sample {self.name} must be a positive integer or a symbol, not {size}.")


class Sample(IndexedBase):
    """``n`` independent draws ``X[1]``, ..., ``X[n]``. With ``index=i``, the family may depend on the draw's number."""

    _iterable = False
    _op_priority = 100.0

    def __new__(cls, name: str, family: Any, n: Any, *, index: Any = None) -> Any:
        family, size = _law(name, family), as_expression(n, "the sample size")
        varies = () if index is None or as_symbol(index, "the index") not in family.free_symbols else (index,)
        if family.is_vector:
            return family.sample(name, size, *varies)
        return cls._labelled(SampleLabel._holding(name, family, size, *varies))

    @classmethod
    @lru_cache(maxsize=512)
    def _labelled(cls, label: Basic) -> Any:
        return IndexedBase.__new__(cls if isinstance(label, SampleLabel) else IndexedBase, label)

    @property
    def func(self) -> Callable[[Basic], Self]:
        return Sample._labelled

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Sample._labelled, self.args

    @property
    def family(self) -> Family:
        return self.label.held[0]

    @property
    def size(self) -> Expr:
        return self.label.held[1]

    @property
    def index(self) -> Symbol | None:
        return self.label.held[2] if len(self.label.held) > 2 else None

    @property
    def is_iid(self) -> bool:
        return self.index is None

    def family_of(self, position: Expr) -> Family:
        """The law of ``X[position]``."""
        return self.family if self.index is None else self.family.xreplace({self.index: position})

    def __getitem__(self, position: Any, **options: Any) -> Indexed:
        if isinstance(position, slice | tuple):
            raise ModelError(f"Pick one draw, as {self}[1]. For part of the sample write Sum({self}[i], (i, 1, m)).")
        position = as_expression(position, "the number of a draw")
        if position == 0:  # also how sum(X) and a for loop begin
            raise ModelError(
                f"There is no {self}[0]: the draws are {self}[1] to {self}[{self.size}]. "
                f"Python cannot loop over a sample either: write {self}.sum(), not sum({self})."
            )
        require_position(position, self, f"{self}[{position}]")
        return Indexed(self, position)

    def sum(self, function: Transform | None = None) -> Expr:
        """The sum of the draws, or of ``function`` of each."""
        return Sum(*self._each(function))

    def prod(self, function: Transform | None = None) -> Expr:
        """The product of the draws, or of ``function`` of each."""
        return Product(*self._each(function))

    def mean(self, function: Transform | None = None) -> Expr:
        """The mean of the draws, or of ``function`` of each."""
        return SampleMean._holding(f"{self.name}bar", self) if function is None else self.sum(function) / self.size

    def var(self, *, ddof: Any = 1) -> Expr:
        """The sum of squared deviations from the mean, divided by n − ``ddof``."""
        return SampleVariance._holding(f"{self.name}_var", self, as_expression(ddof, "ddof"))

    def std(self, *, ddof: Any = 1) -> Expr:
        """The square root of ``var``."""
        return sqrt(self.var(ddof=ddof))

    def order(self, k: Any) -> Expr:
        """The ``k``-th smallest draw."""
        return OrderStatistic._holding(f"{self.name}_order", self, as_expression(k, "the rank"))

    def min(self) -> Expr:
        return self.order(1)

    def max(self) -> Expr:
        return self.order(self.size)

    def median(self) -> Expr:
        """The middle draw; at an even size, the midpoint of the middle two."""
        return Median._holding(f"{self.name}_median", self)

    def _each(self, function: Transform | None) -> tuple[Expr, tuple[Symbol, int, Expr]]:
        if function is not None and not callable(function):
            raise ModelError(f"Give a function of one draw, as in {self}.sum(lambda x: x**2), not {function}.")
        draw = Indexed(self, Dummy(integer=True))
        try:
            term = draw if function is None else as_expression(function(draw), "the function's result")
        except TypeError as error:
            raise ModelError(
                f"The function of a draw failed on a symbol ({error}). "
                "Build it from sympy's functions: log, exp, Abs, Max, and Piecewise in place of if."
            ) from None
        term = sealed_under(term, draw.indices[0])
        index = index_for(term, self.size, self.family if self.index is None else self.family_of(draw.indices[0]))
        return term.xreplace({draw.indices[0]: index}), (index, 1, self.size)

    def _refuse(self, *operands: Any) -> NoReturn:
        raise whole_sample_error(self)

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse
    __pow__ = __rpow__ = __neg__ = __abs__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


class Statistic(DataSymbol):
    """A named function of a whole sample."""

    @property
    def source(self) -> Sample:
        return self.held[0]

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        """What must hold for it to be defined."""
        return ()


class SampleMean(Statistic):
    def definition(self) -> Expr:
        return self.source.sum() / self.source.size

    def _latex(self, printer: Any) -> str:
        return rf"\bar{{{printer._print(Symbol(self.source.name))}}}"


class SampleVariance(Statistic):
    @property
    def ddof(self) -> Expr:
        return self.held[1]

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return (compared(Gt, self.source.size, self.ddof),)

    def definition(self) -> Expr:
        sample = self.source
        return sample.sum(lambda x: (x - sample.mean()) ** 2) / (sample.size - self.ddof)

    def _validate(self) -> None:
        if S.false in self.constraints:
            raise ModelError(f"{self} divides by n - ddof = {self.source.size - self.ddof}. Take a larger sample.")

    def _sympystr(self, printer: Any) -> str:
        return f"{self.source.name}.var(ddof={printer._print(self.ddof)})"

    def _latex(self, printer: Any) -> str:
        name = printer._print(Symbol(self.source.name))
        return (
            f"{{S_{{{name}}}^2}}"
            if self.ddof == 1
            else f"{{S_{{{name}, {printer._print(self.source.size - self.ddof)}}}^2}}"
        )


class OrderStatistic(Statistic):
    @property
    def rank(self) -> Expr:
        return self.held[1]

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return compared(Ge, self.rank, 1), compared(Le, self.rank, self.source.size)

    def _validate(self) -> None:
        require_position(self.rank, self.source, f"{self.source}.order({self.rank})")

    def _sympystr(self, printer: Any) -> str:
        call = "min()" if self.rank == 1 else "max()" if self.rank == self.source.size else f"order({self.rank})"
        return f"{self.source.name}.{call}"

    def _latex(self, printer: Any) -> str:
        return f"{{{printer._print(Symbol(self.source.name))}}}_{{({printer._print(self.rank)})}}"


class Median(Statistic):
    def definition(self) -> Expr | None:
        """The median in order statistics, if the parity of the size is known."""
        sample = self.source
        if sample.size.is_odd:
            return sample.order((sample.size + 1) / 2)
        if sample.size.is_even:
            return (sample.order(sample.size / 2) + sample.order(sample.size / 2 + 1)) / 2
        return None

    def _sympystr(self, printer: Any) -> str:
        return f"{self.source.name}.median()"

    def _latex(self, printer: Any) -> str:
        return rf"\mathrm{{med}}({printer._print(Symbol(self.source.name))})"


def degree_in_data(expr: Basic) -> int:
    if not has_data(expr):
        return 0
    if expr.is_Add:
        return max(map(degree_in_data, expr.args))
    if expr.is_Mul:
        return sum(map(degree_in_data, expr.args))
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return int(expr.exp) * degree_in_data(expr.base)
    return degree_in_data(expr.function) if isinstance(expr, Sum) else 2 if isinstance(expr, SampleVariance) else 1


def require_position(position: Expr, sample: Any, written: str) -> None:
    if position.is_integer is False or position.is_positive is False or compared(Gt, position, sample.size) is S.true:
        raise ModelError(f"There is no {written}: the draws are numbered from 1 to {sample.size}.")


def whole_sample_error(sample: Any) -> ModelError:
    name = sample.name
    return ModelError(
        f"{name} is a whole sample, not a number. Use a statistic such as {name}.sum(), {name}.mean(), {name}.max() "
        f"or {name}.sum(lambda x: x**2), or one draw such as {name}[1]."
    )


def _law(name: Any, family: Any) -> Any:
    if not isinstance(name, str) or not name.strip():
        raise ModelError(f'The first argument is a name, as in Sample("X", Bernoulli(p), n), not {name!r}.')
    family = as_family(family, f"the law of {name}")
    if isinstance(family, Improper):
        raise ModelError(
            f"{name} cannot be drawn from an improper density. Use Continuous or Discrete; Improper is for priors."
        )
    return family
