"""Checks of comparisons and optima in vector problems, by numeric search."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from sympy import And, Basic, Expr, ImmutableMatrix, MatrixSymbol, Rational, S

from symrisk.model.evaluation import evaluate
from symrisk.model.problem import Problem
from symrisk.model.vectors.families import Multinomial
from symrisk.numeric.arrays import CannotTell, np
from symrisk.numeric.effort import Effort
from symrisk.numeric.report import CheckReport, Claim, Estimate, Row
from symrisk.numeric.values import Point
from symrisk.numeric.vectors.bayes import points_with_data
from symrisk.numeric.vectors.moments import checked, risk_at, rows_for
from symrisk.numeric.vectors.points import Written, doubles, numbers_at, points_of
from symrisk.numeric.verdict import compare

#: The unknowns of a test point are stretched by each of these.
_STRETCHES = (0, Rational(1, 3), 1, -2, 6, 200)


def check_comparison(problem: Problem, claim: Claim) -> CheckReport:
    def test(point: Point, effort: Effort) -> list[Row]:
        first, second = (_criterion(problem, estimator, point, effort) for estimator in problem.subjects)
        sign = _sign_of_gain(first, second)
        return [_verdict(point, claim, None if sign is None else sign > 0, first.method)]

    by_maximum = problem.options.get("by") == "max_risk"
    return checked(lambda: points_of(problem, claim, without=problem.prior, count=2 if by_maximum else 4), test)


def check_dominance(problem: Problem, claim: Claim) -> CheckReport:
    """A search can refute dominance. That it finds nothing against it only supports it."""

    def test(point: Point, effort: Effort) -> list[Row]:
        risks = [
            [risk_at(problem, one, place, effort) for one in problem.subjects] for place in _places(problem, point)
        ]
        signs = [_sign_of_gain(*pair) for pair in risks]
        is_refuted = -1 in signs or set(signs) == {0}
        is_supported = 1 in signs and evaluate(claim.value, point) is S.true
        found = False if is_refuted else True if is_supported else None
        return [_verdict(point, claim, found, f"{risks[0][0].method}, at {len(risks)} values of the unknowns")]

    return checked(lambda: points_of(problem, claim, count=2), test)


def check_max_risk(problem: Problem, claim: Claim) -> CheckReport:
    def test(point: Point, effort: Effort) -> list[Row]:
        (claimed,), found = numbers_at(claim.value, point), _largest_risk(problem, problem.subjects[0], point, effort)
        # The search gives a lower bound, so it refutes only a claim that is too small.
        row = compare(point, claimed, found.widened(1e-3 * found.value))
        return [row if row.passed or claimed < found.value else compare(point, claimed, found.widened(math.inf))]

    return checked(lambda: points_of(problem, claim, count=2), test)


def check_minimax(problem: Problem, claim: Claim) -> CheckReport:
    """The rule's maximum risk is the claimed one."""
    of_rule = problem.question == "minimax_estimator"
    rule, value = (claim.value, claim.extras["risk"]) if of_rule else (claim.extras["estimator"], claim.value)
    report = check_max_risk(problem.but(subjects=(rule,)), Claim(value, claim.conditions))
    return CheckReport(
        report.passed, report.rows, report.note or "The rule's maximum risk was checked; that none is lower is proved."
    )


def check_is_minimax(problem: Problem, claim: Claim) -> CheckReport:
    def test(point: Point, effort: Effort) -> list[Row]:
        (least,), found = (
            numbers_at(claim.extras["risk"], point),
            _largest_risk(problem, problem.subjects[0], point, effort),
        )
        is_above, is_within = (
            found.value - found.error > least * (1 + 1e-9),
            found.value + found.error <= least * (1 + 1e-4),
        )
        verdict = False if is_above else True if is_within and evaluate(claim.value, point) is S.true else None
        return [_verdict(point, claim, verdict, f"{found.method}, against the minimax risk")]

    return checked(lambda: points_of(problem, claim, count=2), test)


def check_admissibility(problem: Problem, claim: Claim) -> CheckReport:
    if "dominated_by" not in claim.extras:
        return CheckReport(None, note="Admissibility is proved, not computed.")
    pair = (claim.extras["dominated_by"], problem.subjects[0])
    return check_dominance(problem.but(subjects=pair), Claim(~claim.value, claim.conditions))


