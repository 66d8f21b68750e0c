"""What a question needs beyond a valid model: inherited conditions on the data, and names for its moments."""

from __future__ import annotations

from sympy import And, Basic, S
from sympy.logic.boolalg import Boolean

from symrisk.algebra.logic import conjuncts
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.model.atoms import has_data
from symrisk.model.families import AnyDistribution
from symrisk.model.problem import Problem
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.degeneracy import special_cases
from symrisk.probability.events import probability
from symrisk.steps import Step


def open_requirements(context: Context) -> list[Boolean]:
    """The problem's requirements. One about an estimator's data must hold almost surely, and is then dropped."""
    problem = context.problem
    facts = [part for fact in problem.requires for part in conjuncts(fact)]
    plain = [fact for fact in facts if not has_data(fact)]
    if not any(map(has_data, problem.subjects)) or problem.question.startswith("posterior"):
        return facts
    laws = [(parameter, law) for parameter, law in problem.prior.items() if not law.is_vector]
    context = context.given(
        *plain, *(between(one, *law.ends, law.is_continuous, law.is_continuous) for one, law in laws)
    )
    return plain + [_almost_surely(fact, context) for fact in facts if has_data(fact)]


def require_unambiguous_moments(problem: Problem, answer: Step) -> None:
    """A moment that is not given is called μₖ, which must then mean one thing."""
    laws = [
        law
        for law in (*(source.family for source in problem.sources), *problem.prior.values())
        if isinstance(law, AnyDistribution)
    ]
    if not laws:
        return
    used = {symbol for step in answer.walk() if isinstance(step.value, Basic) for symbol in step.value.free_symbols}
    differ = len(set(laws)) > 1 or any(
        isinstance(one.family, AnyDistribution) and not one.is_iid for one in problem.sources
    )
    for symbol in sorted(used, key=str):
        order = str(symbol).removeprefix("mu_")
        is_unstated = order.isdigit() and any(
            law.central_moment(int(order)) == symbol for law in laws if int(order) not in law.given_moments
        )
        if is_unstated and (differ or str(symbol) in map(str, problem.symbols)):
            raise ModelError(
                f"The central moments of order {order} are needed, and the name {symbol} would stand for two things. "
                f"Name each law's own, as in AnyDistribution(..., central_moments={{{order}: m{order}}})."
            )


def with_exceptions(error: UndefinedError, context: Context) -> UndefinedError:
    """The same error, saying which special cases it does not cover."""
    cases = [one.case for statistic in averaged(context.problem) for one in special_cases(statistic, context)]
    chosen = context.problem.options.get("constants", ())  # a search for the best constant has tried every value
    if not (cases := [case for case in cases if not case.has(*chosen)]):
        return error
    listed = " or ".join(f"{case.lhs} = {case.rhs}" for case in dict.fromkeys(cases))
    return UndefinedError(f"{error} This leaves open the case of {listed}; for that, put the value in the model.")


def averaged(problem: Problem) -> list[Basic]:
    """The subjects whose data are random, and not observed."""
    return [] if problem.question.startswith("posterior") else list(filter(has_data, problem.subjects))


def _almost_surely(fact: Boolean, context: Context) -> Boolean:
    """A condition on the parameters under which ``fact`` holds with probability one."""
    if context.knowing_data(fact).domain.proves(fact):
        return S.true
    try:
        chance = probability(fact, context)
    except NoClosedForm:
        raise NoClosedForm(f"The estimator holds only if {fact}, which was not proved to be almost sure.") from None
    for value, condition in _branches(chance.value):
        if value == 1:
            return And(condition, chance.conditions)
    raise ModelError(
        f"The estimator holds only if {fact}, which has probability {chance.value}, not 1. "
        "Narrow the model with assume=, or pass its .value to use the formula for all data."
    )


def _branches(value: Boolean) -> list[tuple[Boolean, Boolean]]:
    branches, rest = [], S.true
    for part, condition in value.args if value.is_Piecewise else [(value, S.true)]:
        branches.append((part, rest & condition))
        rest &= ~condition
    return branches
