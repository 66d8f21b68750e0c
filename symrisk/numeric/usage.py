"""How an expression uses a sample. This decides which way of integrating over the sample is valid and cheapest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

from sympy import Abs, Basic, Expr, Heaviside, Indexed, Max, Min, Piecewise, Product, Sum, ceiling, floor, log, sign
from sympy.core.relational import Relational

from symrisk.caching import cached_property
from symrisk.model.atoms import Datum, sources_of
from symrisk.model.data import Median, Observation, OrderStatistic, SampleMean, SampleVariance
from symrisk.numeric.cases import Cases
from symrisk.numeric.scope import symbols_in
from symrisk.numeric.variables import placeholder

#: Stand for one draw and its position in the functions of a draw that are found here.
DRAW, POSITION = placeholder("draw"), placeholder("position")
#: A product of functions of one draw, each with its power.
Monomial = frozenset[tuple[Expr, int]]

KINKS = (Abs, Cases, Heaviside, Max, Min, Piecewise, Relational, ceiling, floor, sign)
_MOST_MONOMIALS = 48


class _NotPolynomial(Exception):
    pass


@dataclass(frozen=True)
class Usage:
    expr: Basic
    source: Any

    @cached_property
    def statistics(self) -> tuple[Basic, ...]:
        """The largest parts that are a named statistic, one draw, or a sum or product over draws."""
        return tuple(dict.fromkeys(self._statistics(self.expr)))

    @cached_property
    def single_draws(self) -> tuple[Basic, ...]:
        """The positions of the draws that are named outside any sum."""
        return tuple(one.indices[0] for one in self.statistics if isinstance(one, Indexed))

    @cached_property
    def totals(self) -> tuple[Basic, ...]:
        """The other statistics."""
        return tuple(one for one in self.statistics if not isinstance(one, Indexed))

    @cached_property
    def has_symmetric_totals(self) -> bool:
        """The draws have one law, and there are totals, none of which depends on their order."""
        each = [self._is_symmetric(one, frozenset()) for one in self.totals]
        return self.source.is_iid and bool(each) and all(each)

    @property
    def is_symmetric(self) -> bool:
        return self.has_symmetric_totals and not self.single_draws

    @cached_property
    def only_ranks(self) -> bool:
        return self.source.is_iid and all(isinstance(one, OrderStatistic | Median) for one in self.statistics)

    @cached_property
    def has_ranks(self) -> bool:
        """Whether it matters which draws are the larger ones, or how near two of them are."""
        return self.expr.has(OrderStatistic, Median, SampleVariance)

    @cached_property
    def summand(self) -> Expr | None:
        """g, if each total is the sum of g(DRAW, POSITION) over the sample, or its exponential."""
        found = {self._summand(one) for one in self.totals}
        return found.pop() if len(found) == 1 else None

    @cached_property
    def has_kinks(self) -> bool:
        """Whether the expression has kinks or jumps as a function of its statistics."""
        return self._has_kinks(self.expr)

    @cached_property
    def power_sums(self) -> int | None:
        """k, if the data enter only through the sums of the draws' first k powers."""
        if not self.is_symmetric or any(one.has(OrderStatistic, Median, Product) for one in self.statistics):
            return None
        degrees = [2 if self.expr.has(SampleVariance) else 1]
        for total in {total for one in self.statistics for total in one.atoms(Sum)}:
            for index in total.variables:
                degree = _degree(total.function, Indexed(self.source, index))
                if degree is None:
                    return None
                degrees.append(degree)
        return max(degrees)

    @cached_property
    def monomials(self) -> tuple[Monomial, ...] | None:
        """If the expression is a polynomial in functions of single draws: the products that one draw can have."""
        try:
            found = self._monomials(self.expr)
            if not self.totals and all(position.is_Integer for position in self.single_draws):
                # X[1]·X[2] asks for no second moment, which may not exist.
                found = frozenset().union(*(self._monomials(self.expr, draw) for draw in self.statistics))
        except _NotPolynomial:
            return None
        return tuple(sorted(found, key=lambda one: sorted((str(f), k) for f, k in one)))

    def _uses(self, expr: Basic) -> bool:
        return any(isinstance(symbol, Datum) and symbol.source == self.source for symbol in symbols_in(expr))

    def _statistics(self, expr: Basic) -> Iterator[Basic]:
        if self._uses(expr):
            if isinstance(expr, Datum | Indexed | Sum | Product):
                yield expr
            else:
                for arg in expr.args:
                    yield from self._statistics(arg)

    def _has_kinks(self, expr: Basic) -> bool:
        if expr in self.statistics or not self._uses(expr):
            return False
        return isinstance(expr, KINKS) or any(map(self._has_kinks, expr.args))

    def _is_symmetric(self, expr: Basic, indices: frozenset[Basic]) -> bool:
        if isinstance(expr, Indexed) and expr.base == self.source:
            return expr.indices[0] in indices
        if isinstance(expr, Sum | Product):
            drawn = {entry.indices[0] for entry in expr.atoms(Indexed) if entry.base == self.source} & {*expr.variables}
            if any(index in drawn and tuple(ends) != (1, self.source.size) for index, *ends in expr.limits):
                return False
            ends = [end for _, *ends in expr.limits for end in ends]
            return all(self._is_symmetric(part, indices | drawn) for part in (expr.function, *ends))
        if expr.is_Symbol:
            return not symbols_in(expr) & indices
        return all(self._is_symmetric(arg, indices) for arg in expr.args)

    def _summand(self, statistic: Basic) -> Expr | None:
        if isinstance(statistic, SampleMean):
            return DRAW
        if not isinstance(statistic, Sum | Product) or statistic.limits[1:]:
            return None
        ((index, *ends),) = statistic.limits
        term = statistic.function.xreplace({Indexed(self.source, index): DRAW, index: POSITION})
        if tuple(ends) != (1, self.source.size) or _has_data(term):
            return None
        return term if isinstance(statistic, Sum) else log(term)

    def _monomials(self, expr: Basic, only: Basic | None = None) -> frozenset[Monomial]:
        if not self._uses(expr) or (only is not None and not expr.has(only)):
            return _powers(DRAW, 0)
        if isinstance(expr, Observation | Indexed | SampleMean | SampleVariance):
            return _powers(DRAW, 2 if isinstance(expr, SampleVariance) else 1)
        if isinstance(expr, Sum) or (isinstance(expr, Product) and self._summand(expr) is not None):
            return self._monomials(expr.function)
        if expr.is_Add or (not isinstance(expr, Expr | Relational) and expr is self.expr):
            return frozenset().union(*(self._monomials(arg, only) for arg in expr.args))
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp < _MOST_MONOMIALS):
            factors = (
                (self._monomials(arg, only) for arg in expr.args)
                if expr.is_Mul
                else [self._monomials(expr.base, only)] * int(expr.exp)
            )
            found = _powers(DRAW, 0)
            for factor in factors:
                found = frozenset(_times(a, b) for a, b in product(found, factor))
                if len(found) > _MOST_MONOMIALS:
                    raise _NotPolynomial
            return found
        draws = [one for one in (*expr.atoms(Indexed), self.source) if self._uses(one) and one in expr.free_symbols]
        draws = [one for one in draws if isinstance(one, Indexed | Observation)]
        feature = expr.xreplace(dict.fromkeys(draws, DRAW))
        indices = {index for total in self.expr.atoms(Sum, Product) for index in total.variables}
        if len(set(draws)) != 1 or _has_data(feature) or symbols_in(feature) & indices or expr.has(Sum, Product):
            raise _NotPolynomial
        return _powers(feature, 1)