def check_best_constants(problem: Problem, claim: Claim) -> CheckReport:
    """Newton's method, on finite differences of the numeric criterion, must not move the claimed constants."""
    constants = problem.options["constants"]
    best = claim.value if isinstance(claim.value, dict) else {constants[0]: claim.value}
    if problem.options.get("unbiased"):
        return CheckReport(None, note="The best unbiased constants are not checked for vector data.")

    def test(point: Point, effort: Effort) -> list[Row]:
        chosen = {constant: numbers_at(value, point)[0] for constant, value in best.items()}
        if not all(map(math.isfinite, chosen.values())):
            raise CannotTell("the claim is undefined here")
        rows = []
        for constant, value in chosen.items():

            def criterion(step: float, constant: Basic = constant) -> Estimate:
                moved = {
                    key: Rational(at + step * (key == constant)).limit_denominator(10**9) for key, at in chosen.items()
                }
                return _criterion(problem, problem.subjects[0], point | moved, effort)

            width = 1e-3 * (abs(value) or 1)
            low, middle, high = (criterion(step).value for step in (-width, 0.0, width))
            curvature, at = low - 2 * middle + high, criterion(0.0)
            is_clear = curvature > 1e-13 * abs(middle) and at.error < 1e-6 * at.scale
            found = value + width * (low - high) / (2 * curvature) if is_clear else math.nan
            row = compare(
                point, value, Estimate.of(found, width / 2, abs(value) or 1, f"a search on {at.method}"), str(constant)
            )
            is_bounded = any(fact.has(constant) for fact in problem.space) or problem.options.get("by") == "max_risk"
            rows.append(
                row if row.passed or not is_bounded else compare(point, value, Estimate.unknown("a bounded search"))
            )
        return rows

    return checked(lambda: points_of(problem, claim, without=(*constants, *problem.prior)), test)


def check_best_linear(problem: Problem, claim: Claim) -> CheckReport:
    """The weights of least variance under the constraint of no bias, from Lagrange's equations."""
    (data,) = problem.sources
    coefficients = data.family.coefficients
    free = problem.but(prior={coefficients: data.family})

    def test(point: Point, effort: Effort) -> list[Row]:
        written = Written(free, point, prior=True)
        law, (symbols,) = written.law(data.family), written.parameters.values()
        target, design = ImmutableMatrix(written.entries(problem.target)), doubles(law.design)
        system = np.block([[doubles(law.cov), design], [design.T, np.zeros((len(symbols),) * 2)]])
        if np.linalg.cond(system) > 1e7:
            raise CannotTell("the design is nearly singular")
        wanted = np.vstack([np.zeros((len(design), len(target))), doubles(target.jacobian(symbols)).T])
        weights = np.linalg.solve(system, wanted)[: len(design)]
        values = (
            weights.T @ np.array(point[data], float) + doubles(target.xreplace(dict.fromkeys(symbols, S.Zero))).ravel()
        )
        found = [Estimate.of(value, 1e-7 * (1 + abs(value)), 1, "constrained least variance") for value in values]
        return rows_for(point, numbers_at(claim.value, point), found)

    return checked(lambda: points_with_data(free, claim), test)


def _criterion(problem: Problem, estimator: Expr, point: Point, effort: Effort) -> Estimate:
    return (_largest_risk if problem.options.get("by") == "max_risk" else risk_at)(problem, estimator, point, effort)


def _largest_risk(problem: Problem, estimator: Expr, point: Point, effort: Effort) -> Estimate:
    return max((risk_at(problem, estimator, place, effort) for place in _places(problem, point)), key=float)


def _places(problem: Problem, point: Point) -> list[Point]:
    """The point, with other values of the unknowns that the parameter space allows."""
    allowed = [place for place in _moves(problem, point) if evaluate(And(*problem.space), place) is not S.false]
    return allowed or [point]


def _moves(problem: Problem, point: Point) -> Iterator[Point]:
    probs = next((one.family.probs for one in problem.sources if isinstance(one.family, Multinomial)), None)
    if probs is not None:
        size = len(evaluate(probs, point))
        for column in [*ImmutableMatrix.eye(size).tolist(), [Rational(1, size)] * size]:
            whole = isinstance(probs, MatrixSymbol)
            values = [(probs, ImmutableMatrix(column))] if whole else zip(probs, column, strict=True)
            yield point | {key: value for key, value in values if key in problem.unknown}
        if isinstance(probs, MatrixSymbol):
            return
    for stretch in _STRETCHES:
        yield point | {key: point[key] * stretch for key in problem.unknown if key in point}


def _sign_of_gain(first: Estimate, second: Estimate) -> int | None:
    """1 if the first risk is the smaller."""
    gain, error = second.value - first.value, first.error + second.error
    if abs(gain) > error:
        return 1 if gain > 0 else -1
    return 0 if error <= 1e-8 * first.scale else None


def _verdict(point: Point, claim: Claim, found: bool | None, method: str) -> Row:
    claimed: Any = evaluate(claim.value, point)
    is_settled = found is not None and claimed in (S.true, S.false)
    return Row(
        point,
        bool(claimed) if claimed in (S.true, S.false) else claimed,
        found,
        method,
        0,
        bool(claimed) == found if is_settled else None,
    )
