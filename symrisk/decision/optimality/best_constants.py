"""The best constants of a rule, read off the minimax rule where that has the form asked for."""

from __future__ import annotations

from functools import partial

from sympy import Expr, S

from symrisk.algebra.cases import Stuck, is_defined
from symrisk.algebra.solving_systems import coefficients, solutions
from symrisk.decision import tuning
from symrisk.decision.optimality import equalisers
from symrisk.decision.optimality.scene import are_same, attempt, data_hidden, scene_of, with_some_trials
from symrisk.model.atoms import substitute
from symrisk.probability.context import Context
from symrisk.steps import Step, say


def best_choice(estimator: Expr, context: Context) -> Step:
    """A search over several constants for the least maximum risk is long, so the minimax rule is tried first."""
    options = context.problem.options
    is_long = options["by"] == "max_risk" and len(options["constants"]) > 1 and not options.get("unbiased")
    step = attempt(partial(_as_the_minimax_rule, estimator, context)) if is_long else None
    return step or tuning.minimize_risk(estimator, context)


@with_some_trials
def _as_the_minimax_rule(estimator: Expr, context: Context) -> Step:
    scene, constants = scene_of(context), list(context.problem.options["constants"])
    solution = equalisers.on_a_bounded_range(scene) if scene.parameters == context.problem.unknown else None
    if solution is None or solution.estimator is None:
        raise Stuck
    (ours, theirs), names = data_hidden(estimator, solution.estimator)
    for choice in solutions(list(coefficients(ours - theirs, names).values()), constants, context.domain) or ():
        choice = {c: context.tidy(choice.get(c, S.NaN)) for c in constants}
        if not all(map(is_defined, choice.values())) or not tuning.is_allowed(choice, context):
            continue
        if are_same(substitute(estimator, choice), solution.estimator, context):
            reason = solution.theorem + say(
                " No rule is better, and {} has the form asked for, with", solution.estimator
            )
            extras = {"estimator": substitute(estimator, choice), "risk": solution.value}
            return Step(None, choice, reason, uses=solution.working, extras=extras)
    raise Stuck
