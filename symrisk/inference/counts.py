"""Short names on the page for the numbers of draws that take each value."""

from __future__ import annotations

from functools import partial

from sympy import Basic, Eq, Expr, S

from symrisk.inference.joint import Draw
from symrisk.model.atoms import substitute
from symrisk.model.problem import map_leaves
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, say


def with_counts_named(answer: Step, context: Context) -> Step:
    """The same working with Nᵥ for the count of each value v. The answer itself stays in the data."""
    sample, *others = context.problem.sources
    draw = Draw(sample, context)
    if others or not draw.is_sample or len(draw.branches) < 2 or not all(isinstance(c, Eq) for c, _ in draw.branches):
        return answer
    letter = context.fresh("N M K").name
    names: dict[Basic, Expr] = {
        draw.total(S.One, case): Label(f"{letter}_{{#1}}", case.rhs) for case, _ in draw.branches
    }
    rename = partial(map_leaves, change=lambda part: substitute(part, names))
    named, value = answer.map(rename), context.fresh("v y u")
    meaning = Step(
        None, S.true, say("Let {} be the number of draws equal to {}.", Label(f"{letter}_{{#1}}", value), value)
    )
    through = named.through if named.value == answer.value else (*named.through, named.value)
    return named.but(value=answer.value, through=through, uses=(meaning, *named.uses))
