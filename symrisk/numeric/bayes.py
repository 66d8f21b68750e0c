"""Checks of Bayes quantities, at data drawn from the model. They use the prior and the likelihood, and nothing else."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sympy import Expr, FiniteSet, Interval, Mul, S, expand_log, log

from symrisk.errors import NoClosedForm, SymriskError
from symrisk.model.data import Observation
from symrisk.model.families import Family, Improper
from symrisk.model.problem import Problem
from symrisk.numeric import bayes_rules
from symrisk.numeric.arrays import CannotTell, np, quietly
from symrisk.numeric.cases import indicator
from symrisk.numeric.datasets import points_at_turns, points_with_data
from symrisk.numeric.effort import QUICK, Effort
from symrisk.numeric.expectations import bayes_risk_at, covariance_of, loss_of, numeric_value
from symrisk.numeric.laws import compare_laws
from symrisk.numeric.likelihood import log_density
from symrisk.numeric.means import mean_at, means_at
from symrisk.numeric.points import points_for
from symrisk.numeric.posterior import Posterior, posterior_means
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle, Row
from symrisk.numeric.scope import Scope
from symrisk.numeric.values import Point, family_of, holds_at, in_doubles, number_at, size_of, user_point
from symrisk.numeric.variables import placeholder
from symrisk.numeric.verdict import check_points, check_value, compare, unless_only_zeros


@quietly
def _given_data(problem: Problem, point: Point, effort: Effort) -> Estimate:
    """The answer to any question whose value is one number in the data."""
    question, target = problem.question, problem.target
    try:
        if question == "marginal":
            return Posterior(problem, point, effort).evidence()
        if question in ("bayes_estimator", "map_estimator"):
            return _search(problem, point, effort, problem.options.get("actions")).estimate()
    except (CannotTell, SymriskError) as reason:
        return Estimate.unknown(str(reason))
    if question == "posterior_variance":
        return covariance_of(target, target, point, effort, partial(posterior_means, problem))
    if question == "posterior_probability":
        target = indicator(problem.subjects[0])
    elif question == "posterior_risk":
        target = loss_of(problem.loss, target, problem.subjects[0])
    return posterior_means(problem, [target], point, effort)[0]


def _search(problem: Problem, point: Point, effort: Effort, actions: Any) -> bayes_rules.Search:
    posterior = Posterior(problem, point, effort)
    if problem.question == "map_estimator":
        return bayes_rules.mode(problem, posterior)
    return bayes_rules.best_action(problem, posterior, actions)


def _points(problem: Problem, claim: Claim) -> list[Point]:
    return points_with_data(problem, claim, count=4 if len(problem.prior) == 1 else 3)


def _check_number(problem: Problem, claim: Claim) -> CheckReport:
    return check_value(claim, _points(problem, claim), partial(_given_data, problem))


def _number(problem: Problem, values: Mapping[Any, Any]) -> Estimate:
    return numeric_value(_given_data, problem, user_point(problem, values, problem.prior, data=True))


def _guarded(test: Callable[[Point, Effort], Sequence[Row]], point: Point, effort: Effort) -> Sequence[Row]:
    try:
        return quietly(test)(point, effort)
    except (CannotTell, SymriskError) as reason:
        return [Row(point, None, math.nan, str(reason), math.inf, None)]


def _check_rule(problem: Problem, claim: Claim) -> CheckReport:
    if not isinstance(claim.value, Expr):
        return CheckReport(False, note=f"The answer is an estimator, and the claim {claim.value} is not.")
    actions = claim.extras.get("actions", problem.options.get("actions"))

    def test(point: Point, effort: Effort) -> list[Row]:
        return [_search(problem, point, effort, actions).row(point, number_at(claim.value, point))]

    points = _points(problem, claim) + points_at_turns(problem, claim)
    return unless_only_zeros(check_points(points, partial(_guarded, test)), claim.value)


def _check_law(problem: Problem, claim: Claim) -> CheckReport:
    if isinstance(claim.value, Mapping):
        claimed, quantities = claim.value, list(claim.value)
    elif not isinstance(claim.value, Family):
        return CheckReport(False, note=f"The answer is a family, and the claim {claim.value} is not.")
    else:
        is_new = problem.question == "predictive"
        quantities = [Observation("a new draw", problem.sources[0].family) if is_new else problem.target]
        claimed = {placeholder("value"): claim.value}

    def test(point: Point, effort: Effort) -> list[Row]:
        return compare_laws(claimed, quantities, point, partial(posterior_means, problem), effort)

    return check_points(_points(problem, claim), test)


def _interval_ends(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    posterior, tail = Posterior(problem, point, effort), (1 - number_at(problem.options["level"], point)) / 2
    return [bayes_rules.quantile(problem.target, posterior, level) for level in (tail, 1 - tail)]


def _check_interval(problem: Problem, claim: Claim) -> CheckReport:
    if not isinstance(claim.value, Interval | FiniteSet):
        return CheckReport(False, note=f"The answer is an Interval, and the claim {claim.value} is not.")
    ends = claim.value.args[:2] if isinstance(claim.value, Interval) else claim.value.args[:1] * 2

    def test(point: Point, effort: Effort) -> list[Row]:
        found = zip(ends, _interval_ends(problem, point, effort), ("lower end", "upper end"), strict=True)
        return [compare(point, number_at(end, point), estimate, about) for end, estimate, about in found]

    level = problem.options["level"]
    claim = replace(claim, conditions=claim.conditions & (level > 0) & (level < 1))
    return check_points(points_with_data(problem, claim, count=3), partial(_guarded, test))


@quietly
def _interval(problem: Problem, values: Mapping[Any, Any]) -> tuple[Estimate, ...]:
    try:
        return tuple(_interval_ends(problem, user_point(problem, values, problem.prior, data=True), QUICK))
    except CannotTell as reason:
        raise NoClosedForm(f"No numeric value was found either ({reason}). Look at the data and the prior.") from None


def _bayes_risk(problem: Problem, point: Point, effort: Effort) -> Estimate:
    return bayes_risk_at(problem, problem.subjects[0], point, effort)


def _check_bayes_risk(problem: Problem, claim: Claim) -> CheckReport:
    points = points_for(problem, claim, count=3 if len(problem.prior) == 1 else 2, without=problem.prior, edges=False)
    return check_value(claim, points, partial(_bayes_risk, problem))


def _bayes_risk_value(problem: Problem, values: Mapping[Any, Any]) -> Estimate:
    return numeric_value(_bayes_risk, problem, user_point(problem, values, problem.prior))


def _root_information(problem: Problem, point: Point, effort: Effort) -> Estimate:
    """√det I, where I is the mean of the products of the derivatives of each draw's log-density."""
    count = len(problem.unknown)
    information, errors = np.zeros((2, count, count))
    for source in problem.sources:
        size = size_of(source, in_doubles(point))
        for position in [1] if source.is_iid else range(1, size + 1):
            family = family_of(source, position)
            logarithm = expand_log(log(family.formula(placeholder("draw"))), force=True)
            real = {symbol: placeholder("real", symbol) for symbol in logarithm.free_symbols if symbol.is_Symbol}
            back = {value: key for key, value in real.items()} | {
                real.get(placeholder("draw")): Observation("draw", family)
            }
            scores = [logarithm.xreplace(real).diff(real.get(key, key)).xreplace(back) for key in problem.unknown]
            means = means_at([Mul(a, b, evaluate=False) for a in scores for b in scores], point, effort=effort)
            copies = size if source.is_iid else 1
            information += copies * np.reshape([one.value for one in means], (count, count))
            errors += copies * np.reshape([one.error for one in means], (count, count))
    if not (np.all(np.isfinite(information)) and (determinant := np.linalg.det(information)) > 0):
        raise CannotTell("the information is singular here")
    share = np.sum(np.abs(np.linalg.inv(information)) * errors)
    return Estimate.of(math.sqrt(determinant), share * math.sqrt(determinant), 1.0, means[0].method)


