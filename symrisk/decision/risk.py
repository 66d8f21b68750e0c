"""Bias, and risk under the problem's loss."""

from __future__ import annotations

from sympy import Abs, Expr, Heaviside, Max, Min, Piecewise, Pow, S, Sum, ceiling, floor, log, sign

from symrisk.algebra.cases import cancelled
from symrisk.algebra.lengths import length
from symrisk.algebra.outcome import diverges
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.model.atoms import has_data, sources_of, substitute
from symrisk.model.losses import KLLoss, SquaredLoss
from symrisk.probability.context import Context
from symrisk.probability.degeneracy import unless_degenerate
from symrisk.probability.expectation import expectation, variance
from symrisk.probability.losses import divergence, loss_formula, loss_of
from symrisk.probability.working import combined, restated
from symrisk.steps import Bias, Expectation, Factors, Held, Risk, Step, Terms, say

__all__ = ["bias", "loss_formula", "loss_of", "risk"]

_BRANCHED = (Abs, Heaviside, Max, Min, Piecewise, ceiling, floor, sign)


def bias(estimator: Expr, context: Context) -> Step:
    target: Expr = context.problem.target
    mean = expectation(estimator, context)
    subject = Bias(estimator, target)

    def derive() -> Step:
        if diverges(mean.value):
            return Step(subject, mean.value, say("As the mean is infinite,"), uses=(mean,))
        value = combined(mean.value - target, context.given(mean.conditions))
        through = (
            Terms(mean.subject, -target),
            *([Terms(mean.value, -target)] if 0 not in (mean.value, value) else []),
        )
        reason = say("So it is unbiased:" if value == 0 else "Hence")
        through = through if target != 0 else ()
        return Step(subject, value, reason, through, (mean,), brief=value == 0, otherwise=mean.otherwise)

    return context.once(subject, derive)


def risk(estimator: Expr, context: Context) -> Step:
    """The expected loss of ``estimator``, for the context's target and loss."""
    key = Risk, estimator
    return context.once(key, lambda: unless_degenerate(_risk, estimator, context))


def _risk(estimator: Expr, context: Context) -> Step:
    subject = Risk(estimator, context.problem.target, loss_of(estimator, context))
    loss, incurred = context.problem.loss or SquaredLoss(), subject.args[2]
    defined = (divergence(loss, context),) if isinstance(loss, KLLoss) else ()
    if not has_data(estimator):
        reason = say("The estimator does not depend on the data, so its risk is its loss:")
        return Step(subject, _shorter_of(incurred, context), reason, uses=defined)
    if isinstance(loss, SquaredLoss):
        return _mean_squared_error(estimator, subject, context)
    if (weight := _weight_of_squared_error(context)) is None:
        return _expected_loss(subject, defined, loss.is_nonnegative, context)
    error = Expectation(SquaredLoss()(context.problem.target, estimator))
    squared = _mean_squared_error(estimator, error, context)
    signs = context.domain.interior.signs(weight)
    if diverges(squared.value) and signs != {1}:
        return _expected_loss(subject, defined, loss.is_nonnegative, context)
    return Step(
        subject,
        squared.value if diverges(squared.value) else combined(weight * squared.value, context),
        say("The loss is squared error times a weight that is not random, so"),
        through=(Factors(weight, error), Factors(weight, squared.value)),
        uses=(*defined, squared),
        otherwise=S.Infinity if signs == {1} else None,
    )


def _weight_of_squared_error(context: Context) -> Expr | None:
    """The w(θ) for which the loss is w(θ)(a − θ)²."""
    formula, target = loss_formula(context), context.problem.target
    theta, action = formula.variables
    if not formula.expr.is_polynomial(action):
        return None
    weight = cancelled(formula.expr / (action - theta) ** 2)
    return None if weight.has(action) else context.tidy(substitute(weight, {theta: target}))


def _expected_loss(subject: Expr, defined: tuple[Step, ...], is_nonnegative: bool, context: Context) -> Step:
    incurred = subject.args[-1]
    try:
        mean = expectation(incurred, context)
    except UndefinedError:
        if not is_nonnegative or not _is_defined_everywhere(incurred):
            raise
        return Step(subject, S.Infinity, say("The loss is not negative and has no finite mean, so"), uses=defined)
    otherwise = S.Infinity if is_nonnegative else mean.otherwise
    if subject == mean.subject:
        return mean.but(otherwise=otherwise)
    return restated(mean, subject, *defined).but(otherwise=otherwise)


def _mean_squared_error(estimator: Expr, subject: Expr, context: Context) -> Step:
    # The square of a bias in Φ and φ only cancels again, so an estimator with branches is taken whole.
    if _has_branches(estimator):
        return _expected_loss(subject, (), True, context)
    try:
        offset = bias(estimator, context)
        spread = variance(estimator, context)
    except (UndefinedError, NoClosedForm):
        return _expected_loss(subject, (), True, context)
    if diverges(spread.value):
        return Step(subject, S.Infinity, say("As the variance is infinite,"), uses=(spread,))
    forms = {"variance_plus_bias": Terms(spread.value, Held(offset.value) ** 2)}
    if offset.value == 0:
        reason = say("With no bias, the mean squared error is the variance:")
        return Step(
            subject, spread.value, reason, (spread.subject,), (offset, spread), otherwise=S.Infinity, extras=forms
        )
    return Step(
        subject,
        combined(spread.value + offset.value**2, context.given(spread.conditions)),
        say("By the bias–variance decomposition,"),
        through=(Terms(spread.subject, Pow(offset.subject, 2)), forms["variance_plus_bias"]),
        uses=(offset, spread),
        otherwise=S.Infinity,
        extras=forms,
    )


def _has_branches(expr: Expr) -> bool:
    """Branches within a sum over the draws do not count: such a sum has a plain mean and variance."""
    if isinstance(expr, Sum) or not has_data(expr):
        return False
    return isinstance(expr, _BRANCHED) or any(map(_has_branches, expr.args))


def _is_defined_everywhere(expr: Expr) -> bool:
    """Whether the only way for ``expr`` to lack a mean is to diverge."""
    roots = (part.base for part in expr.atoms(Pow) if not part.exp.is_integer and not part.base.is_nonnegative)
    poles = (part.base for part in expr.atoms(Pow) if part.exp.is_negative and _is_discrete(part.base))
    return not any(map(has_data, (*expr.atoms(log), *roots, *poles)))


def _is_discrete(expr: Expr) -> bool:
    return any(not source.family.is_continuous for source in sources_of(expr))


def _shorter_of(expr: Expr, context: Context) -> Expr:
    return min(context.domain.refine(expr), context.tidy(expr), key=length)
