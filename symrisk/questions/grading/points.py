"""Exact points of a parameter space, with data that the model can produce. The simplest come first."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from random import Random
from typing import Any

from sympy import (
    Basic,
    Expr,
    ImmutableMatrix,
    Indexed,
    IndexedBase,
    MatrixSymbol,
    Rational,
    S,
    Symbol,
    ceiling,
    floor,
    sign,
)

from symrisk.algebra.deadline import check_deadline
from symrisk.algebra.domain import Domain
from symrisk.errors import ModelError
from symrisk.model.atoms import Datum, has_data, remodel, sources_of
from symrisk.model.data import Observation, Sample
from symrisk.model.evaluation import evaluate
from symrisk.model.families import AnyDistribution, Family
from symrisk.model.families.base import VARIABLE
from symrisk.model.sets import membership

Point = dict[Basic, Any]

_WANTED, _TRIES, _SIMPLE = 30, 300, 4
#: The largest sample for which data are made up.
_LARGEST_SAMPLE = 1000
_SCALES = (10, 300, 10**6)


class Points:
    """Points at which all of ``domain``'s facts hold and every one of ``exprs`` has a value."""

    def __init__(self, domain: Domain, exprs: Sequence[Basic], sources: Sequence[Any]) -> None:
        self.domain = domain
        self.sources = sources_of(*exprs, *domain.facts)
        models = [part for source in self.sources for part in (source.family, source.size)]
        everything = [*exprs, *domain.facts, *models]
        bases = {base for part in everything for base in part.atoms(IndexedBase) if not has_data(base)}
        self._covariates = sorted(bases, key=str)
        self._length = next((source.size for source in sources if isinstance(source, Sample)), S(5))
        free = {symbol for part in (*everything, self._length) for symbol in part.free_symbols}
        free -= {*(base.label for base in bases), *(source.index for source in self.sources)}
        plain = sorted((one for one in free if not isinstance(one, Datum | Indexed)), key=str)
        self._matrices = [one for one in plain if isinstance(one, MatrixSymbol)]
        dimensions = {symbol for matrix in self._matrices for size in matrix.shape for symbol in size.free_symbols}
        self.symbols = self._bounds_first(
            [*(one for one in plain if isinstance(one, Symbol)), *sorted(dimensions, key=str)]
        )
        self._small = bool(self.sources or self._covariates or self._matrices)
        self._random = Random(0)

    def __iter__(self) -> Iterator[Point]:
        found = 0
        for attempt in range(_TRIES if self.symbols or self._small else 1):
            check_deadline()
            point: Point = {}
            for symbol in self.symbols:
                point[symbol] = self._parameter(symbol, point, simple=found < _SIMPLE and attempt < _TRIES / 6)
            if (whole := self.with_data(point)) is not None:
                yield whole
                if (found := found + 1) == _WANTED:
                    return

    def with_data(self, numbers: Point) -> Point | None:
        """``numbers`` completed with any data that it lacks; ``None`` if it lies outside the domain."""
        point = dict(numbers)
        scalars = {symbol: value for symbol, value in point.items() if symbol in self.symbols}
        if any(fact.xreplace(scalars) is S.false for fact in self.domain.facts if not has_data(fact)):
            return None
        if not all(_fits(symbol, value) for symbol, value in scalars.items()):
            return None
        try:
            for matrix in self._matrices:
                rows, columns = (size.xreplace(scalars) for size in matrix.shape)
                point.setdefault(matrix, ImmutableMatrix(rows, columns, lambda *_: self._between(-S(3), S(3))))
            for covariate in self._covariates:
                count = _count(self._length, scalars)
                point.setdefault(covariate, [self._between(S.Zero, S(3)) for _ in range(count)])
            for source in self.sources:
                if source not in point:
                    point[source] = self._data(source, point, scalars)
            facts = (
                fact for fact in self.domain.facts if not fact.free_symbols & {one.label for one in self._covariates}
            )
            return None if any(evaluate(fact, point) is S.false for fact in facts) else point
        except ModelError:
            return None

    def extremes(self, point: Point) -> Iterator[Point]:
        """``point`` with one sample at a time moved ever closer to either end of its support."""
        scalars = {symbol: value for symbol, value in point.items() if symbol in self.symbols}
        for source in (one for one in self.sources if isinstance(one, Sample) and one.is_iid):
            family = remodel(source.family, scalars)
            for end, scale in product(family.ends, _SCALES):
                if end.is_infinite:
                    moved = [sign(end) * scale * ceiling(abs(value) + 1) for value in point[source]]
                else:
                    moved = [end + (0 if family.is_discrete else (value - end) / scale) for value in point[source]]
                is_possible = isinstance(family, AnyDistribution) or all(map(_is_in(family), moved))
                if is_possible and (whole := self.with_data({**point, source: moved})):
                    yield whole

    def draw(self, family: Family, *, simple: bool = True) -> Expr:
        """A value inside the support of a family whose parameters are numbers."""
        if isinstance(family, AnyDistribution):
            return self._between(S.NegativeInfinity, S.Infinity)
        piece = self._random.choice(family.pieces(VARIABLE))
        if not (piece.lower.is_number and piece.upper.is_number):
            raise ModelError(f"The support of {family} is not known.")
        if piece.kind == "integers":
            return self._integer(piece.lower, piece.upper, 8)
        return piece.lower if piece.kind == "point" else self._between(piece.lower, piece.upper, simple=simple)

    def _data(self, source: Any, point: Point, scalars: Point) -> Any:
        if not isinstance(source, Sample | Observation):
            raise ModelError("Vector data are not made up.")
        if isinstance(source, Observation):
            return self.draw(evaluate(source.family, point), simple=self._random.random() < 0.5)
        count = _count(source.size, scalars)
        if source.is_iid:
            return [self.draw(family) for family in [remodel(source.family, scalars)] * count]
        return [self.draw(evaluate(source.family_of(S(place + 1)), point)) for place in range(count)]

    def _bounds_first(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        ordered: list[Symbol] = []
        for symbol in symbols:
            earlier = sorted((one for one in self.domain.bounds(symbol).symbols if not has_data(one)), key=str)
            ordered += [*self._bounds_first(earlier), symbol]
        return list(dict.fromkeys(ordered))

    def _parameter(self, symbol: Symbol, point: Point, *, simple: bool) -> Expr:
        bounds = self.domain.bounds(symbol)
        lower, upper = bounds.lower.xreplace(point), bounds.upper.xreplace(point)
        lower = lower if lower.is_comparable else S.NegativeInfinity
        upper = upper if upper.is_comparable else S.Infinity
        if symbol.is_integer:
            reach = 5 if simple else self._random.choice((2, 8) if self._small else (2, 8, 30, 300))
            return self._integer(lower + 1 if simple and (upper - lower > 1) is S.true else lower, upper, reach)
        edges = [end for end, is_open in ((lower, bounds.lower_open), (upper, bounds.upper_open)) if not is_open]
        if edges and (lower == upper or (not simple and self._random.random() < 0.15)):
            return self._random.choice(edges)
        return self._between(lower, upper, simple=simple)

    def _integer(self, lower: Expr, upper: Expr, reach: int) -> Expr:
        first = ceiling(lower) if lower.is_finite else (floor(upper) if upper.is_finite else S(reach // 2)) - reach
        last = min(first + reach, floor(upper))
        return S(self._random.randint(int(first), max(int(first), int(last))))

    def _between(self, lower: Expr, upper: Expr, *, simple: bool = True) -> Expr:
        random = self._random
        if lower.is_finite and upper.is_finite:
            parts = random.choice((3, 4, 5)) if simple else random.choice((11, 97, 1009))
            return lower + (upper - lower) * Rational(random.randint(1, parts - 1), parts)
        distance = S(random.randint(2, 5)) if simple else Rational(random.randint(1, 400), random.choice((7, 53, 307)))
        if lower.is_finite or upper.is_finite:
            return lower + distance if lower.is_finite else upper - distance
        return distance * random.choice((1, 1, -1))


def _fits(symbol: Symbol, value: Expr) -> bool:
    """Whether ``value`` has the sign and kind that a working symbol declares."""
    return all(getattr(value, f"is_{fact}") is not False for fact, holds in symbol.assumptions0.items() if holds)


def _is_in(family: Family) -> Callable[[Expr], bool]:
    return lambda value: membership(value, family.support) is not S.false


def _count(size: Expr, scalars: Point) -> int:
    count = size.xreplace(scalars)
    if not count.is_Integer or count > _LARGEST_SAMPLE:
        raise ModelError(f"No data are made up for a sample of size {count}.")
    return int(count)
