"""A law of which only some moments are known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Self

from sympy import Basic, Expr, Interval, S, Symbol, Tuple, oo
from sympy.logic.boolalg import Boolean

from symrisk.errors import ModelError, NoClosedForm
from symrisk.model.families.base import POSITIVE, Family, Parameter
from symrisk.model.families.conventions import variance_constraints
from symrisk.model.inputs import as_expression


class AnyDistribution(Family):
    """Any law with this mean, variance and central moments. A moment that is needed and not given appears as μₖ."""

    mean = Parameter()
    var = Parameter(POSITIVE)
    support = Interval(-oo, oo)
    ends = (-oo, oo)
    is_discrete = False
    is_continuous = False

    def __new__(cls, *, mean: Any, var: Any, central_moments: Mapping[int, Any] | None = None) -> Self:
        given = []
        for order, moment in (central_moments or {}).items():
            order = as_expression(order, "the order of a moment")
            if not order.is_Integer or order < 3:
                raise ModelError(
                    f"central_moments takes the orders 3, 4, ..., not {order}. Use mean= and var= below that."
                )
            given.append(Tuple(order, as_expression(moment, f"the central moment of order {order}")))
        given.sort(key=lambda pair: pair[0])
        return cls._from_args(as_expression(mean, "the mean"), as_expression(var, "the variance"), *given)

    @property
    def given_moments(self) -> dict[int, Expr]:
        return {0: S.One, 1: S.Zero, 2: self.var} | {int(order): moment for order, moment in self.args[2:]}

    def central_moment(self, order: int) -> Expr:
        return self.given_moments.get(order, Symbol(f"mu_{order}"))

    def formula(self, x: Expr) -> NoReturn:
        raise NoClosedForm(
            "AnyDistribution states only moments, which settle polynomials in the data and nothing else. "
            "Name a family for this question."
        )

    def cdf_formula(self, x: Expr) -> NoReturn:
        self.formula(x)

    def spelling(self) -> Sequence[tuple[str | None, Basic]]:
        return [("mean", self.mean), ("var", self.var)]

    _joint_constraints_in_words = "a central moment of order 2k is at least the k-th power of the variance"

    def _joint_constraints(self) -> tuple[Boolean, ...]:
        even = (moment >= self.var ** (order / 2) for order, moment in self.args[2:] if order.is_even)
        return (*variance_constraints(self.var), *even)

    def _sympystr(self, printer: Any) -> str:
        higher = f", central_moments={printer._print(dict(self.args[2:]))})" if self.args[2:] else ")"
        return super()._sympystr(printer)[:-1] + higher
