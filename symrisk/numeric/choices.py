"""Checks of maximum risks, comparisons and dominance, from risks that are computed point by point."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sympy import And, Eq, Expr
from sympy.logic.boolalg import Boolean

from symrisk.errors import NoClosedForm
from symrisk.model.problem import Problem
from symrisk.numeric.climbing import Summit, climb
from symrisk.numeric.effort import QUICK, Effort
from symrisk.numeric.expectations import bayes_risk_at, risk_at
from symrisk.numeric.points import points_for
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle, Row
from symrisk.numeric.scope import symbols_in
from symrisk.numeric.thresholds import beside_thresholds
from symrisk.numeric.values import Point, holds_at, number_at, user_point
from symrisk.numeric.verdict import SHARPNESS, check_points, compare

#: Two numbers that agree this closely, and are known as well, count as a tie.
_TIE = 1e-4
_MOST_SEARCHES = 5
#: Nearer to its threshold than this share of it, a failure of dominance is too slight for a search to find.
_SEARCHABLE = 0.05


def highest_risk(problem: Problem, estimator: Expr, point: Point, effort: Effort) -> Summit:
    return climb(lambda at, how: risk_at(problem, estimator, at, how), problem.unknown, problem, point, effort)


def criterion_at(problem: Problem, estimator: Expr, point: Point, effort: Effort) -> Estimate:
    """The risk, maximum risk or Bayes risk, whichever the question goes by."""
    by = problem.options.get("by", "risk")
    if by == "max_risk":
        return highest_risk(problem, estimator, point, effort).two_sided
    return (bayes_risk_at if by == "bayes_risk" else risk_at)(problem, estimator, point, effort)


def known_part(problem: Problem, point: Point) -> Point:
    return {key: value for key, value in point.items() if key not in problem.unknown}


def search_points(problem: Problem, claim: Claim, count: int = 2) -> list[Point]:
    """A few points that differ in what is known. Their values of the unknowns are only where searches start."""
    points = points_for(problem, claim, count=count, edges=False)
    points[count:count] = _where_equations_hold(problem, claim, points[0]) if points else []
    return list({str(known_part(problem, point)): point for point in points}.values())[:_MOST_SEARCHES]


def _where_equations_hold(problem: Problem, claim: Claim, start: Point) -> list[Point]:
    """A case such as a = 1 and b = 0 is met by no random point."""
    found = []
    for case in sorted(claim.value.atoms(And), key=str):
        pins = {
            one.lhs: one.rhs for one in case.args if isinstance(one, Eq) and one.lhs in start and one.rhs.is_Rational
        }
        point = start | pins
        if pins and all(holds_at(fact, point) for fact in (case, claim.conditions, *problem.space, *problem.requires)):
            found.append(point)
    return found


def starting_point(problem: Problem, values: Mapping[Any, Any], searched: tuple[Any, ...]) -> Point:
    """The user's values, with some allowed value for each symbol that is ``searched`` over."""
    given = user_point(problem, values, without=searched)
    numbers = {key: value for key, value in given.items() if not isinstance(value, list)}
    settled = problem.but(space=tuple(fact.xreplace(numbers) for fact in problem.space))
    starts = points_for(settled, count=1, edges=False)
    if not starts:
        raise NoClosedForm("No value of the parameters was found that meets the assumptions at these numbers.")
    return {symbol: starts[0][symbol] for symbol in searched} | given


def supremum_row(problem: Problem, claimed: float, summit: Summit, about: str = "") -> Row:
    """A value that was computed is a lower bound, so a claim below it fails however far the search fell short."""
    estimate = summit.estimate if claimed < summit.estimate.value else summit.two_sided
    estimate = replace(estimate, method=f"search, with {estimate.method}")
    row = compare(known_part(problem, summit.point), claimed, estimate, about)
    # A search along each symbol in turn can stall on an edge that ties two of them.
    is_tied = any(len(symbols_in(fact) & set(problem.unknown)) > 1 for fact in problem.space)
    if row.passed is False and claimed > estimate.value and is_tied:
        return replace(row, passed=None)
    is_blunt = summit.shortfall > 0.004 * abs(claimed)
    return replace(row, passed=None) if row.passed and is_blunt else row


def order_of(first: Estimate, second: Estimate) -> int | None:
    """The sign of first − second; 0 for a tie, and ``None`` if the errors hide it."""
    if math.isinf(first.value) and first.value == second.value:
        return 0 if first.error + second.error == 0 else None
    gap, error = first.value - second.value, first.error + second.error
    size = min(abs(first.value), abs(second.value))
    if abs(gap) > error + 1e-11 * size + 1e-300:
        return 1 if gap > 0 else -1
    return 0 if error <= _TIE * size + 1e-12 else None


def gain_at(problem: Problem, first: Expr, second: Expr, point: Point, effort: Effort) -> Estimate:
    """How much lower the first risk is, as a share of the two together, so that no scale is favoured."""
    one, other = (risk_at(problem, estimator, point, effort) for estimator in (first, second))
    size = abs(one.value) + abs(other.value)
    if size == 0 or math.isinf(size):
        order = order_of(other, one)
        return Estimate.unknown(one.method) if order is None else Estimate(float(order), 0.0, one.method)
    return Estimate((other.value - one.value) / size, (one.error + other.error) / size + 1e-11, one.method)