def _check_jeffreys(problem: Problem, claim: Claim) -> CheckReport:
    laws = claim.value if isinstance(claim.value, Mapping) else {problem.unknown[0]: claim.value}
    if not all(isinstance(law, Family) for law in laws.values()):
        return CheckReport(False, note=f"The answer is a family, and the claim {claim.value} is not.")
    points = points_for(problem, claim, count=4, edges=False)

    def test(point: Point, effort: Effort) -> list[Row]:
        others = [point | {key: other[key] for key in laws} for other in points]
        others = [other for other in others if other != point and all(holds_at(fact, other) for fact in problem.space)]
        if not others:
            raise CannotTell("no second value of the parameter was found")
        scopes = [Scope(in_doubles(at)) for at in (point, others[0])]
        here, there = (sum(log_density(law, scope(key), scope) for key, law in laws.items()) for scope in scopes)
        top, bottom = (_root_information(problem, at, effort) for at in (point, others[0]))
        ratio = top.value / bottom.value
        error = ratio * (top.error / top.value + bottom.error / bottom.value + 1e-9)
        about = "density over that at " + ", ".join(str(others[0][key]) for key in laws)
        rows = [compare(point, float(np.exp(here - there)), Estimate.of(ratio, error, ratio, top.method), about)]
        if not any(isinstance(law, Improper) for law in laws.values()):
            mass = mean_at(S.One, point, prior=laws, effort=effort)
            rows.append(compare(point, mass.value, Estimate(1.0, 1e-4, mass.method), "total mass"))
        return rows

    return check_points(points, partial(_guarded, test))


POSTERIOR = PREDICTIVE = Oracle(_check_law)
MARGINAL = POSTERIOR_MEAN = POSTERIOR_VARIANCE = POSTERIOR_PROBABILITY = POSTERIOR_RISK = Oracle(_check_number, _number)
BAYES_ESTIMATOR = MAP_ESTIMATOR = Oracle(_check_rule, _number)
CREDIBLE_INTERVAL = Oracle(_check_interval, _interval)
BAYES_RISK = Oracle(_check_bayes_risk, _bayes_risk_value)
JEFFREYS_PRIOR = Oracle(_check_jeffreys)
