"""Checks of minimax and admissible rules. No number proves such a claim, so these test what its proof uses."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from sympy import Dummy, Expr, Rational, S

from symrisk.model.atoms import has_data, remodel
from symrisk.model.families import Improper
from symrisk.model.problem import Problem, map_leaves
from symrisk.numeric.bayes import BAYES_ESTIMATOR
from symrisk.numeric.choices import (
    dominance_row,
    highest_risk,
    known_part,
    not_a_condition,
    order_of,
    search_points,
    supremum_row,
)
from symrisk.numeric.datasets import points_with_data
from symrisk.numeric.effort import Effort
from symrisk.numeric.expectations import bayes_risk_at, risk_at
from symrisk.numeric.points import points_for
from symrisk.numeric.report import CheckReport, Claim, Estimate, Oracle, Row
from symrisk.numeric.values import Point, holds_at, number_at
from symrisk.numeric.verdict import check_points, check_value, compare

#: Where a sequence of priors is tested by quadrature, and where its formulas stand for their limits.
_EARLY = {S.Zero: Rational(3, 4), S.Infinity: Rational(3, 2)}
_LATE = {S.Zero: Rational(1, 10**9), S.Infinity: Rational(10**9)}


def together(reports: Iterable[CheckReport]) -> CheckReport:
    """Every fact must be confirmed."""
    parts = list(reports)
    verdicts = {part.passed for part in parts}
    passed = False if False in verdicts else None if None in verdicts or not parts else True
    note = next((part.note for part in parts if part.passed is passed and part.note), "")
    return CheckReport(passed, tuple(row for part in parts for row in part.rows), note)


def _about(words: str, report: CheckReport) -> CheckReport:
    return replace(report, rows=tuple(replace(row, about=words) for row in report.rows))


def _index(claim: Claim, table: Mapping[Expr, Rational]) -> dict[Expr, Rational]:
    return {index: table[end] for index, end in claim.extras.get("limit", {}).items()}


def _under_the_prior(problem: Problem, claim: Claim, question: str, *exprs: Expr) -> tuple[Problem, list[Expr]]:
    """The Bayesian problem, with a prior on σ² restated as one on a symbol."""
    prior = map_leaves(dict(claim.extras["prior"]), lambda leaf: leaf.xreplace(_index(claim, _EARLY)))
    states = {symbol for key in prior for symbol in key.free_symbols}
    squares = {key: Dummy("v", positive=True) for key in prior if not key.is_Symbol}
    change = {key.base: name ** (1 / key.exp) for key, name in squares.items()}

    def free(facts: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(fact for fact in facts if not fact.free_symbols & states)

    problem = problem.but(question=question, subjects=(), unknown=(), loss=claim.extras.get("bayes_loss", problem.loss))
    problem = problem.but(space=free(problem.space), assumed=free(problem.assumed))
    problem = problem.map(lambda part: remodel(part, change))
    prior = {squares.get(key, key): law for key, law in prior.items()}
    restated = [remodel(S(expr).xreplace(_index(claim, _EARLY)), change) for expr in exprs]
    return problem.but(prior=prior, unknown=tuple(prior)), restated


def _is_bayes(problem: Problem, claim: Claim, rule: Expr) -> CheckReport:
    bayesian, (restated,) = _under_the_prior(problem, claim, "bayes_estimator", rule)
    return _about("the Bayes rule", BAYES_ESTIMATOR.check(bayesian, Claim(restated, claim.conditions)))


def _lower_bound(problem: Problem, claim: Claim, point: Point, effort: Effort) -> Estimate:
    """The Bayes risk, the limit of the Bayes risks, or the constant risk of the best equivariant rule."""
    rule = claim.extras["bayes_rule"]
    if "limit" in claim.extras:
        value = number_at(claim.extras["bayes_risk"], point | _index(claim, _LATE))
        return Estimate(value, 1e-6 * abs(value), "the limit of the Bayes risks")
    if any(isinstance(law, Improper) for law in claim.extras["prior"].values()):
        return risk_at(problem, rule, point, effort)
    bayesian, (restated,) = _under_the_prior(problem, claim, "bayes_risk", rule)
    return bayes_risk_at(bayesian, restated, known_part(problem, point), effort)


def _minimax_facts(problem: Problem, claim: Claim, estimator: Expr | None) -> list[CheckReport]:
    """The rule is Bayes, its Bayes risk is as stated, and the estimator's maximum risk is no greater."""
    rule, reports = claim.extras["bayes_rule"], []
    reports.append(_is_bayes(problem, claim, rule))
    if "limit" in claim.extras:
        bayesian, (restated, value) = _under_the_prior(problem, claim, "bayes_risk", rule, claim.extras["bayes_risk"])
        stated = Claim(value, claim.conditions)
        # With several parameters, each point is an integral in many dimensions.
        points = points_for(bayesian, stated, count=2, without=bayesian.prior, edges=False)
        several = len(bayesian.prior) > 1
        points = points[: 1 if several else 2]
        average = check_value(
            stated,
            points,
            lambda at, effort: bayes_risk_at(bayesian, restated, at, effort.lighter() if several else effort),
        )
        reports.append(_about("the Bayes risk", average))
    fixed = problem.but(unknown=tuple(one for one in problem.unknown if one not in claim.extras.get("nuisance", ())))

    def test(point: Point, effort: Effort) -> list[Row]:
        bound = _lower_bound(fixed, claim, point, effort)
        if estimator is None:
            is_huge = bound.value > 1e6
            return [Row(known_part(fixed, point), True, is_huge, bound.method, 0.0, is_huge or None, "no finite bound")]
        summit = highest_risk(fixed, estimator, point, effort)
        summit = summit._replace(estimate=summit.estimate.widened(bound.error))
        return [supremum_row(fixed, bound.value, summit, "the Bayes bound against the maximum risk")]

    return [*reports, check_points(search_points(fixed, Claim(S.true, claim.conditions))[:2], test)]