def dominance_row(problem: Problem, first: Expr, second: Expr, claimed: bool, point: Point, effort: Effort) -> Row:
    """Search for a point where the first is worse, and for one where it is better."""
    searched = problem.unknown

    def extreme(one: Expr, other: Expr) -> Estimate:
        return climb(lambda at, how: gain_at(problem, one, other, at, how), searched, problem, point, effort).estimate

    loss = extreme(second, first)
    method, place = f"search, with {loss.method}", known_part(problem, point)
    if loss.value > loss.error:
        return Row(place, claimed, False, method, loss.error, not claimed, "somewhere worse")
    gain = gain_at(problem, first, second, point, effort)
    gain = gain if gain.value > gain.error else extreme(first, second)
    if not loss.error < 0.01 or not gain.error < 0.01:
        return Row(place, claimed, math.nan, method, math.inf, None)
    found = bool(gain.value > gain.error)
    # A search that finds nothing refutes nothing.
    about = "nowhere worse, somewhere better" if found else "nowhere better"
    return Row(place, claimed, found, method, gain.error, True if found == claimed else None, about)


def not_a_condition(claim: Claim) -> CheckReport | None:
    if isinstance(claim.value, Boolean) and not isinstance(claim.value, Expr):
        return None
    return CheckReport(False, note=f"The answer is true, false or a condition, and the claim {claim.value} is not.")


def _check_max_risk(problem: Problem, claim: Claim) -> CheckReport:
    if not isinstance(claim.value, Expr):
        return CheckReport(False, note=f"The quantity is a number, and the claim {claim.value} is not.")

    def test(point: Point, effort: Effort) -> list[Row]:
        summit = highest_risk(problem, problem.subjects[0], point, effort)
        return [supremum_row(problem, number_at(claim.value, point), summit)]

    return check_points(search_points(problem, claim, 3), test)


def _max_risk(problem: Problem, values: Mapping[Any, Any]) -> Estimate:
    start = starting_point(problem, values, problem.unknown)
    return usable(highest_risk(problem, problem.subjects[0], start, QUICK).two_sided)


def usable(estimate: Estimate) -> Estimate:
    if not estimate.error <= 0.1 * max(abs(estimate.value), 1e-6):
        raise NoClosedForm(
            "No numeric value was found either: the search did not settle, so the quantity may be unbounded. "
            "Give the parameter a bounded range with over=."
        )
    return replace(estimate, method=f"search, with {estimate.method}")


def _check_comparison(problem: Problem, claim: Claim) -> CheckReport:
    def test(point: Point, effort: Effort) -> list[Row]:
        one, other = (criterion_at(problem, estimator, point, effort) for estimator in problem.subjects)
        claimed, order = holds_at(claim.value, point), order_of(one, other)
        unclear = order is None or claimed is None or (order == 0 and claimed and one.error + other.error > 0)
        shown = point if by == "risk" else known_part(problem, point)
        about = f"{one.value:.6g} against {other.value:.6g}"
        passed = None if unclear else claimed == (order == -1)
        return [Row(shown, claimed, order == -1, one.method, one.error + other.error, passed, about)]

    if (refusal := not_a_condition(claim)) is not None:
        return refusal
    by = problem.options.get("by", "risk")
    points = search_points(problem, claim) if by == "max_risk" else points_for(problem, claim, edges=by == "risk")
    moving = [symbol for symbol in problem.symbols if by == "risk" or symbol not in problem.unknown]
    return check_points(points + beside_thresholds(problem, claim, points, moving, SHARPNESS), test)


def _comparison(problem: Problem, values: Mapping[Any, Any]) -> bool:
    by = problem.options.get("by", "risk")
    point = starting_point(problem, values, problem.unknown if by != "risk" else ())
    order = order_of(*(criterion_at(problem, estimator, point, QUICK) for estimator in problem.subjects))
    if order is None:
        raise NoClosedForm("The two values are too close, or too uncertain, to be told apart numerically.")
    return order == -1


def _check_dominance(problem: Problem, claim: Claim) -> CheckReport:
    first, second = problem.subjects

    def test(point: Point, effort: Effort) -> list[Row]:
        claimed = holds_at(claim.value, point)
        return [] if claimed is None else [dominance_row(problem, first, second, claimed, point, effort)]

    if (refusal := not_a_condition(claim)) is not None:
        return refusal
    points, known = search_points(problem, claim), [one for one in problem.symbols if one not in problem.unknown]
    found = check_points(points + beside_thresholds(problem, claim, points, known, _SEARCHABLE), test)
    if found.passed and any(row.computed is (not row.claimed) for row in found.rows):
        return CheckReport(None, found.rows, "At some point a search did not find what the claim says is there.")
    return found


MAX_RISK = Oracle(_check_max_risk, _max_risk)
COMPARISON = Oracle(_check_comparison, _comparison)
DOMINANCE = Oracle(_check_dominance)
