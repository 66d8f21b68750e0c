"""Whether any rule dominates a given one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from sympy import And, Dummy, Eq, Expr, Ne, Or, Piecewise, Pow, S
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import by_name
from symrisk.algebra.cases import Case, by_cases, has_signs, holds, is_defined
from symrisk.algebra.domain import Domain
from symrisk.algebra.inequalities import projected, simplest, within
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.monotony import is_smooth, strictly_within
from symrisk.algebra.solving import zeros
from symrisk.algebra.solving_systems import coefficients, real_where, solutions
from symrisk.decision.bayes_risk import bayes_risk
from symrisk.decision.comparison import constants_of
from symrisk.decision.dominance import dominates
from symrisk.decision.optimality.invariance import admissible_by_invariance
from symrisk.decision.optimality.karlin import by_karlin
from symrisk.decision.optimality.priors import bayes_rule, conjugate_family
from symrisk.decision.optimality.rivals import rivals_of
from symrisk.decision.optimality.scene import (
    Scene,
    are_same,
    attempt,
    cited,
    data_hidden,
    named,
    scene_of,
    successes,
    with_some_trials,
)
from symrisk.decision.optimality.special_verdicts import as_a_constant_at_an_end, as_not_analytic, by_steins_truncation
from symrisk.decision.optimality.two_points import on_two_points
from symrisk.decision.projection import grows_with_error
from symrisk.errors import Undecided
from symrisk.model.atoms import has_data, substitute
from symrisk.probability.context import Context
from symrisk.steps import Step, Text, say

#: With hyperparameters above this, posterior moments of low order exist whatever the data.
_LARGE = 4


@with_some_trials
def is_admissible(estimator: Expr, context: Context) -> Step:
    """True, false, or the condition on the other symbols where the proofs and the refutations leave no gap."""
    context = context.given(_is_a_rule(estimator))
    proved, refuted = _findings_with_borders(estimator, context)
    if proved and not _covers(context, *(one.value for one in (*proved, *refuted))):
        refuted += _in_the_gap(estimator, proved, refuted, context)
    if _covers(context, *(one.value for one in (*proved, *refuted))):
        return _in_cases(estimator, _needed(proved, context), _needed(refuted, context), context)
    for step in refuted:
        if all(symbol.is_integer for symbol in step.value.free_symbols):  # such as n ≥ 2
            return _inadmissible(estimator, [step], step.value)
    if (kinked := as_not_analytic(estimator, context)) is not None:
        return kinked
    known = [f"it is admissible if {step.value}" for step in _needed(proved, context)]
    known += [f"{step.extras['better']} dominates it if {step.value}" for step in _needed(refuted, context)]
    raise Undecided(
        f"{estimator} was shown neither to be admissible, as a unique Bayes rule, by Karlin's condition or by "
        f"invariance, nor to be dominated by any rule that was tried{''.join(f'; {one}' for one in known)}. "
        "Narrow the constants with assume=, or test a rule of your own with dominates.",
        (*proved, *refuted),
    )


def _findings_with_borders(estimator: Expr, context: Context) -> tuple[list[Step], list[Step]]:
    proved, refuted = _findings(estimator, context)
    for constant, value in _borders([*proved, *refuted], estimator, context):
        on_border = Eq(constant, value)
        if not _covers(context, *(one.value for one in (*proved, *refuted)), wherever=on_border):
            there = Context(context.problem, Domain(fact.xreplace({constant: value}) for fact in context.domain.facts))
            opening = Step(None, None, say("Now let {}.", on_border))
            found = _findings_with_borders(substitute(estimator, {constant: value}), there)
            for steps, more in zip((proved, refuted), found, strict=True):
                steps += [
                    _as_sentence(step).but(value=on_border & step.value, uses=(opening, *step.uses)) for step in more
                ]
    return proved, refuted


def _findings(estimator: Expr, context: Context) -> tuple[list[Step], list[Step]]:
    """Proofs and refutations, each with the condition under which it applies, until they leave no gap."""
    proved: list[Step] = []
    refuted: list[Step] = []
    for found, steps in ((proved, _proofs(estimator, context)), (refuted, _refutations(estimator, context))):
        for step in steps:
            if step.value is S.true:
                return ([step], []) if found is proved else ([], [step])
            if not _covers(context, *(one.value for one in found), wherever=step.value):
                found.append(step)
                if _covers(context, *(one.value for one in (*proved, *refuted))):
                    return proved, refuted
    return proved, refuted


def _in_the_gap(estimator: Expr, proved: list[Step], refuted: list[Step], context: Context) -> list[Step]:
    """Refutations where no proof applies. Knowing that much of the constants may settle the sign of a difference."""
    rest = context.tidy_condition((~Or(*(one.value for one in proved))).to_nnf(simplify=False))
    whole = And(*(part for part in conjuncts(rest) if part.is_Relational))
    gaps = (case.branch for case in _uncovered(Or(*(one.value for one in (*proved, *refuted))), context) or ())
    parts = (context.tidy_condition(And(*(has_signs(hinge, [sign]) for hinge, sign in gap.path))) for gap in gaps)
    found: list[Step] = []
    for bounds in (one for one in (whole, *parts) if one is not S.true):
        if _covers(context, *(one.value for one in found), wherever=bounds):
            continue
        if (step := next(_refutations(estimator, context.given(bounds)), None)) is None:
            break
        opening = Step(None, None, say("Now let {}.", bounds))
        found.append(_as_sentence(step).but(value=bounds & step.value, uses=(opening, *step.uses)))
    return found


def _borders(steps: list[Step], estimator: Expr, context: Context) -> list[tuple[Expr, Expr]]:
    """The values of the estimator's constants at which a condition changes, and other theorems may apply."""
    relations = by_name({relation for step in steps for relation in step.value.atoms(Relational)})
    pairs = (one.args for one in relations if all(symbol.is_integer for symbol in one.rhs.free_symbols))
    return list(dict.fromkeys(pair for pair in pairs if pair[0] in constants_of(context) and estimator.has(pair[0])))


