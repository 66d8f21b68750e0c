"""The Bayes rule when every error beyond some distance costs the same: the middle of the likeliest interval."""

from __future__ import annotations

from sympy import Eq, Expr, Piecewise, S, coth, log

from symrisk.algebra.bounds import linear_parts
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.updating import Posterior
from symrisk.model.families import Gamma
from symrisk.steps import Label, Step, say


def by_likeliest_window(shape: LossShape, posterior: Posterior, subject: Label) -> Step | None:
    """For a gamma posterior. A symmetric one needs no equation, and most others give one that cannot be solved."""
    if (reach := _half_width(shape, posterior)) is None:
        return None
    law = posterior.law(posterior.target)
    if law.placed is None or not law.placed.is_plain or not isinstance(family := law.placed.family, Gamma):
        return None
    a, context = shape.action, law.context
    power = context.tidy(family.shape - 1)
    has_peak = context.tidy_condition(power > 0)
    level = Eq(power * log((a + reach) / (a - reach)), 2 * reach * family.rate, evaluate=False)
    reason = say(
        "The best action is the middle of the interval of length {} that has the most posterior probability. "
        "Where the density has a peak, it is equally high at both ends of that interval, which is to say {}. ",
        2 * reach,
        level,
    )
    reason += say("So" if has_peak is S.true else "Otherwise it falls throughout, and the interval starts at zero. So")
    middle = reach * coth(context.tidy(reach * family.rate / power)) if power != 0 else reach
    return Step(subject, Piecewise((middle, has_peak), (reach, True)), reason, uses=(law.step,))


def _half_width(shape: LossShape, posterior: Posterior) -> Expr | None:
    """The ε for which the loss is one constant if |a − θ| < ε, and a greater one if |a − θ| > ε."""
    if not isinstance(shape.formula, Piecewise) or not shape.grows_with_distance:
        return None
    distance = shape.context.fresh("u", shape.formula, positive=True)
    loss = shape.formula.xreplace({shape.action: posterior.target + distance})
    if not isinstance(loss, Piecewise):
        return None
    (first, test), (second, rest), *_ = loss.args
    if rest is not S.true or first.has(distance) or second.has(distance) or not test.is_Relational:
        return None
    line = linear_parts(test.lhs - test.rhs, distance)
    if line is None or not shape.context.domain.is_nonzero(first - second):
        return None
    reach = -line[1] / line[0]
    return reach if shape.context.domain.is_positive(reach) else None
