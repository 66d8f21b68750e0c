"""Maximum risk, comparison, dominance and the best constants, for vector problems."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import And, Expr, Max, S, piecewise_fold
from sympy.logic.boolalg import Boolean

from symrisk.algebra.solving import branches
from symrisk.decision import comparison, dominance, tuning, worst_case
from symrisk.decision.vectors.bayes_risk import bayes_risk
from symrisk.decision.vectors.reduction import Reduction, reduced
from symrisk.decision.vectors.risk import bias, risk
from symrisk.decision.vectors.stein import Shrinkage, as_shrinkage, why_not_stein
from symrisk.errors import NoClosedForm, Undecided
from symrisk.model.atoms import has_data
from symrisk.model.losses import SquaredLoss
from symrisk.model.vectors.losses import loss_incurred
from symrisk.probability.vectors.radial import DISTANCE, kernels_of, leading
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Expectation, Label, Risk, Step, Terms, say

_TOO_MANY = "The risk depends on the unknown vector through more than its length, so its range was not worked out."


def max_risk(estimator: Expr, space: Workspace) -> Step:
    space, needs = _in_enough_dimensions([estimator], space)
    try:
        scalar = reduced([estimator], risk, space)
    except NoClosedForm:
        if step := _max_risk_at_infinity(estimator, space):
            return step
        raise
    if not scalar.is_exact:
        raise NoClosedForm(f"{_TOO_MANY} Give the dimension a number.", risk(estimator, space).value)
    return _requiring(scalar.restored(worst_case.max_risk(estimator, scalar.context, risk_of=scalar.risk_of)), needs)


def compare(first: Expr, second: Expr, space: Workspace) -> Step:
    space, needs = _in_enough_dimensions([first, second], space)
    scalar = _by_criterion([first, second], space)
    return _requiring(scalar.restored(comparison.compare(first, second, scalar.context, risk_of=scalar.risk_of)), needs)


def minimize_risk(estimator: Expr, space: Workspace) -> Step:
    space, needs = _in_enough_dimensions([estimator], space)
    options = space.context.problem.options
    if options.get("unbiased") and (estimator.is_Matrix or not space.writer.in_entries):
        raise NoClosedForm("For a vector, unbiased= needs a scalar target and explicit matrices. See also blue.")
    scalar = _by_criterion([estimator], space)
    if entangled := [part for part in scalar.meanings.values() if part.has(*options["constants"])]:
        raise NoClosedForm(
            f"The constant is inside {entangled[0]}, so the risk was not minimised. Use explicit matrices, or plot it.",
            risk(estimator, space).value,
        )
    if options.get("unbiased"):
        found = tuning.minimize_risk(
            estimator,
            space.context,
            risk_of=lambda one, context: risk(one, space.within(context)),
            bias_of=lambda one, context: bias(one, space.within(context)),
        )
        return _requiring(found, needs)
    return _requiring(scalar.restored(tuning.minimize_risk(estimator, scalar.context, risk_of=scalar.risk_of)), needs)


def dominates(first: Expr, second: Expr, space: Workspace) -> Step:
    inner, needs = _in_enough_dimensions([first, second], space)
    rules = shrinkage_pair(first, second, inner)
    try:
        scalar = reduced([first, second], risk, inner)
    except NoClosedForm as error:
        if rules is None:
            raise Undecided(f"The risks could not be compared. {error}") from None
        return _requiring(_pointwise(*rules), needs)
    if not scalar.is_exact and rules is not None:
        return _requiring(_pointwise(*rules), needs)
    if not scalar.is_exact:
        raise Undecided(f"{_TOO_MANY} Try compare.", tuple(risk(one, inner) for one in (first, second)))
    step = scalar.restored(dominance.dominates(first, second, scalar.context, risk_of=scalar.risk_of))
    if needs is S.true or rules is None or rules[1].h != 0 or len(kernels_of(rules[0].h, space) or ()) != 1:
        return _requiring(step, needs)
    reason = say(
        "All this is for {}. In fewer dimensions {} has infinite risk, unless it is {} itself. "
        "So it dominates exactly when",
        needs,
        first,
        second,
    )
    shown = step if step.value in (S.true, S.false) else step.but(reason=step.reason + say(" {}.", step.value))
    return Step(None, And(needs, step.value) if step.value is not S.false else S.false, reason, uses=(shown,))


def shrinkage_pair(first: Expr, second: Expr, space: Workspace) -> tuple[Shrinkage, Shrinkage] | None:
    """Both as shrinkages of the same part of one vector, under squared error loss."""
    target = space.context.problem.target
    if not isinstance(space.context.problem.loss, SquaredLoss | None):
        return None
    known = as_shrinkage(first, target, space) or as_shrinkage(second, target, space)
    one, other = (known and as_shrinkage(estimator, target, space, known.radial) for estimator in (first, second))
    if one is None or other is None or has_data(one.h + other.h) or one.radial.vector != other.radial.vector:
        return None
    return (one, other) if space.writer.is_zero(one.radial.offset(space) - other.radial.offset(space)) else None


def positive_part_lemma(kept: Shrinkage, full: Shrinkage) -> Step | None:
    """Where the factor 1 − h is negative the rule points away from the data, and 0 is a better factor."""
    context = full.space.context
    kernels = kernels_of(full.h, full.space)
    if kernels is None or (power := leading(kernels))[0] >= 0 or not context.domain.is_positive(power[1]):
        return None
    parts = kept.h.atoms(Max)
    if len(parts) != 1 or 0 not in (part := parts.pop()).args or context.tidy(1 - kept.h - part) != 0:
        return None
    if context.tidy(sum(part.args) - (1 - full.h)) != 0 or (conditions := kept.conditions()) is None:
        return None
    factor = full.shown(context.tidy(1 - full.h))
    reason = say(
        r"The two rules differ only where the factor {} is negative, which has positive probability. Write $w$ for "
        r"the vector that it multiplies and $m$ for the mean of $w$. There the rule that keeps the factor loses "
        r"$c^{2} \lVert w \rVert^{2} - 2 c \, m^{\top} w$ more than the other. Given $\lVert w \rVert$, the value $w$ "
        r"is at least as likely as $-w$ whenever $m^{\top} w > 0$, so the mean of $m^{\top} w$ is not negative. The "
        r"extra loss therefore has a positive mean, whatever the parameter.",
        Label("c = #1", factor),
    )
    return Step(None, S.true, reason, requires=conditions[1])


def _pointwise(one: Shrinkage, other: Shrinkage) -> Step:
    """Compares the two unbiased risk estimates, value by value."""
    for rule in (one, other):
        if (found := rule.conditions()) is not None and found[1] is S.false:
            raise Undecided(f"{why_not_stein(rule)} Compare the risks with plot_risk.")
    if step := positive_part_lemma(one, other):
        return step
    if step := positive_part_lemma(other, one):
        return Step(
            None, S.false, say("So it is {} that dominates, not {}.", other.estimator, one.estimator), uses=(step,)
        )
    conditions = one.conditions(), other.conditions()
    if conditions[0] is None or conditions[1] is None:
        raise Undecided(
            "Stein's identity needs a shrinkage factor with no jump or pole. Compare the risks with plot_risk."
        )
    needs = And(*conditions[0], *conditions[1])
    space, risks = one.space, [_risk_subject(rule) for rule in (one, other)]
    identities = tuple(rule.identity(subject) for rule, subject in zip((one, other), risks, strict=True) if rule.h != 0)
    gain = piecewise_fold(other.excess - one.excess)
    signs = _signs(gain, space.within(space.context.given(needs)))
    if needs is S.false or signs >= {-1, 1}:
        raise Undecided(
            f"The risks differ by the mean of {one.shown(gain)}, which was not shown to keep one sign. "
            "Restrict the constants with assume=, or compare the risks with plot_risk.",
            identities,
        )
    wins = 1 in signs
    words = "never negative, and positive on a set of positive probability" if wins else "never positive"
    difference = Step(
        Terms(risks[1], -risks[0]),
        Expectation(one.shown(space.context.tidy(gain))),
        say("Hence"),
        uses=identities,
        remark=say(f"The quantity in brackets is {words}."),
    )
    verdict = say("So {} has the smaller risk everywhere." if wins else "So {} does not dominate.", one.estimator)
    return Step(None, S(wins), verdict, uses=(difference,), requires=needs)


def _signs(function: Expr, space: Workspace) -> set[int]:
    """The signs that a function of the distance may take. 1 comes alone only if it is proved to be taken."""
    possible, taken = set[int](), set[int]()
    for formula, where in branches(function, DISTANCE):
        domain = space.context.domain.given(space.context.tidy_condition(where))
        if not domain.is_empty:
            signs = domain.signs(space.context.tidy(formula))
            possible |= signs
            ends = (
                (where.xreplace({DISTANCE: end}) for end in (S.Zero, S.Infinity)) if not where.has(1 / DISTANCE) else ()
            )
            is_met = where is S.true or any(space.context.domain.proves(end) for end in ends)
            taken |= signs if len(signs) == 1 and is_met else set()
    return possible if 1 not in possible or 1 in taken else {-1, 1}


def _risk_subject(rule: Shrinkage) -> Risk:
    return Risk(
        rule.estimator, rule.space.context.problem.target, loss_incurred(rule.estimator, rule.space.context.problem)
    )


def _max_risk_at_infinity(estimator: Expr, space: Workspace) -> Step | None:
    """A rule that is never worse than the data, which are minimax, has their risk as its maximum."""
    from symrisk.decision.vectors.optimality import normal_minimax_risk

    rule = as_shrinkage(estimator, space.context.problem.target, space)
    if rule is None or (floor := normal_minimax_risk(space)) is None:
        return None
    try:
        better = dominates(estimator, rule.radial.vector, space)
    except Undecided:
        return None
    if better.value is not S.true:
        return None
    subject = Label(r"\sup_{#2} #1", _risk_subject(rule), space.context.problem.target)
    reason = say("Its risk is never above this value, and no maximum risk is below it. So")
    return Step(subject, floor.value, reason, uses=(better, floor))


def _by_criterion(estimators: Sequence[Expr], space: Workspace) -> Reduction:
    problem = space.context.problem
    by = problem.options.get("by", "risk")
    if by == "bayes_risk":
        space = space.within(space.context.but(options={**problem.options, "by": "risk"}))
    scalar = reduced(estimators, bayes_risk if by == "bayes_risk" else risk, space)
    if by == "max_risk" and not scalar.is_exact:
        raise NoClosedForm(f"{_TOO_MANY} Give the dimension a number.")
    return scalar


def _in_enough_dimensions(estimators: Sequence[Expr], space: Workspace) -> tuple[Workspace, Boolean]:
    """The problem where the shrinkage rules have finite risk, if that is a condition on a symbolic dimension alone."""
    rules = (as_shrinkage(estimator, space.context.problem.target, space) for estimator in estimators)
    finite = [found[0] for rule in rules if rule is not None and (found := rule.conditions()) is not None]
    needs = And(*(one for one in finite if one.free_symbols and all(symbol.is_integer for symbol in one.free_symbols)))
    return space.within(space.context.given(needs)), needs


def _requiring(step: Step, needs: Boolean) -> Step:
    return step.but(requires=And(step.requires, needs))
