"""Maximum likelihood where the parameter space is no box: under an order restriction, or on a union of intervals."""

from __future__ import annotations

from typing import NamedTuple

from sympy import Add, And, Eq, Expr, Ne, Piecewise, S, Symbol, Tuple
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import Bounds, linear_parts
from symrisk.algebra.cases import Stuck, cancelled, is_defined
from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema import region_of
from symrisk.algebra.inequalities import is_point, within
from symrisk.algebra.monotony import without
from symrisk.algebra.powers import split_logs
from symrisk.errors import NoClosedForm
from symrisk.inference.counts import with_counts_named
from symrisk.inference.information import unknowns_of
from symrisk.inference.joint import joint_density
from symrisk.inference.likelihood import log_likelihood_inside
from symrisk.inference.maximum_likelihood import Search, estimate
from symrisk.inference.multipliers import multipliers, with_nonzero_multipliers
from symrisk.inference.outside_the_space import with_missed_maxima
from symrisk.inference.separation import depends
from symrisk.inference.summaries import with_means
from symrisk.inference.symbols import function_of, hat
from symrisk.model.atoms import substitute
from symrisk.model.sealing import sealed
from symrisk.probability.context import Context
from symrisk.steps import Step, Terms, say

#: The maxima over more parts than this are not compared.
_MOST_PARTS = 6


class _Part(NamedTuple):
    """One interval or point of the parameter space."""

    best: Expr
    #: The log-likelihood there, as a function of the parameter.
    height: Expr
    working: tuple[Step, ...]


def mle(target: Expr, context: Context) -> Step:
    """The maximum likelihood estimator of ``target``, a function of the unknowns."""
    unknowns_of(target, context)
    try:
        step: Step | None = estimate(target, context)
    except NoClosedForm:
        step = _under_an_order(target, context) or _part_by_part(target, context) or _if_identified(target, context)
        if step is None:
            raise
    assert step is not None
    return with_counts_named(with_nonzero_multipliers(step, context), context)


def _if_identified(target: Expr, context: Context) -> Step | None:
    """A known multiplier of an unknown, as c in a mean cθ, must not be 0."""
    if (needs := context.tidy_condition(And(*(Ne(one, 0) for one in multipliers(context))))) in (S.true, S.false):
        return None
    step = estimate(target, context.given(needs))
    return step.but(requires=step.requires & needs)


def _under_an_order(target: Expr, context: Context) -> Step | None:
    """Two parameters of different samples. On the way to their own peaks the likelihood never falls."""
    problem = context.problem
    links = [fact for fact in context.domain.facts if len(fact.free_symbols & set(problem.unknown)) > 1]
    if len(links) != 1 or not hasattr(order := links[0], "gts"):
        return None
    pair = [one for one in problem.unknown if order.has(one)]
    others, room = tuple(one for one in problem.unknown if one not in pair), order.gts - order.lts
    if len(pair) != 2 or any(one.is_integer for one in pair) or depends(target, others):
        return None
    if any(set(pair) <= source.family.free_symbols for source in problem.sources):
        return None
    free = Context(problem, Domain(fact for fact in context.domain.facts if fact != order))
    if (line := linear_parts(room, pair[0])) is None or not free.domain.is_nonzero(line[0]):
        return None
    apart, together = Search(free, kept=others), Search(free)
    peaks = apart.run(lambda done: done.remaining == others)
    fitted = {one: apart.sums.statistic(peaks.estimates[one]) for one in pair}
    if depends(Tuple(*fitted.values()), others) or any(cancelled(width) != 0 for width in peaks.slack):
        return None
    is_allowed, tie = substitute(order.lts, fitted) <= substitute(order.gts, fitted), cancelled(-line[1] / line[0])
    reason = say(
        "That is the maximum without the restriction, so it is the answer if {}. Otherwise the likelihood rises all "
        "the way from any allowed point towards it, so the maximum lies where {}.",
        is_allowed,
        Eq(order.lts, order.gts, evaluate=False),
    )
    opening = Step(None, S.true, say("At first, leave out the restriction {}.", order))
    edge = together.run(
        lambda done: not depends(together.at(target, done), done.remaining),
        tied=(pair[0], tie, Step(None, S.true, reason, uses=(opening, peaks.step))),
    )
    inside, on_edge = (one.sums.statistic(one.at(target, done)) for one, done in ((apart, peaks), (together, edge)))
    value = Piecewise((inside, sealed(is_allowed)), (on_edge, True))
    return with_missed_maxima(Step(hat(target), value, say("Together,"), uses=(edge.step,)), fitted, context)


