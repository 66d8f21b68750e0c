"""Bayes rules where a posterior mean is infinite: a weight's pole may leave one action with a finite risk."""

from __future__ import annotations

from sympy import And, Dummy, Expr, Piecewise, Pow, S, Symbol, default_sort_key
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.logic import conjuncts
from symrisk.algebra.outcome import diverges
from symrisk.algebra.solving import real_roots
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.notation import posterior_loss
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.sets import between
from symrisk.steps import Label, Step, say


def no_finite_risk(loss: Expr) -> UndefinedError:
    return UndefinedError(
        f"The loss {loss} has an infinite posterior mean for every action, so there is no Bayes rule. "
        "Try another loss, or a prior with a lighter tail."
    )


def as_requirement(mean: Step) -> Step:
    """Where this mean is infinite some action may still have a finite risk, so nothing is claimed there."""
    return mean.but(requires=mean.requires & mean.finite_if, finite_if=S.true)


def is_weighted_power(shape: LossShape) -> bool:
    """Under w(θ)(a − θ)ᵏ with k even, if two actions have finite risk then w, wθ, ..., wθᵏ all have finite means."""
    if not shape.degree or shape.degree % 2:
        return False
    weight = shape.tidy(shape.formula / (shape.action - shape.context.problem.target) ** shape.degree)
    return shape.action not in weight.free_symbols and shape.domain.is_nonnegative(weight)


def only_finite_action(infinite: Step, shape: LossShape, posterior: Posterior, subject: Label) -> Step:
    """For a loss under which, given the ``infinite`` mean, no two actions have a finite risk."""
    if (found := finite_at_a_pole(shape, posterior)) is None:
        raise no_finite_risk(shape.formula)
    action, risk = found
    allowed = shape.context.problem.options.get("actions")
    extras = {"unique": True} | ({} if allowed is None else {"actions": allowed})
    finite = as_requirement(risk).but(
        subject=posterior_loss(action, posterior.data),
        reason=say("Two actions of finite posterior risk would make that mean finite, so there is at most one. Now"),
        brief=False,
    )
    return Step(subject, action, say("So the Bayes rule is"), uses=(infinite, finite), extras=extras)


def finite_at_a_pole(shape: LossShape, posterior: Posterior) -> tuple[Expr, Step] | None:
    """An allowed action at a pole of the loss whose risk is finite, with that risk."""
    if (poles := _poles(shape)) is None:
        raise NoClosedForm(
            "Most actions have an infinite posterior risk, and it was not settled whether all do.", shape.formula
        )
    allowed = shape.context.problem.options.get("actions", S.Reals)
    for action in dict.fromkeys([*poles, S.Zero]):
        is_open = shape.formula.xreplace({shape.action: action}).has(S.NaN, S.ComplexInfinity)
        inside = posterior.context.tidy_condition(between(action, *shape.span) & allowed.as_relational(action))
        if inside is not S.false and not is_open and not (risk := _risk_of(action, shape, posterior)).value.is_infinite:
            return action, risk.but(requires=risk.requires & inside)
    return None


def _poles(shape: LossShape) -> list[Expr] | None:
    """The values of the target at which the loss divides by zero; ``None`` if they are not known."""
    truth, problem = Dummy(real=True), shape.context.problem
    poles: set[Expr] = set()
    for power in shape.at(truth, shape.action).xreplace({problem.target: truth}).atoms(Pow):
        if power.exp.is_nonnegative or not power.base.has(truth, *problem.prior):
            continue
        if power.base.has(shape.action, *problem.prior) or (roots := real_roots(power.base, truth, Domain())) is None:
            return None
        poles.update(roots)
    return sorted(poles, key=default_sort_key)


def _risk_of(action: Expr, shape: LossShape, posterior: Posterior) -> Step:
    return posterior.expect(shape.tidy(shape.formula.xreplace({shape.action: action})))


def with_poles(formula: Step, means: list[Step], shape: LossShape, posterior: Posterior) -> Step | None:
    """The rule also for those data for which a pole of the weight leaves only one action with a finite risk."""
    context = posterior.context
    finite = context.tidy_condition(And(*(step.finite_if for step in means)))
    if finite.free_symbols.isdisjoint(posterior.summary.symbols) or not is_weighted_power(shape):
        return None
    cases, risks, covered = [(formula.value, finite)], [], finite
    for pole in _poles(shape) or ():
        risk = _risk_of(pole, shape, posterior)
        if not diverges(risk.value) and (case := context.given(~finite).tidy_condition(risk.finite_if)) is not S.false:
            cases.append((pole, case))
            risks.append(risk)
            covered |= case
    if not risks:
        return None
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


def harmless_edges(value: Expr, steps: list[Step], shape: LossShape, posterior: Posterior) -> Boolean:
    """Where the means diverge only for extreme data, for which ``value`` still has a finite risk."""
    needed = {part for step in steps for part in conjuncts(step.finite_if) if part is not S.true}
    if not needed or not is_weighted_power(shape):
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
