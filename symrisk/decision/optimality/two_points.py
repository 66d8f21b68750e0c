"""Least favourable priors on two points: the ends of a short interval, or the only two values of the parameter."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from sympy import Expr, Pow, Rational, S, exp, sqrt, tanh

from symrisk.algebra.cases import Stuck, cancelled, is_defined
from symrisk.algebra.inequalities import is_point, point, simplest
from symrisk.algebra.solving import real_roots
from symrisk.decision.curves import curve_of
from symrisk.decision.optimality.priors import BayesRule, Prior, bayes_rule
from symrisk.decision.optimality.scene import Scene, are_same, attempt, named
from symrisk.decision.optimality.solution import Solution
from symrisk.decision.risk import risk
from symrisk.decision.worst_case import max_risk
from symrisk.model import families as f
from symrisk.model.atoms import has_data, substitute
from symrisk.model.data import Sample
from symrisk.model.losses import SquaredLoss
from symrisk.model.sets import between
from symrisk.steps import Step, Text, say

#: Casella and Strawderman (1981): the two-point prior is least favourable up to a half-width of about 1.0567.
_WIDEST_NORMAL_RANGE = Rational(105, 100)


def on_two_points(scene: Scene) -> Solution | None:
    """A Bayes rule whose risk is greatest where its prior sits is minimax."""
    sources = scene.context.problem.sources
    if not sources or any(isinstance(source.family, f.AnyDistribution) for source in sources):
        return None
    low, high = _ends(scene)
    if (normal := _for_a_normal_mean(scene, low, high)) is not None:
        return normal
    for weight in _weights(scene, low, high):
        if found := attempt(partial(_verified, scene, low, high, weight)):
            return found
    return None


def _ends(scene: Scene) -> tuple[Expr, Expr]:
    cells = scene.region(scene.theta)
    if all(map(is_point, cells)) and len(cells) == 2:
        return cells[0].lower, cells[1].lower
    if not cells or cells[0].lower_open or cells[-1].upper_open or cells[0].lower == cells[-1].upper:
        raise Stuck
    # Listed values with symbols in them come in no order.
    inner = (between(cell.lower, cells[0].lower, cells[-1].upper) for cell in cells[1:-1])
    if not all(map(scene.context.domain.proves, inner)):
        raise Stuck
    return cells[0].lower, cells[-1].upper


def _prior(scene: Scene, low: Expr, high: Expr, weight: Expr) -> Prior:
    return {scene.theta: f.Discrete({low: 1 - weight, high: weight})}


def _weights(scene: Scene, low: Expr, high: Expr) -> Iterator[Expr]:
    """Equal masses, and then those that make the risks at the two points equal."""
    yield S.Half
    weight = scene.context.fresh("w q", positive=True)
    rule = _with_closed_risk(bayes_rule(scene, _prior(scene, low, high, weight), weight < 1))
    curve = risk(rule.estimator, rule.context).value
    gap = curve.xreplace({scene.theta: high}) - curve.xreplace({scene.theta: low})
    for root in (real_roots(gap, weight, rule.context.domain) or ()) if is_defined(gap) else ():
        if scene.context.domain.proves((root > 0) & (root < 1)):
            yield scene.context.tidy(root)


def _verified(scene: Scene, low: Expr, high: Expr, weight: Expr) -> Solution | None:
    prior, context = _prior(scene, low, high, weight), scene.context
    rule = _as_a_line(_with_closed_risk(bayes_rule(scene, prior)))
    curve = curve_of(risk(rule.estimator, context), scene.parameters, context)
    top = max_risk(rule.estimator, context)
    at_ends = [curve.function.xreplace({scene.theta: end}) for end in (low, high)]
    if not all(is_defined(value - top.value) and _is_zero(value - top.value, scene) for value in at_ends):
        return None
    theorem = say(
        "The maximum is attained at both points of the prior, so it equals the Bayes risk. "
        "A Bayes rule with that property is minimax, and its prior is least favourable."
    )
    working = (rule.step, named(top, rule.estimator, rule.step.subject))
    evidence = {"prior": prior, "bayes_rule": rule.estimator}
    return Solution(rule.estimator, top.value, rule.step.subject, working, theorem, evidence)


def _with_closed_risk(rule: BayesRule) -> BayesRule:
    """A logistic function of normal data has no mean in closed form, and the search for one is long."""
    is_normal = any(isinstance(source.family, f.Normal) for source in rule.context.problem.sources)
    bottoms = (power.base for power in rule.estimator.atoms(Pow) if power.exp.is_negative)
    if is_normal and any(has_data(part) for bottom in bottoms for part in bottom.atoms(exp)):
        raise Stuck
    return rule


def _as_a_line(rule: BayesRule) -> BayesRule:
    """Any function of one trial is a line in it."""
    (X, *others), context = rule.context.problem.sources, rule.context
    if others or isinstance(X, Sample) or not isinstance(X.family, f.Bernoulli):
        return rule
    failure, success = (substitute(rule.estimator, {X: outcome}) for outcome in (S.Zero, S.One))
    if not is_defined(failure) or not is_defined(success):
        return rule
    line = context.tidy(failure) + context.tidy(success - failure) * X
    return rule._replace(step=rule.step.but(value=line, through=(*rule.step.through, rule.estimator)))


def _is_zero(gap: Expr, scene: Scene) -> bool:
    return bool(cancelled(gap.expand()) == 0 or scene.context.tidy(gap) == 0)


def _for_a_normal_mean(scene: Scene, low: Expr, high: Expr) -> Solution | None:
    """The risk has no closed form, but where its maximum lies is a theorem."""
    context, theta = scene.context, scene.theta
    source, *others = context.problem.sources
    family, target = source.family, context.problem.target
    is_plain = not others and source.is_iid and isinstance(family, f.Normal) and family.mu == theta == target
    if not is_plain or family.var.has(theta) or not isinstance(context.problem.loss, SquaredLoss):
        return None
    centre, reach, spread = context.tidy((low + high) / 2), context.tidy((high - low) / 2), family.var / source.size
    has_more = scene.region(theta) != [point(low), point(high)] and not (theta.is_integer and high - low == 1)
    is_short = reach**2 <= _WIDEST_NORMAL_RANGE**2 * spread if has_more else S.true
    if (is_short := simplest(is_short, context.domain)) is S.false:
        raise Stuck
    prior = _prior(scene, low, high, S.Half)
    rule = bayes_rule(scene, prior)
    mean = source.mean() if isinstance(source, Sample) else source
    closed = centre + reach * tanh(context.tidy(reach / spread) * (mean - centre))
    step = rule.step
    if are_same(_in_exponentials(closed), _in_exponentials(rule.estimator), context):
        step = step.but(value=closed, through=(*step.through, step.value), remark=Text())
    reason = say("By symmetry its risk is the same at {} and at {}.", low, high)
    if has_more:
        reason += say(
            " By a theorem of Casella and Strawderman the risk is nowhere greater between them as long as the "
            "half-width of the range, here {}, is at most $1.05$ times the standard error, here {}.",
            reach,
            context.tidy(sqrt(spread)),
        )
    symmetric = Step(None, None, reason, uses=(step,), requires=is_short)
    theorem = say(
        "A Bayes rule whose risk is greatest where its prior sits is minimax, and the prior is least favourable."
    )
    evidence = {"prior": prior, "bayes_rule": step.value}
    return Solution(step.value, None, step.subject, (symmetric,), theorem, evidence, is_unique=True)


def _in_exponentials(expr: Expr) -> Expr:
    spelled = expr.replace(tanh, lambda u: (exp(2 * u) - 1) / (exp(2 * u) + 1))
    return spelled.replace(exp, lambda u: exp(u.expand()).expand())
