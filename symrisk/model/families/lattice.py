"""The law of a count that has been rescaled, such as a sample proportion."""

from __future__ import annotations

from typing import Any, NoReturn

from sympy import Dummy, Expr, ImageSet, Lambda, Set, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError
from symrisk.model.families.base import Family
from symrisk.model.inputs import as_expression


class Lattice(Family):
    """The law of ``offset + step·K``, where K has the law ``counts`` and ``step`` is not zero."""

    is_discrete = True
    is_continuous = False

    @property
    def counts(self) -> Family:
        return self.args[0]

    @property
    def step(self) -> Expr:
        return self.args[1]

    @property
    def offset(self) -> Expr:
        return self.args[2]

    @property
    def support(self) -> Set:
        k = Symbol("k", integer=True) if not self.has(Symbol("k", integer=True)) else Dummy("k", integer=True)
        return ImageSet(Lambda(k, self.offset + self.step * k), self.counts.support)

    @property
    def ends(self) -> tuple[Expr, Expr]:
        direction = -1 if self._is_reflected else 1
        ends = [direction * end if end.is_infinite else self.offset + self.step * end for end in self.counts.ends]
        low, high = ends[::direction]
        return low, high

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return self.counts.constraints

    def formula(self, x: Expr) -> Expr:
        return self.counts.formula(self._count(x))

    def density(self, x: Any) -> Expr:
        return self.counts.density(self._count(x))

    def cdf(self, x: Any) -> Expr:
        below = self.counts.cdf(self._count(x))
        return 1 - below + self.density(x) if self._is_reflected else below

    def pieces(self, x: Symbol) -> NoReturn:
        raise ModelError(f"{self} is not a law on the integers. Draw from {self.counts}, and rescale the draw.")

    @property
    def _is_reflected(self) -> bool:
        return bool(self.step.could_extract_minus_sign())

    def _count(self, x: Any) -> Expr:
        return ((as_expression(x, "the point") - self.offset) / self.step).expand()

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.offset + self.step * Symbol(printer._print(self.counts)))

    def _latex(self, printer: Any) -> str:
        scaled = "" if self.step == 1 else "-" if self.step == -1 else rf"{printer.parenthesize(self.step, 45)}\,"
        shift = "" if self.offset == 0 else printer._print(self.offset) + ("" if self._is_reflected else " + ")
        return shift + scaled + printer._print(self.counts)
