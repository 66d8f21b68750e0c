"""Bayes rules for a loss that is a sum of terms f(θ)g(a): only the posterior mean of each f is needed."""

from __future__ import annotations

from typing import Any

from sympy import Add, And, Dummy, Expr, Interval, Mul, Piecewise, S, Symbol, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.monotony import is_smooth, proved_signs
from symrisk.algebra.outcome import diverges
from symrisk.algebra.solving import real_roots, zeros
from symrisk.errors import UndefinedError
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.notation import on_range, posterior_loss
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.losses import KLLoss
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.losses import divergence
from symrisk.steps import Label, Step, Text, say


def no_finite_risk(loss: Expr) -> UndefinedError:
    return UndefinedError(
        f"The loss {loss} has an infinite posterior mean for every action, so there is no Bayes rule. "
        "Try another loss, or a prior with a lighter tail."
    )


def by_moments(shape: LossShape, posterior: Posterior, subject: Label) -> Step | None:
    a = shape.action
    if shape.separated is None or not is_smooth(shape.formula, a, shape.domain):
        return None
    risk, means = _in_means(shape, posterior)
    if infinite := [step for step in means.values() if diverges(step.value)]:
        return _only_finite_end(infinite[0], shape, posterior, subject)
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
    requires = _harmless_edges(value, steps, shape, posterior)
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
    return _with_poles(step, steps, shape, posterior) if needs_poles else step


def _in_means(shape: LossShape, posterior: Posterior) -> tuple[Expr, dict[Symbol, Step]]:
    """The posterior risk less its constant term, with a symbol for each posterior mean, and the steps for those."""
    assert shape.separated is not None
    risk, names, means = S.Zero, {S.One: S.One}, {}
    for term, coefficient in shape.separated.items():
        if term == 1:
            continue
        constant, moving = shape.tidy(coefficient).as_independent(*posterior.variables, as_Add=False)
        if moving not in names:
            step = posterior.expect(moving)
            is_positive = shape.domain.is_positive(moving) or posterior.context.domain.is_positive(step.value)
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


def _is_weighted_square(shape: LossShape) -> bool:
    """Under w(θ)(a − θ)², if two actions have finite risk then w, wθ and wθ² all have finite means."""
    if shape.degree != 2:
        return False
    weight = shape.tidy(shape.formula / (shape.action - shape.context.problem.target) ** 2)
    return shape.action not in weight.free_symbols and shape.domain.is_nonnegative(weight)


def _risk_of(action: Expr, shape: LossShape, posterior: Posterior) -> Step:
    return posterior.expect(shape.tidy(shape.formula.xreplace({shape.action: action})))


def _only_finite_end(infinite: Step, shape: LossShape, posterior: Posterior, subject: Label) -> Step | None:
    """A weight with a pole leaves the action at that pole as the only one that may have finite risk."""
    if _is_weighted_square(shape):
        weight = shape.tidy(shape.formula.diff(shape.action, 2))
        target = posterior.target
        poles = zeros(1 / weight, target, posterior.context.domain) if target in posterior.variables else None
        if poles is None and weight.free_symbols & set(posterior.variables):
            return None
        for end in [*(pole.value for pole in poles or ()), S.Zero]:
            if not (risk := _risk_of(end, shape, posterior)).value.is_infinite:
                reason = say("So the only action of finite posterior risk is")
                return Step(subject, end, reason, uses=(infinite, risk), extras={"unique": True})
    elif shape.degree is not None and shape.degree <= 2:
        return None
    raise no_finite_risk(shape.formula)


def _with_poles(formula: Step, means: list[Step], shape: LossShape, posterior: Posterior) -> Step:
    """The rule also for those data for which a pole of the weight leaves only one action with a finite risk."""
    context, target = posterior.context, posterior.target
    finite = context.tidy_condition(And(*(step.finite_if for step in means)))
    if finite.free_symbols.isdisjoint(posterior.summary.symbols) or not _is_weighted_square(shape):
        return formula
    free = Dummy(real=True)
    weight = shape.tidy(shape.formula.diff(shape.action, 2))
    if target not in posterior.variables or not weight.is_rational_function(target):
        return formula
    cases, risks, covered = [(formula.value, finite)], [], finite
    for pole in real_roots(1 / weight.xreplace({target: free}), free, Domain()) or ():
        risk = _risk_of(pole, shape, posterior)
        if not diverges(risk.value) and (case := context.given(~finite).tidy_condition(risk.finite_if)) is not S.false:
            cases.append((pole, case))
            risks.append(risk)
            covered |= case
    if not risks:
        return formula
    reason = say(
        "Elsewhere a mean above is infinite, so at most one action has a finite posterior risk: one at which the "
        "weight has a pole. So"
    )
    # What the posterior itself needs stays, and so does what the formula needs of the other symbols.
    proper = (step.finite_if for step in formula.walk() if step not in means)
    inside = formula.without_conditions().but(remark=say("provided that {}.", finite), extras={})
    value = Piecewise(*cases[:-1], (cases[-1][0], True))
    requires = And(formula.all_requires, *(risk.all_requires for risk in risks), context.tidy_condition(covered))
    return Step(
        formula.subject, value, reason, uses=(inside,), requires=requires, finite_if=And(*proper), extras=formula.extras
    )


def _harmless_edges(value: Expr, steps: list[Step], shape: LossShape, posterior: Posterior) -> Boolean:
    """Where the means diverge only for extreme data, for which ``value`` still has a finite risk."""
    needed = {part for step in steps for part in And.make_args(step.finite_if) if part is not S.true}
    if not needed or not _is_weighted_square(shape):
        return S.false
    found = []
    for part in sorted(needed, key=str):
        if (edge := _sole_exception(part, posterior)) is None:
            return S.false
        action = value.xreplace(edge)
        if action.has(S.NaN, S.ComplexInfinity) or not (action := posterior.context.tidy(action)).is_number:
            return S.false
        risk = _risk_of(action, shape, posterior)
        found.append(S.false if diverges(risk.value) else risk.finite_if.xreplace(edge))
    return posterior.context.tidy_condition(And(*found))


def _sole_exception(condition: Boolean, posterior: Posterior) -> dict[Symbol, Expr] | None:
    """The one value of a statistic at which ``condition`` fails."""
    statistics = condition.free_symbols & posterior.summary.symbols
    if not condition.is_Relational or condition.rel_op in ("==", "!=") or len(statistics) != 1:
        return None
    (z,), margin = statistics, condition.gts - condition.lts
    if condition.rel_op in ("<=", ">="):
        margin = margin + 1 if margin.is_integer else S.NegativeOne
    line = linear_parts(margin, z)
    if line is None or not line[0].is_number or not posterior.context.domain.is_nonnegative(margin):
        return None
    return {z: -line[1] / line[0]}
