"""The mean and covariance of each vector family, and of the vectors that a sample gives."""

from __future__ import annotations

from typing import Any

from sympy import S

from symrisk.algebra.matrices.words import Form
from symrisk.errors import NoClosedForm
from symrisk.model.vectors.data import VectorDraw, VectorMean
from symrisk.model.vectors.families import Dirichlet, Multinomial, MultivariateNormal
from symrisk.probability.vectors.workspace import Worked, Workspace
from symrisk.steps import Expectation, Text, Variance, say


def is_normal(vector: Any) -> bool:
    return isinstance(vector.source.family, MultivariateNormal)


def mean_of(vector: Any, space: Workspace) -> Form:
    """The mean of an observation, a draw or a sample mean."""
    family = vector.source.family
    if isinstance(family, Multinomial):
        return space.form(family.probs) * family.m
    if isinstance(family, Dirichlet):
        alphas = space.form(family.alphas)
        return alphas * (1 / _total(alphas).scalar)
    return space.form(family.mean)


def covariance_of(first: Any, second: Any, space: Workspace) -> Form:
    if first.source != second.source:
        return space.alphabet.zero(first.rows, second.rows)
    one = _covariance_of_draw(first, space)
    if isinstance(first, VectorMean) or isinstance(second, VectorMean):
        return one * (1 / first.source.size)
    gap = first.position - second.position if isinstance(first, VectorDraw) else S.Zero
    if gap != 0 and not space.context.domain.is_nonzero(gap):
        raise NoClosedForm(f"{first} and {second} may be the same draw. Say that they are not, with assume=.")
    return one * (S.One if gap == 0 else S.Zero)


def stated_mean(vector: Any, space: Workspace) -> Worked:
    subject = Expectation(vector, *space.given)
    return space.worked(subject, mean_of(vector, space), _reason(vector), brief=True)


def stated_covariance(vector: Any, space: Workspace) -> Worked:
    subject = Variance(vector, *space.given)
    return space.worked(subject, covariance_of(vector, vector, space), _reason(vector), brief=True)


def _covariance_of_draw(vector: Any, space: Workspace) -> Form:
    family = vector.source.family
    if not isinstance(family, Multinomial | Dirichlet):
        return space.form(family.cov)
    is_counts = isinstance(family, Multinomial)
    probs = space.form(family.probs) if is_counts else mean_of(vector, space)
    scale = family.m if is_counts else 1 / (_total(space.form(family.alphas)).scalar + 1)
    return (space.alphabet.diagonal(probs, space.writer.unworked) - probs @ probs.T) * scale


def _total(column: Form) -> Form:
    return column.alphabet.ones(column.rows).T @ column


def _reason(vector: Any) -> Text:
    family = vector.source.family
    if isinstance(vector, VectorMean):
        return say("For the mean of {} independent vectors,", vector.source.size)
    if isinstance(family, Multinomial | Dirichlet):
        return say("For the multinomial law," if isinstance(family, Multinomial) else "For the Dirichlet law,")
    return say("We have")
