"""Exact linear programming, for matrix games and for dominance by a mixture."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from symrisk.algebra.deadline import check_deadline

Vector = Sequence[Fraction]


class Optimum(NamedTuple):
    value: Fraction
    primal: list[Fraction]
    #: One multiplier for each constraint.
    dual: list[Fraction]


def maximise(gains: Vector, rows: Sequence[Vector], limits: Vector) -> Optimum:
    """The greatest gains·x over x ≥ 0 with rows·x ≤ limits, where limits ≥ 0 and the maximum is finite.

    This is the simplex method with Bland's rule, which cannot cycle.
    """
    width, height = len(gains), len(rows)
    table = [[*row, *(Fraction(i == j) for j in range(height)), limits[i]] for i, row in enumerate(rows)]
    costs = [*(-gain for gain in gains), *[Fraction(0)] * (height + 1)]
    basis = list(range(width, width + height))
    while (column := next((j for j, cost in enumerate(costs[:-1]) if cost < 0), None)) is not None:
        check_deadline()
        *_, place = min((row[-1] / row[column], basis[i], i) for i, row in enumerate(table) if row[column] > 0)
        pivot = [entry / table[place][column] for entry in table[place]]
        *table, costs = ([a - row[column] * b for a, b in zip(row, pivot, strict=True)] for row in (*table, costs))
        table[place], basis[place] = pivot, column
    values = {variable: row[-1] for variable, row in zip(basis, table, strict=True)}
    return Optimum(costs[-1], [values.get(j, Fraction(0)) for j in range(width)], costs[width:-1])


def solve_game(points: Sequence[Vector]) -> Optimum:
    """The mixture of the points whose largest coordinate is least, with the weights on coordinates that prove it."""
    shift = 1 - min(min(point) for point in points)
    rows = [[entry + shift for entry in row] for row in zip(*points, strict=True)]
    total, mixture, weights = maximise([Fraction(1)] * len(points), rows, [Fraction(1)] * len(rows))
    return Optimum(1 / total - shift, [part / total for part in mixture], [part / total for part in weights])


def improve_on(point: Vector, others: Sequence[Vector]) -> Optimum:
    """The most that a mixture with ``others`` can take off the sum of the coordinates of ``point``, raising none.

    ``primal`` has the shares of the others. If nothing can be taken off, ``dual`` has positive weights on the
    coordinates, with sum 1, under which ``point`` is lowest.
    """
    changes = [[theirs - ours for theirs, ours in zip(other, point, strict=True)] for other in others]
    rows = [*([change[i] for change in changes] for i in range(len(point))), [Fraction(1)] * len(others)]
    found = maximise(
        [-sum(change, Fraction(0)) for change in changes], rows, [*[Fraction(0)] * len(point), Fraction(1)]
    )
    weights = [1 + multiplier for multiplier in found.dual[:-1]]
    return found._replace(dual=[weight / sum(weights) for weight in weights])
