"""Compares claimed with computed numbers, and sums the rows up. What cannot be told apart is never passed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sympy import Expr, Max, Min, Piecewise

from symrisk.numeric.effort import CAREFUL, QUICK, Effort
from symrisk.numeric.report import CheckReport, Claim, Estimate, Row
from symrisk.numeric.rounding import exaggerated_rounding
from symrisk.numeric.values import Point, number_at

#: A row passes only if its tolerance is below this share of the value, so a claim that is 1% off cannot pass.
SHARPNESS = 0.004
#: What rounding leaves of a quantity that is exactly zero.
_NOTHING = 1e-10
#: No claim is rejected over a smaller share of its value.
_SLACK = 1e-7
_ROWS_NEEDED = 2
_UNSTEADY = "the numbers are not steady here"
#: A number whose error is below this share of it has settled, as that of a divergent integral does not.
_SETTLED = 0.03
DIVERGES = "A divergence is proved, not computed. The numbers do not settle, which agrees with it."
LOOKS_FINITE = "A divergence is proved, not computed. At some point the numbers look finite, which does not refute it."

Test = Callable[[Point, Effort], Sequence[Row]]


def compare(point: Mapping[Any, Any], claimed: float, estimate: Estimate, about: str = "") -> Row:
    value, tolerance = estimate.value, estimate.error + _SLACK * abs(claimed) + 1e-100
    if math.isnan(claimed):
        return Row(point, claimed, value, "the claim is undefined or out of range here", math.inf, None, about)
    if math.isinf(claimed) or not math.isfinite(value):
        # No computation refutes a divergence: E[1/X²] for a normal X far from zero looks finite to 20 digits.
        is_certain = math.isinf(value) and estimate.error == 0
        return Row(
            point, claimed, value, estimate.method, estimate.error, claimed == value if is_certain else None, about
        )
    if claimed == 0:
        tolerance += _NOTHING
    if estimate.scale == 0 and 0 < abs(claimed) < 1e-4 and estimate.method != "enumeration":
        passed = None  # a rare event may have fallen between the nodes
    elif abs(claimed - value) > tolerance:
        passed = False
    else:
        is_sharp = tolerance <= SHARPNESS * (abs(claimed) or max(estimate.scale, 1e-6))
        passed = True if is_sharp else None
    return Row(point, claimed, value, estimate.method, tolerance, passed, about)


def report(rows: Iterable[Row], note: str = "") -> CheckReport:
    rows = tuple(rows)
    if _fails(rows):
        return CheckReport(False, rows, note)
    if any(map(_seems_to_diverge, rows)):
        return CheckReport(None, rows, note or "The quantity seems to diverge at a point where the claim is finite.")
    if rows and _is_enough(rows):
        return CheckReport(True, rows, note)
    return CheckReport(None, rows, note or _why_undecided(rows))


def check_points(points: Sequence[Point], test: Test, note: str = "") -> CheckReport:
    """Run ``test`` at each point. A failure counts only if a second run, on other nodes, finds the same numbers."""
    results, retried = [], set()
    for place, point in enumerate(points):
        rows = test(point, QUICK)
        if _fails(rows):
            rows = _second_opinion(rows, point, test)
            retried.add(place)
        results.append(rows)
        if _fails(rows):
            return report((row for rows in results for row in rows), note)
    blunt = [place for place, rows in enumerate(results) if place not in retried and _could_be_sharper(rows)]
    for place in sorted(blunt, key=lambda place: min(map(_bluntness, results[place])))[:3]:
        if _is_enough([row for rows in results for row in rows]):
            break
        results[place] = _second_opinion(results[place], points[place], test)
    return report((row for rows in results for row in rows), note)


def check_value(claim: Claim, points: Sequence[Point], compute: Callable[[Point, Effort], Estimate]) -> CheckReport:
    """Check a claim that is one number at each point."""
    if not isinstance(claim.value, Expr) or claim.value.is_Matrix:
        return CheckReport(False, note=f"The quantity is a number, and the claim {claim.value} is not.")
    claimed = {id(point): number_at(claim.value, point) for point in points}
    if claim.value.is_infinite:  # at an edge such as p = 0 the data are constant, and nothing diverges
        points = points[:4]
    found = check_points(points, lambda point, effort: [compare(point, claimed[id(point)], compute(point, effort))])
    return unless_only_zeros(found, claim.value)


def unless_only_zeros(found: CheckReport, value: Expr) -> CheckReport:
    """A claim with cases is not confirmed by points that all fall where it is zero."""
    if found.passed and value.has(Max, Min, Piecewise) and not any(abs(row.claimed or 0) > 0 for row in found.rows):
        return CheckReport(None, found.rows, "No point was found at which the claim is other than zero.")
    return found


def _fails(rows: Sequence[Row]) -> bool:
    return any(row.passed is False for row in rows)


def _second_opinion(first: Sequence[Row], point: Point, test: Test) -> Sequence[Row]:
    """The careful rows. Those that fail are withdrawn if rounding errors or chance could be the cause."""
    rows = _confirmed(first, test(point, CAREFUL))
    if not _fails(rows):
        return rows
    plain, effort = (first, QUICK) if _fails(first) else (rows, CAREFUL)
    with exaggerated_rounding():
        disturbed = test(point, effort.varied())
    if len(plain) == len(disturbed) and all(map(_is_steady, plain, disturbed)):
        return rows
    return [replace(row, method=_UNSTEADY, passed=None) if row.passed is False else row for row in rows]


def _is_steady(plain: Row, disturbed: Row) -> bool:
    if plain.passed is not False:
        return True
    numbers = (plain.claimed, plain.computed, disturbed.claimed, disturbed.computed)
    if disturbed.passed is not False or not all(isinstance(one, float) and math.isfinite(one) for one in numbers):
        return disturbed.passed is False
    gap = plain.claimed - plain.computed
    return bool(abs(disturbed.claimed - disturbed.computed - gap) <= abs(gap) / 2)


def _confirmed(first: Sequence[Row], second: Sequence[Row]) -> Sequence[Row]:
    if len(first) != len(second):
        return [replace(row, passed=row.passed or None) for row in second]
    return [
        replace(new, passed=None) if new.passed is False and not _agree(old, new) else new
        for old, new in zip(first, second, strict=True)
    ]


def _agree(old: Row, new: Row) -> bool:
    """The two runs are much nearer to each other than to the claim, or the first had nothing to say."""
    if old.passed is None or not isinstance(new.computed, float) or old.computed == new.computed:
        return True
    return abs(old.computed - new.computed) <= abs(new.computed - new.claimed) / 2


def _is_enough(rows: Sequence[Row]) -> bool:
    """Sharp agreement at two points, in every part of the claim.

    A zero counts only if the claim is zero throughout, since 1% of it is no test.
    """
    defined = [row for row in rows if row.claimed == row.claimed]
    telling = [row for row in defined if row.claimed != 0] or defined
    passed = {id(row.point) for row in telling} - {id(row.point) for row in telling if not row.passed}
    return bool(passed) and len(passed) >= min(_ROWS_NEEDED, len({id(row.point) for row in telling}))


def _could_be_sharper(rows: Sequence[Row]) -> bool:
    return any(row.passed is None and isinstance(row.claimed, float) and math.isfinite(row.claimed) for row in rows)


def _bluntness(row: Row) -> float:
    is_measured = isinstance(row.claimed, float) and row.claimed != 0 and math.isfinite(row.claimed)
    return row.tolerance / abs(row.claimed) if is_measured else math.inf


def _seems_to_diverge(row: Row) -> bool:
    if row.passed is not None or not (isinstance(row.claimed, float) and isinstance(row.computed, float)):
        return False
    return abs(row.claimed) < 1e100 and abs(row.computed) > 1e6 * max(abs(row.claimed), 1)


def _has_settled(row: Row) -> bool:
    """A huge value is where a divergent integral ran out of doubles."""
    return bool(row.tolerance < _SETTLED * abs(row.computed) and abs(row.computed) < 1e9)


def _why_undecided(rows: Sequence[Row]) -> str:
    if not rows:
        return "No test point was found inside the parameter space and the conditions."
    if all(isinstance(row.claimed, float) and math.isinf(row.claimed) for row in rows):
        return LOOKS_FINITE if any(map(_has_settled, rows)) else DIVERGES
    return "The numbers do not contradict the claim, but are not accurate enough to tell it from one that is 1% off."
