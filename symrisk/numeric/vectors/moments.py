"""Checks of means, covariances, risks and laws of vector statistics."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sympy import Basic, Expr, Float, ImmutableMatrix, MatAdd, MatMul, Piecewise, S

from symrisk.errors import ModelError, NoClosedForm
from symrisk.model.data import Observation
from symrisk.model.evaluation import evaluate
from symrisk.model.families import Family
from symrisk.model.problem import Problem
from symrisk.model.vectors.evaluation import VectorValues
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.effort import CAREFUL, QUICK, Effort
from symrisk.numeric.report import CheckReport, Claim, Estimate, Row
from symrisk.numeric.values import Point, user_point
from symrisk.numeric.vectors.means import means
from symrisk.numeric.vectors.points import Written, matrix_symbols, numbers_at, points_of
from symrisk.numeric.verdict import check_points, compare

QUANTITIES = (
    "expectation",
    "bias",
    "variance",
    "covariance",
    "probability",
    "mse",
    "risk",
    "bayes_risk",
    "prediction_error",
)
#: A numeric value is computed again, with more nodes, if its error is above this share.
_ENOUGH = 1e-3
Average = Callable[[Sequence[Expr]], list[Estimate]]


def checked(choose: Callable[[], Sequence[Point]], test: Callable[[Point, Effort], Sequence[Row]]) -> CheckReport:
    """``check_points``, with no verdict at a point where no method applies."""

    def patiently(point: Point, effort: Effort) -> Sequence[Row]:
        try:
            return test(point, effort)
        except CannotTell as reason:
            return [compare(point, 0.0, Estimate.unknown(str(reason)))]

    try:
        return check_points(choose(), patiently)
    except CannotTell as reason:
        return CheckReport(None, note=f"No numeric test was made: {reason}.")


def rows_for(point: Point, claimed: Sequence[float], computed: Sequence[Estimate]) -> list[Row]:
    if len(claimed) != len(computed):
        is_undefined = claimed[0] != claimed[0]
        return [Row(point, len(claimed), len(computed), "counting", 0, None if is_undefined else False, "entries")]
    scale = max(one.scale for one in computed)
    return [
        compare(point, value, replace(one, scale=scale), f"entry {place + 1}" * (len(computed) > 1))
        for place, (value, one) in enumerate(zip(claimed, computed, strict=True))
    ]


def check_quantity(problem: Problem, claim: Claim) -> CheckReport:
    def test(point: Point, effort: Effort) -> list[Row]:
        return rows_for(point, numbers_at(claim.value, point), quantity(problem, point, effort))

    return checked(lambda: points_of(problem, claim, without=problem.prior), test)


def numeric_value(problem: Problem, values: Mapping[Any, Any]) -> Estimate | ImmutableMatrix:
    """An estimate with its error; for a vector or a matrix, its entries as floats."""
    given = VectorValues(values)
    random = set().union(*(key.free_symbols for key in problem.prior))
    if missing := [one for one in matrix_symbols(problem) if one not in given.matrices and one not in random]:
        raise ModelError(f"Give a value for {missing[0]} too, as in {{{missing[0]}: [1, 0, 2]}}.")
    plain = {
        name: tuple(fact for fact in getattr(problem, name) if not fact.has(*given.matrices))
        for name in ("space", "requires")
    }
    point = user_point(problem.but(**plain), given.scalars, random) | given.matrices
    try:
        found = quantity(problem, point, QUICK)
        if not all(one.error <= _ENOUGH * one.scale for one in found):
            found = quantity(problem, point, CAREFUL)
    except CannotTell as reason:
        raise NoClosedForm(f"No numeric value was found: {reason}. Try a smaller size.") from None
    rows = len(Written(problem, point).entries(problem.subjects[0])) if len(found) > 1 else 1
    return (
        found[0] if len(found) == 1 else ImmutableMatrix(rows, len(found) // rows, [Float(one.value) for one in found])
    )


def quantity(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    first, last = problem.subjects[0], problem.subjects[-1]
    if problem.loss is not None:
        return [risk_at(problem, first, point, effort)]
    if problem.question == "prediction_error":
        return [_prediction_error(problem, point, effort)]
    written = Written(problem, point)
    if problem.question in ("variance", "covariance"):
        return covariances(written.entries(first), written.entries(last), lambda exprs: means(exprs, written, effort))
    entries = (
        [Piecewise((1, written(first)), (0, True))] if problem.question == "probability" else written.entries(first)
    )
    targets = written.entries(problem.target) if problem.question == "bias" else [0] * len(entries)
    return means([entry - target for entry, target in zip(entries, targets, strict=True)], written, effort)


def risk_at(problem: Problem, estimator: Expr, point: Point, effort: Effort) -> Estimate:
    """The Bayes risk, if the problem has a prior."""
    written = Written(problem, point, prior=bool(problem.prior))
    return means([S(written.loss(estimator))], written, effort)[0]


def _prediction_error(problem: Problem, point: Point, effort: Effort) -> Estimate:
    """The new responses are a second, independent source."""
    family, at = problem.sources[0].family, problem.options.get("at")
    rows, cov = (
        (family.design, family.cov) if at is None else (at.T, ImmutableMatrix([evaluate(family.cov, point)[0, 0]]))
    )
    new = Observation("new responses", family.func(rows, family.coefficients, cov))
    written = Written(problem.but(sources=(*problem.sources, new)), point)
    errors = written.entries(MatAdd(new, MatMul(-1, rows, problem.subjects[0])))
    return means([sum(error**2 for error in errors) / len(errors)], written, effort)[0]


def covariances(first: Sequence[Expr], second: Sequence[Expr], average: Average) -> list[Estimate]:
    """About the means, which are found first."""
    entries = list(dict.fromkeys((*first, *second)))
    centres = dict(zip(entries, average(entries), strict=True))
    if not all(abs(one.value) < float("inf") for one in centres.values()):
        raise CannotTell("a mean was not found")
    pairs = [(one, other) for one in first for other in second]
    found = average([(one - centres[one].value) * (other - centres[other].value) for one, other in pairs])
    return [
        product.widened(centres[one].error * centres[other].error)
        for product, (one, other) in zip(found, pairs, strict=True)
    ]


def check_risk_estimate(problem: Problem, claim: Claim) -> CheckReport:
    """Its mean is the risk."""

    def test(point: Point, effort: Effort) -> list[Row]:
        written = Written(problem, point)
        (mean,), risk = (
            means([written(claim.value)], written, effort),
            risk_at(problem, problem.subjects[0], point, effort),
        )
        return [compare(point, mean.value, risk.widened(mean.error), "its mean, against the risk")]

    return checked(lambda: points_of(problem, claim), test)


def check_distribution(problem: Problem, claim: Claim) -> CheckReport:
    def test(point: Point, effort: Effort) -> list[Row]:
        written = Written(problem, point)
        found = means(low_moments(written.entries(problem.subjects[0])), written, effort)
        return rows_against_law(point, claim.value, found, problem, effort)

    return checked(lambda: points_of(problem, claim), test)


def low_moments(entries: Sequence[Expr]) -> list[Expr]:
    """Each entry, each product of two, and the cube and fourth power of the first."""
    products = [one * other for place, one in enumerate(entries) for other in entries[place:]]
    return [*entries, *products, entries[0] ** 3, entries[0] ** 4]


def rows_against_law(
    point: Point, law: Basic, found: Sequence[Estimate], problem: Problem, effort: Effort
) -> list[Row]:
    """Compares ``found`` with the low moments of the claimed law."""
    if not isinstance(law, Family):
        return [Row(point, law, "a family", "reading the claim", 0, False)]
    draw = Observation("claimed", Written(problem, point).law(law))
    written = Written(Problem("expectation", (draw,), (draw,)), {})
    claimed = means(low_moments(written.entries(draw)), written, effort)
    widened = [one.widened(other.error) for one, other in zip(found, claimed, strict=False)]
    rows = rows_for(point, [one.value for one in claimed], widened if len(claimed) == len(found) else found)
    return [replace(row, about=row.about.replace("entry", "moment")) for row in rows]
