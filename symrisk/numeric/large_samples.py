"""Checks of consistency, asymptotic variances, limiting laws and leading terms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from sympy import Abs, Expr, Float, S

from symrisk.model.families import Family
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import CannotTell, np, quietly
from symrisk.numeric.effort import QUICK, Effort
from symrisk.numeric.estimators import Entries, check_entries, value_of
from symrisk.numeric.huge_samples import HugeSample
from symrisk.numeric.information import bound_per_draw, quotient
from symrisk.numeric.marginals import Quantiles
from symrisk.numeric.means import mean_at
from symrisk.numeric.points import points_for
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle, Row
from symrisk.numeric.usage import DRAW
from symrisk.numeric.values import Point, holds_at, in_doubles, number_at, user_point
from symrisk.numeric.variables import variable_of
from symrisk.numeric.verdict import compare, report

#: Past these, rounding spoils a formula such as (1 − 1/n)ⁿ.
_SIZES = (1e3, 1e6, 1e9)
_SAMPLES_FOR_A_LAW = 8000
_DIGITS = 700


@quietly
def _variance(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    fine, coarse = (HugeSample(problem.subjects, point, *one) for one in ((2e6, effort), (2e5, effort.coarser())))
    targets = [number_at(target, point) for target in problem.options.get("targets", [problem.target])]
    if not np.allclose(fine.at_the_law(), targets, rtol=1e-3, atol=1e-4):
        raise CannotTell("the estimator does not settle at the target")
    values, others = fine.scaled_covariance(1e-6).ravel(), coarse.scaled_covariance(1e-5).ravel()
    scale = float(np.abs(values).max()) or 1.0
    errors = 3 * np.abs(values - others) + 2e-3 * np.abs(values) + 1e-5 * scale
    errors = np.where(errors > 0.03 * scale, np.inf, errors)  # in a heavy tail the two runs are short alike
    return [
        Estimate.of(*pair, scale, "the numeric influence of each value") for pair in zip(values, errors, strict=True)
    ]


def _efficiency(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    return [quotient(bound_per_draw(problem, point, effort)[0], _variance(problem, point, effort)[0])]


def _check(entries: Entries, problem: Problem, claim: Claim) -> CheckReport:
    return check_entries(entries, problem, claim, points_for(problem, claim, count=3, edges=False))


def _value(entries: Entries, problem: Problem, values: Mapping[Any, Any]) -> Any:
    sizes = [symbol for source in problem.sources for symbol in source.size.free_symbols]
    return value_of(entries, problem, user_point(problem, dict.fromkeys(sizes, 10) | dict(values)))


@quietly
def _check_consistent(problem: Problem, claim: Claim) -> CheckReport:
    """A yes must hold at every point, and a no at some point, which may lie on an edge."""
    points = points_for(problem, claim, count=3, edges=claim.value is S.false)
    rows = [_convergence(problem, claim, point) for point in points]
    if claim.value is not S.false:
        return report(rows)
    if any(row.passed for row in rows):
        return CheckReport(True, tuple(row for row in rows if row.passed))
    return (
        report(rows)
        if problem.options["order"] is None
        else CheckReport(None, tuple(rows), "Simulation misses rare errors.")
    )


def _convergence(problem: Problem, claim: Claim, point: Point) -> Row:
    (estimator,), order, claimed = problem.subjects, problem.options["order"], holds_at(claim.value, point)
    target, method = number_at(problem.target, point), "simulation at n = 10³, 10⁶ and 10⁹"
    if order is not None and claimed is False:
        moment = mean_at(Abs(estimator - problem.target) ** order, point)
        if moment.value == math.inf and moment.error == 0:
            return Row(point, False, False, f"{moment.method}: the moment is infinite", 0, True)
    if not math.isfinite(target):
        return Row(point, claimed, None, "the target has no value here", math.inf, None)
    try:
        errors = [np.abs(HugeSample([estimator], point, n, QUICK).simulated(200, 0)[0] - target) for n in _SIZES]
    except CannotTell as reason:
        return Row(point, claimed, None, str(reason), math.inf, None)
    first, middle, last = (
        np.quantile(one, 0.9) if order is None else np.mean(one ** float(order)) ** (1 / float(order)) for one in errors
    )
    floor = 1e-4 * (abs(target) + 0.01)
    # A small error that stays may be that of the nodes which stand for the law.
    stays = last > max(0.9 * min(first, middle), 30 * floor)
    found = True if last <= max(floor, min(first / 4, middle / 1.5)) else False if stays else None
    return Row(point, claimed, found, method, floor, None if found is None else found == claimed)


@quietly
def _check_law(problem: Problem, claim: Claim) -> CheckReport:
    if not isinstance(claim.value, Family):
        return CheckReport(False, note=f"A limit in law is a family, and the claim {claim.value} is not.")
    rows, levels = [], np.array([0.1, 0.5, 0.9])
    tolerance, method = 2.2 / math.sqrt(_SAMPLES_FOR_A_LAW), f"simulation of {_SAMPLES_FOR_A_LAW} samples of n = 10⁶"
    for point in points_for(problem, claim, count=2, edges=False)[:2]:
        try:
            values = HugeSample(problem.subjects, point, 1e6, QUICK).simulated(_SAMPLES_FOR_A_LAW, 0)[0]
            quantiles = Quantiles(variable_of(DRAW, claim.value), in_doubles(point), QUICK)
            # Overlapping parts of a mixture are listed one after another, which gives its law but not in order.
            grid = (np.arange(_SAMPLES_FOR_A_LAW) + 0.5) / _SAMPLES_FOR_A_LAW
            cuts = np.quantile(quantiles(grid, 1 - grid), levels, method="lower")
        except CannotTell as reason:
            rows.append(Row(point, math.nan, math.nan, str(reason), math.inf, None))
            continue
        for level, cut in zip(levels, cuts, strict=True):
            # Near an atom of the limit the share may lie anywhere in its jump.
            blur = 0 if claim.value.is_continuous else 0.02 * (abs(cut) + 1)
            below, up_to = float(np.mean(values < cut - blur)), float(np.mean(values <= cut + blur))
            passed = bool(below - tolerance <= level <= up_to + tolerance) if np.all(np.isfinite(values)) else None
            if passed is False and _still_moves(problem, point, values, level, tolerance):
                passed = None
            rows.append(Row(point, float(level), up_to, method, tolerance, passed, f"P(at most {cut:.4g})"))
    return report(rows)


def _still_moves(problem: Problem, point: Point, values: Any, level: float, tolerance: float) -> bool:
    """Whether a quantile differs at a smaller size, so that the law is still on its way to the limit."""
    earlier = HugeSample(problem.subjects, point, 1e4, QUICK).simulated(_SAMPLES_FOR_A_LAW, 0)[0]
    cut = np.quantile(values, level)
    return not np.mean(earlier < cut) - 2 * tolerance <= level <= np.mean(earlier <= cut) + 2 * tolerance


def _check_leading(problem: Problem, claim: Claim) -> CheckReport:
    (quantity,), n = problem.subjects, problem.options["size"]
    if not isinstance(claim.value, Expr):
        return CheckReport(False, note=f"A leading term is an expression, and the claim {claim.value} is not.")
    rows = []
    for point in points_for(problem, claim, count=3, edges=False):
        numbers = {symbol: Float(value, _DIGITS) for symbol, value in point.items() if symbol.is_Symbol}
        near, far = (_ratio(quantity, claim.value, numbers | {n: Float(10, _DIGITS) ** power}) for power in (100, 200))
        rows.append(
            compare(
                point,
                1.0,
                Estimate.of(far, 1.5 * abs(far - near) * (abs(far - 1) < 0.5) + 1e-9, 1.0, "the ratio at n = 10²⁰⁰"),
            )
        )
    return report(rows)


def _ratio(quantity: Expr, claimed: Expr, numbers: Point) -> float:
    top, bottom = (part.xreplace(numbers).evalf(_DIGITS) for part in (quantity, claimed))
    ratio = S.One if top == bottom else top / bottom
    return min(max(float(ratio), -1e300), 1e300) if ratio.is_Number else math.nan


CONSISTENT, LAW, LEADING = Oracle(_check_consistent), Oracle(_check_law), Oracle(_check_leading)
VARIANCE = Oracle(partial(_check, _variance), partial(_value, _variance))
EFFICIENCY = Oracle(partial(_check, _efficiency), partial(_value, _efficiency))
