"""Families that the user writes down: a density, a mass function, a table, an improper prior."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

from sympy import Add, Basic, Eq, Expr, FiniteSet, Piecewise, Set, Symbol, Tuple, default_sort_key
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError
from symrisk.model.families.base import VARIABLE, Family, Piece, pieces_over
from symrisk.model.inputs import as_expression, as_set, as_symbol
from symrisk.model.sets import integer_ends


class FormulaFamily(Family):
    """Stores a formula in ``VARIABLE``, and the set on which it holds."""

    @classmethod
    def _written(cls, formula: Any, variable: Any, points: Any) -> Self:
        variable = as_symbol(variable, f"the variable of {cls.__name__}")
        formula = as_expression(formula, f"the formula of {cls.__name__}").xreplace({variable: VARIABLE})
        return cls._from_args(formula, as_set(points, f"the support of {cls.__name__}"))

    @property
    def support(self) -> Set:
        return self.args[1]

    @property
    def free_symbols(self) -> set[Basic]:
        return super().free_symbols - {VARIABLE}

    @property
    def integer_parameters(self) -> tuple[Expr, ...]:
        return integer_ends(self.support) or ()

    def formula(self, x: Expr) -> Expr:
        return self.args[0].xreplace({VARIABLE: x})

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        taken = {str(symbol) for symbol in self.free_symbols}
        variable = Symbol(next(name for name in ("x", "t", "u", "y", "x_0") if name not in taken))
        return [(None, self.formula(variable)), (None, variable), (None, self.support)]

    def _validate(self) -> None:
        pieces_over(self.support, self.formula, VARIABLE)


class Continuous(FormulaFamily):
    """``Continuous(density, x, Interval(a, b))``."""

    def __new__(cls, density: Any, x: Any, support: Any) -> Self:
        return cls._written(density, x, support)


class Improper(FormulaFamily):
    """``Improper(density, theta, a set)``: a prior whose total mass need not be finite."""

    def __new__(cls, density: Any, theta: Any, support: Any) -> Self:
        return cls._written(density, theta, support)


class Discrete(FormulaFamily):
    """``Discrete(pmf, x, a set of integers)`` or ``Discrete({value: probability, ...})``."""

    def __new__(cls, pmf: Any, x: Any = None, support: Any = None) -> Discrete:
        if isinstance(pmf, Mapping) and x is None and support is None:
            rows = [
                Tuple(as_expression(value, "a value"), as_expression(mass, "a probability"))
                for value, mass in pmf.items()
            ]
            return Table._from_args(*rows)
        if x is None or support is None:
            raise ModelError("Write Discrete(pmf, x, a set of integers) or Discrete({value: probability, ...}).")
        return cls._written(pmf, x, support)


class Table(Discrete):
    """Finitely many values, each with its probability."""

    @classmethod
    def _from_args(cls, *args: Basic) -> Self:
        masses: dict[Expr, Expr] = {}
        for value, mass in args:
            masses[value] = masses.get(value, 0) + mass
        return super()._from_args(*(Tuple(value, masses[value]) for value in sorted(masses, key=default_sort_key)))

    @property
    def support(self) -> Set:
        return FiniteSet(*(value for value, _ in self.args))

    @property
    def integer_parameters(self) -> tuple[Expr, ...]:
        return ()

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return tuple(mass >= 0 for _, mass in self.args)

    def formula(self, x: Expr) -> Expr:
        return Piecewise(*((mass, Eq(x, value)) for value, mass in self.args), (0, True))

    def pieces(self, x: Symbol) -> tuple[Piece, ...]:
        return tuple(Piece("point", value, value, mass) for value, mass in self.args)

    def cdf(self, x: Any) -> Expr:
        x = as_expression(x, "the point")
        return Add(*(Piecewise((mass, x >= value), (0, True)) for value, mass in self.args))

    def _validate(self) -> None:
        total = Add(*(mass for _, mass in self.args)).expand()
        if total.is_number and total != 1:
            raise ModelError(f"The probabilities of {self} add up to {total}. Make them add up to 1.")

    def _sympystr(self, printer: Any) -> str:
        return f"Discrete({printer._print(dict(self.args))})"
