"""Bias and risk when the data or the target is a vector."""

from __future__ import annotations

from dataclasses import replace

from sympy import Basic, Expr, MatMul, S

from symrisk.algebra.lengths import length
from symrisk.algebra.outcome import diverges
from symrisk.decision.vectors.stein import as_shrinkage, stein_risk
from symrisk.errors import NoClosedForm
from symrisk.model.atoms import data_in, has_data
from symrisk.model.losses import SquaredLoss
from symrisk.model.vectors.losses import loss_incurred
from symrisk.probability import expectation as scalars
from symrisk.probability.vectors.moments import covariance_in_letters, expectation, expectation_in_letters
from symrisk.probability.vectors.workspace import Worked, Workspace
from symrisk.steps import Bias, Expectation, Label, Risk, Step, Terms, say

#: Variance plus squared bias is tried as one fraction up to this length.
_LONGEST_TO_MERGE = 70


def bias(estimator: Expr, space: Workspace) -> Step:
    if worked := _bias_in_letters(estimator, space):
        return space.concluded(worked)
    target, mean = space.context.problem.target, expectation(estimator, space)
    if diverges(mean.value):
        return Step(Bias(estimator, target), mean.value, say("Hence"), uses=(mean,))
    value = space.writer.value(space.form(mean.value) - space.form(target))
    return Step(Bias(estimator, target), value, say("Subtracting the target,"), uses=(mean,), otherwise=mean.otherwise)


def risk(estimator: Expr, space: Workspace) -> Step:
    """The expected loss. Scalar data in the estimator, such as an estimated variance, are conditioned on first."""
    loss = loss_incurred(estimator, space.context.problem)
    subject = Risk(estimator, space.context.problem.target, loss)
    others = sorted((one for one in data_in(estimator) if not one.source.family.is_vector), key=str)
    if not others:
        return space.context.once(subject, lambda: _expected_loss(estimator, loss, subject, space))
    inner = replace(space, given=tuple(others), context=space.context.knowing_data(*others))
    given = _expected_loss(estimator, loss, Expectation(loss, *others), inner)
    requires = _almost_surely(given.all_requires, inner)
    if has_data(requires) or has_data(given.all_finite_if):
        raise NoClosedForm(f"The risk given {others[0]} is known only where {given.conditions}.", given.value)
    mean = scalars.expectation(given.value, space.context)
    reason = say("Averaging over {}, which is independent of the vector,", others[0])
    conditions = {"requires": requires, "finite_if": given.all_finite_if, "otherwise": S.Infinity}
    return Step(subject, mean.value, reason, (mean.subject,), (given.without_conditions(), mean), **conditions)


def risk_in_closed_words(estimator: Expr, space: Workspace) -> Expr | None:
    """The mean squared error of a polynomial, before its norms and traces are worked out."""
    if not isinstance(space.context.problem.loss, SquaredLoss | None) or (parts := _parts(estimator, space)) is None:
        return None
    return parts[1].form.trace() + parts[0].form.squared_norm()


def _almost_surely(condition: Basic, space: Workspace) -> Basic:
    """A continuous variable is not 0."""
    continuous = [one for one in space.given if one.source.family.is_continuous]
    return space.context.given(
        *(one > 0 for one in continuous if space.context.domain.is_nonnegative(one))
    ).tidy_condition(condition)


def _expected_loss(estimator: Expr, loss: Expr, subject: Basic, space: Workspace) -> Step:
    problem = space.context.problem
    if isinstance(problem.loss, SquaredLoss | None):
        if step := _by_decomposition(estimator, subject, space):
            return step
        if rule := as_shrinkage(estimator, problem.target, space):
            return stein_risk(rule, subject)
    mean = expectation(loss, space, *(() if estimator.is_Matrix else (estimator,)))
    otherwise = S.Infinity if problem.loss is None or problem.loss.is_nonnegative else mean.otherwise
    return Step(
        subject, mean.value, say("The risk is the expected loss:"), (mean.subject,), (mean,), otherwise=otherwise
    )


def _bias_in_letters(estimator: Expr, space: Workspace) -> Worked | None:
    if (mean := expectation_in_letters(estimator, space)) is None:
        return None
    target = space.form(space.context.problem.target)
    offset = (mean.form - target).shortest()
    if offset.terms and space.writer.is_zero(offset):
        offset *= S.Zero
    shown = mean.step.value, space.writer.shown(target)
    line = Terms(shown[0], -shown[1]) if offset.is_scalar else Terms(shown[0], MatMul(-1, shown[1]))
    subject = Bias(estimator, space.context.problem.target)
    return space.worked(subject, offset, say("Hence"), (line,), (mean.step,))


def _parts(estimator: Expr, space: Workspace) -> tuple[Worked, Worked] | None:
    """The bias and the covariance."""
    if (estimator.is_Matrix and estimator.shape[1] != 1) or (offset := _bias_in_letters(estimator, space)) is None:
        return None
    spread = covariance_in_letters(estimator, estimator, space)
    return None if spread is None else (offset, spread)


def _by_decomposition(estimator: Expr, subject: Basic, space: Workspace) -> Step | None:
    if (found := _parts(estimator, space)) is None:
        return None
    offset, spread = found
    writer, trace = space.writer, spread.form.trace()
    parts = writer.scalar_value(trace), writer.norm_value(offset.form)
    value = parts[0] + parts[1]
    if length(value) <= _LONGEST_TO_MERGE:
        merged = (writer.scalar_value(trace + offset.form.squared_norm()), space.context.tidy(value))
        value = min((*merged, value), key=length)
    if offset.form.is_scalar:
        named = Terms(spread.step.subject, S(offset.step.subject) ** 2)
    else:
        named = Terms(
            Label(r"\mathrm{tr} \, #1", spread.step.subject), Label(r"\lVert #1 \rVert^{2}", offset.step.subject)
        )
    shown = writer.shown_scalar(trace), writer.shown_norm(offset.form)
    reason = say("By the bias–variance decomposition,")
    uses: tuple[Step, ...] = (offset.step, spread.step)
    if not offset.form.terms:
        named, uses = named.args[0], (*offset.step.uses, spread.step)
        reason = say(
            "The estimator is unbiased, so its risk is its "
            + ("variance:" if offset.form.is_scalar else "total variance:")
        )
    through = (named,) if shown[0] + shown[1] == value else (named, Terms(*shown))
    extras = {"variance_plus_bias": Terms(*parts)}
    return Step(subject, value, reason, through, uses, extras=extras)
