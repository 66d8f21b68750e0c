"""A concrete law to stand for an ``AnyDistribution``: it has the given moments, and is otherwise lopsided."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sympy import Basic, Float, Rational

from symrisk.model.families import AnyDistribution
from symrisk.model.families.base import Piece
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.scope import Scope
from symrisk.numeric.values import Point, in_doubles
from symrisk.numeric.variables import Variable

#: The side on which the mass falls off faster, and how much. The variance picks one, so test points differ in shape.
_LEANS = (-1.2, 0.7, -0.4)
_HIGHEST_ORDER = 40


def concrete_variable(key: Basic, family: AnyDistribution, fixed: Mapping[Any, Any]) -> Variable:
    scope = Scope(fixed)
    deviations, weights = _law(family, scope, family.given_moments)
    values = (Float(value, 17) for value in scope(family.mean) + deviations)
    return Variable(key, tuple(Piece("point", x, x, Float(w, 17)) for x, w in zip(values, weights, strict=True)))


@quietly
def with_moments(family: AnyDistribution, point: Point, free: set[Basic], wanted: set[Basic]) -> Point:
    """``point`` with values that some law has for the moments that are ``free`` symbols, and for each wanted μₖ."""
    given = family.given_moments
    chosen = {moment: order for order, moment in given.items() if order > 2 and moment in free}
    rest = {order: moment for order, moment in given.items() if moment not in chosen}
    deviations, weights = _law(family, Scope(in_doubles(point)), rest)
    point = point | {moment: Rational(f"{weights @ deviations**order:.3g}") for moment, order in chosen.items()}
    deviations, weights = _law(family, Scope(in_doubles(point)), given)
    others = {family.central_moment(order): order for order in range(3, _HIGHEST_ORDER) if order not in given}
    return point | {
        moment: Float(weights @ deviations**order, 17) for moment, order in others.items() if moment in wanted
    }


def _law(family: AnyDistribution, scope: Scope, moments: Mapping[int, Basic]) -> tuple[Array, Array]:
    """Deviations from the mean and their masses: the law nearest in entropy to a lopsided one, by Newton's method."""
    sd, z = np.sqrt(scope(family.var)), np.arange(-14, 15) / 2
    if not sd > 0:
        raise CannotTell("the variance is not positive")
    lean = _LEANS[int(1009 * sd) % len(_LEANS)]
    orders = [order for order in moments if order]
    gaps = np.stack([z**order - scope(moments[order]) / sd**order for order in orders])
    gaps, logs = gaps / np.abs(gaps).max(axis=1, keepdims=True), -np.abs(z) - np.maximum(lean * z, 0) ** 2
    for _ in range(200):
        weights = np.exp(logs)
        if np.all(np.abs(gaps @ weights) < 1e-14 * (np.abs(gaps) @ weights)):
            return sd * z, weights / weights.sum()
        if not np.all(np.isfinite(curvature := (gaps * weights) @ gaps.T)):
            break
        step = np.linalg.lstsq(curvature, gaps @ weights, rcond=None)[0] @ gaps
        logs = logs - step / max(1, -step.min() / 2)
        logs = logs - logs.max()
    raise CannotTell("no law with these moments was found")
