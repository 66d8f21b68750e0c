"""Checks of likelihoods and of the estimators derived from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from sympy import Expr, MatrixBase, Tuple

from symrisk.errors import NoClosedForm
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import Array, CannotTell, np, quietly
from symrisk.numeric.datasets import points_with_data
from symrisk.numeric.effort import QUICK, Effort
from symrisk.numeric.fitting import best_fits, jacobian, matching_moments, space_of
from symrisk.numeric.likelihood import log_likelihood
from symrisk.numeric.means import mean_at
from symrisk.numeric.points import points_for
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle, Row
from symrisk.numeric.sufficiency import sufficiency_rows
from symrisk.numeric.values import Point, number_at, user_point, values_at
from symrisk.numeric.verdict import check_points, compare, report

#: The entries of a quantity at a point. It may raise ``CannotTell``.
Entries = Callable[[Problem, Point, Effort], Sequence[Estimate]]


def check_entries(entries: Entries, problem: Problem, claim: Claim, points: Sequence[Point]) -> CheckReport:
    """Check a claim that is a number or a matrix."""
    claimed = list(claim.value) if isinstance(claim.value, MatrixBase) else [claim.value]
    if not all(isinstance(entry, Expr) for entry in claimed):
        return CheckReport(False, note=f"The quantity is a number or a matrix, and the claim {claim.value} is not.")

    def test(point: Point, effort: Effort) -> list[Row]:
        try:
            found = entries(problem, point, effort)
        except CannotTell as reason:
            found = [Estimate.unknown(str(reason))] * len(claimed)
        if len(found) != len(claimed):
            return [Row(point, len(claimed), len(found), "counting", 0, False, "number of entries")]
        return [
            compare(point, number_at(entry, point), estimate) for entry, estimate in zip(claimed, found, strict=True)
        ]

    return check_points(points, test)


def value_of(entries: Entries, problem: Problem, point: Point) -> Any:
    """The quantity for ``NoClosedForm.numeric``: one estimate, or a list of a matrix's entries."""
    try:
        found = entries(problem, point, QUICK)
    except CannotTell as reason:
        raise NoClosedForm(f"No numeric value was found either: {reason}.") from None
    return found[0] if len(found) == 1 else list(found)


def with_sizes(problem: Problem, least: int, most: int | None = None) -> Problem:
    """The problem with the sizes that are symbols in a range where a test says most."""
    sizes = [source.size for source in problem.sources if source.size.free_symbols]
    facts = [size >= least for size in sizes] + [size <= most for size in sizes if most is not None]
    return problem.but(requires=(*problem.requires, *facts))


def quantities_of(problem: Problem) -> tuple[Expr, ...]:
    about = problem.options.get("about", problem.target)
    return about if isinstance(about, tuple) else (about,)


def in_parameters(exprs: Sequence[Expr], parameters: Sequence[Any], point: Point) -> Array:
    """The Jacobian of ``exprs`` in ``parameters``."""

    def at(values: Array) -> Array:
        return np.array([values_at(expr, point | dict(zip(parameters, values, strict=True))) for expr in exprs])

    return jacobian(at, np.array([float(point[symbol]) for symbol in parameters]), 1e-5)


