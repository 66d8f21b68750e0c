"""Statistics of samples far too large to list: each is kept as counts on the nodes of a quadrature rule."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from sympy import Expr, Heaviside, Indexed, Piecewise, Product, Sum, Tuple, sign

from symrisk.model.atoms import sources_of, substitute
from symrisk.model.data import Median, Observation, OrderStatistic, Sample
from symrisk.model.families import AnyDistribution, Bernoulli, Binomial
from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.concrete import concrete_variable
from symrisk.numeric.effort import Effort
from symrisk.numeric.marginals import Quantiles, nodes_for
from symrisk.numeric.scope import Draws, Scope, symbols_in
from symrisk.numeric.usage import DRAW, KINKS
from symrisk.numeric.values import Point, in_doubles
from symrisk.numeric.variables import placeholder, variable_of

#: An order statistic this near to an end of the sample is an extreme.
_NEAR_AN_END = 50


class HugeSample:
    """The samples that ``statistics`` use, with every size symbol at ``n``."""

    def __init__(self, statistics: Sequence[Expr], point: Point, n: float, effort: Effort) -> None:
        together = _in_trials(Tuple(*statistics))
        sources = sources_of(together)
        growing = [symbol for source in sources for symbol in source.size.free_symbols]
        if not growing or not all(source.is_iid for source in sources):
            raise CannotTell("the draws are not identically distributed, or their number is fixed")
        if not all(map(_treats_draws_alike, together.atoms(Sum, Product))):
            raise CannotTell("a sum weighs the draws differently")
        self._statistics, self._fixed = together.args, in_doubles(point | dict.fromkeys(growing, n))
        self._sources = [_Source(source, together, self._fixed, effort) for source in sources]
        sizes = {one.size for one in self._sources if one.source.size.free_symbols}
        #: The n of √n.
        self.size = sizes.pop() if len(sizes) == 1 else n

    def simulated(self, count: int, seed: int) -> Array:
        """One row for each statistic, and one column for each of ``count`` samples."""
        generator, values = np.random.default_rng(seed), dict(self._fixed)
        for one in self._sources:
            values |= one.drawn(count, generator)
        return self._evaluate(values, count)

    def at_the_law(self) -> Array:
        """The statistics of samples that follow their laws exactly."""
        return self._evaluate(self._ideal(), 1)[:, 0]

    def scaled_covariance(self, step: float) -> Array:
        """n times the covariance of the statistics, from their response to a little extra mass at each node."""
        total = np.zeros((len(self._statistics),) * 2)
        for one in self._sources:
            extra = np.diag(np.sqrt(one.weights)) - np.outer(one.weights, np.sqrt(one.weights))
            up, down = (
                self._evaluate(self._ideal() | one.with_shares(one.weights[:, None] + side * extra), len(extra))
                for side in (step, -step)
            )
            response = np.where(one.weights > step**2, (up - down) / (2 * step), 0)
            total += response @ response.T * self.size / one.size
        return total

    def _ideal(self) -> dict[Any, Any]:
        return self._fixed | {
            key: v for one in self._sources for key, v in one.with_shares(one.weights[:, None]).items()
        }

    def _evaluate(self, values: dict[Any, Any], count: int) -> Array:
        scope = Scope(values)
        return np.array([scope(statistic) + np.zeros(count) for statistic in self._statistics])


class _Source:
    def __init__(self, source: Any, statistics: Tuple, fixed: dict[Any, Any], effort: Effort) -> None:
        family, scope = source.family, Scope(fixed)
        is_free = isinstance(family, AnyDistribution)
        variable = concrete_variable(DRAW, family, fixed) if is_free else variable_of(DRAW, family)
        self.source, self.size, self._quantile = source, float(scope(source.size)), Quantiles(variable, fixed, effort)
        self._singles = [
            one for one in statistics.atoms(Indexed) if one.base == source and one.indices[0].free_symbols <= set(fixed)
        ]
        self._singles = sorted(self._singles, key=str) if isinstance(source, Sample) else [source]
        ranked = sorted((one for one in statistics.atoms(OrderStatistic, Median) if one.source == source), key=str)
        self._ranks = {
            one: (self.size + 1) / 2 if isinstance(one, Median) else float(scope(one.rank)) for one in ranked
        }
        self._central = {
            one: rank / (self.size + 1)
            for one, rank in self._ranks.items()
            if _NEAR_AN_END < rank < self.size - _NEAR_AN_END
        }
        cuts = {placeholder("cut", at): self._at(level) for at, level in enumerate(self._central.values())}
        steps = [Piecewise((1, cut >= DRAW), (0, True)) for cut in cuts]
        kinked = [] if variable.is_discrete else _kinked_terms(source, statistics, fixed)
        nodes = nodes_for(variable, [*steps, *(partial(_bounded, term) for term in kinked)], fixed | cuts, effort)
        self.x, self.weights = nodes.x, nodes.weights / nodes.weights.sum()

    def with_shares(self, shares: Array) -> dict[Any, Any]:
        """The sample that has these shares of its draws at the nodes, one column for each version."""
        values: dict[Any, Any] = {self.source: Draws(list(self.x), list(self.size * shares))}
        for one, rank in self._ranks.items():
            values[one] = self._quantile(np.float64(rank / (self.size + 1)), np.float64(1 - rank / (self.size + 1)))
        for one, level in self._central.items():
            is_below, reach = self.x <= values[one], 5e-4
            slope = (self._at(level + reach) - self._at(level - reach)) / (2 * reach)
            values[one] = values[one] - slope * (shares[is_below].sum(axis=0) - self.weights[is_below].sum())
        return values | dict.fromkeys(self._singles, self._at(0.5))

    def drawn(self, count: int, generator: Any) -> dict[Any, Any]:
        order = np.argsort(self.weights)  # the rare nodes first, so that rounding falls on the commonest
        counts = generator.multinomial(round(self.size), self.weights[order], count)[:, np.argsort(order)]
        values = self.with_shares(counts.T / self.size)
        for one in self._singles:
            values[one] = self._at(generator.random(count))
        extremes = {one: rank for one, rank in self._ranks.items() if one not in self._central}
        depth = max((round(min(rank, self.size + 1 - rank)) for rank in extremes.values()), default=1)
        low, high = (np.cumsum(generator.exponential(size=(depth, count)), axis=0) / self.size for _ in range(2))
        for one, rank in extremes.items():
            is_low = rank <= _NEAR_AN_END
            share = low[round(rank) - 1] if is_low else high[round(self.size - rank)]
            values[one] = self._quantile(share, 1 - share) if is_low else self._quantile(1 - share, share)
        return values

    def _at(self, level: Any) -> Array:
        return self._quantile(np.asarray(level, float), 1 - np.asarray(level, float))


def _kinked_terms(source: Any, statistics: Tuple, fixed: dict[Any, Any]) -> list[Expr]:
    """The functions of one draw at whose kinks the rule must be cut, or its counts would be those of another law."""
    found = []
    for total in sorted(statistics.atoms(Sum, Product), key=str):
        own = [
            one for one in total.function.atoms(Indexed) if one.base == source and one.indices == total.limits[0][:1]
        ]
        term = total.function.xreplace(dict.fromkeys(own, DRAW))
        if own and term.has(*KINKS):
            if symbols_in(term) <= {*fixed, DRAW}:
                found.append(term)
            elif term.has(Piecewise, Heaviside, sign):
                raise CannotTell("a term jumps at a place that depends on the data")
    return found


def _bounded(term: Expr, scope: Scope) -> Array:
    return np.tanh(scope(term))


def _treats_draws_alike(total: Sum | Product) -> bool:
    (index, first, last), *more = total.limits
    draws = [one for one in total.function.atoms(Indexed) if isinstance(one.base, Sample) and one.indices == (index,)]
    is_whole = not more and len(draws) == 1 and (first, last) == (1, draws[0].base.size)
    return is_whole and index not in substitute(total.function, {draws[0]: DRAW}).free_symbols


def _in_trials(statistics: Tuple) -> Tuple:
    """With no sample to grow, a binomial count stands for its trials."""
    if any(source.size.free_symbols for source in sources_of(statistics)):
        return statistics
    counts = [one for one in statistics.atoms(Observation) if isinstance(one.family, Binomial)]
    return substitute(
        statistics, {one: Sample(one.name, Bernoulli(one.family.p), one.family.m).sum() for one in counts}
    )
