"""The law of the data before they are seen, and of one more draw after."""

from __future__ import annotations

from dataclasses import replace

from sympy import Expr, S

from symrisk.inference.bayes.cells import Cell
from symrisk.inference.bayes.measure import Measure
from symrisk.inference.bayes.naming import stated
from symrisk.inference.bayes.notation import density_of, product
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.families.base import VARIABLE
from symrisk.steps import Step, say


def marginal(posterior: Posterior) -> Step:
    measure = posterior.measure
    total, working = measure.total()
    value = posterior.context.given(working.conditions).tidy(posterior.constant * total)
    through: tuple[Expr, ...] = ()
    if len(measure.variables) == 1:
        law = measure.law(measure.variables[0])
        through = (product(posterior.constant * law.factor, law.written(S.One)),)
    reason = say(r"The marginal density is the total of likelihood $\times$ prior, with every constant kept:")
    return Step(density_of(posterior.data, letter="m"), value, reason, through, (working,))


def predictive(posterior: Posterior) -> Step:
    """The law of one more draw from the first source."""
    source = posterior.data[0]
    family = source.family if source.is_iid else source.family_of(source.size + 1)
    is_counted = all(piece.kind == "integers" for piece in family.pieces(VARIABLE))
    names = " ".join(name for name in "yzxu" if name.upper() not in {one.name for one in posterior.data})
    y = posterior.context.fresh(names or "y", **{"integer" if is_counted else "real": True})
    measure = _normalised(posterior.measure)
    joint = product(density_of([y], posterior.variables, "f"), density_of(posterior.variables, posterior.data))
    reason = say("A new draw {} is independent of the data given the parameters, so", y)
    step = Step(density_of([y, *posterior.variables], posterior.data, "f"), joint, reason, uses=(measure.step,))
    return stated(measure.extended(y, family, step).keeping(y).law(y))


def _normalised(measure: Measure) -> Measure:
    """The posterior under the conditions that make it proper, with its total mass known."""
    total, working = measure.total()
    proper = replace(measure, context=measure.context.given(working.conditions), is_proper=True)
    if len(measure.variables) > 1:
        step = measure.step.but(requires=working.all_requires, finite_if=working.all_finite_if)
        return replace(proper, step=step, known_total=lambda: total)
    law = measure.law(measure.variables[0])
    if law.placed is None or not law.placed.is_plain:
        return replace(proper, step=working, known_total=lambda: total)
    cells = tuple(Cell(S.One).times(law.variable, law.placed.family))
    return replace(proper, cells=cells, step=working, context=law.context, known_total=lambda: S.One)
