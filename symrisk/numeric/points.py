"""Chooses the parameter values at which a claim is tested. The choice is seeded, so a report never changes."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any

from sympy import (
    Abs,
    And,
    Basic,
    Eq,
    Expr,
    Indexed,
    IndexedBase,
    Max,
    Min,
    Mod,
    Product,
    Rational,
    S,
    Sum,
    Symbol,
    ordered,
    sign,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.model.atoms import Datum, has_data
from symrisk.model.families import AnyDistribution
from symrisk.model.problem import Problem, map_leaves
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.concrete import with_moments
from symrisk.numeric.report import Claim
from symrisk.numeric.scope import Scope, symbols_in
from symrisk.numeric.values import Point, family_of, holds_at, values_at

#: Values with no special relation to one another or to the small integers.
_ORDINARY = (
    *("3/13", "2/7", "3/8", "5/11", "4/7", "9/13", "7/9", "6/5", "13/9", "12/7", "17/8", "7/3", "13/5", "22/7"),
    *("18/5", "30/7", "27/5", "13/2", "-2/5", "-6/7", "-9/7", "-11/5"),
)
#: Where formulas divide by zero and cases meet.
_SPECIAL = ("0", "1", "2", "3", "1/2", "-1")
_OPPOSITES = {">": "<=", "<": ">=", ">=": "<", "<=": ">"}
_CANDIDATES = 1500
_MOST_BRANCHES = 6
#: The sizes tried, as places among those allowed: the least, its neighbours, and one where no term vanishes.
_SIZE_PLACES = (0, 1, 2, 5, 3, 4)


@quietly
def points_for(
    problem: Problem, claim: Claim | None = None, *, count: int = 4, without: Iterable[Basic] = (), edges: bool = True
) -> list[Point]:
    """``count`` ordinary points, then one for each branch of the claim that they miss, then the edges of the space."""
    space = _Space(problem, claim, set(without))
    ordinary = space.candidates(special=False) or space.candidates(special=False, widely=True)
    special = space.candidates(special=True)
    if not ordinary:
        ordinary = special
    chosen = ordinary.spread(count)
    # The first point has the least size, at which too many formulas coincide for it to vouch for a branch.
    seen = [set(values[[place for _, place in chosen[1:] or chosen]]) for values in ordinary.branches]
    for candidates in (ordinary, special):
        for values, met in zip(candidates.branches, seen, strict=True):
            for missing in {0.0, 1.0} - met if len(chosen) < count + _MOST_BRANCHES else ():
                for place in candidates.mildest(values == missing, by_size=True)[:1]:
                    chosen.append((candidates, place))
                    for others, theirs in zip(candidates.branches, seen, strict=True):
                        theirs.add(others[place])
    chosen += special.edges() if edges else []
    points: list[Point] = []
    for number, (candidates, place) in enumerate(chosen):
        point = space.completed(candidates.point(place), number)
        if point is not None and point not in points:
            points.append(point)
    return points


@quietly
def values_for(symbol: Symbol, problem: Problem, point: Point) -> list[Rational]:
    """Values that ``symbol`` may take beside those of ``point``, in increasing order, with the ends of its range."""
    others = {key: value for key, value in point.items() if key != symbol}
    facts = [fact for fact in _facts(problem, None) if symbol in symbols_in(fact)]
    known = {key: S(value) for key, value in others.items() if isinstance(key, Symbol) and not isinstance(key, Datum)}
    facts = [fact for fact in (fact.xreplace(known) for fact in facts) if symbols_in(fact) == {symbol}]
    whole = symbol in problem.integers
    return sorted({*_pool(symbol, whole, facts, facts, False), *_pool(symbol, whole, facts, facts, True)})


def branches_of(value: Any) -> list[Boolean]:
    """The conditions on which the form of ``value`` depends."""
    found: set[Basic] = set()

    def collect(leaf: Basic) -> Basic:
        found.update(leaf.atoms(Relational))
        found.update(Relational(one.args[0], 0, ">", evaluate=False) for one in leaf.atoms(Abs, sign))
        found.update(Relational(*one.args[:2], ">", evaluate=False) for one in leaf.atoms(Max, Min))
        if isinstance(leaf, Boolean) and not isinstance(leaf, Expr):
            found.add(leaf)
        return leaf

    map_leaves(value, collect)
    return sorted(found, key=str)


class _Space:
    """The symbols to be given values, and the facts that bind them."""

    def __init__(self, problem: Problem, claim: Claim | None, without: set[Basic]) -> None:
        self.problem, self.value = problem, None if claim is None else claim.value
        labels = {covariate.label for covariate in problem.covariates}
        extra = _free_symbols([self.value, None if claim is None else claim.conditions]) - set(problem.symbols) - labels
        self.extra = extra - without - {source.index for source in problem.sources}
        self.symbols = [symbol for symbol in (*problem.symbols, *sorted(self.extra, key=str)) if symbol not in without]
        self.facts = [fact for fact in _facts(problem, claim) if not has_data(fact) and not symbols_in(fact) & without]
        self.plain_facts = [fact for fact in self.facts if symbols_in(fact) <= set(self.symbols)]
        self.branches = [one for one in branches_of(self.value) if symbols_in(one) <= set(self.symbols)]
        self.limits = [
            one for one in ordered(And.make_args(claim.conditions if claim else S.true)) if hasattr(one, "gts")
        ]
        self.sizes = [source.size for source in problem.sources if not symbols_in(source.size) & without]

    def candidates(self, *, special: bool, widely: bool = False) -> _Candidates:
        generator, pools, picks = np.random.default_rng(int(special)), {}, {}
        in_sizes = frozenset().union(*map(symbols_in, self.sizes))
        for symbol in self.symbols:
            own = [fact for fact in self.plain_facts if symbols_in(fact) == {symbol}]
            marks = own + [one for one in self.branches if symbols_in(one) == {symbol}]
            whole, is_size = symbol in self.problem.integers or bool(symbol.is_integer), symbol in in_sizes
            pool = _pool(symbol, whole, own, marks, False, widely)
            edge = _pool(symbol, whole, own, marks, True) if special or is_size or not pool else []
            pools[symbol] = [*edge * (1 if is_size else 2 + len(pool)), *pool] or [S.NaN]
            picks[symbol] = generator.integers(len(pools[symbol]), size=_CANDIDATES * (10 if widely else 1))
        return _Candidates(self, pools, picks)

    def completed(self, point: Point, seed: int) -> Point | None:
        """With the covariates, and the moments that no family states; ``None`` if the facts then fail."""
        for attempt in range(12 if self.problem.covariates else 1):
            full = point | {base: self._covariate(base, point, f"{seed} {attempt}") for base in self.problem.covariates}
            try:
                for source in self.problem.sources:
                    if isinstance(source.family, AnyDistribution):
                        family = family_of(source, 1)
                        full = with_moments(family, full, self._free_moments(family), self.extra)
            except CannotTell:
                return None
            if all(holds_at(fact, full) is not False for fact in self.facts):
                return full
        return None

    def _free_moments(self, family: AnyDistribution) -> set[Basic]:
        return set(self.symbols) - family.mean.free_symbols - family.var.free_symbols

    def _covariate(self, base: IndexedBase, point: Point, seed: str) -> list[Rational]:
        ends = [end for part in self.problem.parts() for one in part.atoms(Sum, Product) for *_, end in one.limits]
        ends += [entry.indices[0] for part in self.problem.parts() for entry in part.atoms(Indexed)]
        length = int(np.nanmax([1, *(values_at(end, point) for end in (*self.sizes, *ends))]))
        label, whole = base.label, base.label in self.problem.integers
        facts = [fact for fact in self.facts if label in symbols_in(fact) and not fact.has(Indexed)]
        facts = [fact for fact in (fact.xreplace(point) for fact in facts) if symbols_in(fact) == {label}]
        pool = [
            value for value in _pool(label, whole, facts + list(declared_facts(label)), facts, False) if abs(value) < 4
        ]
        pool = pool or _pool(label, whole, facts, facts, False) or [S.One]
        generator = random.Random(f"{label} {seed}")
        return generator.sample(pool, length) if length <= len(pool) else generator.choices(pool, k=length)


class _Candidates:
    """Many random points, as arrays, and which of them satisfy the facts."""

    def __init__(self, space: _Space, pools: dict[Symbol, list[Rational]], picks: dict[Symbol, Array]) -> None:
        self._pools, self._picks, self._solved = pools, picks, _solved_equations(space.plain_facts)
        shape = next(iter(picks.values())).shape if picks else (1,)
        self._values = {key: np.array([float(value) for value in pools[key]])[picks[key]] for key in pools}
        for symbol, solution in self._solved.items():
            self._values[symbol] = self._array(solution, shape)
        self._allowed = np.ones(shape, bool)
        for fact in space.plain_facts:
            self._allowed &= self._array(fact, shape, default=1.0) == 1
        for symbol in space.problem.integers & set(pools):
            self._allowed &= self._values[symbol] == np.round(self._values[symbol])
        self._size = sum((self._array(size, shape) for size in space.sizes), np.zeros(shape))
        self._allowed &= self._size == np.round(self._size)
        self.branches = [self._array(branch, shape) for branch in space.branches]
        # Values near 1 keep exponentials in range, and values that differ tell the symbols apart.
        reals = [values for key, values in self._values.items() if key not in space.problem.integers]
        self._harshness = sum((np.abs(np.log(np.abs(values) + 0.05)) for values in reals), np.zeros(shape))
        for limit in space.limits:  # just inside a condition such as a > 2, an integral barely converges
            self._harshness += 4.0 * (self._array(limit.gts, shape) - self._array(limit.lts, shape) < 1)
        self._oddness = sum((1.0 * (a == b) for a, b in combinations(self._values.values(), 2)), np.zeros(shape))
        if isinstance(space.value, Expr) and not space.value.is_Matrix and symbols_in(space.value) <= set(pools):
            size = np.abs(self._array(space.value, shape, default=1.0))
            self._oddness += 2.0 * ~((size > 1e-4) & (size < 1e6))

    def __bool__(self) -> bool:
        return bool(self._allowed.any())

    def point(self, place: int) -> Point:
        point = {key: pool[self._picks[key][place]] for key, pool in self._pools.items()}
        for symbol, solution in self._solved.items():
            point[symbol] = solution.xreplace(point)
        return point

    def mildest(self, wanted: Array, *, among: int = 8, by_size: bool = False) -> Array:
        (places,) = np.nonzero(self._allowed & wanted)
        if by_size and len(places):
            sizes = np.unique(self._size[places])
            is_least = sizes[0] == self._size[self._allowed].min()
            places = places[self._size[places] == sizes[int(is_least and len(sizes) > 1)]]
        places = places[np.argsort(self._oddness[places], kind="stable")][:among]
        return places[np.lexsort((self._harshness[places], self._oddness[places]))]

    def spread(self, count: int) -> list[tuple[_Candidates, int]]:
        """Points of different sizes, which differ in every other value too as far as that is possible."""
        sizes, chosen = np.unique(self._size[self._allowed]), []
        steps = sorted((_SIZE_PLACES * count)[:count]) if len(sizes) else []
        oddness = self._oddness.copy()
        for number, step in enumerate(steps):
            place = self.mildest(self._size == sizes[min(step, len(sizes) - 1)], among=12 if number < 2 else 2)[0]
            chosen.append((self, place))
            for values in self._values.values():
                self._oddness += 0.5 * (values == values[place])
                if number == 0:  # so that the next point has the other sign, where there is one
                    self._oddness += 0.25 * (values * values[place] > 0)
        self._oddness = oddness
        return chosen

    def edges(self) -> list[tuple[_Candidates, int]]:
        """At a small size: a point with as many zeros as may be, and one of whole numbers."""
        sizes = np.unique(self._size[self._allowed])
        if not len(sizes):
            return []
        (places,) = np.nonzero(self._allowed & (self._size == sizes[min(1, len(sizes) - 1)]))
        columns = [values[places] for values in self._values.values()]
        zeros = sum((1.0 * (values == 0) for values in columns), np.zeros(len(places)))
        wholes = sum(
            (1.0 * ((values == np.round(values)) & (values != 0)) for values in columns), np.zeros(len(places))
        )
        return [(self, places[np.argmax(score)]) for score in (zeros, wholes) if score.any()]

    def _array(self, expr: Basic, shape: tuple[int, ...], default: float = math.nan) -> Array:
        if expr.has(Sum, Product):
            return np.full(shape, default)
        try:
            return Scope(self._values)(expr) + np.zeros(shape)
        except CannotTell:
            return np.full(shape, default)


def _facts(problem: Problem, claim: Claim | None) -> list[Boolean]:
    stated = [*problem.space, *problem.requires, *(() if claim is None else (claim.conditions,))]
    stated += [fact for symbol in problem.symbols for fact in declared_facts(symbol)]
    return [part for fact in stated for part in ordered(And.make_args(fact)) if part is not S.true]


def declared_facts(symbol: Symbol) -> Iterator[Boolean]:
    """What was declared of the symbol, which is real in any case."""
    relations = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<=", "nonzero": "!="}
    for name, relation in relations.items():
        fact, declared = Relational(symbol, 0, relation, evaluate=False), symbol.assumptions0
        if declared.get(name) or declared.get(f"extended_{name}"):
            yield fact
        elif declared.get(name) is False and name != "nonzero":
            yield Relational(symbol, 0, _OPPOSITES[relation], evaluate=False)
    if symbol.is_even or symbol.is_odd:
        yield Eq(Mod(symbol, 2, evaluate=False), int(bool(symbol.is_odd)), evaluate=False)


def _free_symbols(value: Any) -> set[Basic]:
    found: set[Basic] = set()
    map_leaves(value, lambda leaf: found.update(leaf.free_symbols) or leaf)  # type: ignore[func-returns-value]
    return {symbol for symbol in found if isinstance(symbol, Symbol) and not isinstance(symbol, Datum)}


def _solved_equations(facts: Sequence[Boolean]) -> dict[Symbol, Expr]:
    """No random point satisfies a + b = 1, so one symbol of each equation is computed from the others."""
    solved: dict[Symbol, Expr] = {}
    for fact in facts:
        gap = (fact.lhs - fact.rhs).xreplace(solved) if isinstance(fact, Eq) else S.Zero
        for symbol in sorted(gap.free_symbols, key=str):
            if (slope := gap.diff(symbol)).is_Rational and slope != 0:
                solution = (symbol - gap / slope).expand()
                solved = {key: value.xreplace({symbol: solution}) for key, value in solved.items()} | {symbol: solution}
                break
    return solved


def _pool(
    symbol: Symbol, whole: bool, facts: list[Boolean], marks: list[Boolean], special: bool, widely: bool = False
) -> list[Rational]:
    """The values of one symbol that satisfy ``facts``, with some at or near each point where a mark turns."""
    turns = sorted({turn for mark in marks for one in mark.atoms(Relational) for turn in _turns(one, symbol)})
    if whole:
        values = [S(k) for k in ((0, 1, 2) if special else range(1, 40 if widely else 9))]
        values += [S(math.floor(turn) + step) for turn in turns for step in range(-1, 2 if special else 7)]
    elif special:
        values = [*map(Rational, _SPECIAL), *turns]
    else:
        values = [
            Rational(text) * scale
            for text in _ORDINARY
            for scale in ((1, 12, S(1) / 12, S(1) / 150) if widely else (1,))
        ]
        values += [
            a + (b - a) * Rational(share, 17)
            for a, b in pairwise(turns)
            if (a, b) != (0, 1)
            for share in (4, 7, 11, 14)
        ]
        values += [
            turn + side * Rational(step, 7)
            for turn in turns
            if abs(turn) > 2
            for side in (1, -1)
            for step in (5, 9, 17)
        ]
    values = list(dict.fromkeys(values))
    scope, allowed = Scope({symbol: np.array([float(value) for value in values])}), np.ones(len(values), bool)
    for fact in facts:
        if not fact.has(Sum, Product):
            allowed &= scope(fact) == 1
    kept = [value for value, is_allowed in zip(values, allowed, strict=True) if is_allowed]
    return kept if special or not whole else [value for value in kept if value > 0] or kept


def _turns(relation: Relational, symbol: Symbol) -> list[Rational]:
    """Where a linear relation turns; for any other, the numbers in it."""
    gap = relation.lhs - relation.rhs
    if relation.lhs == symbol and relation.rhs.is_Rational:
        return [relation.rhs]
    if (slope := gap.diff(symbol)).is_Rational and slope != 0 and (root := (symbol - gap / slope).expand()).is_Rational:
        return [root]
    return [abs(number) for number in gap.atoms(Rational) if abs(number) > 6]
