"""Checks of tests, intervals and tail bounds."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from sympy import Basic, Expr, Le, Lt, Max, S

from symrisk.model.atoms import substitute
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import np
from symrisk.numeric.cases import indicator
from symrisk.numeric.datasets import simulate
from symrisk.numeric.effort import Effort
from symrisk.numeric.expectations import covariance_of, loss_of, numeric_value, risk_at
from symrisk.numeric.likelihood import log_likelihood
from symrisk.numeric.means import mean_at
from symrisk.numeric.points import points_for
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle, Row
from symrisk.numeric.values import Point, number_at, user_point, values_at
from symrisk.numeric.verdict import check_points, check_value, compare

_DATASETS = 2000


def _mean(problem: Problem, point: Point, effort: Effort) -> Estimate:
    first, last = problem.subjects[0], problem.subjects[-1]
    if problem.question == "coverage":
        left, right = (Lt if is_open else Le for is_open in problem.options["open_ends"])
        return mean_at(indicator(left(first, problem.target) & right(problem.target, last)), point, effort=effort)
    return mean_at(Max(last - first, 0) if problem.question == "expected_length" else first, point, effort=effort)


def _check_mean(problem: Problem, claim: Claim) -> CheckReport:
    return check_value(claim, points_for(problem, claim), partial(_mean, problem))


def _mean_value(problem: Problem, values: Mapping[Any, Any]) -> Estimate:
    return numeric_value(_mean, problem, user_point(problem, values))


def _check_most_powerful(problem: Problem, claim: Claim) -> CheckReport:
    """The lemma's two hypotheses: the size is the level, and the test rejects where the likelihood ratio is highest."""
    test = claim.value if isinstance(claim.value, Expr) else indicator(claim.value)

    def rows(point: Point, effort: Effort) -> list[Row]:
        null, alternative = (_under(problem.options[name], point) for name in ("null", "alternative"))
        # Against {mu: mu + 1}, the mu in the test is the point's own, and not the one that the hypothesis assigns.
        rule = substitute(test, {parameter: point[parameter] for parameter in problem.options["null"]})
        size = compare(point, number_at(problem.options["alpha"], point), mean_at(rule, null, effort=effort), "size")
        ratios, chances = [], []
        for truth in (null, alternative):
            data = simulate(problem.sources, truth, _DATASETS)
            ratios += [
                np.broadcast_to(
                    log_likelihood(problem.sources, alternative | data) - log_likelihood(problem.sources, null | data),
                    _DATASETS,
                )
            ]
            chances += [np.broadcast_to(values_at(test, point | data), _DATASETS)]
        ratio, chance = np.concatenate(ratios), np.concatenate(chances)
        accepted, rejected = ratio[chance < 1].max(initial=-np.inf), ratio[chance > 0].min(initial=np.inf)
        about = "highest log likelihood ratio accepted, lowest rejected"
        return [
            size,
            Row(point, float(accepted), float(rejected), "simulation", 1e-9, bool(accepted <= rejected + 1e-9), about),
        ]

    with np.errstate(invalid="ignore"):
        return check_points(points_for(problem, claim, count=3, edges=False), rows)


def _under(hypothesis: Mapping[Basic, Expr], point: Point) -> Point:
    return point | {parameter: value.xreplace(point) for parameter, value in hypothesis.items()}


def _tail(problem: Problem, bound: float, point: Point, effort: Effort) -> Estimate:
    loss = loss_of(problem.loss, problem.target, problem.subjects[0])
    return mean_at(indicator(loss >= S(bound)), point, effort=effort)


def _at_most(point: Point, limit: float, estimate: Estimate, about: str, direction: int = 1) -> Row:
    gap = direction * (limit - estimate.value)
    passed = False if gap < -estimate.error - 1e-12 else True if gap >= 0 or estimate.error < 1e-3 * limit else None
    return Row(point, limit, estimate.value, estimate.method, estimate.error, passed, about)


def _by_inequality(method: str, problem: Problem, point: Point, effort: Effort) -> Estimate:
    """Hoeffding's bound is no moment of the loss, so only its tail is tested."""
    (estimator,), epsilon = problem.subjects, number_at(problem.options["epsilon"], point)
    loss, mean = loss_of(problem.loss, problem.target, estimator), risk_at(problem, estimator, point, effort)
    power = loss.as_base_exp()[1] if loss.as_base_exp()[0] == abs(estimator - problem.target) else None
    if method == "markov":
        value, share = mean.value / epsilon, mean.error / mean.value
    elif power is not None and power != 2:
        square, exponent = mean_at((estimator - problem.target) ** 2, point, effort=effort), number_at(power, point) / 2
        value, share = (square.value / epsilon) ** exponent, exponent * square.error / square.value
    else:
        spread = covariance_of(loss, loss, point, effort)
        value, share = (
            mean.value + (spread.value / epsilon) ** 0.5,
            mean.error / mean.value + spread.error / spread.value,
        )
    return Estimate.of(value, abs(value * share), value, mean.method)


def _check_bound(problem: Problem, claim: Claim) -> CheckReport:
    bounds = claim.extras["bounds"]

    def rows(point: Point, effort: Effort) -> list[Row]:
        bound, epsilon = number_at(claim.value, point), number_at(problem.options["epsilon"], point)
        found = [
            _at_most(
                point, epsilon, _tail(problem, bound + 1e-9 * abs(bound), point, effort), "P(loss above the bound)"
            )
        ]
        method = "exact" if "exact" in bounds else min(bounds, key=lambda name: number_at(bounds[name], point))
        if method == "exact":
            below = _tail(problem, bound - 0.005 * abs(bound), point, effort)
            return [*found, _at_most(point, epsilon, below, "P(loss above a bound 0.5% lower), at least", -1)]
        return (
            found
            if method == "hoeffding"
            else [*found, compare(point, bound, _by_inequality(method, problem, point, effort), method)]
        )

    return check_points(points_for(problem, claim, count=3, edges=False), rows)


def _check_size(problem: Problem, claim: Claim) -> CheckReport:
    (n,) = {source.size for source in problem.sources if source.size.is_Symbol}
    method, needs = problem.options["method"] or "exact", (*problem.space, *problem.requires)

    def rows(point: Point, effort: Effort) -> list[Row]:
        bound, epsilon = (number_at(problem.options[name], point) for name in ("bound", "epsilon"))
        size = round(number_at(claim.value, point))
        found = []
        has_smaller = size > 1 and all(fact.xreplace({n: S(size - 1)}) is not S.false for fact in needs)
        for count, direction in [(size, 1)] + [(size - 1, -1)] * (has_smaller and method != "hoeffding"):
            at, about = point | {n: S(count)}, "at most" if direction > 0 else "at least"
            if method in ("exact", "hoeffding"):
                found.append(
                    _at_most(
                        at, epsilon, _tail(problem, bound, at, effort), f"P(loss reaches the bound), {about}", direction
                    )
                )
            else:
                found.append(
                    _at_most(at, bound, _by_inequality(method, problem, at, effort), f"the bound, {about}", direction)
                )
        return found

    return check_points(points_for(problem, claim, count=3, edges=False), rows)


MEAN = Oracle(_check_mean, _mean_value)
MOST_POWERFUL = Oracle(_check_most_powerful)
BOUND = Oracle(_check_bound)
SAMPLE_SIZE = Oracle(_check_size)