@lru_cache(maxsize=512)
def usages(expr: Basic) -> tuple[Usage, ...]:
    """One for each sample and observation in ``expr``, which may be a Tuple of expressions."""
    return tuple(Usage(expr, source) for source in sources_of(expr))


def _has_data(expr: Basic) -> bool:
    return any(isinstance(symbol, Datum) for symbol in symbols_in(expr))


def _powers(feature: Expr, highest: int) -> frozenset[Monomial]:
    return frozenset(frozenset({(feature, power)} if power else ()) for power in range(highest + 1))


def _times(first: Monomial, second: Monomial) -> Monomial:
    powers = dict(first)
    return frozenset((powers | {feature: powers.get(feature, 0) + power for feature, power in second}).items())


def _degree(expr: Basic, draw: Indexed) -> int | None:
    if expr == draw or not expr.has(draw):
        return int(expr == draw)
    if isinstance(expr, Sum):
        return _degree(expr.function, draw)
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        degree = _degree(expr.base, draw)
        return None if degree is None else degree * int(expr.exp)
    degrees = [degree for arg in expr.args if (degree := _degree(arg, draw)) is not None]
    if len(degrees) < len(expr.args) or not (expr.is_Add or expr.is_Mul):
        return None
    return max(degrees) if expr.is_Add else sum(degrees)
