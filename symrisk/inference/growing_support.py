"""A single count whose support grows with an integer unknown, as the good items do in a draw without replacement."""

from __future__ import annotations

from sympy import Eq, Expr, Max, Min, Symbol

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.monotony import without
from symrisk.inference.ranges import range_of
from symrisk.model.atoms import substitute
from symrisk.model.data import Sample
from symrisk.model.families.base import CountFamily
from symrisk.probability.context import Context
from symrisk.steps import Step, say


def complete_count(subject: Expr, context: Context) -> Step | None:
    """The count, if its support starts as one point and gains at most one with each step of the unknown."""
    (source, *more), (theta, *others) = context.problem.sources, context.problem.unknown
    if more or others or source.size != 1 or not theta.is_integer or not isinstance(source.family, CountFamily):
        return None
    if (allowed := range_of(theta, context.domain.facts, context.domain)) is None:
        return None
    known = without(theta, context.domain)
    (lower, upper), first = source.family.ends, allowed.ends(known)[0]
    falls, rises = _slopes(-lower, theta), _slopes(upper, theta)
    if first.is_infinite or falls is None or rises is None or max([0, *falls]) + max([0, *rises]) > 1:
        return None
    # The lower end is the greatest of its parts, and the upper end the least of its own.
    widths = [high - low for low in _parts(lower, Max) for high in _parts(upper, Min)]
    starts = _parts(first, Max)
    if not all(
        any(
            known.given(*(start >= other for other in starts)).is_nonpositive(substitute(width, {theta: start}))
            for width in widths
        )
        for start in starts
    ):
        return None
    count = source[1] if isinstance(source, Sample) else source
    remark = say(
        "At {} it takes only one value, and each step up in {} adds at most one more. So a function of it with mean "
        "zero throughout vanishes at one value after another: it is complete, and hence minimal.",
        Eq(theta, first, evaluate=False),
        theta,
    )
    return Step(subject, count, say("The one observation is sufficient for {}:", theta), remark=remark)


def _parts(end: Expr, extreme: type[Expr]) -> tuple[Expr, ...]:
    return end.args if isinstance(end, extreme) else (end,)


def _slopes(end: Expr, theta: Symbol) -> list[Expr] | None:
    """The slopes of the lines that make up an end of the support."""
    kinks = end.atoms(Max, Min)
    lines = [substitute(end, {kink: part}) for kink in kinks for part in kink.args] or [end]
    found = [linear_parts(line, theta) for line in lines if not line.is_infinite]
    return [line[0] for line in found if line] if all(line and line[0].is_Integer for line in found) else None
