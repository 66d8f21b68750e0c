"""Location and scale problems, where the Bayes rule for the invariant prior is the best equivariant rule."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sympy import Dummy, Expr, Interval, Lambda, Mul, S, Symbol

from symrisk.algebra.bounds import Bounds
from symrisk.algebra.cases import Stuck, cancelled
from symrisk.algebra.monotony import proved_signs
from symrisk.algebra.powers import merge_powers, split_logs
from symrisk.decision.curves import target_of
from symrisk.decision.optimality.equalisers import constant_risk
from symrisk.decision.optimality.priors import BayesRule, Prior, bayes_rule
from symrisk.decision.optimality.scene import Scene, are_same
from symrisk.decision.optimality.solution import Solution
from symrisk.decision.projection import grows_with_error
from symrisk.decision.risk import loss_formula
from symrisk.model import families as f
from symrisk.model.atoms import remodel
from symrisk.model.families.base import VARIABLE
from symrisk.model.losses import AbsoluteLoss, KLLoss, QuantileLoss, SquaredLoss, SteinLoss, WeightedSquaredLoss
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.steps import Step, Text, say

#: Families whose tails, and whose logarithm's tails, are light enough for the moment condition of Brown's theorem.
_LIGHT_TAILED = (f.Normal, f.Uniform, f.Exponential, f.Gamma, f.Laplace, f.Logistic, f.Weibull, f.Rayleigh, f.Pareto)
_ON_PART_OF_THE_GROUP = (
    " That remains so on the restricted range, since any prior of bounded support can be moved into it."
)


class Equivariant(NamedTuple):
    """The best equivariant rule, in the scene whose parameter ranges over the whole group."""

    rule: BayesRule
    flat: Step
    scene: Scene
    kind: str
    is_whole_group: bool


def by_invariance(scene: Scene) -> Solution | None:
    """The theorem of Girshick and Savage. It holds on a half-line too, which contains intervals of any length."""
    best = best_equivariant(scene)
    theorem = say(
        f"The best equivariant rule of a {best.kind} problem is minimax, by the theorem of Girshick and Savage."
    )
    if not best.is_whole_group:
        theorem += say(_ON_PART_OF_THE_GROUP)
    estimator = best.scene.leave(best.rule.estimator)
    evidence = best.scene.leave({"prior": best.rule.context.problem.prior, "bayes_rule": best.rule.estimator})
    return Solution(estimator, best.flat.value, best.rule.step.subject, (best.rule.step, best.flat), theorem, evidence)


def by_affine_invariance(scene: Scene, location: Symbol) -> Solution | None:
    """A scale, with an unknown ``location``. Shifts and rescalings together form a group that the theorem covers."""
    span, context, wide = scene.span, scene.context, _widened(scene, real=False)
    is_free = not any(part.has(location) for part in (*context.domain.facts, loss_formula(context)))
    if not is_free or location.is_integer or location.is_nonnegative or location.is_nonpositive:
        return None
    if scene.theta.is_integer or not scene.theta.is_nonnegative or not (span.lower == 0 or span.upper.is_infinite):
        return None
    centred = Context(wide.context.problem.map(partial(remodel, values={location: S.Zero})), wide.context.domain)
    if not is_location(Scene(context, (location,))) or not _rescales_the_data(replace(wide, context=centred)):
        return None
    if not _has_invariant_loss(wide, "scale"):
        return None
    prior: Prior = {
        location: f.Improper(S.One, location, S.Reals),
        wide.theta: f.Improper(1 / wide.theta, wide.theta, Interval.open(0, S.Infinity)),
    }
    lead = "The problem is invariant under shifts and rescaling. Its best equivariant rule is Bayes for the priors"
    rule = bayes_rule(wide, prior, lead=lead)
    both = replace(wide, context=wide.context.given(rule.step.requires), parameters=(location, wide.theta))
    flat = constant_risk(rule.estimator, rule.step.subject, both)
    theorem = say("By the theorem of Hunt, Stein and Kiefer, the best equivariant rule for this group is minimax.")
    if (span.lower, span.upper) != (0, S.Infinity):
        theorem += say(_ON_PART_OF_THE_GROUP)
    evidence = wide.leave({"prior": prior, "bayes_rule": rule.estimator})
    return Solution(wide.leave(rule.estimator), flat.value, rule.step.subject, (rule.step, flat), theorem, evidence)


def admissible_by_invariance(estimator: Expr, scene: Scene) -> Step | None:
    """Brown's theorem: in one dimension, a best equivariant rule that is unique is admissible."""
    problem = scene.context.problem
    is_standard = grows_with_error(scene.context) or isinstance(problem.loss, SteinLoss | KLLoss)
    if not is_standard or not all(isinstance(source.family, _LIGHT_TAILED) for source in problem.sources):
        return None
    best = best_equivariant(with_invariant_weight(scene))
    # For these families the posterior density is positive on an interval, so its quantiles are unique.
    is_unique = best.rule.step.extras.get("unique") or isinstance(problem.loss, AbsoluteLoss | QuantileLoss)
    if not best.is_whole_group or not is_unique:
        return None
    if not are_same(best.scene.leave(best.rule.estimator), scene.leave(estimator), scene.context):
        return None
    reason = say(
        "So {} is the only best equivariant rule, its risk is finite, and the law has light tails. "
        "By the theorem of Stein and Brown it is admissible.",
        scene.leave(estimator),
    )
    weighted = best.scene.context.problem.loss != problem.loss
    opening = say(
        "A positive weight on the loss does not change which rules are admissible, so take the invariant one."
    )
    uses = (*([Step(None, None, opening)] if weighted else []), best.rule.step, best.flat)
    evidence = best.scene.leave(
        {"prior": best.rule.context.problem.prior, "bayes_loss": best.scene.context.problem.loss}
    )
    return Step(None, S.true, reason, uses=uses, extras=evidence)


