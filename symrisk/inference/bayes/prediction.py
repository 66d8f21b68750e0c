"""The law of the data before they are seen, and of one more draw after."""

from __future__ import annotations

from dataclasses import replace

from symrisk.inference.bayes.notation import density_of, product
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.families.base import VARIABLE
from symrisk.steps import Step, say


def marginal(posterior: Posterior) -> Step:
    total, working = posterior.measure.total()
    value = posterior.context.given(working.conditions).tidy(posterior.constant * total)
    reason = say("The marginal density is the total of likelihood $\\times$ prior, with every constant put back:")
    return Step(density_of(posterior.data, letter="m"), value, reason, uses=(working,))


def predictive(posterior: Posterior) -> Step:
    """The law of one more draw from the first source."""
    source, measure = posterior.data[0], posterior.measure
    family = source.family if source.is_iid else source.family_of(source.size + 1)
    is_counted = all(piece.kind == "integers" for piece in family.pieces(VARIABLE))
    y = posterior.context.fresh("y z x", **{"integer" if is_counted else "real": True})
    if y.name.upper() in {one.name for one in posterior.data}:
        y = posterior.context.fresh("z x u", y, **y.assumptions0)
    known = measure.law(measure.variables[0]) if len(measure.variables) == 1 else None
    before = measure.step if known is None else known.kernel_step if known.placed is None else known.step
    context = measure.context if known is None else known.context
    joint = product(density_of([y], posterior.variables, "f"), density_of(posterior.variables, posterior.data))
    reason = say("A new draw {} is independent of the data given the parameters, so", y)
    step = Step(density_of([y, *posterior.variables], posterior.data, "f"), joint, reason, uses=(before,))
    total, working = measure.total()
    step = step.but(requires=working.all_requires, finite_if=working.all_finite_if)
    context = context.given(working.conditions)
    # The posterior is proper under the conditions just taken over, and so the joint law is too.
    proper = replace(measure, context=context, is_proper=True, known_total=lambda: total)
    return proper.extended(y, family, step).keeping(y).law(y).stated()
