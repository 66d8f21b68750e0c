"""Rules that may be better than a given one. None is trusted: each is then compared with it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sympy import Expr, S, Symbol

from symrisk.algebra.cases import cancelled, is_defined
from symrisk.algebra.extrema import supremum
from symrisk.algebra.factoring import factors_of
from symrisk.algebra.solving import branches
from symrisk.decision.comparison import constants_of
from symrisk.decision.curves import target_of
from symrisk.decision.optimality.invariance import best_equivariant, with_invariant_weight
from symrisk.decision.optimality.scene import are_same, scene_of, successes
from symrisk.decision.projection import clipped, target_range
from symrisk.decision.risk import risk
from symrisk.decision.tuning import minimize_risk
from symrisk.inference.unbiased.rules import rao_blackwell
from symrisk.model.atoms import has_data
from symrisk.model.families import AnyDistribution
from symrisk.model.losses import SquaredLoss, WeightedSquaredLoss
from symrisk.probability.context import Context
from symrisk.probability.expectation import expectation


class Rival(NamedTuple):
    estimator: Expr
    #: What it is, as a noun phrase.
    words: str


def rivals_of(estimator: Expr, context: Context, *, by_maximum: bool = False) -> Iterator[Rival]:
    makers: tuple[Callable[[Expr, Context], Rival | None], ...] = (
        *([_best_shrinkage] if by_maximum else []),
        _best_shift,
        _best_multiple,
        _unbiased,
        _projection,
        _fixed_point,
        _best_slope,
        _rao_blackwellised,
        _equivariant,
        _safe_multiple,
        _safe_shrinkage,
    )
    tried = [estimator]
    for rival in successes(makers, estimator, context):
        usable = is_defined(rival.estimator) and not rival.estimator.free_symbols & set(context.problem.unknown)
        if usable and not any(are_same(rival.estimator, earlier, context) for earlier in tried):
            tried.append(rival.estimator)
            yield rival


def _tuned(form: Callable[[Expr], Expr], context: Context, by: str = "risk", **assumptions: bool) -> Expr:
    c = context.fresh("c k w", **assumptions)
    if by == "risk" and not _has_one_shape(risk(form(c), context).value, c, context):
        return S.NaN
    best = minimize_risk(form(c), context.but(options={"constants": (c,), "by": by})).value
    return form(best) if not best.is_Piecewise else S.NaN


def _has_one_shape(curve: Expr, c: Symbol, context: Context) -> bool:
    """A constant that is best for all values of the unknowns is a zero of a factor of the slope that lacks them."""
    slopes = (context.tidy(formula.diff(c)) for formula, _ in branches(curve, c) if is_defined(formula))
    factors = (factor for slope in slopes for factor, power in factors_of(slope)[1].items() if power > 0)
    return any(factor.has(c) and not factor.has(*context.problem.unknown) for factor in factors)


def _best_shrinkage(estimator: Expr, context: Context) -> Rival | None:
    lower, upper = target_range(context)
    if lower.is_infinite or upper.is_infinite or not isinstance(context.problem.loss, SquaredLoss):
        return None
    centre = (lower + upper) / 2
    shrunk = _tuned(lambda c: centre + c * (estimator - centre), context, "max_risk", positive=True)
    return Rival(context.tidy(shrunk), "its best shrinkage towards the middle of the range")


def _best_shift(estimator: Expr, context: Context) -> Rival | None:
    if not target_of(context).is_polynomial(*context.problem.unknown) or not has_data(estimator):
        return None
    line = _mean_as_line(estimator, context)
    if line is None or line[0] != 1:
        return None
    return Rival(context.tidy(_tuned(lambda c: estimator + c, context)), "the best shift of the estimator")


def _best_multiple(estimator: Expr, context: Context) -> Rival | None:
    if not has_data(estimator):
        return None
    return Rival(context.tidy(_tuned(lambda c: c * estimator, context, positive=True)), "its best multiple")


def _safe_shrinkage(estimator: Expr, context: Context) -> Rival | None:
    """A safe multiple of the distance from the end of a half-line."""
    ends = [end for end in target_range(context) if not end.is_infinite]
    if len(ends) != 1 or ends[0] == 0:
        return None
    multiple = _safe_multiple(estimator - ends[0], context.but(target=target_of(context) - ends[0]))
    return multiple and Rival(context.tidy(ends[0] + multiple.estimator), "a shrinkage of it towards the range's end")


def _safe_multiple(estimator: Expr, context: Context) -> Rival | None:
    """The risk of cT is a parabola in c. If its vertex stays to one side of 1, the nearest one beats 1 throughout."""
    if not has_data(estimator) or not isinstance(context.problem.loss, SquaredLoss | WeightedSquaredLoss):
        return None
    if len(constants_of(context)) > 1:  # the vertex would have too many cases
        return None
    if not (mean := expectation(estimator, context).value).is_rational_function(*context.problem.unknown):
        return None
    if not is_defined(vertex := cancelled(mean * target_of(context) / expectation(estimator**2, context).value)):
        return None
    for side in (1, -1):
        found = supremum(side * vertex, context.problem.unknown, context.domain.interior)
        if found is not None and is_defined(found.value) and context.domain.is_negative(found.value - side):
            return Rival(context.tidy(side * found.value * estimator), "a multiple of it")
    return None


def _mean_as_line(estimator: Expr, context: Context) -> tuple[Expr, Expr] | None:
    """a and b, if the estimator's mean is a·target + b."""
    mean, target = expectation(estimator, context).value, target_of(context)
    theta = next((theta for theta in context.problem.unknown if target.has_free(theta)), None)
    if theta is None or not is_defined(mean):
        return None
    slope = cancelled(mean.diff(theta) / target.diff(theta))
    line = slope, cancelled(mean - slope * target)
    return None if slope == 0 or any(part.has(*context.problem.unknown) for part in line) else line