def with_invariant_weight(scene: Scene) -> Scene:
    """Squared error, weighted so as to be invariant. The weight does not affect dominance."""
    context, t = scene.context, Dummy(positive=True)
    if not isinstance(context.problem.loss, SquaredLoss | WeightedSquaredLoss) or not grows_with_error(context):
        return scene
    return replace(
        scene, context=context.but(loss=SquaredLoss() if is_location(scene) else WeightedSquaredLoss(Lambda(t, t**-2)))
    )


def is_location(scene: Scene) -> bool:
    """Whether the parameter shifts the data, whatever its range."""
    return _shifts_the_data(_widened(scene, real=True))


def best_equivariant(scene: Scene) -> Equivariant:
    span, theta = scene.span, scene.theta
    if theta.is_integer or not scene.context.problem.sources:
        raise Stuck
    if (span.lower.is_infinite or span.upper.is_infinite) and _shifts_the_data(wide := _widened(scene, real=True)):
        kind, whole, support, density = "location", Bounds(), S.Reals, S.One
    elif (
        (span.lower == 0 or span.upper.is_infinite)
        and theta.is_nonnegative
        and _rescales_the_data(wide := _widened(scene, real=False))
    ):
        kind, whole, support, density = "scale", Bounds(S.Zero), Interval.open(0, S.Infinity), 1 / wide.theta
    else:
        raise Stuck
    if not _has_invariant_loss(wide, kind):
        raise Stuck
    lead = f"This is a {kind} problem with an invariant loss. Its best equivariant rule is Bayes for the improper prior"
    rule = bayes_rule(wide, {wide.theta: f.Improper(density, wide.theta, support)}, lead=lead)
    rule = rule._replace(step=rule.step.but(remark=Text()))
    flat = constant_risk(
        rule.estimator, rule.step.subject, replace(wide, context=wide.context.given(rule.step.requires))
    )
    return Equivariant(rule, flat, wide, kind, (span.lower, span.upper) == (whole.lower, whole.upper))


def _widened(scene: Scene, *, real: bool) -> Scene:
    theta = scene.theta
    free = Symbol(theta.name, **{"real" if real else "positive": True})
    return scene.rewritten(theta, free, free, theta, unrestricted=True)


def _shifts_the_data(scene: Scene) -> bool:
    """Whether X + t has the law that X has at θ + t."""
    t = Dummy(real=True)
    return all(
        _moves_with(source, scene, scene.theta + t, lambda x: x + t, S.One) for source in scene.context.problem.sources
    )


def _rescales_the_data(scene: Scene) -> bool:
    """Whether tᵏX has the law that X has at tθ, for some k."""
    t = Dummy(positive=True)
    return all(
        any(_moves_with(source, scene, scene.theta * t, partial(Mul, t**k), t**k) for k in (1, -1, S.Half, -S.Half))
        for source in scene.context.problem.sources
    )


def _moves_with(source: Expr, scene: Scene, moved: Expr, image: Callable[[Expr], Expr], stretch: Expr) -> bool:
    family, theta = source.family, scene.theta
    if not source.is_iid or isinstance(family, f.AnyDistribution) or not family.is_continuous:
        return False
    if len(pieces := family.pieces(VARIABLE)) != 1:
        return False
    x = Dummy(**{"positive" if scene.context.domain.is_nonnegative(pieces[0].lower) else "real": True})
    ((_, lower, upper, density),) = family.pieces(x)
    for end in (lower, upper):
        if not end.is_infinite and cancelled(end.xreplace({theta: moved}) - image(end)) != 0:
            return False
    inside = scene.context.given(between(x, lower, upper, True, True))
    ratio = density.xreplace({theta: moved, x: image(x)}) * stretch / density
    return bool(inside.tidy(merge_powers(ratio, inside.domain)) == 1)


def _has_invariant_loss(scene: Scene, kind: str) -> bool:
    """Whether the loss is non-negative, and unchanged when the action moves as the target does."""
    context, theta, target = scene.context, scene.theta, target_of(scene.context)
    t = Dummy(**{"real" if kind == "location" else "positive": True})
    moved = target.xreplace({theta: theta + t if kind == "location" else theta * t})
    # Whichever way the parameter moves, the target may shift, as log θ does, or be rescaled, as exp μ is.
    if not (shift := context.tidy(cancelled(split_logs(moved - target, context.domain)))).has(theta):
        action = Dummy(real=True)
        image = action + shift
    elif not (factor := context.tidy(cancelled(moved / target))).has(theta) and context.domain.is_positive(target):
        action = Dummy(positive=True)
        image = action * factor
    else:
        return False
    loss = loss_formula(context)
    before, after = loss(target, action), loss(moved, image)
    if context.tidy(after - before) != 0:
        return False
    return (context.problem.loss or SquaredLoss()).is_nonnegative or -1 not in proved_signs(before, context.domain)
