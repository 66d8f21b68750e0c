"""Bayes rules: the action of least posterior risk, by whichever theorem the shape of the loss calls for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, And, Expr, FiniteSet, Interval, Max, Min, Piecewise, S, Set
from sympy.logic.boolalg import Boolean

from symrisk.algebra.extrema import supremum
from symrisk.algebra.outcome import diverges
from symrisk.errors import ModelError, NoClosedForm, UndefinedError
from symrisk.inference.bayes.cells import Slice, value_at
from symrisk.inference.bayes.choices import best_of
from symrisk.inference.bayes.infinite_risks import with_word_on_infinite_risk
from symrisk.inference.bayes.intervals import quantile_of, quantiles
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.modes import mode
from symrisk.inference.bayes.moments import mean
from symrisk.inference.bayes.notation import bayes_rule, density_of, kernel_in, listed, on_range, posterior_loss
from symrisk.inference.bayes.poles import as_requirement, finite_at_a_pole, no_finite_risk, only_finite_action
from symrisk.inference.bayes.separable import by_moments
from symrisk.inference.bayes.symmetry import by_symmetry
from symrisk.inference.bayes.updating import Posterior
from symrisk.inference.bayes.windows import by_likeliest_window
from symrisk.model.losses import SquaredLoss, ZeroOneLoss
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.steps import Expectation, Factors, Label, Probability, Step, Terms, Text, say


def best_action(posterior: Posterior) -> Step:
    problem, subject = posterior.context.problem, bayes_rule(posterior.data)
    allowed = problem.options.get("actions")
    shape = LossShape(posterior.outer)
    if allowed is not None:
        _require_loss_for(allowed, shape)
    if isinstance(allowed, FiniteSet):
        return _among(list(allowed.args), shape, posterior, subject)
    if isinstance(problem.loss, SquaredLoss):
        return with_word_on_infinite_risk(
            _within(allowed, _posterior_mean(posterior, subject), posterior), shape, posterior
        )
    if isinstance(problem.loss, ZeroOneLoss) or _is_zero_one(shape, posterior):
        if allowed is not None:
            raise ModelError("Under zero-one loss give the actions as a list, or leave them out.")
        return _posterior_mode(posterior, subject)
    if shape.listed_actions and allowed is None:
        return _among(shape.listed_actions, shape, posterior, subject)
    # The equation for a loss of high degree is of high degree too, where symmetry needs none.
    is_steep = shape.degree is not None and shape.degree > 2
    for rule in (by_symmetry, by_moments) if is_steep else (_by_quantile, by_moments, by_symmetry, by_likeliest_window):
        if step := rule(shape, posterior, subject):
            if allowed is not None and step.extras.get("actions") != allowed:
                if not step.extras.get("unique") and rule is not _by_quantile:
                    break
                step = _within(allowed, step, posterior)
            return with_word_on_infinite_risk(step, shape, posterior) if rule in (_by_quantile, by_moments) else step
    costs = positive_costs(posterior.outer)
    if (
        costs is not S.true
        and not _grows_with_error(shape)
        and _grows_with_error(LossShape(posterior.outer.given(costs)))
    ):
        # With those signs a theorem may apply, and without them a long search would find nothing.
        raise NoClosedForm(f"The loss was shown to grow with the error only where {costs}.", shape.formula)
    return _by_search(shape, allowed, posterior, subject)


def _grows_with_error(shape: LossShape) -> bool:
    return shape.grows_with_distance or shape.scale is not None


def positive_costs(context: Context) -> Boolean:
    """A constant of the loss whose sign nobody stated is most likely a cost."""
    problem = context.problem
    constants = (problem.loss or SquaredLoss()).free_symbols - {*problem.parameters, *problem.prior}
    return And(*(one > 0 for one in constants if context.domain.signs(one) >= {-1, 1}))


def _require_loss_for(allowed: Set, shape: LossShape) -> None:
    if unknown := sorted(allowed.free_symbols & set(shape.context.problem.prior), key=str):
        raise ModelError(f"The actions contain {unknown[0]}, which is not known. Give them in known symbols.")
    if isinstance(allowed, FiniteSet):
        beyond = (one for one in allowed.args if shape.context.domain.decide(between(one, *shape.span)) is False)
        is_outside = any(not shape.is_real_at(action) for action in beyond)
    else:
        is_outside = shape.context.domain.proves((allowed.end <= shape.span[0]) | (allowed.start >= shape.span[1]))
    if is_outside:
        raise ModelError(
            f"The loss {shape.formula} is minimised over {Interval.open(*shape.span)}. Choose actions in that range."
        )


def _posterior_mean(posterior: Posterior, subject: Label) -> Step:
    step = mean(posterior)
    if diverges(step.value):
        raise no_finite_risk(LossShape(posterior.outer).formula)
    return step.but(
        subject=subject,
        reason=say("Under squared error loss the Bayes rule is the posterior mean,"),
        through=(step.subject, *step.through),
        otherwise=None,
        extras={**step.extras, "unique": True},
    )


def _posterior_mode(posterior: Posterior, subject: Label) -> Step:
    step = mode(posterior, subject)
    words = "Under zero-one loss the Bayes rule is the posterior mode"
    if not all(piece.kind != "interval" for piece in posterior.law(posterior.target).pieces):
        words += ", as the limit of the rules for a window that shrinks to a point"
    first, *rest = step.uses
    return step.but(uses=(Step(None, None, say(words + ".")), first, *rest), extras={})


def _is_zero_one(shape: LossShape, posterior: Posterior) -> bool:
    """A constant price for any error at all."""
    if not isinstance(shape.formula, Piecewise) or len(shape.formula.args) != 2:
        return False
    (first, test), (second, _) = shape.formula.args
    error = shape.action - posterior.target
    if not test.is_Relational or test.rel_op not in ("==", "!=") or test.lhs - test.rhs not in (error, -error):
        return False
    price = (second - first) * (1 if test.rel_op == "==" else -1)
    is_constant = not any(one.has(shape.action, *posterior.variables) for one in (first, second))
    return is_constant and posterior.context.domain.is_positive(price)


def _within(allowed: Interval | None, free: Step, posterior: Posterior) -> Step:
    if allowed is None:
        return free
    value = posterior.context.domain.refine(Max(allowed.start, Min(free.value, allowed.end)))
    unrestricted = free.but(subject=Label(r"a^*"), remark=Text(), extras={})
    reason = say("The posterior risk falls up to this point and rises after it, so the best action in {} is", allowed)
    # An open end is no action, so there is no best one where the risk falls toward it.
    above = not allowed.left_open or allowed.start.is_infinite or free.value > allowed.start
    below = not allowed.right_open or allowed.end.is_infinite or free.value < allowed.end
    requires = posterior.context.tidy_condition(And(above, below))
    return Step(free.subject, value, reason, uses=(unrestricted,), requires=requires, extras={"actions": allowed})


def _among(actions: Sequence[Expr], shape: LossShape, posterior: Posterior, subject: Label) -> Step:
    """A test, or any choice among finitely many actions."""
    losses = {action: shape.states.refine(value_at(shape.formula, shape.action, action)) for action in actions}
    used = posterior.variables_in(shape.formula)
    law = posterior.law(used[0]) if len(used) == 1 else None
    if law is not None and law.table is not None:
        context, steps = law.context, list[Step]()
        for action, loss in losses.items():
            risk = Add(*(weight * context.domain.refine(value_at(loss, law.variable, at)) for at, weight in law.table))
            reason = say("Up to one constant, the posterior risks are" if not steps else "and")
            steps.append(
                Step(
                    posterior_loss(action, posterior.data),
                    risk,
                    reason,
                    uses=(law.step,),
                    relation="propto",
                    brief=True,
                )
            )
        steps = [step.but(reason=steps[0].reason) for step in steps]
    else:
        steps = []
        for action, loss in losses.items():
            risk = as_requirement(posterior.expect(loss))
            reason = say("The posterior risk of the action {} is", action)
            steps.append(risk.but(subject=posterior_loss(action, posterior.data), reason=reason, brief=False))
        if all(step.value is S.Infinity for step in steps):
            raise no_finite_risk(shape.formula)
        context = posterior.context.given(*(step.conditions for step in steps))
    scores = {action: -step.value for action, step in zip(actions, steps, strict=True)}
    reason = say("Of the actions ") + listed(actions) + say(", the Bayes rule takes the one of least posterior risk:")
    outline = Step(subject, None, reason, uses=tuple(steps), extras={"actions": FiniteSet(*actions)})
    return best_of(scores, context, posterior, outline)


def _by_quantile(shape: LossShape, posterior: Posterior, subject: Label) -> Step | None:
    """If each unit too low costs k₀ and each unit too high k₁, the best action is the k₀/(k₀ + k₁) quantile."""
    if shape.separated is not None:
        return None
    if shape.slopes is None:
        return _by_median_on_a_scale(shape, posterior, subject)
    (low, high), context = shape.slopes, posterior.context
    level = context.tidy(low / (low + high))
    if posterior.variables_in(level):
        return None
    is_continuous = all(posterior.prior[one].is_continuous for one in posterior.variables_in(posterior.target))
    is_hit = not (is_continuous and posterior.target.is_Symbol)  # an action may be exactly right
    if is_hit and shape.formula.xreplace({shape.action: posterior.target}) != 0:
        return None
    price, weight = low.as_independent(*posterior.variables, as_Add=False)
    if weight != 1 and not shape.is_positive_weight(weight):
        return None
    requires = context.tidy_condition(And(price > 0, context.tidy(high / weight) > 0))
    if requires is S.false:
        return None
    name = say("median") if level == S.Half else say("{} quantile", level)
    if weight == 1:
        (value,), working = quantiles(posterior, level)
        reason = say("Under absolute error loss" if level == S.Half else "The posterior risk has the slope ")
        if level != S.Half:
            slope = Terms(
                Factors(high, Probability(posterior.target <= shape.action, *posterior.data)),
                -Factors(low, Probability(posterior.target > shape.action, *posterior.data)),
            )
            reason += say("{}, which rises through zero. So", slope)
        reason += say(" the Bayes rule is the posterior ") + name + say(":")
    elif posterior.target in posterior.variables and posterior.variables_in(weight) == [posterior.target]:
        proper = posterior.law(posterior.target).step
        try:
            value, working = _tilted_quantile(posterior, weight, level)
        except UndefinedError:  # two actions of finite risk would give the weight a finite mean
            infinite = Step(Expectation(weight, *posterior.data), S.Infinity, say("Under this law,"), uses=(proper,))
            only = only_finite_action(infinite, shape, posterior, subject)
            return only.but(requires=requires)
        working = working.without_conditions().but(requires=working.conditions)  # a pole may leave a rule elsewhere
        reason = say("The Bayes rule is the ") + name + say(" of this law:")
    else:
        return None
    remark = Text() if is_continuous else say("It is not unique where the distribution function equals {}.", level)
    return Step(subject, value, reason, uses=(working,), remark=remark, requires=requires)


def _by_median_on_a_scale(shape: LossShape, posterior: Posterior, subject: Label) -> Step | None:
    if shape.scale is None:
        return None
    (value,), working = quantiles(posterior, S.Half)
    scale = shape.scale.xreplace({shape.action: posterior.target})
    reason = say(
        "This is absolute error on the scale of {}. A monotone change of scale carries medians to medians, so the "
        "Bayes rule is the posterior median:",
        -scale if scale.could_extract_minus_sign() else scale,
    )
    return Step(subject, value, reason, uses=(working,))


def _tilted_quantile(posterior: Posterior, weight: Expr, level: Expr) -> tuple[Expr, Step]:
    law = posterior.law(posterior.target)
    x = law.variable
    slices = tuple(
        Slice(
            piece._replace(
                weight=piece.weight * (value_at(weight, x, piece.lower) if piece.kind == "point" else weight)
            ),
            facts,
        )
        for piece, facts in law.slices
    )
    shown = Factors(weight, density_of([x], law.given))
    kernel = kernel_in(slices[0].piece.weight, [x], law.context) if len(slices) == 1 else shown
    reason = say("The factor {} of the loss can be taken into the posterior:", weight)
    first = slices[0].piece
    span = on_range(x, first.lower, first.upper, counted=first.kind != "interval") if len(slices) == 1 else None
    remark = Text() if span is None else say("for {}.", span)
    source = Step(shown, kernel, reason, uses=(law.step,), remark=remark, relation="propto")
    tilted = replace(law, slices=slices, source=source, outer=law.context, is_proper=False, known_total=None)
    step = tilted.step
    if (
        tilted.placed is not None and tilted.placed.is_plain
    ):  # it is not the law of θ given the data, so is not called so
        step = step.but(subject=None, reason=say("This is the kernel of the {} law.", step.value))
    return quantile_of(tilted, level), step


def _by_search(shape: LossShape, allowed: Interval | None, posterior: Posterior, subject: Label) -> Step:
    a = shape.action
    span = between(a, *shape.span, True, True) & (S.true if allowed is None else between(a, allowed.start, allowed.end))
    risk = posterior.expect(shape.formula).but(subject=posterior_loss(a, posterior.data), brief=False)
    context = posterior.context.given(span)
    conditions = context.tidy_condition(risk.conditions)
    if diverges(risk.value):
        if risk.value is S.Infinity and a not in conditions.free_symbols and not finite_at_a_pole(shape, posterior):
            raise no_finite_risk(shape.formula)
        raise NoClosedForm(
            "Most actions have no finite posterior risk, and the others were not compared.", shape.formula
        )
    least = None if a in conditions.free_symbols else supremum(-risk.value, [a], context.domain.given(conditions))
    if least is None or least.attained is not S.true or least.at[a].has(Set):
        raise NoClosedForm("No closed form was found for the action of least posterior risk.", risk.value)
    reason = say("Comparing the ends, the kinks and the stationary points, this is least at")
    extras = {} if allowed is None else {"actions": allowed}
    return Step(
        subject,
        context.tidy(least.at[a]),
        reason,
        uses=(risk.without_conditions(),),
        requires=conditions,
        extras=extras,
    )