def _check_rule(problem: Problem, claim: Claim) -> CheckReport:
    if not isinstance(claim.value, Expr):
        return CheckReport(False, note=f"The answer is an estimator, and the claim {claim.value} is not.")
    rule = claim.extras["bayes_rule"].xreplace(_index(claim, _LATE))

    def test(point: Point, effort: Effort) -> list[Row]:
        value = number_at(rule, point)
        row = compare(
            point, number_at(claim.value, point), Estimate(value, 1e-6 * (abs(value) + 0.01), "the Bayes rule")
        )
        return [replace(row, passed=row.passed or None)]  # another rule may be minimax too

    same = check_points(points_with_data(problem, claim, count=3), test)
    same = same if all(row.passed for row in same.rows) else replace(same, passed=None)
    return together([*_minimax_facts(problem, claim, claim.value), same])


def _check_risk(problem: Problem, claim: Claim) -> CheckReport:
    if not isinstance(claim.value, Expr):
        return CheckReport(False, note=f"The quantity is a number, and the claim {claim.value} is not.")
    estimator = claim.extras.get("estimator")
    facts = _minimax_facts(problem, claim, estimator)
    if estimator is None:
        return together([*facts, CheckReport(claim.value is S.Infinity, note="The Bayes risks have no finite bound.")])

    def test(point: Point, effort: Effort) -> list[Row]:
        return [supremum_row(problem, number_at(claim.value, point), highest_risk(problem, estimator, point, effort))]

    return together([*facts, check_points(search_points(problem, claim), test)])


def _verdict(problem: Problem, claim: Claim, refutation: Any, proof: Any) -> CheckReport:
    """Where the claim is no, the better rule must be better; where it is yes, the proof's facts must hold."""
    if (refusal := not_a_condition(claim)) is not None:
        return refusal
    reports = []
    if "better" in claim.extras:
        reports.append(check_points(search_points(problem, claim, 3), refutation))
    if claim.value is not S.false and {"prior", "exact_at"} & set(claim.extras):
        reports += proof(
            Claim(S.true, claim.conditions & claim.value & claim.extras.get("proved_if", S.true), claim.extras)
        )
    elif "better" not in claim.extras:
        facts = together(proof(Claim(S.true, claim.conditions, claim.extras)))
        if facts.passed:
            return replace(facts, passed=False, note="The numbers support the opposite verdict.")
        return replace(facts, passed=None, note="No better rule is named, so there is nothing to compare.")
    return together(reports)


