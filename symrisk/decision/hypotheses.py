"""Tests and intervals as decision rules. A test is the probability of rejecting, given the data."""

from __future__ import annotations

from contextlib import suppress

from sympy import Expr, Le, Lt, Piecewise, S, Symbol

from symrisk.algebra.cases import declared_fact
from symrisk.algebra.domain import Domain
from symrisk.decision.risk import loss_of
from symrisk.decision.sizes import worst_value
from symrisk.decision.worst_case import max_risk
from symrisk.errors import ModelError, NoClosedForm
from symrisk.model.atoms import has_data, remodel
from symrisk.model.sealing import sealed
from symrisk.probability.context import Context
from symrisk.probability.events import probability
from symrisk.probability.expectation import expectation
from symrisk.probability.working import combined
from symrisk.steps import Label, Risk, Step, Terms, Text, say


def power_function(test: Expr, context: Context) -> Step:
    unknown = context.problem.unknown
    letter = r"\pi" if "beta" in map(str, context.problem.symbols) else r"\beta"
    marks = ", ".join(f"#{place}" for place in range(1, len(unknown) + 1))
    is_indicator = isinstance(test, Piecewise) and [value for value, _ in test.args] == [1, 0]
    _require_a_chance(test, context)
    chance = probability(test.args[0].cond, context) if is_indicator else expectation(test, context)
    subject = Label(f"{letter}({marks})" if unknown else letter, *unknown)
    return Step(subject, chance.value, say("The power is the probability of rejecting:"), (chance.subject,), (chance,))


def _require_a_chance(test: Expr, context: Context) -> None:
    """Catches a statistic that was given in place of the event that it is large."""
    if isinstance(test, Piecewise) and not any(has_data(value) for value, _ in test.args):
        return
    with suppress(NoClosedForm):
        outside = probability((sealed(test) < 0) | (sealed(test) > 1), context)
        if context.domain.interior.is_positive(outside.value):
            raise ModelError(
                f"{test} is not always between 0 and 1, so it is not a test. Give the event on which to reject, "
                f"as in {test} > c."
            )


def size_of_test(test: Expr, context: Context) -> Step:
    """The context's parameter space is the null hypothesis."""
    unknown = context.problem.unknown
    for theta in unknown:
        if (worst := worst_value(test, theta, context)) is not None:
            return _size_at(test, theta, *worst, context)

    def risk_of(rule: Expr, inner: Context) -> Step:
        power = power_function(rule, inner)
        reason = say("Under the null hypothesis every rejection is an error, so the size is the maximum of the risk")
        return Step(Risk(rule, inner.problem.target, rule), power.value, reason, (power.subject,), (power,))

    return max_risk(test, context, risk_of=risk_of)


def _size_at(test: Expr, theta: Symbol, value: Expr, reason: Text, context: Context) -> Step:
    """The size, where one value of ``theta`` is known to give it."""
    rest, pin = tuple(one for one in context.problem.unknown if one != theta), {theta: value}
    problem = context.problem.but(unknown=()).map(lambda part: remodel(part, pin))
    facts = [*(fact.xreplace(pin) for fact in context.domain.facts), declared_fact(theta, value)]
    there = Context(problem.but(unknown=rest), Domain(facts))
    found = (size_of_test if rest else power_function)(remodel(test, pin), there)
    opening, at = Step(None, None, reason), found.extras.get("at", {})
    extras = {"attained": S.true, **found.extras, "at": {theta: value.xreplace(at), **at}}
    if rest:
        return found.but(uses=(opening, *found.uses), extras=extras)
    reason = say("The size is the probability of rejecting there:")
    return found.but(subject=None, reason=reason, uses=(opening, *found.uses), extras=extras)


def zero_one_risk(test: Expr, context: Context) -> Step:
    null, power = context.problem.options["null"], power_function(test, context)
    cases = [(power.value, null), (1 - power.value, ~null)]
    first, second = (combined(context.given(side).domain.refine(value), context.given(side)) for value, side in cases)
    return Step(
        Risk(test, context.problem.target, loss_of(test, context)),
        context.domain.refine(Piecewise((first, null), (second, True))),
        say("It is an error to reject if {}, and to accept if not. So", null),
        through=(Piecewise((power.subject, null), (Terms(S.One, -power.subject), True)),),
        uses=(power,),
    )


def coverage(lower: Expr, upper: Expr, context: Context) -> Step:
    target = context.problem.target
    left, right = (Lt if is_open else Le for is_open in context.problem.options["open_ends"])
    return probability(left(lower, target) & right(target, upper), context)


def expected_length(lower: Expr, upper: Expr, context: Context) -> Step:
    length = context.tidy(upper - lower)
    if not context.knowing_data(length).domain.is_nonnegative(length):
        length = Piecewise((length, sealed(length) > 0), (0, True))  # an interval whose ends cross is empty
    mean = expectation(length, context)
    return mean.but(uses=(Step(None, length, say("The length of the interval is {}.", length)), *mean.uses))
