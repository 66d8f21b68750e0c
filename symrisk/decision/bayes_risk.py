"""The Bayes risk: the risk averaged over the prior, or the posterior risk averaged over the data."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Add, And, Eq, Expr, Indexed, Integral, Ne, S, Sum, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.monotony import without
from symrisk.algebra.outcome import diverges
from symrisk.decision.risk import risk
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.bayes.risks import expected_loss, mean_over_data
from symrisk.inference.bayes.rules import best_action
from symrisk.inference.bayes.updating import (
    Posterior,
    answer,
    in_order_of_dependence,
    prior_ranges,
    require_prior_within_assumptions,
)
from symrisk.model import families as f
from symrisk.model.atoms import has_data, remodel
from symrisk.model.data import Observation, SampleMean, SampleVariance
from symrisk.model.families.base import VARIABLE
from symrisk.model.losses import SquaredLoss
from symrisk.probability.cited_moments import moments_in
from symrisk.probability.context import Context
from symrisk.probability.degeneracy import unless_degenerate
from symrisk.probability.single import expect_under
from symrisk.probability.single_density import total_over
from symrisk.steps import Expectation, Factors, Label, Step, Terms, say

#: Up to this many values of a prior, a test's risk is found at each value in turn.
_FEW_VALUES = 4

Route = Callable[[Expr, Context], Step]


def bayes_risk(estimator: Expr, context: Context) -> Step:
    """The Bayes risk of ``estimator``, for the context's target, loss and prior."""
    return context.once(("Bayes risk", estimator), lambda: unless_degenerate(_by_any_route, estimator, context))


def _by_any_route(estimator: Expr, context: Context) -> Step:
    require_prior_within_assumptions(context)
    first, *others = _routes(estimator, context)
    try:
        return first(estimator, context)
    except NoClosedForm:
        for route in others:
            try:
                return route(estimator, context)
            except NoClosedForm:
                continue
        raise


def over_the_prior(estimator: Expr, context: Context) -> Step:
    """r(π, T) = E[R(θ, T)]."""
    ranges = [fact for fact in prior_ranges(context, closed=True) if not context.domain.proves(fact)]
    return averaged_over_the_prior(risk(estimator, context.given(*ranges)), estimator, context)


def averaged_over_the_prior(frequentist: Step, estimator: Expr, context: Context) -> Step:
    """The Bayes risk, from the step that gives the risk."""
    subject, variables = _subject(estimator), in_order_of_dependence(context.problem.prior)
    requires, finite_if = frequentist.all_requires, frequentist.all_finite_if
    if not (requires & finite_if).free_symbols.isdisjoint(variables):
        for variable in variables:
            requires, finite_if = (_throughout(condition, variable, context) for condition in (requires, finite_if))
        if not frequentist.all_finite_if.free_symbols.isdisjoint(variables):
            requires &= finite_if | _no_weight_vanishes(context)
        frequentist = frequentist.without_conditions()
    if requires is S.false or (finite_if is S.false and frequentist.otherwise is not S.Infinity):
        raise NoClosedForm("The risk is known on part of the prior's support only.", frequentist.value)
    if finite_if is S.false or diverges(frequentist.value):
        reason = say("The risk is infinite on a set of positive prior probability, so")
        return Step(subject, S.Infinity, reason, uses=(frequentist.without_conditions(),), requires=requires)
    step = Step(subject, frequentist.value, uses=(frequentist,), requires=requires, finite_if=finite_if)
    step = step.but(otherwise=frequentist.otherwise)
    if frequentist.value.free_symbols.isdisjoint(variables) and _is_proper(context):
        return step.but(reason=say("The risk is constant, so that is its average over any prior:"))
    return _averaged(step, variables, context)


def _no_weight_vanishes(context: Context) -> Boolean:
    """That the prior's constants are off the edges at which part of its support would lose its mass."""
    laws = (law for law in context.problem.prior.values() if isinstance(law, f.Mixture) or not law.is_continuous)
    constants = set().union(*(law.free_symbols for law in laws)) - set(context.problem.prior)
    edges = (fact for fact in context.domain.interior.facts if fact.free_symbols <= constants)
    return context.tidy_condition(And(*edges))