def _proofs(estimator: Expr, context: Context) -> Iterator[Step]:
    """A rule that is admissible at each value of the other unknowns is admissible."""
    if estimator.free_symbols & set(context.problem.unknown):
        return
    scene = scene_of(context)
    routes = (
        _as_a_constant,
        as_a_constant_at_an_end,
        _as_unique_bayes_rule,
        by_karlin,
        admissible_by_invariance,
        _as_unique_minimax_rule,
    )
    for step in successes(routes, scene.enter(estimator), scene):
        if not (step.value & step.conditions).has(*context.problem.unknown, *scene.parameters):
            yield step


def _as_a_constant(estimator: Expr, scene: Scene) -> Step | None:
    """Only the constant itself has no risk where it is right, if no other value of θ gives data that it could not."""
    context, theta = scene.context, scene.theta
    if has_data(estimator) or not grows_with_error(context):
        return None
    if context.problem.sources and (scene.likelihood.edges or not scene.likelihood.natural):
        return None
    span, natural = scene.span, scene.likelihood.natural if context.problem.sources else ()
    # An end will do too, unless the law degenerates there.
    regular = all(is_smooth(part, theta, context.domain) for part in natural)
    free = Dummy(real=True)  # of θ itself, θ > 0 would go without saying
    rest, inside = projected(theta, context.domain), (within if regular else strictly_within)(free, span)
    for zero in zeros(context.problem.target - estimator, theta, context.domain) or ():
        if not is_defined(root := zero.value) or zero.exists.has(theta):
            continue
        verdict = simplest(zero.exists & inside.xreplace({free: root}), rest, constants_of(context))
        if verdict is not S.false and (root.is_integer or not theta.is_integer):
            reason = say(
                "At {} the risk of the constant is zero, so a rule that is as good must equal it almost surely there. "
                "Whatever has probability zero at that value has it at every other, so the two rules have the same "
                "risk throughout: the constant is admissible.",
                Eq(theta, root, evaluate=False),
            )
            return Step(None, verdict, reason, extras={"exact_at": scene.leave({theta: root})})
    return None


def _as_unique_bayes_rule(estimator: Expr, scene: Scene) -> Step | None:
    """A unique Bayes rule of finite Bayes risk is admissible. Its conjugate prior is solved for."""
    family, context = conjugate_family(scene), scene.context
    hyper = [family.first, family.second]
    general = bayes_rule(scene, {scene.theta: family.general}, *(one > _LARGE for one in hyper if one.is_positive))
    (ours, theirs), names = data_hidden(estimator, general.estimator)
    for values in solutions(list(coefficients(ours - theirs, names).values()), hyper, context.domain) or ():
        pair = [values.get(one, one).xreplace(dict.fromkeys(hyper, S(_LARGE))) for one in hyper]
        valid = And(*(value > 0 for one, value in zip(hyper, pair, strict=True) if one.is_positive))
        if not all(map(is_defined, pair)) or not context.domain.proves(valid & real_where(*pair)):
            continue
        prior = {scene.theta: family.make(*pair)}
        rule = bayes_rule(scene, prior)
        if not rule.step.extras.get("unique") or not are_same(rule.estimator, estimator, context):
            continue
        average = bayes_risk(rule.estimator, rule.context)
        if is_defined(average.value) and rule.context.domain.proves(average.conditions):
            reason = say(
                "So {} is the only Bayes rule for a prior that covers the parameter space, and its Bayes risk is "
                "finite. A rule that dominated it would be Bayes too, so it is admissible.",
                scene.leave(estimator),
            )
            uses = (rule.step, named(cited(average, "Its Bayes risk is"), rule.estimator, rule.step.subject))
            return Step(None, S.true, reason, uses=uses, extras=scene.leave({"prior": prior}))
    return None