def _part_by_part(target: Expr, context: Context) -> Step | None:
    """The best of the maxima over the intervals and points that make up the range of the one unknown."""
    theta, *others = context.problem.unknown
    if others or joint_density(context.problem.sources, context).support is not S.true:
        return None
    try:
        facts = [fact for fact in context.domain.facts if fact.has_free(theta)]
        cells = region_of(theta, facts, without(theta, context.domain))
    except Stuck:
        return None
    if not 2 <= len(cells) <= _MOST_PARTS:
        return None
    parts = [_best_in(cell, theta, context) for cell in cells]
    heights = [substitute(part.height, {theta: part.best}) for part in parts]
    if not all(map(is_defined, heights)):
        return None
    uses = tuple(step for part in parts for step in part.working)
    if (mirror := _by_reflection(cells, parts, theta, context)) is not None:
        wins, uses = [mirror.extras["negative_wins"]], (*uses, mirror)
        reason = say("So the maximum has the sign that makes this difference positive:")
    else:
        wins = [
            And(*(_is_positive(height - later, context) for later in heights[place + 1 :]))
            for place, height in enumerate(heights[:-1])
        ]
        reason = say("The estimate is whichever of the candidates has the highest likelihood:")
    values = [substitute(target, {theta: part.best}) for part in parts]
    return Step(hat(target), Piecewise(*zip(values, [*map(sealed, wins), S.true], strict=True)), reason, uses=uses)


def _narrowed(cell: Bounds, theta: Symbol, context: Context) -> Context:
    return Context(context.problem, without(theta, context.domain).given(within(theta, cell)))


def _best_in(cell: Bounds, theta: Symbol, context: Context) -> _Part:
    inside = context if is_point(cell) else _narrowed(cell, theta, context)
    density = joint_density(context.problem.sources, inside)
    height = Add(density.log_constant, *(statistic * weight for statistic, weight in density.terms.items()))
    if is_point(cell):
        return _Part(cell.lower, height, (context.once("log-likelihood", lambda: log_likelihood_inside(context)),))
    step = estimate(theta, inside)
    return _Part(step.value, height, (Step(None, S.true, say("Suppose that {}.", within(theta, cell))), step))


def _by_reflection(cells: list[Bounds], parts: list[_Part], theta: Symbol, context: Context) -> Step | None:
    """On a range that is symmetric about 0, the data alone may say which of θ and −θ is the likelier."""
    below, above = cells[0], cells[-1]
    if len(cells) != 2 or is_point(above) or (below.lower, below.upper) != (-above.upper, -above.lower):
        return None
    positive = _narrowed(above, theta, context).domain
    gain = parts[1].height - substitute(parts[0].height, {theta: -theta})
    gain = cancelled(with_means(split_logs(gain, positive)))
    statistic, rest = gain.as_independent(theta, as_Add=False)
    if gain == 0 or not positive.is_positive(rest):
        return None
    subject = Terms(function_of(r"\ell", [theta]), -function_of(r"\ell", [-theta]))
    extras = {"negative_wins": _is_positive(-statistic, context)}
    return Step(subject, gain, say("Comparing the two sides,"), extras=extras)


def _is_positive(gain: Expr, context: Context) -> Boolean:
    return context.tidy_condition(context.tidy(with_means(gain)) > 0)