def value_by_value(estimator: Expr, context: Context) -> Step:
    """r(π, T) = Σ π(θⱼ) R(θⱼ, T), with each risk found in the model at that value."""
    ((variable, _),), steps = context.problem.prior.items(), []
    masses = _few_values(context)
    for value, _ in masses:
        problem = context.problem.but(prior={}, unknown=()).map(lambda part, at=value: remodel(part, {variable: at}))  # type: ignore[misc]
        fixed = Context(problem, Domain(remodel(fact, {variable: value}) for fact in context.domain.facts))
        there = risk(remodel(estimator, {variable: value}), fixed)
        if there.value.has(S.NaN):  # the loss has only a limit at this value
            raise NoClosedForm(f"The risk at {variable} = {value} was not found.", there.subject)
        opening = Step(None, S.true, say("Suppose that {}.", Eq(variable, value, evaluate=False)))
        steps.append(there.but(subject=Label("R(#1, #2)", value, estimator), uses=(opening, *there.uses)))
    terms = [(mass, step) for (_, mass), step in zip(masses, steps, strict=True)]
    is_infinite = any(diverges(step.value) for step in steps)
    value = S.Infinity if is_infinite else context.tidy(Add(*(mass * step.value for mass, step in terms)))
    return Step(
        _subject(estimator),
        value,
        say("Weighting the risks by the prior probabilities,"),
        (Terms(*(Factors(mass, step.subject) for mass, step in terms)),),
        tuple(steps),
        requires=And(*(mass > 0 for mass, step in terms if diverges(step.value) or step.all_finite_if is not S.true)),
        otherwise=S.Infinity if all(step.otherwise is S.Infinity for step in steps) else None,
    )


def over_the_data(estimator: Expr, context: Context) -> Step:
    """r(π, T) = E[ρ(T | X)], under the marginal law of the data."""
    subject = _subject(estimator)
    return answer(context, lambda one: mean_over_data(one, expected_loss(one, estimator), subject), estimator)


def _routes(estimator: Expr, context: Context) -> list[Route]:
    is_squared = isinstance(context.problem.loss, SquaredLoss | None)
    routes: list[Route] = [over_the_prior]
    if _few_values(context):
        routes.insert(len(routes) if is_squared else 0, value_by_value)
    if context.problem.sources and _is_proper(context):
        is_plain = is_squared and _is_polynomial(estimator)
        routes.insert(0 if not is_plain and _is_bayes_rule(estimator, context) else len(routes), over_the_data)
    return routes


def _is_polynomial(estimator: Expr) -> bool:
    if estimator.is_Add or estimator.is_Mul:
        return all(map(_is_polynomial, estimator.args))
    return not has_data(estimator) or isinstance(estimator, Sum | Indexed | Observation | SampleMean | SampleVariance)


def _is_bayes_rule(estimator: Expr, context: Context) -> bool:
    """Then the posterior risk is simple. The question is put only to a posterior that has a name."""
    if context.problem.target.free_symbols.isdisjoint(context.problem.prior):
        return False
    try:
        posterior = context.once(("posterior", estimator), lambda: Posterior(context, [estimator]))
        if posterior.law(posterior.target).placed is None:
            return False
        return posterior.context.tidy(best_action(posterior).value - posterior.summary.hide(estimator)) == 0
    except (NoClosedForm, UndefinedError):
        return False


def _averaged(step: Step, variables: tuple[Symbol, ...], context: Context) -> Step:
    """``step`` with its value averaged over each parameter in turn."""
    risk_value, known = step.value, context.given(step.requires, step.finite_if)
    for variable in variables:
        known = Context(context.problem, without(variable, known.domain))
        later = variables[variables.index(variable) + 1 :]
        inside = known.given(
            *(fact for fact in prior_ranges(context) if fact.free_symbols & set(variables) <= set(later))
        )
        mean = _prior_mean(step.value, variable, inside)
        requires, finite_if = mean.all_requires, mean.all_finite_if
        for other in later:
            requires, finite_if = _throughout(requires, other, context), _throughout(finite_if, other, context)
        otherwise = (
            step.otherwise if finite_if is S.true else S.Infinity if _is_nonnegative(context) else mean.otherwise
        )
        step = step.but(
            value=mean.value if finite_if is not S.false else otherwise,
            requires=step.requires & requires,
            finite_if=step.finite_if & (finite_if if finite_if is not S.false else S.true),
            otherwise=otherwise if step.otherwise in (None, otherwise) else None,
            trusted=step.trusted and all(one.trusted for one in mean.walk()),
        )
        if step.value is None or requires is S.false:
            raise NoClosedForm("The average of the risk was not found on all of the prior's support.", risk_value)
        if diverges(step.value):
            break
    average, cited = _written_average(risk_value, variables, context), []
    if isinstance(average, Label) and len(variables) == 1:
        moments = moments_in(mean, risk_value, context.problem.prior[variable], variable, variable, inside)
        cited = [one.but(reason=say("Under the prior,")) for one in moments.values()]
    reason = say("Averaging the risk," if cited else "Averaging over the prior,")
    return step.but(reason=reason, through=(average,), uses=(*step.uses, *cited))


