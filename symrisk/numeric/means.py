"""The mean of any function of the data, at given parameter values or over a prior, with a bound on its error."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

from sympy import Basic, Expr, S, Tuple

from symrisk.errors import SymriskError
from symrisk.model.atoms import Datum
from symrisk.model.data import Observation
from symrisk.model.families import AnyDistribution, Family
from symrisk.model.families.base import Piece
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.effort import QUICK, Effort
from symrisk.numeric.lattice import simulated_totals
from symrisk.numeric.plans import Plan, Planner
from symrisk.numeric.quadrature import ERROR, SIZE, VALUE, Quadrature
from symrisk.numeric.report import Estimate
from symrisk.numeric.scope import Scope, symbols_in
from symrisk.numeric.usage import KINKS, usages
from symrisk.numeric.values import in_doubles
from symrisk.numeric.variables import Table, Variable, variable_of

#: A quadrature's own estimate of its error is multiplied by this to give a bound.
SAFETY = 10
#: About how many nodes one variable takes.
_NODES_ON_AN_INTERVAL, _NODES_ON_INTEGERS = 170, 50
_MOST_LAYERS = 120


def mean_at(
    expr: Expr, point: Mapping[Any, Any], *, prior: Mapping[Any, Family] | None = None, effort: Effort = QUICK
) -> Estimate:
    return means_at([expr], point, prior=prior, effort=effort)[0]


@quietly
def means_at(
    exprs: Sequence[Expr],
    point: Mapping[Any, Any],
    *,
    prior: Mapping[Any, Family] | None = None,
    effort: Effort = QUICK,
) -> list[Estimate]:
    """Data that are in ``point`` stay fixed. A mean that could not be found has an infinite error, and the reason."""
    fixed = {key: value for key, value in in_doubles(point).items() if key not in (prior or {})}
    together = Tuple(*exprs)

    def compute() -> list[Estimate]:
        laws = _with_parents(dict(prior or {}), [usage.source.family for usage in usages(together)], fixed)
        return _means(together, in_order(laws), fixed, effort)

    return _or_unknown(compute, len(exprs))


def _or_unknown(compute: Callable[[], list[Estimate]], count: int) -> list[Estimate]:
    try:
        return compute()
    except (CannotTell, SymriskError) as reason:
        return [Estimate.unknown(str(reason))] * count


def in_order(laws: Mapping[Any, Family]) -> list[Variable]:
    """The variables of a joint law, each after those that its own law uses."""
    variables = {key: variable_of(key, law) for key, law in laws.items()}
    needs = {key: [other for other in laws if other in variable.needs] for key, variable in variables.items()}
    try:
        return [variables[key] for key in TopologicalSorter(needs).static_order()]
    except CycleError:
        raise CannotTell("the laws depend on each other in a circle") from None


def _with_parents(laws: dict[Any, Family], families: list[Family], fixed: Mapping[Any, Any]) -> dict[Any, Family]:
    """An observation on which another law depends is integrated over as a prior is."""
    for family in families:
        for parent in sorted(family.atoms(Datum), key=str):
            if parent.source not in fixed and parent not in laws:
                if not isinstance(parent, Observation):
                    raise CannotTell("a law depends on a whole sample")
                laws[parent] = parent.family
                _with_parents(laws, [parent.family], fixed)
    return laws


def _means(exprs: Tuple, outer: list[Variable], fixed: Mapping[Any, Any], effort: Effort) -> list[Estimate]:
    random = {variable.key for variable in outer}
    planners = [Planner(usage, fixed, effort) for usage in usages(exprs) if usage.source not in {*fixed, *random}]
    if (direct := _direct_plans(planners, outer, fixed, effort)) is not None:
        try:
            return _integrated(exprs, [Plan(tuple(outer), {}), *direct], fixed, effort)
        except CannotTell:
            pass  # it took more nodes than expected
    if outer:
        return _layered(exprs, outer, fixed, effort)
    plans = [planner.best() for planner in planners]
    estimates = _by_plans(exprs, plans, fixed, effort)
    if not any(plan.is_tabulated for plan in plans):
        return estimates
    coarse = [
        replace(planner, effort=effort.coarser()).best() if plan.is_tabulated else plan
        for planner, plan in zip(planners, plans, strict=True)
    ]
    pairs = zip(estimates, _by_plans(exprs, coarse, fixed, effort), strict=True)
    return [one if one.value == other.value else one.widened(4 * abs(one.value - other.value)) for one, other in pairs]


def _direct_plans(
    planners: list[Planner], outer: list[Variable], fixed: Mapping[Any, Any], effort: Effort
) -> list[Plan] | None:
    """One variable for each draw, if that is cheap: the plainest method, and the only one that a prior can nest."""
    random = {variable.key for variable in outer}
    for planner in planners:
        if isinstance(planner.source.family, AnyDistribution) or symbols_in(planner.source.size) & random:
            return None
    if sum(len(planner.positions()) for planner in planners) > (12 if outer else 2):
        return None
    plans = [planner.every_draw() for planner in planners]
    draws = [variable for plan in plans for variable in plan.variables]
    affordable = 1.5 * effort.budget
    if len(draws) > 1 and all(planner.usage.monomials for planner in planners):
        affordable = 50_000 if outer else 0  # a few nodes for each draw will do
    return plans if _cost([*outer, *draws], fixed) <= affordable else None


def _cost(variables: Sequence[Variable | Table], fixed: Mapping[Any, Any]) -> float:
    def nodes(piece: Piece) -> float:
        if piece.kind != "integers":
            return 1 if piece.kind == "point" else _NODES_ON_AN_INTERVAL
        is_known = all(symbol in fixed for symbol in symbols_in(piece.lower) | symbols_in(piece.upper))
        length = Scope(fixed)(piece.upper) - Scope(fixed)(piece.lower) + 1 if is_known else math.inf
        return _NODES_ON_INTEGERS if length == math.inf else min(length, 500)

    sizes = (len(one.log_weights) if isinstance(one, Table) else sum(map(nodes, one.pieces)) for one in variables)
    return math.prod(map(float, sizes))


def _by_plans(exprs: Tuple, plans: list[Plan], fixed: Mapping[Any, Any], effort: Effort) -> list[Estimate]:
    variables = [variable for plan in plans for variable in plan.variables]
    if _cost(variables, fixed) <= effort.budget * (4 if all(isinstance(one, Table) for one in variables) else 1):
        try:
            # Tables and sums go outside, so that the kinks fall to the innermost integral, which finds them.
            return _integrated(exprs, sorted(plans, key=lambda plan: _has_interval(plan.variables)), fixed, effort)
        except CannotTell:
            pass  # it took more nodes than expected
    values, sizes, errors, count = simulated_totals(variables, exprs, _defined(fixed, plans), effort)
    method, share = f"lattice simulation ({count:,} points)", sum(plan.error for plan in plans)
    return [Estimate.of(*one, method).widened(share * one[2]) for one in zip(values, errors, sizes, strict=True)]


def _integrated(exprs: Tuple, plans: list[Plan], fixed: Mapping[Any, Any], effort: Effort) -> list[Estimate]:
    variables = [variable for plan in plans for variable in plan.variables]
    intervals = sum(_has_interval([variable]) for variable in variables)
    share = sum(plan.error for plan in plans)
    aim = replace(effort, accuracy=max(effort.accuracy * (10 if intervals > 1 else 1), min(share, 1e-4) / 20))
    totals = Quadrature(variables, [S.One, *exprs], _defined(fixed, plans), aim).totals()[..., 0]
    if abs(totals[VALUE, 0] - 1) > 0.01:
        return [Estimate.unknown("the density was not found to integrate to one")] * len(exprs)
    share += 2 * abs(totals[VALUE, 0] - 1) + (1e-11, 1e-7, 1e-5)[min(intervals, 2)]
    errors = SAFETY * totals[ERROR] + share * totals[SIZE] + (math.exp(-effort.depth) if intervals else 0)
    if not intervals:
        errors[np.isinf(totals[VALUE])] = 0  # an outcome of positive probability has an infinite value
    names = [plan.method for plan in plans if plan.method] + ["quadrature"] * bool(intervals)
    method = " and ".join(dict.fromkeys(names)) or "enumeration"
    return [Estimate.of(*one, method) for one in zip(totals[VALUE], errors, totals[SIZE], strict=True)][1:]


def _has_interval(variables: Sequence[Variable | Table]) -> bool:
    return any(isinstance(variable, Variable) and not variable.is_discrete for variable in variables)


def _defined(fixed: Mapping[Any, Any], plans: list[Plan]) -> dict[Any, Any]:
    return {**fixed, **{key: value for plan in plans for key, value in plan.definitions.items()}}


def _layered(exprs: Tuple, outer: list[Variable], fixed: Mapping[Any, Any], effort: Effort) -> list[Estimate]:
    """A whole inner problem at each node of the outermost variable, going out from its mode until little is added."""
    variable, inner_effort = outer[0], effort.lighter()
    totals, method, count = np.zeros((3, len(exprs))), "", 0
    for step, sides in _layers(variable, fixed, effort):
        alternating, mass = np.zeros(len(exprs)), 0.0
        for side in sides:
            last = np.zeros(len(exprs))
            for number, x, weight, is_end in side:
                if (count := count + 1) > _MOST_LAYERS:
                    raise CannotTell("the prior needs too many nodes")
                at = {**fixed, variable.key: x}
                seeded = replace(inner_effort, seed=inner_effort.seed + 7 * count)
                inner = _or_unknown(partial(_means, exprs, outer[1:], at, seeded), len(exprs))
                terms = weight * np.array([[one.value, one.scale, one.error] for one in inner]).T
                if not np.all(np.isfinite(terms)):
                    if weight > 1e-3 * mass:
                        return [Estimate.unknown(one.method) if one.error else one for one in inner]
                    break  # far out, the inner problem can be past the range of doubles
                totals, method, mass = totals + terms, inner[0].method, mass + weight
                alternating += (-1) ** number * terms[VALUE]
                last = np.zeros(len(exprs)) if is_end else terms[SIZE]
                if weight < 1e-4 * mass and np.all(last <= 1e-6 * totals[SIZE]):
                    break
            totals[ERROR] += SAFETY * last
        # The alternating sum is the error at twice the step. Halving the step squares it, or at a kink quarters it.
        shrinking = 0.5 if exprs.has(*KINKS) else np.fmin(0.5, 20 * np.abs(alternating) / totals[SIZE])
        totals[ERROR] += shrinking * np.abs(alternating) + 2e-4 * totals[SIZE] if step else 0
    method = method.removesuffix(", over the prior") + ", over the prior"
    return [Estimate.of(value, error, size, method) for value, size, error in totals.T]


_Side = list[tuple[int, Array, Array, bool]]


def _layers(variable: Variable, fixed: Mapping[Basic, Any], effort: Effort) -> Iterator[tuple[float, list[_Side]]]:
    """For each part of the law: the step of its trapezoidal rule, if any, and its nodes in order from the middle."""
    rule, scope = Quadrature([variable], [], fixed, effort), Scope(fixed)
    for piece in variable.pieces:
        if piece.kind == "point":
            yield 0, [[(0, scope(piece.lower), scope(piece.weight), True)]]
        elif piece.kind == "integers":
            terms = rule.terms(0, piece, {}, 1, _MOST_LAYERS + 1)
            k, ends = terms.k[0], (scope(piece.lower), scope(piece.upper))
            k, places = np.unique(k, return_inverse=True)  # an end of the range can be listed twice, at half weight
            weights = np.bincount(places, np.exp(terms.log_mass[0]) * terms.spans[0])
            nodes = [(0, x, weight, x in ends) for x, weight in zip(k, weights, strict=True)]
            mode = int(np.argmax(weights))
            yield 0, [nodes[mode:], nodes[:mode][::-1]]
        for chart in rule.charts(0, piece, {}, 1) if piece.kind == "interval" else ():
            for part in (chart.take([row]) for row in range(len(chart))):
                numbers = np.arange(math.ceil(part.start[0, 0] / effort.step), part.stop[0, 0] / effort.step)
                place = part.at(effort.step * numbers[None])
                weights = effort.step * np.exp(rule.log_density(0, piece, {}, part, place) + place.log_slope)[0]
                nodes = [(int(k), x, weight, False) for k, x, weight in zip(numbers, place.x[0], weights, strict=True)]
                yield effort.step, [[one for one in nodes if one[0] >= 0], [one for one in nodes[::-1] if one[0] < 0]]
