"""Bayes rules for a loss that is a sum of terms f(θ)g(a): only the posterior mean of each f is needed."""

from __future__ import annotations

from typing import Any

from sympy import Add, And, Expr, Interval, Mul, S, Symbol, log

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.monotony import is_smooth, proved_signs
from symrisk.algebra.outcome import diverges
from symrisk.algebra.solving import zeros
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.moments import mean_or_infinite_size
from symrisk.inference.bayes.notation import on_range, posterior_loss
from symrisk.inference.bayes.poles import (
    as_requirement,
    harmless_edges,
    is_weighted_power,
    no_finite_risk,
    only_finite_action,
    with_poles,
)
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.losses import KLLoss
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.losses import divergence
from symrisk.steps import Label, Step, Text, say


def by_moments(shape: LossShape, posterior: Posterior, subject: Label) -> Step | None:
    a = shape.action
    if shape.separated is None or not is_smooth(shape.formula, a, shape.domain):
        return None
    risk, means = in_means(shape, posterior)
    if infinite := [step for step in means.values() if diverges(step.value)]:
        if is_weighted_power(shape):
            return only_finite_action(infinite[0], shape, posterior, subject)
        if _is_built_in(shape):
            raise no_finite_risk(shape.formula)
        return None  # infinite terms may cancel
    context = posterior.context.given(
        *(step.conditions for step in means.values()), between(a, *shape.span, True, True)
    )
    shown = {name: step.subject for name, step in means.items()}
    values = {name: step.value for name, step in means.items()}
    if (found := _sole_minimum(risk, a, shape.span, context)) is None:
        risk, shown = risk.xreplace(values), {}
        found = _sole_minimum(risk, a, shape.span, context)
    if found is None:
        return None
    best, why = found
    value, steps, remark = _in_textbook_form(best.xreplace(values), shape, context), list(means.values()), Text()
    is_free = shape.context.problem.options.get("actions") is None  # else the action at a pole may be ruled out
    requires = harmless_edges(value, steps, shape, posterior) if is_free else S.false
    if needs_poles := requires is S.false:
        requires = S.true
    else:
        steps = [step.but(finite_if=S.true, otherwise=None) for step in steps]
        remark = say(
            "Where a mean above is infinite, the action that this formula gives is the only one of finite posterior "
            "risk, so the formula holds there too."
        )
    loss = shape.context.problem.loss
    derivative = Step(
        Label(r"\frac{\partial}{\partial #1} #2", a, posterior_loss(a, posterior.data)),
        risk.diff(a).xreplace(shown),
        say("The posterior risk of an action {} has the derivative", on_range(a, *shape.span, counted=False) or a),
        uses=(*steps, divergence(loss, shape.context)) if isinstance(loss, KLLoss) else tuple(steps),
    )
    through = (best.xreplace(shown),) if shown else ()
    extras: dict[str, Any] = {"unique": True} | ({"actions": Interval(*shape.span)} if shape.span[0].is_finite else {})
    step = Step(subject, value, why, through, (derivative,), remark, requires=requires, extras=extras)
    if needs_poles and is_free and (whole := with_poles(step, steps, shape, posterior)):
        return whole
    if _is_built_in(shape):
        return step
    return step.but(uses=(derivative.but(uses=tuple(map(as_requirement, steps))),))


def _is_built_in(shape: LossShape) -> bool:
    """Under these losses, one mean that is not finite makes the risk of every action infinite."""
    loss = shape.context.problem.loss
    return loss is None or loss.is_nonnegative


def in_means(shape: LossShape, posterior: Posterior) -> tuple[Expr, dict[Symbol, Step]]:
    """The posterior risk less its constant term, with a symbol for each posterior mean, and the steps for those."""
    assert shape.separated is not None
    risk, names, means = S.Zero, {S.One: S.One}, {}
    for term, coefficient in shape.separated.items():
        if term == 1:
            continue
        constant, moving = shape.tidy(coefficient).as_independent(*posterior.variables, as_Add=False)
        if moving not in names:
            step = mean_or_infinite_size(posterior, moving)
            is_positive = shape.is_positive_weight(moving) or posterior.context.domain.is_positive(step.value)
            names[moving] = Symbol(f"(mean {len(names)})", **{"positive" if is_positive else "real": True})
            means[names[moving]] = step
        risk += constant * names[moving] * term
    return risk, means


def _sole_minimum(risk: Expr, a: Symbol, span: tuple[Expr, Expr], context: Context) -> tuple[Expr, Text] | None:
    """The only stationary point of a smooth function on an interval is its minimum, if it is a local one."""
    found = zeros(risk.diff(a), a, context.domain) or []
    if len(found) != 1:
        return None
    best, curvature = context.tidy(found[0].value), risk.diff(a, 2)
    if not context.domain.interior.proves(And(found[0].exists, between(best, *span, True, True))):
        return None
    if context.domain.is_positive(curvature):
        return best, say("The second derivative is positive, so the minimum is where the first vanishes:")
    if proved_signs(context.tidy(curvature.xreplace({a: best})), context.domain.interior) == {1}:
        return best, say("It vanishes at one point only, where the second derivative is positive. So the minimum is")
    return None


def _in_textbook_form(rule: Expr, shape: LossShape, context: Context) -> Expr:
    """With the powers taken out of logarithms, and a correction that grows with the loss's constant set apart."""
    rule = context.tidy(rule)
    rule = rule.xreplace({part: _without_powers(part, context) for part in rule.atoms(log)})
    constants = rule.free_symbols & shape.formula.free_symbols
    if (
        len(constants) == 1
        and rule.could_extract_minus_sign()
        and (line := linear_parts(rule, min(constants, key=str)))
    ):
        return context.tidy(line[1]) + context.tidy(line[0] * constants.pop())
    return rule


def _without_powers(logarithm: Expr, context: Context) -> Expr:
    powers = [factor.as_base_exp() for factor in Mul.make_args(logarithm.args[0])]
    taken = [(base, power) for base, power in powers if not power.is_number and context.domain.is_positive(base)]
    rest = Mul(*(base**power for base, power in powers if (base, power) not in taken))
    return Add(log(rest), *(power * log(base) for base, power in taken))
