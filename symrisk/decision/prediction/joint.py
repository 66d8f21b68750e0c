"""Expectations under a joint law that is given as one family after another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from sympy import Add, And, Basic, Expr, Piecewise, Symbol, piecewise_fold

from symrisk.algebra.outcome import diverges
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.model.families import Family
from symrisk.model.losses import KLLoss, SquaredLoss
from symrisk.probability.context import Context
from symrisk.probability.single import expect_under, support_facts, variance_under
from symrisk.probability.single_density import pieces_of
from symrisk.steps import Expectation, Factors, Label, Step, Terms, say

Laws = Mapping[Symbol, Family]


def inputs_of(context: Context) -> list[Symbol]:
    return [variable for variable in context.problem.prior if variable != context.problem.target]


def input_laws(context: Context) -> Laws:
    return {variable: context.problem.prior[variable] for variable in inputs_of(context)}


def is_given_inputs(context: Context) -> bool:
    """Whether the response's family is its law given the inputs, and not the other way round."""
    return not any(law.has(context.problem.target) for law in context.problem.prior.values())


def on_support(laws: Laws, context: Context) -> Context:
    return context.given(*(fact for variable, law in laws.items() for fact in support_facts(law, variable)))


def table_of(law: Family, variable: Symbol) -> list[tuple[Expr, Expr]] | None:
    """The values and their probabilities, if there are only a few."""
    pieces = pieces_of(law, variable)
    return [(piece.lower, piece.weight) for piece in pieces] if all(piece.kind == "point" for piece in pieces) else None


def loss_of(response: Expr, predictor: Expr, context: Context) -> Expr:
    loss = context.problem.loss or SquaredLoss()
    if isinstance(loss, KLLoss):
        raise ModelError("Kullback–Leibler loss compares laws, not predictions. Write the log loss as a Lambda.")
    folded = piecewise_fold(predictor)
    if not folded.is_Piecewise:
        return loss(response, predictor)
    return Piecewise(*((loss(response, value), condition) for value, condition in folded.args))


def regression_function(context: Context, places: Iterable[Mapping[Basic, Basic]] = ()) -> tuple[Step, Step]:
    """The response's mean and variance given the inputs, on their support and at ``places``, which may be off it."""
    response, inputs = context.problem.target, inputs_of(context)
    facts = [fact for variable, law in input_laws(context).items() for fact in support_facts(law, variable)]
    law, valid = context.problem.prior[response], []
    for place in filter(None, places):
        try:
            valid += law.xreplace(place).constraints
        except ModelError as error:
            raise ModelError(f"The law of {response} fails at the input {place}. {error}") from None
        facts = [fact for fact in facts if context.domain.proves(fact.xreplace(place))]
    inner = context.given(*facts)
    try:
        steps = [rule(law, response, response, inner, None, *inputs) for rule in (expect_under, variance_under)]
    except UndefinedError:  # with no mean the mean square is infinite, which is all that the error needs
        steps = [expect_under(law, response**2, response, inner, None, *inputs)] * 2
    mean, variance = (settled(step, inputs, inner) for step in steps)
    return mean, variance.but(requires=variance.requires & context.tidy_condition(And(*valid)))


def joint_mean(g: Expr, laws: Laws, context: Context, *given: Expr) -> Step:
    """E[g], over one variable at a time. A variable with few values that others depend on is listed first."""
    needed = {variable for variable in laws if g.has(variable)}
    for _ in laws:
        needed |= {variable for variable in laws if any(laws[other].has(variable) for other in needed)}
    laws, subject = {variable: law for variable, law in laws.items() if variable in needed}, Expectation(g, *given)
    if not laws:
        return Step(subject, g, say("Being constant,"), brief=True)
    for variable, law in laws.items():
        is_root = not law.has(*laws) and any(other.has(variable) for other in laws.values())
        if is_root and (table := table_of(law, variable)):
            return _by_cases(g, variable, table, laws, context, given)
    last = next((one for one in laws if not any(law.has(one) for law in laws.values())), None)
    if last is None:
        raise ModelError(f"The laws of {list(laws)} depend on each other in a circle. Give one a law of its own.")
    rest = {variable: law for variable, law in laws.items() if variable != last}
    inner = on_support(rest, context)
    first = expect_under(laws[last], g, last, inner, None, *rest, *given)
    if not rest:
        return first
    first = settled(first, list(rest), inner)
    if diverges(first.value):
        return Step(subject, first.value, say("Hence"), uses=(first,))
    outer = joint_mean(first.value, rest, context, *given)
    if outer.value == first.value:
        return Step(subject, first.value, say("This is the same for all values, so"), uses=(first,))
    return outer.but(
        subject=subject,
        through=(outer.subject, *outer.through),
        uses=(first, *outer.uses),
        brief=False,
        reason=say("Averaging again,"),
    )


def is_telling(mean: Step) -> bool:
    """The mean of a constant goes without saying."""
    return bool(mean.subject != Expectation(mean.value))


def settled(step: Step, variables: list[Symbol], context: Context) -> Step:
    """The step, whose conditions must not restrict the other random variables."""
    requires, finite_if = (context.tidy_condition(one) for one in (step.all_requires, step.all_finite_if))
    if And(requires, finite_if).has(*variables):
        raise NoClosedForm(
            f"{step.subject} was found only where {And(requires, finite_if)}, so it cannot be averaged. "
            "Use .numeric({...}).",
            step.subject,
        )
    return step.without_conditions().but(requires=requires, finite_if=finite_if)


def _by_cases(
    g: Expr, variable: Symbol, table: list[tuple[Expr, Expr]], laws: Laws, context: Context, given: tuple[Expr, ...]
) -> Step:
    steps = []
    for value, _ in table:
        rest = {other: law.xreplace({variable: value}) for other, law in laws.items() if other != variable}
        steps.append(
            joint_mean(g.xreplace({variable: value}), rest, context, Label("#1 = #2", variable, value), *given)
        )
    terms = [(weight, step.value) for (_, weight), step in zip(table, steps, strict=True)]
    total = Add(*(weight * value for weight, value in terms))
    infinite = {value: weight for weight, value in terms if diverges(value) and weight != 0}
    reason = say("Weighting each value of {} by its probability,", variable)
    line = Terms(*(Factors(*term) for term in terms))
    return Step(
        Expectation(g, *given),
        context.tidy(total) if not infinite else Add(*infinite),
        reason,
        (line,),
        tuple(steps),
        requires=context.tidy_condition(And(*(weight > 0 for weight in infinite.values()))),
    )