def _as_unique_minimax_rule(estimator: Expr, scene: Scene) -> Step | None:
    (hidden,), names = data_hidden(estimator)
    solution = None if hidden.is_rational_function(*names) or not names else on_two_points(scene)
    if solution is None or not solution.is_unique or not are_same(estimator, solution.estimator, scene.context):
        return None
    reason = say("So {} is the only Bayes rule for this prior, and therefore admissible.", scene.leave(estimator))
    return Step(
        None, S.true, reason, uses=solution.working[0].uses, extras=scene.leave({"prior": solution.evidence["prior"]})
    )


def _refutations(estimator: Expr, context: Context) -> Iterator[Step]:
    """Steps whose values are conditions under which ``extras["better"]`` dominates the estimator."""
    if truncated := by_steins_truncation(estimator, context):
        yield truncated
    for rival in rivals_of(estimator, context):
        step = attempt(partial(dominates, rival.estimator, estimator, context))
        if step is not None and step.value is not S.false:
            opening = Step(None, None, say(f"Compare it with {rival.words}, {{}}.", rival.estimator))
            verdict = simplest(step.value & _is_a_rule(rival.estimator), context.domain, constants_of(context))
            yield step.but(uses=(opening, *step.uses), value=verdict, extras={"better": rival.estimator})


def _is_a_rule(estimator: Expr) -> Boolean:
    """That no constant denominator vanishes."""
    powers = (power for power in estimator.atoms(Pow) if power.exp.is_negative and not has_data(power))
    return And(*(Ne(power.base, 0) for power in powers))


def _covers(context: Context, *conditions: Boolean, wherever: Boolean = S.true) -> bool:
    """Whether one of the conditions is proved to hold ``wherever`` that one does."""
    return _uncovered(Or(*conditions), context, wherever) == []


def _uncovered(condition: Boolean, context: Context, wherever: Boolean = S.true) -> list[Case[bool]] | None:
    gap = And(wherever, ~condition).to_nnf(simplify=False)
    cases = attempt(lambda: by_cases(lambda branch: holds(branch.put(gap), branch.domain), context.domain))
    return None if cases is None else [case for case in cases if case.result]


def _needed(steps: list[Step], context: Context) -> list[Step]:
    """The steps, less any whose case the others cover."""
    kept = list(steps)
    for step in reversed(steps):
        if _covers(context, *(other.value for other in kept if other is not step), wherever=step.value):
            kept.remove(step)
    return kept


def _inadmissible(estimator: Expr, refuted: list[Step], requires: Boolean) -> Step:
    better = [(step.extras["better"], step.value) for step in refuted]
    extras = {"better": Piecewise(*better[:-1], (better[-1][0], True))}
    reason = say("So {} is inadmissible.", estimator)
    return Step(None, S.false, reason, uses=tuple(map(_as_sentence, refuted)), requires=requires, extras=extras)


def _as_sentence(step: Step) -> Step:
    """A verdict that a later one rests on, with its condition at the end of its last sentence."""
    ending = Text() if step.value is S.true or step.reason.template.endswith(".") else say(" {}.", step.value)
    return step.but(reason=step.reason + ending)


def _in_cases(estimator: Expr, proved: list[Step], refuted: list[Step], context: Context) -> Step:
    if len(proved) == 1 and not refuted:
        return proved[0].but(value=S.true)
    step = _inadmissible(estimator, refuted, S.true) if refuted else Step(None, S.true)
    if not proved:
        return step
    verdict = simplest(Or(*(one.value for one in proved)), context.domain, constants_of(context))
    reason = say("These cases leave no gap, so {} is admissible exactly when", estimator)
    return step.but(
        value=verdict,
        reason=reason,
        uses=(*proved, *step.uses),
        extras={**proved[0].extras, "proved_if": proved[0].value, **step.extras},
    )
