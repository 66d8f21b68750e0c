"""Maximum likelihood for the covariance of a normal vector, once its mean is fitted."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from sympy import Basic, Expr, ImmutableMatrix, S, Trace
from sympy.logic.boolalg import Boolean

from symrisk.algebra.cases import cancelled
from symrisk.algebra.domain import Domain
from symrisk.algebra.matrices.words import Form
from symrisk.errors import NoClosedForm, UndefinedError
from symrisk.inference.vectors.parameter import Fit
from symrisk.probability.vectors.workspace import Workspace
from symrisk.steps import Label, Step, Text, say

_NOT_FREE = (
    "The covariance is estimated here if it is an unknown multiple of a known matrix, or if it is wholly unknown and "
    "the mean is known or wholly unknown too. It may have no further restriction."
)


def as_multiple(cov: Any, unknown: Sequence[Any]) -> tuple[Expr, Any] | None:
    """v and V, if the covariance is vV with V known and v a function of a single ``unknown``."""
    first, *others = unknown
    if others or first.is_Matrix:
        return None
    if isinstance(cov, ImmutableMatrix):
        scale = cov[0, 0].as_independent(first, as_Add=False)[1]
        shape = (cov / scale).applyfunc(cancelled)
    else:
        scale = cov.as_coeff_matrices()[0].as_independent(first, as_Add=False)[1] if cov.is_MatMul else S.One
        shape = (cov / scale).doit(deep=False)
    return None if shape.has(first) else (scale, shape)


def of_multiple(scale: Expr, shape: Any, residual: Form, mean: Fit | None, space: Workspace) -> Fit:
    """For the covariance ``scale`` times ``shape``. ``residual`` is that of the observation, or the sample's mean."""
    (source,), writer, weight = space.context.problem.sources, space.writer, space.form(shape).inverse()
    if weight.is_spherical:
        distance = writer.scalar_value(weight.scalar) * writer.norm_value(residual)
    else:
        distance = writer.scalar_value((residual.T @ weight @ residual).scalar)
    if source.size != 1:
        scatter = source.var(ddof=0)
        distance += weight.scalar * Trace(scatter) if weight.is_spherical else Trace(writer.value(weight) * scatter)
    count, value = source.size * source.family.dimension, distance / source.family.dimension
    fitted = sum(one.shape[0] if one.is_Matrix else 1 for one in mean.values) if mean else 0
    is_plain = weight.is_spherical and weight.scalar == 1
    reason = say(
        r"What is left of $-2 \log L$ is {}, where $Q$ is the sum of the squared residuals"
        + ("" if is_plain else ", weighted by the inverse of the known part of the covariance")
        + ". That is least at",
        Label(r"#1 \log #2 + #3", count, scale, Label(r"\frac{Q}{#1}", scale)),
    )
    return _fit(scale, value, reason, count > fitted, mean, space)


def of_whole_matrix(residual: Form, mean: Fit | None, space: Workspace) -> Fit:
    """For a covariance that is free to be any positive definite matrix, with a mean that is free or known."""
    (source,) = space.context.problem.sources
    parts = [] if source.size == 1 else [source.var(ddof=0)]
    first, *rest = [*parts, space.writer.value(residual @ residual.T)] if mean is None or not parts else parts
    reason = say(
        r"With $A$ the mean of the outer products of the residuals, what is left of $-2 \log L$ at a covariance $C$ "
        r"is a multiple of $\log\det C + \mathrm{tr}(C^{-1} A)$. That is least at $C = A$:"
    )
    enough = source.size >= source.family.dimension if mean is None else source.size > source.family.dimension
    return _fit(source.family.cov, sum(rest, first), reason, enough, mean, space)


def _fit(key: Any, value: Any, reason: Text, enough: Boolean, mean: Fit | None, space: Workspace) -> Fit:
    problem = space.context.problem
    unknown, whole = [one for one in problem.unknown if key.has(one)], Domain(problem.sources[0].family.constraints)
    is_restricted = any(fact.has(*unknown) and not whole.proves(fact) for fact in problem.assumed)
    if is_restricted or any(not one.is_Matrix and one.is_integer for one in unknown):
        raise NoClosedForm(_NOT_FREE)
    values = {key: value} if unknown == [key] and key.is_Matrix else _entry_by_entry(key, value, unknown, space)
    if space.context.domain.decide(enough) is False:
        raise UndefinedError(
            "With so few observations the likelihood keeps rising as the covariance becomes singular, and has no "
            "maximum. Use more observations, or take the covariance as known."
        )
    step = Step(Label(r"\widehat{#1}", key), value, reason, uses=(mean.step,) if mean else (), requires=enough)
    return Fit(values | (mean.values if mean else {}), step, key)


def _entry_by_entry(key: Any, value: Any, unknown: list[Any], space: Workspace) -> dict[Basic, Expr]:
    """Each variance is a power of a new positive parameter, and each covariance a multiple of a new real one."""
    if any(one.is_Matrix for one in unknown) or (key.is_Matrix and not isinstance(key, ImmutableMatrix)):
        raise NoClosedForm(_NOT_FREE)
    entries = [(key, value, True)]
    if key.is_Matrix:
        places = [*((row, row) for row in range(key.rows)), *combinations(range(key.rows), 2)]
        entries = [(key[row, col], value[row, col], row == col) for row, col in places]
    values: dict[Basic, Expr] = {}
    for entry, estimate, is_variance in entries:
        new = [one for one in unknown if entry.has(one) and one not in values]
        multiple, power = entry.as_independent(*new, as_Add=False) if new else (entry, S.One)
        base, exponent = power.as_base_exp()
        if is_variance:
            is_onto = exponent.is_Rational and space.context.domain.is_positive(base)
        else:
            is_onto = exponent == 1 and not (base.is_nonnegative or base.is_nonpositive)
        if [base] != new or not is_onto or not space.context.domain.is_positive(multiple):
            raise NoClosedForm(_NOT_FREE)
        values[base] = (estimate / multiple.xreplace(values)) ** (1 / exponent)
    return values
