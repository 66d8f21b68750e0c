"""A known constant that multiplies an unknown, as c does in a mean cθ. Where it is 0 the data say nothing of θ."""

from __future__ import annotations

from sympy import And, Expr, Mul, Ne, Pow

from symrisk.inference.separation import depends
from symrisk.probability.context import Context
from symrisk.steps import Step


def multipliers(context: Context) -> list[Expr]:
    """The known constants that multiply an unknown in the model, and may be 0."""
    problem = context.problem
    products = (part for source in problem.sources for part in source.family.atoms(Mul))
    found = {one.as_independent(*problem.unknown)[0] for one in products if depends(one, problem.unknown)}
    return [one for one in found if one.free_symbols <= set(problem.parameters) and not context.domain.is_nonzero(one)]


def with_nonzero_multipliers(estimate: Step, context: Context) -> Step:
    """The estimate, on the condition that those that it divides by are not 0."""
    below = {part.base for part in estimate.value.atoms(Pow) if part.exp.is_negative}
    divisors = below & {factor for one in multipliers(context) for factor in Mul.make_args(one)}
    return estimate.but(requires=And(estimate.requires, *(Ne(one, 0) for one in divisors)))
