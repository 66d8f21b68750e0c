"""A target that is real on only part of the parameter space, as the root of a normal mean is."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import And, Basic, Determinant, Expr, I, MatMul, Piecewise, Product, S, Sum, Trace, Tuple, acos, asin, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.domain import Domain
from symrisk.errors import ModelError
from symrisk.model.atoms import has_data
from symrisk.model.problem import Problem
from symrisk.probability.context import Context
from symrisk.steps import Step

#: These treat each value of the parameters by itself, so the answer stands wherever the target is real.
_POINTWISE = ("bias", "mse", "risk", "coverage", "cramer_rao", "efficiency")
#: So do these, but near an edge of that part the estimator need not be real.
_IN_THE_LIMIT = ("is_consistent", "asymptotic_variance", "mle_asymptotic_variance")
#: These put an estimate of the parameters into the target.
_PLUGGING_IN = ("mle", "method_of_moments")


def where_target_is_real(problem: Problem, space: Domain) -> list[Boolean]:
    """What the question must require of the parameters. One that ranges over all of them is refused."""
    is_in_the_limit = problem.question in _IN_THE_LIMIT
    # Under a prior the target is random, and is tested where its mean or its law is taken.
    facts = [fact for fact in _doubts(problem.target, space, strict=is_in_the_limit) if not fact.has(*problem.prior)]
    if facts and (S.false in facts or space.decide(And(*facts)) is False):
        raise ModelError(f"The target {problem.target} is not real anywhere in the parameter space.")
    if is_in_the_limit or problem.question in _POINTWISE or _is_by_plain_risk(problem):
        return facts
    if (binding := [fact for fact in facts if fact.has(*problem.unknown)]) and problem.question not in _PLUGGING_IN:
        raise ModelError(
            f"{problem.question} ranges over the whole parameter space, and the target {problem.target} is real only "
            f"where {And(*binding)}. Say so with assume={binding}."
        )
    return [fact for fact in facts if fact not in binding]


def with_real_estimate(answer: Step, context: Context) -> Step:
    """The estimates of the parameters, or the atoms of a prior, may fall where the target is not real."""
    problem = context.problem
    if not (problem.prior or problem.question in _PLUGGING_IN) or not _doubts(problem.target, context.domain):
        return answer
    if problem.prior:
        numbers = (size for size, _ in _sizes(answer.value) if size.is_number)
        if Tuple(answer.value).has(I) or any(size.is_negative for size in numbers):
            raise ModelError(f"The target {problem.target} is not real at some values that the prior allows.")
        return answer
    facts = filter(has_data, _doubts(answer.value, context.knowing_data(answer.value).domain))
    return answer.but(requires=And(answer.requires, *facts))


def _is_by_plain_risk(problem: Problem) -> bool:
    return problem.question in ("compare", "minimize_risk") and problem.options.get("by") == "risk"


def _doubts(expr: Basic | None, domain: Domain, *, strict: bool = False) -> list[Boolean]:
    """What ``expr`` needs to be real and the domain does not prove. A logarithm of 0 on an edge is no doubt."""
    facts: list[Boolean] = []
    for size, may_vanish in _sizes(expr):
        if not domain.given(*facts).interior.is_nonnegative(size):
            facts.append(size >= 0 if may_vanish and not strict else size > 0)
    return facts


def _sizes(expr: object) -> Iterator[tuple[Expr, bool]]:
    """What may not be negative, innermost first, and whether it may be 0. A case or a term may never be reached."""
    if not isinstance(expr, Basic) or expr.is_Atom or isinstance(expr, Piecewise | Sum | Product):
        return
    for arg in expr.args:
        yield from _sizes(arg)
    is_root = expr.is_Pow and expr.exp.is_Rational and not expr.exp.is_Integer
    if isinstance(expr, asin | acos):
        yield S.One - expr.args[0] ** 2, True
    # The sign of a norm or a variance is not known here.
    elif (is_root or isinstance(expr, log)) and not expr.has(MatMul, Trace, Determinant):
        yield expr.args[0], bool(is_root and expr.exp > 0)
