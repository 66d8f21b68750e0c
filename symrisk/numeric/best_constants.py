"""Checks that constants are the best: no rival does better, and the nearest ones on either side do worse."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from sympy import Add, Expr, Symbol

from symrisk.errors import NoClosedForm
from symrisk.model.atoms import substitute
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, np
from symrisk.numeric.choices import criterion_at, known_part, order_of, starting_point
from symrisk.numeric.climbing import climb, exact, grid_for, is_allowed
from symrisk.numeric.effort import QUICK, ROUGH, Effort
from symrisk.numeric.expectations import loss_of
from symrisk.numeric.means import mean_at
from symrisk.numeric.points import points_for
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle, Row
from symrisk.numeric.values import Point, number_at
from symrisk.numeric.verdict import SHARPNESS, check_points, compare

#: Steps to the rivals, as shares of the constants' size. The first is below what a check must resolve.
_NEAR, _MIDDLE, _FAR = 0.003, 0.03, (0.5, 3.0)


def _check(problem: Problem, claim: Claim) -> CheckReport:
    constants = problem.options["constants"]
    claimed = claim.value if isinstance(claim.value, Mapping) else {constants[0]: claim.value}
    if set(claimed) != set(constants):
        return CheckReport(
            False, note=f"The answer gives a value for each of {list(constants)}, and the claim does not."
        )

    def test(point: Point, effort: Effort) -> list[Row]:
        values = np.array([number_at(claimed[constant], point) for constant in constants])
        if not np.isfinite(values).all():
            return []
        trial = _Trial(problem, point, values, effort)
        if (directions := trial.directions()) is None:
            return []
        return [*trial.bias_rows(), *map(trial.row, directions)]

    is_costly = problem.options["by"] != "risk"
    points = points_for(problem, claim, count=2 if is_costly else 3, edges=False)
    return check_points(points[: 3 if is_costly else None], test)


class _Trial:
    """The claimed constants at one point, and their rivals."""

    def __init__(self, problem: Problem, point: Point, values: Array, effort: Effort) -> None:
        self.problem, self.values, self.effort, self.point = problem, values, effort, point
        self.constants: tuple[Symbol, ...] = problem.options["constants"]
        shown = point if problem.options["by"] == "risk" else known_part(problem, point)
        self.shown = {key: value for key, value in shown.items() if key not in self.constants}
        self.is_unbiased = bool(problem.options.get("unbiased"))

    def bias_rows(self) -> list[Row]:
        if not self.is_unbiased:
            return []
        point, (estimator,) = self._at(self.values), self.problem.subjects
        mean = mean_at(estimator, point, effort=self.effort)
        return [compare(self.shown, number_at(self.problem.target, point), mean, "the mean")]

    def directions(self) -> list[Array] | None:
        """Each constant by itself or, among unbiased rules, the ways to move that leave the mean as it is."""
        axes = np.eye(len(self.constants))
        if not self.is_unbiased:
            return list(axes)
        states = [self.point]
        for unknown in self.problem.unknown:
            middling = [value for value in grid_for(unknown, self.problem, self.point) if 0.05 < abs(value) < 6]
            states += [self.point | {unknown: value} for value in middling[:: max(1, len(middling) // 3)]]

        def means(values: Array) -> Array:
            return np.array([mean_at(self.problem.subjects[0], state | self._chosen(values)).value for state in states])

        slopes = np.array([means(self.values + 1e-3 * axis) - means(self.values - 1e-3 * axis) for axis in axes]) / 2e-3
        if not np.isfinite(slopes).all():
            return None
        _, sizes, rows = np.linalg.svd(slopes.T)
        return list(rows[int((sizes > 1e-4 * max(sizes.max(), 1e-3)).sum()) :])

    def row(self, direction: Array) -> Row:
        # The first large entry, so that rounding cannot break a tie differently in a second run.
        lead = int(np.argmax(np.abs(direction) > 0.9 * np.abs(direction).max()))
        claimed = float(self.values[lead])
        unit = direction / direction[lead] * (abs(claimed) or 1.0)
        here = self._criterion(self.values)
        about = f"best {self.constants[lead]}"
        if here is None:
            return Row(self.shown, claimed, math.nan, "the claim breaks an assumption", 0.0, False, about)
        rivals = {
            side * step: self._criterion(self.values + side * step * unit, is_far=step in _FAR)
            for step in (_NEAR, *_FAR)
            for side in (1, -1)
        }
        method = f"search, with {here.method}"
        for step, rival in rivals.items():
            # A formula such as a/θ + θ/a − 2 is a loss only for positive actions, and past zero it is negative.
            is_past_the_loss = rival is not None and abs(step) > 1 and rival.value < 0 < here.value
            if rival is not None and not is_past_the_loss and order_of(rival, here) == -1:
                return Row(self.shown, claimed, float(claimed + step * unit[lead]), method, 0.0, False, about)
        if all(rival is None or order_of(rival, here) == 1 for rival in (rivals[_NEAR], rivals[-_NEAR])):
            return Row(self.shown, claimed, claimed, method, _NEAR * abs(unit[lead]), True, about)
        shift, error = _vertex(lambda step: self._criterion(self.values + step * unit), here)
        passed = True if abs(shift) + error <= SHARPNESS else None
        return Row(
            self.shown, claimed, float(claimed + shift * unit[lead]), method, error * abs(unit[lead]), passed, about
        )

    def _chosen(self, values: Array) -> Point:
        return {constant: exact(value) for constant, value in zip(self.constants, values, strict=True)}

    def _at(self, values: Array) -> Point:
        return self.point | self._chosen(values)

    def _criterion(self, values: Array, *, is_far: bool = False) -> Estimate | None:
        point = self._at(values)
        if not all(is_allowed(constant, point[constant], self.problem, point) for constant in self.constants):
            return None
        problem, (estimator,), effort = self.problem, self.problem.subjects, ROUGH if is_far else self.effort
        if problem.options["by"] != "bayes_risk" or not estimator.free_symbols >= set(self.constants):
            return criterion_at(problem, estimator, point, effort)
        if values is self.values:
            return Estimate(0.0, 0.0, "the mean difference in loss")
        # An average over the prior is too rough to subtract, so the losses are subtracted before averaging.
        rules = (substitute(estimator, self._chosen(chosen)) for chosen in (values, self.values))
        theirs, ours = (loss_of(problem.loss, problem.target, rule) for rule in rules)
        return mean_at(Add(theirs, -ours, evaluate=False), point, prior=problem.prior, effort=effort)


def _vertex(criterion: Callable[[float], Estimate | None], here: Estimate) -> tuple[float, float]:
    """Where parabolas through wider pairs of rivals are least, for a minimum too flat to bracket; and the error."""
    found = []
    for step in (_MIDDLE, 2 * _MIDDLE):
        left, right = criterion(-step), criterion(step)
        if left is None or right is None:
            return math.nan, math.inf
        bend, noise = left.value + right.value - 2 * here.value, left.error + right.error + 2 * here.error
        if not bend > 2 * noise:
            return math.nan, math.inf
        found.append((step * (left.value - right.value) / (2 * bend), step * noise / bend))
    (near, error), (far, _) = found
    return (4 * near - far) / 3, error + abs(near - far) / 3


def _value(problem: Problem, values: Mapping[Any, Any]) -> Any:
    if problem.options.get("unbiased"):
        raise NoClosedForm("There is no numeric search among unbiased rules. Write the rule so that it is unbiased.")
    constants, estimator = problem.options["constants"], problem.subjects[0]
    start = starting_point(problem, values, (*constants, *(problem.unknown if problem.options["by"] != "risk" else ())))

    def merit(point: Point, effort: Effort) -> Estimate:
        estimate = criterion_at(problem, estimator, point, effort)
        return replace(estimate, value=-estimate.value)

    best = climb(merit, constants, problem, start, QUICK)
    found = {constant: _located(constant, best.point, best.estimate, merit) for constant in constants}
    return found if problem.options["many"] else found[constants[0]]


def _located(constant: Expr, point: Point, top: Estimate, merit: Callable[[Point, Effort], Estimate]) -> Estimate:
    """The constant, with the least distance at which it is seen to do worse on both sides."""
    value = float(point[constant])
    for share in (1e-3, 3e-3, 1e-2, 3e-2, 0.1):
        step = share * (abs(value) or 1.0)
        if all(order_of(merit(point | {constant: exact(value + side * step)}, QUICK), top) == -1 for side in (1, -1)):
            return Estimate(value, step, f"search, with {top.method}")
    raise NoClosedForm(f"The numeric search found no clear best value of {constant}; it ended near {value:.4g}.")


BEST_CONSTANT = Oracle(_check, _value)
