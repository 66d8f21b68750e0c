"""The maximum risk."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import And, Expr, Max, S, Symbol

from symrisk.algebra.extrema import Peak, Supremum, supremum
from symrisk.algebra.inequalities import is_point
from symrisk.algebra.logic import conjuncts
from symrisk.decision.curves import Curve, RiskRule, curve_of, listed, place, shape, slope_step, unknowns_of
from symrisk.decision.risk import risk
from symrisk.errors import NoClosedForm
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, Text, say


def sup_of(quantity: Expr, variables: Sequence[Symbol]) -> Label:
    marks = ", ".join(f"#{number + 2}" for number in range(min(len(variables), 8)))
    return Label(rf"\sup_{{{marks}}} #1", quantity, *variables[:8])


def max_risk(estimator: Expr, context: Context, *, risk_of: RiskRule = risk) -> Step:
    """The supremum of the risk over the unknown parameters."""
    unknown = unknowns_of(context)
    curve = curve_of(risk_of(estimator, context), unknown, context)
    moving = And(*(part for part in conjuncts(curve.finite) if part.has(*unknown)))
    fixed = And(*(part for part in conjuncts(curve.finite) if not part.has(*unknown)))
    inside = context.given(fixed, curve.step.requires)
    function, subject = Curve(curve.step, moving).function, sup_of(curve.step.subject, unknown)
    varying = [x for x in unknown if function.has_free(x)]
    if (found := supremum(function, unknown, inside.domain)) is None and varying:
        raise NoClosedForm(
            f"The risk is {function}, but its supremum was not found. Use .numeric({{...}}).", sup_of(function, unknown)
        )
    if not varying:
        names = listed([say("{}", x) for x in unknown])
        step = Step(subject, function, say("The risk does not depend on ") + names + say(", so"), uses=(curve.step,))
    else:
        assert found is not None
        step = _explained(found, subject, curve, inside)
    extras = {} if found is None else {"at": {x: found.at[x] for x in unknown}, "attained": found.attained}
    return step.but(finite_if=fixed, otherwise=S.Infinity, extras=extras)


def _explained(found: Supremum, subject: Expr, curve: Curve, context: Context) -> Step:
    *earlier, last = stages = [stage for stage in _stages(found) if stage.function.has_free(stage.x)]
    steps, name = [curve.step], curve.step.subject
    for number, stage in enumerate(stages):
        done = [one.x for one in stages[: number + 1]]
        peaks = [peak for _, peak in stage.cases]
        steps += slope_step(name, peaks, stage.x, context)
        lead = say("For fixed values of the other parameters, t") if earlier and not number else say("T")
        noun = "he risk " if not number else "his "
        name = subject if stage is last else sup_of(curve.step.subject, done)
        reason = _reason(stage, lead + say(noun))
        steps.append(Step(name, context.tidy(stage.value), reason, _compared(stage), uses=tuple(steps)))
        steps = steps[-1:]
    return steps[0]


def _stages(found: Supremum) -> Iterator[Supremum]:
    if found.inner is not None:
        yield from _stages(found.inner)
    yield found


def _reason(stage: Supremum, lead: Text) -> Text:
    if len(stage.cases) == 1:
        return lead + _finding(stage.cases[0][1], stage.x) + say(":")
    sentences = (say("If {}, it ", condition) + _finding(peak, stage.x) + say(". ") for condition, peak in stage.cases)
    return lead + say("has a shape that depends on the constants. ") + sum(sentences, Text()) + say("Hence")


def _finding(peak: Peak, x: Symbol) -> Text:
    if peak.value is S.Infinity:
        return say("is infinite " if peak.attained else "grows without bound ") + place(peak, x)
    if not peak.stretches:
        return say("is greatest, among the values allowed, ") + place(peak, x)
    if all(stretch.trend == "level" for stretch in peak.stretches) and len(peak.summits) == 1:
        return say("does not depend on {}", x)
    if isinstance(peak.value, Max):
        return shape(peak, x) + say(", so its supremum is the greatest of its values at the high ends")
    ending = ", so it is greatest " if peak.attained else ", so it approaches its supremum "
    return shape(peak, x) + say(ending) + place(peak, x)


def _compared(stage: Supremum) -> tuple[Expr, ...]:
    """The values that competed, where there was a contest."""
    if len(stage.cases) > 1 or isinstance(stage.value, Max):
        return ()
    values = dict.fromkeys(summit.value for summit in stage.cases[0][1].summits if is_point(summit.place))
    return (Max(*values, evaluate=False),) if len(values) > 1 and stage.value in values else ()