def _unbiased(estimator: Expr, context: Context) -> Rival | None:
    if (line := _mean_as_line(estimator, context)) is None:
        return None
    return Rival(context.tidy((estimator - line[1]) / line[0]), "the unbiased linear rule")


def _fixed_point(estimator: Expr, context: Context) -> Rival | None:
    """A rule that moves against the target is beaten by the constant at which it is unbiased."""
    if (line := _mean_as_line(estimator, context)) is None or line[0] == 1:
        return None
    return Rival(context.tidy(line[1] / (1 - line[0])), "the constant at which the estimator is unbiased")


def _best_slope(estimator: Expr, context: Context) -> Rival | None:
    """The same intercept, with the slope that is best without one."""
    intercept = S.Zero if (line := _mean_as_line(estimator, context)) is None else line[1]
    if intercept == 0:
        return None
    through_zero = context.tidy(estimator - intercept)
    return Rival(
        context.tidy(_tuned(lambda c: c * through_zero, context, positive=True)) + intercept, "another linear rule"
    )


def _projection(estimator: Expr, context: Context) -> Rival | None:
    lower, upper = target_range(context)
    inside = context.knowing_data(estimator).domain
    lower = S.NegativeInfinity if lower.is_infinite or inside.is_nonnegative(estimator - lower) else lower
    upper = S.Infinity if upper.is_infinite or inside.is_nonnegative(upper - estimator) else upper
    return Rival(clipped(estimator, lower, upper), "its projection onto the range of the target")


def _rao_blackwellised(estimator: Expr, context: Context) -> Rival | None:
    families = [source.family for source in context.problem.sources]
    if not has_data(estimator) or not any(family.has(*context.problem.unknown) for family in families):
        return None
    if any(isinstance(family, AnyDistribution) for family in families):
        return None
    return Rival(rao_blackwell(estimator, context).value, "its conditional expectation given a sufficient statistic")


def _equivariant(estimator: Expr, context: Context) -> Rival:
    best = best_equivariant(with_invariant_weight(scene_of(context)))
    return Rival(best.scene.leave(best.rule.estimator), "the best equivariant rule")
