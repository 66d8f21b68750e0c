"""Expectations of functions of a few draws, which factor by independence."""

from __future__ import annotations

from sympy import Add, Expr, Indexed, Mul, S, Symbol, exp, expand_mul

from symrisk.errors import UndefinedError
from symrisk.model.atoms import has_data, substitute
from symrisk.model.data import index_for
from symrisk.probability.context import Context
from symrisk.probability.moments.totals import POSITION, NotPolynomial, draws_in
from symrisk.probability.single import expect_under, variance_under
from symrisk.steps import Step


class DrawMoments:
    """Remembers the one-draw results that it cites. A moment that is never finite gets a symbol, in case it cancels."""

    def __init__(self, context: Context, centres: dict[Expr, Expr] | None = None) -> None:
        self._context = context
        self._centres = centres or {}
        self._joint: dict[Expr, Expr] = {}
        self.index = index_for(*context.problem.symbols)
        self.cited: dict[Expr, Step | UndefinedError] = {}
        self.unbounded: dict[Expr, Symbol] = {}

    def joint(self, expr: Expr) -> Expr:
        """The expectation of a product of functions of one draw each."""
        if expr not in self._joint:
            self._joint[expr] = Mul(*(self._one(part) if has_data(part) else part for part in by_draw(expr)))
        return self._joint[expr]

    def step(self, expr: Expr) -> Step:
        """The step for a function of the one draw at ``POSITION``, or of an observation."""
        return expect_under(*self._as_variable(expr))

    def variance(self, expr: Expr) -> Step:
        return variance_under(*self._as_variable(expr))

    def _one(self, expr: Expr) -> Expr:
        (draw,) = draws_in(expr)
        position = draw.indices[0] if draw.is_Indexed else POSITION
        anchored = expr.xreplace({POSITION: 2 * POSITION - position})
        if anchored not in self.cited:
            try:
                self.cited[anchored] = self.step(anchored)
            except UndefinedError as error:
                self.cited[anchored] = error
        step = self.cited[anchored]
        if isinstance(step, UndefinedError) or step.value.is_infinite:
            return self.unbounded.setdefault(anchored, Symbol(f"_unbounded{len(self.unbounded)}", real=True))
        return at_position(step.value, self.index, position)

    def _as_variable(self, expr: Expr) -> tuple:  # type: ignore[type-arg]
        (draw,) = draws_in(expr)
        source = draw.base if draw.is_Indexed else draw
        family = source.family_of(self.index) if draw.is_Indexed else source.family
        x = self._context.fresh("x y u t", expr, self.index)
        g = substitute(expr, {draw: x - self._centres.get(source, S.Zero)}).xreplace({POSITION: self.index})
        return family, g, x, self._context, Indexed(source, self.index) if draw.is_Indexed else draw


def at_position(value: Expr, index: Symbol, position: Expr) -> Expr:
    """``value`` for the draw at ``position``. Sums over covariates keep their own index."""
    return value.subs(index, position) if index in value.free_symbols else value


def by_draw(expr: Expr) -> list[Expr]:
    """The factors of ``expr``: one for each draw, and one that is not random."""
    groups: dict[frozenset[Expr], Expr] = {}
    for whole in Mul.make_args(expr):
        splits = isinstance(whole, exp) and len(draws_in(whole)) > 1
        for factor in map(exp, Add.make_args(expand_mul(whole.args[0]))) if splits else [whole]:
            if len(draws := draws_in(factor)) > 1:
                raise NotPolynomial
            groups[draws] = groups.get(draws, S.One) * factor
    return list(groups.values())
