"""The posterior of the one parameter in which multinomial probabilities are written."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Add, Basic, Expr, Mul, Symbol

from symrisk.algebra.monotony import without
from symrisk.algebra.powers import merge_powers
from symrisk.errors import NoClosedForm
from symrisk.inference.bayes.cells import Cell
from symrisk.inference.bayes.measure import Measure, written
from symrisk.inference.bayes.naming import stated
from symrisk.inference.bayes.notation import density_of, kernel_in, on_range, product
from symrisk.inference.bayes.updating import require_prior_within_assumptions
from symrisk.inference.vectors.count_estimates import count_symbols
from symrisk.model.families import Improper
from symrisk.model.vectors.families import Multinomial
from symrisk.probability.context import Context
from symrisk.probability.single import expect_under, support_facts, variance_under
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Step, say


def applies(space: Workspace) -> bool:
    problem = space.context.problem
    (key, law), *others = problem.prior.items()
    is_counts = len(problem.sources) == 1 and isinstance(problem.sources[0].family, Multinomial)
    return is_counts and not others and isinstance(key, Symbol) and not law.is_vector and space.writer.in_entries


def posterior(space: Workspace) -> Step:
    if space.context.problem.target not in space.context.problem.prior:
        raise NoClosedForm("For multinomial data the posterior law is derived for the parameter itself.")
    return _from_the_law(space, None)


def posterior_mean(space: Workspace) -> Step:
    return _from_the_law(space, expect_under)


def posterior_variance(space: Workspace) -> Step:
    return _from_the_law(space, variance_under)


def _from_the_law(space: Workspace, moment: Callable[..., Step] | None) -> Step:
    context, problem = space.context, space.context.problem
    ((theta, prior),), (source,) = problem.prior.items(), problem.sources
    if source.family.m.has(theta) or Add(*source.family.probs).cancel() != 1:
        raise NoClosedForm(
            f"The posterior of {theta} is derived for a known number of trials, and probabilities that add up to 1 at "
            "each of its values."
        )
    require_prior_within_assumptions(context)
    counts, inner = count_symbols(source, context), context.given(*support_facts(prior, theta))
    likelihood = Mul(*(p**count for count, p in zip(counts, source.family.probs, strict=True) if p.has(theta)))
    if prior.is_continuous:
        likelihood = merge_powers(likelihood, inner.domain)
    cells = tuple(Cell(likelihood).times(theta, prior))
    kernel = _theorem(likelihood, cells, source, context)
    outer, is_proper = Context(problem, without(theta, context.domain)), not prior.has(Improper)
    step = stated(Measure((theta,), cells, kernel, outer, (source,), is_proper).law(theta))
    if moment is not None:
        found = moment(step.value, problem.target, theta, outer.given(step.conditions), None, source)
        step = found.but(uses=(step, *found.uses), brief=False, otherwise=found.otherwise if is_proper else None)
    answer = step.map(lambda part: part.xreplace(counts) if isinstance(part, Basic) else part)
    return answer.but(otherwise=None if step.otherwise is None else step.otherwise.xreplace(counts))


def _theorem(likelihood: Expr, cells: Sequence[Cell], source: Basic, context: Context) -> Step:
    ((theta, prior),) = context.problem.prior.items()
    (piece, *others), reason = prior.pieces(theta), say("By Bayes' theorem,")
    if others or piece.kind == "point":
        belief, kernel = density_of([theta]), written(cells, [theta], context)
    else:
        belief, kernel = (kernel_in(weight, [theta], context) for weight in (piece.weight, cells[0].weight))
        if (span := on_range(theta, piece.lower, piece.upper, counted=piece.kind != "interval")) is not None:
            reason += say(" for {},", span)
    through = (product(kernel_in(likelihood, [theta], context), belief),)
    return Step(density_of([theta], [source]), kernel, reason, through, relation="propto")
