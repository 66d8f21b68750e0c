"""The path that every question takes: pose the problem, run its rule in time, and hand back a derivation."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypedDict

from sympy import And, Basic, S

from symrisk.algebra.conditions import tidy_condition
from symrisk.algebra.deadline import DeadlinePassed, time_limit
from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.long_numbers import may_grow_long, short_numbers
from symrisk.errors import ModelError, NoClosedForm, OutOfTime, Undecided, UndefinedError
from symrisk.model.inputs import as_expression, as_seconds
from symrisk.model.posing import NO_LOSS, pose, warn_if_not_estimators
from symrisk.model.problem import Problem, map_leaves
from symrisk.model.renaming import Renaming
from symrisk.numeric.report import Oracle
from symrisk.probability.context import Context
from symrisk.probability.degeneracy import with_true_divergence
from symrisk.questions.derivation import DEFAULT_TIMEOUT, Derivation
from symrisk.questions.huge_sizes import answered
from symrisk.questions.poles import away_from_hidden_poles
from symrisk.questions.real_targets import where_target_is_real, with_real_estimate
from symrisk.questions.requirements import averaged, open_requirements, require_unambiguous_moments, with_exceptions
from symrisk.steps import Step

#: Called with the problem's subjects and then the context, all in working symbols.
Rule = Callable[..., Step]


class Options(TypedDict, total=False):
    """What every question takes."""

    assume: Any
    unknown: Any
    data: Any
    timeout: float


def ask(
    question: str,
    rule: Rule,
    oracle: Oracle,
    options: Options,
    *subjects: Any,
    data: Any = None,
    target: Any = None,
    loss: Any = NO_LOSS,
    prior: Any = None,
    read: Callable[[Any, str], Basic] = as_expression,
    estimators: bool = False,
    **particulars: Any,
) -> Derivation:
    """Answer one question. ``read`` converts each subject, and ``particulars`` become the problem's ``options``.

    With ``estimators``, a subject that contains an unknown parameter gets a warning.
    """
    timeout = _timeout(question, options)
    given: list[Derivation] = []
    unwrap = partial(_unwrapped, given=given)
    problem = None
    try:
        inputs = [subjects, data, target, loss, prior, options, particulars]
        with time_limit(timeout), short_numbers(watched=may_grow_long(inputs)):
            problem = pose(
                question,
                subjects=[read(unwrap(subject), "the first argument") for subject in subjects],
                data=options.get("data") if data is None else data,
                target=unwrap(target),
                loss=loss,
                prior=unwrap(prior),
                assume=unwrap(options.get("assume")),
                unknown=options.get("unknown"),
                options=unwrap(particulars),
                requires=[fact for one in given for fact in conjuncts(one.conditions)],
                implied=[fact for one in given for fact in one._problem.facts_about_constants],
            )
            if estimators:
                warn_if_not_estimators(problem)
            if problem.is_vector:
                from symrisk.questions.vector_routes import route

                rule, oracle = route(problem)
            return _solve(problem, rule, oracle)
    except DeadlinePassed:
        error = OutOfTime(
            f"{question} found no answer in {timeout:g} s. Allow more with timeout=, or use .numeric({{...}})."
        )
        raise _with_numeric(error, problem, oracle) from None


def _solve(problem: Problem, rule: Rule, oracle: Oracle) -> Derivation:
    renaming = Renaming(problem)
    working = problem.map(renaming.to_working)
    space = Domain(working.space)
    if needs := [*where_target_is_real(working, space), *away_from_hidden_poles(working, space)]:
        working = working.but(requires=(*working.requires, *needs))
        problem = problem.but(requires=(*problem.requires, *map(renaming.to_users, needs)))
    requires = tidy_condition(And(*open_requirements(Context(working, space))), space)
    if requires is S.false:
        raise ModelError(f"The question makes sense only if {And(*problem.requires)}, which the model rules out.")
    context = Context(working, space.given(requires))
    try:
        answer = with_real_estimate(answered(rule, context), context)
    except UndefinedError as error:
        raise with_exceptions(error, context) from None
    except NoClosedForm as error:
        error.integral = map_leaves(error.integral, renaming.to_users)
        raise _with_numeric(error, problem, oracle) from None
    except Undecided as error:
        error.established = tuple(step.map(partial(map_leaves, change=renaming.to_users)) for step in error.established)
        raise
    if answer.value is S.NaN:
        raise UndefinedError(f"The {problem.question} has no value: it comes to ∞ − ∞ or 0·∞.")
    require_unambiguous_moments(working, answer)
    conditions = tidy_condition(And(requires, answer.conditions), space)
    if conditions is S.false:
        raise _with_numeric(NoClosedForm(f"{_unmet(answer)} Use .numeric({{...}})."), problem, oracle)
    answer = with_true_divergence(answer, averaged(working), context)
    derivation = Derivation(problem, renaming, answer, conditions, oracle)
    if not all(step.trusted for step in answer.walk()) and derivation.check().passed is not True:
        message = "An unproved closed form was found, which the numeric check could not confirm. Use .numeric({...})."
        raise _with_numeric(NoClosedForm(message), problem, oracle)
    return derivation


def _unmet(answer: Step) -> str:
    """Why an answer holds nowhere. A condition that has already come to false is named by its step."""
    failed = next((step for step in answer.walk() if S.false in (step.requires, step.finite_if)), None)
    if failed is None:
        needs = dict.fromkeys(part for step in answer.walk() for part in (step.requires, step.finite_if))
        listed = " and ".join(str(part) for part in needs if part is not S.true)
        return f"The method needs {listed}, which never holds here."
    if failed.finite_if is S.false:
        return "The method passes through an expectation that is not finite in this model."
    return "The theorem that the method rests on has a hypothesis that this model does not meet."


def _with_numeric(error: NoClosedForm, problem: Problem | None, oracle: Oracle) -> NoClosedForm:
    if problem is not None and oracle.value is not None:
        error._compute = partial(_numeric_in_time, oracle.value, problem)
    return error


def _numeric_in_time(compute: Callable[..., Any], problem: Problem, values: Mapping[Any, Any]) -> Any:
    try:
        with time_limit(3 * DEFAULT_TIMEOUT):
            return compute(problem, values)
    except DeadlinePassed:
        raise OutOfTime("No numeric value was found in a minute. Try a smaller sample.") from None


def _unwrapped(value: Any, given: list[Derivation]) -> Any:
    """``value`` with each derivation in it replaced by its value, and added to ``given``."""
    if isinstance(value, Derivation):
        given.append(value)
        return value.value
    if isinstance(value, Mapping):
        return {key: _unwrapped(item, given) for key, item in value.items()}
    return type(value)(_unwrapped(item, given) for item in value) if type(value) in (list, tuple) else value


def _timeout(question: str, options: Options) -> float:
    _refuse_unknown_options(question, options)
    return as_seconds(options.get("timeout", DEFAULT_TIMEOUT))


def _refuse_unknown_options(question: str, given: Iterable[str]) -> None:
    for name in given:
        if name not in Options.__annotations__:
            nearest = difflib.get_close_matches(name, Options.__annotations__, n=1)
            hint = f"Did you mean {nearest[0]}=?" if nearest else f"See help({question}) for what it takes."
            raise ModelError(f"{question} has no option {name}=. {hint}")
