"""Posterior quantiles and equal-tailed credible intervals."""

from __future__ import annotations

from sympy import Expr, Interval

from symrisk.algebra.monotony import is_smooth
from symrisk.inference.bayes.law import Law
from symrisk.inference.bayes.naming import family_of
from symrisk.inference.bayes.notation import density_of
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.quantile import Quantile
from symrisk.probability.quantiles import quantile
from symrisk.steps import Step, say


def quantile_of(law: Law, level: Expr) -> Expr:
    context = law.context.given(law.step.conditions)
    if law.placed is None:
        return quantile(family_of(law), level, context)
    family, shift, scale = law.placed
    side = context.tidy(1 - level) if context.domain.is_negative(scale) else level
    return shift + scale * quantile(family, side, context)


def quantiles(posterior: Posterior, *levels: Expr) -> tuple[list[Expr], Step]:
    """Quantiles of the target, and the working that they rest on. A monotone function carries quantiles over."""
    target = posterior.target
    if len(used := posterior.variables_in(target)) == 1 and target not in used:
        law = posterior.law(used[0])
        inside = law.inside.domain
        slope = inside.signs(target.diff(law.variable)) if is_smooth(target, law.variable, inside) else frozenset()
        if slope == {1} or (slope == {-1} and all(piece.kind == "interval" for piece in law.pieces)):
            inner = [quantile_of(law, level if slope == {1} else law.context.tidy(1 - level)) for level in levels]
            words = "{} increases with {}, so it carries" if slope == {1} else "{} decreases with {}, so it reverses"
            reason = say("The target " + words + " the order of the quantiles over.", target, law.variable)
            values = [target.xreplace({law.variable: value}) for value in inner]
            values = [value if value.has(Quantile) else law.context.tidy(value) for value in values]
            return values, Step(None, None, reason, uses=(law.step,))
    law = posterior.law(target)
    return [quantile_of(law, level) for level in levels], law.step


def credible_interval(posterior: Posterior, level: Expr) -> Step:
    tails = [posterior.context.tidy((1 + side * level) / 2) for side in (-1, 1)]
    ends, working = quantiles(posterior, *tails)
    reason = say("The interval leaves equal probability in the two tails, so its ends are quantiles of the posterior:")
    return Step(density_of(posterior.data, letter="C"), Interval(*ends), reason, uses=(working,))
