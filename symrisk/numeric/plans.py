"""Ways to integrate over one sample. Each is a change of variables or an enumeration, built from the density alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, combinations, combinations_with_replacement
from typing import Any

from sympy import Basic, Product, S, exp, gamma, oo, pi, sqrt

from symrisk.model.data import Median, Sample, SampleMean
from symrisk.model.families import AnyDistribution
from symrisk.model.families.base import Piece
from symrisk.numeric.arrays import Array, CannotTell, np, whole
from symrisk.numeric.concrete import concrete_variable
from symrisk.numeric.convolution import Points, law_of_sum, merged
from symrisk.numeric.effort import Effort
from symrisk.numeric.few_nodes import few_nodes
from symrisk.numeric.marginals import Nodes, Quantiles, atoms_of, nodes_for
from symrisk.numeric.scope import Draws, Scope, symbols_in
from symrisk.numeric.special import beta_share, log_beta, log_gamma
from symrisk.numeric.usage import DRAW, POSITION, Usage
from symrisk.numeric.values import family_of, size_of
from symrisk.numeric.variables import Table, Variable, placeholder, variable_of

_MOST_DRAWS = 3000
_MOST_DISTINCT_DRAWS = 60
_MOST_ORDERED = 25


@dataclass(frozen=True)
class Plan:
    variables: tuple[Variable | Table, ...]
    #: The sample, or its statistics, in terms of the variables.
    definitions: Mapping[Any, Any]
    method: str = ""
    #: A bound on the relative error that the plan itself brings.
    error: float = 0.0
    #: Its error is to be measured by running a coarser one.
    is_tabulated: bool = False


@dataclass(frozen=True)
class Planner:
    """Each method returns a plan, or ``None`` where it does not apply."""

    usage: Usage
    fixed: Mapping[Any, Any]
    effort: Effort

    @property
    def source(self) -> Any:
        return self.usage.source

    @property
    def size(self) -> int:
        return size_of(self.source, self.fixed)

    def best(self) -> Plan:
        methods = (self.polynomial, self.mean_and_spread, self.one_sum, self.ranks, self.multisets)
        for method in methods if len(self.positions()) > 1 else methods[:1]:
            try:
                if (plan := method()) is not None:
                    return plan
            except CannotTell:
                continue
        return self.every_draw()

    def positions(self) -> list[int] | range:
        return range(1, self.size + 1) if self.usage.totals else self.named_positions()

    def named_positions(self) -> list[int]:
        return sorted({whole(Scope(self.fixed)(position)) for position in self.usage.single_draws})

    def every_draw(self) -> Plan:
        if len(self.positions()) > _MOST_DRAWS:
            raise CannotTell(f"{self.size} draws are too many to simulate")
        return self._of_draws({position: self._draw(position, self._key(position)) for position in self.positions()})

    def polynomial(self) -> Plan | None:
        monomials, positions = self.usage.monomials, self.positions()
        leading = max(self.named_positions(), default=0)
        is_listed = self.usage.has_symmetric_totals and leading < min(len(positions) - 1, 4)
        if monomials is None or (len(positions) > _MOST_DISTINCT_DRAWS and not is_listed):
            return None
        laws = {
            place: few_nodes(self._draw(place), monomials, self.fixed, self.effort)
            for place in self._distinct(positions)
        }
        error = 3 * len(monomials) * max(nodes.error for nodes in laws.values()) + 1e-10
        if is_listed:
            plan = self._multisets_of(laws[1], leading)
        else:
            each = {place: laws.get(place, laws[positions[0]]) for place in positions}
            if math.prod(len(nodes.x) for nodes in each.values()) > self.effort.budget:
                return None
            plan = self._of_draws({place: _table(self._key(place), *nodes[:2]) for place, nodes in each.items()})
        method = "enumeration" if self._draw(positions[0]).is_discrete else "product quadrature"
        return replace(plan, method=method, error=error)

    def multisets(self) -> Plan | None:
        if not (self.usage.is_symmetric and self._draw(1).is_discrete):
            return None
        plan = self._multisets_of(atoms_of(self._draw(1), self.fixed, self.effort))
        return replace(plan, is_tabulated=not _is_finite(self._draw(1)))

    def mean_and_spread(self) -> Plan | None:
        """Where the log-density is a parabola, the joint density is the same in every direction from the mean.

        So in polar coordinates about the diagonal one direction serves for all: half the draws at m − d, half at m + d.
        """
        if self.usage.power_sums not in (1, 2) or (parabola := _parabola(self._draw(1), self.fixed)) is None:
            return None
        (top, width), size = parabola, self.size
        centre, radius, freedom = self._key("centre"), self._key("radius"), self._key("freedom")
        variables = _polar_variables(centre, radius, freedom)[: self.usage.power_sums]

        def value(side: int, scope: Scope) -> Array:
            spread = side * scope(radius) if len(variables) > 1 else 0.0
            return top + width * (scope(centre) + spread) / math.sqrt(size)

        draws = Draws([partial(value, -1), partial(value, 1)], [np.float64(size / 2)] * 2)
        return Plan(variables, {self.source: draws, freedom: np.float64(size - 1)}, "polar coordinates", 1e-8)

    def one_sum(self) -> Plan | None:
        term, size, apart = self.usage.summand, self.size, self.named_positions()
        is_same = term is not None and self.source.is_iid and POSITION not in symbols_in(term)
        if term is None or (not is_same and size > _MOST_DISTINCT_DRAWS) or len(apart) >= min(size, 4):
            return None
        others = [1] if is_same else [place for place in self.positions() if place not in apart]
        terms = [self._law_of_term(term, place) for place in others]
        is_exact = self._draw(1).is_discrete or all(len(points.x) < 12 for points, _ in terms)
        if not is_exact and not self._draw(1).is_continuous:
            return None
        is_exact &= self.usage.has_kinks or size <= _MOST_DRAWS
        # Bins cannot place a kink, so one draw stays a variable, whose integral is split there.
        if self.usage.has_kinks and not is_exact and not apart:
            apart = [size]
        points = law_of_sum([points for points, _ in terms], size - len(apart), self.effort, exactly=is_exact)
        key, draws = self._key("sum"), {place: self._draw(place, self._key(place)) for place in apart}
        total = key + sum(term.xreplace({DRAW: draw.key, POSITION: S(place)}) for place, draw in draws.items())
        forms = {SampleMean: total / size, Product: exp(total, evaluate=False)}
        definitions = {one: forms.get(type(one), total) for one in self.usage.totals}
        definitions[self.source] = Draws({place - 1: draw.key for place, draw in draws.items()})
        error = size * max(error for _, error in terms) + (1e-11 if is_exact else 1e-4 if apart else 1e-5)
        is_tabulated = not (_is_finite(self._draw(1)) and size < 50)
        return Plan((_table(key, *points), *draws.values()), definitions, "convolution", error, is_tabulated)

    def ranks(self) -> Plan | None:
        """F(X) is uniform, so the masses between the order statistics used are shares of a broken stick."""
        size, scope, only_ranks = self.size, Scope(self.fixed), self.usage.only_ranks
        # Any other symmetric statistic is smoother in the ordered draws, and its poles move to the edges.
        if not (only_ranks or (self.usage.is_symmetric and self.usage.has_ranks and size <= _MOST_ORDERED)):
            return None
        used = {
            one: ((size + 1) // 2, size // 2 + 1) if isinstance(one, Median) else (whole(scope(one.rank)),)
            for one in (self.usage.statistics if only_ranks else ())
        }
        ranks = sorted(set(chain(*used.values()))) or list(range(1, size + 1))
        if self._draw(1).is_discrete:
            return self._discrete_rank(ranks[0]) if len(ranks) == 1 else None
        quantiles = Quantiles(self._draw(1), self.fixed, self.effort)
        if not (quantiles.is_increasing and self._draw(1).is_continuous):
            return None
        keys = [self._key("share", place) for place in range(len(ranks))]
        variables: list[Variable] = []
        definitions: dict[Any, Any] = {}
        for place, (before, rank) in enumerate(zip([0, *ranks], ranks, strict=False)):
            variable, constants = _share_variable(keys[place])
            a, b = np.float64(rank - before), np.float64(size + 1 - rank)
            variables.append(variable)
            definitions |= dict(zip(constants, (a, b, log_beta(a, b)), strict=True))
            definitions[self._key("rank", rank)] = partial(_after_shares, quantiles, keys[: place + 1])
        for one, own in used.items():
            definitions[one] = partial(_average, [self._key("rank", rank) for rank in own])
        if not only_ranks:
            definitions[self.source] = Draws([self._key("rank", rank) for rank in ranks], [np.float64(1)] * size)
        return Plan(tuple(variables), definitions, "order statistics", 5e-5)

    def _discrete_rank(self, rank: int) -> Plan:
        x, weights, error = atoms_of(self._draw(1), self.fixed, self.effort)
        a, b = np.float64(rank), np.float64(self.size + 1 - rank)
        below = beta_share(a, b, np.minimum(np.r_[0, np.cumsum(weights)], 1))
        above = beta_share(b, a, np.minimum(np.r_[np.cumsum(weights[::-1])[::-1], 0], 1))
        masses = np.where(below[1:] < 0.5, np.diff(below), -np.diff(above))
        definitions = dict.fromkeys(self.usage.statistics, self._key("rank"))
        table = _table(self._key("rank"), x, np.maximum(masses, 0))
        return Plan((table,), definitions, "order statistics", error + 1e-9, not _is_finite(self._draw(1)))

    def _law_of_term(self, term: Basic, position: int) -> tuple[Points, float]:
        fixed, draw = {**self.fixed, POSITION: np.float64(position)}, self._draw(position)
        if draw.is_discrete:
            nodes = atoms_of(draw, fixed, self.effort)
        else:
            fine = replace(self.effort, cuts=tuple(np.arange(-6, 6, 3 * self.effort.bin_width)))
            nodes = nodes_for(draw, [lambda scope: np.tanh(scope(term))], fixed, fine)
        values = Scope({**fixed, DRAW: nodes.x})(term) + 0 * nodes.x
        if nodes.weights[~np.isfinite(values)].sum() > 1e-13:
            raise CannotTell("a term of the sum is not finite")
        values, weights = values[np.isfinite(values)], nodes.weights[np.isfinite(values)]
        points = merged(values, weights)
        is_listed = draw.is_discrete or len(points.x) < 12
        return points if is_listed else Points(values, weights), min(nodes.error, 1e-6)

    def _multisets_of(self, nodes: Nodes, leading: int = 0) -> Plan:
        """Every sample up to the order of the draws after the ``leading`` ones.

        These are listed as counts of the values if the values are few, and otherwise as increasing draws.
        """
        size, kinds = self.size - leading, len(nodes.x)
        first = [self._key("leading", place) for place in range(leading)]
        count, width = math.comb(size + kinds - 1, min(size, kinds - 1)), min(size, kinds)
        if count * kinds**leading > self.effort.budget or count * width > 5 * self.effort.budget:
            raise CannotTell("there are too many samples to list")
        keys = [self._key(place) for place in range(width)]
        if kinds <= size:
            bars = _listed(combinations(range(size + kinds - 1), kinds - 1), count, kinds - 1)
            columns = np.diff(bars, axis=1, prepend=-1, append=size + kinds - 1) - 1
            log_factorials = log_gamma(np.arange(size + 1.0) + 1)
            logs = columns @ np.log(nodes.weights) - log_factorials[columns].sum(axis=1)
            draws = Draws([*first, *nodes.x], [np.float64(1)] * leading + keys)
        else:
            chosen = _listed(combinations_with_replacement(range(kinds), size), count, size)
            columns, logs, run = nodes.x[chosen], np.log(nodes.weights)[chosen].sum(axis=1), 1
            draws = Draws(first + keys)
            for place in range(1, size):
                run = np.where(chosen[:, place] == chosen[:, place - 1], run + 1, 1)
                logs = logs - np.log(run)
        table = Table(dict(zip(keys, columns.T.astype(float), strict=True)), logs + math.lgamma(size + 1))
        return Plan((*(_table(key, *nodes[:2]) for key in first), table), {self.source: draws}, error=nodes.error)

    def _of_draws(self, variables: Mapping[int, Variable | Table]) -> Plan:
        if not isinstance(self.source, Sample):
            return Plan(tuple(variables.values()), {})
        keys = {position - 1: variable.keys[0] for position, variable in variables.items()}
        draws = Draws(list(keys.values()) if self.usage.totals else keys)
        return Plan(tuple(variables.values()), {self.source: draws})

    def _distinct(self, positions: list[int] | range) -> list[int] | range:
        return positions[:1] if self.source.is_iid else positions

    def _draw(self, position: int, key: Basic = DRAW) -> Variable:
        family = _family_of(self.source, 1 if self.source.is_iid else position)
        if isinstance(family, AnyDistribution):
            return concrete_variable(key, family, self.fixed)
        return variable_of(key, family)

    def _key(self, *label: Any) -> Basic:
        return placeholder(self.source, *label) if isinstance(self.source, Sample) else self.source


_family_of: Callable[[Any, int], Any] = lru_cache(maxsize=1024)(family_of)


def _table(key: Basic, x: Array, weights: Array) -> Table:
    return Table({key: x}, np.log(weights))


def _listed(rows: Any, count: int, width: int) -> Array:
    return np.fromiter(chain.from_iterable(rows), np.int64, count * width).reshape(count, width)


def _is_finite(variable: Variable) -> bool:
    return variable.is_discrete and all(
        piece.kind == "point" or (piece.upper - piece.lower) == 1 for piece in variable.pieces
    )


def _parabola(variable: Variable, fixed: Mapping[Any, Any]) -> tuple[float, float] | None:
    """The top and the width of a density on the whole line whose logarithm is found to be a parabola."""
    if [piece[:3] for piece in variable.pieces] != [("interval", -oo, oo)]:
        return None
    top, width, z = 0.0, 1.0, np.array([-1, 0, 1, -37.3, -7.1, -2.4, -0.43, 0.11, 0.57, 1.9, 4.3, 29.7])
    for _ in range(3):
        logs = Scope({**fixed, DRAW: top + width * z}).log_abs(variable.pieces[0].weight) + 0 * z
        bend = 2 * logs[1] - logs[0] - logs[2]
        top, width = top + width * (logs[2] - logs[0]) / (2 * bend), width / np.sqrt(bend)
    standard = -z * z / 2 - np.log(width * math.sqrt(2 * math.pi))
    return (top, width) if np.allclose(logs, standard, rtol=1e-9, atol=1e-9) else None


@lru_cache(maxsize=64)
def _polar_variables(centre: Basic, radius: Basic, freedom: Basic) -> tuple[Variable, Variable]:
    """The coordinate along the diagonal, and the distance from it, whose spheres have ``freedom`` − 1 dimensions."""
    sphere = 2 ** (1 - freedom / 2) / gamma(freedom / 2) * radius ** (freedom - 1)
    return (
        Variable(centre, (Piece("interval", -oo, oo, exp(-(centre**2) / 2) / sqrt(2 * pi)),)),
        Variable(radius, (Piece("interval", S.Zero, oo, sphere * exp(-(radius**2) / 2)),)),
    )


@lru_cache(maxsize=64)
def _share_variable(key: Basic) -> tuple[Variable, list[Basic]]:
    """The a-th smallest of a + b − 1 uniform draws."""
    a, b, log_total = constants = [placeholder(key, name) for name in ("a", "b", "log total")]
    return Variable(
        key, (Piece("interval", S.Zero, S.One, key ** (a - 1) * (1 - key) ** (b - 1) * exp(-log_total)),)
    ), constants


def _after_shares(quantiles: Quantiles, keys: list[Basic], scope: Scope) -> Array:
    below, above = 0.0, 1.0
    for key in keys:
        below, above = below + above * scope(key), above * scope(1 - key)
    return quantiles(below, above)


def _average(keys: list[Basic], scope: Scope) -> Array:
    return sum(map(scope, keys)) / len(keys)