@quietly
def _likelihood(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    logarithm = float(log_likelihood(problem.sources, point))
    value = logarithm if problem.question == "log_likelihood" else float(np.exp(logarithm))
    return [Estimate(value, 1e-10 * abs(value) if np.isfinite(value) else 0, "multiplying the densities")]


def _check_likelihood(problem: Problem, claim: Claim) -> CheckReport:
    """Each data set is also tried at the next point's parameters, under which it may be impossible."""
    points = points_with_data(problem, claim)
    swapped = [one | {key: other[key] for key in problem.unknown} for one, other in pairwise(points)]
    allowed = [point for point in swapped if values_at(space_of(problem), point)]
    return check_entries(_likelihood, problem, claim, points + allowed)


@quietly
def _score(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    quantities = quantities_of(problem)
    parameters = [symbol for symbol in problem.unknown if Tuple(*quantities).has(symbol)]

    def at(values: Array) -> Array:
        return log_likelihood(problem.sources, point | dict(zip(parameters, values, strict=True)))

    start, change = np.array([float(point[one]) for one in parameters]), in_parameters(quantities, parameters, point)
    fine, coarse = (np.linalg.solve(change.T, jacobian(at, start, step)) for step in (1e-5, 3e-5))
    return [
        Estimate(float(a), float(abs(a - b) + 1e-7 * (1 + abs(a))), "numeric derivative")
        for a, b in zip(fine, coarse, strict=True)
    ]


def _check_score(problem: Problem, claim: Claim) -> CheckReport:
    return check_entries(_score, problem, claim, points_with_data(problem, claim))


def _maximiser(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    """The scatter of the best fits is the error, so a maximum that is not unique confirms nothing."""
    fits = [best_fits(problem, problem.unknown, point, effort.seed + run) for run in (0, 10)]
    top = max(heights.max() for _, heights in fits)
    values = np.concatenate(
        [values_at(problem.target, point | fit) + 0 * h for fit, h in fits if h.max() >= top - 1e-9]
    )
    value = float(np.median(values))
    return [Estimate.of(value, 4 * np.ptp(values) + 1e-6 * abs(value) + 1e-9, 1.0, "maximising the likelihood")]


def _profile(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    others = [symbol for symbol in problem.unknown if symbol != problem.target]
    top = best_fits(problem, others, point, effort.seed)[1].max() if others else log_likelihood(problem.sources, point)
    return [Estimate(float(top), 1e-8 * (1 + abs(float(top))), "maximising the likelihood")]


def _moment_root(problem: Problem, point: Point, effort: Effort) -> list[Estimate]:
    value = float(values_at(problem.target, matching_moments(problem, point, effort)))
    return [Estimate.of(value, 1e-4 * abs(value) + 1e-7, 1.0, "solving the moment equations")]


def _check_fit(entries: Entries, least_size: int, problem: Problem, claim: Claim) -> CheckReport:
    free = set(problem.unknown) - ({problem.target} if entries is _profile else set())
    if isinstance(claim.value, Expr) and claim.value.free_symbols & free:
        return CheckReport(False, note="The claim contains an unknown parameter that should have been fitted.")
    size = least_size if all(source.is_iid for source in problem.sources) else 3
    return check_entries(entries, problem, claim, points_with_data(with_sizes(problem, size), claim))


def _check_mle(problem: Problem, claim: Claim) -> CheckReport:
    """Where the likelihood has a flat top, no maximiser is singled out, but a claim off the top is still false."""
    found = _check_fit(_maximiser, 3, problem, claim)
    if found.passed is not None or problem.unknown != (problem.target,):
        return found
    lower = (_below_the_top(problem, row) for row in found.rows if np.isfinite(row.tolerance))
    return next((CheckReport(False, (row,)) for row in lower if row is not None), found)


@quietly
def _below_the_top(problem: Problem, row: Row) -> Row | None:
    def height(value: float) -> float:
        near = value + 1e-7 * (1 + abs(value)) * np.array([-1, 0, 1])  # the top may end, or be open, at the claim
        return float(np.max(log_likelihood(problem.sources, {**row.point, problem.target: near})))

    own, top = height(float(row.claimed)), height(float(row.computed))
    slack = 1e-3 * (1 + abs(top))
    return Row(row.point, own, top, row.method, slack, False, "log-likelihood") if own < top - slack else None


def _fit(entries: Entries, problem: Problem, values: Mapping[Any, Any]) -> Any:
    free = [symbol for symbol in problem.unknown if entries is not _profile or symbol != problem.target]
    point = user_point(problem, values, without=free, data=True)
    if entries is _moment_root:  # Newton's method starts from the maximum likelihood estimate
        try:
            point |= {symbol: fit[0] for symbol, fit in best_fits(problem, free, point, 0)[0].items()}
        except CannotTell as reason:
            raise NoClosedForm(f"No numeric value was found either: {reason}.") from None
    return value_of(entries, problem, point)


def _check_sufficient(problem: Problem, claim: Claim) -> CheckReport:
    statistics = claim.value.args if isinstance(claim.value, Tuple) else (claim.value,)
    return report(_sufficiency(problem, claim, statistics, both_ways=True))


def _sufficiency(problem: Problem, claim: Claim, statistics: Sequence[Expr], *, both_ways: bool) -> list[Row]:
    least = 3 if len(problem.sources) == 1 else 2
    points = points_for(with_sizes(problem, least, least + 1), claim, count=2, edges=False)
    return [row for point in points[:3] for row in sufficiency_rows(problem, statistics, point, both_ways=both_ways)]


def _check_unbiased(problem: Problem, claim: Claim) -> CheckReport:
    """The claim has the right mean, and depends on the data only through their likelihood."""
    if (
        not isinstance(claim.value, Expr)
        or claim.value.free_symbols & set(problem.unknown) - Tuple(*problem.subjects).free_symbols
    ):
        return CheckReport(False, note=f"The claim {claim.value} is not a statistic.")

    def test(point: Point, effort: Effort) -> list[Row]:
        ours = mean_at(claim.value, point, effort=effort)
        if not problem.subjects:
            return [compare(point, number_at(problem.target, point), ours, "mean")]
        theirs = mean_at(problem.subjects[0], point, effort=effort)
        return [compare(point, theirs.value, ours.widened(theirs.error), "mean")]

    means = check_points(points_for(problem, claim, edges=False), test)
    rows = _sufficiency(problem, claim, [claim.value], both_ways=False)
    note = "Its mean is tested, and that it is a function of the minimal sufficient statistic. Completeness is not."
    return CheckReport(
        False if any(not row.passed for row in rows) else means.passed, (*means.rows, *rows), means.note or note
    )


LIKELIHOOD = LOG_LIKELIHOOD = Oracle(_check_likelihood)
SCORE = Oracle(_check_score)
MLE = Oracle(_check_mle, partial(_fit, _maximiser))
PROFILE = Oracle(partial(_check_fit, _profile, 3), partial(_fit, _profile))
MOMENTS = Oracle(partial(_check_fit, _moment_root, 40), partial(_fit, _moment_root))
SUFFICIENT = Oracle(_check_sufficient)
UNBIASED = CONDITIONED = Oracle(_check_unbiased)
