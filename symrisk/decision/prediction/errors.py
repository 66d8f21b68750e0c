"""The generalisation error of one predictor: its expected loss on a new pair."""

from __future__ import annotations

from sympy import Expr, S

from symrisk.algebra.outcome import diverges
from symrisk.decision.prediction.joint import (
    input_laws,
    is_given_inputs,
    is_telling,
    joint_mean,
    loss_of,
    regression_function,
)
from symrisk.inference.bayes.updating import require_prior_within_assumptions
from symrisk.model.losses import SquaredLoss
from symrisk.probability.context import Context
from symrisk.steps import Expectation, Held, Label, Step, Terms, say


def generalization_error(predictor: Expr, context: Context) -> Step:
    require_prior_within_assumptions(context)
    problem, subject = context.problem, Label("L(f)")
    if isinstance(problem.loss, SquaredLoss) and is_given_inputs(context) and len(problem.prior) > 1:
        return _noise_and_distance(predictor, subject, context)
    mean = joint_mean(loss_of(problem.target, predictor, context), problem.prior, context)
    otherwise = S.Infinity if problem.loss is None or problem.loss.is_nonnegative else mean.otherwise
    reason = say("The generalisation error $L(f)$ of the predictor $f$ is its expected loss. ") + mean.reason
    return mean.but(subject=subject, reason=reason, brief=False, otherwise=otherwise)


def _noise_and_distance(predictor: Expr, subject: Label, context: Context) -> Step:
    mean, variance = regression_function(context)
    if diverges(variance.value):
        return Step(subject, S.Infinity, say("As the noise has no finite variance,"), uses=(variance,))
    gap = context.tidy(mean.value - predictor) if not predictor.has(S.Infinity) else mean.value - predictor
    parts = [joint_mean(g, input_laws(context), context) for g in (variance.value, gap**2)]
    through = (
        Terms(Expectation(variance.subject), Expectation(Held(Terms(mean.subject, -Label("f"))) ** 2)),
        Terms(*(part.value for part in parts)),
    )
    uses = (mean, variance, *(part for part in parts if is_telling(part)))
    reason = say("Given the inputs the cross term vanishes, so the error of the predictor $f$ is noise plus distance:")
    return Step(subject, context.tidy(parts[0].value + parts[1].value), reason, through, uses, otherwise=S.Infinity)
