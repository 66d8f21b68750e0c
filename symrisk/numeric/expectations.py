"""Checks of moments, probabilities, sampling laws and risks."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from sympy import Add, Expr, Mul, Pow, S, expand_log, log

from symrisk.errors import NoClosedForm
from symrisk.model.atoms import substitute
from symrisk.model.data import Observation
from symrisk.model.families import Family
from symrisk.model.losses import ACTION, TRUTH, KLLoss, Loss, SquaredLoss
from symrisk.model.problem import Problem
from symrisk.numeric.cases import indicator, sealed
from symrisk.numeric.effort import CAREFUL, QUICK, ROUGH, Effort
from symrisk.numeric.laws import compare_laws
from symrisk.numeric.means import mean_at, means_at
from symrisk.numeric.points import points_for
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle
from symrisk.numeric.rounding import is_exaggerating
from symrisk.numeric.values import Point, user_point
from symrisk.numeric.variables import placeholder
from symrisk.numeric.verdict import check_points, check_value

Quantity = Callable[[Problem, Point, Effort], Estimate]
Means = Callable[..., list[Estimate]]
_Pairs = tuple[tuple[Any, Any], ...]


@lru_cache(maxsize=256)
def loss_of(loss: Loss | None, target: Expr, action: Expr) -> Expr:
    """The loss as an expression whose mean is the risk. A divergence is a mean over one more, independent, draw."""
    action = sealed(action)
    if not isinstance(loss, KLLoss):
        return (loss or SquaredLoss())(target, action)
    family = loss.about(target).family
    draw = Observation("a new draw", family.xreplace({TRUTH: target}))
    if family.support.has(TRUTH):
        ratio = log(family.formula(draw)) - log(family.density(placeholder("draw")).xreplace({TRUTH: ACTION}))
    else:
        log_density = expand_log(log(family.formula(placeholder("draw"))), force=True)
        ratio = log_density - log_density.xreplace({TRUTH: ACTION})
    return substitute(ratio, {TRUTH: target, ACTION: action, placeholder("draw"): draw})


def risk_at(problem: Problem, estimator: Expr, point: Mapping[Any, Any], effort: Effort = QUICK) -> Estimate:
    return _mean_loss(
        loss_of(problem.loss, problem.target, S(estimator)), _frozen(point), (), effort, is_exaggerating()
    )


def bayes_risk_at(problem: Problem, estimator: Expr, point: Mapping[Any, Any], effort: Effort = QUICK) -> Estimate:
    loss = loss_of(problem.loss, problem.target, S(estimator))
    return _mean_loss(loss, _frozen(point), _frozen(problem.prior), effort, is_exaggerating())


@lru_cache(maxsize=4096)
def _mean_loss(loss: Expr, point: _Pairs, prior: _Pairs, effort: Effort, is_exaggerated: bool) -> Estimate:
    """Searches come back to the same points, and so does the check of another claim. The last argument is a key."""
    return mean_at(loss, dict(point), prior=dict(prior), effort=effort)


def _frozen(values: Mapping[Any, Any]) -> _Pairs:
    return tuple((key, tuple(value) if isinstance(value, list) else value) for key, value in values.items())


def covariance_of(first: Expr, second: Expr, point: Point, effort: Effort, means: Means = means_at) -> Estimate:
    """About rough means that are found first, so that nothing cancels."""
    pair = list(dict.fromkeys((first, second)))
    centres = {placeholder("centre", place): one.value for place, one in enumerate(means(pair, point, effort=ROUGH))}
    centres = {key: value if math.isfinite(value) else 0.0 for key, value in centres.items()}
    gaps = [Add(one, -centre, evaluate=False) for one, centre in zip(pair, centres, strict=True)]
    together = Pow(gaps[0], 2, evaluate=False) if len(gaps) == 1 else Mul(*gaps, evaluate=False)
    product, *shifts = means([together, *gaps], point | centres, effort=effort)
    a, b = shifts[0], shifts[-1]
    error = abs(a.value) * b.error + abs(b.value) * a.error + a.error * b.error
    return replace(product, value=product.value - a.value * b.value).widened(error)


def numeric_value(quantity: Quantity, problem: Problem, point: Point) -> Estimate:
    """The best estimate that the checker can give, for ``NoClosedForm.numeric``."""
    estimate = quantity(problem, point, QUICK)
    if not estimate.error <= 1e-6 * abs(estimate.value):
        estimate = min(estimate, quantity(problem, point, CAREFUL), key=lambda one: one.error)
    if math.isnan(estimate.value) or not estimate.error <= max(estimate.scale, 1e-3):
        raise NoClosedForm(
            f"No numeric value was found either ({estimate.method}). The quantity may be infinite or undefined at "
            "these values. Try a smaller sample, or other values."
        )
    return estimate


def _at_parameters(problem: Problem, point: Point, effort: Effort) -> Estimate:
    first, last = problem.subjects[0], problem.subjects[-1]
    if problem.question in ("variance", "covariance"):
        return covariance_of(first, last, point, effort)
    if problem.question == "probability":
        return mean_at(indicator(first), point, effort=effort)
    if problem.loss is not None:
        return risk_at(problem, first, point, effort)
    return mean_at(first - (problem.target or 0), point, effort=effort)


def _check(problem: Problem, claim: Claim) -> CheckReport:
    return check_value(claim, points_for(problem, claim), partial(_at_parameters, problem))


def _value(problem: Problem, values: Mapping[Any, Any]) -> Estimate:
    return numeric_value(_at_parameters, problem, user_point(problem, values))


def _check_distribution(problem: Problem, claim: Claim) -> CheckReport:
    if not isinstance(claim.value, Family):
        return CheckReport(False, note=f"The answer is a family, and the claim {claim.value} is not.")

    def means(events: Any, point: Point, effort: Effort) -> list[Estimate]:
        return means_at(events, point, effort=effort)

    def test(point: Point, effort: Effort) -> Any:
        return compare_laws({placeholder("value"): claim.value}, problem.subjects, point, means, effort)

    return check_points(points_for(problem, claim, count=3, edges=False), test)


MOMENT = RISK = PROBABILITY = Oracle(_check, _value)
DISTRIBUTION = Oracle(_check_distribution)
