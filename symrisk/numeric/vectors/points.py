"""Test points with values for matrix symbols, and a problem written out in entries at such a point."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sympy import And, Basic, Dummy, Expr, ImmutableMatrix, MatrixExpr, MatrixSymbol, Rational, S, eye

from symrisk.caching import cached_property
from symrisk.errors import ModelError
from symrisk.model.atoms import Datum
from symrisk.model.evaluation import evaluate
from symrisk.model.losses import SquaredLoss
from symrisk.model.problem import Problem
from symrisk.model.vectors.data import VectorSample
from symrisk.model.vectors.families import Dirichlet, Multinomial
from symrisk.numeric.arrays import Array, CannotTell, np
from symrisk.numeric.points import points_for
from symrisk.numeric.report import Claim
from symrisk.numeric.values import Point, number_at

#: Symbolic sizes are tried up to this.
_LARGEST_SIZE = 6
#: More entries than this are not written out.
_MOST_ENTRIES = 200


def points_of(problem: Problem, claim: Claim, *, count: int = 3, without: Iterable[Basic] = ()) -> list[Point]:
    left_out = set().union(*(one.free_symbols for one in without))
    plain = Claim(
        claim.value if isinstance(claim.value, Basic) and not claim.value.has(MatrixExpr, Datum) else None,
        And(*(part for part in And.make_args(claim.conditions) if not part.has(MatrixExpr))),
    )
    scalar = problem.but(requires=tuple(fact for fact in problem.requires if not fact.has(MatrixExpr)))
    small = scalar.but(space=(*problem.space, *(size <= _LARGEST_SIZE for size in sorted(problem.integers, key=str))))
    points = points_for(small, plain, count=count, without=left_out, edges=False)
    points = points or points_for(scalar, plain, count=count, without=left_out, edges=False)
    complete = [point | random_matrices(problem, point, seed, left_out) for seed, point in enumerate(points)]
    return [point for point in complete if _allows(And(claim.conditions, *problem.assumed), point)]


def matrix_symbols(problem: Problem) -> list[MatrixSymbol]:
    found = {one for part in problem.parts() for one in part.free_symbols}
    return sorted((one for one in found if isinstance(one, MatrixSymbol) and not isinstance(one, Datum)), key=str)


def random_matrices(problem: Problem, point: Point, seed: int, without: Iterable[Basic] = ()) -> Point:
    laws = [*(source.family for source in problem.sources), *problem.prior.values()]
    values: Point = {}
    for symbol in (one for one in matrix_symbols(problem) if one not in without):
        rows, cols = (int(size.xreplace(point)) for size in symbol.shape)
        if rows * cols > _MOST_ENTRIES:
            raise CannotTell(f"{symbol} is too large to write out")
        generator = random.Random(f"{symbol} {seed}")
        matrix = ImmutableMatrix(rows, cols, [Rational(generator.randint(-9, 9) or 11, 6) for _ in range(rows * cols)])
        if any(isinstance(law, Multinomial) and law.probs == symbol for law in laws):
            matrix = matrix.applyfunc(abs) / sum(map(abs, matrix))
        elif any(
            getattr(law, "cov", S.One).has(symbol) or (isinstance(law, Dirichlet) and law.has(symbol)) for law in laws
        ):
            matrix = (
                matrix * matrix.T / rows + eye(rows) / 2
                if rows == cols
                else matrix.applyfunc(abs) + ImmutableMatrix.ones(rows, cols) / 2
            )
        values[symbol] = ImmutableMatrix(matrix)
    return values


class Written:
    """A problem at a point, with a plain symbol for each entry of its vector data and of its prior's vectors."""

    def __init__(self, problem: Problem, point: Mapping[Any, Any], prior: bool = False) -> None:
        self.problem, self.point = problem, dict(point)
        self.sources = [source for source in problem.sources if source.family.is_vector and source not in point]
        self.draws = {
            source: [self._symbols(source.family.dimension) for _ in range(self._count(source.size))]
            for source in self.sources
        }
        #: The prior's variables, each with its entries.
        self.parameters = {
            key: self._symbols(key.shape[0]) if isinstance(key, MatrixSymbol) else list(key) if key.is_Matrix else [key]
            for key in (problem.prior if prior else ())
        }
        self._numbers = self.point | {key: row for key, row in self.parameters.items() if isinstance(key, MatrixSymbol)}

    @cached_property
    def families(self) -> dict[Any, Any]:
        return {source: self.law(source.family) for source in self.sources}

    def law(self, family: Basic) -> Any:
        try:
            return evaluate(family, self._numbers)
        except ModelError as error:
            raise CannotTell(str(error)) from None

    def __call__(self, expr: Basic) -> Basic:
        data = {source: rows if isinstance(source, VectorSample) else rows[0] for source, rows in self.draws.items()}
        try:
            return evaluate(expr, self._numbers | data)
        except ModelError as error:
            raise CannotTell(str(error)) from None

    def entries(self, expr: Basic) -> list[Expr]:
        return entries_of(self(expr))

    def loss(self, action: Expr) -> Expr:
        problem = self.problem
        if problem.loss is not None and not isinstance(problem.loss, SquaredLoss):
            return self(problem.loss(problem.target, action))
        return sum((a - b) ** 2 for a, b in zip(self.entries(action), self.entries(problem.target), strict=True))

    def _count(self, size: Expr) -> int:
        count = S(size).xreplace({key: value for key, value in self.point.items() if key in self.problem.integers})
        if not count.is_Integer or count > _MOST_ENTRIES:
            raise CannotTell(f"a size of {count} is not written out")
        return int(count)

    def _symbols(self, length: Expr) -> list[Dummy]:
        return [Dummy(f"x{place}", real=True) for place in range(self._count(length))]


def entries_of(value: Basic) -> list[Expr]:
    return list(value.as_explicit()) if getattr(value, "is_Matrix", False) else [value]


def numbers_at(value: Basic, point: Point) -> list[float]:
    """The entries of a claim. One that is undefined is a single nan."""
    try:
        return [number_at(entry, {}) for entry in entries_of(evaluate(value, point))]
    except ModelError:
        return [float("nan")]


def doubles(matrix: Basic) -> Array:
    try:
        return np.array(matrix.as_explicit().tolist(), float)
    except TypeError:
        raise CannotTell(f"{matrix} is not a matrix of numbers") from None


def compositions(total: int, parts: int) -> Iterator[tuple[int, ...]]:
    if parts == 1:
        yield (total,)
        return
    for first in range(total + 1):
        yield from ((first, *rest) for rest in compositions(total - first, parts - 1))


def _allows(condition: Basic, point: Point) -> bool:
    try:
        return evaluate(condition, point) is not S.false
    except ModelError:
        return False
