"""The Bayes rule for a symmetric posterior and a loss that grows with the distance: the centre."""

from __future__ import annotations

from sympy import Expr, S, log, sqrt
from sympy.logic.boolalg import Boolean

from symrisk.algebra.limits import limit
from symrisk.inference.bayes.intervals import quantile_of
from symrisk.inference.bayes.law import Law
from symrisk.inference.bayes.losses import LossShape
from symrisk.inference.bayes.poles import no_finite_risk
from symrisk.inference.bayes.updating import Posterior
from symrisk.model import families as f
from symrisk.steps import Label, Step, say

_SYMMETRIC = (f.Normal, f.StudentT, f.Cauchy, f.Laplace, f.Logistic, f.Uniform)


def by_symmetry(shape: LossShape, posterior: Posterior, subject: Label) -> Step | None:
    if not shape.grows_with_distance:
        return None
    law = posterior.law(posterior.target)
    if law.placed is None or not isinstance(law.placed.family, _SYMMETRIC):
        return None
    if (requires := _has_finite_risk(shape, law)) is S.false:
        return None
    reason = say(
        "This law is symmetric and unimodal, and the loss does not decrease with the distance from the truth. "
        "By Anderson's lemma the centre is a Bayes rule:"
    )
    return Step(subject, law.context.tidy(quantile_of(law, S.Half)), reason, uses=(law.step,), requires=requires)


def _has_finite_risk(shape: LossShape, law: Law) -> Boolean:
    """A condition under which the loss grows more slowly than the tails fall. If it grows faster, nothing is best."""
    assert shape.of_distance is not None and law.placed is not None
    (u, loss), domain = shape.of_distance, law.context.domain
    if loss.xreplace({u: S.Zero}).has(S.ComplexInfinity, S.NaN) and limit(loss * sqrt(u), u, S.Zero, domain) != 0:
        return S.false
    if isinstance(law.placed.family, f.Uniform):
        return S.true
    if (highest := limit(loss, u, S.Infinity, domain)) is not None and not highest.has(S.Infinity):
        return S.true
    gauge, decay = _tail(law, u)
    if (growth := limit(log(loss) / gauge, u, S.Infinity, domain)) is None:
        # The logarithm of a logarithm has no series, but such a loss is below a root of the distance.
        is_slow = limit(loss / sqrt(u), u, S.Infinity, domain) == 0
        return law.context.tidy_condition(decay > S.Half) if is_slow and gauge == log(u) else S(is_slow)
    if growth is S.Infinity or domain.proves(growth > decay):
        raise no_finite_risk(shape.formula)
    return law.context.tidy_condition(growth < decay)


def _tail(law: Law, u: Expr) -> tuple[Expr, Expr]:
    """A g and a c for which the logarithm of the probability beyond the distance u is about −c·g."""
    assert law.placed is not None
    family, _, stretch = law.placed
    if isinstance(family, f.Normal):
        return u**2, 1 / (2 * family.var * stretch**2)
    if isinstance(family, f.Laplace | f.Logistic):
        return u, 1 / (family.scale * abs(stretch))
    return log(u), family.df if isinstance(family, f.StudentT) else S.One
