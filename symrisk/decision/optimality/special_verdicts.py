"""Verdicts on admissibility that no comparison of risks in closed form reaches."""

from __future__ import annotations

from itertools import combinations

from sympy import Dummy, Eq, Expr, Min, S, Symbol
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import Stuck, cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.extrema import region_of
from symrisk.algebra.limits import Side, limit
from symrisk.algebra.monotony import strictly_within, without
from symrisk.algebra.solving import branches
from symrisk.decision.optimality.scene import Scene, are_same
from symrisk.decision.projection import grows_with_error
from symrisk.inference.summaries import with_means
from symrisk.model.atoms import has_data, substitute
from symrisk.model.data import Sample
from symrisk.model.families import Normal
from symrisk.model.families.base import CountFamily
from symrisk.model.losses import SquaredLoss, WeightedSquaredLoss
from symrisk.probability.context import Context
from symrisk.steps import Label, Step, say


def as_a_constant_at_an_end(estimator: Expr, scene: Scene) -> Step | None:
    """A constant that is exact at an end of the range, towards which each count is ever rarer than the one before."""
    context, theta, span = scene.context, scene.theta, scene.span
    if has_data(estimator) or not isinstance(context.problem.loss, SquaredLoss) or not context.problem.sources:
        return None
    (source, *others), form = context.problem.sources, scene.likelihood
    if others or not isinstance(source.family, CountFamily) or theta.is_integer or form.edges:
        return None
    if form.sums != (source.sum() if isinstance(source, Sample) else source,):
        return None
    ends: tuple[tuple[Expr, Side], ...] = ((span.lower, "+"), (span.upper, "-"))
    for end, side in ends:
        rest = without(theta, context.domain)
        if end.is_infinite or (miss := limit(context.problem.target - estimator, theta, end, rest, side)) is None:
            continue
        natural = limit(form.natural[0], theta, end, rest, side) if cancelled(miss) == 0 else None
        if natural in (S.Infinity, S.NegativeInfinity) and not source.family.ends[natural is S.Infinity].is_infinite:
            reason = say(
                "As {}, each value of {} becomes negligible beside the one before it, counting from the likeliest. "
                "So a rule that first departs from {} at some value has the larger risk near that end: the constant "
                "is admissible.",
                Label(r"#1 \to #2", theta, end),
                form.sums[0],
                estimator,
            )
            return Step(None, S.true, reason, extras={"exact_at": scene.leave({theta: end})})
    return None


def by_steins_truncation(estimator: Expr, context: Context) -> Step | None:
    """Stein (1964): with the mean unknown, the best multiple of a normal sample's spread is inadmissible."""
    problem = context.problem
    if len(problem.sources) != 1 or not isinstance(problem.loss, SquaredLoss | WeightedSquaredLoss):
        return None
    (sample,), law = problem.sources, problem.sources[0].family
    if not (isinstance(sample, Sample) and sample.is_iid and isinstance(law, Normal) and grows_with_error(context)):
        return None
    if law.mu not in problem.unknown or law.var.has(law.mu) or linear_parts(problem.target, law.mu) != (0, law.var):
        return None
    n, spread = sample.size, sample.sum(lambda x: (x - sample.mean()) ** 2)
    forms = (spread, (n - 1) * sample.var(), n * sample.var(ddof=0)) if context.domain.proves(n >= 2) else ()
    if not any(are_same(estimator, form / (n + 1), context) for form in forms):
        return None
    squares = sample.sum(lambda x: x**2)
    better = Min(estimator, squares / (n + 2))
    reason = say(
        "Given the ratio of {} to {}, the best multiple of the first is largest where {}, and there gives {}. "
        "So wherever the estimator exceeds that, lowering it to that value lowers the conditional risk at every "
        "value of the parameters. This is Stein's argument, and it shows that {} dominates the estimator.",
        spread,
        squares,
        Eq(law.mu, 0, evaluate=False),
        squares / (n + 2),
        better,
    )
    return Step(None, S.true, reason, extras={"better": better})


def as_not_analytic(estimator: Expr, context: Context) -> Step | None:
    """Sacks (1963): an admissible rule for a normal mean is a generalised Bayes rule, and so analytic in the data."""
    problem = context.problem
    if len(problem.sources) != 1 or not isinstance(problem.loss, SquaredLoss):
        return None
    (source,), law = problem.sources, problem.sources[0].family
    if not (isinstance(law, Normal) and source.is_iid and problem.unknown == (law.mu,) == (problem.target,)):
        return None
    mean, x = source.mean() if isinstance(source, Sample) else source, Dummy("x", real=True)
    rule, domain = substitute(with_means(estimator), {mean: x}), without(law.mu, context.domain)
    if has_data(rule) or rule.has(law.mu) or law.var.has(law.mu):
        return None
    pieces = [
        (formula, stretch)
        for formula, case in branches(rule, x)
        if formula.is_rational_function(x) and (stretch := _open_stretch(case, x, domain)) is not None
    ]
    for (first, here), (second, there) in combinations(pieces, 2):
        gap = cancelled(first - second).as_numer_denom()[0]
        if any(map(domain.is_nonzero, gap.as_poly(x).coeffs())):
            reason = say(
                "By Sacks's complete class theorem, an admissible rule for a normal mean is a posterior mean under "
                "some prior, proper or not, and so an analytic function of {}. This rule is {} where {}, and {} where "
                "{}. No analytic function is both, so it is inadmissible.",
                *(substitute(part, {x: mean}) for part in (x, first, here, second, there)),
            )
            return Step(None, S.false, reason)
    return None


def _open_stretch(case: Boolean, x: Symbol, domain: Domain) -> Boolean | None:
    """That ``x`` lies in an open interval, never empty, throughout which ``case`` holds."""
    try:
        cells = region_of(x, [case], domain)
    except Stuck:
        return None
    for cell in cells:
        is_wide = cell.lower.is_infinite or cell.upper.is_infinite or domain.is_positive(cell.upper - cell.lower)
        if is_wide and domain.given(inside := strictly_within(x, cell)).proves(case):
            return inside
    return None
