"""A vector whose entries are statistics of scalar data, such as (X̄, S²): the scalar rules, entry by entry."""

from __future__ import annotations

from sympy import Expr, ImmutableMatrix

from symrisk.algebra.matrices.nodes import explicit, is_explicit
from symrisk.algebra.outcome import diverges
from symrisk.errors import ModelError, NoClosedForm
from symrisk.probability import expectation as scalars
from symrisk.probability.context import Context
from symrisk.steps import Covariance, Expectation, Step, Variance, say


def expectation(statistic: Expr, context: Context) -> Step:
    entries = written_out(statistic)
    return gathered(Expectation(statistic), entries.shape, [scalars.expectation(entry, context) for entry in entries])


def variance(statistic: Expr, context: Context) -> Step:
    return covariance(statistic, statistic, context).but(subject=Variance(statistic))


def covariance(first: Expr, second: Expr, context: Context) -> Step:
    def of_pair(one: Expr, other: Expr) -> Step:
        if one == other:
            return scalars.variance(one, context)
        return context.once(frozenset((one, other)), lambda: scalars.covariance(one, other, context))

    rows, columns = written_out(first), written_out(second)
    steps = [of_pair(one, other) for one in rows for other in columns]
    return gathered(Covariance(first, second), (len(rows), len(columns)), steps)


def written_out(statistic: Expr) -> ImmutableMatrix:
    if not statistic.is_Matrix:
        return ImmutableMatrix([statistic])
    if not is_explicit(statistic):
        raise ModelError(f"With scalar data, write {statistic} as an explicit Matrix of statistics.")
    return explicit(statistic)


def gathered(subject: Expr, shape: tuple[int, int], steps: list[Step]) -> Step:
    if infinite := [step for step in steps if diverges(step.value)]:
        raise NoClosedForm(f"The entry {infinite[0].subject} is infinite. Ask for the others one by one.", subject)
    return Step(
        subject, ImmutableMatrix(*shape, [step.value for step in steps]), say("Entry by entry,"), uses=tuple(steps)
    )
