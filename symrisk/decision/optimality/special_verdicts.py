"""Two verdicts on admissibility that no comparison of risks in closed form reaches."""

from __future__ import annotations

from sympy import Eq, Expr, Min, S

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.cases import cancelled
from symrisk.algebra.limits import Side, limit
from symrisk.algebra.monotony import without
from symrisk.decision.optimality.scene import Scene, are_same
from symrisk.decision.projection import grows_with_error
from symrisk.model.atoms import has_data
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