def _prior_mean(value: Expr, variable: Symbol, context: Context) -> Step:
    law = context.problem.prior[variable]
    if law.has(f.Improper):  # not even a constant is its own mean
        return total_over(list(law.pieces(variable)), value, variable, Expectation(value), context)
    return expect_under(law, value, variable, context)


def _written_average(value: Expr, variables: tuple[Symbol, ...], context: Context) -> Expr:
    (variable, *others), law = variables, context.problem.prior[variables[0]]
    pieces = law.pieces(variable)
    if not others and all(piece.kind == "point" for piece in pieces):
        return Terms(*(Factors(piece.weight, value.xreplace({variable: piece.lower})) for piece in pieces))
    if not others and len(pieces) == 1 and isinstance(law, f.Uniform | f.Continuous | f.Improper):
        ((_, lower, upper, weight),) = pieces
        return Integral(value if weight == 1 else Factors(value, weight), (variable, lower, upper))
    return Label(r"E_\pi\!\left[#1\right]", value)


def _throughout(condition: Boolean, variable: Symbol, context: Context) -> Boolean:
    """What the other symbols must satisfy for ``condition`` to hold at almost every value under the prior."""
    law, found = context.problem.prior[variable], []
    for part in conjuncts(condition):
        if variable not in part.free_symbols:
            found.append(part)
            continue
        for kind, lower, upper, _ in law.pieces(VARIABLE):
            if kind == "point":
                found.append(part.xreplace({variable: lower}))
            elif not context.domain.given(*prior_ranges(context)).proves(part):
                found.append(_at_both_ends(part, variable, lower, upper, kind == "interval", context))
    return context.tidy_condition(And(*found))


def _at_both_ends(part: Boolean, x: Symbol, lower: Expr, upper: Expr, is_open: bool, context: Context) -> Boolean:
    if isinstance(part, Ne) and is_open and (part.lhs - part.rhs).is_polynomial(x):
        return S.true
    is_inequality = part.is_Relational and part.rel_op not in ("==", "!=")
    line = linear_parts(part.gts - part.lts, x) if is_inequality else None
    if line is None or (signs := context.domain.signs(line[0])) not in ({1}, {-1}):
        raise NoClosedForm(f"It is not known whether {part} holds throughout the prior's support.", part)
    end = lower if signs == {1} else upper
    if end.is_infinite:
        return S.false
    return line[0] * end + line[1] >= 0 if is_open else part.xreplace({x: end})


def _few_values(context: Context) -> list[tuple[Expr, Expr]]:
    """The values of a lone parameter with their probabilities, if there are few."""
    if len(context.problem.prior) != 1:
        return []
    (law,), found = context.problem.prior.values(), []
    for kind, lower, upper, weight in law.pieces(VARIABLE):
        if kind == "interval" or not (upper - lower).is_Integer or upper - lower >= _FEW_VALUES:
            return []
        found += [(lower + at, weight.xreplace({VARIABLE: lower + at})) for at in range(upper - lower + 1)]
    return found if len(found) <= _FEW_VALUES else []


def _is_proper(context: Context) -> bool:
    return not any(law.has(f.Improper) for law in context.problem.prior.values())


def _is_nonnegative(context: Context) -> bool:
    return context.problem.loss is None or context.problem.loss.is_nonnegative


def _subject(estimator: Expr) -> Label:
    return Label(r"r(\pi, #1)", estimator)
