"""Checks of maximum likelihood and information for vector data, from the density."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sympy import Add, Basic, Expr, ImmutableMatrix, Mul, S, expand_log, log

from symrisk.model.families import Family
from symrisk.model.problem import Problem
from symrisk.numeric.arrays import CannotTell, np
from symrisk.numeric.effort import Effort
from symrisk.numeric.report import CheckReport, Claim, Estimate, Row
from symrisk.numeric.values import Point, number_at
from symrisk.numeric.vectors.bayes import points_with_data, rows_of
from symrisk.numeric.vectors.means import means
from symrisk.numeric.vectors.moments import checked, rows_for
from symrisk.numeric.vectors.points import Written, doubles, numbers_at, points_of
from symrisk.numeric.verdict import compare


def check_mle(problem: Problem, claim: Claim) -> CheckReport:
    """No small move of the unknowns raises the likelihood."""
    free = problem.but(prior=dict.fromkeys(problem.unknown, problem.sources[0].family))

    def test(point: Point, effort: Effort) -> list[Row]:
        written = Written(free, point, prior=True)
        symbols, targets = [one for row in written.parameters.values() for one in row], written.entries(problem.target)
        if not set(symbols) <= set(targets):
            raise CannotTell("only the estimate of the unknowns themselves is checked")
        if not np.isfinite(claimed := numbers_at(claim.value, point)).all():
            return [Row(point, True, None, "moving each unknown by 0.001", 0, None, "it is a peak")]
        best = {key: S(value) for key, value in zip(targets, claimed, strict=True) if key in symbols}
        law = written.law(problem.sources[0].family)
        density = Mul(
            *(law.formula(ImmutableMatrix(row)) for row in rows_of(problem.sources[0], point[problem.sources[0]]))
        )
        # Probabilities that add up to 1 only by a constraint move in pairs.
        partner = max(symbols, key=best.__getitem__) if law.is_discrete and Add(*law.probs).cancel() != 1 else None

        def height(moving: Basic | None, step: float) -> float:
            at = {key: value + step * ((key == moving) - (key == partner)) for key, value in best.items()}
            is_allowed = not law.is_discrete or all(p.xreplace(at) > -1e-12 for p in law.probs)
            facts = (*problem.assumed, *(() if law.is_discrete else law.constraints))
            is_allowed &= not step or all(fact.xreplace(at) is not S.false for fact in facts)
            return number_at(density.xreplace(at), {}) if is_allowed else 0.0

        top, others = height(None, 0.0), [height(key, step) for key in symbols for step in (1e-3, -1e-3)]
        verdict = top > 0 and all(other <= top for other in others) if np.isfinite(top) else None
        return [Row(point, True, verdict, "moving each unknown by 0.001", 0, verdict, "it is a peak")]

    return checked(lambda: points_with_data(free, claim), test)


def check_information(problem: Problem, claim: Claim) -> CheckReport:
    """The covariance of the score, and for a bound its inverse."""
    about = problem.options.get("about", problem.unknown)
    keys = [
        one
        for part in (about if isinstance(about, tuple) else [about])
        for one in (part if isinstance(part, ImmutableMatrix) else [part])
    ]

    def test(point: Point, effort: Effort) -> list[Row]:
        moving, at, found = _score_products(problem, keys, point, effort)
        if problem.question == "cramer_rao":
            slopes = doubles(ImmutableMatrix(moving.entries(problem.target)).jacobian(list(at)).xreplace(at))
            information = np.array([one.value for one in found]).reshape(len(at), -1)
            share = np.linalg.cond(information) * max(one.error for one in found) / np.abs(information).max()
            bound = (slopes @ np.linalg.pinv(information) @ slopes.T).ravel()
            found = [
                Estimate.of(value, (share + 1e-9) * abs(bound).max(), abs(bound).max(), found[0].method)
                for value in bound
            ]
        return rows_for(point, numbers_at(claim.value, point), found)

    return checked(lambda: points_of(problem, claim), test)


def check_jeffreys(problem: Problem, claim: Claim) -> CheckReport:
    """The density, over that at a point nearby, against the same ratio of the root of the information."""
    laws = claim.value if isinstance(claim.value, Mapping) else {problem.unknown[0]: claim.value}
    if not all(isinstance(law, Family) for law in laws.values()):
        return CheckReport(False, note=f"The answer is a family, and the claim {claim.value} is not.")

    def heights(point: Point, effort: Effort) -> tuple[float, float, float]:
        found = _score_products(problem, problem.unknown, point, effort)[2]
        matrix = np.array([one.value for one in found]).reshape(len(problem.unknown), -1)
        share = np.linalg.cond(matrix) * max(one.error for one in found) / np.abs(matrix).max()
        claimed = number_at(Mul(*(law.density(key) for key, law in laws.items())), point)
        return claimed, float(np.sqrt(np.linalg.det(matrix))), share

    def test(point: Point, effort: Effort) -> list[Row]:
        other = point | {key: point[key] * S(4) / 5 for key in laws}
        if any(fact.xreplace(other) is S.false for fact in problem.space):
            return []
        (here, top, one), (there, bottom, two) = heights(point, effort), heights(other, effort)
        if not there > 0:
            return []
        ratio = Estimate.of(top / bottom, top / bottom * (one + two + 1e-9), top / bottom, "the score's covariance")
        return [compare(point, here / there, ratio, "density over that at 4/5 of the values")]

    return checked(lambda: points_of(problem, claim), test)


def _score_products(
    problem: Problem, keys: Sequence[Basic], point: Point, effort: Effort
) -> tuple[Written, dict[Basic, Expr], list[Estimate]]:
    """The model with ``keys`` free, their values at ``point``, and the mean of each product of two scores."""
    free = problem.but(prior=dict.fromkeys(keys, problem.sources[0].family))
    fixed, source = Written(problem, point), problem.sources[0]
    moving = Written(free, {key: value for key, value in point.items() if key not in keys}, prior=True)
    at = {
        symbol: value
        for key, row in moving.parameters.items()
        for symbol, value in zip(row, fixed.entries(key), strict=True)
    }
    height = _log_density(moving.law(source.family), fixed.draws[source])
    scores = [height.diff(symbol).xreplace(at) for symbol in at]
    return moving, at, means([one * other for one in scores for other in scores], fixed, effort)


def _log_density(law: Basic, draws: Sequence[Sequence[Expr]]) -> Expr:
    return Add(*(expand_log(log(law.formula(ImmutableMatrix(row))), force=True) for row in draws))
