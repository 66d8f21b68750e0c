"""Splits a moment into cases where the facts do not say how two positions, such as j and k, are ordered."""

from __future__ import annotations

from collections.abc import Callable

from sympy import And, Eq, Expr, Piecewise, S

from symrisk.algebra.bounds import by_name, linear_parts
from symrisk.model.atoms import substitute
from symrisk.probability.context import Context
from symrisk.probability.moments.totals import NotPolynomial
from symrisk.steps import Step, say

Derive = Callable[[tuple[Expr, ...], Context], Step]


class OrderUnknown(Exception):
    """The answer depends on the sign of ``gap``."""

    def __init__(self, gap: Expr) -> None:
        self.gap = gap


def by_ordering(derive: Derive, statistics: tuple[Expr, ...], context: Context, split: tuple[Expr, ...] = ()) -> Step:
    try:
        return derive(statistics, context)
    except OrderUnknown as unknown:
        gap = unknown.gap
    lines = ((symbol, linear_parts(gap, symbol)) for symbol in by_name(gap.free_symbols))
    tie = next(({symbol: -line[1] / line[0]} for symbol, line in lines if line and abs(line[0]) == 1), None)
    if tie is None or gap in split:
        raise NotPolynomial
    cases = []
    for sign, case in ((0, Eq(*next(iter(tie.items())))), (1, gap > 0), (-1, gap < 0)):
        if sign in context.domain.signs(gap):
            tied = tuple(substitute(statistic, tie) for statistic in statistics) if sign == 0 else statistics
            cases.append((context.tidy_condition(case), by_ordering(derive, tied, context.given(case), (*split, gap))))
    return _joined(cases, context)


def _joined(cases: list[tuple[Expr, Step]], context: Context) -> Step:
    last = cases[-1][1]
    finite_if = {step.all_finite_if for _, step in cases}
    needed = [(case, step.all_requires if len(finite_if) == 1 else step.conditions) for case, step in cases]
    branches = [(step.value, case) for case, step in cases[:-1]]
    return Step(
        last.subject,
        Piecewise(*branches, (last.value, True)),
        say("Putting the cases together,"),
        uses=tuple(_in_case(case, step) for case, step in cases),
        requires=And(*(~case | condition for case, condition in needed)),
        finite_if=finite_if.pop() if len(finite_if) == 1 else S.true,
    )


def _in_case(case: Expr, step: Step) -> Step:
    step = step.without_conditions()
    return step.but(uses=(Step(None, S.true, say("Suppose that {}.", case)), *step.uses))
