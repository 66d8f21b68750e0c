"""The posterior of the one parameter in which multinomial probabilities are written."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Add, Basic, Mul, Symbol

from symrisk.algebra.powers import merge_powers
from symrisk.errors import NoClosedForm
from symrisk.inference.vectors.likelihood import count_symbols
from symrisk.model.vectors.families import Multinomial
from symrisk.probability.recognition import named_family
from symrisk.probability.single import expect_under, support_facts, variance_under
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Factors, Label, Step, say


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
    counts, pieces = count_symbols(source, context), prior.pieces(theta)
    inner = context.given(*support_facts(prior, theta))
    likelihood = Mul(*(p**count for count, p in zip(counts, source.family.probs, strict=True) if p.has(theta)))
    kernel = merge_powers(likelihood * pieces[0].weight, inner.domain).as_independent(theta, as_Add=False)[1]
    law = named_family(pieces[0]._replace(weight=kernel), theta, context) if len(pieces) == 1 else None
    if law is None or source.family.m.has(theta) or Add(*source.family.probs).cancel() != 1:
        raise NoClosedForm(f"The posterior of {theta} is proportional to {kernel}, which is no named law.", kernel)
    through = (Factors(likelihood, pieces[0].weight),)
    shape = Step(
        Label(r"\pi(#1 \mid #2)", theta, source), kernel, say("By Bayes' theorem,"), through, relation="propto"
    )
    step = Step(
        Label(r"#1 \mid #2", theta, source), law, say("This is the kernel of a known law:"), uses=(shape,), relation="~"
    )
    if moment is not None:
        found = moment(law, problem.target, theta, context, None, source)
        step = found.but(uses=(step, *found.uses), brief=False)
    return step.map(lambda part: part.xreplace(counts) if isinstance(part, Basic) else part)
