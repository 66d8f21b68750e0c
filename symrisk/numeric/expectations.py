"""Checks of expectations and risks, by listing every outcome of a small sample."""

from __future__ import annotations

from itertools import product

from sympy import Expr, Mul, Rational, S

from symrisk.model.data import Sample
from symrisk.model.evaluation import evaluate, specialize
from symrisk.model.problem import Problem
from symrisk.numeric.report import CheckReport, Claim, Oracle, Row


def _quantity(problem: Problem, mean) -> Expr:  # type: ignore[no-untyped-def]
    first, last = problem.subjects[0], problem.subjects[-1]
    if problem.question in ("variance", "covariance"):
        return mean(first * last) - mean(first) * mean(last)
    if problem.loss is not None:
        return mean(problem.loss(problem.target, first))
    return mean(first - (problem.target or 0))


def _check(problem: Problem, claim: Claim) -> CheckReport:
    point = {symbol: S(3) if symbol in problem.integers else Rational(2, 7) for symbol in problem.symbols}
    (source, *others) = problem.sources
    family = specialize(source.family, point)
    if others or not isinstance(source, Sample) or not family.is_discrete or family.ends[1].is_infinite:
        return CheckReport(None)
    outcomes = list(product(family.support, repeat=int(source.size.xreplace(point))))

    def mean(expr: Expr) -> Expr:
        return sum(Mul(*map(family.density, data)) * evaluate(expr, {**point, source: data}) for data in outcomes)

    computed, claimed = _quantity(problem, mean), evaluate(claim.value, point)
    passed = bool(abs((computed - claimed).evalf(30)) < 1e-20)
    return CheckReport(passed, (Row(point, claimed, computed, "enumeration", 1e-20, passed),))


MOMENT = RISK = Oracle(_check)
