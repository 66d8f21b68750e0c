"""A risk as a function that has a value everywhere, infinite or not, and the words for its shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from sympy import And, Eq, Expr, Or, Piecewise, S, Symbol, piecewise_fold
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Bounds
from symrisk.algebra.extrema import Peak
from symrisk.algebra.extrema_shape import slope_of
from symrisk.algebra.inequalities import is_point, within
from symrisk.errors import ModelError, NoClosedForm
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, Text, say

#: Gives the step whose value is an estimator's risk.
RiskRule = Callable[[Expr, Context], Step]


class Curve(NamedTuple):
    """A quantity that is ``step.value`` where ``finite`` holds, and ``oo`` elsewhere."""

    step: Step
    finite: Boolean

    @property
    def function(self) -> Expr:
        return (
            self.step.value if self.finite is S.true else Piecewise((self.step.value, self.finite), (S.Infinity, True))
        )

    def cases(self) -> list[tuple[Expr, Boolean]]:
        """Its formulas, with disjoint conditions."""
        function, found, rest = piecewise_fold(self.function), [], S.true
        for value, condition in function.args if function.is_Piecewise else [(function, S.true)]:
            found.append((value, rest & condition))
            rest &= ~condition
        return found


def curve_of(step: Step, varying: Sequence[Symbol], context: Context) -> Curve:
    """The step's quantity for every value of the ``varying`` symbols."""
    finite, requires = (context.tidy_condition(one) for one in (step.all_finite_if, step.all_requires))
    if step.otherwise is not S.Infinity:
        finite, requires = S.true, context.tidy_condition(finite & requires)
    if requires.has(*varying):
        raise NoClosedForm(
            f"The risk was found only for {requires}, which is not the whole range. Say so with assume=.", step.value
        )
    remark = step.remark if finite is S.true else say("provided that {}; otherwise it is infinite.", finite)
    return Curve(step.without_conditions().but(requires=requires, remark=remark), finite)


def unknowns_of(context: Context) -> tuple[Symbol, ...]:
    if not context.problem.unknown:
        raise ModelError(
            f"The target {context.problem.target} contains no parameter of the model. "
            "Name the ones that vary with unknown=."
        )
    return context.problem.unknown


def target_of(context: Context) -> Expr:
    return context.problem.target


def listed(phrases: Sequence[Text], last: str = " and ") -> Text:
    joints = [*[", "] * (len(phrases) - 2), last, ""][-len(phrases) :]
    return sum((phrase + say(joint) for phrase, joint in zip(phrases, joints, strict=True)), Text())


def slope_step(name: Expr, peaks: Sequence[Peak], x: Symbol, context: Context, sign: int = 1) -> tuple[Step, ...]:
    """The derivative that the search used, if one formula served throughout. ``sign`` is −1 for a minimum."""
    formulas = {stretch.formula for peak in peaks for stretch in peak.stretches}
    if len(formulas) != 1 or not all(formula.has_free(x) for formula in formulas):
        return ()
    subject = Label(r"\frac{\partial}{\partial #1} #2", x, name)
    return (Step(subject, slope_of(sign * formulas.pop(), x, context.domain), say("Differentiating,")),)


def shape(peak: Peak, x: Symbol, sign: int = 1) -> Text:
    """How the function runs, as a predicate: "rises for p < 1/2 and falls for p > 1/2"."""
    rises, falls = ("rises", "falls")[::sign]
    bound = f"is nowhere {'higher' if sign > 0 else 'lower'} than at the ends"
    verbs = {"rising": rises, "falling": falls, "level": "is constant", "sagging": bound}
    runs = [list(run) for _, run in groupby(peak.stretches, lambda stretch: stretch.trend)]
    if len(runs) == 1 and all(a.cell.upper == b.cell.lower for a, b in zip(runs[0], runs[0][1:], strict=False)):
        trend = runs[0][0].trend
        return say(verbs[trend] + (" as {} grows" if trend in ("rising", "falling") else " in {}"), x)
    free = Symbol(x.name, real=True)  # so that 0 < p is written out
    spans = ((run[0].trend, [within(free, one.cell) for one in run]) for run in runs)
    return listed([say(verbs[trend] + " and".join([" for {}"] * len(cells)), *cells) for trend, cells in spans])


def place(peak: Peak, x: Symbol) -> Text:
    """Where the extreme is: "at p = 1/2", "as θ → ∞"."""
    cells = dict.fromkeys(summit.place for summit in peak.best if summit.attained == peak.attained)
    if not peak.attained:
        return say("as ") + listed([say("{}", Label(r"#1 \to #2", x, cell.lower)) for cell in cells], " or ")
    return listed([_at(x, cell) for cell in cells])


def _at(x: Symbol, cell: Bounds) -> Text:
    free = Symbol(x.name, real=True)
    if is_point(cell):
        return say("at {}", Eq(free, cell.lower, evaluate=False))
    inside = within(free, cell)
    return say("everywhere") if inside is S.true else say("for all {}", inside)


def either(cases: Sequence[tuple[Boolean, Boolean]], context: Context) -> Boolean:
    """That, in whichever case applies, its claim holds."""
    return Or(*(And(condition, context.given(condition).tidy_condition(claim)) for condition, claim in cases))
