"""The law of a continuous variable that is rounded to an integer."""

from __future__ import annotations

from sympy import Dummy, Piecewise, S, ceiling, floor

from symrisk.algebra.bounds import linear_parts
from symrisk.model.atoms import has_data, substitute
from symrisk.probability.context import Context
from symrisk.probability.sampling.images import image, with_masses
from symrisk.probability.sampling.order import cdf_of
from symrisk.probability.sampling.variables import Rewriting, auxiliary, variable_for, with_leaves
from symrisk.steps import say


def rounded(rewriting: Rewriting, context: Context) -> Rewriting | None:
    """The rewriting in a count, if its one variable enters only through one floor or ceiling."""
    expr, laws = rewriting.expr, rewriting.variables
    parts = [part for part in expr.atoms(floor, ceiling) if has_data(part)]
    if laws is None or len(laws) != 1 or len(parts) != 1 or has_data(substitute(expr, {parts[0]: Dummy()})):
        return None
    ((leaf, law),), (part,) = laws.items(), parts
    x, context = variable_for(law, context, expr), context.given(rewriting.requires)
    g = with_leaves(part.args[0], {leaf: x})
    if not law.is_continuous or ((line := linear_parts(g, x)) and not context.domain.is_nonzero(line[0])):
        return None
    inner = image(law, g, x, context)
    if inner is None or not inner.is_continuous or not all(end.is_integer or end.is_infinite for end in inner.ends):
        return None
    (lower, upper), cdf, k = inner.ends, cdf_of(inner, context), context.fresh("k j", expr, inner, integer=True)
    shift = int(isinstance(part, ceiling))
    mass = context.tidy(cdf.at(k + 1 - shift) - cdf.at(k - shift))
    if substitute(mass, {k: lower + shift}).has(S.NaN, S.ComplexInfinity) and not lower.is_infinite:
        # The formula of a distribution function need not hold at the end of the support, where log x has no value.
        mass = Piecewise((context.tidy(cdf.at(lower + 1)), k <= lower + shift), (mass, True))
    counts = with_masses(mass, k, lower + shift, upper - 1 + shift, context)
    reason = say("The probability of the unit interval that is rounded to {} is {}, so", k, mass)
    variable, step = auxiliary("K Y", part, counts, reason, expr, context)
    return Rewriting(substitute(expr, {part: variable}), (step.but(trusted=cdf.trusted),))
