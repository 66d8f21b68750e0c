"""Checks of Fisher information and the bounds built on it, from numeric derivatives of the log-density."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from sympy import Tuple

from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.effort import Effort
from symrisk.numeric.estimators import Entries, check_entries, in_parameters, quantities_of, value_of
from symrisk.numeric.expectations import covariance_of
from symrisk.numeric.fitting import jacobian
from symrisk.numeric.likelihood import log_density
from symrisk.numeric.marginals import nodes_for
from symrisk.numeric.means import mean_at
from symrisk.numeric.points import points_for
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle
from symrisk.numeric.scope import Scope
from symrisk.numeric.usage import DRAW
from symrisk.numeric.values import Point, family_of, in_doubles, size_of, user_point
from symrisk.numeric.variables import variable_of

_METHOD = "the mean square of a numeric score"


def _information(problem: Problem, parameters: Sequence[Any], point: Point, effort: Effort, step: float) -> Array:
    fixed, total = in_doubles(point), np.zeros((len(parameters), len(parameters)))
    for source in problem.sources:
        size = size_of(source, fixed)
        for position in range(1, 2 if source.is_iid else size + 1):
            family = family_of(source, position)
            nodes = nodes_for(variable_of(DRAW, family), [], fixed, effort)

            def logs(values: Array, family: Any = family, x: Array = nodes.x) -> Array:
                return log_density(family, x, Scope(fixed | dict(zip(parameters, values, strict=True))))

            scores = jacobian(logs, np.array([fixed[one] for one in parameters]), step)
            is_lost = ~np.all(np.isfinite(scores), axis=1)
            for end in (end for end in map(Scope(fixed), family.ends) if family.is_continuous and np.isfinite(end)):
                is_lost |= np.abs(nodes.x - end) < 1e-14 * abs(end)  # doubles cannot tell these from the end
            if nodes.weights[is_lost].sum() > 1e-8:
                raise CannotTell("the score cannot be computed on part of the support")
            scores[is_lost] = 0
            total += (size if source.is_iid else 1) * (scores.T * nodes.weights) @ scores
    return total


@quietly
def _twice(compute: Callable[[Effort, float], Array], effort: Effort) -> list[Estimate]:
    """The error is measured by a second run, with a longer step and shorter tails."""
    try:
        fine, coarse = np.ravel(compute(effort, 1e-6)), np.ravel(compute(effort.coarser(), 1e-5))
    except np.linalg.LinAlgError:
        raise CannotTell("the information is singular") from None
    scale = float(np.abs(fine).max())
    errors = 4 * np.abs(fine - coarse) + 2e-5 * np.abs(fine) + 1e-7 * scale
    return [Estimate.of(value, error, scale, _METHOD) for value, error in zip(fine, errors, strict=True)]


def _fisher(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    quantities = quantities_of(problem)
    parameters = [symbol for symbol in problem.unknown if Tuple(*quantities).has(symbol)]

    def compute(effort: Effort, step: float) -> Array:
        back = np.linalg.inv(in_parameters(quantities, parameters, point))
        return back.T @ _information(problem, parameters, point, effort, step) @ back

    return _twice(compute, effort)


def _bound_for(gradient: Array, problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    def compute(effort: Effort, step: float) -> Array:
        return gradient @ np.linalg.solve(_information(problem, problem.unknown, point, effort, step), gradient.T)

    return _twice(compute, effort)


def _bound(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    return _bound_for(in_parameters(quantities_of(problem), problem.unknown, point), problem, point, effort)


def bound_per_draw(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    size = size_of(problem.sources[0], in_doubles(point))
    gradient = np.sqrt(size) * in_parameters(quantities_of(problem), problem.unknown, point)
    return _bound_for(gradient, problem, point, effort)


def quotient(top: Estimate, bottom: Estimate) -> Estimate:
    if not bottom.value:
        raise CannotTell("the variance is zero")
    value = top.value / bottom.value
    return Estimate.of(value, (top.error + abs(value) * bottom.error) / abs(bottom.value), 1.0, top.method)


@quietly
def _efficiency(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    (estimator,), unknown = problem.subjects, problem.unknown

    def mean(values: Array) -> Array:
        return np.array([mean_at(estimator, point | dict(zip(unknown, values, strict=True)), effort=effort).value])

    start = np.array([float(point[one]) for one in unknown])
    fine, coarse = (_bound_for(jacobian(mean, start, step), problem, point, effort)[0] for step in (3e-3, 1e-2))
    bound = fine.widened(2 * abs(fine.value - coarse.value))
    return [quotient(bound, covariance_of(estimator, estimator, point, effort))]


def _check(entries: Entries, problem: Problem, claim: Claim) -> CheckReport:
    return check_entries(entries, problem, claim, points_for(problem, claim, count=3, edges=False))


def _value(entries: Entries, problem: Problem, values: Mapping[Any, Any]) -> Any:
    sizes = [symbol for source in problem.sources for symbol in source.size.free_symbols if entries is bound_per_draw]
    return value_of(entries, problem, user_point(problem, dict.fromkeys(sizes, 10) | dict(values)))


def _oracle(entries: Entries) -> Oracle:
    return Oracle(partial(_check, entries), partial(_value, entries))


INFORMATION, BOUND, MLE_VARIANCE, EFFICIENCY = map(_oracle, (_fisher, _bound, bound_per_draw, _efficiency))
