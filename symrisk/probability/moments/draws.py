"""Expectations of functions of a few draws, which factor by independence."""

from __future__ import annotations

from typing import Any

from sympy import Add, Basic, Dummy, Expr, Indexed, Mul, S, Symbol, exp, expand_mul

from symrisk.algebra.outcome import diverges
from symrisk.errors import UndefinedError
from symrisk.model.atoms import has_data, substitute
from symrisk.model.data import Observation, index_for
from symrisk.model.families import AnyDistribution, Family
from symrisk.probability.context import Context
from symrisk.probability.moments.totals import POSITION, draws_in
from symrisk.probability.single import expect_under, variance_under
from symrisk.steps import Expectation, Step, say


class DrawMoments:
    """Remembers the results that it cites. A moment that is never finite gets a symbol, in case it cancels.

    Its arguments are written in the draws at ``POSITION``, each less its source's entry in ``centres``.
    """

    def __init__(self, context: Context, centres: dict[Any, Expr] | None = None) -> None:
        self._context = context
        self.centres = centres or {}
        self._joint: dict[Expr, Expr] = {}
        self.index = index_for(*context.problem.symbols)
        self.cited: dict[Expr, Step | UndefinedError] = {}
        self.unbounded: dict[Expr, Symbol] = {}

    def joint(self, expr: Expr) -> Expr:
        """The expectation of a product, as the product over its independent parts."""
        if expr not in self._joint:
            self._joint[expr] = Mul(*(self._part(part) if has_data(part) else part for part in independent_parts(expr)))
        return self._joint[expr]

    def mean(self, expr: Expr) -> Step | UndefinedError:
        if expr not in self.cited:
            try:
                several = len(draws_in(expr)) > 1
                self.cited[expr] = self._of_several(expr) if several else self._cite(expect_under, expr)
            except UndefinedError as error:
                self.cited[expr] = error
        return self.cited[expr]

    def variance(self, expr: Expr) -> Step:
        return self._cite(variance_under, expr)

    def written(self, expr: Expr) -> Expr:
        """``expr`` in the draws themselves, as the page shows it."""
        shifted = {draw: draw - self.centres[_source(draw)] for draw in draws_in(expr) if _source(draw) in self.centres}
        return substitute(expr, shifted).xreplace({POSITION: self.index})

    def at(self, value: Expr, position: Expr) -> Expr:
        """A cited value for the draw at ``position``. Sums over covariates keep their own index."""
        return value.subs(self.index, position) if self.index in value.free_symbols else value

    def singles_out_draws(self, condition: Basic) -> bool:
        """Whether it holds the draw's number itself, as i ≥ 2 does and wᵢ > 1 does not."""
        return self.index in condition.xreplace({one: Dummy() for one in condition.atoms(Indexed)}).free_symbols

    def _part(self, expr: Expr) -> Expr:
        lag = min((draw.indices[0] - POSITION for draw in draws_in(expr) if draw.is_Indexed), default=S.Zero)
        anchored = expr.xreplace({POSITION: POSITION - lag})
        step = self.mean(anchored)
        if isinstance(step, UndefinedError) or diverges(step.value):
            return self.unbounded.setdefault(anchored, Symbol(f"_unbounded{len(self.unbounded)}", real=True))
        return self.at(step.value, POSITION + lag)

    def _cite(self, rule: Any, expr: Expr) -> Step:
        written = self.written(expr)
        (draw,) = draws_in(written)
        family, x = _family(draw), self._context.fresh("x y u t", written)
        context = self._context.given(self.index <= draw.base.size) if family.has(self.index) else self._context
        step: Step = rule(family, substitute(written, {draw: x}), x, context, draw)
        if step.brief and isinstance(family, AnyDistribution):
            return step.but(reason=say("From the given moments,"))
        return step.but(reason=say("For each draw,")) if step.brief and draw.is_Indexed and not step.uses else step

    def _of_several(self, expr: Expr) -> Step:
        """A function that ties draws together, such as |Xᵢ − Yᵢ|, is a statistic of that many observations."""
        from symrisk.probability.expectation import expectation  # which rests on this module for polynomials

        written = self.written(expr)
        draws = sorted(draws_in(written), key=str)
        names = [
            self._context.fresh(" ".join(f"{letter}_{place}" for letter in "UVW")).name
            for place in range(1, len(draws) + 1)
        ]
        observations = [Observation(name, _family(draw)) for name, draw in zip(names, draws, strict=True)]
        step = expectation(substitute(written, dict(zip(draws, observations, strict=True))), self._context)
        reason = say(
            f"Write {', '.join(['{}'] * len(draws))} for the independent draws {', '.join(['{}'] * len(draws))}.",
            *observations,
            *draws,
        )
        uses = (Step(None, S.true, reason), step)
        return Step(Expectation(written), step.value, say("That is,"), uses=uses, brief=True, otherwise=step.otherwise)


def _source(draw: Expr) -> Any:
    return draw.base if draw.is_Indexed else draw


def _family(draw: Expr) -> Family:
    return draw.base.family_of(draw.indices[0]) if draw.is_Indexed else draw.family


def independent_parts(expr: Expr) -> list[Expr]:
    """The factors of ``expr``, multiplied together where they share a draw."""
    groups: dict[frozenset[Expr], Expr] = {}
    for whole in Mul.make_args(expr):
        splits = isinstance(whole, exp) and len(draws_in(whole)) > 1
        for factor in map(exp, Add.make_args(expand_mul(whole.args[0]))) if splits else [whole]:
            draws = draws_in(factor)
            sharing = [seen for seen in groups if seen & draws or seen == draws]
            product = Mul(factor, *(groups.pop(seen) for seen in sharing))
            groups[draws.union(*sharing)] = product
    return list(groups.values())
