"""Values of the parameters at which a test rejects most often, found without its power function."""

from __future__ import annotations

from sympy import Basic, Dummy, Eq, Expr, Indexed, Piecewise, Symbol
from sympy.core.relational import Relational

from symrisk.algebra.inequalities import is_point
from symrisk.algebra.monotony import is_smooth
from symrisk.algebra.polynomial_signs import NEGATIVE, POSITIVE, Signs, product_signs
from symrisk.decision.optimality.invariance import is_location
from symrisk.decision.optimality.karlin import as_ratio
from symrisk.decision.optimality.scene import Scene, successes
from symrisk.model.atoms import data_in, has_data, substitute
from symrisk.model.data import Median, Observation, OrderStatistic, SampleMean, SampleVariance
from symrisk.model.families.base import CountFamily
from symrisk.probability.context import Context
from symrisk.steps import Text, say

#: The signs that the slope of the power may have, and why.
Trend = tuple[Signs, Text]


def worst_value(test: Expr, theta: Symbol, context: Context) -> tuple[Expr, Text] | None:
    """The value of ``theta`` in the null hypothesis that gives the most power, whatever the rest are, and why."""
    if test.has_free(theta):
        return None
    return next(successes((_as_the_only_value, _at_an_end), test, Scene(context, (theta,))), None)


def _as_the_only_value(test: Expr, scene: Scene) -> tuple[Expr, Text] | None:
    if not is_point(span := scene.span) or (scene.theta.is_integer and not span.lower.is_integer):
        return None
    return span.lower, say("The null hypothesis says that {}.", Eq(scene.theta, span.lower, evaluate=False))


def _at_an_end(test: Expr, scene: Scene) -> tuple[Expr, Text] | None:
    if not isinstance(test, Piecewise) or [value for value, _ in test.args] != [1, 0] or scene.theta.is_integer:
        return None
    event, span = test.args[0].cond, scene.span
    if not isinstance(event, Relational) or event.rel_op in ("==", "!="):
        return None
    ends = ((1, span.upper, span.upper_open), (-1, span.lower, span.lower_open))
    for signs, reason in successes((_by_shifting, _by_likelihood_ratio), event.gts - event.lts, scene):
        for side, end, is_open in ends:
            if -side not in signs and not is_open and not end.has(*scene.context.problem.unknown):
                reason += say(f"So the power never {'falls' if side > 0 else 'rises'} as {{}} grows, ", scene.theta)
                place = Eq(scene.theta, end, evaluate=False)
                return end, reason + say("and under the null hypothesis it is greatest at {}.", place)
    return None


def _by_shifting(margin: Expr, scene: Scene) -> Trend | None:
    """A location parameter moves all the data alike. The power of a test of one statistic is left to calculus."""
    t = Dummy(real=True)
    moved = set(filter(_is_a_position, {*margin.atoms(Indexed), *data_in(margin)}))
    fixed = data_in(substitute(margin, dict.fromkeys(moved, t)))
    if len(data_in(margin)) < 2 or not all(isinstance(one, SampleVariance) for one in fixed) or not is_location(scene):
        return None
    if not (shifted := substitute(margin, {one: one + t for one in moved})).is_polynomial(t):
        return None
    reason = say(
        "A change in {} shifts every draw by the same amount, and the statistic is monotone in that shift. ",
        scene.theta,
    )
    return scene.context.knowing_data(margin).domain.signs(shifted.diff(t)), reason


def _is_a_position(part: Basic) -> bool:
    """Whether it moves as the draws do."""
    if isinstance(part, Indexed):
        return has_data(part.base)
    return isinstance(part, Observation | SampleMean | OrderStatistic | Median)


def _by_likelihood_ratio(margin: Expr, scene: Scene) -> Trend | None:
    """For counts, whose tails are hard to differentiate: an exponential family has a monotone likelihood ratio."""
    context, theta = scene.context, scene.theta
    if not all(isinstance(source.family, CountFamily) for source in context.problem.sources):
        return None
    if (form := scene.likelihood).edges or len(form.sums) != 1:
        return None
    (statistic,), (natural,), inside = form.sums, form.natural, context.domain.interior
    slope, _, curved, _ = as_ratio(margin, statistic)
    pace = inside.signs(natural.diff(theta))
    if curved != 0 or pace not in (POSITIVE, NEGATIVE) or not is_smooth(natural, theta, inside):
        return None
    reason = say("The family has a monotone likelihood ratio in {}, and the test cuts that at one point. ", statistic)
    return product_signs([pace, context.domain.signs(slope)]), reason