def _check_is_minimax(problem: Problem, claim: Claim) -> CheckReport:
    (estimator,) = problem.subjects

    def refutation(point: Point, effort: Effort) -> list[Row]:
        own, best = (highest_risk(problem, rule, point, effort) for rule in (estimator, claim.extras["better"]))
        is_beaten, claimed = order_of(best.two_sided, own.estimate) == -1, holds_at(claim.value, point)
        passed = not claimed if is_beaten else None
        about = f"maximum risk {own.estimate.value:.6g} against {best.estimate.value:.6g}"
        return (
            []
            if claimed and not is_beaten
            else [
                Row(known_part(problem, point), claimed, not is_beaten, "search", best.two_sided.error, passed, about)
            ]
        )

    is_vacuous = "limit" in claim.extras and claim.extras.get("risk") is S.Infinity
    return _verdict(
        problem, claim, refutation, lambda yes: _minimax_facts(problem, yes, None if is_vacuous else estimator)
    )


def _check_is_admissible(problem: Problem, claim: Claim) -> CheckReport:
    (estimator,) = problem.subjects

    def refutation(point: Point, effort: Effort) -> list[Row]:
        if holds_at(claim.value, point) and claim.value is not S.true:
            return []
        better = claim.extras["better"]
        options = better.args if better.is_Piecewise and not has_data(better.args[0].cond) else [(better, S.true)]
        rival = next(rule for rule, condition in options if holds_at(condition, point))
        row = dominance_row(problem, rival, estimator, True, point, effort)
        return [replace(row, passed=False if row.passed else None) if claim.value is S.true else row]

    def proof(yes: Claim) -> list[CheckReport]:
        if "exact_at" in yes.extras:
            return [
                check_points(search_points(problem, yes), lambda point, effort: _no_risk(problem, yes, point, effort))
            ]
        if "prior" not in yes.extras:
            return []
        reports = [_is_bayes(problem, yes, estimator)]
        if "integrand" in yes.extras:
            reports.append(check_points(search_points(problem, yes), lambda point, _: _diverges(problem, yes, point)))
        return reports

    return _verdict(problem, claim, refutation, proof)


def _no_risk(problem: Problem, claim: Claim, point: Point, effort: Effort) -> list[Row]:
    ((state, value),) = claim.extras["exact_at"].items()
    symbol, power = state.as_base_exp()
    there = point | {symbol: value.xreplace(point) ** (1 / power)}
    return [compare(there, 0.0, risk_at(problem, problem.subjects[0], there, effort), "the risk")]


def _diverges(problem: Problem, claim: Claim, point: Point) -> list[Row]:
    """Each decade nearer to an end must add no less to Karlin's integral than the one before."""
    ((_, law),), integrand, rows = claim.extras["prior"].items(), claim.extras["integrand"], []
    for end, inward in zip(law.ends, (1, -1), strict=True):
        steps = [Rational(10) ** (decade if end.is_infinite else -decade) for decade in (6, 7)]
        places = [-inward * step if end.is_infinite else end + inward * step for step in steps]
        shares = [
            (integrand(place) * step).xreplace(known_part(problem, point)).evalf(30)
            for place, step in zip(places, steps, strict=True)
        ]
        grows = bool(shares[1] >= 0.999 * shares[0]) if all(share.is_comparable for share in shares) else None
        rows.append(
            Row(
                known_part(problem, point),
                True,
                grows,
                "two decades",
                math.nan,
                grows or None,
                f"Karlin's integral diverges at {end}",
            )
        )
    return rows


MINIMAX_RULE = Oracle(_check_rule)
MINIMAX_RISK = Oracle(_check_risk)
IS_MINIMAX = Oracle(_check_is_minimax)
IS_ADMISSIBLE = Oracle(_check_is_admissible)
