"""The minimax rule, the minimax risk, and whether a given rule attains it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from sympy import And, Expr, Or, S, Symbol

from symrisk.algebra.cases import is_defined
from symrisk.algebra.extrema import supremum
from symrisk.algebra.inequalities import projected, simplest
from symrisk.decision.comparison import advantage, compare, constants_of, difference
from symrisk.decision.curves import Curve, curve_of, listed, target_of
from symrisk.decision.optimality import equalisers
from symrisk.decision.optimality.invariance import by_affine_invariance, by_invariance
from symrisk.decision.optimality.rivals import rivals_of
from symrisk.decision.optimality.scene import Scene, are_same, attempt, scene_of, successes, with_some_trials
from symrisk.decision.optimality.solution import Solution
from symrisk.decision.optimality.two_points import on_two_points
from symrisk.decision.projection import may_exceed
from symrisk.decision.worst_case import max_risk, sup_of
from symrisk.errors import NoClosedForm, Undecided, UndefinedError
from symrisk.probability.context import Context
from symrisk.steps import Label, Risk, Step, say

_ROUTES = (equalisers.on_a_bounded_range, equalisers.on_the_line, equalisers.on_a_half_line, on_two_points)
_SEARCHED = (
    "No least favourable prior was found among conjugate priors, their limits, invariant priors and two-point priors."
)


@with_some_trials
def minimax_estimator(context: Context) -> Step:
    solution = _required(context)
    if solution.estimator is None:
        raise UndefinedError(
            "Every estimator has infinite maximum risk here, so the criterion prefers none. "
            "Weight the loss, as with WeightedSquaredLoss, or bound the parameter with assume=."
        )
    only = "The only minimax rule is therefore" if solution.is_unique else "A minimax rule is therefore"
    extras = {**solution.evidence, **({} if solution.value is None else {"risk": solution.value})}
    return Step(
        solution.name, solution.estimator, solution.theorem + say(" " + only), uses=solution.working, extras=extras
    )


@with_some_trials
def minimax_risk(context: Context) -> Step:
    solution = _required(context)
    if solution.value is None:
        raise NoClosedForm(
            f"The minimax rule is {solution.estimator}, but its risk has no closed form. "
            "Ask max_risk of that rule for .numeric({...}).",
            Risk(solution.estimator, target_of(context), S.Zero),
        )
    extras = {**solution.evidence, **({} if solution.estimator is None else {"estimator": solution.estimator})}
    return _value_step(solution, context).but(extras=extras)


@with_some_trials
def is_minimax(estimator: Expr, context: Context) -> Step:
    """True, false, or the condition on the other symbols."""
    if estimator.free_symbols & set(context.problem.unknown):
        raise Undecided(f"{estimator} contains an unknown, so it is not a rule. Write it in the data alone.")
    solution = minimax_solution(context)
    verdict = solution and _against(solution, estimator, context)
    # Where the minimax rule is known only for some constants, a plainer rival may refute the claim for all.
    is_general = solution is not None and all(context.domain.proves(one.all_requires) for one in solution.working)
    if verdict and (verdict.value is not S.false or is_general):
        return verdict
    by_maximum = context.but(options={"by": "max_risk"})
    for rival in rivals_of(estimator, context, by_maximum=True):
        step = attempt(partial(compare, rival.estimator, estimator, by_maximum))
        if step is not None and step.value is S.true:
            opening = Step(None, None, say(f"Compare it with {rival.words}, {{}}.", rival.estimator))
            reason = say("So {} has the smaller maximum risk, and {} is not minimax.", rival.estimator, estimator)
            return Step(None, S.false, reason, uses=(opening, *step.uses), extras={"better": rival.estimator})
    if verdict:
        return verdict
    top = attempt(lambda: max_risk(estimator, context))
    known = "" if top is None else f" Its maximum risk is {top.value}."
    found = (
        _SEARCHED
        if solution is None
        else f"The rule {solution.estimator} is minimax, but could not be compared with it."
    )
    raise Undecided(
        f"{found} No rule that was tried has a smaller maximum risk than {estimator}.{known}", (top,) if top else ()
    )


def minimax_solution(context: Context) -> Solution | None:
    def derive() -> Solution | None:
        scene = scene_of(context)
        if len(nuisance := _nuisance(context)) == 1 and (
            found := attempt(partial(by_affine_invariance, scene, *nuisance))
        ):
            return found
        found = next(successes(_ROUTES, scene), None)
        found = _in_question_symbols(found, scene) if found else attempt(lambda: by_invariance(scene))
        found = found or next(
            (_in_question_symbols(one, scene) for one in successes([equalisers.unbounded], scene)), None
        )
        return found and _over_the_nuisance(found, context)

    return context.once("minimax", derive)


def _required(context: Context) -> Solution:
    if (solution := minimax_solution(context)) is None:
        raise NoClosedForm(f"{_SEARCHED} To test a rule of your own, use max_risk and compare.")
    return solution


def _in_question_symbols(solution: Solution, scene: Scene) -> Solution:
    return replace(solution, estimator=scene.leave(solution.estimator), evidence=scene.leave(solution.evidence))


def _nuisance(context: Context) -> list[Symbol]:
    return [theta for theta in context.problem.unknown if not target_of(context).has_free(theta)]


def _over_the_nuisance(solution: Solution, context: Context) -> Solution | None:
    """A rule that is minimax for each value of another unknown, and does not use that value, is minimax."""
    nuisance = _nuisance(context)
    if not nuisance or solution.estimator is None:
        return solution
    conditions = And(*(step.conditions for step in solution.working))
    if solution.value is None or solution.estimator.free_symbols & set(nuisance) or conditions.has(*nuisance):
        return None
    domain = context.domain
    for theta in context.problem.unknown:  # it varies too, so it bounds no other unknown
        domain = domain if theta in nuisance else projected(theta, domain)
    if (top := supremum(solution.value, nuisance, domain)) is None:
        return None
    names = listed([say("{}", theta) for theta in nuisance])
    fixed = Step(None, None, say("Hold ") + names + say(" fixed at first."))
    theorem = (
        solution.theorem + say(" The rule does not use ") + names + say(", so it is minimax when that varies too.")
    )
    evidence = {**solution.evidence, "nuisance": tuple(nuisance)}
    return replace(
        solution,
        value=top.value,
        working=(fixed, *solution.working),
        theorem=theorem,
        evidence=evidence,
        is_unique=False,
    )


def _value_step(solution: Solution, context: Context) -> Step:
    worst = sup_of(Risk(Label(r"\delta"), target_of(context), S.Zero), context.problem.unknown)
    return Step(Label(r"\inf_{\delta} #1", worst), solution.value, solution.theorem + say(" So"), uses=solution.working)


def _against(solution: Solution, estimator: Expr, context: Context) -> Step | None:
    """The verdict, from a rule that is known to be minimax."""
    if solution.estimator is None:
        reason = solution.theorem + say(" So {} is minimax, as every rule is.", estimator)
        return Step(None, S.true, reason, uses=solution.working, extras={**solution.evidence, "risk": S.Infinity})
    if are_same(estimator, solution.estimator, context):
        reason = solution.theorem + say(" That rule is {}.", estimator)
        return Step(None, S.true, reason, uses=solution.working, extras=solution.evidence)
    better = {"better": solution.estimator}
    if solution.value is not None and (top := attempt(lambda: max_risk(estimator, context))):
        least = _value_step(solution, context)
        best, own = Curve(least, S.true), curve_of(top, (), context)
        inside = context.given(least.conditions, own.step.requires)
        cases = advantage(best, own, inside)
        verdict = simplest(Or(*(And(where, gain <= 0) for gain, where in cases)), inside.domain, constants_of(context))
        if verdict is S.true:
            reason = say("That is the minimax risk, so {} is minimax.", estimator)
            return Step(None, verdict, reason, uses=(least, own.step), extras=solution.evidence)
        if verdict is not S.false:
            reason = say("So {} is minimax when the two are equal, that is exactly when", estimator)
            return Step(None, verdict, reason, uses=(least, own.step), extras={**solution.evidence, **better})
        is_plain = len(cases) == 1 and is_defined(own.function) and is_defined(solution.value)
        shown = (difference(best, own, inside, "which is positive."),) if is_plain else (least, own.step)
        reason = say("So {} has a larger maximum risk than {}, and is not minimax.", estimator, solution.estimator)
        return Step(None, verdict, reason, uses=shown, extras=better)
    gaps = (side * (estimator - solution.estimator) for side in (1, -1))
    if solution.is_unique and any(attempt(partial(may_exceed, gap, context)) is S.true for gap in gaps):
        reason = solution.theorem + say(
            " As the only Bayes rule it is the only minimax rule, and {} differs from it with positive probability.",
            estimator,
        )
        return Step(None, S.false, reason, uses=solution.working, extras=better)
    return None
