"""Reads the means, variances, sums and products of one sample as combinations of a few basic sums."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Add, Basic, Dummy, Eq, Expr, Indexed, KroneckerDelta, Product, S, Sum, exp, expand, log

from symrisk.algebra.cases import cancelled
from symrisk.algebra.pointwise import value_at
from symrisk.algebra.powers import split_logs
from symrisk.model import families as f
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.data import OrderStatistic, Sample, SampleMean, SampleVariance, index_for
from symrisk.model.sets import indicator
from symrisk.probability.context import Context
from symrisk.probability.moments.totals import sum_over
from symrisk.probability.sampling.variables import leaves, leaves_from, with_leaves
from symrisk.probability.single import support_facts


class NotSums(Exception):
    """A sum's terms are not functions of one draw each."""


class Basis(NamedTuple):
    """The sum of ``term``, a function of the draw and its number, from ``first`` to ``last``."""

    term: Expr
    first: Expr
    last: Expr


class Reading:
    """``expr`` is the statistic with a symbol for each of the ``bases``; if ``expanded``, of multiplied-out terms."""

    def __init__(self, statistic: Basic, sample: Sample, context: Context, *, expanded: bool) -> None:
        self.statistic, self.sample, self._context, self._expanded = statistic, sample, context, expanded
        self.index = index_for(*context.problem.symbols, sample.size)
        self.law = sample.family_of(self.index)
        self.x = context.fresh("x y u", statistic, self.law)
        self._names: dict[Basis, Dummy] = {}
        # Sums over covariates are written as the laws will write them, so that the two can cancel.
        known = (total for total in statistic.atoms(Sum) if not has_data(total) and len(total.limits) == 1)
        rewritten = {one: sum_over(one.function, i, a, b, context) for one in known for i, a, b in one.limits}
        self.expr = self._read(substitute(statistic, rewritten))

    @property
    def bases(self) -> dict[Basis, Dummy]:
        return {basis: name for basis, name in self._names.items() if self.expr.has(name)}

    def of_draw(self, term: Expr, position: Expr | None = None) -> Expr:
        """``term`` for the draw at ``position``, or at the index."""
        position = self.index if position is None else position
        return substitute(term, {self.x: Indexed(self.sample, position), self.index: position})

    def _read(self, expr: Basic) -> Basic:
        return with_leaves(expr, {leaf: self._leaf(leaf) for leaf in leaves_from(self.sample, expr)})

    def _leaf(self, leaf: Expr) -> Expr:
        whole = S.One, self.sample.size
        if isinstance(leaf, SampleMean):
            return self._summed(self.x, *whole) / self.sample.size
        if isinstance(leaf, SampleVariance):
            total, squares = (self._summed(self.x**power, *whole) for power in (1, 2))
            return (squares - total**2 / self.sample.size) / (self.sample.size - leaf.ddof)
        if isinstance(leaf, OrderStatistic) and isinstance(self.law, f.Bernoulli):
            return indicator(self._summed(self.x, *whole) > self.sample.size - leaf.rank)
        if not isinstance(leaf, Sum | Product):
            return leaf
        if len(leaf.limits) != 1:
            raise NotSums
        ((index, first, last),) = leaf.limits
        own = Indexed(self.sample, index)
        if any(part != own and index in part.free_symbols for part in leaves(leaf.function)):
            raise NotSums
        term = substitute(with_leaves(self._read(leaf.function), {own: self.x}), {index: self.index})
        term = term.replace(KroneckerDelta, lambda first, second: indicator(Eq(second, first)))
        if isinstance(leaf, Sum):
            return self._summed(term, first, last)
        if isinstance(self.law, f.Bernoulli) and term == self.x:
            return indicator(self._summed(term, first, last) > last - first)
        inside = self._context.domain.given(*support_facts(self.law, self.x))
        if not inside.is_positive(term):
            raise NotSums
        return exp(self._summed(split_logs(log(term), inside), first, last))

    def _summed(self, term: Expr, first: Expr, last: Expr) -> Expr:
        total = S.Zero
        for part in self._parts(term):
            coefficient, varying = part.as_independent(self.x, self.index, as_Add=False)
            if has_data(varying) or varying.has(*self._names.values()):
                raise NotSums
            if varying.has(self.x):
                total += coefficient * self._names.setdefault(Basis(varying, first, last), Dummy("sum", real=True))
            else:
                total += coefficient * sum_over(varying, self.index, first, last, self._context)
        return cancelled(total) if self._expanded else total

    def _parts(self, term: Expr) -> tuple[Expr, ...]:
        if isinstance(self.law, f.Bernoulli) and term != self.x:
            at_zero, at_one = (value_at(term, {self.x: value}) for value in (S.Zero, S.One))
            if (at_one - at_zero).has(S.NaN, S.ComplexInfinity):
                raise NotSums
            return at_zero, (at_one - at_zero) * self.x
        if not self._expanded:
            return term.as_independent(self.x, as_Add=True)
        facts = [fact for part in (self.x, *leaves(term)) for fact in support_facts(self._law_of(part), part)]
        split = split_logs(term, self._context.domain.given(*facts))
        return Add.make_args(expand(split, deep=True, log=False, power_base=False, power_exp=False))

    def _law_of(self, part: Expr) -> f.Family:
        """A law whose support holds ``part``, which is the draw or one of the statistics in a term."""
        return self.law if part == self.x or self.sample in sources_of(part) else f.Normal(0, 1)
